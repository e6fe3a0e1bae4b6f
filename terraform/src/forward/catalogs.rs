//! Merges what the two halves say that they serve.

use prost::Message;
use tonic::Status;

use super::fields::Fields;
use super::methods::Kind;
use super::provider_block;
use crate::plugin::messages;
use crate::service::Catalog;

/// A reply that lists types.
#[derive(Clone, Copy)]
pub(super) enum Listing {
    Schemas,
    Names,
    /// A map in field 1.
    Only(Kind),
}

/// What the Go provider's schema says about how to call it.
#[derive(Clone, Copy)]
pub(super) struct Traits {
    pub plans_destroys: bool,
    /// Its `provider` block has something called `timeouts`, so ours is left out.
    pub has_own_timeouts: bool,
}

/// The fields of `GetProviderSchema`'s reply.
mod schemas {
    use super::Kind;

    pub const PROVIDER: u32 = 1;
    pub const DIAGNOSTICS: u32 = 4;
    pub const PROVIDER_META: u32 = 5;
    pub const CAPABILITIES: u32 = 6;
    pub const ACTIONS: u32 = 11;
    pub const KINDS: [(u32, Kind); 4] = [
        (2, Kind::Resource),
        (3, Kind::DataSource),
        (7, Kind::Function),
        (8, Kind::Ephemeral),
    ];
    /// Resources, data sources, ephemeral resources and list resources.
    pub const MAPS_OF_SCHEMAS: [u32; 4] = [2, 3, 8, 9];
}

/// The fields of `GetMetadata`'s reply.
mod names {
    use super::Kind;

    pub const CAPABILITIES: u32 = 1;
    pub const STATE_STORES: u32 = 8;
    pub const ACTIONS: u32 = 9;
    pub const KINDS: [(u32, Kind); 4] = [
        (3, Kind::DataSource),
        (4, Kind::Resource),
        (5, Kind::Function),
        (6, Kind::Ephemeral),
    ];
}

/// The fields of `ServerCapabilities`.
mod capabilities {
    pub const PLANS_DESTROYS: u32 = 1;
    pub const SCHEMA_CALL_OPTIONAL: u32 = 2;
    pub const MOVES: u32 = 3;
}

/// A map's key, or the name in an entry of `GetMetadata`.
const NAME: u32 = 1;
const MAP_VALUE: u32 = 2;

/// The fields that lead from a schema to its attributes.
pub(super) mod schema {
    /// Of a schema, and of a nested block.
    pub const BLOCK: u32 = 2;
    pub const ATTRIBUTES: u32 = 2;
    pub const NESTED_BLOCKS: u32 = 3;
}

pub(super) fn merge_schemas(
    mut go: Fields,
    ours: Fields,
    catalog: &Catalog,
) -> Result<(Fields, Traits), Status> {
    let declared = go.message(schemas::CAPABILITIES)?;
    let block = provider_block::merge(
        go.message(schemas::PROVIDER)?,
        &ours.message(schemas::PROVIDER)?,
        catalog,
    )?;
    let traits = Traits {
        plans_destroys: declared.flag(capabilities::PLANS_DESTROYS),
        has_own_timeouts: block.has_own_timeouts,
    };
    // Only the schema says whose `timeouts` is, so in the rare case every process must be asked for it.
    let optional = declared.flag(capabilities::SCHEMA_CALL_OPTIONAL) && !traits.has_own_timeouts;

    for (field, kind) in schemas::KINDS {
        remove_ported(&mut go, field, kind, catalog)?;
    }
    let ours = match go.all(schemas::PROVIDER_META).next() {
        Some(_) => ours.without(schemas::PROVIDER_META),
        None => ours,
    };
    let mut merged = (go.followed_by(ours).without(schemas::PROVIDER))
        .with(schemas::PROVIDER, block.schema.encode())
        .without(schemas::CAPABILITIES)
        .with(schemas::CAPABILITIES, of_both(optional).encode());
    for mistake in block.mistakes {
        let mistake = messages::Diagnostic::from(mistake);
        merged = merged.with(schemas::DIAGNOSTICS, mistake.encode_to_vec());
    }
    Ok((merged, traits))
}

pub(super) fn merge_names(
    mut go: Fields,
    speaks_5: bool,
    catalog: &Catalog,
) -> Result<Fields, Status> {
    // Protocol 5 has no state stores, and some of its releases gave their number to actions.
    if speaks_5 {
        go.renumber(names::STATE_STORES, names::ACTIONS);
    }
    for (field, kind) in names::KINDS {
        remove_ported(&mut go, field, kind, catalog)?;
        for name in kind.ported(catalog) {
            go = go.with(field, Fields::default().with(NAME, name.clone()).encode());
        }
    }
    // This reply doesn't show whether the provider has `timeouts` of its own.
    let schema_call_optional = false;
    let go = go.without(names::CAPABILITIES);
    Ok(go.with(names::CAPABILITIES, of_both(schema_call_optional).encode()))
}

pub(super) fn merge_one_kind(
    mut go: Fields,
    ours: Fields,
    kind: Kind,
    catalog: &Catalog,
) -> Result<Fields, Status> {
    remove_ported(&mut go, 1, kind, catalog)?;
    Ok(go.followed_by(ours))
}

/// Whether `GetMetadata`'s reply asks for destroys to be planned.
pub(super) fn plans_destroys(metadata: &Fields) -> Result<bool, Status> {
    let declared = metadata.message(names::CAPABILITIES)?;
    Ok(declared.flag(capabilities::PLANS_DESTROYS))
}

/// A capability covers every type, so Go's others, which our half lacks, are left out.
fn of_both(schema_call_optional: bool) -> Fields {
    Fields::default()
        .with_flag(capabilities::PLANS_DESTROYS, true)
        .with_flag(capabilities::SCHEMA_CALL_OPTIONAL, schema_call_optional)
        .with_flag(capabilities::MOVES, true)
}

fn remove_ported(go: &mut Fields, field: u32, kind: Kind, catalog: &Catalog) -> Result<(), Status> {
    go.remove_if(field, |entry| kind.is_ported(catalog, &entry.text(NAME)))
}

/// Turns protocol 5's reply into protocol 6's.
pub(super) fn translate_schemas(reply: &mut Fields) -> Result<(), Status> {
    reply.edit(schemas::PROVIDER, translate)?;
    reply.edit(schemas::PROVIDER_META, translate)?;
    for field in schemas::MAPS_OF_SCHEMAS {
        reply.edit(field, |entry| entry.edit(MAP_VALUE, translate))?;
    }
    reply.edit(schemas::ACTIONS, |entry| {
        entry.edit(MAP_VALUE, |action| action.edit(1, translate))
    })
}

/// Protocol 6 gives an attribute's field 10 to nested types, and moves the two after it up.
fn translate(schema_or_nested_block: &mut Fields) -> Result<(), Status> {
    const WRITE_ONLY: u32 = 10;
    const DEPRECATION_MESSAGE: u32 = 11;

    schema_or_nested_block.edit(schema::BLOCK, |block| {
        block.edit(schema::ATTRIBUTES, |attribute| {
            attribute.renumber(DEPRECATION_MESSAGE, DEPRECATION_MESSAGE + 1);
            attribute.renumber(WRITE_ONLY, WRITE_ONLY + 1);
            Ok(())
        })?;
        block.edit(schema::NESTED_BLOCKS, translate)
    })
}
