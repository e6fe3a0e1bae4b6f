//! How an operation ends badly.

mod create;
mod wording;

use std::fmt;
use std::time::Duration;

pub use create::CreateFailure;

use crate::{Class, Condition, Error, Handler, Op, Operation, RequestKey};

/// Why an operation failed, with what is needed to act on it.
///
/// `Display` gives the whole story and the next step. Neither it nor `Debug` prints a spec or a
/// state. The record that was passed to the operation shows what exists now.
///
/// ```
/// use crudline::{Failure, FailureKind};
///
/// fn report(failure: &Failure) {
///     match failure.kind() {
///         FailureKind::Cancelled => eprintln!("{failure}"),
///         FailureKind::TimedOut => {
///             eprintln!("{} ({}). Pass --timeout.", failure.summary(), failure.details());
///         }
///         _ => eprintln!("{}\nhelp: {}", failure.summary(), failure.advice()),
///     }
/// }
/// ```
#[derive(thiserror::Error)]
#[error("{} ({}). {}", self.summary(), self.details(), self.advice())]
pub struct Failure(pub(crate) Box<Facts>);

#[derive(Debug)]
pub(crate) struct Facts {
    pub(crate) resource: &'static str,
    pub(crate) op: Op,
    pub(crate) adopting: bool,
    pub(crate) phase: Phase,
    pub(crate) cause: Cause,
    pub(crate) id: Option<String>,
    pub(crate) key: RequestKey,
    /// A create may have taken effect, and its ID is not known.
    pub(crate) in_doubt: bool,
    /// `resume` has a way to settle that doubt.
    pub(crate) can_resolve: bool,
    /// `resume` has work left to do.
    pub(crate) unfinished: bool,
    pub(crate) timeout: Duration,
    pub(crate) timed_out: bool,
    pub(crate) elapsed: Duration,
    pub(crate) attempts: u32,
    pub(crate) last_status: Option<Condition>,
    /// The last read was ready, but not `settled`.
    pub(crate) unmatched: bool,
    /// How it then differed from the spec, if the resource can say.
    pub(crate) differences: Vec<String>,
    pub(crate) operation: Option<Operation>,
    pub(crate) last_error: Option<CallError>,
    pub(crate) last_progress: Option<Box<str>>,
    /// What is left of the server's `Retry-After`.
    pub(crate) retry_after: Option<Duration>,
    /// The time spent waiting for a lock or for a turn to call.
    pub(crate) queued: Duration,
}

/// What ended an operation.
#[derive(Debug)]
pub(crate) enum Cause {
    TimedOut,
    RetryAfterPassesDeadline,
    /// Every call of the client has been failing for this long.
    Outage(Duration),
    Cancelled,
    Error(CallError),
    Panicked(CallError),
    /// A create is in doubt, and this operation cannot send it again.
    Unresolved,
    SeveralMatches(Box<[String]>),
    ObjectFailed(Box<str>),
    OperationFailed(Box<str>),
    /// The object is ready but not `settled`, and no further step would help.
    NotApplied,
    /// The object was made in another place than the runner's.
    Elsewhere,
    /// The create's reply was lost, and with it the secret of this name.
    SecretLost(Box<str>),
    /// The resource's `check` refused the spec.
    Invalid(Error),
    Gone,
    Immutable,
    /// Another object has the ID that the spec chooses.
    NameTaken(Box<str>),
    Store(Error),
    TakenOver,
}

impl Cause {
    /// Whether it is the time, and not the API, that stopped the operation.
    pub(crate) fn is_lack_of_time(&self) -> bool {
        matches!(
            self,
            Self::TimedOut | Self::RetryAfterPassesDeadline | Self::Outage(_) | Self::Cancelled
        )
    }

    /// Whether this is an error of that class from that handler's own call.
    pub(crate) fn is(&self, class: Class, handler: Handler) -> bool {
        matches!(self, Self::Error(call) if (call.error.class(), call.handler) == (class, handler) && !call.error.is_lookup())
    }
}

#[derive(Debug)]
pub(crate) struct CallError {
    pub(crate) handler: Handler,
    pub(crate) error: Error,
}

/// The kinds of [`Failure`].
///
/// ```
/// use crudline::{Failure, FailureKind};
///
/// fn suggests_an_import(failure: &Failure) -> bool {
///     failure.kind() == FailureKind::Conflict
/// }
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FailureKind {
    /// The deadline passed, the server asked for a wait that would pass it, or a read met an outage
    /// that had already lasted too long.
    TimedOut,
    /// The runner's token was cancelled.
    Cancelled,
    /// A handler returned an error that is not retried, or the spec failed its [check](crate::Resource::check).
    Refused,
    /// A first create or a rename met a conflict: something like the object exists, and it is not
    /// ours.
    Conflict,
    /// A create may have taken effect, and its ID is not known. This outranks whatever ended it.
    OutcomeUnknown,
    /// `find` returned several objects for one request key.
    SeveralMatches,
    /// `read` says that the object has failed.
    ObjectFailed,
    /// The server's operation ended with an error.
    OperationFailed,
    /// The API took the write, but the object doesn't match the spec, and no further step helps.
    NotApplied,
    /// The object was made in another [place](crate::host::Place), so nothing was done.
    Elsewhere,
    /// The object exists, but a secret that only its create's reply had is lost.
    SecretLost,
    /// The object does not exist.
    Gone,
    /// The resource has no `update`.
    Immutable,
    /// A handler panicked.
    Panicked,
    /// The store failed or did not answer.
    Store,
    /// The store says that [someone else runs the record](crate::TakenOver) now.
    TakenOver,
}

/// What an operation was doing when it failed.
///
/// ```
/// assert_eq!(crudline::Phase::Reading.to_string(), "reading the object");
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Phase {
    /// Writing to the store.
    Storing,
    /// Waiting for a lock, or for a turn to call the API.
    Queued,
    /// Checking that no other object has the ID that the spec chooses.
    CheckingName,
    /// Waiting for an operation that an earlier run left unfinished.
    AwaitingEarlierOperation,
    /// Sending the create, update or delete.
    Sending,
    /// Looking for the object of a create in doubt.
    Finding,
    /// Polling the server's operation.
    AwaitingOperation,
    /// Reading or polling the object.
    Reading,
    /// Running `configure`.
    Configuring,
    /// Running `finish`.
    Finishing,
}

impl Failure {
    /// What kind of failure this is.
    pub fn kind(&self) -> FailureKind {
        match &self.0.cause {
            Cause::SeveralMatches(_) => FailureKind::SeveralMatches,
            Cause::TakenOver => FailureKind::TakenOver,
            Cause::Elsewhere => FailureKind::Elsewhere,
            _ if self.0.in_doubt => FailureKind::OutcomeUnknown,
            Cause::Unresolved => FailureKind::OutcomeUnknown,
            Cause::TimedOut | Cause::RetryAfterPassesDeadline | Cause::Outage(_) => {
                FailureKind::TimedOut
            }
            Cause::Cancelled => FailureKind::Cancelled,
            cause if cause.is(Class::Conflict, Handler::Create) => FailureKind::Conflict,
            Cause::NameTaken(_) => FailureKind::Conflict,
            Cause::Error(_) | Cause::Invalid(_) => FailureKind::Refused,
            Cause::NotApplied => FailureKind::NotApplied,
            Cause::SecretLost(_) => FailureKind::SecretLost,
            Cause::Panicked(_) => FailureKind::Panicked,
            Cause::ObjectFailed(_) => FailureKind::ObjectFailed,
            Cause::OperationFailed(_) => FailureKind::OperationFailed,
            Cause::Gone => FailureKind::Gone,
            Cause::Immutable => FailureKind::Immutable,
            Cause::Store(_) => FailureKind::Store,
        }
    }

    /// Whether trying again with the same record and spec can help, as after a timeout. If not,
    /// someone has to change something first, and [`advice`](Self::advice) says what.
    ///
    /// To try again, call [`converge`](crate::Runner::converge) or
    /// [`resume`](crate::Runner::resume). A second `create` could make a duplicate.
    pub fn is_retryable(&self) -> bool {
        let facts = &self.0;
        match self.kind() {
            FailureKind::TimedOut | FailureKind::Cancelled | FailureKind::Store => true,
            // A refusal or a conflict would only be repeated.
            FailureKind::OutcomeUnknown => {
                let was_cut_short =
                    facts.cause.is_lack_of_time() || matches!(facts.cause, Cause::Store(_));
                facts.can_resolve && was_cut_short
            }
            // A create that has left an object behind is never sent again.
            FailureKind::OperationFailed => facts.op != Op::Create || facts.id.is_none(),
            // `converge` makes a new object, but an import would look for the same one.
            FailureKind::Gone => !facts.adopting,
            FailureKind::Refused
            | FailureKind::Conflict
            | FailureKind::SeveralMatches
            | FailureKind::ObjectFailed
            | FailureKind::NotApplied
            | FailureKind::Elsewhere
            | FailureKind::SecretLost
            | FailureKind::Immutable
            | FailureKind::Panicked
            | FailureKind::TakenOver => false,
        }
    }

    /// The resource's [name](crate::Resource::NAME), or [the runner's](crate::Runner::with_name).
    pub fn resource(&self) -> &'static str {
        self.0.resource
    }

    /// The operation that failed, and so the timeout that applied.
    pub fn op(&self) -> Op {
        self.0.op
    }

    /// What the operation was doing.
    pub fn phase(&self) -> Phase {
        self.0.phase
    }

    /// The object's ID as it displays, if it is known.
    pub fn id(&self) -> Option<&str> {
        self.0.id.as_deref()
    }

    /// The record's request key.
    pub fn key(&self) -> RequestKey {
        self.0.key
    }

    /// The operation's time limit.
    pub fn timeout(&self) -> Duration {
        self.0.timeout
    }

    /// Whether the operation ran into its deadline. It may have done so whatever its
    /// [kind](Self::kind), such as a create whose outcome is unknown. One that ended early, because
    /// the server asked for a wait that would pass the deadline, has not.
    pub fn timed_out(&self) -> bool {
        self.0.timed_out
    }

    /// How long the operation ran, also before a restart that kept its deadline.
    pub fn elapsed(&self) -> Duration {
        self.0.elapsed
    }

    /// How many handler calls the operation made, polls included.
    pub fn attempts(&self) -> u32 {
        self.0.attempts
    }

    /// The status last seen. It may be a `Gone` that was too early to believe.
    pub fn last_status(&self) -> Option<&Condition> {
        self.0.last_status.as_ref()
    }

    /// The error that ended the operation, or else the last that a handler returned. A call that
    /// was cut off does not replace it.
    pub fn last_error(&self) -> Option<&Error> {
        match &self.0.cause {
            Cause::Error(call) | Cause::Panicked(call) => Some(&call.error),
            Cause::Store(error) | Cause::Invalid(error) => Some(error),
            _ => self.0.last_error.as_ref().map(|call| &call.error),
        }
    }

    /// What is left of the wait that the server last asked for. Try again no sooner.
    pub fn retry_after(&self) -> Option<Duration> {
        self.0.retry_after
    }

    /// The ID of the object in the way, if the [chosen ID](crate::Resource::id) was taken.
    pub fn taken_id(&self) -> Option<&str> {
        match &self.0.cause {
            Cause::NameTaken(id) => Some(id),
            _ => None,
        }
    }

    /// The first part of `Display`: which operation failed, on what, doing what, and why.
    pub fn summary(&self) -> impl fmt::Display + '_ {
        wording::Summary(self)
    }

    /// The second part of `Display`: limit, elapsed time, attempts, last status and last error.
    pub fn details(&self) -> impl fmt::Display + '_ {
        wording::Details(self)
    }

    /// The last part of `Display`: what to do next. A host may have better advice of its own.
    pub fn advice(&self) -> impl fmt::Display + '_ {
        wording::Advice(self)
    }
}

/// The same story as `Display`, since `Debug` is what `unwrap` and `main` print.
impl fmt::Debug for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.kind())
    }
}
