//! What the replies of `update`, `delete`, `operation` and `finish` mean.

use super::{Converge, Known, Stage};
use crate::decide::Budget;
use crate::failure::Cause;
use crate::record::Progress;
use crate::{Condition, Op, Operation, OperationStatus};

impl Converge {
    /// `update` or `delete` was accepted.
    pub(crate) fn accepted(
        &mut self,
        operation: Option<Operation>,
        known: Known<'_>,
        budget: &Budget<'_>,
    ) {
        let Known {
            progress,
            condition,
            ..
        } = known;
        let (op, now) = (budget.op, known.clock.now());
        progress.accept(op, operation.filter(|_| self.capabilities.has_operation()));
        // Unless the object is known to have been sound, a failure may date from before this.
        self.failure_credible_at = match condition {
            Some(Condition::Ready) if !self.earlier_failed => now,
            _ => now + budget.settings.consistency,
        };
        self.waiting_since = now;
        self.operation_missed = false;
        self.enter(if progress.is_running(op) {
            Stage::Operation
        } else {
            Stage::Object
        });
    }

    /// `update` returned the new state.
    pub(crate) fn updated(&mut self, settled: bool, known: Known<'_>, budget: &Budget<'_>) {
        if settled && !known.progress.creating {
            *known.condition = Some(Condition::Ready);
            self.succeed(known.progress);
        } else {
            self.accepted(None, known, budget);
        }
    }

    pub(crate) fn operation_seen(
        &mut self,
        status: OperationStatus,
        mut known: Known<'_>,
        budget: &mut Budget<'_>,
    ) {
        let now = known.clock.now();
        let earlier = self.stage == Stage::EarlierOperation;
        // Otherwise it is polled only to learn whether absence can be believed.
        let awaited = !earlier && known.progress.is_running(budget.op);
        self.operation_missed = false;
        match status {
            OperationStatus::Running if earlier => self.poll(Stage::EarlierOperation, now, budget),
            OperationStatus::Running if awaited => {
                if now >= budget.last_call_at && !self.looked_before_deadline {
                    self.looked_before_deadline = true;
                    self.enter(Stage::LastLook);
                } else {
                    self.poll(Stage::Operation, now, budget);
                }
            }
            OperationStatus::Running if budget.op == Op::Read => {
                *known.condition = Some(Condition::Pending);
                self.missing = false;
                self.enter(Stage::Ended);
            }
            OperationStatus::Running => self.enter(Stage::Object),
            OperationStatus::Done => {
                self.note_appearance(&mut known, budget);
                known.progress.end_operation();
                self.leave_operation();
            }
            OperationStatus::Failed(reason) => {
                self.note_appearance(&mut known, budget);
                if let Some(failed) = &known.progress.running {
                    known.progress.withdraw_acceptance(failed.started_by);
                }
                known.progress.end_operation();
                if awaited {
                    self.fail(Cause::OperationFailed(reason.into()), Stage::LastLook);
                } else {
                    self.earlier_failed = true;
                    self.leave_operation();
                }
            }
        }
    }

    /// The API does not know the operation. Unless that is `proven`, a gateway may have said so.
    pub(super) fn operation_missing(
        &mut self,
        proven: bool,
        mut known: Known<'_>,
        budget: &Budget<'_>,
    ) {
        // So soon after a create, the handle is more likely to be lagging than to have expired.
        if self.call_began >= self.absence_credible_at {
            self.note_appearance(&mut known, budget);
            // Where only the handle explains a missing object, an unproven answer must last.
            let is_needed = !known.progress.sighted && known.progress.is_being_made();
            self.operation_missed = !proven && is_needed && !self.operation_missed;
            if self.operation_missed {
                return self.leave_operation();
            }
            if known.progress.is_running(Op::Delete) && known.progress.is_being_made() {
                // It may have failed, and no read can tell while the object has yet to show.
                known.progress.withdraw_acceptance(Op::Delete);
            }
            known.progress.end_operation();
        }
        self.leave_operation();
    }

    pub(super) fn leave_operation(&mut self) {
        self.enter(match self.stage {
            Stage::EarlierOperation => Stage::Send,
            _ => Stage::Object,
        });
    }

    /// An object may come into being at any point of its create's operation, so the time in which
    /// reads may miss it starts again when it is first seen, or else when that operation ends.
    #[inline]
    pub(super) fn note_appearance(&mut self, known: &mut Known<'_>, budget: &Budget<'_>) {
        if !known.progress.sighted && known.progress.is_being_made() {
            known.progress.appeared = Some(known.clock.moment());
            self.absence_credible_at = known.clock.now() + budget.settings.consistency;
        }
    }

    pub(crate) fn finished(&mut self, progress: &mut Progress) {
        self.succeed(progress);
    }
}
