//! The checks that an author can turn off for one function.

use darling::ast::NestedMeta;
use syn::Meta;

use crate::resource::block::Function;
use crate::resource::mode::Mode;
use crate::resource::report::{Report, is_typo, one_of};
use crate::resource::syntax::text;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Lint {
    SeveralCalls,
    Blocking,
    SpawnBlocking,
    Polling,
    NoOp,
    UnpolledOperation,
    UnusedOperation,
    UnusedKey,
    CxInRead,
    DirectCall,
}

impl Lint {
    pub const ALL: [Self; 10] = [
        Self::SeveralCalls,
        Self::Blocking,
        Self::SpawnBlocking,
        Self::Polling,
        Self::NoOp,
        Self::UnpolledOperation,
        Self::UnusedOperation,
        Self::UnusedKey,
        Self::CxInRead,
        Self::DirectCall,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::SeveralCalls => "several_calls",
            Self::Blocking => "blocking",
            Self::SpawnBlocking => "spawn_blocking",
            Self::Polling => "polling",
            Self::NoOp => "no_op",
            Self::UnpolledOperation => "unpolled_operation",
            Self::UnusedOperation => "unused_operation",
            Self::UnusedKey => "unused_key",
            Self::CxInRead => "cx_in_read",
            Self::DirectCall => "direct_call",
        }
    }

    pub fn how_to_allow(self, mode: Mode, function: &str) -> String {
        let (attribute, name) = (mode.attribute(), self.name());
        format!("if this is intended, put `#[{attribute}(allow({name}))]` on `{function}`")
    }
}

pub fn allowed(mode: Mode, function: &Function, report: &mut Report) -> Vec<Lint> {
    let mut allowed = Vec::new();
    for (span, options) in &function.options {
        let names = match syn::parse2(options.clone()) {
            Ok(Meta::List(list)) if list.path.is_ident("allow") => {
                NestedMeta::parse_meta_list(list.tokens).ok()
            }
            _ => None,
        };
        let Some(names) = names else {
            report.at(
                *span,
                format!(
                    "on a handler, `#[{}]` takes only `allow(…)`",
                    mode.attribute()
                ),
                "settings go in the attribute on the struct or the `impl` block",
            );
            continue;
        };
        for name in names {
            let typed = text(&name);
            let exact = Lint::ALL.into_iter().find(|lint| lint.name() == typed);
            let meant = exact.or(Lint::ALL
                .into_iter()
                .find(|lint| is_typo(&typed, lint.name())));
            allowed.extend(meant);
            if exact.is_none() {
                let help = meant.map_or_else(
                    || format!("expected {}", one_of(&Lint::ALL.map(Lint::name))),
                    |meant| format!("did you mean `{}`?", meant.name()),
                );
                report.over(name, format!("unknown check `{typed}`"), help);
            }
        }
    }
    allowed
}
