//! One create's hold on its entry, and the runtime's store for that create.

use std::fmt::Display;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::OnceLock;
use std::time::Duration;

use crudline::{BoxError, Op, Record, RequestKey, Settings, Store};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::entry::{Stage, Trace};
use super::{Create, Journal, wording};
use crate::diagnostic::Diagnostic;
use crate::schema::{Attribute, Type};
use crate::secrets;

/// How long after Stop a reply still waits for its entry to be marked. The mark is made in any case.
const REPLY_DELAY: Duration = Duration::from_secs(2);

pub(crate) struct Ticket<'a> {
    journal: &'a Journal,
    origin: Origin<'a>,
    key: OnceLock<RequestKey>,
    /// Set once the entry is written: to its log's word, or to why there can be no folder. It holds
    /// `None` if the journal is off.
    begun: OnceLock<Option<io::Result<String>>>,
}

pub(super) enum Origin<'a> {
    New(&'a Create),
    Earlier(Box<Trace>, String),
}

impl<'a> Ticket<'a> {
    pub(super) fn new(journal: &'a Journal, origin: Origin<'a>) -> Self {
        let (key, begun) = match &origin {
            Origin::New(_) => (OnceLock::new(), OnceLock::new()),
            Origin::Earlier(trace, word) => (trace.key.into(), Some(Ok(word.clone())).into()),
        };
        Self {
            journal,
            origin,
            key,
            begun,
        }
    }

    /// The create that this one picks up.
    pub fn earlier(&self) -> Option<&Trace> {
        match &self.origin {
            Origin::New(_) => None,
            Origin::Earlier(trace, _) => Some(trace),
        }
    }

    /// The word under which the next apply will find the create, if it will.
    pub fn word(&self) -> Option<&str> {
        self.begun.get()?.as_ref()?.as_deref().ok()
    }

    /// The warning for a create that went ahead although the folder couldn't be made.
    pub fn warning(&self) -> Option<Diagnostic> {
        let begun = self.begun.get()?.as_ref()?;
        begun.as_ref().err().map(wording::unrecorded)
    }

    /// `ty` is the resource's schema.
    pub fn store(&'a self, ty: &'a Type, settings: &Settings) -> Recorder<'a> {
        Recorder {
            ticket: self,
            ty,
            patience: settings.grace() / 2,
        }
    }

    /// Call before replying with an ID. A caller that has hung up gets no reply, so the entry then
    /// stays as it is.
    pub async fn hand_over(&self, hung_up: &CancellationToken) {
        let Some(&key) = self.key.get().filter(|_| !hung_up.is_cancelled()) else {
            return;
        };
        let overdue = async {
            self.journal.stop.cancelled().await;
            sleep(REPLY_DELAY).await;
        };
        tokio::select! {
            _ = self.journal.run(move |book| book.set_stage(key, Stage::Answered)) => {}
            () = overdue => {}
        }
        if hung_up.is_cancelled() {
            // Unlike an entry that was answered, this one outlasts an orderly end.
            drop(
                self.journal
                    .run(move |book| book.set_stage(key, Stage::Unwritten)),
            );
        }
    }
}

/// A create that gave up on its first write sent nothing, but that write may still land.
impl Drop for Ticket<'_> {
    fn drop(&mut self) {
        if let (Some(&key), None) = (self.key.get(), self.begun.get()) {
            drop(self.journal.run(move |book| book.end(key)));
        }
    }
}

pub(crate) struct Recorder<'a> {
    ticket: &'a Ticket<'a>,
    ty: &'a Type,
    /// How long to wait for a write that no request depends on. The runtime would fail the create
    /// over one that is late, which is worse than having only its key on disk.
    patience: Duration,
}

impl<Id: Display + Sync, State: Attribute + Sync> Store<Id, State> for Recorder<'_> {
    async fn save(&self, record: &Record<Id, State>) -> Result<(), BoxError> {
        // Until state has the object, picking it up must still run `finish`.
        if record.unfinished() != Some(Op::Create) {
            return Ok(());
        }
        let state = catch_unwind(AssertUnwindSafe(|| record.state().map(State::to_value)));
        let trace = Trace {
            key: record.key(),
            id: record.id().map(Id::to_string),
            progress: Some(record.progress().clone()),
            secrets: secrets::issued(self.ty, &state.ok().flatten().unwrap_or_default()),
        };
        let (ticket, journal) = (self.ticket, self.ticket.journal);
        if let (Origin::New(create), None) = (&ticket.origin, ticket.begun.get()) {
            ticket.key.get_or_init(|| trace.key);
            let create = Create::clone(create);
            let begun = journal.run(|book| Some(book.begin(create, trace))).await?;
            ticket.begun.get_or_init(|| begun);
            return Ok(());
        }
        let learnt = journal.run(|book| book.learn(trace));
        match record.id() {
            None => learnt.await?,
            Some(_) => drop(timeout(self.patience, learnt).await),
        }
        Ok(())
    }

    async fn remove(&self, record: &Record<Id, State>) -> Result<(), BoxError> {
        let key = record.key();
        let ended = self.ticket.journal.run(move |book| book.end(key));
        drop(timeout(self.patience, ended).await);
        Ok(())
    }
}
