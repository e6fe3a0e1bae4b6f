//! What `#[schema(…)]`, its synonym `#[terraform(…)]`, and doc comments say.

use darling::util::Flag;
use darling::{FromAttributes, FromDeriveInput, FromMeta};
use syn::spanned::Spanned;
use syn::{Attribute, Expr, ExprLit, Ident, Lit, LitStr, Meta, Path, parse_quote};

use super::mistake;
use super::relations::Names;
use super::rules::Rules;

#[derive(FromDeriveInput)]
#[darling(attributes(schema, terraform))]
pub(super) struct Container {
    #[darling(rename = "crate")]
    pub root: Option<Path>,
    pub version: Option<darling::util::SpannedValue<u32>>,
    pub upgrade: Option<Path>,
    pub text: Flag,
    pub id: Option<LitStr>,
    pub deprecated: Option<Advice>,
    pub replace_failed: Flag,
    pub disposable: Flag,
    #[darling(multiple)]
    pub exactly_one_of: Vec<Names>,
    #[darling(multiple)]
    pub at_least_one_of: Vec<Names>,
    #[darling(flatten)]
    pub rules: Rules,
}

impl Container {
    /// The options that are set and that only a struct with named fields can have.
    pub fn struct_options(&self) -> impl Iterator<Item = Ident> {
        let groups = self.exactly_one_of.iter().chain(&self.at_least_one_of);
        let deprecated = self
            .deprecated
            .iter()
            .map(|advice| Ident::new("deprecated", advice.0.span()));
        let flags = [
            ("replace_failed", self.replace_failed),
            ("disposable", self.disposable),
        ];
        let flags = (flags.into_iter())
            .filter(|(_, flag)| flag.is_present())
            .map(|(name, flag)| Ident::new(name, flag.span()));
        groups
            .map(|names| names.option.clone())
            .chain(deprecated)
            .chain(self.id.iter().map(|id| Ident::new("id", id.span())))
            .chain(flags)
    }
}

#[derive(FromAttributes)]
#[darling(attributes(schema, terraform))]
pub(super) struct FieldOptions {
    pub rename: Option<LitStr>,
    pub default: Option<DefaultValue>,
    pub same: Option<Expr>,
    pub replace_if: Option<Expr>,
    pub deprecated: Option<Advice>,
    pub env: Option<Variables>,
    #[darling(multiple)]
    pub requires: Vec<Names>,
    #[darling(multiple)]
    pub conflicts_with: Vec<Names>,
    #[darling(flatten)]
    pub rules: Rules,
    pub skip: Flag,
    pub replace: Flag,
    pub sensitive: Flag,
    pub computed: Flag,
    pub stable: Flag,
    pub keep: Flag,
    pub block: Flag,
    pub as_list: Flag,
    pub result: Flag,
    pub unreported: Flag,
    pub create_only: Flag,
    pub never_sent: Flag,
    pub deletion_protection: Flag,
    pub in_place: Flag,
    pub write_only: Option<super::write_only::WriteOnly>,
}

impl FieldOptions {
    /// The options that are set and that only an argument can act on.
    pub fn for_arguments(&self) -> impl Iterator<Item = Ident> {
        let relations = self.requires.iter().chain(&self.conflicts_with);
        (self.rules.names())
            .chain(relations.map(|names| names.option.clone()))
            .chain(
                self.replace_if
                    .iter()
                    .map(|function| Ident::new("replace_if", function.span())),
            )
            .chain(
                self.env
                    .iter()
                    .map(|names| Ident::new("env", names.0[0].span())),
            )
    }

    /// The options that are set and that only an attribute can act on.
    pub fn for_attributes(&self) -> impl Iterator<Item = Ident> {
        (self.flags().chain(self.for_arguments()))
            .chain(
                self.same
                    .iter()
                    .map(|function| Ident::new("same", function.span())),
            )
            .chain(
                self.deprecated
                    .iter()
                    .map(|advice| Ident::new("deprecated", advice.0.span())),
            )
    }

    /// The flags that are set, each named as its builder method is.
    pub fn flags(&self) -> impl Iterator<Item = Ident> {
        [
            ("replace", self.replace),
            ("sensitive", self.sensitive),
            ("computed", self.computed),
            ("stable", self.stable),
            ("keep", self.keep),
            ("block", self.block),
            ("as_list", self.as_list),
            ("result", self.result),
            ("unreported", self.unreported),
            ("create_only", self.create_only),
            ("never_sent", self.never_sent),
            ("deletion_protection", self.deletion_protection),
        ]
        .into_iter()
        .filter(|(_, flag)| flag.is_present())
        .map(|(name, flag)| Ident::new(name, flag.span()))
    }
}

/// What a deprecation tells users to do.
pub(super) struct Advice(pub LitStr);

impl FromMeta for Advice {
    fn from_meta(meta: &Meta) -> darling::Result<Self> {
        match LitStr::from_meta(meta) {
            Ok(advice) if !advice.value().trim().is_empty() => Ok(Self(advice)),
            _ => Err(mistake(
                meta,
                "say what to do instead, as in `deprecated = \"Use size_gb.\"`",
            )),
        }
    }
}

/// One or more names of environment variables.
pub(super) struct Variables(pub Vec<LitStr>);

impl FromMeta for Variables {
    fn from_meta(meta: &Meta) -> darling::Result<Self> {
        let names = LitStr::from_meta(meta)
            .map(|name| vec![name])
            .or_else(|_| Vec::<LitStr>::from_meta(meta));
        let is_valid = |name: &LitStr| {
            let name = name.value();
            !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        };
        match names {
            Ok(names) if !names.is_empty() && names.iter().all(is_valid) => Ok(Self(names)),
            _ => Err(mistake(
                meta,
                "name a variable, as in `env = \"ACME_TOKEN\"`, or several in `[…]`",
            )),
        }
    }
}

/// An expression of the field's type.
pub(super) struct DefaultValue(pub Expr);

impl FromMeta for DefaultValue {
    fn from_word() -> darling::Result<Self> {
        Ok(Self(parse_quote!(::core::default::Default::default())))
    }

    fn from_expr(expr: &Expr) -> darling::Result<Self> {
        Ok(Self(match expr {
            Expr::Lit(ExprLit {
                lit: Lit::Str(text),
                ..
            }) => {
                syn::parse_quote_spanned!(text.span()=> ::core::convert::From::from(#text))
            }
            _ => expr.clone(),
        }))
    }
}

#[derive(FromAttributes)]
#[darling(attributes(schema, terraform))]
pub(super) struct VariantOptions {
    pub rename: Option<LitStr>,
}

/// The doc comment, without the space that follows each `///`.
pub(crate) fn description(attributes: &[Attribute]) -> String {
    let lines = attributes
        .iter()
        .filter_map(|attribute| match &attribute.meta {
            Meta::NameValue(doc) if doc.path.is_ident("doc") => match &doc.value {
                Expr::Lit(ExprLit {
                    lit: Lit::Str(text),
                    ..
                }) => Some(text.value()),
                _ => None,
            },
            _ => None,
        });
    let lines: Vec<_> = lines
        .map(|line| line.strip_prefix(' ').unwrap_or(&line).to_owned())
        .collect();
    lines.join("\n").trim().to_owned()
}

/// `T` for an `Option<T>`, and any other type as it is.
pub(super) fn without_option(ty: &syn::Type) -> &syn::Type {
    if let syn::Type::Group(group) = ty {
        return without_option(&group.elem);
    }
    if let syn::Type::Path(path) = ty
        && let Some(last) = path.path.segments.last()
        && last.ident == "Option"
        && let syn::PathArguments::AngleBracketed(generics) = &last.arguments
        && let Some(syn::GenericArgument::Type(inner)) = generics.args.first()
    {
        return inner;
    }
    ty
}
