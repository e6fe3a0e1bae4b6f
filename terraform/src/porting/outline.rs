//! A published schema as one tree, whether it is written with blocks, nested types or constraints.

use std::collections::BTreeMap;
use std::fmt;

use serde_json::Value as Json;

use crate::plugin::messages::{self, Nesting};

/// The attributes and blocks of an object.
#[derive(Default)]
pub(super) struct Outline(pub BTreeMap<String, Member>);

#[derive(Default)]
pub(super) struct Member {
    /// The collections around its innermost type, the outermost first.
    pub collections: Vec<Collection>,
    /// That type's name, unless it is an object.
    pub scalar: Option<String>,
    pub inner: Outline,
    pub is_block: bool,
    pub is_required: bool,
    pub is_settable: bool,
    pub is_computed: bool,
    pub is_sensitive: bool,
    pub is_write_only: bool,
    /// Whether it is a block that may be written only once.
    pub is_at_most_one: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Collection {
    List,
    Set,
    Map,
}

impl Outline {
    pub fn of(schema: &messages::Schema) -> Self {
        Self::of_block(schema.block.as_ref())
    }

    pub fn of_identity(schema: &messages::IdentitySchema) -> Self {
        let member = |attribute: &messages::IdentityAttribute| Member {
            is_required: attribute.required_for_import,
            ..Member::of_constraint(&parse(&attribute.constraint))
        };
        Self::from_members(schema.attributes.iter().map(|it| (&it.name, member(it))))
    }

    fn of_block(block: Option<&messages::Block>) -> Self {
        let attributes = block.iter().flat_map(|block| &block.attributes);
        let blocks = block.iter().flat_map(|block| &block.blocks);
        let attributes = attributes.map(|it| (&it.name, Member::of_attribute(it)));
        Self::from_members(attributes.chain(blocks.map(|it| (&it.name, Member::of_block(it)))))
    }

    fn from_members<'a>(members: impl Iterator<Item = (&'a String, Member)>) -> Self {
        Self(members.map(|(name, it)| (name.clone(), it)).collect())
    }
}

impl Member {
    fn of_block(block: &messages::NestedBlock) -> Self {
        let collections = collections(block.nesting());
        Self {
            is_at_most_one: block.max_items == 1 || collections.is_empty(),
            collections,
            inner: Outline::of_block(block.block.as_ref()),
            is_block: true,
            is_required: block.min_items > 0,
            is_settable: true,
            ..Self::default()
        }
    }

    fn of_attribute(attribute: &messages::Attribute) -> Self {
        let shape = match &attribute.nested {
            Some(nested) => Self {
                collections: collections(nested.nesting()),
                inner: Outline::from_members(
                    (nested.attributes.iter()).map(|it| (&it.name, Self::of_attribute(it))),
                ),
                ..Self::default()
            },
            None => Self::of_constraint(&parse(&attribute.constraint)),
        };
        Self {
            is_required: attribute.required,
            is_settable: attribute.required || attribute.optional,
            is_computed: attribute.computed,
            is_sensitive: attribute.sensitive,
            is_write_only: attribute.write_only,
            ..shape
        }
    }

    /// The attributes of an object in a constraint have no flags.
    fn of_constraint(constraint: &Json) -> Self {
        let collection = match (constraint[0].as_str(), &constraint[1]) {
            (Some("list"), _) => Collection::List,
            (Some("set"), _) => Collection::Set,
            (Some("map"), _) => Collection::Map,
            (Some("object"), Json::Object(types)) => {
                let members = types
                    .iter()
                    .map(|(name, it)| (name, Self::of_constraint(it)));
                let inner = Outline::from_members(members);
                return Self {
                    inner,
                    ..Self::default()
                };
            }
            (other, _) => {
                let name = constraint.as_str().or(other).unwrap_or("unknown type");
                let scalar = Some(name.to_owned());
                return Self {
                    scalar,
                    ..Self::default()
                };
            }
        };
        let mut element = Self::of_constraint(&constraint[1]);
        element.collections.insert(0, collection);
        element
    }

    /// Whether it came from a constraint, where only its type is known.
    pub fn has_no_flags(&self) -> bool {
        !self.is_settable && !self.is_computed
    }
}

/// Its type, as in "list of string".
impl fmt::Display for Member {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for collection in &self.collections {
            f.write_str(match collection {
                Collection::List => "list of ",
                Collection::Set => "set of ",
                Collection::Map => "map of ",
            })?;
        }
        f.write_str(self.scalar.as_deref().unwrap_or("object"))
    }
}

fn parse(constraint: &[u8]) -> Json {
    serde_json::from_slice(constraint).unwrap_or_default()
}

fn collections(nesting: Nesting) -> Vec<Collection> {
    match nesting {
        Nesting::List => vec![Collection::List],
        Nesting::Set => vec![Collection::Set],
        Nesting::Map => vec![Collection::Map],
        Nesting::Single | Nesting::Unset => Vec::new(),
    }
}
