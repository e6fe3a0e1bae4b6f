//! A working directory, a cloud folder and a CLI.

use std::fs;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

pub const PROVIDER: &str = r#"
provider "lab" {
  token = "t0ken-of-the-provider"
}
"#;

pub struct Lab {
    cli: &'static str,
    dir: TempDir,
    pub env: Vec<(&'static str, &'static str)>,
}

/// What a CLI printed, with its line wrapping undone.
pub struct Output {
    code: Option<i32>,
    pub text: String,
}

impl Lab {
    pub fn new(cli: &'static str) -> Self {
        let lab = Self {
            cli,
            dir: TempDir::new().unwrap(),
            env: Vec::new(),
        };
        let binaries = Path::new(env!("CARGO_BIN_EXE_terraform-provider-lab"))
            .parent()
            .unwrap();
        fs::create_dir(lab.path("cloud")).unwrap();
        lab.write("cloud/calls", "");
        lab.write(
            "cli.tfrc",
            &format!("provider_installation {{\n dev_overrides {{\n \"example.com/crudline/lab\" = {binaries:?}\n }}\n}}"),
        );
        lab.write(
            "versions.tf",
            "terraform {\n required_providers {\n lab = { source = \"example.com/crudline/lab\" }\n }\n}",
        );
        lab.write("provider.tf", PROVIDER);
        lab
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    pub fn configure(&self, hcl: &str) {
        self.write("main.tf", hcl);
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

    pub fn wait_for_calls(&self, call: &str, count: usize) {
        eventually(|| {
            self.read("cloud/calls")
                .lines()
                .filter(|line| *line == call)
                .count()
                >= count
        });
    }

    pub fn start(&self, args: &str) -> Child {
        let output = fs::File::create(self.path("output")).unwrap();
        Command::new(self.cli)
            .args(args.split(' '))
            .current_dir(self.dir.path())
            .env_clear()
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
            .env("HOME", self.dir.path())
            .env("CHECKPOINT_DISABLE", "1")
            .env("TF_CLI_CONFIG_FILE", self.path("cli.tfrc"))
            .env(
                "TF_CLI_ARGS",
                if args.starts_with("providers") {
                    ""
                } else {
                    "-no-color"
                },
            )
            .envs(self.env.iter().copied())
            .process_group(0)
            .stdin(Stdio::null())
            .stdout(output.try_clone().unwrap())
            .stderr(output)
            .spawn()
            .unwrap_or_else(|error| panic!("can't run {}: {error}", self.cli))
    }

    pub fn signal(&self, cli: &Child, signal: &str) {
        kill(&format!("-s {signal} {}", cli.id()));
    }

    /// Signals the CLI and its providers.
    pub fn signal_group(&self, cli: &Child, signal: &str) {
        kill(&format!("-s {signal} -- -{}", cli.id()));
    }

    pub fn finish(&self, mut cli: Child) -> Output {
        eventually(|| cli.try_wait().unwrap().is_some());
        let text = self
            .read("output")
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ");
        Output {
            code: cli.wait().unwrap().code(),
            text,
        }
    }

    pub fn run(&self, args: &str) -> Output {
        self.finish(self.start(args))
    }

    pub fn apply(&self) -> Output {
        self.run("apply -auto-approve")
    }

    /// Neither a plan nor a refresh has anything to say.
    #[track_caller]
    pub fn assert_converged(&self) {
        self.run("plan -detailed-exitcode").succeeded();
        self.run("plan -refresh-only")
            .succeeded()
            .says("No changes.");
    }

    /// The stored instances of the resource or data source with this type.
    pub fn instances(&self, type_name: &str) -> Vec<Value> {
        let state = self.json("terraform.tfstate");
        let resources = state["resources"].as_array().into_iter().flatten();
        let of_type = resources.filter(|resource| resource["type"] == type_name);
        of_type
            .flat_map(|resource| resource["instances"].as_array().unwrap().clone())
            .collect()
    }

    pub fn attributes(&self, type_name: &str) -> Value {
        self.instances(type_name)[0]["attributes"].clone()
    }
}

impl Output {
    #[track_caller]
    pub fn succeeded(self) -> Self {
        assert_eq!(self.code, Some(0), "{}", self.text);
        self
    }

    #[track_caller]
    pub fn failed(self) -> Self {
        assert_eq!(self.code, Some(1), "{}", self.text);
        self.omits("Provider produced")
            .omits("Plugin did not respond")
    }

    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert!(self.text.contains(words), "no {words:?} in: {}", self.text);
        self
    }

    #[track_caller]
    pub fn omits(self, words: &str) -> Self {
        assert!(!self.text.contains(words), "{words:?} in: {}", self.text);
        self
    }
}

fn kill(arguments: &str) {
    let script = format!("kill {arguments}");
    let status = Command::new("sh").args(["-c", &script]).status().unwrap();
    assert!(status.success());
}

/// The limit only keeps a broken build from hanging the suite.
#[track_caller]
pub fn eventually(mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(180), "waited in vain");
        std::thread::sleep(Duration::from_millis(20));
    }
}
