//! Runs an author's code on threads of its own.
//!
//! An operation keeps its deadline on its protocol call's thread, so a handler that blocks its
//! own holds up nothing but itself, however many do so at once.

use std::cell::Cell;
use std::panic::resume_unwind;
use std::sync::{Arc, LazyLock};
use std::thread;
use std::time::Duration;

use crudline::{Cx, Error};
use tokio::runtime::Runtime;
use tokio::sync::oneshot;

/// Far above any `-parallelism`, with room for abandoned calls that are still blocked.
pub(crate) const MAX_THREADS: usize = 10_000;
/// A task that a handler spawns runs on one of these, and takes it up for as long as it blocks.
const WORKERS: usize = 64;
/// The longest that a blocked task delays the handlers' timers and sockets, while a worker is free.
const NUDGE: Duration = Duration::from_millis(50);

/// Drives the handlers' sockets, timers and tasks. A process that is only asked for its schema
/// never starts it.
static HANDLERS: LazyLock<std::io::Result<Runtime>> = LazyLock::new(|| {
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(WORKERS)
        .max_blocking_threads(MAX_THREADS)
        .enable_all()
        .build()?;
    // One idle worker watches the timers and sockets while the others sleep. If it picks up a task
    // that blocks, none takes over until some task is spawned.
    let handle = runtime.handle().clone();
    thread::Builder::new().spawn(move || {
        loop {
            thread::sleep(NUDGE);
            handle.spawn(async {});
        }
    })?;
    Ok(runtime)
});

thread_local! {
    static IN_HANDLER: Cell<bool> = const { Cell::new(false) };
    /// A test's paused clock would run ahead of a handler on another thread.
    #[cfg(test)]
    pub(crate) static RUNS_IN_PLACE: Cell<bool> = const { Cell::new(false) };
}

pub(crate) fn in_handler() -> bool {
    IN_HANDLER.get()
}

struct InHandler;

impl InHandler {
    fn enter() -> Self {
        IN_HANDLER.set(true);
        Self
    }
}

impl Drop for InHandler {
    fn drop(&mut self) {
        IN_HANDLER.set(false);
    }
}

/// Awaits `work` on another thread. Its panic is resumed here, and dropping this future drops
/// `work` at its next await.
pub(crate) async fn on_own_thread<T: Send + 'static>(
    work: impl Future<Output = Result<T, Error>> + Send + 'static,
) -> Result<T, Error> {
    #[cfg(test)]
    if RUNS_IN_PLACE.get() {
        return work.await;
    }
    let runtime = HANDLERS
        .as_ref()
        .map_err(|error| Error::fatal(format!("can't start threads for handlers: {error}")))?;
    let (_wanted, abandoned) = oneshot::channel::<()>();
    let span = tracing::Span::current();
    let thread = runtime.spawn_blocking(move || {
        let _entered = (span.enter(), InHandler::enter());
        runtime.block_on(async {
            tokio::select! {
                biased;
                _ = abandoned => Err(Error::ambiguous("the call was abandoned")),
                result = work => result,
            }
        })
    });
    thread
        .await
        .unwrap_or_else(|error| match error.try_into_panic() {
            Ok(panic) => resume_unwind(panic),
            Err(error) => Err(Error::unclassified(error)),
        })
}

/// Awaits a handler [on its own thread](on_own_thread), with a copy of `cx` that it can own.
pub(crate) async fn with_cx<State: Clone, T: Send + 'static, Work>(
    cx: &Cx<State>,
    handler: impl FnOnce(Arc<Cx<State>>) -> Work,
) -> Result<T, Error>
where
    Work: Future<Output = Result<T, Error>> + Send + 'static,
{
    let fork = Fork {
        parent: cx,
        cx: Arc::new(cx.fork()),
    };
    on_own_thread(handler(fork.cx.clone())).await
}

/// Hands back what a handler saved and said, whether it returned, panicked or was cut off.
struct Fork<'a, State> {
    parent: &'a Cx<State>,
    cx: Arc<Cx<State>>,
}

impl<State> Drop for Fork<'_, State> {
    fn drop(&mut self) {
        self.parent.join(&self.cx);
    }
}

/// Calls a handler that isn't async, and so stays on this thread. Its panic is logged as a handler's.
pub(crate) fn in_place<T>(handler: impl FnOnce() -> T) -> T {
    let _entered = InHandler::enter();
    handler()
}
