//! What is known about one remote object.

#[cfg(feature = "serde")]
mod format;
mod moment;
mod progress;

use std::fmt;
use std::time::SystemTime;

pub(crate) use moment::Moment;
pub use progress::Progress;
pub(crate) use progress::{Change, Running};

use crate::{Condition, Op, Operation, RequestKey};

/// What is known about one remote object: its ID, the last state seen, and any unfinished work.
///
/// A [`Runner`](crate::Runner) updates a record in place, so it is current however an operation
/// ends. Keep it until a delete succeeds or a read says [`Gone`](Condition::Gone).
///
/// With the `serde` feature, records serialize with a format version, and every later release
/// reads them. The state goes in as it is, secrets included. `Debug` leaves it out.
///
/// ```
/// use crudline::Record;
///
/// let record = Record::new("cluster-1").with_state("a password");
/// assert_eq!(record.id(), Some(&"cluster-1"));
/// assert_eq!(record.unfinished(), None);
/// assert!(!format!("{record:?}").contains("a password"));
/// ```
#[derive(Clone, PartialEq, Eq)]
#[must_use = "a record is the only reference to a remote object"]
pub struct Record<Id, State> {
    pub(crate) id: Option<Id>,
    pub(crate) state: Option<State>,
    pub(crate) condition: Option<Condition>,
    pub(crate) progress: Progress,
}

impl<Id, State> Record<Id, State> {
    /// The record of an existing object, for a host that keeps IDs in a format of its own.
    /// To import an object, use [`Runner::adopt`](crate::Runner::adopt), which checks it.
    pub fn new(id: Id) -> Self {
        Self {
            id: Some(id),
            state: None,
            condition: None,
            progress: Progress::new(RequestKey::random()),
        }
    }

    /// The record of a create that may have been sent with this key, and whose ID is not known.
    ///
    /// ```
    /// use crudline::{Op, Record, RequestKey};
    ///
    /// let record = Record::<String, ()>::in_doubt(RequestKey::random());
    /// assert_eq!((record.id(), record.unfinished()), (None, Some(Op::Create)));
    /// ```
    pub fn in_doubt(key: RequestKey) -> Self {
        Self {
            id: None,
            state: None,
            condition: None,
            progress: Progress {
                creating: true,
                ..Progress::new(key)
            },
        }
    }

    /// Sets the last known state.
    pub fn with_state(mut self, state: State) -> Self {
        self.state = Some(state);
        self
    }

    /// Restores the [`progress`](Self::progress) of an earlier record of the same object.
    /// [`Progress`] has an example.
    pub fn with_progress(mut self, progress: Progress) -> Self {
        self.progress = progress;
        self
    }

    /// The object's ID. It is absent only while the outcome of a create is unknown.
    pub fn id(&self) -> Option<&Id> {
        self.id.as_ref()
    }

    /// The request key of the create that made the object, or a random one if it was adopted.
    pub fn key(&self) -> RequestKey {
        self.progress.key
    }

    /// The state last read or saved; never one that was merely asked for. It is present after
    /// every create, adopt or update that succeeds.
    pub fn state(&self) -> Option<&State> {
        self.state.as_ref()
    }

    /// The status last seen. It is `Gone` only once absence is established.
    pub fn condition(&self) -> Option<&Condition> {
        self.condition.as_ref()
    }

    /// When the create's ID was learnt. An adopted object has no such time.
    pub fn created_at(&self) -> Option<SystemTime> {
        self.progress.created_at()
    }

    /// The operation that [`Runner::resume`](crate::Runner::resume) would carry on with.
    pub fn unfinished(&self) -> Option<Op> {
        self.progress.unfinished()
    }

    /// The server-side operation that was last known to be running.
    pub fn operation(&self) -> Option<&Operation> {
        self.progress.operation()
    }

    /// The runtime's own part of the record.
    pub fn progress(&self) -> &Progress {
        &self.progress
    }

    pub(crate) fn is_gone(&self) -> bool {
        matches!(self.condition, Some(Condition::Gone))
    }
}

impl<Id: fmt::Debug, State> fmt::Debug for Record<Id, State> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Record")
            .field("id", &self.id)
            .field("condition", &self.condition)
            .field("progress", &self.progress)
            .finish_non_exhaustive()
    }
}
