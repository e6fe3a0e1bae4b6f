//! Collects mistakes, so that one compile shows them all.

use std::fmt::Display;

use proc_macro2::{Span, TokenStream};
use quote::ToTokens;

#[derive(Default)]
pub struct Report(Vec<syn::Error>);

impl Report {
    pub fn at(&mut self, span: Span, problem: impl Display, help: impl Display) {
        self.push(syn::Error::new(span, message(problem, help)));
    }

    /// Underlines all of `tokens`, which a single span can't do on a stable compiler.
    pub fn over(&mut self, tokens: impl ToTokens, problem: impl Display, help: impl Display) {
        self.push(syn::Error::new_spanned(tokens, message(problem, help)));
    }

    pub fn push(&mut self, error: syn::Error) {
        self.0.push(error);
    }

    /// Takes only the first of `others`, with `note` added to its message.
    pub fn first_of(&mut self, others: Self, note: &str) {
        if let Some(first) = others.0.first() {
            // The tokens of a compile error start and end where its underline does.
            let underlined = first.to_compile_error();
            self.push(syn::Error::new_spanned(
                underlined,
                format!("{first}{note}"),
            ));
        }
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn take_last(&mut self) -> Option<TokenStream> {
        self.0.pop().map(syn::Error::into_compile_error)
    }
}

impl ToTokens for Report {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        tokens.extend(self.0.iter().map(syn::Error::to_compile_error));
    }
}

pub fn message(problem: impl Display, help: impl Display) -> String {
    format!("{problem}\nhelp: {help}")
}

/// Whether `typed` is a slip of the fingers away from `intended`.
pub fn is_typo(typed: &str, intended: &str) -> bool {
    strsim::osa_distance(&typed.to_lowercase(), intended) <= (intended.len() / 4).max(1)
}

/// "`a`, `b` or `c`"
pub fn one_of(names: &[&str]) -> String {
    match names {
        [] => String::new(),
        [only] => format!("`{only}`"),
        [others @ .., last] => format!("`{}` or `{last}`", others.join("`, `")),
    }
}
