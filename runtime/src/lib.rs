//! Deadlines, safe retries and no lost IDs for infrastructure resources.

#![cfg_attr(docsrs, feature(doc_cfg))]

mod classify;
mod cx;
mod decide;
mod drive;
mod duration;
mod error;
mod event;
mod failure;
mod key;
mod record;
mod reply;
mod resource;
mod runner;
mod settings;
mod store;

#[doc(hidden)]
#[path = "private.rs"]
pub mod __private;

pub use crudline_macros::resource;
#[doc(no_inline)]
pub use tokio_util::sync::CancellationToken;

#[cfg(feature = "reqwest")]
pub use crate::classify::check_response;
pub use crate::classify::{Class, Classify};
pub use crate::cx::Cx;
pub use crate::duration::{DurationError, format_duration, parse_timeout};
pub use crate::error::{BoxError, Error};
pub use crate::event::{Event, EventKind};
pub use crate::failure::{CreateFailure, Failure, FailureKind, Phase};
pub use crate::key::{ParseKeyError, RequestKey};
pub use crate::record::{Progress, Record};
pub use crate::reply::{Accepted, Condition, Done, Operation, OperationStatus, Status, Updated};
pub use crate::resource::{Capabilities, Handler, Resource};
pub use crate::runner::Runner;
pub use crate::settings::{Op, Settings};
pub use crate::store::{NoStore, Store};
