//! IDs that are made of several attributes, as `#[schema(id = "{owner}/{repo}/{number}")]` says.

use std::fmt;

use percent_encoding::{percent_decode_str, percent_encode_byte};

use super::Field;
use crate::{Attributes, Schema, Value};

/// Stands for an empty part, so that one which was left out by mistake can be refused.
const EMPTY: &str = "%";

/// How the parts of an ID are written as one text.
///
/// A part is percent-encoded only where it must be: at a `%`, at the character that ends the part,
/// and at space or control characters, which a user's shell or editor might drop.
///
/// ```
/// use crudline_schema::host::IdTemplate;
/// use crudline_schema::{Schema, Value};
///
/// #[derive(Schema)]
/// #[schema(id = "{group}/{number}")]
/// struct Member { group: String, number: u32 }
///
/// let template = IdTemplate::of::<Member, ()>().unwrap();
/// assert!(template.names().eq(["group", "number"]));
/// let parts = template.parse("a%2Fb/7", &Member::fields())?;
/// assert_eq!((&parts["group"], &parts["number"]), (&"a/b".into(), &7.into()));
/// assert_eq!(template.format(&Value::Map(parts)).unwrap(), "a%2Fb/7");
/// # Ok::<(), crudline_schema::IdError>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct IdTemplate {
    prefix: &'static str,
    /// Each part's attribute, and the text that follows it.
    parts: &'static [(&'static str, &'static str)],
}

/// Why a text is not an ID of some template.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("write it as {template}{detail}")]
pub struct IdError {
    template: IdTemplate,
    detail: String,
}

impl IdTemplate {
    #[doc(hidden)]
    pub const fn new(prefix: &'static str, parts: &'static [(&'static str, &'static str)]) -> Self {
        Self { prefix, parts }
    }

    /// The template of a resource's IDs, if its spec or its state has one.
    pub fn of<Spec: Schema, State: Schema>() -> Option<Self> {
        Spec::ID.or(State::ID)
    }

    /// The attributes that an ID is made of, in order. Each is a string, a number or a bool, and
    /// none is a secret.
    pub fn names(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.parts.iter().map(|(name, _)| *name)
    }

    /// The ID of an object with these attributes. `None` if one of its parts is null or unknown.
    pub fn format(&self, object: &Value) -> Option<String> {
        let mut id = self.prefix.to_owned();
        for (name, after) in self.parts {
            let text = match object.get(name) {
                Value::String(text) => text.clone(),
                Value::Number(number) => number.to_string(),
                Value::Bool(value) => value.to_string(),
                _ => return None,
            };
            push_part(&mut id, &text, after.chars().next());
            id.push_str(after);
        }
        Some(id)
    }

    /// The parts of an ID, each with the type of its namesake among `fields`.
    ///
    /// # Errors
    ///
    /// If the text has another form, or a part doesn't fit its type.
    pub fn parse(&self, id: &str, fields: &[Field]) -> Result<Attributes, IdError> {
        let malformed = || self.error(String::new());
        let mut rest = id.trim().strip_prefix(self.prefix).ok_or_else(malformed)?;
        let mut parts = Attributes::new();
        for &(name, after) in self.parts {
            let part;
            (part, rest) = match after {
                "" => (rest, ""),
                _ => rest.split_once(after).ok_or_else(malformed)?,
            };
            let value = typed(part, fields.iter().find(|field| field.name == name));
            let value = value.map_err(|why| self.error(format!(". `{name}` is invalid: {why}")))?;
            parts.insert(name.to_owned(), value);
        }
        rest.is_empty().then_some(parts).ok_or_else(malformed)
    }

    pub(crate) fn error(&self, detail: String) -> IdError {
        let template = *self;
        IdError { template, detail }
    }
}

/// Writes the template, with the attributes' names in braces.
impl fmt::Display for IdTemplate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.prefix)?;
        (self.parts.iter()).try_for_each(|(name, after)| write!(f, "{{{name}}}{after}"))
    }
}

fn push_part(id: &mut String, part: &str, end: Option<char>) {
    if part.is_empty() {
        id.push_str(EMPTY);
    }
    let inner = part.len() - part.trim_start().len()..part.trim_end().len();
    for (at, letter) in part.char_indices() {
        if letter == '%' || Some(letter) == end || letter.is_control() || !inner.contains(&at) {
            let bytes = part[at..at + letter.len_utf8()].bytes();
            id.extend(bytes.map(percent_encode_byte));
        } else {
            id.push(letter);
        }
    }
}

fn typed(part: &str, field: Option<&Field>) -> Result<Value, String> {
    let text = match part {
        "" => return Err("It is empty.".to_owned()),
        EMPTY => Value::from(""),
        _ => match percent_decode_str(part).decode_utf8() {
            Ok(text) => Value::from(&*text),
            Err(_) => return Err("Write a % in it as %25.".to_owned()),
        },
    };
    let Some(Field { ty, .. }) = field else {
        return Ok(text);
    };
    // Only the Rust type is asked. An object that breaks a newer rule must still be found.
    let value = ty.conform(text.clone()).unwrap_or(text);
    match ty.kind {
        super::Kind::Scalar(_, round_trip) => round_trip(&value),
        _ => Err("It must be a string, a number or a bool.".to_owned()),
    }
}
