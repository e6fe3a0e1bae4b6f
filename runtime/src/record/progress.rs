use std::fmt;
use std::time::SystemTime;

use super::moment::{Moment, WallTime};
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
#[derive(Clone, PartialEq, Eq)]
pub struct Progress {
    pub(crate) key: RequestKey,
    pub(crate) created: Option<WallTime>,
    /// Reads may miss the object for `consistency` from here.
    pub(crate) appeared: Option<Moment>,
    /// Whether any read has shown the object.
    pub(crate) sighted: bool,
    /// The object has yet to be seen ready and given to `finish`.
    pub(crate) creating: bool,
    pub(crate) change: Option<Change>,
    pub(crate) running: Option<Box<Running>>,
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
    /// The create's operation, if this one began beside it on an object that has never been seen.
    #[cfg_attr(feature = "serde", serde(default))]
    pub(crate) displaced: Option<Operation>,
}

impl Running {
    pub(crate) fn create(handle: Operation) -> Box<Self> {
        Box::new(Self {
            started_by: Op::Create,
            handle,
            displaced: None,
        })
    }
}

impl Progress {
    #[inline]
    pub(crate) fn new(key: RequestKey) -> Self {
        Self {
            key,
            created: None,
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
        self.created.map(|time| time.0)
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

    #[inline]
    pub(crate) fn is_running(&self, op: Op) -> bool {
        self.running
            .as_ref()
            .is_some_and(|running| running.started_by == op)
    }

    /// Whether the create's operation may be why reads miss the object.
    #[inline]
    pub(crate) fn is_being_made(&self) -> bool {
        self.running
            .as_ref()
            .is_some_and(|running| running.started_by == Op::Create || running.displaced.is_some())
    }

    /// Notes that an update or delete is wanted, so that resuming does that and nothing else.
    pub(crate) fn begin(&mut self, op: Op) {
        self.change = Some(match (op, self.change) {
            (Op::Delete, Some(Change::DeleteAccepted)) => Change::DeleteAccepted,
            (Op::Delete, _) => Change::DeleteBegun,
            _ => Change::UpdateBegun,
        });
    }

    /// The API accepted an update or delete.
    pub(crate) fn accept(&mut self, op: Op, handle: Option<Operation>) {
        self.change = Some(match op {
            Op::Delete => Change::DeleteAccepted,
            _ => Change::UpdateAccepted,
        });
        // Only a create's operation matters once superseded, as it explains a missing object.
        let displaced = self
            .running
            .take()
            .filter(|_| !self.sighted)
            .and_then(|earlier| match earlier.started_by {
                Op::Create => Some(earlier.handle),
                _ => earlier.displaced,
            });
        self.running = match handle {
            Some(handle) => Some(Box::new(Running {
                started_by: op,
                handle,
                displaced,
            })),
            None => displaced.map(Running::create),
        };
    }

    /// The change came to nothing, so resuming must send it again.
    pub(crate) fn withdraw_acceptance(&mut self, op: Op) {
        self.change = match (self.change, op) {
            (Some(Change::UpdateAccepted), Op::Update) => Some(Change::UpdateBegun),
            (Some(Change::DeleteAccepted), Op::Delete) => Some(Change::DeleteBegun),
            (change, _) => change,
        };
    }

    pub(crate) fn end_operation(&mut self) {
        self.running = self
            .running
            .take()
            .and_then(|ended| ended.displaced)
            .map(Running::create);
    }

    /// Nothing is left to resume.
    #[inline]
    pub(crate) fn conclude(&mut self) {
        self.creating = false;
        self.change = None;
        self.running = None;
    }
}

impl fmt::Debug for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Progress")
            .field("key", &self.key)
            .field("unfinished", &self.unfinished())
            .field("operation", &self.operation())
            .finish_non_exhaustive()
    }
}
