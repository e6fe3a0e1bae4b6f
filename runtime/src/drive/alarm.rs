//! One timer and one cancellation future, shared by all the waits of an operation.

use std::pin::Pin;
use std::task::{Context, Poll, Waker, ready};

use tokio::task::coop::{has_budget_remaining, unconstrained};
use tokio::time::{Instant, Sleep, sleep_until};
use tokio_util::sync::{CancellationToken, WaitForCancellationFuture};

use crate::duration::Nanos;

pin_project_lite::pin_project! {
    /// Setting a timer and listening to a token cost more than all else that a quick operation
    /// does. So each is done once, and again only if it must be.
    pub(super) struct Alarm<'a> {
        began: Instant,
        token: Option<&'a CancellationToken>,
        // The token was asked during this poll of the task, so a later cancel will wake it again.
        just_asked: bool,
        set_for: Nanos,
        // The waker that both futures hold, while they are pending.
        listener: WakerId,
        #[pin]
        timer: Option<Sleep>,
        #[pin]
        cancellation: Option<WaitForCancellationFuture<'a>>,
    }
}

/// What `Waker::will_wake` compares. The futures' own clones keep the addresses from being reused.
#[derive(Clone, Copy, PartialEq, Eq)]
struct WakerId(usize, usize);

impl WakerId {
    const NONE: Self = Self(0, 0);

    #[inline]
    fn of(waker: &Waker) -> Self {
        Self(
            waker.data().addr(),
            std::ptr::from_ref(waker.vtable()).addr(),
        )
    }
}

impl<'a> Alarm<'a> {
    #[inline]
    pub(super) fn new(began: Instant, token: Option<&'a CancellationToken>) -> Self {
        Self {
            began,
            token,
            just_asked: false,
            set_for: Nanos::NEVER,
            listener: WakerId::NONE,
            timer: None,
            cancellation: None,
        }
    }

    #[inline]
    pub(super) fn began(&self) -> Instant {
        self.began
    }

    /// True only once: a cancel must not interrupt the waits of the grace that follows it.
    #[inline]
    pub(super) fn take_cancellation(self: Pin<&mut Self>) -> bool {
        let mut this = self.project();
        let cancelled = this.token.take_if(|token| token.is_cancelled()).is_some();
        *this.just_asked = true;
        if cancelled {
            this.cancellation.set(None);
        }
        cancelled
    }

    /// Arranges for a cancel to wake the task, and returns whether one has already come.
    #[inline]
    pub(super) fn listen(self: Pin<&mut Self>, task: &mut Context<'_>) -> bool {
        let mut this = self.project();
        (*this.listener, *this.just_asked) = (WakerId::of(task.waker()), true);
        if let (Some(token), None) = (*this.token, &*this.cancellation) {
            this.cancellation.set(Some(token.cancelled()));
        }
        let cancellation = this.cancellation.as_pin_mut();
        cancellation.is_some_and(|future| future.poll(task).is_ready())
    }

    /// Ready at `until`, or on cancellation.
    #[inline(always)]
    pub(super) fn poll(mut self: Pin<&mut Self>, task: &mut Context<'_>, until: Nanos) -> Poll<()> {
        let listening = self.listener == WakerId::of(task.waker());
        let cancelled = match listening {
            true => !self.just_asked && self.token.is_some_and(CancellationToken::is_cancelled),
            false => self.as_mut().listen(task),
        };
        *self.as_mut().project().just_asked = false;
        if cancelled {
            // The timer may not have the new waker.
            *self.project().listener = WakerId::NONE;
            return Poll::Ready(());
        }
        // A timer that is set too early is left until it rings.
        let is_running = self.timer.as_ref().is_some_and(|timer| !timer.is_elapsed());
        if listening && is_running && self.set_for <= until {
            return Poll::Pending;
        }
        self.poll_timer(task, until)
    }

    #[inline]
    fn poll_timer(self: Pin<&mut Self>, task: &mut Context<'_>, until: Nanos) -> Poll<()> {
        let mut this = self.project();
        let mut must_set = *this.set_for > until || this.timer.is_none();
        loop {
            if must_set {
                *this.set_for = until;
                let due = *this.began + until.duration();
                this.timer.set(Some(sleep_until(due)));
            }
            // A handler that uses up the task's budget on every poll must not starve its timer.
            if let Some(timer) = this.timer.as_mut().as_pin_mut() {
                ready!(match has_budget_remaining() {
                    true => timer.poll(task),
                    false => Pin::new(&mut unconstrained(timer)).poll(task),
                });
            }
            if *this.set_for == until {
                return Poll::Ready(());
            }
            must_set = true;
        }
    }
}
