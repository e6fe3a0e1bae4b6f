//! One operation's time: its deadline, its attempt limit, and the waits between its calls.

use super::Notice;
use crate::duration::Nanos;
use crate::failure::{CallError, Cause};
use crate::random::SplitMix;
use crate::{Class, Error, Op, Settings};

/// How long before the deadline the last poll is due.
const LAST_CALL_MARGIN: Nanos = Nanos::from_millis(1000);

pub(crate) struct Budget<'a> {
    pub(crate) settings: &'a Settings,
    pub(crate) op: Op,
    pub(crate) deadline: Nanos,
    pub(crate) cancelled_at: Nanos,
    pub(crate) last_error: Option<CallError>,
    /// Handler calls so far.
    pub(crate) calls: u32,
    attempt_limit: Nanos,
    errors_in_a_row: u32,
    /// When an error with a retry window of its own first occurred.
    window_opened: Nanos,
    /// The end of the server's `Retry-After`.
    pub(super) quiet_until: Nanos,
    /// When the last poll is due.
    pub(super) last_call_at: Nanos,
    jitter: SplitMix,
}

impl<'a> Budget<'a> {
    #[inline]
    pub(crate) fn new(settings: &'a Settings, op: Op, seed: u64) -> Self {
        let deadline = settings.deadline(op);
        Self {
            settings,
            op,
            deadline,
            quiet_until: Nanos::ZERO,
            last_call_at: deadline - LAST_CALL_MARGIN.min(deadline / 4),
            cancelled_at: Nanos::NEVER,
            last_error: None,
            calls: 0,
            attempt_limit: settings.attempt,
            errors_in_a_row: 0,
            window_opened: Nanos::NEVER,
            jitter: SplitMix(seed),
        }
    }

    /// Whether nothing new may start.
    #[inline]
    pub(crate) fn is_over(&self, now: Nanos) -> bool {
        now >= self.deadline || now >= self.cancelled_at
    }

    /// Why it [is over](Self::is_over).
    pub(crate) fn cause(&self) -> Cause {
        if self.cancelled_at < self.deadline {
            Cause::Cancelled
        } else {
            Cause::TimedOut
        }
    }

    /// When even learning or storing an ID must end.
    pub(crate) fn end_of_grace(&self) -> Nanos {
        let stopped = self.cancelled_at.min(self.deadline);
        match self.op {
            Op::Create => stopped + self.settings.grace,
            _ => stopped,
        }
    }

    /// When a write to the store that began at `began` is given up.
    pub(crate) fn store_limit(&self, began: Nanos) -> Nanos {
        began.min(self.cancelled_at).min(self.deadline) + self.settings.grace
    }

    /// How long a `create` may yet take to reply once `find`, at `found_at`, has its object.
    /// Half of the time left is kept for what follows.
    pub(crate) fn reply_limit(&self, found_at: Nanos, now: Nanos) -> Nanos {
        let end = if self.is_over(now) {
            self.end_of_grace()
        } else {
            self.deadline
        };
        let began = if self.is_over(now) {
            found_at.max(self.cancelled_at.min(self.deadline))
        } else {
            found_at
        };
        (found_at + self.attempt_limit).min(began + (end - began) / 2)
    }

    #[inline]
    pub(crate) fn attempt_limit(&self) -> Nanos {
        self.attempt_limit
    }

    /// A call begun at `began` was interrupted. If the attempt limit did that, doubles the limit.
    pub(crate) fn cut_off(&mut self, began: Nanos, now: Nanos) -> Option<Notice> {
        let limit = self.attempt_limit();
        (now >= began + limit && !self.is_over(now)).then(|| {
            self.attempt_limit = limit.doubled(1);
            Notice::CutOff { limit }
        })
    }

    /// Resets the back-off and any retry window, once a call has succeeded or is left behind.
    #[inline]
    pub(crate) fn forget_errors(&mut self) {
        self.errors_in_a_row = 0;
        self.window_opened = Nanos::NEVER;
    }

    /// Notes the error's `Retry-After`, and returns the class to act on, which the error's own
    /// retry window overrides.
    pub(crate) fn weigh(&mut self, error: &Error, now: Nanos) -> Class {
        if let Some(wait) = error.requested_wait().map(Nanos::of) {
            self.quiet_until = now + wait;
        }
        let Some(window) = error.retry_window().map(Nanos::of) else {
            return error.class();
        };
        let earlier = self
            .last_error
            .as_ref()
            .and_then(|call| call.error.retry_window().map(Nanos::of));
        if earlier.is_some_and(|earlier| earlier != window) {
            self.window_opened = now;
        }
        self.window_opened = self.window_opened.min(now);
        let open = now < self.window_opened + window;
        match (error.class(), open) {
            (Class::Ambiguous | Class::Unclassified, true) => Class::Ambiguous,
            (_, true) => Class::Transient,
            (Class::Ambiguous, false) => Class::Unclassified,
            (Class::Transient | Class::Conflict, false) => Class::Fatal,
            (class, false) => class,
        }
    }

    /// Keeps the error, and returns when the next call is due.
    pub(crate) fn retry_at(&mut self, call: CallError, now: Nanos) -> Nanos {
        let mut due = self.back_off(now);
        if let Some(window) = call.error.retry_window().map(Nanos::of)
            && now < self.window_opened + window
        {
            due = due.min(self.window_opened + window);
        }
        if let Some(wait) = call.error.requested_wait().map(Nanos::of) {
            // All clients get the same `Retry-After`, and should not all return at once.
            let spread = self.settings.backoff_min * self.jitter.within(0.0..1.0);
            due = self.pull_before_deadline(now + wait, now + wait + spread);
            if due >= self.deadline {
                due = now + wait;
            }
        }
        self.last_error = Some(call);
        due
    }

    /// When the next call is due after one more error.
    pub(crate) fn back_off(&mut self, now: Nanos) -> Nanos {
        let ceiling = self.settings.backoff_min.doubled(self.errors_in_a_row);
        let wait = ceiling.min(self.settings.backoff_max) * self.jitter.within(0.5..1.0);
        self.errors_in_a_row = self.errors_in_a_row.saturating_add(1);
        self.pull_before_deadline(now, now + wait)
    }

    /// When the next poll is due, in a wait that began at `since`.
    ///
    /// An interval proportional to the square root of the time waited gives the least total lag
    /// for a given number of polls when completion times spread over orders of magnitude.
    pub(crate) fn poll_at(&mut self, since: Nanos, now: Nanos) -> Nanos {
        let Settings {
            poll_min,
            poll_max,
            poll_factor,
            ..
        } = *self.settings;
        let waited = (now - since).as_secs_f64();
        let seconds = poll_factor * waited.sqrt() * self.jitter.within(0.9..1.1);
        let interval = Nanos::from_secs_f64(seconds);
        self.pull_before_deadline(now, now + interval.clamp(poll_min, poll_max))
    }

    /// Leaves the last poll time to be answered, on an API whose calls take this long.
    pub(crate) fn allow_for_latency(&mut self, latency: Nanos) {
        let margin = LAST_CALL_MARGIN.max(latency.doubled(1));
        self.last_call_at = self.deadline - margin.min(self.deadline / 4);
    }

    /// Keeps a long wait from sleeping through the last chance to succeed.
    fn pull_before_deadline(&self, now: Nanos, due: Nanos) -> Nanos {
        let last = self.last_call_at;
        if now < last { due.min(last) } else { due }
    }
}
