//! The time and the cancellation token, as the machine is told of them.

use std::pin::Pin;

use tokio::time::{Instant, timeout_at};
use tokio_util::sync::{CancellationToken, WaitForCancellationFuture};

use crate::decide::Time;
use crate::duration::Nanos;

pub(super) struct Clock<'a, 't> {
    began: Instant,
    token: Option<&'t CancellationToken>,
    cancelled: Pin<&'a mut Option<WaitForCancellationFuture<'t>>>,
    cancelled_at: Nanos,
}

impl<'a, 't> Clock<'a, 't> {
    pub(super) fn start(
        token: Option<&'t CancellationToken>,
        cancelled: Pin<&'a mut Option<WaitForCancellationFuture<'t>>>,
    ) -> Self {
        Self {
            began: Instant::now(),
            token,
            cancelled,
            cancelled_at: Nanos::NEVER,
        }
    }

    pub(super) fn instant(&self, time: Nanos) -> Instant {
        self.began + time.duration()
    }

    pub(super) fn time(&mut self) -> Time {
        let now = Nanos::of(self.began.elapsed());
        // A cancel counts once, so that it doesn't interrupt the grace that follows it.
        if self.token.take_if(|token| token.is_cancelled()).is_some() {
            self.cancelled_at = now;
            self.cancelled.set(None);
        }
        Time {
            now,
            cancelled_at: self.cancelled_at,
        }
    }

    /// Awaits `work`, until this time or a cancel.
    pub(super) async fn bound<T>(
        &mut self,
        until: Nanos,
        work: Pin<&mut impl Future<Output = T>>,
    ) -> Option<T> {
        let until = self.instant(until);
        let interruptible = async {
            let Some(cancelled) = self.cancelled.as_mut().as_pin_mut() else {
                return Some(work.await);
            };
            tokio::select! {
                biased;
                output = work => Some(output),
                () = cancelled => None,
            }
        };
        timeout_at(until, interruptible).await.ok().flatten()
    }
}
