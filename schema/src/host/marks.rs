//! What lets one struct be both a spec and a state: fields that only one of the two has.

use super::{Field, Kind, Role, Type, object};
use crate::Value;

/// How much the API has to do with an argument.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Reach {
    /// It is sent, and a state's field of its name reports it.
    #[default]
    Full,
    /// It is sent, and no read shows it.
    Unreported,
    /// Only a create sends it, and no read shows it.
    CreateOnly,
    /// It is only for the handlers or the host.
    NeverSent,
}

impl Field {
    /// Makes this a value that the API gives, even in a spec.
    pub fn result(self) -> Self {
        let role = Role::Computed;
        Self { role, ..self }
    }

    /// Sets [`Reach::Unreported`].
    pub fn unreported(self) -> Self {
        let reach = Reach::Unreported;
        Self { reach, ..self }
    }

    /// Sets [`Reach::CreateOnly`].
    pub fn create_only(self) -> Self {
        let reach = Reach::CreateOnly;
        Self { reach, ..self }
    }

    /// Sets [`Reach::NeverSent`].
    pub fn never_sent(self) -> Self {
        let reach = Reach::NeverSent;
        Self { reach, ..self }
    }

    /// Whether an existing object needn't hear of a change to this argument. With `replace`, such a
    /// change still needs a new object.
    pub fn needs_no_update(&self) -> bool {
        matches!(self.reach, Reach::CreateOnly | Reach::NeverSent)
    }
}

/// `value`, with null for each argument that [needs no update](Field::needs_no_update).
pub fn for_update(ty: &Type, value: &Value) -> Value {
    match (&ty.kind, value) {
        (Kind::Object(fields), Value::Map(_)) => {
            object(fields, |field| match field.needs_no_update() {
                true => Value::Null,
                false => for_update(&field.ty, value.get(field.name)),
            })
        }
        _ => ty.map_elements(value, for_update),
    }
}

/// Takes out of a state's fields, at any depth, those that are there only for the spec.
pub(super) fn keep_reported(fields: &mut Vec<Field>) {
    fn within(ty: &mut Type) {
        match &mut ty.kind {
            Kind::Object(fields) => keep_reported(fields),
            _ => ty.element_mut().into_iter().for_each(within),
        }
    }
    fields.retain(|field| field.reach == Reach::Full);
    fields.iter_mut().for_each(|field| within(&mut field.ty));
}
