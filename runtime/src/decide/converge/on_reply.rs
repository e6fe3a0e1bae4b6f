//! What the replies of `update`, `delete`, `operation` and `finish` mean.

use super::{Converge, Known, Stage};
use crate::decide::Budget;
use crate::failure::Cause;
use crate::record::{Change, Progress, Running};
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
        progress.change = Some(match op {
            Op::Delete => Change::DeleteAccepted,
            _ => Change::UpdateAccepted,
        });
        // A create's operation still explains why reads miss the object. Any other is superseded.
        progress
            .running
            .take_if(|earlier| op == Op::Delete || earlier.started_by != Op::Create);
        if let Some(handle) = operation.filter(|_| self.capabilities.has_operation()) {
            progress.running = Some(Running {
                started_by: op,
                handle,
            });
        }
        // A host may have restored the record without the condition that it was in.
        if matches!(condition, Some(Condition::Failed(_)) | None) {
            self.failure_credible_at = now + budget.settings.consistency;
        }
        self.waiting_since = now;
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
        // Otherwise it is the create's, polled only to learn whether absence can be believed.
        let awaited = !earlier && known.progress.is_running(budget.op);
        match status {
            OperationStatus::Running if earlier => self.poll(Stage::EarlierOperation, now, budget),
            OperationStatus::Running if awaited => {
                if now >= budget.last_call_at() && !self.looked_before_deadline {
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
                known.progress.running = None;
                self.leave_operation();
            }
            OperationStatus::Failed(reason) => {
                self.note_appearance(&mut known, budget);
                if let Some(failed) = known.progress.running.take() {
                    withdraw_acceptance(known.progress, failed.started_by);
                }
                if awaited {
                    self.fail(Cause::OperationFailed(reason.into()), Stage::LastLook);
                } else {
                    self.leave_operation();
                }
            }
        }
    }

    /// The API does not know the operation.
    pub(super) fn operation_missing(&mut self, progress: &mut Progress) {
        // So soon after a create, the handle is more likely to be lagging than to have expired.
        if self.call_began >= self.absence_credible_at {
            progress.running = None;
        }
        self.leave_operation();
    }

    pub(super) fn leave_operation(&mut self) {
        self.enter(match self.stage {
            Stage::EarlierOperation => Stage::Begin,
            _ => Stage::Object,
        });
    }

    /// An object may come into being at any point of its create's operation, so the time in which
    /// reads may miss it starts again when it is first seen, or else when that operation ends.
    #[inline]
    pub(super) fn note_appearance(&mut self, known: &mut Known<'_>, budget: &Budget<'_>) {
        if !known.progress.sighted && known.progress.is_running(Op::Create) {
            known.progress.appeared = Some(known.clock.moment());
            self.absence_credible_at = known.clock.now() + budget.settings.consistency;
        }
    }

    pub(crate) fn finished(&mut self, progress: &mut Progress) {
        self.succeed(progress);
    }
}

/// The change came to nothing, so resuming must send it again.
pub(super) fn withdraw_acceptance(progress: &mut Progress, op: Op) {
    progress.change = match (progress.change, op) {
        (Some(Change::UpdateAccepted), Op::Update) => Some(Change::UpdateBegun),
        (Some(Change::DeleteAccepted), Op::Delete) => Some(Change::DeleteBegun),
        (change, _) => change,
    };
}
