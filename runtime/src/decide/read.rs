//! What a read means, and which reads can be believed.

use std::fmt::Display;

use super::change::Acceptance;
use super::machine::{Machine, Stage};
use super::{Found, Goal, Seen, Start};
use crate::duration::Nanos;
use crate::failure::Cause;
use crate::record::Change;
use crate::{Class, Condition, EventKind, Handler, Op, Status};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reading {
    /// No object has the ID, or one with another uid does.
    Missing,
    Pending,
    /// Ready, but not as the spec says.
    Unsettled,
    Ready,
    Failed,
}

/// What this run has seen of the object and its operations.
pub(super) struct Watch {
    /// When the present wait began.
    pub(super) since: Nanos,
    /// A read has shown the object, or an operation on it was running.
    pub(super) has_sign_of_life: bool,
    pub(super) last: Option<Reading>,
    /// How many reads in a row have agreed with the last.
    agreeing: u32,
    /// A read that began earlier may show a failure from before the write.
    pub(super) failure_counts_from: Nanos,
    /// Until then, an object that looks untouched by the last write may only be slow to show it.
    pub(super) patience: Nanos,
    pub(super) acceptance: Acceptance,
    /// An attempt at this update or delete may have taken effect.
    pub(super) may_have_landed: bool,
    /// When the last such attempt ended, or zero if that was before this run.
    pub(super) doubted_at: Nanos,
    /// The ID gave nothing, so the next read is of the one that a rename may have given.
    pub(super) reads_tentative_id: bool,
    pub(super) handler_saved: bool,
    /// An earlier operation failed, and so may have broken the object since it was last read.
    pub(super) earlier_failed: bool,
    /// The operation's last poll gave a not-found that a gateway may have sent.
    pub(super) operation_missed: bool,
    pub(super) looked_before_deadline: bool,
}

impl Watch {
    pub(super) const NEW: Self = Self {
        since: Nanos::ZERO,
        has_sign_of_life: false,
        last: None,
        agreeing: 0,
        failure_counts_from: Nanos::ZERO,
        patience: Nanos::ZERO,
        acceptance: Acceptance::Void,
        may_have_landed: false,
        doubted_at: Nanos::ZERO,
        reads_tentative_id: false,
        handler_saved: false,
        earlier_failed: false,
        operation_missed: false,
        looked_before_deadline: false,
    };

    /// Reads from before a write say nothing of what follows it.
    pub(super) fn reset(&mut self) {
        (self.last, self.agreeing) = (None, 0);
    }

    /// Returns how many reads in a row have given this.
    pub(super) fn count(&mut self, reading: Reading) -> u32 {
        let earlier = if self.last == Some(reading) {
            self.agreeing
        } else {
            0
        };
        (self.last, self.agreeing) = (Some(reading), earlier.saturating_add(1));
        self.agreeing
    }
}

impl<Id: Display + Clone, State> Machine<'_, Id, State> {
    /// Counts the reading, and returns whether enough reads agree on it. Absence takes at least
    /// two, since one stray 404 would drop a live object.
    pub(super) fn confirms(&mut self, reading: Reading) -> bool {
        let least = if reading == Reading::Missing { 2 } else { 1 };
        self.watch.count(reading) >= self.job.settings.confirm.max(least)
    }

    /// Whether the last read would end the wait, if only enough reads agreed with it.
    pub(super) fn is_confirming(&self) -> bool {
        let needed = match self.watch.last {
            Some(Reading::Missing) => self.job.settings.confirm.max(2),
            Some(Reading::Ready) if self.job.goal != Goal::Delete => self.job.settings.confirm,
            _ => 0,
        };
        self.watch.agreeing < needed
    }

    pub(super) fn compares_with_spec(&self) -> bool {
        match (self.job.goal, self.job.start) {
            (Goal::Update, _) | (Goal::Refresh, Start::Converge { .. }) => {
                self.stage != Stage::CheckingName
            }
            // The API may spell a value its own way, so a create doesn't insist for long.
            (Goal::Create, _) => self.budget.now < self.watch.patience,
            _ => false,
        }
    }

    pub(super) fn on_read(&mut self, status: Status<Seen<State>>) {
        let own_uid = self.record.progress.uid();
        let of_tentative_id = std::mem::take(&mut self.watch.reads_tentative_id);
        // A rename back to an earlier name looks done to a read that lags.
        let proves_nothing = of_tentative_id && self.may_show_the_past();
        let ours = status.split().filter(|(_, seen)| {
            let uids = own_uid.zip(seen.uid.as_deref());
            uids.is_none_or(|(own, seen)| own == seen) && !proves_nothing
        });
        match (ours, self.record.tentative_id.clone()) {
            (Some((condition, seen)), tentative) => {
                if let Some(id) = tentative.filter(|_| of_tentative_id) {
                    self.follow(id, Handler::Read);
                }
                self.on_present(condition, seen);
            }
            (None, Some(_)) if !of_tentative_id => self.watch.reads_tentative_id = true,
            (None, _) => self.on_missing(),
        }
    }

    fn on_present(&mut self, condition: Condition, seen: Seen<State>) {
        let reading = match condition {
            Condition::Ready if seen.settled => Reading::Ready,
            Condition::Ready => Reading::Unsettled,
            Condition::Failed(_) => Reading::Failed,
            _ => Reading::Pending,
        };
        let is_news = self.record.condition() != Some(&condition);
        if is_news || matches!(self.watch.last, None | Some(Reading::Missing)) {
            self.emit(EventKind::Status(&condition));
        }
        let had_failed = matches!(self.record.condition, Some(Condition::Failed(_)));
        if self.job.goal == Goal::Delete && (reading != Reading::Failed || (had_failed && is_news))
        {
            // It is not in the failure that it had before the delete, so any failure is a new one.
            self.watch.failure_counts_from = Nanos::ZERO;
        }
        self.note_appearance();
        (self.record.condition, self.record.progress.sighted) = (Some(condition), true);
        self.watch.has_sign_of_life = true;
        if self.job.goal == Goal::Refresh && self.record.progress.change.is_none() {
            let is_doubtful = self.record.progress.state_may_lag || seen.unchanged != Some(true);
            self.record.progress.state_may_lag = is_doubtful && self.may_show_the_past();
        }
        self.keep(Some(seen));
        let confirmed = self.confirms(reading);
        if self.stage == Stage::CheckingIdentity
            && reading == Reading::Ready
            && !self.watch.may_have_landed
        {
            // It matches before anything is sent, so a later match proves nothing.
            self.record.progress.provable = false;
        }
        match (self.stage, self.job.goal) {
            (Stage::FirstLook | Stage::CheckingIdentity, _) => self.send_change(),
            (Stage::LastLook, _) => self.after_last_look(),
            (Stage::Verifying, _) => self.verify(reading, confirmed),
            (_, Goal::Adopt) if reading == Reading::Ready => self.on_ready(),
            (_, Goal::Adopt | Goal::Refresh) => self.on_refreshed(reading),
            _ => self.on_polled(reading, confirmed),
        }
    }

    /// A read in the wait that follows a create, update or delete.
    fn on_polled(&mut self, reading: Reading, confirmed: bool) {
        let (goal, began) = (self.job.goal, self.calls.last_began);
        if goal == Goal::Update && reading != Reading::Ready {
            // The object shows that it is changing, so the next ready read is the end of that.
            self.watch.patience = Nanos::ZERO;
        }
        match reading {
            Reading::Unsettled | Reading::Failed
                if goal == Goal::Update && self.watch.acceptance == Acceptance::Stale =>
            {
                self.record.progress.withdraw_acceptance(Op::Update);
                self.send_change();
            }
            Reading::Failed if confirmed && began >= self.watch.failure_counts_from => {
                self.record.progress.withdraw_acceptance(goal.op());
                self.record.progress.provable = false;
                self.fail_as_broken();
            }
            Reading::Ready if goal == Goal::Update && began < self.watch.patience => {
                self.keep_reading(Stage::Reading, self.watch.patience);
            }
            Reading::Ready if goal != Goal::Delete && confirmed => self.on_ready(),
            Reading::Unsettled if goal == Goal::Create => {
                self.keep_reading(Stage::Reading, self.watch.patience)
            }
            _ => {
                self.poll(Stage::Reading);
                if !confirmed
                    && reading != Reading::Pending
                    && self.calls.due >= self.budget.deadline
                {
                    // Confirm sooner rather than not at all.
                    self.calls.due = self.budget.now + self.job.settings.poll_min;
                }
            }
        }
    }

    fn on_refreshed(&mut self, reading: Reading) {
        let progress = &self.record.progress;
        let rename_is_over =
            !progress.is_accepted() && self.calls.last_began >= self.absence_credible_at();
        if rename_is_over && self.record.tentative_id.take().is_some() {
            self.mark_changed();
        }
        let Start::Converge { revision } = self.job.start else {
            return self.enter(Stage::Ended(Found::AsWanted));
        };
        let progress = &mut self.record.progress;
        if progress.revision.is_none()
            && !self.job.capabilities.has_update()
            && reading == Reading::Ready
        {
            // Nothing says which spec made this object, and none could be sent to it.
            progress.revision = revision.map(Into::into);
        }
        let edited = progress
            .revision()
            .map_or(self.job.capabilities.has_update(), |sent| {
                Some(sent) != revision
            });
        match reading {
            _ if edited => self.enter(Stage::Ended(Found::Outdated)),
            Reading::Unsettled => self.enter(Stage::Ended(Found::Outdated)),
            Reading::Ready => self.enter(Stage::Ended(Found::AsWanted)),
            Reading::Failed => self.fail_as_broken(),
            Reading::Pending | Reading::Missing => self.poll(Stage::Reading),
        }
    }

    fn fail_as_broken(&mut self) {
        let reason = match self.record.condition() {
            Some(Condition::Failed(reason)) => reason.as_str(),
            _ => "",
        };
        self.fail(Cause::ObjectFailed(reason.into()));
    }

    /// A change was refused. That is no failure if an earlier attempt at it has worked.
    fn verify(&mut self, reading: Reading, confirmed: bool) {
        match reading {
            _ if !self.may_be_done_already() => self.after_last_look(),
            Reading::Ready if confirmed => {
                self.set_failure_aside();
                self.record.progress.accept(Op::Update, None);
                self.on_ready();
            }
            Reading::Ready | Reading::Pending => self.poll(Stage::Verifying),
            _ if self.calls.last_began < self.watch.patience => {
                self.keep_reading(Stage::Verifying, self.watch.patience)
            }
            _ => {
                self.record.progress.provable = false;
                self.after_last_look();
            }
        }
    }

    fn on_missing(&mut self) {
        if self.watch.last != Some(Reading::Missing) {
            self.emit(EventKind::Status(&Condition::Gone));
        }
        let confirmed = self.confirms(Reading::Missing);
        let credible_at = self.absence_credible_at();
        let progress = &self.record.progress;
        // Until its operation is seen to end, an accepted delete may yet fail.
        let deleted =
            progress.change == Some(Change::DeleteAccepted) && !progress.is_running(Op::Delete);
        // An operation may have yet to make the object, or may have moved it to another ID.
        let may_have_moved = self.job.capabilities.renames() && progress.is_running(Op::Update);
        let asks_operation = progress.is_being_made() || may_have_moved;
        let credible = deleted || (self.calls.last_began >= credible_at && !asks_operation);
        // Absence explains a failed delete, and an update that found no object.
        let explains = |cause: &Cause| {
            self.job.goal == Goal::Delete || cause.is(Class::NotFound, Handler::Update)
        };
        match self.stage {
            Stage::FirstLook => self.send_change(),
            Stage::LastLook | Stage::Verifying
                if !(credible && self.failure.as_deref().is_some_and(explains)) =>
            {
                self.watch.reset();
                self.after_last_look();
            }
            stage if credible && !confirmed => {
                self.enter(if stage == Stage::LastLook {
                    Stage::Verifying
                } else {
                    stage
                });
                self.calls.due = self.budget.now + self.job.settings.poll_min;
            }
            _ if credible => self.on_gone(),
            _ if asks_operation => {
                self.poll(Stage::Operation);
                self.hasten(credible_at);
            }
            stage => self.keep_reading(stage, credible_at),
        }
    }

    fn on_gone(&mut self) {
        self.set_failure_aside();
        match self.job.goal {
            // Dropping a record is left to the operations whose callers expect it.
            Goal::Refresh | Goal::Delete => self.succeed_as_gone(),
            _ => self.fail(Cause::Gone),
        }
    }

    /// Whether the last call may have shown the object as it was before its last change.
    pub(super) fn may_show_the_past(&self) -> bool {
        let (epoch, lag) = (self.job.epoch, self.job.settings.consistency);
        let changed = self.record.progress.changed;
        changed.is_some_and(|changed| self.calls.last_began < epoch.after(changed, lag))
    }

    /// Reads that begin earlier may miss an object that is new, or newly renamed.
    pub(super) fn absence_credible_at(&self) -> Nanos {
        let progress = &self.record.progress;
        let shows_by = progress.appeared.map_or(Nanos::ZERO, |appeared| {
            self.job
                .epoch
                .after(appeared, self.job.settings.consistency)
        });
        // If reads once showed the object, and now every call of a delete misses it, that delete
        // need not time out waiting for it to show again.
        let always_missed = self.job.goal == Goal::Delete
            && !self.watch.has_sign_of_life
            && self.is_change_unsent();
        let was_deleted = always_missed && progress.sighted && self.record.tentative_id.is_none();
        if was_deleted {
            shows_by.min(self.budget.last_call_at)
        } else {
            shows_by
        }
    }

    /// Polls on, with one read at the time when its answer starts to count.
    pub(super) fn keep_reading(&mut self, stage: Stage, counts_at: Nanos) {
        self.poll(stage);
        self.hasten(counts_at);
    }

    fn hasten(&mut self, counts_at: Nanos) {
        if self.budget.now < counts_at {
            self.calls.due = self.calls.due.min(counts_at);
        }
    }

    pub(super) fn is_change_unsent(&self) -> bool {
        let sent = self.record.progress.is_accepted() && self.watch.acceptance != Acceptance::Void;
        matches!(self.job.goal, Goal::Update | Goal::Delete) && !sent
    }

    pub(super) fn after_last_look(&mut self) {
        match self.failure.take() {
            Some(cause) => self.fail(*cause),
            None => self.poll(Stage::Operation),
        }
    }
}
