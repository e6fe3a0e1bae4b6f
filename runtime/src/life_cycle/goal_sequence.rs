//! Which goals, one after another, take a record to what is wanted.

use super::{Found, Goal};
use crate::record::Change;
use crate::{Capabilities, Failure, FailureKind, Op, Record};

/// One call of `converge`.
pub(crate) struct GoalSequence<'a> {
    /// The spec's revision, or none if the object is to be absent.
    revision: Option<&'a str>,
    capabilities: Capabilities,
    /// Whether an object that turns out to be gone may be created again. One that this call has
    /// made may only be slow to show.
    may_recreate: bool,
}

impl<'a> GoalSequence<'a> {
    pub(crate) fn new(revision: Option<&'a str>, capabilities: Capabilities) -> Self {
        Self {
            revision,
            capabilities,
            may_recreate: true,
        }
    }

    pub(crate) fn first<Id, State>(&mut self, record: Option<&Record<Id, State>>) -> Option<Goal> {
        let Some(record) = record else {
            self.may_recreate = false;
            return self.revision.map(|_| Goal::Create);
        };
        let progress = record.progress();
        let interrupted = progress.began.is_some();
        let doomed = progress.change == Some(Change::DeleteAccepted) && interrupted;
        let edited = progress.revision() != self.revision && self.capabilities.has_update();
        Some(if self.revision.is_none() || record.is_gone() || doomed {
            Goal::Delete
        } else if record.id().is_none() {
            Goal::Create
        } else if record.unfinished() == Some(Op::Update) {
            Goal::Update
        } else if !progress.is_creating() {
            Goal::Refresh
        } else if edited && !interrupted {
            // The create has failed or run out of time, and the edit may be its cure.
            Goal::Update
        } else {
            Goal::Create
        })
    }

    /// The goal that follows `last`, which has left this record.
    pub(crate) fn after<Id, State>(
        &mut self,
        last: Goal,
        outcome: Result<Found, Failure>,
        record: Option<&Record<Id, State>>,
    ) -> Result<Option<Goal>, Failure> {
        match (outcome, record) {
            // Only a refresh drops a record.
            (Err(failure), Some(_)) if failure.kind() == FailureKind::Gone && self.may_recreate => {
                self.may_recreate = false;
                Ok(Some(Goal::Refresh))
            }
            (Err(failure), _) => Err(failure),
            (Ok(Found::Outdated), _) => Ok(Some(Goal::Update)),
            (Ok(_), None) => Ok(self.first(record)),
            (Ok(_), Some(record)) => {
                let sent_another_spec =
                    last == Goal::Create && record.progress().revision() != self.revision;
                let work_left = sent_another_spec || record.unfinished().is_some();
                Ok(work_left.then(|| self.first(Some(record))).flatten())
            }
        }
    }
}
