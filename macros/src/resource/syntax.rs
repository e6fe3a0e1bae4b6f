//! Small questions about tokens and types as they are written.
//!
//! An alias can hide anything, so "no" from these functions only ever means "can't tell".

use proc_macro2::{Delimiter, Ident, Span, TokenStream, TokenTree};
use quote::ToTokens;
use syn::{GenericArgument, Generics, Lifetime, PathArguments, PathSegment, Type};

/// One level of tokens, without the invisible groups that `macro_rules!` puts round its fragments.
pub fn flatten(stream: TokenStream) -> Vec<TokenTree> {
    let mut tokens = Vec::new();
    for token in stream {
        match token {
            TokenTree::Group(group) if group.delimiter() == Delimiter::None => {
                tokens.extend(flatten(group.stream()));
            }
            token => tokens.push(token),
        }
    }
    tokens
}

/// The word that says what kind of item this is.
pub fn item_keyword(item: &TokenStream) -> Option<Ident> {
    flatten(item.clone())
        .into_iter()
        .find_map(|token| match token {
            TokenTree::Ident(word) if word != "pub" && word != "unsafe" && word != "async" => {
                Some(word)
            }
            _ => None,
        })
}

pub fn is_word(token: &TokenTree, word: &str) -> bool {
    matches!(token, TokenTree::Ident(ident) if ident == word)
}

pub fn is_punct(token: &TokenTree, character: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == character)
}

pub fn is_group(token: &TokenTree, delimiter: Delimiter) -> bool {
    matches!(token, TokenTree::Group(group) if group.delimiter() == delimiter)
}

/// The type inside any parentheses, visible or not.
pub fn peel(ty: &Type) -> &Type {
    match ty {
        Type::Group(group) => peel(&group.elem),
        Type::Paren(paren) => peel(&paren.elem),
        ty => ty,
    }
}

pub fn last_segment(ty: &Type) -> Option<&PathSegment> {
    match peel(ty) {
        Type::Path(path) if path.qself.is_none() => path.path.segments.last(),
        _ => None,
    }
}

pub fn is_named(ty: &Type, name: &str) -> bool {
    last_segment(ty).is_some_and(|segment| segment.ident == name)
}

pub fn is_unit(ty: &Type) -> bool {
    matches!(peel(ty), Type::Tuple(tuple) if tuple.elems.is_empty())
}

/// The type argument at `index`, if `ty` is written `name<…>`.
pub fn argument<'a>(ty: &'a Type, name: &str, index: usize) -> Option<&'a Type> {
    let segment = last_segment(ty).filter(|segment| segment.ident == name)?;
    let PathArguments::AngleBracketed(arguments) = &segment.arguments else {
        return None;
    };
    match arguments.args.iter().nth(index)? {
        GenericArgument::Type(ty) => Some(ty),
        _ => None,
    }
}

/// The `T` of `Anything<T, …>`.
pub fn first_argument(ty: &Type) -> Option<&Type> {
    argument(ty, &last_segment(ty)?.ident.to_string(), 0)
}

/// The `T` of `&T`.
pub fn referent(ty: &Type) -> Option<&Type> {
    match peel(ty) {
        Type::Reference(reference) if reference.mutability.is_none() => Some(peel(&reference.elem)),
        _ => None,
    }
}

/// Whether `ty` has a lifetime that is left out, or that is one of the function's own.
pub fn borrows_per_call(ty: &Type, function: &Generics) -> bool {
    let is_per_call = |lifetime: &Lifetime| {
        lifetime.ident == "_" || function.lifetimes().any(|own| own.lifetime == *lifetime)
    };
    let borrows = |ty: &Type| borrows_per_call(ty, function);
    match peel(ty) {
        Type::Reference(reference) => {
            reference.lifetime.as_ref().is_none_or(is_per_call) || borrows(&reference.elem)
        }
        Type::Slice(slice) => borrows(&slice.elem),
        Type::Array(array) => borrows(&array.elem),
        Type::Tuple(tuple) => tuple.elems.iter().any(borrows),
        ty => match last_segment(ty).map(|segment| &segment.arguments) {
            Some(PathArguments::AngleBracketed(list)) => {
                list.args.iter().any(|argument| match argument {
                    GenericArgument::Lifetime(lifetime) => is_per_call(lifetime),
                    GenericArgument::Type(ty) => borrows(ty),
                    _ => false,
                })
            }
            _ => false,
        },
    }
}

pub fn text(tokens: impl ToTokens) -> String {
    tokens.into_token_stream().to_string()
}

/// Has errors in `tokens` point at the author's code, with no macro backtrace.
pub fn respan(tokens: TokenStream, at: Span) -> TokenStream {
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
