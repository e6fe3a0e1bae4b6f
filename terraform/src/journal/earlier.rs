//! Another process's create or rename, and what the user is told about it.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use crudline::format_duration;

use super::entry::{Entry, Stage, Trace, is_recent, now_unix_ms};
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
    pub is_vouched_for: bool,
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
pub(crate) enum PickUpRisk {
    #[error("{COPIED}, so the object may be in use.")]
    Copied,
    #[error("That was not within the last 24 hours.")]
    Old,
    #[error(
        "Terraform was given its ID, and may have written that to a state. If it did, run a plan \
         of that whole state from this folder, and then try again."
    )]
    Answered,
    #[error("It used other credentials, which may be another account's.")]
    OtherCredentials,
    #[error("The object's arguments are not the ones that were sent, so it may be someone else's.")]
    Differs,
    #[error("Nothing but its ID or its name shows that the object is still the one that was made.")]
    OnlyItsId,
}

impl Earlier {
    pub fn resource(&self) -> &str {
        &self.entry.resource
    }

    pub fn trace(&self) -> &Trace {
        &self.entry.trace
    }

    /// The ID that the object had before, if this is a rename.
    pub(super) fn old_id(&self) -> Option<&String> {
        self.entry.rename.as_ref()?.from.id.as_ref()
    }

    /// Whether this is a rename that is known to have changed the ID.
    pub fn has_moved(&self) -> bool {
        self.old_id().is_some() && self.old_id() != self.trace().id.as_ref()
    }

    pub fn is_recent(&self) -> bool {
        is_recent(self.entry.began_unix_ms)
    }

    fn age(&self) -> Duration {
        Duration::from_millis(now_unix_ms().saturating_sub(self.entry.began_unix_ms))
    }

    pub(super) fn is_here(&self) -> bool {
        self.same_workspace && self.same_endpoint
    }

    /// Fails if picking up this entry or its object is risky, unless the user has asked for it.
    pub fn be_certain(&self, about_object: Option<PickUpRisk>) -> Result<(), Diagnostic> {
        let risk = about_object.or(match self.entry.stage {
            Stage::Open if self.is_copy => Some(PickUpRisk::Copied),
            Stage::Open => (!self.is_recent()).then_some(PickUpRisk::Old),
            Stage::Answered
            | Stage::Delivered
            | Stage::Unwritten
            | Stage::Abandoned
            | Stage::Shared => Some(PickUpRisk::Answered),
        });
        match risk.filter(|_| !self.is_vouched_for) {
            Some(risk) => Err(self.stop(&format!(
                "{risk}\n\nIf that run's objects are yours and no state holds them, pick them up \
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

    /// For an object that is gone from its ID, when nothing says which ID a rename gave it.
    pub fn new_id_unknown(&self) -> Diagnostic {
        let (resource, word) = (self.resource(), &self.word);
        let detail = format!(
            "That run sent an update and never saw the result, and now no object has this ID. \
             Nothing was changed, and state still has the object.\n\nIf it exists under another \
             ID, run\n\n  terraform state rm {resource}.<name>\n  terraform import \
             {resource}.<name> <ID>\n\nIf it was deleted, run once with\n\n  {DISMISS}={word}"
        );
        Diagnostic::error(format!("An earlier run may have renamed {self}"), detail)
    }

    /// For an object without a uid, when its old and its new ID both exist.
    pub fn both_ids_exist(&self, old: &str, new: &str) -> Diagnostic {
        let (resource, word) = (self.resource(), &self.word);
        let detail = format!(
            "State has the old ID. Both IDs exist now, and the API has no uid to tell the objects \
             apart. Nothing was changed.\n\nIf {new:?} is this resource's object, apply once \
             with\n\n  {RECOVER}={word}\n\nIf {old:?} is, run once with\n\n  {DISMISS}={word}"
        );
        let summary = format!("An earlier run renamed {resource} {old:?} to {new:?}");
        Diagnostic::error(summary, detail)
    }

    /// A warning for a call that knows neither the state nor the API.
    pub fn reminder(entries: &[Self]) -> Option<Diagnostic> {
        let entries = Vec::from_iter(entries.iter().filter(|it| it.same_workspace));
        let mut lines = Vec::from_iter(entries.iter().take(LISTED).map(ToString::to_string));
        if entries.len() > LISTED {
            lines.push(format!("and {} more", entries.len() - LISTED));
        }
        let detail = format!(
            "  {}\n\nA destroy deletes only what state holds. Run a plan to see what became of \
             these, and what to do about them.",
            lines.join("\n  ")
        );
        let summary = "The journal has objects that may be in no state";
        (!lines.is_empty()).then(|| Diagnostic::warning(summary, detail))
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
        let (resource, key) = (&entry.resource, trace.key);
        match &trace.id {
            Some(id) => write!(f, "{resource} {id:?}"),
            // The time is all that helps to find it, if the API doesn't show keys.
            None => {
                let age = format_duration(Duration::from_secs(self.age().as_secs()));
                write!(f, "{resource} with request key {key}, begun {age} ago")
            }
        }
    }
}
