//! The messages about moves between resource types.

use prost::Message;

use super::{Diagnostic, Encoded, IdentityData, StoredState};

#[derive(PartialEq, Message)]
pub(crate) struct Move {
    /// As `host/namespace/name`, or only a name.
    #[prost(string, tag = "1")]
    pub source_provider: String,
    #[prost(string, tag = "2")]
    pub source_type_name: String,
    #[prost(int64, tag = "3")]
    pub source_version: i64,
    #[prost(message, optional, tag = "4")]
    pub state: Option<StoredState>,
    #[prost(string, tag = "5")]
    pub type_name: String,
    #[prost(bytes, tag = "6")]
    pub private: Vec<u8>,
}

#[derive(PartialEq, Message)]
pub(crate) struct MoveReply {
    #[prost(message, optional, tag = "1")]
    pub state: Option<Encoded>,
    #[prost(message, repeated, tag = "2")]
    pub diagnostics: Vec<Diagnostic>,
    #[prost(bytes, tag = "3")]
    pub private: Vec<u8>,
    #[prost(message, optional, tag = "4")]
    pub identity: Option<IdentityData>,
}
