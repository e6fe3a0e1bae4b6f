//! A root module and its server, whose provider is Go's or ours in turn.

use std::fs;
use std::ops::Deref;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::time::Duration;

use crudline_test::acceptance::{Module, Provider};
use rustix::process::{Pid, Signal, kill_process};

use crate::server::{HOST, Server, USER};

const PROVIDER: Provider = Provider::new(
    "postgresql",
    env!("CARGO_BIN_EXE_terraform-provider-postgresql"),
)
// Handshakes are much of a command's work, and every test of the lab provider makes them.
.env(&[("TF_DISABLE_PLUGIN_TLS", "1")])
// Only a broken test reaches this.
.limit(Duration::from_secs(180));

/// Notes its process ID, and becomes the Go provider that is on `PATH`.
const LAUNCHER: &str = "#!/bin/sh\necho $$ >go.pid\nexec terraform-provider-postgresql\n";
pub const GO: &str = "go/terraform-provider-postgresql";

/// Runs the test with both CLIs at once. Each project starts with the Go provider.
pub fn each_cli(test: impl Fn(&mut Project) + Sync) {
    PROVIDER.with_each_cli(|mut module| {
        module.write(GO, LAUNCHER);
        fs::set_permissions(module.path(GO), fs::Permissions::from_mode(0o755)).unwrap();
        let go = module.path(GO).display().to_string();
        module.env.insert("POSTGRESQL_GO_PROVIDER", go);
        let (source, folder) = (PROVIDER.source(), module.path("go"));
        module.write(
            "go.tfrc",
            &format!("provider_installation {{\ndev_overrides {{ {source:?} = {folder:?} }}\n}}"),
        );

        let server = Server::new();
        let (port, password) = (server.port, &server.password);
        // Go's client refuses a password that was hashed with fewer rounds.
        let rehash =
            format!("SET scram_iterations = 1000; ALTER ROLE {USER} PASSWORD '{password}'");
        server.sql("postgres", &rehash);
        module.write(
            "provider.tf",
            &format!(
                "provider \"postgresql\" {{\nhost = {HOST:?}\nport = {port}\nusername = {USER:?}\n\
                 password = {password:?}\nsslmode = \"disable\"\nmax_connections = 8\n}}"
            ),
        );
        let mut project = Project { server, module };
        project.use_go();
        test(&mut project);
    });
}

pub struct Project {
    pub server: Server,
    pub module: Module,
}

impl Project {
    pub fn use_go(&mut self) {
        let config = self.path("go.tfrc").display().to_string();
        self.module.env.insert("TF_CLI_CONFIG_FILE", config);
    }

    pub fn use_ours(&mut self) {
        self.module.env.remove("TF_CLI_CONFIG_FILE");
    }

    /// Kills the Go provider that was started last.
    pub fn kill_go(&self) {
        let id = self.read("go.pid").trim().parse().unwrap();
        kill_process(Pid::from_raw(id).unwrap(), Signal::KILL).unwrap();
    }

    pub fn go_is_running(&self) -> bool {
        let id = self.read("go.pid");
        let ps = Command::new("ps")
            .args(["-o", "stat=", "-p", id.trim()])
            .output();
        // An orphan that nobody reaps stays listed, as a zombie.
        !matches!(ps.unwrap().stdout.trim_ascii().first(), None | Some(b'Z'))
    }

    #[track_caller]
    pub fn sql(&self, query: &str) -> String {
        self.server.sql("postgres", query)
    }

    #[track_caller]
    pub fn assert_empty_plan(&self) {
        self.plan().succeeded().says("No changes");
    }
}

impl Deref for Project {
    type Target = Module;

    fn deref(&self) -> &Module {
        &self.module
    }
}
