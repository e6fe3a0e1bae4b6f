//! Keeps a working object while the one that may be its replacement is unfinished.
//!
//! With `create_before_destroy`, core deletes the old object as soon as the new one's create
//! returns no error, which `fail_on_timeout = false` makes it do early. Nothing tells a provider
//! which delete belongs to which create, so all of that type's deletes wait for a later run.

use std::sync::OnceLock;

use crate::diagnostic::Diagnostic;

/// The ID of an object whose create this run has left unfinished.
#[derive(Default)]
pub(crate) struct UnfinishedCreate(OnceLock<String>);

impl UnfinishedCreate {
    pub(super) fn set(&self, id: String) {
        self.0.get_or_init(|| id);
    }

    pub(super) fn allow_delete(&self, type_name: &str, id: &str) -> Result<(), Diagnostic> {
        match self.0.get() {
            Some(unfinished) if unfinished != id => Err(Diagnostic::error(
                format!("{type_name} {id:?} was kept, since a create is not finished"),
                format!(
                    "This run left the create of {type_name} {unfinished:?} unfinished, as \
                     fail_on_timeout = false allows. With create_before_destroy, that may be this \
                     object's replacement.\n\nThe object stays in state. Apply again: once the \
                     create has finished, the delete will be sent."
                ),
            )),
            _ => Ok(()),
        }
    }
}
