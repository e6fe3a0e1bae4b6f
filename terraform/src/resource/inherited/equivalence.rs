//! Decides when a value that a Go provider stored means the same as the one that is wanted.

use std::cell::Cell;

use crate::schema::agreement::Memory;
use crate::schema::compare::View;
use crate::schema::{Field, Kind, Role, Type, change, object, pairing};
use crate::value::Value;

/// Whether a `replace` argument that may only be spelt otherwise is taken to be unedited.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Doubt {
    Allowed,
    Refused,
}

/// One argument's `stored` value, with each part that means the same as `wanted` replaced by that.
/// Also says whether that had to be assumed for any part. `wanted` has its defaults and its
/// computed values.
pub(super) fn restated(
    field: &Field,
    wanted: &Value,
    stored: &Value,
    doubt: Doubt,
) -> (Value, bool) {
    let is_doubted = Cell::new(false);
    (
        restate(field, wanted, stored, doubt, &is_doubted),
        is_doubted.get(),
    )
}

fn restate(
    field: &Field,
    wanted: &Value,
    stored: &Value,
    doubt: Doubt,
    is_doubted: &Cell<bool>,
) -> Value {
    if wanted == stored || means_the_same(field, wanted, stored) {
        return wanted.clone();
    }
    let restated = zip_fields(
        &field.ty,
        stored,
        wanted,
        Lists::ByLikeness,
        &|inner, stored, wanted| restate(inner, wanted, stored, doubt, is_doubted),
    );
    if doubt == Doubt::Allowed && may_be_spelling(field, wanted, &restated) {
        is_doubted.set(true);
        return wanted.clone();
    }
    restated
}

/// One argument's `planned` value, with `stored` for each part that means the same.
pub(super) fn kept(field: &Field, planned: &Value, stored: &Value) -> Value {
    let stands = means_the_same(field, planned, stored)
        || (is_fixed(field) && restated(field, planned, stored, Doubt::Allowed).0 == *planned);
    match stands {
        true => stored.clone(),
        false => zip_fields(&field.ty, planned, stored, Lists::ByPlace, &kept),
    }
}

/// `planned`, with an unknown for each part that can't be compared with what is stored yet. The
/// apply plans again, and core then refuses any change to a value that was known.
pub(super) fn undecided(field: &Field, config: &Value, planned: Value) -> Value {
    let is_set_of_objects = matches!(field.ty.kind, Kind::Set(_)) && field.ty.is_nested();
    if config.is_known() {
        planned
    } else if is_set_of_objects || field.same.is_some() {
        Value::Unknown
    } else {
        zip_fields(
            &field.ty,
            &planned,
            config,
            Lists::ByPlace,
            &|inner, planned, config| undecided(inner, config, planned.clone()),
        )
    }
}

fn means_the_same(field: &Field, wanted: &Value, stored: &Value) -> bool {
    if field.role == Role::Computed || !wanted.is_known() {
        return false;
    }
    // Go's SDK can't tell `""`, `0`, `false` or an empty collection from what is left out. A user
    // who now writes `0` or `false` where nothing is stored has made an edit.
    let is_left_out = match wanted {
        Value::Null => !field.is_required(),
        _ => {
            wanted.is_vacant()
                || wanted.as_str() == Some("")
                || field.default.as_ref() == Some(wanted)
        }
    };
    (is_left_out && is_zero(&field.ty, wanted) && is_zero(&field.ty, stored))
        || (field.ty.is_scalar() && !wanted.is_null() && View::Arguments.agrees(&field.ty, wanted, stored))
        // One way is enough, as for a `DiffSuppressFunc`: the stored value is no earlier configuration.
        || field.same.is_some_and(|same| same(wanted, stored))
}

fn is_fixed(field: &Field) -> bool {
    field.replace || field.replace_if.is_some()
}

/// Whether only a known spelling or an addition calls for a new object.
fn may_be_spelling(field: &Field, wanted: &Value, stored: &Value) -> bool {
    is_fixed(field)
        && wanted.is_known()
        && !clears(&field.ty, wanted, stored)
        && change::forces_replacement(field, stored, wanted, false)
        && !change::differs(
            field,
            &Memory::default().respelt_on_trust(field, wanted, stored),
            wanted,
        )
}

/// Whether `wanted` removes an argument, or has `""` for it or for an element. Any text contains
/// `""`, so what is stored would pass for an addition, and the user's edit would be ignored.
fn clears(ty: &Type, wanted: &Value, stored: &Value) -> bool {
    let is_blank = |it: &Value| it.is_vacant() || it.as_str() == Some("");
    if wanted == stored || [wanted, stored].map(|it| holds_only(it, Value::is_vacant)) == [true; 2]
    {
        return false;
    }
    if is_blank(wanted) || (ty.fields().is_empty() && holds_only(wanted, is_blank)) {
        return true;
    }
    match &ty.kind {
        Kind::Scalar(..) => false,
        Kind::Object(fields) => fields.iter().any(|field| {
            let (wanted, stored) = (wanted.get(field.name), stored.get(field.name));
            let is_users =
                field.role == Role::Argument || (field.role == Role::Either && !wanted.is_null());
            is_users && clears(&field.ty, wanted, stored)
        }),
        Kind::Map(element) => {
            (wanted.entries()).any(|(key, wanted)| clears(element, wanted, stored.get(key)))
        }
        Kind::List(element) | Kind::Set(element) => {
            let places = partners(ty, wanted, stored, Lists::ByLikeness);
            wanted.elements().iter().zip(places).any(|(wanted, place)| {
                let stored = place.and_then(|place| stored.elements().get(place));
                clears(element, wanted, stored.unwrap_or(&Value::Null))
            })
        }
    }
}

/// Whether each scalar or null in `value`, at any depth, passes `test`.
fn holds_only(value: &Value, test: fn(&Value) -> bool) -> bool {
    match value {
        Value::List(elements) => elements.iter().all(|it| holds_only(it, test)),
        Value::Map(entries) => entries.values().all(|it| holds_only(it, test)),
        _ => test(value),
    }
}

pub(crate) fn is_zero(ty: &Type, value: &Value) -> bool {
    View::Reported.agrees(ty, &Value::Null, value)
}

/// A stored object for a handler: without the `""` or `0` that Go's SDK has stored for an unset
/// attribute whose Rust type, such as an enum, has no such value.
pub(crate) fn without_unfit_zeros(ty: &Type, value: &Value) -> Value {
    without_zeros(ty, value, |ty, zero| match ty.kind {
        Kind::Scalar(_, round_trip) => round_trip(zero).is_err(),
        _ => false,
    })
}

fn without_zeros(ty: &Type, value: &Value, drops: fn(&Type, &Value) -> bool) -> Value {
    match (&ty.kind, value) {
        _ if ty.fields().is_empty() => value.clone(),
        (Kind::Object(fields), Value::Map(_)) => {
            object(fields, |field| match value.get(field.name) {
                zero if is_zero(&field.ty, zero) && drops(&field.ty, zero) => Value::Null,
                value => without_zeros(&field.ty, value, drops),
            })
        }
        _ => ty.map_elements(value, |element, value| without_zeros(element, value, drops)),
    }
}

/// How the elements of two lists are paired.
#[derive(Clone, Copy, PartialEq)]
enum Lists {
    /// This gives the same pairs whatever an unknown value turns out to be.
    ByPlace,
    /// This follows an element past one that was added or removed.
    ByLikeness,
}

/// `base`, with `combine(field, its value, other's value)` for each field of its objects.
fn zip_fields(
    ty: &Type,
    base: &Value,
    other: &Value,
    lists: Lists,
    combine: &dyn Fn(&Field, &Value, &Value) -> Value,
) -> Value {
    match (&ty.kind, base) {
        _ if ty.fields().is_empty() || *other == Value::Unknown => base.clone(),
        (Kind::Object(fields), Value::Map(_)) => object(fields, |field| {
            combine(field, base.get(field.name), other.get(field.name))
        }),
        (Kind::List(element) | Kind::Set(element), Value::List(bases)) => {
            let partners = partners(ty, base, other, lists).into_iter();
            let zip = |(base, place): (&Value, Option<usize>)| {
                let other = place.and_then(|place| other.elements().get(place));
                zip_fields(element, base, other.unwrap_or(&Value::Null), lists, combine)
            };
            Value::List(bases.iter().zip(partners).map(zip).collect())
        }
        (Kind::Map(element), Value::Map(bases)) => {
            let zip = |(key, base): (&String, &Value)| {
                (
                    key.clone(),
                    zip_fields(element, base, other.get(key), lists, combine),
                )
            };
            Value::Map(bases.iter().map(zip).collect())
        }
        _ => base.clone(),
    }
}

/// For each element of `base`, its place in `other`.
fn partners(collection: &Type, base: &Value, other: &Value, lists: Lists) -> Vec<Option<usize>> {
    let count = base.elements().len();
    let is_in_place = lists == Lists::ByPlace || count == other.elements().len();
    if matches!(collection.kind, Kind::List(_)) && is_in_place {
        return (0..count).map(Some).collect();
    }
    let [base, other] = [base, other].map(|value| without_zeros(collection, value, |_, _| true));
    pairing::closest_places(
        collection,
        View::Arguments,
        base.elements(),
        other.elements(),
    )
}
