//! The messages about resource identity.

use std::collections::BTreeMap;

use prost::Message;

use super::{Diagnostic, Encoded, StoredState};

#[derive(Clone, PartialEq, Message)]
pub(crate) struct IdentityData {
    #[prost(message, optional, tag = "1")]
    pub value: Option<Encoded>,
}

#[derive(PartialEq, Message)]
pub(crate) struct IdentityAttribute {
    #[prost(string, tag = "1")]
    pub name: String,
    /// A type constraint, in JSON.
    #[prost(bytes, tag = "2")]
    pub constraint: Vec<u8>,
    #[prost(bool, tag = "3")]
    pub required_for_import: bool,
    #[prost(bool, tag = "4")]
    pub optional_for_import: bool,
    #[prost(string, tag = "5")]
    pub description: String,
}

#[derive(PartialEq, Message)]
pub(crate) struct IdentitySchema {
    #[prost(int64, tag = "1")]
    pub version: i64,
    #[prost(message, repeated, tag = "2")]
    pub attributes: Vec<IdentityAttribute>,
}

#[derive(PartialEq, Message)]
pub(crate) struct IdentitySchemasReply {
    #[prost(btree_map = "string, message", tag = "1")]
    pub schemas: BTreeMap<String, IdentitySchema>,
    #[prost(message, repeated, tag = "2")]
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(PartialEq, Message)]
pub(crate) struct UpgradeIdentity {
    #[prost(string, tag = "1")]
    pub type_name: String,
    #[prost(int64, tag = "2")]
    pub version: i64,
    #[prost(message, optional, tag = "3")]
    pub identity: Option<StoredState>,
}

#[derive(PartialEq, Message)]
pub(crate) struct UpgradeIdentityReply {
    #[prost(message, optional, tag = "1")]
    pub identity: Option<IdentityData>,
    #[prost(message, repeated, tag = "2")]
    pub diagnostics: Vec<Diagnostic>,
}
