//! One operation's time: its deadline, its attempt limit, and the waits between its calls.

use std::time::Duration;

use super::Notice;
use super::jitter::Jitter;
use crate::failure::{CallError, Cause};
use crate::{Class, Error, Op, Settings};

/// How long before the deadline the last poll is due.
const LAST_CALL_MARGIN: Duration = Duration::from_secs(1);

pub(crate) struct Budget<'a> {
    pub(crate) settings: &'a Settings,
    pub(crate) op: Op,
    pub(crate) deadline: Duration,
    pub(crate) cancelled_at: Option<Duration>,
    pub(crate) last_error: Option<CallError>,
    /// Handler calls so far.
    pub(crate) calls: u32,
    cut_offs: u32,
    errors_in_a_row: u32,
    /// When an error with a retry window of its own first occurred.
    window_opened: Option<Duration>,
    jitter: Jitter,
}

impl<'a> Budget<'a> {
    #[inline]
    pub(crate) fn new(settings: &'a Settings, op: Op, seed: u64) -> Self {
        Self {
            settings,
            op,
            deadline: settings.timeout(op),
            cancelled_at: None,
            last_error: None,
            calls: 0,
            cut_offs: 0,
            errors_in_a_row: 0,
            window_opened: None,
            jitter: Jitter(seed),
        }
    }

    /// Why nothing new may start, if that is so.
    #[inline]
    pub(crate) fn stop(&self, now: Duration) -> Option<Cause> {
        match self.cancelled_at {
            Some(at) if at < self.deadline => Some(Cause::Cancelled),
            _ => (now >= self.deadline).then_some(Cause::TimedOut),
        }
    }

    /// When even learning or storing an ID must end.
    pub(crate) fn end_of_grace(&self) -> Duration {
        let stopped = self
            .cancelled_at
            .unwrap_or(self.deadline)
            .min(self.deadline);
        match self.op {
            Op::Create => stopped + self.settings.grace(),
            _ => stopped,
        }
    }

    /// When a write to the store that began at `began` is given up. Only one that settles a
    /// create's identity may overrun the deadline.
    pub(crate) fn store_limit(&self, began: Duration, settles_identity: bool) -> Duration {
        let grace = self.settings.grace();
        let began = self.cancelled_at.unwrap_or(began).min(began);
        match self.op {
            Op::Create if settles_identity => began.min(self.deadline) + grace,
            _ => (began + grace).min(self.deadline),
        }
    }

    #[inline]
    pub(crate) fn attempt_limit(&self) -> Duration {
        match self.cut_offs {
            0 => self.settings.attempt(),
            // Each doubling takes as long as the limit before it, so the deadline bounds this.
            cuts => self
                .settings
                .attempt()
                .saturating_mul(2_u32.saturating_pow(cuts)),
        }
    }

    /// A call begun at `began` was interrupted. If the attempt limit did that, doubles the limit.
    pub(crate) fn cut_off(&mut self, began: Duration, now: Duration) -> Option<Notice> {
        let limit = self.attempt_limit();
        (now >= began + limit && self.stop(now).is_none()).then(|| {
            self.cut_offs += 1;
            Notice::CutOff { limit }
        })
    }

    #[inline]
    pub(crate) fn call_succeeded(&mut self) {
        self.errors_in_a_row = 0;
        self.window_opened = None;
    }

    /// The class to act on, which an error's own retry window overrides.
    pub(crate) fn class_of(&mut self, error: &Error, now: Duration) -> Class {
        let Some(window) = error.retry_window() else {
            return error.class();
        };
        let open = now < *self.window_opened.get_or_insert(now) + window;
        match (error.class(), open) {
            (Class::Ambiguous | Class::Unclassified, true) => Class::Ambiguous,
            (_, true) => Class::Transient,
            (Class::Ambiguous, false) => Class::Unclassified,
            (Class::Transient | Class::Conflict, false) => Class::Fatal,
            (class, false) => class,
        }
    }

    /// Keeps the error, and returns when the next call is due.
    pub(crate) fn retry_at(&mut self, call: CallError, now: Duration) -> Duration {
        let mut due = self.back_off(now);
        if let (Some(opened), Some(window)) = (self.window_opened, call.error.retry_window())
            && now < opened + window
        {
            due = due.min(opened + window);
        }
        if let Some(wait) = call.error.requested_wait().filter(|wait| !wait.is_zero()) {
            // All clients get the same `Retry-After`, and should not all return at once.
            let spread = self
                .settings
                .backoff_min
                .mul_f64(self.jitter.within(0.0..1.0));
            due = self.pull_before_deadline(now + wait, now + wait + spread);
            if due >= self.deadline {
                due = now + wait;
            }
        }
        self.last_error = Some(call);
        due
    }

    /// When the next call is due after one more error.
    pub(crate) fn back_off(&mut self, now: Duration) -> Duration {
        let doubling = 2_u32.saturating_pow(self.errors_in_a_row);
        let ceiling = self.settings.backoff_min.saturating_mul(doubling);
        let wait = ceiling
            .min(self.settings.backoff_max)
            .mul_f64(self.jitter.within(0.5..1.0));
        self.errors_in_a_row = self.errors_in_a_row.saturating_add(1);
        self.pull_before_deadline(now, now + wait)
    }

    /// When the next poll is due, in a wait that began at `since`.
    ///
    /// An interval proportional to the square root of the time waited gives the least total lag
    /// for a given number of polls when completion times spread over orders of magnitude.
    pub(crate) fn poll_at(&mut self, since: Duration, now: Duration) -> Duration {
        let Settings {
            poll_min,
            poll_max,
            poll_factor,
            ..
        } = *self.settings;
        let waited = now.saturating_sub(since).as_secs_f64();
        let seconds = poll_factor * waited.sqrt() * self.jitter.within(0.9..1.1);
        let interval = Duration::try_from_secs_f64(seconds).unwrap_or(poll_max);
        self.pull_before_deadline(now, now + interval.clamp(poll_min, poll_max))
    }

    pub(crate) fn last_call_at(&self) -> Duration {
        self.deadline - LAST_CALL_MARGIN.min(self.deadline / 4)
    }

    /// Keeps a long wait from sleeping through the last chance to succeed.
    fn pull_before_deadline(&self, now: Duration, due: Duration) -> Duration {
        let last = self.last_call_at();
        if now < last { due.min(last) } else { due }
    }
}
