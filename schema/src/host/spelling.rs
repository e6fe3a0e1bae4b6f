//! The ways in which one value gets written differently.

use unicode_normalization::{UnicodeNormalization, is_nfc};

use super::{Kind, Role, Type, json};
use crate::Value;

/// A scalar as its Rust type writes it, and text in Unicode's composed form.
pub(super) fn usual(ty: &Type, value: &Value) -> Value {
    let respelt = match &ty.kind {
        Kind::Scalar(_, round_trip) => round_trip(value).ok(),
        _ => None,
    };
    match respelt.unwrap_or_else(|| value.clone()) {
        Value::String(text) if !is_nfc(&text) => Value::String(composed(&text)),
        value => value,
    }
}

pub(super) fn composed(text: &str) -> String {
    text.nfc().collect()
}

/// Whether this is null, `""` or an empty collection, which say the same to an API.
pub(super) fn is_blank(ty: &Type, value: &Value) -> bool {
    is_all(ty, value, |value| {
        value.is_vacant() || value.as_str() == Some("")
    })
}

/// Whether this is one of the values that APIs show for "not set": a blank, `0` or `false`. A user
/// who writes one of the last two still means it, so that is an edit.
pub(super) fn is_unset(ty: &Type, value: &Value) -> bool {
    is_all(ty, value, |value| match value {
        Value::Bool(value) => !value,
        Value::Number(number) => number.as_str() == "0",
        _ => value.is_vacant() || value.as_str() == Some(""),
    })
}

fn is_all(ty: &Type, value: &Value, test: fn(&Value) -> bool) -> bool {
    match (&ty.kind, value) {
        // Otherwise an empty object may be there to switch something on.
        (Kind::Object(fields), Value::Map(_)) => {
            let mut arguments = fields.iter().filter(|field| field.role != Role::Computed);
            ty.always_reported
                && arguments.all(|field| is_all(&field.ty, value.get(field.name), test))
        }
        _ => test(value),
    }
}

/// What APIs add to the end of a host name or a URL, or take from it.
pub(super) const ENDINGS: [char; 2] = ['.', '/'];

/// What is left of a text when every common habit is disregarded. It only tells which values
/// belong together, never that they are the same.
pub(super) fn gist(text: &str) -> String {
    gist_with_case(text).to_lowercase()
}

/// The same, for every habit but letter case.
pub(super) fn gist_with_case(text: &str) -> String {
    match document(text) {
        Some(document) => format!("{document:?}"),
        None => composed(text.trim().trim_end_matches(ENDINGS)),
    }
}

pub(super) fn document(text: &str) -> Option<Value> {
    let structured = text.trim_start().starts_with(['{', '[']);
    structured.then(|| json::decode(text.as_bytes()).ok())?
}
