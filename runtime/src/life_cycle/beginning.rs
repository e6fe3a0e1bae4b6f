//! What comes before any call: noting what is wanted, taking the locks and starting the deadline.

use super::create::Doubt;
use super::{Goal, Run, Start};
use crate::calls::{Limit, ask};
use crate::duration::Nanos;
use crate::failure::Cause;
use crate::holders::Releasing;
use crate::resource::is_settled;
use crate::traffic::Held;
use crate::{Handler, Op, Resource};

/// What earlier runs have done towards this same update or delete.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Earlier {
    Nothing,
    /// They may have sent it, and it is to be sent again.
    MayHaveSent,
    /// The API accepted it, so it is only waited for.
    Accepted,
    /// The API accepted it, and it then failed or timed out. Unless the object shows that it is
    /// still under way, it is sent again.
    AcceptedButFailed,
}

#[derive(Default)]
pub(super) struct Locks<'a> {
    /// It is dropped first, so that whoever gets the locks next knows what has been freed.
    pub(super) releasing: Option<Releasing<'a>>,
    held: Vec<Held>,
    /// The spec's lock, which becomes the record's once an update has moved the object.
    pub(super) of_spec: Option<Box<str>>,
}

impl Locks<'_> {
    /// Returns the keys, for taking them again.
    pub(super) fn let_go(&mut self) -> Vec<String> {
        self.held.drain(..).map(|held| held.key().into()).collect()
    }
}

impl<R: Resource> Run<'_, R> {
    /// Gives `None` if the goal needs no call.
    pub(super) async fn begin(&mut self) -> Result<Option<Earlier>, Cause> {
        self.record.progress.allow_for_clock_step(self.epoch.0);
        self.inherit_doubt();
        let (resource, spec, state) = (self.job.resource, self.job.spec, self.record.state());
        let chosen_id = ask(Handler::Id, || resource.id(spec?)).map_err(Cause::Panicked)?;
        let lock = ask(Handler::Lock, || resource.lock(spec?)).map_err(Cause::Panicked)?;
        let name = ask(Handler::UniqueName, || resource.unique_name(spec?));
        let name = name.map_err(Cause::Panicked)?;
        let uid = ask(Handler::Uid, || resource.uid(state?)).map_err(Cause::Panicked)?;
        if self.only_forgets()? {
            self.forget();
            return Ok(None);
        }
        if self.is_from_elsewhere() {
            // The operation's own deadline starts anew once it has its locks.
            self.calls.budget.start(Nanos::ZERO);
            Box::pin(self.prove_to_be_here()).await?;
            self.calls.budget.suspend();
        }
        self.check_spec()?;

        self.chosen_id = chosen_id.filter(|_| matches!(self.job.goal, Goal::Create | Goal::Update));
        let progress = &mut self.record.progress;
        progress.uid = progress.uid.take().or(uid.map(Into::into));
        if !R::CAPABILITIES.has_operation() {
            progress.running = None;
        }
        let keys = self.lock_keys(lock, name);
        if self.frees_id() {
            self.begin_release();
        }
        let was_deleting = self.record.unfinished() == Some(Op::Delete);
        let earlier = self.note_intent();
        if !keys.is_empty() {
            Box::pin(self.take_locks(keys)).await?;
        }
        self.start_deadline();
        let keeps_object = self.job.goal != Goal::Delete && self.record.id.is_some();
        if was_deleting && keeps_object && matches!(self.job.start, Start::Converge { .. }) {
            Box::pin(self.outwait_given_up_delete()).await?;
        }
        Ok(Some(earlier))
    }

    /// Whether all there is to do is to remove the record from the store.
    fn only_forgets(&self) -> Result<bool, Cause> {
        match self.job.goal {
            Goal::Update if !R::CAPABILITIES.has_update() => Err(Cause::Immutable),
            Goal::Update if self.record.is_gone() => Err(Cause::Gone),
            // Its ID may since have gone to someone else's object, so it is not used again.
            _ if self.record.is_gone() => Ok(true),
            _ if self.calls.budget.is_stopped() => Err(Cause::Cancelled),
            Goal::Abandon => Ok(true),
            Goal::Delete => Ok(R::CAPABILITIES.retains()),
            _ => Ok(false),
        }
    }

    fn check_spec(&self) -> Result<(), Cause> {
        let (resource, record) = (self.job.resource, &*self.record);
        let (spec, state) = match (self.job.spec, self.job.goal) {
            (Some(spec), Goal::Update) => (spec, record.state()),
            (Some(spec), Goal::Create) if record.id.is_none() && self.doubt == Doubt::Nothing => {
                (spec, None)
            }
            _ => return Ok(()),
        };
        let checked = ask(Handler::Settled, || resource.check(spec, state));
        checked.map_err(Cause::Panicked)?.map_err(Cause::Invalid)
    }

    /// The locks to take, given the spec's own, which the record also learns.
    fn lock_keys(&mut self, lock: Option<String>, unique_name: Option<String>) -> Vec<String> {
        let old_name = self
            .record
            .id()
            .filter(|_| R::CAPABILITIES.has_id() && self.frees_id());
        let old_name = old_name.map(ToString::to_string);
        let (progress, mut keys) = (&mut self.record.progress, Vec::new());
        if self.job.goal.op() != Op::Read {
            // An object that moves to another parent needs the locks of both.
            keys.extend(progress.lock.as_deref().map(Into::into));
            keys.extend(lock.clone());
            // Otherwise two creates of one name could each take the other's object for its own, and
            // a delete could remove what a create has just made.
            let names = self
                .chosen_id
                .iter()
                .map(ToString::to_string)
                .chain(old_name)
                .chain(unique_name);
            keys.extend(names.map(|name| format!("{}\0{name}", self.job.options.name)));
            // One order for all, so that no two operations wait for each other.
            keys.sort();
            keys.dedup();
        }
        match lock.map(Into::into) {
            Some(lock) if progress.lock.is_none() || self.record.id.is_none() => {
                progress.lock = Some(lock)
            }
            Some(lock) => self.locks.get_or_insert_default().of_spec = Some(lock),
            None => {}
        }
        keys
    }

    pub(super) async fn take_locks(&mut self, keys: Vec<String>) -> Result<(), Cause> {
        let traffic = &self.job.options.traffic;
        for key in keys {
            let held = match traffic.try_lock(&key) {
                Some(held) => held,
                None => {
                    self.keep_up().await?;
                    self.calls.queue(Limit::Deadline, traffic.lock(key)).await?
                }
            };
            self.locks.get_or_insert_default().held.push(held);
        }
        Ok(())
    }

    /// Notes what is wanted, before anything is sent, so that resuming does that and nothing else.
    fn note_intent(&mut self) -> Earlier {
        let (goal, start) = (self.job.goal, self.job.start);
        let progress = &mut self.record.progress;
        match (goal, start) {
            // The record has no ID, so its update was never sent. Drop it: `converge` starts a new
            // one after the create.
            (Goal::Create, Start::Converge { .. }) if progress.change.is_some() => {
                (progress.change, progress.began) = (None, None)
            }
            (Goal::Create, _) | (Goal::Refresh, Start::Converge { .. }) => {
                progress.give_up_delete()
            }
            _ => {}
        }
        if goal.op() == Op::Read {
            return Earlier::Nothing;
        }
        let goes_on = progress.unfinished() == Some(goal.op())
            && match start {
                Start::Anew => false,
                Start::Resume => true,
                Start::Converge { revision } => {
                    goal != Goal::Update || progress.revision() == revision
                }
            };
        let has_failed = progress.began.is_none();
        if !goes_on || start == Start::Resume {
            progress.began = None;
        }
        match start {
            _ if !goes_on => {
                self.note_new_change();
                Earlier::Nothing
            }
            _ if !progress.is_accepted() => Earlier::MayHaveSent,
            Start::Converge { .. } if has_failed && goal == Goal::Delete => Earlier::MayHaveSent,
            Start::Converge { .. } if has_failed => Earlier::AcceptedButFailed,
            _ => Earlier::Accepted,
        }
    }

    fn note_new_change(&mut self) {
        // With no ID and no way to one, only resuming the create can get anywhere.
        let can_act = self.record.id.is_some()
            || self.record.operation().is_some()
            || self.can_search()
            || self.resends_to_delete();
        if self.job.goal == Goal::Create || !can_act {
            return;
        }
        // If a create or an earlier change is unfinished, a read that matches may be showing its
        // effect, and so doesn't prove that this update has worked.
        let provable = self.is_known_to_differ() && self.record.unfinished().is_none();
        let progress = &mut self.record.progress;
        progress.provable = provable;
        progress.begin(self.job.goal.op());
        if self.job.goal == Goal::Delete {
            (self.record.state_before, self.is_mid_update) = (None, false);
        }
        if self.job.goal == Goal::Update {
            progress.revision = match self.job.start {
                Start::Converge { revision } => revision.map(Into::into),
                _ => None,
            };
        }
    }

    /// Whether the last state doesn't match an update's spec.
    pub(super) fn is_known_to_differ(&self) -> bool {
        let spec = self.job.spec.filter(|_| self.job.goal == Goal::Update);
        spec.zip(self.record.state()).is_some_and(|(spec, state)| {
            // `settled` is written for ready states, so its panic on any other says nothing.
            let settled = ask(Handler::Settled, || {
                is_settled(self.job.resource, spec, state)
            });
            matches!(settled, Ok(false))
        })
    }

    fn start_deadline(&mut self) {
        let (present, mut spent) = (self.moment(), Nanos::ZERO);
        let progress = &mut self.record.progress;
        if self.job.goal.op() != Op::Read {
            // A start in the future, from a clock that has stepped back, would extend the deadline.
            let began = progress.began.map_or(present, |began| began.min(present));
            (progress.began, spent) = (Some(began), present.since(began));
        }
        if let Some(until) = progress
            .quiet_until
            .filter(|_| self.job.start != Start::Anew)
        {
            self.calls.budget.quiet_until = self.epoch.after(until, Nanos::ZERO);
        }
        self.calls.budget.start(spent);
        self.calls.waiting_since = self.calls.now();
    }
}
