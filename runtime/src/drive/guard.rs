//! Runs the author's or the host's code in the operation's span, and turns its panics into faults.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::task::{Context, Poll};

use tracing::Span;

use crate::Error;
use crate::decide::Fault;

/// What panicked is never used again, and all that it shares with the runtime is the `Cx`.
#[inline(always)]
pub(super) fn guarded<T>(code: impl FnOnce() -> T) -> Result<T, Fault> {
    catch_unwind(AssertUnwindSafe(code)).map_err(panic_fault)
}

/// Pending if there is no call.
#[inline(always)]
pub(super) fn poll_guarded<T>(
    call: Pin<&mut Option<impl Future<Output = Result<T, Error>>>>,
    task: &mut Context<'_>,
    span: &Span,
) -> Poll<Result<T, Fault>> {
    let Some(call) = call.as_pin_mut() else {
        return Poll::Pending;
    };
    let _entered = span.enter();
    guarded(|| call.poll(task))?.map_err(Fault::Error)
}

#[cold]
fn panic_fault(payload: Box<dyn std::any::Any + Send>) -> Fault {
    let message = payload
        .downcast_ref::<String>()
        .map(String::as_str)
        .or_else(|| payload.downcast_ref::<&str>().copied());
    Fault::Panic(Error::unclassified(message.unwrap_or("(no message)")))
}

/// Drops an unfinished call. A panic in that is left to the panic hook: the call has no result.
#[cold]
pub(super) fn abandon(mut call: Pin<&mut Option<impl Future>>) {
    let _ = guarded(|| call.set(None));
}
