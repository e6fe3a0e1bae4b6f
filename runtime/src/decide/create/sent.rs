//! Sending a create, and what its reply or failure means.

use std::fmt::Display;

use super::{Doubt, Flight};
use crate::decide::answer::{Setback, is_retried};
use crate::decide::machine::{Machine, Stage};
use crate::decide::{Seen, Start, Step};
use crate::duration::Nanos;
use crate::failure::{CallError, Cause};
use crate::record::{Creation, Running};
use crate::{Class, Error, Handler, Operation};

impl<Id: Display + Clone, State> Machine<'_, Id, State> {
    /// Notes in the record that a create may have been sent, which a crash must not forget.
    pub(super) fn announce(&mut self) {
        let open = matches!(self.attempts.doubt, Doubt::Open { .. });
        let now = self.moment();
        let overdue_at = self.budget.cut_at(Handler::Create, self.budget.deadline);
        let progress = &mut self.record.progress;
        let before = progress.creation.unwrap_or(Creation::Unsent);
        progress.creation = Some(Creation::InDoubt {
            first_sent_unix_ms: match before {
                Creation::InDoubt {
                    first_sent_unix_ms, ..
                } if open => first_sent_unix_ms,
                _ => Some(now),
            },
            ended_unix_ms: Some(self.job.epoch.moment(overdue_at)),
        });
        // Whoever else resumed this record may have ruled its object out too.
        progress.resent |= self.attempts.doubt == Doubt::RuledOut;
        if let Start::Converge { revision } = self.job.start {
            if !open {
                progress.revision = revision.map(Into::into);
            } else if progress.revision() != revision && self.job.capabilities.has_update() {
                // The object may now come from either spec, so an update must follow.
                progress.revision = None;
            }
        }
        self.attempts.flight = Flight::Announced { before };
        self.require_write();
    }

    pub(super) fn send(&mut self, before: Creation) -> Step {
        let overdue_at = self.budget.cut_at(Handler::Create, self.budget.deadline);
        self.attempts.flight = Flight::Sent { before, overdue_at };
        self.attempts.sent_at = self.budget.now;
        self.watch.reset();
        Step::Send {
            attempt: self.count_call(Handler::Create),
            until: overdue_at,
        }
    }

    /// Notes when the last attempt ends at the latest. Returns whether that is news.
    pub(super) fn note_end_of_attempt(&mut self, time: Nanos) -> bool {
        let ended = Some(self.job.epoch.moment(time));
        match &mut self.record.progress.creation {
            Some(Creation::InDoubt { ended_unix_ms, .. }) => {
                std::mem::replace(ended_unix_ms, ended) != ended
            }
            _ => false,
        }
    }

    /// The attempt has ended, and may have made an object.
    pub(super) fn doubt(&mut self) {
        let now = self.budget.now;
        self.note_end_of_attempt(now);
        self.attempts.flight = Flight::None;
        self.attempts.doubt = Doubt::Open {
            shows_by: now + self.job.settings.consistency,
        };
        self.attempts.own_conflicts_until = Nanos::NEVER;
        self.watch.since = now;
        self.watch.reset();
    }

    /// The attempt had no effect, so the record is as it was before.
    pub(super) fn take_back(&mut self) {
        if let Flight::Announced { before } | Flight::Sent { before, .. } = self.attempts.flight {
            self.record.progress.creation = Some(before);
        }
        self.attempts.flight = Flight::None;
    }

    /// The operation is ending, whatever is under way.
    pub(in crate::decide) fn give_up_attempt(&mut self) {
        match self.attempts.flight {
            Flight::Announced { .. } => self.take_back(),
            Flight::Sent { .. } if self.record.id.is_none() => self.doubt(),
            _ => self.attempts.drop_create(),
        }
    }

    pub(super) fn cut_create_off(&mut self, overdue_at: Nanos) {
        self.calls.last_began = self.attempts.sent_at;
        self.calls.cut_at = overdue_at;
        self.doubt();
        self.retry(Handler::Create, Setback::CutOff);
    }

    pub(in crate::decide) fn on_created(
        &mut self,
        id: Option<Id>,
        operation: Option<Operation>,
        seen: Option<Seen<State>>,
    ) {
        if seen.is_some() {
            self.mark_changed();
        }
        self.keep(seen);
        if id.is_none() && operation.is_none() {
            let error = Error::ambiguous("the reply has no ID, or an empty one");
            let call = CallError {
                handler: Handler::Create,
                error,
            };
            return self.on_create_failed(Setback::Error(Class::Ambiguous, call));
        }
        if let Some(handle) = operation {
            self.record.progress.running = Some(Running::create(handle));
        }
        match (id, &self.record.id) {
            (None, None) => {
                self.doubt();
                self.record.progress.appeared = Some(self.moment());
                self.require_write();
                self.enter(Stage::AwaitingId);
            }
            (Some(id), Some(found))
                if self.job.capabilities.has_find() && id.to_string() != found.to_string() =>
            {
                // The API committed an earlier attempt later than `consistency` allows.
                let ids = [found.to_string(), id.to_string()];
                self.fail(Cause::SeveralMatches(ids.into()));
            }
            (Some(id), None) => {
                self.attempts.drop_create();
                self.identify(id, Handler::Create);
            }
            (id, Some(found)) => {
                // The API's own spelling of a chosen ID is the better one.
                if let Some(id) = id.filter(|id| id.to_string() != found.to_string()) {
                    self.record.id = Some(id);
                    self.mark_changed();
                }
                self.attempts.drop_create();
                self.start_with_id();
            }
        }
    }

    pub(in crate::decide) fn on_create_failed(&mut self, setback: Setback) {
        if self.record.id.is_some() {
            return self.on_late_failure(setback);
        }
        self.calls.due = self.budget.now;
        let (class, call) = match setback {
            Setback::Error(class, call) => (class, call),
            other => {
                self.doubt();
                self.failure = self.retry(Handler::Create, other).map(Box::new);
                return;
            }
        };
        let doubt = self.attempts.doubt;
        match class {
            Class::Ambiguous | Class::Unclassified => self.doubt(),
            // An earlier attempt may have been committed late.
            Class::Conflict if doubt == Doubt::RuledOut => self.doubt(),
            Class::Fatal | Class::NotFound | Class::UnprovenNotFound
                if doubt == Doubt::Nothing && self.record.tentative_id.is_some() =>
            {
                self.doubt();
                self.attempts.doubt = Doubt::Leftover;
            }
            _ => self.take_back(),
        }
        self.attempts.look_first = class == Class::Conflict;
        let goes_on = match class {
            Class::Ambiguous => self.is_resend_safe() || self.can_look(),
            Class::Conflict => {
                self.is_resend_safe() && self.budget.now < self.attempts.own_conflicts_until
            }
            class => is_retried(class),
        };
        if goes_on {
            self.retry(Handler::Create, Setback::Error(class, call));
            if class == Class::Conflict {
                self.calls.due = self.calls.due.min(self.attempts.own_conflicts_until);
            }
        } else {
            self.failure = Some(Cause::Error(call).into());
        }
    }

    /// The create has failed after a look beside it found an object.
    fn on_late_failure(&mut self, setback: Setback) {
        let by_name = !self.job.capabilities.has_find();
        match setback {
            // Someone else took the name between our check and our create.
            Setback::Error(Class::Conflict, call) if by_name && self.attempts.made_nothing() => {
                self.take_back();
                (self.record.id, self.record.state) = (None, None);
                self.fail(Cause::Error(call));
            }
            Setback::Error(Class::Fatal, call) if by_name && self.attempts.made_nothing() => {
                self.fail(Cause::Error(call));
            }
            _ => {
                self.attempts.drop_create();
                self.start_with_id();
            }
        }
    }

    /// The create's operation has ended without giving an ID. `failure` is its reason, if any.
    pub(in crate::decide) fn on_operation_gave_no_id(&mut self, failure: Option<Cause>) {
        self.record.progress.running = None;
        self.doubt();
        self.attempts.look_first = true;
        // Another resend would only be answered with the same operation.
        let is_final = self.calls.sends > 0 && self.is_resend_safe();
        let failure = failure.or(match self.can_look() {
            true => is_final.then_some(Cause::Gone),
            false => is_final.then_some(Cause::Unresolved),
        });
        if matches!(failure, Some(Cause::OperationFailed(_) | Cause::Gone)) {
            self.attempts.doubt = if self.can_look() {
                Doubt::Leftover
            } else {
                Doubt::Nothing
            };
        }
        self.failure = failure.map(Box::new);
        self.enter(Stage::Creating);
    }
}
