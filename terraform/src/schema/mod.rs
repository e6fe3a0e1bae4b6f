//! Schemas as Terraform needs them: crudline-schema's, within the protocol's limits.

pub(crate) mod layout;
pub(crate) mod lists;
pub(crate) mod review;
pub(crate) mod wire;
pub(crate) mod write_only;

pub(crate) use crate::{Attribute, Schema};
pub(crate) use crudline_schema::host::{
    Field, IdTemplate, Kind, Primitive, Role, Type, agreement, change, compare, object, pairing,
    protection,
};
