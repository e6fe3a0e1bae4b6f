//! Keeps an object whose `replace` or `replace_if` argument has changed though nobody edited it.
//!
//! What can't be updated mostly changes because the API grows or upgrades it, or because a new
//! release reports it. None of those should cost a user their data.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::digest::{Digest, Place, Tally};
use super::lessons::LIMIT;
use crate::host::compare::{self, View};
use crate::host::spelling::{self, is_blank};
use crate::host::{Field, Kind, Type, change, object, pairing};
use crate::value::Value;

/// Arguments that ask for no new object unless someone has edited them.
#[non_exhaustive]
pub struct Held {
    /// What was wanted, with the object's own value for each part that nobody has edited and that
    /// only a new object could have.
    pub arguments: Value,
    /// The arguments with such a part.
    pub names: Vec<&'static str>,
}

/// Whether only a new object can have `wanted` for this argument, where this one has `current`.
/// What `wanted` leaves to the API is no cause.
pub(super) fn needs_new_object(field: &Field, wanted: &Value, current: &Value) -> bool {
    field.may_replace()
        && !View::Arguments.field_agrees(field, wanted, current)
        && change::forces_replacement(field, current, &filled(field, wanted, current), false)
}

/// The digests of the values that one argument's fixed parts were given.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Fixed {
    /// As configured at the last write.
    written: Vec<Digest>,
    /// As stored since, before a read changed them. A user who edits the configuration to match
    /// the API applies nothing, so no write tells of it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    former: Vec<Digest>,
}

impl Fixed {
    pub fn of(argument: &Field, configured: &Value) -> Self {
        Self {
            written: within_limit(parts(argument, configured)),
            former: Vec::new(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.written.is_empty() && self.former.is_empty()
    }

    /// A read has changed the argument from `stored` to `current`.
    pub fn note_change(&mut self, argument: &Field, stored: &Value, current: &Value) {
        let [stored, current] = [stored, current].map(|value| parts(argument, value));
        if stored != current {
            self.add_former(&within_limit(stored));
        }
    }

    /// For an argument that may be `other` under a new name.
    pub fn inherit(&mut self, other: &Self) {
        self.add_former(&other.former);
    }

    fn add_former(&mut self, parts: &[Digest]) {
        let known = BTreeSet::from_iter(parts);
        self.former.retain(|part| !known.contains(part));
        self.former.extend(parts);
        self.former.drain(..self.former.len().saturating_sub(LIMIT));
    }

    /// `wanted` for this argument, with `current` where nobody has edited it. `None` if there is no
    /// such part.
    pub fn hold(&self, argument: &Field, wanted: &Value, current: &Value) -> Option<Value> {
        if self.is_empty() || !needs_new_object(argument, wanted, current) {
            return None;
        }
        let (written, former) = (Tally::of(&self.written), Tally::of(&self.former));
        let shown = parts(argument, current);
        let shown = [Tally::of(&shown), Tally::of(&within_limit(shown))];
        if self.former.is_empty() && written.beyond(&[&shown[0], &shown[1]]).next().is_none() {
            // The object is as it was written, so any difference is an edit.
            return None;
        }

        let known = [&written, &former, &shown[0]];
        let configured = parts(argument, wanted);
        let mut edited = BTreeSet::from_iter(Tally::of(&configured).beyond(&known));
        if (Tally::of(&within_limit(configured)).beyond(&known).next()).is_none() {
            edited.clear();
        }
        let held = hold_field(argument, wanted, current, Place::of(argument), &edited);
        if edited.is_empty() && needs_new_object(argument, &held, current) {
            // The API has added or dropped a whole block.
            return Some(compare::arguments(&argument.ty, current));
        }
        (held != *wanted).then_some(held)
    }
}

/// `wanted` for this argument, with `current` wherever only a new object could have it.
pub(super) fn hold_all(argument: &Field, wanted: &Value, current: &Value) -> Value {
    hold_field(
        argument,
        wanted,
        current,
        Place::of(argument),
        &BTreeSet::new(),
    )
}

fn hold_field(
    field: &Field,
    wanted: &Value,
    current: &Value,
    place: Place,
    edited: &BTreeSet<Digest>,
) -> Value {
    if !needs_new_object(field, wanted, current) {
        return wanted.clone();
    }
    let mut own = Vec::new();
    add_field(field, wanted, place, &mut own);
    if place.fixed && !own.iter().any(|part| edited.contains(part)) {
        return compare::arguments(&field.ty, current);
    }
    hold_within(&field.ty, wanted, current, place, edited)
}

fn hold_within(
    ty: &Type,
    wanted: &Value,
    current: &Value,
    place: Place,
    edited: &BTreeSet<Digest>,
) -> Value {
    match (&ty.kind, wanted) {
        _ if current.is_null() || ty.fields().is_empty() => wanted.clone(),
        (Kind::Object(fields), Value::Map(_)) => object(fields, |field| {
            let [wanted, current] = [wanted, current].map(|whole| whole.get(field.name));
            hold_field(field, wanted, current, place.field(field), edited)
        }),
        (Kind::List(element) | Kind::Set(element), Value::List(wanted)) => {
            let set = Type::new(Kind::Set(element.clone()));
            let current = pairing::closest(&set, View::Arguments, wanted, current.elements());
            let hold = |(index, (wanted, current))| {
                hold_within(element, wanted, current, nth(ty, place, index), edited)
            };
            Value::List(wanted.iter().zip(current).enumerate().map(hold).collect())
        }
        (Kind::Map(element), Value::Map(wanted)) => {
            let hold = |(key, wanted): (&String, &Value)| {
                let held = hold_within(element, wanted, current.get(key), place.step(key), edited);
                (key.clone(), held)
            };
            Value::Map(wanted.iter().map(hold).collect())
        }
        _ => wanted.clone(),
    }
}

/// `wanted`, with `current` for what it leaves to the API.
fn filled(field: &Field, wanted: &Value, current: &Value) -> Value {
    match field.is_left_to_api(wanted) && wanted.is_null() {
        true => current.clone(),
        false => filled_within(&field.ty, field.or_default(wanted), current),
    }
}

fn filled_within(ty: &Type, wanted: &Value, current: &Value) -> Value {
    match (&ty.kind, wanted) {
        _ if !ty.any_field(Field::is_computed) => wanted.clone(),
        (Kind::Object(fields), Value::Map(_)) => object(fields, |field| {
            // In a block that the object lacks, the API has yet to choose.
            let is_open = current.is_null() && field.is_left_to_api(wanted.get(field.name));
            match is_open {
                true => Value::Unknown,
                false => filled(field, wanted.get(field.name), current.get(field.name)),
            }
        }),
        (Kind::List(element) | Kind::Set(element), Value::List(wanted)) => {
            let pairs = wanted.iter().zip(change::predecessors(ty, wanted, current));
            Value::List(pairs.map(|(a, b)| filled_within(element, a, b)).collect())
        }
        (Kind::Map(element), Value::Map(wanted)) => Value::Map(
            (wanted.iter())
                .map(|(key, wanted)| {
                    (
                        key.clone(),
                        filled_within(element, wanted, current.get(key)),
                    )
                })
                .collect(),
        ),
        _ => wanted.clone(),
    }
}

/// A digest for each scalar in an argument's fixed parts, and for each collection around them.
fn parts(argument: &Field, value: &Value) -> Vec<Digest> {
    let mut parts = Vec::new();
    add_field(argument, value, Place::of(argument), &mut parts);
    parts.sort_unstable();
    parts
}

/// Past the limit one digest stands for all, so an edit of any part counts as an edit of each.
fn within_limit(parts: Vec<Digest>) -> Vec<Digest> {
    match parts.len() > LIMIT {
        true => vec![Digest::of_all(parts)],
        false => parts,
    }
}

fn add_field(field: &Field, value: &Value, place: Place, parts: &mut Vec<Digest>) {
    let is_left_to_api = field.is_left_to_api(value) && *value != Value::Unknown;
    if is_left_to_api || !(place.fixed || field.may_replace()) {
        return;
    }
    // A release that changes a default has edited nobody's configuration.
    match field.default.as_ref() == Some(field.or_default(value)) {
        true => parts.push(place.digest.and("default")),
        false => add_value(&field.ty, value, place, parts),
    }
}

fn add_value(ty: &Type, value: &Value, place: Place, parts: &mut Vec<Digest>) {
    match (&ty.kind, value) {
        _ if is_blank(ty, value) => parts.push(place.digest),
        (Kind::Object(_), Value::Map(_)) => {
            parts.push(place.digest.and("{"));
            for field in super::arguments(ty) {
                add_field(field, value.get(field.name), place.field(field), parts);
            }
        }
        (Kind::List(element) | Kind::Set(element), Value::List(values)) => {
            parts.push(place.digest.and(&values.len().to_string()));
            for (index, value) in values.iter().enumerate() {
                add_value(element, value, nth(ty, place, index), parts);
            }
        }
        (Kind::Map(element), Value::Map(entries)) => {
            parts.push(place.digest.and(&entries.len().to_string()));
            for (key, value) in entries {
                add_value(element, value, place.step(key), parts);
            }
        }
        _ => parts.push(place.digest.then(Digest::of(&spelling::usual(ty, value)))),
    }
}

/// The order of a fixed list is part of its value.
fn nth(collection: &Type, place: Place, index: usize) -> Place {
    match collection.kind {
        Kind::List(_) if place.fixed => place.step(&index.to_string()),
        _ => place.element(),
    }
}
