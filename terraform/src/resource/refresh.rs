//! Brings what the API shows into state: refresh and import.

use crudline::Condition;

use super::lifecycle::Work;
use super::notes::{self, Notes};
use super::outcome::{Observed, Outcome};
use super::{ID, Instance, Live};
use crate::diagnostic::Diagnostic;
use crate::explain::{self, Kept};
use crate::schema::{compare, object};
use crate::secrets;
use crate::value::Value;

impl Instance<'_> {
    /// The new state, which is null once absence is established.
    pub async fn refresh(
        &self,
        stored: &Value,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<Value, Diagnostic> {
        let (limits, known) = (self.limits.for_object(stored), self.memory.get());
        let outcome = self.lifecycle.run(Work::Read { stored }, &limits).await?;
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
                return Ok(Value::Null);
            }
            Some(Observed {
                condition: Some(Condition::Gone),
                ..
            }) => return Ok(Value::Null),
            Some(Observed {
                condition: Some(Condition::Failed(reason)),
                id,
                ..
            }) => {
                warnings.push(explain::failed_object(&self.schema.name, &id, &reason));
            }
            _ => {}
        }
        warnings.extend(self.schema.new_echoes(&known, &self.memory.get()));
        Ok(state)
    }

    /// `stored`, brought up to date with whatever an operation has left.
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
            state.set(notes::ATTRIBUTE, Notes::without_id(object).to_value());
        }
        Ok(state)
    }

    /// `stored`, brought up to date with a record that has an ID.
    pub(super) fn absorb(&self, stored: &Value, object: &Observed) -> Result<Value, Diagnostic> {
        let notes = Notes::of(stored)?;
        let seen = if notes.is_creating() && !notes.is_adopted() {
            self.seen_after_create(object)?
        } else {
            self.memory
                .get()
                .as_written(&self.schema.ty, &self.seen(object)?)
        };
        Ok(self.schema.tidy(self.absorb_as(stored, object, &seen)?))
    }

    /// The same, given the record's state in the user's spelling. Set members that look alike
    /// all stay, as they may stand for planned ones that differ in what the API omits.
    pub(super) fn absorb_as(
        &self,
        stored: &Value,
        object: &Observed,
        seen: &Value,
    ) -> Result<Value, Diagnostic> {
        let mut state = match seen {
            Value::Null => stored.clone(),
            seen => compare::refresh(&self.schema.ty, stored, seen),
        };
        let mut notes = Notes::of(stored)?;
        let renamed = notes::id_of(stored).as_ref() != Some(&object.id);
        if renamed {
            state.set(ID, object.id.as_str().into());
            notes.exact_id = Notes::new(object).exact_id;
        }
        let failed = (self.schema.replace_failed || notes::is_still_creating(&object.progress))
            && matches!(object.condition, Some(Condition::Failed(_)));
        // Otherwise there is nothing new to remember, and a rewrite could only show as drift.
        let at_work = renamed
            || object.progress.unfinished().is_some()
            || notes.unfinished().is_some()
            || notes.tentative_id != object.tentative_id
            || (object.condition.is_some() && notes.failed != failed);
        if at_work {
            notes.progress = Some(object.progress.clone());
            notes.tentative_id.clone_from(&object.tentative_id);
            notes.failed = failed;
        }
        if at_work || (!seen.is_null() && notes.state_id != object.state_id) {
            notes.state_id = object
                .state_id
                .clone()
                .or(notes.state_id.filter(|_| seen.is_null()));
            state.set(notes::ATTRIBUTE, notes.to_value());
        }
        Ok(state)
    }

    /// A record's state in the user's spelling. A new object has no earlier values for a read to
    /// lag behind, so whatever text differs is remembered as an echo.
    pub(super) fn seen_after_create(&self, object: &Observed) -> Result<Value, Diagnostic> {
        let (ty, seen, earlier) = (&self.schema.ty, self.seen(object)?, self.memory.get());
        if seen.is_null() {
            return Ok(seen);
        }
        let echoes = earlier.learn(ty, earlier.written.clone(), &seen, |_| true);
        let respelt = echoes.as_written(ty, &seen);
        self.memory.set(echoes);
        Ok(respelt)
    }
}

impl Live<'_> {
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
            let notes = Notes {
                imported: self.schema.may_omit_what_replaces(),
                ..Notes::new(object)
            };
            blank.set(notes::ATTRIBUTE, notes.to_value());
        }

        let state = outcome
            .object
            .map(|object| self.instance(&[]).absorb(&blank, &object))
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
