//! The three parts of a failure's message.

use std::fmt;

use super::{CallError, Cause, Failure, FailureKind, Phase};
use crate::duration::{format_duration, format_rounded};
use crate::error::WithSources;
use crate::{Class, Condition, Handler, Op};

pub(super) struct Summary<'a>(pub(super) &'a Failure);

impl fmt::Display for Summary<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let facts = &self.0.0;
        write!(f, "{} of {}", facts.op, facts.resource)?;
        if let Some(id) = &facts.id {
            write!(f, " {id:?}")?;
        }
        let ending = match facts.cause {
            Cause::TimedOut => "timed out",
            Cause::Cancelled => "was cancelled",
            _ => "failed",
        };
        write!(f, " {ending} while {}", facts.phase)?;
        if self.0.kind() == FailureKind::OutcomeUnknown {
            f.write_str(", outcome unknown")?;
        }
        match &facts.cause {
            Cause::TimedOut if facts.unmatched => {
                f.write_str(": the object was ready but never matched the spec")
            }
            Cause::TimedOut | Cause::Cancelled => Ok(()),
            Cause::RetryAfterPassesDeadline => {
                f.write_str(": the server asked for a wait")?;
                if let Some(wait) = self.0.last_error().and_then(|error| error.requested_wait()) {
                    write!(f, " of {}", format_rounded(wait.duration()))?;
                }
                f.write_str(", which passes the deadline")
            }
            Cause::Error(call) => write!(f, ": {call}"),
            Cause::Panicked(CallError { handler, error }) => {
                write!(f, ": `{handler}` panicked: {error}")
            }
            Cause::Unresolved => f.write_str(": the object's ID was never learnt"),
            Cause::SeveralMatches(ids) => {
                write!(f, ": several objects carry the request key: {ids:?}")
            }
            Cause::ObjectFailed(reason) => write!(f, ": the object has failed: {reason}"),
            Cause::OperationFailed(reason) => write!(f, ": the operation failed: {reason}"),
            Cause::Gone => f.write_str(": the object does not exist"),
            Cause::Immutable => f.write_str(": the resource has no `update`"),
            Cause::Store(error) => write!(f, ": {}", WithSources(error)),
        }
    }
}

pub(super) struct Details<'a>(pub(super) &'a Failure);

impl fmt::Display for Details<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let facts = &self.0.0;
        write!(
            f,
            "limit {}, elapsed {}, {} {}",
            format_duration(facts.timeout),
            format_rounded(facts.elapsed),
            facts.attempts,
            if facts.attempts == 1 {
                "attempt"
            } else {
                "attempts"
            },
        )?;
        match (&facts.last_status, &facts.cause) {
            // The summary has the reason.
            (Some(Condition::Failed(_)), Cause::ObjectFailed(_)) => {
                f.write_str("; last status: failed")?;
            }
            (Some(status), _) => write!(f, "; last status: {status}")?,
            (None, _) => {}
        }
        if let Some(operation) = &facts.operation {
            write!(f, "; unfinished operation: {:?}", operation.as_str())?;
        }
        if let Some(call) = &facts.last_error {
            write!(f, "; last error: {call}")?;
        }
        if facts.in_doubt {
            write!(f, "; request key: {}", facts.key)?;
        }
        Ok(())
    }
}

pub(super) struct Advice<'a>(pub(super) &'a Failure);

impl fmt::Display for Advice<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let facts = &self.0.0;
        let unproven_absence = matches!(
            &facts.cause,
            Cause::Error(CallError { handler: Handler::Read, error })
                if error.class() == Class::UnprovenNotFound
        );
        let remedy = match self.0.kind() {
            FailureKind::OutcomeUnknown if facts.can_resolve => {
                return f.write_str(
                    "The object may exist. Keep the record and resume it, which reuses the \
                     request key; a new create could make a duplicate.",
                );
            }
            FailureKind::OutcomeUnknown => {
                return f.write_str(
                    "The object may exist, and the API offers no way to tell. Look for it, and \
                     import or delete it before creating another.",
                );
            }
            FailureKind::SeveralMatches => {
                return f.write_str("Delete all but one of them, then resume the record.");
            }
            FailureKind::Conflict => {
                return f.write_str(
                    "Nothing was created. If the existing object is the one you want, import it; \
                     otherwise choose another name.",
                );
            }
            FailureKind::Immutable => return f.write_str("Replace the object to change it."),
            FailureKind::Gone if facts.op == Op::Read => return f.write_str("Check the ID."),
            FailureKind::Gone => {
                return f.write_str("Read the record to confirm that, then create a new object.");
            }
            FailureKind::ObjectFailed | FailureKind::OperationFailed if facts.op == Op::Create => {
                return f.write_str("Keep the record: delete the object, then create a new one.");
            }
            _ if unproven_absence => {
                return f.write_str(
                    "Keep the record: that error does not prove that the object is gone. Have \
                     `read` return `Status::Gone` or `Error::not_found` when the API itself says so.",
                );
            }
            FailureKind::TimedOut if facts.unmatched => {
                "Check that the API applies the change and that `settled` can become true".into()
            }
            FailureKind::TimedOut => format!("Raise the `{}` timeout if it is too short", facts.op),
            FailureKind::Cancelled => "Wait for a better time".into(),
            FailureKind::Panicked => "Fix the handler".into(),
            FailureKind::Store => "Fix the store".into(),
            _ => "Fix the cause".into(),
        };
        match (facts.op, &facts.id) {
            (Op::Create, None) => write!(f, "Nothing was created. {remedy}, then try again."),
            (Op::Create, Some(_)) => write!(
                f,
                "The object exists, so keep its record. {remedy}, then resume or delete it."
            ),
            _ => write!(f, "Keep the record. {remedy}, then try again."),
        }
    }
}

impl fmt::Display for CallError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}`: {}", self.handler, WithSources(&self.error))
    }
}

impl fmt::Display for Phase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Storing => "storing the record",
            Self::AwaitingEarlierOperation => "waiting for an earlier operation",
            Self::Sending => "sending the request",
            Self::Finding => "looking for the object",
            Self::AwaitingOperation => "waiting for the operation",
            Self::Reading => "reading the object",
            Self::Finishing => "making follow-up calls",
        })
    }
}
