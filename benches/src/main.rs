//! Measures crudline beside its peers. `docs/contributing/performance.md` has the method and the figures.
//!
//! `cargo run --release -p crudline-benches [MEASURE...]`

mod measures;
mod plugin;
mod process;
mod work;

use anyhow::{Context, Result, ensure};

type Measure = fn() -> Result<()>;

const MEASURES: &[(&str, Measure)] = &[
    ("fleet", measures::fleet::report),
    ("scaling", measures::fleet::report_scaling),
    ("expect", measures::polling::report_expect),
    ("instructions", measures::instructions::report),
    ("memory", measures::memory::report),
    ("polling", measures::polling::report),
    ("check", measures::compile::report_check),
    ("build", measures::compile::report_cold_build),
    ("derive", measures::derive::report),
    ("startup", measures::startup::report),
    ("forward", measures::forward::report),
    ("blocks", measures::blocks::report),
    ("journal", measures::journal::report),
    ("masking", measures::masking::report),
];

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
    ensure!(!cfg!(debug_assertions), "run this with --release");
    let names = MEASURES.iter().map(|&(name, _)| name).collect::<Vec<_>>();
    // Some measures need a process of their own, and run this program again.
    let chosen = match arguments[..] {
        ["--repeat", who, times] => return measures::instructions::child(who, times.parse()?),
        ["--wait", who, count] => return measures::memory::child(who, count.parse()?),
        ["--fleet", who, count] => return measures::fleet::child(who, count.parse()?),
        [] => &names,
        _ => &arguments,
    };
    for name in chosen {
        let (_, measure) = MEASURES
            .iter()
            .find(|(known, _)| known == name)
            .with_context(|| format!("no measure is called {name:?}; there are {names:?}"))?;
        println!("\n{name}");
        measure()?;
    }
    Ok(())
}
