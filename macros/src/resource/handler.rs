//! Finds the handlers among a block's functions.

use proc_macro2::Span;
use syn::Type;

use super::block::Block;
use super::body::{Bodies, Findings, Lint};
use super::kind::{Kind, Role};
use super::report::Report;
use super::signature::{self, Shape};
use super::syntax::{is_named, is_unit, last_segment, text};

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
        let mut bodies = Bodies::of(block, report);
        for (position, function) in block.functions().enumerate() {
            let Some(kind) = function.kind else { continue };
            if function.condition.is_some() && decided.next() == Some(&false) {
                handlers.removed.push(kind);
            } else if !handlers.has(kind) {
                let shape = signature::check(block.mode, kind, function, report);
                handlers.present.push(Handler {
                    kind,
                    span: function.name.span(),
                    body: bodies.check(position, kind, shape.as_ref(), report),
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

    /// Whether there is an `operation` handler, and plainly no reply that it could be asked about.
    pub fn has_unused_operation(&self) -> bool {
        let may_return_one = |handler: &Handler| {
            let Some(shape) = &handler.shape else {
                return true;
            };
            // Any other alias may stand for a whole `Result<Accepted<…>, …>`.
            let is_result = last_segment(&shape.output)
                .is_some_and(|last| last.ident.to_string().ends_with("Result"));
            match shape.likely_success().filter(|_| is_result) {
                Some(reply) if is_named(reply, "Accepted") => {
                    !handler.body.accepts_without_operation
                }
                Some(reply) if is_named(reply, "Operation") => true,
                Some(reply) => !(is_unit(reply) || is_named(reply, "Done") || self.is_id(reply)),
                None => true,
            }
        };
        let is_checked = |handler: &Handler| {
            handler.shape.is_some() && !handler.body.allowed.contains(&Lint::UnusedOperation)
        };
        self.get(Kind::Operation).is_some_and(is_checked)
            && self.has(Kind::Create)
            && self.removed.is_empty()
            && !(self.present.iter())
                .any(|handler| handler.kind.writes() && may_return_one(handler))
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
