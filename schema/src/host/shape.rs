//! Gives a value a type's shape.

use super::{Field, Kind, Path, PathSegment, Primitive, Role, Type};
use crate::value::{Attributes, Number, Value};

#[derive(Clone, Copy, PartialEq)]
enum Repeats {
    Drop,
    Keep,
}

impl Type {
    /// Gives `value` exactly this type's shape, so that `==` compares what it holds.
    ///
    /// Sets are sorted, attributes that the type lacks are dropped and missing ones are null, and
    /// scalars are converted to and from text. The error is where that is impossible.
    pub fn conform(&self, value: Value) -> Result<Value, Path> {
        self.shape(value, Repeats::Drop)
    }

    /// The same for what an API reported. Elements of a set that look alike there may differ in
    /// what it doesn't report, so they all stay.
    pub fn conform_reported(&self, value: Value) -> Result<Value, Path> {
        self.shape(value, Repeats::Keep)
    }

    fn shape(&self, value: Value, repeats: Repeats) -> Result<Value, Path> {
        Ok(match (&self.kind, value) {
            (_, value @ (Value::Null | Value::Unknown)) => value,
            (Kind::Scalar(primitive, _), value) => {
                convert(*primitive, value).ok_or_else(Path::root)?
            }
            (Kind::List(element), Value::List(elements)) => {
                Value::List(element.shape_all(elements, repeats)?)
            }
            (Kind::Set(element), Value::List(elements)) => {
                let mut elements = element.shape_all(elements, repeats)?;
                elements.sort();
                // Two unknowns may yet turn out to differ.
                elements.dedup_by(|a, b| repeats == Repeats::Drop && a == b && a.is_known());
                Value::List(elements)
            }
            (Kind::Map(element), Value::Map(entries)) => Value::Map(
                entries
                    .into_iter()
                    .map(|(key, value)| match element.shape(value, repeats) {
                        Ok(value) => Ok((key, value)),
                        Err(path) => Err(path.under(PathSegment::Key(key))),
                    })
                    .collect::<Result<_, _>>()?,
            ),
            (Kind::Object(fields), Value::Map(mut entries)) => Value::Map(
                fields
                    .iter()
                    .map(|field| {
                        let value =
                            field.shape(entries.remove(field.name).unwrap_or_default(), repeats)?;
                        Ok((field.name.to_owned(), value))
                    })
                    .collect::<Result<_, Path>>()?,
            ),
            _ => return Err(Path::root()),
        })
    }

    fn shape_all(&self, elements: Vec<Value>, repeats: Repeats) -> Result<Vec<Value>, Path> {
        let shape = |(index, value)| {
            self.shape(value, repeats)
                .map_err(|path| path.under(PathSegment::Index(index)))
        };
        elements.into_iter().enumerate().map(shape).collect()
    }
}

impl Field {
    fn shape(&self, value: Value, repeats: Repeats) -> Result<Value, Path> {
        match (&self.ty.kind, value) {
            // From an API, null says that the blocks are not reported, which isn't that there are none.
            (_, Value::Null) if repeats == Repeats::Keep => Ok(Value::Null),
            // Blocks that are left to the API are unset, like any other `computed` argument.
            (_, Value::Null) if self.role == Role::Either => Ok(Value::Null),
            // Terraform writes "no blocks" as an empty collection and rejects null.
            (Kind::List(_) | Kind::Set(_), Value::Null) if self.block => {
                Ok(Value::List(Vec::new()))
            }
            (Kind::Map(_), Value::Null) if self.block => Ok(Value::Map(Attributes::new())),
            (_, value) => self
                .ty
                .shape(value, repeats)
                .map_err(|path| path.under(PathSegment::Name(self.name))),
        }
    }
}

fn convert(to: Primitive, value: Value) -> Option<Value> {
    match (to, value) {
        (Primitive::Bool, value @ Value::Bool(_))
        | (Primitive::Number, value @ Value::Number(_))
        | (Primitive::String, value @ Value::String(_)) => Some(value),
        (Primitive::Bool, Value::String(text)) => text.parse().ok().map(Value::Bool),
        (Primitive::Number, Value::String(text)) => Number::parse(&text).map(Value::Number),
        (Primitive::String, Value::Bool(value)) => Some(Value::String(value.to_string())),
        (Primitive::String, Value::Number(value)) => Some(Value::String(value.to_string())),
        _ => None,
    }
}
