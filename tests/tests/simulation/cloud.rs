//! The truth: every object and operation as a timeline, so that any past or future instant can be
//! looked at. A write takes effect whether or not its caller is still there.

use std::time::Duration;

use crudline::{OperationStatus, RequestKey};

/// Later than any run lasts.
pub const NEVER: Duration = Duration::from_secs(1 << 40);

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Health {
    Pending,
    Ready,
    Failed,
}

pub struct Object {
    pub key: RequestKey,
    /// Which of the host's logical creates made it.
    pub create: u32,
    pub committed_at: Duration,
    /// Some APIs show an object only once its operation has ended.
    pub visible_at: Duration,
    pub operation: Option<usize>,
    /// From when it had which health and version.
    pub history: Vec<(Duration, Health, u32)>,
    /// When an accepted delete, or someone else's, removes it.
    pub gone_at: Duration,
}

impl Object {
    pub fn at(&self, time: Duration) -> Option<(Health, u32)> {
        if time < self.visible_at || time >= self.gone_at {
            return None;
        }
        let past = self.history.iter().filter(|(since, ..)| *since <= time);
        past.max_by_key(|(since, ..)| *since)
            .map(|&(_, health, version)| (health, version))
    }

    /// It exists or will, and nothing is going to remove it.
    pub fn is_live(&self) -> bool {
        self.gone_at >= NEVER
    }

    pub fn was_ready(&self, version: Option<u32>, by: Duration) -> bool {
        self.history.iter().any(|&(since, health, seen)| {
            since <= by && health == Health::Ready && version.is_none_or(|wanted| wanted == seen)
        })
    }
}

pub struct Operation {
    pub began_at: Duration,
    pub ends_at: Duration,
    pub fails: bool,
    pub expires_at: Duration,
}

impl Operation {
    pub fn at(&self, time: Duration) -> Option<OperationStatus> {
        (self.began_at..self.expires_at).contains(&time).then(|| {
            match (time < self.ends_at, self.fails) {
                (true, _) => OperationStatus::Running,
                (false, false) => OperationStatus::Done,
                (false, true) => OperationStatus::Failed("it failed".into()),
            }
        })
    }
}
