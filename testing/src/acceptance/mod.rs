//! Acceptance tests: your provider's binary under a real `tofu` or `terraform`. Unix only.
//!
//! ```no_run
//! use crudline_test::acceptance::Provider;
//!
//! # let program = "";
//! // In a test, `program` is `env!("CARGO_BIN_EXE_terraform-provider-acme")`.
//! let disk = |size| format!(r#"resource "acme_disk" "it" {{ size = {size} }}"#);
//! Provider::new("acme", program).module("tofu").steps(|steps| {
//!     steps.apply(disk(10)).has("acme_disk.it", "size", 10);
//!     steps.import("acme_disk.it");
//!     steps.apply(disk(20)).says("0 added, 1 changed");
//!     steps.fails(disk(5), "can't shrink");
//! });
//! ```
//!
//! [`Steps`] check that each apply leaves nothing to do, and destroy what they made. Under them,
//! a [`Module`] runs any command, a [`Running`] one can be sent signals, and [`State`] reads the
//! state file. Whatever goes wrong is a panic that shows what the CLI said.
//!
#![doc = include_str!("../../doc/acceptance.md")]

mod import;
mod module;
mod outcome;
mod provider;
mod running;
mod state;
mod steps;

use std::thread;
use std::time::{Duration, Instant};

pub use import::Import;
pub use module::Module;
pub use outcome::Outcome;
pub use provider::Provider;
pub use running::{Running, Signal, Target};
pub use state::State;
pub use steps::{Applied, Steps};

/// The arguments of an apply that asks no question.
pub const APPLY: &[&str] = &["apply", "-auto-approve"];
/// The arguments of a destroy that asks no question.
pub const DESTROY: &[&str] = &["destroy", "-auto-approve"];

/// Waits for something that a [`Running`] command is about to do, such as calling your fake API.
///
/// # Panics
///
/// After three minutes, saying that it gave up waiting until `what`.
#[track_caller]
pub fn wait_until(what: &str, holds: impl FnMut() -> bool) {
    let held = holds_within(Duration::from_secs(180), holds);
    assert!(held, "gave up waiting until {what}");
}

fn holds_within(limit: Duration, mut holds: impl FnMut() -> bool) -> bool {
    let started = Instant::now();
    while !holds() {
        if started.elapsed() >= limit {
            return false;
        }
        thread::sleep(Duration::from_millis(20));
    }
    true
}
