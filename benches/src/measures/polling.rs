//! Polls made and time lost in noticing that an object is ready, on the paused clock.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use anyhow::{Result, anyhow};
use crudline::{Error, Runner, Settings, Status, resource};
use tokio::time::Instant;

use super::{compare, percentile, plot};
use crate::process::workspace;

const SAMPLES: u32 = 20_000;

pub struct Summary {
    pub polls: f64,
    pub lag: f64,
    lag_p95: f64,
    /// Lag as a percentage of the operation's time.
    pub relative_lag: f64,
    relative_lag_p95: f64,
}

pub fn report() -> Result<()> {
    let (ours, peer) = (crudline(Settings::new())?, sdk(10.0));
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
        )
    };
    let ours = scales
        .into_iter()
        .map(stretched)
        .collect::<Result<Vec<_>>>()?;
    let picture = plot::draw(&ours, &scales.map(|scale| sdk(10.0 * scale)), 2);
    Ok(std::fs::write(
        workspace().join("docs/polling.svg"),
        picture,
    )?)
}

/// Evenly spread quantiles of a log-uniform distribution from 1s to 1h.
fn completion_times() -> impl Iterator<Item = f64> {
    (0..SAMPLES).map(|sample| 3600_f64.powf((f64::from(sample) + 0.5) / f64::from(SAMPLES)))
}

/// Takes the polls made and the time at which the last was made, for each completion time.
fn summarize(runs: Vec<(u32, f64)>) -> Summary {
    let mean = |values: &[f64]| values.iter().sum::<f64>() / values.len() as f64;
    let polls: Vec<_> = runs.iter().map(|&(polls, _)| f64::from(polls)).collect();
    let (mut lags, mut relative): (Vec<_>, Vec<_>) = completion_times()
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
fn sdk(cap: f64) -> Summary {
    let run = |ready: f64| {
        let (mut polls, mut now, mut wait) = (1, 0.0, 0.2_f64);
        while now < ready {
            (polls, now, wait) = (polls + 1, now + wait, (wait * 2.0).min(cap));
        }
        (polls, now)
    };
    summarize(completion_times().map(run).collect())
}

struct Slow {
    ready_at: Instant,
    polls: AtomicU32,
}

#[resource(timeouts(create = "2h"), retain)]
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

fn crudline(settings: Settings) -> Result<Summary> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .start_paused(true)
        .build()?;
    runtime.block_on(async {
        let mut runs = Vec::new();
        for (ready, seed) in completion_times().zip(0..) {
            let began = Instant::now();
            let slow = Slow {
                ready_at: began + Duration::from_secs_f64(ready),
                polls: AtomicU32::new(0),
            };
            let runner = Runner::new(slow).with_seed(seed).with_settings(|declared| {
                settings.with_default_timeout(declared.timeout(crudline::Op::Create))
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
        Ok(summarize(runs))
    })
}

/// No clock is involved, so this is exact.
#[test]
fn the_default_schedule_beats_the_sdks() {
    let (ours, peer) = (crudline(Settings::new()).unwrap(), sdk(10.0));
    assert!(ours.polls <= peer.polls && ours.lag < peer.lag);
    assert!(ours.relative_lag <= peer.relative_lag / 2.0);
}
