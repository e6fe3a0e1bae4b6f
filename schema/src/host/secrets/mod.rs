//! Remembers every sensitive value that passes through, and masks it in outgoing text.

mod encoded;
mod escapes;
mod issued;
mod patterns;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::{PoisonError, RwLock};

use super::{Kind, Type};
use crate::value::Value;
use escapes::Reading;
pub use issued::{issued, missing};
use patterns::Patterns;

const MASK: &str = "(sensitive value)";
/// A shorter secret is masked only as a word of its own, or it would shred every message.
const DISTINCTIVE: usize = 4;
/// How many layers of escaping are seen through, as in the `Debug` form of JSON that quotes a URL.
const LAYERS: usize = 3;

/// One set for the process, since the log and the panic hook are the process's too.
static SECRETS: RwLock<Secrets> = RwLock::new(Secrets::new());

/// Masks `secret` in all later messages and logs.
///
/// Values of `sensitive` attributes are masked without this. Use it for a secret that is no
/// attribute, such as a token from the environment or from a login.
///
/// ```
/// if let Ok(token) = std::env::var("ACME_TOKEN") {
///     crudline_schema::mask(&token);
/// }
/// ```
pub fn mask(secret: &str) {
    SECRETS
        .write()
        .unwrap_or_else(PoisonError::into_inner)
        .add(secret);
}

/// `text` without any secret that this process has met, however it is escaped or encoded.
pub fn masked(text: &str) -> String {
    SECRETS
        .read()
        .unwrap_or_else(PoisonError::into_inner)
        .masked(text)
}

/// Remembers the sensitive parts of `value`.
pub fn learn(ty: &Type, value: &Value) {
    if ty.any_field(|field| field.sensitive) {
        learn_within(ty, value, false, &mut mask);
    }
}

fn learn_within(ty: &Type, value: &Value, sensitive: bool, add: &mut dyn FnMut(&str)) {
    match (&ty.kind, value) {
        (Kind::Object(fields), _) => {
            for field in fields {
                learn_within(
                    &field.ty,
                    value.get(field.name),
                    sensitive || field.sensitive,
                    add,
                );
            }
        }
        (Kind::List(element) | Kind::Set(element), Value::List(values)) => {
            values
                .iter()
                .for_each(|value| learn_within(element, value, sensitive, add));
        }
        (Kind::Map(element), Value::Map(entries)) => {
            entries
                .values()
                .for_each(|value| learn_within(element, value, sensitive, add));
        }
        (Kind::Scalar(_, round_trip), _) if sensitive => {
            learn_scalar(value, add);
            // The API is sent the Rust type's spelling, so that is what it would echo.
            round_trip(value)
                .iter()
                .for_each(|value| learn_scalar(value, add));
        }
        _ => {}
    }
}

fn learn_scalar(value: &Value, add: &mut dyn FnMut(&str)) {
    match value {
        Value::String(text) => add(text),
        Value::Number(number) => add(number.as_str()),
        _ => {}
    }
}

/// A set of secrets apart from the process's, for a host that serves many objects for a long time.
#[derive(Default)]
pub struct Secrets {
    /// As they were given. Most are given again with every call.
    whole: BTreeSet<String>,
    /// Each secret, and each of its lines: a key of many lines may be echoed in part, or indented.
    plain: Patterns,
    base64: Patterns,
}

impl Secrets {
    const fn new() -> Self {
        Self {
            whole: BTreeSet::new(),
            plain: Patterns::new(),
            base64: Patterns::new(),
        }
    }

    fn add(&mut self, secret: &str) {
        let secret = secret.trim();
        if secret.is_empty() || self.whole.contains(secret) {
            return;
        }
        self.whole.insert(secret.to_owned());
        if secret.len() >= DISTINCTIVE {
            self.base64.extend(encoded::fragments(secret));
        }
        let lines = secret
            .lines()
            .map(str::trim)
            .filter(|line| line.len() >= 2 * DISTINCTIVE);
        self.plain.extend(lines.chain([secret]).map(str::to_owned));
    }

    /// Remembers the sensitive parts of `value`.
    pub fn learn(&mut self, ty: &Type, value: &Value) {
        learn_within(ty, value, false, &mut |secret| self.add(secret));
    }

    /// `text` without any of these secrets.
    pub fn masked(&self, text: &str) -> String {
        let mut hidden = Vec::new();
        if !self.whole.is_empty() {
            self.find(&Reading::literal(text), LAYERS, &mut hidden);
        }
        hidden.sort_by_key(|range| range.start);

        let mut masked = String::new();
        let mut done = 0;
        for range in hidden {
            if range.start >= done {
                masked.push_str(&text[done..range.start]);
                masked.push_str(MASK);
            }
            done = done.max(range.end);
        }
        masked + &text[done..]
    }

    fn find(&self, reading: &Reading, layers: usize, hidden: &mut Vec<Range<usize>>) {
        let text = reading.text();
        for (start, _) in text.char_indices() {
            let stands_out = |length: &usize| {
                let within_word = text[..start].ends_with(char::is_alphanumeric)
                    || text[start + length..].starts_with(char::is_alphanumeric);
                *length >= DISTINCTIVE || !within_word
            };
            let longest = self.plain.at_start_of(&text[start..]).find(stands_out);
            hidden.extend(longest.map(|length| reading.source(start..start + length)));
        }
        hidden.extend(encoded::runs_with(&self.base64, text).map(|run| reading.source(run)));
        if layers > 0 {
            for unescaped in reading.unescaped() {
                self.find(&unescaped, layers - 1, hidden);
            }
        }
    }
}
