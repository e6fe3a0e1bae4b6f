//! Sets what the API reported beside what was planned or stored.

use std::collections::{BTreeMap, BTreeSet};

use super::spelling::{self, is_blank, is_unset};
use super::{Field, Kind, Role, Type, object, pairing};
use crate::value::{Attributes, Value};

/// What a value is set beside, which decides what counts as a difference.
#[derive(Clone, Copy, PartialEq)]
pub enum View {
    /// Arguments, beside what the API reports. What it omits is no difference.
    Reported,
    /// Arguments, beside those of an earlier time.
    Arguments,
    /// Computed values, beside those of an earlier read.
    Earlier,
}

/// Whether `seen` shows every argument in `wanted`, however differently it is spelt.
pub fn agrees(ty: &Type, wanted: &Value, seen: &Value) -> bool {
    View::Reported.agrees(ty, wanted, seen)
}

impl View {
    /// Whether the two mean the same.
    pub fn agrees(self, ty: &Type, ours: &Value, theirs: &Value) -> bool {
        if ours == theirs || *ours == Value::Unknown {
            return true;
        }
        if self.both_unset(ty, ours, theirs) {
            return true;
        }
        match (&ty.kind, ours, theirs) {
            (Kind::Scalar(..), ..) => spelling::usual(ty, ours) == spelling::usual(ty, theirs),
            (Kind::Object(fields), Value::Map(_), Value::Map(_)) => fields.iter().all(|field| {
                self.field_agrees(field, ours.get(field.name), theirs.get(field.name))
            }),
            (Kind::List(element), Value::List(ours), Value::List(theirs)) => {
                ours.len() == theirs.len()
                    && ours
                        .iter()
                        .zip(theirs)
                        .all(|(a, b)| self.agrees(element, a, b))
            }
            (Kind::Set(element), Value::List(ours), Value::List(theirs)) if element.is_scalar() => {
                members(element, ours) == members(element, theirs)
            }
            (Kind::Set(_), Value::List(ours), Value::List(theirs)) => {
                ours.len() == theirs.len()
                    && !pairing::agreeing(ty, self, ours, theirs).contains(&None)
            }
            (Kind::Map(element), ..) if self == View::Reported => {
                // An API may leave out an entry whose value is null.
                let [ours, theirs] = [ours, theirs].map(|map| {
                    let mut entries = by_composed_key(map);
                    entries.retain(|_, value| !value.is_null());
                    entries
                });
                self.entries_agree(element, &ours, &theirs)
            }
            (Kind::Map(element), Value::Map(_), Value::Map(_)) => {
                self.entries_agree(element, &by_composed_key(ours), &by_composed_key(theirs))
            }
            _ => false,
        }
    }

    fn entries_agree(self, element: &Type, ours: &Entries, theirs: &Entries) -> bool {
        ours.keys().eq(theirs.keys())
            && (ours.values().zip(theirs.values())).all(|(a, b)| self.agrees(element, a, b))
    }

    /// The same for a field's values, with its options taken into account.
    pub(crate) fn field_agrees(self, field: &Field, ours: &Value, theirs: &Value) -> bool {
        let untold = match self {
            View::Earlier => {
                return (field.keep && ours.is_null()) || self.agrees(&field.ty, ours, theirs);
            }
            View::Reported => field.is_omitted(theirs),
            View::Arguments => false,
        };
        if untold || field.is_left_to_api(ours) {
            return true;
        }
        let ours = field.or_default(ours);
        if self.both_unset(&field.ty, ours, theirs) {
            return true;
        }
        let theirs = field.or_default(theirs);
        self.agrees(&field.ty, ours, theirs) || self.author_says_same(field, ours, theirs)
    }

    pub(super) fn author_says_same(self, field: &Field, ours: &Value, theirs: &Value) -> bool {
        // A `same` function may accept what an API adds. That must not hide a user's removal.
        field.same.is_some_and(|same| {
            same(ours, theirs) && (self == View::Reported || same(theirs, ours))
        })
    }

    fn both_unset(self, ty: &Type, ours: &Value, theirs: &Value) -> bool {
        match self {
            View::Reported => is_unset(ty, ours) && is_unset(ty, theirs),
            View::Arguments => is_blank(ty, ours) && is_blank(ty, theirs),
            View::Earlier => false,
        }
    }
}

fn members(element: &Type, values: &[Value]) -> BTreeSet<Value> {
    let usual = |value| spelling::usual(element, value);
    values.iter().map(usual).collect()
}

type Entries<'a> = BTreeMap<String, &'a Value>;

/// A map's entries, under their keys in Unicode's composed form.
pub(super) fn by_composed_key(map: &Value) -> Entries<'_> {
    let entries = map.entries();
    entries
        .map(|(key, value)| (spelling::composed(key), value))
        .collect()
}

/// `stored`, brought up to date with `seen`. An argument that hasn't changed keeps its spelling,
/// and one that the API omits keeps its value, so neither shows up in the next plan.
pub fn refresh(ty: &Type, stored: &Value, seen: &Value) -> Value {
    match (&ty.kind, seen) {
        _ if stored.is_null() && ty.nullable && is_blank(ty, seen) => Value::Null,
        (Kind::Object(fields), Value::Map(_)) => object(fields, |field| {
            let (was, seen) = (stored.get(field.name), seen.get(field.name));
            // Where nothing was stored, as in an import, nobody has said that `false` is unset.
            let stays_unset = !stored.is_null() && was.is_null() && !field.is_computed();
            match stays_unset && field.ty.nullable && is_unset(&field.ty, seen) {
                true => Value::Null,
                false => refresh_field(field, was, seen),
            }
        }),
        _ if ty.fields().is_empty() && !stored.is_null() && agrees(ty, stored, seen) => {
            stored.clone()
        }
        (Kind::List(element) | Kind::Set(element), Value::List(seen)) => {
            let before = pairing::closest_to_theirs(ty, View::Reported, stored.elements(), seen);
            let refreshed = before.into_iter().zip(seen).map(|(stored, seen)| {
                // A set member that has changed may be another one, with one-time secrets of its own.
                if matches!(ty.kind, Kind::Set(_)) && !agrees(element, stored, seen) {
                    refresh(element, &arguments(element, stored), seen)
                } else {
                    refresh(element, stored, seen)
                }
            });
            Value::List(refreshed.collect())
        }
        (Kind::Map(element), Value::Map(_)) => {
            let unset = stored.entries().filter(|(_, value)| value.is_null());
            let mut entries: Attributes =
                unset.map(|(key, _)| (key.clone(), Value::Null)).collect();
            for (key, seen) in by_composed_key(seen) {
                let value = refresh(element, stored.get(&key), seen);
                // A new key keeps its blank value. With null, the key would look absent.
                let is_new = value.is_null() && !entries.contains_key(&key);
                entries.insert(key, if is_new { seen.clone() } else { value });
            }
            Value::Map(entries)
        }
        _ => seen.clone(),
    }
}

fn refresh_field(field: &Field, stored: &Value, seen: &Value) -> Value {
    if field.is_omitted(seen) {
        return stored.clone();
    }
    if field.role == Role::Computed {
        return carry_over(&field.ty, stored, seen);
    }
    if seen.is_null() && !stored.is_null() && is_unset(&field.ty, stored) {
        return stored.clone();
    }
    // Null isn't what the user wrote here, but only what is not known yet.
    if stored.is_null() && field.is_computed() && field.ty.fields().is_empty() {
        return field.or_default(seen).clone();
    }
    let seen = field.or_default(seen);
    if !field.is_left_to_api(stored) && View::Reported.author_says_same(field, stored, seen) {
        return resolve(
            &field.ty,
            &blank_computed(&field.ty, stored, &Value::Unknown),
            seen,
        );
    }
    refresh(&field.ty, stored, seen)
}

/// A computed value as `seen`, with the `keep` values in it that only `earlier` has.
fn carry_over(ty: &Type, earlier: &Value, seen: &Value) -> Value {
    match (&ty.kind, seen) {
        (Kind::Object(fields), Value::Map(_)) => object(fields, |field| {
            refresh_field(field, earlier.get(field.name), seen.get(field.name))
        }),
        _ if ty.fields().is_empty() && View::Earlier.agrees(ty, seen, earlier) => earlier.clone(),
        _ if !ty.any_field(|field| field.keep) => seen.clone(),
        (Kind::List(element) | Kind::Set(element), Value::List(seen)) => {
            let earlier = earlier.elements();
            let before = if matches!(ty.kind, Kind::List(_)) && earlier.len() == seen.len() {
                pairing::closest(ty, View::Earlier, seen, earlier)
            } else {
                let partners = pairing::agreeing(ty, View::Earlier, seen, earlier).into_iter();
                partners
                    .map(|partner| partner.unwrap_or(&Value::Null))
                    .collect()
            };
            Value::List(
                before
                    .into_iter()
                    .zip(seen)
                    .map(|(a, b)| carry_over(element, a, b))
                    .collect(),
            )
        }
        (Kind::Map(element), Value::Map(seen)) => Value::Map(
            seen.iter()
                .map(|(key, seen)| (key.clone(), carry_over(element, earlier.get(key), seen)))
                .collect(),
        ),
        _ => seen.clone(),
    }
}

/// `value` without its computed attributes.
pub(super) fn arguments(ty: &Type, value: &Value) -> Value {
    blank_computed(ty, value, &Value::Null)
}

/// `value` with `blank` for each computed attribute.
fn blank_computed(ty: &Type, value: &Value, blank: &Value) -> Value {
    match (&ty.kind, value) {
        (Kind::Object(fields), Value::Map(_)) => object(fields, |field| match field.role {
            Role::Computed => blank.clone(),
            _ => blank_computed(&field.ty, value.get(field.name), blank),
        }),
        _ => ty.map_elements(value, |element, value| {
            blank_computed(element, value, blank)
        }),
    }
}

/// `planned` with its unknowns taken from `seen`, or null. What was known stays exactly as it was,
/// since Terraform rejects any other result.
pub fn resolve(ty: &Type, planned: &Value, seen: &Value) -> Value {
    match (&ty.kind, planned) {
        (_, Value::Unknown) => seen.clone(),
        _ if planned.is_known() => planned.clone(),
        (Kind::Object(fields), _) => object(fields, |field| {
            resolve(&field.ty, planned.get(field.name), seen.get(field.name))
        }),
        (Kind::List(element) | Kind::Set(element), Value::List(planned)) => {
            let after = pairing::closest(ty, View::Reported, planned, seen.elements());
            Value::List(
                planned
                    .iter()
                    .zip(after)
                    .map(|(a, b)| resolve(element, a, b))
                    .collect(),
            )
        }
        (Kind::Map(element), Value::Map(planned)) => {
            let seen = by_composed_key(seen);
            let entry = |(key, planned): (&String, &Value)| {
                let seen = seen.get(key).copied().unwrap_or(&Value::Null);
                (key.clone(), resolve(element, planned, seen))
            };
            Value::Map(planned.iter().map(entry).collect())
        }
        _ => Value::Null,
    }
}
