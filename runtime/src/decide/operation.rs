//! What the poll of a server's operation means.

use std::fmt::Display;

use super::answer::Setback;
use super::machine::{Machine, Stage};
use super::{Found, Goal};
use crate::duration::Nanos;
use crate::failure::Cause;
use crate::record::Creation;
use crate::{Class, Condition, EventKind, Handler, Op, OperationStatus};

impl<Id: Display + Clone, State> Machine<'_, Id, State> {
    /// Whether the running operation is this run's own work. Any other is polled only to learn
    /// whether it explains why reads miss the object.
    pub(super) fn awaits_operation(&self) -> bool {
        let progress = &self.record.progress;
        // An update may finish a create, and so wait for `configure`'s operation.
        let configuring = self.job.goal == Goal::Update
            && self.is_configured()
            && progress.is_running(Op::Create);
        self.stage != Stage::EarlierOperation
            && (progress.is_running(self.job.goal.op()) || configuring)
    }

    pub(super) fn on_operation(&mut self, status: OperationStatus, id: Option<Id>) {
        self.emit(EventKind::Operation(&status));
        self.watch.operation_missed = false;
        if self.job.goal == Goal::Update {
            // The operation has shown itself, so its end is the end of the work.
            self.watch.patience = Nanos::ZERO;
        }
        match id {
            // The operation stays in the record, and its next poll deals with how it ended.
            Some(id) if self.stage == Stage::AwaitingId => {
                self.identify(id, Handler::Operation);
                if self.stage != Stage::Operation {
                    return;
                }
            }
            Some(id) if self.record.progress.is_running(Op::Update) => {
                self.follow(id, Handler::Operation)
            }
            _ => {}
        }
        match status {
            OperationStatus::Running => self.on_still_running(),
            OperationStatus::Done if self.stage == Stage::AwaitingId => {
                self.on_operation_gave_no_id(Some(Cause::Unresolved))
            }
            OperationStatus::Done => {
                self.note_appearance();
                self.record.progress.end_operation();
                self.leave_operation();
            }
            OperationStatus::Failed(reason) => {
                self.on_operation_failed(Cause::OperationFailed(reason.into()))
            }
        }
    }

    fn on_still_running(&mut self) {
        self.watch.has_sign_of_life = true;
        let last_poll = self.budget.now >= self.budget.last_call_at;
        match self.stage {
            Stage::AwaitingId | Stage::Operation if self.job.goal == Goal::Refresh => {
                self.record.condition = Some(Condition::Pending);
                self.enter(Stage::Ended(Found::AsWanted));
            }
            Stage::AwaitingId | Stage::EarlierOperation => self.poll(self.stage),
            _ if !self.awaits_operation() => self.leave_operation(),
            // So that the timeout leaves a state in the record.
            _ if last_poll && !std::mem::replace(&mut self.watch.looked_before_deadline, true) => {
                self.enter(Stage::LastLook)
            }
            _ => self.poll(Stage::Operation),
        }
    }

    fn on_operation_failed(&mut self, cause: Cause) {
        if self.stage == Stage::AwaitingId {
            return self.on_operation_gave_no_id(Some(cause));
        }
        let awaited = self.awaits_operation();
        self.note_appearance();
        let configured = self.is_configured();
        let progress = &mut self.record.progress;
        match progress.running.as_ref().map(|failed| failed.started_by) {
            Some(Op::Create) if configured => progress.creation = Some(Creation::Accepted),
            Some(op) => progress.withdraw_acceptance(op),
            None => {}
        }
        progress.provable &= !progress.is_running(Op::Update) || !awaited;
        progress.end_operation();
        if awaited {
            self.failure = Some(cause.into());
            self.enter(Stage::LastLook);
        } else {
            self.watch.earlier_failed = true;
            self.leave_operation();
        }
    }

    pub(super) fn on_poll_failed(&mut self, setback: Setback) {
        if let Setback::Error(class @ (Class::NotFound | Class::UnprovenNotFound), _) = setback {
            self.budget.forget_errors();
            return self.on_operation_missing(class == Class::NotFound);
        }
        match self.retry(Handler::Operation, setback) {
            None => {}
            Some(Cause::Error(call)) if self.stage == Stage::EarlierOperation => {
                self.budget.last_error = Some(call);
                self.leave_operation();
            }
            Some(cause) if self.stage == Stage::Operation => self.fail_after_a_look(cause),
            Some(cause) => self.fail(cause),
        }
    }

    /// The API does not know the operation. Unless that is `proven`, a gateway may have said so.
    fn on_operation_missing(&mut self, proven: bool) {
        // No read can show whether this update is over, and its operation may be slow to appear.
        if (self.job.goal, self.stage) == (Goal::Update, Stage::Operation)
            && self.calls.last_began < self.watch.patience
        {
            return self.keep_reading(Stage::Operation, self.watch.patience);
        }
        // So soon after a create, the handle is more likely to be lagging than to have expired.
        if self.calls.last_began >= self.absence_credible_at() {
            self.note_appearance();
            let progress = &mut self.record.progress;
            // For an object that no read has shown, the operation is the only sign of life. A
            // gateway's 404 ends it only if it is still the answer after `consistency`.
            let only_sign = !progress.sighted && progress.is_being_made();
            self.watch.operation_missed = !proven && only_sign && !self.watch.operation_missed;
            if !self.watch.operation_missed {
                if self.stage == Stage::AwaitingId {
                    return self.on_operation_gave_no_id(None);
                }
                if progress.is_running(Op::Delete) && progress.is_being_made() {
                    // The delete may have failed, and no read can tell while the object is hidden.
                    progress.withdraw_acceptance(Op::Delete);
                }
                progress.end_operation();
            }
        }
        self.leave_operation();
    }

    pub(super) fn leave_operation(&mut self) {
        match self.stage {
            Stage::AwaitingId => self.poll(Stage::AwaitingId),
            Stage::EarlierOperation => {
                self.budget.forget_errors();
                self.approach_change();
            }
            _ if self.is_change_unsent() => self.enter(Stage::CheckingIdentity),
            _ => self.enter(Stage::Reading),
        }
    }

    /// An object may come into being at any point of its create's operation, so the time in which
    /// reads may miss it starts again when it is first seen, or else when that operation ends.
    pub(super) fn note_appearance(&mut self) {
        if !self.record.progress.sighted && self.record.progress.is_being_made() {
            self.record.progress.appeared = Some(self.moment());
        }
    }
}
