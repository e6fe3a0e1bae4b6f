//! Carries a plan out, and decides what state holds afterwards.

use crudline::{Failure, Phase};
use tokio_util::sync::CancellationToken;

use super::Live;
use super::driver::Work;
use super::notes::{self, Notes};
use crate::diagnostic::Diagnostic;
use crate::explain::{self, Kept};
use crate::schema::compare;
use crate::timeouts;
use crate::value::Value;

impl Live<'_> {
    /// Changes `state` from the prior state to what must be stored, error or not. `hung_up` says
    /// that core will never get the reply.
    pub async fn apply(
        &self,
        state: &mut Value,
        planned: &Value,
        config: &Value,
        hung_up: &CancellationToken,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<(), Diagnostic> {
        match (state.is_null(), planned.is_null()) {
            (true, true) => Ok(()),
            (true, false) => self.create(state, planned, config, hung_up, warnings).await,
            (false, false) => self.update(state, planned, config, warnings).await,
            (false, true) => self.delete(state).await,
        }
    }

    async fn update(
        &self,
        state: &mut Value,
        planned: &Value,
        config: &Value,
        warnings: &mut Vec<Diagnostic>,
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

        let notes = Notes::of(state)?;
        if notes.is_creating() {
            let stored = &state.clone();
            let resume = Work::Resume {
                stored,
                planned: &spec,
            };
            match self.attempt(state, resume).await? {
                // Without an error, core would store the changed arguments as if they were applied.
                Some(failure) if !updating && timeouts::is_tolerated(planned, &failure) => {
                    warnings.push(explain::unfinished(&self.schema.name, &failure));
                }
                failure if notes.is_adopted() => self.verdict(state, failure, Kept::Observed)?,
                failure => self.verdict(state, failure, Kept::Unfinished)?,
            }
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
        let failure = self.attempt(state, Work::Delete { stored }).await?;
        // Nothing was sent, so if the object is kept after all, its create is still to be finished.
        if failure.as_ref().map(Failure::phase) == Some(Phase::AwaitingEarlierOperation) {
            state.set(notes::ATTRIBUTE, stored.get(notes::ATTRIBUTE).clone());
        }
        self.verdict(state, failure, Kept::Undeleted)?;
        *state = Value::Null;
        Ok(())
    }

    async fn step(
        &self,
        state: &mut Value,
        work: Work<'_>,
        kept: Kept<'_>,
    ) -> Result<(), Diagnostic> {
        let failure = self.attempt(state, work).await?;
        self.verdict(state, failure, kept)
    }

    /// Runs one operation on a stored object, and absorbs what it observed however it ends.
    async fn attempt(
        &self,
        state: &mut Value,
        work: Work<'_>,
    ) -> Result<Option<Failure>, Diagnostic> {
        let limits = self.limits.for_object(state);
        let outcome = self.lifecycle.run(work, &limits).await?;
        if let Some(object) = &outcome.object {
            *state = self.absorb(state, object)?;
        }
        Ok(outcome.failure)
    }

    fn verdict(
        &self,
        state: &Value,
        failure: Option<Failure>,
        kept: Kept,
    ) -> Result<(), Diagnostic> {
        let limits = self.limits.for_object(state);
        failure.map_or(Ok(()), |failure| {
            Err(explain::failure(&self.schema.name, &failure, &limits, kept))
        })
    }
}
