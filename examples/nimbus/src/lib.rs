//! The resources of Nimbus, an invented cloud, as a provider's author would write them. None has a
//! retry loop, a sleep or a timeout: crudline supplies those.
//!
//! | Resource | Its create call | What keeps it from making duplicates |
//! | --- | --- | --- |
//! | [`Clusters`] | takes an idempotency key | `idempotent_create` |
//! | [`Volumes`] | takes labels that can be searched | `find` |
//! | [`Tokens`] | takes neither | it is never resent while in doubt |
//!
//! The `nimbus-sim` crate documents the API and serves it.
//!
//! ```
//! use crudline::Runner;
//! use nimbus::{Client, VolumeSpec, Volumes};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let cloud = nimbus_sim::Simulator::start().await?;
//! let volumes = Runner::new(Volumes::new(Client::new(&cloud.endpoint(), None)?));
//!
//! match volumes.create(&VolumeSpec { name: "data".into(), size: 10 }).await {
//!     Ok(mut record) => volumes.delete(&mut record).await?,
//!     Err(failure) => panic!("{failure}; left behind: {:?}", failure.record()),
//! }
//! assert!(cloud.objects().is_empty());
//! # Ok(())
//! # }
//! ```

mod client;
mod cluster;
mod credentials;
mod token;
mod volume;

pub use client::{Client, ClientError};
pub use cluster::{Cluster, ClusterSpec, Clusters};
pub use token::{Token, TokenSpec, Tokens};
pub use volume::{Volume, VolumeSpec, Volumes};

/// What `Debug` shows in place of a secret.
fn redacted(secret: &Option<String>) -> Option<&'static str> {
    secret.as_ref().map(|_| "<redacted>")
}

/// The API may leave out why an object failed.
fn reason_or_default(reason: Option<String>) -> String {
    reason.unwrap_or_else(|| "Nimbus gave no reason".to_owned())
}
