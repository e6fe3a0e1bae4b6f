//! The encoding of stored state.
//!
//! Each level is read as raw text first, because `serde_json::Value` would round long numbers.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::{DecodeError, MAX_DEPTH, Number, Value};

const INVALID: DecodeError = DecodeError::Malformed("it is not valid JSON");

pub(crate) fn decode(bytes: &[u8]) -> Result<Value, DecodeError> {
    from_raw(serde_json::from_slice(bytes).map_err(|_| INVALID)?, 0)
}

fn from_raw(raw: &RawValue, depth: usize) -> Result<Value, DecodeError> {
    if depth > MAX_DEPTH {
        return Err(DecodeError::TooDeep);
    }
    Ok(match raw.get().as_bytes().first() {
        Some(b'n') => Value::Null,
        Some(b't' | b'f') => Value::Bool(parse(raw)?),
        Some(b'"') => Value::String(parse(raw)?),
        Some(b'[') => Value::List(
            parse::<Vec<&RawValue>>(raw)?
                .into_iter()
                .map(|element| from_raw(element, depth + 1))
                .collect::<Result<_, _>>()?,
        ),
        Some(b'{') => Value::Map(
            parse::<BTreeMap<String, &RawValue>>(raw)?
                .into_iter()
                .map(|(key, value)| Ok((key, from_raw(value, depth + 1)?)))
                .collect::<Result<_, _>>()?,
        ),
        _ => Value::Number(
            Number::parse(raw.get())
                .ok_or(DecodeError::Malformed("a number's exponent is too large"))?,
        ),
    })
}

fn parse<'a, T: Deserialize<'a>>(raw: &'a RawValue) -> Result<T, DecodeError> {
    serde_json::from_str(raw.get()).map_err(|_| INVALID)
}
