//! Runs the author's or the host's code, and turns its panics into errors.

use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;

use tracing::Span;

use crate::failure::CallError;
use crate::{Error, Handler};

/// What panicked is never used again, and all that it shares with the runtime is the `Cx`.
pub(super) fn catch<T>(code: impl FnOnce() -> T) -> Result<T, Error> {
    catch_unwind(AssertUnwindSafe(code)).map_err(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let text = text.or_else(|| payload.downcast_ref::<&str>().copied());
        Error::unclassified(text.unwrap_or("(no message)"))
    })
}

/// Calls one of the resource's plain functions. The error is its panic.
pub(crate) fn ask<T>(handler: Handler, code: impl FnOnce() -> T) -> Result<T, CallError> {
    catch(code).map_err(|error| CallError { handler, error })
}

/// Awaits `work` in the span, and catches a panic in polling it or in dropping it unfinished.
///
/// The caller pins it, since an async function would hold its argument twice.
pub(crate) fn caught<T>(
    span: &Span,
    work: Pin<&mut Option<impl Future<Output = T>>>,
) -> impl Future<Output = Result<T, Error>> + Unpin {
    let mut work = DropGuard(work);
    poll_fn(move |task| match work.0.as_mut().as_pin_mut() {
        Some(work) => span.in_scope(|| catch(|| work.poll(task)))?.map(Ok),
        None => std::task::Poll::Pending,
    })
}

struct DropGuard<'a, F>(Pin<&'a mut Option<F>>);

impl<F> Drop for DropGuard<'_, F> {
    fn drop(&mut self) {
        // The panic hook has reported it, and a dropped call has no result to spoil.
        let _ = catch(|| self.0.set(None));
    }
}
