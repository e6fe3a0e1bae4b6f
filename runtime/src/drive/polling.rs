use std::pin::Pin;
use std::task::{Context, Poll};

/// `std::future::poll_fn`, but always inlined, which saves passing each reply through memory.
pub(super) fn poll_fn<T, F: FnMut(&mut Context<'_>) -> Poll<T> + Unpin>(poll: F) -> PollFn<F> {
    PollFn(poll)
}

pub(super) struct PollFn<F>(F);

impl<T, F: FnMut(&mut Context<'_>) -> Poll<T> + Unpin> Future for PollFn<F> {
    type Output = T;

    #[inline(always)]
    fn poll(mut self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<T> {
        (self.0)(task)
    }
}
