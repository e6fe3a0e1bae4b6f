//! Drives a CLI in a folder of its own, against a cloud of its own.

mod cloud;
pub mod config;

use std::ops::{Deref, DerefMut};
use std::time::Duration;

use nimbus_sim::{Fault, Rejection, Route, Simulator};
use tokio::runtime::{self, Runtime};

pub use crudline_test::acceptance::*;

const PROVIDER: Provider = Provider::new("nimbus", env!("CARGO_BIN_EXE_terraform-provider-nimbus"))
    // Handshakes are much of a command's work, and every test of the lab provider makes them.
    .env(&[("TF_DISABLE_PLUGIN_TLS", "1")])
    // Only a broken test reaches this. It is well below the provider's timeouts.
    .limit(Duration::from_secs(180));

/// Runs the test with both CLIs at once.
pub fn each_cli(test: impl Fn(&mut Project) + Sync) {
    PROVIDER.with_each_cli(|module| test(&mut Project::new(module)));
}

/// The API's own refusal, which no retry cures.
pub fn forbidden() -> Fault {
    Fault::Reject(Rejection::api(403, "forbidden", "denied by policy"))
}

/// A root module, its state and its cloud.
pub struct Project {
    pub cloud: Simulator,
    /// Further lines for the provider block, used by the next [`write`](Self::write).
    pub provider: String,
    module: Module,
    _runtime: Runtime,
}

impl Project {
    fn new(module: Module) -> Self {
        let runtime = runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build()
            .unwrap();
        Self {
            cloud: runtime.block_on(Simulator::for_test()),
            provider: String::new(),
            module,
            _runtime: runtime,
        }
    }

    /// Replaces the configuration with these blocks and a provider that points at the cloud.
    pub fn write(&self, blocks: &str) {
        self.configure(&(self.provider_block() + blocks));
    }

    /// Runs steps against the cloud, and asserts that their destroy leaves it empty.
    #[track_caller]
    pub fn steps(&self, test: impl FnOnce(&mut Steps)) {
        self.module.steps(|steps| {
            steps.preamble(self.provider_block());
            test(steps);
        });
        assert_eq!(self.cloud.objects(), []);
    }

    fn provider_block(&self) -> String {
        let (endpoint, more) = (self.cloud.endpoint(), &self.provider);
        format!("provider \"nimbus\" {{\nendpoint = {endpoint:?}\n{more}\n}}\n")
    }

    /// Writes the configuration and applies it, as the starting point of a test.
    #[track_caller]
    pub fn given(&self, blocks: &str) {
        self.write(blocks);
        self.apply().succeeded();
    }

    /// How many calls the route has received.
    pub fn count(&self, route: Route) -> usize {
        self.cloud.calls_to(route).len()
    }

    /// Waits until the route has received `calls` calls in all.
    #[track_caller]
    pub fn wait_for(&self, route: Route, calls: usize) {
        wait_until(&format!("{route:?} has had {calls} calls"), || {
            self.count(route) >= calls
        });
    }

    /// Asserts that the cloud holds exactly what state holds.
    #[track_caller]
    pub fn assert_no_leaks(&self) {
        cloud::assert_matches(&self.state(), &self.cloud.objects());
    }

    /// Asserts that the plan is empty and that the cloud holds exactly what state holds.
    #[track_caller]
    pub fn assert_settled(&self) {
        self.assert_no_leaks();
        self.plan().succeeded().says("No changes");
    }

    /// Ends every fault, and asserts that one apply [settles](Self::assert_settled) everything.
    #[track_caller]
    pub fn converge(&self) {
        self.cloud.heal();
        self.apply().succeeded();
        self.assert_settled();
    }
}

impl Deref for Project {
    type Target = Module;

    fn deref(&self) -> &Module {
        &self.module
    }
}

impl DerefMut for Project {
    fn deref_mut(&mut self) -> &mut Module {
        &mut self.module
    }
}
