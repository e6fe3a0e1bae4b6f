//! The three parts of a failure's message.

use std::fmt;
use std::time::Duration;

use super::{CallError, Cause, Failure, FailureKind, Phase};
use crate::duration::{format_duration, format_rounded};
use crate::error::WithSources;
use crate::{Class, Condition, Handler, Op};

pub(super) struct Summary<'a>(pub(super) &'a Failure);

impl fmt::Display for Summary<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let facts = &self.0.0;
        let verb = if facts.adopting {
            "import"
        } else {
            facts.op.as_str()
        };
        write!(f, "{verb} of {}", facts.resource)?;
        if let Some(id) = &facts.id {
            write!(f, " {id:?}")?;
        }
        let ending = match facts.cause {
            Cause::TimedOut => "timed out",
            Cause::Cancelled => "was cancelled",
            _ => "failed",
        };
        match &facts.cause {
            Cause::Invalid(error) => return write!(f, " was not sent: {}", WithSources(error)),
            Cause::Elsewhere => {
                return f.write_str(
                    " was stopped: the object was made under another account, region or endpoint",
                );
            }
            Cause::SecretLost(name) => {
                return write!(
                    f,
                    " failed: the create's reply was lost, and only that had `{name}`"
                );
            }
            _ => {}
        }
        write!(f, " {ending} while {}", facts.phase)?;
        if self.0.kind() == FailureKind::OutcomeUnknown {
            f.write_str(", outcome unknown")?;
        }
        match &facts.cause {
            Cause::TimedOut if facts.unmatched => {
                f.write_str(": the object was ready but never matched the spec")?;
                self.differences(f)
            }
            Cause::NotApplied => {
                f.write_str(": the object is ready but doesn't match the spec")?;
                self.differences(f)
            }
            Cause::TimedOut | Cause::Cancelled => Ok(()),
            Cause::Invalid(_) | Cause::Elsewhere | Cause::SecretLost(_) => Ok(()),
            Cause::RetryAfterPassesDeadline => {
                f.write_str(": the server asked for a wait")?;
                if let Some(wait) = self.0.last_error().and_then(|error| error.requested_wait()) {
                    write!(f, " of {}", format_rounded(wait))?;
                }
                f.write_str(", which passes the deadline")
            }
            Cause::Outage(lasted) => {
                let lasted = format_rounded(*lasted);
                write!(f, ": no call to the API has worked for {lasted}")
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
            Cause::NameTaken(id) => write!(f, ": {id:?} already exists"),
            Cause::TakenOver => write!(f, ": {}", crate::TakenOver),
            Cause::Store(error) => write!(f, ": {}", WithSources(error)),
        }
    }
}

impl Summary<'_> {
    fn differences(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0.0.differences[..] {
            [] => Ok(()),
            differences => write!(f, ": {}", differences.join("; ")),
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
        if facts.queued > (facts.elapsed / 10).max(Duration::from_secs(1)) {
            write!(f, "; waited {} for its turn", format_rounded(facts.queued))?;
        }
        match (&facts.last_status, &facts.cause) {
            // The summary has the reason.
            (Some(Condition::Failed(_)), Cause::ObjectFailed(_)) => {
                f.write_str("; last status: failed")?;
            }
            (Some(status), _) => write!(f, "; last status: {status}")?,
            (None, _) => {}
        }
        if let Some(line) = &facts.last_progress {
            write!(f, "; last progress: {line}")?;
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
        match (self.whole(), facts.op, &facts.id) {
            (Some(advice), ..) => f.write_str(advice),
            _ if facts.adopting => self.remedy_then(f, "try again"),
            (None, Op::Create, None) if facts.operation.is_some() => {
                f.write_str("The API is still making the object, so keep its record. ")?;
                self.remedy_then(f, "resume or delete it")
            }
            (None, Op::Create, None) => {
                f.write_str("Nothing was created. ")?;
                self.remedy_then(f, "try again")
            }
            (None, Op::Create, Some(_)) => {
                f.write_str(match facts.last_status {
                    Some(Condition::Gone) => "The object may yet appear, so keep its record. ",
                    _ => "The object exists, so keep its record. ",
                })?;
                self.remedy_then(f, "resume or delete it")
            }
            (None, ..) => {
                f.write_str("Keep the record. ")?;
                self.remedy_then(f, "try again")
            }
        }
    }
}

impl Advice<'_> {
    /// For the failures whose advice is not to remove the cause and go on.
    fn whole(&self) -> Option<&'static str> {
        let facts = &self.0.0;
        Some(match self.0.kind() {
            FailureKind::OutcomeUnknown
                if facts.cause.is(Class::Conflict, Handler::Create)
                    || self.0.taken_id().is_some() =>
            {
                "The conflict may be with this create's own object or with another. Look at the \
                 existing object, and import it if it is the one you want. Then abandon this record."
            }
            FailureKind::OutcomeUnknown if facts.can_resolve && facts.op != Op::Create => {
                // Resuming may send the create, so it is advised only where nothing else works.
                match (&facts.cause, facts.op) {
                    (Cause::Unresolved, Op::Delete) => {
                        "The object may exist. Keep the record and resume it, which resends the \
                         create to learn the ID, then delete it. If the API goes on refusing that, \
                         look for the object yourself, and abandon the record."
                    }
                    (Cause::Unresolved, _) => {
                        "Keep the record and resume it, which completes the create, then try again."
                    }
                    _ => "The object may exist. Keep the record and try again.",
                }
            }
            FailureKind::OutcomeUnknown
                if facts.can_resolve && facts.cause.is(Class::Fatal, Handler::Create) =>
            {
                "An earlier attempt may have made the object. Fix the cause and resume the record, \
                 which reuses the request key. If the refusal will last, look for the object \
                 yourself, and abandon the record."
            }
            FailureKind::OutcomeUnknown if facts.can_resolve => {
                "The object may exist. Keep the record and resume it, which reuses the request \
                 key; a new create could make a duplicate."
            }
            FailureKind::OutcomeUnknown => {
                "The object may exist, and the API offers no way to tell. Look for it, import or \
                 delete it, and abandon this record before creating another."
            }
            FailureKind::SeveralMatches if facts.id.is_some() => {
                "Delete all but the one in the record, then resume the record."
            }
            FailureKind::SeveralMatches => "Delete all but one of them, then resume the record.",
            FailureKind::Elsewhere => {
                "Nothing was changed. Go back to the earlier settings, confirm that the object has \
                 moved, or abandon the record."
            }
            FailureKind::SecretLost => "Keep the record: delete the object, then create a new one.",
            FailureKind::TakenOver => "Leave the object to its new owner.",
            FailureKind::Conflict if facts.op == Op::Update => {
                "Nothing was changed. Choose another name, or remove the object that has this one."
            }
            FailureKind::Conflict => {
                "Nothing was created. If the existing object is the one you want, import it; \
                 otherwise choose another name."
            }
            FailureKind::Store
                if facts.op == Op::Create && facts.id.is_some() && !facts.unfinished =>
            {
                "The object is ready, so keep its record. Fix the store, then read the record, \
                 which stores it."
            }
            FailureKind::Immutable => "Replace the object to change it.",
            FailureKind::Gone if facts.adopting => "Check the ID.",
            FailureKind::Gone => "Read the record to confirm that, then create a new object.",
            FailureKind::ObjectFailed | FailureKind::OperationFailed
                if facts.op == Op::Create && facts.id.is_some() =>
            {
                "Keep the record: delete the object, then create a new one."
            }
            _ if facts.cause.is(Class::UnprovenNotFound, Handler::Read) => {
                "That error does not prove that the object is gone. Have `read` return \
                 `Status::Gone` or `Error::not_found` when the API itself says so."
            }
            _ => return None,
        })
    }

    fn remedy_then(&self, f: &mut fmt::Formatter<'_>, next: &str) -> fmt::Result {
        let facts = &self.0.0;
        match self.0.kind() {
            kind @ (FailureKind::TimedOut | FailureKind::NotApplied)
                if facts.unmatched || kind == FailureKind::NotApplied =>
            {
                write!(
                    f,
                    "Check that the API applies the change and that `settled` can become true, then {next}."
                )
            }
            FailureKind::TimedOut if matches!(facts.cause, Cause::Outage(_)) => {
                write!(f, "Check that the API can be reached, then {next}.")
            }
            FailureKind::TimedOut => {
                write!(
                    f,
                    "Raise the `{}` timeout if it is too short, then {next}.",
                    facts.op
                )
            }
            FailureKind::Cancelled => write!(f, "You can {next} at any time."),
            FailureKind::Panicked => write!(f, "Fix the handler, then {next}."),
            FailureKind::Store => write!(f, "Fix the store, then {next}."),
            _ => write!(f, "Fix the cause, then {next}."),
        }
    }
}

impl fmt::Display for CallError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let which = if self.error.is_lookup() {
            "a lookup in "
        } else {
            ""
        };
        write!(f, "{which}`{}`: {}", self.handler, WithSources(&self.error))
    }
}

impl fmt::Display for Phase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Storing => "storing the record",
            Self::Queued => "waiting for its turn",
            Self::CheckingName => "checking that the name is free",
            Self::Configuring => "configuring the object",
            Self::AwaitingEarlierOperation => "waiting for an earlier operation",
            Self::Sending => "sending the request",
            Self::Finding => "looking for the object",
            Self::AwaitingOperation => "waiting for the operation",
            Self::Reading => "reading the object",
            Self::Finishing => "making follow-up calls",
        })
    }
}
