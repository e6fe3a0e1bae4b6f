//! How far apart an operation's polls are.

use crate::Settings;
use crate::duration::Nanos;

/// By the share of the expected time that has passed, how many usual intervals one interval is.
/// Between two points it changes evenly.
///
/// It starts below 2, so that an expectation that is ten times too long does not double the lag,
/// and it ends at 1, so that one that is too short does no harm.
const STRETCH: [(f64, f64); 6] = [
    (0.15, 1.6),
    (0.3, 3.0),
    (0.45, 3.0),
    (0.7, 0.75),
    (1.0, 0.5),
    (3.0, 1.0),
];

/// The interval once a wait has lasted this long. `jitter` is a factor near 1.
///
/// An interval proportional to the square root of the time waited gives the least total lag for a
/// given number of polls when completion times spread over orders of magnitude.
pub(crate) fn poll_interval(
    settings: &Settings,
    waited: Nanos,
    expected: Option<Nanos>,
    jitter: f64,
) -> Nanos {
    let usual = |waited: Nanos| {
        let seconds = settings.poll_factor * waited.as_secs_f64().sqrt() * jitter;
        Nanos::from_secs_f64(seconds).clamp(settings.poll_min, settings.poll_max)
    };
    let Some(expected) = expected.filter(|&expected| expected > Nanos::ZERO) else {
        return usual(waited);
    };
    // The usual schedule polls quickly at first, in case the object is ready at once. This object
    // is expected to take longer, so those polls are skipped.
    let usual = usual(waited.max(expected / 10));
    let stretched = usual * stretch(waited.as_secs_f64() / expected.as_secs_f64());
    // A short expectation could otherwise pass within one interval.
    let longest = usual.max(expected / 5);
    stretched.clamp(settings.poll_min, longest)
}

fn stretch(share: f64) -> f64 {
    let [(_, first), .., (_, last)] = STRETCH;
    match STRETCH.iter().position(|&(at, _)| share < at) {
        Some(0) => first,
        Some(next) => {
            let ((from, before), (to, after)) = (STRETCH[next - 1], STRETCH[next]);
            before + (after - before) * (share - from) / (to - from)
        }
        None => last,
    }
}
