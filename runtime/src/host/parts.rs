//! Records for a host that stores each part in a place of its own.

use crate::{Progress, Record, RequestKey};

/// All that a host must keep of a record. Name every field where you store or load them, so that
/// the compiler points there if a release adds one.
///
/// ```
/// use crudline::Record;
/// use crudline::host::Parts;
///
/// let record = Record::new("cluster-1").with_state(3).with_state_before(2).with_tentative_id("cluster-2");
/// let Parts { key, id, tentative_id, state, state_before, progress } = Parts::of(&record);
/// assert_eq!(Parts { key, id, tentative_id, state, state_before, progress }.into_record(), record);
/// ```
pub struct Parts<Id, State> {
    /// The [request key](Record::key). It is needed only where there is neither an ID nor progress.
    pub key: RequestKey,
    /// The [ID](Record::id).
    pub id: Option<Id>,
    /// The [tentative ID](Record::tentative_id).
    pub tentative_id: Option<Id>,
    /// The [state](Record::state). Without it, the next read supplies one.
    pub state: Option<State>,
    /// The [state from before an unfinished update](Record::state_before). Without it, a resumed
    /// update takes the present state for that.
    pub state_before: Option<State>,
    /// The [progress](Record::progress). Without it, an object that has an ID has no unfinished
    /// work, and one that has none is [in doubt](Record::in_doubt).
    pub progress: Option<Progress>,
}

impl<Id, State> Parts<Id, State> {
    /// Takes a record apart. Its [condition](Record::condition) is left to the next read.
    pub fn of(record: &Record<Id, State>) -> Self
    where
        Id: Clone,
        State: Clone,
    {
        Self {
            key: record.key(),
            id: record.id().cloned(),
            tentative_id: record.tentative_id().cloned(),
            state: record.state().cloned(),
            state_before: record.state_before().cloned(),
            progress: Some(record.progress().clone()),
        }
    }

    /// Puts the record together again.
    pub fn into_record(self) -> Record<Id, State> {
        let mut record = match self.id {
            Some(id) => Record::new(id),
            None => Record::in_doubt(self.key),
        };
        if let Some(id) = self.tentative_id {
            record = record.with_tentative_id(id);
        }
        if let Some(state) = self.state {
            record = record.with_state(state);
        }
        if let Some(state) = self.state_before {
            record = record.with_state_before(state);
        }
        if let Some(progress) = self.progress {
            record = record.with_progress(progress);
        }
        record
    }
}

/// Leaves out the states, which may hold secrets.
impl<Id: std::fmt::Debug, State> std::fmt::Debug for Parts<Id, State> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Parts")
            .field("key", &self.key)
            .field("id", &self.id)
            .field("tentative_id", &self.tentative_id)
            .field("progress", &self.progress)
            .finish_non_exhaustive()
    }
}
