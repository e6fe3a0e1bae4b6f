//! The imports and types of the guide's first resource, on which its later parts build.

pub use crudline::rest::{Client, path};
pub use crudline::{
    Accepted, Cx, Done, Error, Operation, OperationStatus, RequestKey, Status, resource,
};
pub use serde_json::json;

#[derive(serde::Serialize)]
pub struct DiskSpec {
    pub size: u32,
}

#[derive(Clone, PartialEq, serde::Deserialize)]
pub struct Disk {
    pub id: u64,
    pub size: u32,
}
