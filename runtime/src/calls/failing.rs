//! Tells a handler that keeps failing from one that has had a hiccup.

use crate::Handler;
use crate::duration::Nanos;

/// How long a handler fails before that is reported.
const PATIENCE: Nanos = Nanos::from_millis(60_000);

/// The handlers whose last call failed. Each is timed by itself, since a `find` that works may
/// come between the attempts of a `create` that doesn't.
#[derive(Default)]
pub(super) struct Failing(Vec<Streak>);

struct Streak {
    handler: Handler,
    since: Nanos,
    is_reported: bool,
}

impl Failing {
    /// Returns how long the handler has been failing, if it is time to report that.
    pub(super) fn note_failure(
        &mut self,
        handler: Handler,
        since: Nanos,
        now: Nanos,
    ) -> Option<Nanos> {
        if self.0.iter().all(|streak| streak.handler != handler) {
            self.0.push(Streak {
                handler,
                since,
                is_reported: false,
            });
        }
        let streak = self.0.iter_mut().find(|streak| streak.handler == handler)?;
        let lasted = now - streak.since;
        let is_due = lasted >= PATIENCE && !streak.is_reported;
        streak.is_reported |= is_due;
        is_due.then_some(lasted)
    }

    pub(super) fn note_answer(&mut self, handler: Handler) {
        self.0.retain(|streak| streak.handler != handler);
    }
}
