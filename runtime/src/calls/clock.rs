//! The one place where an operation awaits, and so where it learns the time and of a cancel.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::task::{Context, Poll};

use pin_project_lite::pin_project;
use tokio::task::unconstrained;
use tokio::time::{Instant, Sleep, sleep_until};
use tokio_util::sync::{CancellationToken, WaitForCancellationFuture};

use super::Calls;
use crate::duration::Nanos;

pub(super) struct Clock<'a> {
    began: Instant,
    /// Dropped once it is cancelled, so that it doesn't interrupt the grace that follows.
    token: Option<&'a CancellationToken>,
    /// All of the operation's waits share this timer, since moving one is cheaper than making one.
    alarm: Option<Pin<Box<Alarm<'a>>>>,
}

pin_project! {
    struct Alarm<'a> {
        #[pin]
        timer: Sleep,
        #[pin]
        cancelled: Option<WaitForCancellationFuture<'a>>,
    }
}

impl<'a> Clock<'a> {
    pub(super) fn start(token: Option<&'a CancellationToken>) -> Self {
        Self {
            began: Instant::now(),
            token,
            alarm: None,
        }
    }

    pub(super) fn instant(&self, time: Nanos) -> Instant {
        self.began + time.duration()
    }

    /// Ready at that time, or at a cancel.
    fn poll_alarm(&mut self, time: Nanos, task: &mut Context<'_>) -> Poll<()> {
        let (time, token) = (self.instant(time), self.token);
        let alarm = self.alarm.get_or_insert_with(|| {
            let cancelled = token.map(CancellationToken::cancelled);
            Box::pin(Alarm {
                timer: sleep_until(time),
                cancelled,
            })
        });
        let mut alarm = alarm.as_mut().project();
        if alarm.timer.deadline() != time {
            alarm.timer.as_mut().reset(time);
        }
        // A handler that uses up tokio's budget at every poll must still be cut off.
        let is_due = pin!(unconstrained(alarm.timer)).poll(task).is_ready();
        match alarm.cancelled.as_pin_mut().filter(|_| token.is_some()) {
            _ if is_due => Poll::Ready(()),
            Some(cancelled) => cancelled.poll(task),
            None => Poll::Pending,
        }
    }
}

impl Calls<'_> {
    /// Awaits `work`. Gives `None` if that time or a cancel comes first.
    pub(crate) fn until<T>(
        &mut self,
        time: Nanos,
        mut work: impl Future<Output = T> + Unpin,
    ) -> impl Future<Output = Option<T>> {
        poll_fn(move |task| {
            let output = match Pin::new(&mut work).poll(task) {
                Poll::Ready(output) => Some(output),
                Poll::Pending if self.clock.poll_alarm(time, task).is_ready() => None,
                Poll::Pending => return Poll::Pending,
            };
            self.tick();
            Poll::Ready(output)
        })
    }

    pub(crate) fn instant(&self, time: Nanos) -> Instant {
        self.clock.instant(time)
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
