//! Durations as people type and read them.

mod nanos;

use std::fmt;
use std::time::Duration;

pub(crate) use nanos::Nanos;

/// ```
/// assert_eq!(crudline::parse_timeout("1h30m").unwrap().as_secs(), 5400);
///
/// let error = crudline::parse_timeout("1d").unwrap_err();
/// assert_eq!(
///     error.to_string(),
///     r#"invalid duration "1d": unknown unit "d"; write "24h""#,
/// );
/// ```
#[doc(inline)]
pub use crudline_duration::{DurationError, parse_timeout};

/// Shows a duration in the syntax that [`parse_timeout`] reads, without loss.
///
/// ```
/// use std::time::Duration;
///
/// assert_eq!(crudline::format_duration(Duration::from_secs(5400)).to_string(), "1h30m");
/// assert_eq!(crudline::format_duration(Duration::from_millis(250)).to_string(), "250ms");
/// ```
pub fn format_duration(duration: Duration) -> impl fmt::Display {
    DurationDisplay(duration)
}

/// Shows a measured time, whose last digits would be noise.
pub(crate) fn format_rounded(duration: Duration) -> impl fmt::Display {
    let step = if duration.as_secs() == 0 { 1 } else { 100 };
    let millis = (duration.subsec_millis() + step / 2) / step * step;
    DurationDisplay(
        Duration::from_secs(duration.as_secs())
            .saturating_add(Duration::from_millis(millis.into())),
    )
}

struct DurationDisplay(Duration);

impl fmt::Display for DurationDisplay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let total = self.0.as_secs();
        let (hours, minutes) = (total / 3600, total / 60 % 60);
        let rest = Duration::new(total % 60, self.0.subsec_nanos());
        if hours > 0 {
            write!(f, "{hours}h")?;
        }
        if minutes > 0 {
            write!(f, "{minutes}m")?;
        }
        match (rest.is_zero(), total) {
            (true, 0) => f.write_str("0s"),
            (true, _) => Ok(()),
            // `Debug` picks one of Go's units and drops trailing zeros.
            (false, _) => write!(f, "{rest:?}"),
        }
    }
}
