//! Finds the handlers among a block's functions.

use proc_macro2::Span;
use syn::Type;

use super::block::Block;
use super::body::{self, Findings};
use super::kind::{Kind, Role};
use super::report::Report;
use super::signature::{self, Shape};
use super::syntax::{is_named, text};

pub struct Handler {
    pub kind: Kind,
    /// The function's name.
    pub span: Span,
    /// `None` if the signature has a mistake, which has been reported.
    pub shape: Option<Shape>,
    pub body: Findings,
}

#[derive(Default)]
pub struct Handlers {
    pub present: Vec<Handler>,
    /// Handlers that a `#[cfg]` removes from this build.
    pub removed: Vec<Kind>,
}

impl Handlers {
    /// Whether `ty` is spelt like the ID that `read` takes.
    pub fn is_id(&self, ty: &Type) -> bool {
        let id = self
            .shape(Kind::Read)
            .and_then(|read| read.borrowed(Role::Id));
        id.is_some_and(|id| text(id) == text(ty) || (is_named(id, "str") && is_named(ty, "String")))
    }

    /// Whether `update` returns an ID.
    pub fn renames(&self) -> bool {
        let reply = self.shape(Kind::Update).and_then(Shape::likely_success);
        reply.is_some_and(|reply| is_named(reply, "Accepted") || self.is_id(reply))
    }

    pub fn collect(block: &Block, decided: &[bool], report: &mut Report) -> Self {
        let mut handlers = Self::default();
        let mut decided = decided.iter();
        for function in block.functions() {
            let Some(kind) = function.kind else {
                for (span, _) in &function.options {
                    let problem =
                        format!("`{}` is not a handler, so nothing checks it", function.name);
                    report.at(*span, problem, "remove this attribute");
                }
                continue;
            };
            if function.condition.is_some() && decided.next() == Some(&false) {
                handlers.removed.push(kind);
            } else if !handlers.has(kind) {
                let shape = signature::check(block.mode, kind, function, report);
                handlers.present.push(Handler {
                    kind,
                    span: function.name.span(),
                    body: body::check(block.mode, kind, function, shape.as_ref(), report),
                    shape,
                });
            }
        }
        handlers
    }

    pub fn get(&self, kind: Kind) -> Option<&Handler> {
        self.present.iter().find(|handler| handler.kind == kind)
    }

    pub fn has(&self, kind: Kind) -> bool {
        self.get(kind).is_some()
    }

    /// Whether anything may give the ID after a create or update that did not.
    pub fn may_learn_id(&self, after: Kind) -> bool {
        let only_status = self
            .shape(Kind::Operation)
            .and_then(Shape::likely_success)
            .is_some_and(|ty| is_named(ty, "OperationStatus"));
        !only_status || self.has(Kind::Id) || (after == Kind::Create && self.has(Kind::Find))
    }

    pub fn shapes(&self) -> impl Iterator<Item = &Shape> {
        self.present
            .iter()
            .filter_map(|handler| handler.shape.as_ref())
    }

    pub fn shape(&self, kind: Kind) -> Option<&Shape> {
        self.get(kind)?.shape.as_ref()
    }
}
