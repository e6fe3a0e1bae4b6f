//! Splits a state into what a status may hold and what goes to the output Secret.

use std::collections::BTreeMap;

use crudline_schema::Value;
use crudline_schema::host::compare::View;
use crudline_schema::host::{Field, Kind, Role, Type, json, object, pairing};

use super::{camel, has_secrets, is_secret, is_text};

/// The data of an output Secret. A field of a nested object has a dotted name.
pub(crate) type Outputs = BTreeMap<String, Vec<u8>>;

/// `state`, with null for each sensitive field.
pub(crate) fn redacted(ty: &Type, state: &Value) -> Value {
    match (&ty.kind, state) {
        (Kind::Object(fields), Value::Map(_)) => object(fields, |field| match is_secret(field) {
            true => Value::Null,
            false => redacted(&field.ty, state.get(field.name)),
        }),
        _ => ty.map_elements(state, redacted),
    }
}

pub(crate) fn outputs(ty: &Type, state: &Value) -> Outputs {
    let mut outputs = Outputs::new();
    collect(ty, state, "", &mut outputs);
    outputs
}

/// A collection with secrets in it is one output, since its elements have no names.
fn is_output(field: &Field) -> bool {
    is_secret(field) || (field.ty.element().is_some() && has_secrets(&field.ty))
}

fn collect(ty: &Type, state: &Value, prefix: &str, outputs: &mut Outputs) {
    for field in ty.fields() {
        let name = format!("{prefix}{}", camel(field.name));
        match state.get(field.name) {
            Value::Null => {}
            Value::String(text) if is_output(field) => {
                outputs.insert(name, text.clone().into_bytes());
            }
            value if is_output(field) => {
                outputs.insert(name, json::to_json(value).to_string().into_bytes());
            }
            value if has_secrets(&field.ty) => collect(&field.ty, value, &(name + "."), outputs),
            _ => {}
        }
    }
}

/// Whether the API issues the value under this key, so that no argument could give it again.
/// `ty` has the arguments and the results.
pub(crate) fn is_issued(ty: &Type, key: &str) -> bool {
    let (name, rest) = key.split_once('.').unwrap_or((key, ""));
    let field = ty.fields().iter().find(|field| camel(field.name) == name);
    field.is_some_and(|field| field.role == Role::Computed || is_issued(&field.ty, rest))
}

/// A redacted state with its outputs put back.
pub(crate) fn joined(ty: &Type, state: &Value, outputs: &Outputs) -> Value {
    join(ty, state, "", outputs)
}

fn join(ty: &Type, state: &Value, prefix: &str, outputs: &Outputs) -> Value {
    let (Kind::Object(fields), Value::Map(_)) = (&ty.kind, state) else {
        return state.clone();
    };
    object(fields, |field| {
        let (name, value) = (
            format!("{prefix}{}", camel(field.name)),
            state.get(field.name),
        );
        let output = outputs.get(&name).filter(|_| is_output(field));
        let output = output.and_then(|bytes| match is_text(&field.ty) {
            true => str::from_utf8(bytes).ok().map(Value::from),
            false => json::decode(bytes).ok(),
        });
        output.unwrap_or_else(|| join(&field.ty, value, &(name + "."), outputs))
    })
}

/// `state`, with the `earlier` value of each `keep` or `stable` field that the API has left out.
pub(crate) fn kept(ty: &Type, state: &Value, earlier: &Value) -> Value {
    match (&ty.kind, state) {
        (Kind::Object(fields), Value::Map(_)) => object(fields, |field| {
            match (state.get(field.name), earlier.get(field.name)) {
                (Value::Null, earlier) if field.keep => earlier.clone(),
                (value, earlier) => kept(&field.ty, value, earlier),
            }
        }),
        (Kind::Map(element), Value::Map(entries)) => Value::Map(
            (entries.iter())
                .map(|(key, value)| (key.clone(), kept(element, value, earlier.get(key))))
                .collect(),
        ),
        (Kind::List(element) | Kind::Set(element), Value::List(values))
            if element.any_field(|field| field.keep) =>
        {
            let partners = pairing::closest(ty, View::Earlier, values, earlier.elements());
            let pairs = values.iter().zip(partners);
            Value::List(
                pairs
                    .map(|(value, earlier)| kept(element, value, earlier))
                    .collect(),
            )
        }
        _ => state.clone(),
    }
}
