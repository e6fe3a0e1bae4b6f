//! Brings what the API shows into state: refresh and import.

use crudline::{Condition, Op};

use super::driver::{Observed, Work};
use super::notes::{self, Notes};
use super::{ID, Live};
use crate::diagnostic::Diagnostic;
use crate::explain::{self, Kept};
use crate::schema::{Field, Role, compare, object};
use crate::secrets;
use crate::value::Value;

impl Live<'_> {
    /// The new state, which is null once absence is established.
    pub async fn refresh(
        &self,
        stored: &Value,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<Value, Diagnostic> {
        let limits = self.limits.for_object(stored);
        let outcome = self.lifecycle.run(Work::Read { stored }, &limits).await?;
        let state = match &outcome.object {
            Some(object) => self.absorb(stored, object)?,
            None => stored.clone(),
        };
        if let Some(failure) = outcome.failure {
            return Err(explain::failure(
                &self.schema.name,
                &failure,
                &limits,
                Kept::Unchanged,
            ));
        }
        match outcome.object {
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
        let unread = |field: &Field| field.role != Role::Computed && field.may_be_omitted();
        let imported = self.schema.arguments().any(|field| {
            (field.replace || field.ty.any_field(|inner| inner.replace))
                && (unread(field) || field.ty.any_field(unread))
        });
        if let Some(object) = &outcome.object {
            let notes = Notes {
                imported,
                ..Notes::new(&object.id, &object.progress)
            };
            blank.set(notes::ATTRIBUTE, notes.to_value());
        }

        let state = outcome
            .object
            .map(|object| self.absorb(&blank, &object))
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

    /// `stored`, brought up to date with a record.
    pub(super) fn absorb(&self, stored: &Value, object: &Observed) -> Result<Value, Diagnostic> {
        let mut state = match self.seen(object)? {
            Value::Null => stored.clone(),
            seen => compare::refresh(&self.schema.ty, stored, &seen),
        };
        if state.get(ID).is_null() {
            state.set(ID, object.id.as_str().into());
        }

        let before = Notes::of(stored)?;
        let unfinished = object.progress.unfinished();
        // Otherwise there is nothing new to remember, and a rewrite could only show as drift.
        if unfinished.is_some() || before.unfinished().is_some() {
            let failed = unfinished == Some(Op::Create)
                && matches!(object.condition, Some(Condition::Failed(_)));
            let notes = Notes {
                progress: Some(object.progress.clone()),
                failed,
                ..before
            };
            state.set(notes::ATTRIBUTE, notes.to_value());
        }
        Ok(self.schema.tidy(state))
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
