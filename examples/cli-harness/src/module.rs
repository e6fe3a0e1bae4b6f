//! A root module in a folder of its own.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};

use tempfile::TempDir;

use crate::{APPLY, DESTROY, Outcome, Provider, Running, State};

/// A root module and its state, under one CLI.
pub struct Module {
    /// Environment variables for later commands, which inherit only `PATH`.
    pub env: BTreeMap<&'static str, String>,
    cli: &'static str,
    provider: Provider,
    folder: TempDir,
    commands: AtomicUsize,
}

impl Module {
    pub(crate) fn new(cli: &'static str, provider: Provider) -> Self {
        let module = Self {
            env: BTreeMap::new(),
            cli,
            provider,
            folder: TempDir::new().unwrap(),
            commands: AtomicUsize::new(0),
        };
        module.install_provider();
        module
    }

    /// Points the CLI at a script that notes its process ID and then becomes the provider.
    fn install_provider(&self) {
        let plugins = self.path("plugins");
        fs::create_dir(&plugins).unwrap();
        let script = plugins.join(format!("terraform-provider-{}", self.provider.name));
        let text = "#!/bin/sh\necho $$ >\"$TEST_PID_FILE\"\nexec \"$TEST_PROVIDER\" \"$@\"\n";
        fs::write(&script, text).unwrap();
        fs::set_permissions(script, fs::Permissions::from_mode(0o755)).unwrap();
        let overrides = format!(
            "dev_overrides {{ {:?} = {plugins:?} }}",
            self.provider.source()
        );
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

    /// Replaces the configuration with these blocks, and no `provider` block but theirs.
    pub fn write_bare(&self, blocks: &str) {
        let required = format!(
            "required_providers {{\n{} = {{ source = {:?} }}\n}}",
            self.provider.name,
            self.provider.source()
        );
        fs::write(
            self.path("main.tf"),
            format!("terraform {{\n{required}\n}}\n{blocks}\n"),
        )
        .unwrap();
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
            .env("TEST_PROVIDER", self.provider.program)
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
}
