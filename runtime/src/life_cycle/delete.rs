//! Removing an object, until it is gone.
//!
//! A read that finds it gone, at any point, leaves with [`Cause::Gone`], which ends a delete well.

use super::Run;
use super::beginning::Earlier;
use super::primitives::call::Delete;
use super::primitives::{Look, Purpose, Reading};
use super::shared::AfterStep;
use crate::calls::Limit;
use crate::duration::Nanos;
use crate::failure::Cause;
use crate::record::Change;
use crate::{Class, Condition, Deleted, Handler, Op, Phase, Resource};

const NOTHING_TO_DELETE: &str = "There was nothing to delete\nThe object is no longer at its ID. If \
                                 it has moved, as when its parent is renamed, it still exists.";

impl<R: Resource> Run<'_, R> {
    pub(super) async fn delete(&mut self, earlier: Earlier) -> Result<(), Cause> {
        self.identify().await?;
        self.refuse_passed_on_id()?;
        if earlier == Earlier::Accepted {
            self.await_gone(false).await?;
            self.prepare_to_delete_again().await?;
        } else {
            self.outwait_earlier_work().await?;
            self.look_before_delete(earlier).await?;
        }
        while let Deleted::Accepted(operation) = self.send_delete().await? {
            self.record.progress.accept(Op::Delete, operation);
            self.await_gone(self.sightings.earlier_work_failed).await?;
            self.prepare_to_delete_again().await?;
        }
        self.mark_gone();
        Ok(())
    }

    async fn look_before_delete(&mut self, earlier: Earlier) -> Result<(), Cause> {
        // An overdue delete sends nothing, but its object may be gone by now.
        if self.is_identity_unsure() || self.calls.budget.has_expired_unattended() {
            let checked = self.check_identity().await;
            let can_move = R::CAPABILITIES.has_id() || R::CAPABILITIES.has_current_id();
            if can_move && earlier == Earlier::Nothing && matches!(checked, Err(Cause::Gone)) {
                self.calls.warn(NOTHING_TO_DELETE.into());
            }
            checked?;
        } else if self.record.condition.is_none()
            && self.calls.sends == 0
            && self.settings().has_lag()
        {
            // To learn whether the object has failed already. Without lag, the first poll tells.
            self.calls.phase = Phase::Reading;
            self.glance().await?;
        }
        Ok(())
    }

    async fn prepare_to_delete_again(&mut self) -> Result<(), Cause> {
        self.begin_next_step(Handler::Delete, AfterStep::Repeat)
            .await?;
        self.check_identity().await.map(drop)
    }

    /// Sends the delete until the API takes it.
    async fn send_delete(&mut self) -> Result<Deleted, Cause> {
        loop {
            self.outwait_earlier_rename().await?;
            self.calls.phase = Phase::Sending;
            let turn = self.await_turn(Handler::Delete, Limit::Deadline).await?;
            self.refuse_passed_on_id()?;
            self.note_release_sent();
            let attempt_error = match self.attempt_in_turn(Delete, Limit::Deadline, turn).await {
                Ok(reply) => return Ok(reply),
                Err(attempt_error) => attempt_error,
            };
            let class = attempt_error.class();
            let due = match self.calls.retry_due(attempt_error) {
                Ok(due) => due,
                // Only `read` can tell whether that is true. If it isn't, the delete is sent again.
                Err(cause) if class.is_not_found() => self.retry_after_not_found(cause),
                Err(cause) => {
                    if class == Class::Fatal {
                        // The API refused the delete. If it stayed unfinished, a later resume would
                        // send it again, and could destroy the object long after the user saw it
                        // fail.
                        let change = &mut self.record.progress.change;
                        change.take_if(|change| *change == Change::DeleteBegun);
                    }
                    return Err(cause);
                }
            };
            let checks = class.is_not_found() || self.is_identity_unsure();
            if checks {
                self.calls.phase = Phase::Reading;
            }
            self.pause_until(due, Limit::Deadline).await?;
            if checks {
                self.check_identity().await?;
            }
        }
    }

    /// The object is wanted after all. A delete that was sent may still land, so reads would show
    /// an object that is about to vanish.
    pub(super) async fn outwait_given_up_delete(&mut self) -> Result<(), Cause> {
        self.calls.phase = Phase::Reading;
        self.outwait_blocking_call().await?;
        let lands_by = self.calls.now() + Nanos::of(self.settings().time_to_land());
        let due = lands_by.min(self.calls.budget.end(Limit::HalfTime));
        self.pause_until(due, Limit::Deadline).await
    }

    /// When to read, after an update or delete has not found its object.
    pub(super) fn retry_after_not_found(&mut self, cause: Cause) -> Nanos {
        self.calls.set_aside(cause);
        match self.calls.sends {
            0 | 1 => self.calls.now(),
            _ => self.calls.budget.back_off(),
        }
    }

    /// Waits for an accepted delete. It returns only if the delete must be sent again, because its
    /// operation says so, or has expired while the object was still hidden.
    ///
    /// `may_have_failed` says that the object may have been failing, whatever the record says.
    async fn await_gone(&mut self, may_have_failed: bool) -> Result<(), Cause> {
        self.sightings.is_delete_accepted = true;
        self.note_release_sent();
        self.calls.waiting_since = self.calls.now();
        // A failed object may well read as failed until it is gone.
        let mut excuses_failure =
            may_have_failed || matches!(self.record.condition, None | Some(Condition::Failed(_)));
        self.begin_wait().await?;
        if self.has_own_operation() {
            self.await_operation(Nanos::ZERO).await?;
        }
        while self.record.progress.is_accepted() {
            self.refuse_passed_on_id()?;
            let before = self.record.condition.clone();
            let reading = match self.look(Purpose::Poll).await? {
                Look::Present(reading) => reading,
                Look::Absent => return Err(Cause::Gone),
                Look::TooEarly => {
                    self.outwait_lag().await?;
                    continue;
                }
            };
            // A failure from before the delete is ignored. But once the object has shown another
            // status or reason, a failure is the delete's own.
            let has_other_failure =
                matches!(before, Some(Condition::Failed(_))) && before != self.record.condition;
            excuses_failure &=
                matches!(reading, Reading::Failed | Reading::Unclear) && !has_other_failure;
            if reading == Reading::Failed && !excuses_failure && self.is_confirmed() {
                return Err(self.note_failed_object());
            }
            self.pause_after(reading).await?;
        }
        Ok(())
    }
}
