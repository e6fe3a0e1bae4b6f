//! The order of a visit.

use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;

use std::time::Duration;

use tokio::sync::Notify;

use super::action::Action;
use super::inputs::Inputs;
use super::memory::{Fingerprint, Memory};
use super::output::Output;
use super::recorder::Recorder;
use super::storage::Storage;
use super::summary::Summary;
use super::survey::{Survey, survey};
use super::work::{Halt, Work};
use crate::api::Lane;
use crate::catalog::{Kind, Name};
use crate::conditions::{self, Verdict};
use crate::driver::FullRecord;
use crate::leader::{Identity, Leader, SeenBy};

use crate::object::Object;
use crate::problem::{Problem, Reason, Setback};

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
    Resync { at_least: Duration },
    Retry { at_least: Duration },
}

const RESYNC: Next = Next::Resync {
    at_least: Duration::ZERO,
};

impl Visit<'_> {
    pub async fn run(&self, occasion: Occasion, memory: &mut Memory) -> Result<Next, Setback> {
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
            summary: Summary::of(&storage.writer.object, &self.leader.host.catalog),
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

        let outcome = match &inputs {
            Ok(Some(inputs)) => self.operate(&recorder, inputs).await,
            Ok(None) => Box::pin(self.settle(&recorder)).await,
            Err(problem) => Box::pin(self.report(&recorder, problem.clone())).await,
        };

        let mut storage = recorder.storage.lock().await;
        memory.left = outcome.is_ok().then(|| fingerprint(&storage));
        memory.warnings = recorder.events.warnings();
        if let Some(output) = &mut storage.output {
            memory.unsaved = output.unsaved.take();
        }
        let identity = storage
            .writer
            .record()
            .and_then(|record| record.id().cloned())
            .filter(|_| !storage.observed);
        let identity = identity.map(|id| Identity {
            id,
            account: storage.account.clone(),
        });
        self.leader
            .holders(self.kind)
            .set(self.name, SeenBy::Visit, identity);
        match outcome {
            Ok(_) if storage.writer.has_new_intent() => Ok(Next::Now),
            outcome => outcome,
        }
    }

    async fn report(&self, recorder: &Recorder, problem: Problem) -> Result<Next, Setback> {
        let next = self.announce(recorder, &problem, None);
        recorder
            .storage
            .lock()
            .await
            .report(&Verdict::Stuck(problem))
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
    async fn settle(&self, recorder: &Recorder) -> Result<Next, Setback> {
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

    async fn operate(&self, recorder: &Arc<Recorder>, inputs: &Inputs) -> Result<Next, Setback> {
        let mut record = Box::pin(self.take_up(recorder)).await?;
        let work = Work {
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
                never = self.watch_over(recorder, inputs) => match never {},
            }
        };
        if outcome.is_ok() && recorder.action == Action::Delete {
            Box::pin(recorder.storage.lock().await.writer.release()).await?;
            return Ok(RESYNC);
        }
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
        Box::pin(recorder.conclude(record.as_ref(), &verdict)).await?;
        Ok(match &recorder.storage.lock().await.refusal {
            _ if recorder.cancel.is_cancelled() => Next::Now,
            Some(refusal) if verdict == Verdict::Done => self.announce(recorder, refusal, None),
            _ => next,
        })
    }

    /// Loads the record. Unfinished work is claimed first, so that an earlier leader can't go on with it.
    async fn take_up(&self, recorder: &Recorder) -> Result<Option<FullRecord>, Setback> {
        let storage = &mut *recorder.storage.lock().await;
        let Some(entry) = storage.writer.entry() else {
            return Ok(None);
        };
        let (stored, record) = (entry.open()?, storage.load(&entry)?);
        let is_restored = storage.writer.object.status.crudline.is_none();
        let is_lost = storage
            .output
            .as_ref()
            .is_some_and(|output| output.values_for(&stored).is_none());
        if let Some(name) = entry
            .secret
            .filter(|_| is_lost && recorder.action != Action::Delete)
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
            storage.report(&Verdict::UnderWay).await?;
        }
        if is_restored {
            recorder.events.note(
                "Restored",
                "The status was empty, and the record has been taken from its backup.",
            );
        }
        Ok(Some(record))
    }

    /// Runs beside the work, and cancels it once a live read shows that it is out of date.
    async fn watch_over(&self, recorder: &Recorder, inputs: &Inputs) -> Infallible {
        loop {
            self.nudges.notified().await;
            // Only the reply has this create's ID, and it may take longer than a cancel would leave it.
            if self.kind.is_untraceable() {
                let mut is_awaiting_reply = recorder.is_awaiting_reply.subscribe();
                // The recorder has the sender, so this can't fail.
                let _ = is_awaiting_reply.wait_for(|is_awaiting| !is_awaiting).await;
            }
            while !recorder.cancel.is_cancelled()
                && let Err(Setback::Api(_)) = Box::pin(self.look_again(recorder, inputs)).await
            {
                tokio::time::sleep(Duration::from_secs(1)).await;
            }
        }
    }

    async fn look_again(&self, recorder: &Recorder, inputs: &Inputs) -> Result<(), Setback> {
        let object = {
            let writer = &mut recorder.storage.lock().await.writer;
            writer.reread().await?;
            writer.protect(Lane::Urgent).await?;
            Object {
                metadata: writer.object.metadata.clone(),
                spec: writer.object.spec.clone(),
                ..Object::default()
            }
        };
        // If a Secret or the config has gone, the work goes on with what it has.
        if !recorder.cancel.is_cancelled()
            && Inputs::read(self.leader, self.kind, &object, recorder.action)
                .await?
                .fingerprint()
                != inputs.fingerprint()
        {
            recorder.cancel.cancel();
        }
        Ok(())
    }
}
