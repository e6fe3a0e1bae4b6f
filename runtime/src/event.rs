//! Progress, as tracing and observers see it.

use std::fmt;
use std::time::Duration;

use crate::duration::{format_duration, format_rounded};
use crate::error::WithSources;
use crate::{Condition, Error, Failure, Handler, Op, OperationStatus, RequestKey};

/// One step in an operation. The same events go to `tracing` and to a runner's
/// [observer](crate::Runner::with_observer). None holds a spec or a state.
///
/// ```
/// use crudline::{Event, EventKind};
///
/// fn show(event: &Event<'_>) {
///     if !matches!(event.kind, EventKind::Attempt { .. }) {
///         println!("{event}");
///     }
/// }
/// ```
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Event<'a> {
    /// The resource's [name](crate::Resource::NAME), or [the runner's](crate::Runner::with_name).
    pub resource: &'static str,
    /// The operation under way.
    pub op: Op,
    /// The record's request key, which tells concurrent operations apart.
    pub key: RequestKey,
    /// The object's ID, once it is known.
    pub id: Option<&'a dyn fmt::Display>,
    /// The time since the operation began.
    pub elapsed: Duration,
    /// What happened.
    pub kind: EventKind<'a>,
}

/// What an [`Event`] reports.
///
/// ```
/// use crudline::{Condition, EventKind};
///
/// assert_eq!(EventKind::Status(&Condition::Pending).to_string(), "status: pending");
/// ```
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum EventKind<'a> {
    /// The operation began.
    #[non_exhaustive]
    Started {
        /// Its time limit.
        timeout: Duration,
    },
    /// A handler is about to be called.
    #[non_exhaustive]
    Attempt {
        /// Which handler.
        handler: Handler,
        /// Which attempt at this call, from 1. Each new poll, and each `find`, starts at 1 again.
        number: u32,
    },
    /// The object's ID became known, or changed.
    #[non_exhaustive]
    Identified {
        /// The handler that gave it.
        by: Handler,
    },
    /// A read gave the operation's first status, or a different one.
    Status(&'a Condition),
    /// A handler gave [a new line of progress](crate::Cx::progress).
    Progress(&'a str),
    /// A handler gave [a warning](crate::Cx::warn) that is new to this operation.
    Warning(&'a str),
    /// The server's operation was polled.
    Operation(&'a OperationStatus),
    /// One step of a change is over, and the handler is about to be called for the next.
    #[non_exhaustive]
    Step {
        /// `update`, `configure` or `delete`.
        handler: Handler,
        /// Which step comes next, from 2. A resumed operation counts anew.
        number: u32,
    },
    /// A call failed, and the operation goes on.
    #[non_exhaustive]
    Retry {
        /// Which handler failed.
        handler: Handler,
        /// Its error.
        error: &'a Error,
        /// The time until the next call, which may be to `find` instead.
        wait: Duration,
    },
    /// A call reached the attempt limit and was dropped.
    #[non_exhaustive]
    CutOff {
        /// Which handler hung.
        handler: Handler,
        /// The limit that it reached.
        limit: Duration,
    },
    /// A handler's calls have all failed or hung for a minute, and the operation goes on. It is
    /// reported once, unless the handler recovers and then fails for another minute.
    #[non_exhaustive]
    KeepsFailing {
        /// Which handler.
        handler: Handler,
        /// The time since its first failure.
        lasted: Duration,
        /// Its latest error, or `None` if that call was cut off.
        error: Option<&'a Error>,
    },
    /// A write to the store failed.
    StoreFailed(&'a Error),
    /// The operation succeeded.
    Succeeded,
    /// The operation failed.
    Failed(&'a Failure),
}

impl Event<'_> {
    pub(crate) fn trace(&self, span: &tracing::Span) {
        // The span has the rest.
        let kind = &self.kind;
        match kind {
            EventKind::Attempt { .. } | EventKind::Operation(OperationStatus::Running) => {
                tracing::debug!(target: "crudline", parent: span, "{kind}");
            }
            // Nothing is returned to the caller yet, so this must pass even the strictest filter.
            EventKind::KeepsFailing { .. } => {
                tracing::error!(target: "crudline", parent: span, "{kind}");
            }
            EventKind::Retry { .. }
            | EventKind::CutOff { .. }
            | EventKind::Warning(_)
            | EventKind::StoreFailed(_)
            | EventKind::Failed(_) => tracing::warn!(target: "crudline", parent: span, "{kind}"),
            _ => tracing::info!(target: "crudline", parent: span, "{kind}"),
        }
    }
}

impl fmt::Display for Event<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.op, self.resource)?;
        if let Some(id) = self.id {
            write!(f, " {id}")?;
        }
        write!(f, " [{}]: {}", format_rounded(self.elapsed), self.kind)
    }
}

impl fmt::Debug for Event<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Event")
            .field("resource", &self.resource)
            .field("op", &self.op)
            .field("key", &self.key)
            .field("id", &self.id.map(ToString::to_string))
            .field("elapsed", &self.elapsed)
            .field("kind", &self.kind)
            .finish()
    }
}

impl fmt::Display for EventKind<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Started { timeout } => write!(f, "started, limit {}", format_duration(timeout)),
            Self::Attempt { handler, number } => write!(f, "calling `{handler}`, attempt {number}"),
            Self::Identified { by } => write!(f, "`{by}` gave the ID"),
            Self::Status(condition) => write!(f, "status: {condition}"),
            Self::Progress(line) => write!(f, "progress: {line}"),
            Self::Warning(text) => write!(f, "warning: {text}"),
            Self::Operation(OperationStatus::Running) => f.write_str("operation running"),
            Self::Operation(OperationStatus::Done) => f.write_str("operation done"),
            Self::Operation(OperationStatus::Failed(reason)) => {
                write!(f, "operation failed: {reason}")
            }
            Self::Operation(OperationStatus::Retry(reason)) => {
                write!(f, "operation to be tried again: {reason}")
            }
            Self::Step { handler, number } => write!(f, "step {number} of `{handler}`"),
            Self::Retry {
                handler,
                error,
                wait,
            } => write!(
                f,
                "`{handler}` failed, next call in {}: {}",
                format_rounded(wait),
                WithSources(error),
            ),
            Self::CutOff { handler, limit } => {
                write!(f, "`{handler}` cut off after {}", format_rounded(limit))
            }
            Self::KeepsFailing {
                handler,
                lasted,
                error,
            } => {
                write!(
                    f,
                    "`{handler}` has been failing for {}: ",
                    format_rounded(lasted)
                )?;
                match error {
                    Some(error) => WithSources(error).fmt(f),
                    None => f.write_str("it does not answer"),
                }
            }
            Self::StoreFailed(error) => write!(f, "the store failed: {}", WithSources(error)),
            Self::Succeeded => f.write_str("succeeded"),
            Self::Failed(failure) => write!(f, "{failure}"),
        }
    }
}
