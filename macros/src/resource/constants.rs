//! Writes `SETTINGS` and `CAPABILITIES`.

use std::time::Duration;

use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;

use super::handler::Handlers;
use super::kind::Kind;
use super::mode::Mode;
use super::settings::{Place, Settings};
use super::syntax::respan;

/// Longer than a resource's. Nothing is stored, so what an open makes after this is never closed.
const EPHEMERAL_GRACE: Duration = Duration::from_secs(30);

/// `name` is the type's, in the block's header.
pub fn items(settings: &Settings, handlers: &Handlers, name: Span) -> TokenStream {
    let runtime = settings.runtime();
    let (values, capabilities) = (
        values(settings, handlers, name),
        capabilities(settings, handlers),
    );
    quote! {
        const SETTINGS: #runtime::Settings = #values;
        const CAPABILITIES: #runtime::Capabilities = #capabilities;
    }
}

fn values(settings: &Settings, handlers: &Handlers, name: Span) -> TokenStream {
    let runtime = settings.runtime();
    let mut value = quote!(#runtime::Settings::new());
    if settings.mode == Mode::Ephemeral {
        // The runtime's own defaults are a managed resource's.
        for &kind in settings.mode.timed() {
            let (operation, duration) =
                (operation(kind), duration(settings.timeout_in_force(kind)));
            value.extend(quote!(.with_timeout(#runtime::Op::#operation, #duration)));
        }
        let grace = handlers.has(Kind::Close).then(|| duration(EPHEMERAL_GRACE));
        value.extend(grace.map(|grace| quote!(.with_grace(#grace))));
    }
    for (kind, limit) in &settings.timeouts {
        let (operation, duration) = (operation(*kind), duration(limit.duration));
        value.extend(quote!(.with_timeout(#runtime::Op::#operation, #duration)));
    }
    for (kind, usual) in &settings.expected {
        let (operation, duration) = (operation(*kind), duration(usual.duration));
        value.extend(quote!(.with_expected(#runtime::Op::#operation, #duration)));
    }
    if let Some(promise) = settings.idempotent_create {
        let forever = promise.keyless.then(|| quote!(::core::time::Duration::MAX));
        let lifetime = forever.or(promise.within.map(|limit| duration(limit.duration)));
        value.extend(lifetime.map(|lifetime| quote!(.with_key_lifetime(#lifetime))));
    }
    value.extend(settings.batch.map(|(_, ids)| quote!(.with_batch(#ids))));
    for (method, limit) in [
        ("with_default_timeout", settings.default_timeout),
        ("with_attempt", settings.attempt),
        ("with_consistency", settings.consistency),
        ("with_grace", settings.grace),
        ("with_backoff_min", settings.backoff.min),
        ("with_backoff_max", settings.backoff.max),
        ("with_poll_min", settings.poll.min),
        ("with_poll_max", settings.poll.max),
    ] {
        if let Some(limit) = limit {
            let (method, duration) = (
                Ident::new(method, Span::call_site()),
                duration(limit.duration),
            );
            value.extend(quote!(.#method(#duration)));
        }
    }
    value.extend(settings.confirm.map(|reads| quote!(.with_confirm(#reads))));
    value.extend(
        settings
            .poll_factor
            .map(|factor| quote!(.with_poll_factor(#factor))),
    );
    let (check, at) = match settings.place {
        _ if settings.mode == Mode::Ephemeral => return value,
        Place::Impl => (quote!(only_on_impl), settings.source.span()),
        // The macro that carried them may be that of another struct with the same name.
        Place::Struct if settings.complete => (quote!(on_this_struct), name),
        _ => return value,
    };
    // A constant on the struct, if its attribute left one, hides the trait's.
    let check = respan(quote!(#runtime::__private::#check), at);
    let check = quote_spanned!(at=> #check(&Self::__CRUDLINE_SETTINGS));
    quote!({
        use #runtime::__private::PlainStruct as _;
        #check;
        #value
    })
}

fn capabilities(settings: &Settings, handlers: &Handlers) -> TokenStream {
    let runtime = settings.runtime();
    // With nothing to close, there is nothing that a second open could leak.
    let leaves_nothing = settings.mode == Mode::Ephemeral && !handlers.has(Kind::Close);
    let flags = [
        (
            "idempotent_create",
            settings.idempotent_create.is_some() || leaves_nothing,
        ),
        ("retain", settings.retain.is_some() || leaves_nothing),
        ("rename", handlers.renames()),
    ];
    let methods = (handlers.present.iter())
        .filter_map(|handler| handler.kind.capability())
        .chain(
            flags
                .into_iter()
                .filter_map(|(name, on)| on.then_some(name)),
        )
        .map(|name| Ident::new(name, Span::call_site()));
    quote!(#runtime::Capabilities::new() #(.#methods())*)
}

/// The runtime runs an open as a create, a renewal as an update and a close as a delete.
fn operation(kind: Kind) -> TokenStream {
    match kind {
        Kind::Create | Kind::Open => quote!(Create),
        Kind::Read => quote!(Read),
        Kind::Update | Kind::Renew => quote!(Update),
        _ => quote!(Delete),
    }
}

fn duration(duration: Duration) -> TokenStream {
    let (seconds, nanoseconds) = (duration.as_secs(), duration.subsec_nanos());
    quote!(::core::time::Duration::new(#seconds, #nanoseconds))
}
