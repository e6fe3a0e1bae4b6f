//! Checks that a resource that relies on the request key sends it and searches by it.

use super::Check;
use crate::resource::body::{UNUSED_KEY, how_to_allow};
use crate::resource::kind::{Kind, Role};
use crate::resource::syntax::is_named;

impl Check<'_> {
    pub(super) fn request_key(&mut self) {
        // Such a create would take over any object that matches the spec, so a key proves no more.
        if self
            .settings
            .idempotent_create
            .is_some_and(|promise| promise.keyless)
        {
            return;
        }
        let before = self.report.count();
        self.searched_by_key();
        if self.report.count() == before {
            self.key_is_sent();
        }
    }

    fn searched_by_key(&mut self) {
        if let Some(at) = self
            .handlers
            .get(Kind::Find)
            .and_then(|find| find.body.ignores_key)
        {
            self.report.at(
                at,
                "`find` ignores the request key, and an object that only matches the spec may be someone else's",
                format!(
                    "search for the key; or, if the spec decides the ID, replace `find` with `{}`\nnote: {}",
                    Kind::Id.example(),
                    how_to_allow(UNUSED_KEY, Kind::Find),
                ),
            );
        }
    }

    fn key_is_sent(&mut self) {
        let Some(create) = self.handlers.get(Kind::Create) else {
            return;
        };
        let lacks_cx = create
            .shape
            .as_ref()
            .is_some_and(|shape| shape.parameter(Role::Cx).is_none());
        if !lacks_cx || create.body.allowed.contains(&UNUSED_KEY) {
            return;
        }
        // A `find` that takes text is a helper, which its own error says.
        let searches = self
            .handlers
            .shape(Kind::Find)
            .and_then(|find| find.borrowed(Role::Key))
            .is_some_and(|key| !is_named(key, "str") && !is_named(key, "String"));
        let (relier, at) = match self.settings.idempotent_create {
            Some(promise) => ("`idempotent_create`", promise.key),
            None if searches => ("`find`", create.span),
            None => return,
        };
        self.report.at(
            at,
            format!("{relier} relies on the request key, but `create` takes no `cx`, so it can't send it, and a lost reply would make a duplicate"),
            "add `cx: &Cx<State>` to `create`, and send `cx.request_key()`\nnote: if repeating the create is harmless by nature, as with a PUT, set `idempotent_create(keyless)`",
        );
    }
}
