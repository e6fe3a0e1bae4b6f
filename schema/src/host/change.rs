//! Whether new arguments ask for another object, for an update, or for nothing.

use super::compare::View;
pub use super::replace_if::{Replaces, replace_if};
use super::spelling::{self, is_blank};
use super::{Field, Kind, Role, Type, object, pairing};
use crate::value::Value;

/// For each of `ours`, the element of `earlier` that it is a version of, or null. A list that has
/// kept its length is taken to be edited in place.
pub fn predecessors<'a>(collection: &Type, ours: &[Value], earlier: &'a Value) -> Vec<&'a Value> {
    match (&collection.kind, earlier.elements()) {
        (Kind::List(_), earlier) if earlier.len() == ours.len() => earlier.iter().collect(),
        (_, earlier) => pairing::closest(collection, View::Arguments, ours, earlier),
    }
}

/// `wanted`, with the value from `prior` wherever an author's `same` function equates the two.
pub fn spelt_as_before(ty: &Type, wanted: &Value, prior: &Value) -> Value {
    if !ty.any_field(|field| field.same.is_some()) {
        return wanted.clone();
    }
    match (&ty.kind, wanted) {
        (Kind::Object(fields), Value::Map(_)) => object(fields, |field| {
            let (wanted, prior) = (wanted.get(field.name), prior.get(field.name));
            if wanted.is_known() && View::Arguments.author_says_same(field, wanted, prior) {
                prior.clone()
            } else {
                spelt_as_before(&field.ty, wanted, prior)
            }
        }),
        (Kind::List(element) | Kind::Set(element), Value::List(wanted)) => {
            let pairs = wanted.iter().zip(predecessors(ty, wanted, prior));
            Value::List(pairs.map(|(a, b)| spelt_as_before(element, a, b)).collect())
        }
        (Kind::Map(element), Value::Map(wanted)) => Value::Map(
            wanted
                .iter()
                .map(|(key, wanted)| {
                    (
                        key.clone(),
                        spelt_as_before(element, wanted, prior.get(key)),
                    )
                })
                .collect(),
        ),
        _ => wanted.clone(),
    }
}

/// `value` with null for each field that has its default.
pub fn without_defaults(ty: &Type, value: &Value) -> Value {
    match (&ty.kind, value) {
        (Kind::Object(fields), Value::Map(_)) => {
            object(fields, |field| match value.get(field.name) {
                value if field.default.as_ref() == Some(value) => Value::Null,
                value => without_defaults(&field.ty, value),
            })
        }
        _ => ty.map_elements(value, without_defaults),
    }
}

/// Whether the API would be told anything new.
pub fn differs(field: &Field, before: &Value, after: &Value) -> bool {
    before != after && meaning(field, before) != meaning(field, after)
}

/// A field's arguments in their usual spelling.
pub(super) fn meaning(field: &Field, value: &Value) -> Value {
    // To an API that doesn't report it, an empty value may mean "clear" and none "leave it".
    let unset = !field.may_be_omitted() && !field.ty.always_reported && is_blank(&field.ty, value);
    if unset || field.role == Role::Computed || field.needs_no_update() {
        return Value::Null;
    }
    meaning_within(&field.ty, value)
}

fn meaning_within(ty: &Type, value: &Value) -> Value {
    match (&ty.kind, value) {
        (Kind::Scalar(..), Value::String(_) | Value::Number(_)) => spelling::usual(ty, value),
        (Kind::Object(fields), Value::Map(_)) => {
            object(fields, |field| meaning(field, value.get(field.name)))
        }
        _ => in_order(ty, ty.map_elements(value, meaning_within)),
    }
}

fn in_order(ty: &Type, mut value: Value) -> Value {
    if let (Kind::Set(element), Value::List(members)) = (&ty.kind, &mut value) {
        members.sort();
        // Two spellings of one scalar are one member.
        members.dedup_by(|a, b| element.is_scalar() && a == b && a.is_known());
    }
    value
}

/// Whether a change needs a new object, or may once it is known, by `replace` or by `replace_if`.
///
/// With `imported`, what the API omits is left out of the comparison.
pub fn forces_replacement(field: &Field, before: &Value, after: &Value, imported: bool) -> bool {
    let unread = imported && field.may_be_omitted() && before.is_vacant();
    let essence = |value| essence(field, value, false, imported);
    (before != after && !unread && essence(before) != essence(after))
        || replace_if(field, before, after, imported) != Replaces::No
}

/// The part of a field's value that only a replacement can change, in its usual spelling.
fn essence(field: &Field, value: &Value, whole: bool, imported: bool) -> Value {
    let whole = whole || field.replace;
    if field.role == Role::Computed || !(whole || field.ty.any_field(|inner| inner.replace)) {
        return Value::Null;
    }
    // State from before an argument existed has null where the plan has the default.
    essence_within(&field.ty, field.or_default(value), whole, imported)
}

fn essence_within(ty: &Type, value: &Value, whole: bool, imported: bool) -> Value {
    if ty.is_scalar() && is_blank(ty, value) {
        return Value::Null;
    }
    let counts = |part: &Value| whole || !part.is_null();
    let essence = match (&ty.kind, value) {
        (Kind::Scalar(..), Value::String(_) | Value::Number(_)) => spelling::usual(ty, value),
        (Kind::Object(fields), Value::Map(_)) => Value::Map(
            fields
                .iter()
                .filter(|field| !(imported && field.may_be_omitted()))
                .map(|field| {
                    (
                        field.name.to_owned(),
                        essence(field, value.get(field.name), whole, imported),
                    )
                })
                .filter(|(_, part)| counts(part))
                .collect(),
        ),
        (Kind::List(element) | Kind::Set(element), Value::List(elements)) => {
            let parts = elements
                .iter()
                .map(|value| essence_within(element, value, whole, imported));
            in_order(ty, Value::List(parts.filter(counts).collect()))
        }
        (Kind::Map(element), Value::Map(entries)) => Value::Map(
            entries
                .iter()
                .map(|(key, value)| (key.clone(), essence_within(element, value, whole, imported)))
                .filter(|(_, part)| counts(part))
                .collect(),
        ),
        _ => value.clone(),
    };
    let empty_block = whole && matches!(ty.kind, Kind::Object(_));
    if essence.is_vacant() && !empty_block {
        Value::Null
    } else {
        essence
    }
}
