//! A test's configuration, and the checks that a CLI makes before the provider sees it.

use crudline_schema::host::{Kind, Path, PathSegment};

use super::{PlanError, conform};
use crate::schema::{Role, Schema, Type};
use crate::value::{Value, json};

/// The arguments in a `resource` block: a reference to the spec, or a JSON object.
///
/// Only JSON can leave out an argument that has a default, set `timeouts`, or hold a value that
/// the spec's types can't. Nested blocks are written there as lists, maps or objects.
pub trait Arguments<Spec> {
    #[doc(hidden)]
    fn into_value(self) -> Result<Value, PlanError>;
}

impl<Spec: Schema> Arguments<Spec> for &Spec {
    fn into_value(self) -> Result<Value, PlanError> {
        Ok(self.to_value())
    }
}

impl<Spec> Arguments<Spec> for serde_json::Value {
    fn into_value(self) -> Result<Value, PlanError> {
        json::from_json(&self)
            .map_err(|error| PlanError(format!("The configuration is refused because {error}.")))
    }
}

pub(super) fn checked<Spec>(ty: &Type, config: impl Arguments<Spec>) -> Result<Value, PlanError> {
    let config = config.into_value()?;
    if !matches!(config, Value::Map(_)) {
        return Err(PlanError("The configuration must be an object.".to_owned()));
    }
    // Conforming would drop a misspelt name, and the test would then find no change.
    refuse_unsupported(ty, &config, &Path::root())?;
    conform(ty, config)
}

fn refuse_unsupported(ty: &Type, value: &Value, path: &Path) -> Result<(), PlanError> {
    match (&ty.kind, value) {
        (Kind::Object(fields), Value::Map(entries)) => {
            entries.iter().try_for_each(|(name, value)| {
                match fields.iter().find(|field| field.name == name) {
                    Some(field) if field.role != Role::Computed || value.is_null() => {
                        refuse_unsupported(
                            &field.ty,
                            value,
                            &path.join(PathSegment::Name(field.name)),
                        )
                    }
                    _ => Err(PlanError(format!(
                        "Unsupported argument: {name:?} can't be set in {path}."
                    ))),
                }
            })
        }
        (Kind::Map(element), Value::Map(entries)) => entries.iter().try_for_each(|(key, value)| {
            refuse_unsupported(element, value, &path.join(PathSegment::Key(key.clone())))
        }),
        (Kind::List(element) | Kind::Set(element), Value::List(values)) => {
            values.iter().enumerate().try_for_each(|(index, value)| {
                refuse_unsupported(element, value, &path.join(PathSegment::Index(index)))
            })
        }
        _ => Ok(()),
    }
}
