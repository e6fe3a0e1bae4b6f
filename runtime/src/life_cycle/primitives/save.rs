//! When the record is written to the store, and what a failed write means.

use std::pin::{Pin, pin};

use crate::calls::caught;
use crate::duration::Nanos;
use crate::failure::Cause;
use crate::host::Need;
use crate::host::ProgressExt;
use crate::life_cycle::{Goal, Run};
use crate::record::{Creation, Stored};
use crate::{BoxError, Condition, Error, EventKind, Progress, Record, Resource, Store, TakenOver};

/// A shorter `Retry-After` isn't stored, since it would be over by the end of a restart.
const LONG_WAIT: Nanos = Nanos::from_millis(5000);

type Writing<'a> = Pin<Box<dyn Future<Output = Result<(), BoxError>> + Send + 'a>>;

/// A [`Store`] of any type, so that the life cycle is compiled once for each resource.
pub(crate) trait AnyStore<Id, State>: Sync {
    fn write<'a>(&'a self, record: &'a Record<Id, State>, need: Need) -> Writing<'a>;
    fn remove<'a>(&'a self, record: &'a Record<Id, State>) -> Writing<'a>;
}

impl<Id, State, S: Store<Id, State>> AnyStore<Id, State> for S {
    fn write<'a>(&'a self, record: &'a Record<Id, State>, need: Need) -> Writing<'a> {
        Box::pin(Store::write(self, record, need))
    }

    fn remove<'a>(&'a self, record: &'a Record<Id, State>) -> Writing<'a> {
        Box::pin(Store::remove(self, record))
    }
}

/// How the record has changed since the last write, or since the start.
pub struct Saving {
    progress: Progress,
    condition: Option<Condition>,
    /// An ID or the state has changed, which the runtime can't find by comparing.
    changed: bool,
    /// The store has yet to confirm something that no read could give again.
    must_land: bool,
    /// The record is to be removed, although its object may exist.
    forget: bool,
    /// The store has ended the operation, and gets no further write.
    is_closed: bool,
}

impl Saving {
    pub fn new<Id, State>(record: &Record<Id, State>) -> Box<Self> {
        Box::new(Self {
            progress: record.progress.clone(),
            condition: record.condition.clone(),
            changed: false,
            must_land: false,
            forget: false,
            is_closed: false,
        })
    }
}

impl<R: Resource> Run<'_, R> {
    /// The operation goes no further unless the store has the record.
    pub async fn save(&mut self) -> Result<(), Cause> {
        let saved = self.save_within(self.settings().grace).await;
        if let (Err(_), Some(saving)) = (&saved, &mut self.saving) {
            saving.is_closed = true;
        }
        saved
    }

    /// As [`save`](Self::save), but a failure here doesn't stop the operation's final write.
    pub async fn save_within(&mut self, time: Nanos) -> Result<(), Cause> {
        self.note_retry_after();
        if !self.may_write() || !(self.has_changed() || self.record.stored != Stored::Current) {
            return Ok(());
        }
        self.mark_changed();
        Box::pin(self.write(time)).await
    }

    /// Writes the record if it has changed. A write that fails is made up for by the next.
    pub async fn keep_up(&mut self) -> Result<(), Cause> {
        if !self.is_write_due() {
            return Ok(());
        }
        match Box::pin(self.write(self.settings().grace)).await {
            Err(Cause::TakenOver) => Err(Cause::TakenOver),
            _ => Ok(()),
        }
    }

    pub fn is_write_due(&mut self) -> bool {
        self.note_retry_after();
        // An adoption that fails must leave nothing in the store.
        self.may_write() && self.has_changed() && self.job.goal != Goal::Adopt
    }

    pub async fn last_write(&mut self, succeeded: bool) -> Result<(), Cause> {
        self.note_retry_after();
        if self.saving.is_none() {
            self.record.touch();
        }
        let is_behind = self.record.stored != Stored::Current && self.calls.total > 0;
        let is_due = match self.job.goal {
            Goal::Adopt => succeeded,
            _ => self.has_changed() || is_behind,
        };
        match is_due && self.may_write() {
            true => Box::pin(self.write(self.settings().grace)).await,
            false => Ok(()),
        }
    }

    /// Notes a new ID, or a state from a handler.
    pub fn mark_changed(&mut self) {
        self.mark_seen();
        if let Some(saving) = &mut self.saving {
            saving.must_land = true;
        }
    }

    /// Notes a change that a restart could do without, such as a state from a read.
    pub fn mark_seen(&mut self) {
        self.record.touch();
        if let Some(saving) = &mut self.saving {
            saving.changed = true;
        }
    }

    /// The last write is to remove the record.
    pub fn forget(&mut self) {
        self.mark_changed();
        if let Some(saving) = &mut self.saving {
            saving.forget = true;
        }
    }

    /// A long `Retry-After` goes in the record, so that it holds across a restart.
    fn note_retry_after(&mut self) {
        let (budget, progress) = (&self.calls.budget, &mut self.record.progress);
        if budget.quiet_until >= budget.now + LONG_WAIT && progress.unfinished().is_some() {
            let until = Some(self.epoch.moment(budget.quiet_until));
            if progress.quiet_until != until {
                // `written` is set even without a store. It shows if the clock is set back, which
                // would otherwise lengthen the wait.
                let now = Some(self.epoch.moment(budget.now));
                (progress.quiet_until, progress.written) = (until, now);
            }
        }
    }

    fn may_write(&self) -> bool {
        let record = &*self.record;
        self.saving.as_ref().is_some_and(|saving| {
            let is_void = record.is_gone() || record.progress.creation == Some(Creation::Unsent);
            let has_nothing_to_lose =
                is_void && record.stored == Stored::Never && record.id.is_none();
            !saving.is_closed && !has_nothing_to_lose
        })
    }

    fn has_changed(&self) -> bool {
        self.saving.as_ref().is_some_and(|saving| {
            saving.changed
                || saving.progress != self.record.progress
                || saving.condition != self.record.condition
        })
    }

    async fn write(&mut self, time: Nanos) -> Result<(), Cause> {
        let (now, record) = (self.moment(), &mut *self.record);
        let (Some(store), Some(saving)) = (self.job.store, self.saving.as_deref_mut()) else {
            return Ok(());
        };
        saving.must_land |= record.progress.uid != saving.progress.uid
            || (record.unfinished().is_some() && !record.progress.has_same_work(&saving.progress));
        record.progress.written = record.unfinished().map(|_| now);
        record.stored = Stored::Behind;
        saving.progress.clone_from(&record.progress);
        saving.condition.clone_from(&record.condition);
        saving.changed = false;

        let outcome = {
            let record = &*record;
            let (removes, must_land) = (saving.forget || record.is_gone(), saving.must_land);
            let writing = pin!(Some(async move {
                match (removes, must_land) {
                    (true, _) => store.remove(record).await,
                    (false, true) => store.write(record, Need::MustLand).await,
                    (false, false) => store.write(record, Need::CanWait).await,
                }
            }));
            let mut writing = pin!(caught(self.calls.span, writing));
            let _suspended = self.in_flight.as_ref().map(|sent| sent.suspend());
            let began = self.calls.now();
            // A cancel doesn't drop a write, but leaves it only `grace`.
            loop {
                let end = self.calls.budget.store_limit(began + time);
                if let Some(outcome) = self.calls.until(end, writing.as_mut()).await {
                    break outcome.and_then(|written| written.map_err(Error::unclassified));
                }
                if self.calls.now() >= self.calls.budget.store_limit(began + time) {
                    break Err(Error::ambiguous("the store did not answer in time"));
                }
            }
        };
        let Err(error) = outcome else {
            (record.stored, saving.must_land) = (Stored::Current, false);
            return Ok(());
        };
        self.calls.emit(EventKind::StoreFailed(&error));
        if error.downcast_ref::<TakenOver>().is_some() {
            saving.is_closed = true;
            return Err(Cause::TakenOver);
        }
        Err(Cause::Store(error))
    }
}
