//! The rules, by when they are checked, and what they remember of each run.

mod calls;
mod endings;
mod objects;

use std::time::Duration;

use crudline::{Handler, Op, RequestKey};

use crate::world::World;

pub use self::calls::{attempt_limit, on_call, on_error, on_retry_after, on_write};
pub use self::endings::{on_event, release_lock};
pub use self::objects::{check_accounts, check_success};

/// tokio's timers and a record's times each round up to a millisecond.
const ROUNDING: Duration = Duration::from_millis(2);

tokio::task_local! {
    /// The run on whose behalf a handler or the store is called.
    pub static RUN: usize;
}

/// One call of the runtime by a host.
#[derive(Default)]
pub struct Run {
    pub host: usize,
    pub cancel_at: Option<Duration>,
    /// The deadline that its first operation must keep.
    pub inherited: Option<Deadline>,
    /// The operation under way, or the last. `converge` runs several.
    pub operation: Option<Watched>,
    /// Its record is of a create that may have been sent, by this run or an earlier one.
    pub may_have_sent_create: bool,
    pub has_hung: bool,
    pub has_missed_operation: bool,
    /// A read has shown it a live object of its own.
    pub has_met_object: bool,
    /// The store has told it so.
    pub taken_over: bool,
    pub unanswered_writes: u32,
    /// Writes to the API or the store.
    pub writes: u32,
    /// The count in the last state that a handler saved, and for which record.
    pub saved: Option<(RequestKey, u32)>,
}

/// One operation, from its first event to its last.
pub struct Watched {
    op: Op,
    timeout: Duration,
    started_at: Duration,
    /// What its handlers were told.
    deadline: Option<Duration>,
    inherited: Option<Deadline>,
    holds_lock: bool,
    calls: u32,
    has_written: bool,
    has_met_error: bool,
    /// The end of the last `Retry-After`.
    quiet_until: Duration,
    long_quiet_until: Duration,
    cut_off: Vec<Handler>,
    idle_writes: u32,
    has_failed_for_good: bool,
}

/// The deadline of an operation that was interrupted.
#[derive(Debug, Clone, Copy)]
pub struct Deadline {
    op: Op,
    at: Duration,
    /// How far the wall clock had been set back when the operation ran.
    set_back: Duration,
    /// The last time that its record is sure to know of.
    known_until: Duration,
    /// The end of a `Retry-After` that its record keeps.
    quiet_until: Duration,
}

impl Run {
    /// Whether a gateway may answer this call with a 404. A second one for an operation would count
    /// as its end, which is a documented limit.
    pub fn admits_gateway(&mut self, handler: Handler) -> bool {
        handler != Handler::Operation || !std::mem::replace(&mut self.has_missed_operation, true)
    }

    /// The deadline that `converge` has to keep after this run. A record knows it by the time that
    /// something is sent, unless the store has lost a write.
    pub fn interrupted_deadline(
        &self,
        set_back: Duration,
        written_at: Duration,
    ) -> Option<Deadline> {
        let operation = self.operation.as_ref()?;
        let is_known = operation.has_written && self.unanswered_writes == 0;
        (is_known && !operation.has_failed_for_good).then_some(Deadline {
            op: operation.op,
            at: operation.deadline?,
            quiet_until: operation.long_quiet_until,
            set_back,
            known_until: written_at,
        })
    }
}

/// The latest that the run's operation can have had its turn, from which its deadline counts. One
/// that takes a lock, on its parent or its name, first stores what it intends.
fn latest_turn(world: &World, run: usize) -> Duration {
    let watched = world.runs[run].operation.as_ref().unwrap();
    match watched.op != Op::Read && (world.api.has_lock || world.api.capabilities.has_id()) {
        true if world.has_store => world
            .unlocked_at
            .max(watched.started_at + world.settings.grace()),
        true => world.unlocked_at.max(watched.started_at),
        false => watched.started_at,
    }
}

pub fn writes(handler: Handler) -> bool {
    matches!(
        handler,
        Handler::Create | Handler::Update | Handler::Delete | Handler::Configure
    )
}
