//! Checks that an error from `create` or `read` can only be about the object itself.
//!
//! On any path through the handler, one call that can fail may go unmarked. A helper is checked on
//! its own, and then counts as one call, so an error lands where the two calls are side by side.

use std::collections::HashMap;

use super::Mistake;
use super::advice::{Advice, Fault};
use super::allow::Lint;
use super::functions::Functions;
use super::names;
use super::outline::{Call, Failure, Loop, Node, Part};
use crate::resource::kind::Kind;

/// The first mistake. Once that is mended, the calls after it may need no change.
pub fn check(functions: &Functions<'_>, handler: usize, kind: Kind) -> Option<Mistake> {
    let mut search = Search {
        functions,
        kind,
        summaries: HashMap::new(),
    };
    let Summary { parts, mistake } = search.summary(handler);
    let only_looks_up = kind == Kind::Create
        && !parts.contains(&Part::Request)
        && !functions.allows(handler, Lint::SeveralCalls);
    mistake.or_else(|| only_looks_up.then(|| marked_write(functions, handler))?)
}

/// A write that is marked as a lookup would be sent again after a lost reply.
fn marked_write(functions: &Functions<'_>, function: usize) -> Option<Mistake> {
    let call = functions.outline(function).calls.iter().rposition(|call| {
        call.part == Part::Lookup && names::mentions_write(&call.arguments.to_string())
    })?;
    let advice = Advice {
        functions,
        function,
        kind: Kind::Create,
    };
    Some(Mistake {
        site: (function, call),
        error: advice.error(Fault::MarkedWrite, call),
    })
}

struct Search<'a> {
    functions: &'a Functions<'a>,
    kind: Kind,
    summaries: HashMap<usize, Summary>,
}

/// What a function amounts to, for its caller.
#[derive(Clone, Default)]
struct Summary {
    /// The parts that its calls play, each once.
    parts: Vec<Part>,
    mistake: Option<Mistake>,
}

/// How things stand at some point of a function, on the worst path that leads there.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Path {
    Unreachable,
    BeforeCall,
    /// This unmarked call has been made.
    After(usize),
}

impl Path {
    /// Where two paths meet.
    fn or(self, other: Self) -> Self {
        match (self, other) {
            (Self::After(_), _) | (_, Self::Unreachable) => self,
            _ => other,
        }
    }
}

/// Follows the paths through one function.
struct Walk<'s, 'a> {
    search: &'s mut Search<'a>,
    function: usize,
    calls: &'a [Call],
    summary: Summary,
    jumps: Jumps,
    /// Inside a loop that may be fetching pages.
    may_be_paging: bool,
}

/// The paths that have left the innermost loop or `async` block early.
#[derive(Clone, Copy)]
struct Jumps {
    returned: Path,
    broke: Path,
    continued: Path,
}

const NO_JUMPS: Jumps = Jumps {
    returned: Path::Unreachable,
    broke: Path::Unreachable,
    continued: Path::Unreachable,
};

impl Search<'_> {
    fn summary(&mut self, function: usize) -> Summary {
        if let Some(known) = self.summaries.get(&function) {
            return known.clone();
        }
        // A function that calls itself finds this, as one that fetches the next page does.
        self.summaries.insert(function, Summary::default());
        let outline = self.functions.outline(function);
        let mut walk = Walk {
            search: self,
            function,
            calls: &outline.calls,
            summary: Summary::default(),
            jumps: NO_JUMPS,
            may_be_paging: false,
        };
        walk.nodes(&outline.nodes, Path::BeforeCall);
        let mut summary = walk.summary;
        if self.functions.allows(function, Lint::SeveralCalls) {
            summary.mistake = None;
        }
        self.summaries.insert(function, summary.clone());
        summary
    }
}

impl Walk<'_, '_> {
    fn nodes(&mut self, nodes: &[Node], mut path: Path) -> Path {
        for node in nodes {
            if path == Path::Unreachable {
                break;
            }
            path = match node {
                Node::Call(call) => self.call(*call, path),
                Node::Lookup(call, _) => self.play(Part::Lookup, *call, path),
                Node::Branches(branches) => (branches.iter())
                    .map(|branch| self.nodes(branch, path))
                    .fold(Path::Unreachable, Path::or),
                Node::Loop(repeated) => self.repeat(repeated, path),
                Node::Async(nodes) => {
                    let outer = std::mem::replace(&mut self.jumps, NO_JUMPS);
                    let end = self.nodes(nodes, path);
                    end.or(std::mem::replace(&mut self.jumps, outer).returned)
                }
                Node::Return => jump(&mut self.jumps.returned, path),
                Node::Break => jump(&mut self.jumps.broke, path),
                Node::Continue => jump(&mut self.jumps.continued, path),
            };
        }
        path
    }

    fn repeat(&mut self, repeated: &Loop, before: Path) -> Path {
        let (outer, was_paging) = (self.jumps, self.may_be_paging);
        (self.jumps.broke, self.jumps.continued) = (Path::Unreachable, Path::Unreachable);
        self.may_be_paging = self.search.kind == Kind::Read && !repeated.is_over_items;
        let again = self.nodes(&repeated.body, before).or(self.jumps.continued);
        let after = before.or(again).or(self.jumps.broke);
        (self.jumps.broke, self.jumps.continued) = (outer.broke, outer.continued);
        self.may_be_paging = was_paging;

        // Without the `?`, the loop may go round only after a failure, to try another zone.
        if let (Path::BeforeCall, Path::After(call)) = (before, again)
            && self.calls[call].failure == Failure::Propagated
            && (self.search.kind == Kind::Create || repeated.is_over_items)
        {
            self.report(Fault::RepeatedCall, call);
        }
        after
    }

    fn call(&mut self, index: usize, path: Path) -> Path {
        let call = &self.calls[index];
        let functions = self.search.functions;
        let Some(helper) = (call.helper).filter(|helper| functions.header(*helper).is_async) else {
            return match call.failure {
                Failure::Unseen => path,
                Failure::Handled | Failure::Propagated => self.play(call.part, index, path),
            };
        };
        let Summary { parts, mistake } = self.search.summary(helper);
        self.summary.mistake = self.summary.mistake.take().or(mistake);
        let has = |part| parts.contains(&part);
        let mut path = path;
        if has(Part::Lookup) {
            path = self.play(Part::Lookup, index, path);
        }
        let mut unmarked = [Part::Request, Part::Sequel, Part::Opening].into_iter();
        match unmarked.find(|part| has(*part)) {
            Some(_) if call.part == Part::OutsideLookup => self.play(call.part, index, path),
            Some(part) => self.play(part, index, path),
            None => path,
        }
    }

    fn play(&mut self, part: Part, call: usize, path: Path) -> Path {
        if !self.summary.parts.contains(&part) {
            self.summary.parts.push(part);
        }
        match (part, path) {
            (Part::Request | Part::Sequel, Path::BeforeCall) => return Path::After(call),
            (Part::Request | Part::Opening, Path::After(first))
                if !self.is_next_page(first, call) =>
            {
                self.report(Fault::SecondCall { first }, call);
            }
            (Part::Lookup, Path::After(first)) if self.search.kind == Kind::Create => {
                self.report(Fault::LateLookup { first }, call);
            }
            (Part::OutsideLookup, _) => self.report(Fault::OutsideLookup, call),
            _ => {}
        }
        path
    }

    fn is_next_page(&self, first: usize, call: usize) -> bool {
        let name = &self.calls[call].name;
        self.may_be_paging
            && (*name == self.calls[first].name || names::turns_page(&name.to_string()))
    }

    fn report(&mut self, fault: Fault, call: usize) {
        let advice = Advice {
            functions: self.search.functions,
            function: self.function,
            kind: self.search.kind,
        };
        self.summary.mistake.get_or_insert_with(|| Mistake {
            site: (self.function, call),
            error: advice.error(fault, call),
        });
    }
}

fn jump(target: &mut Path, path: Path) -> Path {
    *target = target.or(path);
    Path::Unreachable
}
