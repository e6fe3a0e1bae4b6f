//! Polls made and time lost in noticing that an object is ready, on the paused clock.

use std::f64::consts::TAU;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use anyhow::{Result, anyhow};
use crudline::{Error, Op, Runner, Settings, Status, resource};
use tokio::time::Instant;

use super::{compare, percentile, plot};
use crate::process::workspace;
use crate::work::paused_runtime;

const BANDS: [(&str, f64, f64); 6] = [
    ("1s to 10s", 1.0, 10.0),
    ("10s to 1m", 10.0, 60.0),
    ("1m to 3m", 60.0, 180.0),
    ("3m to 7m", 180.0, 420.0),
    ("7m to 20m", 420.0, 1200.0),
    ("20m to 1h", 1200.0, 3600.0),
];

pub struct Summary {
    pub polls: f64,
    pub lag: f64,
    lag_p95: f64,
    /// Lag as a percentage of the operation's time.
    pub relative_lag: f64,
    relative_lag_p95: f64,
}

pub fn report() -> Result<()> {
    for (name, shortest, longest) in BANDS {
        let times = log_uniform(shortest, longest, 2000);
        let (ours, peer) = (crudline(Settings::new(), &times)?, sdk(10.0, &times));
        println!(
            "  {name}: {:.1} polls against {:.1}, mean lag {:.2}s against {:.2}s",
            ours.polls, peer.polls, ours.lag, peer.lag
        );
    }
    println!("  1s to 1h");
    let times = log_uniform(1.0, 3600.0, 20_000);
    let (ours, peer) = (crudline(Settings::new(), &times)?, sdk(10.0, &times));
    compare("polls", ours.polls, peer.polls, 1.0);
    compare("mean lag, s", ours.lag, peer.lag, 1.0);
    compare(
        "mean relative lag, %",
        ours.relative_lag,
        peer.relative_lag,
        0.5,
    );
    println!(
        "  p95 lag, s: {:.2} against {:.2}",
        ours.lag_p95, peer.lag_p95
    );
    println!(
        "  p95 relative lag, %: {:.1} against {:.1}",
        ours.relative_lag_p95, peer.relative_lag_p95
    );

    // Each schedule stretched and squeezed, to show the trade-off that it offers.
    let scales = [0.5, 0.7, 1.0, 1.4, 2.0];
    let stretched = |scale: f64| {
        let longest = Duration::from_secs_f64(15.0 * scale);
        crudline(
            Settings::new()
                .with_poll_factor(0.75 * scale)
                .with_poll_max(longest),
            &times,
        )
    };
    let ours = scales
        .into_iter()
        .map(stretched)
        .collect::<Result<Vec<_>>>()?;
    let picture = plot::draw(&ours, &scales.map(|scale| sdk(10.0 * scale, &times)), 2);
    Ok(std::fs::write(
        workspace().join("docs/polling.svg"),
        picture,
    )?)
}

pub fn report_expect() -> Result<()> {
    right_hint(5000)?;
    for (expected, taken) in [
        (480.0, 48.0),
        (4800.0, 480.0),
        (480.0, 4800.0),
        (48.0, 480.0),
    ] {
        wrong_hint(expected, taken, 5000)?;
    }
    Ok(())
}

fn hint(seconds: f64) -> Settings {
    Settings::new().with_expected(Op::Create, Duration::from_secs_f64(seconds))
}

/// Returns whether the targets are met.
fn right_hint(samples: u32) -> Result<bool> {
    let times = log_normal(480.0, 0.25, samples);
    let (ours, peer) = (crudline(hint(480.0), &times)?, sdk(10.0, &times));
    println!("  expecting 480s of about 480s, against the SDK");
    Ok(compare("polls", ours.polls, peer.polls, 0.75)
        & compare("mean lag, s", ours.lag, peer.lag, 1.0))
}

fn wrong_hint(expected: f64, taken: f64, samples: u32) -> Result<bool> {
    let times = log_normal(taken, 0.25, samples);
    let hinted = crudline(hint(expected), &times)?;
    let plain = crudline(Settings::new(), &times)?;
    println!(
        "  expecting {expected}s of about {taken}s, against no hint: {:.1} polls against {:.1}",
        hinted.polls, plain.polls
    );
    Ok(compare("mean lag, s", hinted.lag, plain.lag, 2.0))
}

/// Evenly spread quantiles.
fn log_uniform(shortest: f64, longest: f64, samples: u32) -> Vec<f64> {
    let share = |sample| (f64::from(sample) + 0.5) / f64::from(samples);
    (0..samples)
        .map(|sample| shortest * (longest / shortest).powf(share(sample)))
        .collect()
}

/// Seeded draws, by the Box-Muller transform.
fn log_normal(median: f64, sigma: f64, samples: u32) -> Vec<f64> {
    let mut random = fastrand::Rng::with_seed(0);
    let mut normal = || (-2.0 * (1.0 - random.f64()).ln()).sqrt() * (TAU * random.f64()).cos();
    (0..samples)
        .map(|_| median * (sigma * normal()).exp())
        .collect()
}

/// Takes the polls made and the time at which the last was made, for each completion time.
fn summarize(times: &[f64], runs: Vec<(u32, f64)>) -> Summary {
    let mean = |values: &[f64]| values.iter().sum::<f64>() / values.len() as f64;
    let polls: Vec<_> = runs.iter().map(|&(polls, _)| f64::from(polls)).collect();
    let (mut lags, mut relative): (Vec<_>, Vec<_>) = times
        .iter()
        .zip(runs)
        .map(|(ready, (_, noticed))| (noticed - ready, 100.0 * (noticed - ready) / ready))
        .unzip();
    Summary {
        polls: mean(&polls),
        lag: mean(&lags),
        lag_p95: percentile(&mut lags, 95),
        relative_lag: mean(&relative),
        relative_lag_p95: percentile(&mut relative, 95),
    }
}

/// terraform-plugin-sdk's schedule: at once, then 0.2s doubling to a cap.
fn sdk(cap: f64, times: &[f64]) -> Summary {
    let run = |ready: f64| {
        let (mut polls, mut now, mut wait) = (1, 0.0, 0.2_f64);
        while now < ready {
            (polls, now, wait) = (polls + 1, now + wait, (wait * 2.0).min(cap));
        }
        (polls, now)
    };
    summarize(times, times.iter().copied().map(run).collect())
}

struct Slow {
    ready_at: Instant,
    polls: AtomicU32,
}

#[resource(timeouts(create = "10h"), retain)]
impl Slow {
    async fn create(&self, (): &()) -> Result<u8, Error> {
        Ok(1)
    }

    async fn read(&self, _: &u8) -> Result<Status<()>, Error> {
        self.polls.fetch_add(1, Relaxed);
        Ok(if Instant::now() < self.ready_at {
            Status::Pending(())
        } else {
            Status::Ready(())
        })
    }
}

fn crudline(settings: Settings, times: &[f64]) -> Result<Summary> {
    paused_runtime()?.block_on(async {
        let mut runs = Vec::new();
        for (&ready, seed) in times.iter().zip(0..) {
            let began = Instant::now();
            let slow = Slow {
                ready_at: began + Duration::from_secs_f64(ready),
                polls: AtomicU32::new(0),
            };
            let runner = Runner::new(slow).with_seed(seed).with_settings(|declared| {
                settings.with_default_timeout(declared.timeout(Op::Create))
            });
            let _record = runner
                .create(&())
                .await
                .map_err(|failure| anyhow!("{failure}"))?;
            runs.push((
                runner.resource().polls.load(Relaxed),
                began.elapsed().as_secs_f64(),
            ));
        }
        Ok(summarize(times, runs))
    })
}

/// No clock is involved, so this is exact.
#[test]
fn the_default_schedule_beats_the_sdks_over_all_bands_together() {
    let times = log_uniform(1.0, 3600.0, 1000);
    let (ours, peer) = (
        crudline(Settings::new(), &times).unwrap(),
        sdk(10.0, &times),
    );
    assert!(ours.polls <= peer.polls && ours.lag < peer.lag);
    assert!(ours.relative_lag <= peer.relative_lag / 2.0);
}

#[test]
fn a_right_expectation_saves_polls_and_a_wrong_one_does_little_harm() {
    assert!(right_hint(300).unwrap() && wrong_hint(480.0, 48.0, 300).unwrap());
}
