//! Does the journal's file work in order, off the thread that keeps deadlines. The jobs that
//! queue up behind one sync share the next.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::oneshot;

use super::location::{FOLDER, SWITCH};
use super::view::JournalView;
use crate::diagnostic::Diagnostic;

/// After this long without an answer, nobody waits until the disk moves again.
pub(super) const PATIENCE: Duration = Duration::from_secs(30);

/// Why the journal gave no answer.
#[derive(Debug, Clone, thiserror::Error)]
pub(crate) enum JournalError {
    #[error("the journal failed at {0}. Repair or delete that, set {FOLDER}, or set {SWITCH}=off")]
    Failed(String),
    #[error("the journal doesn't answer: its disk hangs, or another process has it locked")]
    Slow,
    #[error("the provider of an earlier run that began this create has not exited yet")]
    Busy,
    #[error("it was interrupted")]
    Interrupted,
}

impl From<JournalError> for Diagnostic {
    fn from(trouble: JournalError) -> Self {
        let summary = "The journal can't tell whether an earlier run began this create";
        Self::error(summary, format!("The create was stopped, since {trouble}."))
    }
}

type Job = Box<dyn FnOnce(&mut JournalView) + Send>;
type Committed = oneshot::Sender<Result<(), JournalError>>;

#[derive(Default)]
pub(super) struct Worker {
    view: Mutex<JournalView>,
    queue: Mutex<Vec<(Job, Committed)>>,
    stalled: AtomicBool,
}

impl Worker {
    pub fn new(view: JournalView) -> Arc<Self> {
        let view = Mutex::new(view);
        Arc::new(Self {
            view,
            ..Self::default()
        })
    }

    /// Queues the job at once, and answers when its changes are on disk. It runs whether or not
    /// that answer is awaited, or comes in time.
    pub fn run<T: Send + 'static, Work: FnOnce(&mut JournalView) -> T + Send + 'static>(
        self: &Arc<Self>,
        job: Work,
    ) -> impl Future<Output = Result<T, JournalError>> + use<T, Work> {
        let ((reply, answer), (commit, committed)) = (oneshot::channel(), oneshot::channel());
        let mut queue = locked(&self.queue);
        queue.push((Box::new(|view| drop(reply.send(job(view)))), commit));
        if queue.len() == 1 {
            let worker = self.clone();
            tokio::task::spawn_blocking(move || worker.run_queue());
        }
        let worker = self.clone();
        async move {
            if worker.stalled.load(Ordering::Relaxed) {
                return Err(JournalError::Slow);
            }
            let Ok(committed) = tokio::time::timeout(PATIENCE, committed).await else {
                worker.stalled.store(true, Ordering::Relaxed);
                return Err(JournalError::Slow);
            };
            committed.unwrap_or(Err(JournalError::Slow))?;
            answer.await.map_err(|_| JournalError::Slow)
        }
    }

    fn run_queue(&self) {
        let mut view = locked(&self.view);
        let opened = view.open();
        let queue = std::mem::take(&mut *locked(&self.queue));
        let (jobs, waiting): (Vec<_>, Vec<_>) = queue.into_iter().unzip();
        let committed = opened.and_then(|()| {
            jobs.into_iter().for_each(|job| job(&mut view));
            view.commit()
        });
        let committed = committed
            .inspect_err(|error| tracing::warn!(%error, "the journal failed"))
            .map_err(|error| JournalError::Failed(error.to_string()));
        self.stalled.store(false, Ordering::Relaxed);
        for waiter in waiting {
            let _ = waiter.send(committed.clone());
        }
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
