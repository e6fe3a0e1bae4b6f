//! What the derives expand to. None of this is public API.

use std::fmt::Display;
use std::str::FromStr;

pub use std::string::String;
pub use std::vec::Vec;

use crate::Value;
pub use crate::schema::{Field, Type};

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

/// Taking `from_value` as an argument makes a type that is no attribute one error, not two.
pub fn field<T>(
    object: &Value,
    name: &str,
    from_value: fn(&Value) -> Result<T, String>,
) -> Result<T, String> {
    from_value(object.get(name)).map_err(|reason| format!("{name}: {reason}"))
}
