//! Remembers creates on disk, so that a run that is killed loses no object. `docs/journal.md` has
//! the rules. Nothing here fails: without a working journal, a create simply goes ahead.

mod book;
mod entry;
mod fingerprint;
mod folder;
mod leftover;
mod location;
mod scope;
mod survey;
#[cfg(test)]
mod tests;
mod ticket;
mod worker;

use std::path::{Path, PathBuf};
use std::time::Duration;

use crudline::RequestKey;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use book::{Book, Claim};
pub(crate) use entry::Object;
pub(crate) use fingerprint::Fingerprint;
pub(crate) use leftover::Leftover;
pub(crate) use location::Location;
pub(crate) use scope::Endpoint;
pub(crate) use survey::Planned;
pub(crate) use ticket::Ticket;
use worker::Worker;

/// How often, and for how long, a create checks whether an orphaned provider has exited.
const OWNER_CHECK: Duration = Duration::from_millis(100);
const OWNER_WAIT: Duration = Duration::from_secs(60);
/// Core kills a provider that takes two seconds to exit.
const EXIT_DELAY: Duration = Duration::from_secs(1);

/// A create, as far as it can be told from another.
#[derive(Clone)]
pub(crate) struct Create {
    pub resource: String,
    pub config: Fingerprint,
    /// Whether its request key leads to its object, by `find` or by a resend.
    pub traceable: bool,
}

/// An object in state.
pub(crate) struct Holding {
    pub resource: String,
    pub id: String,
    /// The key of the create that made it, unless it was imported.
    pub key: Option<RequestKey>,
}

/// The default is turned off.
#[derive(Clone, Default)]
pub(crate) struct Journal {
    open: Option<(PathBuf, Worker)>,
    stop: CancellationToken,
}

impl Journal {
    /// Makes no file until there is a create to record. `stop` ends waits that would delay an exit.
    pub fn open(location: Location, endpoint: Option<Endpoint>, stop: CancellationToken) -> Self {
        let folder = location.folder.clone();
        let worker = Worker::start(Book::new(location, endpoint))
            .inspect_err(|error| tracing::warn!(%error, "the journal can't start"));
        let journal = Self {
            open: worker.ok().map(|worker| (folder, worker)),
            stop,
        };
        drop(journal.run(Book::load));
        journal
    }

    pub async fn held(&self, holding: Holding) {
        self.ask(move |book| book.held(&holding)).await;
    }

    pub async fn imported(&self, resource: &str, id: &str) {
        let (resource, id) = (resource.to_owned(), id.to_owned());
        self.ask(move |book| book.imported(&resource, &id)).await;
    }

    /// Takes over an earlier create that `create` repeats, if there is one.
    pub async fn claim<'a>(&'a self, create: &'a Create) -> Option<Ticket<'a>> {
        let claiming = async {
            loop {
                let wanted = create.clone();
                match self.run(move |book| book.claim(&wanted)).await? {
                    Claim::Won(entry) => return Some(Ticket::new(self, create, Some(*entry))),
                    Claim::Soon => sleep(OWNER_CHECK).await,
                    Claim::Nothing => return None,
                }
            }
        };
        let claimed = self.stop.run_until_cancelled(timeout(OWNER_WAIT, claiming));
        claimed.await?.ok()?
    }

    /// The ticket for a new create, and the earlier objects that it may duplicate.
    pub async fn begin<'a>(&'a self, create: &'a Create) -> (Ticket<'a>, Vec<Leftover>) {
        let wanted = create.clone();
        let unwritten = self.ask(move |book| book.unwritten(&wanted)).await;
        (Ticket::new(self, create, None), unwritten)
    }

    /// Takes note of a plan, and returns the entries to report unless something accounts for them.
    pub async fn survey(&self, planned: Planned) -> Vec<RequestKey> {
        self.ask(move |book| book.survey(&planned)).await
    }

    pub async fn leftovers(&self, surveyed: &[RequestKey]) -> Vec<Leftover> {
        let keys = surveyed.to_vec();
        self.ask(move |book| book.leftovers(&keys)).await
    }

    /// Gives an entry the object that its key was found to lead to.
    pub async fn identify(&self, object: Object) {
        self.ask(|book| book.identify(object)).await;
    }

    /// The API doesn't show this entry's object. Returns whether that settles the matter.
    pub async fn absent(&self, key: RequestKey) -> bool {
        self.ask(move |book| book.absent(key)).await
    }

    /// This process will exit as soon as its calls have ended.
    pub fn announce_exit(&self) {
        drop(self.run(Book::announce_exit));
    }

    /// Waits for what is queued. With `orderly`, core is alive and has ended the provider itself.
    pub async fn close(&self, orderly: bool) {
        let closed = self.run(move |book| orderly.then(|| book.close()));
        let _ = timeout(EXIT_DELAY, closed).await;
    }

    fn folder(&self) -> Option<&Path> {
        self.open.as_ref().map(|(folder, _)| folder.as_path())
    }

    /// Like `run`, but gives way to Stop.
    async fn ask<T: Default + Send + 'static>(
        &self,
        job: impl FnOnce(&mut Book) -> T + Send + 'static,
    ) -> T {
        let answer = self.stop.run_until_cancelled(self.run(job)).await;
        answer.flatten().unwrap_or_default()
    }

    /// See [`Worker::run`].
    fn run<T: Send + 'static, Work: FnOnce(&mut Book) -> T + Send + 'static>(
        &self,
        job: Work,
    ) -> impl Future<Output = Option<T>> + use<T, Work> {
        let answer = self.open.as_ref().map(|(_, worker)| worker.run(job));
        async { answer?.await }
    }
}
