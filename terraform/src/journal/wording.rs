//! What the user is told about earlier creates, and about the journal itself.

use std::collections::BTreeMap;
use std::{fmt, io};

use super::Earlier;
use super::entry::{RECENT, Stage};
use super::location::{DISMISS, FOLDER, RECOVER, SWITCH};
use crate::diagnostic::Diagnostic;

/// How many objects of one run a plan lists.
const LISTED: usize = 20;

/// Why an earlier create is not picked up unasked.
#[derive(Debug, Clone, Copy, PartialEq, thiserror::Error)]
pub(crate) enum Doubt {
    #[error(
        "This journal is a copy, was restored from a cache, or is from an older release, so another \
         copy may have picked the object up already."
    )]
    Copied,
    #[error("That was not within the last {}.", crudline::format_duration(RECENT))]
    Old,
    #[error("Terraform was given its ID, and may or may not have written that to a state.")]
    Answered,
    #[error("It used other credentials, which may be another account's.")]
    OtherCredentials,
    #[error("The object's arguments are not the ones that were sent, so it may be someone else's.")]
    Differs,
    #[error("Nothing but its ID shows that the object is still the one that was made.")]
    OnlyItsId,
}

/// Why the journal gave no answer.
#[derive(Debug, Clone, thiserror::Error)]
pub(crate) enum Trouble {
    #[error(
        "the journal failed at {0}. Repair that, or delete the file if its creates are accounted \
         for. {FOLDER} moves the journal, and {SWITCH}=off does without it"
    )]
    Failed(String),
    #[error(
        "the journal's folder doesn't answer: its disk hangs, or another process has it locked"
    )]
    Slow,
    #[error("the provider of an earlier run that began this create has not exited yet")]
    Busy,
    #[error("it was interrupted")]
    Interrupted,
}

impl From<Trouble> for Diagnostic {
    fn from(trouble: Trouble) -> Self {
        Self::error(
            "The journal can't tell whether an earlier run began this create",
            format!("The create was stopped, since {trouble}."),
        )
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

impl Earlier {
    pub fn picked_up(&self) -> Diagnostic {
        Diagnostic::warning(
            format!("Picked up {self}"),
            "An earlier run began this create, and state doesn't have its result. No second object was made.",
        )
    }

    pub fn stopped(&self, doubt: Doubt) -> Diagnostic {
        let word = &self.word;
        Diagnostic::error(
            format!("An earlier run may have made this already: {self}"),
            format!(
                "That run had the same arguments, and its result has not been seen in state. {doubt}\n\n\
                 No new object was made. If that run's objects are yours and no state holds them, pick \
                 them up by applying once with\n\n  {RECOVER}={word}\n\n\
                 To forget them, leave them as they are and create new ones, apply with\n\n  {DISMISS}={word}"
            ),
        )
    }

    pub fn unchecked(&self, reason: &str) -> Diagnostic {
        Diagnostic::error(
            format!("An earlier run may have made this already: {self}"),
            format!(
                "Looking for that object failed. {reason}\n\nNo new object was made. Apply again to look \
                 again. To forget that run's objects and create new ones, apply with\n\n  {DISMISS}={}",
                self.word
            ),
        )
    }

    /// `reason` says why another object is made in its place.
    pub fn left_behind(&self, reason: &str) -> Diagnostic {
        Diagnostic::warning(
            format!("{self} was not picked up"),
            format!("An earlier run began this same create. {reason} So a new object is made."),
        )
    }
}

/// One warning for each run.
pub(crate) fn leftovers(entries: &[Earlier]) -> Vec<Diagnostic> {
    let mut runs = BTreeMap::<_, Vec<_>>::new();
    for earlier in entries {
        runs.entry(&earlier.word).or_default().push(earlier);
    }
    let warnings = runs.into_iter().map(|(word, entries)| {
        let mut list: String = entries.iter().take(LISTED).map(|earlier| item(earlier)).collect();
        if entries.len() > LISTED {
            list += &format!("  and {} more, which {word}.jsonl in the journal lists\n", entries.len() - LISTED);
        }
        Diagnostic::warning(
            "An earlier run left creates unfinished",
            format!(
                "When this run began, no state had been seen to hold:\n\n{list}\n\
                 An apply that repeats such a create picks its object up, or says why not. Import or \
                 delete any other. To forget them all, run once with\n\n  {DISMISS}={word}"
            ),
        )
    });
    warnings.collect()
}

fn item(earlier: &Earlier) -> String {
    let note = match earlier.entry.stage {
        _ if !earlier.same_workspace => format!(", in the workspace {:?}", earlier.entry.workspace),
        Stage::Abandoned => ", which no apply will pick up".to_owned(),
        _ => String::new(),
    };
    format!("  {earlier}{note}\n")
}

pub(super) fn unrecorded(reason: &io::Error) -> Diagnostic {
    Diagnostic::warning(
        "The journal's folder can't be made",
        format!(
            "{reason}. Creates go ahead, but one that is killed can't be picked up. Point {FOLDER} at a \
             folder that can be written, or set {SWITCH}=off."
        ),
    )
}
