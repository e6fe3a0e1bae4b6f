//! Runs an author's code apart from the operation that calls it.
//!
//! The operation keeps its deadline in another task, on another runtime's timers. So a handler that
//! blocks its [thread](threads) holds up nothing but itself, however many do so at once.

use std::cell::Cell;
use std::future::poll_fn;
use std::panic::resume_unwind;
use std::pin::pin;
use std::sync::{Arc, LazyLock};

use crudline::{Cx, Error};
use tokio::runtime::Runtime;
use tokio::sync::oneshot;
use tracing::Instrument;

use crate::{BoxFuture, given, threads};

/// Drives the handlers' sockets and timers, and runs the tasks that they spawn. A process that is
/// only asked for its schema never starts it.
static HANDLERS: LazyLock<std::io::Result<Runtime>> = LazyLock::new(|| {
    tokio::runtime::Builder::new_multi_thread()
        .worker_threads(1)
        .max_blocking_threads(MAX_BLOCKING_CALLS)
        .enable_all()
        .build()
});

/// Far above any `-parallelism`, with room for abandoned calls of `cx.blocking` that still run.
const MAX_BLOCKING_CALLS: usize = 10_000;

thread_local! {
    static IN_HANDLER: Cell<bool> = const { Cell::new(false) };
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

/// Awaits `work` as a task of its own. Its panic is resumed here, and dropping this future drops
/// `work` at its next await.
pub(crate) async fn as_own_task<T: Send + 'static>(
    work: impl Future<Output = Result<T, Error>> + Send + 'static,
) -> Result<T, Error> {
    // A paused clock would run ahead of a handler on another thread.
    #[cfg(test)]
    if crate::service::testing::clock_is_paused() {
        return work.await;
    }
    let (reply, result) = oneshot::channel();
    run_apart(Box::pin(async { drop(reply.send(work.await)) })).await?;
    result
        .await
        .unwrap_or_else(|_| Err(Error::ambiguous("the call was abandoned")))
}

/// It takes a boxed future so that it is compiled once, and not for each handler of each resource.
async fn run_apart(work: BoxFuture<'static, ()>) -> Result<(), Error> {
    let no_thread = |error: &_| Error::fatal(format!("can't start threads for handlers: {error}"));
    let runtime = HANDLERS.as_ref().map_err(no_thread)?;
    let (_wanted, unwanted) = oneshot::channel::<()>();
    let task = async {
        let mut until_abandoned = pin!(async {
            tokio::select! {
                biased;
                _ = unwanted => {}
                () = work => {}
            }
        });
        poll_fn(|cx| in_place(|| until_abandoned.as_mut().poll(cx))).await
    };
    let task = threads::spawn(runtime.handle().clone(), task.in_current_span());
    let ended = task.map_err(|error| no_thread(&error))?.await;
    ended.map_err(|panic| resume_unwind(panic))
}

/// Awaits a handler [as a task of its own](as_own_task), with a copy of `cx` that it can own.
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
    as_own_task(given::carry(handler(fork.cx.clone()))).await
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

#[cfg(test)]
mod tests {
    use std::thread;

    use super::*;

    async fn leaves_this_thread() -> bool {
        let handlers = as_own_task(async { Ok(thread::current().id()) });
        handlers.await.unwrap() != thread::current().id()
    }

    #[tokio::test]
    async fn a_tests_handlers_have_their_own_threads_unless_its_clock_is_paused() {
        assert!(leaves_this_thread().await);
        tokio::time::pause();
        assert!(!leaves_this_thread().await);
    }
}
