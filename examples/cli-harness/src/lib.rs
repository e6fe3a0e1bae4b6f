//! Drives real `tofu` and `terraform` in the tests of the example providers.

#![cfg(unix)]
#![expect(
    missing_docs,
    reason = "most of these are assertions, named for what they assert"
)]

mod module;
mod process;
mod state;

use std::thread;
use std::time::{Duration, Instant};

pub use module::Module;
pub use process::{Outcome, Running, Target};
pub use state::State;

/// Only a broken test waits this long. It is well below the examples' timeouts.
const PATIENCE: Duration = Duration::from_secs(180);

pub const APPLY: &[&str] = &["apply", "-auto-approve"];
pub const DESTROY: &[&str] = &["destroy", "-auto-approve"];

/// The provider under test.
#[derive(Clone, Copy)]
pub struct Provider {
    pub name: &'static str,
    /// The path of its binary.
    pub program: &'static str,
}

impl Provider {
    /// Runs the test with both CLIs at once, each on a thread that bears its name.
    pub fn with_each_cli(self, test: impl Fn(Module) + Sync) {
        thread::scope(|scope| {
            for cli in ["tofu", "terraform"] {
                let test = &test;
                let thread = thread::Builder::new().name(cli.to_owned());
                thread
                    .spawn_scoped(scope, move || test(Module::new(cli, self)))
                    .unwrap();
            }
        });
    }

    fn source(self) -> String {
        format!("example.com/crudline/{}", self.name)
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < PATIENCE, "gave up waiting until {what}");
        thread::sleep(Duration::from_millis(20));
    }
}
