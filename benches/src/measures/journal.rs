//! How the provider's CPU time grows with the journal, under OpenTofu against Nimbus.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::compare;
use crate::process::{run, scratch, workspace};

const SIZES: [usize; 2] = [100, 1000];
const PROVIDER: &str = "terraform-provider-nimbus";
const SOURCE: &str = "example.com/crudline/nimbus";

pub fn report() -> Result<()> {
    let target = workspace().join("target");
    run(Command::new(env!("CARGO"))
        .args([
            "build",
            "--release",
            "-p",
            PROVIDER,
            "-p",
            "nimbus-sim",
            "--target-dir",
        ])
        .arg(&target)
        .current_dir(workspace()))?;

    let (mut creating, mut recovering) = ([0.0; 2], [0.0; 2]);
    for (index, count) in SIZES.into_iter().enumerate() {
        let module = Module::new(&target.join("release"), count)?;
        module.kill_while_polling()?;
        creating[index] = module.apply("beside")?;
        recovering[index] = module.apply("killed")?;
        let objects = module.call("GET", "objects", "")?.matches("\"id\"").count();
        ensure!(
            objects == 2 * count,
            "{objects} volumes, so not all were recovered"
        );
    }
    for (what, [few, many]) in [("recovering", recovering), ("creating beside", creating)] {
        let what = format!("{what} 1,000 entries and 100, CPU seconds");
        compare(&what, many, few, 12.0);
    }
    Ok(())
}

/// A process group of our own making, which is killed when this is dropped.
struct Group(Child);

impl Drop for Group {
    fn drop(&mut self) {
        let _ = Command::new("kill")
            .args(["-KILL", "--", &format!("-{}", self.0.id())])
            .status();
        let _ = self.0.wait();
    }
}

/// A root module with `count` identical volumes, and its cloud.
struct Module {
    folder: PathBuf,
    endpoint: String,
    count: usize,
    _cloud: Group,
}

impl Module {
    fn new(binaries: &Path, count: usize) -> Result<Self> {
        let mut cloud = Command::new(binaries.join("nimbus-sim"));
        cloud
            .args(["--port", "0", "--work-time", "0"])
            .process_group(0);
        let mut cloud = Group(cloud.stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?);
        let mut endpoint = String::new();
        BufReader::new(cloud.0.stdout.as_mut().context("no stdout")?).read_line(&mut endpoint)?;
        let endpoint = endpoint.trim().to_owned();

        let folder = scratch("journal")?;
        // The CLI starts this script, which notes what each provider process has used.
        let script = format!(
            "#!/bin/bash\nTIMEFORMAT='%3U %3S'\n{{ time {:?}; }} 2>>cpu\n",
            binaries.join(PROVIDER)
        );
        fs::write(folder.join(PROVIDER), script)?;
        fs::set_permissions(folder.join(PROVIDER), fs::Permissions::from_mode(0o755))?;
        let overrides = format!("dev_overrides {{ {SOURCE:?} = {folder:?} }}");
        fs::write(
            folder.join("cli.tfrc"),
            format!("provider_installation {{\n{overrides}\n}}"),
        )?;
        let configuration = format!(
            "terraform {{\n required_providers {{\n nimbus = {{ source = {SOURCE:?} }}\n }}\n}}\n\
             provider \"nimbus\" {{ endpoint = {endpoint:?} }}\n\
             variable \"name\" {{}}\n\
             resource \"nimbus_volume\" \"it\" {{\n count = {count}\n name = var.name\n size = 1\n}}\n"
        );
        fs::write(folder.join("main.tf"), configuration)?;
        Ok(Self {
            folder,
            endpoint,
            count,
            _cloud: cloud,
        })
    }

    /// Each name has a state of its own, and they share the journal.
    fn tofu(&self, name: &str, parallelism: usize) -> Command {
        let mut command = Command::new("tofu");
        command
            .args(["apply", "-auto-approve", "-no-color"])
            .args([
                format!("-state={name}.tfstate"),
                format!("-var=name={name}"),
            ])
            .arg(format!("-parallelism={parallelism}"))
            .env("TF_CLI_CONFIG_FILE", self.folder.join("cli.tfrc"))
            .env("CHECKPOINT_DISABLE", "1")
            .current_dir(&self.folder);
        command
    }

    /// Leaves an entry with an ID for every volume.
    fn kill_while_polling(&self) -> Result<()> {
        self.call(
            "POST",
            "faults",
            r#"{"route": "get_volume", "fault": "hang_before"}"#,
        )?;
        let mut tofu = self.tofu("killed", self.count);
        let apply = Group(
            tofu.stdout(Stdio::null())
                .process_group(0)
                .spawn()
                .context("cannot run tofu")?,
        );
        let began = Instant::now();
        while self.ids_in_journal() < self.count {
            ensure!(
                began.elapsed() < Duration::from_secs(240),
                "the creates never all began"
            );
            std::thread::sleep(Duration::from_millis(500));
        }
        drop(apply);
        self.call("DELETE", "faults", "").map(drop)
    }

    fn ids_in_journal(&self) -> usize {
        let files = fs::read_dir(self.folder.join(".terraform/crudline/nimbus"))
            .into_iter()
            .flatten();
        let text: String = files
            .filter_map(|file| fs::read_to_string(file.ok()?.path()).ok())
            .collect();
        let ids = text.split('"').filter(|word| word.starts_with("volume-"));
        std::collections::BTreeSet::from_iter(ids).len()
    }

    /// The CPU seconds that the provider spends on a whole apply, its plan included.
    fn apply(&self, name: &str) -> Result<f64> {
        let cpu = self.folder.join("cpu");
        fs::write(&cpu, "")?;
        run(&mut self.tofu(name, 10))?;
        let times = fs::read_to_string(cpu)?;
        Ok(times
            .split_whitespace()
            .map(str::parse::<f64>)
            .sum::<Result<_, _>>()?)
    }

    fn call(&self, method: &str, route: &str, body: &str) -> Result<String> {
        let reply = run(Command::new("curl")
            .args("--disable --silent --fail --noproxy * --request".split(' '))
            .args([
                method,
                "--data",
                body,
                &format!("{}/_sim/{route}", self.endpoint),
            ]))?;
        Ok(String::from_utf8(reply.stdout)?)
    }
}
