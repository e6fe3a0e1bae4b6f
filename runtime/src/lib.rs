//! Deadlines, safe retries and no lost IDs for infrastructure resources.
//!
//! Write a resource's API calls as plain async functions, under
//! [`#[resource]`](macro@resource). A [`Runner`] then creates, reads, updates and deletes its objects:
//!
//! - each operation has one deadline, and a hung call is cut off and retried within it;
//! - an object's ID is recorded before the first poll, and every failure keeps its [`Record`];
//! - a create is sent again only where that cannot make a duplicate;
//! - a timeout that nothing consumes does not compile.
//!
//! ```
//! use crudline::{Error, Runner, Status, resource};
//!
//! #[resource(timeouts(create = "20m", delete = "10m"))]
//! struct Clusters {
//!     api: Client,
//! }
//!
//! #[resource]
//! impl Clusters {
//!     async fn create(&self, size: &u32) -> Result<String, Error> {
//!         self.api.post(*size).await
//!     }
//!
//!     async fn read(&self, id: &str) -> Result<Status<Cluster>, Error> {
//!         let cluster = self.api.get(id).await?;
//!         Ok(if cluster.running { Status::Ready(cluster) } else { Status::Pending(cluster) })
//!     }
//!
//!     async fn delete(&self, id: &str) -> Result<(), Error> {
//!         self.api.delete(id).await
//!     }
//! }
//!
//! # #[derive(Clone)] struct Cluster { running: bool }
//! # struct Client;
//! # impl Client {
//! #     async fn post(&self, _: u32) -> Result<String, Error> { Ok("c-1".into()) }
//! #     async fn get(&self, _: &str) -> Result<Cluster, Error> { Ok(Cluster { running: true }) }
//! #     async fn delete(&self, _: &str) -> Result<(), Error> { Ok(()) }
//! # }
//! # #[tokio::main(flavor = "current_thread")] async fn main() {
//! # let api = Client;
//! let mut records = Vec::new();
//! match Runner::new(Clusters { api }).create(&3).await {
//!     Ok(record) => records.push(record),
//!     // The cluster may exist although the create failed.
//!     Err(failure) => eprintln!("{}", failure.keep(&mut records)),
//! }
//! # assert_eq!(records.len(), 1);
//! # }
//! ```
//!
//! | To | See |
//! | --- | --- |
//! | write a resource | [`resource`](macro@resource), [`Status`], [`Accepted`], [`Cx`] |
//! | say which errors may be retried | [`Error`], [`Class`], [`Classify`] |
//! | run it | [`Runner`], [`Runner::converge`], [`Record`], [`Failure`], [`Settings`] |
//! | survive a crash, or show progress | [`Store`], [`Event`] |
//! | look up an exact rule or a compile error | [`reference`](mod@reference) |
//! | serve it to Terraform or OpenTofu | the `crudline-terraform` crate |
//!
//! # Features
//!
//! None is on by default.
//!
//! | Feature | Adds |
//! | --- | --- |
//! | `serde` | a versioned format for [`Record`] and [`Progress`] |
//! | `http` | `Error::from_api` and `Error::from_gateway`, which classify a status and its headers |
//! | `reqwest` | `http`, a classification of reqwest's errors, `check_response`, and a JSON client in `rest` |
//! | `tonic` | `http`, and a classification of tonic's `Status` |
//! | `aws` | `http`, and `SendOnce::aws`: an AWS SDK client whose errors are classified. Needs Rust 1.94.1 |
//! | `kube` | `http`, and `SendOnce::kube`: the same for kube. Needs Rust 1.95 |

#![cfg_attr(docsrs, feature(doc_cfg))]

mod calls;
mod classify;
mod cx;
mod duration;
mod error;
mod event;
mod failure;
mod holders;
pub mod host;
mod key;
mod life_cycle;
mod options;
mod record;
mod reply;
mod resource;
#[cfg(feature = "reqwest")]
pub mod rest;
mod runner;
mod settings;
mod store;
mod traffic;

/// The details that the manual leaves out. This module has only documentation.
#[cfg(any(doc, doctest))]
pub mod reference {
    #[doc = include_str!("../doc/client-errors.md")]
    pub mod client_errors {}

    #[doc = include_str!("../doc/compile-errors.md")]
    pub mod compile_errors {}

    #[doc = include_str!("../doc/life-cycle.md")]
    pub mod life_cycle {}
}

#[doc(hidden)]
#[path = "private.rs"]
pub mod __private;

pub use crudline_macros::resource;
#[doc(no_inline)]
pub use tokio_util::sync::CancellationToken;

pub use crate::classify::{Class, Classify};
#[cfg(any(feature = "aws", feature = "kube"))]
pub use crate::classify::{ClientError, SendOnce};
#[cfg(feature = "reqwest")]
pub use crate::classify::{check_response, check_response_body};
pub use crate::cx::{Cx, Remarks};
pub use crate::duration::{DurationError, format_duration, parse_timeout};
pub use crate::error::{BoxError, Error};
pub use crate::event::{Event, EventKind};
pub use crate::failure::{CreateFailure, Failure, FailureKind, Phase};
pub use crate::key::{ParseKeyError, RequestKey};
pub use crate::record::{Progress, Record};
pub use crate::reply::{
    Accepted, Condition, Deleted, Done, Operation, OperationStatus, Status, Updated,
};
pub use crate::resource::{Capabilities, Handler, Resource};
pub use crate::runner::{Converged, Runner, Wanted};
pub use crate::settings::{Op, Settings};
pub use crate::store::{NoStore, Store, TakenOver};
pub use crate::traffic::Traffic;
