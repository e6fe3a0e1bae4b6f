//! What is known about one remote object.

#[cfg(feature = "serde")]
mod format;
mod moment;
mod progress;

use std::fmt;
use std::time::SystemTime;

pub(crate) use moment::{Epoch, Moment, wall_clock};
pub use progress::Progress;
pub(crate) use progress::{Change, Creation, Running};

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
#[derive(Clone)]
#[must_use = "a record is the only reference to a remote object"]
pub struct Record<Id, State> {
    pub(crate) id: Option<Id>,
    pub(crate) state: Option<State>,
    pub(crate) condition: Option<Condition>,
    pub(crate) progress: Progress,
    pub(crate) tentative_id: Option<Id>,
    /// The state from before an unfinished update, once `state` has moved on from it.
    pub(crate) state_before: Option<State>,
    /// Not serialized or compared.
    pub(crate) stored: Stored,
}

/// How a store's copy of a record compares with the one in memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stored {
    /// No store has been given the record.
    Never,
    Behind,
    Current,
}

impl<Id, State> Record<Id, State> {
    /// The record of an existing object, for a host that keeps IDs in a format of its own.
    /// To import an object, use [`Runner::adopt`](crate::Runner::adopt), which checks it.
    pub fn new(id: Id) -> Self {
        Self {
            id: Some(id),
            stored: Stored::Behind,
            ..Self::blank(RequestKey::random(), None)
        }
    }

    /// The record of a create that is about to begin.
    pub(crate) fn unsent() -> Self {
        Self::blank(RequestKey::random(), Some(Creation::Unsent))
    }

    /// A record that has no ID and has never been stored.
    pub(crate) fn blank(key: RequestKey, creation: Option<Creation>) -> Self {
        Self {
            id: None,
            state: None,
            condition: None,
            progress: Progress::new(key, creation),
            tentative_id: None,
            state_before: None,
            stored: Stored::Never,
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
            stored: Stored::Behind,
            ..Self::blank(key, Some(Creation::SENT_AT_SOME_TIME))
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

    /// Restores the [`tentative_id`](Self::tentative_id) of an earlier record of the same object.
    pub fn with_tentative_id(mut self, id: Id) -> Self {
        self.tentative_id = Some(id);
        self
    }

    /// The [chosen ID](crate::Resource::id) that an unanswered create or rename may have given the
    /// object. A host that keeps IDs in a format of its own must keep this one too.
    pub fn tentative_id(&self) -> Option<&Id> {
        self.tentative_id.as_ref()
    }

    /// The object's ID. It is absent until a create has learnt it.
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

    /// The state from before an unfinished update, once [`state`](Self::state) has moved on from
    /// it. A host that keeps states in a format of its own must keep this one too.
    pub fn state_before(&self) -> Option<&State> {
        self.state_before.as_ref()
    }

    /// Restores the [`state_before`](Self::state_before) of an earlier record of the same object.
    pub fn with_state_before(mut self, state: State) -> Self {
        self.state_before = Some(state);
        self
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

    /// Nothing is left to resume.
    pub(crate) fn conclude(&mut self) {
        self.progress.conclude();
        self.state_before = None;
    }

    pub(crate) fn is_gone(&self) -> bool {
        matches!(self.condition, Some(Condition::Gone))
    }

    /// Notes a change to an ID or the state, which the runtime can't find by comparing.
    pub(crate) fn touch(&mut self) {
        if self.stored == Stored::Current {
            self.stored = Stored::Behind;
        }
    }
}

impl<Id: PartialEq, State: PartialEq> PartialEq for Record<Id, State> {
    fn eq(&self, other: &Self) -> bool {
        (&self.id, &self.tentative_id) == (&other.id, &other.tentative_id)
            && (&self.state, &self.condition) == (&other.state, &other.condition)
            && self.state_before == other.state_before
            && self.progress == other.progress
    }
}

impl<Id: Eq, State: Eq> Eq for Record<Id, State> {}

impl<Id: fmt::Debug, State> fmt::Debug for Record<Id, State> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Record")
            .field("id", &self.id)
            .field("condition", &self.condition)
            .field("progress", &self.progress)
            .finish_non_exhaustive()
    }
}
