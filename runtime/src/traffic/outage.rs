//! For how long every call of a client has been failing.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use tokio::time::Instant;

use crate::RequestKey;

#[derive(Debug, Default)]
pub(crate) struct Outage {
    /// The last call failed. It is kept apart, so that a call that works takes no lock.
    is_on: AtomicBool,
    failures: Mutex<Option<Failures>>,
}

/// The calls that have failed in a row.
#[derive(Debug, Clone, Copy)]
struct Failures {
    /// Not when that call began, since others may have worked while it hung.
    first_ended: Instant,
    last_ended: Instant,
    /// The record that all were about, if they were. One broken object is no outage.
    only_of: Option<RequestKey>,
}

impl Outage {
    /// The API has answered a call, if only with a refusal.
    pub(crate) fn end(&self) {
        if self.is_on.load(Relaxed) {
            self.is_on.store(false, Relaxed);
        }
    }

    /// A call for this record has just failed. Returns how long the outage has lasted. If no call
    /// had been tried for longer than `gap`, the API may have been up meanwhile, so it is a new one.
    pub(crate) fn note_failure(&self, of: RequestKey, began: Instant, gap: Duration) -> Duration {
        let mut failures = self.failures.lock().unwrap_or_else(PoisonError::into_inner);
        let (was_on, now) = (self.is_on.swap(true, Relaxed), Instant::now());
        let earlier = failures.filter(|it| was_on && began.duration_since(it.last_ended) <= gap);
        let all = failures.insert(Failures {
            first_ended: earlier.map_or(now, |it| it.first_ended),
            last_ended: now,
            only_of: earlier.map_or(Some(of), |it| it.only_of.filter(|only| *only == of)),
        });
        match all.only_of {
            Some(_) => Duration::ZERO,
            None => now.duration_since(all.first_ended),
        }
    }
}
