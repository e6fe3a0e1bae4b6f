//! Writes the output. Nothing here can fail: mistakes have been reported by now.

use proc_macro2::{Delimiter, Group, Ident, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;

use super::block::{Block, Item, Struct};
use super::handler::Handlers;
use super::kind::Kind;
use super::methods::{self, Methods};
use super::report::Report;
use super::settings::Settings;
use super::syntax::text;
use super::types::Types;
use super::{constants, ephemeral};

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
                if function.kind.is_some() {
                    dictated.to_tokens(&mut items);
                }
                // Clippy never raises this one for an `async fn`, which every other fallible handler is.
                if function.kind == Some(Kind::Import) {
                    items.extend(quote!(#[allow(clippy::unnecessary_wraps)]));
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
pub fn struct_markers(
    item: &Struct,
    settings: &Settings,
    is_misplaced: bool,
) -> Option<TokenStream> {
    if settings.source.is_empty() {
        return None;
    }
    let (name, runtime) = (&item.name, settings.runtime());
    let (parameters, arguments, where_clause) = item.generics.split_for_impl();
    let allow = item.is_deprecated.then(|| quote!(#[allow(deprecated)]));
    // Handlers may exist for only some arguments of a generic struct.
    let needs_handlers = (item.generics.params.is_empty() && !is_misplaced)
        .then(|| quote!(#allow const _: () = #runtime::__private::has_handlers::<#name>();));
    Some(quote! {
        #allow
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
            let Types {
                id,
                owned_id,
                spec,
                state,
            } = types;
            let id = quote_spanned!(id.span()=> type Id = #owned_id;);
            let spec = quote_spanned!(spec.span()=> type Spec = #spec;);
            let state = quote_spanned!(state.span()=> type State = #state;);
            let constants = constants::items(settings, handlers, block.name.span());
            let methods = Methods {
                runtime: &runtime,
                handlers,
                types,
                settled: settings.settled.as_ref(),
                has_errors: report.count() > 0
                    || (settings.mentions_settled && settings.settled.is_none()),
            };
            quote! {
                #id
                #spec
                #state
                #constants
                #methods
            }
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
    let shareable = proof.is_none().then(|| {
        quote!(#(#allows)* impl #parameters #runtime::__private::HasShareableFields for #self_ty where #(#written,)* {})
    });
    quote! {
        #report
        #shareable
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

/// The `Ephemeral` impl, and the errors.
pub fn ephemeral(
    block: &Block,
    settings: &Settings,
    handlers: &Handlers,
    report: &Report,
) -> TokenStream {
    let items = match ephemeral::items(settings, handlers) {
        Some(items) if settings.complete && report.count() == 0 => {
            let constants = constants::items(settings, handlers, block.name.span());
            quote!(#constants #items)
        }
        _ => ephemeral::stub(),
    };
    let (root, allows, self_ty) = (settings.root(), &block.allows, &block.self_ty);
    let (parameters, _, bounds) = block.generics.split_for_impl();
    quote! {
        #report
        #(#allows)*
        #[automatically_derived]
        impl #parameters #root::Ephemeral for #self_ty #bounds { #items }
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
    let shareable = quote!(::core::marker::Send + ::core::marker::Sync);
    let this = Ident::new("Self", first.ident.span());
    // A bound that mentions a lifetime would stop the compiler proving the futures `Send`.
    let whole = (!text(&block.self_ty).contains('\'')).then(|| quote!(Self: #shareable));
    Some((
        quote!(#(#parameters: #shareable,)* #whole),
        quote!(fn check() { #runtime::__private::shareable::<#this, _>(|| ()) }),
    ))
}

/// An error in a const argument makes this the compiler's error type, about which it says nothing more.
pub fn error_type(runtime: &TokenStream, error: Option<TokenStream>) -> TokenStream {
    quote!(<() as #runtime::__private::StateOf<{ #error }>>::State)
}

/// Stands in when the types are unknown, so that using the resource causes no second error.
fn stub(runtime: &TokenStream, error: Option<TokenStream>) -> TokenStream {
    let methods =
        [Kind::Create, Kind::Read, Kind::Settled].map(|kind| methods::stub(kind, runtime));
    let unknown = error_type(runtime, error);
    quote! {
        type Id = #unknown;
        type Spec = <Self as #runtime::Resource>::Id;
        type State = <Self as #runtime::Resource>::Id;
        #(#methods)*
    }
}
