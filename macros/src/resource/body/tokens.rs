//! Finds where a piece of a body ends, without parsing it.

use proc_macro2::{Delimiter, Group, TokenTree};

use crate::resource::syntax::{flatten, is_group, is_punct, is_word};

pub fn is_any(token: &TokenTree, words: &[&str]) -> bool {
    matches!(token, TokenTree::Ident(word) if words.contains(&word.to_string().as_str()))
}

pub fn ends_item(token: &TokenTree) -> bool {
    is_punct(token, ';') || is_punct(token, ',') || is_word(token, "else")
}

/// Whether a statement that starts with this token needs no semicolon.
pub fn starts_braces(token: &TokenTree) -> bool {
    is_group(token, Delimiter::Brace) || is_any(token, &["if", "match", "loop", "while", "for"])
}

pub fn is_result_pattern(pattern: &[TokenTree]) -> bool {
    (pattern.iter()).any(|token| is_any(token, &["Ok", "Err", "Result"]))
}

/// The braces that follow `async`, and what follows them. `None` for an `async` closure or function.
pub fn async_block(tokens: &[TokenTree]) -> Option<(&Group, &[TokenTree])> {
    match tokens {
        [TokenTree::Group(braces), rest @ ..] => Some((braces, rest)),
        [keyword, TokenTree::Group(braces), rest @ ..] if is_word(keyword, "move") => {
            Some((braces, rest))
        }
        _ => None,
    }
}

/// How many tokens a `let` has before its `=`, not counting one in `1..=2` or `<Item = u8>`.
pub fn pattern_length(tokens: &[TokenTree]) -> usize {
    let mut at = 0;
    while let Some(token) = tokens.get(at) {
        let is_range = at > 0 && is_punct(&tokens[at - 1], '.');
        if is_punct(token, ';') || (is_punct(token, '=') && !is_range) {
            break;
        }
        at += generics_length(&tokens[at..]).max(1);
    }
    at
}

/// How many tokens the `<…>` at the start of `tokens` has, or 0 if there is none.
fn generics_length(tokens: &[TokenTree]) -> usize {
    let mut depth = 0;
    for (at, token) in tokens.iter().enumerate() {
        if is_punct(token, '<') {
            depth += 1;
        } else if depth == 0 {
            return 0;
        } else if is_punct(token, '>') && !is_punct(&tokens[at - 1], '-') {
            depth -= 1;
        }
        if depth == 0 {
            return at + 1;
        }
    }
    tokens.len()
}

/// What follows `#`. A `#[cfg]` takes its statement with it.
pub fn skip_attribute(tokens: &[TokenTree]) -> &[TokenTree] {
    let [TokenTree::Group(brackets), rest @ ..] = tokens else {
        return tokens;
    };
    let name = flatten(brackets.stream()).into_iter().next();
    match rest {
        _ if !name.is_some_and(|name| is_word(&name, "cfg")) => rest,
        [first, ..] if starts_braces(first) => skip_item(rest),
        _ => skip_past(rest, |token| is_punct(token, ';')),
    }
}

pub fn skip_item(tokens: &[TokenTree]) -> &[TokenTree] {
    skip_past(tokens, |token| {
        is_group(token, Delimiter::Brace) || is_punct(token, ';')
    })
}

pub fn skip_past(tokens: &[TokenTree], is_end: impl Fn(&TokenTree) -> bool) -> &[TokenTree] {
    let end = tokens.iter().position(is_end);
    end.map_or(&[], |at| &tokens[at + 1..])
}

/// The parentheses of a call, and what follows them.
pub fn arguments(tokens: &[TokenTree]) -> Option<(&Group, &[TokenTree])> {
    match skip_turbofish(tokens) {
        [TokenTree::Group(list), rest @ ..] if list.delimiter() == Delimiter::Parenthesis => {
            Some((list, rest))
        }
        _ => None,
    }
}

pub fn skip_turbofish(tokens: &[TokenTree]) -> &[TokenTree] {
    match tokens {
        [one, two, rest @ ..] if is_punct(one, ':') && is_punct(two, ':') => {
            match generics_length(rest) {
                0 => tokens,
                length => &rest[length..],
            }
        }
        _ => tokens,
    }
}
