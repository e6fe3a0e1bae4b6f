//! Cancels a visit's work once it is out of date, unless that would lose an ID.

use std::sync::Mutex;

use crudline::{CancellationToken, EventKind, Handler};

use crate::util::locked;

pub(super) struct Interruption {
    cancel: CancellationToken,
    /// Only a create's reply has the object's ID, and it may take longer than a cancel leaves it.
    is_untraceable: bool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    is_asked_for: bool,
    is_awaiting_id: bool,
}

impl Interruption {
    pub fn new(cancel: CancellationToken, is_untraceable: bool) -> Self {
        Self {
            cancel,
            is_untraceable,
            state: Mutex::default(),
        }
    }

    /// Cancels the work now or, if an untraceable create is in flight, when that call ends.
    pub fn ask(&self) {
        self.change(|state| state.is_asked_for = true);
    }

    /// Takes each event of the work, to know when a create is in flight.
    pub fn observe(&self, event: EventKind<'_>) {
        let is_in_flight = match event {
            // A handler sends these in the middle of its call.
            EventKind::Progress(_) | EventKind::Warning(_) => return,
            EventKind::Attempt { handler, .. } => handler == Handler::Create,
            _ => false,
        };
        self.change(|state| state.is_awaiting_id = is_in_flight && self.is_untraceable);
    }

    fn change(&self, change: impl FnOnce(&mut State)) {
        let mut state = locked(&self.state);
        change(&mut state);
        if state.is_asked_for && !state.is_awaiting_id {
            self.cancel.cancel();
        }
    }
}
