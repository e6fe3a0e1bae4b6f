//! What the type that `#[schema(id = "…")]` declares is made of. None of this is public API.

use std::fmt::Display;
use std::str::FromStr;

pub use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub use crate::host::{IdError, IdTemplate};
use crate::{Attribute, Schema, Value};

/// A type that every ID has a value of, and that is written as one piece of text.
#[diagnostic::on_unimplemented(
    message = "`{Self}` can't be part of an ID",
    note = "a part is a string, a whole number, a bool, or an enum or newtype that derives `Attribute` and `Clone`"
)]
pub trait Part: Attribute + Clone {}

#[diagnostic::do_not_recommend]
impl<T: Attribute + Clone> Part for T {}

pub fn copy<T: Part>(part: &T) -> T {
    part.clone()
}

pub fn parse<Owner: Schema>(template: IdTemplate, id: &str) -> Result<Value, IdError> {
    template.parse(id, &Owner::fields()).map(Value::Map)
}

pub fn part<T: Attribute>(template: IdTemplate, parts: &Value, name: &str) -> Result<T, IdError> {
    T::from_value(parts.get(name)).map_err(|why| template.error(format!(". `{name}`: {why}")))
}

pub fn deserialize<'de, Id: FromStr<Err: Display>, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Id, D::Error> {
    (String::deserialize(deserializer)?.parse()).map_err(serde::de::Error::custom)
}
