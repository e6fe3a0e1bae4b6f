//! What the parts of one operation share, and what is stored before and after each.

use super::Job;
use super::persist::{Write, persist};
use super::run::{Run, Stored};
use crate::decide::Start;
use crate::failure::Cause;
use crate::{Condition, Cx, Op, Record, Resource, Runner, Store};

pub(super) type Outcome = Result<(), Box<Cause>>;

pub(super) struct Driver<'a, 'h, R: Resource, S> {
    pub(super) runner: &'h Runner<R, S>,
    pub(super) job: &'a Job<'a, R::Spec>,
    pub(super) record: &'a mut Record<R::Id, R::State>,
    /// Holds the record's state while a handler runs, so that the state is never copied.
    pub(super) cx: Cx<R::State>,
    pub(super) run: Run<'a, 'h>,
}

impl<R: Resource, S: Store<R::Id, R::State>> Driver<'_, '_, R, S> {
    /// Notes what is wanted, before anything is sent. Returns whether there is anything to store.
    #[inline]
    pub(super) fn note_intent(&mut self) -> bool {
        if self.job.op == Op::Read || self.run.budget.is_over(self.run.now) {
            return false;
        }
        // With neither an ID nor `find`, only resuming the create can get anywhere.
        let can_act = self.record.id.is_some() || R::CAPABILITIES.has_find();
        if self.job.start == Start::Again && can_act {
            self.record.progress.begin(self.job.op);
        }
        self.has_store()
    }

    /// Only a create depends on this write: for its key, or for an ID that an earlier one failed
    /// to store.
    pub(super) async fn store_intent(&mut self) -> Outcome {
        let stored = self.persist(Write::Record).await;
        if self.job.op != Op::Create {
            return Ok(());
        }
        if stored.is_err() && self.job.start == Start::New {
            self.record.condition = Some(Condition::Gone);
        }
        stored
    }

    /// Brings the store up to date. An earlier failure outranks the store's.
    pub(super) async fn store_outcome(&mut self, outcome: Outcome) -> Outcome {
        let leaves_nothing = outcome.is_err() && self.job.is_adoption();
        if self.run.stored == Stored::Current || leaves_nothing {
            return outcome;
        }
        outcome.and(self.persist(Write::Record).await)
    }

    pub(super) fn persist(&mut self, write: Write) -> impl Future<Output = Outcome> {
        persist(&self.runner.store, self.record, write, &mut self.run)
    }

    /// Deals with the operations that never reach the API.
    #[inline]
    pub(super) fn write_in_place_of_calls(&self) -> Result<Option<Write>, Box<Cause>> {
        let refusal = match self.job.op {
            Op::Update if !R::CAPABILITIES.has_update() => Cause::Immutable,
            Op::Update if self.record.is_gone() => Cause::Gone,
            // Its ID may since have gone to someone else's object, so it is not used again.
            _ if self.record.is_gone() => return Ok(Some(Write::Forget)),
            Op::Delete if R::CAPABILITIES.retains() => {
                match self.run.budget.is_over(self.run.now) {
                    true => self.run.budget.cause(),
                    false => return Ok(Some(Write::Forget)),
                }
            }
            _ => return Ok(None),
        };
        Err(refusal.into())
    }
}

impl<R: Resource, S> Driver<'_, '_, R, S> {
    #[inline]
    pub(super) fn has_store(&self) -> bool {
        self.runner.store.is_some()
    }

    #[inline]
    pub(super) fn lend_state(&mut self, attempt: u32) {
        let slot = self.cx.slot_mut();
        slot.state = self.record.state.take();
        slot.attempt = attempt;
    }

    /// Returns whether the handler saved a state.
    #[inline]
    pub(super) fn reclaim_state(&mut self) -> bool {
        let slot = self.cx.slot_mut();
        // A create's reply may have given a newer one.
        if self.record.state.is_none() {
            self.record.state = slot.state.take();
        }
        let saved = std::mem::take(&mut slot.saved);
        if saved {
            self.run.stored = Stored::Outdated;
        }
        saved
    }
}

/// The operation's future may be dropped while a handler has the state.
impl<R: Resource, S> Drop for Driver<'_, '_, R, S> {
    #[inline]
    fn drop(&mut self) {
        self.reclaim_state();
    }
}
