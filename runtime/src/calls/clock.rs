//! The one place where an operation awaits, and so where it learns the time and of a cancel.

use std::pin::Pin;

use tokio::time::{Instant, timeout_at};
use tokio_util::sync::CancellationToken;

use super::Calls;
use crate::duration::Nanos;

pub(super) struct Clock<'a> {
    began: Instant,
    /// Dropped once it is cancelled, so that it doesn't interrupt the grace that follows.
    token: Option<&'a CancellationToken>,
}

impl<'a> Clock<'a> {
    pub(super) fn start(token: Option<&'a CancellationToken>) -> Self {
        let began = Instant::now();
        Self { began, token }
    }

    pub(super) fn instant(&self, time: Nanos) -> Instant {
        self.began + time.duration()
    }
}

impl Calls<'_> {
    /// Awaits `work`. Gives `None` if that time or a cancel comes first.
    pub(crate) async fn until<T>(
        &mut self,
        time: Nanos,
        work: Pin<&mut impl Future<Output = T>>,
    ) -> Option<T> {
        let time = self.clock.instant(time);
        let output = match self.clock.token {
            None => timeout_at(time, work).await.ok(),
            Some(token) => {
                Box::pin(async move {
                    tokio::select! {
                        biased;
                        output = timeout_at(time, work) => output.ok(),
                        () = token.cancelled() => None,
                    }
                })
                .await
            }
        };
        self.tick();
        output
    }

    /// Catches up with the time.
    pub(crate) fn tick(&mut self) {
        let now = Nanos::of(self.clock.began.elapsed());
        if self.is_queued {
            self.time_queued = self.time_queued + (now - self.budget.now);
        }
        self.budget.now = now;
        self.note_cancel();
    }

    pub(super) fn note_cancel(&mut self) {
        let cancelled = self.clock.token.take_if(|token| token.is_cancelled());
        if cancelled.is_some() {
            self.budget.cancelled_at = self.budget.now;
        }
    }
}
