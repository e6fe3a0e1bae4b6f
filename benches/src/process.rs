//! Running and inspecting other processes. Linux only, since it reads `/proc`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use anyhow::{Context, Result, ensure};

pub fn workspace() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/.."))
}

/// An empty folder under `target/`.
pub fn scratch(name: &str) -> Result<PathBuf> {
    let folder = workspace().join("target/benches").join(name);
    if folder.exists() {
        fs::remove_dir_all(&folder)?;
    }
    fs::create_dir_all(&folder)?;
    Ok(folder)
}

pub fn run(command: &mut Command) -> Result<Output> {
    let output = command
        .output()
        .with_context(|| format!("cannot run {:?}", command.get_program()))?;
    ensure!(
        output.status.success(),
        "{command:?} failed:\n{}",
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(output)
}

/// A field of `/proc/<process>/status`, such as `VmRSS`, in bytes.
pub fn memory(process: impl std::fmt::Display, field: &str) -> Result<f64> {
    let status = fs::read_to_string(format!("/proc/{process}/status"))?;
    let line = status
        .lines()
        .find(|line| line.starts_with(field))
        .context("no such field")?;
    Ok(line
        .split_whitespace()
        .nth(1)
        .context("no value")?
        .parse::<f64>()?
        * 1024.0)
}

/// The user and system time that a command and its descendants took, in seconds.
pub fn cpu_seconds(command: &mut Command) -> Result<f64> {
    let spent_by_children = || -> Result<f64> {
        let stat = fs::read_to_string("/proc/self/stat")?;
        let (_, after_name) = stat.rsplit_once(") ").context("no process name")?;
        // `cutime` and `cstime`, in hundredths of a second.
        let ticks = after_name
            .split(' ')
            .skip(13)
            .take(2)
            .map(str::parse::<f64>);
        Ok(ticks.sum::<Result<f64, _>>()? / 100.0)
    };
    let before = spent_by_children()?;
    run(command)?;
    Ok(spent_by_children()? - before)
}
