//! Changing an object, one step at a time, until it is ready and matches the spec.

use super::Run;
use super::beginning::Earlier;
use super::primitives::call::{Update, UpdateReply};
use super::primitives::{Reading, Seen};
use super::shared::{AfterStep, Step};
use crate::calls::Limit;
use crate::duration::Nanos;
use crate::failure::Cause;
use crate::{Class, Condition, Handler, Op, Operation, Phase, Resource};

/// When the last call ended that may have sent this same step, if any has.
type MaybeSent = Option<Nanos>;

/// How the API has answered a step.
enum Answer<Id, State> {
    Reply(UpdateReply<Id, State>),
    /// It says that there is nothing to change, after a call whose reply was lost.
    NothingToChange,
    /// It refuses, but maybe only because an earlier call has worked.
    Refusal(Cause),
}

impl<R: Resource> Run<'_, R> {
    pub(super) async fn update(&mut self, earlier: Earlier) -> Result<(), Cause> {
        self.identify().await?;
        let mut after_step = match earlier {
            Earlier::Accepted => self.resume_step().await,
            Earlier::AcceptedButFailed => self.resume_failed_step().await,
            Earlier::Nothing | Earlier::MayHaveSent => {
                let maybe_sent = (earlier == Earlier::MayHaveSent).then_some(Nanos::ZERO);
                // The handler tells from the state which step is missing, and unfinished work may
                // have changed the object since it was read.
                let lacks_state = self.record.state.is_none()
                    || self.is_mid_update
                    || self.record.progress.is_creating()
                    || self.record.operation().is_some();
                self.outwait_earlier_work().await?;
                if self.is_identity_unsure() || lacks_state {
                    self.check_before_update(maybe_sent).await?;
                }
                self.outwait_rename_in_doubt().await?;
                self.update_step(maybe_sent).await
            }
        };
        loop {
            match after_step {
                Ok(AfterStep::Nothing) => return self.complete().await,
                Ok(next) => after_step = self.next_update_step(next).await,
                Err(Cause::NotApplied) => {
                    self.record.progress.withdraw_acceptance(Op::Update);
                    self.record.progress.provable = false;
                    return Err(Cause::NotApplied);
                }
                Err(cause) => return Err(cause),
            }
        }
    }

    /// Waits for a step that an earlier run has sent.
    async fn resume_step(&mut self) -> Result<AfterStep, Cause> {
        // Once the object has moved on from its state before the update, the record can't say
        // whether this step or an earlier one has moved it. Nor can states with no comparison.
        let baseline = self
            .baseline()
            .filter(|_| self.record.state_before.is_none() && self.can_compare_states());
        let step = self.expect_effect(baseline, true);
        self.await_step(step).await
    }

    /// Resumes a step that the API accepted, and that then failed or timed out. It is sent again,
    /// unless the object shows that it is still in progress.
    async fn resume_failed_step(&mut self) -> Result<AfterStep, Cause> {
        // A read that lags behind the update before this one would make the handler choose another
        // step, while this one may still be at work.
        let shows_by = self.last_change_shows_by();
        if self.calls.now() < shows_by {
            self.calls.phase = Phase::Reading;
            self.pause_until(shows_by, Limit::Deadline).await?;
        }
        let step = Step {
            shows_by: Some(Nanos::ZERO),
            ..self.expect_effect(None, false)
        };
        self.sightings.failure_counts_from = Nanos::ZERO;
        match self.await_step(step).await {
            Err(Cause::ObjectFailed(_)) | Ok(AfterStep::Repeat) => Ok(AfterStep::NextStep),
            after_step => after_step,
        }
    }

    async fn next_update_step(&mut self, after_step: AfterStep) -> Result<AfterStep, Cause> {
        let is_after_failure = matches!(self.record.condition, Some(Condition::Failed(_)));
        self.record.progress.withdraw_acceptance(Op::Update);
        self.record.progress.provable = !is_after_failure && self.is_known_to_differ();
        self.begin_next_step(Handler::Update, after_step).await?;
        // A read that lags makes the handler repeat the last step, which the API may refuse.
        let maybe_sent = (!self.sightings.was_refused).then_some(self.calls.last_began);
        if self.is_identity_unsure() && self.calls.last_handler() != Some(Handler::Read) {
            self.check_before_update(maybe_sent).await?;
        }
        self.update_step(maybe_sent).await
    }

    /// Sends one step, and waits until it is over.
    async fn update_step(&mut self, maybe_sent: MaybeSent) -> Result<AfterStep, Cause> {
        let (answer, baseline) = self.send_update(maybe_sent).await?;
        if self.sightings.has_state_from_handler && !self.is_known_to_differ() {
            // `read` may copy values from the state that the handler saved. A read that matches the
            // spec then doesn't prove that the API has them.
            self.record.progress.provable = false;
        }
        // If a reply was lost, its handler may have asked to be called again. So the request stays
        // in force until a later reply clears it.
        let is_reply = matches!(answer, Answer::Reply(_));
        let progress = &mut self.record.progress;
        progress.call_again = self.sightings.asked_again || (progress.call_again && !is_reply);
        self.sightings.was_refused = !is_reply;
        let step = match answer {
            Answer::Reply(UpdateReply::Accepted(receipt)) => {
                self.note_renamed(receipt.id, receipt.seen);
                self.note_update_accepted(receipt.operation, baseline)
            }
            Answer::Reply(UpdateReply::Done(seen)) => {
                return self.after_done_update(seen, baseline).await;
            }
            Answer::NothingToChange => self.note_update_accepted(None, baseline),
            Answer::Refusal(refusal) => return self.verify_refused_step(refusal, baseline).await,
        };
        self.await_step(step).await
    }

    /// Calls `update` until the API answers. Also gives the state that the handler went by.
    async fn send_update(
        &mut self,
        mut maybe_sent: MaybeSent,
    ) -> Result<(Answer<R::Id, R::State>, Option<R::State>), Cause> {
        let mut first_missed = None;
        loop {
            self.outwait_earlier_rename().await?;
            if self.is_renaming() {
                self.prepare_rename().await?;
            }
            (self.calls.phase, self.is_mid_update) = (Phase::Sending, true);
            let baseline = self.baseline();
            let attempt_error = match self.attempt(Update, Limit::Deadline).await? {
                Ok(reply) => return Ok((Answer::Reply(reply), baseline)),
                Err(attempt_error) => attempt_error,
            };
            let class = attempt_error.class();
            let may_be_done = self.may_be_done_already(maybe_sent) && !attempt_error.is_lookup();
            if matches!(class, Class::Ambiguous | Class::Unclassified) {
                maybe_sent = Some(self.calls.now());
                self.record.progress.call_again |= self.sightings.asked_again;
                self.note_rename_may_land();
            }
            if class.is_not_found() {
                first_missed.get_or_insert(self.calls.now());
            }
            let met_conflict = class == Class::Conflict && may_be_done;
            let due = match self.calls.retry_due(attempt_error) {
                // A conflict with an object that is idle and as wanted means "nothing to change".
                Ok(_) if met_conflict && self.is_seen_complete() => {
                    return Ok((Answer::NothingToChange, baseline));
                }
                Ok(due) => due,
                // Only `read` can tell where the object is now.
                Err(cause)
                    if class.is_not_found() && self.may_have_moved(maybe_sent, first_missed) =>
                {
                    self.retry_after_not_found(cause)
                }
                Err(cause)
                    if class == Class::Fatal
                        && may_be_done
                        && !cause.is(Class::Unauthenticated, Handler::Update) =>
                {
                    return Ok((Answer::Refusal(cause), baseline));
                }
                Err(cause) => {
                    self.record.progress.provable = false;
                    return Err(cause);
                }
            };
            // A conflict may mean that the object is busy, but a name that is taken stays taken.
            if class == Class::Conflict && self.has_unique_name() {
                self.refuse_taken_unique_name().await?;
            }
            let checks = met_conflict || self.is_identity_unsure();
            if checks {
                self.calls.phase = Phase::Reading;
            }
            self.pause_until(due, Limit::Deadline).await?;
            if checks {
                self.check_before_update(maybe_sent).await?;
            }
        }
    }

    fn is_seen_complete(&self) -> bool {
        self.sightings.last == Some(Reading::Ready) && !self.record.progress.call_again
    }

    async fn check_before_update(&mut self, maybe_sent: MaybeSent) -> Result<(), Cause> {
        if self.check_identity().await? == Reading::Ready && maybe_sent.is_none() {
            // It matches before anything is sent, so a later match proves nothing.
            self.record.progress.provable = false;
        }
        Ok(())
    }

    fn note_update_accepted(
        &mut self,
        operation: Option<Operation>,
        baseline: Option<R::State>,
    ) -> Step<R::State> {
        self.record.progress.accept(Op::Update, operation);
        self.calls.waiting_since = self.calls.now();
        self.note_rename_may_land();
        self.expect_effect(baseline, self.sightings.earlier_work_failed)
    }

    /// `may_have_failed` says that the object may have been failing, whatever the record says.
    fn expect_effect(
        &mut self,
        baseline: Option<R::State>,
        may_have_failed: bool,
    ) -> Step<R::State> {
        // Reads may still show the failure that the update is repairing.
        let was_ready = !may_have_failed && self.record.condition == Some(Condition::Ready);
        self.sightings.failure_counts_from = if was_ready {
            Nanos::ZERO
        } else {
            self.end_of_lag()
        };
        Step {
            // If it looked settled beforehand, as with a new password, the work may start late.
            settled_counts_from: match self.record.progress.provable {
                true => Nanos::ZERO,
                false => self.end_of_lag().min(self.calls.budget.last_call_at),
            },
            ..Step::after(baseline)
        }
    }

    async fn after_done_update(
        &mut self,
        seen: Seen<R::State>,
        baseline: Option<R::State>,
    ) -> Result<AfterStep, Cause> {
        let is_settled = seen.settled;
        self.keep_state(seen);
        let step = Step {
            shows_by: Some(self.end_of_lag()),
            ..Step::after(baseline)
        };
        // Only reads can show that a new object is ready, or where a renamed one is.
        let needs_reads = self.record.progress.is_creating() || self.record.tentative_id.is_some();
        if let Some(after_step) = self.after_done(&step, is_settled).filter(|_| !needs_reads) {
            self.record.condition = Some(Condition::Ready);
            self.sightings.has_state_from_handler = true;
            return Ok(after_step);
        }
        self.note_update_accepted(None, None);
        self.await_step(step).await
    }

    /// A resend was refused. That is no failure if reads show that an earlier call has worked.
    async fn verify_refused_step(
        &mut self,
        refusal: Cause,
        baseline: Option<R::State>,
    ) -> Result<AfterStep, Cause> {
        let shows_by = Some(self.end_of_lag());
        self.sightings.failure_counts_from = self.end_of_lag();
        match self
            .await_step(Step {
                shows_by,
                ..Step::after(baseline)
            })
            .await
        {
            Ok(after_step) => {
                self.calls.set_aside(refusal);
                self.record.progress.accept(Op::Update, None);
                Ok(after_step)
            }
            Err(later) => {
                self.record.progress.provable &= !matches!(later, Cause::NotApplied);
                self.calls.phase = Phase::Sending;
                Err(self.first_cause(refusal, later))
            }
        }
    }

    /// Whether an earlier call may have made this step, and a read would prove it.
    fn may_be_done_already(&self, maybe_sent: MaybeSent) -> bool {
        let progress = &self.record.progress;
        maybe_sent.is_some() && progress.provable && !progress.state_may_lag
    }

    /// Whether the object may have another ID that reads have yet to show: an earlier call may have
    /// renamed it, or it has moved with its parent, and could be followed.
    fn may_have_moved(&self, maybe_sent: MaybeSent, first_missed: Option<Nanos>) -> bool {
        let lag = self.time_to_show();
        let is_recent =
            |time: Option<Nanos>| time.is_some_and(|time| self.calls.last_began < time + lag);
        let is_renaming = self.record.tentative_id.is_some();
        let can_follow =
            R::CAPABILITIES.has_current_id() || (is_renaming && self.record.progress.uid.is_some());
        (is_renaming && is_recent(maybe_sent)) || (can_follow && is_recent(first_missed))
    }
}
