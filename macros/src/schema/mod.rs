//! The derives that crudline-schema and the hosts re-export.

mod attribute;
mod id;
mod marks;
mod object;
pub(crate) mod options;
mod relations;
mod rules;
#[cfg(test)]
mod tests;
mod write_only;

use darling::FromDeriveInput;
use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{DeriveInput, Generics, Path, parse_quote};

use options::Container;

pub(crate) fn derive_schema(input: TokenStream, exporter: &str) -> TokenStream {
    derive(input, exporter, object::expand, true)
}

pub(crate) fn derive_attribute(input: TokenStream, exporter: &str) -> TokenStream {
    derive(input, exporter, attribute::expand, false)
}

type Expand = fn(&DeriveInput, &Container, &Path) -> darling::Result<TokenStream>;

/// `exporter` is the crate that the author took the derive from.
fn derive(input: TokenStream, exporter: &str, expand: Expand, with_schema: bool) -> TokenStream {
    let input: DeriveInput = match syn::parse2(input) {
        Ok(input) => input,
        Err(error) => return error.into_compile_error(),
    };
    let container = Container::from_derive_input(&input);
    let exporter = format_ident!("{exporter}");
    let root = (container.as_ref().ok())
        .and_then(|container| container.root.clone())
        .unwrap_or_else(|| parse_quote!(::#exporter));
    container
        .and_then(|container| expand(&input, &container, &root))
        .unwrap_or_else(|errors| {
            let errors = errors.write_errors();
            let stubs = stubs(&input, &root, with_schema);
            quote!(#errors #stubs)
        })
}

/// Impls that stand in after a mistake, so that using the type causes no second error.
fn stubs(input: &DeriveInput, root: &Path, with_schema: bool) -> TokenStream {
    let never = quote!(::core::unreachable!());
    let attribute = impl_attribute(input, root, &never, &never, &never);
    let schema = with_schema.then(|| impl_schema(input, root, &never, &TokenStream::new()));
    quote!(#attribute #schema)
}

/// `from_value` may use `__value`.
fn impl_attribute(
    input: &DeriveInput,
    root: &Path,
    ty: &TokenStream,
    to_value: &TokenStream,
    from_value: &TokenStream,
) -> TokenStream {
    let name = &input.ident;
    let generics = bounded(&input.generics, root);
    let (parameters, arguments, bounds) = generics.split_for_impl();
    quote! {
        #[automatically_derived]
        // An option may be a closure, which is called where the author wrote it.
        #[allow(clippy::redundant_closure_call)]
        impl #parameters #root::__private::Attribute for #name #arguments #bounds {
            fn ty() -> #root::__private::Type { #ty }
            fn to_value(&self) -> #root::__private::Value { #to_value }
            fn from_value(__value: &#root::__private::Value) -> ::core::result::Result<Self, #root::__private::String> {
                #from_value
            }
        }
    }
}

fn impl_schema(
    input: &DeriveInput,
    root: &Path,
    fields: &TokenStream,
    rest: &TokenStream,
) -> TokenStream {
    let name = &input.ident;
    let generics = bounded(&input.generics, root);
    let (parameters, arguments, bounds) = generics.split_for_impl();
    quote! {
        #[automatically_derived]
        // An option may be a closure, which is called where the author wrote it.
        #[allow(clippy::redundant_closure_call)]
        impl #parameters #root::__private::Schema for #name #arguments #bounds {
            fn fields() -> #root::__private::Vec<#root::__private::Field> { #fields }
            #rest
        }
    }
}

fn bounded(generics: &Generics, root: &Path) -> Generics {
    let mut generics = generics.clone();
    for parameter in generics.type_params_mut() {
        parameter
            .bounds
            .push(parse_quote!(#root::__private::Attribute));
    }
    generics
}

fn mistake(at: &impl syn::spanned::Spanned, message: impl std::fmt::Display) -> darling::Error {
    darling::Error::custom(message).with_span(at)
}
