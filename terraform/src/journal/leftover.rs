//! Tells the user of an object that may exist outside state.

use std::path::PathBuf;

use crudline::RequestKey;

use super::book::Book;
use super::entry::{Entry, Object, RECENT, Stage};
use super::folder::entry_path;
use crate::diagnostic::Diagnostic;

pub(crate) struct Leftover {
    entry: Entry,
    file: PathBuf,
    same_workspace: bool,
    /// Whether it was sent to the API that this process talks to.
    pub same_endpoint: bool,
}

impl Leftover {
    pub(super) fn new(entry: Entry, book: &Book) -> Self {
        Self {
            file: entry_path(&book.path, entry.key),
            same_workspace: entry.workspace == book.scope.workspace,
            same_endpoint: book.scope.has_endpoint_of(&entry),
            entry,
        }
    }

    pub fn resource(&self) -> &str {
        &self.entry.resource
    }

    pub fn key(&self) -> RequestKey {
        self.entry.key
    }

    pub fn object(&self) -> Option<&Object> {
        self.entry.object.as_ref()
    }

    pub fn warning(&self) -> Diagnostic {
        let Entry { resource, key, .. } = &self.entry;
        let summary = match self.entry.id() {
            Some(id) => format!("{resource} {id:?} may exist outside state"),
            None => format!("A {resource} with request key {key} may exist outside state"),
        };
        let id = self.entry.id().and_then(shell_word);
        let import = format!(
            "`terraform import {resource}.<name> {}`",
            id.as_deref().unwrap_or("<ID>")
        );
        let advice = match (self.entry.stage, self.entry.id()) {
            (Stage::SecretLost, _) => {
                format!("Delete the object, or keep it without its secret with {import}.")
            }
            (_, Some(_)) if self.entry.is_adoptable() => {
                format!("If it is in no state after the apply, delete it or keep it with {import}.")
            }
            (_, Some(_)) => format!("If no state holds it, delete it or keep it with {import}."),
            (_, None) => {
                format!("Look for it. If it is there, delete it or keep it with {import}.")
            }
        };
        Diagnostic::warning(
            summary,
            format!(
                "{}\n\n{advice} To dismiss this warning, delete the file {}",
                self.story(),
                self.file.display()
            ),
        )
    }

    fn story(&self) -> String {
        let entry = &self.entry;
        let mut create = "An earlier create".to_owned();
        if !self.same_workspace {
            create += &format!(" in the workspace {:?}", entry.workspace);
        }
        let fate = match entry.stage {
            Stage::Returned(_) | Stage::Unwritten => {
                return format!(
                    "{create} made it, and state has not been seen to hold it since. Terraform may \
                     have been killed before it wrote the result. A create with the same arguments \
                     will not take this object over."
                );
            }
            Stage::SecretLost => {
                "A secret that the API shows only once was lost with it, so no apply will take the object over.".to_owned()
            }
            Stage::Open if entry.is_imported() => {
                "The object was read for an import since, so no apply will take it over.".to_owned()
            }
            Stage::Open if entry.object.is_none() && !entry.traceable => {
                "The API offers no way to tell whether it made an object, so an apply will make a new one.".to_owned()
            }
            Stage::Open if !entry.is_recent() => format!(
                "Only a create from the last {} is picked up again, so no apply will take the object over.",
                crudline::format_duration(RECENT)
            ),
            Stage::Open => format!(
                "An apply picks it up again if it creates a {} with the same arguments, in the same \
                 workspace and at the same endpoint{}. If one will, there is nothing to do.",
                entry.resource,
                if self.same_endpoint { "" } else { ", which may not be this provider's" },
            ),
        };
        format!("{create} ended before Terraform learnt its result. {fate}")
    }
}

/// An ID as it can be pasted into a shell, if it can be.
pub(super) fn shell_word(id: &str) -> Option<String> {
    let plain = |c: char| c.is_ascii_alphanumeric() || "-_./:@".contains(c);
    match id {
        _ if id.chars().any(char::is_control) => None,
        _ if id.chars().all(plain) => Some(id.to_owned()),
        _ => Some(format!("'{}'", id.replace('\'', r"'\''"))),
    }
}
