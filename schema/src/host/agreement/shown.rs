//! Arguments as the API shows them.

use super::arguments;
use super::digest::{Digest, Secrets};
use crate::host::compare::{View, by_composed_key};
use crate::host::{Field, Kind, Primitive, Type, object, pairing};
use crate::{Schema, Value};

/// Asks an author's own `settled` about an object whose arguments are known to agree.
///
/// It is usually written as `spec.name == seen.name`, by someone who doesn't know that the API
/// respells anything. So it is also asked about the spec with the API's values in it, and only what
/// it checks beyond the arguments can keep a write waiting.
pub fn is_settled<Spec: Schema>(
    ty: &Type,
    spec: &Spec,
    seen: &Value,
    settled: impl Fn(&Spec) -> bool,
) -> bool {
    settled(spec)
        || Spec::from_value(&overlay(ty, &spec.to_value(), seen)).is_ok_and(|spec| settled(&spec))
}

/// Whether two states show the same arguments, whatever else has changed between them.
pub(super) fn same_arguments(ty: &Type, one: &Value, other: &Value) -> bool {
    arguments(ty).filter(|field| field.reported).all(|field| {
        let [one, other] = [one, other].map(|state| state.get(field.name));
        let digest = |value| Digest::of_reported(&field.ty, value, Secrets::Count);
        one == other || digest(one) == digest(other)
    })
}

/// `seen`, with what the API omits or may choose taken from `wanted`.
fn overlay(ty: &Type, wanted: &Value, seen: &Value) -> Value {
    match (&ty.kind, seen) {
        _ if ty.fields().is_empty() => seen.clone(),
        (Kind::Object(fields), Value::Map(_)) => object(fields, |field| {
            overlay_field(field, wanted.get(field.name), seen.get(field.name))
        }),
        (Kind::List(element) | Kind::Set(element), Value::List(seen)) => {
            let written = pairing::closest_to_theirs(ty, View::Reported, wanted.elements(), seen);
            let pairs = written.into_iter().zip(seen);
            Value::List(pairs.map(|(a, b)| overlay(element, a, b)).collect())
        }
        (Kind::Map(element), Value::Map(_)) => {
            let entries = by_composed_key(seen).into_iter().map(|(key, seen)| {
                let shown = overlay(element, wanted.get(&key), seen);
                (key, shown)
            });
            Value::Map(entries.collect())
        }
        _ => seen.clone(),
    }
}

pub(super) fn overlay_field(field: &Field, wanted: &Value, seen: &Value) -> Value {
    let shown = match field.is_omitted(seen) || field.is_left_to_api(wanted) {
        true => wanted.clone(),
        false => overlay(&field.ty, wanted, seen),
    };
    match shown {
        Value::Null if field.is_required() => zero(&field.ty),
        shown => shown,
    }
}

/// What an API means by leaving out a value that the spec's type must have.
fn zero(ty: &Type) -> Value {
    match &ty.kind {
        Kind::Scalar(Primitive::Bool, _) => false.into(),
        Kind::Scalar(Primitive::Number, _) => 0.into(),
        Kind::Scalar(Primitive::String, _) => ty.choices.first().copied().unwrap_or("").into(),
        Kind::Object(fields) => object(fields, |field| {
            overlay_field(field, &Value::Null, &Value::Null)
        }),
        Kind::List(_) | Kind::Set(_) | Kind::Map(_) => Value::Null,
    }
}
