//! Timeouts and tunings.

use std::fmt;
use std::time::Duration;

use crate::duration::Nanos;

/// tokio's timer resolution. Shorter waits and limits would spin.
const SHORTEST: Nanos = Nanos::from_millis(1);

/// One of the four operations, each of which has its own timeout.
///
/// ```
/// assert_eq!(crudline::Op::Create.to_string(), "create");
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "lowercase"))]
pub enum Op {
    /// Makes the object and waits until it is ready.
    Create,
    /// Refreshes a record, or adopts an existing object.
    Read,
    /// Changes the object and waits until it matches the spec.
    Update,
    /// Removes the object and waits until it is gone.
    Delete,
}

impl Op {
    /// All four, in life-cycle order.
    pub const ALL: [Op; 4] = [Op::Create, Op::Read, Op::Update, Op::Delete];

    /// The name of its handler and of its key in `timeouts(...)`.
    pub const fn as_str(self) -> &'static str {
        match self {
            Op::Create => "create",
            Op::Read => "read",
            Op::Update => "update",
            Op::Delete => "delete",
        }
    }
}

impl fmt::Display for Op {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// A resource's timeouts and tunings.
///
/// The attribute fills in [`Resource::SETTINGS`](crate::Resource::SETTINGS), and
/// [`Runner::with_settings`](crate::Runner::with_settings) overrides them at run time.
///
/// Every value is safe to pass: durations are capped at about 292 years, and waits and the attempt
/// limit are at least 1ms. With a timeout of zero, an operation times out before its first call.
///
/// ```
/// use crudline::{Op, Settings};
/// use std::time::Duration;
///
/// let seconds = Duration::from_secs;
/// let settings = Settings::new()
///     .with_timeout(Op::Delete, seconds(60))
///     .with_default_timeout(seconds(600))
///     .with_attempt(seconds(10))
///     .with_consistency(seconds(45))
///     .with_grace(seconds(2))
///     .with_confirm(2)
///     .with_backoff_min(seconds(1))
///     .with_backoff_max(seconds(20))
///     .with_poll_min(seconds(1))
///     .with_poll_max(seconds(5))
///     .with_poll_factor(0.5);
/// assert_eq!(settings.timeout(Op::Delete), seconds(60));
/// assert_eq!(settings.timeout(Op::Create), seconds(600));
/// ```
#[derive(Debug, Clone, Copy, PartialEq)]
#[must_use]
pub struct Settings {
    timeouts: [Option<Nanos>; 4],
    default_timeout: Option<Nanos>,
    pub(crate) attempt: Nanos,
    pub(crate) consistency: Nanos,
    pub(crate) grace: Nanos,
    pub(crate) confirm: u32,
    pub(crate) backoff_min: Nanos,
    pub(crate) backoff_max: Nanos,
    pub(crate) poll_min: Nanos,
    pub(crate) poll_max: Nanos,
    pub(crate) poll_factor: f64,
    pub(crate) key_lifetime: Nanos,
    pub(crate) expected: [Option<Nanos>; 4],
    pub(crate) batch: usize,
}

impl Settings {
    /// The defaults, which each `with_` method states.
    pub const fn new() -> Self {
        Self {
            timeouts: [None; 4],
            default_timeout: None,
            attempt: Nanos::from_millis(30_000),
            consistency: Nanos::from_millis(30_000),
            grace: Nanos::from_millis(5_000),
            confirm: 1,
            backoff_min: Nanos::from_millis(250),
            backoff_max: Nanos::from_millis(30_000),
            poll_min: Nanos::from_millis(200),
            poll_max: Nanos::from_millis(15_000),
            poll_factor: 0.75,
            key_lifetime: Nanos::from_millis(60 * 60_000),
            expected: [None; 4],
            batch: 1,
        }
    }

    /// Sets the time that one operation may take, over all its calls, sleeps and polls.
    pub const fn with_timeout(mut self, op: Op, timeout: Duration) -> Self {
        self.timeouts[op as usize] = Some(Nanos::of(timeout));
        self
    }

    /// Sets the timeout of operations that have none of their own. Default: 20m, and 5m for read.
    pub const fn with_default_timeout(mut self, timeout: Duration) -> Self {
        self.default_timeout = Some(Nanos::of(timeout));
        self
    }

    /// Sets how long a repeatable call may take before it is cut off and retried. Each cut doubles
    /// the limit for the rest of the operation. A short timeout shortens it, to leave time for a
    /// retry, and the last retry that fits gets all the time left. Default: 30s.
    pub const fn with_attempt(mut self, limit: Duration) -> Self {
        self.attempt = Nanos::of(limit).at_least(SHORTEST);
        self
    }

    /// Sets how long a write may stay invisible. It must cover the server's processing time and
    /// its read lag. Default: 30s.
    ///
    /// Zero declares that every read shows every write that the API has answered. A write whose
    /// reply is lost still gets [time to land](Self::time_to_land).
    pub const fn with_consistency(mut self, window: Duration) -> Self {
        self.consistency = Nanos::of(window);
        self
    }

    /// Sets how long a create in doubt may outlast its deadline or a cancel to learn its ID, and
    /// how long one write to the store is awaited. Default: 5s.
    pub const fn with_grace(mut self, grace: Duration) -> Self {
        self.grace = Nanos::of(grace);
        self
    }

    /// Sets how many reads in a row must agree before a wait ends. Default and minimum: 1. An
    /// object counts as gone only after at least two reads.
    pub const fn with_confirm(mut self, reads: u32) -> Self {
        self.confirm = if reads == 0 { 1 } else { reads };
        self
    }

    /// Sets the wait after a first error, which doubles with each further one. Default: 250ms.
    pub const fn with_backoff_min(mut self, wait: Duration) -> Self {
        self.backoff_min = Nanos::of(wait).at_least(SHORTEST);
        self.backoff_max = self.backoff_max.at_least(self.backoff_min);
        self
    }

    /// Sets the longest wait after an error. Default: 30s.
    pub const fn with_backoff_max(mut self, wait: Duration) -> Self {
        self.backoff_max = Nanos::of(wait).at_least(SHORTEST);
        self.backoff_min = self.backoff_min.at_most(self.backoff_max);
        self
    }

    /// Sets the shortest interval between polls. Default: 200ms.
    pub const fn with_poll_min(mut self, interval: Duration) -> Self {
        self.poll_min = Nanos::of(interval).at_least(SHORTEST);
        self.poll_max = self.poll_max.at_least(self.poll_min);
        self
    }

    /// Sets the longest interval between polls. Default: 15s.
    pub const fn with_poll_max(mut self, interval: Duration) -> Self {
        self.poll_max = Nanos::of(interval).at_least(SHORTEST);
        self.poll_min = self.poll_min.at_most(self.poll_max);
        self
    }

    /// Sets the factor in the poll interval, `factor · √(seconds waited)` seconds. Default: 0.75.
    pub const fn with_poll_factor(mut self, factor: f64) -> Self {
        // `max` also turns NaN into zero.
        self.poll_factor = factor.max(0.0).min(f32::MAX as f64);
        self
    }

    /// Sets how long the API remembers an idempotency key. Once a create in doubt is older, it is
    /// no longer safe to resend. Default: 1h.
    pub const fn with_key_lifetime(mut self, lifetime: Duration) -> Self {
        self.key_lifetime = Nanos::of(lifetime);
        self
    }

    /// Sets how long the operation usually takes, so that polls are sparse before that time and
    /// dense around it. The sparse ones may be up to three times the longest interval apart.
    pub const fn with_expected(mut self, op: Op, usual: Duration) -> Self {
        self.expected[op as usize] = Some(Nanos::of(usual));
        self
    }

    /// Sets how many IDs one call to `read_many` may be given. Default and minimum: 1.
    pub const fn with_batch(mut self, ids: usize) -> Self {
        self.batch = if ids == 0 { 1 } else { ids };
        self
    }

    /// The timeout in force for `op`.
    pub const fn timeout(&self, op: Op) -> Duration {
        self.deadline(op).duration()
    }

    pub(crate) const fn deadline(&self, op: Op) -> Nanos {
        match (self.timeouts[op as usize], self.default_timeout, op) {
            (Some(timeout), _, _) | (None, Some(timeout), _) => timeout,
            (None, None, Op::Read) => Nanos::from_millis(5 * 60_000),
            (None, None, _) => Nanos::from_millis(20 * 60_000),
        }
    }

    /// See [`with_attempt`](Self::with_attempt).
    pub const fn attempt(&self) -> Duration {
        self.attempt.duration()
    }

    /// See [`with_consistency`](Self::with_consistency).
    pub const fn consistency(&self) -> Duration {
        self.consistency.duration()
    }

    pub(crate) fn has_lag(&self) -> bool {
        self.consistency > Nanos::ZERO
    }

    /// How long a write whose reply was lost may take to show. That is `consistency`, unless it is
    /// zero: a server with no lag may still be working on the request, so it gets the attempt limit.
    ///
    /// ```
    /// # use std::time::Duration;
    /// let settings = crudline::Settings::new().with_consistency(Duration::ZERO);
    /// assert_eq!(settings.time_to_land(), Duration::from_secs(30));
    /// ```
    pub const fn time_to_land(&self) -> Duration {
        match self.consistency().is_zero() {
            true => self.attempt(),
            false => self.consistency(),
        }
    }

    /// See [`with_key_lifetime`](Self::with_key_lifetime).
    pub const fn key_lifetime(&self) -> Duration {
        self.key_lifetime.duration()
    }

    /// See [`with_confirm`](Self::with_confirm).
    pub const fn confirm(&self) -> u32 {
        self.confirm
    }

    /// See [`with_batch`](Self::with_batch).
    pub const fn batch(&self) -> usize {
        self.batch
    }

    /// See [`with_grace`](Self::with_grace).
    pub const fn grace(&self) -> Duration {
        self.grace.duration()
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self::new()
    }
}
