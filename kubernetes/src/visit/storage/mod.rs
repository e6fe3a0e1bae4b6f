//! Writes a record to the output Secret, the status and the backup, in that order.

mod draft;
mod late;

use std::sync::Arc;

use crudline::host::Need;
use crudline::{Condition, RequestKey};
use crudline_schema::Value;
use crudline_schema::host::{Role, secrets};

use self::draft::Draft;
use super::fence;
use super::output::Output;
use super::writer::{TRIES, Writer};
use crate::api::{ApiError, Lane};
use crate::catalog::Kind;
use crate::conditions::{self, Verdict};
use crate::driver::FullRecord;
use crate::object::Status;
use crate::problem::{Problem, Setback};
use crate::stored::{Entry, PublicRecord};
use crate::values::results;

pub(super) struct Storage {
    kind: Arc<Kind>,
    /// The generation that the visit acts on, whatever later reads show.
    generation: i64,
    pub writer: Writer,
    /// None if the kind has no sensitive results, or the visit has no use for them.
    pub output: Option<Output>,
    /// Why the last write of the output Secret was refused.
    pub refusal: Option<Problem>,
    pub account: Option<String>,
    pub observed: bool,
    /// The last state, for the fields that are kept when the API leaves them out.
    last_state: Option<(RequestKey, Value)>,
    /// The key whose ID is known to be stored.
    identified: Option<RequestKey>,
    /// A write that had to land has not.
    is_behind: bool,
}

impl Storage {
    pub fn new(kind: Arc<Kind>, writer: Writer) -> Self {
        let entry = writer.entry().unwrap_or_default();
        Self {
            kind,
            generation: writer.object.metadata.generation,
            identified: writer
                .record()
                .filter(|record| record.id().is_some())
                .map(|record| record.key()),
            writer,
            output: None,
            refusal: None,
            account: entry.account,
            observed: entry.observed,
            last_state: None,
            is_behind: false,
        }
    }

    /// The stored record, with the secrets of its state.
    pub fn load(&mut self, entry: &Entry) -> Result<FullRecord, Problem> {
        let record = draft::put_together(&self.kind, entry, self.output.as_ref())?;
        if let Some(state) = record.state() {
            if let Some(output) = &mut self.output {
                output.in_state = results::outputs(&self.kind.state, state)
                    .into_keys()
                    .collect();
            }
            self.last_state = Some((record.key(), state.clone()));
        }
        Ok(record)
    }

    fn draft(&mut self, record: &FullRecord) -> Draft {
        let earlier = self
            .last_state
            .take()
            .filter(|(key, _)| *key == record.key());
        let mut draft = Draft::new(&self.kind, record, earlier.map(|(_, state)| state));
        draft.entry.account.clone_from(&self.account);
        draft.entry.observed = self.observed;
        self.last_state = draft.state.clone().map(|state| (record.key(), state));
        draft
    }

    /// Takes a write from the runtime. One that can wait is left to the end of the visit, unless
    /// `Ready` would stay true of an object that is changing.
    pub async fn keep_up(&mut self, record: &FullRecord, need: Need) -> Result<(), Setback> {
        self.is_behind |= need == Need::MustLand;
        let is_no_longer_ready = record.condition() == Some(&Condition::Pending)
            && conditions::is_ready(&self.writer.object.status.conditions);
        if self.is_behind || self.writer.must_write || is_no_longer_ready {
            return self.save(record, &Verdict::UnderWay, Lane::Urgent).await;
        }
        // The runtime can't know that a read has shown a secret for the only time.
        self.writer.check_standing()?;
        let mut draft = self.draft(record);
        self.write_outputs(&mut draft, true).await
    }

    /// The Secret comes first, so that a stored ID is never without its one-time secret.
    pub async fn save(
        &mut self,
        record: &FullRecord,
        verdict: &Verdict,
        lane: Lane,
    ) -> Result<(), Setback> {
        self.writer.check_standing()?;
        let mut draft = self.draft(record);
        self.write_outputs(&mut draft, true).await?;
        if let Some(stored) = self.writer.record().filter(|_| !self.writer.must_write)
            && fence::is_repeat(&stored, &draft.record)
        {
            draft.entry.record = self.writer.entry().unwrap_or_default().record;
        }
        let verdict = match (&self.refusal, verdict) {
            (Some(refusal), Verdict::Done) => &Verdict::Stuck(refusal.clone()),
            _ => verdict,
        };
        let generation = self.generation;
        let change = |status: &mut Status| {
            Draft::apply(Some(&draft), status);
            conditions::report(
                &mut status.conditions,
                generation,
                Some(&draft.record),
                verdict,
            );
        };
        self.writer.change_status(lane, &change).await?;
        self.identified = record.id().map(|_| record.key());
        self.is_behind = false;
        self.writer.protect(lane).await?;
        if let Some(output) = &mut self.output {
            output.delete_former(&draft.record).await?;
        }
        self.writer.check_standing()
    }

    /// A Secret that can't be written must not cost the ID too, so a refusal is only noted.
    async fn write_outputs(&mut self, draft: &mut Draft, is_fenced: bool) -> Result<(), Setback> {
        let Some(output) = &mut self.output else {
            return Ok(());
        };
        for _ in 0..TRIES {
            self.refusal = match output
                .write(&draft.record, &draft.entry, &draft.outputs)
                .await
            {
                Ok(()) => None,
                Err(Setback::Problem(problem)) => Some(problem),
                Err(Setback::Api(ApiError::Conflict)) if is_fenced => {
                    // The Secret is read first. If a new leader wrote it, the object then shows that.
                    output.reread().await?;
                    self.writer.reread().await?;
                    self.writer.check_standing()?;
                    continue;
                }
                Err(setback) => return Err(setback),
            };
            draft.entry.secret = output.name_for(&draft.record);
            return Ok(());
        }
        Err(ApiError::Conflict.into())
    }

    /// Leaves no record. The Secret goes first, or a crash would leave it with nothing to name it.
    pub async fn remove(
        &mut self,
        last: Option<&FullRecord>,
        verdict: &Verdict,
        lane: Lane,
    ) -> Result<(), Setback> {
        self.writer.check_standing()?;
        // An object that is retained needs its secrets still.
        let is_gone = last.is_some_and(|last| last.condition() == Some(&Condition::Gone));
        if let (true, Some(output), Some(stored)) =
            (is_gone, &mut self.output, self.writer.record())
        {
            output.delete(&stored).await?;
        }
        (self.refusal, self.observed) = (None, false);
        let (generation, had_entry) = (
            self.generation,
            self.writer.entry().is_some() || self.writer.must_write,
        );
        let change = |status: &mut Status| {
            if had_entry {
                Draft::apply(None, status);
            }
            conditions::report(&mut status.conditions, generation, None, verdict);
        };
        self.writer.change_status(lane, &change).await?;
        self.is_behind = false;
        Ok(())
    }

    /// Changes the conditions, and leaves the record as it is.
    pub async fn report(&mut self, verdict: &Verdict) -> Result<(), Setback> {
        let (generation, record) = (self.generation, self.writer.record());
        let change = |status: &mut Status| {
            conditions::report(&mut status.conditions, generation, record.as_ref(), verdict)
        };
        self.writer.change_status(Lane::Background, &change).await?;
        self.writer.protect(Lane::Background).await
    }

    /// Whether the kind has secrets that the API issues, and the last state has none of them.
    pub fn lacks_issued_secrets(&self) -> bool {
        let ty = &self.kind.arguments;
        ty.any_field(|field| field.sensitive && field.role == Role::Computed)
            && self
                .last_state
                .as_ref()
                .is_none_or(|(_, state)| secrets::issued(ty, state).is_empty())
    }

    /// Whether memory has something that no read could give again: an ID, a secret, or that a
    /// create which the status has in doubt was never sent.
    pub fn would_lose(&self, record: Option<&FullRecord>) -> bool {
        let stored = self.writer.record();
        let has_unsaved_secret = self.refusal.is_none()
            && self
                .output
                .as_ref()
                .is_some_and(|output| output.unsaved.is_some());
        match (
            stored.as_ref().and_then(PublicRecord::id),
            record.and_then(FullRecord::id),
        ) {
            (stored, Some(id)) => stored != Some(id) || has_unsaved_secret,
            (Some(_), None) => false,
            (None, None) => self.is_behind || (stored.is_some() && record.is_none()),
        }
    }
}
