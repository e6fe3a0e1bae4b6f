//! The same work, a create and one read, done by crudline and by hand.

use std::future::poll_fn;
use std::panic::AssertUnwindSafe;
use std::task::Poll;
use std::time::Duration;

use anyhow::{Result, bail};
use backon::{ExponentialBuilder, Retryable};
use crudline::{CancellationToken, Error, Op, Runner, Status, resource};
use futures_util::FutureExt;
use tokio::time::timeout;

#[derive(Clone, Copy)]
pub struct Api {
    /// Otherwise a read yields once, as a create does.
    pub reads_hang: bool,
}

impl Api {
    async fn post(self, size: u64) -> Result<u64, Error> {
        yield_once().await;
        Ok(size)
    }

    async fn get(self, id: u64) -> Result<u64, Error> {
        if self.reads_hang {
            std::future::pending::<()>().await;
        }
        yield_once().await;
        Ok(id)
    }
}

/// The least that makes a wrapper arm its timers. `yield_now` would add a turn of tokio's driver.
fn yield_once() -> impl Future<Output = ()> {
    let mut yielded = false;
    poll_fn(move |task| {
        if std::mem::replace(&mut yielded, true) {
            return Poll::Ready(());
        }
        task.waker().wake_by_ref();
        Poll::Pending
    })
}

/// One way to do the work.
pub trait Contender: Send + Sync + 'static {
    fn new(api: Api, limit: Duration) -> Self;

    /// Whether it succeeded.
    fn create_and_read(&self, size: u64) -> impl Future<Output = bool> + Send;
}

struct Disks(Api);

#[resource(timeouts(create = "20m"), retain)]
impl Disks {
    async fn create(&self, size: &u64) -> Result<u64, Error> {
        self.0.post(*size).await
    }

    async fn read(&self, id: &u64) -> Result<Status<u64>, Error> {
        self.0.get(*id).await.map(Status::Ready)
    }
}

pub struct Crudline(Runner<Disks>);

impl Contender for Crudline {
    fn new(api: Api, limit: Duration) -> Self {
        let runner = Runner::new(Disks(api)).with_timeout(Op::Create, limit);
        Self(runner.with_cancellation(CancellationToken::new()))
    }

    async fn create_and_read(&self, size: u64) -> bool {
        self.0.create(&size).await.is_ok()
    }
}

/// backon, a timeout overall and per attempt, a token, and `catch_unwind`.
pub struct ByHand {
    api: Api,
    limit: Duration,
    token: CancellationToken,
}

impl Contender for ByHand {
    fn new(api: Api, limit: Duration) -> Self {
        Self {
            api,
            limit,
            token: CancellationToken::new(),
        }
    }

    async fn create_and_read(&self, size: u64) -> bool {
        let outcome = tokio::select! {
            biased;
            () = self.token.cancelled() => return false,
            outcome = timeout(self.limit, async {
                let id = retried(|| self.api.post(size)).await?;
                retried(|| self.api.get(id)).await
            }) => outcome,
        };
        matches!(outcome, Ok(Ok(_)))
    }
}

fn retried<F: Future<Output = Result<u64, Error>>>(
    call: impl Fn() -> F,
) -> impl Future<Output = Result<u64, Error>> {
    let attempt = move || {
        let guarded = AssertUnwindSafe(call()).catch_unwind();
        timeout(Duration::from_secs(30), guarded).map(|outcome| match outcome {
            Ok(Ok(reply)) => reply,
            Ok(Err(_)) => Err(Error::fatal("panicked")),
            Err(elapsed) => Err(Error::ambiguous(elapsed)),
        })
    };
    // No jitter: seeding it would cost this side more.
    attempt
        .retry(ExponentialBuilder::new().without_max_times())
        .when(|error| error.class() != crudline::Class::Fatal)
}

/// The handlers with nothing around them.
pub struct Bare(Api);

impl Contender for Bare {
    fn new(api: Api, _: Duration) -> Self {
        Self(api)
    }

    async fn create_and_read(&self, size: u64) -> bool {
        match self.0.post(size).await {
            Ok(id) => self.0.get(id).await.is_ok(),
            Err(_) => false,
        }
    }
}

pub fn runtime() -> Result<tokio::runtime::Runtime> {
    Ok(tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .build()?)
}

pub fn paused_runtime() -> Result<tokio::runtime::Runtime> {
    Ok(tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .start_paused(true)
        .build()?)
}

/// Does the work `times` times over, one after another.
pub async fn repeat(contender: &impl Contender, times: u64) -> Result<()> {
    for size in 0..times {
        if !contender.create_and_read(std::hint::black_box(size)).await {
            bail!("an operation failed");
        }
    }
    Ok(())
}
