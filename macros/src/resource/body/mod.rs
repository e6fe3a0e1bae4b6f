//! The checks that read a handler's body, and the bodies of the block's helpers that it calls.
//!
//! `reader` and `chain` turn a body's tokens into an `outline`, guided by `names`. `waits` and
//! `calls` report mistakes in that. What is a mistake only beside some setting or other handler goes
//! into `Findings`, for `check/` to judge.

mod advice;
mod allow;
mod calls;
mod chain;
mod functions;
mod names;
mod outline;
mod reader;
mod tokens;
mod uses;
mod waits;

use std::collections::HashSet;

use proc_macro2::{Ident, Span};
use syn::spanned::Spanned;

use super::block::Block;
use super::kind::{Kind, Role};
use super::report::Report;
use super::signature::Shape;
pub use allow::Lint;
use functions::Functions;
use outline::{Call, Form};

/// A body that has none of these, one `.await` at most and no helper makes one call at most.
const REPEATING_WORDS: [&str; 5] = ["for", "loop", "while", "join", "lookup"];

#[derive(Default)]
pub struct Findings {
    /// What the body is instead of a call: "is only `Ok(())`", or "makes no call".
    pub no_op: Option<&'static str>,
    /// Where the body attaches an operation to an `Accepted`.
    pub attaches_operation: Option<Span>,
    /// Where the body makes an `Accepted` that has only an operation.
    pub omits_id: Option<Span>,
    /// The body makes its own `Accepted`, and never gives one an operation.
    pub accepts_without_operation: bool,
    /// The parameter of a create or a `find` that has the request key, if nothing uses that key.
    pub ignores_key: Option<Span>,
    /// The method by which `read` asks its `cx` for something that may change its answer.
    pub asks_cx: Option<Ident>,
    /// The checks that the author has turned off for this handler.
    pub allowed: Vec<Lint>,
}

#[derive(Clone)]
struct Mistake {
    /// The function, and the call in it.
    site: (usize, usize),
    error: syn::Error,
}

pub struct Bodies<'a> {
    functions: Functions<'a>,
    /// A mistake in a helper is one error, however many handlers call that helper.
    reported: HashSet<(usize, usize)>,
}

impl<'a> Bodies<'a> {
    pub fn of(block: &'a Block, report: &mut Report) -> Self {
        Self {
            functions: Functions::of(block, report),
            reported: HashSet::new(),
        }
    }

    /// `handler` is its position among the block's functions.
    pub fn check(
        &mut self,
        handler: usize,
        kind: Kind,
        shape: Option<&Shape>,
        report: &mut Report,
    ) -> Findings {
        let reached = self.functions.with_helpers(handler);
        for Mistake { site, error } in self.mistakes(handler, kind, &reached) {
            if self.reported.insert(site) {
                report.push(error);
            }
        }
        let mut findings = Findings {
            no_op: kind
                .default_timeout()
                .and_then(|_| self.no_op(handler, &reached)),
            ignores_key: shape.and_then(|shape| self.ignored_key(handler, kind, shape)),
            asks_cx: (shape.filter(|_| kind == Kind::Read))
                .and_then(|read| self.question_to_cx(handler, read)),
            allowed: self.functions.allowed(handler).to_vec(),
            ..Findings::default()
        };
        if self.mentions(&reached, &["Accepted"]) {
            self.find_operations(&reached, &mut findings);
        }
        findings
    }

    /// Most bodies are one plain call, which their text shows, so they are never outlined.
    fn mistakes(&self, handler: usize, kind: Kind, reached: &[usize]) -> Vec<Mistake> {
        let functions = &self.functions;
        let mut mistakes = Vec::new();
        if self.mentions(reached, &waits::WORDS) {
            mistakes = waits::check(functions, handler, kind);
        }
        let may_call_twice = || {
            reached.len() > 1
                || functions.printed(handler).matches("await").count() > 1
                || self.mentions(reached, &REPEATING_WORDS)
        };
        // A polling loop is a second call too, and mending the one mends the other.
        if mistakes.is_empty() && matches!(kind, Kind::Create | Kind::Read) && may_call_twice() {
            mistakes.extend(calls::check(functions, handler, kind));
        }
        mistakes
    }

    fn no_op(&self, handler: usize, reached: &[usize]) -> Option<&'static str> {
        let functions = &self.functions;
        let printed = functions.printed(handler);
        if (reached.len() == 1 && printed.contains("await"))
            || (reached.iter()).any(|function| functions.allows(*function, Lint::NoOp))
        {
            return None;
        }
        let does_nothing = |call: &Call| {
            let name = call.name.to_string();
            match call.form {
                Form::Macro => names::logs(&name) || name == "format",
                _ => call.helper.is_some() || (!call.is_awaited && names::has_no_effect(&name)),
            }
        };
        if !self.calls(reached).all(does_nothing) {
            None
        } else if String::from_iter(printed.split_whitespace()) == "{Ok(())}" {
            Some("is only `Ok(())`")
        } else {
            Some("makes no call")
        }
    }

    fn find_operations(&self, reached: &[usize], findings: &mut Findings) {
        let span = |call: &Call| call.name.span();
        let attaches =
            |call: &&Call| call.name == "with_operation" && call.form == Form::MethodOfAccepted;
        if !(reached.iter())
            .any(|function| self.functions.allows(*function, Lint::UnpolledOperation))
        {
            findings.attaches_operation = self.calls(reached).find(attaches).map(span);
        }
        let omits = |call: &&Call| call.is("Accepted", "without_id");
        findings.omits_id = self.calls(reached).find(omits).map(span);
        findings.accepts_without_operation =
            self.calls(reached).any(|call| call.is("Accepted", "new"))
                && !self.mentions(reached, &["operation", "Operation", "without_id"]);
    }

    fn ignored_key(&self, handler: usize, kind: Kind, shape: &Shape) -> Option<Span> {
        let mode = self.functions.block.mode;
        let carrier = match kind {
            _ if kind == mode.create() => shape.parameter(Role::Cx)?,
            _ if kind == mode.find() => shape.parameter(Role::Key)?,
            _ => return None,
        };
        let is_used = shape.parameters.iter().any(|parameter| {
            // Under an alias, the `cx` of a `find` is taken for its spec.
            let may_be_cx = matches!(parameter.role, Role::Cx | Role::GivenSpec);
            if !may_be_cx && parameter.role != Role::Key {
                return false;
            }
            let uses = uses::of(
                &self.functions,
                handler,
                parameter.name.as_ref(),
                Lint::UnusedKey,
            );
            let has_method = |name| uses.methods.iter().any(|method| method == name);
            match parameter.role {
                Role::Key => uses.escapes || !uses.methods.is_empty(),
                Role::Cx => uses.escapes || has_method("request_key") || has_method("fork"),
                _ => has_method("request_key"),
            }
        });
        (!is_used).then(|| carrier.name.as_ref().map_or(carrier.ty.span(), Ident::span))
    }

    fn question_to_cx(&self, handler: usize, read: &Shape) -> Option<Ident> {
        let cx = read.parameter(Role::Cx)?.name.as_ref()?;
        let uses = uses::of(&self.functions, handler, Some(cx), Lint::CxInRead);
        (uses.methods.into_iter()).find(|method| method == "last_state" || method == "op")
    }

    fn mentions(&self, functions: &[usize], words: &[&str]) -> bool {
        let mut bodies = (functions.iter()).map(|function| self.functions.printed(*function));
        bodies.any(|body| words.iter().any(|word| body.contains(word)))
    }

    fn calls(&self, functions: &[usize]) -> impl Iterator<Item = &Call> {
        (functions.iter()).flat_map(|function| &self.functions.outline(*function).calls)
    }
}
