//! One timer and one cancellation future, shared by all the waits of an operation.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use tokio::task::unconstrained;
use tokio::time::{Instant, Sleep, sleep_until};
use tokio_util::sync::WaitForCancellationFuture;

use crate::Error;
use crate::decide::Fault;

pin_project_lite::pin_project! {
    pub(super) struct Alarm<'a> {
        // Armed only once something has to wait.
        #[pin]
        timer: Option<Sleep>,
        #[pin]
        cancellation: Option<WaitForCancellationFuture<'a>>,
    }
}

impl<'a> Alarm<'a> {
    pub(super) fn new(cancellation: Option<WaitForCancellationFuture<'a>>) -> Self {
        Self {
            timer: None,
            cancellation,
        }
    }

    /// Stops a cancel from interrupting the waits of the grace that follows it.
    pub(super) fn ignore_cancellation(self: Pin<&mut Self>) {
        self.project().cancellation.set(None);
    }

    /// Ready at `until`, or on cancellation.
    pub(super) fn poll(self: Pin<&mut Self>, task: &mut Context<'_>, until: Instant) -> Poll<()> {
        let mut this = self.project();
        if let Some(cancellation) = this.cancellation.as_pin_mut()
            && cancellation.poll(task).is_ready()
        {
            return Poll::Ready(());
        }
        loop {
            let Some(mut timer) = this.timer.as_mut().as_pin_mut() else {
                this.timer.set(Some(sleep_until(until)));
                continue;
            };
            // Moving a timer is costly, so one that is set too early is left until it rings.
            if timer.deadline() > until {
                timer.as_mut().reset(until);
            }
            // A handler that uses up the task's budget on every poll must not starve its timer.
            ready!(Pin::new(&mut unconstrained(timer.as_mut())).poll(task));
            if timer.deadline() == until {
                return Poll::Ready(());
            }
            timer.reset(until);
        }
    }
}

/// Polls the author's or the host's code, turning its errors and panics into faults.
#[inline]
pub(super) fn poll_guarded<T>(
    call: Pin<&mut impl Future<Output = Result<T, Error>>>,
    task: &mut Context<'_>,
) -> Poll<Result<T, Fault>> {
    // The future is never polled again after a panic, and all that it shares with us is the `Cx`.
    match catch_unwind(AssertUnwindSafe(|| call.poll(task))) {
        Ok(poll) => poll.map_err(Fault::Error),
        Err(payload) => Poll::Ready(Err(panic_fault(&*payload))),
    }
}

#[cold]
fn panic_fault(payload: &dyn std::any::Any) -> Fault {
    let message = payload
        .downcast_ref::<String>()
        .map(String::as_str)
        .or_else(|| payload.downcast_ref::<&str>().copied());
    Fault::Panic(Error::unclassified(message.unwrap_or("(no message)")))
}
