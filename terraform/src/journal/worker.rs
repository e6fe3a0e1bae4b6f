//! Does the journal's file work on a thread of its own, in order, so a disk that hangs holds up
//! nothing else.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;
use std::{io, thread};

use tokio::sync::oneshot;

use super::book::Book;

/// After this long without an answer, nobody waits until the thread moves again.
pub(super) const PATIENCE: Duration = Duration::from_secs(10);

type Job = Box<dyn FnOnce(&mut Book) + Send>;

#[derive(Clone)]
pub(super) struct Worker {
    jobs: mpsc::Sender<Job>,
    stalled: Arc<AtomicBool>,
}

impl Worker {
    pub fn start(mut book: Book) -> io::Result<Self> {
        let (jobs, queue) = mpsc::channel::<Job>();
        let stalled = Arc::new(AtomicBool::new(false));
        let flag = stalled.clone();
        thread::Builder::new().spawn(move || {
            for job in queue {
                job(&mut book);
                flag.store(false, Ordering::Relaxed);
            }
        })?;
        Ok(Self { jobs, stalled })
    }

    /// Queues the job at once. It runs whether or not its answer is awaited, or comes in time.
    pub fn run<T: Send + 'static, Work: FnOnce(&mut Book) -> T + Send + 'static>(
        &self,
        job: Work,
    ) -> impl Future<Output = Option<T>> + use<T, Work> {
        let (reply, answer) = oneshot::channel();
        let stalled = self.stalled.clone();
        let _ = self.jobs.send(Box::new(|book| drop(reply.send(job(book)))));
        async move {
            if stalled.load(Ordering::Relaxed) {
                return None;
            }
            let answer = tokio::time::timeout(PATIENCE, answer).await;
            if answer.is_err() && !stalled.swap(true, Ordering::Relaxed) {
                tracing::warn!("the journal doesn't answer, so a killed create may be lost");
            }
            answer.ok()?.ok()
        }
    }
}
