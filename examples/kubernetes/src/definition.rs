//! What a definition's fields say about it.

use serde_json::{Value, json};

use crate::{Definition, DefinitionSpec};

pub(crate) fn is_established(definition: &Definition) -> bool {
    condition(definition, "Established", "True").is_some()
}

/// The server takes any names at first. A controller accepts or refuses them a moment later.
pub(crate) fn has_its_names(definition: &Definition) -> bool {
    let status = definition.status.as_ref();
    status.and_then(|status| status.accepted_names.as_ref()) == Some(&definition.spec.names)
}

/// Why the names that the definition now asks for were refused.
pub(crate) fn refusal_of_names(definition: &Definition) -> Option<String> {
    let message = condition(definition, "NamesAccepted", "False")?;
    // Until the controller runs again, the condition may be about names that have been replaced.
    let names = &definition.spec.names;
    let is_current = ([&names.plural, &names.kind].into_iter())
        .chain(&names.singular)
        .chain(&names.list_kind)
        .chain(names.short_names.iter().flatten())
        .any(|name| message.contains(&format!("{name:?}")));
    is_current.then(|| format!("NamesAccepted=False: {message}"))
}

/// The server's explanation, if the definition has this condition.
fn condition<'a>(definition: &'a Definition, kind: &str, status: &str) -> Option<&'a str> {
    let conditions = definition.status.as_ref()?.conditions.as_ref()?;
    let found = conditions
        .iter()
        .find(|c| c.type_ == kind && c.status == status)?;
    Some(found.message.as_deref().unwrap_or_default())
}

/// Whether the definition has all that `spec` asks for. The server adds defaults, and leaves out
/// what is false or empty.
pub(crate) fn shows(definition: &Definition, spec: &DefinitionSpec) -> bool {
    contains(&json!(definition.spec), &json!(spec))
}

fn contains(seen: &Value, wanted: &Value) -> bool {
    match (seen, wanted) {
        (_, Value::Object(wanted)) => wanted
            .iter()
            .all(|(key, value)| contains(&seen[key], value)),
        (Value::Array(seen), Value::Array(wanted)) => {
            seen.len() == wanted.len() && seen.iter().zip(wanted).all(|(s, w)| contains(s, w))
        }
        (Value::Null, _) => [json!(null), json!(false), json!(""), json!([])].contains(wanted),
        _ => seen == wanted,
    }
}
