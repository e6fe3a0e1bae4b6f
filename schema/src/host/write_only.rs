//! Arguments that handlers are given, and that a host never stores.
//!
//! A host takes them out of a configuration with [`without`], works on what is left, and puts them
//! back with [`restore`] only to build the spec of a create or an update.

use super::compare::View;
use super::{Field, Kind, Path, PathSegment, Problem, Type, pairing};
use crate::Value;

/// How a write-only argument is sent.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
#[non_exhaustive]
pub struct WriteOnly {
    /// The attribute beside it whose change makes an update send it. With none, every update does.
    pub version: Option<&'static str>,
}

impl Field {
    /// Makes this argument write-only, and so sensitive. Its Rust type is an `Option` even if it is
    /// `required`.
    pub fn write_only(mut self, version: Option<&'static str>, required: bool) -> Self {
        self.write_only = Some(WriteOnly { version });
        self.sensitive = true;
        self.ty.nullable &= !required;
        self
    }

    /// Whether it has [`write_only`](field@Self::write_only) set.
    pub fn is_write_only(&self) -> bool {
        self.write_only.is_some()
    }

    /// Its [version](WriteOnly::version) among `siblings`.
    pub fn version_in<'a>(&self, siblings: &'a [Field]) -> Option<&'a Field> {
        let version = self.write_only?.version?;
        siblings.iter().find(|field| field.name == version)
    }
}

/// `value` with null for each write-only argument.
pub fn without(ty: &Type, value: &Value) -> Value {
    if !ty.any_field(Field::is_write_only) {
        return value.clone();
    }
    let (Kind::Object(fields), Value::Map(attributes)) = (&ty.kind, value) else {
        return ty.map_elements(value, without);
    };
    let public = |(name, value): (&String, &Value)| {
        let value = match fields.iter().find(|field| field.name == name) {
            Some(field) if field.is_write_only() => Value::Null,
            Some(field) => without(&field.ty, value),
            None => value.clone(),
        };
        (name.clone(), value)
    };
    Value::Map(attributes.iter().map(public).collect())
}

/// `planned` with the write-only arguments of `config` that are due. An update gives the `prior`
/// arguments, and leaves out those whose version hasn't changed since.
pub fn restore(ty: &Type, planned: &Value, config: &Value, prior: Option<&Value>) -> Value {
    if !ty.any_field(Field::is_write_only) {
        return planned.clone();
    }
    let mut restored = planned.clone();
    match (&ty.kind, &mut restored) {
        (Kind::Object(fields), restored @ Value::Map(_)) => {
            for field in fields {
                let (name, version) = (field.name, field.version_in(fields));
                let is_unchanged = version.zip(prior).is_some_and(|(version, prior)| {
                    prior.get(version.name) == planned.get(version.name)
                });
                let prior = prior.map(|prior| prior.get(name));
                let value = match field.write_only {
                    Some(_) if is_unchanged => Value::Null,
                    Some(_) => config.get(name).clone(),
                    None => restore(&field.ty, planned.get(name), config.get(name), prior),
                };
                restored.set(name, value);
            }
        }
        (Kind::Map(element), Value::Map(entries)) => {
            for (key, entry) in entries {
                let prior = prior.map(|prior| prior.get(key));
                *entry = restore(element, entry, config.get(key), prior);
            }
        }
        (Kind::List(element), Value::List(elements)) => {
            let (planned, public) = (planned.elements(), without(ty, config));
            // If the user has changes to the list ignored, the plan may have another order.
            let places = pairing::closest_places(ty, View::Arguments, public.elements(), planned);
            // An edited element may be a new one to the API, which needs its secret whatever the version.
            let stored = prior.map_or(&[][..], Value::elements);
            let unedited = pairing::agreeing(ty, View::Arguments, planned, stored);
            for (config, place) in config.elements().iter().zip(places) {
                if let Some(place) = place {
                    elements[place] = restore(element, &planned[place], config, unedited[place]);
                }
            }
        }
        _ => {}
    }
    restored
}

/// Where `config` has a write-only argument that isn't null, and that argument's value.
pub fn given<'a>(ty: &Type, config: &'a Value) -> Vec<(Path, &'a Value)> {
    let mut given = Vec::new();
    each_object(ty, config, &Path::root(), &mut |fields, object, path| {
        for field in fields.iter().filter(|field| field.is_write_only()) {
            let value = object.get(field.name);
            given.extend(
                (!value.is_null()).then(|| (path.join(PathSegment::Name(field.name)), value)),
            );
        }
    });
    given
}

/// A problem for each write-only argument that lacks its version, and each version that lacks its
/// argument. What is unknown may yet be either.
pub fn unpaired(ty: &Type, config: &Value) -> Vec<Problem> {
    let mut problems = Vec::new();
    each_object(ty, config, &Path::root(), &mut |fields, object, path| {
        let is_null = |field: &Field| object.get(field.name).is_null();
        let is_set =
            |field: &Field| !matches!(object.get(field.name), Value::Null | Value::Unknown);
        for version in fields {
            let is_sent_by =
                |field: &&Field| field.write_only.and_then(|it| it.version) == Some(version.name);
            let sent = Vec::from_iter(fields.iter().filter(is_sent_by));
            let reason = match sent.iter().find(|field| is_set(field)) {
                Some(Field { name, .. }) if is_null(version) && version.default.is_none() => {
                    format!(
                        "It must be set when {name} is. Change it whenever {name} is to be sent again."
                    )
                }
                None if is_set(version)
                    && !sent.is_empty()
                    && sent.iter().copied().all(is_null) =>
                {
                    let names = Vec::from_iter(sent.iter().map(|field| field.name));
                    format!("It has no effect unless {} is set too.", names.join(" or "))
                }
                _ => continue,
            };
            let path = path.join(PathSegment::Name(version.name));
            problems.push(Problem { path, reason });
        }
    });
    problems
}

/// Visits the objects in `value` that may have write-only arguments, but none inside one.
fn each_object<'a>(
    ty: &Type,
    value: &'a Value,
    path: &Path,
    visit: &mut dyn FnMut(&[Field], &'a Value, &Path),
) {
    match (&ty.kind, value) {
        _ if !ty.any_field(Field::is_write_only) => {}
        (Kind::Object(fields), Value::Map(_)) => {
            visit(fields, value, path);
            for field in fields.iter().filter(|field| !field.is_write_only()) {
                let path = path.join(PathSegment::Name(field.name));
                each_object(&field.ty, value.get(field.name), &path, visit);
            }
        }
        (Kind::List(element), Value::List(elements)) => {
            for (index, value) in elements.iter().enumerate() {
                each_object(element, value, &path.join(PathSegment::Index(index)), visit);
            }
        }
        (Kind::Map(element), Value::Map(entries)) => {
            for (key, value) in entries {
                each_object(
                    element,
                    value,
                    &path.join(PathSegment::Key(key.clone())),
                    visit,
                );
            }
        }
        _ => {}
    }
}

/// Refuses a state's field that doesn't go with its namesake in the spec, where one is write-only.
pub(super) fn check_namesake(argument: &Field, seen: &Field) -> Result<(), String> {
    let name = argument.name;
    if !argument.is_write_only() {
        return Err(format!(
            "`{name}` is write-only in the state but not in the spec. Put `write_only` on the spec's field."
        ));
    }
    if !seen.ty.nullable && !seen.is_write_only() {
        return Err(format!(
            "`{name}` is write-only, so a stored state has no value for it. Remove the state's field, \
             or make it an Option."
        ));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use serde_json::json;

    use super::*;
    use crate::host::json;
    use crate::{Attribute, Schema};

    #[derive(Schema)]
    struct User {
        name: String,
        #[schema(write_only(version = revision))]
        key: Option<String>,
        #[schema(rename = "v")]
        revision: Option<u8>,
    }

    #[derive(Schema)]
    struct Team {
        #[schema(write_only)]
        token: Option<String>,
        list: Option<Vec<User>>,
        map: Option<BTreeMap<String, User>>,
    }

    fn team(value: serde_json::Value) -> Value {
        let value = json::decode(value.to_string().as_bytes()).unwrap();
        Team::ty().conform(value).unwrap()
    }

    fn user(name: &str, version: u8, key: Option<&str>) -> serde_json::Value {
        json!({ "name": name, "v": version, "key": key })
    }

    #[test]
    fn a_create_gets_back_all_that_was_taken_out() {
        let twins = [user("a", 1, Some("k1")), user("a", 1, Some("k2"))];
        let config = team(json!({ "token": "k0", "list": twins, "map": { "x": twins[0] } }));
        let public = without(&Team::ty(), &config);
        assert_eq!(given(&Team::ty(), &config).len(), 4);
        assert_eq!(given(&Team::ty(), &public), []);
        assert_eq!(restore(&Team::ty(), &public, &config, None), config);
    }

    #[test]
    fn an_update_gets_what_has_no_version_a_new_one_or_a_new_owner() {
        let prior = team(json!({
            "list": [user("a", 1, None), user("b", 1, None), user("c", 1, None)],
            "map": { "x": user("x", 1, None), "y": user("y", 1, None) },
        }));
        let with = |unchanged: Option<&str>| {
            team(json!({
                "token": "t",
                "list": [user("b", 1, unchanged), user("a", 2, Some("ka")), user("d", 1, Some("kd"))],
                "map": {
                    "x": user("edited", 1, unchanged),
                    "y": user("y", 2, Some("ky")),
                    "z": user("z", 1, Some("kz")),
                },
            }))
        };
        let (ty, config) = (Team::ty(), with(Some("same version")));
        let sent = restore(&ty, &without(&ty, &config), &config, Some(&prior));
        assert_eq!(sent, with(None));
    }

    #[test]
    fn a_secret_follows_its_element_when_the_plan_has_another_order() {
        let [a, b] = [user("a", 1, Some("ka")), user("b", 1, Some("kb"))];
        let (config, wanted) = (
            team(json!({ "list": [a, b] })),
            team(json!({ "list": [b, a] })),
        );
        let planned = without(&Team::ty(), &wanted);
        assert_eq!(restore(&Team::ty(), &planned, &config, None), wanted);
    }

    #[test]
    fn an_argument_and_its_version_need_each_other() {
        let list = json!([{ "key": "k" }, { "v": 1 }, {}, { "key": "k", "v": 1 }]);
        let problems = unpaired(&Team::ty(), &team(json!({ "list": list })));
        let said = Vec::from_iter(
            problems
                .iter()
                .map(|it| format!("{}: {}", it.path, it.reason)),
        );
        assert_eq!(said.len(), 2);
        assert!(said[0].starts_with("list[0].v: It must be set when key is."));
        assert_eq!(
            said[1],
            "list[1].v: It has no effect unless key is set too."
        );

        for (key, version) in [(Value::Unknown, Value::Null), (Value::Null, Value::Unknown)] {
            let user = Value::Map([("key".into(), key), ("v".into(), version)].into());
            assert_eq!(unpaired(&User::ty(), &user), []);
        }
    }
}
