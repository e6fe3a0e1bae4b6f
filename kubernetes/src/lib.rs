//! Serves [crudline] resources as a Kubernetes operator.
//!
//! Derive [`Schema`] for each resource's spec and state, and list the resources in `main`:
//!
//! ```no_run
//! use crudline::{Error, Status, resource};
//! use crudline_kube::{Operator, Schema};
//!
//! #[derive(Schema)]
//! struct Config { endpoint: String }
//!
//! /// A message queue.
//! #[derive(Schema)]
//! struct QueueSpec { name: String }
//!
//! #[derive(Clone, Schema)]
//! struct Queue { name: String, url: String }
//!
//! struct Queues { endpoint: String }
//!
//! #[resource(timeouts(create = "5m", delete = "2m"))]
//! impl Queues {
//!     async fn create(&self, spec: &QueueSpec) -> Result<String, Error> { todo!() }
//!     async fn read(&self, id: &str) -> Result<Status<Queue>, Error> { todo!() }
//!     async fn delete(&self, id: &str) -> Result<(), Error> { todo!() }
//! }
//!
//! fn main() -> std::process::ExitCode {
//!     Operator::new("acme.example.com", async |config: Config| Ok(config.endpoint))
//!         .manage("Queue", |endpoint| Queues { endpoint })
//!         .main()
//! }
//! ```
//!
//! That is a whole operator. It prints its CRDs and its RBAC, elects a leader, and keeps track of
//! each queue through a crash, a failover and a restore from a backup.
//! [The reference](mod@reference) has the details.
//!
//! # Features
//!
//! `v1_34`, which is on by default, makes the choice of Kubernetes version that `k8s-openapi` asks
//! of every program. Turn it off if yours makes its own.

#[cfg(test)]
extern crate self as crudline_kube;

mod api;
mod catalog;
mod conditions;
mod connection;
mod controller;
mod discovery;
mod driver;
mod host;
mod in_use;
mod leader;
mod lease;
mod manifests;
mod masking;
mod metrics;
mod object;
mod operator;
mod options;
mod place;
mod problem;
mod program;
#[cfg(test)]
mod samples;
mod secret;
mod serve;
mod stored;
mod util;
mod values;
mod visit;

#[cfg(any(doc, doctest))]
#[doc = include_str!("../doc/reference.md")]
pub mod reference {}

pub use crudline::BoxError;
/// Derives [`Attribute`](trait@Attribute) for an enum, a newtype or a parsed string.
pub use crudline_macros::KubeAttribute as Attribute;
/// Derives [`Schema`](trait@Schema) for a struct with named fields.
pub use crudline_macros::KubeSchema as Schema;
#[doc(hidden)]
pub use crudline_schema::__private;
#[cfg(feature = "json")]
pub use crudline_schema::Json;
#[cfg(feature = "timestamp")]
pub use crudline_schema::Timestamp;
pub use crudline_schema::host::traits::{Attribute, Schema};
pub use crudline_schema::{Attributes, IdError, Number, Value, mask, settled};
pub use masking::MaskedStderr;
pub use operator::{Operator, SetupError};
pub use options::Options;
