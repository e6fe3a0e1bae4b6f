//! One create's hold on its entry, and the runtime's store for that create.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crudline::{BoxError, Op, Record, RequestKey, Settings, Store};
use tokio::time::{Instant, sleep, timeout, timeout_at};
use tokio_util::sync::CancellationToken;

use super::book::Book;
use super::entry::{Entry, Object, Stage, UnixMillis};
use super::folder::entry_path;
use super::{Create, Journal, Leftover};
use crate::schema::{Attribute, Type};
use crate::secrets;

/// How long after Stop a reply still waits for its entry to be marked. The mark is made in any case.
const REPLY_DELAY: Duration = Duration::from_secs(2);

pub(crate) struct Ticket<'a> {
    journal: &'a Journal,
    create: &'a Create,
    /// The entry as it was found, if the create is an earlier one picked up.
    claimed: Option<Entry>,
    key: OnceLock<RequestKey>,
    has_key: AtomicBool,
    has_id: AtomicBool,
}

impl<'a> Ticket<'a> {
    pub(super) fn new(journal: &'a Journal, create: &'a Create, claimed: Option<Entry>) -> Self {
        Self {
            journal,
            create,
            key: claimed
                .as_ref()
                .map(|entry| entry.key.into())
                .unwrap_or_default(),
            has_key: claimed.is_some().into(),
            has_id: claimed.as_ref().and_then(Entry::id).is_some().into(),
            claimed,
        }
    }

    /// The key of the earlier create that this one picks up, and its object if that is known.
    pub fn earlier(&self) -> Option<(RequestKey, Option<&Object>)> {
        let entry = self.claimed.as_ref()?;
        Some((entry.key, entry.object.as_ref()))
    }

    /// Whether the earlier create's key has led to an object that state may hold.
    pub fn is_taken(&self, id: &str) -> bool {
        self.claimed
            .as_ref()
            .is_some_and(|entry| entry.held.contains(id) || entry.imported.contains(id))
    }

    /// The entry's file, if a later apply can pick the create up from its key alone.
    pub fn traceable_entry(&self) -> Option<PathBuf> {
        let traceable = self.create.traceable && self.has_key.load(Ordering::Relaxed);
        let (folder, key) = (self.journal.folder()?, self.key.get()?);
        traceable.then(|| entry_path(folder, *key))
    }

    /// The store for an operation that begins now. `ty` is the resource's schema.
    pub fn store(&'a self, ty: &'a Type, settings: &Settings) -> Recorder<'a> {
        Recorder {
            ticket: self,
            ty,
            patience: settings.grace() / 2,
            deadline: Instant::now().checked_add(settings.timeout(Op::Create)),
        }
    }

    /// Call before replying with an ID. A caller that has hung up gets no reply, so the entry then
    /// stays open.
    pub async fn hand_over(&self, hung_up: &CancellationToken) {
        if !hung_up.is_cancelled() {
            self.set_stage(Stage::Returned(UnixMillis::now())).await;
            if hung_up.is_cancelled() {
                self.set_stage(Stage::Open).await;
            }
        }
    }

    /// Leaves the object to the user.
    pub async fn secret_lost(&self) -> Option<Leftover> {
        let key = *self.key.get()?;
        let marked = self.journal.run(move |book| {
            let entry = book.set_stage(key, Stage::SecretLost);
            Some(Leftover::new(entry?, book))
        });
        marked.await?
    }

    /// The API doesn't show the earlier create's object.
    pub async fn absent(&self) {
        if let Some(&key) = self.key.get() {
            self.journal.absent(key).await;
        }
    }

    async fn set_stage(&self, stage: Stage) {
        if let Some(&key) = self.key.get() {
            let marked = self.journal.run(move |book| book.set_stage(key, stage));
            let overdue = async {
                self.journal.stop.cancelled().await;
                sleep(REPLY_DELAY).await;
            };
            tokio::select! {
                _ = marked => {}
                () = overdue => {}
            }
        }
    }
}

/// Writes twice: the key, then the ID. The runtime fails a create whose store is late, so this
/// stops waiting first.
pub(crate) struct Recorder<'a> {
    ticket: &'a Ticket<'a>,
    ty: &'a Type,
    patience: Duration,
    deadline: Option<Instant>,
}

impl Recorder<'_> {
    async fn write<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut Book) -> T + Send + 'static,
    ) -> Option<T> {
        let journal = self.ticket.journal;
        let written = timeout(self.patience, journal.run(job));
        match self.deadline {
            _ if journal.stop.is_cancelled() => None,
            Some(deadline) if Instant::now() >= deadline => None,
            Some(deadline) => timeout_at(deadline, written).await.ok()?.ok()?,
            None => written.await.ok()?,
        }
    }
}

impl<Id: Display + Sync, State: Attribute + Sync> Store<Id, State> for Recorder<'_> {
    async fn save(&self, record: &Record<Id, State>) -> Result<(), BoxError> {
        let (ticket, key) = (self.ticket, record.key());
        if ticket.key.set(key).is_ok() {
            let create = ticket.create.clone();
            let written = self.write(move |book| book.begin(key, &create)).await;
            ticket
                .has_key
                .store(written == Some(true), Ordering::Relaxed);
        }
        if let Some(id) = record.id().map(Id::to_string)
            && !ticket.has_id.swap(true, Ordering::Relaxed)
        {
            let taken = ticket.is_taken(&id);
            let state = catch_unwind(AssertUnwindSafe(|| record.state().map(State::to_value)));
            let secrets = match state {
                Ok(Some(state)) => secrets::issued(self.ty, &state),
                _ => BTreeSet::new(),
            };
            let object = Object::new(id, record.progress().clone(), secrets);
            self.write(|book| book.identify(object)).await;
            if taken {
                // This ends the create before it polls or finishes someone else's object.
                return Err("the request key leads to an object that was imported".into());
            }
        }
        Ok(())
    }

    async fn remove(&self, record: &Record<Id, State>) -> Result<(), BoxError> {
        let key = record.key();
        self.write(move |book| book.discard(key)).await;
        Ok(())
    }
}
