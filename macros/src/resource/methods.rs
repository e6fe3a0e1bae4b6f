//! Writes the trait's methods, each of which calls one handler.
//!
//! The tokens at which the type checker may object carry the span of the handler's own code.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Path, Type};

use super::handler::{Handler, Handlers};
use super::kind::{Kind, Role};
use super::mode::Mode;
use super::signature::{Parameter, Shape};
use super::syntax::{argument, is_named, last_segment, referent, respan, text};
use super::types::Types;

pub struct Methods<'a> {
    pub runtime: &'a TokenStream,
    pub handlers: &'a Handlers,
    pub types: &'a Types<'a>,
    /// The function that the `settled` setting names.
    pub settled: Option<&'a Path>,
    pub has_errors: bool,
}

impl ToTokens for Methods<'_> {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        for handler in &self.handlers.present {
            // That has been reported. If it is only a helper, its types would add more errors.
            if handler.kind == Kind::Operation && self.handlers.has_unused_operation() {
                continue;
            }
            tokens.extend(
                handler
                    .shape
                    .as_ref()
                    .map(|shape| self.method(handler, shape)),
            );
        }
        if self.handlers.shape(Kind::Settled).is_none() {
            tokens.extend(match self.settled {
                Some(function) => self.settled_by(function),
                None => stub(Kind::Settled, self.runtime),
            });
        }
        let runtime = self.runtime;
        tokens.extend(quote! {
            fn states_equal(one: &Self::State, other: &Self::State) -> ::core::option::Option<::core::primitive::bool> {
                #runtime::__private::Pair(one, other).equal()
            }
            fn schemas() -> ::core::option::Option<#runtime::host::Schemas<Self::Spec, Self::State>> {
                use #runtime::__private::schemas::*;
                (&Types::<Self::Spec, Self::State>::NEW).schemas()
            }
        });
    }
}

impl Methods<'_> {
    fn method(&self, handler: &Handler, shape: &Shape) -> TokenStream {
        let at = handler.span;
        let call = call(handler, shape, |parameter| {
            self.argument(handler.kind, parameter)
        });
        let signature = signature(Mode::Managed, handler.kind, self.runtime, at);
        if handler.kind == Kind::Settled {
            return quote!(#signature { #call });
        }
        let reply = self.conversion(handler.kind, shape);
        if handler.kind.is_plain() {
            let converted = quote_spanned!(shape.output.span()=> #reply(reply));
            let name = Ident::new("reply", shape.output.span());
            return quote!(#signature { let #name = #call; #converted });
        }

        let runtime = self.runtime;
        let classify = respan(
            quote!(#runtime::__private::classify),
            self.error_span(shape),
        );
        let adapt = respan(quote!(#runtime::__private::adapt), at);
        let future = if shape.is_async {
            call
        } else {
            quote!(::core::future::ready(#call))
        };
        let adapted = quote_spanned!(at=> #adapt(#future, #reply, #classify));
        if needs_async_block(shape) {
            return quote!(#signature { async move { #adapted.await } });
        }
        quote!(#signature { #adapted })
    }

    fn settled_by(&self, function: &Path) -> TokenStream {
        let at = Span::call_site().located_at(function.span());
        let [spec, seen] = [Role::Spec, Role::Seen].map(|role| parameter_name(role, at));
        let signature = signature(Mode::Managed, Kind::Settled, self.runtime, at);
        quote_spanned!(at=> #signature { #function(#spec, #seen) })
    }

    /// The function that turns the handler's reply into the trait's.
    fn conversion(&self, kind: Kind, shape: &Shape) -> TokenStream {
        let runtime = self.runtime;
        // After an error, a handler that seems absent may only be misspelt.
        let has = |kind| self.has_errors || self.handlers.has(kind);
        let (polls, settles) = (
            has(Kind::Operation),
            has(Kind::Settled) || self.settled.is_some(),
        );
        let generics = match kind {
            Kind::Create => {
                let learns_id = self.has_errors || self.handlers.may_learn_id(kind);
                // Left to inference, an `Operation` that serves as the ID would be ambiguous.
                let is_id = shape
                    .success()
                    .is_some_and(|ty| text(ty) == text(self.types.id));
                let form = if is_id {
                    quote!(#runtime::__private::AsId)
                } else {
                    quote!(_)
                };
                quote!(Self::Id, Self::State, _, #form, #polls, #learns_id)
            }
            Kind::Update => quote!(Self::Id, Self::State, _, _, #polls, #settles),
            Kind::Delete | Kind::Configure => quote!(_, #polls),
            Kind::Find | Kind::Operation | Kind::Id | Kind::Import => quote!(Self::Id, _),
            Kind::CurrentId => quote!(Self::Id, _, _),
            Kind::Read | Kind::Finish => quote!(Self::State, _),
            Kind::ReadMany => quote!(Self::Id, Self::State, _),
            Kind::Uid | Kind::UniqueName | Kind::Lock => quote!(_, _),
            _ => quote!(_),
        };
        let name = format_ident!("{}", kind.name());
        respan(
            quote!(#runtime::__private::reply::#name::<#generics>),
            shape.success().unwrap_or(&shape.output).span(),
        )
    }

    fn argument(&self, kind: Kind, Parameter { role, ty, .. }: &Parameter) -> TokenStream {
        let name = parameter_name(*role, Span::call_site().located_at(ty.span()));
        let (agreed, associated) = match role {
            Role::Id => (text(self.types.id), quote!(Id)),
            Role::Spec => (text(self.types.spec), quote!(Spec)),
            Role::Seen => (text(&self.types.state), quote!(State)),
            Role::Cx => return self.context(name, ty),
            Role::Key => return self.supplied(name, ty, "RequestKey"),
            Role::Operation => return self.supplied(name, ty, "Operation"),
            Role::Text => return self.supplied(name, ty, "str"),
            Role::Ids => return self.checked(&name, ty),
            Role::GivenSpec => return self.given_spec(kind, &name, ty),
            Role::State if kind == Kind::Configure => return self.checked(&name, ty),
            Role::State => return name.into_token_stream(),
        };
        // `configure` is handed the state, and may only want to borrow it.
        let value = match (kind, role) {
            (Kind::Configure, Role::Seen) => {
                let state = parameter_name(Role::State, name.span());
                quote!(&#state)
            }
            _ => name.to_token_stream(),
        };
        match referent(ty) {
            // Spelt differently, so perhaps a different type. The helper's error explains the rule.
            Some(borrowed) if text(borrowed) != agreed => {
                let runtime = self.runtime;
                let lend = respan(quote!(#runtime::__private::#name), borrowed.span());
                let arguments = respan(quote!(::<Self::#associated, #borrowed>), borrowed.span());
                quote!(#lend #arguments(#value))
            }
            _ => value,
        }
    }

    fn context(&self, name: Ident, ty: &Type) -> TokenStream {
        match referent(ty).and_then(|cx| argument(cx, "Cx", 0)) {
            // Spelt differently, so perhaps the spec. The helper's error explains the rule.
            Some(state) if text(state) != text(&self.types.state) => {
                let runtime = self.runtime;
                let lend = respan(
                    quote!(#runtime::__private::cx::<Self::State, #state>),
                    state.span(),
                );
                quote!(#lend(#name))
            }
            _ => self.supplied(name, ty, "Cx"),
        }
    }

    /// An argument of one of the runtime's own types. Any other name for it is an alias or a mistake.
    fn supplied(&self, name: Ident, ty: &Type, usual: &str) -> TokenStream {
        if referent(ty).is_some_and(|borrowed| is_named(borrowed, usual)) {
            return name.into_token_stream();
        }
        self.checked(&name, ty)
    }

    /// Passes an argument through the helper that words the error for a wrong type.
    fn checked(&self, name: &Ident, ty: &Type) -> TokenStream {
        let runtime = self.runtime;
        let at = referent(ty).unwrap_or(ty).span();
        let helper = format_ident!("{name}_parameter");
        let pass = respan(quote!(#runtime::__private::#helper), at);
        quote_spanned!(at=> #pass(#name))
    }

    /// Fails the call if the handler needs a spec and the host gave none.
    fn given_spec(&self, kind: Kind, spec: &Ident, ty: &Type) -> TokenStream {
        let (runtime, handler) = (self.runtime, kind.name());
        let at = referent(ty).unwrap_or(ty).span();
        let cx = parameter_name(Role::Cx, spec.span());
        let pass = respan(quote!(#runtime::__private::spec_or_cx), at);
        quote_spanned!(at=> #pass(#spec, #cx, #handler)?)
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

/// Calls the author's inherent function, which hides the trait's method of the same name.
pub fn call(
    handler: &Handler,
    shape: &Shape,
    argument: impl Fn(&Parameter) -> TokenStream,
) -> TokenStream {
    let name = Ident::new(handler.kind.name(), handler.span);
    let receiver = shape.takes_self.then(|| quote!(self,));
    let mut arguments: Vec<_> = shape.parameters.iter().map(argument).collect();
    let (last, conditions) = (arguments.pop(), &shape.last_conditions);
    quote_spanned!(handler.span=> Self::#name(#receiver #(#arguments,)* #(#conditions)* #last))
}

/// Whether the handler's own future can't be returned as it is.
fn needs_async_block(shape: &Shape) -> bool {
    // A lifetime that two parameters share has no name in the trait's method.
    shape.names_lifetimes
        // Like any handler, a plain `import` runs only when it is polled.
        || !shape.is_async
        // A missing spec is an error, and a lent state needs an owner.
        || shape.parameter(Role::GivenSpec).is_some()
        || shape.parameter(Role::Seen).is_some()
}

/// A method that only completes the trait.
pub fn stub(kind: Kind, runtime: &TokenStream) -> TokenStream {
    let signature = signature(Mode::Managed, kind, runtime, Span::call_site());
    match kind {
        Kind::Settled => quote!(#signature { true }),
        _ => quote!(#signature { ::core::future::pending() }),
    }
}

/// `at` is where to report a future that isn't `Send`.
pub fn signature(mode: Mode, kind: Kind, runtime: &TokenStream, at: Span) -> TokenStream {
    let name = Ident::new(kind.name(), Span::call_site());
    let option = quote!(::core::option::Option);
    let state = Ident::new(mode.state(), Span::call_site());
    let cx = kind.has_cx().then_some(&Role::Cx);
    let parameters = kind
        .roles()
        .iter()
        .chain(kind.optional_roles())
        .chain(cx)
        .map(|role| {
            let name = parameter_name(*role, Span::call_site());
            match role {
                Role::Id => quote!(#name: &Self::Id),
                Role::Ids => quote!(#name: &[Self::Id]),
                Role::Spec => quote!(#name: &Self::Spec),
                Role::GivenSpec => quote!(#name: #option<&Self::Spec>),
                Role::Seen => quote!(#name: &Self::#state),
                Role::State => quote!(#name: Self::State),
                Role::Text => quote!(#name: &::core::primitive::str),
                Role::Operation => quote!(#name: &#runtime::Operation),
                Role::Key => quote!(#name: &#runtime::RequestKey),
                Role::Cx => quote!(#name: &#runtime::Cx<Self::#state>),
            }
        });
    let mut output = match kind {
        Kind::Create => quote!(#runtime::Accepted<Self::Id, Self::State>),
        Kind::Read => quote!(#runtime::Status<Self::State>),
        Kind::Update => quote!(#runtime::Updated<Self::Id, Self::State>),
        Kind::Delete => quote!(#runtime::Deleted),
        Kind::Settled => quote!(::core::primitive::bool),
        Kind::Operation => quote!((#runtime::OperationStatus, #option<Self::Id>)),
        Kind::Find => quote!(#runtime::__private::Vec<Self::Id>),
        Kind::Configure => quote!(#option<#runtime::Operation>),
        Kind::Finish => quote!(Self::State),
        Kind::Id | Kind::CurrentId => quote!(#option<Self::Id>),
        Kind::Uid | Kind::UniqueName | Kind::Lock => quote!(#option<#runtime::__private::String>),
        Kind::Import => quote!(Self::Id),
        Kind::ReadMany => {
            quote!(#runtime::__private::Vec<(Self::Id, #runtime::Status<Self::State>)>)
        }
        Kind::Reauthenticate | Kind::Close => quote!(()),
        Kind::Open | Kind::Renew => quote!(Self::Opened),
        Kind::Lifetime => quote!(#option<::core::time::Duration>),
        Kind::FindOpened => quote!(#option<Self::Opened>),
    };
    if !kind.is_plain() {
        let result = quote!(::core::result::Result<#output, #runtime::Error>);
        output = quote_spanned!(at=> impl ::core::future::Future<Output = #result> + ::core::marker::Send);
    }
    quote!(fn #name(&self, #(#parameters),*) -> #output)
}

pub fn parameter_name(role: Role, span: Span) -> Ident {
    let name = match role {
        Role::Id => "id",
        Role::Ids => "ids",
        Role::Spec | Role::GivenSpec => "spec",
        Role::Text => "text",
        Role::Seen => "seen",
        Role::State => "state",
        Role::Operation => "operation",
        Role::Key => "key",
        Role::Cx => "cx",
    };
    Ident::new(name, span)
}
