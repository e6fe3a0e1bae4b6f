//! What lasts as long as the process.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use tokio_util::task::TaskTracker;

use crate::api::Api;
use crate::catalog::{Catalog, Name};
use crate::connection::Connect;
use crate::metrics::Metrics;
use crate::options::Options;

pub(crate) struct Host {
    pub catalog: Catalog,
    pub connect: Connect,
    pub options: Options,
    /// The namespace of the lease.
    pub home: String,
    pub api: Api,
    pub metrics: Arc<Metrics>,
    /// The output Secrets of the visits under way.
    pub reserved_secrets: Mutex<HashSet<Name>>,
    /// Visits and events. A visit may outlast its term, to store an ID that it has learnt.
    pub tasks: TaskTracker,
}
