//! Checks what an ephemeral resource has that does nothing without some other handler.

use super::Check;
use crate::resource::kind::Kind;

impl Check<'_> {
    pub(super) fn ephemeral_needs(&mut self) {
        let (settings, handlers) = (self.settings, self.handlers);
        let handler = |kind| handlers.get(kind).map(|handler| handler.span);
        let nothing_to_close = "without `close`, there is nothing to clean up";
        for (name, at, needed, reason) in [
            (
                "renew",
                handler(Kind::Renew),
                Kind::Lifetime,
                "nothing says when it is due",
            ),
            (
                "lifetime",
                handler(Kind::Lifetime),
                Kind::Renew,
                "nothing renews what `open` returns",
            ),
            (
                "find",
                handler(Kind::FindOpened),
                Kind::Close,
                nothing_to_close,
            ),
            (
                "grace",
                settings.grace.map(|limit| limit.key),
                Kind::Close,
                nothing_to_close,
            ),
            (
                "idempotent_open",
                settings.idempotent_create.map(|promise| promise.key),
                Kind::Close,
                "without `close`, an open is sent again anyway",
            ),
            (
                "consistency",
                settings.consistency.map(|limit| limit.key),
                Kind::FindOpened,
                "only `find` waits for it",
            ),
        ] {
            if let Some(at) = at.filter(|_| !handlers.has(needed)) {
                let help = format!("{}, or remove `{name}`", self.how_to_add(needed));
                self.report
                    .at(at, format!("`{name}` is never used: {reason}"), help);
            }
        }
    }
}
