//! One renewal of the credentials for all the calls that they failed.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};

use tokio::sync::Mutex;

use crate::Error;

#[derive(Debug, Default)]
pub(super) struct Credentials {
    renewals: AtomicU64,
    /// Each resource type's last renewal. The lock is held during one, since types may share a token.
    last: Mutex<BTreeMap<&'static str, LastRenewal>>,
}

#[derive(Debug, Default)]
struct LastRenewal {
    /// The client's count of renewals, just after this type's last successful one.
    succeeded: Renewals,
    /// The runner that made that renewal. Two runners of one type may have a token each.
    family: u64,
    failure: Option<Error>,
}

/// How often the credentials had been renewed when a call began.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Renewals(u64);

/// A call that the API refused for its credentials.
#[derive(Clone, Copy)]
pub(crate) struct Rejection {
    pub(crate) began_after: Renewals,
    /// Another runner's renewal has not helped, so this one must have a token of its own.
    pub(crate) needs_own_renewal: bool,
}

/// Whose `reauthenticate` has run since a rejected call began.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum RenewedBy {
    SameRunner,
    AnotherRunner,
}

impl Credentials {
    pub(super) fn renewals(&self) -> Renewals {
        Renewals(self.renewals.load(Ordering::Acquire))
    }

    /// Runs `renewal`, unless another has succeeded since the rejected call began.
    ///
    /// Those who wait for a renewal of their type share its failure too. If each tried in turn,
    /// one wrong password would be sent often enough to lock the account.
    pub(super) async fn renew(
        &self,
        resource: &'static str,
        family: u64,
        rejection: Rejection,
        renewal: impl Future<Output = Result<(), Error>>,
    ) -> Result<RenewedBy, Error> {
        let (mut by_type, waited) = match self.last.try_lock() {
            Ok(by_type) => (by_type, false),
            Err(_) => (self.last.lock().await, true),
        };
        let last = by_type.entry(resource).or_default();
        if last.succeeded > rejection.began_after && last.family == family {
            return Ok(RenewedBy::SameRunner);
        }
        if self.renewals() > rejection.began_after && !rejection.needs_own_renewal {
            return Ok(RenewedBy::AnotherRunner);
        }
        if let Some(error) = last.failure.as_ref().filter(|_| waited) {
            return Err(error.clone());
        }
        // This stays if the renewal is cut off or panics.
        last.failure = Some(Error::transient("another operation's call did not finish"));
        last.failure = renewal.await.err();
        if let Some(error) = &last.failure {
            return Err(error.clone());
        }
        self.renewals.fetch_add(1, Ordering::Release);
        (last.succeeded, last.family) = (self.renewals(), family);
        Ok(RenewedBy::SameRunner)
    }
}
