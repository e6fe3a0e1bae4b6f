//! Between a schema's values and what a custom resource or a Secret holds.

pub(crate) mod arguments;
pub(crate) mod fixed;
pub(crate) mod results;
#[cfg(test)]
mod tests;
pub(crate) mod versions;

use std::collections::BTreeSet;

use crudline_schema::Value;
use crudline_schema::host::{Field, Kind, Primitive, Role, Type, json};
use serde_json::Value as Json;

const SECRET_SUFFIX: &str = "SecretRef";

pub(crate) fn is_secret(field: &Field) -> bool {
    field.sensitive
}

pub(crate) fn has_secrets(ty: &Type) -> bool {
    ty.any_field(is_secret)
}

/// `disk_gb` as Kubernetes spells it: `diskGb`.
pub(crate) fn camel(name: &str) -> String {
    let mut words = name.split('_').filter(|word| !word.is_empty());
    let mut spelt = words.next().unwrap_or(name).to_owned();
    for word in words {
        let mut letters = word.chars();
        spelt.extend(letters.next().into_iter().flat_map(char::to_uppercase));
        spelt.push_str(letters.as_str());
    }
    spelt
}

/// The fields that a user writes.
pub(crate) fn written(fields: &[Field]) -> impl Iterator<Item = &Field> {
    fields.iter().filter(|field| field.role != Role::Computed)
}

/// The name under which a user writes this field.
pub(crate) fn argument_name(field: &Field) -> String {
    match is_secret(field) {
        true => camel(field.name) + SECRET_SUFFIX,
        false => camel(field.name),
    }
}

/// Refuses two fields that would have one name in a custom resource.
fn refuse_clashes(ty: &Type) -> Result<(), String> {
    let (mut plain, mut as_written) = (BTreeSet::new(), BTreeSet::new());
    for field in ty.fields() {
        if !plain.insert(camel(field.name)) || !as_written.insert(argument_name(field)) {
            return Err(format!(
                "`{}` is spelt like another field in a custom resource. Rename one.",
                field.name
            ));
        }
        refuse_clashes(&field.ty)?;
    }
    Ok(())
}

/// A value as a custom resource shows it: names in camel case, and no null or sensitive field.
pub(crate) fn shown(ty: &Type, value: &Value) -> Json {
    match (&ty.kind, value) {
        (Kind::Object(fields), Value::Map(_)) => (fields.iter())
            .filter(|field| !is_secret(field) && !value.get(field.name).is_null())
            .map(|field| (camel(field.name), shown(&field.ty, value.get(field.name))))
            .collect(),
        (Kind::List(element) | Kind::Set(element), Value::List(values)) => {
            values.iter().map(|value| shown(element, value)).collect()
        }
        (Kind::Map(element), Value::Map(entries)) => (entries.iter())
            .map(|(key, value)| (key.clone(), shown(element, value)))
            .collect(),
        _ => json::to_json(value),
    }
}

/// A Secret holds text as it is, and anything else as JSON.
fn is_text(ty: &Type) -> bool {
    matches!(ty.kind, Kind::Scalar(Primitive::String, _))
}
