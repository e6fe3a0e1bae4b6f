//! The threads on which protocol calls and handlers run.
//!
//! A task has a thread only while it is being polled, so a few threads serve any `-parallelism`.
//! When they are all blocked or busy, another is started. tokio has no such pool: its workers are
//! fixed in number, and its blocking pool starts a thread for each job of a burst.

use std::any::Any;
use std::collections::VecDeque;
use std::io;
use std::panic::AssertUnwindSafe;
use std::sync::{Condvar, LazyLock, Mutex, MutexGuard, PoisonError};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use async_task::Runnable;
use futures_util::FutureExt;
use tokio::runtime::Handle;
use tokio::sync::oneshot;

/// How long a task waits for a thread to come free, before one is started for it.
const PATIENCE: Duration = Duration::from_millis(5);
/// How long a thread stays with nothing to do.
const KEEP_ALIVE: Duration = Duration::from_secs(10);

static POOL: Pool = Pool {
    queue: Mutex::new(Queue {
        polls: VecDeque::new(),
        idle_threads: 0,
    }),
    has_work: Condvar::new(),
};

/// The thread that starts the others.
static WATCHER: LazyLock<io::Result<Thread>> = LazyLock::new(|| {
    POOL.add_thread()?;
    let watcher = thread::Builder::new().spawn(|| POOL.watch())?;
    Ok(watcher.thread().clone())
});

/// Starts `work`, with the timers and sockets of `runtime`. It runs to its end, whether or not its
/// result or panic is awaited.
pub(crate) fn spawn<T, Work>(
    runtime: Handle,
    work: Work,
) -> io::Result<impl Future<Output = thread::Result<T>> + use<T, Work>>
where
    T: Send + 'static,
    Work: Future<Output = T> + Send + 'static,
{
    let watcher = WATCHER.as_ref().map_err(io::Error::other)?;
    let (reply, result) = oneshot::channel();
    let task = async move {
        let _ = reply.send(AssertUnwindSafe(work).catch_unwind().await);
    };
    let (runnable, task) = async_task::spawn(task, move |runnable| {
        let poll = DuePoll {
            runnable,
            runtime: runtime.clone(),
            since: Instant::now(),
        };
        POOL.push(poll, watcher);
    });
    task.detach();
    runnable.schedule();
    Ok(result.map(|result| result.unwrap_or_else(|_| Err(Box::new("nothing could wake it")))))
}

/// What was given to `panic!`.
pub(crate) fn message(panic: &(dyn Any + Send)) -> &str {
    let text = panic.downcast_ref::<String>().map(String::as_str);
    let text = text.or_else(|| panic.downcast_ref::<&str>().copied());
    text.unwrap_or("no message")
}

struct Pool {
    queue: Mutex<Queue>,
    has_work: Condvar,
}

struct Queue {
    polls: VecDeque<DuePoll>,
    idle_threads: usize,
}

/// A task that has been woken, and waits for a thread.
struct DuePoll {
    runnable: Runnable,
    runtime: Handle,
    since: Instant,
}

impl Queue {
    /// When the first poll that no idle thread is about to take began to wait.
    fn unserved_since(&self) -> Option<Instant> {
        self.polls.get(self.idle_threads).map(|poll| poll.since)
    }
}

impl Pool {
    fn queue(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn push(&self, poll: DuePoll, watcher: &Thread) {
        let mut queue = self.queue();
        queue.polls.push_back(poll);
        let is_served = queue.unserved_since().is_none();
        drop(queue);
        if is_served {
            self.has_work.notify_one();
        } else {
            watcher.unpark();
        }
    }

    fn add_thread(&'static self) -> io::Result<()> {
        let serve = || {
            while let Some(poll) = self.next() {
                poll.runtime.block_on(async { poll.runnable.run() });
            }
        };
        thread::Builder::new().spawn(serve).map(drop)
    }

    /// `None` if there has been nothing to do for so long that this thread should end.
    fn next(&self) -> Option<DuePoll> {
        let mut queue = self.queue();
        queue.idle_threads += 1;
        let (mut queue, _) = (self.has_work)
            .wait_timeout_while(queue, KEEP_ALIVE, |queue| queue.polls.is_empty())
            .unwrap_or_else(PoisonError::into_inner);
        queue.idle_threads -= 1;
        queue.polls.pop_front()
    }

    fn watch(&'static self) {
        loop {
            let unserved_since = self.queue().unserved_since();
            match unserved_since {
                None => thread::park(),
                // If the system allows no more, the task waits until a thread or a place comes free.
                Some(since) if since.elapsed() >= PATIENCE => drop(self.add_thread()),
                Some(_) => {}
            }
            thread::sleep(PATIENCE);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::{Arc, Barrier};

    use super::*;

    #[tokio::test]
    async fn tasks_that_block_each_get_a_thread() {
        let all_are_running = Arc::new(Barrier::new(30));
        let tasks = (0..30).map(|index| {
            let barrier = all_are_running.clone();
            let work = async move { (barrier.wait(), index).1 };
            spawn(Handle::current(), work).unwrap()
        });
        for (index, task) in Vec::from_iter(tasks).into_iter().enumerate() {
            assert_eq!(task.await.unwrap(), index);
        }
    }

    #[tokio::test]
    async fn a_task_has_its_runtimes_timers_and_runs_on_when_nobody_awaits_it() {
        let (say, said) = oneshot::channel();
        let work = async {
            tokio::time::sleep(Duration::from_millis(1)).await;
            say.send("awake")
        };
        drop(spawn(Handle::current(), work).unwrap());
        assert_eq!(said.await, Ok("awake"));
    }

    #[tokio::test]
    async fn a_panic_goes_to_whoever_awaits_the_task() {
        let task = spawn(Handle::current(), async { panic!("out of luck") }).unwrap();
        let panic: Result<(), _> = task.await;
        assert_eq!(message(&*panic.unwrap_err()), "out of luck");
    }
}
