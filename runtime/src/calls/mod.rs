//! How one operation makes its calls: when each may start, how long it may take, and what its
//! error allows. Nothing here knows of records or of the life cycle.

mod attempt;
mod budget;
mod clock;
mod credentials;
mod failing;
mod guard;
mod outage;
mod pause;

use std::collections::BTreeSet;
use std::fmt::Display;

use tracing::Span;
use tracing::field::display;

pub(crate) use self::attempt::{Attempt, AttemptError, Fault, answer_of};
pub(crate) use self::budget::{Budget, Limit};
use self::clock::Clock;
use self::credentials::Credentials;
pub(crate) use self::credentials::NoRenewal;
use self::failing::Failing;
pub(crate) use self::guard::{ask, caught};
use crate::duration::Nanos;
use crate::failure::{Cause, Facts};
use crate::options::Options;
use crate::{Cx, Event, EventKind, Failure, Handler, Op, Phase, Remarks, RequestKey};

/// The calls of one operation.
pub(crate) struct Calls<'a> {
    options: &'a Options,
    pub(crate) span: &'a Span,
    op: Op,
    key: RequestKey,
    clock: Clock<'a>,
    pub(crate) budget: Budget<'a>,
    credentials: Credentials,
    /// What a failure would say that the operation was doing.
    pub(crate) phase: Phase,
    is_queued: bool,
    time_queued: Nanos,
    pub(crate) total: u32,
    /// How often the create, update or delete itself was sent.
    pub(crate) sends: u32,
    /// The handler that was called last, and how many of its calls in a row have failed.
    last: Option<(Handler, u32)>,
    pub(crate) last_began: Nanos,
    /// When the present wait began. Polls get further apart as it lasts.
    pub(crate) waiting_since: Nanos,
    /// When the last reply asked to be polled next.
    pub(crate) next_poll: Option<Nanos>,
    /// Boxed, since most operations have no observer, no remarks and no errors.
    reported: Option<Box<Reported>>,
}

/// What an operation's events have said, so that no remark or lasting error is reported twice.
#[derive(Default)]
struct Reported {
    /// The object's ID, if there is an observer to tell it to.
    id: Option<Box<str>>,
    progress: Option<Box<str>>,
    warnings: BTreeSet<Box<str>>,
    failing: Failing,
}

/// The span that an operation's calls and events are in.
pub(crate) fn span(options: &Options, op: Op, key: RequestKey, id: Option<&impl Display>) -> Span {
    tracing::info_span!(
        target: "crudline",
        "operation",
        resource = options.name,
        op = op.as_str(),
        key = %key,
        id = id.map(display),
    )
}

impl<'a> Calls<'a> {
    /// The operation begins. Its deadline doesn't, until [`Budget::start`].
    pub(crate) fn new(
        options: &'a Options,
        span: &'a Span,
        op: Op,
        key: RequestKey,
        id: Option<&impl Display>,
    ) -> Self {
        let seed = options.seed.unwrap_or(key.entropy());
        let mut calls = Self {
            options,
            span,
            op,
            key,
            clock: Clock::start(options.cancellation.as_ref()),
            budget: Budget::new(&options.settings, op, seed),
            credentials: Credentials::Trusted,
            phase: Phase::Sending,
            is_queued: false,
            time_queued: Nanos::ZERO,
            total: 0,
            sends: 0,
            last: None,
            last_began: Nanos::ZERO,
            waiting_since: Nanos::ZERO,
            next_poll: None,
            reported: None,
        };
        calls.note_cancel();
        calls.name_to_observer(id);
        let timeout = options.settings.timeout(op);
        calls.emit(EventKind::Started { timeout });
        calls
    }

    pub(crate) fn now(&self) -> Nanos {
        self.budget.now
    }

    /// Events are about this ID from now on.
    pub(crate) fn set_id(&mut self, id: Option<&impl Display>) {
        self.name_to_observer(id);
        if let Some(id) = id {
            let _ = guard::catch(|| self.span.record("id", display(id)));
        }
    }

    fn name_to_observer(&mut self, id: Option<&impl Display>) {
        if self.options.observer.is_some() {
            let id = id.and_then(|id| guard::catch(|| id.to_string().into()).ok());
            self.reported.get_or_insert_default().id = id;
        }
    }

    pub(crate) fn emit(&self, kind: EventKind<'_>) {
        let event = Event {
            resource: self.options.name,
            op: self.op,
            key: self.key,
            id: (self.reported.as_ref()).and_then(|said| Some(said.id.as_ref()? as _)),
            elapsed: self.now().duration(),
            kind,
        };
        // An observer's panic, such as `println!` on a closed pipe, must not take the ID with it.
        // The panic hook has reported it.
        let _ = guard::catch(|| {
            event.trace(self.span);
            if let Some(observer) = &self.options.observer {
                observer(&event);
            }
        });
    }

    /// A context with no state and no uid.
    pub(crate) fn cx<State>(&self, attempt: &Attempt) -> Cx<State> {
        Cx {
            key: self.key,
            op: self.op,
            deadline: self.clock.instant(self.budget.deadline),
            attempt: match attempt.handler {
                Handler::Find => self.sends.max(1),
                _ => attempt.number,
            },
            uid: None,
            state: None,
            past: None,
            lookups: Default::default(),
            remarks: Default::default(),
        }
    }

    /// Reports what a handler has told its `cx`, and returns any state that it saved.
    pub(crate) fn hear<State>(&mut self, remarks: Remarks<State>) -> Option<State> {
        if let Some(wait) = remarks.poll_after {
            let wait = Nanos::of(wait).max(self.options.settings.poll_min);
            self.next_poll = Some(self.budget.after(wait));
        }
        if let Some(line) = remarks.progress {
            let reported = self.reported.get_or_insert_default();
            if reported.progress.replace(line.clone()).as_ref() != Some(&line) {
                self.emit(EventKind::Progress(&line));
            }
        }
        for warning in remarks.warnings {
            self.warn(warning);
        }
        remarks.saved
    }

    /// Tells the user, once in an operation.
    pub(crate) fn warn(&mut self, warning: Box<str>) {
        let reported = self.reported.get_or_insert_default();
        if reported.warnings.insert(warning.clone()) {
            self.emit(EventKind::Warning(&warning));
        }
    }

    /// Remembers a handler's error that doesn't end the operation, so that a later failure can show
    /// it.
    pub(crate) fn set_aside(&mut self, cause: Cause) {
        if let Cause::Error(call) | Cause::Panicked(call) = cause {
            self.budget.last_error = Some(call);
        }
    }

    /// All that a failure says of the calls. The caller adds what it knows of the object.
    pub(crate) fn facts(&mut self, cause: Cause) -> Facts {
        let budget = &mut self.budget;
        let quiet_for = budget.quiet_until - budget.now;
        Facts {
            resource: self.options.name,
            op: self.op,
            key: self.key,
            phase: match cause {
                Cause::Store(_) | Cause::TakenOver => Phase::Storing,
                _ if self.is_queued => Phase::Queued,
                _ => self.phase,
            },
            timeout: self.options.settings.timeout(self.op),
            timed_out: matches!(cause, Cause::TimedOut) || budget.has_timed_out(),
            elapsed: budget.elapsed().duration(),
            attempts: self.total,
            retry_after: (quiet_for > Nanos::ZERO).then(|| quiet_for.duration()),
            queued: self.time_queued.duration(),
            last_progress: self.reported.as_mut().and_then(|said| said.progress.take()),
            last_error: budget.last_error.take(),
            cause,
            adopting: false,
            id: None,
            in_doubt: false,
            can_resolve: false,
            unfinished: false,
            last_status: None,
            unmatched: false,
            differences: Vec::new(),
            operation: None,
        }
    }

    /// Ends the operation with a failure.
    pub(crate) fn fail(&self, facts: Facts) -> Failure {
        let failure = Failure(Box::new(facts));
        self.emit(EventKind::Failed(&failure));
        failure
    }
}
