//! The order of a visit.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Notify;

use super::action::Action;
use super::fence;
use super::inputs::Inputs;
use super::memory::{Fingerprint, Memory};
use super::output::Output;
use super::recorder::Recorder;
use super::storage::Storage;
use super::summary::Summary;
use super::supervision::{cancel_when_outdated, show_failing_calls};
use super::survey::{Survey, is_at_rest, survey};
use super::work::{Halt, Work};
use crate::api::Lane;
use crate::catalog::{Kind, Name};
use crate::conditions::{self, Verdict};
use crate::driver::FullRecord;
use crate::leader::{Identity, Leader, SeenBy};
use crate::problem::{Problem, Reason, VisitError};
use crudline::host::ProgressExt;

pub(super) struct Visit<'a> {
    pub leader: &'a Arc<Leader>,
    pub kind: &'a Arc<Kind>,
    pub name: &'a Name,
    pub nudges: &'a Notify,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Occasion {
    Due,
    /// The provider's API is called only if a live read shows that something did change.
    PossibleChange,
}

/// When to come again.
pub(super) enum Next {
    AsPlanned,
    Now,
    /// At the object's next turn for a resync, however soon that is.
    Turn,
    Resync {
        at_least: Duration,
    },
    Retry {
        at_least: Duration,
    },
}

const RESYNC: Next = Next::Resync {
    at_least: Duration::ZERO,
};

impl Visit<'_> {
    pub async fn run(&self, occasion: Occasion, memory: &mut Memory) -> Result<Next, VisitError> {
        let is_first = memory.uid.is_empty();
        let surveying = self.leader.term.work.run_until_cancelled(Box::pin(survey(
            self.leader,
            self.kind,
            self.name,
            memory,
        )));
        let Some(Survey { recorder, inputs }) = surveying.await.transpose()?.flatten() else {
            return Ok(RESYNC);
        };
        let inputs_print = match &inputs {
            Ok(inputs) => inputs.as_ref().map_or(0, Inputs::fingerprint),
            Err(problem) => crate::util::hash(problem),
        };
        let fingerprint = |storage: &Storage| Fingerprint {
            summary: Summary::of(&storage.writer.object, &self.leader.host.catalog, self.kind),
            inputs: inputs_print,
            output: storage.output.as_ref().map(Output::fingerprint),
        };
        if occasion == Occasion::PossibleChange
            && memory.left == Some(fingerprint(&*recorder.storage.lock().await))
        {
            return Ok(Next::AsPlanned);
        }
        if occasion == Occasion::PossibleChange {
            memory.failures = 0;
        }
        // A new leader would otherwise read every object at once.
        if is_first && let Ok(Some(inputs)) = &inputs {
            let storage = recorder.storage.lock().await;
            if is_at_rest(self.kind, recorder.action, &storage, inputs) {
                memory.left = Some(fingerprint(&storage));
                return Ok(Next::Turn);
            }
        }

        let outcome = match &inputs {
            Ok(Some(inputs)) => self.operate(&recorder, inputs, memory).await,
            Ok(None) => Box::pin(self.settle(&recorder)).await,
            Err(problem) => Box::pin(self.report(&recorder, problem.clone())).await,
        };

        let mut storage = recorder.storage.lock().await;
        memory.left = outcome.is_ok().then(|| fingerprint(&storage));
        memory.warnings = recorder.events.warnings();
        if let Some(output) = &mut storage.output {
            memory.unsaved = output.unsaved.take();
        }
        let managed = storage.writer.record().filter(|_| !storage.observed);
        let identity = managed.as_ref().and_then(Identity::of);
        self.leader
            .holders(self.kind)
            .set(self.name, SeenBy::Visit, identity);
        let labels = &storage.writer.object.metadata.labels;
        let has_new_labels = storage
            .output
            .as_ref()
            .is_some_and(|output| output.labels != *labels);
        match outcome {
            Ok(_) if storage.writer.has_new_intent() || has_new_labels => Ok(Next::Now),
            outcome => outcome,
        }
    }

    async fn report(&self, recorder: &Recorder, problem: Problem) -> Result<Next, VisitError> {
        let next = self.announce(recorder, &problem, None);
        recorder
            .storage
            .lock()
            .await
            .report(&Verdict::Stuck(problem), Lane::Background)
            .await?;
        Ok(next)
    }

    fn announce(
        &self,
        recorder: &Recorder,
        problem: &Problem,
        retry_after: Option<Duration>,
    ) -> Next {
        if problem.reason != Reason::Paused {
            recorder
                .events
                .warn(&problem.reason.name(), &problem.message);
        }
        let at_least = retry_after.unwrap_or_default();
        match problem.is_lasting() && recorder.action != Action::Delete {
            true => Next::Resync { at_least },
            false => Next::Retry { at_least },
        }
    }

    /// The actions that call no provider.
    async fn settle(&self, recorder: &Recorder) -> Result<Next, VisitError> {
        if recorder.action == Action::Pause {
            let message =
                "Nothing is read, changed or deleted while spec.managementPolicy is Paused.";
            return self.report(recorder, Reason::Paused.because(message)).await;
        }
        let mut storage = recorder.storage.lock().await;
        let object = storage
            .writer
            .record()
            .map_or("The object".into(), |record| match record.id() {
                Some(id) => id.clone(),
                None => format!("Any object that the request key {} has made", record.key()),
            });
        match recorder.action {
            Action::Abandon => {
                storage
                    .remove(None, &Verdict::UnderWay, Lane::Background)
                    .await?;
                recorder
                    .events
                    .warn("Abandoned", &format!("{object} is no longer looked for."));
                return Ok(Next::Now);
            }
            Action::Orphan => {
                storage.writer.release().await?;
                if !storage.writer.has_new_intent() {
                    recorder
                        .events
                        .note("Orphaned", &format!("{object} is left as it is."));
                }
            }
            _ => storage.writer.release().await?,
        }
        Ok(RESYNC)
    }

    async fn operate(
        &self,
        recorder: &Arc<Recorder>,
        inputs: &Inputs,
        memory: &mut Memory,
    ) -> Result<Next, VisitError> {
        let mut record = match Box::pin(self.take_up(recorder)).await {
            Err(VisitError::Problem(problem)) => {
                return Box::pin(self.report(recorder, problem)).await;
            }
            record => record?,
        };
        let made_in = record.as_ref().and_then(|record| record.progress().place());
        let work = Work {
            made_in: made_in.unwrap_or_default().to_owned(),
            leader: self.leader,
            kind: self.kind,
            name: self.name,
            recorder,
            inputs,
        };
        let outcome = {
            let working = pin!(work.run(&mut record));
            tokio::select! {
                outcome = self.leader.term.guard(working) => outcome,
                never = cancel_when_outdated(self.leader, self.kind, self.nudges, recorder, inputs) => match never {},
                never = show_failing_calls(recorder) => match never {},
            }
        };
        if outcome.is_ok() && recorder.action == Action::Delete {
            Box::pin(recorder.storage.lock().await.writer.release()).await?;
            return Ok(RESYNC);
        }
        // The runtime knows only that its store has failed.
        let outcome = match (outcome, &recorder.storage.lock().await.writer.refusal) {
            (Err(Halt::Interrupted), Some(refusal)) => Err(refusal.clone().into()),
            (outcome, _) => outcome,
        };
        let (verdict, next) = match outcome {
            Ok(()) => (Verdict::Done, RESYNC),
            Err(Halt::Stuck(problem, retry_after)) => (
                Verdict::Stuck(problem.clone()),
                self.announce(recorder, &problem, retry_after),
            ),
            Err(Halt::StartOver) => (Verdict::UnderWay, Next::Now),
            Err(Halt::Interrupted) => (
                Verdict::UnderWay,
                Next::Retry {
                    at_least: Duration::ZERO,
                },
            ),
        };
        let concluded = Box::pin(recorder.conclude(record.as_ref(), &verdict)).await;
        let storage = recorder.storage.lock().await;
        if storage.writer.is_deleted() {
            let made = record.filter(|record| !fence::has_made_nothing(record));
            memory.unstored = made.map(|record| Box::new((memory.uid.clone(), record)));
        }
        concluded?;
        if storage.is_state_left_out {
            let message =
                "The object's state is too large to store, so status.atProvider is empty.";
            recorder.events.warn("StateTooLarge", message);
        }
        Ok(match storage.flaw() {
            _ if recorder.cancel.is_cancelled() => Next::Now,
            Some(flaw) if verdict == Verdict::Done => self.announce(recorder, &flaw, None),
            _ => next,
        })
    }

    /// Loads the record. Unfinished work is claimed first, so that an earlier leader can't go on with it.
    async fn take_up(&self, recorder: &Recorder) -> Result<Option<FullRecord>, VisitError> {
        let storage = &mut *recorder.storage.lock().await;
        let Some(entry) = storage.writer.entry() else {
            return Ok(None);
        };
        let (stored, record) = (entry.open()?, storage.load(&entry)?);
        let is_restored = storage.writer.object.status.crudline.is_none();
        // Where the entry lists what was issued, the loss is a condition. Format 1 has no such list.
        let is_lost = storage
            .output
            .as_ref()
            .is_some_and(|output| output.values_for(&stored).is_none());
        if let Some(name) = entry
            .secret
            .filter(|_| is_lost && entry.issued.is_empty() && recorder.action != Action::Delete)
        {
            let message = format!(
                "The output Secret {name:?} is gone, and with it any value that the API shows only once. \
                 Restore it, or delete this resource and apply it again."
            );
            recorder.events.warn("SecretLost", &message);
        }
        if is_restored
            || record.id() != stored.id()
            || (record.unfinished().is_some() && !storage.writer.is_claimed())
        {
            storage.writer.must_write = true;
            storage
                .save(&record, &Verdict::Open, Lane::Background)
                .await?;
        } else {
            storage.writer.protect(Lane::Background).await?;
        }
        // Work that goes on after an edit may write nothing for minutes, and the edit would look unseen.
        let object = &storage.writer.object;
        if recorder.action == Action::Manage
            && record.progress().is_under_way()
            && !conditions::has_observed(&object.status.conditions, object.metadata.generation)
        {
            storage.report(&Verdict::UnderWay, Lane::Background).await?;
        }
        if is_restored {
            recorder.events.note(
                "Restored",
                "The status was empty, and the record has been taken from its backup.",
            );
        }
        Ok(Some(record))
    }
}
