use std::fmt::Display;

use crate::{Cx, Record};

/// A record whose state is lent to the handlers' context while they run, so that it is never
/// copied. It goes back on drop, and so also when the operation's future is dropped.
pub(super) struct Held<'r, Id, State> {
    pub(super) record: &'r mut Record<Id, State>,
    pub(super) cx: Cx<State>,
}

impl<Id, State> Held<'_, Id, State> {
    pub(super) fn lend(&mut self, attempt: u32) {
        let slot = self.cx.slot_mut();
        slot.state = self.record.state.take();
        slot.attempt = attempt;
    }

    /// Returns whether the handler saved a state.
    pub(super) fn reclaim(&mut self) -> bool {
        let slot = self.cx.slot_mut();
        if let Some(state) = slot.state.take() {
            self.record.state = Some(state);
        }
        std::mem::take(&mut slot.saved)
    }
}

impl<Id, State> Drop for Held<'_, Id, State> {
    fn drop(&mut self) {
        self.reclaim();
    }
}

pub(super) fn shown_id<Id: Display, State>(record: &Record<Id, State>) -> Option<&dyn Display> {
    record.id.as_ref().map(|id| id as _)
}
