//! Checks that each timeout, limit and expected duration can have an effect.

use proc_macro2::Span;

use super::Check;
use crate::resource::body::Lint;
use crate::resource::entry::Limit;
use crate::resource::handler::Handler;
use crate::resource::kind::Kind;
use crate::resource::mode::Mode;
use crate::resource::syntax::is_named;

impl Check<'_> {
    pub(super) fn timed_handler(&mut self, kind: Kind) {
        match (self.handlers.get(kind), self.settings.timeout(kind)) {
            (Some(handler), Some(timeout)) => self.timeout_of_no_op(handler, timeout.key),
            (Some(_), None) => {}
            (None, Some(timeout)) => self.timeout_without_handler(kind, timeout.key),
            (None, None) => self.absent_handler(kind),
        }
    }

    fn timeout_of_no_op(&mut self, handler: &Handler, key: Span) {
        // A create that sends nothing may still wait for an object that someone else makes.
        let waits_elsewhere = handler.kind == Kind::Create
            && (self.handlers.present.iter()).any(|other| match other.kind {
                Kind::Read => other.body.no_op.is_none(),
                kind => matches!(kind, Kind::Operation | Kind::Configure | Kind::Finish),
            });
        let Some(no_op) = handler.body.no_op.filter(|_| !waits_elsewhere) else {
            return;
        };
        let name = handler.kind.name();
        let mut help = format!("make the API call in `{name}`, or remove this timeout");
        if self.block.mode == Mode::Managed {
            help += &format!("\nnote: {}", self.how_to_allow(Lint::NoOp, handler.kind));
        }
        let problem = format!("the `{name}` timeout is never used: the `{name}` handler {no_op}");
        self.report.at(key, problem, help);
    }

    fn timeout_without_handler(&mut self, kind: Kind, key: Span) {
        let (name, resource) = (kind.name(), self.block.type_name());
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
        } else {
            let otherwise = match kind {
                Kind::Update | Kind::Renew | Kind::Close => ", or remove this timeout",
                Kind::Delete => ", or replace this timeout with `retain`",
                _ => "",
            };
            (absent, format!("{}{otherwise}", self.how_to_add(kind)))
        };
        self.report.at(
            key,
            format!("the `{name}` timeout is never used: {reason}"),
            help,
        );
    }

    pub(super) fn default_timeout(&mut self) {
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

    pub(super) fn attempt(&mut self) {
        let Some(attempt) = self.settings.attempt else {
            return;
        };
        if self.outlasts_every_timeout(attempt) {
            self.report.at(
                attempt.key,
                "the `attempt` limit is never reached: every operation times out first",
                "`attempt` limits one call within an operation, so make it shorter than the timeouts",
            );
        }
    }

    pub(super) fn shortest_waits(&mut self) {
        let settings = self.settings;
        for (name, min) in [
            ("backoff", settings.backoff.min),
            ("poll", settings.poll.min),
        ] {
            if let Some(min) = min.filter(|min| self.outlasts_every_timeout(*min)) {
                self.report.at(
                    min.key,
                    format!("`{name}(min)` is never reached: every operation times out before such a wait ends"),
                    "make `min` much shorter than the timeouts",
                );
            }
        }
    }

    fn outlasts_every_timeout(&self, limit: Limit) -> bool {
        self.operations()
            .all(|kind| self.settings.timeout_in_force(kind) <= limit.duration)
    }

    pub(super) fn expectations(&mut self) {
        for &(kind, usual) in &self.settings.expected {
            let name = kind.name();
            let timeout = self.settings.timeout_in_force(kind);
            if let Some(reason) = self.why_never_polled(kind) {
                let problem = format!("`expect({name})` is never used: {reason}");
                self.report
                    .at(usual.key, problem, format!("remove `{name}` from `expect`"));
            } else if usual.duration >= timeout {
                self.report.at(
                    usual.key,
                    format!(
                        "`{name}` is expected to take {}s, but times out after {}s",
                        usual.duration.as_secs_f64(),
                        timeout.as_secs_f64()
                    ),
                    format!("set `timeouts({name} = \"…\")` well above the usual duration"),
                );
            }
        }
    }

    fn why_never_polled(&self, kind: Kind) -> Option<String> {
        let name = kind.name();
        if !self.handlers.has(kind) {
            return Some(format!(
                "`{}` has no `{name}` handler",
                self.block.type_name()
            ));
        }
        // After `Done`, an object is still polled if `settled` disagrees.
        let may_disagree = kind != Kind::Delete && self.settles();
        let is_done = self.success(kind).is_some_and(|ty| is_named(ty, "Done"));
        (is_done && !may_disagree).then(|| format!("`{name}` returns `Done`, so nothing is polled"))
    }

    fn operations(&self) -> impl Iterator<Item = Kind> {
        self.block
            .mode
            .timed()
            .iter()
            .copied()
            .filter(|kind| self.handlers.has(*kind))
    }
}

#[test]
fn defaults_are_the_runtimes() {
    let defaults = crudline::Settings::new();
    for (kind, op) in [
        (Kind::Create, crudline::Op::Create),
        (Kind::Read, crudline::Op::Read),
    ] {
        assert_eq!(kind.default_timeout(), Some(defaults.timeout(op)));
    }
}
