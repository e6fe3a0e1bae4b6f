//! What the derives expand to. None of this is public API.

use std::fmt::Display;
use std::str::FromStr;

pub use std::string::String;
pub use std::vec::Vec;

pub use crate::schema::{Field, Type};
use crate::{Attribute, Value};

pub fn text(value: &impl Display) -> Value {
    Value::String(value.to_string())
}

pub fn parse_text<T: FromStr<Err: Display>>(value: &Value) -> Result<T, String> {
    let text = value.as_str().ok_or("It must be a string.")?;
    text.parse().map_err(|error: T::Err| error.to_string())
}

pub fn not_one_of(names: &[&str]) -> String {
    format!("It must be one of \"{}\".", names.join("\", \""))
}

pub fn object<const N: usize>(fields: [(&str, Value); N]) -> Value {
    Value::Map(
        fields
            .into_iter()
            .map(|(name, value)| (name.to_owned(), value))
            .collect(),
    )
}

pub fn field<T: Attribute>(object: &Value, name: &str) -> Result<T, String> {
    T::from_value(object.get(name)).map_err(|reason| format!("{name}: {reason}"))
}

pub fn field_or<T: Attribute>(
    object: &Value,
    name: &str,
    default: impl FnOnce() -> T,
) -> Result<T, String> {
    if object.get(name).is_null() {
        Ok(default())
    } else {
        field(object, name)
    }
}
