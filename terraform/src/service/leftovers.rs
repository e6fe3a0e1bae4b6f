//! Warns, during a plan, of objects that the journal knows and state doesn't.

use std::time::Duration;

use futures_util::{StreamExt, stream};
use tokio::time::timeout;

use super::Service;
use crate::diagnostic::Diagnostic;
use crate::journal::{Book, Earlier, Journal};
use crate::resource::Live;

/// A warning with less in it is better than a slow run.
const LOOK_LIMIT: Duration = Duration::from_secs(5);
const LOOKS_AT_ONCE: usize = 10;

impl Service {
    pub(super) async fn leftovers(&self) -> Vec<Diagnostic> {
        let (journal, session) = (self.journal(), self.session());
        report(&journal, |name| {
            let resource = self.catalog.resources.get(name)?;
            session.as_ref()?.live(resource, &journal).ok()
        })
        .await
    }
}

/// Looks for each object first, to learn its ID or that it is gone.
pub(crate) async fn report<'a>(
    journal: &Journal,
    live: impl Fn(&str) -> Option<Live<'a>>,
) -> Vec<Diagnostic> {
    let surveyed = journal.ask(Book::survey).await.unwrap_or_default();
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
        journal.ask(|book| Vec::from_iter(keys.into_iter().flat_map(|key| book.earlier(key))));
    Earlier::leftovers(&left.await.unwrap_or_default())
}
