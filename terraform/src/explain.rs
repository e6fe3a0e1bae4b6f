//! Words a failure for someone at a terminal: the facts, what state holds, and the next step.

use std::collections::BTreeSet;

use crudline::{Class, Condition, Failure, FailureKind, Op};

use crate::diagnostic::{Diagnostic, Path};
use crate::timeouts::{self, Limits, Source};

pub(crate) const BUG: &str = "This is a bug in the provider. Please report it.";

/// What state holds after a failure.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Kept<'a> {
    Nothing,
    /// Nothing, but the journal has a key that leads to the object, under this run's word.
    InJournal(&'a str),
    Unchanged,
    /// Nothing, after an import.
    Unimported,
    Tainted {
        retained: bool,
    },
    /// An untainted create, still to be finished.
    Unfinished,
    Observed,
    Undeleted,
}

pub(crate) fn failure(
    type_name: &str,
    failure: &Failure,
    limits: &Limits,
    kept: Kept,
) -> Diagnostic {
    let op = failure.op();
    let summary = match failure.kind() {
        // The server asked for a wait that would have passed the deadline.
        FailureKind::TimedOut if !failure.timed_out() => {
            format!("The {op} of {type_name} can't finish within its timeout")
        }
        FailureKind::TimedOut => format!("The {op} of {type_name} timed out"),
        FailureKind::Cancelled => format!("The {op} of {type_name} was interrupted"),
        FailureKind::OutcomeUnknown => format!("The {op} of {type_name} failed, outcome unknown"),
        _ => format!("The {op} of {type_name} failed"),
    };
    let facts = format!("The {} ({}).", failure.summary(), failure.details());
    let paragraphs = [
        Some(facts),
        aftermath(type_name, failure, kept),
        never_shown(failure),
        remedy(type_name, failure, limits, kept),
    ];
    Diagnostic::error(
        summary,
        paragraphs
            .into_iter()
            .flatten()
            .collect::<Vec<_>>()
            .join("\n\n"),
    )
}

fn aftermath(type_name: &str, failure: &Failure, kept: Kept) -> Option<String> {
    let fate = match kept {
        Kept::Tainted { retained: true } => "forget it, without deleting it, and create another",
        _ => "delete and replace it",
    };
    let exists = match failure.id() {
        Some(_) => "The object exists",
        None => "The API is still making the object",
    };
    let tainted = format!("{exists}. It is in state as tainted, so the next apply will {fate}.");
    let met_conflict = failure.taken_id().is_some()
        || (failure.last_error()).is_some_and(|error| error.class() == Class::Conflict);
    Some(match (kept, failure.kind()) {
        (Kept::Unchanged | Kept::Unfinished | Kept::Undeleted, FailureKind::OutcomeUnknown) => {
            format!(
                "State has this object without an ID, and the API no longer says what became of its \
             create. Look for the object, and run `terraform state rm {type_name}.<name>`. If it \
             is there, delete it or run `{}`.",
                import(type_name),
            )
        }
        // Another apply would only meet the same conflict.
        (Kept::InJournal(word), _) if met_conflict => format!(
            "The conflict may be with an earlier attempt's own object, or with another. If the \
             existing object is the one that you want, run `{}`. Otherwise choose another name. \
             To forget the earlier attempt, apply with CRUDLINE_DISMISS={word}",
            import(type_name),
        ),
        (Kept::InJournal(word), _) => format!(
            "The object may exist, and it is not in state. Apply again with the same arguments, \
             from this folder: that picks this create up and makes no second object, though it asks \
             first if only a name leads to the object. Otherwise \
             look for the object, and delete it or run `{}`. To start afresh, apply with CRUDLINE_DISMISS={word}",
            import(type_name),
        ),
        (_, FailureKind::OutcomeUnknown) => format!(
            "The object may exist, and it is not in state, so applying again could make a second \
             one. Look for it first. If it is there, delete it or run `{}`.",
            import(type_name),
        ),
        (Kept::Tainted { .. }, FailureKind::SeveralMatches) => format!(
            "{:?} is in state as tainted, so the next apply will {fate}. The other is in no state, \
             so delete it.",
            failure.id()?,
        ),
        (_, FailureKind::SeveralMatches) => format!(
            "None of them is in state. Keep one with `{}`, and delete the others.",
            import(type_name),
        ),
        (Kept::Nothing, FailureKind::Conflict) => format!(
            "Nothing was created. If the existing object is the one that you want, run `{}`. \
             Otherwise choose another name. If it is the one being replaced, turn \
             create_before_destroy off.",
            match failure.taken_id().and_then(|id| shlex::try_quote(id).ok()) {
                Some(id) => import(type_name).replace("<ID>", &id),
                None => import(type_name),
            },
        ),
        (Kept::Observed, FailureKind::Conflict) => {
            "Nothing was changed. Choose another name, or remove the object that has this one."
                .to_owned()
        }
        (Kept::Nothing, _) if failure.op() == Op::Create => "Nothing was created.".to_owned(),
        (Kept::Unimported, FailureKind::Gone) => "Check the ID.".to_owned(),
        (Kept::Nothing | Kept::Unimported, _) => return None,
        (Kept::Tainted { .. }, FailureKind::Gone) => {
            "Its ID is in state as tainted, in case the object turns up. The next apply will \
             check, and create a new one."
                .to_owned()
        }
        (Kept::Tainted { .. }, FailureKind::ObjectFailed | FailureKind::OperationFailed) => tainted,
        (Kept::Tainted { retained }, FailureKind::SecretLost) => format!(
            "{tainted} Nothing that depends on it has been given a null in place of the secret.{}",
            if retained {
                " Delete this one yourself."
            } else {
                ""
            },
        ),
        (_, FailureKind::SecretLost) => format!(
            "The object stays in state without the secret, which only a new one can have. Apply \
             with `-replace={type_name}.<name>`."
        ),
        (Kept::Tainted { .. }, FailureKind::NotApplied) => format!(
            "{tainted} With the same arguments, the new one is likely to differ in the same way. To \
             keep this one, correct them and run `terraform untaint {type_name}.<name>`."
        ),
        (Kept::Unfinished | Kept::Observed, FailureKind::NotApplied) => {
            "The API has taken the write, and more time would not help. State holds what it shows, \
             and the next apply will send the change again."
                .to_owned()
        }
        (Kept::Tainted { .. }, FailureKind::TimedOut) => format!(
            "{tainted} To keep it, run `terraform untaint {type_name}.<name>` first; the apply \
             will then finish this create. With `fail_on_timeout = false` in its timeouts block, \
             a slow create is kept without that step."
        ),
        (Kept::Tainted { .. }, _) => format!(
            "{tainted} To keep it, run `terraform untaint {type_name}.<name>` first; the apply \
             will then finish this create."
        ),
        (_, FailureKind::Gone) => {
            "The next plan will confirm that, and create the object again.".to_owned()
        }
        (Kept::Unchanged, _) => "The object stays in state as it was.".to_owned(),
        (Kept::Unfinished, FailureKind::ObjectFailed) => {
            "The object stays in state, and the next apply will replace it.".to_owned()
        }
        (Kept::Unfinished, FailureKind::OperationFailed) => {
            format!(
                "The object stays in state. Replace it with `-replace={type_name}.<name>`, or apply \
             again to keep it as it is."
            )
        }
        (Kept::Unfinished, _) => {
            "The object stays in state, and the next apply will go on with its create.".to_owned()
        }
        (Kept::Observed, _) => {
            "State holds what was last seen, so the next plan will show what is left to do."
                .to_owned()
        }
        (Kept::Undeleted, _) => {
            "The object stays in state, so the delete can be tried again.".to_owned()
        }
    })
}

/// For a write whose object was ready, but never as configured.
fn never_shown(failure: &Failure) -> Option<String> {
    let was_ready = matches!(failure.op(), Op::Create | Op::Update)
        && failure.last_status() == Some(&Condition::Ready);
    let is_unmatched = failure.kind() == FailureKind::NotApplied
        || (failure.kind() == FailureKind::TimedOut && was_ready);
    is_unmatched.then(|| {
        "If the API will never show the configured value, configure the one that it shows, which \
         is in state. If the two mean the same, the provider can declare that with `same`."
            .to_owned()
    })
}

fn import(type_name: &str) -> String {
    format!("terraform import {type_name}.<name> <ID>")
}

fn remedy(type_name: &str, failure: &Failure, limits: &Limits, kept: Kept) -> Option<String> {
    let op = failure.op();
    let out_of_time = match failure.kind() {
        FailureKind::Panicked => return Some(BUG.to_owned()),
        FailureKind::TimedOut => true,
        FailureKind::OutcomeUnknown => failure.timed_out(),
        _ => false,
    };
    let variable = timeouts::variable(op);
    out_of_time.then(|| match (limits.source(op), kept) {
        (Source::Environment, _) => format!("To allow more time, raise {variable}, which set this limit."),
        (Source::OwnBlock, Kept::Undeleted | Kept::Unchanged) => format!(
            "To allow more time, set {variable}. The timeouts block in state set this limit, and \
             a change to the resource's block counts here only once an apply has stored it."
        ),
        (_, Kept::Undeleted | Kept::Unchanged) => format!(
            "To allow more time, set {variable}, or `{op}` in the provider's timeouts block. The \
             resource's own timeouts block counts here only once an apply has stored it."
        ),
        (_, Kept::Unimported) => format!(
            "To allow more time, set {variable}, or `{op}` in the provider's timeouts block. An \
             import doesn't see the resource's own."
        ),
        (Source::ProviderBlock, _) => format!(
            "To allow more time, raise `{op}` in the provider's timeouts block, which set this \
             limit, or override it in the timeouts block of this {type_name}."
        ),
        (Source::OwnBlock | Source::Author, _) => {
            format!("To allow more time, raise `{op}` in the timeouts block of this {type_name}, or set {variable}.")
        }
    })
}

pub(crate) fn unfinished(type_name: &str, failure: &Failure) -> Diagnostic {
    let id = failure.id().map(|id| format!(" {id:?}"));
    Diagnostic::warning(
        format!(
            "The create of {type_name}{} is not finished",
            id.unwrap_or_default()
        ),
        format!(
            "The {} ({}).\n\nSince fail_on_timeout is false, the object is in state, and the next \
             apply will go on waiting for it. Until then, its computed attributes may be null.",
            failure.summary(),
            failure.details(),
        ),
    )
}

pub(crate) fn without_secrets(
    type_name: &str,
    id: &str,
    names: &BTreeSet<String>,
    is_retained: bool,
) -> Diagnostic {
    let names = Vec::from_iter(names.iter().map(String::as_str)).join(", ");
    let fate = match is_retained {
        true => "create another. This one is only forgotten, so delete it yourself",
        false => "delete and replace it",
    };
    Diagnostic::error(
        format!("{type_name} {id:?} was picked up without its {names}"),
        format!(
            "What the API shows only once was lost with the run that made the object. It is in \
             state as tainted, and nothing has been given the missing value. Apply again to {fate}."
        ),
    )
}

pub(crate) fn dropped(type_name: &str, id: &str) -> Diagnostic {
    Diagnostic::warning(
        format!("{type_name} {id:?} is gone"),
        format!(
            "The API no longer has it, so it is dropped from state. If it is still configured, the \
             next apply creates a new one.\n\nIf these credentials only can't see it, don't apply. \
             If it or its parent was renamed, run `terraform state rm {type_name}.<name>`, and then \
             `{}` with its new ID.",
            import(type_name),
        ),
    )
}

pub(crate) fn never_made(type_name: &str) -> Diagnostic {
    Diagnostic::warning(
        format!("The unfinished create of a {type_name} has made nothing"),
        "It is dropped from state. If it is still configured, the next apply creates it again.",
    )
}

pub(crate) fn failed_object(type_name: &str, id: &str, reason: &str) -> Diagnostic {
    Diagnostic::warning(
        format!("{type_name} {id:?} has failed"),
        format!(
            "The API reports: {reason}\n\nUnless the plan replaces the object, it stays in \
             state. If it doesn't recover, replace it with `-replace={type_name}.<name>`."
        ),
    )
}

pub(crate) fn unfit_state(path: Path) -> Diagnostic {
    Diagnostic::error(
        format!("The provider read a {path} that doesn't fit its schema"),
        BUG,
    )
}

#[cfg(test)]
mod tests {
    use crudline::{Cx, Error, RequestKey, Runner, Status, resource};
    use tokio::sync::Notify;

    use super::*;

    /// Its create replies only after `find`, which ignores the key, has turned up another object.
    struct Twins(Notify);

    #[resource(attempt = "1ms", retain)]
    impl Twins {
        #[resource(allow(unused_key))]
        async fn create(&self, (): &(), _: &Cx<()>) -> Result<String, Error> {
            self.0.notified().await;
            Ok("replied".to_owned())
        }

        #[resource(allow(unused_key))]
        async fn find(&self, _: &RequestKey) -> Result<Option<String>, Error> {
            self.0.notify_one();
            Ok(Some("found".to_owned()))
        }

        async fn read(&self, _: &str) -> Result<Status<()>, Error> {
            Ok(Status::Ready(()))
        }
    }

    #[tokio::test]
    async fn of_several_matches_the_one_in_state_is_named() {
        let created = Runner::new(Twins(Notify::new())).create(&()).await;
        let failure = created.unwrap_err();
        assert_eq!(failure.record().unwrap().id().unwrap(), "found");
        let kept = Kept::Tainted { retained: false };
        assert_eq!(
            aftermath("lab_twin", failure.failure(), kept).unwrap(),
            "\"found\" is in state as tainted, so the next apply will delete and replace it. The \
             other is in no state, so delete it.",
        );
    }
}
