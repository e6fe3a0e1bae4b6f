//! Remembers creates on disk, so that a run that is killed loses no object. `docs/journal.md` has
//! the rules, and `resource/pick_up.rs` applies them.

mod book;
mod entry;
mod fingerprint;
mod folder;
mod location;
mod log;
#[cfg(test)]
mod tests;
mod ticket;
mod unix;
mod version1;
pub(crate) mod wording;
mod worker;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crudline::RequestKey;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use book::{Book, Offer};
pub(crate) use entry::Trace;
use entry::{Entry, Stage};
pub(crate) use fingerprint::Fingerprint;
pub(crate) use location::Location;
use log::{Import, Object};
use ticket::Origin;
pub(crate) use ticket::Ticket;
use wording::{Doubt, Trouble};
use worker::Worker;

/// How often, and for how long, a create checks whether an orphaned provider has exited.
const OWNER_CHECK: Duration = Duration::from_millis(100);
const OWNER_WAIT: Duration = Duration::from_secs(60);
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
    /// What the user calls the object. It is stored as it is.
    pub name: Option<String>,
}

/// An object in state.
pub(crate) struct Holding {
    pub object: Object,
    /// The key of the create that made it, unless it was imported.
    pub key: Option<RequestKey>,
}

/// Another process's create, whose object has not been seen in state.
pub(crate) struct Earlier {
    entry: Entry,
    /// What the user calls the run that began it.
    word: String,
    is_copy: bool,
    /// The user has asked for that run's objects to be picked up.
    pub is_vouched_for: bool,
    same_workspace: bool,
    pub same_endpoint: bool,
    pub same_credentials: bool,
}

impl Earlier {
    pub fn resource(&self) -> &str {
        &self.entry.resource
    }

    pub fn trace(&self) -> &Trace {
        &self.entry.trace
    }

    /// Why the journal can't be sure that no state holds the object.
    pub fn doubt(&self) -> Option<Doubt> {
        match self.entry.stage {
            Stage::Open if self.is_copy => Some(Doubt::Copied),
            Stage::Open if !self.entry.is_recent() => Some(Doubt::Old),
            Stage::Open => None,
            Stage::Answered | Stage::Unwritten | Stage::Abandoned => Some(Doubt::Answered),
        }
    }
}

/// The default is turned off.
#[derive(Clone, Default)]
pub(crate) struct Journal {
    worker: Option<Arc<Worker>>,
    stop: CancellationToken,
    surveyed: Arc<AtomicBool>,
}

impl Journal {
    /// Makes no file until there is a create to record. `stop` ends waits that would delay an exit.
    pub fn open(location: Location, endpoint: Option<Endpoint>, stop: CancellationToken) -> Self {
        let journal = Self {
            worker: Some(Worker::new(Book::new(location, endpoint))),
            stop,
            surveyed: Arc::default(),
        };
        drop(journal.run(|_| {}));
        journal
    }

    /// Like every call that returns no error, this leaves a journal that fails for a create to report.
    pub async fn held(&self, holding: Holding) {
        let _ = self.ask(move |book| book.held(&holding)).await;
    }

    pub async fn imported(&self, resource: &str, id: &str) {
        let object = (resource.to_owned(), id.to_owned());
        let _ = self
            .ask(move |book| book.imported(&object, Import::Read))
            .await;
    }

    /// The next earlier create that `create` repeats.
    pub async fn next_match(&self, create: &Create) -> Result<Option<Earlier>, Trouble> {
        let matching = async {
            loop {
                let create = create.clone();
                match self.ask(move |book| Some(book.offer(&create))).await? {
                    Some(Offer::Of(earlier)) => return Ok(Some(*earlier)),
                    Some(Offer::Soon) => sleep(OWNER_CHECK).await,
                    Some(Offer::Nothing) | None => return Ok(None),
                }
            }
        };
        let matched = timeout(OWNER_WAIT, matching).await;
        matched.unwrap_or(Err(Trouble::Busy))
    }

    pub fn begin<'a>(&'a self, create: &'a Create) -> Ticket<'a> {
        Ticket::new(self, Origin::New(create))
    }

    /// `None` if another process was quicker.
    pub async fn claim(&self, earlier: &Earlier) -> Result<Option<Ticket<'_>>, Trouble> {
        let seen = earlier.entry.clone();
        let won = self.ask(move |book| book.claim(&seen)).await?;
        let origin = Origin::Earlier(Box::new(earlier.trace().clone()), earlier.word.clone());
        Ok(won.then(|| Ticket::new(self, origin)))
    }

    /// Notes the ID that a key has led to. `None` if state holds that object, or if another
    /// process has claimed the create.
    pub async fn identify(
        &self,
        earlier: &Earlier,
        trace: Trace,
    ) -> Result<Option<Earlier>, Trouble> {
        let (key, owner) = (trace.key, earlier.entry.owner.clone());
        self.ask(move |book| {
            book.earlier(key).filter(|now| now.entry.owner == owner)?;
            book.learn(trace);
            book.earlier(key)
        })
        .await
    }

    /// The entries as they are now, less those that have ended.
    pub async fn current(&self, keys: Vec<RequestKey>) -> Result<Vec<Earlier>, Trouble> {
        self.ask(|book| {
            keys.into_iter()
                .filter_map(|key| book.earlier(key))
                .collect()
        })
        .await
    }

    /// The API shows no object of this create's. To another account it wouldn't either, so only
    /// the same credentials end the entry.
    pub async fn absent(&self, earlier: &Earlier) {
        let seen = earlier.entry.clone();
        if earlier.same_credentials {
            let _ = self.ask(move |book| book.end_unless_claimed(&seen)).await;
        }
    }

    /// Leaves the object to the user.
    pub async fn abandon(&self, earlier: &Earlier) {
        let key = earlier.trace().key;
        let _ = self
            .ask(move |book| book.set_stage(key, Stage::Abandoned))
            .await;
    }

    /// The entries to tell the user of. Only a process's first call has any.
    pub async fn survey(&self) -> Vec<Earlier> {
        match self.surveyed.swap(true, Ordering::Relaxed) {
            true => Vec::new(),
            false => self.ask(Book::survey).await.unwrap_or_default(),
        }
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

    /// Like `run`, but gives way to Stop.
    async fn ask<T: Default + Send + 'static>(
        &self,
        job: impl FnOnce(&mut Book) -> T + Send + 'static,
    ) -> Result<T, Trouble> {
        tokio::select! {
            biased;
            answer = self.run(job) => answer,
            () = self.stop.cancelled() => Err(Trouble::Interrupted),
        }
    }

    /// See [`Worker::run`]. A journal that is turned off answers with the default.
    fn run<T: Default + Send + 'static, Work: FnOnce(&mut Book) -> T + Send + 'static>(
        &self,
        job: Work,
    ) -> impl Future<Output = Result<T, Trouble>> + use<T, Work> {
        let answer = self.worker.as_ref().map(|worker| worker.run(job));
        async {
            match answer {
                Some(answer) => answer.await,
                None => Ok(T::default()),
            }
        }
    }
}
