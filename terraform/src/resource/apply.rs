//! Carries a plan out, and decides what state holds afterwards.

use crudline::Op;

use super::driver::Work;
use super::notes::{self, Notes};
use super::{ID, Live};
use crate::diagnostic::Diagnostic;
use crate::explain::{self, Kept};
use crate::schema::compare;
use crate::timeouts;
use crate::value::Value;

impl Live<'_> {
    /// Changes `state` from the prior state to what must be stored, error or not.
    pub async fn apply(
        &self,
        state: &mut Value,
        planned: &Value,
        config: &Value,
    ) -> Result<(), Diagnostic> {
        match (state.is_null(), planned.is_null()) {
            (true, true) => Ok(()),
            (true, false) => self.create(state, planned).await,
            (false, false) => self.update(state, planned, config).await,
            (false, true) => self.delete(state).await,
        }
    }

    async fn create(&self, state: &mut Value, planned: &Value) -> Result<(), Diagnostic> {
        let ty = &self.schema.ty;
        let limits = self.limits.for_object(planned);
        let outcome = self
            .lifecycle
            .run(Work::Create { planned }, &limits)
            .await?;

        let mut kept = Kept::Nothing;
        if let Some(object) = &outcome.object {
            kept = Kept::Tainted;
            let seen = self.seen(object);
            *state = compare::resolve(ty, planned, seen.as_ref().unwrap_or(&Value::Null));
            state.set(ID, object.id.as_str().into());
            let notes = Notes {
                progress: Some(object.progress.clone()),
                ..Notes::default()
            };
            state.set(notes::ATTRIBUTE, notes.to_value());
            seen?;
            if outcome.failure.is_some() {
                *state = self.absorb(state, object)?;
            }
        }
        outcome.failure.map_or(Ok(()), |failure| {
            Err(explain::failure(&self.schema.name, &failure, &limits, kept))
        })
    }

    async fn update(
        &self,
        state: &mut Value,
        planned: &Value,
        config: &Value,
    ) -> Result<(), Diagnostic> {
        let ty = &self.schema.ty;
        let wanted = self.schema.tidy(compare::resolve(ty, planned, state));
        let updating = self.schema.needs_update(state, &wanted);
        // The new timeouts hold from now on, also for the destroy that may follow a failure.
        state.set(timeouts::BLOCK, planned.get(timeouts::BLOCK).clone());

        // `ignore_changes` on an argument that an import couldn't read leaves it null in the plan.
        let mut spec = planned.clone();
        for field in self.schema.arguments().filter(|field| field.is_required()) {
            if planned.get(field.name).is_null() {
                spec.set(field.name, config.get(field.name).clone());
            }
        }

        if Notes::of(state)?.unfinished() == Some(Op::Create) {
            let stored = &state.clone();
            self.step(
                state,
                Work::Resume {
                    stored,
                    planned: &spec,
                },
                Kept::Unfinished,
            )
            .await?;
        }
        if updating {
            let stored = &state.clone();
            self.step(
                state,
                Work::Update {
                    stored,
                    planned: &spec,
                },
                Kept::Observed,
            )
            .await?;
        }

        state.set(
            notes::ATTRIBUTE,
            Notes {
                imported: false,
                ..Notes::of(state)?
            }
            .to_value(),
        );
        *state = compare::resolve(ty, planned, state);
        Ok(())
    }

    async fn delete(&self, state: &mut Value) -> Result<(), Diagnostic> {
        let stored = &state.clone();
        self.step(state, Work::Delete { stored }, Kept::Undeleted)
            .await?;
        *state = Value::Null;
        Ok(())
    }

    /// Runs one operation on a stored object, and absorbs what it observed however it ends.
    async fn step(&self, state: &mut Value, work: Work<'_>, kept: Kept) -> Result<(), Diagnostic> {
        let limits = self.limits.for_object(state);
        let outcome = self.lifecycle.run(work, &limits).await?;
        if let Some(object) = &outcome.object {
            *state = self.absorb(state, object)?;
        }
        outcome.failure.map_or(Ok(()), |failure| {
            Err(explain::failure(&self.schema.name, &failure, &limits, kept))
        })
    }
}
