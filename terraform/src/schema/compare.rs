//! Sets what the API reported beside what was planned or stored.

use std::collections::{BTreeMap, BTreeSet};

use unicode_normalization::{UnicodeNormalization, is_nfc};

use super::{Field, Kind, Role, Type, object};
use crate::value::Value;

/// Whether `seen` shows every argument in `wanted`, however differently it is spelt.
pub(crate) fn agrees(ty: &Type, wanted: &Value, seen: &Value) -> bool {
    if wanted == seen || *wanted == Value::Unknown {
        return true;
    }
    match (&ty.kind, wanted, seen) {
        (Kind::Scalar(..), ..) => usual_spelling(ty, wanted) == usual_spelling(ty, seen),
        (Kind::Object(fields), Value::Map(_), Value::Map(_)) => fields
            .iter()
            .all(|field| field_agrees(field, wanted.get(field.name), seen.get(field.name))),
        (Kind::List(element), Value::List(wanted), Value::List(seen)) => {
            wanted.len() == seen.len()
                && wanted.iter().zip(seen).all(|(a, b)| agrees(element, a, b))
        }
        (Kind::Set(element), Value::List(wanted), Value::List(seen))
            if element.is_scalar() && wanted.iter().all(Value::is_known) =>
        {
            let members = |values: &[Value]| -> BTreeSet<_> {
                values
                    .iter()
                    .map(|value| usual_spelling(element, value))
                    .collect()
            };
            members(wanted) == members(seen)
        }
        (Kind::Set(element), Value::List(wanted), Value::List(seen)) => {
            wanted.len() == seen.len()
                && pair(wanted, seen, |a, b| agrees(element, a, b))
                    .iter()
                    .all(Option::is_some)
        }
        (Kind::Map(element), Value::Map(wanted), Value::Map(seen)) => {
            let seen: BTreeMap<String, _> = seen
                .iter()
                .map(|(key, value)| (key.nfc().collect(), value))
                .collect();
            wanted.len() == seen.len()
                && wanted.iter().all(|(key, wanted)| {
                    let seen = seen.get(&key.nfc().collect::<String>());
                    seen.is_some_and(|seen| agrees(element, wanted, seen))
                })
        }
        _ => ty.element().is_some() && wanted.is_vacant() && seen.is_vacant(),
    }
}

/// A scalar as its Rust type writes it, and text as Terraform does: in Unicode's composed form.
fn usual_spelling(ty: &Type, value: &Value) -> Value {
    let respelt = match &ty.kind {
        Kind::Scalar(_, round_trip) => round_trip(value).ok(),
        _ => None,
    };
    match respelt.unwrap_or_else(|| value.clone()) {
        Value::String(text) if !is_nfc(&text) => Value::String(text.nfc().collect()),
        value => value,
    }
}

fn field_agrees(field: &Field, wanted: &Value, seen: &Value) -> bool {
    field.role == Role::Computed
        || (field.role == Role::Either && wanted.is_null())
        || !field.reported
        || (field.keep && seen.is_null())
        || agrees(&field.ty, field.or_default(wanted), field.or_default(seen))
}

/// `stored`, brought up to date with `seen`. An argument that hasn't changed keeps its spelling,
/// and one that the API omits keeps its value, so neither shows up in the next plan.
pub(crate) fn refresh(ty: &Type, stored: &Value, seen: &Value) -> Value {
    match (&ty.kind, seen) {
        (Kind::Scalar(..), _) if agrees(ty, stored, seen) => stored.clone(),
        (Kind::Set(element), Value::List(seen_values))
            if element.is_scalar() && !seen_values.is_empty() && agrees(ty, stored, seen) =>
        {
            stored.clone()
        }
        (Kind::Object(fields), Value::Map(_)) => object(fields, |field| {
            refresh_field(field, stored.get(field.name), seen.get(field.name))
        }),
        (Kind::List(element) | Kind::Set(element), Value::List(seen)) => {
            // Any two objects without arguments agree, which says nothing about which is which.
            let configured = element.any_field(|field| field.role != Role::Computed);
            let before = counterparts(ty, seen, stored.elements(), |seen, stored| {
                if configured {
                    agrees(element, stored, seen)
                } else {
                    refresh(element, stored, seen) == *stored
                }
            });
            Value::List(
                before
                    .zip(seen)
                    .map(|(a, b)| refresh(element, a, b))
                    .collect(),
            )
        }
        (Kind::Map(element), Value::Map(seen)) => Value::Map(
            seen.iter()
                .map(|(key, seen)| (key.clone(), refresh(element, stored.get(key), seen)))
                .collect(),
        ),
        _ => seen.clone(),
    }
}

fn refresh_field(field: &Field, stored: &Value, seen: &Value) -> Value {
    let omitted = field.may_be_omitted() && seen.is_null();
    let still_vacant = field.role != Role::Computed
        && field.ty.element().is_some()
        && stored.is_vacant()
        && seen.is_vacant()
        && (field.ty.nullable || !stored.is_null());
    if omitted || still_vacant {
        return stored.clone();
    }
    refresh(&field.ty, stored, field.or_default(seen))
}

/// `planned` with its unknowns taken from `seen`, or null. What was known stays exactly as it was,
/// since Terraform rejects any other result.
pub(crate) fn resolve(ty: &Type, planned: &Value, seen: &Value) -> Value {
    match (&ty.kind, planned) {
        (_, Value::Unknown) => seen.clone(),
        _ if planned.is_known() => planned.clone(),
        (Kind::Object(fields), _) => object(fields, |field| {
            resolve(&field.ty, planned.get(field.name), seen.get(field.name))
        }),
        (Kind::List(element) | Kind::Set(element), Value::List(planned)) => {
            let after = counterparts(ty, planned, seen.elements(), |a, b| agrees(element, a, b));
            Value::List(
                planned
                    .iter()
                    .zip(after)
                    .map(|(a, b)| resolve(element, a, b))
                    .collect(),
            )
        }
        (Kind::Map(element), Value::Map(planned)) => Value::Map(
            planned
                .iter()
                .map(|(key, planned)| (key.clone(), resolve(element, planned, seen.get(key))))
                .collect(),
        ),
        _ => Value::Null,
    }
}

/// For each of `ours`, the element of `theirs` that stands for the same thing, or null.
///
/// In lists of one length, an element without a match is taken to have been edited in place.
pub(crate) fn counterparts<'a>(
    collection: &Type,
    ours: &[Value],
    theirs: &'a [Value],
    same: impl Fn(&Value, &Value) -> bool,
) -> impl Iterator<Item = &'a Value> {
    let pairs = pair(ours, theirs, same);
    let in_place = matches!(collection.kind, Kind::List(_)) && ours.len() == theirs.len();
    let mut free = vec![in_place; theirs.len()];
    pairs
        .iter()
        .flatten()
        .for_each(|&index| free[index] = false);
    pairs.into_iter().enumerate().map(move |(position, index)| {
        index
            .or((free.get(position) == Some(&true)).then_some(position))
            .map_or(&Value::Null, |index| &theirs[index])
    })
}

/// For each of `ours`, the index of a different one of `theirs` that is the `same`.
fn pair(
    ours: &[Value],
    theirs: &[Value],
    same: impl Fn(&Value, &Value) -> bool,
) -> Vec<Option<usize>> {
    // Equal elements go first, which leaves few for the quadratic search.
    let mut free: BTreeSet<(&Value, usize)> = theirs.iter().zip(0..).collect();
    let mut pairs = vec![None; ours.len()];
    for (value, slot) in ours.iter().zip(&mut pairs) {
        if let Some(&found) = free.range((value, 0)..=(value, usize::MAX)).next() {
            free.remove(&found);
            *slot = Some(found.1);
        }
    }
    let mut free: BTreeSet<usize> = free.into_iter().map(|(_, index)| index).collect();
    for (value, slot) in ours
        .iter()
        .zip(&mut pairs)
        .filter(|(_, slot)| slot.is_none())
    {
        *slot = free
            .iter()
            .copied()
            .find(|&index| same(value, &theirs[index]));
        if let Some(index) = slot {
            free.remove(index);
        }
    }
    pairs
}
