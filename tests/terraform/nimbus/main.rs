//! The provider as its users meet it: through real `tofu` and `terraform`, against the simulator.
//!
//! `scripts/test-external` installs both programs and runs these. A test of a fault ends with
//! [`converge`](harness::Project::converge), which shows that one more apply puts everything right.

#![cfg(unix)]

mod harness;

mod create_failures;
mod creates_in_doubt;
mod delete_failures;
mod import;
mod journal;
mod life_cycle;
mod many_objects;
mod refresh;
mod resuming;
mod ridden_out;
mod secrets;
mod signals;
mod timeouts;
mod token_file;
mod update_failures;
