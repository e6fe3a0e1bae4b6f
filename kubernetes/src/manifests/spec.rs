//! The schema of a managed kind's spec, and the rules on editing it.

use crudline_schema::host::Type;
use crudline_schema::{Attributes, Value};
use serde_json::{Value as Json, json};

use super::cel::selected;
use super::openapi::{self, Strictness, described, set_list};
use super::{immutable, limits};
use crate::catalog::Kind;
use crate::values::fixed::has_fixed_part;
use crate::values::{argument_name, is_secret, written};

/// The request key is there from just before a create is sent, and goes if that made nothing.
const NO_OBJECT: &str = "!has(oldSelf.status) || !has(oldSelf.status.requestKey)";

/// Puts `schema` under `key`, and returns whether users must write it.
pub(super) fn nest(parent: &mut Json, key: &str, ty: &Type, mut schema: Json) -> bool {
    let is_needed = !ty.validate(&Value::Map(Attributes::new())).is_empty();
    if !is_needed {
        schema["default"] = json!({});
    }
    parent["properties"][key] = schema;
    is_needed
}

pub(super) fn schema(kind: &Kind) -> Json {
    let timeout = |op| json!({ "type": "string", "maxLength": 64, "description": format!("The time limit of a whole {op}.") });
    let mut config_name = openapi::name("Its name.");
    config_name["default"] = "default".into();
    let mut spec = json!({
        "type": "object",
        "description": "The object that is wanted, and how it is managed.",
        "properties": {
            "providerConfigRef": {
                "type": "object",
                "description": "The ProviderConfig to use, in the same namespace.",
                "default": { "name": "default" },
                "properties": { "name": config_name },
            },
            "timeouts": {
                "type": "object",
                "description": "Overrides the operator's time limits, with durations such as 90s or 1h30m.",
                "properties": {
                    "create": timeout("create"),
                    "read": timeout("read"),
                    "update": timeout("update"),
                    "delete": timeout("delete"),
                },
            },
            "deletionPolicy": {
                "type": "string",
                "description": "Whether deleting this resource deletes its object, or leaves it and its output Secret.",
                "enum": ["Delete", "Orphan"],
                "default": "Delete",
            },
            "managementPolicy": {
                "type": "string",
                "description": "Observe only reads the object, and never deletes it. Paused does nothing, and holds a deletion back.",
                "enum": ["Manage", "Observe", "Paused"],
                "default": "Manage",
            },
            "whenGone": {
                "type": "string",
                "description": "Whether an object that was deleted elsewhere is only reported, or made again. It is never made again while importId is set.",
                "enum": ["Report", "Recreate"],
                "default": if kind.is_keyless { "Recreate" } else { "Report" },
            },
            "valuesFrom": values_from(),
            "importId": {
                "type": "string",
                "description": "An existing object to take over. While this is set, none is created.",
                "pattern": r"\S",
                "maxLength": 4096,
            },
            "writeSecretTo": {
                "type": "object",
                "description": "The Secret for the object's sensitive results, in the same namespace. The default is <kind>-<name>.",
                "required": ["name"],
                "properties": { "name": openapi::name("Its name.") },
            },
        },
    });
    let strictness = Strictness::of(kind.versions);
    let mut arguments = described(
        openapi::argument(&kind.arguments, strictness),
        ["The object's arguments."],
    );
    let mut rules = match strictness {
        Strictness::WithOldNames => Vec::new(),
        _ => allow_values_from(&kind.arguments, &mut arguments),
    };
    if nest(&mut spec, "forProvider", &kind.arguments, arguments) {
        rules.push(json!({
        "rule": "has(self.forProvider) || has(self.valuesFrom) || self.managementPolicy != 'Manage'",
        "message": "forProvider is required to manage an object.",
        "fieldPath": ".forProvider",
    }));
    }
    set_list(&mut spec, "x-kubernetes-validations", rules);
    spec
}

fn values_from() -> Json {
    let text = |description: &str| json!({ "type": "string", "description": description, "minLength": 1, "maxLength": 253 });
    json!({
        "type": "array",
        "description": "Arguments that take their values from other resources in the same namespace, once those are ready.",
        "maxItems": 64,
        "x-kubernetes-list-type": "map",
        "x-kubernetes-list-map-keys": ["argument"],
        "items": {
            "type": "object",
            "required": ["argument", "kind", "name", "field"],
            "properties": {
                "argument": text("The argument, as forProvider would name it."),
                "kind": text("The other resource's kind."),
                "name": openapi::name("The other resource's name."),
                "field": text("id, or a field of its status.atProvider, such as tls.caCert."),
            },
        },
    })
}

/// Takes from `arguments` the rules that `valuesFrom` can meet too, and returns them for the spec.
fn allow_values_from(ty: &Type, arguments: &mut Json) -> Vec<Json> {
    let required = written(ty.fields()).filter(|field| field.is_required());
    let (secret, public): (Vec<_>, Vec<_>) = required.partition(|field| is_secret(field));
    set_list(
        arguments,
        "required",
        secret
            .into_iter()
            .map(|field| argument_name(field).into())
            .collect(),
    );
    set_list(arguments, "x-kubernetes-validations", Vec::new());

    let presences = public.into_iter().map(argument_name).map(|name| {
        let rule = format!(
            "!has(self.forProvider) || has({}) || (has(self.valuesFrom) && self.valuesFrom.exists(entry, entry.argument == '{name}'))",
            selected("self.forProvider", &[&name])
        );
        json!({
            "rule": rule,
            "message": format!("Set {name}, here or in valuesFrom."),
            "reason": "FieldValueRequired",
            "fieldPath": format!("['forProvider']['{name}']"),
        })
    });
    let relations = limits::relations(ty.fields(), "self.forProvider")
        .into_iter()
        .map(|mut relation| {
            let test = relation["rule"].as_str().unwrap_or_default();
            relation["rule"] =
                format!("!has(self.forProvider) || has(self.valuesFrom) || ({test})").into();
            relation["fieldPath"] = ".forProvider".into();
            relation
        });
    presences.chain(relations).collect()
}

/// What may not change once there is an object. They go on the root, which alone sees the status.
pub(super) fn edit_rules(kind: &Kind) -> Vec<Json> {
    let is_all_fixed = !kind.capabilities.has_update();
    let mut rules = vec![
        json!({
            // Under another account, the object would look deleted.
            "rule": format!("{NO_OBJECT} || self.spec.providerConfigRef.name == oldSelf.spec.providerConfigRef.name"),
            "message": "providerConfigRef can't be changed once there is an object. Edit the ProviderConfig, or orphan the object and import it.",
            "fieldPath": ".spec.providerConfigRef",
        }),
        json!({
            "rule": "!has(oldSelf.status) || !has(oldSelf.status.id) || !has(self.spec.importId) || self.spec.importId == oldSelf.status.id || (has(oldSelf.spec.importId) && self.spec.importId == oldSelf.spec.importId)",
            "message": "importId can't name another object once there is one.",
            "fieldPath": ".spec.importId",
        }),
    ];
    if is_all_fixed || has_fixed_part(&kind.arguments) {
        // Otherwise a user could change a fixed argument by removing `forProvider` and adding it
        // again.
        rules.push(json!({
            "rule": format!("{NO_OBJECT} || has(self.spec.forProvider) || !has(oldSelf.spec.forProvider)"),
            "message": "forProvider can't be removed.",
            "fieldPath": ".spec.forProvider",
        }));
    }
    let arguments = immutable::Arguments {
        ty: &kind.arguments,
        place: &["spec", "forProvider"],
        is_all_fixed,
        has_old_names: kind.versions.has_earlier(),
        exemption: Some(NO_OBJECT),
    };
    rules.extend(arguments.rules());
    rules
}
