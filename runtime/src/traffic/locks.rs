//! A first-come, first-served lock for each key that is in use.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use tokio::sync::{Mutex as Queue, OwnedMutexGuard};

#[derive(Debug, Clone, Default)]
pub(crate) struct Locks(Arc<Mutex<HashMap<String, Arc<Queue<()>>>>>);

/// A lock that is held, or being waited for.
pub(crate) struct Held {
    guard: Option<OwnedMutexGuard<()>>,
    key: String,
    locks: Locks,
}

impl Locks {
    pub(crate) fn is_taken(&self, key: &str) -> bool {
        self.0
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .contains_key(key)
    }

    pub(crate) fn try_take(&self, key: &str) -> Option<Held> {
        let (mut held, queue) = self.join(key.into());
        held.guard = Some(queue.try_lock_owned().ok()?);
        Some(held)
    }

    pub(crate) async fn take(&self, key: String) -> Held {
        let (mut held, queue) = self.join(key);
        held.guard = Some(queue.lock_owned().await);
        held
    }

    /// The `Held` is made first, so that a wait that is given up tidies up too.
    fn join(&self, key: String) -> (Held, Arc<Queue<()>>) {
        let mut queues = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let queue = Arc::clone(queues.entry(key.clone()).or_default());
        (
            Held {
                guard: None,
                key,
                locks: self.clone(),
            },
            queue,
        )
    }
}

impl Held {
    pub(crate) fn key(&self) -> &str {
        &self.key
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        self.guard = None;
        let mut queues = self.locks.0.lock().unwrap_or_else(PoisonError::into_inner);
        if queues
            .get(&self.key)
            .is_some_and(|queue| Arc::strong_count(queue) == 1)
        {
            queues.remove(&self.key);
        }
    }
}
