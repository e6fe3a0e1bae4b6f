//! What each way out leaves in the record, and what a failure says.

use std::fmt::Display;

use super::machine::{Machine, Stage};
use super::read::Reading;
use super::{Found, Goal, Start};
use crate::duration::Nanos;
use crate::failure::{Cause, Facts};
use crate::record::Creation;
use crate::{Condition, EventKind, Failure, Op, Phase};

impl<Id: Display + Clone, State> Machine<'_, Id, State> {
    pub(super) fn is_adoption(&self) -> bool {
        self.job.goal == Goal::Adopt
    }

    pub(super) fn succeed(&mut self) {
        let (now, progress) = (self.moment(), &mut self.record.progress);
        // A create that is finished on its own leaves an unfinished update as it is.
        let change = progress.change.filter(|_| self.job.goal == Goal::Create);
        progress.conclude();
        progress.change = change;
        if self.job.goal == Goal::Update {
            (progress.changed, progress.state_may_lag) = (Some(now), false);
            progress.lock = self.next_lock.take().or(progress.lock.take());
        }
        self.enter(Stage::Ended(Found::AsWanted));
    }

    pub(super) fn succeed_as_gone(&mut self) {
        self.mark_gone();
        self.enter(Stage::Ended(Found::AsWanted));
    }

    fn mark_gone(&mut self) {
        (self.record.condition, self.record.tentative_id) = (Some(Condition::Gone), None);
        self.record.progress.conclude();
    }

    pub(super) fn forget(&mut self) {
        self.remove_from_store();
        self.enter(Stage::Ended(Found::AsWanted));
    }

    /// The failure that was held is no longer the reason, and stays only as the last error.
    pub(super) fn set_failure_aside(&mut self) {
        let error = self.failure.take().and_then(|held| held.into_call_error());
        self.budget.last_error = error.or(self.budget.last_error.take());
    }

    /// Ends the operation. An earlier failure that is still held explains more than `cause`.
    pub(super) fn fail(&mut self, cause: Cause) {
        let had_ended = matches!(self.stage, Stage::Ended(_));
        let cause = match self.failure.take() {
            Some(earlier) => {
                self.budget.last_error = cause.into_call_error().or(self.budget.last_error.take());
                earlier
            }
            None => cause.into(),
        };
        let interrupted = matches!(
            *cause,
            Cause::Cancelled | Cause::Store(_) | Cause::TakenOver
        );
        self.failure = Some(cause);
        if had_ended {
            return;
        }
        self.give_up_attempt();
        if !interrupted && self.job.goal.op() != Op::Read {
            // This failure is reported, so the next try gets a deadline of its own.
            self.record.progress.began = None;
        } else if self.record.progress.began.is_some()
            && self.calls.total > 0
            && self.job.goal.op() != Op::Read
        {
            // One more write shows how much of the time has been spent, whatever the clock does next.
            self.mark_seen();
        }
        if self.record.id.is_none() && !self.is_adoption() && self.record.operation().is_none() {
            self.end_without_id();
        }
        self.enter(Stage::Ended(Found::AsWanted));
    }

    fn end_without_id(&mut self) {
        let (made_nothing, ruled_out) =
            (self.attempts.made_nothing(), self.attempts.is_ruled_out());
        let cause = self.failure.as_deref();
        let may_yet_work = matches!(
            cause,
            Some(
                Cause::Cancelled
                    | Cause::TimedOut
                    | Cause::RetryAfterPassesDeadline
                    | Cause::Store(_)
                    | Cause::TakenOver
            )
        );
        match self.job.goal {
            _ if matches!(cause, Some(Cause::SeveralMatches(_))) => {
                self.calls.phase = Phase::Finding
            }
            Goal::Refresh | Goal::Delete if (made_nothing || ruled_out) && !may_yet_work => {
                self.failure = None;
                self.mark_gone();
            }
            // The host keeps this record anyway, and with it the deadline and any `Retry-After`.
            Goal::Create if made_nothing && may_yet_work && self.job.start != Start::Anew => {
                self.record.progress.creation = Some(Creation::Unsent);
            }
            Goal::Create if made_nothing => self.mark_gone(),
            // There is nothing to update, so resuming goes back to the create.
            Goal::Update if made_nothing || ruled_out => {
                if matches!(cause, Some(Cause::Unresolved)) && made_nothing {
                    self.failure = Some(Cause::Gone.into());
                }
                self.record.progress.change = None;
            }
            _ => {}
        }
    }

    pub(super) fn outcome(&mut self, found: Found) -> Result<Found, Failure> {
        if self.saving.is_none() {
            self.record.touch();
        }
        let Some(cause) = self.failure.take() else {
            self.emit(EventKind::Succeeded);
            return Ok(found);
        };
        let (record, budget, op) = (&*self.record, &self.budget, self.job.goal.op());
        let quiet_for = budget.quiet_until - budget.now;
        let unmatched =
            self.watch.last == Some(Reading::Unsettled) && self.calls.phase == Phase::Reading;
        let resend_gave_no_id = matches!(*cause, Cause::Unresolved) && self.calls.sends > 0;
        let failure = Failure(Box::new(Facts {
            resource: self.job.resource,
            op,
            adopting: self.is_adoption(),
            phase: match *cause {
                Cause::Store(_) | Cause::TakenOver => Phase::Storing,
                _ => self.calls.phase,
            },
            timed_out: matches!(*cause, Cause::TimedOut)
                || (budget.is_over() && matches!(budget.cause(), Cause::TimedOut)),
            cause: *cause,
            id: record.id().map(ToString::to_string),
            key: record.key(),
            in_doubt: record.id.is_none() && record.progress.is_in_doubt(),
            can_resolve: self.can_look() || (self.is_resend_safe() && !resend_gave_no_id),
            unfinished: record.unfinished().is_some(),
            timeout: self.job.settings.timeout(op),
            elapsed: (self.calls.spent + (budget.now - self.calls.started_at)).duration(),
            attempts: self.calls.total,
            last_status: match self.watch.last {
                _ if record.id.is_none() => None,
                Some(Reading::Missing) => Some(Condition::Gone),
                _ => record.condition.clone(),
            },
            unmatched: unmatched && !budget.is_failing(),
            operation: record.operation().cloned(),
            retry_after: (quiet_for > Nanos::ZERO).then(|| quiet_for.duration()),
            queued: self.calls.queued.duration(),
            last_progress: self.calls.reported.take().and_then(|said| said.progress),
            last_error: self.budget.last_error.take(),
        }));
        self.emit(EventKind::Failed(&failure));
        Err(failure)
    }
}
