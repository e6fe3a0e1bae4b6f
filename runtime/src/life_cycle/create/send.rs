//! Sending a create once, and what its reply, its error or its silence means.

use std::pin::pin;

use super::Doubt;
use super::in_flight::{Answer, CreateAttempt, InFlight, Raced};
use super::search::Search;
use crate::calls::{AttemptError, Limit};
use crate::duration::Nanos;
use crate::failure::{CallError, Cause};
use crate::life_cycle::primitives::call::Receipt;
use crate::life_cycle::{Run, Start};
use crate::record::{Creation, Running};
use crate::{Class, Error, Handler, Phase, Resource};

/// What came of sending a create.
pub(super) enum SendOutcome<'a, R: Resource> {
    Identified,
    /// A search found the object before the create had replied.
    Overtaken(Box<InFlight<'a, R>>),
    /// There is no ID yet, but an operation, a search or a resend may give one.
    NoIdYet {
        search_first: bool,
    },
    /// It is not to be sent again.
    Failed(Cause),
}

enum Intent {
    Stored {
        /// What the record said until then.
        before: Creation,
    },
    /// The time is up, or the API has forgotten the key while the create waited to be sent.
    TooLate,
}

/// How the wait for an overdue reply ended.
enum OverdueOutcome {
    /// A resend is safe, so this call need not be waited for.
    CutOff,
    /// The handler is still in a lookup, and so has sent nothing.
    CutOffInLookup,
    ObjectFound,
}

impl<'a, R: Resource> Run<'a, R> {
    pub(super) async fn send_create(&mut self) -> Result<SendOutcome<'a, R>, Cause> {
        self.calls.phase = Phase::Sending;
        let turn = match self.try_turn(Handler::Create, Limit::Deadline) {
            Some(turn) => turn,
            None => Box::pin(self.await_turn(Handler::Create, Limit::Deadline)).await?,
        };
        let Intent::Stored { before } = self.store_intent().await? else {
            return Ok(SendOutcome::NoIdYet {
                search_first: false,
            });
        };
        let mut create = self.launch(turn, before);
        let reply_due_at = create.sent.attempt.cut_at;
        let raced = {
            let watching = pin!(self.watch_unanswered_create(reply_due_at));
            create.beside(watching).await
        };
        let (sent, attempt_error) = match raced {
            Raced::Finished(Ok(OverdueOutcome::ObjectFound)) => {
                return Ok(SendOutcome::Overtaken(create.into()));
            }
            Raced::Finished(Ok(OverdueOutcome::CutOff)) => {
                let sent = self.drop_call(create);
                (sent, AttemptError::CutOff(sent.attempt))
            }
            Raced::Finished(Ok(OverdueOutcome::CutOffInLookup)) => {
                let sent = self.drop_call(create);
                return Box::pin(self.back_off_from_lookup(sent)).await;
            }
            Raced::Finished(Err(cause)) => {
                self.drop_call(create);
                self.open_doubt();
                return Err(cause);
            }
            Raced::Replied(answer) => {
                let sent = self.drop_call(create);
                match self.take_answer(&sent, answer) {
                    Ok(id) => return Ok(self.note_accepted(id)),
                    Err(attempt_error) => (sent, attempt_error),
                }
            }
        };
        Box::pin(self.handle_attempt_error(sent.before, attempt_error)).await
    }

    /// With no ID, the reply had only an operation.
    fn note_accepted(&mut self, id: Option<R::Id>) -> SendOutcome<'a, R> {
        let Some(id) = id else {
            self.open_doubt();
            self.record.progress.appeared = Some(self.moment());
            return SendOutcome::NoIdYet {
                search_first: false,
            };
        };
        self.learn_id(id, Handler::Create);
        SendOutcome::Identified
    }

    async fn back_off_from_lookup(
        &mut self,
        sent: CreateAttempt,
    ) -> Result<SendOutcome<'a, R>, Cause> {
        self.record.progress.creation = Some(sent.before);
        self.back_off(AttemptError::CutOff(sent.attempt), Limit::Deadline)
            .await?;
        Ok(SendOutcome::NoIdYet {
            search_first: false,
        })
    }

    /// Stores that a create may have been sent, which a crash must not forget.
    async fn store_intent(&mut self) -> Result<Intent, Cause> {
        if !self.may_send() {
            return Ok(Intent::TooLate);
        }
        let before = self.note_create_may_be_sent();
        // Nothing has been sent yet, so a slow store costs only time. Giving up on it could leave
        // a record that says that the create was sent.
        let patience = self.settings().attempt.max(self.settings().grace);
        let saved = self.save_within(patience).await;
        if saved.is_ok() && self.may_send() {
            return Ok(Intent::Stored { before });
        }
        // Nothing was sent. If the write has reached the store, the next one undoes it.
        self.record.progress.creation = Some(before);
        saved.map(|()| Intent::TooLate)
    }

    fn note_create_may_be_sent(&mut self) -> Creation {
        let (now, is_resend) = (self.moment(), matches!(self.doubt, Doubt::Open { .. }));
        let budget = &self.calls.budget;
        let reply_due_at = budget.cut_at(Handler::Create, budget.deadline);
        let progress = &mut self.record.progress;
        let before = progress.creation.unwrap_or(Creation::Unsent);
        progress.creation = Some(Creation::InDoubt {
            first_sent_unix_ms: match before {
                Creation::InDoubt {
                    first_sent_unix_ms, ..
                } if is_resend => first_sent_unix_ms,
                _ => Some(now),
            },
            ended_unix_ms: Some(self.epoch.moment(reply_due_at)),
        });
        // Another runner may have resumed this record and resent too, so look for duplicates later.
        progress.resent |= self.doubt == Doubt::RuledOut;
        if let Start::Converge { revision } = self.job.start {
            if !is_resend {
                progress.revision = revision.map(Into::into);
            } else if progress.revision() != revision && R::CAPABILITIES.has_update() {
                // The object may now come from either spec, so an update must follow.
                progress.revision = None;
            }
        } else {
            // Only `converge` says which revision a spec is.
            progress.revision = None;
        }
        before
    }

    /// Waits until the reply is overdue, or until the deadline or a cancel. If there is time for a
    /// safe resend, the create is then cut off. Otherwise a search runs beside it, and its reply is
    /// awaited to the end of `grace`.
    async fn watch_unanswered_create(
        &mut self,
        reply_due_at: Nanos,
    ) -> Result<OverdueOutcome, Cause> {
        self.idle_until(|budget| budget.end(Limit::Deadline).min(reply_due_at))
            .await?;
        if self
            .in_flight
            .as_ref()
            .is_some_and(|create| create.cx.abandon_in_lookup())
        {
            return Ok(OverdueOutcome::CutOffInLookup);
        }
        if self.is_resend_safe() && !self.calls.budget.is_stopped() {
            return Ok(OverdueOutcome::CutOff);
        }
        if self.can_search() {
            self.note_end_of_create(self.calls.budget.end(Limit::Grace));
            match Box::pin(self.search(Search::BesideCreate)).await {
                Ok(true) => return Ok(OverdueOutcome::ObjectFound),
                Ok(false) => {}
                Err(cause @ (Cause::TakenOver | Cause::SeveralMatches(_))) => return Err(cause),
                // The reply may still give the ID.
                Err(cause) => self.calls.set_aside(cause),
            }
        }
        self.idle_until(|budget| budget.end(Limit::Grace)).await?;
        Err(self.calls.budget.cause())
    }

    /// Keeps the reply's state and operation, and returns its ID.
    fn take_answer(
        &mut self,
        sent: &CreateAttempt,
        answer: Answer<R>,
    ) -> Result<Option<R::Id>, AttemptError> {
        // A search beside the create may have been waiting for its turn.
        self.calls.leave_queue();
        let Receipt {
            id,
            operation,
            seen,
            is_done,
        } = self.calls.judge(&sent.attempt, answer)?;
        self.calls.budget.forget_errors();
        if let Some(seen) = seen {
            self.keep_state(seen);
            self.mark_changed();
        }
        if id.is_none() && operation.is_none() {
            let error = Error::ambiguous("the reply has no ID, or an empty one");
            let handler = Handler::Create;
            return Err(AttemptError::Error(
                Class::Ambiguous,
                CallError { handler, error },
            ));
        }
        self.sightings.is_create_done = is_done && operation.is_none();
        if let Some(handle) = operation {
            self.record.progress.running = Some(Running::create(handle));
        }
        Ok(id)
    }

    /// Notes what a create that failed may have made, and backs off if there is a way to go on.
    async fn handle_attempt_error(
        &mut self,
        before: Creation,
        attempt_error: AttemptError,
    ) -> Result<SendOutcome<'a, R>, Cause> {
        let class = attempt_error.class();
        match attempt_error.is_lookup() {
            true => self.record.progress.creation = Some(before),
            false => self.note_effect(before, class),
        }
        // Until then, a conflict may be with a create of ours that the API is still processing.
        let conflicts_until = match self.doubt {
            Doubt::Open {
                shows_by,
                is_inherited: true,
            } => shows_by,
            Doubt::Open { .. } => Nanos::NEVER,
            _ => Nanos::ZERO,
        };
        let goes_on = match class {
            Class::Ambiguous => self.is_resend_safe() || self.can_search(),
            Class::Conflict => self.is_resend_safe() && self.calls.now() < conflicts_until,
            _ => class == Class::Transient,
        };
        let due = match attempt_error {
            AttemptError::Error(_, call) if !goes_on => {
                return Ok(SendOutcome::Failed(Cause::Error(call)));
            }
            attempt_error => match self.calls.retry_due(attempt_error) {
                Ok(due) if class == Class::Conflict => due.min(conflicts_until),
                Ok(due) => due,
                Err(panic) => return Ok(SendOutcome::Failed(panic)),
            },
        };
        if self.may_send() || self.is_worth_searching() {
            self.pause_until(due, Limit::Deadline).await?;
        }
        Ok(SendOutcome::NoIdYet {
            search_first: class == Class::Conflict,
        })
    }

    fn note_effect(&mut self, before: Creation, class: Class) {
        let name_was_free = self.doubt == Doubt::Nothing && self.has_seen_name_free();
        match class {
            Class::Ambiguous | Class::Unclassified => self.open_doubt(),
            // An earlier attempt may have been committed late.
            Class::Conflict if self.doubt == Doubt::RuledOut => self.open_doubt(),
            Class::Fatal | Class::NotFound | Class::UnprovenNotFound if name_was_free => {
                self.open_doubt();
                self.doubt = Doubt::Leftover;
            }
            _ => self.record.progress.creation = Some(before),
        }
    }

    /// The create has answered after a search beside it gave the record an ID.
    pub(super) fn accept_late_answer(
        &mut self,
        sent: &CreateAttempt,
        answer: Answer<R>,
    ) -> Result<(), Cause> {
        let found = self
            .record
            .id()
            .map(ToString::to_string)
            .unwrap_or_default();
        let rests_on_name = !R::CAPABILITIES.has_find() && self.doubt == Doubt::Nothing;
        let given = answer.as_ref().ok().and_then(|reply| reply.id.as_ref());
        let other_id = given.map(ToString::to_string).filter(|id| *id != found);
        if let Some(other_id) = other_id.clone().filter(|_| R::CAPABILITIES.has_find()) {
            // The API committed an earlier attempt later than `consistency` allows. This reply's
            // state and uid are of another object than the record's.
            return Err(Cause::SeveralMatches([found, other_id].into()));
        }
        self.record.progress.is_reply_lost &= answer.is_err() || self.doubt != Doubt::Nothing;
        match self.take_answer(sent, answer) {
            // The API's own spelling of a chosen ID is the better one.
            Ok(Some(id)) if other_id.is_some() => {
                self.take_id(id);
                Ok(())
            }
            // Someone else took the name between our check and our create.
            Err(AttemptError::Error(Class::Conflict, call)) if rests_on_name => {
                self.forget_id(sent.before);
                Err(Cause::Error(call))
            }
            Err(AttemptError::Error(Class::Fatal, call)) if rests_on_name => {
                Err(Cause::Error(call))
            }
            Ok(_) | Err(_) => Ok(()),
        }
    }
}
