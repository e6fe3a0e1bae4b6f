//! An update or delete: what must be known before it is sent, and what its reply means.

use std::fmt::Display;

use super::answer::Setback;
use super::machine::{Machine, Stage};
use super::read::Reading;
use super::{Goal, Seen, Start};
use crate::duration::Nanos;
use crate::failure::Cause;
use crate::record::{Change, Creation, Running};
use crate::{Class, Condition, EventKind, Handler, Op, Operation, Status};

impl<Id: Display + Clone, State> Machine<'_, Id, State> {
    /// Notes what is wanted, before anything is sent, so that resuming does that and nothing else.
    /// With `differs`, the last state does not match the spec.
    pub(super) fn note_intent(&mut self, differs: bool) {
        let (goal, start) = (self.job.goal, self.job.start);
        // With no ID and no way to one, only resuming the create can get anywhere.
        let can_act = self.record.id.is_some()
            || self.record.operation().is_some()
            || self.can_look()
            || self.resends_to_delete();
        let progress = &mut self.record.progress;
        match (goal, start) {
            // With no ID an update was never sent, and `converge` makes its own afterwards.
            (Goal::Create, Start::Converge { .. }) if progress.change.is_some() => {
                (progress.change, progress.began) = (None, None)
            }
            (Goal::Create, _) | (Goal::Refresh, Start::Converge { .. }) => {
                progress.give_up_delete()
            }
            _ => {}
        }
        if goal.op() == Op::Read {
            return;
        }
        let goes_on = progress.unfinished() == Some(goal.op())
            && match start {
                Start::Anew => false,
                Start::Resume => true,
                Start::Converge { revision } => {
                    goal != Goal::Update || progress.revision() == revision
                }
            };
        let keeps_deadline = goes_on && start != Start::Resume && progress.began.is_some();
        if !keeps_deadline {
            progress.began = None;
        }
        self.watch.may_have_landed = goes_on;
        self.watch.acceptance = match start {
            _ if !goes_on => Acceptance::Void,
            Start::Converge { .. } if !keeps_deadline && goal == Goal::Delete => Acceptance::Void,
            Start::Converge { .. } if !keeps_deadline => Acceptance::Stale,
            _ => Acceptance::Stands,
        };
        if goal != Goal::Create && !goes_on && can_act {
            // What an earlier update has yet to show could pass for this one's effect.
            progress.provable = differs && progress.change.is_none();
            progress.begin(goal.op());
            if goal == Goal::Update {
                progress.revision = match start {
                    Start::Converge { revision } => revision.map(Into::into),
                    _ => None,
                };
            }
        }
    }

    /// Goes on from wherever the record says that the operation has got to.
    pub(super) fn start_with_id(&mut self) {
        if self.job.goal == Goal::Create {
            // No poll may precede the stored ID.
            self.require_write();
        }
        let (goal, progress) = (self.job.goal, &self.record.progress);
        let changes = matches!(goal, Goal::Update | Goal::Delete);
        if changes && (!progress.is_accepted() || self.watch.acceptance == Acceptance::Void) {
            return match self.record.operation() {
                Some(_) => self.enter(Stage::EarlierOperation),
                None => self.approach_change(),
            };
        }
        // The record no longer says how the object was before its update was accepted.
        self.await_effect(goal == Goal::Update);
    }

    /// Every way to sending a change leads through here.
    pub(super) fn approach_change(&mut self) {
        let unknown_health = self.job.goal == Goal::Delete && self.record.condition.is_none();
        let may_rename = self.record.tentative_id.is_some() || self.chooses_another_id();
        let may_only_look = self.job.goal == Goal::Delete && self.is_overdue();
        if self.job.capabilities.has_uid() || may_rename || may_only_look {
            self.enter(Stage::CheckingIdentity);
        } else if unknown_health && self.calls.sends == 0 {
            self.enter(Stage::FirstLook);
        } else {
            self.send_change();
        }
    }

    fn chooses_another_id(&self) -> bool {
        let id = self.record.id().map(ToString::to_string);
        self.chosen_id
            .as_ref()
            .is_some_and(|chosen| Some(chosen.to_string()) != id)
    }

    /// The record's ID is known to be our object's.
    pub(super) fn send_change(&mut self) {
        let [chosen, tentative] = [&self.chosen_id, &self.record.tentative_id]
            .map(|id| id.as_ref().map(ToString::to_string));
        if tentative.is_some() && tentative != chosen {
            // An earlier rename, to another name, may still land.
            if self.calls.last_began < self.absence_credible_at() {
                return self.keep_reading(Stage::CheckingIdentity, self.absence_credible_at());
            }
            self.record.tentative_id = None;
            self.mark_changed();
        }
        if self.chooses_another_id() {
            self.watch.reset();
            self.enter(Stage::CheckingName);
        } else {
            self.enter(Stage::Sending);
        }
    }

    /// While a rename is in doubt, reads may miss the object under both of its IDs.
    fn note_possible_rename(&mut self) {
        if self.record.tentative_id.is_none() {
            return;
        }
        if self.record.progress.is_running(Op::Update) {
            // It has been waited for, and the ID that it gives is about to be out of date.
            self.record.progress.end_operation();
        }
        self.record.progress.appeared = Some(self.moment());
        self.require_write();
    }

    /// A create or rename has read the ID that its spec chooses.
    pub(super) fn on_name_read(&mut self, status: Status<Seen<State>>) {
        let holder = status.split().map(|(_, seen)| seen);
        let renaming = self.record.id.is_some();
        // Two reads must agree either way, since one may lag behind a delete or a create.
        if self.watch.count(if holder.is_some() {
            Reading::Pending
        } else {
            Reading::Missing
        }) < 2
        {
            self.calls.due = self.budget.now + self.job.settings.poll_min;
            return;
        }
        self.watch.reset();
        let (own_uid, may_have_moved) = (
            self.record.progress.uid(),
            self.record.tentative_id.is_some(),
        );
        match holder {
            None => self.record.tentative_id = self.chosen_id.clone(),
            // It is another spelling of our object's ID, or a lagging read of a name that it had.
            Some(seen) if renaming && own_uid.is_some() && seen.uid.as_deref() == own_uid => {
                self.record.tentative_id = self.chosen_id.clone()
            }
            // With no uid, it is taken for ours if an earlier attempt may have moved it there, or if
            // its state is not known to differ.
            Some(seen)
                if renaming
                    && seen.uid.is_none()
                    && (may_have_moved || seen.unchanged != Some(false)) => {}
            Some(_) => {
                let name = self.chosen_id.as_ref().map(ToString::to_string);
                self.record.progress.provable = false;
                return self.fail(Cause::NameTaken(name.unwrap_or_default().into()));
            }
        }
        if renaming {
            self.note_possible_rename();
            self.enter(Stage::Sending);
        } else {
            self.enter(Stage::Creating);
        }
    }

    /// The object has this ID from now on.
    pub(super) fn follow(&mut self, id: Id, by: Handler) {
        if self
            .record
            .id()
            .is_some_and(|old| old.to_string() == id.to_string())
        {
            return;
        }
        (self.record.id, self.record.tentative_id) = (Some(id), None);
        let now = Some(self.moment());
        (self.record.progress.appeared, self.record.progress.changed) = (now, now);
        if by != Handler::Read {
            // The API itself names the object, which it may have rebuilt under another uid.
            self.record.progress.uid = None;
        }
        self.watch.reset();
        self.mark_changed();
        self.emit(EventKind::Identified { by });
    }

    pub(super) fn on_accepted(
        &mut self,
        id: Option<Id>,
        operation: Option<Operation>,
        seen: Option<Seen<State>>,
    ) {
        if let Some(id) = id {
            self.follow(id, Handler::Update);
        }
        self.keep(seen);
        self.record.progress.accept(self.job.goal.op(), operation);
        if self.record.tentative_id.is_some() {
            self.record.progress.appeared = Some(self.moment());
        }
        self.watch.acceptance = Acceptance::Stands;
        self.await_effect(self.watch.earlier_failed);
    }

    pub(super) fn on_done(&mut self, seen: Option<Seen<State>>) {
        if self.job.goal == Goal::Delete {
            return self.succeed_as_gone();
        }
        let settled = seen.as_ref().is_some_and(|seen| seen.settled);
        self.keep(seen);
        if settled && !self.record.progress.is_creating() && self.record.tentative_id.is_none() {
            self.record.condition = Some(Condition::Ready);
            return self.succeed();
        }
        self.on_accepted(None, None, None);
        self.watch.patience = Nanos::ZERO;
    }

    pub(super) fn on_configured(&mut self, operation: Option<Operation>) {
        self.record.progress.creation = Some(Creation::Configured);
        self.record.progress.running = operation.map(Running::create);
        self.await_effect(false);
        if self.job.goal == Goal::Update {
            self.watch.patience = Nanos::ZERO;
        }
    }

    /// Starts the wait that follows a write. `may_have_failed` says that the object may have been
    /// failing before it, whatever the record says.
    fn await_effect(&mut self, may_have_failed: bool) {
        let (goal, now, progress) = (self.job.goal, self.budget.now, &self.record.progress);
        let lag_ends = now + self.job.settings.consistency;
        let polls_operation = self.awaits_operation();
        self.watch.failure_counts_from = match (goal, &self.record.condition) {
            // A failed object may well read as failed until it is gone.
            (Goal::Delete, None | Some(Condition::Failed(_))) => Nanos::NEVER,
            (Goal::Delete, _) if may_have_failed => Nanos::NEVER,
            // Reads may still show the failure that the update is repairing.
            (Goal::Update, condition)
                if may_have_failed || *condition != Some(Condition::Ready) =>
            {
                lag_ends
            }
            _ => Nanos::ZERO,
        };
        let needs_patience = match goal {
            Goal::Update => !progress.provable,
            Goal::Create => self.is_configured() && progress.created.is_some(),
            _ => false,
        };
        self.watch.patience = if needs_patience {
            lag_ends.min(self.budget.last_call_at)
        } else {
            Nanos::ZERO
        };
        (self.watch.since, self.watch.operation_missed) = (now, false);
        self.watch.reset();
        self.enter(if polls_operation {
            Stage::Operation
        } else {
            Stage::Reading
        });
    }

    pub(super) fn on_change_failed(&mut self, handler: Handler, setback: Setback) {
        let class = match &setback {
            Setback::Error(class, _) => *class,
            Setback::Panic(_) => Class::Unclassified,
            Setback::CutOff => Class::Ambiguous,
        };
        let had_landed = self.may_be_done_already();
        if matches!(class, Class::Ambiguous | Class::Unclassified) {
            (self.watch.may_have_landed, self.watch.doubted_at) = (true, self.budget.now);
            if self.record.tentative_id.is_some() {
                self.record.progress.appeared = Some(self.moment());
            }
        }
        let seen_as_wanted = self.watch.last == Some(Reading::Ready);
        let Some(cause) = self.retry(handler, setback) else {
            let due = self.calls.due;
            match class {
                // A conflict with an object that is idle and as wanted means "nothing to change".
                Class::Conflict if had_landed && seen_as_wanted => {
                    return self.on_accepted(None, None, None);
                }
                Class::Conflict if had_landed => self.enter(Stage::CheckingIdentity),
                _ => self.approach_change(),
            }
            self.calls.due = self.calls.due.max(due);
            return;
        };
        match (class, handler) {
            (Class::NotFound | Class::UnprovenNotFound, _)
                if handler == Handler::Delete || self.may_have_been_renamed() =>
            {
                // Only `read` can tell whether that is true. If it isn't, the change is sent again.
                self.budget.last_error = cause.into_call_error();
                self.enter(Stage::CheckingIdentity);
                if self.calls.sends > 1 {
                    self.calls.due = self.budget.back_off();
                }
            }
            (Class::Fatal, Handler::Delete) => {
                // Left unfinished, it would destroy the object whenever a later resume is allowed to.
                self.record
                    .progress
                    .change
                    .take_if(|change| *change == Change::DeleteBegun);
                self.fail(cause);
            }
            (Class::Fatal, _) if had_landed && !cause.is(Class::Unauthenticated, handler) => {
                self.failure = Some(cause.into());
                self.watch.patience = self.budget.now + self.job.settings.consistency;
                self.watch.reset();
                self.enter(Stage::Verifying);
            }
            _ => self.fail_after_a_look(cause),
        }
    }

    /// Whether an earlier attempt may have renamed the object, and reads may have yet to show it.
    fn may_have_been_renamed(&self) -> bool {
        let shows_by = self.watch.doubted_at + self.job.settings.consistency;
        let in_doubt = self.watch.may_have_landed && self.record.tentative_id.is_some();
        in_doubt && self.calls.last_began < shows_by
    }

    /// Whether an earlier attempt at this update may have worked, and a read would prove it.
    pub(super) fn may_be_done_already(&self) -> bool {
        let progress = &self.record.progress;
        let can_prove = progress.provable && !progress.state_may_lag;
        self.job.goal == Goal::Update && self.watch.may_have_landed && can_prove
    }

    /// A failed update may have changed something, so the object is read once more. But what its
    /// handler saved is newer than what a lagging read would show, unless the object is
    /// gone or renamed.
    pub(super) fn fail_after_a_look(&mut self, cause: Cause) {
        self.record.progress.provable = false;
        let may_have_left =
            self.record.tentative_id.is_some() || cause.is(Class::NotFound, Handler::Update);
        if self.job.goal != Goal::Update || (self.watch.handler_saved && !may_have_left) {
            return self.fail(cause);
        }
        self.failure = Some(cause.into());
        self.enter(Stage::LastLook);
    }
}

/// What it is worth that the record calls its update or delete accepted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Acceptance {
    /// Nothing: the change is sent again.
    Void,
    /// It has had its time once. If the object shows no sign of it, it is sent again.
    Stale,
    Stands,
}
