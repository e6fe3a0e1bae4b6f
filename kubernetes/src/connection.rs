//! A client of the provider's API, with a runner for each kind.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crudline::BoxError;
use crudline_schema::Value;
use futures_util::future::BoxFuture;
use tokio::sync::Semaphore;

use crate::driver::Driver;
use crate::values::arguments;

/// A kill strands every untraceable create that is in flight.
const UNTRACEABLE_CREATES: usize = 2;

pub(crate) type Connect =
    Box<dyn Fn(Value) -> BoxFuture<'static, Result<Connection, BoxError>> + Send + Sync>;

pub(crate) struct Connection {
    /// Tells this connection from the others of the process.
    pub serial: u64,
    /// One for each kind, in the catalog's order.
    pub drivers: Vec<Box<dyn Driver>>,
    pub account: Option<String>,
    /// The places for creates in flight, for each kind in that order.
    pub untraceable_creates: Vec<Arc<Semaphore>>,
}

impl Connection {
    pub fn new(drivers: Vec<Box<dyn Driver>>, account: Option<String>) -> Self {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        let hash = |text: String| ring::digest::digest(&ring::digest::SHA256, text.as_bytes());
        Self {
            serial: COUNT.fetch_add(1, Ordering::Relaxed),
            untraceable_creates: drivers
                .iter()
                .map(|_| Arc::new(Semaphore::new(UNTRACEABLE_CREATES)))
                .collect(),
            drivers,
            account: account.map(|text| arguments::hex(&hash(text).as_ref()[..12])),
        }
    }
}
