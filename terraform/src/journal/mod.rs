//! Remembers creates and renames on disk, so that a run that is killed loses no object. `docs/journal.md` has
//! the rules, and `pick_up.rs` and `follow.rs` in `resource/` apply them.

mod earlier;
mod entry;
mod entry_handle;
mod fingerprint;
mod folder;
mod location;
mod log;
mod system;
#[cfg(test)]
mod tests;
mod version1;
mod view;
mod worker;

use std::sync::Arc;
use std::time::Duration;

use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

pub(crate) use earlier::{Earlier, PickUpRisk};
pub(crate) use entry::{Holding, Trace};
pub(crate) use entry_handle::EntryHandle;
pub(crate) use fingerprint::Fingerprint;
pub(crate) use location::Location;
pub(crate) use view::{Change, JournalView, Offer};
pub(crate) use worker::JournalError;
use worker::Worker;

/// Core kills a provider that takes two seconds to exit.
const EXIT_DELAY: Duration = Duration::from_millis(1500);

/// Where a configured provider makes its objects.
#[derive(Clone, Copy)]
pub(crate) struct Endpoint {
    pub place: Fingerprint,
    /// The whole `provider` block, unless the author has said what `place` is. Other credentials
    /// may be new ones for the same account, or those of another account.
    pub credentials: Option<Fingerprint>,
}

/// A create, as far as it can be told from another.
#[derive(Clone)]
pub(crate) struct Create {
    pub resource: String,
    pub config: Fingerprint,
}

/// What an entry is about.
#[derive(Clone)]
pub(crate) enum Subject {
    Create(Create),
    /// An update that may change the ID of this object.
    Rename(Holding),
}

/// The default is turned off: it has no folder to read, and no endpoint to record a create for.
#[derive(Clone, Default)]
pub(crate) struct Journal {
    worker: Arc<Worker>,
    stop: CancellationToken,
}

impl Journal {
    /// Makes no file until there is a create to record. `stop` ends waits that would delay an exit.
    pub fn open(location: Location, endpoint: Option<Endpoint>, stop: CancellationToken) -> Self {
        let worker = Worker::new(JournalView::new(location, endpoint));
        drop(worker.run(|_| {}));
        Self { worker, stop }
    }

    /// Notes an object that is in state. A journal error doesn't fail the plan: the next create
    /// reports it.
    pub async fn held(&self, holding: Holding) {
        let _ = self.ask(|view| view.held(holding)).await;
    }

    pub async fn imported(&self, resource: &str, id: &str) {
        let object = (resource.to_owned(), id.to_owned());
        let _ = self.ask(move |view| view.imported(&object)).await;
    }

    /// Returns the entry as it then is. `None` if it has ended, or another process has claimed it.
    pub async fn change(
        &self,
        seen: &Earlier,
        change: Change,
    ) -> Result<Option<Earlier>, JournalError> {
        let (key, owner) = (seen.trace().key, seen.entry.owner.clone());
        self.ask(move |view| view.change(key, Some(&owner), change))
            .await
    }

    /// This process will exit as soon as its calls have ended.
    pub fn announce_exit(&self) {
        drop(self.worker.run(JournalView::announce_exit));
    }

    /// Waits for what is queued. With `orderly`, core is alive and has ended the provider itself.
    pub async fn close(&self, orderly: bool) {
        let closed = self.worker.run(move |view| orderly.then(|| view.close()));
        let _ = timeout(EXIT_DELAY, closed).await;
    }

    /// Like [`Worker::run`], but gives way to Stop.
    pub async fn ask<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut JournalView) -> T + Send + 'static,
    ) -> Result<T, JournalError> {
        tokio::select! {
            biased;
            answer = self.worker.run(job) => answer,
            () = self.stop.cancelled() => Err(JournalError::Interrupted),
        }
    }
}
