//! Finds what a handler does with one of its parameters, there and in the helpers that it gives it to.

use std::collections::HashSet;

use proc_macro2::{Group, Ident, TokenTree};

use super::allow::Lint;
use super::functions::Functions;
use super::names;
use super::tokens::arguments;
use crate::resource::syntax::{flatten, is_punct, is_word};

#[derive(Default)]
pub struct Uses {
    /// The methods that are called on it.
    pub methods: Vec<Ident>,
    /// It goes somewhere out of sight, or the code that will use it is still a `todo!()`.
    pub escapes: bool,
}

/// A helper that allows `lint` counts as out of sight. Logging the parameter is no use of it.
pub fn of(
    functions: &Functions<'_>,
    handler: usize,
    parameter: Option<&Ident>,
    lint: Lint,
) -> Uses {
    let mut search = Search {
        functions,
        lint,
        visited: HashSet::new(),
        uses: Uses::default(),
    };
    search.function(
        handler,
        &parameter.map(Ident::to_string).unwrap_or_default(),
    );
    search.uses
}

struct Search<'a> {
    functions: &'a Functions<'a>,
    lint: Lint,
    visited: HashSet<(usize, String)>,
    uses: Uses,
}

impl Search<'_> {
    fn function(&mut self, function: usize, name: &str) {
        if self.functions.allows(function, self.lint) {
            self.uses.escapes = true;
        } else if self.visited.insert((function, name.to_owned())) {
            self.tokens(&flatten(self.functions.get(function).body.stream()), name);
        }
    }

    fn tokens(&mut self, mut rest: &[TokenTree], name: &str) {
        while let [token, after @ ..] = rest {
            if let Some((helper, list, after)) = self.helper_call(rest) {
                self.helper(helper, list, name);
                rest = after;
                continue;
            }
            rest = match (token, after) {
                (TokenTree::Ident(keyword), [blank, _, value, end, after @ ..])
                    if keyword == "let"
                        && is_word(blank, "_")
                        && is_word(value, name)
                        && is_punct(end, ';') =>
                {
                    after
                }
                (TokenTree::Ident(called), [bang, TokenTree::Group(list), after @ ..])
                    if is_punct(bang, '!') =>
                {
                    self.uses.escapes |= names::is_stub(&called.to_string());
                    if !names::logs(&called.to_string()) {
                        self.tokens(&flatten(list.stream()), name);
                    }
                    after
                }
                (TokenTree::Ident(word), _) if word == name => {
                    match after {
                        [dot, TokenTree::Ident(method), ..] if is_punct(dot, '.') => {
                            self.uses.methods.push(method.clone());
                        }
                        _ => self.uses.escapes = true,
                    }
                    after
                }
                (TokenTree::Literal(literal), _) if !name.is_empty() => {
                    let text = literal.to_string();
                    let is_formatted = ['}', ':']
                        .iter()
                        .any(|end| text.contains(&format!("{{{name}{end}")));
                    self.uses.escapes |= is_formatted;
                    after
                }
                (TokenTree::Group(group), _) => {
                    self.tokens(&flatten(group.stream()), name);
                    after
                }
                _ => after,
            };
        }
    }

    /// The helper that `tokens` start by calling as a method, its arguments, and what follows.
    fn helper_call<'t>(
        &self,
        tokens: &'t [TokenTree],
    ) -> Option<(usize, &'t Group, &'t [TokenTree])> {
        let (name, after) = match tokens {
            [receiver, dot, TokenTree::Ident(name), after @ ..]
                if is_word(receiver, "self") && is_punct(dot, '.') =>
            {
                (name, after)
            }
            [
                TokenTree::Ident(ty),
                colon,
                _,
                TokenTree::Ident(name),
                after @ ..,
            ] if is_punct(colon, ':') && self.functions.is_own_type(&ty.to_string()) => {
                (name, after)
            }
            _ => return None,
        };
        let (list, after) = arguments(after)?;
        Some((self.functions.named(name)?, list, after))
    }

    fn helper(&mut self, helper: usize, list: &Group, name: &str) {
        let tokens = flatten(list.stream());
        let given: Vec<_> = (tokens.split(|token| is_punct(token, ',')))
            .filter(|argument| !argument.is_empty())
            .collect();
        let parameters = &self.functions.header(helper).parameters;
        // A comma may also be a closure's or a type's, and then positions prove nothing.
        if given.len() != parameters.len() {
            return self.tokens(&tokens, name);
        }
        for (argument, parameter) in given.into_iter().zip(parameters) {
            match argument {
                [only] if is_word(only, name) => {
                    self.function(helper, parameter.as_deref().unwrap_or_default());
                }
                _ => self.tokens(argument, name),
            }
        }
    }
}
