//! Finds what waits or blocks where the runtime can't see it or stop it.

use std::collections::HashSet;

use proc_macro2::{Span, TokenTree};

use super::Mistake;
use super::allow::Lint;
use super::functions::Functions;
use super::outline::{Call, Form, Node};
use crate::resource::kind::Kind;
use crate::resource::mode::Mode;
use crate::resource::report::message;
use crate::resource::syntax::{flatten, text};

/// A body without any of these has nothing to find.
pub const WORDS: [&str; 4] = ["sleep", "tick", "block_on", "spawn_blocking"];

/// Where std and the async runtimes keep their `sleep`. Any other may be a call to the API.
const TIMER_MODULES: [&str; 3] = ["thread", "time", "task"];

pub fn check(functions: &Functions<'_>, handler: usize, kind: Kind) -> Vec<Mistake> {
    let mut search = Search {
        functions,
        kind,
        visited: HashSet::new(),
        has_polled: false,
        mistakes: Vec::new(),
    };
    search.function(Place {
        function: handler,
        in_loop: None,
        in_lookup: false,
        allowed: &[],
    });
    search.mistakes
}

struct Search<'a> {
    functions: &'a Functions<'a>,
    kind: Kind,
    /// Each function with the `Place` that it was entered from, as far as that changes the verdict.
    visited: HashSet<(usize, bool, bool, Vec<Lint>)>,
    has_polled: bool,
    mistakes: Vec<Mistake>,
}

#[derive(Clone, Copy)]
struct Place<'a> {
    function: usize,
    /// The keyword of the outermost loop around it, and the function that has that loop.
    in_loop: Option<(Span, usize)>,
    in_lookup: bool,
    /// What this function, or one that led to it, allows.
    allowed: &'a [Lint],
}

impl Search<'_> {
    fn function(&mut self, place: Place<'_>) {
        let is_allowed = |lint: &Lint| {
            place.allowed.contains(lint) || self.functions.allows(place.function, *lint)
        };
        let allowed: &Vec<_> = &Lint::ALL.into_iter().filter(is_allowed).collect();
        let entry = (
            place.function,
            place.in_loop.is_some(),
            place.in_lookup,
            allowed.clone(),
        );
        if self.visited.insert(entry) {
            let nodes = &self.functions.outline(place.function).nodes;
            self.nodes(nodes, Place { allowed, ..place });
        }
    }

    fn nodes(&mut self, nodes: &[Node], place: Place<'_>) {
        for node in nodes {
            match node {
                Node::Call(call) => self.call(*call, place),
                Node::Lookup(_, future) => self.nodes(
                    future,
                    Place {
                        in_lookup: true,
                        ..place
                    },
                ),
                Node::Branches(branches) => {
                    for branch in branches {
                        self.nodes(branch, place);
                    }
                }
                Node::Loop(repeated) => {
                    let in_loop = place.in_loop.or(Some((repeated.keyword, place.function)));
                    self.nodes(&repeated.body, Place { in_loop, ..place });
                }
                Node::Async(nodes) => self.nodes(nodes, place),
                Node::Return | Node::Break | Node::Continue => {}
            }
        }
    }

    fn call(&mut self, index: usize, place: Place<'_>) {
        let call = &self.functions.outline(place.function).calls[index];
        if let Some(function) = call.helper {
            return self.function(Place { function, ..place });
        }
        let printed = self.functions.printed(place.function);
        let checks = |lint| !place.allowed.contains(&lint);
        let (lint, (at, function), (problem, help)) = if let Some(enclosing) = place.in_loop
            && checks(Lint::Polling)
            && (sleeps(call) || ticks(call, printed))
            && let Some(wording) = self.polling()
        {
            // One error will do for a loop that sleeps in several places.
            if std::mem::replace(&mut self.has_polled, true) {
                return;
            }
            (Lint::Polling, enclosing, wording)
        } else if checks(Lint::Blocking)
            && let Some(wording) = self.blocking(call, printed)
        {
            (Lint::Blocking, (call.name.span(), place.function), wording)
        } else if call.name == "spawn_blocking"
            && self.kind.writes()
            && !place.in_lookup
            && checks(Lint::SpawnBlocking)
        {
            let at = (call.name.span(), place.function);
            (Lint::SpawnBlocking, at, self.spawn_blocking())
        } else {
            return;
        };
        let note = self.functions.how_to_allow(function, lint);
        self.mistakes.push(Mistake {
            site: (place.function, index),
            error: syn::Error::new(at, message(problem, format!("{help}\nnote: {note}"))),
        });
    }

    /// The problem and the fix, in a handler whose waiting the runtime can take over.
    fn polling(&self) -> Option<(String, String)> {
        let (harm, help) = match self.kind {
            Kind::Create => (
                "a timeout or a crash would lose the object's ID",
                "return the ID as soon as it is known, and have `read` return `Status::Pending` until the object is ready".to_owned(),
            ),
            Kind::Update | Kind::Configure => (
                "a slow step would be cut off and sent again",
                self.one_step(),
            ),
            _ => return None,
        };
        let name = self.kind.name();
        Some((
            format!("this loop waits inside `{name}`, where {harm}"),
            help,
        ))
    }

    fn blocking(&self, call: &Call, printed: &str) -> Option<(String, String)> {
        let blocks = |call| {
            let name = self.kind.name();
            format!("`{call}` blocks the thread, so no deadline can interrupt `{name}`")
        };
        if call.is_awaited {
            return None;
        }
        if call.name == "block_on" {
            let given = flatten(call.arguments.clone()).into_iter().next()?;
            let may_be_future = !matches!(given, TokenTree::Literal(_));
            return may_be_future
                .then(|| (blocks("block_on"), "`.await` the future instead".to_owned()));
        }
        if !sleeps(call) {
            return None;
        }
        let is_bare = call.form == Form::Function(None);
        let imports_it =
            || String::from_iter(printed.split_whitespace()).contains("thread::sleep;");
        let problem = if call.is("thread", &call.name.to_string()) || (is_bare && imports_it()) {
            blocks("thread::sleep")
        } else if is_bare && call.is_dropped && text(&call.arguments).contains("Duration") {
            // Its import is out of sight.
            "this `sleep` is not awaited, so it either blocks the thread or does nothing".to_owned()
        } else {
            return None;
        };
        let help = match (self.functions.block.mode, self.kind) {
            (_, Kind::Update | Kind::Configure) => self.one_step(),
            (Mode::Managed, _) => {
                "use `tokio::time::sleep(…).await`, or return `Status::Pending` from `read` to wait"
                    .to_owned()
            }
            (Mode::Ephemeral, _) => "use `tokio::time::sleep(…).await`".to_owned(),
        };
        Some((problem, help))
    }

    fn spawn_blocking(&self) -> (String, String) {
        let name = self.kind.name();
        (
            format!(
                "`spawn_blocking` runs on after `{name}` is cut off, so its write could land after a later one"
            ),
            format!(
                "take `cx: &Cx<State>` in `{name}`, and write `cx.blocking(move || …).await?`, which is not repeated while it runs"
            ),
        )
    }

    fn one_step(&self) -> String {
        format!(
            "send one step and return; the runtime waits for it, and calls `{}` again until `settled` holds",
            self.kind.name()
        )
    }
}

fn sleeps(call: &Call) -> bool {
    let Form::Function(module) = &call.form else {
        return false;
    };
    (call.name == "sleep" || call.name == "sleep_until")
        && (module.as_deref()).is_none_or(|module| TIMER_MODULES.contains(&module))
}

/// `printed` is the body that makes the call.
fn ticks(call: &Call, printed: &str) -> bool {
    call.name == "tick"
        && call.is_awaited
        && call.arguments.is_empty()
        && printed.contains("interval")
}
