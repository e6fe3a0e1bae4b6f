//! Checks the settings and the handlers against each other.

mod batch;
mod ephemeral;
mod replies;
mod request_key;
mod timing;
mod unique_name;

use proc_macro2::{Ident, Span};
use syn::Type;

use super::block::Block;
use super::body::Lint;
use super::handler::Handlers;
use super::kind::Kind;
use super::mode::Mode;
use super::report::Report;
use super::settings::Settings;

pub fn no_settings(block: &Block, report: &mut Report) {
    let name = block.type_name();
    report.at(
        block.name.span(),
        format!("`{name}` has no settings"),
        r#"write `#[resource(timeouts(default = "20m"))]` on this `impl` block, or on the struct of this name"#,
    );
}

pub fn resource(block: &Block, settings: &Settings, handlers: &Handlers, report: &mut Report) {
    let before = report.count();
    let mut check = Check {
        block,
        settings,
        handlers,
        report,
    };
    for &kind in block.mode.timed() {
        check.timed_handler(kind);
    }
    // These checks report what is missing. After an earlier mistake, it may only be misspelt.
    if settings.complete && check.report.count() == before {
        check.default_timeout();
        check.attempt();
        check.shortest_waits();
        check.expectations();
    }
    if block.mode == Mode::Ephemeral {
        if settings.complete && check.report.count() == 0 {
            check.ephemeral_needs();
        }
        if settings.complete && check.report.count() == 0 {
            check.request_key();
        }
        return;
    }
    check.retain();
    check.settled_twice();
    check.replies();
    check.helpers_named_like_handlers();
    check.batched_read();
    check.unique_name();
    if settings.complete {
        check.batch();
        check.request_key();
    }
}

struct Check<'a> {
    block: &'a Block,
    settings: &'a Settings,
    handlers: &'a Handlers,
    report: &'a mut Report,
}

impl<'a> Check<'a> {
    fn absent_handler(&mut self, kind: Kind) {
        let problem = format!(
            "`{}` has no `{}` handler",
            self.block.type_name(),
            kind.name()
        );
        let at = self.block.name.span();
        match kind {
            // An immutable resource is fine, but `settled` beside a lookalike suggests a slip.
            Kind::Update => {
                if self.settles()
                    && self.misnamed(kind).is_some()
                    && !self.handlers.removed.contains(&kind)
                {
                    self.missing(
                        kind,
                        at,
                        &format!("{problem}, so its objects can't be changed"),
                        "",
                    );
                }
            }
            Kind::Delete => {
                if self.settings.knows_retain && self.settings.retain.is_none() {
                    let otherwise = "\nnote: to forget objects and leave them in place, add `retain` to the settings instead";
                    self.missing(kind, at, &problem, otherwise);
                }
            }
            Kind::Renew | Kind::Close => {}
            _ => self.missing(kind, at, &problem, ""),
        }
    }

    /// Whether there is a `settled`, as a handler or as a setting.
    fn settles(&self) -> bool {
        self.handlers.has(Kind::Settled) || self.settings.mentions_settled
    }

    fn settled_twice(&mut self) {
        if let Some(function) = &self.settings.settled
            && self.handlers.has(Kind::Settled)
        {
            self.report.over(
                function,
                "this function is never called, since the block has its own `settled`",
                "remove the setting, or remove the handler",
            );
        }
    }

    fn retain(&mut self) {
        if let Some(retain) = self.settings.retain
            && self.handlers.has(Kind::Delete)
        {
            self.report.at(
                retain,
                "with `retain`, the `delete` handler is never called",
                "remove `retain` to delete objects, or remove `delete` to leave them in place",
            );
        }
    }

    /// A helper whose name and signature happen to be a handler's would be called by the runtime
    /// too. Authors have little cause to call these handlers, so a call gives such a helper away.
    fn helpers_named_like_handlers(&mut self) {
        for kind in [Kind::Configure, Kind::Uid, Kind::Lock, Kind::Import] {
            let Some(handler) = self.handlers.get(kind) else {
                continue;
            };
            if handler.shape.is_none() || handler.body.allowed.contains(&Lint::DirectCall) {
                continue;
            }
            let name = kind.name();
            let caller = self.block.functions().find(|function| {
                let is_natural = match function.kind {
                    // An update often repeats the writes that follow a create.
                    Some(Kind::Update) | None if kind == Kind::Configure => true,
                    caller => caller == Some(kind),
                };
                !is_natural && function.calls(name)
            });
            if let Some(caller) = caller {
                self.report.at(
                    handler.span,
                    format!("`{name}` is a handler, which the runtime calls, but `{}` calls it like a helper", caller.name),
                    format!("if it is only a helper, give it another name\nnote: {}", self.how_to_allow(Lint::DirectCall, kind)),
                );
            }
        }
    }

    fn missing(&mut self, kind: Kind, at: Span, problem: &str, otherwise: &str) {
        let name = kind.name();
        if self.handlers.removed.contains(&kind) {
            let help = format!(
                "`#[cfg]` removes `{name}` from this build; write one for this case too{otherwise}"
            );
            self.report.at(at, problem, help);
        } else if let Some(misnamed) = self.misnamed(kind) {
            self.report.at(
                misnamed.span(),
                problem,
                format!("if `{misnamed}` is meant to be `{name}`, rename it"),
            );
        } else {
            self.report.at(
                at,
                problem,
                format!("add `{}` to this `impl` block{otherwise}", kind.example()),
            );
        }
    }

    fn how_to_allow(&self, lint: Lint, kind: Kind) -> String {
        lint.how_to_allow(self.block.mode, kind.name())
    }

    fn how_to_add(&self, kind: Kind) -> String {
        match self.misnamed(kind) {
            Some(misnamed) => format!(
                "rename `{misnamed}` to `{}` if it is that handler",
                kind.name()
            ),
            None => format!("add `{}`", kind.example()),
        }
    }

    /// A function that looks meant as this handler, and that no handler calls as a helper.
    fn misnamed(&self, kind: Kind) -> Option<&'a Ident> {
        let is_called = |name: &str| self.block.functions().any(|function| function.calls(name));
        let others = self
            .block
            .functions()
            .filter(|function| function.kind.is_none());
        others.map(|function| &function.name).find(|name| {
            let name = name.to_string();
            kind.resembles(&name) && !is_called(&name)
        })
    }

    fn success(&self, kind: Kind) -> Option<&'a Type> {
        self.handlers.shape(kind)?.success()
    }
}
