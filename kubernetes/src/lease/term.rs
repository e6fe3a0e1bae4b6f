//! One spell as the leader.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::util::locked;

#[derive(Debug)]
pub(crate) struct Term {
    epoch: AtomicU64,
    /// The highest epoch that an object has been seen to hold.
    highest_seen: AtomicU64,
    /// No other replica takes the lease before this.
    safe_until: Mutex<Instant>,
    /// Cancelled when the lease is lost or the process is to stop.
    pub work: CancellationToken,
    /// There is no lease, so other replicas may be at work too. Deletes alone are safe to repeat.
    pub only_deletes: bool,
}

impl Term {
    pub fn new(epoch: u64, safe_until: Instant, work: CancellationToken) -> Self {
        Self {
            epoch: epoch.into(),
            highest_seen: epoch.into(),
            safe_until: Mutex::new(safe_until),
            work,
            only_deletes: false,
        }
    }

    /// The watched namespace is being deleted, and no lease can be made in it. All replicas take the
    /// highest epoch, so that none fences another out.
    pub fn for_closing_namespace(safe_until: Instant, work: CancellationToken) -> Self {
        Self {
            only_deletes: true,
            ..Self::new(i32::MAX.unsigned_abs().into(), safe_until, work)
        }
    }

    pub fn epoch(&self) -> u64 {
        self.epoch.load(Ordering::Relaxed)
    }

    /// An object has a higher epoch. Either this leader has been replaced, or the lease was deleted
    /// and counts from 1 again. The next renewal tells which, and in that case passes the epoch.
    pub fn note_higher_epoch(&self, epoch: u64) {
        self.highest_seen.fetch_max(epoch, Ordering::Relaxed);
    }

    pub(super) fn next_epoch(&self) -> u64 {
        match (self.epoch(), self.highest_seen.load(Ordering::Relaxed)) {
            (own, seen) if seen > own => seen.saturating_add(1),
            (own, _) => own,
        }
    }

    /// Returns false if it is too late: work may have seen the term run out, and been cancelled.
    pub(super) fn extend(&self, epoch: u64, until: Instant) -> bool {
        let mut safe_until = locked(&self.safe_until);
        let is_in_time = Instant::now() < *safe_until;
        if is_in_time {
            self.epoch.store(epoch, Ordering::Relaxed);
            *safe_until = until;
        }
        is_in_time
    }

    fn has_run_out(&self) -> bool {
        // The clock is read under the lock, so that this and `extend` never disagree.
        let safe_until = locked(&self.safe_until);
        Instant::now() >= *safe_until
    }

    pub(super) fn safe_until(&self) -> Instant {
        *locked(&self.safe_until)
    }

    /// Checks the lease each time that `work` wakes, and so before every send. After a freeze, the
    /// timer that ends the term may be the last to run. `work` goes on, cancelled, since the reply
    /// to its create may be waiting.
    pub async fn guard<F: Future + ?Sized>(&self, mut work: Pin<&mut F>) -> F::Output {
        poll_fn(|cx| {
            if self.has_run_out() {
                self.work.cancel();
            }
            work.as_mut().poll(cx)
        })
        .await
    }
}

#[cfg(test)]
mod tests {
    use std::pin::pin;
    use std::time::Duration;

    use super::*;

    fn term(epoch: u64) -> Term {
        Term::new(
            epoch,
            Instant::now() + Duration::from_secs(10),
            CancellationToken::new(),
        )
    }

    #[tokio::test(start_paused = true)]
    async fn work_that_wakes_after_the_lease_finds_itself_cancelled() {
        let term = term(1);
        let work = pin!(async {
            tokio::time::sleep(Duration::from_secs(9)).await;
            let before = term.work.is_cancelled();
            tokio::time::sleep(Duration::from_secs(2)).await;
            (before, term.work.is_cancelled())
        });
        assert_eq!(term.guard(work).await, (false, true));
    }

    #[test]
    fn only_a_renewal_passes_a_higher_epoch() {
        let term = term(1);
        assert_eq!(term.next_epoch(), 1);
        term.note_higher_epoch(7);
        assert_eq!((term.epoch(), term.next_epoch()), (1, 8));
        assert!(term.extend(8, Instant::now()));
        assert_eq!((term.epoch(), term.next_epoch()), (8, 8));
        assert!(!term.extend(9, Instant::now() + Duration::from_secs(10)));
    }
}
