//! Reading the object, and which reads can be believed.

use super::Seen;
use super::call::{Read, Which, is_usable};
use crate::calls::{Limit, ask};
use crate::duration::Nanos;
use crate::failure::Cause;
use crate::host::ProgressExt;
use crate::life_cycle::{Goal, Run, Start};
use crate::record::Change;
use crate::{Condition, Error, EventKind, Handler, Op, Phase, Resource, Status};

/// What one read showed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reading {
    /// No object has the ID, or one with another uid does.
    Missing,
    Pending,
    /// Ready, but not as the spec says.
    Unsettled,
    Ready,
    Failed,
    /// A lookup in `read` failed, which says nothing about the object.
    Unclear,
}

/// What reading has established.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Look {
    Present(Reading),
    Absent,
    /// Reads miss the object, but it is new, or a server's operation may be why.
    TooEarly,
}

/// Why the object is read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// To follow its progress, or to refresh it. Only these reads share a batch.
    Poll,
    /// To decide on a write.
    BeforeWrite,
    /// To explain what has gone before, so a failure still names the phase of that.
    Explain,
}

/// What this run has seen of the object and its operations.
#[derive(Default)]
pub struct Sightings {
    pub last: Option<Reading>,
    /// How many reads in a row have agreed with the last.
    agreeing: u32,
    /// A read has shown the object, or an operation on it was running.
    pub has_sign_of_life: bool,
    /// The API has accepted this run's delete, or the one that it resumes.
    pub is_delete_accepted: bool,
    /// A handler has saved a state, or returned one from a step.
    pub has_state_from_handler: bool,
    /// The create's reply says that its object is ready.
    pub is_create_done: bool,
    /// An earlier operation failed, and so may have broken the object since it was last read.
    pub earlier_work_failed: bool,
    /// The operation's last poll gave a not-found that a gateway may have sent.
    pub operation_missed: bool,
    /// How this run's own operation has ended, if it has, and not by failing.
    pub operation_end: Option<OperationEnd>,
    /// A read that began earlier may show a failure from before the update.
    pub failure_counts_from: Nanos,
    /// If the object has moved to another ID, the time by which reads will show it there.
    move_shows_by: Nanos,
    pub uid_before_rename: Option<Box<str>>,
    /// The last handler asked to be called again.
    pub asked_again: bool,
    /// The API refused the last step of the update, so a second refusal is final.
    pub was_refused: bool,
}

#[derive(Clone, Copy)]
pub enum OperationEnd {
    Done,
    Retry,
}

impl Sightings {
    /// Reads from before a write say nothing of what follows it.
    pub fn forget_reads(&mut self) {
        (self.last, self.agreeing) = (None, 0);
    }

    fn count(&mut self, reading: Reading) {
        if self.last != Some(reading) {
            self.agreeing = 0;
        }
        (self.last, self.agreeing) = (Some(reading), self.agreeing.saturating_add(1));
    }
}

impl<R: Resource> Run<'_, R> {
    /// Reads the object, and again if that is needed to confirm its absence.
    pub async fn look(&mut self, purpose: Purpose) -> Result<Look, Cause> {
        if purpose != Purpose::Explain {
            self.calls.phase = Phase::Reading;
        }
        loop {
            match self.read(purpose).await? {
                Reading::Missing if !self.is_absence_credible() => return Ok(Look::TooEarly),
                Reading::Missing if self.is_confirmed() => return Ok(Look::Absent),
                Reading::Missing if self.is_absence_expected() => self.pause_if_asked().await?,
                Reading::Missing => self.pause_to_confirm().await?,
                reading => return Ok(Look::Present(reading)),
            }
        }
    }

    /// Reads the object's ID and, if that gives nothing, the IDs that it may have moved to.
    pub async fn read(&mut self, purpose: Purpose) -> Result<Reading, Cause> {
        let mut began = Nanos::NEVER;
        for which in Which::ALL {
            if !self.is_worth_reading(which) {
                continue;
            }
            let read = self.read_of(which, purpose);
            let answer = match self.may_batch(read) {
                true => Box::pin(self.retry_in_batch(read)).await,
                false => self.retry(read).await,
            };
            let status = match answer {
                Err(Cause::Error(call)) if self.goes_on_without(&call.error, purpose) => {
                    self.calls.budget.last_error = Some(call);
                    self.sightings.count(Reading::Unclear);
                    return Ok(Reading::Unclear);
                }
                answer => answer?,
            };
            began = began.min(self.calls.last_began);
            if let Some(reading) = self.note_if_ours(which, status) {
                return Ok(reading);
            }
        }
        Ok(self.note_missing(began))
    }

    /// As [`read`](Self::read), with no retry. Gives `None` if the call fails.
    pub async fn glance(&mut self) -> Result<Option<Reading>, Cause> {
        let mut began = Nanos::NEVER;
        for which in Which::ALL {
            if !self.is_worth_reading(which) {
                continue;
            }
            let read = self.read_of(which, Purpose::Explain);
            let Ok(status) = self.attempt(read, Limit::Deadline).await? else {
                return Ok(None);
            };
            began = began.min(self.calls.last_began);
            if let Some(reading) = self.note_if_ours(which, status) {
                return Ok(Some(reading));
            }
        }
        Ok(Some(self.note_missing(began)))
    }

    /// Whether to go on although a lookup in `read` has failed for good. Otherwise an object whose
    /// certificate is missing, say, could be neither waited for nor destroyed.
    fn goes_on_without(&self, error: &Error, purpose: Purpose) -> bool {
        let needs_proof = purpose == Purpose::BeforeWrite && self.is_identity_unsure();
        let is_waiting = matches!(self.job.goal, Goal::Create | Goal::Update);
        let may_come = is_waiting && error.class().is_not_found();
        error.is_lookup()
            && !needs_proof
            && (may_come || self.job.can_do_without_state(self.record))
    }

    fn is_worth_reading(&self, which: Which) -> bool {
        match which {
            Which::Own => true,
            Which::Tentative => self.record.tentative_id.is_some(),
            Which::Chosen => self.possible_new_id().is_some(),
        }
    }

    fn read_of(&self, which: Which, purpose: Purpose) -> Read {
        let compare = match (self.job.goal, self.job.start) {
            (Goal::Update, _) | (Goal::Refresh, Start::Converge { .. }) => true,
            (Goal::Create, start) => self.is_create_of_this_spec(start),
            _ => false,
        };
        Read {
            which,
            purpose,
            compare,
        }
    }

    /// An object that was adopted, or made from another spec, is left for an update to change.
    pub fn is_create_of_this_spec(&self, start: Start<'_>) -> bool {
        let progress = &self.record.progress;
        let is_edited =
            matches!(start, Start::Converge { revision } if progress.revision() != revision);
        !is_edited && !progress.is_adopted() && progress.change.is_none()
    }

    /// Puts what a read showed in the record, unless it is no object or someone else's.
    fn note_if_ours(&mut self, which: Which, status: Status<Seen<R::State>>) -> Option<Reading> {
        let (condition, seen) = status.split()?;
        let is_ours = match (self.record.progress.uid(), seen.uid.as_deref()) {
            (Some(own), Some(seen)) => own == seen,
            (None, Some(seen)) => !self.is_predecessor(seen),
            (_, None) => which != Which::Chosen,
        };
        if !is_ours {
            return None;
        }
        let new_id = match which {
            Which::Own => self.reported_id(&seen.state),
            Which::Tentative => self.record.tentative_id.clone(),
            Which::Chosen => self.possible_new_id(),
        };
        match new_id {
            Some(id) if !self.may_show_the_past() => self.follow(id, Handler::Read),
            // A rename back to an earlier name looks done to a read that lags. But the object
            // may really be there, so it doesn't count as absent either.
            Some(_) if which != Which::Own => {
                let progress = &mut self.record.progress;
                progress.appeared = progress.appeared.max(progress.changed);
                return None;
            }
            _ => {}
        }
        Some(self.note_present(condition, seen))
    }

    /// The ID that the object says it has.
    fn reported_id(&self, state: &R::State) -> Option<R::Id> {
        let report = || {
            R::CAPABILITIES
                .has_current_id()
                .then(|| self.job.resource.current_id(state))?
        };
        ask(Handler::CurrentId, report).ok()?.filter(is_usable)
    }

    fn note_present(&mut self, condition: Condition, seen: Seen<R::State>) -> Reading {
        let reading = match condition {
            Condition::Ready if seen.settled => Reading::Ready,
            Condition::Ready => Reading::Unsettled,
            Condition::Failed(_) => Reading::Failed,
            _ => Reading::Pending,
        };
        let is_first = matches!(self.sightings.last, None | Some(Reading::Missing));
        if is_first || self.record.condition() != Some(&condition) {
            self.calls.emit(EventKind::Status(&condition));
        }
        if self.job.goal == Goal::Refresh && self.record.progress.change.is_none() {
            let is_doubtful = self.record.progress.state_may_lag || seen.unchanged != Some(true);
            self.record.progress.state_may_lag = is_doubtful && self.may_show_the_past();
        }
        self.note_appearance();
        self.note_sighting(condition, seen);
        self.sightings.count(reading);
        reading
    }

    pub fn note_sighting(&mut self, condition: Condition, seen: Seen<R::State>) {
        let progress = &self.record.progress;
        if let Some(id) = (!progress.sighted && progress.created.is_none())
            .then(|| self.id_hash())
            .flatten()
        {
            self.holders().share(id, progress.key);
        }
        self.note_place();
        (self.record.condition, self.record.progress.sighted) = (Some(condition), true);
        self.sightings.has_sign_of_life = true;
        self.keep_state(seen);
    }

    /// Puts a state in the record. The first uid that is seen becomes the object's.
    pub fn keep_state(&mut self, seen: Seen<R::State>) {
        self.replace_state(seen.state, seen.unchanged == Some(true));
        if self.record.progress.uid.is_none() {
            self.record.progress.uid = seen.uid.map(Into::into);
        }
        match seen.unchanged {
            Some(true) => {}
            Some(false) => self.mark_seen(),
            // Most polls change nothing, so a state that may have changed waits for the next write.
            None => self.record.touch(),
        }
    }

    pub fn replace_state(&mut self, state: R::State, is_unchanged: bool) {
        let old = self.record.state.replace(state);
        if self.is_mid_update && !is_unchanged && self.record.state_before.is_none() {
            self.record.state_before = old;
            self.mark_seen();
        }
    }

    /// Reads have missed the object at each of its possible IDs. The first of them `began` then.
    fn note_missing(&mut self, began: Nanos) -> Reading {
        // They count as one. Otherwise a late read of another ID would make an early miss, which
        // may only be lag, look like proof that the object is gone.
        self.calls.last_began = began;
        if self.sightings.last != Some(Reading::Missing) {
            self.calls.emit(EventKind::Status(&Condition::Gone));
        }
        if self.sightings.move_shows_by == Nanos::ZERO && self.possible_new_id().is_some() {
            self.sightings.move_shows_by = self.end_of_lag().min(self.calls.budget.last_call_at);
        }
        self.sightings.count(Reading::Missing);
        Reading::Missing
    }

    /// Whether enough reads in a row have agreed with the last.
    pub fn is_confirmed(&self) -> bool {
        let needed = match self.sightings.last {
            Some(Reading::Missing) if self.is_absence_expected() && !self.settings().has_lag() => 1,
            Some(Reading::Missing) => self.reads_to_prove_absence(),
            _ => self.settings().confirm,
        };
        self.sightings.agreeing >= needed
    }

    /// After an accepted delete, a read that misses the object is no surprise, so it is confirmed at
    /// once. Anywhere else a pause comes first, since a blip could cost a live object its record.
    fn is_absence_expected(&self) -> bool {
        self.record.progress.change == Some(Change::DeleteAccepted) && self.settings().confirm == 1
    }

    /// At least two, since one stray 404 would drop a live object.
    pub fn reads_to_prove_absence(&self) -> u32 {
        self.settings().confirm.max(2)
    }

    /// Whether the last read, which missed the object, began late enough to count.
    pub fn is_absence_credible(&self) -> bool {
        let progress = &self.record.progress;
        // Until its operation is seen to end, an accepted delete may yet fail.
        let is_deleted =
            progress.change == Some(Change::DeleteAccepted) && !progress.is_running(Op::Delete);
        let is_late_enough = self.calls.last_began >= self.absence_credible_at();
        is_deleted || (is_late_enough && !self.operation_may_hide_object())
    }

    /// An operation may have yet to make the object, or may have moved it to another ID.
    pub fn operation_may_hide_object(&self) -> bool {
        let progress = &self.record.progress;
        progress.is_being_made() || (R::CAPABILITIES.renames() && progress.is_running(Op::Update))
    }

    /// Reads that begin earlier may miss an object that is new, or newly renamed.
    pub fn absence_credible_at(&self) -> Nanos {
        let (progress, lag) = (&self.record.progress, self.time_to_show());
        let shows_by = (progress.appeared).map_or(Nanos::ZERO, |time| self.epoch.after(time, lag));
        let shows_by = shows_by.max(self.sightings.move_shows_by);
        // If reads once showed the object, and now every call of a delete misses it, that delete
        // need not time out waiting for it to show again.
        let always_missed = self.job.goal == Goal::Delete
            && !self.sightings.has_sign_of_life
            && !(self.sightings.is_delete_accepted && progress.is_accepted());
        match always_missed && progress.sighted && self.record.tentative_id.is_none() {
            true => shows_by.min(self.calls.budget.last_call_at),
            false => shows_by,
        }
    }

    /// How long the object's last create or rename may take to show.
    pub fn time_to_show(&self) -> Nanos {
        match self.record.tentative_id {
            Some(_) => Nanos::of(self.settings().time_to_land()),
            None => self.settings().consistency,
        }
    }

    /// Whether the last call may have shown the object as it was before its last change.
    pub fn may_show_the_past(&self) -> bool {
        self.calls.last_began < self.last_change_shows_by()
    }

    /// Reads that begin earlier may show the object as it was before its last change.
    pub fn last_change_shows_by(&self) -> Nanos {
        let (changed, lag) = (self.record.progress.changed, self.settings().consistency);
        changed.map_or(Nanos::ZERO, |changed| self.epoch.after(changed, lag))
    }

    /// An object may come into being at any point of its create's operation, so the time in which
    /// reads may miss it starts again when it is first seen, or else when that operation ends.
    pub fn note_appearance(&mut self) {
        if !self.record.progress.sighted && self.record.progress.is_being_made() {
            self.record.progress.appeared = Some(self.moment());
        }
    }
}
