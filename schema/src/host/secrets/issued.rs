//! Names the secrets that the API gave an object, and those that it lacks.

use std::collections::BTreeSet;

use crate::host::{Role, Type};
use crate::value::Value;

/// The dotted names of the sensitive attributes that have a value and that the API may choose.
pub fn issued(ty: &Type, value: &Value) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    match (ty.element(), value) {
        (Some(element), Value::List(values)) => {
            names.extend(values.iter().flat_map(|value| issued(element, value)));
        }
        (Some(element), Value::Map(entries)) => {
            names.extend(entries.values().flat_map(|value| issued(element, value)));
        }
        (None, Value::Map(_)) => {
            for field in ty.fields() {
                let value = value.get(field.name);
                if field.sensitive && field.role != Role::Argument && !value.is_blank() {
                    names.insert(field.name.to_owned());
                }
                let inner = issued(&field.ty, value).into_iter();
                names.extend(inner.map(|inner| format!("{}.{inner}", field.name)));
            }
        }
        _ => {}
    }
    names
}

/// The dotted names of the sensitive results that have no value. If the create's reply was lost,
/// any of them may have been in it. Given what is `configured`, a password that the user has left
/// to the API counts too.
pub fn missing(ty: &Type, configured: Option<&Value>, value: &Value) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    match (ty.element(), value) {
        (Some(element), Value::List(values)) if !values.is_empty() => {
            names.extend(values.iter().flat_map(|it| missing(element, None, it)));
        }
        (Some(element), Value::Map(entries)) if !entries.is_empty() => {
            names.extend(entries.values().flat_map(|it| missing(element, None, it)));
        }
        (Some(element), _) => return missing(element, None, &Value::Null),
        (None, _) => {
            for field in ty.fields() {
                let (configured, value) = (
                    configured.map(|it| it.get(field.name)),
                    value.get(field.name),
                );
                let is_result = configured.map_or(field.role == Role::Computed, |configured| {
                    field.is_left_to_api(configured)
                });
                if field.sensitive && is_result && value.is_blank() {
                    names.insert(field.name.to_owned());
                // An object may well have no such part, unless the part is what the API shows once.
                } else if !value.is_blank() || (is_result && field.keep) {
                    let inner = missing(&field.ty, configured, value).into_iter();
                    names.extend(inner.map(|inner| format!("{}.{inner}", field.name)));
                }
            }
        }
    }
    names
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Schema;
    use crate::host::{json, layout};

    #[derive(Schema)]
    struct Spec {
        #[schema(sensitive, computed)]
        password: Option<String>,
    }

    #[derive(Schema)]
    struct State {
        password: Option<String>,
        #[schema(sensitive)]
        token: Option<String>,
        #[schema(keep)]
        first_key: Option<Key>,
        other_keys: Vec<Key>,
    }

    #[derive(Schema)]
    struct Key {
        #[schema(sensitive)]
        secret: Option<String>,
    }

    fn missing_from(configured: Option<&str>, state: &str) -> Vec<String> {
        let ty = Type::object(layout::merge(Spec::fields(), State::fields()).unwrap());
        let value = |text: &str| json::decode(text.as_bytes()).unwrap();
        Vec::from_iter(missing(&ty, configured.map(value).as_ref(), &value(state)))
    }

    #[test]
    fn a_blank_sensitive_result_is_missing_at_any_depth() {
        assert_eq!(
            missing_from(None, r#"{"token": ""}"#),
            ["first_key.secret", "token"]
        );
        let state =
            r#"{"token": "t", "first_key": {"secret": "s"}, "other_keys": [{"secret": null}]}"#;
        assert_eq!(missing_from(None, state), ["other_keys.secret"]);
    }

    #[test]
    fn a_password_is_missing_only_if_the_api_chose_it() {
        let state = r#"{"token": "t", "first_key": {"secret": "s"}}"#;
        assert_eq!(missing_from(Some("{}"), state), ["password"]);
        assert!(missing_from(Some(r#"{"password": "p"}"#), state).is_empty());
    }
}
