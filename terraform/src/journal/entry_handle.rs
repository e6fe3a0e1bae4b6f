//! The hold of one create or rename on its entry, and the runtime's store for that operation.

use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::OnceLock;
use std::time::Duration;

use crudline::host::{self, Need};
use crudline::{BoxError, Op, Record, RequestKey, Settings, Store};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::{Change, Earlier, Journal, JournalError, JournalView, Subject, Trace};
use crate::schema::{Attribute, Type};
use crate::value::Value;

/// How long after Stop a reply still waits for its entry to be marked. The mark is made in any case.
const REPLY_DELAY: Duration = Duration::from_secs(2);

pub(crate) struct EntryHandle<'a> {
    journal: &'a Journal,
    subject: Subject,
    earlier: Option<Trace>,
    key: OnceLock<RequestKey>,
    /// Set after the first write: the random name of this process's log, or `None` with no journal.
    word: OnceLock<Option<String>>,
}

impl<'a> EntryHandle<'a> {
    pub fn new(journal: &'a Journal, subject: Subject, claimed: Option<&Earlier>) -> Self {
        Self {
            journal,
            subject,
            earlier: claimed.map(|it| it.trace().clone()),
            key: claimed.map_or_else(OnceLock::new, |it| it.trace().key.into()),
            word: claimed.map_or_else(OnceLock::new, |it| Some(it.word.clone()).into()),
        }
    }

    /// The create that this one has claimed, unless it is new.
    pub fn earlier(&self) -> Option<&Trace> {
        self.earlier.as_ref()
    }

    /// The name of the log in which the next apply will find the create, if it was recorded.
    pub fn word(&self) -> Option<&str> {
        self.word.get()?.as_deref()
    }

    /// `ty` is the resource's schema.
    pub fn store(&'a self, ty: &'a Type, settings: &Settings) -> Recorder<'a> {
        let (handle, patience) = (self, settings.grace() / 2);
        Recorder {
            handle,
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

    /// Records a rename whose new ID only the reply will give. The store records any other, as soon
    /// as the runtime has chosen the ID.
    pub async fn expect_rename(
        &self,
        record: &Record<String, Value>,
        ty: &Type,
    ) -> Result<(), JournalError> {
        let key = self.rename_key();
        self.begin(Trace {
            key,
            ..Trace::of(record, ty)
        })
        .await
    }

    /// The record's own key is that of the object's create, which may have an entry too.
    fn rename_key(&self) -> RequestKey {
        *self.key.get_or_init(RequestKey::random)
    }

    /// Makes the entry, and returns once it is on disk.
    async fn begin(&self, trace: Trace) -> Result<(), JournalError> {
        self.key.get_or_init(|| trace.key);
        let subject = self.subject.clone();
        let begun = self.journal.worker.run(|view| view.begin(subject, trace));
        let word = (begun.await?).map_err(|error| JournalError::Failed(error.to_string()))?;
        self.word.get_or_init(|| word);
        Ok(())
    }

    fn change(&self, change: Change) -> impl Future<Output = Result<(), JournalError>> + use<> {
        let key = self.key.get().copied();
        let job = move |view: &mut JournalView| drop(key.map(|key| view.change(key, None, change)));
        self.journal.worker.run(job)
    }
}

/// A create that gave up on its first write sent nothing, but that write may still land.
impl Drop for EntryHandle<'_> {
    fn drop(&mut self) {
        if self.key.get().is_some() && self.word.get().is_none() {
            drop(self.change(Change::End));
        }
    }
}

pub(crate) struct Recorder<'a> {
    handle: &'a EntryHandle<'a>,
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
        let mut trace = Trace::of(&host::erase(record, value), self.ty);
        let handle = self.handle;
        let (has_begun, is_finished) = (handle.word.get().is_some(), record.unfinished().is_none());
        let change = match &handle.subject {
            Subject::Create(_) if !has_begun => return Ok(handle.begin(trace).await?),
            Subject::Create(_) if record.unfinished() == Some(Op::Create) => {
                Change::Learn(Box::new(trace))
            }
            // A finished create is not stored as one, so that picking it up still runs `finish`.
            Subject::Create(_) => {
                drop(handle.change(Change::Finish(Box::new(trace))));
                return Ok(());
            }
            Subject::Rename(from) => {
                trace.key = handle.rename_key();
                let is_in_place = trace.id == from.id && trace.tentative_id.is_none();
                match is_in_place {
                    true if !has_begun => return Ok(()),
                    false if !has_begun => return Ok(handle.begin(trace).await?),
                    true if is_finished => Change::End,
                    _ => Change::Learn(Box::new(trace)),
                }
            }
        };
        let written = handle.change(change);
        match need {
            // The write is queued and not awaited. It is still needed, since a poll may be the
            // first to show that the object has a secret.
            Need::CanWait => drop(written),
            Need::MustLand if record.id().is_some() => drop(timeout(self.patience, written).await),
            Need::MustLand => written.await?,
        }
        Ok(())
    }

    async fn remove(&self, _: &Record<Id, State>) -> Result<(), BoxError> {
        let _ = timeout(self.patience, self.handle.change(Change::End)).await;
        Ok(())
    }
}
