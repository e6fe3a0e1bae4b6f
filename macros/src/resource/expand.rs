//! Writes the output. Nothing here can fail: mistakes have been reported by now.

use proc_macro2::{Delimiter, Group, Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{ItemStruct, Type};

use super::block::{Block, Item};
use super::handler::{Handler, Handlers, Kind, Role, Shape};
use super::report::Report;
use super::settings::{Limit, Place, Settings};
use super::syntax::{argument, is_word, last_segment, referent, text};
use super::types::Types;

/// The author's block, less the attributes that were addressed to this macro.
pub fn inherent_impl(block: &Block) -> TokenStream {
    // The runtime dictates a handler's signature, so its author can't act on these lints.
    let dictated = quote! {
        #[allow(
            clippy::ptr_arg,
            clippy::ref_option,
            clippy::trivially_copy_pass_by_ref,
            clippy::unused_async,
            clippy::unused_self
        )]
    };
    let mut items = TokenStream::new();
    for item in &block.items {
        match item {
            Item::Other(tokens) => items.extend(tokens.iter().cloned()),
            Item::Function(function) => {
                items.extend(function.attributes.iter().cloned());
                if function.kind().is_some() {
                    dictated.to_tokens(&mut items);
                }
                function.signature.to_tokens(&mut items);
                function.body.to_tokens(&mut items);
            }
        }
    }
    let mut braces = Group::new(Delimiter::Brace, items);
    braces.set_span(block.braces);
    let header = &block.header;
    quote!(#header #braces)
}

/// Lets the type checker notice settings in both places, and settings with no handlers.
pub fn struct_markers(item: &ItemStruct, settings: &Settings) -> Option<TokenStream> {
    if settings.source.is_empty() {
        return None;
    }
    let (name, runtime) = (&item.ident, settings.runtime());
    let (parameters, arguments, where_clause) = item.generics.split_for_impl();
    // Handlers may exist for only some arguments of a generic struct.
    let needs_handlers = item
        .generics
        .params
        .is_empty()
        .then(|| quote!(const _: () = #runtime::__private::has_handlers::<#name>();));
    Some(quote! {
        impl #parameters #name #arguments #where_clause {
            pub(crate) const __CRUDLINE_SETTINGS: #runtime::__private::OnStruct = #runtime::__private::OnStruct;
        }
        #needs_handlers
    })
}

/// The `Resource` impl, and the errors.
pub fn resource(
    block: &Block,
    settings: &Settings,
    handlers: &Handlers,
    mut report: Report,
) -> TokenStream {
    let runtime = settings.runtime();
    let types = Types::infer(block, handlers, &runtime);
    let items = match &types {
        Some(types) => {
            let has_errors = report.count() > 0;
            Expansion {
                runtime: &runtime,
                settings,
                handlers,
                types,
                has_errors,
            }
            .items()
        }
        None => stub(&runtime, report.take_last()),
    };

    let Block {
        allows, self_ty, ..
    } = block;
    let name = block.type_name();
    let (parameters, _, _) = block.generics.split_for_impl();
    let written: Vec<_> = block
        .generics
        .where_clause
        .iter()
        .flat_map(|clause| &clause.predicates)
        .collect();
    let (assumptions, proof) = thread_safety(block, &runtime).unzip();
    quote! {
        #report
        #(#allows)*
        #[automatically_derived]
        impl #parameters #runtime::Resource for #self_ty where #(#written,)* #assumptions {
            const NAME: &'static ::core::primitive::str = #name;
            #items
        }
        #(#allows)*
        impl #parameters #runtime::__private::HasHandlers for #self_ty where #(#written,)* {
            #proof
        }
    }
}

/// For a generic resource: a `where` clause that assumes `Send + Sync`, and the one place that demands it.
/// Without the assumption, a missing bound is an error in every handler's future.
fn thread_safety(block: &Block, runtime: &TokenStream) -> Option<(TokenStream, TokenStream)> {
    let first = block.generics.type_params().next()?;
    let parameters = block
        .generics
        .type_params()
        .map(|parameter| &parameter.ident);
    let shareable = quote!(#runtime::__private::Shareable);
    let this = Ident::new("Self", first.ident.span());
    Some((
        quote!(#(#parameters: #shareable,)* Self: #shareable),
        quote!(fn check() { #runtime::__private::shareable::<#this>() }),
    ))
}

/// Stands in when the types are unknown. The compiler says nothing more about a type that is an error.
fn stub(runtime: &TokenStream, error: Option<TokenStream>) -> TokenStream {
    let methods = [Kind::Create, Kind::Read, Kind::Settled].map(|kind| stub_method(kind, runtime));
    quote! {
        type Id = <() as #runtime::__private::StateOf<{ #error }>>::State;
        type Spec = <Self as #runtime::Resource>::Id;
        type State = <Self as #runtime::Resource>::Id;
        #(#methods)*
    }
}

fn stub_method(kind: Kind, runtime: &TokenStream) -> TokenStream {
    let signature = signature(kind, runtime, Span::call_site());
    match kind {
        Kind::Settled => quote!(#signature { true }),
        _ => quote!(#signature { ::core::future::pending() }),
    }
}

struct Expansion<'a> {
    runtime: &'a TokenStream,
    settings: &'a Settings,
    handlers: &'a Handlers,
    types: &'a Types<'a>,
    has_errors: bool,
}

impl Expansion<'_> {
    fn items(&self) -> TokenStream {
        let runtime = self.runtime;
        let Types {
            owned_id,
            spec,
            state,
            ..
        } = self.types;
        let (settings, capabilities) = (self.settings(), self.capabilities());
        let methods = self
            .handlers
            .present
            .iter()
            .filter_map(|handler| Some(self.method(handler, handler.shape.as_ref()?)));
        let always_settled = self
            .handlers
            .shape(Kind::Settled)
            .is_none()
            .then(|| stub_method(Kind::Settled, runtime));
        quote! {
            type Id = #owned_id;
            type Spec = #spec;
            type State = #state;
            const SETTINGS: #runtime::Settings = #settings;
            const CAPABILITIES: #runtime::Capabilities = #capabilities;
            #(#methods)*
            #always_settled
        }
    }

    fn settings(&self) -> TokenStream {
        let Self {
            runtime, settings, ..
        } = self;
        let mut value = quote!(#runtime::Settings::new());
        for (kind, limit) in &settings.timeouts {
            let operation = match kind {
                Kind::Create => quote!(Create),
                Kind::Read => quote!(Read),
                Kind::Update => quote!(Update),
                _ => quote!(Delete),
            };
            let duration = duration(*limit);
            value.extend(quote!(.with_timeout(#runtime::Op::#operation, #duration)));
        }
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
        if settings.place != Place::Impl {
            return value;
        }
        // A constant on the struct, if its attribute left one, hides the trait's.
        let at = settings.source.span();
        let on_struct = quote_spanned!(at=> Self::__CRUDLINE_SETTINGS);
        quote!({
            use #runtime::__private::PlainStruct as _;
            #runtime::__private::only_on_impl(&#on_struct);
            #value
        })
    }

    fn capabilities(&self) -> TokenStream {
        let runtime = self.runtime;
        let handlers = [Kind::Update, Kind::Operation, Kind::Find, Kind::Finish]
            .map(|kind| (kind.name(), self.handlers.has(kind)));
        let flags = [
            ("idempotent_create", self.settings.idempotent_create),
            ("retain", self.settings.retain.is_some()),
        ];
        let methods = handlers
            .into_iter()
            .chain(flags)
            .filter(|(_, on)| *on)
            .map(|(name, _)| Ident::new(name, Span::call_site()));
        quote!(#runtime::Capabilities::new() #(.#methods())*)
    }

    fn method(&self, handler: &Handler, shape: &Shape) -> TokenStream {
        let at = handler.span;
        let name = Ident::new(handler.kind.name(), at);
        let receiver = shape.takes_self.then(|| quote!(self,));
        let arguments = shape
            .parameters
            .iter()
            .map(|(role, ty)| self.argument(*role, ty));
        // The author's inherent function hides the trait's method of the same name.
        let call = quote_spanned!(at=> Self::#name(#receiver #(#arguments),*));
        let signature = signature(handler.kind, self.runtime, at);
        if handler.kind == Kind::Settled {
            return quote!(#signature { #call });
        }

        // After an error, a handler that seems absent may only be misspelt.
        let has = |kind| self.has_errors || self.handlers.has(kind);
        let (polls, settles) = (has(Kind::Operation), has(Kind::Settled));
        let generics = match handler.kind {
            Kind::Create => quote!(Self::Id, Self::State, _),
            Kind::Update => quote!(Self::State, _, #polls, #settles),
            Kind::Delete => quote!(_, #polls),
            Kind::Find => quote!(Self::Id, _),
            Kind::Operation => quote!(_),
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
        quote!(#signature { #adapted })
    }

    fn argument(&self, role: Role, ty: &Type) -> TokenStream {
        let name = parameter_name(role, Span::call_site().located_at(ty.span()));
        let (agreed, associated) = match role {
            Role::Id => (self.types.id, quote!(Id)),
            Role::Spec => (self.types.spec, quote!(Spec)),
            _ => return name.into_token_stream(),
        };
        match referent(ty) {
            // Spelt differently, so perhaps a different type. The helper's error explains the rule.
            Some(borrowed) if text(borrowed) != text(agreed) => {
                let runtime = self.runtime;
                let lend = respan(quote!(#runtime::__private::#name), borrowed.span());
                let arguments = respan(quote!(::<Self::#associated, #borrowed>), borrowed.span());
                quote!(#lend #arguments(#name))
            }
            _ => name.into_token_stream(),
        }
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
        let shapes = self
            .handlers
            .present
            .iter()
            .filter_map(|handler| handler.shape.as_ref());
        shapes
            .map(error)
            .find(|(other, _)| *other == name)
            .map_or(own, |(_, first)| first)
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
        Kind::Update => quote!(#runtime::Updated<Self::State>),
        Kind::Delete => quote!(::core::option::Option<#runtime::Operation>),
        Kind::Operation => quote!(#runtime::OperationStatus),
        Kind::Find => quote!(#runtime::__private::Vec<Self::Id>),
        Kind::Finish => quote!(Self::State),
    };
    let output = quote!(::core::result::Result<#success, #runtime::Error>);
    let future =
        quote_spanned!(at=> impl ::core::future::Future<Output = #output> + ::core::marker::Send);
    quote!(fn #name(&self, #(#parameters,)* cx: &#runtime::Cx<Self::State>) -> #future)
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

fn duration(limit: Limit) -> TokenStream {
    let (seconds, nanoseconds) = (limit.duration.as_secs(), limit.duration.subsec_nanos());
    quote!(::core::time::Duration::new(#seconds, #nanoseconds))
}

/// Has errors in `tokens` point at the author's code, with no macro backtrace.
fn respan(tokens: TokenStream, at: Span) -> TokenStream {
    let relocate = |mut token: TokenTree| {
        let is_hygienic = is_word(&token, "$crate");
        token.set_span(if is_hygienic {
            token.span().located_at(at)
        } else {
            at
        });
        token
    };
    tokens.into_iter().map(relocate).collect()
}
