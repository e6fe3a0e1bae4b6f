//! Asks the API about a leftover, with reads alone, before the user is told of it.

use std::time::Duration;

use crudline::Condition;

use super::driver::{Lifecycle, Work};
use crate::journal::{Journal, Leftover, Object};
use crate::timeouts::Limits;

/// A warning with less in it is better than a slow run.
pub(crate) const LOOK_LIMIT: Duration = Duration::from_secs(5);

/// Whether there is nothing to report. The journal learns that, or else a missing ID.
pub(crate) async fn is_gone(
    leftover: &Leftover,
    lifecycle: &dyn Lifecycle,
    limits: &Limits,
    journal: &Journal,
) -> bool {
    if !leftover.same_endpoint {
        return false;
    }
    let (key, object) = (leftover.key(), leftover.object());
    let Ok(outcome) = lifecycle.run(Work::Look { key, object }, limits).await else {
        return false;
    };
    let exists =
        (outcome.object.as_ref()).is_some_and(|seen| seen.condition != Some(Condition::Gone));
    if outcome.failure.is_none() && !exists {
        return journal.absent(key).await;
    }
    if let Some(seen) = outcome.object {
        let found = Object::new(seen.id, seen.progress, Default::default());
        journal.identify(found).await;
    }
    false
}
