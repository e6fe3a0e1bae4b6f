//! The provider against a real server. `scripts/test-external` installs the programs and runs these.

#![cfg(unix)]

mod check;
mod cli;
mod gitea;
