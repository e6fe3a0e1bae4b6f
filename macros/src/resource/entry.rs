//! The keys of the attribute, and the values that they take.

use std::time::Duration;

use crudline_duration::parse_timeout;
use darling::FromMeta;
use darling::ast::NestedMeta;
use proc_macro2::{Span, TokenStream};
use quote::ToTokens;
use syn::spanned::Spanned;
use syn::{Expr, Meta};

use super::mode::Mode;
use super::report::{Report, is_typo, one_of};
use super::syntax::text;

/// Each key, with an example of its use.
pub type Keys = [(&'static str, &'static str)];

pub const TOP_LEVEL: &Keys = &[
    ("timeouts", r#"timeouts(create = "20m")"#),
    ("attempt", r#"attempt = "30s""#),
    ("consistency", r#"consistency = "30s""#),
    ("grace", r#"grace = "5s""#),
    ("confirm", "confirm = 2"),
    ("backoff", r#"backoff(min = "250ms", max = "30s")"#),
    ("poll", r#"poll(min = "200ms", max = "15s")"#),
    ("expect", r#"expect(create = "8m")"#),
    ("batch", "batch = 50"),
    ("idempotent_create", "idempotent_create"),
    ("settled", "settled = crudline_schema::settled"),
    ("retain", "retain"),
    ("crate", "crate = ::crudline"),
];
pub const TIMEOUTS: &Keys = &[
    ("create", r#"create = "20m""#),
    ("read", r#"read = "5m""#),
    ("update", r#"update = "20m""#),
    ("delete", r#"delete = "20m""#),
    ("default", r#"default = "20m""#),
];
pub const EXPECT: &Keys = &[
    ("create", r#"create = "8m""#),
    ("update", r#"update = "2m""#),
    ("delete", r#"delete = "2m""#),
];
pub const IDEMPOTENT: &Keys = &[("within", r#"within = "24h""#), ("keyless", "keyless")];
pub const BACKOFF: &Keys = &[("min", r#"min = "250ms""#), ("max", r#"max = "30s""#)];
pub const POLL: &Keys = &[
    ("min", r#"min = "200ms""#),
    ("max", r#"max = "15s""#),
    ("factor", "factor = 0.75"),
];
pub const EPHEMERAL: &Keys = &[
    ("timeouts", r#"timeouts(open = "5m")"#),
    ("attempt", r#"attempt = "30s""#),
    ("consistency", r#"consistency = "30s""#),
    ("grace", r#"grace = "30s""#),
    ("backoff", r#"backoff(min = "250ms", max = "30s")"#),
    ("idempotent_open", "idempotent_open"),
    ("crate", "crate = ::crudline_terraform"),
];
pub const EPHEMERAL_TIMEOUTS: &Keys = &[
    ("open", r#"open = "5m""#),
    ("renew", r#"renew = "5m""#),
    ("close", r#"close = "1m""#),
    ("default", r#"default = "5m""#),
];
pub const IDEMPOTENT_OPEN: &Keys = &[("keyless", "keyless")];

/// A duration, and where its key is.
#[derive(Clone, Copy)]
pub struct Limit {
    pub key: Span,
    pub duration: Duration,
}

pub struct Entry {
    pub key: &'static str,
    example: &'static str,
    /// The key is only what was probably meant, and the mistake has been reported.
    pub is_misspelt: bool,
    pub meta: Meta,
}

/// The entries of one list. `None` if it isn't a list at all.
pub fn entries(
    tokens: TokenStream,
    noun: &str,
    keys: &Keys,
    report: &mut Report,
) -> Option<Vec<Entry>> {
    let example = keys.first().map_or("", |(_, example)| example);
    let help = || format!("separate settings with commas, and write each like `{example}`");
    let items = NestedMeta::parse_meta_list(tokens)
        .map_err(|error| report.at(error.span(), error, help()))
        .ok()?;

    let mut entries = Vec::<Entry>::new();
    for item in items {
        let NestedMeta::Meta(meta) = item else {
            report.over(
                item,
                format!("expected the name of a {noun}"),
                format!("write it like `{example}`"),
            );
            continue;
        };
        let typed = text(meta.path()).replace("r#", "");
        if let Some(&(key, example)) = keys.iter().find(|(key, _)| *key == typed) {
            if entries
                .iter()
                .any(|entry| entry.key == key && !entry.is_misspelt)
            {
                report.over(
                    meta.path(),
                    format!("`{key}` is set twice"),
                    "keep only one",
                );
            } else {
                entries.push(Entry {
                    key,
                    example,
                    is_misspelt: false,
                    meta,
                });
            }
        } else {
            let meant = keys.iter().find(|(key, _)| resembles(&typed, key));
            report.over(
                meta.path(),
                format!("unknown {noun} `{typed}`"),
                unknown_key_help(&typed, meant, keys),
            );
            entries.extend(meant.map(|&(key, example)| Entry {
                key,
                example,
                is_misspelt: true,
                meta,
            }));
        }
    }
    Some(entries)
}

fn resembles(typed: &str, key: &str) -> bool {
    match Mode::Managed.timed().iter().find(|kind| kind.name() == key) {
        Some(kind) => kind.resembles(typed),
        // `create` is one letter from `crate`, but far more likely a misplaced timeout.
        None => {
            typed != "create"
                && (is_typo(typed, key) || (typed.len() > 3 && key.starts_with(typed)))
        }
    }
}

fn unknown_key_help(typed: &str, meant: Option<&(&str, &str)>, keys: &Keys) -> String {
    let find = |keys: &Keys, typed: &str| {
        keys.iter()
            .find(|(key, _)| *key == typed)
            .map(|(_, example)| *example)
    };
    let expected = || one_of(&keys.iter().map(|(key, _)| *key).collect::<Vec<_>>());
    if let Some((key, _)) = meant {
        format!("did you mean `{key}`?")
    } else if ![TOP_LEVEL, TIMEOUTS, EXPECT, IDEMPOTENT, BACKOFF, POLL].contains(&keys) {
        // The list is `#[ephemeral]`'s, which the advice below doesn't fit.
        format!("expected {}", expected())
    } else if let Some(example) = find(IDEMPOTENT, typed) {
        format!("it goes inside `idempotent_create`: `idempotent_create({example})`")
    } else if keys != EXPECT
        && let Some(example) = find(TIMEOUTS, typed.trim_end_matches("_timeout"))
    {
        format!("a timeout goes inside `timeouts`: `timeouts({example})`")
    } else if let Some(example) = find(TOP_LEVEL, typed) {
        format!("it goes outside these parentheses: `#[resource({example})]`")
    } else {
        format!("expected {}", expected())
    }
}

impl Entry {
    pub fn nested(&self, noun: &str, keys: &Keys, report: &mut Report) -> Vec<Self> {
        let Meta::List(list) = &self.meta else {
            report.over(
                &self.meta,
                format!("`{}` takes a list", self.key),
                self.help(),
            );
            return Vec::new();
        };
        let mut entries = entries(list.tokens.clone(), noun, keys, report).unwrap_or_default();
        entries.retain(|entry| !entry.is_misspelt);
        entries
    }

    pub fn limit(&self, report: &mut Report) -> Option<Limit> {
        let typed: String = self.value("a duration in quotes", |_| true, report)?;
        match parse_timeout(&typed) {
            Ok(duration) => Some(Limit {
                key: self.meta.path().span(),
                duration,
            }),
            Err(error) => {
                report.push(syn::Error::new_spanned(self.value_tokens(), error));
                None
            }
        }
    }

    pub fn limit_or_zero(&self, report: &mut Report) -> Option<Limit> {
        match String::from_meta(&self.meta).as_deref() {
            Ok("0" | "0s" | "0ms" | "0m") => Some(Limit {
                key: self.meta.path().span(),
                duration: Duration::ZERO,
            }),
            _ => self.limit(report),
        }
    }

    pub fn flag(&self, report: &mut Report) -> Option<bool> {
        self.value(
            "written alone, or set to `true` or `false`",
            |_| true,
            report,
        )
    }

    pub fn factor(&self, report: &mut Report) -> Option<f64> {
        match u32::from_meta(&self.meta) {
            Ok(whole) if whole > 0 => Some(whole.into()),
            _ => self.value(
                "a number above zero",
                |factor: &f64| factor.is_finite() && *factor > 0.0,
                report,
            ),
        }
    }

    pub fn value<T: FromMeta>(
        &self,
        wanted: &str,
        is_valid: fn(&T) -> bool,
        report: &mut Report,
    ) -> Option<T> {
        let value = T::from_meta(&self.meta).ok().filter(is_valid);
        if value.is_none() {
            report.over(
                self.value_tokens(),
                format!("`{}` must be {wanted}", self.key),
                self.help(),
            );
        }
        value
    }

    fn value_tokens(&self) -> TokenStream {
        match &self.meta {
            Meta::NameValue(pair) => match &pair.value {
                Expr::Group(fragment) => fragment.expr.to_token_stream(),
                value => value.to_token_stream(),
            },
            meta => meta.to_token_stream(),
        }
    }

    fn help(&self) -> String {
        format!("write it like `{}`", self.example)
    }
}
