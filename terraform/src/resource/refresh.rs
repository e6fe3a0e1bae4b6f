//! Brings what the API shows into state: refresh and import.

use crudline::{Condition, Progress};
use tokio::time::{Instant, sleep_until};

use super::lifecycle::Work;
use super::metadata::{self, Metadata};
use super::outcome::{Observed, Outcome};
use super::{ID, Instance, Live};
use crate::diagnostic::Diagnostic;
use crate::explain::{self, Kept};
use crate::schema::agreement::Write;
use crate::schema::{compare, object};
use crate::secrets;
use crate::timeouts::Limits;
use crate::value::Value;

/// How often a refresh reads again, at most, while it may be seeing the past.
const READS_WHILE_LAGGING: u32 = 10;

impl Instance<'_> {
    /// The new state, which is null once absence is established.
    pub async fn refresh(
        &self,
        stored: &Value,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<Value, Diagnostic> {
        let stored = &self.follow_renames(stored, warnings).await?;
        let limits = self.limits.for_object(stored);
        let outcome = self.read_past_lag(stored, &limits).await?;
        let state = self.absorb_outcome(stored, &outcome)?;
        if let Some(failure) = outcome.failure {
            return Err(explain::failure(
                &self.schema.name,
                &failure,
                &limits,
                Kept::Unchanged,
            ));
        }
        match outcome.object {
            None if outcome.made_nothing() => {
                warnings.push(explain::never_made(&self.schema.name));
                return Ok(Value::Null);
            }
            Some(Observed {
                condition: Some(Condition::Gone),
                id,
                ..
            }) => {
                warnings.push(explain::dropped(&self.schema.name, &id));
                return Ok(Value::Null);
            }
            Some(Observed {
                condition: Some(Condition::Failed(reason)),
                id,
                ..
            }) => {
                warnings.push(explain::failed_object(&self.schema.name, &id, &reason));
            }
            _ => {}
        }
        Ok(state)
    }

    /// Soon after a write, a read may still show the old values. Taken for drift, they would make
    /// a change back to them look applied. So only a read after `consistency` may differ from state.
    async fn read_past_lag(&self, stored: &Value, limits: &Limits) -> Result<Outcome, Diagnostic> {
        let consistency = self.schema.consistency;
        let lag_ends = Instant::now() + self.private().lag_left(consistency);
        loop {
            let began = Instant::now();
            let outcome = self.lifecycle.run(Work::Read { stored }, limits).await?;
            let may_lag = began < lag_ends && outcome.failure.is_none();
            let is_ready = |object: &&Observed| object.condition == Some(Condition::Ready);
            let Some(object) = outcome.object.as_ref().filter(|it| may_lag && is_ready(it)) else {
                return Ok(outcome);
            };
            let seen = self.seen(object)?;
            if self
                .memory()
                .differences(&self.schema.ty, stored, &seen)
                .is_empty()
            {
                return Ok(outcome);
            }
            let next = lag_ends.min(began + consistency / READS_WHILE_LAGGING);
            limits.stop.run_until_cancelled(sleep_until(next)).await;
        }
    }

    /// `stored`, brought up to date with whatever a read or a delete has left.
    pub(super) fn absorb_outcome(
        &self,
        stored: &Value,
        outcome: &Outcome,
    ) -> Result<Value, Diagnostic> {
        if let Some(object) = &outcome.object {
            return self.absorb(stored, object);
        }
        let mut state = stored.clone();
        if let Some(object) = &outcome.unidentified {
            state.set(metadata::ATTRIBUTE, Metadata::without_id(object).to_value());
        }
        Ok(state)
    }

    /// `stored`, brought up to date with a record that has an ID.
    fn absorb(&self, stored: &Value, object: &Observed) -> Result<Value, Diagnostic> {
        let (ty, seen) = (&self.schema.ty, self.seen(object)?);
        self.note_state_before_update(object);
        let mut state = stored.clone();
        if !seen.is_null() {
            let memory = &mut self.private().memory;
            if !Metadata::of(stored)?.is_adopted() {
                memory.vouch_for(ty, stored, &seen);
            }
            state = memory.read(ty, stored, &seen);
        }
        Ok(self.schema.tidy(self.with_metadata(state, stored, object)?))
    }

    /// Learns from a write of `sent`, however it has ended, and gives its last state in the user's
    /// spelling, or null.
    pub(super) fn learn(
        &self,
        sent: &Value,
        write: &Write,
        outcome: &Outcome,
    ) -> Result<Value, Diagnostic> {
        let seen = outcome.object.as_ref().map(|object| self.seen(object));
        let (seen, mut private) = (seen.transpose()?.unwrap_or_default(), self.private());
        private.memory = match outcome.failure {
            Some(_) => write.unfinished(&seen),
            None => {
                private.note_write();
                write.succeeded(&seen)
            }
        };
        Ok(private.memory.as_written(&self.schema.ty, sent, &seen))
    }

    /// `stored`, brought up to date with whatever a write of `sent` has left.
    pub(super) fn absorb_write(
        &self,
        stored: &Value,
        sent: &Value,
        write: &Write,
        outcome: &Outcome,
    ) -> Result<Value, Diagnostic> {
        let (ty, seen) = (&self.schema.ty, self.learn(sent, write, outcome)?);
        let Some(object) = &outcome.object else {
            return self.absorb_outcome(stored, outcome);
        };
        self.note_state_before_update(object);
        let state = match &outcome.failure {
            _ if seen.is_null() => stored.clone(),
            // Set members that look alike all stay, as they may stand for planned ones that differ
            // in what the API omits.
            None => compare::refresh(ty, stored, &seen),
            // What the write didn't reach is still spelt as after the one before.
            Some(_) => {
                let seen = self.memory().as_written(ty, stored, &seen);
                self.schema.tidy(compare::refresh(ty, stored, &seen))
            }
        };
        self.with_metadata(state, stored, object)
    }
}

impl Live<'_> {
    /// `state` with the ID and the metadata that follows from `stored` and the record.
    fn with_metadata(
        &self,
        mut state: Value,
        stored: &Value,
        object: &Observed,
    ) -> Result<Value, Diagnostic> {
        let is_seen = !object.state.is_null();
        let mut metadata = Metadata::of(stored)?;
        let renamed = metadata::id_of(stored).as_ref() != Some(&object.id);
        if renamed {
            state.set(ID, object.id.as_str().into());
            metadata.exact_id = Metadata::new(object).exact_id;
        }
        let failed = (self.schema.replace_failed || metadata::is_still_creating(&object.progress))
            && matches!(object.condition, Some(Condition::Failed(_)));
        // Otherwise there is nothing new to remember, and a rewrite could only show as drift.
        let at_work = renamed
            || object.progress.place() != metadata.progress.as_ref().and_then(Progress::place)
            || object.progress.unfinished().is_some()
            || metadata.unfinished().is_some()
            || metadata.tentative_id != object.tentative_id
            || (object.condition.is_some() && metadata.failed != failed);
        if at_work {
            metadata.progress = Some(object.progress.clone());
            metadata.tentative_id.clone_from(&object.tentative_id);
            metadata.failed = failed;
        }
        if at_work || (is_seen && metadata.state_id != object.state_id) {
            metadata.state_id = object
                .state_id
                .clone()
                .or(metadata.state_id.filter(|_| !is_seen));
            state.set(metadata::ATTRIBUTE, metadata.to_value());
        }
        Ok(state)
    }

    pub async fn import(&self, id: &str) -> Result<Value, Diagnostic> {
        let outcome = self
            .lifecycle
            .run(Work::Import { id: id.trim() }, self.limits)
            .await?;
        if let Some(object) = &outcome.object {
            self.journal.imported(&self.schema.name, &object.id).await;
        }
        let mut blank = object(self.schema.ty.fields(), |_| Value::Null);
        if let Some(object) = &outcome.object {
            let metadata = Metadata {
                imported: self.schema.may_omit_what_replaces(),
                ..Metadata::new(object)
            };
            blank.set(metadata::ATTRIBUTE, metadata.to_value());
        }

        let state = outcome
            .object
            .map(|object| {
                let mut state = match self.seen(&object)? {
                    Value::Null => blank.clone(),
                    seen => compare::refresh(&self.schema.ty, &Value::Null, &seen),
                };
                self.schema.fill_from_id(&mut state, &object.id);
                state.set(metadata::ATTRIBUTE, blank.get(metadata::ATTRIBUTE).clone());
                let state = self.with_metadata(state, &blank, &object)?;
                Ok::<_, Diagnostic>(self.schema.tidy(state))
            })
            .transpose()?;
        match outcome.failure {
            Some(failure) => Err(explain::failure(
                &self.schema.name,
                &failure,
                self.limits,
                Kept::Unimported,
            )),
            None => Ok(state.unwrap_or_default()),
        }
    }

    /// A record's state as an object of the whole schema, or null.
    pub(super) fn seen(&self, object: &Observed) -> Result<Value, Diagnostic> {
        let seen = self
            .schema
            .ty
            .conform_reported(object.state.clone())
            .map_err(explain::unfit_state)?;
        secrets::learn(&self.schema.ty, &seen);
        Ok(seen)
    }
}
