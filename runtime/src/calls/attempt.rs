//! One call of a handler, from its event to what its error allows.

use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Poll, ready};

use tracing::Span;

use super::outage::may_be_outage;
use super::{Calls, Limit, caught};
use crate::duration::Nanos;
use crate::failure::{CallError, Cause};
use crate::traffic::{Renewals, Turn};
use crate::{Class, Error, EventKind, Handler};

/// A call that has begun.
#[derive(Clone, Copy)]
pub(crate) struct Attempt {
    pub(crate) handler: Handler,
    pub(super) number: u32,
    pub(crate) began: Nanos,
    /// When it is cut off, if it is safe to repeat and has not answered.
    pub(crate) cut_at: Nanos,
    pub(super) renewals: Renewals,
}

/// Why a handler gave no reply.
pub(crate) enum Fault {
    Error(Error),
    /// The error holds the panic's message.
    Panic(CallError),
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

/// Why an attempt gave no reply.
pub(crate) enum AttemptError {
    /// The class is the one to act on. A retry window or a renewal may have replaced the error's own.
    Error(Class, CallError),
    Panic(CallError),
    /// The time allowed for it ran out, or the operation was cancelled.
    CutOff(Attempt),
}

impl AttemptError {
    pub(crate) fn class(&self) -> Class {
        match self {
            Self::Error(class, _) => *class,
            Self::Panic(_) => Class::Unclassified,
            Self::CutOff(_) => Class::Ambiguous,
        }
    }

    pub(crate) fn is_lookup(&self) -> bool {
        matches!(self, Self::Error(_, call) if call.error.is_lookup())
    }
}

impl Calls<'_> {
    /// Counts and reports a call that begins now.
    pub(crate) fn begin(&mut self, handler: Handler, limit: Limit) -> Attempt {
        let failures = self.last.filter(|(last, _)| *last == handler);
        let failures = failures.map_or(0, |(_, failures)| failures);
        let number = match handler {
            Handler::Create | Handler::Update | Handler::Delete => {
                self.sends = self.sends.saturating_add(1);
                self.sends
            }
            Handler::Find => 1,
            _ => failures.saturating_add(1),
        };
        if handler != Handler::Reauthenticate {
            self.last = Some((handler, number));
        }
        self.total = self.total.saturating_add(1);
        self.next_poll = None;
        // The next call is timed from `last_began`. A create sets it only once it has answered, so
        // that a search that runs meanwhile isn't delayed.
        if handler != Handler::Create {
            self.last_began = self.now();
        }
        self.emit(EventKind::Attempt { handler, number });
        Attempt {
            handler,
            number,
            began: self.now(),
            cut_at: self.budget.cut_at(handler, self.budget.end(limit)),
            renewals: self.options.traffic.renewals(),
        }
    }

    pub(crate) fn last_handler(&self) -> Option<Handler> {
        self.last.map(|(handler, _)| handler)
    }

    /// Awaits the handler's answer, or cuts it off.
    pub(crate) async fn finish<T>(
        &mut self,
        attempt: &Attempt,
        turn: Option<Turn<'_>>,
        call: Pin<&mut Option<impl Future<Output = Result<T, Fault>>>>,
    ) -> Result<T, AttemptError> {
        let (handler, span) = (attempt.handler, self.span);
        match self
            .until(attempt.cut_at, answer_of(handler, span, turn, call))
            .await
        {
            Some(answer) => self.judge(attempt, answer),
            None => {
                self.note_accepted_credentials(attempt.handler);
                Err(AttemptError::CutOff(*attempt))
            }
        }
    }

    /// Learns from an answer, and says what an error amounts to.
    pub(crate) fn judge<T>(
        &mut self,
        attempt: &Attempt,
        answer: Result<T, Fault>,
    ) -> Result<T, AttemptError> {
        let handler = attempt.handler;
        self.last_began = attempt.began;
        self.budget.answered(handler, attempt.began, answer.is_ok());
        if !matches!(&answer, Err(Fault::Error(error)) if may_be_outage(error)) {
            self.options.traffic.outage().end();
        }
        let error = match answer {
            Ok(reply) => {
                self.note_answer(handler);
                return Ok(reply);
            }
            Err(Fault::Panic(panic)) => return Err(AttemptError::Panic(panic)),
            Err(Fault::Error(error)) => error,
        };
        let class = match self.budget.weigh(&error) {
            Class::Unauthenticated => self.note_rejected_credentials(attempt),
            class => {
                self.note_accepted_credentials(handler);
                class
            }
        };
        let class = match class {
            _ if !error.is_lookup() => class,
            // A lookup only reads something else, so its not-found or conflict says nothing about
            // our object. All that matters is whether to retry.
            class if class.is_retried() => Class::Transient,
            _ => Class::Fatal,
        };
        Err(AttemptError::Error(class, CallError { handler, error }))
    }

    /// The handler has given a reply, or an error that serves as one. Its next call is no retry.
    pub(crate) fn note_answer(&mut self, handler: Handler) {
        self.note_accepted_credentials(handler);
        if let Some(reported) = &mut self.reported {
            reported.failing.note_answer(handler);
        }
        if let Some((_, failures)) = self.last.as_mut().filter(|(last, _)| *last == handler) {
            *failures = 0;
        }
    }

    /// When a call that is safe to repeat is due again. The error is why it can't be repeated.
    pub(crate) fn retry_due(&mut self, attempt_error: AttemptError) -> Result<Nanos, Cause> {
        self.next_poll = None;
        if let Some(lasted) = self.hopeless_outage(&attempt_error) {
            if let AttemptError::Error(_, call) = attempt_error {
                self.budget.last_error = Some(call);
            }
            return Err(Cause::Outage(lasted.duration()));
        }
        match attempt_error {
            AttemptError::CutOff(_) if self.budget.is_stopped() => Ok(self.now()),
            AttemptError::CutOff(attempt) => {
                let (handler, limit) =
                    (attempt.handler, (attempt.cut_at - attempt.began).duration());
                self.emit(EventKind::CutOff { handler, limit });
                self.report_if_lasting(handler, attempt.began, None);
                Ok(self.budget.cut_off(handler, attempt.began))
            }
            AttemptError::Error(class, call) if class.is_retried() => {
                let due = self.budget.retry_at(&call.error);
                if self.budget.quiet_until < self.budget.deadline {
                    self.emit(EventKind::Retry {
                        handler: call.handler,
                        error: &call.error,
                        wait: (due - self.now()).duration(),
                    });
                }
                self.report_if_lasting(call.handler, self.now(), Some(&call.error));
                self.budget.last_error = Some(call);
                Ok(due)
            }
            AttemptError::Error(_, call) => Err(Cause::Error(call)),
            AttemptError::Panic(call) => Err(Cause::Panicked(call)),
        }
    }

    /// Otherwise the cause of a lasting outage would stand out only at the deadline.
    fn report_if_lasting(&mut self, handler: Handler, since: Nanos, error: Option<&Error>) {
        let now = self.now();
        let failing = &mut self.reported.get_or_insert_default().failing;
        if let Some(lasted) = failing.note_failure(handler, since, now) {
            self.emit(EventKind::KeepsFailing {
                handler,
                lasted: lasted.duration(),
                error,
            });
        }
    }
}

/// Awaits a handler. It blames a panic on it, and tells the throttle whether the call was refused.
pub(crate) fn answer_of<T>(
    handler: Handler,
    span: &Span,
    mut turn: Option<Turn<'_>>,
    call: Pin<&mut Option<impl Future<Output = Result<T, Fault>>>>,
) -> impl Future<Output = Result<T, Fault>> + Unpin {
    let mut call = caught(span, call);
    poll_fn(move |task| {
        let answer = ready!(Pin::new(&mut call).poll(task));
        let answer = answer.unwrap_or_else(|error| Err(Fault::Panic(CallError { handler, error })));
        match (turn.take(), &answer) {
            (Some(turn), Ok(_)) => turn.end(None),
            (Some(turn), Err(Fault::Error(error))) => turn.end(Some(error)),
            _ => {}
        }
        Poll::Ready(answer)
    })
}
