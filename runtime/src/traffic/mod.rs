//! What the operations of one client share.

mod batches;
mod credentials;
mod locks;
mod outage;
mod pace;
mod schedule;
mod turns;

use std::sync::Arc;
use std::time::Duration;

pub(crate) use self::batches::{Admission, BatchedRead, Batches};
use self::credentials::Credentials;
pub(crate) use self::credentials::{Rejection, Renewals, RenewedBy};
pub(crate) use self::locks::{Held, Locks};
use self::outage::Outage;
pub(crate) use self::schedule::poll_interval;
use self::turns::Presence;
use self::turns::Turns;
pub(crate) use self::turns::{Lane, Turn};
use crate::Error;
use crate::duration::Nanos;

/// What the operations on one API client share: its rate limit, its locks and its credentials.
///
/// No call is held back until one is [throttled](Error::throttled), or fails with a transient
/// error that has a `Retry-After`. From then on calls take turns, writes before reads, at a rate
/// that falls with each refusal and rises while there is none.
///
/// Clones of a runner share one already. Give runners of different resources the same one if they
/// use the same client.
///
/// ```
/// use crudline::{Resource, Runner, Traffic};
///
/// fn runners<A: Resource, B: Resource>(disks: A, clusters: B) -> (Runner<A>, Runner<B>) {
///     let traffic = Traffic::new();
///     (Runner::new(disks).with_traffic(traffic.clone()), Runner::new(clusters).with_traffic(traffic))
/// }
/// ```
#[derive(Debug, Clone, Default)]
pub struct Traffic(Arc<Shared>);

#[derive(Debug, Default)]
struct Shared {
    locks: Locks,
    credentials: Credentials,
    turns: Turns,
    outage: Outage,
}

impl Traffic {
    /// One that nothing shares yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Declares the API's rate limit, for all that share this `Traffic`. Calls are spread evenly,
    /// with no bursts, and one run of a handler counts as one call. Refusals still slow them further.
    ///
    /// Zero calls count as one, and a period of zero lifts the limit.
    ///
    /// ```
    /// # use std::time::Duration;
    /// let traffic = crudline::Traffic::new().with_rate(600, Duration::from_secs(60));
    /// ```
    #[must_use]
    pub fn with_rate(self, calls: u32, per: Duration) -> Self {
        let gap = Nanos::of(per).duration() / calls.max(1);
        self.0.turns.declare_gap(gap);
        self
    }

    /// Declares how many calls may be in flight at once, for all that share this `Traffic`. The
    /// minimum is one. A look for the object of an overdue create shares that create's place.
    ///
    /// ```
    /// let traffic = crudline::Traffic::new().with_concurrency(4);
    /// ```
    #[must_use]
    pub fn with_concurrency(self, calls: usize) -> Self {
        self.0.turns.declare_concurrency(calls.max(1));
        self
    }

    pub(crate) fn try_lock(&self, key: &str) -> Option<Held> {
        self.0.locks.try_take(key)
    }

    pub(crate) async fn lock(&self, key: String) -> Held {
        self.0.locks.take(key).await
    }

    pub(crate) fn enter(&self) -> Presence<'_> {
        self.0.turns.enter()
    }

    pub(crate) fn try_turn(&self, lane: Lane) -> Option<Turn<'_>> {
        self.0.turns.try_take(lane)
    }

    pub(crate) async fn turn(&self, lane: Lane) -> Turn<'_> {
        self.0.turns.take(lane).await
    }

    pub(crate) fn renewals(&self) -> Renewals {
        self.0.credentials.renewals()
    }

    pub(crate) async fn renew(
        &self,
        resource: &'static str,
        family: u64,
        rejection: Rejection,
        renewal: impl Future<Output = Result<(), Error>>,
    ) -> Result<RenewedBy, Error> {
        self.0
            .credentials
            .renew(resource, family, rejection, renewal)
            .await
    }

    pub(crate) fn outage(&self) -> &Outage {
        &self.0.outage
    }
}
