//! Another process's create, and what the user is told about it.

use std::collections::BTreeMap;
use std::fmt;

use super::entry::{Entry, Stage, Trace};
use super::location::{DISMISS, RECOVER};
use crate::diagnostic::Diagnostic;

/// How many objects of one run a plan lists.
const LISTED: usize = 20;

/// An entry whose object has not been seen in state, as it looks from this process.
#[derive(Clone)]
pub(crate) struct Earlier {
    pub(super) entry: Entry,
    /// What the user calls the run that began it.
    pub(super) word: String,
    pub(super) is_copy: bool,
    /// The user has asked for that run's objects to be picked up.
    pub(super) is_vouched_for: bool,
    pub(super) same_workspace: bool,
    pub same_endpoint: bool,
    pub same_credentials: bool,
}

const COPIED: &str = if super::system::STAMP_TELLS_COPIES {
    "This journal is a copy, or from an older release"
} else {
    "On this system a journal can't be told from a copy of it"
};

/// Why an earlier create is not picked up unasked.
#[derive(Debug, Clone, Copy, thiserror::Error)]
pub(crate) enum Doubt {
    #[error("{COPIED}, so the object may be in use.")]
    Copied,
    #[error("That was not within the last 24 hours.")]
    Old,
    #[error("Terraform was given its ID, and may have written that to a state.")]
    Answered,
    #[error("It used other credentials, which may be another account's.")]
    OtherCredentials,
    #[error("The object's arguments are not the ones that were sent, so it may be someone else's.")]
    Differs,
    #[error("Nothing but its ID shows that the object is still the one that was made.")]
    OnlyItsId,
}

impl Earlier {
    pub fn resource(&self) -> &str {
        &self.entry.resource
    }

    pub fn trace(&self) -> &Trace {
        &self.entry.trace
    }

    pub(super) fn is_here(&self) -> bool {
        self.same_workspace && self.same_endpoint
    }

    /// Stops at a doubt about the object or about this entry, unless the user has settled it.
    pub fn be_certain(&self, about_object: Option<Doubt>) -> Result<(), Diagnostic> {
        let doubt = about_object.or(match self.entry.stage {
            Stage::Open if self.is_copy => Some(Doubt::Copied),
            Stage::Open => (!self.entry.is_recent()).then_some(Doubt::Old),
            Stage::Answered | Stage::Unwritten | Stage::Abandoned => Some(Doubt::Answered),
        });
        match doubt.filter(|_| !self.is_vouched_for) {
            Some(doubt) => Err(self.stop(&format!(
                "{doubt}\n\nIf that run's objects are yours and no state holds them, pick them up \
                 by applying once with\n\n  {RECOVER}={}",
                self.word
            ))),
            None => Ok(()),
        }
    }

    pub fn stop(&self, reason: &str) -> Diagnostic {
        let detail = format!(
            "That run had the same arguments, and its result has not been seen in state, so no new \
             object was made. {reason}\n\nTo leave its objects as they are and create new ones, \
             apply with\n\n  {DISMISS}={}",
            self.word
        );
        let summary = format!("An earlier run may have made this already: {self}");
        Diagnostic::error(summary, detail)
    }

    pub fn picked_up(&self) -> Diagnostic {
        let detail = "An earlier run began this create, so no second object was made.";
        Diagnostic::warning(format!("Picked up {self}"), detail)
    }

    pub fn passed_over(&self, reason: &str) -> Diagnostic {
        let detail = format!("An earlier run began this same create. {reason}");
        Diagnostic::warning(format!("{self} was not picked up"), detail)
    }

    /// A plan's warnings: one for each run.
    pub fn leftovers(entries: &[Self]) -> Vec<Diagnostic> {
        let mut runs = BTreeMap::<_, Vec<_>>::new();
        for earlier in entries {
            let Entry { workspace, .. } = &earlier.entry;
            let line = match earlier.entry.stage {
                _ if !earlier.same_workspace => {
                    format!("{earlier}, in the workspace {workspace:?}")
                }
                Stage::Abandoned => format!("{earlier}, which no apply will pick up"),
                _ => earlier.to_string(),
            };
            runs.entry(&earlier.word).or_default().push(line);
        }
        let warn = |(word, mut lines): (_, Vec<_>)| {
            if lines.len() > LISTED {
                let more = lines.split_off(LISTED).len();
                lines.push(format!("and {more} more, in the journal's {word}.jsonl"));
            }
            let detail = format!(
                "When this run began, no state had been seen to hold:\n\n  {}\n\nAn apply that \
                 repeats such a create picks its object up, or says why not. Import or delete any \
                 other. To forget them all, run once with\n\n  {DISMISS}={word}",
                lines.join("\n  ")
            );
            Diagnostic::warning("An earlier run left creates unfinished", detail)
        };
        runs.into_iter().map(warn).collect()
    }
}

/// Names the object.
impl fmt::Display for Earlier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (entry, trace) = (&self.entry, self.trace());
        match &trace.id {
            Some(id) => write!(f, "{} {id:?}", entry.resource)?,
            None => write!(f, "{} with request key {}", entry.resource, trace.key)?,
        }
        match &entry.name {
            Some(name) if entry.name != trace.id => write!(f, " ({name:?})"),
            _ => Ok(()),
        }
    }
}
