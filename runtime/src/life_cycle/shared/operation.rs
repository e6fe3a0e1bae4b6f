//! Waiting for a server's operation: this run's own, or one that an earlier run left.

use crate::calls::Limit;
use crate::duration::Nanos;
use crate::failure::{CallError, Cause};
use crate::life_cycle::primitives::call::{OperationReply, PollOperation};
use crate::life_cycle::primitives::{OperationEnd, Reading};
use crate::life_cycle::{Goal, Run};
use crate::record::Creation;
use crate::{Error, EventKind, Handler, Op, OperationStatus, Phase, Resource};

impl<R: Resource> Run<'_, R> {
    /// Whether the record's operation is this run's own work.
    pub fn has_own_operation(&self) -> bool {
        let (goal, progress) = (self.job.goal, &self.record.progress);
        // An update may finish a create, and so wait for `configure`'s operation.
        let is_configuring =
            goal == Goal::Update && progress.is_configured() && progress.is_running(Op::Create);
        progress.is_running(goal.op()) || is_configuring
    }

    /// Polls this run's operation until it ends, or the API no longer knows it. Before `shows_by`,
    /// one that the API doesn't know may only be slow to appear.
    ///
    /// Returns whether any poll found it.
    pub async fn await_operation(&mut self, shows_by: Nanos) -> Result<bool, Cause> {
        self.calls.phase = Phase::AwaitingOperation;
        let (mut was_found, mut has_glanced) = (false, false);
        loop {
            match self.poll_awaited_operation().await? {
                OperationReply::Known(OperationStatus::Running, _) => {
                    was_found = true;
                    if self.calls.now() >= self.calls.budget.last_call_at && !has_glanced {
                        // The deadline is near. Read once, so that the record has a state if time
                        // runs out.
                        has_glanced = true;
                        if self.glance().await? == Some(Reading::Missing) {
                            self.sightings.forget_reads();
                        }
                    }
                    self.pause().await?;
                }
                OperationReply::Known(ending, _) => {
                    return self.note_own_operation(ending).map(|()| true);
                }
                OperationReply::Unknown { .. }
                    if !was_found && self.calls.last_began < shows_by =>
                {
                    self.pause_at_most(shows_by).await?;
                }
                OperationReply::Unknown { proven } => {
                    self.note_unknown_operation(proven);
                    return Ok(was_found);
                }
            }
        }
    }

    /// An update or delete first waits for an operation that an earlier run left, for at most half
    /// its time, and goes on however that ends.
    pub async fn outwait_earlier_work(&mut self) -> Result<(), Cause> {
        if self.record.operation().is_none() {
            return Ok(());
        }
        self.calls.phase = Phase::AwaitingEarlierOperation;
        let waited = self.await_earlier_operation().await;
        match waited {
            Ok(()) => {}
            Err(cause @ Cause::Error(_)) => self.calls.set_aside(cause),
            Err(Cause::TimedOut) if self.is_only_half_time() => {}
            Err(cause) => return Err(cause),
        }
        self.calls.leave_queue();
        self.calls.budget.forget_errors();
        Ok(())
    }

    fn is_only_half_time(&self) -> bool {
        let budget = &self.calls.budget;
        budget.check(Limit::HalfTime).is_err() && !budget.is_stopped()
    }

    async fn await_earlier_operation(&mut self) -> Result<(), Cause> {
        loop {
            let reply = self.poll_operation(Limit::HalfTime).await?;
            if !self.note_other_operation(reply) {
                return Ok(());
            }
            let due = self.poll_due();
            self.pause_for_poll(due, Limit::HalfTime).await?;
        }
    }

    /// After a look that was [too early](crate::life_cycle::primitives::Look::TooEarly), waits until
    /// another is worth it. Returns whether that is because someone else's operation is running.
    pub async fn outwait_lag(&mut self) -> Result<bool, Cause> {
        let asks_operation = self.operation_may_hide_object();
        if asks_operation {
            self.calls.phase = Phase::AwaitingOperation;
        }
        self.pause_at_most(self.absence_credible_at()).await?;
        if !asks_operation {
            Ok(false)
        } else if self.has_own_operation() {
            self.await_operation(Nanos::ZERO).await.map(|_| false)
        } else {
            let reply = self.poll_awaited_operation().await?;
            Ok(self.note_other_operation(reply))
        }
    }

    async fn poll_awaited_operation(&mut self) -> Result<OperationReply<R::Id>, Cause> {
        let reply = self.poll_operation(Limit::Deadline).await;
        if let Err(Cause::Error(_) | Cause::Panicked(_)) = reply {
            self.record.progress.provable = false;
        }
        reply
    }

    /// Polls until the API answers. If an update's operation gives a new ID, the record follows it.
    pub async fn poll_operation(&mut self, limit: Limit) -> Result<OperationReply<R::Id>, Cause> {
        let mut reply = self.retry_within(PollOperation, limit).await?;
        if let OperationReply::Known(status, id) = &mut reply {
            self.calls.emit(EventKind::Operation(status));
            self.sightings.operation_missed = false;
            self.sightings.has_sign_of_life |= *status == OperationStatus::Running;
            let renames = self.record.id.is_some() && self.record.progress.is_running(Op::Update);
            if let Some(id) = id.take_if(|_| renames) {
                self.follow(id, Handler::Operation);
            }
        }
        Ok(reply)
    }

    /// Notes the status of this run's own operation, whose failure is the run's.
    pub fn note_own_operation(&mut self, status: OperationStatus) -> Result<(), Cause> {
        match status {
            OperationStatus::Running => {
                let due = self.poll_due();
                self.calls.next_poll.get_or_insert(due);
            }
            OperationStatus::Done => {
                self.note_end_of_operation();
                self.sightings.operation_end = Some(OperationEnd::Done);
            }
            OperationStatus::Retry(reason) if !self.is_awaiting_create() => {
                self.note_failed_operation();
                self.sightings.operation_end = Some(OperationEnd::Retry);
                let (handler, error) = (Handler::Operation, Error::transient(reason));
                self.calls.budget.last_error = Some(CallError { handler, error });
            }
            OperationStatus::Failed(reason) | OperationStatus::Retry(reason) => {
                let progress = &mut self.record.progress;
                progress.provable &= !progress.is_running(Op::Update);
                self.note_failed_operation();
                return Err(Cause::OperationFailed(reason.into()));
            }
        }
        Ok(())
    }

    fn is_awaiting_create(&self) -> bool {
        self.record.progress.is_running(Op::Create) && !self.record.progress.is_configured()
    }

    /// Notes the status of an operation that is not this run's. Returns whether it is still running.
    fn note_other_operation(&mut self, reply: OperationReply<R::Id>) -> bool {
        match reply {
            OperationReply::Known(OperationStatus::Running, _) => return true,
            OperationReply::Known(OperationStatus::Done, _) => self.note_end_of_operation(),
            OperationReply::Known(OperationStatus::Failed(_) | OperationStatus::Retry(_), _) => {
                self.note_failed_operation();
                self.sightings.earlier_work_failed = true;
            }
            OperationReply::Unknown { proven } => self.note_unknown_operation(proven),
        }
        false
    }

    fn note_end_of_operation(&mut self) {
        self.note_appearance();
        self.record.progress.end_operation();
    }

    /// What started the operation came to nothing, so resuming must send that again.
    fn note_failed_operation(&mut self) {
        let progress = &mut self.record.progress;
        match progress.running.as_ref().map(|failed| failed.started_by) {
            Some(Op::Create) if progress.is_configured() => {
                progress.creation = Some(Creation::Accepted)
            }
            Some(op) => progress.withdraw_acceptance(op),
            None => {}
        }
        self.note_end_of_operation();
    }

    fn note_unknown_operation(&mut self, proven: bool) {
        if !self.has_operation_expired(proven) {
            return;
        }
        let progress = &mut self.record.progress;
        if progress.is_running(Op::Delete) && progress.is_being_made() {
            // The delete may have failed, and no read can tell while the object is hidden.
            progress.withdraw_acceptance(Op::Delete);
        }
        progress.end_operation();
    }

    /// Whether to believe that the operation is over, now that a poll has not found it.
    pub fn has_operation_expired(&mut self, proven: bool) -> bool {
        // So soon after a create, the handle is more likely to be lagging than to have expired.
        if self.calls.last_began < self.absence_credible_at() {
            return false;
        }
        self.note_appearance();
        // For an object that no read has shown, the operation is the only sign of life. A
        // gateway's 404 ends it only if it is still the answer after `consistency`.
        let progress = &self.record.progress;
        let is_only_sign = !progress.sighted && progress.is_being_made();
        let missed = &mut self.sightings.operation_missed;
        *missed = !proven && is_only_sign && !*missed;
        !*missed
    }
}
