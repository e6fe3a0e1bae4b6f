//! Parses the annotated item, and splits an `impl` block into its items.
//!
//! Fields and function bodies are never parsed. That keeps builds quick, and leaves a half-typed one
//! to the compiler's own parser.

use proc_macro2::{Delimiter, Group, Ident, Span, TokenStream, TokenTree};
use quote::quote;
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream, Parser};
use syn::{Attribute, Generics, Signature, Token, Type, Visibility};

use super::attributes::{predicate, take_options};
use super::kind::Kind;
use super::mode::Mode;
use super::report::message;
use super::syntax::{flatten, is_punct, is_word, last_segment};

pub struct Struct {
    pub is_deprecated: bool,
    pub visibility: Visibility,
    pub name: Ident,
    pub generics: Generics,
}

impl Parse for Struct {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let attributes = input.call(Attribute::parse_outer)?;
        let visibility = input.parse()?;
        input.call(Ident::parse_any)?;
        let name = input.parse()?;
        let mut generics: Generics = input.parse()?;
        if input.peek(syn::token::Paren) {
            input.parse::<TokenTree>()?;
        }
        generics.where_clause = input.parse()?;
        input.parse::<TokenStream>()?;
        let is_deprecated = attributes
            .iter()
            .any(|attribute| attribute.path().is_ident("deprecated"));
        Ok(Self {
            is_deprecated,
            visibility,
            name,
            generics,
        })
    }
}

pub struct Block {
    pub mode: Mode,
    /// The whole block as it was written.
    pub source: TokenStream,
    /// Everything before the braces.
    pub header: TokenStream,
    pub braces: Span,
    /// The block's own `#[allow]`s, which cover generated code too.
    pub allows: Vec<Attribute>,
    pub generics: Generics,
    pub self_ty: Type,
    pub name: Ident,
    pub items: Vec<Item>,
}

pub enum Item {
    Function(Function),
    Other(Vec<TokenTree>),
}

pub struct Function {
    /// `None` for a helper.
    pub kind: Option<Kind>,
    /// The attributes that stay on the function.
    pub attributes: Vec<TokenTree>,
    /// What follows `resource` in each `#[resource…]` on the function.
    pub options: Vec<(Span, TokenStream)>,
    /// The predicate under which the function exists, if it has any `#[cfg]`.
    pub condition: Option<TokenStream>,
    pub name: Ident,
    /// From the visibility to the `where` clause.
    pub signature: TokenStream,
    pub body: Group,
}

impl Function {
    pub fn parse_signature(&self) -> syn::Result<(Visibility, Signature)> {
        let parser = |input: ParseStream<'_>| Ok((input.parse()?, input.parse()?));
        parser.parse2(self.signature.clone())
    }

    /// Whether the body calls the block's function of this name.
    pub fn calls(&self, name: &str) -> bool {
        let body: String = self.body.to_string().split_whitespace().collect();
        body.contains(&format!("self.{name}(")) || body.contains(&format!("Self::{name}("))
    }
}

impl Block {
    pub fn parse(mode: Mode, source: TokenStream) -> syn::Result<Self> {
        let mut tokens = flatten(source.clone());
        let Some(TokenTree::Group(braces)) = tokens.pop() else {
            return Err(syn::Error::new(
                Span::call_site(),
                "expected an `impl` block",
            ));
        };
        let header: TokenStream = tokens.into_iter().collect();
        let (mut allows, generics, self_ty) =
            (|input: ParseStream<'_>| parse_header(mode, input)).parse2(header.clone())?;
        allows.retain(|attribute| attribute.path().is_ident("allow"));
        let Some(segment) = last_segment(&self_ty) else {
            let help = "wrap this type in a struct, and write the handlers for that";
            let message = message("a resource must be a named type", help);
            return Err(syn::Error::new_spanned(self_ty, message));
        };
        Ok(Self {
            mode,
            source,
            header,
            braces: braces.span(),
            allows,
            generics,
            name: segment.ident.clone(),
            self_ty,
            items: split(mode, braces.stream()),
        })
    }

    pub fn type_name(&self) -> String {
        self.name.unraw().to_string()
    }

    pub fn functions(&self) -> impl Iterator<Item = &Function> {
        self.items.iter().filter_map(|item| match item {
            Item::Function(function) => Some(function),
            Item::Other(_) => None,
        })
    }

    /// The predicates of the conditional handlers, in order.
    pub fn conditions(&self) -> impl Iterator<Item = &TokenStream> {
        self.functions()
            .filter(|function| function.kind.is_some())
            .filter_map(|function| function.condition.as_ref())
    }
}

/// Turns `impl Resource for T` into `impl T`, and gives the trait's name as it was written.
pub fn without_trait(mode: Mode, item: &TokenStream) -> Option<(TokenTree, TokenStream)> {
    let mut tokens = flatten(item.clone());
    let at = tokens
        .windows(2)
        .position(|pair| is_word(&pair[0], mode.trait_name()) && is_word(&pair[1], "for"))?;
    let in_path = |token: &&TokenTree| {
        is_punct(token, ':') || (matches!(token, TokenTree::Ident(_)) && !is_word(token, "impl"))
    };
    let start = at - tokens[..at].iter().rev().take_while(in_path).count();
    let name = tokens[at].clone();
    tokens.drain(start..at + 2);
    Some((name, tokens.into_iter().collect()))
}

fn parse_header(
    mode: Mode,
    input: ParseStream<'_>,
) -> syn::Result<(Vec<Attribute>, Generics, Type)> {
    let attributes = input.call(Attribute::parse_outer)?;
    input.parse::<Option<Token![unsafe]>>()?;
    input.parse::<Token![impl]>()?;
    let mut generics: Generics = input.parse()?;
    let self_ty: Type = input.parse()?;
    if input.peek(Token![for]) {
        let (attribute, implemented) = (mode.attribute(), mode.trait_name());
        let message = message(
            format!("`#[{attribute}]` can't go on a trait's `impl` block"),
            format!(
                "write the handlers in a plain `impl` block; the attribute implements `{implemented}` from them"
            ),
        );
        return Err(syn::Error::new_spanned(self_ty, message));
    }
    generics.where_clause = input.parse()?;
    Ok((attributes, generics, self_ty))
}

fn split(mode: Mode, stream: TokenStream) -> Vec<Item> {
    let tokens: Vec<_> = stream.into_iter().collect();
    let mut items = Vec::new();
    let mut start = 0;
    for (index, token) in tokens.iter().enumerate() {
        let next = tokens.get(index + 1);
        if next.is_none_or(|next| ends_item(token, next)) {
            let item = &tokens[start..=index];
            items.push(
                function(mode, item).map_or_else(|| Item::Other(item.to_vec()), Item::Function),
            );
            start = index + 1;
        }
    }
    items
}

fn ends_item(token: &TokenTree, next: &TokenTree) -> bool {
    match token {
        TokenTree::Group(group) if group.delimiter() == Delimiter::None => flatten(group.stream())
            .last()
            .is_some_and(|last| ends_item(last, next)),
        // Braces before `>` or `,` are a const generic argument.
        TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => {
            !is_punct(next, '>') && !is_punct(next, ',')
        }
        token => is_punct(token, ';'),
    }
}

fn function(mode: Mode, item: &[TokenTree]) -> Option<Function> {
    let tokens = match item {
        [TokenTree::Group(fragment)] if fragment.delimiter() == Delimiter::None => {
            return function(mode, &fragment.stream().into_iter().collect::<Vec<_>>());
        }
        tokens => tokens,
    };
    let (last, mut rest) = tokens.split_last()?;
    let body = match flatten(last.clone().into()).as_slice() {
        [TokenTree::Group(body)] if body.delimiter() == Delimiter::Brace => body.clone(),
        _ => return None,
    };

    let (mut attributes, mut options, mut predicates) = (Vec::new(), Vec::new(), Vec::new());
    loop {
        match rest {
            [pound, bang, brackets, after @ ..] if is_punct(pound, '#') && is_punct(bang, '!') => {
                attributes.extend([pound, bang, brackets].map(Clone::clone));
                rest = after;
            }
            [pound, TokenTree::Group(brackets), after @ ..] if is_punct(pound, '#') => {
                let (ours, remains) = take_options(mode, brackets);
                options.extend(
                    ours.into_iter()
                        .map(|arguments| (brackets.span(), arguments)),
                );
                if let Some(brackets) = remains {
                    predicates.extend(predicate(&flatten(brackets.stream())));
                    attributes.extend([pound.clone(), brackets.into()]);
                }
                rest = after;
            }
            _ => break,
        }
    }

    let signature: TokenStream = rest.iter().cloned().collect();
    let name = flatten(signature.clone())
        .windows(2)
        .find_map(|pair| match pair {
            [keyword, TokenTree::Ident(name)] if is_word(keyword, "fn") => Some(name.clone()),
            _ => None,
        })?;
    let condition = (!predicates.is_empty()).then(|| quote!(all(#(#predicates),*)));
    Some(Function {
        kind: mode.handler(&name.unraw().to_string()),
        attributes,
        options,
        condition,
        name,
        signature,
        body,
    })
}
