//! One module for each row of the results.

pub mod blocks;
pub mod compile;
pub mod derive;
pub mod fleet;
pub mod forward;
pub mod instructions;
pub mod journal;
pub mod masking;
pub mod memory;
mod plot;
pub mod polling;
pub mod startup;

fn compare(what: &str, ours: f64, peer: f64, target: f64) -> bool {
    let ratio = ours / peer;
    let verdict = if ratio <= target { "met" } else { "MISSED" };
    println!("  {what}: {ours:.2} against {peer:.2}, {ratio:.2}x (target {target}x: {verdict})");
    ratio <= target
}

fn report(what: &str, ours: f64, peer: f64) {
    println!("  {what}: {ours:.2} against {peer:.2}, {:.2}x", ours / peer);
}

fn at_most(what: &str, ours: f64, target: f64) -> bool {
    let verdict = if ours <= target { "met" } else { "MISSED" };
    println!("    {what}: {ours:.2} (target {target:.2}: {verdict})");
    ours <= target
}

fn percentile(values: &mut [f64], percent: usize) -> f64 {
    values.sort_by(f64::total_cmp);
    values[(values.len() - 1) * percent / 100]
}
