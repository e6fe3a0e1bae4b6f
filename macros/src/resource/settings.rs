//! Parses the attribute's arguments.

use std::time::Duration;

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::spanned::Spanned;
use syn::{Meta, Path};

use super::entry::{
    BACKOFF, EPHEMERAL, EPHEMERAL_TIMEOUTS, EXPECT, Entry, IDEMPOTENT, IDEMPOTENT_OPEN, Keys,
    Limit, POLL, TIMEOUTS, TOP_LEVEL, entries,
};
use super::kind::Kind;
use super::mode::Mode;
use super::report::Report;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Place {
    Struct,
    Impl,
    #[default]
    Nowhere,
}

#[derive(Default)]
pub struct Range {
    pub min: Option<Limit>,
    pub max: Option<Limit>,
}

/// The promise that resending a create, or an open, makes no second object.
#[derive(Clone, Copy)]
pub struct Idempotent {
    pub key: Span,
    /// How long the API remembers a request key.
    pub within: Option<Limit>,
    /// The create is repeatable by nature, with no request key.
    pub keyless: bool,
}

#[derive(Default)]
pub struct Settings {
    pub mode: Mode,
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
    pub expected: Vec<(Kind, Limit)>,
    pub batch: Option<(Span, usize)>,
    pub idempotent_create: Option<Idempotent>,
    /// The function that stands in for a `settled` handler.
    pub settled: Option<Path>,
    /// Whether `settled` was written, even if with a mistake.
    pub mentions_settled: bool,
    pub retain: Option<Span>,
    /// Whether `retain` is known to be on or off, as opposed to lost in a mistake.
    pub knows_retain: bool,
    /// What `crate` is set to.
    root: Option<Path>,
}

impl Settings {
    pub fn parse(mode: Mode, source: TokenStream, place: Place, report: &mut Report) -> Self {
        let mut settings = Self {
            mode,
            place,
            source: source.clone(),
            ..Self::default()
        };
        if source.is_empty() && mode == Mode::Managed {
            report.at(
                Span::call_site(),
                "this `#[resource]` has no settings",
                r#"write `#[resource(timeouts(default = "20m"))]`, or remove it if the settings are on the `impl` block"#,
            );
            return settings;
        }
        let before = report.count();
        let keys = match mode {
            Mode::Managed => TOP_LEVEL,
            Mode::Ephemeral => EPHEMERAL,
        };
        let Some(entries) = entries(source, "setting", keys, report) else {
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
        self.mentions_settled |= entry.key == "settled";
        if entry.is_misspelt {
            self.knows_retain &= entry.key != "retain";
            return;
        }
        match entry.key {
            "timeouts" => {
                let keys = match self.mode {
                    Mode::Managed => TIMEOUTS,
                    Mode::Ephemeral => EPHEMERAL_TIMEOUTS,
                };
                for entry in entry.nested("timeout", keys, report) {
                    let limit = entry.limit(report);
                    match self.mode.handler(entry.key) {
                        Some(kind) => self.timeouts.extend(limit.map(|limit| (kind, limit))),
                        None => self.default_timeout = limit,
                    }
                }
            }
            "attempt" => self.attempt = entry.limit(report),
            "consistency" => self.consistency = entry.limit_or_zero(report),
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
            "expect" => {
                for entry in entry.nested("`expect` setting", EXPECT, report) {
                    self.expected
                        .extend(self.mode.handler(entry.key).zip(entry.limit(report)));
                }
            }
            "batch" => {
                let ids = entry.value("a whole number, at least 2", |ids| *ids > 1, report);
                self.batch = ids.map(|ids| (entry.meta.path().span(), ids));
            }
            "idempotent_create" => self.idempotent_create = idempotent(entry, IDEMPOTENT, report),
            "idempotent_open" => {
                self.idempotent_create = idempotent(entry, IDEMPOTENT_OPEN, report)
            }
            "settled" => self.settled = entry.value("the path of a function", |_| true, report),
            "retain" => {
                let flag = entry.flag(report);
                self.knows_retain = flag.is_some();
                self.retain = (flag == Some(true)).then(|| entry.meta.path().span());
            }
            _ => self.root = entry.value("the path of the crudline crate", |_| true, report),
        }
    }

    pub fn timeout(&self, kind: Kind) -> Option<Limit> {
        self.timeouts
            .iter()
            .find(|(found, _)| *found == kind)
            .map(|(_, limit)| *limit)
    }

    /// The timeout of a handler that has one, declared or not.
    pub fn timeout_in_force(&self, kind: Kind) -> Duration {
        let declared = self.timeout(kind).or(self.default_timeout);
        let declared = declared.map(|limit| limit.duration);
        declared.or(kind.default_timeout()).unwrap_or_default()
    }

    /// The path of the crate that the attribute comes from.
    pub fn root(&self) -> TokenStream {
        match (&self.root, self.mode) {
            (Some(path), _) => path.to_token_stream(),
            (None, Mode::Managed) => quote!(::crudline),
            (None, Mode::Ephemeral) => quote!(::crudline_terraform),
        }
    }

    /// The path of the runtime crate.
    pub fn runtime(&self) -> TokenStream {
        let root = self.root();
        match self.mode {
            Mode::Managed => root,
            Mode::Ephemeral => quote!(#root::__private::crudline),
        }
    }
}

fn idempotent(entry: &Entry, keys: &Keys, report: &mut Report) -> Option<Idempotent> {
    let mut promise = Idempotent {
        key: entry.meta.path().span(),
        within: None,
        keyless: false,
    };
    if !matches!(entry.meta, Meta::List(_)) {
        return entry.flag(report)?.then_some(promise);
    }
    for entry in entry.nested(&format!("`{}` setting", entry.key), keys, report) {
        match entry.key {
            "within" => promise.within = entry.limit(report),
            _ => promise.keyless = entry.flag(report) == Some(true),
        }
    }
    if let (Some(within), true) = (promise.within, promise.keyless) {
        report.at(
            within.key,
            "`within` is never used: a `keyless` create has no key to expire",
            "remove `within`, or remove `keyless` and send `cx.request_key()`",
        );
    }
    Some(promise)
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
