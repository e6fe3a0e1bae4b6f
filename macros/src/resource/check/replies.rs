//! Checks that each write's reply has the handlers that it relies on.
//!
//! Where an alias hides a return type, the bounds in `crudline::__private` make the same checks.

use proc_macro2::Span;
use syn::Type;

use super::Check;
use crate::resource::body::Lint;
use crate::resource::kind::Kind;
use crate::resource::signature::RENAME_HELPER;
use crate::resource::syntax::{argument, is_named, is_unit, text};

impl Check<'_> {
    pub(super) fn replies(&mut self) {
        let before = self.report.count();
        self.id_or_state();
        if self.report.count() == before {
            self.settled();
        }
        if self.handlers.has_unused_operation() {
            self.unused_operation();
        } else if self.handlers.has(Kind::Operation) {
            self.late_id();
        } else {
            self.unpolled_operation();
        }
    }

    /// Taken for an ID, a state would replace the real one.
    fn id_or_state(&mut self) {
        let reply = |kind| self.handlers.shape(kind)?.likely_success();
        let state = reply(Kind::Read).and_then(|status| argument(status, "Status", 0));
        if let (Some(reply), Some(state)) = (reply(Kind::Update), state)
            && self.handlers.is_id(reply)
            && text(state) == text(reply)
        {
            self.report.over(
                reply,
                format!(
                    "`{}` is both the ID and the state, so it is unclear which `update` returns",
                    text(reply)
                ),
                "return `Done(state)` for the state, or `Accepted::new(id)` for a new ID",
            );
        }
    }

    fn settled(&mut self) {
        let (Some(update), Some(reply)) =
            (self.handlers.get(Kind::Update), self.success(Kind::Update))
        else {
            return;
        };
        let is_asynchronous = is_unit(reply)
            || is_operation(reply)
            || is_named(reply, "Accepted")
            || self.handlers.is_id(reply);
        if is_asynchronous && !self.settles() {
            self.missing(
                Kind::Settled,
                update.span,
                "`update` needs `settled`, to tell when the change has taken effect",
                "\nnote: if the API's reply already shows the finished change, return `Done(state)` instead",
            );
        }
    }

    fn unpolled_operation(&mut self) {
        let writes = [Kind::Create, Kind::Update, Kind::Configure, Kind::Delete];
        let problem = |kind: Kind| {
            format!(
                "`{}` returns an `Operation`, but no `operation` handler polls it",
                kind.name()
            )
        };
        let returned = |kind| Some((kind, self.returns_operation(kind).or(self.omits_id(kind))?));
        let attached = |kind| Some((kind, self.handlers.get(kind)?.body.attaches_operation?));
        if let Some((kind, at)) = writes.into_iter().find_map(returned) {
            self.missing(Kind::Operation, at, &problem(kind), "");
        } else if let Some((kind, at)) = writes.into_iter().find_map(attached) {
            let otherwise = format!(
                "\nnote: {}",
                self.how_to_allow(Lint::UnpolledOperation, kind)
            );
            self.missing(Kind::Operation, at, &problem(kind), &otherwise);
        }
    }

    fn unused_operation(&mut self) {
        let Some(handler) = self.handlers.get(Kind::Operation) else {
            return;
        };
        self.report.at(
            handler.span,
            "the `operation` handler is never called: no other handler returns an `Operation`",
            format!(
                "return the API's `Operation` from a write, as `Accepted::new(id).with_operation(operation)` in `create`; or remove this handler{RENAME_HELPER}\nnote: {}",
                self.how_to_allow(Lint::UnusedOperation, Kind::Operation),
            ),
        );
    }

    fn late_id(&mut self) {
        let create = self
            .returns_operation(Kind::Create)
            .or(self.omits_id(Kind::Create));
        let (kind, at, others) = match (create, self.omits_id(Kind::Update)) {
            (Some(at), _) if !self.handlers.may_learn_id(Kind::Create) => {
                (Kind::Create, at, "`id` or `find`")
            }
            (_, Some(at)) if !self.handlers.may_learn_id(Kind::Update) => {
                (Kind::Update, at, "`id`")
            }
            _ => return,
        };
        self.report.at(
            at,
            format!(
                "`{}` returns only an `Operation`, and nothing gives the object's ID",
                kind.name()
            ),
            format!("have `operation` return `(OperationStatus, Option<Id>)`, or add {others}"),
        );
    }

    /// The handler's name, if its signature says that it returns an operation to poll.
    fn returns_operation(&self, kind: Kind) -> Option<Span> {
        let reply = self.success(kind)?;
        let is_handle = match kind {
            Kind::Create => is_named(reply, "Operation") && !self.handlers.is_id(reply),
            _ => is_operation(reply),
        };
        is_handle.then_some(self.handlers.get(kind)?.span)
    }

    fn omits_id(&self, kind: Kind) -> Option<Span> {
        self.handlers.get(kind)?.body.omits_id
    }
}

fn is_operation(ty: &Type) -> bool {
    is_named(argument(ty, "Option", 0).unwrap_or(ty), "Operation")
}
