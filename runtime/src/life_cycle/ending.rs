//! What comes after the work, however it ended: the last read, the last write and the `Failure`.

use super::create::Doubt;
use super::primitives::{Look, Purpose, Reading};
use super::{Found, Goal, Run, Start};
use crate::calls::ask;
use crate::failure::{Cause, Facts};
use crate::record::Creation;
use crate::{Class, Condition, EventKind, Failure, Handler, Op, Phase, Resource};

impl<R: Resource> Run<'_, R> {
    pub(super) async fn end(&mut self, outcome: Result<Found, Cause>) -> Result<Found, Failure> {
        let outcome = match outcome {
            Ok(found) => Ok(found),
            Err(cause) => {
                let cause = Box::pin(self.last_look(cause)).await;
                self.note_failure(cause).map(|()| Found::AsWanted)
            }
        };
        let cause = match (self.last_write(outcome.is_ok()).await, outcome) {
            (Ok(()), Ok(found)) => {
                self.calls.emit(EventKind::Succeeded);
                return Ok(found);
            }
            (Ok(()), Err(cause)) | (Err(cause), Ok(_)) => cause,
            (Err(later), Err(first)) => self.first_cause(first, later),
        };
        Err(self.failure(cause))
    }

    /// Which of two causes to report. Usually the first, since the later one arose in dealing with
    /// it. But a takeover or a duplicate object must always be reported.
    pub(super) fn first_cause(&mut self, first: Cause, later: Cause) -> Cause {
        let (reported, other) = match later {
            Cause::TakenOver | Cause::SeveralMatches(_) => (later, first),
            _ => (first, later),
        };
        self.calls.set_aside(other);
        reported
    }

    /// A failed update or server's operation may have changed something, so the object is read once
    /// more. Returns the cause to report, which is `Gone` if the object's absence explains it.
    async fn last_look(&mut self, cause: Cause) -> Cause {
        if !self.needs_last_look(&cause) {
            return cause;
        }
        let absence_explains =
            self.job.goal == Goal::Delete || cause.is(Class::NotFound, Handler::Update);
        match self.is_gone_at_last_look(absence_explains).await {
            Ok(true) => {
                self.calls.set_aside(cause);
                Cause::Gone
            }
            Ok(false) => cause,
            Err(later) => self.first_cause(cause, later),
        }
    }

    fn needs_last_look(&self, cause: &Cause) -> bool {
        let may_have_changed = match cause {
            Cause::OperationFailed(_) => true,
            Cause::Error(_) | Cause::Panicked(_) if self.job.goal == Goal::Update => {
                // What a handler has saved or returned is newer than what a lagging read would show.
                let may_have_left = self.record.tentative_id.is_some()
                    || cause.is(Class::NotFound, Handler::Update);
                may_have_left || !self.sightings.has_state_from_handler
            }
            _ => false,
        };
        let last_call = self.calls.last_handler();
        may_have_changed
            && matches!(last_call, Some(Handler::Update | Handler::Operation))
            && self.record.id.is_some()
            && self.calls.budget.quiet_until <= self.calls.now()
    }

    async fn is_gone_at_last_look(&mut self, absence_explains: bool) -> Result<bool, Cause> {
        if self.glance().await? != Some(Reading::Missing) {
            return Ok(false);
        }
        if absence_explains && self.is_absence_credible() {
            if self.is_confirmed() {
                return Ok(true);
            }
            self.pause_to_confirm().await?;
            if self.look(Purpose::Explain).await? == Look::Absent {
                return Ok(true);
            }
        }
        self.sightings.forget_reads();
        Ok(false)
    }

    /// Leaves the record as the next run should find it. It turns out to be no failure if the
    /// object that a refresh or delete is about is gone, or was never made.
    fn note_failure(&mut self, cause: Cause) -> Result<(), Cause> {
        let (goal, progress) = (self.job.goal, &mut self.record.progress);
        if matches!(cause, Cause::Elsewhere) {
            return Err(cause);
        }
        let interrupted = matches!(cause, Cause::Cancelled | Cause::Store(_) | Cause::TakenOver);
        if goal.op() != Op::Read && !interrupted {
            // This failure is reported, so the next try gets a deadline of its own.
            progress.began = None;
        } else if goal.op() != Op::Read && progress.began.is_some() && self.calls.total > 0 {
            // Write once more, so that the store has the time spent even if the clock is set back.
            self.mark_seen();
        }
        match (&cause, goal, &self.record.id) {
            // Dropping a record is left to the operations whose callers expect it.
            (Cause::Gone, Goal::Refresh | Goal::Delete, Some(_)) => {
                self.mark_gone();
                Ok(())
            }
            (_, _, None) if self.record.operation().is_none() => {
                self.note_failure_without_id(cause)
            }
            _ => Err(cause),
        }
    }

    fn note_failure_without_id(&mut self, cause: Cause) -> Result<(), Cause> {
        let made_nothing = self.doubt == Doubt::Nothing;
        let has_no_object = made_nothing || self.doubt == Doubt::RuledOut;
        let may_yet_work =
            cause.is_lack_of_time() || matches!(cause, Cause::Store(_) | Cause::TakenOver);
        match self.job.goal {
            _ if matches!(cause, Cause::SeveralMatches(_)) => self.calls.phase = Phase::Finding,
            Goal::Refresh | Goal::Delete if has_no_object && !may_yet_work => {
                self.mark_gone();
                return Ok(());
            }
            // The host keeps this record anyway, and with it the deadline and any `Retry-After`.
            Goal::Create if made_nothing && may_yet_work && self.job.start != Start::Anew => {
                self.record.progress.creation = Some(Creation::Unsent);
            }
            Goal::Create if made_nothing => self.mark_gone(),
            // There is nothing to update, so resuming goes back to the create.
            Goal::Update if has_no_object => {
                self.record.progress.change = None;
                if made_nothing && matches!(cause, Cause::Unresolved) {
                    return Err(Cause::Gone);
                }
            }
            _ => {}
        }
        Err(cause)
    }

    pub(super) fn mark_gone(&mut self) {
        self.give_up_id();
        (self.record.condition, self.record.tentative_id) = (Some(Condition::Gone), None);
        self.record.conclude();
    }

    fn differences(&self) -> Vec<String> {
        let list = || {
            Some(
                self.job
                    .resource
                    .differences(self.job.spec?, self.record.state()?),
            )
        };
        ask(Handler::Settled, list)
            .ok()
            .flatten()
            .unwrap_or_default()
    }

    fn failure(&mut self, cause: Cause) -> Failure {
        let (record, last_read) = (&*self.record, self.sightings.last);
        let resend_gave_no_id = matches!(cause, Cause::Unresolved) && self.calls.sends > 0;
        let of_calls = self.calls.facts(cause);
        let unmatched = last_read == Some(Reading::Unsettled)
            && matches!(of_calls.phase, Phase::Reading)
            && !self.calls.budget.is_failing();
        self.calls.fail(Facts {
            adopting: self.job.goal == Goal::Adopt,
            id: record.id().map(ToString::to_string),
            in_doubt: record.id.is_none() && record.progress.is_in_doubt(),
            can_resolve: self.can_search() || (self.is_resend_safe() && !resend_gave_no_id),
            unfinished: record.unfinished().is_some(),
            last_status: match last_read {
                _ if record.id.is_none() => None,
                Some(Reading::Missing) => Some(Condition::Gone),
                _ => record.condition.clone(),
            },
            unmatched,
            differences: if unmatched {
                self.differences()
            } else {
                Vec::new()
            },
            operation: record.operation().cloned(),
            ..of_calls
        })
    }
}
