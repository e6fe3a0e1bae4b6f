//! One resource's part of the gauges.

use std::sync::Arc;

use crate::conditions::{self, Condition};
use crate::metrics::Metrics;

/// It counts until it is dropped.
pub(super) struct Count {
    metrics: Arc<Metrics>,
    kind: &'static str,
    is_ready: bool,
    unsynced_reason: Option<String>,
}

impl Count {
    pub fn new(metrics: &Arc<Metrics>, kind: &'static str, conditions: &[Condition]) -> Self {
        let count = Self {
            metrics: metrics.clone(),
            kind,
            is_ready: conditions::is_ready(conditions),
            unsynced_reason: conditions::unsynced_reason(conditions).map(str::to_owned),
        };
        count.add(1);
        count
    }

    fn add(&self, amount: i64) {
        self.metrics.count_objects(self.kind, self.is_ready, amount);
        if let Some(reason) = &self.unsynced_reason {
            self.metrics.count_unsynced(self.kind, reason, amount);
        }
    }
}

impl Drop for Count {
    fn drop(&mut self) {
        self.add(-1);
    }
}
