//! Describes a crudline resource's fields once, for every host that serves it.
//!
//! `crudline-terraform` and `crudline-kube` re-export what is here. Depend on this crate only to
//! write resources that don't know their host, or to write a [host].
//!
//! ```
//! use crudline_schema::Schema;
//!
//! /// A message queue.
//! #[derive(Schema)]
//! struct QueueSpec {
//!     #[schema(replace)]
//!     name: String,
//!     #[schema(default = 30)]
//!     retention_days: u32,
//! }
//! ```
//!
//! [The reference](mod@reference) has every type, option and rule.

#[cfg(test)]
extern crate self as crudline_schema;

mod builtin;
pub mod host;
#[cfg(feature = "json")]
mod json;
#[cfg(feature = "timestamp")]
mod timestamp;
mod traits;
mod value;

#[cfg(any(doc, doctest))]
#[doc = include_str!("../doc/reference.md")]
pub mod reference {}

#[doc(hidden)]
#[path = "private.rs"]
pub mod __private;

/// Derives [`Attribute`](trait@Attribute) for an enum, a newtype or a parsed string.
pub use crudline_macros::Attribute;
/// Derives [`Schema`](trait@Schema) for a struct with named fields.
pub use crudline_macros::Schema;
pub use host::IdError;
pub use host::secrets::mask;
/// An instant, written in RFC 3339 with any offset.
#[cfg(feature = "timestamp")]
pub use jiff::Timestamp;
/// A JSON document, written as a string. Its layout and the order of its keys make no difference.
#[cfg(feature = "json")]
pub use serde_json::Value as Json;
pub use traits::{Attribute, Schema, settled};
pub use value::{Attributes, Number, Value};

/// Any error. It is the same type as `crudline::BoxError`.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;
