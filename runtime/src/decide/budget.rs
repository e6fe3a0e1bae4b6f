//! One operation's time: its deadline, its attempt limit, and the waits between its calls.

use fastrand::Rng;

use crate::duration::Nanos;
use crate::failure::{CallError, Cause};
use crate::traffic::poll_interval;
use crate::{Class, Error, Handler, Op, Settings};

/// How long before the deadline the last poll is due.
const LAST_CALL_MARGIN: Nanos = Nanos::from_millis(1000);

/// How long an error that suggests a wrong URL or struct is retried, if no call has worked yet.
const MISCONFIGURED_WINDOW: Nanos = Nanos::from_millis(45_000);

/// All times are counted from the start of the run.
pub(super) struct Budget<'a> {
    settings: &'a Settings,
    op: Op,
    pub(super) now: Nanos,
    pub(super) deadline: Nanos,
    pub(super) cancelled_at: Nanos,
    /// The end of the server's `Retry-After`.
    pub(super) quiet_until: Nanos,
    /// When the last poll is due.
    pub(super) last_call_at: Nanos,
    pub(super) last_error: Option<CallError>,
    /// How long the slowest call that worked took, if any has.
    slowest: Option<Nanos>,
    attempt_limit: Nanos,
    /// The handler whose last call was cut off, and when the first of its cut calls began.
    cut: Option<(Handler, Nanos)>,
    errors_in_a_row: u32,
    /// The length of the retry window that the current errors have, and when it opened.
    window: Option<(Nanos, Nanos)>,
    jitter: Rng,
}

impl<'a> Budget<'a> {
    pub(super) fn new(settings: &'a Settings, op: Op, seed: u64) -> Self {
        Self {
            settings,
            op,
            now: Nanos::ZERO,
            deadline: Nanos::NEVER,
            cancelled_at: Nanos::NEVER,
            quiet_until: Nanos::ZERO,
            last_call_at: Nanos::NEVER,
            last_error: None,
            slowest: None,
            attempt_limit: settings.attempt,
            cut: None,
            errors_in_a_row: 0,
            window: None,
            jitter: Rng::with_seed(seed),
        }
    }

    pub(super) fn allow(&mut self, time: Nanos) {
        self.deadline = self.now + time;
        self.last_call_at = self.deadline - LAST_CALL_MARGIN.min(time / 4);
    }

    /// Whether nothing new may start.
    pub(super) fn is_over(&self) -> bool {
        self.now >= self.stopped_at()
    }

    fn stopped_at(&self) -> Nanos {
        self.cancelled_at.min(self.deadline)
    }

    /// Why it [is over](Self::is_over).
    pub(super) fn cause(&self) -> Cause {
        if self.cancelled_at < self.deadline {
            Cause::Cancelled
        } else {
            Cause::TimedOut
        }
    }

    /// When even learning an ID must end.
    pub(super) fn end_of_grace(&self) -> Nanos {
        match self.op {
            Op::Create => self.stopped_at() + self.settings.grace,
            _ => self.stopped_at(),
        }
    }

    /// When a write to the store that begins now, and may take `time`, is given up.
    pub(super) fn store_limit(&self, time: Nanos) -> Nanos {
        (self.now + time).min(self.stopped_at() + self.settings.grace)
    }

    /// How long a `create` may yet take to reply once its object was found, at `found_at`.
    /// Half of the time left is kept for what follows.
    pub(super) fn reply_limit(&self, found_at: Nanos) -> Nanos {
        let (began, end) = match self.is_over() {
            true => (found_at.max(self.stopped_at()), self.end_of_grace()),
            false => (found_at, self.deadline),
        };
        (found_at + self.attempt_limit).min(began + (end - began) / 2)
    }

    /// When a call that begins now is cut off, if all must be over by `end`.
    ///
    /// A hung call and a slow one look alike. So the first call leaves most of the time for a
    /// retry, and once half of it would have gone on cut calls, the next call gets all the rest.
    pub(super) fn cut_at(&self, handler: Handler, end: Nanos) -> Nanos {
        let usual = self.now + self.attempt_limit;
        match self.cut {
            Some((cut, first)) if cut == handler && usual > first + (end - first) / 2 => end,
            Some((cut, _)) if cut == handler => usual,
            _ => {
                let needed = self
                    .slowest
                    .unwrap_or(Nanos::ZERO)
                    .doubled(1)
                    .max(LAST_CALL_MARGIN);
                usual
                    .min(self.now + ((end - self.now) / 3).max(needed))
                    .min(end)
            }
        }
    }

    /// A call that began at `began` was cut off. Returns when the next is due.
    pub(super) fn cut_off(&mut self, handler: Handler, began: Nanos) -> Nanos {
        self.attempt_limit = self.attempt_limit.doubled(1);
        self.cut = self
            .cut
            .filter(|(cut, _)| *cut == handler)
            .or(Some((handler, began)));
        self.back_off()
    }

    /// A call that began at `began` has given a reply or an error.
    pub(super) fn answered(&mut self, handler: Handler, began: Nanos, worked: bool) {
        self.cut.take_if(|(cut, _)| *cut == handler);
        if worked {
            self.slowest = self.slowest.max(Some(self.now - began));
        }
    }

    /// Resets the back-off and any retry window, once a call has succeeded or is left behind.
    pub(super) fn forget_errors(&mut self) {
        (self.errors_in_a_row, self.window) = (0, None);
    }

    pub(super) fn is_failing(&self) -> bool {
        self.errors_in_a_row > 0
    }

    /// Notes the error's `Retry-After`, and returns the class to act on, which a retry window
    /// overrides.
    pub(super) fn weigh(&mut self, error: &Error) -> Class {
        if let Some(wait) = error.requested_wait() {
            self.quiet_until = self.now + Nanos::of(wait);
        }
        let Some(length) = self.window_of(error) else {
            return error.class();
        };
        self.window.take_if(|(earlier, _)| *earlier != length);
        let (_, opened) = *self.window.get_or_insert((length, self.now));
        match (error.class(), self.now < opened + length) {
            (Class::Ambiguous | Class::Unclassified, true) => Class::Ambiguous,
            (_, true) => Class::Transient,
            (Class::Ambiguous, false) => Class::Unclassified,
            (Class::Transient | Class::Conflict, false) => Class::Fatal,
            (class, false) => class,
        }
    }

    fn window_of(&self, error: &Error) -> Option<Nanos> {
        let retried = matches!(error.class(), Class::Transient | Class::Ambiguous);
        let suspect = retried && self.slowest.is_none() && error.may_be_misconfigured();
        (error.retry_window().map(Nanos::of)).or(suspect.then_some(MISCONFIGURED_WINDOW))
    }

    /// When the next call is due after this error: the longer of the back-off and `Retry-After`.
    pub(super) fn retry_at(&mut self, error: &Error) -> Nanos {
        let mut due = self.back_off();
        if let Some((length, opened)) = self.window.filter(|_| self.window_of(error).is_some()) {
            due = due.min(opened + length);
        }
        if self.quiet_until > self.now {
            // All clients get the same `Retry-After`, and should not all return at once.
            let spread = self.settings.backoff_min * self.jitter.f64();
            let spread = self.quiet_until + spread;
            due = due.max(spread.min(self.last_call_at)).max(self.quiet_until);
        }
        due
    }

    /// When the next call is due after one more error.
    pub(super) fn back_off(&mut self) -> Nanos {
        let ceiling = self.settings.backoff_min.doubled(self.errors_in_a_row);
        let wait = ceiling.min(self.settings.backoff_max) * (0.5 + 0.5 * self.jitter.f64());
        self.errors_in_a_row = self.errors_in_a_row.saturating_add(1);
        self.after(wait)
    }

    /// When the next poll is due, in a wait that began at `since`.
    pub(super) fn poll_at(&mut self, since: Nanos, expected: Option<Nanos>) -> Nanos {
        let jitter = 0.9 + 0.2 * self.jitter.f64();
        self.after(poll_interval(
            self.settings,
            self.now - since,
            expected,
            jitter,
        ))
    }

    /// Leaves the last poll time to be answered, on an API whose calls take this long.
    pub(super) fn allow_for_latency(&mut self, latency: Nanos) {
        let margin = LAST_CALL_MARGIN.max(latency.doubled(1));
        self.last_call_at = self.deadline - margin.min(self.settings.deadline(self.op) / 4);
    }

    /// The end of a wait, brought forward if it would sleep through the last poll.
    pub(super) fn after(&self, wait: Nanos) -> Nanos {
        let due = self.now + wait;
        if self.now < self.last_call_at {
            due.min(self.last_call_at)
        } else {
            due
        }
    }
}
