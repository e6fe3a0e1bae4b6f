//! Writes the trait's methods, each of which calls one handler.
//!
//! The tokens at which the type checker may object carry the span of the handler's own code.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::Type;
use syn::spanned::Spanned;

use super::handler::{Handler, Handlers};
use super::kind::{Kind, Role};
use super::signature::Shape;
use super::syntax::{argument, is_named, last_segment, referent, respan, text};
use super::types::Types;

pub struct Methods<'a> {
    pub runtime: &'a TokenStream,
    pub handlers: &'a Handlers,
    pub types: &'a Types<'a>,
    pub has_errors: bool,
}

impl ToTokens for Methods<'_> {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        for handler in &self.handlers.present {
            tokens.extend(
                handler
                    .shape
                    .as_ref()
                    .map(|shape| self.method(handler, shape)),
            );
        }
        if self.handlers.shape(Kind::Settled).is_none() {
            tokens.extend(stub(Kind::Settled, self.runtime));
        }
    }
}

impl Methods<'_> {
    fn method(&self, handler: &Handler, shape: &Shape) -> TokenStream {
        let at = handler.span;
        let name = Ident::new(handler.kind.name(), at);
        let receiver = shape.takes_self.then(|| quote!(self,));
        let mut arguments: Vec<_> = shape
            .parameters
            .iter()
            .map(|(role, ty)| self.argument(*role, ty))
            .collect();
        let (last, conditions) = (arguments.pop(), &shape.last_conditions);
        // The author's inherent function hides the trait's method of the same name.
        let call =
            quote_spanned!(at=> Self::#name(#receiver #(#arguments,)* #(#conditions)* #last));
        let signature = signature(handler.kind, self.runtime, at);
        if handler.kind == Kind::Settled {
            return quote!(#signature { #call });
        }

        // After an error, a handler that seems absent may only be misspelt.
        let has = |kind| self.has_errors || self.handlers.has(kind);
        let (polls, settles) = (has(Kind::Operation), has(Kind::Settled));
        let generics = match handler.kind {
            Kind::Create => quote!(Self::Id, Self::State, _),
            Kind::Update => quote!(Self::Id, Self::State, _, #polls, #settles),
            Kind::Delete => quote!(_, #polls),
            Kind::Find | Kind::Operation => quote!(Self::Id, _),
            _ => quote!(Self::State, _),
        };
        let runtime = self.runtime;
        let reply = respan(
            quote!(#runtime::__private::#name::<#generics>),
            shape.success().unwrap_or(&shape.output).span(),
        );
        let classify = respan(
            quote!(#runtime::__private::classify),
            self.error_span(shape),
        );
        let adapt = respan(quote!(#runtime::__private::adapt), at);
        let adapted = quote_spanned!(at=> #adapt(#call, #reply, #classify));
        if shape.names_lifetimes {
            // A lifetime that two parameters share has no name here, so the future can't be returned.
            return quote!(#signature { async move { #adapted.await } });
        }
        quote!(#signature { #adapted })
    }

    fn argument(&self, role: Role, ty: &Type) -> TokenStream {
        let name = parameter_name(role, Span::call_site().located_at(ty.span()));
        let (agreed, associated) = match role {
            Role::Id => (text(self.types.id), quote!(Id)),
            Role::Spec => (text(self.types.spec), quote!(Spec)),
            Role::Seen => (text(&self.types.state), quote!(State)),
            Role::Cx => return self.supplied(name, ty, "Cx"),
            Role::Key => return self.supplied(name, ty, "RequestKey"),
            Role::Operation => return self.supplied(name, ty, "Operation"),
            Role::State => return name.into_token_stream(),
        };
        match referent(ty) {
            // Spelt differently, so perhaps a different type. The helper's error explains the rule.
            Some(borrowed) if text(borrowed) != agreed => {
                let runtime = self.runtime;
                let lend = respan(quote!(#runtime::__private::#name), borrowed.span());
                let arguments = respan(quote!(::<Self::#associated, #borrowed>), borrowed.span());
                quote!(#lend #arguments(#name))
            }
            _ => name.into_token_stream(),
        }
    }

    /// An argument of one of the runtime's own types. Any other name for it is an alias or a mistake.
    fn supplied(&self, name: Ident, ty: &Type, usual: &str) -> TokenStream {
        if referent(ty).is_some_and(|borrowed| is_named(borrowed, usual)) {
            return name.into_token_stream();
        }
        let runtime = self.runtime;
        let at = referent(ty).unwrap_or(ty).span();
        let helper = format_ident!("{name}_parameter");
        let pass = respan(quote!(#runtime::__private::#helper), at);
        quote_spanned!(at=> #pass(#name))
    }

    /// Where this handler's error type is first named. The compiler prints identical errors once,
    /// so an unclassified type that every handler returns is one error.
    fn error_span(&self, shape: &Shape) -> Span {
        let error = |shape: &Shape| match (
            argument(&shape.output, "Result", 1),
            last_segment(&shape.output),
        ) {
            (Some(error), _) => (text(error), error.span()),
            (None, Some(alias)) => (alias.ident.to_string(), alias.ident.span()),
            (None, None) => (text(&shape.output), shape.output.span()),
        };
        let (name, own) = error(shape);
        self.handlers
            .shapes()
            .map(error)
            .find(|(other, _)| *other == name)
            .map_or(own, |(_, first)| first)
    }
}

/// A method that only completes the trait.
pub fn stub(kind: Kind, runtime: &TokenStream) -> TokenStream {
    let signature = signature(kind, runtime, Span::call_site());
    match kind {
        Kind::Settled => quote!(#signature { true }),
        _ => quote!(#signature { ::core::future::pending() }),
    }
}

/// `at` is where to report a future that isn't `Send`.
fn signature(kind: Kind, runtime: &TokenStream, at: Span) -> TokenStream {
    let name = Ident::new(kind.name(), Span::call_site());
    let parameters = kind.roles().iter().map(|role| {
        let name = parameter_name(*role, Span::call_site());
        match role {
            Role::Id => quote!(#name: &Self::Id),
            Role::Spec => quote!(#name: &Self::Spec),
            Role::Seen => quote!(#name: &Self::State),
            Role::State => quote!(#name: Self::State),
            Role::Operation => quote!(#name: &#runtime::Operation),
            Role::Key => quote!(#name: &#runtime::RequestKey),
            Role::Cx => quote!(#name: &#runtime::Cx<Self::State>),
        }
    });
    let success = match kind {
        Kind::Settled => {
            return quote!(fn #name(&self, #(#parameters),*) -> ::core::primitive::bool);
        }
        Kind::Create => quote!(#runtime::Accepted<Self::Id, Self::State>),
        Kind::Read => quote!(#runtime::Status<Self::State>),
        Kind::Update => quote!(#runtime::Updated<Self::Id, Self::State>),
        Kind::Delete => quote!(#runtime::Deleted),
        Kind::Operation => quote!((#runtime::OperationStatus, ::core::option::Option<Self::Id>)),
        Kind::Find => quote!(#runtime::__private::Vec<Self::Id>),
        Kind::Finish => quote!(Self::State),
    };
    let output = quote!(::core::result::Result<#success, #runtime::Error>);
    let future =
        quote_spanned!(at=> impl ::core::future::Future<Output = #output> + ::core::marker::Send);
    let spec = matches!(kind, Kind::Delete | Kind::Find)
        .then(|| quote!(_: ::core::option::Option<&Self::Spec>,));
    quote!(fn #name(&self, #(#parameters,)* #spec cx: &#runtime::Cx<Self::State>) -> #future)
}

fn parameter_name(role: Role, span: Span) -> Ident {
    let name = match role {
        Role::Id => "id",
        Role::Spec => "spec",
        Role::Seen => "seen",
        Role::State => "state",
        Role::Operation => "operation",
        Role::Key => "key",
        Role::Cx => "cx",
    };
    Ident::new(name, span)
}
