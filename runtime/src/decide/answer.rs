//! Hands each reply to the stage that asked for it, and decides which faults are retried.

use std::fmt::Display;

use super::machine::{Credentials, Machine, Stage};
use super::{Fault, Input, Reply, Seen};
use crate::cx::Remarks;
use crate::duration::Nanos;
use crate::failure::{CallError, Cause};
use crate::record::Creation;
use crate::traffic::RenewedBy;
use crate::{Class, EventKind, Handler, Status};

/// A fault, once the budget has had its say.
pub(super) enum Setback {
    /// The class is the one to act on, which may not be the error's own.
    Error(Class, CallError),
    Panic(CallError),
    CutOff,
}

pub(super) fn is_retried(class: Class) -> bool {
    matches!(class, Class::Transient | Class::Ambiguous | Class::Conflict)
}

impl<Id: Display + Clone, State> Machine<'_, Id, State> {
    pub(crate) fn hear(&mut self, input: Input<Id, State>) {
        match input {
            Input::Locked => self.start(),
            Input::Admitted => (self.calls.has_turn, self.calls.phase) = (true, self.phase()),
            Input::Stored(outcome) => self.on_stored(outcome),
            Input::Answered(handler, answer) => self.on_answer(handler, answer),
        }
    }

    fn on_answer(&mut self, handler: Handler, answer: Result<Reply<Id, State>, Fault>) {
        let poll_after = self.calls.poll_after.take();
        if handler == Handler::Create {
            self.calls.last_began = self.attempts.sent_at;
        }
        if !matches!(answer, Err(Fault::Interrupted)) {
            self.budget
                .answered(handler, self.calls.last_began, answer.is_ok());
        }
        match answer {
            Ok(reply) => self.on_reply(handler, reply),
            Err(fault) => return self.on_fault(handler, fault),
        }
        // The server's word delays a poll, but not the step that follows the end of a wait.
        let polls_next = handler.writes() || self.calls.due > self.budget.now;
        if let Some(wait) = poll_after.filter(|_| polls_next) {
            self.calls.due = self.budget.after(wait.max(self.job.settings.poll_min));
        }
    }

    /// Takes in what a handler has told its `cx`, whether or not it has ended.
    pub(crate) fn note_remarks(&mut self, remarks: Remarks<State>) {
        self.calls.poll_after = remarks.poll_after.map(Nanos::of).or(self.calls.poll_after);
        if let Some(state) = remarks.saved {
            self.record.state = Some(state);
            self.watch.handler_saved = true;
            self.mark_changed();
        }
        if let Some(line) = remarks.progress {
            let reported = self.calls.reported.get_or_insert_default();
            if reported.progress.replace(line.clone()).as_ref() != Some(&line) {
                self.emit(EventKind::Progress(&line));
            }
        }
        for warning in remarks.warnings {
            let reported = self.calls.reported.get_or_insert_default();
            if reported.warnings.insert(warning.clone()) {
                self.emit(EventKind::Warning(&warning));
            }
        }
    }

    fn on_reply(&mut self, handler: Handler, reply: Reply<Id, State>) {
        if let Reply::Renewed(by) = reply {
            return self.on_renewed(by);
        }
        self.accept_credentials(handler);
        // A read between two sends that fail must not reset their back-off.
        let precedes_send = self.stage == Stage::CheckingIdentity
            || (self.stage == Stage::CheckingName && self.calls.sends > 0);
        if !precedes_send {
            self.budget.forget_errors();
        }
        match (reply, self.stage) {
            (Reply::Renewed(_), _) => {}
            (
                Reply::Accepted {
                    id,
                    operation,
                    seen,
                },
                stage,
            ) => {
                let operation = operation.filter(|_| self.job.capabilities.has_operation());
                match stage {
                    _ if handler == Handler::Create => self.on_created(id, operation, seen),
                    Stage::Configuring => self.on_configured(operation),
                    _ => self.on_accepted(id, operation, seen),
                }
            }
            (Reply::Done(seen), Stage::Finishing) => {
                self.keep(seen);
                self.succeed();
            }
            (Reply::Done(seen), _) => self.on_done(seen),
            (Reply::Read(status), Stage::CheckingName) => self.on_name_read(status),
            (Reply::Read(status), Stage::Creating) => self.on_looked_by_name(status),
            (Reply::Read(status), _) => self.on_read(status),
            (Reply::Operation(status, id), _) => self.on_operation(status, id),
            (Reply::Ids(ids), Stage::Importing) => {
                self.record.id = ids.into_iter().next();
                self.enter(Stage::Reading);
            }
            (Reply::Ids(ids), Stage::Recounting) => self.on_recounted(ids),
            (Reply::Ids(ids), _) => self.on_found(ids),
        }
    }

    fn on_fault(&mut self, handler: Handler, fault: Fault) {
        self.calls.attempt = self.calls.attempt.saturating_add(1);
        let setback = match fault {
            Fault::Interrupted if self.budget.is_over() && self.stage != Stage::Sending => return,
            Fault::Interrupted => {
                self.accept_credentials(handler);
                Setback::CutOff
            }
            Fault::Panic(call) => Setback::Panic(call),
            Fault::Error(error) => {
                let mut class = self.budget.weigh(&error);
                if class == Class::Unauthenticated {
                    class = self.weigh_rejected_credentials(handler);
                } else {
                    self.accept_credentials(handler);
                }
                if (class, handler) == (Class::NotFound, Handler::Read) {
                    self.budget.answered(handler, self.calls.last_began, true);
                    return self.on_reply(handler, Reply::Read(Status::Gone));
                }
                Setback::Error(class, CallError { handler, error })
            }
        };
        match self.stage {
            _ if handler == Handler::Create => self.on_create_failed(setback),
            _ if handler == Handler::Reauthenticate => {
                // The rejected call is tried once more, so that its own error ends the operation.
                if let Some(cause) = self.retry(handler, setback) {
                    self.budget.last_error = cause.into_call_error();
                    self.on_renewed(RenewedBy::SameType);
                }
            }
            Stage::Creating => self.on_look_failed(handler, setback),
            Stage::Sending => self.on_change_failed(handler, setback),
            Stage::AwaitingId | Stage::EarlierOperation | Stage::Operation => {
                self.on_poll_failed(setback)
            }
            Stage::FirstLook => self.send_change(),
            Stage::LastLook => self.after_last_look(),
            _ => self.on_other_call_failed(handler, setback),
        }
    }

    fn weigh_rejected_credentials(&mut self, handler: Handler) -> Class {
        let renewable =
            self.job.capabilities.has_reauthenticate() && handler != Handler::Reauthenticate;
        if !renewable || self.credentials == Credentials::Renewed(handler) {
            return Class::Fatal;
        }
        self.credentials = Credentials::Rejected {
            by: handler,
            needs_own: self.credentials == Credentials::Borrowed(handler),
        };
        Class::Transient
    }

    fn on_renewed(&mut self, renewed: RenewedBy) {
        if let Credentials::Rejected { by, .. } = self.credentials {
            self.credentials = match renewed {
                RenewedBy::SameType => Credentials::Renewed(by),
                RenewedBy::AnotherType => Credentials::Borrowed(by),
            };
        }
    }

    /// The call was not rejected, so the next rejection of this handler is not the second in a row.
    fn accept_credentials(&mut self, handler: Handler) {
        if [
            Credentials::Renewed(handler),
            Credentials::Borrowed(handler),
        ]
        .contains(&self.credentials)
        {
            self.credentials = Credentials::Trusted;
        }
    }

    pub(crate) fn needs_own_renewal(&self) -> bool {
        matches!(
            self.credentials,
            Credentials::Rejected {
                needs_own: true,
                ..
            }
        )
    }

    fn on_other_call_failed(&mut self, handler: Handler, setback: Setback) {
        let conflict = matches!(setback, Setback::Error(Class::Conflict, _));
        match (self.retry(handler, setback), self.stage) {
            // The object is not ready after all, and may have failed meanwhile.
            (None, Stage::Configuring | Stage::Finishing) if conflict && !self.is_adoption() => {
                let due = self.calls.due;
                self.poll(Stage::Reading);
                self.calls.due = self.calls.due.max(due);
            }
            (None, _) => {}
            (Some(cause), _) => self.fail(cause),
        }
    }

    /// Schedules another attempt at a call that is safe to repeat, or else returns why not.
    pub(super) fn retry(&mut self, handler: Handler, setback: Setback) -> Option<Cause> {
        match setback {
            Setback::CutOff if self.budget.is_over() => {}
            Setback::CutOff => {
                let limit = (self.calls.cut_at - self.calls.last_began).duration();
                self.emit(EventKind::CutOff { handler, limit });
                self.calls.due = self.budget.cut_off(handler, self.calls.last_began);
            }
            Setback::Error(class, call) if is_retried(class) => {
                self.calls.due = self.budget.retry_at(&call.error);
                if self.budget.quiet_until < self.budget.deadline {
                    let wait = (self.calls.due - self.budget.now).duration();
                    self.emit(EventKind::Retry {
                        handler,
                        error: &call.error,
                        wait,
                    });
                }
                self.budget.last_error = Some(call);
            }
            Setback::Error(_, call) => return Some(Cause::Error(call)),
            Setback::Panic(call) => return Some(Cause::Panicked(call)),
        }
        None
    }

    /// Puts a state in the record. The first uid that is seen becomes the object's.
    pub(super) fn keep(&mut self, seen: Option<Seen<State>>) {
        let Some(Seen {
            state,
            uid,
            unchanged,
            ..
        }) = seen
        else {
            return;
        };
        self.record.state = Some(state);
        if self.record.progress.uid.is_none() {
            self.record.progress.uid = uid.map(Into::into);
        }
        match unchanged {
            Some(true) => {}
            Some(false) => self.mark_seen(),
            // Most polls change nothing, so a state that may have changed waits for the next write.
            None => self.record.touch(),
        }
    }

    /// The object is ready: does what is left of its create, if anything.
    pub(super) fn on_ready(&mut self) {
        let (capabilities, progress) = (self.job.capabilities, &mut self.record.progress);
        if !progress.is_creating() {
            return self.succeed();
        }
        progress.running = None;
        self.attempts.drop_create();
        if progress.resent && capabilities.has_find() {
            self.enter(Stage::Recounting);
        } else if capabilities.has_configure() && progress.creation != Some(Creation::Configured) {
            self.enter(Stage::Configuring);
        } else if capabilities.has_finish() {
            self.enter(Stage::Finishing);
        } else {
            self.succeed();
        }
    }
}
