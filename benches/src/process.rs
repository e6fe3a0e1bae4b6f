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
    // `cutime` and `cstime`.
    let spent_by_children = || seconds_in_stat("self", 13);
    let before = spent_by_children()?;
    run(command)?;
    Ok(spent_by_children()? - before)
}

/// The user and system time that a running process has taken so far, in seconds.
pub fn own_cpu_seconds(process: u32) -> Result<f64> {
    // `utime` and `stime`.
    seconds_in_stat(process, 11)
}

/// The sum of two fields that count hundredths of a second, from the `first` after the name.
fn seconds_in_stat(process: impl std::fmt::Display, first: usize) -> Result<f64> {
    let stat = fs::read_to_string(format!("/proc/{process}/stat"))?;
    let (_, after_name) = stat.rsplit_once(") ").context("no process name")?;
    let ticks = after_name.split(' ').skip(first).take(2);
    Ok(ticks.map(str::parse::<f64>).sum::<Result<f64, _>>()? / 100.0)
}
