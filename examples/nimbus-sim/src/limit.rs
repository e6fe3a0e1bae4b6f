//! The rate limit, and the count of what it let through.

use std::num::NonZeroU32;
use std::time::Duration;

use serde::Serialize;

use crate::{Call, Refusal};

/// A bucket that holds one second's calls, and refills evenly. A refused call takes nothing.
pub(crate) struct RateLimit {
    interval: Duration,
    /// When the bucket will be full again, counted from the simulator's start.
    full_at: Duration,
}

impl RateLimit {
    const PERIOD: Duration = Duration::from_secs(1);

    pub(crate) fn per_second(calls: NonZeroU32) -> Self {
        Self {
            interval: Self::PERIOD / calls.get(),
            full_at: Duration::ZERO,
        }
    }

    pub(crate) fn admit(&mut self, now: Duration) -> bool {
        let full_at = self.full_at.max(now) + self.interval;
        let has_room = full_at - now <= Self::PERIOD;
        if has_room {
            self.full_at = full_at;
        }
        has_room
    }
}

/// How the calls received so far fared under the rate limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Counts {
    /// Calls that it let through, whatever their answer.
    pub served: usize,
    /// Calls that it answered with 429.
    pub refused: usize,
}

impl Counts {
    pub(crate) fn of(calls: &[Call]) -> Self {
        let refused = (calls.iter())
            .filter(|call| call.refusal == Some(Refusal::RateLimited))
            .count();
        Self {
            served: calls.len() - refused,
            refused,
        }
    }
}
