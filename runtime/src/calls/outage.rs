//! Operations learn from each other that the API is down. A read that begins during an outage makes
//! its call, but retries it only for as long as one that began with the outage would.
//!
//! Otherwise a host that reads ten objects at a time would take a whole timeout for each ten.

use super::budget::MISCONFIGURED_WINDOW;
use super::{AttemptError, Calls};
use crate::duration::Nanos;
use crate::{Class, Op};

impl Calls<'_> {
    /// Tells the client's other operations of a call that is to be retried. Returns for how long
    /// the API has been down, if that is too long to go on.
    pub(super) fn hopeless_outage(&self, attempt_error: &AttemptError) -> Option<Nanos> {
        let (settings, outage) = (&self.options.settings, self.options.traffic.outage());
        let timeout = settings.deadline(self.op);
        let (began, patience) = match attempt_error {
            AttemptError::CutOff(attempt) => (attempt.began, timeout),
            AttemptError::Error(class, call)
                if !class.is_retried() || !may_be_outage(&call.error) =>
            {
                return None;
            }
            AttemptError::Error(_, call) if call.error.may_be_misconfigured() => {
                (self.last_began, timeout.min(MISCONFIGURED_WINDOW))
            }
            AttemptError::Error(..) => (self.last_began, timeout),
            AttemptError::Panic(_) => return None,
        };
        let gap = settings.backoff_max.doubled(1).duration();
        let lasted = Nanos::of(outage.note_failure(self.key, self.instant(began), gap));
        // A write keeps its own deadline, since giving up could leave it in doubt.
        let may_give_up = self.op == Op::Read && !self.budget.has_had_answer();
        (may_give_up && lasted >= patience && !self.budget.is_stopped()).then_some(lasted)
    }
}

/// An error with a `Retry-After` or a retry window shows that the API is up, so it doesn't count.
pub(super) fn may_be_outage(error: &crate::Error) -> bool {
    matches!(error.class(), Class::Transient | Class::Ambiguous)
        && !error.is_throttled()
        && !error.is_lookup()
        && error.requested_wait().is_none()
        && error.retry_window().is_none()
}
