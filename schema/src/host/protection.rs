//! The argument by which a user forbids the deletion of an object.

use crudline::Progress;
use crudline::host::ProgressExt;

use super::{Field, Type};
use crate::Value;

impl Field {
    /// Sets [`protects`](Self::protects).
    pub fn deletion_protection(self) -> Self {
        let protects = true;
        Self { protects, ..self }
    }
}

/// The argument that forbids deleting an object with these `arguments`, if one does.
///
/// A create that never finished is not protected. It may never take the update that would lift
/// the protection, and nothing can rely on its object yet.
pub fn forbidding<'a>(
    ty: &'a Type,
    arguments: &Value,
    progress: Option<&Progress>,
) -> Option<&'a Field> {
    if progress.is_some_and(|progress| progress.is_creating() && !progress.is_adopted()) {
        return None;
    }
    let is_on = |field: &Field| *field.or_default(arguments.get(field.name)) == Value::Bool(true);
    (ty.fields().iter()).find(|field| field.protects && is_on(field))
}

/// Refuses the flag in a nested object, where nothing would look at it.
pub(super) fn refuse_nested(fields: &[Field]) -> Result<(), String> {
    match (fields.iter()).find(|field| field.ty.any_field(|inner| inner.protects)) {
        Some(Field { name, .. }) => Err(format!(
            "`deletion_protection` has no effect inside `{name}`. Put it on a field of the spec itself."
        )),
        None => Ok(()),
    }
}
