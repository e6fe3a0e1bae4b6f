//! What an error, a panic or a hung call means.

use super::{Converge, Known, Stage};
use crate::decide::{Budget, Fault, Notice};
use crate::duration::Nanos;
use crate::failure::{CallError, Cause};
use crate::record::Change;
use crate::{Class, Handler, Op};

impl Converge {
    /// With `saved`, the handler saved a state before the fault. A not-found from `read` is no
    /// fault: it goes to [`Self::object_seen`].
    #[cold]
    pub(crate) fn call_failed(
        &mut self,
        handler: Handler,
        fault: Fault,
        saved: bool,
        known: Known<'_>,
        now: Nanos,
        budget: &mut Budget<'_>,
    ) -> Option<Notice> {
        if self.stage == Stage::LastLook {
            self.after_last_look(now, budget);
            return None;
        }
        self.attempt = self.attempt.saturating_add(1);
        self.saved_state |= saved;
        let error = match fault {
            Fault::Interrupted => {
                let notice = budget.cut_off(self.call_began, now)?;
                self.next_call = budget.back_off(now);
                return Some(notice);
            }
            Fault::Panic(error) => {
                self.give_up(Cause::Panicked(CallError { handler, error }), budget.op);
                return None;
            }
            Fault::Error(error) => error,
        };
        self.unmatched = false;
        let class = budget.weigh(&error, now);
        let call = CallError { handler, error };
        match (class, handler) {
            (Class::Transient | Class::Ambiguous | Class::Conflict, _) => {
                let due = budget.retry_at(call, now);
                self.next_call = due;
                if (class, handler) == (Class::Conflict, Handler::Finish) && !self.adopting {
                    // The object is not ready after all, and may have failed meanwhile.
                    self.poll(Stage::Object, now, budget);
                    self.next_call = self.next_call.max(due);
                }
                let wait = self.next_call - now;
                return (budget.quiet_until < budget.deadline).then_some(Notice::Retry { wait });
            }
            (Class::NotFound | Class::UnprovenNotFound, Handler::Operation) => {
                budget.forget_errors();
                self.operation_missing(class == Class::NotFound, known, budget);
            }
            (Class::NotFound | Class::UnprovenNotFound, Handler::Delete) => {
                budget.last_error = Some(call);
                budget.forget_errors();
                self.enter(Stage::Object);
            }
            _ if self.stage == Stage::EarlierOperation => {
                budget.last_error = Some(call);
                budget.forget_errors();
                self.leave_operation();
            }
            (Class::Fatal, Handler::Delete) => {
                // Left unfinished, it would destroy the object whenever a later resume is allowed to.
                known
                    .progress
                    .change
                    .take_if(|change| *change == Change::DeleteBegun);
                self.give_up(Cause::Error(call), budget.op);
            }
            _ => self.give_up(Cause::Error(call), budget.op),
        }
        None
    }

    fn give_up(&mut self, cause: Cause, op: Op) {
        // A failed update may have changed something. But what its handler saved is newer than
        // what a lagging read would show.
        let worth_a_look = op == Op::Update
            && matches!(self.stage, Stage::Send | Stage::Operation)
            && !self.saved_state;
        self.fail(
            cause,
            if worth_a_look {
                Stage::LastLook
            } else {
                Stage::Ended
            },
        );
    }
}
