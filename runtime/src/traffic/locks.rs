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

    pub(crate) async fn take(&self, key: String) -> Held {
        // Made first, so that a wait that is given up tidies up too.
        let mut held = Held {
            guard: None,
            key,
            locks: self.clone(),
        };
        let queue = {
            let mut queues = self.0.lock().unwrap_or_else(PoisonError::into_inner);
            Arc::clone(queues.entry(held.key.clone()).or_default())
        };
        held.guard = Some(queue.lock_owned().await);
        held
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
