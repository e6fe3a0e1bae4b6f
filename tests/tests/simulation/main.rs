//! A seeded simulation of the runtime against a model API. `docs/simulation.md` has the method.
//!
//! `SEEDS=0..1000000` or `SEEDS=4711` chooses other seeds.

mod cloud;
mod host;
mod model;
mod store;
mod world;

use std::collections::BTreeMap;
use std::ops::Range;
use std::panic::catch_unwind;

const DEFAULT_SEEDS: Range<u64> = 0..5000;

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

#[test]
fn the_guarantees_hold_for_every_seed() {
    let seeds = seeds();
    let mut outcomes = BTreeMap::<String, u64>::new();
    let mut broken = BTreeMap::<&str, Vec<u64>>::new();
    for seed in seeds.clone() {
        let report = catch_unwind(|| host::simulate(seed))
            .unwrap_or_else(|_| panic!("the runtime panicked; replay with SEEDS={seed}"));
        for outcome in report.outcomes {
            *outcomes.entry(outcome).or_default() += 1;
        }
        if let Some(rule) = report.broken {
            if broken.is_empty() {
                println!("seed {seed}:\n{}", report.log.join("\n"));
            }
            broken.entry(rule).or_default().push(seed);
        }
    }
    println!(
        "{} operations: {outcomes:#?}",
        outcomes.values().sum::<u64>()
    );
    let summary: Vec<_> = broken
        .iter()
        .map(|(rule, seeds)| {
            format!(
                "{rule}: broken by {} seeds; replay with SEEDS={}",
                seeds.len(),
                seeds[0]
            )
        })
        .collect();
    assert!(summary.is_empty(), "{}", summary.join("\n"));

    if seeds == DEFAULT_SEEDS {
        // A model that stopped reaching the hard cases would pass without showing anything.
        for outcome in [
            "create ok",
            "create OutcomeUnknown",
            "create TimedOut",
            "create Cancelled",
            "create Panicked",
            "create Store",
            "create ObjectFailed",
            "create OperationFailed",
            "create dropped",
            "resume ok",
            "read ok",
            "update ok",
            "update TimedOut",
            "delete ok",
        ] {
            assert!(
                outcomes.get(outcome).is_some_and(|&count| count >= 20),
                "too few of {outcome:?}"
            );
        }
    }
}

#[test]
fn a_seed_replays_exactly() {
    for seed in 0..100 {
        assert_eq!(
            host::simulate(seed).log,
            host::simulate(seed).log,
            "seed {seed}"
        );
    }
}
