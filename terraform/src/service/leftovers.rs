//! Warns of objects that the journal knows and state doesn't.

use std::env;
use std::sync::atomic::Ordering;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use tokio::time::timeout;

use super::Service;
use crate::diagnostic::Diagnostic;
use crate::journal::{Earlier, Journal, JournalView, Location};
use crate::plugin::messages::{ValidateResource, ValidateResourceReply};
use crate::resource::Live;

/// A warning with less in it is better than a slow run.
const LOOK_LIMIT: Duration = Duration::from_secs(5);
const LOOKS_AT_ONCE: usize = 10;

impl Service {
    /// To destroy an empty state, core validates the configuration and makes no other call. It
    /// validates in a process that it never configures, and that process gives the reminder.
    pub async fn validate_and_remind(&self, call: ValidateResource) -> ValidateResourceReply {
        let mut reply = self.validate_resource(call);
        let is_due =
            self.journal.get().is_none() && !self.has_reminded.swap(true, Ordering::Relaxed);
        // Settings that are invalid are reported when the provider is configured.
        if is_due && let Ok(Some(location)) = Location::find(self.name(), env::var_os) {
            let journal = Journal::open(location, None, self.stop.clone());
            let reminder = Vec::from_iter(remind(&journal).await);
            reply.diagnostics.extend(super::report(reminder));
        }
        reply
    }

    pub(super) async fn leftovers(&self) -> Vec<Diagnostic> {
        let (journal, session) = (self.journal(), self.session());
        report(&journal, |name| {
            let resource = self.catalog.resources.get(name)?;
            session.as_ref()?.live(resource, &journal).ok()
        })
        .await
    }
}

pub(crate) async fn remind(journal: &Journal) -> Option<Diagnostic> {
    let unfinished = timeout(LOOK_LIMIT, journal.ask(JournalView::unfinished)).await;
    Earlier::reminder(&unfinished.ok()?.ok()?)
}

/// Looks for each object first, to learn its ID or that it is gone.
pub(crate) async fn report<'a>(
    journal: &Journal,
    live: impl Fn(&str) -> Option<Live<'a>>,
) -> Vec<Diagnostic> {
    let surveyed = journal.ask(JournalView::survey).await.unwrap_or_default();
    if surveyed.is_empty() {
        return Vec::new();
    }
    let keys = Vec::from_iter(surveyed.iter().map(|earlier| earlier.trace().key));
    let looks = stream::iter(surveyed).for_each_concurrent(LOOKS_AT_ONCE, |mut earlier| {
        let live = live(earlier.resource()).filter(|_| earlier.same_endpoint);
        async move {
            if let Some(live) = live {
                let _ = live.look(&mut earlier, None, live.limits).await;
            }
        }
    });
    let _ = timeout(LOOK_LIMIT, looks).await;
    let left =
        journal.ask(|view| Vec::from_iter(keys.into_iter().flat_map(|key| view.earlier(key))));
    Earlier::leftovers(&left.await.unwrap_or_default())
}
