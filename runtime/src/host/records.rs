//! What a host asks of a record, beyond what a program that runs its own resources does.

use crate::record::Creation;
use crate::{Progress, Record};

/// For a host that keeps records in a form of its own.
pub trait RecordExt<Id, State> {
    /// The same record with its IDs and state in other types. If `state` gives none, the next read
    /// supplies one.
    ///
    /// ```
    /// use crudline::{Record, host::RecordExt};
    ///
    /// let stored = Record::new("7").with_state("large");
    /// let record = stored.try_map(|id| id.parse::<u32>(), |state| Ok(Some(state.len())))?;
    /// assert_eq!((record.id(), record.key()), (Some(&7), stored.key()));
    /// # Ok::<(), std::num::ParseIntError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// The first that either function returns.
    fn try_map<NewId, NewState, E>(
        &self,
        id: impl FnMut(&Id) -> Result<NewId, E>,
        state: impl FnMut(&State) -> Result<Option<NewState>, E>,
    ) -> Result<Record<NewId, NewState>, E>;

    /// Sets the [uid](Progress::uid), if the host has learnt one since it stored the progress.
    #[must_use]
    fn with_uid(self, uid: Option<&str>) -> Self;
}

impl<Id, State> RecordExt<Id, State> for Record<Id, State> {
    fn try_map<NewId, NewState, E>(
        &self,
        mut id: impl FnMut(&Id) -> Result<NewId, E>,
        mut state: impl FnMut(&State) -> Result<Option<NewState>, E>,
    ) -> Result<Record<NewId, NewState>, E> {
        Ok(Record {
            id: self.id.as_ref().map(&mut id).transpose()?,
            tentative_id: self.tentative_id.as_ref().map(id).transpose()?,
            state: self.state.as_ref().map(&mut state).transpose()?.flatten(),
            state_before: self.state_before.as_ref().map(state).transpose()?.flatten(),
            condition: self.condition.clone(),
            progress: self.progress.clone(),
            stored: self.stored,
        })
    }

    fn with_uid(mut self, uid: Option<&str>) -> Self {
        self.progress.uid = uid.map(Into::into).or(self.progress.uid);
        self
    }
}

/// For a host that plans from a record, or pays for every write of one.
pub trait ProgressExt {
    /// Whether the object was made elsewhere, and adopted or imported.
    fn is_adopted(&self) -> bool;

    /// Whether an operation is running, or was interrupted and keeps its deadline. One that has
    /// failed is still [unfinished](Progress::unfinished), but not under way.
    fn is_under_way(&self) -> bool;

    /// Whether a host that has stored `earlier` can skip storing this progress: a restart from
    /// `earlier` would send no additional write to the API. The two may differ in what polls have
    /// shown since, and in when the deadline began.
    ///
    /// ```
    /// use crudline::{Record, host::ProgressExt};
    ///
    /// let record = Record::<_, ()>::new("cluster-1");
    /// let doubt = Record::<&str, ()>::in_doubt(record.key());
    /// assert!(record.progress().has_same_work(record.progress()));
    /// assert!(!record.progress().has_same_work(doubt.progress()));
    /// ```
    fn has_same_work(&self, earlier: &Self) -> bool;
}

impl ProgressExt for Progress {
    fn is_adopted(&self) -> bool {
        self.created.is_none() && matches!(self.creation, None | Some(Creation::Configured))
    }

    fn is_under_way(&self) -> bool {
        self.began.is_some()
    }

    fn has_same_work(&self, earlier: &Self) -> bool {
        let mut caught_up = earlier.clone();
        (caught_up.began, caught_up.written) = (self.began, self.written);
        // Polls from `earlier` would see the object appear and the server's operation end again.
        if self.sighted != earlier.sighted || (self.running.is_none() && earlier.running.is_some())
        {
            (caught_up.sighted, caught_up.appeared) = (self.sighted, self.appeared);
        }
        if self.running.is_none() {
            caught_up.running = None;
        }
        caught_up == *self
    }
}
