//! Checks that a resource that relies on the request key sends it and searches by it.

use super::Check;
use crate::resource::body::Lint;
use crate::resource::handler::Handler;
use crate::resource::kind::{Kind, Role};
use crate::resource::syntax::is_named;

impl<'a> Check<'a> {
    pub(super) fn request_key(&mut self) {
        // Such a create takes over any object that matches the spec, so using the request key would
        // make it no safer.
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
        let Some(find) = self.search() else { return };
        let Some(at) = find.body.ignores_key else {
            return;
        };
        let otherwise = match find.kind {
            Kind::Find => format!(
                "; or, if the spec decides the ID, replace `find` with `{}`",
                Kind::Id.example()
            ),
            _ => String::new(),
        };
        self.report.at(
            at,
            "`find` ignores the request key, and an object that only matches the spec may be someone else's",
            format!("search for the key{otherwise}\nnote: {}", self.how_to_allow(Lint::UnusedKey, find.kind)),
        );
    }

    fn key_is_sent(&mut self) {
        let mode = self.block.mode;
        let Some(create) = self.handlers.get(mode.create()) else {
            return;
        };
        let Some(shape) = &create.shape else { return };
        if create.body.allowed.contains(&Lint::UnusedKey) {
            return;
        }
        let (name, state) = (create.kind.name(), mode.state());
        let (relier, relier_at) = match self.settings.idempotent_create {
            Some(promise) => (format!("`idempotent_{name}`"), promise.key),
            None if self.search().is_some() => ("`find`".to_owned(), create.span),
            None => return,
        };
        let (at, fault, fix) = match create.body.ignores_key {
            Some(cx) => (
                cx,
                "never uses `cx.request_key()`, so a lost reply would make a duplicate",
                format!(
                    "send `cx.request_key()` with the request\nnote: {}",
                    self.how_to_allow(Lint::UnusedKey, create.kind),
                ),
            ),
            None if shape.parameter(Role::Cx).is_none() => (
                relier_at,
                "takes no `cx`, so it can't send it, and a lost reply would make a duplicate",
                format!("add `cx: &Cx<{state}>` to `{name}`, and send `cx.request_key()`"),
            ),
            None => return,
        };
        self.report.at(
            at,
            format!("{relier} relies on the request key, but `{name}` {fault}"),
            format!("{fix}\nnote: if repeating the {name} is harmless by nature, as with a PUT, set `idempotent_{name}(keyless)`"),
        );
    }

    /// The `find` handler. One that takes text is a helper, which its own error says.
    fn search(&self) -> Option<&'a Handler> {
        let find = self.handlers.get(self.block.mode.find())?;
        let key = find.shape.as_ref()?.borrowed(Role::Key)?;
        (!is_named(key, "str") && !is_named(key, "String")).then_some(find)
    }
}
