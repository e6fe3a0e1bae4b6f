//! Points in time that can be stored.

use std::num::NonZeroU64;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use crate::duration::Nanos;

/// A time by the wall clock, in milliseconds since 1970. It is never zero, which halves the size
/// of the many optional ones in a record.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(from = "u64", into = "u64"))]
pub(crate) struct Moment(NonZeroU64);

impl From<u64> for Moment {
    fn from(millis: u64) -> Self {
        Self(NonZeroU64::new(millis).unwrap_or(NonZeroU64::MIN))
    }
}

impl From<Moment> for u64 {
    fn from(moment: Moment) -> Self {
        moment.0.get()
    }
}

impl Moment {
    pub(crate) fn of(time: SystemTime) -> Self {
        let since_1970 = time.duration_since(UNIX_EPOCH).unwrap_or_default();
        u64::try_from(since_1970.as_millis())
            .unwrap_or(u64::MAX)
            .into()
    }

    pub(crate) fn system_time(self) -> Option<SystemTime> {
        UNIX_EPOCH.checked_add(Duration::from_millis(self.into()))
    }

    /// Zero if `earlier` is later.
    pub(crate) fn since(self, earlier: Self) -> Nanos {
        Nanos::from_millis(self.0.get().saturating_sub(earlier.into()))
    }

    /// Where this moment is on a clock that has been set back from `from` to `to`.
    pub(crate) fn set_back(self, from: Self, to: Self) -> Self {
        let step = from.0.get().saturating_sub(to.into());
        self.0.get().saturating_sub(step).into()
    }
}

/// When a run began. It converts between stored moments and the run's own time, which counts from
/// zero on a steady clock, so the wall clock is read only once.
#[derive(Clone, Copy)]
pub(crate) struct Epoch(pub(crate) Moment);

impl Epoch {
    /// Rounded up, so that a wait counted from it never ends early.
    pub(crate) fn moment(self, time: Nanos) -> Moment {
        Moment(self.0.0.saturating_add(time.millis_rounded_up()))
    }

    /// The run's time at which `span` has passed since `moment`. Zero if that was before the run.
    pub(crate) fn after(self, moment: Moment, span: Nanos) -> Nanos {
        moment.since(self.0) + span - self.0.since(moment)
    }
}

/// The system's time, moved along with tokio's clock where a test has paused that.
pub(crate) fn wall_clock() -> SystemTime {
    let (tokio, real) = (tokio::time::Instant::now(), std::time::Instant::now());
    let tokio = tokio.into_std();
    SystemTime::now() + tokio.duration_since(real) - real.duration_since(tokio)
}
