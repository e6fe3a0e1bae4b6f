//! Drives a CLI in a folder of its own, against a server of its own.

mod catalog;
pub mod server;

use std::ops::{Deref, DerefMut};
use std::time::Duration;

pub use crudline_test::acceptance::*;

use self::server::{HOST, Server, USER};

const PROVIDER: Provider = Provider::new("pg", env!("CARGO_BIN_EXE_terraform-provider-pg"))
    // Handshakes are much of a command's work, and every test of the lab provider makes them.
    .env(&[("TF_DISABLE_PLUGIN_TLS", "1")])
    // Only a broken test reaches this. It is well below the provider's timeouts.
    .limit(Duration::from_secs(180));

/// Runs the test with both CLIs at once.
pub fn each_cli(test: impl Fn(&mut Project) + Sync) {
    PROVIDER.with_each_cli(|module| {
        let server = Server::new();
        test(&mut Project { server, module });
    });
}

/// A `pg_<kind>` named `it`, with these lines.
pub fn block(kind: &str, lines: &[&str]) -> String {
    format!(
        "resource \"pg_{kind}\" \"it\" {{\n{}\n}}\n",
        lines.join("\n")
    )
}

/// A root module, its state and its server.
pub struct Project {
    pub server: Server,
    module: Module,
}

impl Project {
    /// Replaces the configuration with these blocks and a provider that points at the server.
    pub fn write(&self, blocks: &str) {
        self.write_as(USER, &self.server.password, blocks);
    }

    pub fn write_as(&self, user: &str, password: &str, blocks: &str) {
        self.configure(&(self.provider_block(user, password) + blocks));
    }

    /// Runs steps against the server, and asserts that their destroy leaves nothing there.
    #[track_caller]
    pub fn steps(&self, test: impl FnOnce(&mut Steps)) {
        self.module.steps(|steps| {
            steps.preamble(self.provider_block(USER, &self.server.password));
            test(steps);
        });
        self.assert_no_leaks();
    }

    fn provider_block(&self, user: &str, password: &str) -> String {
        let port = self.server.port;
        format!(
            "provider \"pg\" {{\nhost = {HOST:?}\nport = {port}\nuser = {user:?}\npassword = {password:?}\n}}\n"
        )
    }

    /// Runs a script in the database `postgres`.
    #[track_caller]
    pub fn sql(&self, script: &str) -> String {
        self.server.sql("postgres", script)
    }

    /// Applies these blocks, and asserts that this [settles](Self::assert_settled) everything.
    #[track_caller]
    pub fn converge(&self, blocks: &str) {
        self.converge_saying(blocks, "Apply complete");
    }

    #[track_caller]
    pub fn converge_saying(&self, blocks: &str, text: &str) {
        self.write(blocks);
        // The warning of an attribute that reads back in another spelling.
        self.apply()
            .succeeded()
            .says(text)
            .never_says("differently");
        self.assert_settled();
    }

    /// Asserts that the plan is empty and that the server holds exactly what state holds.
    #[track_caller]
    pub fn assert_settled(&self) {
        self.assert_no_leaks();
        self.plan().succeeded().says("No changes");
    }

    #[track_caller]
    pub fn assert_no_leaks(&self) {
        catalog::assert_matches(&self.state(), &self.server);
    }

    /// Destroys everything, and asserts that nothing is left.
    #[track_caller]
    pub fn tear_down(&self) {
        self.destroy().succeeded();
        assert!(self.state().is_empty());
        self.assert_no_leaks();
    }

    /// Forgets the object, imports it by this ID, and asserts that nothing is then to be done.
    #[track_caller]
    pub fn reimport(&self, address: &str, id: &str) {
        assert_eq!(self.state().id(address), id);
        self.run(&["state", "rm", address]).succeeded();
        self.run(&["import", address, id]).succeeded();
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
