//! The values that attributes have.

mod number;

use std::collections::BTreeMap;

pub use number::Number;

/// The attributes of an object, by name.
pub type Attributes = BTreeMap<String, Value>;

/// An attribute's value, apart from its Rust type. Only hosts and an
/// [upgrade hook](crate::Schema#versions) meet these.
///
/// ```
/// use crudline_schema::Value;
///
/// assert_eq!(Value::from("small"), Value::String("small".to_owned()));
/// ```
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Value {
    /// Not set.
    #[default]
    Null,
    /// Known only after apply. Stored state never holds one.
    Unknown,
    /// A bool.
    Bool(bool),
    /// A number.
    Number(Number),
    /// A string.
    String(String),
    /// A list or a set.
    List(Vec<Value>),
    /// A map or an object.
    Map(Attributes),
}

impl Value {
    /// The attribute or map entry of that name, or null.
    pub fn get(&self, name: &str) -> &Value {
        match self {
            Value::Map(entries) => entries.get(name).unwrap_or(&Value::Null),
            _ => &Value::Null,
        }
    }

    /// The text, if this is a string.
    pub fn as_str(&self) -> Option<&str> {
        match self {
            Value::String(text) => Some(text),
            _ => None,
        }
    }

    /// Whether this is [`Value::Null`].
    pub fn is_null(&self) -> bool {
        matches!(self, Value::Null)
    }

    /// Sets an attribute or map entry. Anything but a map stays as it is.
    pub fn set(&mut self, name: &str, value: Value) {
        if let Value::Map(entries) = self {
            entries.insert(name.to_owned(), value);
        }
    }

    /// The elements of a list; none for anything else.
    pub fn elements(&self) -> &[Value] {
        match self {
            Value::List(elements) => elements,
            _ => &[],
        }
    }

    /// The entries of a map; none for anything else.
    pub fn entries(&self) -> impl Iterator<Item = (&String, &Value)> {
        let entries = match self {
            Value::Map(entries) => Some(entries),
            _ => None,
        };
        entries.into_iter().flatten()
    }

    /// Whether this is null or an empty collection, which APIs rarely tell apart.
    pub fn is_vacant(&self) -> bool {
        match self {
            Value::Null => true,
            Value::List(elements) => elements.is_empty(),
            Value::Map(entries) => entries.is_empty(),
            _ => false,
        }
    }

    /// Whether this is [vacant](Self::is_vacant) or empty text.
    pub(crate) fn is_blank(&self) -> bool {
        self.is_vacant() || self.as_str() == Some("")
    }

    /// Whether nothing in here, at any depth, is unknown.
    pub fn is_known(&self) -> bool {
        match self {
            Value::Unknown => false,
            Value::List(elements) => elements.iter().all(Value::is_known),
            Value::Map(entries) => entries.values().all(Value::is_known),
            _ => true,
        }
    }
}

impl From<bool> for Value {
    fn from(value: bool) -> Self {
        Value::Bool(value)
    }
}

impl From<i64> for Value {
    fn from(value: i64) -> Self {
        Value::Number(Number::integer(value))
    }
}

impl From<&str> for Value {
    fn from(value: &str) -> Self {
        Value::String(value.to_owned())
    }
}

impl From<String> for Value {
    fn from(value: String) -> Self {
        Value::String(value)
    }
}
