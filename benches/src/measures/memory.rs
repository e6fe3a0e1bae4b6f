//! Resident memory of operations that all wait at once, and how late their deadlines fire.

use std::process::Command;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use tokio::time::Instant;

use crate::process::{memory, run};
use crate::work::{Api, ByHand, Contender, Crudline, runtime};

const LIMIT: Duration = Duration::from_secs(3);

pub fn report() -> Result<()> {
    for count in [10_000, 100_000] {
        let (ours, peer) = (measure("crudline", count)?, measure("by-hand", count)?);
        super::report(&format!("bytes each, {count} waiting"), ours.0, peer.0);
        println!(
            "    every one timed out; the latest by {:.1}ms against {:.1}ms",
            ours.1, peer.1
        );
    }
    Ok(())
}

fn measure(who: &str, count: u32) -> Result<(f64, f64)> {
    let output =
        run(Command::new(std::env::current_exe()?).args(["--wait", who, &count.to_string()]))?;
    match String::from_utf8(output.stdout)?.trim().split_once(' ') {
        Some((bytes, lateness)) => Ok((bytes.parse()?, lateness.parse()?)),
        None => bail!("the child printed no figures"),
    }
}

pub fn child(who: &str, count: u32) -> Result<()> {
    match who {
        "crudline" => runtime()?.block_on(wait::<Crudline>(count)),
        _ => runtime()?.block_on(wait::<ByHand>(count)),
    }
}

async fn wait<C: Contender>(count: u32) -> Result<()> {
    let contender: &C = Box::leak(Box::new(C::new(Api { reads_hang: true }, LIMIT)));
    let before = memory("self", "VmRSS")?;
    let tasks: Vec<_> = (0..count)
        .map(|size| {
            tokio::spawn(async move {
                let began = Instant::now();
                (
                    contender.create_and_read(size.into()).await,
                    began.elapsed(),
                )
            })
        })
        .collect();
    tokio::time::sleep(LIMIT / 2).await;
    let bytes_each = (memory("self", "VmRSS")? - before) / f64::from(count);
    let mut lateness = Duration::ZERO;
    for task in tasks {
        let (succeeded, took) = task.await?;
        ensure!(
            !succeeded && took >= LIMIT,
            "an operation ended before its deadline"
        );
        lateness = lateness.max(took - LIMIT);
    }
    println!("{bytes_each} {}", lateness.as_secs_f64() * 1000.0);
    Ok(())
}
