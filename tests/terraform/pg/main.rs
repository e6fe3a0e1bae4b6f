//! The provider through real `tofu` and `terraform`, against a real server.
//!
//! `scripts/test-external` installs the programs and runs these. Each test ends by comparing the
//! server's own catalog with state, so a leaked or lost object fails it.

#![cfg(unix)]

mod harness;

mod builds;
mod check;
mod concurrency;
mod connecting;
mod databases;
mod docs;
mod enums;
mod grants;
mod indexes;
mod names;
mod passwords;
mod roles;
mod sessions;
mod tls;
