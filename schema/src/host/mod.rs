//! For authors of hosts, which serve resources to Terraform, Kubernetes or the like. A resource's
//! author needs nothing here.
//!
//! | To | Use |
//! | --- | --- |
//! | describe a struct | [`Schema::fields`](crate::Schema::fields), and each [`Field`]'s [`Type`] |
//! | describe a spec and its state as one object | [`layout`] |
//! | read and write JSON | [`json`], then [`Type::conform`] |
//! | check what a user wrote | [`Type::validate`] and [`Type::deprecations`] |
//! | publish those checks | each [`Rule`] and [`Relation`], or [`Field::constraints`] |
//! | fill arguments from variables | [`environment`] |
//! | get the author's struct, or its value | [`Attribute`](trait@crate::Attribute) |
//! | tell whether a write has landed, and drift from another spelling | [`agreement`] |
//! | tell an update from a replacement | [`change`] |
//! | leave out what no update needs to hear of | [`marks`] |
//! | take an ID apart, or put one together | [`IdTemplate`] |
//! | tell whether an object may be deleted | [`protection`] |
//! | keep secrets out of messages | [`secrets`] |
//! | keep write-only arguments out of what is stored | [`write_only`] |
//!
//! ```
//! use crudline_schema::host::{json, secrets};
//! use crudline_schema::{Attribute, Schema};
//!
//! #[derive(Schema)]
//! struct Login { port: u16, #[schema(sensitive)] password: String }
//!
//! let value = json::decode(br#"{"port": 70000, "password": "hunter2"}"#)?;
//! secrets::learn(&Login::ty(), &value);
//! assert_eq!(Login::ty().validate(&value)[0].path.to_string(), "port");
//! assert_eq!(secrets::masked("refused hunter2"), "refused (sensitive value)");
//! # Ok::<(), json::DecodeError>(())
//! ```
//!
//! A host that re-exports the derives takes its own pair from `crudline-macros`, and re-exports
//! [`traits`] and this crate's `__private` module, which their code names.

pub mod agreement;
pub mod change;
pub mod compare;
mod cycles;
pub mod environment;
mod field;
mod id_template;
pub mod json;
pub mod layout;
pub mod marks;
mod matching;
pub mod pairing;
mod path;
pub mod protection;
mod relation;
mod replace_if;
mod rule;
pub mod secrets;
mod shape;
mod spelling;
#[cfg(test)]
mod tests;
mod types;
mod validate;
pub mod write_only;

/// The traits without the derives of the same names, for a host to re-export beside its own.
pub mod traits {
    pub use crate::traits::{Attribute, Schema};
}

pub use field::{Field, Role, object};
pub use id_template::{IdError, IdTemplate};
pub use path::{Path, PathSegment};
pub use relation::Relation;
pub use rule::{Check, Pattern, Rule};
pub use types::{Kind, Primitive, RoundTrip, Type};
pub use validate::Problem;
