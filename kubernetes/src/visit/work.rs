//! The part of a visit that calls the provider's API.

use std::sync::Arc;
use std::time::Duration;

use crudline::{FailureKind, Op, Phase, Wanted};
use crudline_schema::host::{Field, protection};

use super::action::Action;
use super::comparison::Comparison;
use super::inputs::Inputs;
use super::recorder::Recorder;
use super::{fence, gone};
use crate::api::Lane;
use crate::catalog::{Kind, Name};
use crate::conditions::Verdict;
use crate::driver::{Driver, FullRecord, Job, Objection, Stop};
use crate::leader::{Identity, Leader};
use crate::place;
use crate::problem::{Commands, Problem, Reason, VisitError};
use crate::util::locked;
use crate::values::{argument_name, arguments};

pub(super) struct Work<'a> {
    pub leader: &'a Leader,
    pub kind: &'a Arc<Kind>,
    pub name: &'a Name,
    pub recorder: &'a Arc<Recorder>,
    pub inputs: &'a Inputs,
    /// The place that the stored record has, or nothing.
    pub made_in: String,
}

/// Why the work has not reached its end.
pub(super) enum Halt {
    /// With what is left of a `Retry-After`.
    Stuck(Problem, Option<Duration>),
    /// It was cancelled, or its record could not be stored. The user has nothing to do about either.
    Interrupted,
    /// The next visit is to begin at once.
    StartOver,
}

impl From<Problem> for Halt {
    fn from(problem: Problem) -> Self {
        Self::Stuck(problem, None)
    }
}

impl From<VisitError> for Halt {
    fn from(visit_error: VisitError) -> Self {
        match visit_error {
            VisitError::Problem(problem) => problem.into(),
            VisitError::Api(_) | VisitError::Overtaken => Self::Interrupted,
        }
    }
}

impl Work<'_> {
    /// Leaves `record` up to date, however it ends.
    pub async fn run(&self, record: &mut Option<FullRecord>) -> Result<(), Halt> {
        let import_id = &self.inputs.import_id;
        let has_id = |record: &Option<FullRecord>| {
            record.as_ref().is_some_and(|record| record.id().is_some())
        };
        if !has_id(record) {
            // Hundreds of creates that began at once would queue their keys ahead of the first IDs.
            let room = self.leader.host.api.wait_for_room();
            (self.recorder.cancel.run_until_cancelled(room).await).ok_or(Halt::Interrupted)?;
        }
        if let Some(text) = import_id.as_deref().filter(|_| !has_id(record)) {
            Box::pin(self.import(text, record)).await?;
        }
        if let Some(record) = record.as_mut().filter(|record| gone::is_gone(record)) {
            Box::pin(self.look_for_gone(record)).await?;
        }
        match self.recorder.action {
            Action::Observe => self.observe(record).await,
            Action::Delete => {
                self.refuse_protected(record.as_ref())?;
                self.recorder.storage.lock().await.keeps_gone = false;
                let spec = self.inputs.spec_for_delete(has_id(record));
                let deleting =
                    self.driver()
                        .converge(self.job(), Wanted::Absent { spec }, record, &|_, _| None);
                deleting.await.map_err(|stop| self.halt(stop, false))
            }
            _ => self.manage(record).await,
        }
    }

    /// The spec counts, and not the state, since no update is sent while a resource is being deleted.
    fn refuse_protected(&self, record: Option<&FullRecord>) -> Result<(), Problem> {
        let Some(record) = record.filter(|record| !gone::is_gone(record)) else {
            return Ok(());
        };
        let (ty, arguments) = (&self.kind.arguments, &self.inputs.arguments.value);
        let flag = protection::forbidding(ty, arguments, Some(record.progress()));
        // A spec that can't be read may have the flag on.
        let unread = || (ty.fields().iter()).find(|it| it.protects && !self.inputs.is_understood);
        flag.or_else(unread).map_or(Ok(()), |flag| {
            Err(Reason::Protected.because(format!(
                "The object is kept. To delete it, set spec.forProvider.{} to false in a spec that is valid. To leave it in place, set deletionPolicy: Orphan.",
                argument_name(flag)
            )))
        })
    }

    async fn manage(&self, record: &mut Option<FullRecord>) -> Result<(), Halt> {
        let Inputs {
            arguments,
            fixed,
            recreates,
            ..
        } = self.inputs;
        Box::pin(self.prepare_to_manage(record.as_ref())).await?;
        if let Some(record) = record {
            Box::pin(self.look_before_an_edit_in_doubt(record)).await;
        }
        let is_new = makes_anew(record.as_ref());
        let comparison;
        let immutable = {
            let mut storage = self.recorder.storage.lock().await;
            comparison = Comparison::new(
                self.kind,
                arguments,
                storage.agreement.as_deref(),
                record.as_ref(),
            );
            storage.comparison = Some(comparison.clone());
            storage.keeps_gone = !(is_new || *recreates);
            storage.fixed.first_change(fixed).map(|place| Reason::Failure(FailureKind::Immutable).because(format!(
            "spec.forProvider{place} now has another value than the object was made with, and no update can change it. Undo that, or delete this resource and apply it again."
        )))
        };
        let convergence = &comparison.convergence;
        let veto = |op, record: Option<&FullRecord>| match makes_anew(record) {
            true if !is_new => Some(Objection::StartOver),
            false if op != Op::Delete && immutable.is_some() => {
                immutable.clone().map(Objection::Problem)
            }
            _ => (convergence.begin(op, record).err())
                .map(|field| Objection::Problem(needs_new_object(field))),
        };
        let wanted = Wanted::Present {
            spec: &arguments.value,
            revision: &comparison.revision,
        };
        let job = Job {
            convergence: Some(convergence.clone()),
            ..self.job()
        };
        let outcome = self.driver().converge(job, wanted, record, &veto).await;
        if let Some(kept) = self.recorder.storage.lock().await.gone.take() {
            return Err(gone::absence(record.insert(kept), self.inputs).into());
        }
        outcome.map_err(|stop| self.halt(stop, false))?;
        let held = || comparison.held(self.kind, record.as_ref()?);
        immutable
            .or_else(held)
            .map_or(Ok(()), |problem| Err(problem.into()))
    }

    /// `replace_if` needs the object's state, and a create that finds its object goes straight on to
    /// configure it with the edited spec. So the object is looked for first.
    async fn look_before_an_edit_in_doubt(&self, record: &mut FullRecord) {
        let (can, progress) = (self.kind.capabilities, record.progress());
        if progress.is_in_doubt()
            && progress.revision() != Some(&self.inputs.arguments.revision)
            && (can.has_find() || can.has_name())
            && self
                .kind
                .arguments
                .any_field(|field| field.replace_if.is_some())
        {
            // If this fails, the create's own search meets the same failure and reports it.
            let _ = self.driver().refresh(self.job(), None, record).await;
        }
    }

    /// Takes up the record of an object that was gone, if the object is back. Returns an error if the
    /// work can't go on.
    async fn look_for_gone(&self, record: &mut FullRecord) -> Result<(), Halt> {
        let Some(mut reopened) = gone::reopened(record) else {
            return Ok(());
        };
        let may_be_a_stranger = gone::may_be_replaced_by_a_stranger(self.kind, record);
        match self.recorder.action {
            Action::Delete if may_be_a_stranger => return Ok(()),
            Action::Delete => {}
            action => {
                let spec = (action == Action::Manage).then_some(&self.inputs.arguments.value);
                let reading = self.driver().refresh(self.job(), spec, &mut reopened);
                reading.await.map_err(|stop| self.halt(stop, false))?;
                match gone::is_gone(&reopened) {
                    true if self.inputs.recreates || action == Action::Observe => return Ok(()),
                    true => return Err(gone::absence(record, self.inputs).into()),
                    false if may_be_a_stranger && action == Action::Manage => {
                        return Err(gone::namesake(record).into());
                    }
                    false => {}
                }
            }
        }
        *record = reopened;
        Ok(())
    }

    fn driver(&self) -> &dyn Driver {
        &*self.inputs.access.connection.drivers[self.kind.index]
    }

    fn job(&self) -> Job {
        Job {
            hooks: self.recorder.clone(),
            cancel: self.recorder.cancel.clone(),
            timeouts: self.inputs.timeouts.clone(),
            place: self.inputs.place.clone(),
            convergence: None,
        }
    }

    async fn import(&self, text: &str, record: &mut Option<FullRecord>) -> Result<(), Halt> {
        let imported =
            (self.driver().import(self.job(), text).await).map_err(|stop| self.halt(stop, true))?;
        let mut storage = self.recorder.storage.lock().await;
        if self.recorder.action != Action::Observe {
            self.take_charge(&imported)?;
        }
        storage.observed = self.recorder.action == Action::Observe;
        storage.fixed.clone_from(&self.inputs.fixed);
        let record = record.insert(imported);
        storage
            .save(record, &Verdict::UnderWay, Lane::Background)
            .await?;
        let id = record.id().map_or(text, |id| id);
        self.recorder
            .events
            .note("Imported", &format!("{id} has been imported."));
        // It may have been orphaned from here, in which case its secrets are still in the Secret.
        if let Some(entry) = storage
            .writer
            .entry()
            .filter(|entry| entry.secret.is_some())
        {
            *record = storage.load(&entry)?;
        }
        Ok(())
    }

    async fn observe(&self, record: &mut Option<FullRecord>) -> Result<(), Halt> {
        let Some(record) = record else {
            return Err(Reason::InvalidSpec
                .because("There is no object to observe. Set spec.importId.")
                .into());
        };
        (self.driver().refresh(self.job(), None, record).await)
            .map_err(|stop| self.halt(stop, false))?;
        match gone::is_gone(record) {
            true => Err(Reason::Failure(FailureKind::Gone)
                .because("The object no longer exists.")
                .into()),
            false => Ok(()),
        }
    }

    async fn prepare_to_manage(&self, record: Option<&FullRecord>) -> Result<(), Halt> {
        for advice in arguments::deprecations(&self.kind.arguments, &self.inputs.arguments.value) {
            self.recorder.events.warn("Deprecated", &advice);
        }
        let mut storage = self.recorder.storage.lock().await;
        if let Some(record) = record.filter(|record| !fence::has_made_nothing(record)) {
            storage.fixed.catch_up(&self.inputs.fixed);
            if storage.observed {
                self.take_charge(record)?;
                storage.observed = false;
                storage
                    .save(record, &Verdict::Open, Lane::Background)
                    .await?;
            }
            return Ok(());
        }
        storage.fixed.clone_from(&self.inputs.fixed);
        if self.inputs.access.is_closing {
            return Err(Reason::ProviderConfigMissing
                .because("The ProviderConfig is being deleted.")
                .into());
        }
        // A one-time secret would have nowhere to go.
        if let Some(problem) = storage
            .output
            .as_ref()
            .and_then(|output| output.obstacle_to_create())
        {
            return Err(problem.into());
        }
        drop(storage);
        if self.kind.is_untraceable() {
            let places = &self.inputs.access.connection.untraceable_creates;
            let place = places[self.kind.index].clone().acquire_owned();
            let place = self
                .recorder
                .cancel
                .run_until_cancelled(place)
                .await
                .ok_or(Halt::Interrupted)?;
            *locked(&self.recorder.place) = place.ok();
        }
        Ok(())
    }

    /// Refuses an object that is not the one that the spec describes, or that another resource manages.
    fn take_charge(&self, record: &FullRecord) -> Result<(), Problem> {
        let kind = self.kind;
        let Some((id, identity)) = record.id().zip(Identity::of(record)) else {
            return Ok(());
        };
        self.leader.holders(self.kind).claim(self.name, identity).map_err(|holder| {
            // Who is in another namespace is not for this one's users to learn.
            let holder = match holder.namespace == self.name.namespace {
                true => format!("the {} {:?}", kind.name, holder.name),
                false => format!("a {} in another namespace", kind.name),
            };
            Reason::AlreadyManaged.because(format!(
                "{id} is managed by {holder}. Delete that with deletionPolicy: Orphan first, or set managementPolicy: Observe here."
            ))
        })?;
        let comparison = Comparison::new(kind, &self.inputs.arguments, None, None);
        match record.state().and_then(|state| comparison.convergence.mismatch(state)) {
            Some(field) => Err(Reason::ImportMismatch.because(format!(
                "{id} has another {}, which no update can change. Correct spec.importId, or delete this resource and apply it with the object's value.",
                argument_name(field)
            ))),
            None => Ok(()),
        }
    }

    fn halt(&self, stop: Stop, is_import: bool) -> Halt {
        let failure = match stop {
            Stop::Unfit(problem) | Stop::Vetoed(Objection::Problem(problem)) => {
                return problem.into();
            }
            Stop::Vetoed(Objection::StartOver) => return Halt::StartOver,
            Stop::Failed(failure) => failure,
        };
        if self.recorder.cancel.is_cancelled() || failure.phase() == Phase::Storing {
            return Halt::Interrupted;
        }
        let (catalog, Name { namespace, name }) = (&self.leader.host.catalog, self.name);
        let resource = format!("{}.{}/{name}", self.kind.plural, catalog.group);
        let annotate = |key: String, value: String| {
            format!("kubectl annotate --overwrite -n {namespace} {resource} {key}={value}")
        };
        let confirmation = place::confirmation(&self.made_in, &self.inputs.place);
        let commands = Commands {
            abandon: annotate(catalog.abandon_annotation(), failure.key().to_string()),
            confirm_move: annotate(catalog.moved_annotation(), confirmation),
        };
        Halt::Stuck(
            Problem::of_failure(&failure, is_import, &commands),
            failure.retry_after(),
        )
    }
}

/// Whether a create from this record would be the first to be sent.
fn makes_anew(record: Option<&FullRecord>) -> bool {
    record.is_none_or(fence::has_made_nothing)
}

/// No CEL rule can ask an author's `replace_if`, so an edit that it forbids is refused here.
fn needs_new_object(field: &Field) -> Problem {
    Reason::Failure(FailureKind::Immutable).because(format!(
        "Only a new object can go from its {} to the spec's. Edit the spec, or delete this resource and apply it again.",
        argument_name(field)
    ))
}
