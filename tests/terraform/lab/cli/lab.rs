//! A root module with a cloud folder.

use std::fs;
use std::ops::{Deref, DerefMut};
use std::time::Duration;

use crudline_test::acceptance::{Module, Outcome, Provider, Running, wait_until};
use serde_json::Value;

/// The limit only keeps a broken build from hanging the suite.
pub const LAB: Provider = Provider::new("lab", env!("CARGO_BIN_EXE_terraform-provider-lab"))
    .limit(Duration::from_secs(180));

pub const PROVIDER: &str = r#"
provider "lab" {
  token = "t0ken-of-the-provider"
}
"#;

pub struct Lab(Module);

impl Lab {
    pub fn new(cli: &str) -> Self {
        let lab = Self(LAB.module(cli));
        lab.write("cloud/calls", "");
        lab.write("provider.tf", PROVIDER);
        lab
    }

    pub fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    pub fn flag(&self, name: &str) {
        self.write(&format!("cloud/{name}"), "");
    }

    pub fn unflag(&self, name: &str) {
        fs::remove_file(self.path("cloud").join(name)).unwrap();
    }

    /// The handler calls since this was last asked, but for reads.
    pub fn take_calls(&self) -> Vec<String> {
        let calls = self.read("cloud/calls");
        self.write("cloud/calls", "");
        calls
            .lines()
            .filter(|call| *call != "read")
            .map(str::to_owned)
            .collect()
    }

    #[track_caller]
    pub fn wait_for_calls(&self, call: &str, count: usize) {
        wait_until(&format!("`{call}` has had {count} calls"), || {
            self.read("cloud/calls")
                .lines()
                .filter(|line| *line == call)
                .count()
                >= count
        });
    }

    /// Starts the CLI, with arguments that spaces separate.
    #[track_caller]
    pub fn start(&self, args: &str) -> Running {
        self.0.start(&args.split(' ').collect::<Vec<_>>())
    }

    #[track_caller]
    pub fn run(&self, args: &str) -> Outcome {
        self.start(args).wait()
    }

    /// Neither a plan nor a refresh has anything to say.
    #[track_caller]
    pub fn assert_converged(&self) {
        self.plan().succeeded();
        self.assert_no_drift();
    }

    /// The same for state that has no place yet, which its first refresh adds.
    #[track_caller]
    pub fn assert_converges_once_placed(&self) {
        self.apply()
            .succeeded()
            .says("0 added, 0 changed, 0 destroyed");
        self.assert_no_drift();
    }

    #[track_caller]
    pub fn assert_no_drift(&self) {
        self.run("plan -refresh-only")
            .succeeded()
            .says("No changes.");
    }

    /// The stored attributes of the first resource or data source with this type.
    #[track_caller]
    pub fn attributes(&self, type_name: &str) -> Value {
        let state = self.state();
        let has_type = |address: &&str| address.split('.').any(|part| part == type_name);
        state[state.addresses().find(has_type).expect(type_name)].clone()
    }
}

impl Deref for Lab {
    type Target = Module;

    fn deref(&self) -> &Module {
        &self.0
    }
}

impl DerefMut for Lab {
    fn deref_mut(&mut self) -> &mut Module {
        &mut self.0
    }
}
