//! Writes the values of `SETTINGS` and `CAPABILITIES`.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;

use super::entry::Limit;
use super::handler::Handlers;
use super::kind::Kind;
use super::settings::{Place, Settings};
use super::syntax::respan;

/// `name` is the type's, in the block's header.
pub fn settings(settings: &Settings, name: Span) -> TokenStream {
    let runtime = settings.runtime();
    let mut value = quote!(#runtime::Settings::new());
    for (kind, limit) in &settings.timeouts {
        let (operation, duration) = (operation(*kind), duration(*limit));
        value.extend(quote!(.with_timeout(#runtime::Op::#operation, #duration)));
    }
    for (kind, usual) in &settings.expected {
        let (operation, duration) = (operation(*kind), duration(*usual));
        value.extend(quote!(.with_expected(#runtime::Op::#operation, #duration)));
    }
    if let Some(promise) = settings.idempotent_create {
        let forever = promise.keyless.then(|| quote!(::core::time::Duration::MAX));
        let lifetime = forever.or(promise.within.map(duration));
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
            let (method, duration) = (Ident::new(method, Span::call_site()), duration(limit));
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

pub fn capabilities(settings: &Settings, handlers: &Handlers) -> TokenStream {
    let runtime = settings.runtime();
    let renames = handlers.renames();
    let handlers = handlers
        .present
        .iter()
        .map(|handler| (handler.kind.name(), !handler.kind.is_implied()));
    let flags = [
        ("idempotent_create", settings.idempotent_create.is_some()),
        ("retain", settings.retain.is_some()),
        ("rename", renames),
    ];
    let methods = handlers
        .chain(flags)
        .filter(|(_, on)| *on)
        .map(|(name, _)| Ident::new(name, Span::call_site()));
    quote!(#runtime::Capabilities::new() #(.#methods())*)
}

fn operation(kind: Kind) -> TokenStream {
    match kind {
        Kind::Create => quote!(Create),
        Kind::Read => quote!(Read),
        Kind::Update => quote!(Update),
        _ => quote!(Delete),
    }
}

fn duration(limit: Limit) -> TokenStream {
    let (seconds, nanoseconds) = (limit.duration.as_secs(), limit.duration.subsec_nanos());
    quote!(::core::time::Duration::new(#seconds, #nanoseconds))
}
