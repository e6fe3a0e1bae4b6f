//! Warns, during a plan, of objects that the journal knows and state doesn't.

use std::sync::Arc;
use std::time::Duration;

use crudline::Condition;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::{Service, Session};
use crate::diagnostic::Diagnostic;
use crate::journal::{Journal, Leftover, Object, Planned};
use crate::resource::Work;

/// Time for the calls that run beside this one to account for an entry.
const HEAD_START: Duration = Duration::from_secs(1);
/// A warning with less in it is better than a slow plan.
const LOOK_LIMIT: Duration = Duration::from_secs(5);

impl Service {
    pub(super) async fn leftovers(&self, planned: Planned) -> Vec<Diagnostic> {
        let journal = self.journal();
        let surveyed = journal.survey(planned).await;
        if surveyed.is_empty() {
            return Vec::new();
        }
        sleep(HEAD_START).await;
        if let Some(session) = self.session() {
            let mut looks = JoinSet::new();
            for leftover in journal.leftovers(&surveyed).await {
                looks.spawn(look_for(leftover, session.clone(), journal.clone()));
            }
            let _ = timeout(LOOK_LIMIT, async {
                while looks.join_next().await.is_some() {}
            })
            .await;
        }
        let leftovers = journal.leftovers(&surveyed).await;
        leftovers.iter().map(Leftover::warning).collect()
    }
}

/// Asks the API, with reads alone, for a missing ID and whether there is anything to report.
async fn look_for(leftover: Leftover, session: Arc<Session>, journal: Journal) -> Option<()> {
    let lifecycle = session.handlers.resources.get(leftover.resource());
    let lifecycle = lifecycle.filter(|_| leftover.same_endpoint)?;
    let (key, object) = (leftover.key(), leftover.object());
    let work = Work::Look { key, object };
    let outcome = lifecycle.run(work, &session.limits).await.ok()?;
    let exists =
        (outcome.object.as_ref()).is_some_and(|seen| seen.condition != Some(Condition::Gone));
    if outcome.failure.is_none() && !exists {
        journal.absent(key).await;
    } else {
        let seen = outcome.object?;
        let found = Object::new(seen.id, seen.progress, Default::default());
        journal.identify(found).await;
    }
    Some(())
}
