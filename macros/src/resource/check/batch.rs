//! Checks `read_many` against its setting, and against the `read` that it stands in for.

use super::Check;
use crate::resource::body::Lint;
use crate::resource::kind::Kind;
use crate::resource::signature::RENAME_HELPER;

impl Check<'_> {
    pub(super) fn batch(&mut self) {
        match (self.handlers.get(Kind::ReadMany), self.settings.batch) {
            (Some(handler), None) if handler.shape.is_some() => self.report.at(
                handler.span,
                "`read_many` needs the setting `batch`, the most IDs that the API takes in one call",
                format!("add `batch = 50`, or the API's own limit, to the settings{RENAME_HELPER}"),
            ),
            (None, Some((key, _))) => {
                let problem = format!("`batch` is never used: `{}` has no `read_many` handler", self.block.type_name());
                self.missing(Kind::ReadMany, key, &problem, ", or remove `batch`");
            }
            _ => {}
        }
    }

    pub(super) fn batched_read(&mut self) {
        let Some(method) = self
            .handlers
            .shape(Kind::ReadMany)
            .and(self.handlers.get(Kind::Read))
            .and_then(|read| read.body.asks_cx.as_ref())
        else {
            return;
        };
        let harm = if method == "op" {
            "it would judge the same object differently"
        } else {
            "it would drop what `read` carries forward"
        };
        self.report.at(
            method.span(),
            format!("`read` uses `cx.{method}()`, but `read_many` stands in for it and has no `cx`, so {harm}"),
            format!("remove `read_many` and `batch`, or do without `cx.{method}()`\nnote: {}", self.how_to_allow(Lint::CxInRead, Kind::Read)),
        );
    }
}
