//! The description of a type, as the derives build it.

use super::Attribute;
use crate::value::Value;

/// The type of an attribute.
#[derive(Debug, Clone)]
pub struct Type {
    pub(crate) kind: Kind,
    pub(crate) nullable: bool,
    /// Whether this is an optional block that the state has even when it isn't set.
    pub(crate) always_reported: bool,
    /// Whether this is a string that an API may respell in ways that its Rust type doesn't know.
    pub(crate) free_text: bool,
    /// Set on the stand-in for a type that was met inside itself: the names along that cycle.
    pub(crate) cycle: Option<String>,
}

#[derive(Debug, Clone)]
pub(crate) enum Kind {
    Scalar(Primitive, RoundTrip),
    List(Box<Type>),
    Set(Box<Type>),
    Map(Box<Type>),
    Object(Vec<Field>),
}

/// Takes a value into its Rust type and back, which checks it and gives it its usual spelling.
pub(crate) type RoundTrip = fn(&Value) -> Result<Value, String>;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Primitive {
    Bool,
    Number,
    String,
}

impl Type {
    pub(crate) fn new(kind: Kind) -> Self {
        Self {
            kind,
            nullable: false,
            always_reported: false,
            free_text: false,
            cycle: None,
        }
    }

    pub(crate) fn scalar<T: Attribute>(primitive: Primitive) -> Self {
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
    pub fn exact_text<T: Attribute>() -> Self {
        Self::scalar::<T>(Primitive::String)
    }

    /// An object with these fields.
    pub fn object(fields: Vec<Field>) -> Self {
        Self::new(Kind::Object(fields))
    }

    pub(crate) fn is_scalar(&self) -> bool {
        matches!(self.kind, Kind::Scalar(..))
    }

    pub(crate) fn element(&self) -> Option<&Type> {
        match &self.kind {
            Kind::List(element) | Kind::Set(element) | Kind::Map(element) => Some(element),
            Kind::Scalar(..) | Kind::Object(_) => None,
        }
    }

    /// This collection with each element changed. Any other value stays as it is.
    pub(crate) fn map_elements(
        &self,
        value: &Value,
        change: impl Fn(&Type, &Value) -> Value,
    ) -> Value {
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
    pub(crate) fn fields(&self) -> &[Field] {
        match &self.kind {
            Kind::Object(fields) => fields,
            _ => self.element().map_or(&[], Type::fields),
        }
    }

    pub(crate) fn fields_mut(&mut self) -> &mut [Field] {
        match &mut self.kind {
            Kind::Object(fields) => fields,
            Kind::List(element) | Kind::Set(element) | Kind::Map(element) => element.fields_mut(),
            Kind::Scalar(..) => &mut [],
        }
    }

    /// Whether this is an object or a collection directly of objects: what the protocol can
    /// describe field by field.
    pub(crate) fn is_nested(&self) -> bool {
        matches!(self.element().unwrap_or(self).kind, Kind::Object(_))
    }

    /// Whether a field at any depth passes `test`.
    pub(crate) fn any_field(&self, test: fn(&Field) -> bool) -> bool {
        self.fields()
            .iter()
            .any(|field| test(field) || field.ty.any_field(test))
    }
}

/// Who gives an attribute its value.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Role {
    /// The user.
    Argument,
    /// The user, or else the API.
    Either,
    /// The API.
    Computed,
}

/// One attribute of an object. Each builder method is the derive option of that name.
#[derive(Debug, Clone)]
pub struct Field {
    pub(crate) name: &'static str,
    pub(crate) description: String,
    pub(crate) ty: Type,
    pub(crate) role: Role,
    pub(crate) default: Option<Value>,
    pub(crate) sensitive: bool,
    pub(crate) replace: bool,
    pub(crate) stable: bool,
    pub(crate) keep: bool,
    pub(crate) block: bool,
    pub(crate) same: Option<fn(&Value, &Value) -> bool>,
    /// Whether the state has this field, so that a read tells its value.
    pub(crate) reported: bool,
}

#[allow(missing_docs)]
impl Field {
    pub fn new(name: &'static str, description: impl Into<String>, ty: Type) -> Self {
        Self {
            name,
            description: description.into(),
            ty,
            role: Role::Argument,
            default: None,
            sensitive: false,
            replace: false,
            stable: false,
            keep: false,
            block: false,
            same: None,
            reported: false,
        }
    }

    pub fn computed(self) -> Self {
        Self {
            role: Role::Either,
            ..self
        }
    }

    pub fn default(self, value: Value) -> Self {
        Self {
            default: Some(value),
            ..self
        }
    }

    pub fn sensitive(self) -> Self {
        Self {
            sensitive: true,
            ..self
        }
    }

    pub fn replace(self) -> Self {
        Self {
            replace: true,
            ..self
        }
    }

    pub fn stable(self) -> Self {
        Self {
            stable: true,
            ..self
        }
    }

    pub fn keep(self) -> Self {
        Self { keep: true, ..self }
    }

    pub fn block(self) -> Self {
        Self {
            block: true,
            ..self
        }
    }

    pub fn same(self, same: fn(&Value, &Value) -> bool) -> Self {
        Self {
            same: Some(same),
            ..self
        }
    }

    pub(crate) fn is_required(&self) -> bool {
        self.role == Role::Argument && !self.ty.nullable && self.default.is_none()
    }

    /// Whether the provider may give it a value that the configuration doesn't.
    pub(crate) fn is_computed(&self) -> bool {
        self.role != Role::Argument || self.default.is_some()
    }

    /// Whether a read can leave its value untold.
    pub(crate) fn may_be_omitted(&self) -> bool {
        !self.reported || self.keep
    }

    /// Whether a read that gave `seen` has left its value untold.
    pub(crate) fn is_omitted(&self, seen: &Value) -> bool {
        !self.reported || (self.keep && seen.is_null())
    }

    /// Whether the API decides its value, given what is `wanted`.
    pub(crate) fn is_left_to_api(&self, wanted: &Value) -> bool {
        match self.role {
            Role::Argument => false,
            Role::Either => matches!(wanted, Value::Null | Value::Unknown),
            Role::Computed => true,
        }
    }

    pub(crate) fn or_default<'a>(&'a self, value: &'a Value) -> &'a Value {
        match &self.default {
            Some(default) if value.is_null() => default,
            _ => value,
        }
    }
}

/// Builds an object from a value for each field.
pub(crate) fn object(fields: &[Field], mut value: impl FnMut(&Field) -> Value) -> Value {
    Value::Map(
        fields
            .iter()
            .map(|field| (field.name.to_owned(), value(field)))
            .collect(),
    )
}
