//! Taking over from the real Go provider and handing back, through both CLIs and against a real server.
//!
//! `scripts/test-external` installs the programs and runs these.

#![cfg(unix)]

mod faults;
mod project;
#[path = "../pg/harness/server.rs"]
#[allow(dead_code, reason = "the other provider's tests use the rest")]
mod server;
mod takeover;
