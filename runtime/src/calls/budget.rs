//! One operation's time: its deadline, its attempt limit, and the waits between its calls.

use fastrand::Rng;

use crate::duration::Nanos;
use crate::failure::{CallError, Cause};
use crate::traffic::poll_interval;
use crate::{Class, Error, Handler, Op, Settings};

/// How long before the deadline the last poll is due.
const LAST_CALL_MARGIN: Nanos = Nanos::from_millis(1000);

/// How long an error that suggests a wrong URL or struct is retried, if no call has worked yet.
pub(super) const MISCONFIGURED_WINDOW: Nanos = Nanos::from_millis(45_000);

/// How long a wait or a call may go on.
#[derive(Clone, Copy)]
pub(crate) enum Limit {
    /// Until the deadline or a cancel.
    Deadline,
    /// The same, but not past half of this run's time.
    HalfTime,
    /// In a create, for `grace` after that, to learn the ID. In any other operation, as `Deadline`.
    Grace,
}

/// All times are counted from the start of the run.
pub(crate) struct Budget<'a> {
    settings: &'a Settings,
    op: Op,
    pub(crate) now: Nanos,
    /// When the operation's time began to count in this run, and how much earlier runs had spent.
    started_at: Nanos,
    pub(crate) spent: Nanos,
    pub(crate) deadline: Nanos,
    pub(crate) cancelled_at: Nanos,
    /// The end of the server's `Retry-After`.
    pub(crate) quiet_until: Nanos,
    /// When the last poll is due.
    pub(crate) last_call_at: Nanos,
    pub(crate) last_error: Option<CallError>,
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
    pub(crate) fn new(settings: &'a Settings, op: Op, seed: u64) -> Self {
        Self {
            settings,
            op,
            now: Nanos::ZERO,
            started_at: Nanos::ZERO,
            spent: Nanos::ZERO,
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

    /// Starts the deadline, of which earlier runs have spent this much.
    pub(crate) fn start(&mut self, spent: Nanos) {
        (self.started_at, self.spent) = (self.now, spent);
        let time = match self.has_expired_unattended() {
            true => self.settings.grace,
            false => self.settings.deadline(self.op) - spent,
        };
        self.deadline = self.now + time;
        self.last_call_at = self.deadline - LAST_CALL_MARGIN.min(time / 4);
    }

    /// There is no deadline until the next [`start`](Self::start).
    pub(crate) fn suspend(&mut self) {
        (self.deadline, self.last_call_at) = (Nanos::NEVER, Nanos::NEVER);
    }

    /// The deadline passed while nobody ran the operation. It may have succeeded meanwhile, so it
    /// gets `grace` to look, but doesn't poll or write.
    pub(crate) fn has_expired_unattended(&self) -> bool {
        self.spent > Nanos::ZERO && self.spent >= self.settings.deadline(self.op)
    }

    pub(crate) fn elapsed(&self) -> Nanos {
        self.spent + (self.now - self.started_at)
    }

    /// Whether nothing new may start.
    pub(crate) fn is_stopped(&self) -> bool {
        self.now >= self.stopped_at()
    }

    fn stopped_at(&self) -> Nanos {
        self.cancelled_at.min(self.deadline)
    }

    /// Why it [is over](Self::is_stopped).
    pub(crate) fn cause(&self) -> Cause {
        if self.cancelled_at < self.deadline {
            Cause::Cancelled
        } else {
            Cause::TimedOut
        }
    }

    pub(crate) fn has_timed_out(&self) -> bool {
        self.is_stopped() && matches!(self.cause(), Cause::TimedOut)
    }

    pub(crate) fn end(&self, limit: Limit) -> Nanos {
        match limit {
            Limit::HalfTime => self
                .stopped_at()
                .min(self.deadline - (self.deadline - self.started_at) / 2),
            Limit::Grace if self.op == Op::Create => self.stopped_at() + self.settings.grace,
            Limit::Deadline | Limit::Grace => self.stopped_at(),
        }
    }

    /// Fails once the limit is reached.
    pub(crate) fn check(&self, limit: Limit) -> Result<(), Cause> {
        match self.now < self.end(limit) {
            true => Ok(()),
            false => Err(self.cause()),
        }
    }

    /// When a write to the store is given up, if it would otherwise have until `end`.
    pub(crate) fn store_limit(&self, end: Nanos) -> Nanos {
        end.min(self.stopped_at() + self.settings.grace)
    }

    /// How long a `create` may yet take to reply once its object was found, at `found_at`.
    /// Half of the time left is kept for what follows.
    pub(crate) fn reply_limit(&self, found_at: Nanos) -> Nanos {
        let (began, end) = match self.is_stopped() {
            true => (found_at.max(self.stopped_at()), self.end(Limit::Grace)),
            false => (found_at, self.deadline),
        };
        (found_at + self.attempt_limit).min(began + (end - began) / 2)
    }

    /// When a call that begins now is cut off, if all must be over by `end`.
    ///
    /// A hung call can't be told from a slow one. The first call is cut off early, to leave time
    /// for a retry. Once such cuts would use up half of the time, the API is probably just slow, so
    /// the next call gets all that is left.
    pub(crate) fn cut_at(&self, handler: Handler, end: Nanos) -> Nanos {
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
    pub(crate) fn cut_off(&mut self, handler: Handler, began: Nanos) -> Nanos {
        self.attempt_limit = self.attempt_limit.doubled(1);
        self.cut = self
            .cut
            .filter(|(cut, _)| *cut == handler)
            .or(Some((handler, began)));
        self.back_off()
    }

    /// A call that began at `began` has given a reply or an error.
    pub(crate) fn answered(&mut self, handler: Handler, began: Nanos, worked: bool) {
        self.cut.take_if(|(cut, _)| *cut == handler);
        if worked {
            self.slowest = self.slowest.max(Some(self.now - began));
        }
    }

    /// Resets the back-off and any retry window, once a call has succeeded or is left behind.
    pub(crate) fn forget_errors(&mut self) {
        (self.errors_in_a_row, self.window) = (0, None);
    }

    pub(crate) fn has_had_answer(&self) -> bool {
        self.slowest.is_some()
    }

    pub(crate) fn is_failing(&self) -> bool {
        self.errors_in_a_row > 0
    }

    /// Notes the error's `Retry-After`, and returns the class to act on, which a retry window
    /// overrides.
    pub(crate) fn weigh(&mut self, error: &Error) -> Class {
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
        let suspect = retried && !self.has_had_answer() && error.may_be_misconfigured();
        (error.retry_window().map(Nanos::of)).or(suspect.then_some(MISCONFIGURED_WINDOW))
    }

    /// When the next call is due after this error: the longer of the back-off and `Retry-After`.
    pub(crate) fn retry_at(&mut self, error: &Error) -> Nanos {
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
    pub(crate) fn back_off(&mut self) -> Nanos {
        let due = self.after_repeats(self.errors_in_a_row);
        self.errors_in_a_row = self.errors_in_a_row.saturating_add(1);
        due
    }

    /// When to repeat something that has had no effect `repeats` times. The wait doubles each time.
    pub(crate) fn after_repeats(&mut self, repeats: u32) -> Nanos {
        let ceiling = self.settings.backoff_min.doubled(repeats);
        let wait = ceiling.min(self.settings.backoff_max) * (0.5 + 0.5 * self.jitter.f64());
        self.after(wait)
    }

    /// When the next poll is due, in a wait that began at `since`.
    pub(crate) fn poll_at(&mut self, since: Nanos, expected: Option<Nanos>) -> Nanos {
        let jitter = 0.9 + 0.2 * self.jitter.f64();
        self.after(poll_interval(
            self.settings,
            self.now - since,
            expected,
            jitter,
        ))
    }

    /// Moves the last poll earlier on a slow API, so that its answer comes before the deadline.
    pub(crate) fn allow_for_latency(&mut self, latency: Nanos) {
        let margin = LAST_CALL_MARGIN.max(latency.doubled(1));
        self.last_call_at = self.deadline - margin.min(self.settings.deadline(self.op) / 4);
    }

    /// The end of a wait, brought forward if it would sleep through the last poll.
    pub(crate) fn after(&self, wait: Nanos) -> Nanos {
        let due = self.now + wait;
        if self.now < self.last_call_at {
            due.min(self.last_call_at)
        } else {
            due
        }
    }
}
