//! The part of plugin protocol 6 that crudline speaks.
//!
//! Only the field numbers matter on the wire, so fields that crudline never reads are left out.
//! Each call has its own messages: those that look alike here give later numbers other meanings.

mod ephemeral;
mod functions;
mod identity;
mod moves;

use std::collections::BTreeMap;

use prost::{Enumeration, Message, Oneof};

pub(crate) use self::{ephemeral::*, functions::*, identity::*, moves::*};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Enumeration)]
pub(crate) enum Severity {
    Unset = 0,
    Error = 1,
    Warning = 2,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Enumeration)]
pub(crate) enum Nesting {
    Unset = 0,
    Single = 1,
    List = 2,
    Set = 3,
    Map = 4,
}

#[derive(PartialEq, Oneof)]
pub(crate) enum Selector {
    #[prost(string, tag = "1")]
    Name(String),
    #[prost(string, tag = "2")]
    Key(String),
    #[prost(int64, tag = "3")]
    Index(i64),
}

#[derive(PartialEq, Message)]
pub(crate) struct PathStep {
    #[prost(oneof = "Selector", tags = "1, 2, 3")]
    pub selector: Option<Selector>,
}

#[derive(PartialEq, Message)]
pub(crate) struct Path {
    #[prost(message, repeated, tag = "1")]
    pub steps: Vec<PathStep>,
}

#[derive(PartialEq, Message)]
pub(crate) struct Diagnostic {
    #[prost(enumeration = "Severity", tag = "1")]
    pub severity: i32,
    #[prost(string, tag = "2")]
    pub summary: String,
    #[prost(string, tag = "3")]
    pub detail: String,
    #[prost(message, optional, tag = "4")]
    pub path: Option<Path>,
}

/// A value, in one of its two encodings.
#[derive(Clone, PartialEq, Message)]
pub(crate) struct Encoded {
    #[prost(bytes, tag = "1")]
    pub msgpack: Vec<u8>,
    #[prost(bytes, tag = "2")]
    pub json: Vec<u8>,
}

#[derive(PartialEq, Message)]
pub(crate) struct Schema {
    #[prost(int64, tag = "1")]
    pub version: i64,
    #[prost(message, optional, tag = "2")]
    pub block: Option<Block>,
}

#[derive(PartialEq, Message)]
pub(crate) struct Block {
    #[prost(message, repeated, tag = "2")]
    pub attributes: Vec<Attribute>,
    #[prost(message, repeated, tag = "3")]
    pub blocks: Vec<NestedBlock>,
    #[prost(string, tag = "4")]
    pub description: String,
    #[prost(bool, tag = "5")]
    pub markdown: bool,
    #[prost(bool, tag = "6")]
    pub deprecated: bool,
    #[prost(string, tag = "7")]
    pub deprecation: String,
}

/// Has either a type constraint, in JSON, or a nested object.
#[derive(PartialEq, Message)]
pub(crate) struct Attribute {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(bytes, tag = "2")]
    pub constraint: Vec<u8>,
    #[prost(string, tag = "3")]
    pub description: String,
    #[prost(bool, tag = "4")]
    pub required: bool,
    #[prost(bool, tag = "5")]
    pub optional: bool,
    #[prost(bool, tag = "6")]
    pub computed: bool,
    #[prost(bool, tag = "7")]
    pub sensitive: bool,
    #[prost(bool, tag = "8")]
    pub markdown: bool,
    #[prost(bool, tag = "9")]
    pub deprecated: bool,
    #[prost(message, optional, tag = "10")]
    pub nested: Option<NestedObject>,
    #[prost(bool, tag = "11")]
    pub write_only: bool,
    #[prost(string, tag = "12")]
    pub deprecation: String,
}

#[derive(PartialEq, Message)]
pub(crate) struct NestedBlock {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(message, optional, tag = "2")]
    pub block: Option<Block>,
    #[prost(enumeration = "Nesting", tag = "3")]
    pub nesting: i32,
    #[prost(int64, tag = "4")]
    pub min_items: i64,
    #[prost(int64, tag = "5")]
    pub max_items: i64,
}

#[derive(PartialEq, Message)]
pub(crate) struct NestedObject {
    #[prost(message, repeated, tag = "1")]
    pub attributes: Vec<Attribute>,
    #[prost(enumeration = "Nesting", tag = "3")]
    pub nesting: i32,
}

#[derive(PartialEq, Message)]
pub(crate) struct Capabilities {
    /// So that a destroy, too, hears of what the journal knows.
    #[prost(bool, tag = "1")]
    pub plans_destroys: bool,
    #[prost(bool, tag = "2")]
    pub schema_call_optional: bool,
    #[prost(bool, tag = "3")]
    pub moves: bool,
}

#[derive(PartialEq, Message)]
pub(crate) struct SchemaReply {
    #[prost(message, optional, tag = "1")]
    pub provider: Option<Schema>,
    #[prost(btree_map = "string, message", tag = "2")]
    pub resources: BTreeMap<String, Schema>,
    #[prost(btree_map = "string, message", tag = "3")]
    pub data_sources: BTreeMap<String, Schema>,
    #[prost(message, repeated, tag = "4")]
    pub diagnostics: Vec<Diagnostic>,
    #[prost(message, optional, tag = "5")]
    pub meta: Option<Schema>,
    #[prost(message, optional, tag = "6")]
    pub capabilities: Option<Capabilities>,
    #[prost(btree_map = "string, message", tag = "7")]
    pub functions: BTreeMap<String, Function>,
    #[prost(btree_map = "string, message", tag = "8")]
    pub ephemerals: BTreeMap<String, Schema>,
}

#[derive(PartialEq, Message)]
pub(crate) struct ValidateProvider {
    #[prost(message, optional, tag = "1")]
    pub config: Option<Encoded>,
}

#[derive(PartialEq, Message)]
pub(crate) struct ValidateProviderReply {
    #[prost(message, repeated, tag = "2")]
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(PartialEq, Message)]
pub(crate) struct Configure {
    #[prost(message, optional, tag = "2")]
    pub config: Option<Encoded>,
}

#[derive(PartialEq, Message)]
pub(crate) struct ConfigureReply {
    #[prost(message, repeated, tag = "1")]
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(PartialEq, Message)]
pub(crate) struct ValidateResource {
    #[prost(string, tag = "1")]
    pub type_name: String,
    #[prost(message, optional, tag = "2")]
    pub config: Option<Encoded>,
    #[prost(message, optional, tag = "3")]
    pub client: Option<ClientCapabilities>,
}

#[derive(PartialEq, Message)]
pub(crate) struct ClientCapabilities {
    #[prost(bool, tag = "2")]
    pub has_write_only: bool,
}

#[derive(PartialEq, Message)]
pub(crate) struct ValidateResourceReply {
    #[prost(message, repeated, tag = "1")]
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(PartialEq, Message)]
pub(crate) struct StoredState {
    #[prost(bytes, tag = "1")]
    pub json: Vec<u8>,
}

#[derive(PartialEq, Message)]
pub(crate) struct Upgrade {
    #[prost(string, tag = "1")]
    pub type_name: String,
    #[prost(int64, tag = "2")]
    pub version: i64,
    #[prost(message, optional, tag = "3")]
    pub state: Option<StoredState>,
}

#[derive(PartialEq, Message)]
pub(crate) struct UpgradeReply {
    #[prost(message, optional, tag = "1")]
    pub state: Option<Encoded>,
    #[prost(message, repeated, tag = "2")]
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(PartialEq, Message)]
pub(crate) struct Refresh {
    #[prost(string, tag = "1")]
    pub type_name: String,
    #[prost(message, optional, tag = "2")]
    pub state: Option<Encoded>,
    #[prost(bytes, tag = "3")]
    pub private: Vec<u8>,
    #[prost(message, optional, tag = "4")]
    pub meta: Option<Encoded>,
    #[prost(message, optional, tag = "6")]
    pub identity: Option<IdentityData>,
}

#[derive(PartialEq, Message)]
pub(crate) struct RefreshReply {
    #[prost(message, optional, tag = "1")]
    pub state: Option<Encoded>,
    #[prost(message, repeated, tag = "2")]
    pub diagnostics: Vec<Diagnostic>,
    #[prost(bytes, tag = "3")]
    pub private: Vec<u8>,
    #[prost(message, optional, tag = "5")]
    pub identity: Option<IdentityData>,
}

#[derive(PartialEq, Message)]
pub(crate) struct Plan {
    #[prost(string, tag = "1")]
    pub type_name: String,
    #[prost(message, optional, tag = "2")]
    pub prior: Option<Encoded>,
    #[prost(message, optional, tag = "4")]
    pub config: Option<Encoded>,
    #[prost(bytes, tag = "5")]
    pub private: Vec<u8>,
    #[prost(message, optional, tag = "8")]
    pub identity: Option<IdentityData>,
}

#[derive(PartialEq, Message)]
pub(crate) struct PlanReply {
    #[prost(message, optional, tag = "1")]
    pub planned: Option<Encoded>,
    #[prost(message, repeated, tag = "2")]
    pub replace: Vec<Path>,
    #[prost(bytes, tag = "3")]
    pub private: Vec<u8>,
    #[prost(message, repeated, tag = "4")]
    pub diagnostics: Vec<Diagnostic>,
    /// Has core accept what it does of Go's SDK: values and blocks that the configuration leaves out.
    #[prost(bool, tag = "5")]
    pub legacy_type_system: bool,
    #[prost(message, optional, tag = "7")]
    pub identity: Option<IdentityData>,
}

#[derive(PartialEq, Message)]
pub(crate) struct Apply {
    #[prost(string, tag = "1")]
    pub type_name: String,
    #[prost(message, optional, tag = "2")]
    pub prior: Option<Encoded>,
    #[prost(message, optional, tag = "3")]
    pub planned: Option<Encoded>,
    #[prost(message, optional, tag = "4")]
    pub config: Option<Encoded>,
    #[prost(bytes, tag = "5")]
    pub private: Vec<u8>,
    #[prost(message, optional, tag = "6")]
    pub meta: Option<Encoded>,
    #[prost(message, optional, tag = "7")]
    pub identity: Option<IdentityData>,
}

#[derive(PartialEq, Message)]
pub(crate) struct ApplyReply {
    #[prost(message, optional, tag = "1")]
    pub state: Option<Encoded>,
    #[prost(bytes, tag = "2")]
    pub private: Vec<u8>,
    #[prost(message, repeated, tag = "3")]
    pub diagnostics: Vec<Diagnostic>,
    #[prost(message, optional, tag = "5")]
    pub identity: Option<IdentityData>,
}

#[derive(PartialEq, Message)]
pub(crate) struct Import {
    #[prost(string, tag = "1")]
    pub type_name: String,
    #[prost(string, tag = "2")]
    pub id: String,
    #[prost(message, optional, tag = "4")]
    pub identity: Option<IdentityData>,
}

#[derive(PartialEq, Message)]
pub(crate) struct Imported {
    #[prost(string, tag = "1")]
    pub type_name: String,
    #[prost(message, optional, tag = "2")]
    pub state: Option<Encoded>,
    #[prost(message, optional, tag = "4")]
    pub identity: Option<IdentityData>,
}

#[derive(PartialEq, Message)]
pub(crate) struct ImportReply {
    #[prost(message, repeated, tag = "1")]
    pub objects: Vec<Imported>,
    #[prost(message, repeated, tag = "2")]
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(PartialEq, Message)]
pub(crate) struct ValidateDataSource {
    #[prost(string, tag = "1")]
    pub type_name: String,
    #[prost(message, optional, tag = "2")]
    pub config: Option<Encoded>,
}

#[derive(PartialEq, Message)]
pub(crate) struct ValidateDataSourceReply {
    #[prost(message, repeated, tag = "1")]
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(PartialEq, Message)]
pub(crate) struct ReadDataSource {
    #[prost(string, tag = "1")]
    pub type_name: String,
    #[prost(message, optional, tag = "2")]
    pub config: Option<Encoded>,
    #[prost(message, optional, tag = "3")]
    pub meta: Option<Encoded>,
}

#[derive(PartialEq, Message)]
pub(crate) struct ReadDataSourceReply {
    #[prost(message, optional, tag = "1")]
    pub state: Option<Encoded>,
    #[prost(message, repeated, tag = "2")]
    pub diagnostics: Vec<Diagnostic>,
}
