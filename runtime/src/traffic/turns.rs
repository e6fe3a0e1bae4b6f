//! Whose call goes next, when the pace or the declared concurrency holds calls back.
//!
//! No task hands out turns. The first in each lane watches the clock, on its own runtime.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::{Mutex as Queue, Notify};
use tokio::time::{Instant, timeout_at};

use super::pace::Pace;
use crate::{Class, Error};

/// Calls in one lane go in the order in which they came.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Lane {
    Write,
    Read,
    /// A look for the object of a create that is still in flight. It shares that create's place
    /// among the concurrent calls, or hung creates could keep out the calls that would end them.
    BesideCreate,
}

/// The order in which lanes get turns, skipping the empty ones. A write starts work that takes
/// time, so it goes first. But reads are never shut out, or finished work would time out unseen.
const ROTA: [Lane; 9] = {
    use Lane::{BesideCreate, Read, Write};
    [
        Write,
        Write,
        Write,
        Write,
        Write,
        Write,
        Write,
        BesideCreate,
        Read,
    ]
};
const END_OF_WRITES: usize = 7;

#[derive(Debug, Default)]
pub(super) struct Turns {
    state: Mutex<State>,
    lanes: [Queue<()>; 3],
    changed: Notify,
    operations: AtomicUsize,
}

#[derive(Debug, Default)]
struct State {
    pace: Pace,
    concurrency: Option<usize>,
    in_flight: usize,
    waiting: [usize; 3],
    /// The next place in the rota.
    place: usize,
}

/// Permission to make one call, which counts as in flight until this is dropped.
pub(crate) struct Turn<'a> {
    turns: &'a Turns,
    lane: Lane,
    outcome: Outcome,
}

#[derive(Clone, Copy)]
enum Outcome {
    Unknown,
    Served,
    Refused,
}

/// Counts as one of the client's operations until it is dropped.
pub(crate) struct Presence<'a>(&'a Turns);

struct Waiting<'a>(&'a Turns, Lane);

/// Whether the error tells the whole client to slow down. An overloaded server's 503 with
/// `Retry-After` means that as much as a 429 does.
pub(super) fn asks_for_less(error: &Error) -> bool {
    error.is_throttled() || (error.class() == Class::Transient && error.requested_wait().is_some())
}

impl Turns {
    pub(super) fn declare_gap(&self, gap: Duration) {
        self.change(|state| state.pace.declare(gap));
    }

    pub(super) fn declare_concurrency(&self, calls: usize) {
        self.change(|state| state.concurrency = Some(calls));
    }

    pub(super) fn enter(&self) -> Presence<'_> {
        self.operations.fetch_add(1, Relaxed);
        Presence(self)
    }

    pub(super) fn has_several_operations(&self) -> bool {
        self.operations.load(Relaxed) > 1
    }

    pub(super) fn try_take(&self, lane: Lane) -> Option<Turn<'_>> {
        let (mut state, now) = (self.state(), Instant::now());
        let is_free = state.next_place().is_none()
            && state.has_room(lane)
            && state.pace.next_call().is_none_or(|due| due <= now);
        is_free.then(|| self.admit(&mut state, lane, now, false))
    }

    pub(super) async fn take(&self, lane: Lane) -> Turn<'_> {
        if let Some(turn) = self.try_take(lane) {
            return turn;
        }
        self.state().waiting[lane as usize] += 1;
        let _waiting = Waiting(self, lane);
        let _first = self.lanes[lane as usize].lock().await;
        loop {
            let changed = self.changed.notified();
            match self.take_if_next(lane) {
                Ok(turn) => return turn,
                Err(Some(due)) => drop(timeout_at(due, changed).await),
                Err(None) => changed.await,
            }
        }
    }

    /// The error is when to ask again, if only the pace is in the way.
    fn take_if_next(&self, lane: Lane) -> Result<Turn<'_>, Option<Instant>> {
        let (mut state, now) = (self.state(), Instant::now());
        let place = state.next_place().filter(|&place| ROTA[place] == lane);
        match (place, state.pace.next_call()) {
            (None, _) => Err(None),
            (_, Some(due)) if now < due => Err(Some(due)),
            (Some(place), _) => {
                state.place = place + 1;
                Ok(self.admit(&mut state, lane, now, true))
            }
        }
    }

    fn admit(&self, state: &mut State, lane: Lane, now: Instant, waited: bool) -> Turn<'_> {
        state.pace.on_sent(now, waited);
        state.in_flight += usize::from(lane != Lane::BesideCreate);
        Turn {
            turns: self,
            lane,
            outcome: Outcome::Unknown,
        }
    }

    /// Makes a change, and has the first in each lane look again.
    fn change(&self, change: impl FnOnce(&mut State)) {
        let mut state = self.state();
        change(&mut state);
        let anyone_waits = state.waiting != [0; 3];
        drop(state);
        if anyone_waits {
            self.changed.notify_waiters();
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn has_room(&self, lane: Lane) -> bool {
        lane == Lane::BesideCreate || self.concurrency.is_none_or(|most| self.in_flight < most)
    }

    /// The next place in the rota whose lane has a call that could go.
    fn next_place(&self) -> Option<usize> {
        if self.waiting == [0; 3] {
            return None;
        }
        (self.place..ROTA.len())
            .chain(0..self.place)
            .find(|&place| self.waiting[ROTA[place] as usize] > 0 && self.has_room(ROTA[place]))
    }
}

impl Turn<'_> {
    /// The call has been answered, with this error if any.
    pub(crate) fn end(mut self, error: Option<&Error>) {
        self.outcome = match error {
            None => Outcome::Served,
            Some(error) if error.class() == Class::NotFound => Outcome::Served,
            // An operation on its own is slowed by its back-off, as its settings say.
            Some(error) if asks_for_less(error) && self.turns.has_several_operations() => {
                Outcome::Refused
            }
            Some(_) => Outcome::Unknown,
        };
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.turns.change(|state| {
            state.in_flight -= usize::from(self.lane != Lane::BesideCreate);
            match self.outcome {
                Outcome::Unknown => {}
                Outcome::Served => state.pace.on_served(),
                Outcome::Refused => {
                    state.pace.on_refused(Instant::now());
                    // Some APIs limit only writes. Reads go next, or refused writes would take most
                    // turns.
                    if self.lane == Lane::Write {
                        state.place = END_OF_WRITES;
                    }
                }
            }
        });
    }
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.0.change(|state| state.waiting[self.1 as usize] -= 1);
    }
}

impl Drop for Presence<'_> {
    fn drop(&mut self) {
        self.0.operations.fetch_sub(1, Relaxed);
    }
}
