//! Many operations at once, by the real runtime and by a model of terraform-plugin-sdk.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use crudline::{Error, Record, Runner, Status, resource};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout};

use super::api::{Api, Calls, Limit};
use crate::work::paused_runtime;

#[derive(Clone, Copy)]
pub enum Work {
    Create,
    Refresh,
}

#[derive(Clone, Copy)]
pub enum Client {
    Crudline {
        batch: usize,
        /// Calls a second.
        declared: Option<u32>,
    },
    Sdk,
}

pub struct Run {
    pub objects: usize,
    pub failed: usize,
    pub seconds: f64,
    pub by_second: Vec<Calls>,
}

impl Run {
    pub fn served(&self) -> u32 {
        self.by_second.iter().map(|calls| calls.served).sum()
    }

    pub fn refused(&self) -> u32 {
        self.by_second.iter().map(|calls| calls.refused).sum()
    }

    pub fn each(&self, calls: u32) -> f64 {
        f64::from(calls) / self.objects as f64
    }
}

/// Starts one operation for each object, all at once.
pub fn run(client: Client, work: Work, objects: usize, limit: Limit) -> Result<Run> {
    paused_runtime()?.block_on(async {
        let existing = match work {
            Work::Create => 0,
            Work::Refresh => objects,
        };
        let (api, began) = (Arc::new(Api::new(limit, existing)), Instant::now());
        let operations: JoinSet<bool> = match client {
            Client::Crudline { batch, declared } => {
                let mut runner = Runner::new(Volumes(Arc::clone(&api)))
                    .with_settings(|settings| settings.with_batch(batch));
                if let Some(rate) = declared {
                    runner = runner.with_rate(rate, Duration::from_secs(1));
                }
                (0..objects)
                    .map(|index| crudline(runner.clone(), work, index))
                    .collect()
            }
            Client::Sdk => (0..objects)
                .map(|index| sdk(Arc::clone(&api), work, index))
                .collect(),
        };
        let succeeded = operations.join_all().await;
        Ok(Run {
            objects,
            failed: succeeded.iter().filter(|&&succeeded| !succeeded).count(),
            seconds: began.elapsed().as_secs_f64(),
            by_second: api.by_second(),
        })
    })
}

struct Volumes(Arc<Api>);

#[resource(timeouts(create = "20m"), retain, batch = 50)]
impl Volumes {
    async fn create(&self, (): &()) -> Result<usize, Error> {
        self.0.post().await
    }

    async fn read(&self, id: &usize) -> Result<Status<()>, Error> {
        self.0.get(*id).await.map(status)
    }

    async fn read_many(&self, ids: &[usize]) -> Result<Vec<(usize, Status<()>)>, Error> {
        let listed = self.0.list(ids).await?.into_iter();
        Ok(listed.map(|(id, ready)| (id, status(ready))).collect())
    }
}

fn status(ready: bool) -> Status<()> {
    if ready {
        Status::Ready(())
    } else {
        Status::Pending(())
    }
}

async fn crudline(runner: Runner<Volumes>, work: Work, index: usize) -> bool {
    let runner = runner.with_seed(index as u64);
    match work {
        Work::Create => runner.create(&()).await.is_ok(),
        Work::Refresh => runner.read(&mut Record::new(index)).await.is_ok(),
    }
}

/// Polls at once, then after 0.2s doubling to 10s.
async fn sdk(api: Arc<Api>, work: Work, index: usize) -> bool {
    let mut jitter = fastrand::Rng::with_seed(index as u64);
    let operation = async {
        let id = match work {
            Work::Create => retried(&mut jitter, || api.post()).await,
            Work::Refresh => index,
        };
        let mut wait = 0.2_f64;
        while !retried(&mut jitter, || api.get(id)).await {
            sleep(Duration::from_secs_f64(wait)).await;
            wait = (wait * 2.0).min(10.0);
        }
    };
    timeout(Duration::from_secs(20 * 60), operation)
        .await
        .is_ok()
}

/// Retries after 0.5s doubling to 10s. The jitter is a gift: without it, all would retry in step.
async fn retried<T, Call: Future<Output = Result<T, Error>>>(
    jitter: &mut fastrand::Rng,
    call: impl Fn() -> Call,
) -> T {
    let mut wait = 0.5_f64;
    loop {
        if let Ok(reply) = call().await {
            return reply;
        }
        sleep(Duration::from_secs_f64(wait * (0.5 + jitter.f64()))).await;
        wait = (wait * 2.0).min(10.0);
    }
}
