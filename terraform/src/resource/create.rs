//! Creates an object, or picks up a create that an earlier run didn't live to finish.

use std::collections::BTreeSet;
use std::sync::Arc;

use crudline::{Failure, FailureKind};
use tokio_util::sync::CancellationToken;

use super::lifecycle::Work;
use super::metadata::{self, Metadata};
use super::outcome::{Observed, Outcome};
use super::{ID, Instance, Live, Settling};
use crate::diagnostic::Diagnostic;
use crate::explain::{self, Kept};
use crate::journal::{EntryHandle, Subject, Trace};
use crate::schema::agreement::Write;
use crate::schema::{Role, compare, write_only};
use crate::secrets;
use crate::timeouts::{self, Limits};
use crate::value::Value;

impl Instance<'_> {
    pub(super) async fn create(
        &self,
        state: &mut Value,
        planned: &Value,
        config: &Value,
        hung_up: &CancellationToken,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<(), Diagnostic> {
        let ty = &self.schema.ty;
        let public = write_only::without(ty, config);
        let create = self.schema.create_of(&public);
        let settling = Settling::new(ty, Write::create(ty, &public), Vec::new());
        let sent = write_only::restore(ty, planned, config, None);
        let mut limits = self.limits.for_object(planned);
        let picked_up = self.pick_up(&create, &sent, &settling, &mut limits, warnings);
        let (handle, outcome) = match picked_up.await? {
            Some(picked_up) => picked_up,
            None => {
                let handle = EntryHandle::new(self.journal, Subject::Create(create), None);
                let outcome = self.run_create(&sent, &settling, &handle, &limits).await?;
                (handle, outcome)
            }
        };

        let seen = self.learn(&public, &settling.write, &outcome);
        let mut stored = match (&outcome.object, &outcome.unidentified, &outcome.failure) {
            (Some(object), ..) => self.store(state, planned, object, seen),
            // State keeps the operation as it would an ID.
            (_, Some(record), _) if record.operation().is_some() => {
                let shown = record.state().cloned().unwrap_or_default();
                let shown = self.schema.ty.conform_reported(shown);
                *state = compare::resolve(&self.schema.ty, planned, &shown.unwrap_or_default());
                state.set(ID, Value::Null);
                state.set(metadata::ATTRIBUTE, Metadata::without_id(record).to_value());
                Ok(())
            }
            (.., Some(failure)) => return Err(self.failed_without_id(failure, &handle, &limits)),
            (.., None) => return Ok(()),
        };
        let failure = outcome.failure.as_ref();
        let is_kept = failure.is_none_or(|failure| timeouts::is_tolerated(planned, failure));
        if let Some(earlier) = handle.earlier().filter(|_| is_kept && stored.is_ok()) {
            let is_finished = failure.is_none();
            stored = self.require_secrets(earlier, state, is_finished);
            if stored.is_ok() {
                stored = self
                    .send_write_only(state, planned, config, is_finished, warnings)
                    .await;
            }
        }
        handle.hand_over(hung_up).await;
        stored?;
        let Some(failure) = &outcome.failure else {
            return Ok(());
        };
        let name = &self.schema.name;
        if timeouts::is_tolerated(planned, failure) {
            warnings.push(explain::unfinished(name, failure));
            return Ok(());
        }
        *state = self.absorb_write(state, &public, &settling.write, &outcome)?;
        let kept = Kept::Tainted {
            retained: self.schema.retained,
        };
        Err(explain::failure(name, failure, &limits, kept))
    }

    /// Fails if a secret that the API shows only once was lost with the earlier run. Core then taints
    /// the object, so no dependant gets a null, and the next apply deletes it.
    fn require_secrets(
        &self,
        earlier: &Trace,
        state: &Value,
        is_finished: bool,
    ) -> Result<(), Diagnostic> {
        let (ty, mut expected) = (&self.schema.ty, earlier.secrets.clone());
        // If the create's reply was never seen, there is no telling what it held.
        if expected.is_empty() && !earlier.has_all_secrets {
            let secrets =
                (ty.fields().iter()).filter(|it| it.sensitive && it.role == Role::Computed);
            // An object that isn't ready may yet show those that every read reports.
            let due = secrets.filter(|field| is_finished || field.keep);
            expected = BTreeSet::from_iter(due.map(|field| field.name.to_owned()));
        }
        let lost = &expected - &secrets::issued(ty, state);
        let (name, id) = (
            &self.schema.name,
            metadata::id_of(state).unwrap_or_default(),
        );
        match lost.is_empty() {
            true => Ok(()),
            false => Err(explain::without_secrets(
                name,
                &id,
                &lost,
                self.schema.retained,
            )),
        }
    }

    /// An object that was picked up has the write-only values of the run that made it. An ephemeral
    /// password is another in each run, and this run's is the one that dependants are given.
    async fn send_write_only(
        &self,
        state: &mut Value,
        planned: &Value,
        config: &Value,
        is_finished: bool,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<(), Diagnostic> {
        let (name, ty) = (&self.schema.name, &self.schema.ty);
        let Some(names) = write_only::names(ty, config, |_| true) else {
            return Ok(());
        };
        if !(is_finished
            && self.schema.capabilities.has_update()
            && write_only::are_updatable(ty.fields()))
        {
            warnings.push(Diagnostic::warning(
                format!("The {name} that was picked up has an earlier run's {names}"),
                "Write-only values are not stored, so they can't be compared. If this run's \
                 differ, as ephemeral ones may, apply with -replace.",
            ));
            return Ok(());
        }
        let sent = write_only::restore(ty, &self.arguments_of(planned), config, None);
        let updated = self
            .update(state, &write_only::without(ty, config), &sent, &[])
            .await;
        *state = compare::resolve(ty, planned, state);
        updated.map_err(|mut error| {
            error.detail += &format!(
                "\n\nThis update was to send {names} to an object that an earlier run made. That \
                 object is now tainted, and the next apply replaces it."
            );
            error
        })
    }

    /// Gives `state` the ID even if what was seen doesn't fit the schema.
    fn store(
        &self,
        state: &mut Value,
        planned: &Value,
        object: &Observed,
        seen: Result<Value, Diagnostic>,
    ) -> Result<(), Diagnostic> {
        *state = compare::resolve(
            &self.schema.ty,
            planned,
            seen.as_ref().unwrap_or(&Value::Null),
        );
        state.set(ID, object.id.as_str().into());
        let metadata = Metadata::new(object);
        state.set(metadata::ATTRIBUTE, metadata.to_value());
        seen.map(drop)
    }

    fn failed_without_id(
        &self,
        failure: &Failure,
        handle: &EntryHandle,
        limits: &Limits,
    ) -> Diagnostic {
        let capabilities = self.schema.capabilities;
        let is_traceable = capabilities.has_find()
            || capabilities.has_name()
            || capabilities.is_create_idempotent();
        let kept = match (failure.kind(), handle.word()) {
            (FailureKind::OutcomeUnknown, Some(word)) if is_traceable => Kept::InJournal(word),
            _ => Kept::Nothing,
        };
        explain::failure(&self.schema.name, failure, limits, kept)
    }
}

impl Live<'_> {
    pub(super) async fn run_create(
        &self,
        planned: &Value,
        settling: &Arc<Settling>,
        handle: &EntryHandle<'_>,
        limits: &Limits,
    ) -> Result<Outcome, Diagnostic> {
        let ty = &self.schema.ty;
        let work = Work::Create {
            planned,
            ty,
            handle,
            settling,
        };
        self.lifecycle.run(work, limits).await
    }
}
