//! Checks that a unique name is needed, and that something can look it up.

use super::Check;
use crate::resource::kind::Kind;

impl Check<'_> {
    pub(super) fn unique_name(&mut self) {
        let Some(name) = self.handlers.get(Kind::UniqueName) else {
            return;
        };
        let import = self.handlers.get(Kind::Import);
        // A misshapen `import` has an error of its own.
        let looks_up = import.is_some_and(|it| it.shape.as_ref().is_none_or(|it| it.is_async));
        if self.handlers.has(Kind::Id) {
            self.report.at(
                name.span,
                "`unique_name` is for IDs that the server chooses, but `id` says that the client does",
                "remove one of them",
            );
        } else if !looks_up {
            self.report.at(
                name.span,
                "`unique_name` needs an `import` that looks the name up",
                "write `async fn import(&self, text: &str) -> Result<Id, Error>`, and return `Error::not_found` for a name that is free",
            );
        }
    }
}
