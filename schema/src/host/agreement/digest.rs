//! Short hashes that stand for values, so that what is remembered stays small.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use siphasher::sip::SipHasher13;

use super::arguments;
use crate::host::spelling::{self, is_unset};
use crate::host::{Field, Kind, Type, change};
use crate::value::Value;

/// Digests are stored, so they are made from bytes alone: `std::hash` may change between releases.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Digest(u64);

/// Whether a digest depends on sensitive values. One that is stored where anyone may read it must
/// not, or guesses could be tested against it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Secrets {
    Count,
    Omit,
}

impl Digest {
    pub fn and(self, text: &str) -> Self {
        Self(SipHasher13::new_with_keys(self.0, 0).hash(text.as_bytes()))
    }

    pub fn then(self, other: Self) -> Self {
        Self(SipHasher13::new_with_keys(self.0, other.0).hash(&[]))
    }

    pub fn of_all(parts: impl IntoIterator<Item = Self>) -> Self {
        parts.into_iter().fold(Self::default().and("["), Self::then)
    }

    /// Of a value exactly as it is.
    pub fn of(value: &Value) -> Self {
        let tagged = |tag| Self::default().and(tag);
        match value {
            Value::Null => Self::default(),
            Value::Unknown => tagged("?"),
            Value::Bool(value) => tagged(if *value { "true" } else { "false" }),
            Value::Number(number) => tagged("#").and(number.as_str()),
            Value::String(text) => tagged("\"").and(text),
            Value::List(values) => Self::of_all(values.iter().map(Self::of)),
            Value::Map(entries) => (entries.iter())
                .filter(|(_, value)| !value.is_null())
                .fold(tagged("{"), |all, (key, value)| {
                    all.and(key).then(Self::of(value))
                }),
        }
    }

    /// Of all that an argument asks of the API.
    pub fn of_argument(field: &Field, value: &Value) -> Self {
        Self::of(&change::meaning(field, field.or_default(value)))
    }

    /// Of the arguments in `value` that every read reports, so that a stored value and a read of
    /// it have the same digest.
    pub fn of_reported(ty: &Type, value: &Value, secrets: Secrets) -> Self {
        let of = |ty: &Type, value: &Value| Self::of_reported(ty, value, secrets);
        match (&ty.kind, value) {
            _ if is_unset(ty, value) => Self::default(),
            (Kind::Object(_), Value::Map(_)) => {
                let counts = |field: &&Field| {
                    !field.may_be_omitted() && (secrets == Secrets::Count || !field.sensitive)
                };
                // A field that a later release adds must not change the digest.
                let if_set = |field: &Field| {
                    let [own, unset] = [value.get(field.name), &Value::Null]
                        .map(|value| of(&field.ty, field.or_default(value)));
                    (own != unset).then(|| own.and(field.name))
                };
                Self::of_unordered(arguments(ty).filter(counts).filter_map(if_set))
            }
            (Kind::List(element), Value::List(values)) => {
                Self::of_all(values.iter().map(|value| of(element, value)))
            }
            (Kind::Set(element), Value::List(values)) => {
                Self::of_unordered(values.iter().map(|value| of(element, value)))
            }
            (Kind::Map(element), Value::Map(entries)) => Self::of_unordered(
                (entries.iter())
                    .map(|(key, value)| of(element, value).and(&spelling::composed(key))),
            ),
            _ => Self::of(&spelling::usual(ty, value)),
        }
    }

    pub fn of_unordered(parts: impl IntoIterator<Item = Self>) -> Self {
        let mut parts = Vec::from_iter(parts);
        parts.sort_unstable();
        Self::of_all(parts)
    }

    /// Of the names of the arguments within a type, which change only with a release.
    pub fn of_layout(ty: &Type) -> Self {
        let of = |field: &Field| Self::of_layout(&field.ty).and(field.name);
        Self::of_unordered(arguments(ty).map(of))
    }
}

/// Where a value is within its argument. The elements of a collection share one place, since an
/// API treats them all alike.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub digest: Digest,
    pub sensitive: bool,
    /// Whether it is in a `replace` or `replace_if` field.
    pub fixed: bool,
}

impl Place {
    /// It doesn't depend on the argument's name, which a release may change.
    pub fn of(argument: &Field) -> Self {
        Self {
            digest: Digest::default(),
            sensitive: argument.sensitive,
            fixed: argument.replace || argument.replace_if.is_some(),
        }
    }

    pub fn field(self, field: &Field) -> Self {
        let own = Self::of(field);
        Self {
            digest: self.digest.and(field.name),
            sensitive: self.sensitive || own.sensitive,
            fixed: self.fixed || own.fixed,
        }
    }

    pub fn step(self, step: &str) -> Self {
        let digest = self.digest.and(step);
        Self { digest, ..self }
    }

    pub fn element(self) -> Self {
        self.step("[*]")
    }

    pub fn key(self) -> Self {
        self.step("[key]")
    }

    /// Stands for this value in this place.
    pub fn holding(self, ty: &Type, value: &Value) -> Digest {
        (self.digest).then(Digest::of_reported(ty, value, Secrets::Count))
    }

    /// Stands for this entry of the map in this place.
    pub fn holding_entry(self, element: &Type, key: &str, value: &Value) -> Digest {
        (self.element().holding(element, value)).and(&spelling::composed(key))
    }

    /// Calls `visit` for `value`, and for each argument, element and key within it.
    pub fn each_part(self, ty: &Type, value: &Value, visit: &mut dyn FnMut(Self, &Type, &Value)) {
        visit(self, ty, value);
        match (ty.element(), value) {
            (Some(element), _) => {
                for (key, value) in value.entries() {
                    visit(self.key(), &key_type(), &key.as_str().into());
                    self.element().each_part(element, value, visit);
                }
                for value in value.elements() {
                    self.element().each_part(element, value, visit);
                }
            }
            (None, Value::Map(_)) => {
                for field in arguments(ty) {
                    let value = field.or_default(value.get(field.name));
                    self.field(field).each_part(&field.ty, value, visit);
                }
            }
            (None, _) => {}
        }
    }
}

pub(super) fn key_type() -> Type {
    <String as crate::Attribute>::ty()
}

/// How often each digest occurs.
#[derive(Default)]
pub(super) struct Tally(BTreeMap<Digest, usize>);

impl Tally {
    /// Of each value that an argument holds, at any depth, in its place.
    pub fn of_parts(argument: &Field, value: &Value) -> Self {
        let mut parts = Vec::new();
        let mut add = |place: Place, ty: &Type, value: &Value| {
            parts.push(place.holding(ty, value));
            if let Kind::Map(element) = &ty.kind {
                let entries = value.entries();
                parts.extend(entries.map(|(key, value)| place.holding_entry(element, key, value)));
            }
        };
        Place::of(argument).each_part(&argument.ty, argument.or_default(value), &mut add);
        Self::of(&parts)
    }

    pub fn of(digests: &[Digest]) -> Self {
        let mut tally = Self::default();
        for digest in digests {
            *tally.0.entry(*digest).or_default() += 1;
        }
        tally
    }

    /// The digests that occur more often here than in each of `others`.
    pub fn beyond<'a>(&'a self, others: &'a [&Self]) -> impl Iterator<Item = Digest> + 'a {
        let is_beyond = |(digest, count): &(&Digest, &usize)| {
            (others.iter()).all(|other| other.0.get(digest) < Some(count))
        };
        self.0.iter().filter(is_beyond).map(|(digest, _)| *digest)
    }
}
