//! Points in time that can be stored.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use tokio::time::Instant;

/// Stored in whole milliseconds, and compared so, so that a stored copy equals its original.
#[derive(Clone, Copy)]
pub(crate) struct WallTime(pub(crate) SystemTime);

impl WallTime {
    pub(crate) fn unix_ms(self) -> u64 {
        let since_epoch = self.0.duration_since(UNIX_EPOCH).unwrap_or_default();
        u64::try_from(since_epoch.as_millis()).unwrap_or(u64::MAX)
    }
}

impl PartialEq for WallTime {
    fn eq(&self, other: &Self) -> bool {
        self.unix_ms() == other.unix_ms()
    }
}

impl Eq for WallTime {}

#[derive(Clone, Copy)]
pub(crate) struct Moment {
    pub(crate) wall: WallTime,
    /// Preferred within one process, since the wall clock can jump and tests cannot pause it.
    pub(crate) monotonic: Option<Instant>,
}

impl Moment {
    #[inline]
    pub(crate) fn at(now: Instant) -> Self {
        Self {
            wall: WallTime(SystemTime::now()),
            monotonic: Some(now),
        }
    }

    /// Zero for a moment in the future, as another machine's clock may have stored.
    #[inline]
    pub(crate) fn age(&self, now: Instant) -> Duration {
        match self.monotonic {
            Some(then) if then == now => Duration::ZERO,
            Some(then) => now.saturating_duration_since(then),
            None => {
                let lost_in_storing = Duration::from_millis(1);
                self.wall
                    .0
                    .elapsed()
                    .unwrap_or_default()
                    .saturating_sub(lost_in_storing)
            }
        }
    }
}

impl PartialEq for Moment {
    fn eq(&self, other: &Self) -> bool {
        self.wall == other.wall
    }
}

impl Eq for Moment {}
