//! Drives a CLI in a folder of its own, against a cloud of its own.

pub mod config;
mod process;
mod state;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use nimbus_sim::{Fault, Rejection, Route, Simulator};
use tempfile::TempDir;
use tokio::runtime::{self, Runtime};

pub use process::{Outcome, Running, Target};
pub use state::State;

/// Only a broken test waits this long. It is well below the timeouts of clusters and volumes.
const PATIENCE: Duration = Duration::from_secs(180);

pub const APPLY: &[&str] = &["apply", "-auto-approve"];
pub const DESTROY: &[&str] = &["destroy", "-auto-approve"];

/// Runs the test with both CLIs at once, each on a thread that bears its name.
pub fn each_cli(test: impl Fn(&mut Project) + Sync) {
    thread::scope(|scope| {
        for cli in ["tofu", "terraform"] {
            let test = &test;
            let thread = thread::Builder::new().name(cli.to_owned());
            thread
                .spawn_scoped(scope, move || test(&mut Project::new(cli)))
                .unwrap();
        }
    });
}

/// The API's own refusal, which no retry cures.
pub fn forbidden() -> Fault {
    Fault::Reject(Rejection::api(403, "forbidden", "denied by policy"))
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < PATIENCE, "gave up waiting until {what}");
        thread::sleep(Duration::from_millis(20));
    }
}

/// A root module, its state and its cloud.
pub struct Project {
    pub cloud: Simulator,
    /// Further lines for the provider block, used by the next [`write`](Self::write).
    pub provider: String,
    /// Further environment variables for later commands.
    pub env: BTreeMap<&'static str, String>,
    cli: &'static str,
    folder: TempDir,
    commands: AtomicUsize,
    _runtime: Runtime,
}

impl Project {
    fn new(cli: &'static str) -> Self {
        let runtime = runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build()
            .unwrap();
        let project = Self {
            cloud: runtime.block_on(Simulator::start()).unwrap(),
            provider: String::new(),
            env: BTreeMap::new(),
            cli,
            folder: TempDir::new().unwrap(),
            commands: AtomicUsize::new(0),
            _runtime: runtime,
        };
        project.install_provider();
        project
    }

    /// Points the CLI at a script that notes its process ID and then becomes the provider.
    fn install_provider(&self) {
        let plugins = self.path("plugins");
        fs::create_dir(&plugins).unwrap();
        let script = plugins.join("terraform-provider-nimbus");
        let text = "#!/bin/sh\necho $$ >\"$TEST_PID_FILE\"\nexec \"$TEST_PROVIDER\" \"$@\"\n";
        fs::write(&script, text).unwrap();
        fs::set_permissions(script, fs::Permissions::from_mode(0o755)).unwrap();
        let overrides = format!("dev_overrides {{ {:?} = {plugins:?} }}", config::SOURCE);
        fs::write(
            self.path("cli.tfrc"),
            format!("provider_installation {{\n{overrides}\n}}\n"),
        )
        .unwrap();
    }

    /// A file in the root module's folder.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Replaces the configuration with these blocks and a provider that points at the cloud.
    pub fn write(&self, blocks: &str) {
        let (endpoint, more) = (self.cloud.endpoint(), &self.provider);
        self.write_bare(&format!(
            "provider \"nimbus\" {{\nendpoint = {endpoint:?}\n{more}\n}}\n{blocks}"
        ));
    }

    /// Like [`write`](Self::write), for blocks that configure the provider themselves.
    pub fn write_bare(&self, blocks: &str) {
        let required = format!(
            "required_providers {{\nnimbus = {{ source = {:?} }}\n}}",
            config::SOURCE
        );
        fs::write(
            self.path("main.tf"),
            format!("terraform {{\n{required}\n}}\n{blocks}\n"),
        )
        .unwrap();
    }

    /// Writes the configuration and applies it, as the starting point of a test.
    #[track_caller]
    pub fn given(&self, blocks: &str) {
        self.write(blocks);
        self.apply().succeeded();
    }

    /// Starts the CLI in the background, in a process group of its own.
    pub fn start(&self, args: &[&str]) -> Running {
        let serial = self.commands.fetch_add(1, Ordering::Relaxed);
        let pid_file = self.path(&format!("provider-{serial}.pid"));
        let mut command = Command::new(self.cli);
        command
            .args(args)
            .current_dir(self.folder.path())
            .env_clear()
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
            .env("HOME", self.folder.path())
            .env("CHECKPOINT_DISABLE", "1")
            .env("TF_CLI_CONFIG_FILE", self.path("cli.tfrc"))
            .env("TF_CLI_ARGS", "-no-color")
            .env("TF_INPUT", "0")
            .env(
                "TEST_PROVIDER",
                env!("CARGO_BIN_EXE_terraform-provider-nimbus"),
            )
            .env("TEST_PID_FILE", &pid_file)
            .envs(&self.env);
        let title = format!("{} {}", self.cli, args.join(" "));
        Running::spawn(
            command,
            title,
            self.path(&format!("output-{serial}.log")),
            pid_file,
        )
    }

    pub fn run(&self, args: &[&str]) -> Outcome {
        self.start(args).wait()
    }

    pub fn apply(&self) -> Outcome {
        self.run(APPLY)
    }

    pub fn destroy(&self) -> Outcome {
        self.run(DESTROY)
    }

    /// Plans, for [`Outcome::found_changes`] or, if there should be none, [`Outcome::succeeded`].
    pub fn plan(&self) -> Outcome {
        self.run(&["plan", "-detailed-exitcode"])
    }

    pub fn refresh(&self) -> Outcome {
        self.run(&["apply", "-refresh-only", "-auto-approve"])
    }

    pub fn state(&self) -> State {
        State::load(&self.path("terraform.tfstate"))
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

    /// Asserts that the plan is empty and that the cloud holds exactly what state holds.
    #[track_caller]
    pub fn assert_settled(&self) {
        self.state().assert_matches(&self.cloud.objects());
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
