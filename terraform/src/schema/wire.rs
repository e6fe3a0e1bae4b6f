//! A schema in the protocol's terms.

use serde_json::json;

use super::{Field, Kind, Primitive, Role, Type, lists};
use crate::function::Signature;
use crate::identity::IdentityType;
use crate::plugin::messages::{self, Nesting};

/// An object as the schema of a whole provider, resource or data source.
pub(crate) fn schema(ty: &Type, version: u32, description: &str) -> messages::Schema {
    messages::Schema {
        version: version.into(),
        block: Some(block(
            lists::published(ty).fields(),
            description,
            ty.deprecated,
        )),
    }
}

pub(crate) fn identity(identity: &IdentityType) -> messages::IdentitySchema {
    let attribute = |field: &Field| messages::IdentityAttribute {
        name: field.name.to_owned(),
        constraint: constraint(&field.ty, Omissions::None)
            .to_string()
            .into_bytes(),
        required_for_import: field.is_required(),
        optional_for_import: !field.is_required(),
        description: field.description.clone(),
    };
    messages::IdentitySchema {
        version: identity.version.into(),
        attributes: identity.ty.fields().iter().map(attribute).collect(),
    }
}

pub(crate) fn function(signature: &Signature) -> messages::Function {
    let (fixed, variadic) = signature.split();
    let result = constraint(&signature.result, Omissions::None);
    messages::Function {
        parameters: fixed.iter().map(parameter).collect(),
        variadic: variadic.as_ref().map(parameter),
        result: Some(messages::FunctionResult {
            constraint: result.to_string().into_bytes(),
        }),
        summary: signature.summary(),
        description: signature.description.to_owned(),
        markdown: true,
        deprecation: signature.deprecation.unwrap_or_default().to_owned(),
    }
}

fn parameter(field: &Field) -> messages::Parameter {
    let constraint = constraint(&field.ty, Omissions::OfOptional);
    messages::Parameter {
        name: field.name.to_owned(),
        constraint: constraint.to_string().into_bytes(),
        nullable: field.ty.nullable,
        description: field.description.clone(),
        markdown: true,
    }
}

fn block(fields: &[Field], description: &str, deprecated: Option<&str>) -> messages::Block {
    let (blocks, attributes): (Vec<_>, Vec<_>) = fields.iter().partition(|field| field.block);
    messages::Block {
        attributes: attributes.into_iter().map(attribute).collect(),
        blocks: blocks.into_iter().map(nested_block).collect(),
        description: description.to_owned(),
        markdown: true,
        deprecated: deprecated.is_some(),
        deprecation: deprecated.unwrap_or_default().to_owned(),
    }
}

fn nested_block(field: &Field) -> messages::NestedBlock {
    let is_exactly_one = field.is_required() && (field.as_list || field.ty.element().is_none());
    messages::NestedBlock {
        name: field.name.to_owned(),
        block: Some(block(
            field.ty.fields(),
            &field.description,
            field.deprecated,
        )),
        nesting: nesting(&field.ty).into(),
        min_items: is_exactly_one.into(),
        max_items: (is_exactly_one || field.as_list).into(),
    }
}

fn attribute(field: &Field) -> messages::Attribute {
    let nested = field.ty.is_nested().then(|| messages::NestedObject {
        attributes: field.ty.fields().iter().map(attribute).collect(),
        nesting: nesting(&field.ty).into(),
    });
    messages::Attribute {
        name: field.name.to_owned(),
        constraint: match nested {
            Some(_) => Vec::new(),
            None => constraint(&field.ty, Omissions::None)
                .to_string()
                .into_bytes(),
        },
        nested,
        description: field.description.clone(),
        markdown: true,
        required: field.is_required(),
        optional: !field.is_required() && field.role != Role::Computed,
        computed: field.is_computed(),
        sensitive: field.sensitive,
        deprecated: field.deprecated.is_some(),
        deprecation: field.deprecated.unwrap_or_default().to_owned(),
        write_only: field.is_write_only(),
    }
}

fn nesting(ty: &Type) -> Nesting {
    match ty.kind {
        Kind::List(_) => Nesting::List,
        Kind::Set(_) => Nesting::Set,
        Kind::Map(_) => Nesting::Map,
        Kind::Object(_) | Kind::Scalar(..) => Nesting::Single,
    }
}

/// Which attributes of an object may be left out. Only a function's parameter can allow any.
#[derive(Clone, Copy, PartialEq)]
enum Omissions {
    None,
    OfOptional,
}

fn constraint(ty: &Type, omissions: Omissions) -> serde_json::Value {
    let constraint = |ty| constraint(ty, omissions);
    match &ty.kind {
        Kind::Scalar(Primitive::Bool, _) => json!("bool"),
        Kind::Scalar(Primitive::Number, _) => json!("number"),
        Kind::Scalar(Primitive::String, _) => json!("string"),
        Kind::List(element) => json!(["list", constraint(element)]),
        Kind::Set(element) => json!(["set", constraint(element)]),
        Kind::Map(element) => json!(["map", constraint(element)]),
        Kind::Object(fields) => {
            let types = fields
                .iter()
                .map(|field| (field.name.to_owned(), constraint(&field.ty)));
            let types: serde_json::Map<_, _> = types.collect();
            let optional = fields.iter().filter(|field| !field.is_required());
            let optional = Vec::from_iter(optional.map(|field| field.name));
            match omissions == Omissions::None || optional.is_empty() {
                true => json!(["object", types]),
                false => json!(["object", types, optional]),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::{Attribute, Schema};

    #[derive(Schema)]
    struct Rule {
        #[terraform(deprecated = "Use `ports`.")]
        port: Option<u16>,
    }

    #[derive(Schema)]
    struct Firewall {
        name: String,
        #[terraform(block, deprecated = "Use `acme_rule`.")]
        rule: Vec<Rule>,
    }

    #[test]
    fn a_deprecations_advice_is_sent_for_a_type_a_block_and_an_attribute() {
        let ty = Firewall::ty().with_deprecation(Some("Use `acme_policy`."));
        let firewall = super::schema(&ty, 0, "").block.unwrap();
        let rule = firewall.blocks[0].block.as_ref().unwrap();
        let (name, port) = (&firewall.attributes[0], &rule.attributes[0]);
        assert_eq!(
            [
                (firewall.deprecated, &*firewall.deprecation),
                (rule.deprecated, &*rule.deprecation),
                (port.deprecated, &*port.deprecation),
                (name.deprecated, &*name.deprecation),
            ],
            [
                (true, "Use `acme_policy`."),
                (true, "Use `acme_rule`."),
                (true, "Use `ports`."),
                (false, ""),
            ]
        );
    }
}
