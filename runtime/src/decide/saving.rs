//! When the record is written to the store, and what a failed write means.

use std::fmt::Display;

use super::machine::{Machine, Stage};
use super::{Goal, Step, Write};
use crate::duration::Nanos;
use crate::failure::Cause;
use crate::host::Need;
use crate::record::{Creation, Stored};
use crate::{Condition, Error, EventKind, Progress, Record, TakenOver};

/// A restart outlasts a shorter `Retry-After`, so that is not worth a write.
const LONG_WAIT: Nanos = Nanos::from_millis(5000);

pub(super) struct Saving {
    /// The record as it was at the last write, or at the start.
    progress: Progress,
    condition: Option<Condition>,
    /// An ID or the state has changed since then.
    changed: bool,
    must_land: bool,
    duty: Duty,
    /// The record is to be removed, although its object may exist.
    forget: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Duty {
    /// A write that fails is made up for by the next.
    KeepUp,
    /// The operation goes no further unless the store has the record.
    Required,
    /// The last write has been made, or none may be.
    Done,
}

impl Saving {
    pub(super) fn new<Id, State>(record: &Record<Id, State>) -> Box<Self> {
        Box::new(Self {
            progress: record.progress.clone(),
            condition: record.condition.clone(),
            changed: false,
            must_land: false,
            duty: Duty::KeepUp,
            forget: false,
        })
    }
}

impl<Id: Display + Clone, State> Machine<'_, Id, State> {
    /// Notes a change to an ID or the state. Other changes are found by comparing.
    pub(super) fn mark_changed(&mut self) {
        self.mark_seen();
        if let Some(saving) = &mut self.saving {
            saving.must_land = true;
        }
    }

    pub(super) fn mark_seen(&mut self) {
        self.record.touch();
        if let Some(saving) = &mut self.saving {
            saving.changed = true;
        }
    }

    pub(super) fn require_write(&mut self) {
        if let Some(saving) = &mut self.saving {
            saving.duty = Duty::Required;
        }
    }

    pub(super) fn remove_from_store(&mut self) {
        self.mark_changed();
        if let Some(saving) = &mut self.saving {
            saving.forget = true;
        }
    }

    pub(super) fn next_write(&mut self) -> Option<Step> {
        let progress = &mut self.record.progress;
        let now = self.job.epoch.moment(self.budget.now);
        if self.budget.quiet_until >= self.budget.now + LONG_WAIT && progress.unfinished().is_some()
        {
            let until = Some(self.job.epoch.moment(self.budget.quiet_until));
            if progress.quiet_until != until {
                // Also with no store, or a step back of the clock would lengthen the wait.
                (progress.quiet_until, progress.written) = (until, Some(now));
            }
        }
        let (saving, record) = (self.saving.as_deref_mut()?, &mut *self.record);
        let ending = matches!(self.stage, Stage::Ended(_));
        let changed = saving.changed
            || saving.progress != record.progress
            || saving.condition != record.condition;
        let behind = changed || record.stored != Stored::Current;
        let nothing_to_lose =
            record.is_gone() || record.progress.creation == Some(Creation::Unsent);
        let due = match saving.duty {
            Duty::Done => false,
            _ if record.stored == Stored::Never && nothing_to_lose && record.id.is_none() => false,
            // An adoption that fails must leave nothing in the store.
            _ if self.job.goal == Goal::Adopt => ending && self.failure.is_none(),
            Duty::Required => behind,
            Duty::KeepUp => changed || (ending && behind && self.calls.total > 0),
        };
        if !due {
            if saving.duty == Duty::Required {
                saving.duty = Duty::KeepUp;
            }
            return None;
        }
        let has_other_work =
            record.unfinished().is_some() && !record.progress.has_same_work(&saving.progress);
        saving.must_land |= has_other_work
            || saving.duty == Duty::Required
            || record.progress.uid != saving.progress.uid;
        let need = match saving.must_land {
            true => Need::MustLand,
            false => Need::CanWait,
        };
        record.progress.written = record.unfinished().map(|_| now);
        record.stored = Stored::Behind;
        saving.progress.clone_from(&record.progress);
        saving.condition.clone_from(&record.condition);
        saving.changed = false;
        if ending {
            saving.duty = Duty::Done;
        }
        // Nothing has been sent yet, so a slow store costs only time. Giving up on it could leave
        // a record that says that the create was sent.
        let settings = self.job.settings;
        let time = if self.attempts.is_announced() {
            settings.attempt.max(settings.grace)
        } else {
            settings.grace
        };
        Some(Step::Store {
            write: if saving.forget || record.is_gone() {
                Write::Remove
            } else {
                Write::Save(need)
            },
            until: self.budget.store_limit(time),
        })
    }

    pub(super) fn on_stored(&mut self, outcome: Result<(), Error>) {
        let Err(error) = outcome else {
            self.record.stored = Stored::Current;
            if let Some(saving) = &mut self.saving {
                saving.must_land = false;
            }
            return;
        };
        self.emit(EventKind::StoreFailed(&error));
        let Some(saving) = &mut self.saving else {
            return;
        };
        if error.downcast_ref::<TakenOver>().is_some() {
            saving.duty = Duty::Done;
            self.set_failure_aside();
            return self.fail(Cause::TakenOver);
        }
        saving.duty = match saving.duty {
            Duty::KeepUp => return,
            // The write may have landed all the same, so one more takes it back.
            Duty::Required if self.attempts.is_announced() => Duty::KeepUp,
            Duty::Required | Duty::Done => Duty::Done,
        };
        self.fail(Cause::Store(error));
    }
}
