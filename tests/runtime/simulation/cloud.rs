//! The truth: every object and operation as a timeline, so that any instant can be looked at.

use std::collections::BTreeMap;
use std::time::Duration;

use crudline::{OperationStatus, RequestKey};

use crate::api::{Id, Spec};

/// Later than any run lasts.
pub const NEVER: Duration = Duration::from_secs(1 << 40);

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Health {
    Pending,
    Ready,
    Failed,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Origin {
    Created {
        host: usize,
        key: RequestKey,
    },
    /// It was there before, and the host imports it.
    Adopted {
        host: usize,
    },
    Stranger,
}

pub struct Object {
    pub origin: Origin,
    /// From when it had which ID.
    pub ids: Vec<(Duration, Id)>,
    /// From when it had which health and size.
    pub history: Vec<(Duration, Health, u32)>,
    pub password: u32,
    pub committed_at: Duration,
    /// Some APIs show an object only once its operation has ended.
    pub visible_at: Duration,
    /// When an accepted delete, or someone else's, removes it.
    pub gone_at: Duration,
    /// How long it reads as pending after that.
    pub lingers: Duration,
    /// When the latest write that it has taken was sent.
    pub last_write_sent_at: Duration,
    pub operation: Option<usize>,
    pub last_step: Option<Step>,
    pub configured: bool,
    pub finished: bool,
}

/// An update that an object has taken.
#[derive(Clone, Copy)]
pub struct Step {
    /// Which bits of the size it sets.
    pub bits: u32,
    pub towards: Spec,
    /// The handler chose it by a state that was true.
    pub was_due: bool,
    pub began_at: Duration,
    pub ends_at: Duration,
}

impl Object {
    pub fn new(origin: Origin, id: Id, spec: Spec, health: Health, now: Duration) -> Self {
        Self {
            origin,
            ids: vec![(now, id)],
            history: vec![(now, health, spec.size)],
            password: spec.password,
            committed_at: now,
            visible_at: now,
            gone_at: NEVER,
            lingers: Duration::ZERO,
            last_write_sent_at: now,
            operation: None,
            last_step: None,
            configured: false,
            finished: false,
        }
    }

    pub fn id(&self) -> Id {
        self.ids[self.ids.len() - 1].1
    }

    /// When it began to show under its present ID.
    pub fn shown_since(&self) -> Duration {
        self.visible_at.max(self.ids[self.ids.len() - 1].0)
    }

    pub fn id_at(&self, time: Duration) -> Option<Id> {
        let named = self.ids.iter().rfind(|(since, _)| *since <= time);
        named
            .filter(|_| time < self.gone_at + self.lingers)
            .map(|&(_, id)| id)
    }

    /// Its health and size, if it shows.
    pub fn at(&self, time: Duration) -> Option<(Health, u32)> {
        let &(_, health, size) = self.history.iter().rfind(|(since, ..)| *since <= time)?;
        let health = if time < self.gone_at {
            health
        } else {
            Health::Pending
        };
        (self.visible_at..self.gone_at + self.lingers)
            .contains(&time)
            .then_some((health, size))
    }

    /// It exists or will, and nothing is going to remove it.
    pub fn is_live(&self) -> bool {
        self.gone_at >= NEVER
    }

    pub fn was_ready(&self, size: u32, by: Duration) -> bool {
        let mut past = self.history.iter().filter(|(since, ..)| *since <= by);
        past.any(|&(_, health, seen)| (health, seen) == (Health::Ready, size))
    }

    pub fn host(&self) -> Option<usize> {
        match self.origin {
            Origin::Created { host, .. } | Origin::Adopted { host } => Some(host),
            Origin::Stranger => None,
        }
    }

    pub fn key(&self) -> Option<RequestKey> {
        match self.origin {
            Origin::Created { key, .. } => Some(key),
            _ => None,
        }
    }
}

pub struct Operation {
    pub began_at: Duration,
    pub ends_at: Duration,
    pub fails: bool,
    /// Its failure says "try again later".
    pub asks_for_retry: bool,
    pub expires_at: Duration,
    /// The ID that it gives, and from when.
    pub gives: Option<(Duration, Id)>,
}

impl Operation {
    pub fn at(&self, time: Duration) -> Option<(OperationStatus, Option<Id>)> {
        let status = match (time < self.ends_at, self.fails) {
            (true, _) => OperationStatus::Running,
            (false, false) => OperationStatus::Done,
            (false, true) if self.asks_for_retry => OperationStatus::Retry("later".into()),
            (false, true) => OperationStatus::Failed("it failed".into()),
        };
        let id = self
            .gives
            .filter(|(since, _)| *since <= time)
            .map(|(_, id)| id);
        (self.began_at..self.expires_at)
            .contains(&time)
            .then_some((status, id))
    }
}

#[derive(Default)]
pub struct Cloud {
    pub objects: Vec<Object>,
    pub operations: Vec<Operation>,
    /// For some IDs, the instant behind which no read lags any more.
    pub caught_up: BTreeMap<Id, Duration>,
    /// When the last work or late write that is known of ends.
    pub busy_until: Duration,
}

impl Cloud {
    /// The object that has this ID, even if it doesn't show yet.
    pub fn holder(&self, id: Id, time: Duration) -> Option<usize> {
        self.objects
            .iter()
            .rposition(|object| object.id_at(time) == Some(id))
    }

    /// The instant that a read of this ID shows, if it would lag back to `time`.
    pub fn shown_for(&self, id: Id, time: Duration) -> Duration {
        time.max(self.caught_up.get(&id).copied().unwrap_or_default())
    }

    pub fn add(&mut self, object: Object) -> usize {
        self.objects.push(object);
        self.objects.len() - 1
    }

    /// An ID of the server's choosing, above any that a client chooses.
    pub fn fresh_id(&self) -> Id {
        1000 + self.objects.len() as Id
    }

    pub fn keep_busy(&mut self, until: Duration) {
        self.busy_until = self.busy_until.max(until);
    }
}
