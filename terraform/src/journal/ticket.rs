//! One create's hold on its entry, and the runtime's store for that create.

use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::OnceLock;
use std::time::Duration;

use crudline::host::{self, Need};
use crudline::{BoxError, Op, Record, RequestKey, Settings, Store};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::{Book, Change, Create, Earlier, Journal, Trace, Trouble};
use crate::schema::{Attribute, Type};

/// How long after Stop a reply still waits for its entry to be marked. The mark is made in any case.
const REPLY_DELAY: Duration = Duration::from_secs(2);

pub(crate) struct Ticket<'a> {
    journal: &'a Journal,
    create: &'a Create,
    earlier: Option<Trace>,
    key: OnceLock<RequestKey>,
    /// Set once the first write has answered: to the log's word, if there is a journal.
    word: OnceLock<Option<String>>,
}

impl<'a> Ticket<'a> {
    pub fn new(journal: &'a Journal, create: &'a Create, claimed: Option<&Earlier>) -> Self {
        Self {
            journal,
            create,
            earlier: claimed.map(|it| it.trace().clone()),
            key: claimed.map_or_else(OnceLock::new, |it| it.trace().key.into()),
            word: claimed.map_or_else(OnceLock::new, |it| Some(it.word.clone()).into()),
        }
    }

    /// The create that this one has claimed, unless it is new.
    pub fn earlier(&self) -> Option<&Trace> {
        self.earlier.as_ref()
    }

    /// The word under which the next apply will find the create, if it will.
    pub fn word(&self) -> Option<&str> {
        self.word.get()?.as_deref()
    }

    /// `ty` is the resource's schema.
    pub fn store(&'a self, ty: &'a Type, settings: &Settings) -> Recorder<'a> {
        let (ticket, patience) = (self, settings.grace() / 2);
        Recorder {
            ticket,
            ty,
            patience,
        }
    }

    /// Call before replying with an ID. A caller that has hung up gets no reply, so the entry then
    /// outlasts this process.
    pub async fn hand_over(&self, hung_up: &CancellationToken) {
        if hung_up.is_cancelled() {
            return;
        }
        let overdue = async {
            self.journal.stop.cancelled().await;
            sleep(REPLY_DELAY).await;
        };
        tokio::select! {
            _ = self.change(Change::Answer) => {}
            () = overdue => {}
        }
        if hung_up.is_cancelled() {
            drop(self.change(Change::Doubt));
        }
    }

    fn change(&self, change: Change) -> impl Future<Output = Result<(), Trouble>> + use<> {
        let key = self.key.get().copied();
        let job = move |book: &mut Book| drop(key.map(|key| book.change(key, None, change)));
        self.journal.worker.run(job)
    }
}

/// A create that gave up on its first write sent nothing, but that write may still land.
impl Drop for Ticket<'_> {
    fn drop(&mut self) {
        if self.word.get().is_none() {
            drop(self.change(Change::End));
        }
    }
}

pub(crate) struct Recorder<'a> {
    ticket: &'a Ticket<'a>,
    ty: &'a Type,
    /// How long to wait for a write once the ID is known, which state is about to get. The runtime
    /// would fail the create over one that is late, which is worse than having only its key on disk.
    patience: Duration,
}

impl<Id: Display + Sync, State: Attribute + Sync> Store<Id, State> for Recorder<'_> {
    async fn save(&self, record: &Record<Id, State>) -> Result<(), BoxError> {
        self.write(record, Need::MustLand).await
    }

    async fn write(&self, record: &Record<Id, State>, need: Need) -> Result<(), BoxError> {
        // A panic in the author's `Display` must not cost the object's ID.
        let value = |state: &State| catch_unwind(AssertUnwindSafe(|| state.to_value())).ok();
        let trace = Trace::of(&host::erase(record, value), self.ty);
        let ticket = self.ticket;
        if ticket.word.get().is_none() {
            ticket.key.get_or_init(|| trace.key);
            let create = ticket.create.clone();
            let begun = ticket.journal.worker.run(|book| book.begin(create, trace));
            let word = begun.await?;
            ticket.word.get_or_init(|| word);
        } else if record.unfinished() == Some(Op::Create) {
            // A finished create is not stored as one, so that picking it up still runs `finish`.
            let learnt = ticket.change(Change::Learn(Box::new(trace)));
            match need {
                // It is made all the same, since a poll may be what first shows a secret.
                Need::CanWait => drop(learnt),
                Need::MustLand if record.id().is_some() => {
                    drop(timeout(self.patience, learnt).await)
                }
                Need::MustLand => learnt.await?,
            }
        }
        Ok(())
    }

    async fn remove(&self, _: &Record<Id, State>) -> Result<(), BoxError> {
        let _ = timeout(self.patience, self.ticket.change(Change::End)).await;
        Ok(())
    }
}
