//! From a reply's body to the type that a handler asks for.

use serde::de::value::Error as NotUnit;
use serde::de::{DeserializeOwned, Deserializer, Error as _, Visitor};

use crate::Error;

/// `()` takes any body, and an empty body counts as `null`.
pub(super) fn decode<T: DeserializeOwned>(body: &[u8]) -> Result<T, Error> {
    if let Ok(unit) = T::deserialize(OnlyUnit) {
        return Ok(unit);
    }
    let body = if body.is_empty() { b"null" } else { body };
    serde_json::from_slice(body).map_err(unfit)
}

/// The request has been carried out, unless a wrong URL has led to something else's 200.
pub(super) fn unfit(cause: impl std::fmt::Display) -> Error {
    Error::ambiguous(format!(
        "the reply is not the JSON that was expected: {cause}"
    ))
    .maybe_misconfigured()
}

/// Gives a value only to a type that holds nothing.
struct OnlyUnit;

impl<'de> Deserializer<'de> for OnlyUnit {
    type Error = NotUnit;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, NotUnit> {
        Err(NotUnit::custom(""))
    }

    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, NotUnit> {
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf option
        unit_struct newtype_struct seq tuple tuple_struct map struct enum identifier ignored_any
    }
}
