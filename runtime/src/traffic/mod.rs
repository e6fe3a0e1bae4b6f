//! What the operations of one client share.

mod credentials;
mod locks;

use std::sync::Arc;

use self::credentials::Credentials;
pub(crate) use self::credentials::Renewals;
pub(crate) use self::locks::Held;
use self::locks::Locks;
use crate::Handler;

/// What the operations on one API client share: its locks and its credentials.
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
}

/// Leave to make one call.
pub(crate) struct Turn(());

impl Traffic {
    /// One that nothing shares yet.
    pub fn new() -> Self {
        Self::default()
    }

    pub(crate) async fn lock(&self, key: String) -> Held {
        self.0.locks.take(key).await
    }

    pub(crate) fn try_turn(&self, _: Handler) -> Option<Turn> {
        Some(Turn(()))
    }

    pub(crate) async fn turn(&self, _: Handler) -> Turn {
        Turn(())
    }

    pub(crate) fn renewals(&self) -> Renewals {
        self.0.credentials.renewals()
    }

    pub(crate) async fn renew<E>(
        &self,
        rejected: Renewals,
        renewal: impl Future<Output = Result<(), E>>,
    ) -> Result<(), E> {
        self.0.credentials.renew(rejected, renewal).await
    }
}
