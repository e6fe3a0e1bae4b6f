//! The description of a type, as the derives build it.

use super::{Field, Rule};
use crate::{Attribute, Number, Value};

/// The type of an attribute.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Type {
    /// Its shape.
    pub kind: Kind,
    /// Whether the Rust type is an `Option`.
    pub nullable: bool,
    /// Whether this is an optional block that the state has even when it isn't set.
    pub always_reported: bool,
    /// Whether this is a string that an API may respell in ways that its Rust type doesn't know.
    pub free_text: bool,
    /// An enum's variants, as users write them.
    pub choices: &'static [&'static str],
    /// An integer type's least and greatest values.
    pub integer: Option<(Number, Number)>,
    /// What a user's value must be, beyond fitting the Rust type.
    pub rules: Vec<Rule>,
    /// What to do instead, if the struct is deprecated.
    pub deprecated: Option<&'static str>,
    /// Set on the stand-in for a type that was met inside itself: the names along that cycle.
    pub(super) cycle: Option<String>,
}

/// The shape of a [`Type`].
#[derive(Debug, Clone)]
pub enum Kind {
    /// A single value.
    Scalar(Primitive, RoundTrip),
    /// Elements in order.
    List(Box<Type>),
    /// Elements in no order, without repeats.
    Set(Box<Type>),
    /// Elements under keys that the user chooses.
    Map(Box<Type>),
    /// Named fields.
    Object(Vec<Field>),
}

/// Takes a value into its Rust type and back, which checks it and gives it its usual spelling.
pub type RoundTrip = fn(&Value) -> Result<Value, String>;

/// What a scalar is written as.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Primitive {
    /// `true` or `false`.
    Bool,
    /// A number.
    Number,
    /// Text.
    String,
}

impl Type {
    /// A type of this shape that is never null.
    pub fn new(kind: Kind) -> Self {
        Self {
            kind,
            nullable: false,
            always_reported: false,
            free_text: false,
            choices: &[],
            integer: None,
            rules: Vec::new(),
            deprecated: None,
            cycle: None,
        }
    }

    /// A single value that `T` checks and spells.
    pub fn scalar<T: Attribute>(primitive: Primitive) -> Self {
        Self::new(Kind::Scalar(primitive, |value| {
            Ok(T::from_value(value)?.to_value())
        }))
    }

    /// A string that is parsed into `T`.
    pub fn text<T: Attribute>() -> Self {
        Self {
            free_text: true,
            ..Self::exact_text::<T>()
        }
    }

    /// A string whose every spelling `T` knows, so that another `T` is always another value.
    pub(crate) fn exact_text<T: Attribute>() -> Self {
        Self::scalar::<T>(Primitive::String)
    }

    /// A string that is one of an enum's variants.
    pub fn choice<T: Attribute>(choices: &'static [&'static str]) -> Self {
        Self {
            choices,
            ..Self::exact_text::<T>()
        }
    }

    /// Adds to [`rules`](Self::rules).
    pub fn with_rule(mut self, rule: Rule) -> Self {
        self.rules.push(rule);
        self
    }

    /// Changes the type of this collection's elements.
    pub fn with_element(mut self, change: fn(Type) -> Type) -> Self {
        if let Some(element) = self.element_mut() {
            *element = change(element.clone());
        }
        self
    }

    /// Sets [`deprecated`](Self::deprecated), as from [`Schema::DEPRECATED`](crate::Schema::DEPRECATED).
    pub fn with_deprecation(self, deprecated: Option<&'static str>) -> Self {
        Self { deprecated, ..self }
    }

    /// An object with these fields.
    pub fn object(fields: Vec<Field>) -> Self {
        Self::new(Kind::Object(fields))
    }

    /// The same type, which may also be null.
    pub fn optional(self) -> Self {
        Self {
            nullable: true,
            ..self
        }
    }

    /// Whether this is neither an object nor a collection.
    pub fn is_scalar(&self) -> bool {
        matches!(self.kind, Kind::Scalar(..))
    }

    /// The type of this collection's elements.
    pub fn element(&self) -> Option<&Type> {
        match &self.kind {
            Kind::List(element) | Kind::Set(element) | Kind::Map(element) => Some(element),
            Kind::Scalar(..) | Kind::Object(_) => None,
        }
    }

    pub(super) fn element_mut(&mut self) -> Option<&mut Type> {
        match &mut self.kind {
            Kind::List(element) | Kind::Set(element) | Kind::Map(element) => Some(element),
            Kind::Scalar(..) | Kind::Object(_) => None,
        }
    }

    /// This collection with each element changed. Any other value stays as it is.
    pub fn map_elements(&self, value: &Value, change: impl Fn(&Type, &Value) -> Value) -> Value {
        match (self.element(), value) {
            (Some(element), Value::List(values)) => {
                Value::List(values.iter().map(|value| change(element, value)).collect())
            }
            (Some(element), Value::Map(entries)) => Value::Map(
                entries
                    .iter()
                    .map(|(key, value)| (key.clone(), change(element, value)))
                    .collect(),
            ),
            _ => value.clone(),
        }
    }

    /// The fields of this object, or of the objects that this collection holds at any depth.
    pub fn fields(&self) -> &[Field] {
        match &self.kind {
            Kind::Object(fields) => fields,
            _ => self.element().map_or(&[], Type::fields),
        }
    }

    /// [`Type::fields`], to change them.
    pub fn fields_mut(&mut self) -> &mut [Field] {
        match &mut self.kind {
            Kind::Object(fields) => fields,
            Kind::List(element) | Kind::Set(element) | Kind::Map(element) => element.fields_mut(),
            Kind::Scalar(..) => &mut [],
        }
    }

    /// Whether this is an object or a collection directly of objects.
    pub fn is_nested(&self) -> bool {
        matches!(self.element().unwrap_or(self).kind, Kind::Object(_))
    }

    /// Whether a field at any depth passes `test`.
    pub fn any_field(&self, test: fn(&Field) -> bool) -> bool {
        self.fields()
            .iter()
            .any(|field| test(field) || field.ty.any_field(test))
    }
}
