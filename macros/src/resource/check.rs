//! Checks the settings and the handlers against each other.

use std::time::Duration;

use proc_macro2::{Ident, Span};
use syn::Type;

use super::block::Block;
use super::body::{NO_OP, UNPOLLED_OPERATION, how_to_allow};
use super::handler::Handlers;
use super::kind::Kind;
use super::report::Report;
use super::settings::Settings;
use super::syntax::{argument, is_named, is_unit};

// The runtime's defaults, for operations with no declared timeout.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(20 * 60);
const DEFAULT_READ_TIMEOUT: Duration = Duration::from_secs(5 * 60);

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
    for kind in Kind::TIMED {
        check.timed_handler(kind);
    }
    // These two reason from what is absent, which an earlier mistake would distort.
    if settings.complete && check.report.count() == before {
        check.default_timeout();
        check.attempt();
    }
    check.retain();
    check.settled();
    check.operation();
}

struct Check<'a> {
    block: &'a Block,
    settings: &'a Settings,
    handlers: &'a Handlers,
    report: &'a mut Report,
}

impl<'a> Check<'a> {
    fn timed_handler(&mut self, kind: Kind) {
        let name = kind.name();
        match (self.handlers.get(kind), self.settings.timeout(kind)) {
            (Some(handler), Some(timeout)) if handler.body.is_no_op => self.report.at(
                timeout.key,
                format!(
                    "the `{name}` timeout is never used: the `{name}` handler is only `Ok(())`"
                ),
                format!(
                    "make the API call in `{name}`, or remove this timeout\nnote: {}",
                    how_to_allow(NO_OP, kind)
                ),
            ),
            (Some(_), _) => {}
            (None, Some(timeout)) => self.timeout_without_handler(kind, timeout.key),
            (None, None) => self.absent_handler(kind),
        }
    }

    fn timeout_without_handler(&mut self, kind: Kind, key: Span) {
        let (name, resource, example) = (kind.name(), self.block.type_name(), kind.example());
        let absent = format!("`{resource}` has no `{name}` handler");
        let (reason, help) = if kind == Kind::Delete && self.settings.retain.is_some() {
            (
                "with `retain`, nothing is deleted".to_owned(),
                "remove this timeout".to_owned(),
            )
        } else if self.handlers.removed.contains(&kind) {
            (
                format!("`#[cfg]` removes the `{name}` handler from this build"),
                "remove the `#[cfg]`, or choose the settings under the same condition with `#[cfg_attr]`".to_owned(),
            )
        } else if let Some(misnamed) = self.misnamed(kind) {
            (
                absent,
                format!("if `{misnamed}` is that handler, rename it to `{name}`"),
            )
        } else {
            let otherwise = match kind {
                Kind::Update => ", or remove this timeout",
                Kind::Delete => ", or replace this timeout with `retain`",
                _ => "",
            };
            (absent, format!("add `{example}`{otherwise}"))
        };
        self.report.at(
            key,
            format!("the `{name}` timeout is never used: {reason}"),
            help,
        );
    }

    fn absent_handler(&mut self, kind: Kind) {
        let problem = format!(
            "`{}` has no `{}` handler",
            self.block.type_name(),
            kind.name()
        );
        let at = self.block.name.span();
        match kind {
            // An immutable resource is fine, but it has no use for `settled`.
            Kind::Update => {
                if self.handlers.has(Kind::Settled)
                    && self.misnamed(kind).is_some()
                    && !self.handlers.removed.contains(&kind)
                {
                    self.missing(
                        kind,
                        at,
                        &format!("{problem}, so `settled` is never asked"),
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
            _ => self.missing(kind, at, &problem, ""),
        }
    }

    fn default_timeout(&mut self) {
        let Some(default) = self.settings.default_timeout else {
            return;
        };
        if self
            .operations()
            .all(|kind| self.settings.timeout(kind).is_some())
        {
            let problem =
                "the `default` timeout is never used: every operation has a timeout of its own";
            self.report.at(default.key, problem, "remove `default`");
        }
    }

    fn attempt(&mut self) {
        let Some(attempt) = self.settings.attempt else {
            return;
        };
        let timeout = |kind| {
            let built_in = if kind == Kind::Read {
                DEFAULT_READ_TIMEOUT
            } else {
                DEFAULT_TIMEOUT
            };
            let declared = self
                .settings
                .timeout(kind)
                .or(self.settings.default_timeout);
            declared.map_or(built_in, |limit| limit.duration)
        };
        if self
            .operations()
            .all(|kind| timeout(kind) <= attempt.duration)
        {
            self.report.at(
                attempt.key,
                "the `attempt` limit is never reached: every operation times out first",
                "`attempt` limits one call within an operation, so make it shorter than the timeouts",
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

    // Where an alias hides a return type, the bounds in `crudline::__private` make the next two checks.

    fn settled(&mut self) {
        let Some(update) = self.handlers.get(Kind::Update) else {
            return;
        };
        let is_asynchronous = self
            .success(Kind::Update)
            .is_some_and(|ty| is_unit(ty) || is_operation(ty));
        if is_asynchronous && !self.handlers.has(Kind::Settled) {
            self.missing(
                Kind::Settled,
                update.span,
                "`update` needs `settled`, to tell when the change has taken effect",
                "\nnote: if the API's reply already shows the finished change, return `Done(state)` instead",
            );
        }
    }

    fn operation(&mut self) {
        if self.handlers.has(Kind::Operation) {
            return;
        }
        let problem = |kind: Kind| {
            format!(
                "`{}` returns an `Operation`, but no `operation` handler polls it",
                kind.name()
            )
        };
        let returns_one = |kind: &Kind| self.success(*kind).is_some_and(is_operation);
        if let Some(handler) = [Kind::Update, Kind::Delete]
            .into_iter()
            .find(returns_one)
            .and_then(|kind| self.handlers.get(kind))
        {
            self.missing(Kind::Operation, handler.span, &problem(handler.kind), "");
        } else if let Some(at) = self
            .handlers
            .get(Kind::Create)
            .and_then(|create| create.body.attaches_operation)
        {
            let otherwise = format!("\nnote: {}", how_to_allow(UNPOLLED_OPERATION, Kind::Create));
            self.missing(Kind::Operation, at, &problem(Kind::Create), &otherwise);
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

    /// A function that looks meant as this handler, and that no handler calls as a helper.
    fn misnamed(&self, kind: Kind) -> Option<&'a Ident> {
        let is_called = |name: &str| {
            let calls = [format!("self.{name}("), format!("Self::{name}(")];
            self.block.functions().any(|function| {
                let body: String = function.body.to_string().split_whitespace().collect();
                calls.iter().any(|call| body.contains(call))
            })
        };
        let others = self
            .block
            .functions()
            .filter(|function| function.kind().is_none());
        others.map(|function| &function.name).find(|name| {
            let name = name.to_string();
            kind.resembles(&name) && !is_called(&name)
        })
    }

    fn operations(&self) -> impl Iterator<Item = Kind> {
        Kind::TIMED
            .into_iter()
            .filter(|kind| self.handlers.has(*kind))
    }

    fn success(&self, kind: Kind) -> Option<&'a Type> {
        self.handlers.shape(kind)?.success()
    }
}

fn is_operation(ty: &Type) -> bool {
    is_named(argument(ty, "Option", 0).unwrap_or(ty), "Operation")
}

#[test]
fn defaults_are_the_runtimes() {
    let defaults = crudline::Settings::new();
    assert_eq!(defaults.timeout(crudline::Op::Create), DEFAULT_TIMEOUT);
    assert_eq!(defaults.timeout(crudline::Op::Read), DEFAULT_READ_TIMEOUT);
}
