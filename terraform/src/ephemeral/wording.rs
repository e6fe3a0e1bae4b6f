//! Words the failure of an open, a renewal or a close, which the runtime knows by other names.

use std::time::Duration;

use crudline::host::with_sources;
use crudline::{Failure, FailureKind, Op, RequestKey, format_duration};

use super::step;
use crate::diagnostic::Diagnostic;
use crate::explain::BUG;

const BY_HAND: &str = "Nothing will close it later, so revoke it yourself unless it expires.";

/// What remains of an open that has failed.
pub(super) enum Left {
    Nothing,
    /// The request that had this key may have made something.
    Unknown(RequestKey),
    /// Something was made, and this is why it could not be closed.
    Open(Failure),
}

impl Left {
    fn describe(&self) -> String {
        match self {
            Self::Nothing => "Nothing is left open.".to_owned(),
            Self::Unknown(key) => format!(
                "The request may have taken effect, and what it made can't be traced (request key: \
                 {key}). {BY_HAND}"
            ),
            Self::Open(failure) => format!(
                "What it made could not be closed{}. {BY_HAND}",
                reason(failure)
            ),
        }
    }
}

/// `timeout` is that of the whole step. `left` is given for an open.
pub(super) fn failure(
    type_name: &str,
    failure: &Failure,
    timeout: Duration,
    interrupted: bool,
    left: Option<&Left>,
) -> Diagnostic {
    let (op, kind) = (failure.op(), failure.kind());
    // An open that is in doubt has that for its kind, whatever ended it.
    let in_doubt = kind == FailureKind::OutcomeUnknown;
    let timed_out = kind == FailureKind::TimedOut || (in_doubt && failure.timed_out());
    let ending = match kind {
        FailureKind::Cancelled => "was interrupted",
        _ if in_doubt && interrupted => "was interrupted",
        _ if timed_out => "timed out",
        _ => "failed",
    };
    let (step, noun) = match op {
        Op::Update => (step(op), "renewal"),
        _ => (step(op), step(op)),
    };
    let summary = format!("The {noun} of {type_name} {ending}");
    let elapsed = Duration::from_secs(failure.elapsed().as_secs());
    let facts = format!(
        "It {ending} after {} of its {}{}.",
        format_duration(elapsed),
        format_duration(timeout),
        reason(failure),
    );
    let aftermath = match (left, op) {
        (Some(left), _) => left.describe(),
        (None, Op::Update) => "It may expire before this run is done with it.".to_owned(),
        (None, _) => format!("It may still be open. {BY_HAND}"),
    };
    let remedy = match kind {
        FailureKind::Panicked => Some(BUG.to_owned()),
        _ => timed_out.then(|| {
            format!("To allow more time, raise `{step}` in the timeouts block of this {type_name}.")
        }),
    };
    let paragraphs = [facts, aftermath].into_iter().chain(remedy);
    Diagnostic::error(summary, Vec::from_iter(paragraphs).join("\n\n"))
}

/// `find` showed what an open made, but the reply with its values never came.
pub(super) fn reply_lost(type_name: &str, left: &Left) -> Diagnostic {
    Diagnostic::error(
        format!("The open of {type_name} failed"),
        format!(
            "The API carried it out, but its reply never came.\n\n{}",
            left.describe()
        ),
    )
}

/// The end of a sentence about a failure.
fn reason(failure: &Failure) -> String {
    let Some(error) = failure.last_error() else {
        return String::new();
    };
    let error = with_sources(error);
    let error = error.trim_end_matches('.');
    match failure.kind() {
        FailureKind::Panicked => format!(": a handler panicked: {error}"),
        FailureKind::TimedOut | FailureKind::Cancelled => format!(" (last error: {error})"),
        _ => format!(": {error}"),
    }
}
