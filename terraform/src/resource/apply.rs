//! Carries a plan out, and decides what state holds afterwards.

use crudline::{Failure, Op};
use tokio_util::sync::CancellationToken;

use super::lifecycle::Work;
use super::metadata::{self, Metadata};
use super::{ID, Instance, Settling};
use crate::diagnostic::Diagnostic;
use crate::explain::{self, Kept};
use crate::schema::agreement::Write;
use crate::schema::{compare, write_only};
use crate::timeouts;
use crate::value::Value;

impl Instance<'_> {
    /// Changes `state` from the prior state to what must be stored, error or not. `hung_up` says
    /// that core will never get the reply. Only `config` has the write-only arguments.
    pub async fn apply(
        &self,
        state: &mut Value,
        planned: &Value,
        config: &Value,
        hung_up: &CancellationToken,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<(), Diagnostic> {
        // A plan that skipped the refresh has the ID from before a rename that was killed.
        if !state.is_null() {
            *state = self.follow_renames(state, warnings).await?;
        }
        let applied = match (state.is_null(), planned.is_null()) {
            (true, true) => return Ok(()),
            (true, false) => self.create(state, planned, config, hung_up, warnings).await,
            (false, false) => self.change(state, planned, config, warnings).await,
            (false, true) => return self.delete(state, warnings).await,
        };
        if applied.is_ok() && Metadata::of(state)?.is_creating() {
            let id = metadata::id_of(state).unwrap_or_default();
            self.lifecycle.unfinished_create().set(id);
        }
        applied
    }

    /// Finishes a create, updates, does both, or only stores what the API needn't hear of.
    async fn change(
        &self,
        state: &mut Value,
        planned: &Value,
        config: &Value,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<(), Diagnostic> {
        let ty = &self.schema.ty;
        let public = write_only::without(ty, config);
        let mut spec = self.arguments_of(planned);
        let updating = self.schema.needs_update(state, &spec, &self.memory())?;
        // The new timeouts hold from now on, also for the destroy that may follow a failure.
        state.set(timeouts::BLOCK, planned.get(timeouts::BLOCK).clone());

        // `ignore_changes` on an argument that an import couldn't read leaves it null in the plan.
        // The spec needs a value there, but the update doesn't change it.
        let ignored: Vec<_> = (self.schema.arguments())
            .filter(|field| field.is_required() && !field.is_write_only())
            .map(|field| field.name)
            .filter(|name| planned.get(name).is_null())
            .collect();
        for name in &ignored {
            spec.set(name, public.get(name).clone());
        }

        let metadata = Metadata::of(state)?;
        if metadata.is_creating() {
            let write = Write::resume_create(ty, self.memory(), &public);
            let settling = Settling::resuming(ty, write, state);
            let resume = Work::Resume {
                stored: state,
                planned: &write_only::restore(ty, &spec, config, None),
                settling: &settling,
            };
            let outcome = self
                .lifecycle
                .run(resume, &self.limits.for_object(state))
                .await?;
            *state = self.absorb_write(state, &spec, &settling.write, &outcome)?;
            match outcome.failure {
                // Without an error, core would store the changed arguments as if they were applied.
                Some(failure) if !updating && timeouts::is_tolerated(planned, &failure) => {
                    warnings.push(explain::unfinished(&self.schema.name, &failure));
                }
                failure if metadata.is_adopted() => self.verdict(state, failure, Kept::Observed)?,
                failure => self.verdict(state, failure, Kept::Unfinished)?,
            }
        }
        if updating {
            let (held, _) = self.schema.hold(&spec, state, &self.memory());
            // An unfinished update may have left any write-only value, whatever its version says.
            let is_unfinished = Metadata::of(state)?.unfinished() == Some(Op::Update);
            let prior = Some(&*state).filter(|_| !is_unfinished);
            let sent = write_only::restore(ty, &held, config, prior);
            self.update(state, &public, &sent, &ignored).await?;
        } else {
            self.private().memory.accept(ty, &public, state);
        }

        state.set(
            metadata::ATTRIBUTE,
            Metadata {
                imported: false,
                ..Metadata::of(state)?
            }
            .to_value(),
        );
        let reached = std::mem::take(state);
        *state = compare::resolve(ty, planned, &reached);
        // Core objects to a rename that wasn't planned, but stores it, and the object isn't lost.
        // One that only `current_id` has reported can wait for a refresh: the old ID still works.
        if reached.get(ID) != state.get(ID) && !self.schema.moves_only_with_parent() {
            state.set(ID, reached.get(ID).clone());
            state.set(
                metadata::ATTRIBUTE,
                reached.get(metadata::ATTRIBUTE).clone(),
            );
        }
        Ok(())
    }

    /// `sent` has the arguments, with the write-only ones that are due. `configured` has none of those.
    pub(super) async fn update(
        &self,
        state: &mut Value,
        configured: &Value,
        sent: &Value,
        ignored: &[&str],
    ) -> Result<(), Diagnostic> {
        let (ty, memory) = (&self.schema.ty, self.memory());
        let spec = &write_only::without(ty, sent);
        let mut edited = self.schema.edited(state, sent, &memory);
        edited.retain(|field| !ignored.contains(&field.name));
        // State has the old values as the user wrote them, and the API may spell them differently.
        // Read its spelling first, or an old value could be taken for the new one.
        let shown = match edited.iter().any(|field| memory.has_other_spelling(field)) {
            true => self.shown(state).await?,
            false => Value::Null,
        };
        let mut write = Write::update(ty, memory, [configured, spec], [state, &shown]);
        if Metadata::of(state)?.is_adopted() {
            write.insist_on_removals();
        }
        // An unfinished update may have left any value in what it changed and no read reports.
        let is_unfinished = Metadata::of(state)?.unfinished() == Some(Op::Update);
        let changed_before = self.private().changed_by_update.take();
        let unknown = (self.schema.arguments()).filter(|it| {
            // `read` usually carries a secret on from the last state.
            let is_shown = it.is_always_shown() && !it.sensitive;
            let was_changed = (changed_before.as_ref()).is_none_or(|names| names.contains(it.name));
            is_unfinished && was_changed && !it.replace && !it.needs_no_update() && !is_shown
        });
        let edited = Vec::from_iter(edited.into_iter().chain(unknown).map(|field| field.name));
        self.private().changed_by_update = Some(edited.iter().map(|&it| it.into()).collect());
        let settling = Settling::new(ty, write, edited);
        let before = self.state_before_update();
        let handle = self.handle_for_rename(state).await?;
        let work = Work::Update {
            stored: state,
            before: before.as_ref(),
            rename: handle.as_ref().map(|handle| (handle, ty)),
            planned: sent,
            settling: &settling,
        };
        let outcome = self
            .lifecycle
            .run(work, &self.limits.for_object(state))
            .await?;
        if outcome.failure.is_none() {
            self.private().changed_by_update = None;
        }
        *state = self.absorb_write(state, spec, &settling.write, &outcome)?;
        self.verdict(state, outcome.failure, Kept::Observed)
    }

    /// The object as the API shows it now, or null.
    async fn shown(&self, stored: &Value) -> Result<Value, Diagnostic> {
        let limits = self.limits.for_object(stored);
        let outcome = self.lifecycle.run(Work::Read { stored }, &limits).await?;
        self.verdict(stored, outcome.failure, Kept::Unchanged)?;
        (outcome.object).map_or(Ok(Value::Null), |object| self.seen(&object))
    }

    /// A plan, with null for whatever the API is to decide.
    pub(super) fn arguments_of(&self, planned: &Value) -> Value {
        compare::resolve(&self.schema.ty, planned, &Value::Null)
    }

    async fn delete(
        &self,
        state: &mut Value,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<(), Diagnostic> {
        self.schema.guard(state, "destroyed")?;
        let id = metadata::id_of(state).unwrap_or_default();
        self.lifecycle
            .unfinished_create()
            .allow_delete(&self.schema.name, &id)?;
        if self.has_id_passed_on(state).await? {
            warnings.push(Diagnostic::warning(
                format!("{} {id:?} was not deleted", self.schema.name),
                "An earlier run gave that ID to a newer object, which state still holds. Only the \
                 older entry is removed from state.",
            ));
            *state = Value::Null;
            return Ok(());
        }
        let (stored, limits) = (&*state, self.limits.for_object(state));
        let outcome = self.lifecycle.run(Work::Delete { stored }, &limits).await?;
        *state = self.absorb_outcome(state, &outcome)?;
        self.verdict(state, outcome.failure, Kept::Undeleted)?;
        *state = Value::Null;
        Ok(())
    }

    /// A journal that fails doesn't hold up a delete, since nearly all need nothing of it.
    async fn has_id_passed_on(&self, stored: &Value) -> Result<bool, Diagnostic> {
        let holding = self.schema.holding(stored);
        let created = (Metadata::of(stored)?.progress).and_then(|it| it.created_at());
        let asked = self
            .journal
            .ask(move |view| view.has_passed_on(&holding, created));
        Ok(asked.await.unwrap_or(false))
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
