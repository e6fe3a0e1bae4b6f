//! The two shapes that Terraform sees otherwise than Rust does, as Go providers publish them.
//!
//! | The field | In Rust | To Terraform |
//! | --- | --- | --- |
//! | `as_list` | a struct, or `None` | a list of one, or of none |
//! | `block` with `computed`, when there are no blocks | `None` | an empty collection |

use super::{Field, Kind, Role, Type};
use crate::value::{Attributes, Value};

/// Whether the API fills in these blocks if the user writes none.
pub(crate) fn is_computed_block(field: &Field) -> bool {
    field.block && field.role == Role::Either
}

fn differs(field: &Field) -> bool {
    field.as_list || is_computed_block(field)
}

/// Refuses an `as_list` whose list Terraform couldn't keep to one element.
pub(super) fn check(field: &Field) -> Result<(), String> {
    let mistake = match field.ty.kind {
        _ if !field.as_list => return Ok(()),
        Kind::Object(_) if field.block || field.role == Role::Computed => return Ok(()),
        Kind::Object(_) => "and an argument, so it must be a `block` too",
        _ => "so its type must be a struct, or an Option of one",
    };
    Err(format!("`{}` is `as_list`, {mistake}.", field.name))
}

/// The type as Terraform is told it.
pub(crate) fn published(ty: &Type) -> Type {
    let mut ty = ty.clone();
    for field in ty.fields_mut() {
        field.ty = published(&field.ty);
        if field.as_list {
            let nullable = field.ty.nullable;
            field.ty = Type::new(Kind::List(Box::new(field.ty.clone())));
            field.ty.nullable = nullable;
        }
    }
    ty
}

/// A value of `ty`, for Terraform.
pub(crate) fn wrap(ty: &Type, mut value: Value) -> Value {
    if !ty.any_field(differs) {
        return value;
    }
    change_fields(
        ty,
        &mut value,
        &|field, value| match (&field.ty.kind, wrap(&field.ty, value)) {
            (_, Value::Null) if field.as_list => Value::List(Vec::new()),
            (_, object @ Value::Map(_)) if field.as_list => Value::List(vec![object]),
            (Kind::List(_) | Kind::Set(_), Value::Null) if field.block => Value::List(Vec::new()),
            (Kind::Map(_), Value::Null) if field.block => Value::Map(Attributes::new()),
            (_, value) => value,
        },
    );
    value
}

/// A value from Terraform or a state file, ready to conform to `ty`. A list of one opens as a struct
/// with or without `as_list`, so that a port that lacks the option can still read its users' state.
pub(crate) fn unwrap(ty: &Type, mut value: Value) -> Value {
    change_fields(ty, &mut value, &|field, value| {
        let value = match (&field.ty.kind, value) {
            (Kind::Object(_), Value::List(mut one)) if one.len() <= 1 => {
                one.pop().unwrap_or_default()
            }
            (Kind::Object(_), value) => value,
            (_, value) if is_computed_block(field) && value.is_vacant() => Value::Null,
            (_, value) => value,
        };
        unwrap(&field.ty, value)
    });
    value
}

/// Changes each field that holds objects, in this object or in each object of this collection.
fn change_fields(ty: &Type, value: &mut Value, change: &impl Fn(&Field, Value) -> Value) {
    match (&ty.kind, value) {
        (Kind::Object(fields), Value::Map(entries)) => {
            for field in fields.iter().filter(|field| !field.ty.is_scalar()) {
                if let Some(value) = entries.get_mut(field.name) {
                    *value = change(field, std::mem::take(value));
                }
            }
        }
        (Kind::List(element) | Kind::Set(element), Value::List(values)) => {
            (values.iter_mut()).for_each(|value| change_fields(element, value, change));
        }
        (Kind::Map(element), Value::Map(entries)) => {
            (entries.values_mut()).for_each(|value| change_fields(element, value, change));
        }
        _ => {}
    }
}
