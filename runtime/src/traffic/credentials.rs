//! One renewal of the credentials for all the calls that they failed.

use std::sync::atomic::{AtomicU64, Ordering};

use tokio::sync::Mutex;

use crate::Error;

#[derive(Debug, Default)]
pub(super) struct Credentials {
    renewals: AtomicU64,
    /// Held during a renewal, and then has the reason if it did not work.
    failure: Mutex<Option<Error>>,
}

/// How often the credentials had been renewed when a call began.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Renewals(u64);

impl Credentials {
    pub(super) fn renewals(&self) -> Renewals {
        Renewals(self.renewals.load(Ordering::Acquire))
    }

    /// Runs `renewal`, unless another has succeeded since the rejected call began.
    ///
    /// Those who wait for a renewal share its failure too. If each tried in turn, one wrong
    /// password would be sent often enough to lock the account.
    pub(super) async fn renew(
        &self,
        rejected: Renewals,
        renewal: impl Future<Output = Result<(), Error>>,
    ) -> Result<(), Error> {
        let (mut failure, waited) = match self.failure.try_lock() {
            Ok(failure) => (failure, false),
            Err(_) => (self.failure.lock().await, true),
        };
        if self.renewals() != rejected {
            return Ok(());
        }
        if let Some(error) = failure.as_ref().filter(|_| waited) {
            return Err(error.clone());
        }
        // This stays if the renewal is cut off or panics.
        *failure = Some(Error::transient("another operation's call did not finish"));
        *failure = renewal.await.err();
        if failure.is_none() {
            self.renewals.fetch_add(1, Ordering::Release);
        }
        failure.clone().map_or(Ok(()), Err)
    }
}
