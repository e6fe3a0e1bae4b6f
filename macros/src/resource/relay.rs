//! Asks the compiler what an attribute can't see: the settings on another item, and whether a
//! `#[cfg]` holds. Each question expands to a call of
//!
//! ```text
//! resume_resource! { place (settings) [value of each cfg so far] impl … { … } }
//! ```

use proc_macro2::{Group, Ident, Span, TokenStream, TokenTree};
use quote::{format_ident, quote};
use syn::{PathArguments, Type, Visibility, parse_quote};

use super::block::{Block, Struct};
use super::mode::Mode;
use super::report::Report;
use super::settings::{Place, Settings};
use super::syntax::{flatten, is_word, peel};

/// Only a path can name a struct's macro that has one of these names.
const PRELUDE_MACROS: [&str; 9] = [
    "Clone",
    "Copy",
    "Debug",
    "Default",
    "Eq",
    "Hash",
    "Ord",
    "PartialEq",
    "PartialOrd",
];

pub struct Resumed {
    pub settings: Settings,
    pub decided: Vec<bool>,
    pub block: Block,
}

impl Resumed {
    pub fn parse(input: TokenStream) -> syn::Result<Self> {
        let mut tokens = input.into_iter();
        let (Some(place), Some(TokenTree::Group(arguments)), Some(TokenTree::Group(decided))) =
            (tokens.next(), tokens.next(), tokens.next())
        else {
            return Err(syn::Error::new(
                Span::call_site(),
                "only `#[resource]` may call this macro",
            ));
        };
        let mode = if is_word(&place, "ephemeral") {
            Mode::Ephemeral
        } else {
            Mode::Managed
        };
        let block = Block::parse(mode, tokens.collect())?;
        let settings = if is_word(&place, "nowhere") {
            Settings::default()
        } else {
            let place = if is_word(&place, "struct") {
                Place::Struct
            } else {
                Place::Impl
            };
            // Mistakes in the settings were reported where they were written.
            Settings::parse(
                mode,
                as_written(arguments.stream(), block.name.span()),
                place,
                &mut Report::default(),
            )
        };
        let decided = flatten(decided.stream())
            .iter()
            .map(|value| is_word(value, "true"))
            .collect();
        Ok(Self {
            settings,
            decided,
            block,
        })
    }
}

/// Makes relayed tokens the author's own again, so that errors on them show no macro backtrace.
fn as_written(tokens: TokenStream, author: Span) -> TokenStream {
    let restore = |mut token: TokenTree| {
        let span = token.span().resolved_at(author);
        if let TokenTree::Group(group) = &token {
            token = Group::new(group.delimiter(), as_written(group.stream(), author)).into();
        }
        if !is_word(&token, "$crate") {
            token.set_span(span);
        }
        token
    };
    tokens.into_iter().map(restore).collect()
}

/// Defines a macro that carries the struct's settings. It has the struct's name, so every `use` of
/// the struct brings it along.
pub fn publish(item: &Struct, settings: &Settings) -> TokenStream {
    let name = generated(&item.name);
    let module = format_ident!("__crudline_{}", name, span = Span::call_site());
    let runtime = settings.runtime();
    // `macro_rules!` would read a stray `$` as its own. It has been reported as a mistake.
    let stray_dollar = !settings.complete && settings.source.to_string().contains('$');
    let arguments = (!stray_dollar).then_some(&settings.source);
    let visibility = match &item.visibility {
        Visibility::Public(_) => quote!(pub(crate)),
        narrower => quote!(#narrower),
    };
    // An import stays pending until the compiler knows its meaning in every namespace, and it retries
    // all pending imports after each macro call. The private struct settles this one at once, which
    // keeps build time linear in the number of resources.
    quote! {
        #[doc(hidden)]
        mod #module {
            macro_rules! Carrier {
                ($($rest:tt)*) => { #runtime::__private::resume_resource! { struct (#arguments) $($rest)* } };
            }
            struct Carrier;
            pub(crate) use Carrier as Settings;
        }
        #visibility use #module::Settings as #name;
    }
}

/// Calls the macro that the struct published, or reports that there is none.
///
/// Importing the struct's name brings in its macro only if there is one. If not, the name from the
/// enclosing block stays visible.
pub fn fetch_settings(block: &Block) -> TokenStream {
    let Type::Path(self_ty) = peel(&block.self_ty) else {
        return TokenStream::new();
    };
    let mut path = self_ty.path.clone();
    for segment in &mut path.segments {
        segment.arguments = PathArguments::None;
    }
    if path
        .get_ident()
        .is_some_and(|name| PRELUDE_MACROS.iter().any(|taken| name == taken))
    {
        path = parse_quote!(self::#path);
    }
    // Importing a name that a macro produced is ambiguous if a glob or the prelude has it too.
    // Declaring it again beside the import avoids that.
    let (outer_alias, inner_alias) = self_ty
        .path
        .get_ident()
        .filter(|_| path.segments.len() == 1)
        .map(|name| {
            let name = generated(name);
            (
                quote!(type __Resource = #path;),
                quote!(type #name = __Resource; const #name: () = ();),
            )
        })
        .unzip();
    let Block { allows, source, .. } = block;
    quote! {
        #(#allows)*
        const _: () = {
            macro_rules! __Fallback {
                ($($rest:tt)*) => { ::crudline::__private::resume_resource! { nowhere () $($rest)* } };
            }
            struct __Fallback;
            use __Fallback as __Settings;
            #outer_alias
            const _: () = {
                #inner_alias
                use #path as __Settings;
                // A macro call beside the import might define that name, and each would wait for the other.
                const _: () = { __Settings! { [] #source } };
            };
        };
    }
}

/// The same name, but marked as generated so that lints leave it alone.
fn generated(name: &Ident) -> Ident {
    let mut name = name.clone();
    name.set_span(Span::call_site().located_at(name.span()));
    name
}

/// Resumes once with `predicate` true and once with it false. The compiler keeps only one.
pub fn decide(
    predicate: &TokenStream,
    block: &Block,
    settings: &Settings,
    decided: &[bool],
) -> TokenStream {
    let (runtime, arguments, source) = (settings.runtime(), &settings.source, &block.source);
    let place = match settings.place {
        _ if block.mode == Mode::Ephemeral => quote!(ephemeral),
        Place::Struct => quote!(struct),
        Place::Impl => quote!(impl),
        Place::Nowhere => quote!(nowhere),
    };
    quote! {
        #[cfg(#predicate)]
        #runtime::__private::resume_resource! { #place (#arguments) [#(#decided)* true] #source }
        #[cfg(not(#predicate))]
        #runtime::__private::resume_resource! { #place (#arguments) [#(#decided)* false] #source }
    }
}
