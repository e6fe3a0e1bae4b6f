//! Reads a manifest that may have been written for another release of the operator.
//!
//! An argument that this release doesn't know is never ignored: if it was renamed, the new name's
//! default would be sent in place of the user's value.

use crudline::BoxError;
use crudline_schema::host::{Field, Kind, Role, Type, json};
use crudline_schema::{Attributes, Schema, Value};
use serde_json::{Map, Value as Json, json};

use super::{SECRET_SUFFIX, argument_name, is_secret, written};

/// A schema's `version` and `upgrade`.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Versions {
    pub current: u32,
    pub hook: fn(u32, &mut Attributes) -> Result<(), BoxError>,
}

impl Versions {
    pub fn of<S: Schema>() -> Self {
        Self {
            current: S::VERSION,
            hook: S::upgrade,
        }
    }

    pub fn has_earlier(self) -> bool {
        self.current > 0
    }

    pub fn upgrade(self, from: u32, mut attributes: Attributes) -> Result<Attributes, BoxError> {
        (from..self.current).try_for_each(|step| (self.hook)(step, &mut attributes))?;
        Ok(attributes)
    }

    /// `arguments`, which are written at `root`, in this release's names. A manifest doesn't say
    /// which version it is of, so it is taken for the latest one that explains all of it.
    pub fn understood(self, ty: &Type, arguments: &Json, root: &str) -> Result<Json, String> {
        if !arguments.is_object() {
            return Ok(json!({}));
        }
        let Some(place) = first_unknown(ty, arguments) else {
            return Ok(arguments.clone());
        };
        let mut why = "Remove or correct it, or run the release that it was written for.".into();
        for from in (0..self.current).rev() {
            let Value::Map(attributes) = as_stored(ty, arguments) else {
                break;
            };
            match self.upgrade(from, attributes) {
                Ok(upgraded) => {
                    let upgraded = as_written(ty, &Value::Map(upgraded));
                    if !is_kept(ty, arguments, &upgraded) {
                        why = "It is set together with a newer name. Use only the newer names."
                            .into();
                    } else if first_unknown(ty, &upgraded).is_none() {
                        return Ok(upgraded);
                    }
                }
                Err(error) => {
                    why = format!("Use this release's names. Converting it failed: {error}")
                }
            }
        }
        Err(format!(
            "{root}{place} is not understood by this release of the operator. {why}"
        ))
    }
}

fn field_written_as<'a>(fields: &'a [Field], name: &str) -> Option<&'a Field> {
    written(fields).find(|field| argument_name(field) == name)
}

/// Whether `json` has only names and shapes that the type has.
pub(crate) fn fits(ty: &Type, json: &Json) -> bool {
    first_unknown(ty, json).is_none()
}

/// The place of the first name or shape that the type doesn't have.
fn first_unknown(ty: &Type, json: &Json) -> Option<String> {
    let below = |step: String, ty, json| Some(step + &first_unknown(ty, json)?);
    match (&ty.kind, json) {
        (_, Json::Null) => None,
        (Kind::Object(fields), Json::Object(entries)) => {
            entries
                .iter()
                .find_map(|(name, json)| match field_written_as(fields, name) {
                    Some(field) if !is_secret(field) => below(format!(".{name}"), &field.ty, json),
                    Some(_) if json.is_object() => None,
                    _ => Some(format!(".{name}")),
                })
        }
        (Kind::List(element) | Kind::Set(element), Json::Array(items)) => {
            (items.iter().enumerate())
                .find_map(|(index, item)| below(format!("[{index}]"), element, item))
        }
        (Kind::Map(element), Json::Object(entries)) => {
            (entries.iter()).find_map(|(key, item)| below(format!("[{key:?}]"), element, item))
        }
        _ => ty.conform(plain(json)).err().map(|_| String::new()),
    }
}

/// Whether an upgrade has left alone all that needed none. If not, the manifest has an argument
/// under two names, with two values.
fn is_kept(ty: &Type, before: &Json, after: &Json) -> bool {
    match (&ty.kind, before) {
        (Kind::Object(fields), Json::Object(entries)) => entries.iter().all(|(name, before)| {
            field_written_as(fields, name).is_none_or(|field| match is_secret(field) {
                true => *before == after[name],
                false => is_kept(&field.ty, before, &after[name]),
            })
        }),
        (Kind::List(element) | Kind::Set(element), Json::Array(items)) => {
            (items.iter().enumerate()).all(|(index, item)| is_kept(element, item, &after[index]))
        }
        (Kind::Map(element), Json::Object(entries)) => {
            (entries.iter()).all(|(key, item)| is_kept(element, item, &after[key]))
        }
        _ => {
            before.is_null() || first_unknown(ty, before).is_some() || plain(before) == plain(after)
        }
    }
}

/// With the names that an `upgrade` hook expects. A reference to a Secret stands in for its value.
fn as_stored(ty: &Type, json: &Json) -> Value {
    match (&ty.kind, json) {
        (Kind::Object(fields), Json::Object(entries)) => {
            let unset = fields
                .iter()
                .map(|field| (field.name.to_owned(), Value::Null));
            let set = entries
                .iter()
                .map(|(name, json)| match field_written_as(fields, name) {
                    Some(field) if is_secret(field) => (field.name.to_owned(), plain(json)),
                    Some(field) => (field.name.to_owned(), as_stored(&field.ty, json)),
                    None => (
                        snake(name.strip_suffix(SECRET_SUFFIX).unwrap_or(name)),
                        plain(json),
                    ),
                });
            Value::Map(unset.chain(set).collect())
        }
        (Kind::List(element) | Kind::Set(element), Json::Array(items)) => {
            Value::List(items.iter().map(|item| as_stored(element, item)).collect())
        }
        (Kind::Map(element), Json::Object(entries)) => Value::Map(
            (entries.iter())
                .map(|(key, item)| (key.clone(), as_stored(element, item)))
                .collect(),
        ),
        _ => plain(json),
    }
}

/// The reverse of [`as_stored`]. What was inside an unknown argument still has its written names,
/// since nothing could tell those from a map's keys.
fn as_written(ty: &Type, value: &Value) -> Json {
    match (&ty.kind, value) {
        (Kind::Object(fields), Value::Map(entries)) => {
            let mut object = Map::new();
            for (name, value) in entries.iter().filter(|(_, value)| !value.is_null()) {
                let field = fields.iter().find(|field| field.name == name);
                let (name, json) = match field.or_else(|| field_written_as(fields, name)) {
                    Some(field) if field.role == Role::Computed => continue,
                    Some(field) if is_secret(field) => (argument_name(field), json::to_json(value)),
                    Some(field) => (argument_name(field), as_written(&field.ty, value)),
                    None => (name.clone(), json::to_json(value)),
                };
                object.insert(name, json);
            }
            object.into()
        }
        (Kind::List(element) | Kind::Set(element), Value::List(items)) => {
            items.iter().map(|item| as_written(element, item)).collect()
        }
        (Kind::Map(element), Value::Map(entries)) => (entries.iter())
            .map(|(key, item)| (key.clone(), as_written(element, item)))
            .collect(),
        _ => json::to_json(value),
    }
}

fn plain(json: &Json) -> Value {
    json::from_json(json).unwrap_or_default()
}

/// `diskGb` as Rust spells it: `disk_gb`.
fn snake(name: &str) -> String {
    let mut spelt = String::new();
    for letter in name.chars() {
        spelt.extend(letter.is_uppercase().then_some('_'));
        spelt.extend(letter.to_lowercase());
    }
    spelt
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::samples::catalog;

    /// Version 0 had `size`, `tags`, `members` and `password`, and version 1 `sizeGb`.
    fn understood(arguments: Json) -> Result<Json, String> {
        let versions = Versions {
            current: 2,
            hook: |from, attributes| {
                let renames: &[_] = match from {
                    0 => &[
                        ("size", "size_gb"),
                        ("tags", "labels"),
                        ("members", "users"),
                        ("password", "admin_password"),
                    ],
                    _ => &[("size_gb", "disk_gb")],
                };
                for (old, new) in renames {
                    let value = attributes.remove(*old);
                    attributes.extend(value.map(|value| (new.to_string(), value)));
                }
                Ok(())
            },
        };
        versions.understood(&catalog().kinds[0].arguments, &arguments, "spec")
    }

    #[test]
    fn every_earlier_name_of_an_argument_works() {
        for name in ["size", "sizeGb", "diskGb"] {
            let upgraded = understood(json!({ "name": "web", name: 30 }));
            assert_eq!(upgraded, Ok(json!({ "name": "web", "diskGb": 30 })));
        }
    }

    #[test]
    fn a_renamed_map_list_or_secret_keeps_what_is_in_it() {
        let secret = json!({ "name": "db", "key": "value" });
        let (labels, users) = (
            json!({ "costCenter": "a" }),
            json!([{ "loginName": "ann", "pinSecretRef": secret }]),
        );
        assert_eq!(
            understood(json!({ "tags": labels, "members": users, "passwordSecretRef": secret })),
            Ok(json!({ "labels": labels, "users": users, "adminPasswordSecretRef": secret }))
        );
    }

    #[test]
    fn two_names_of_one_argument_must_agree() {
        assert_eq!(
            understood(json!({ "size": 30, "diskGb": 30 })),
            Ok(json!({ "diskGb": 30 }))
        );
        let error = understood(json!({ "size": 10, "diskGb": 30 })).unwrap_err();
        assert!(
            error.contains("spec.size") && error.contains("newer name"),
            "{error}"
        );
    }

    #[test]
    fn what_no_version_explains_is_named() {
        for (arguments, place) in [
            (json!({ "size": 30, "zone": "a" }), "spec."),
            (
                json!({ "users": [{ "nickname": "ann" }] }),
                "spec.users[0].nickname is",
            ),
            (json!({ "diskGb": "30GB" }), "spec.diskGb is"),
        ] {
            let error = understood(arguments).unwrap_err();
            assert!(error.starts_with(place), "{error}");
        }
    }
}
