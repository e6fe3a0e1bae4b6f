//! Warns, during a plan, of objects that the journal knows and state doesn't.

use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::{Service, Session};
use crate::diagnostic::Diagnostic;
use crate::journal::{Journal, Leftover, Planned};
use crate::resource::look::{LOOK_LIMIT, is_gone};

/// Time for the calls that run beside this one to account for an entry.
const HEAD_START: Duration = Duration::from_secs(1);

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
                looks.spawn(look(leftover, session.clone(), journal.clone()));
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

async fn look(leftover: Leftover, session: Arc<Session>, journal: Journal) {
    if let Some(lifecycle) = session.handlers.resources.get(leftover.resource()) {
        is_gone(&leftover, &**lifecycle, &session.limits, &journal).await;
    }
}
