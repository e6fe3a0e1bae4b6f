//! Reads the other attributes on an item: further `#[resource]`s, and `#[cfg]`s.

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use quote::quote;

use super::body::Lint;
use super::mode::Mode;
use super::syntax::{flatten, is_group, is_punct, is_word};

/// Moves the settings of any further `#[resource(…)]` on the item into `arguments`.
pub fn merge_stacked(
    mode: Mode,
    mut arguments: TokenStream,
    item: TokenStream,
) -> (TokenStream, TokenStream) {
    let tokens = flatten(item.clone());
    let (mut rest, mut kept, mut merged) = (tokens.as_slice(), Vec::new(), false);
    while let [pound, attribute @ TokenTree::Group(brackets), after @ ..] = rest
        && is_punct(pound, '#')
    {
        let meta = flatten(brackets.stream());
        // Another crate may have an attribute of this name.
        let is_ours = meta.len() <= 2
            || meta
                .iter()
                .any(|token| token.to_string().starts_with("crudline"));
        if let Some(more) = arguments_of(mode, &meta).filter(|_| is_ours) {
            let last = arguments.clone().into_iter().last();
            if last.is_some_and(|last| !is_punct(&last, ',')) {
                arguments.extend(quote!(,));
            }
            arguments.extend(more);
            merged = true;
        } else {
            kept.extend([pound, attribute]);
        }
        rest = after;
    }
    if merged {
        (arguments, kept.into_iter().chain(rest).cloned().collect())
    } else {
        (arguments, item)
    }
}

/// Splits a handler's attribute into the arguments of each `resource(…)` in it, and what remains.
///
/// One inside `cfg_attr` counts in every build. It can only allow a check, so at worst that is a miss.
pub fn take_options(mode: Mode, brackets: &Group) -> (Vec<TokenStream>, Option<Group>) {
    let meta = flatten(brackets.stream());
    if let Some(arguments) = options(mode, &meta) {
        return (vec![arguments], None);
    }
    if let [name, TokenTree::Group(list)] = meta.as_slice()
        && is_word(name, "cfg_attr")
    {
        let arguments = flatten(list.stream());
        let parts = arguments.split(|token| is_punct(token, ','));
        let (ours, others): (Vec<_>, Vec<_>) = parts
            .filter(|part| !part.is_empty())
            .enumerate()
            .partition(|(index, part)| *index > 0 && options(mode, part).is_some());
        if !ours.is_empty() {
            let remains = (others.len() > 1).then(|| {
                let others = others.iter().map(|(_, part)| quote!(#(#part)*));
                Group::new(Delimiter::Bracket, quote!(#name(#(#others),*)))
            });
            return (
                ours.iter()
                    .filter_map(|(_, part)| options(mode, part))
                    .collect(),
                remains,
            );
        }
    }
    (Vec::new(), Some(brackets.clone()))
}

/// Imported under another name, the attribute is known by the checks that it allows.
fn options(mode: Mode, meta: &[TokenTree]) -> Option<TokenStream> {
    let allows_checks = |arguments: &Group| match flatten(arguments.stream()).as_slice() {
        [allow, TokenTree::Group(names)] if is_word(allow, "allow") => {
            let first = names.stream().into_iter().next();
            first.is_some_and(|name| Lint::ALL.iter().any(|lint| is_word(&name, lint.name())))
        }
        _ => false,
    };
    match meta {
        [.., TokenTree::Group(arguments)] if allows_checks(arguments) => Some(arguments.stream()),
        _ => arguments_of(mode, meta),
    }
}

fn arguments_of(mode: Mode, meta: &[TokenTree]) -> Option<TokenStream> {
    match meta {
        [.., name, TokenTree::Group(arguments)] if is_word(name, mode.attribute()) => {
            Some(arguments.stream())
        }
        [name] if is_word(name, mode.attribute()) => Some(TokenStream::new()),
        _ => None,
    }
}

/// The predicate under which an item with this attribute exists, unless it always does.
pub fn predicate(meta: &[TokenTree]) -> Option<TokenStream> {
    let [name, list @ TokenTree::Group(arguments)] = meta else {
        return None;
    };
    if !is_group(list, Delimiter::Parenthesis) {
        None
    } else if is_word(name, "cfg") {
        let arguments = arguments.stream();
        Some(quote!(all(#arguments)))
    } else if is_word(name, "cfg_attr") {
        let arguments = flatten(arguments.stream());
        let mut parts = arguments.split(|token| is_punct(token, ','));
        let applies = parts.next()?;
        let inner: Vec<_> = parts.filter_map(predicate).collect();
        (!inner.is_empty()).then(|| quote!(any(not(#(#applies)*), all(#(#inner),*))))
    } else {
        None
    }
}
