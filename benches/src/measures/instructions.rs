//! Instructions for a create and one read, counted by valgrind.

use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};

use crate::process::{run, scratch};
use crate::work::{Api, Bare, ByHand, Contender, Crudline, repeat, runtime};

const TIMES: u64 = 20_000;

pub fn report() -> Result<()> {
    super::report(
        "per create and read",
        per_operation("crudline")?,
        per_operation("by-hand")?,
    );
    println!(
        "  of which the handlers and tokio's scheduler: {:.0}",
        per_operation("bare")?
    );
    Ok(())
}

/// The difference between two runs leaves out the program's start and end.
fn per_operation(who: &str) -> Result<f64> {
    let repeated = |times: u64| count(["--repeat", who, &times.to_string()]);
    Ok((repeated(2 * TIMES)? - repeated(TIMES)?) / TIMES as f64)
}

/// Runs this program again, with these arguments.
pub(super) fn count(arguments: [&str; 3]) -> Result<f64> {
    let folder = scratch(&format!("callgrind-{}", arguments[1]))?;
    run(Command::new("valgrind")
        .args(["--tool=callgrind", "--callgrind-out-file=profile"])
        .arg(std::env::current_exe()?)
        .args(arguments)
        .current_dir(&folder))?;
    let profile = std::fs::read_to_string(folder.join("profile"))?;
    let total = profile
        .lines()
        .find_map(|line| line.strip_prefix("summary: "));
    Ok(total.context("the profile has no summary")?.parse()?)
}

pub fn child(who: &str, times: u64) -> Result<()> {
    fn spin<C: Contender>(times: u64) -> Result<()> {
        let contender = C::new(Api { reads_hang: false }, Duration::from_secs(1200));
        let runtime = runtime()?;
        runtime.block_on(runtime.spawn(async move { repeat(&contender, times).await }))?
    }
    match who {
        "crudline" => spin::<Crudline>(times),
        "by-hand" => spin::<ByHand>(times),
        _ => spin::<Bare>(times),
    }
}
