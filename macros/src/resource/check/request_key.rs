//! Checks that a resource that relies on the request key sends it and searches by it.

use super::Check;
use crate::resource::body::UNUSED_KEY;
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
                    self.block.mode.how_to_allow(UNUSED_KEY, Kind::Find),
                ),
            );
        }
    }

    fn key_is_sent(&mut self) {
        let mode = self.block.mode;
        let Some(create) = self.handlers.get(mode.create()) else {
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
            .shape(mode.find())
            .and_then(|find| find.borrowed(Role::Key))
            .is_some_and(|key| !is_named(key, "str") && !is_named(key, "String"));
        let (name, state) = (create.kind.name(), mode.state());
        let (relier, at) = match self.settings.idempotent_create {
            Some(promise) => (format!("`idempotent_{name}`"), promise.key),
            None if searches => ("`find`".to_owned(), create.span),
            None => return,
        };
        self.report.at(
            at,
            format!("{relier} relies on the request key, but `{name}` takes no `cx`, so it can't send it, and a lost reply would make a duplicate"),
            format!("add `cx: &Cx<{state}>` to `{name}`, and send `cx.request_key()`\nnote: if repeating the {name} is harmless by nature, as with a PUT, set `idempotent_{name}(keyless)`"),
        );
    }
}
