//! The body of an update that leaves alone what it doesn't change.

use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::{Cx, Error};

/// In `update`, the spec as a JSON object, with only the arguments that [change](Cx::changes). One
/// that the user has removed is `null`.
///
/// A key stands for the argument of its name, also in camel case or kebab case. Any other key is
/// always there.
///
/// ```
/// use crudline::{Cx, Op, rest::changes};
/// use serde_json::json;
///
/// let cx = Cx::<()>::for_test(Op::Update, std::time::Duration::from_secs(60)).with_unchanged(["disk_gb"]);
/// let spec = json!({ "diskGb": 10, "name": "web", "note": null });
/// assert_eq!(changes(&spec, &cx)?, json!({ "name": "web", "note": null }));
/// # Ok::<(), crudline::Error>(())
/// ```
///
/// # Errors
///
/// If the spec doesn't serialize as an object.
pub fn changes<State>(spec: &impl Serialize, cx: &Cx<State>) -> Result<Value, Error> {
    changed(spec, cx).map(Value::Object)
}

/// As [`changes`], for an API that takes `null` to mean "leave it". An argument that the user has
/// removed is `""`, `0`, `false`, `[]` or `{}`, whichever fits its value in the last state.
///
/// # Errors
///
/// If the spec or the state doesn't serialize as an object.
pub fn changes_with_blanks<State: Serialize + Clone>(
    spec: &impl Serialize,
    cx: &Cx<State>,
) -> Result<Value, Error> {
    let last = cx.last_state().map(|state| object(&state)).transpose()?;
    let mut body = changed(spec, cx)?;
    for (key, value) in body.iter_mut().filter(|(_, value)| value.is_null()) {
        *value = match last.as_ref().and_then(|last| last.get(key)) {
            None | Some(Value::Null) => Value::Null,
            Some(Value::Bool(_)) => json!(false),
            Some(Value::Number(_)) => json!(0),
            Some(Value::String(_)) => json!(""),
            Some(Value::Array(_)) => json!([]),
            Some(Value::Object(_)) => json!({}),
        };
    }
    body.retain(|_, value| !value.is_null());
    Ok(Value::Object(body))
}

/// As [`changes`], for an API that takes a JSON Merge Patch (RFC 7396), and so keeps each key of a
/// map that it isn't sent. A key that the last state has and the spec lacks is `null`.
///
/// ```
/// use crudline::{Cx, Op, rest::merge_patch};
/// use serde_json::json;
///
/// let cx = Cx::for_test(Op::Update, std::time::Duration::from_secs(60));
/// let cx = cx.with_last_state(json!({ "id": 7, "tags": { "a": "1", "b": "2" } }));
/// let body = merge_patch(&json!({ "tags": { "a": "1" } }), &cx)?;
/// assert_eq!(body, json!({ "tags": { "a": "1", "b": null } }));
/// # Ok::<(), crudline::Error>(())
/// ```
///
/// # Errors
///
/// If the spec or the state doesn't serialize as an object.
pub fn merge_patch<State: Serialize + Clone>(
    spec: &impl Serialize,
    cx: &Cx<State>,
) -> Result<Value, Error> {
    let last = cx.last_state().map(|state| object(&state)).transpose()?;
    let mut body = changed(spec, cx)?;
    for (key, old) in last.iter().flatten() {
        if let Some(new) = body.get_mut(key) {
            null_what_is_removed(new, old);
        }
    }
    Ok(Value::Object(body))
}

fn null_what_is_removed(new: &mut Value, old: &Value) {
    if let (Value::Object(new), Value::Object(old)) = (new, old) {
        for (key, old) in old {
            null_what_is_removed(new.entry(key).or_insert(Value::Null), old);
        }
    }
}

fn changed<State>(spec: &impl Serialize, cx: &Cx<State>) -> Result<Map<String, Value>, Error> {
    let mut body = object(spec)?;
    body.retain(|key, _| cx.changes(&snake_case(key)));
    Ok(body)
}

fn object(value: &impl Serialize) -> Result<Map<String, Value>, Error> {
    match serde_json::to_value(value).map_err(Error::fatal)? {
        Value::Object(object) => Ok(object),
        _ => Err(Error::fatal(
            "only a struct or a map has fields that change",
        )),
    }
}

fn snake_case(key: &str) -> String {
    let mut name = String::new();
    let mut is_in_word = false;
    for letter in key.chars() {
        if letter.is_ascii_uppercase() && is_in_word {
            name.push('_');
        }
        is_in_word = letter.is_ascii_lowercase() || letter.is_ascii_digit();
        name.push(if letter == '-' {
            '_'
        } else {
            letter.to_ascii_lowercase()
        });
    }
    name
}
