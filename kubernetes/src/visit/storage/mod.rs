//! Writes a record to the output Secret, the status and the backup, in that order.

mod draft;
mod late;

use std::collections::BTreeSet;
use std::sync::Arc;

use crudline::host::Need;
use crudline::{Condition, FailureKind, RequestKey};
use crudline_schema::Value;

use self::draft::Draft;
pub(super) use self::draft::put_together;
use super::comparison::Comparison;
use super::output::Output;
use super::writer::{TRIES, Writer};
use super::{fence, gone};
use crate::api::{ApiError, Lane};
use crate::catalog::{Catalog, Kind};
use crate::conditions::{self, Verdict};
use crate::driver::FullRecord;
use crate::object::Status;
use crate::problem::{Problem, Reason, VisitError};
use crate::stored::{Entry, PublicRecord, SpecDigest};
use crate::values::fixed::FixedArguments;
use crate::values::results;

pub(super) struct Storage {
    kind: Arc<Kind>,
    /// The generation that the visit acts on, whatever later reads show.
    generation: i64,
    pub writer: Writer,
    /// None if the kind has no sensitive results, or the visit has no use for them.
    pub output: Option<Output>,
    /// Why the last write of the output Secret was refused.
    refusal: Option<Problem>,
    pub observed: bool,
    /// The last state, for the fields that are kept when the API leaves them out.
    last_state: Option<(RequestKey, Value)>,
    /// The key whose ID is known to be stored.
    identified: Option<RequestKey>,
    /// A write that the runtime required has not been stored.
    is_behind: bool,
    pub fixed: FixedArguments,
    pub spec: Option<SpecDigest>,
    /// As the entry had it, until the visit begins its `comparison`.
    pub agreement: Option<String>,
    pub comparison: Option<Comparison>,
    /// Keys that the output Secret has lost, and that no read has given again.
    lost: BTreeSet<String>,
    /// The largest state that the resource can hold.
    room: usize,
    pub is_state_left_out: bool,
    /// Whether the record of an object that is gone stays, with its Secret.
    pub keeps_gone: bool,
    /// That record, once the runtime has let go of it.
    pub gone: Option<FullRecord>,
    /// Why the call that is under way keeps failing.
    pub failing: Option<Problem>,
}

impl Storage {
    pub fn new(catalog: &Catalog, kind: Arc<Kind>, writer: Writer) -> Self {
        let entry = writer.entry().unwrap_or_default();
        Self {
            kind,
            generation: writer.object.metadata.generation,
            identified: writer
                .record()
                .filter(|record| record.id().is_some())
                .map(|record| record.key()),
            room: draft::room_for_state(&writer.object, catalog),
            writer,
            output: None,
            refusal: None,
            observed: entry.observed,
            last_state: None,
            is_behind: false,
            fixed: entry.fixed,
            spec: entry.spec,
            agreement: entry.agreement,
            comparison: None,
            lost: BTreeSet::new(),
            is_state_left_out: false,
            keeps_gone: true,
            gone: None,
            failing: None,
        }
    }

    /// The stored record, with the secrets of its state.
    pub fn load(&mut self, entry: &Entry) -> Result<FullRecord, Problem> {
        let record = draft::put_together(&self.kind, entry, self.output.as_ref())?;
        if let Some(output) = &self.output {
            let held = output.values_for(&entry.open()?);
            self.lost.clone_from(&entry.issued);
            self.lost
                .retain(|key| held.is_none_or(|held| !held.contains_key(key)));
        }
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
        let mut draft = Draft::new(
            &self.kind,
            record,
            earlier.map(|(_, state)| state),
            self.room,
        );
        self.is_state_left_out = draft.state.is_some() && draft.record.state().is_none();
        draft.entry.fixed.clone_from(&self.fixed);
        draft.entry.observed = self.observed;
        draft.entry.spec.clone_from(&self.spec);
        draft.entry.agreement = match &self.comparison {
            Some(comparison) => comparison.to_store(record),
            None => self.agreement.clone(),
        };
        self.last_state = draft.state.clone().map(|state| (record.key(), state));
        draft
    }

    /// Takes a write from the runtime. One that can wait is left to the end of the visit, unless
    /// `Ready` would stay true of an object that is changing.
    pub async fn keep_up(&mut self, record: &FullRecord, need: Need) -> Result<(), VisitError> {
        self.is_behind |= need == Need::MustLand;
        let is_no_longer_ready = record.condition() == Some(&Condition::Pending)
            && conditions::is_ready(&self.writer.object.status.conditions);
        if self.is_behind || self.writer.must_write || is_no_longer_ready {
            self.save(record, &self.under_way(), Lane::Urgent).await?;
            // After a restore without the key's backup, the create would be sent again.
            let is_to_be_sent =
                record.progress().is_in_doubt() && !self.writer.object.metadata.is_deleting();
            return match self
                .writer
                .refusal
                .clone()
                .filter(|_| is_to_be_sent && record.id().is_none())
            {
                Some(refusal) => Err(refusal.into()),
                None => Ok(()),
            };
        }
        // The runtime can't know that a read has shown a secret for the only time.
        self.writer.check_ownership()?;
        let mut draft = self.draft(record);
        self.write_outputs(&mut draft, true).await
    }

    /// What the conditions are to say while the work goes on.
    pub fn under_way(&self) -> Verdict {
        self.failing
            .clone()
            .map_or(Verdict::UnderWay, Verdict::Stuck)
    }

    /// What is wrong with the stored parts, however well the work has gone.
    pub fn flaw(&self) -> Option<Problem> {
        let loss = (!self.lost.is_empty()).then(|| {
            Reason::Failure(FailureKind::SecretLost).because(format!(
                "The output Secret has lost {}, which the API doesn't show again. Restore the \
                 Secret, or delete this resource and apply it again.",
                Vec::from_iter(self.lost.iter().cloned()).join(", ")
            ))
        });
        self.refusal
            .clone()
            .or(loss)
            .or(self.writer.refusal.clone())
    }

    /// The Secret comes first, so that a stored ID is never without its one-time secret.
    pub async fn save(
        &mut self,
        record: &FullRecord,
        verdict: &Verdict,
        lane: Lane,
    ) -> Result<(), VisitError> {
        self.writer.check_ownership()?;
        let mut draft = self.draft(record);
        self.write_outputs(&mut draft, true).await?;
        if let Some(stored) = self.writer.record().filter(|_| !self.writer.must_write)
            && fence::is_repeat(&stored, &draft.record)
        {
            let entry = self.writer.entry().unwrap_or_default();
            (draft.entry.record, draft.entry.account) = (entry.record, entry.account);
        }
        let verdict = match (self.flaw(), verdict) {
            (Some(flaw), Verdict::Done) => &Verdict::Stuck(flaw),
            _ => verdict,
        };
        let generation = self.generation;
        let change = |status: &mut Status| {
            Draft::apply(Some(&draft), status);
            status.report(generation, Some(&draft.record), verdict);
        };
        self.writer.change_status(lane, &change).await?;
        self.identified = record.id().map(|_| record.key());
        self.is_behind = false;
        self.writer.protect(lane).await?;
        if let Some(output) = &mut self.output {
            output.delete_former(&draft.record).await?;
        }
        self.writer.check_ownership()
    }

    /// A Secret that can't be written must not cost the ID too, so a refusal is only noted.
    async fn write_outputs(
        &mut self,
        draft: &mut Draft,
        is_fenced: bool,
    ) -> Result<(), VisitError> {
        let Some(output) = &mut self.output else {
            return Ok(());
        };
        for _ in 0..TRIES {
            self.refusal = match output
                .write(&draft.record, &draft.entry, &draft.outputs)
                .await
            {
                Ok(()) => None,
                Err(VisitError::Problem(problem)) => Some(problem),
                Err(VisitError::Api(ApiError::Conflict)) if is_fenced => {
                    // The Secret is read first. If a new leader wrote it, the object then shows that.
                    output.reread().await?;
                    self.writer.reread().await?;
                    self.writer.check_ownership()?;
                    continue;
                }
                Err(visit_error) => return Err(visit_error),
            };
            draft.entry.secret = output.name_for(&draft.record);
            let held = output.values_for(&draft.record);
            self.lost
                .retain(|key| held.is_none_or(|held| !held.contains_key(key)));
            let keys = held.into_iter().flat_map(|held| held.keys());
            let issued = keys.filter(|key| results::is_issued(&self.kind.arguments, key));
            draft.entry.issued = issued.chain(&self.lost).cloned().collect();
            return Ok(());
        }
        Err(ApiError::Conflict.into())
    }

    /// Leaves no record, unless it [keeps](Self::keeps_gone) that of an object that is gone. The
    /// Secret goes first, or a crash would leave it with nothing to name it.
    pub async fn remove(
        &mut self,
        last: Option<&FullRecord>,
        verdict: &Verdict,
        lane: Lane,
    ) -> Result<(), VisitError> {
        self.writer.check_ownership()?;
        let is_gone = last.is_some_and(gone::is_gone);
        if let Some(last) = last.filter(|last| is_gone && self.keeps_gone && last.id().is_some()) {
            // The Secret holds what the state has, so the state must stay too.
            let last = match &self.last_state {
                Some((_, state)) => last.clone().with_state(state.clone()),
                None => last.clone(),
            };
            self.gone = Some(last.clone());
            return self.save(&last, verdict, lane).await;
        }
        // An object that is retained needs its secrets still.
        if let (true, Some(output), Some(stored)) =
            (is_gone, &mut self.output, self.writer.record())
        {
            output.delete(&stored).await?;
        }
        (self.refusal, self.observed) = (None, false);
        self.lost.clear();
        let (generation, had_entry) = (
            self.generation,
            self.writer.entry().is_some() || self.writer.must_write,
        );
        let change = |status: &mut Status| {
            if had_entry {
                Draft::apply(None, status);
            }
            status.report(generation, None, verdict);
        };
        self.writer.change_status(lane, &change).await?;
        self.is_behind = false;
        Ok(())
    }

    /// Changes the conditions, and leaves the record as it is.
    pub async fn report(&mut self, verdict: &Verdict, lane: Lane) -> Result<(), VisitError> {
        let (generation, record) = (self.generation, self.writer.record());
        let change = |status: &mut Status| status.report(generation, record.as_ref(), verdict);
        self.writer.change_status(lane, &change).await?;
        self.writer.protect(lane).await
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
