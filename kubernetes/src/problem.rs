//! What keeps one object from being as it is wanted, in the words of its `Synced` condition.

use crudline::{Condition, Failure, FailureKind, Op, format_duration};

use crate::api::ApiError;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Problem {
    pub reason: Reason,
    /// It holds no elapsed time or count, so that a repeat changes nothing.
    pub message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Reason {
    Paused,
    InvalidSpec,
    SecretMissing,
    ProviderConfigMissing,
    ProviderConfigInvalid,
    OutputSecretRefused,
    AlreadyManaged,
    ImportMismatch,
    /// The object is usable, but no update can take it back to the spec.
    Diverged,
    /// Its `deletion_protection` flag is on.
    Protected,
    UnreadableRecord,
    OutdatedCrd,
    ReferenceMissing,
    ReferenceNotReady,
    ReferenceInvalid,
    ReferenceCircular,
    MetadataRefused,
    Retrying,
    Failure(FailureKind),
}

impl Reason {
    pub fn name(self) -> String {
        match self {
            Self::Failure(kind) => format!("{kind:?}"),
            other => format!("{other:?}"),
        }
    }

    pub fn because(self, message: impl Into<String>) -> Problem {
        Problem {
            reason: self,
            message: message.into(),
        }
    }
}

/// The `kubectl` commands with which a user settles what the operator can't know.
pub(crate) struct Commands {
    pub abandon: String,
    pub confirm_move: String,
}

impl Problem {
    /// The runtime's own advice speaks of records and resuming, which are not for a user to do.
    pub fn of_failure(failure: &Failure, is_import: bool, commands: &Commands) -> Self {
        let mut message = failure.summary().to_string();
        if failure.kind() == FailureKind::TimedOut {
            message += &format!(" (limit {})", format_duration(failure.timeout()));
        }
        if let Some(error) = failure.last_error().map(ToString::to_string)
            && !message.contains(&error)
        {
            message += &format!(" (last error: {error})");
        }
        // An operation can fail and leave its object as usable as it was.
        let has_failed = failure.kind() == FailureKind::ObjectFailed
            || matches!(failure.last_status(), Some(Condition::Failed(_)));
        let advice = match failure.kind() {
            FailureKind::OutcomeUnknown => format!(
                "The object may exist, so no other is made. If this lasts, look for it. To keep \
                 it, set spec.importId. Otherwise delete it, if it is there, and run: {}",
                commands.abandon
            ),
            FailureKind::Elsewhere => format!(
                "Its ProviderConfig has changed, so its ID may mean someone else's object. Nothing \
                 was written or deleted. To go back, undo that change. To forget the object, set \
                 spec.deletionPolicy to Orphan and delete this resource. Then apply it again: with \
                 spec.importId if the object exists in the new place, or else after deleting any \
                 output Secret, to get a new one. A move can be confirmed only if a read finds the \
                 object in the new place, with its last known arguments and any uid. To confirm \
                 it, run: {}",
                commands.confirm_move
            ),
            FailureKind::SecretLost => "The object exists, and nothing takes a value from it. To \
                get a new one with its secret, delete this resource and apply it again. To keep \
                it without, set spec.deletionPolicy to Orphan, delete this resource, and apply it \
                again with the ID as spec.importId."
                .into(),
            FailureKind::SeveralMatches => "Delete all but one, and keep the one in status.id if that is set.".into(),
            FailureKind::Conflict if failure.op() == Op::Create => "To manage the existing object, set spec.importId.".into(),
            FailureKind::Gone if is_import => "Correct spec.importId, or remove it to create an object.".into(),
            FailureKind::ObjectFailed | FailureKind::OperationFailed if has_failed && failure.op() != Op::Delete => {
                "A failed object is never replaced. Correct the spec or, to give up the object and its data, delete this resource and apply it again.".into()
            }
            FailureKind::OperationFailed => "It is tried again. If the spec is the cause, correct it.".into(),
            FailureKind::Immutable => "The object differs from the spec. To replace it, delete this resource and apply it again.".into(),
            FailureKind::NotApplied => "The object is kept, and the write is tried again. If the \
                API will never take the value, give the spec the one in status.atProvider. If that \
                argument can't be edited, delete this resource and apply it again with that value. \
                If the two mean the same, the operator's author can declare that with `same`."
                .into(),
            FailureKind::TimedOut => format!("It is tried again. If it needs longer, raise spec.timeouts.{}.", failure.op()),
            _ => "It is tried again.".into(),
        };
        Reason::Failure(failure.kind())
            .because(format!("{}. {advice}", message.trim_end_matches('.')))
    }

    /// Whether only a change can end it, so that trying again soon is of no use.
    pub fn is_lasting(&self) -> bool {
        matches!(
            self.reason,
            Reason::Paused
                | Reason::InvalidSpec
                | Reason::SecretMissing
                | Reason::ProviderConfigMissing
                | Reason::UnreadableRecord
                | Reason::ReferenceMissing
                | Reason::ReferenceNotReady
                | Reason::ReferenceInvalid
                | Reason::ReferenceCircular
                | Reason::Diverged
                | Reason::Protected
                | Reason::Failure(
                    FailureKind::ObjectFailed
                        | FailureKind::Immutable
                        | FailureKind::Elsewhere
                        | FailureKind::SecretLost
                )
        )
    }
}

/// Why a step of a visit did not go through.
#[derive(Debug, Clone)]
pub(crate) enum VisitError {
    /// It is reported to the user.
    Problem(Problem),
    /// The API server failed, so nothing can be written for the user to see.
    Api(ApiError),
    /// Another writer has the object now, or it has been deleted.
    Overtaken,
}

impl From<Problem> for VisitError {
    fn from(problem: Problem) -> Self {
        Self::Problem(problem)
    }
}

impl From<ApiError> for VisitError {
    fn from(error: ApiError) -> Self {
        Self::Api(error)
    }
}
