//! What the scenarios and the benchmark share. Anything that goes wrong is a panic.

mod api;
mod chart;
mod item;
mod kubernetes;
mod manifest;
mod operator;
mod proxy;
mod world;

use std::time::Duration;

use tokio::time::{Instant, sleep};

pub use api::Api;
pub use chart::Chart;
pub use item::{Item, Seen};
pub use kubernetes::Kubernetes;
pub use manifest::{Manifest, cluster, provider_config, secret, token, volume};
pub use operator::{Operator, binary};
pub use proxy::{Mishap, Sent};
pub use world::{PASSWORD, World};

/// For tests in which a lease must run out.
pub const SHORT_LEASE: &[&str] = &["--lease", "5s"];

/// For tests in which a change in the cloud must be noticed.
pub const QUICK_RESYNC: &[&str] = &["--resync", "1s"];

pub const ENDPOINTS: &[&str] = &[
    "--health-address",
    "127.0.0.1:0",
    "--metrics-address",
    "127.0.0.1:0",
];

/// Long enough for a busy machine, and well short of the default `--resync`, which would make up
/// for a wake-up that the operator missed.
pub const PATIENCE: Duration = Duration::from_secs(120);

/// Waits until `look` gives a value. Its error says what it saw instead.
pub async fn wait_for<T>(what: &str, mut look: impl AsyncFnMut() -> Result<T, String>) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        match look().await {
            Ok(value) => return value,
            Err(seen) if Instant::now() > deadline => panic!("gave up waiting for {what}\n{seen}"),
            Err(_) => sleep(Duration::from_millis(100)).await,
        }
    }
}

pub async fn wait_until(what: &str, mut is_so: impl FnMut() -> bool) {
    wait_for(what, async || is_so().then_some(()).ok_or(String::new())).await;
}
