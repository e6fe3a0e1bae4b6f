//! What the derives expand to. None of this is public API.

#[path = "id.rs"]
pub mod id;
#[path = "rules.rs"]
pub mod rules;

use std::fmt::Display;
use std::str::FromStr;

pub use std::string::String;
pub use std::vec::Vec;

pub use crate::host::{Field, Relation, Rule, Type};
pub use crate::traits::{Attribute, Schema};
pub use crate::{Attributes, BoxError, Value};

pub fn text(value: &impl Display) -> Value {
    Value::String(value.to_string())
}

pub fn parse_text<T: FromStr<Err: Display>>(value: &Value) -> Result<T, String> {
    let text = value.as_str().ok_or("It must be a string.")?;
    text.parse().map_err(|error: T::Err| error.to_string())
}

/// Asks an author's `same` function. What doesn't fit `T` is the same as nothing.
pub fn same<T: Attribute>(wanted: &Value, seen: &Value, same: fn(&T, &T) -> bool) -> bool {
    matches!((T::from_value(wanted), T::from_value(seen)), (Ok(wanted), Ok(seen)) if same(&wanted, &seen))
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

/// Reads an object's fields, and remembers what was wrong with the first that didn't fit.
pub struct ObjectReader<'a> {
    object: &'a Value,
    error: Option<String>,
}

/// Taking this as an argument makes a type that is no attribute one compile error, not two.
type FromValue<T> = fn(&Value) -> Result<T, String>;

impl<'a> ObjectReader<'a> {
    pub fn new(object: &'a Value) -> Self {
        Self {
            object,
            error: None,
        }
    }

    pub fn field<T>(&mut self, name: &str, from_value: FromValue<T>) -> Option<T> {
        if self.error.is_some() {
            return None;
        }
        from_value(self.object.get(name))
            .map_err(|reason| self.error = Some(format!("{name}: {reason}")))
            .ok()
    }

    pub fn field_or<T>(
        &mut self,
        name: &str,
        from_value: FromValue<T>,
        default: fn() -> T,
    ) -> Option<T> {
        if self.object.get(name).is_null() {
            Some(default())
        } else {
            self.field(name, from_value)
        }
    }

    /// A spec has no results yet, or has the host's own `id` under that name.
    pub fn result<T>(&self, name: &str, from_value: FromValue<T>, default: fn() -> T) -> Option<T> {
        Some(from_value(self.object.get(name)).unwrap_or_else(|_| default()))
    }

    pub fn into_error(self) -> String {
        self.error.unwrap_or_default()
    }
}
