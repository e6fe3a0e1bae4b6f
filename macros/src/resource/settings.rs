//! Parses the attribute's arguments.

use std::time::Duration;

use darling::FromMeta;
use darling::ast::NestedMeta;
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::spanned::Spanned;
use syn::{Expr, Meta, Path};

use super::handler::Kind;
use super::report::{Report, is_typo, one_of};
use super::syntax::text;
use crate::duration::parse_timeout;

/// Each key, with an example of its use.
type Keys = [(&'static str, &'static str)];

const TOP_LEVEL: &Keys = &[
    ("timeouts", r#"timeouts(create = "20m")"#),
    ("attempt", r#"attempt = "30s""#),
    ("consistency", r#"consistency = "30s""#),
    ("grace", r#"grace = "5s""#),
    ("confirm", "confirm = 2"),
    ("backoff", r#"backoff(min = "250ms", max = "30s")"#),
    ("poll", r#"poll(min = "200ms", max = "15s")"#),
    ("idempotent_create", "idempotent_create"),
    ("retain", "retain"),
    ("crate", "crate = ::crudline"),
];
const TIMEOUTS: &Keys = &[
    ("create", r#"create = "20m""#),
    ("read", r#"read = "5m""#),
    ("update", r#"update = "20m""#),
    ("delete", r#"delete = "20m""#),
    ("default", r#"default = "20m""#),
];
const BACKOFF: &Keys = &[("min", r#"min = "250ms""#), ("max", r#"max = "30s""#)];
const POLL: &Keys = &[
    ("min", r#"min = "200ms""#),
    ("max", r#"max = "15s""#),
    ("factor", "factor = 0.75"),
];

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Place {
    Struct,
    Impl,
    #[default]
    Nowhere,
}

/// A duration, and where its key is.
#[derive(Clone, Copy)]
pub struct Limit {
    pub key: Span,
    pub duration: Duration,
}

#[derive(Default)]
pub struct Range {
    pub min: Option<Limit>,
    pub max: Option<Limit>,
}

#[derive(Default)]
pub struct Settings {
    pub place: Place,
    /// The arguments as they were written.
    pub source: TokenStream,
    /// Whether every argument was understood. If not, a setting's absence proves nothing.
    pub complete: bool,
    pub timeouts: Vec<(Kind, Limit)>,
    pub default_timeout: Option<Limit>,
    pub attempt: Option<Limit>,
    pub consistency: Option<Limit>,
    pub grace: Option<Limit>,
    pub confirm: Option<u32>,
    pub backoff: Range,
    pub poll: Range,
    pub poll_factor: Option<f64>,
    pub idempotent_create: bool,
    pub retain: Option<Span>,
    /// Whether `retain` is known to be on or off, as opposed to lost in a mistake.
    pub knows_retain: bool,
    runtime: Option<Path>,
}

impl Settings {
    pub fn parse(source: TokenStream, place: Place, report: &mut Report) -> Self {
        let mut settings = Self {
            place,
            source: source.clone(),
            ..Self::default()
        };
        if source.is_empty() {
            report.at(
                Span::call_site(),
                "this `#[resource]` has no settings",
                r#"write `#[resource(timeouts(default = "20m"))]`, or remove it if the settings are on the `impl` block"#,
            );
            return settings;
        }
        let before = report.count();
        let Some(entries) = entries(source, "setting", TOP_LEVEL, report) else {
            return settings;
        };
        settings.knows_retain = true;
        for entry in &entries {
            settings.set(entry, report);
        }
        settings.complete = report.count() == before;
        settings
    }

    fn set(&mut self, entry: &Entry, report: &mut Report) {
        if entry.is_misspelt {
            self.knows_retain &= entry.key != "retain";
            return;
        }
        match entry.key {
            "timeouts" => {
                for entry in entry.nested("timeout", TIMEOUTS, report) {
                    let limit = entry.limit(report);
                    match Kind::TIMED
                        .into_iter()
                        .find(|kind| kind.name() == entry.key)
                    {
                        Some(kind) => self.timeouts.extend(limit.map(|limit| (kind, limit))),
                        None => self.default_timeout = limit,
                    }
                }
            }
            "attempt" => self.attempt = entry.limit(report),
            "consistency" => self.consistency = entry.limit(report),
            "grace" => self.grace = entry.limit(report),
            "confirm" => {
                self.confirm = entry.value("a whole number, at least 1", |reads| *reads > 0, report)
            }
            "backoff" => {
                self.backoff = range(&entry.nested("`backoff` setting", BACKOFF, report), report)
            }
            "poll" => {
                let entries = entry.nested("`poll` setting", POLL, report);
                self.poll = range(&entries, report);
                if let Some(factor) = entries.iter().find(|entry| entry.key == "factor") {
                    self.poll_factor = factor.factor(report);
                }
            }
            "idempotent_create" => self.idempotent_create = entry.flag(report) == Some(true),
            "retain" => {
                let flag = entry.flag(report);
                self.knows_retain = flag.is_some();
                self.retain = (flag == Some(true)).then(|| entry.meta.path().span());
            }
            _ => self.runtime = entry.value("the path of the crudline crate", |_| true, report),
        }
    }

    pub fn timeout(&self, kind: Kind) -> Option<Limit> {
        self.timeouts
            .iter()
            .find(|(found, _)| *found == kind)
            .map(|(_, limit)| *limit)
    }

    /// The path of the runtime crate.
    pub fn runtime(&self) -> TokenStream {
        self.runtime
            .as_ref()
            .map_or_else(|| quote!(::crudline), ToTokens::to_token_stream)
    }
}

struct Entry {
    key: &'static str,
    example: &'static str,
    /// The key is only what was probably meant, and the mistake has been reported.
    is_misspelt: bool,
    meta: Meta,
}

/// The entries of one list. `None` if it isn't a list at all.
fn entries(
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
        let typed = text(meta.path());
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
    match Kind::TIMED.into_iter().find(|kind| kind.name() == key) {
        Some(kind) => kind.resembles(typed),
        // `create` is one letter from `crate`, but far more likely a misplaced timeout.
        None => {
            typed != "create"
                && (is_typo(typed, key) || (typed.len() > 3 && key.starts_with(typed)))
        }
    }
}

fn unknown_key_help(typed: &str, meant: Option<&(&str, &str)>, keys: &Keys) -> String {
    let find = |keys: &Keys| {
        keys.iter()
            .find(|(key, _)| *key == typed)
            .map(|(_, example)| *example)
    };
    if let Some((key, _)) = meant {
        format!("did you mean `{key}`?")
    } else if let Some(example) = find(TIMEOUTS) {
        format!("a timeout goes inside `timeouts`: `timeouts({example})`")
    } else if let Some(example) = find(TOP_LEVEL) {
        format!("it goes outside these parentheses: `#[resource({example})]`")
    } else {
        format!(
            "expected {}",
            one_of(&keys.iter().map(|(key, _)| *key).collect::<Vec<_>>())
        )
    }
}

fn range(entries: &[Entry], report: &mut Report) -> Range {
    let mut limit = |key| entries.iter().find(|entry| entry.key == key)?.limit(report);
    let range = Range {
        min: limit("min"),
        max: limit("max"),
    };
    if let (Some(min), Some(max)) = (range.min, range.max)
        && min.duration > max.duration
    {
        report.at(
            min.key,
            "`min` is longer than `max`",
            "shorten `min`, or lengthen `max`",
        );
    }
    range
}

impl Entry {
    fn nested(&self, noun: &str, keys: &Keys, report: &mut Report) -> Vec<Self> {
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

    fn limit(&self, report: &mut Report) -> Option<Limit> {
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

    fn flag(&self, report: &mut Report) -> Option<bool> {
        self.value(
            "written alone, or set to `true` or `false`",
            |_| true,
            report,
        )
    }

    fn factor(&self, report: &mut Report) -> Option<f64> {
        match u32::from_meta(&self.meta) {
            Ok(whole) if whole > 0 => Some(whole.into()),
            _ => self.value(
                "a number above zero",
                |factor: &f64| factor.is_finite() && *factor > 0.0,
                report,
            ),
        }
    }

    fn value<T: FromMeta>(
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
