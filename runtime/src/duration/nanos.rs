use std::ops::{Add, Div, Mul, Sub};
use std::time::Duration;

/// A length of time, or a point in time counted from the start of an operation.
///
/// Unlike a `Duration`'s, all its arithmetic saturates, so no setting or reply can cause a panic.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Nanos(u64);

impl Nanos {
    pub(crate) const ZERO: Self = Self(0);
    /// Later than any deadline with its grace.
    pub(crate) const NEVER: Self = Self(u64::MAX);

    /// The longest duration that Go can express, about 292 years. A clock can take two of these.
    pub(crate) const LONGEST: Self = Self(i64::MAX.unsigned_abs());

    /// Caps the duration at about 292 years.
    pub(crate) const fn of(duration: Duration) -> Self {
        if duration.as_secs() <= Self::LONGEST.0 / 1_000_000_000 {
            Self(duration.as_nanos() as u64).at_most(Self::LONGEST)
        } else {
            Self::LONGEST
        }
    }

    pub(crate) const fn from_millis(millis: u64) -> Self {
        Self(millis.saturating_mul(1_000_000))
    }

    /// Zero for NaN.
    pub(crate) fn from_secs_f64(seconds: f64) -> Self {
        Self((seconds * 1e9) as u64)
    }

    pub(crate) const fn duration(self) -> Duration {
        Duration::from_nanos(self.0)
    }

    pub(crate) fn millis_rounded_up(self) -> u64 {
        self.0.div_ceil(1_000_000)
    }

    pub(crate) fn as_secs_f64(self) -> f64 {
        self.0 as f64 / 1e9
    }

    pub(crate) fn doubled(self, times: u32) -> Self {
        Self(self.0.saturating_mul(1 << times.min(63)))
    }

    /// `Ord::max`, for constants.
    pub(crate) const fn at_least(self, floor: Self) -> Self {
        if self.0 < floor.0 { floor } else { self }
    }

    /// `Ord::min`, for constants.
    pub(crate) const fn at_most(self, ceiling: Self) -> Self {
        if self.0 > ceiling.0 { ceiling } else { self }
    }
}

impl Add for Nanos {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl Sub for Nanos {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

impl Mul<f64> for Nanos {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        Self((self.0 as f64 * factor) as u64)
    }
}

impl Div<u64> for Nanos {
    type Output = Self;

    fn div(self, parts: u64) -> Self {
        Self(self.0 / parts)
    }
}
