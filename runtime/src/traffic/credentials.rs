//! One renewal of the credentials for all the calls that they failed.

use std::sync::atomic::{AtomicU64, Ordering};

use tokio::sync::Mutex;

#[derive(Debug, Default)]
pub(super) struct Credentials {
    renewals: AtomicU64,
    renewing: Mutex<()>,
}

/// How often the credentials had been renewed when a call began.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Renewals(u64);

impl Credentials {
    pub(super) fn renewals(&self) -> Renewals {
        Renewals(self.renewals.load(Ordering::Acquire))
    }

    /// Runs `renewal`, unless another has succeeded since the rejected call began.
    pub(super) async fn renew<E>(
        &self,
        rejected: Renewals,
        renewal: impl Future<Output = Result<(), E>>,
    ) -> Result<(), E> {
        let _alone = self.renewing.lock().await;
        if self.renewals() == rejected {
            renewal.await?;
            self.renewals.fetch_add(1, Ordering::Release);
        }
        Ok(())
    }
}
