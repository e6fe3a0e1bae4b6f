//! A seeded simulation of the runtime against a model API.
//! `docs/contributing/simulation.md` has the method.
//!
//! `SEEDS=0..1000000` or `SEEDS=4711` chooses other seeds.

mod api;
mod cloud;
mod dice;
mod host;
mod model;
mod neighbours;
mod network;
mod others;
mod rules;
mod runners;
mod server;
mod store;
mod world;

use std::collections::BTreeMap;
use std::ops::Range;
use std::panic::catch_unwind;

use futures_util::future::join_all;

use crate::api::KINDS;
use crate::host::Host;
use crate::world::{Shared, Weather};

const DEFAULT_SEEDS: Range<u64> = 0..1000;

/// The default seeds must reach each of these several times.
const HARD_CASES: &[&str] = &[
    "create ok",
    "create OutcomeUnknown",
    "create TimedOut",
    "create Cancelled",
    "create Panicked",
    "create Store",
    "create Conflict",
    "create ObjectFailed",
    "create OperationFailed",
    "create dropped",
    "resume ok",
    "read ok",
    "update ok",
    "update TimedOut",
    "update Gone",
    "delete ok",
    "adopt ok",
    "import ok",
    "abandon ok",
    "converge ok",
    "converge dropped",
    "deposed TakenOver",
    "a crash",
    "a deadline outlives a restart",
    "the wall clock steps back",
    "a create is done at once",
    "a rename",
    "a second step",
    "a lookup fails in create",
    "a lookup fails in read",
    "a refusal leaves an object",
    "a stranger takes an ID",
    "someone else deletes an object",
    "a batch of reads",
    "a wait for a turn is cut short",
];

fn seeds() -> Range<u64> {
    let Ok(text) = std::env::var("SEEDS") else {
        return DEFAULT_SEEDS;
    };
    let number = |text: &str| {
        text.parse()
            .expect("SEEDS is a number or a range, like 0..1000")
    };
    match text.split_once("..") {
        Some((start, end)) => number(start)..number(end),
        None => number(&text)..number(&text) + 1,
    }
}

struct Report {
    runs: usize,
    tally: Vec<String>,
    broken: Option<&'static str>,
    log: Vec<String>,
}

fn simulate(seed: u64, logs: bool) -> Report {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .start_paused(true)
        .build();
    runtime.unwrap().block_on(async {
        let kind = (seed % KINDS.len() as u64) as usize;
        let world = Shared::new(seed, KINDS[kind], logs);
        let (runner, hosts) = (runners::runner(kind, &world), world.lock().shelves.len());
        let mut hosts: Vec<_> = (0..hosts)
            .map(|index| Host::new(index, &world, &*runner))
            .collect();
        join_all(hosts.iter_mut().map(Host::live)).await;
        {
            let mut world = world.lock();
            world.note("the faults stop");
            if world.weather != Weather::OneHang {
                world.weather = Weather::Calm;
            }
        }
        join_all(hosts.iter_mut().map(Host::settle)).await;
        let mut world = world.lock();
        Report {
            runs: world.runs.len(),
            tally: std::mem::take(&mut world.tally),
            broken: world.broken,
            log: world.log.take().unwrap_or_default(),
        }
    })
}

#[test]
fn the_guarantees_hold_for_every_seed() {
    let seeds = seeds();
    let mut outcomes = BTreeMap::<String, u64>::new();
    let mut broken = BTreeMap::<&str, Vec<u64>>::new();
    let mut runs = 0;
    for seed in seeds.clone() {
        let report = catch_unwind(|| simulate(seed, false))
            .unwrap_or_else(|_| panic!("the runtime panicked; replay with SEEDS={seed}"));
        runs += report.runs;
        for outcome in report.tally {
            *outcomes.entry(outcome).or_default() += 1;
        }
        if let Some(rule) = report.broken {
            if broken.is_empty() {
                println!("seed {seed}:\n{}", simulate(seed, true).log.join("\n"));
            }
            broken.entry(rule).or_default().push(seed);
        }
    }
    println!("{runs} runs: {outcomes:#?}");
    let summary: Vec<_> = broken
        .iter()
        .map(|(rule, seeds)| {
            format!(
                "{rule}: broken by {} seeds, among them {:?}",
                seeds.len(),
                &seeds[..seeds.len().min(8)]
            )
        })
        .collect();
    assert!(summary.is_empty(), "{}", summary.join("\n"));

    if seeds == DEFAULT_SEEDS {
        // A model that stopped reaching the hard cases would pass without showing anything.
        for outcome in HARD_CASES {
            assert!(
                outcomes.get(*outcome).is_some_and(|&count| count >= 5),
                "too few of {outcome:?}"
            );
        }
    }
}

#[test]
fn a_seed_replays_exactly() {
    for seed in 0..40 {
        assert_eq!(
            simulate(seed, true).log,
            simulate(seed, true).log,
            "seed {seed}"
        );
    }
}
