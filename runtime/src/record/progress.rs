use std::time::{Duration, SystemTime, UNIX_EPOCH};

use tokio::time::Instant;

use crate::{Op, Operation, RequestKey};

/// The runtime's own part of a [`Record`](crate::Record): the request key, the time of creation
/// and any unfinished work. It holds nothing from a spec or state.
///
/// A host that keeps IDs and states in a format of its own stores this beside them. With the
/// `serde` feature it serializes with a format version.
///
/// ```
/// use crudline::Record;
///
/// # let record = Record::<_, ()>::new("cluster-1");
/// let kept = record.progress().clone();
/// let restored = Record::<_, ()>::new("cluster-1").with_progress(kept);
/// assert_eq!(restored.key(), record.key());
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Progress {
    pub(crate) key: RequestKey,
    pub(crate) created_unix_ms: Option<u64>,
    /// Reads may miss the object for `consistency` from here.
    pub(crate) appeared: Option<Moment>,
    /// Whether any read has shown the object.
    pub(crate) sighted: bool,
    /// The object has yet to be seen ready and given to `finish`.
    pub(crate) creating: bool,
    pub(crate) change: Option<Change>,
    pub(crate) running: Option<Running>,
}

/// An update or delete that has begun and not ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "snake_case"))]
pub(crate) enum Change {
    UpdateBegun,
    UpdateAccepted,
    DeleteBegun,
    DeleteAccepted,
}

/// A server-side operation not yet seen to end.
#[derive(Debug, Clone, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Running {
    pub(crate) started_by: Op,
    pub(crate) handle: Operation,
}

impl Progress {
    pub(crate) fn new(key: RequestKey) -> Self {
        Self {
            key,
            created_unix_ms: None,
            appeared: None,
            sighted: false,
            creating: false,
            change: None,
            running: None,
        }
    }

    /// See [`Record::key`](crate::Record::key).
    pub fn key(&self) -> RequestKey {
        self.key
    }

    /// See [`Record::created_at`](crate::Record::created_at).
    pub fn created_at(&self) -> Option<SystemTime> {
        UNIX_EPOCH.checked_add(Duration::from_millis(self.created_unix_ms?))
    }

    /// See [`Record::unfinished`](crate::Record::unfinished).
    pub fn unfinished(&self) -> Option<Op> {
        match self.change {
            Some(Change::UpdateBegun | Change::UpdateAccepted) => Some(Op::Update),
            Some(Change::DeleteBegun | Change::DeleteAccepted) => Some(Op::Delete),
            None => self.creating.then_some(Op::Create),
        }
    }

    /// See [`Record::operation`](crate::Record::operation).
    pub fn operation(&self) -> Option<&Operation> {
        self.running.as_ref().map(|running| &running.handle)
    }

    pub(crate) fn is_running(&self, op: Op) -> bool {
        self.running
            .as_ref()
            .is_some_and(|running| running.started_by == op)
    }

    /// Nothing is left to resume.
    pub(crate) fn conclude(&mut self) {
        self.creating = false;
        self.change = None;
        self.running = None;
    }
}

/// A point in time that can be stored.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Moment {
    pub(crate) unix_ms: u64,
    /// Preferred within one process, since the wall clock can jump and tests cannot pause it.
    pub(crate) monotonic: Option<Instant>,
}

impl Moment {
    pub(crate) fn at(now: Instant) -> Self {
        Self {
            unix_ms: unix_ms_now(),
            monotonic: Some(now),
        }
    }

    /// Zero for a moment in the future, as another machine's clock may have stored.
    pub(crate) fn age(&self, now: Instant) -> Duration {
        match self.monotonic {
            Some(then) => now.saturating_duration_since(then),
            // Both readings are truncated, so the difference may be a millisecond too large.
            None => {
                Duration::from_millis(unix_ms_now().saturating_sub(self.unix_ms).saturating_sub(1))
            }
        }
    }
}

/// A stored copy equals its original.
impl PartialEq for Moment {
    fn eq(&self, other: &Self) -> bool {
        self.unix_ms == other.unix_ms
    }
}

impl Eq for Moment {}

fn unix_ms_now() -> u64 {
    let since_epoch = UNIX_EPOCH.elapsed().unwrap_or_default();
    u64::try_from(since_epoch.as_millis()).unwrap_or(u64::MAX)
}
