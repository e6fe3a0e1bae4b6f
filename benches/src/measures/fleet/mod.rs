//! Many objects on one rate-limited API, on the paused clock.

mod api;
mod clients;
mod plot;

use anyhow::{Context, Result};

use self::api::Limit;
use self::clients::{Client, Run, Work, run};
use super::{at_most, instructions, percentile};
use crate::process::workspace;

const BATCHED: Client = Client::Crudline {
    batch: 50,
    declared: None,
};
const UNBATCHED: Client = Client::Crudline {
    batch: 1,
    declared: None,
};
const CLIENTS: [(&str, Client); 3] = [
    ("batched", BATCHED),
    ("unbatched", UNBATCHED),
    ("SDK", Client::Sdk),
];

pub fn report() -> Result<()> {
    let [batched, unbatched, peer] = report_creates()?.0;
    report_refreshes()?;
    let picture = plot::draw(&[
        ("crudline, with read_many", &batched),
        ("crudline, without", &unbatched),
        ("terraform-plugin-sdk's model", &peer),
    ]);
    Ok(std::fs::write(workspace().join("docs/fleet.svg"), picture)?)
}

fn shown(what: &str, client: Client, work: Work, objects: usize, limit: Limit) -> Result<Run> {
    let run = run(client, work, objects, limit)?;
    let (seconds, served, refused, failed) = (run.seconds, run.served(), run.refused(), run.failed);
    println!("  {what}: {seconds:.1}s, {served} served, {refused} refused, {failed} failed");
    Ok(run)
}

/// Returns the runs to plot, and whether all targets are met.
fn report_creates() -> Result<([Run; 3], bool)> {
    let creates = |what, client, limit| shown(what, client, Work::Create, 200, limit);
    let all_succeed = |run: &Run| at_most("failed", run.failed as f64, 0.0);
    let few_refused = |run: &Run| at_most("refused each", run.each(run.refused()), 2.0);
    println!("  200 creates of 60s each, at 10 calls a second");

    let batched = creates("with read_many", BATCHED, Limit::Bucket(10))?;
    let mut met = at_most("seconds", batched.seconds, 100.0)
        & at_most("served each", batched.each(batched.served()), 3.0)
        & few_refused(&batched)
        & all_succeed(&batched);
    let unbatched = creates("without", UNBATCHED, Limit::Bucket(10))?;
    met &= at_most("seconds", unbatched.seconds, 130.0)
        & few_refused(&unbatched)
        & all_succeed(&unbatched);
    for (what, batch) in [
        ("rate declared, with read_many", 50),
        ("rate declared, without", 1),
    ] {
        let client = Client::Crudline {
            batch,
            declared: Some(10),
        };
        let run = creates(what, client, Limit::Bucket(10))?;
        met &= at_most("refused", run.refused().into(), 0.0) & all_succeed(&run);
    }
    let peer = creates("the SDK", Client::Sdk, Limit::Bucket(10))?;

    for (what, client) in [
        ("refusals count, with read_many", BATCHED),
        ("refusals count, without", UNBATCHED),
    ] {
        met &= all_succeed(&creates(what, client, Limit::Strict(10))?);
    }
    creates("refusals count, the SDK", Client::Sdk, Limit::Strict(10))?;
    Ok(([batched, unbatched, peer], met))
}

fn report_refreshes() -> Result<bool> {
    println!("  1,000 refreshes, with no limit");
    let ours = shown("with read_many", BATCHED, Work::Refresh, 1000, Limit::None)?;
    let met = at_most("calls", ours.served().into(), 25.0);
    shown("the SDK", Client::Sdk, Work::Refresh, 1000, Limit::None)?;
    Ok(met && ours.failed == 0)
}

/// The same creates at three sizes, with the limit scaled alike.
pub fn report_scaling() -> Result<()> {
    for (name, client) in CLIENTS {
        let start_and_end = instructions::count(["--fleet", name, "0"])?;
        let mut at_200 = None;
        for objects in [200, 2000, 20_000] {
            let (what, limit) = (format!("{objects} creates, {name}"), scaled_limit(objects));
            let run = shown(&what, client, Work::Create, objects, limit)?;
            let counted = instructions::count(["--fleet", name, &objects.to_string()])?;
            let figures = [
                ("calls each", run.each(run.served() + run.refused())),
                (
                    "instructions each",
                    (counted - start_and_end) / objects as f64,
                ),
                ("µs of CPU each", cpu_micros_each(client, objects)?),
            ];
            for ((what, figure), (_, first)) in
                figures.into_iter().zip(*at_200.get_or_insert(figures))
            {
                match client {
                    Client::Crudline { .. } if objects > 200 => _ = at_most(what, figure, first),
                    _ => println!("    {what}: {figure:.2}"),
                }
            }
        }
    }
    Ok(())
}

pub fn child(name: &str, objects: usize) -> Result<()> {
    let (_, client) = CLIENTS
        .into_iter()
        .find(|&(known, _)| known == name)
        .context("no such client")?;
    run(client, Work::Create, objects, scaled_limit(objects)).map(drop)
}

fn scaled_limit(objects: usize) -> Limit {
    Limit::Bucket(objects as u32 / 20)
}

/// The median of three times 20,000 objects, the API's own work included.
fn cpu_micros_each(client: Client, objects: usize) -> Result<f64> {
    const TOTAL: usize = 20_000;
    let spent = || -> Result<f64> {
        let figures = std::fs::read_to_string("/proc/thread-self/schedstat")?;
        let nanos = figures.split(' ').next().context("no time on the CPU")?;
        Ok(nanos.parse::<f64>()? / 1000.0)
    };
    let mut times = Vec::new();
    for _ in 0..3 {
        let before = spent()?;
        for _ in 0..TOTAL / objects {
            run(client, Work::Create, objects, scaled_limit(objects))?;
        }
        times.push((spent()? - before) / TOTAL as f64);
    }
    Ok(percentile(&mut times, 50))
}

/// No real clock is involved, so this is exact.
#[test]
fn a_fleet_meets_its_targets_for_time_and_calls() {
    assert!(report_creates().unwrap().1 & report_refreshes().unwrap());
}
