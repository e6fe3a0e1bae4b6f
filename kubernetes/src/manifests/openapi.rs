//! A schema's types as structural OpenAPI.

use crudline_schema::host::{Field, Kind, Primitive, Type};
use serde_json::{Map, Value as Json, json};

use super::limits;
use crate::values::versions::Versions;
use crate::values::{argument_name, camel, has_secrets, is_secret, shown, written};

const NAME_PATTERN: &str = r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$";

/// How much of an argument's schema the API server is to enforce.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Strictness {
    Full,
    /// In a collection, any CEL rule at all may cost more than the API server allows.
    InCollection,
    /// Manifests may use an earlier version's names, which only the `upgrade` hook knows. So unknown
    /// names are kept, and no other is required or given a default, which would hide the old one.
    WithOldNames,
}

impl Strictness {
    pub fn of(versions: Versions) -> Self {
        if versions.has_earlier() {
            Self::WithOldNames
        } else {
            Self::Full
        }
    }
}

/// What a user writes.
pub(super) fn argument(ty: &Type, strictness: Strictness) -> Json {
    let inside = match strictness {
        Strictness::Full => Strictness::InCollection,
        same => same,
    };
    let element = |element: &Type| nullable(element.nullable, argument(element, inside));
    let mut schema = match &ty.kind {
        Kind::Scalar(primitive, _) => scalar(ty, *primitive),
        Kind::Set(member) if member.is_scalar() && !member.nullable => {
            json!({ "type": "array", "items": element(member), "x-kubernetes-list-type": "set" })
        }
        Kind::List(item) | Kind::Set(item) => json!({ "type": "array", "items": element(item) }),
        Kind::Map(entry) => json!({ "type": "object", "additionalProperties": element(entry) }),
        Kind::Object(fields) => object(fields, strictness),
    };
    limits::add(ty, &mut schema);
    schema
}

fn object(fields: &[Field], strictness: Strictness) -> Json {
    let properties =
        written(fields).map(|field| (argument_name(field), property(field, fields, strictness)));
    let mut schema = json!({ "type": "object", "properties": Map::from_iter(properties) });
    if strictness == Strictness::WithOldNames {
        schema["x-kubernetes-preserve-unknown-fields"] = true.into();
        return schema;
    }
    let required = written(fields).filter(|field| field.is_required());
    set_list(
        &mut schema,
        "required",
        required.map(|field| argument_name(field).into()).collect(),
    );
    if strictness == Strictness::Full {
        set_list(
            &mut schema,
            "x-kubernetes-validations",
            limits::relations(fields, "self"),
        );
    }
    schema
}

fn property(field: &Field, siblings: &[Field], strictness: Strictness) -> Json {
    let mut schema = match is_secret(field) {
        true => secret_reference(),
        false => argument(&field.ty, strictness),
    };
    // Any other default is applied by the operator.
    if let Some(default) = field.default.as_ref().filter(|default| !default.is_null())
        && !(is_secret(field) || has_secrets(&field.ty) || limits::is_related(field, siblings))
        && strictness != Strictness::WithOldNames
        && field.ty.validate(default).is_empty()
    {
        schema["default"] = shown(&field.ty, default);
    }
    let deprecation = field
        .deprecated
        .map(|advice| format!("Deprecated: {advice}"));
    let constraints: Vec<_> = field
        .ty
        .rules
        .iter()
        .filter_map(|rule| rule.describe(&field.ty))
        .collect();
    let source =
        is_secret(field).then_some("Its value is read from a Secret in the same namespace.");
    let need = field.is_required().then_some("Required.");
    let sentences = [
        Some(&*field.description),
        need,
        deprecation.as_deref(),
        source,
    ]
    .into_iter()
    .flatten();
    described(
        schema,
        sentences.chain(constraints.iter().map(String::as_str)),
    )
}

/// What the operator reports. It has no limits, so that nothing an API says can keep an ID from being stored.
pub(super) fn result(ty: &Type) -> Json {
    // Any element may be null, as a NaN is.
    let element = |element: &Type| nullable(true, result(element));
    let is_wider_than_i64 = ty
        .integer
        .as_ref()
        .is_some_and(|(_, greatest)| greatest.as_str().parse::<i64>().is_err());
    match &ty.kind {
        Kind::Scalar(..) if is_wider_than_i64 => json!({ "type": "number" }),
        Kind::Scalar(primitive, _) => scalar(ty, *primitive),
        Kind::List(item) | Kind::Set(item) => {
            json!({ "type": "array", "items": element(item) })
        }
        Kind::Map(entry) => {
            json!({ "type": "object", "additionalProperties": element(entry) })
        }
        Kind::Object(fields) => {
            let properties = (fields.iter().filter(|field| !is_secret(field))).map(|field| {
                (
                    camel(field.name),
                    described(result(&field.ty), [&*field.description]),
                )
            });
            json!({ "type": "object", "properties": Map::from_iter(properties) })
        }
    }
}

fn scalar(ty: &Type, primitive: Primitive) -> Json {
    json!({ "type": match primitive {
        Primitive::Bool => "boolean",
        Primitive::String => "string",
        Primitive::Number if ty.integer.is_some() => "integer",
        Primitive::Number => "number",
    }})
}

fn nullable(is_nullable: bool, mut schema: Json) -> Json {
    if is_nullable {
        schema["nullable"] = true.into();
        if let Some(Json::Array(choices)) = schema.get_mut("enum") {
            choices.push(Json::Null);
        }
    }
    schema
}

pub(super) fn name(description: &str) -> Json {
    json!({ "type": "string", "description": description, "maxLength": 253, "pattern": NAME_PATTERN })
}

fn secret_reference() -> Json {
    json!({
        "type": "object",
        "required": ["name", "key"],
        "properties": {
            "name": name("The Secret's name."),
            "key": { "type": "string", "description": "The key in its data.", "minLength": 1, "maxLength": 253 },
        },
    })
}

pub(super) fn described<'a>(mut schema: Json, parts: impl IntoIterator<Item = &'a str>) -> Json {
    let parts: Vec<_> = parts
        .into_iter()
        .map(str::trim)
        .filter(|part| !part.is_empty())
        .collect();
    if !parts.is_empty() {
        schema["description"] = parts.join(" ").into();
    }
    schema
}

pub(super) fn set_list(schema: &mut Json, keyword: &str, items: Vec<Json>) {
    if !items.is_empty() {
        schema[keyword] = items.into();
    } else if let Some(schema) = schema.as_object_mut() {
        schema.remove(keyword);
    }
}
