//! What one run of a check knows.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crudline::{CancellationToken, Handler, Op, RequestKey, Resource};
use tokio::time::{Instant, sleep};

use super::blind_spot::BlindSpot;
use super::fault::{Fault, Injection, Site, Stage};
use super::host::Owner;
use super::ledger::Ledger;
use super::note::Note;
use super::problem::Problem;
use super::specs::Varied;
use super::trace::{Call, Mark, Trace};
use super::{Check, Report};

pub(super) struct Session<'a, R: Resource> {
    pub(super) check: Check<'a, R>,
    /// The value that the host has at present. A crash replaces it, if the check can build another.
    pub(super) resource: RefCell<Arc<R>>,
    pub(super) varied: Varied<'a, R::Spec>,
    pub(super) is_paused: bool,
    pub(super) began: Instant,
    pub(super) log: SharedLog<R>,
    pub(super) strangers: Vec<Owner<R>>,
    pub(super) learnt: Learnt,
    pub(super) report: Report,
}

/// What the runs without faults have shown.
#[derive(Default)]
pub(super) struct Learnt {
    pub(super) stages: Vec<LearntStage>,
    /// Two objects can have one spec.
    pub(super) allows_twins: bool,
    /// `import` takes an ID's text.
    pub(super) imports_ids: bool,
    /// The census goes on listing an object after `delete` has returned `Done`.
    pub(super) deleted_objects_linger: bool,
    /// The specs for which `settled` held before the update to them.
    pub(super) settled_early: BTreeSet<usize>,
    pub(super) has_done_update: bool,
    pub(super) can_compare_states: bool,
    pub(super) has_seen_failed_object: bool,
    /// The most objects that `find` has been tried among.
    pub(super) largest_crowd: usize,
    /// Objects appear that the check has nothing to do with.
    pub(super) server_is_shared: bool,
}

pub(super) struct LearntStage {
    pub(super) stage: Stage,
    pub(super) sites: Vec<Site>,
    pub(super) took: Duration,
}

/// Why a case ends early.
pub(super) enum Stop {
    Problem(Problem),
    /// A second create with this key has made, or would make, another object than `first`.
    Resent {
        key: RequestKey,
        first: String,
    },
    /// The runner takes a living object for gone, and wants to create another.
    Recreating,
    /// Objects have appeared that no reply accounts for.
    Strays,
    /// The case would pass a limit on objects.
    NoRoom,
    /// The case can't go on, and no handler is at fault.
    Note(Note),
}

impl From<Problem> for Stop {
    fn from(problem: Problem) -> Self {
        Self::Problem(problem)
    }
}

/// The part of a session that the spy shares.
pub(super) struct Log<R: Resource> {
    pub(super) ledger: Ledger<R::Id, R::State>,
    pub(super) trace: Trace,
    pub(super) stage: CurrentStage,
    pub(super) stop: Option<Stop>,
    /// Drops the runner's future, for a crash or a stop.
    pub(super) halt: CancellationToken,
    pub(super) cancel: CancellationToken,
    /// The case's fault, until it has fired.
    pub(super) armed: Option<Injection>,
    /// The keys that the trace may show.
    pub(super) keys: BTreeSet<RequestKey>,
    /// New objects that no reply accounts for, each with the handler that may have made it.
    pub(super) strays: Vec<(String, Handler)>,
    pub(super) last_write: Handler,
    /// The last plain function that panicked, with its message.
    pub(super) panic: Option<(Handler, String)>,
    /// The state that `finish` was last given.
    pub(super) unfinished_state: Option<R::State>,
    pub(super) create_gives_state: bool,
    /// The state in the last reply of `update`, if that was `Done`.
    pub(super) done_state: Option<R::State>,
    /// The longest that one call has taken.
    pub(super) slowest_create: Duration,
    pub(super) slowest_read: Duration,
    pub(super) notes: BTreeSet<Note>,
    pub(super) blind_spots: BTreeSet<BlindSpot>,
}

pub(super) struct CurrentStage {
    pub(super) stage: Stage,
    pub(super) began: Mark,
    pub(super) sites: Vec<Site>,
    /// The site that a further call of the same handler would belong to.
    pub(super) open_site: Option<Site>,
    pub(super) fired: Option<Fault>,
    /// The next call is to be refused as unauthenticated.
    pub(super) pretends_expiry: bool,
}

impl CurrentStage {
    fn new(stage: Stage, began: Mark) -> Self {
        Self {
            stage,
            began,
            sites: Vec::new(),
            open_site: None,
            fired: None,
            pretends_expiry: false,
        }
    }
}

impl<R: Resource> Log<R> {
    pub(super) fn begin(&mut self, stage: Stage) {
        self.stage = CurrentStage::new(stage, self.trace.mark());
        self.done_state = None;
    }

    /// The case's fault, if this is where it strikes.
    pub(super) fn fire_at(&mut self, site: Site) -> Option<Fault> {
        let here = (self.stage.stage, site);
        let injection = self
            .armed
            .take_if(|armed| (armed.stage, armed.site) == here)?;
        Some(*self.stage.fired.insert(injection.fault))
    }

    /// Ends the case. The first reason stands.
    pub(super) fn stop(&mut self, stop: impl Into<Stop>) {
        self.stop.get_or_insert(stop.into());
        self.halt.cancel();
    }
}

pub(super) struct SharedLog<R: Resource>(Mutex<Log<R>>);

impl<R: Resource> SharedLog<R> {
    pub(super) fn lock(&self) -> MutexGuard<'_, Log<R>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<'a, R: Resource> Session<'a, R> {
    pub(super) fn new(check: Check<'a, R>) -> Self {
        let log = Log {
            ledger: Ledger::new(),
            trace: Trace::default(),
            stage: CurrentStage::new(Stage::Create, Mark::default()),
            stop: None,
            halt: CancellationToken::new(),
            cancel: CancellationToken::new(),
            armed: None,
            keys: BTreeSet::new(),
            strays: Vec::new(),
            last_write: Handler::Create,
            panic: None,
            unfinished_state: None,
            create_gives_state: false,
            done_state: None,
            slowest_create: Duration::ZERO,
            slowest_read: Duration::ZERO,
            notes: BTreeSet::new(),
            blind_spots: BTreeSet::new(),
        };
        Self {
            resource: RefCell::new(Arc::clone(&check.resource)),
            varied: Varied::default(),
            check,
            is_paused: is_clock_paused(),
            began: Instant::now(),
            log: SharedLog(Mutex::new(log)),
            strangers: Vec::new(),
            learnt: Learnt::default(),
            report: Report::new(R::NAME),
        }
    }

    pub(super) fn log(&self) -> MutexGuard<'_, Log<R>> {
        self.log.lock()
    }

    pub(super) fn resource(&self) -> Arc<R> {
        Arc::clone(&self.resource.borrow())
    }

    pub(super) fn remark(&self, remark: impl Into<String>) {
        self.log().trace.remark(remark);
    }

    pub(super) fn note(&self, note: Note) {
        self.log().notes.insert(note);
    }

    pub(super) fn mark(&self) -> Mark {
        self.log().trace.mark()
    }

    pub(super) fn rewind(&self, to: Mark) {
        self.log().trace.rewind(to);
    }

    pub(super) fn stage(&self) -> Stage {
        self.log().stage.stage
    }

    /// The fault that has struck in this stage.
    pub(super) fn fired(&self) -> Option<Fault> {
        self.log().stage.fired
    }

    /// This stage's calls that have reached their handler.
    pub(super) fn calls(&self) -> Vec<Call> {
        let log = self.log();
        log.trace.calls_since(log.stage.began)
    }

    /// Whether creates are repeatable by nature, which the attribute writes as a key that is kept for ever.
    pub(super) fn is_keyless(&self) -> bool {
        const FIFTY_YEARS: Duration = Duration::from_secs(50 * 365 * 24 * 3600);
        R::CAPABILITIES.is_create_idempotent() && self.check.settings.key_lifetime() > FIFTY_YEARS
    }

    pub(super) fn consistency(&self) -> Duration {
        self.check.settings.consistency()
    }

    /// How far the census may be behind. A fake's is current.
    pub(super) fn census_lag(&self) -> Duration {
        if self.is_paused {
            Duration::ZERO
        } else {
            self.consistency()
        }
    }

    /// How long to wait for something that may never happen. Only on the real clock does that cost.
    pub(super) fn patience(&self, op: Op) -> Duration {
        if self.is_paused {
            self.check.settings.timeout(op).max(self.consistency())
        } else {
            self.consistency()
        }
    }

    /// How long the operation took without a fault, once that is known.
    pub(super) fn usual(&self, op: Op) -> Option<Duration> {
        let stages = self.learnt.stages.iter();
        let same_op = stages.filter(|learnt| learnt.stage.op() == op);
        same_op.map(|learnt| learnt.took).max()
    }

    /// On the real clock, an operation that never ends is given up well before a timeout of hours.
    pub(super) fn timeout(&self, op: Op) -> Duration {
        let declared = self.check.settings.timeout(op);
        match self.usual(op) {
            Some(usual) if !self.is_paused => {
                declared.min(Duration::from_secs(60) + 10 * usual + 4 * self.consistency())
            }
            _ => declared,
        }
    }

    /// Asks until the answer is yes, or `limit` has passed. Only the last try stays in the trace.
    pub(super) async fn eventually(
        &self,
        limit: Duration,
        mut holds: impl AsyncFnMut() -> Result<bool, Stop>,
    ) -> Result<bool, Stop> {
        let (began, mark) = (Instant::now(), self.mark());
        loop {
            let waited = began.elapsed();
            if holds().await? {
                return Ok(true);
            } else if waited >= limit {
                return Ok(false);
            }
            self.rewind(mark);
            sleep(pause_after(waited).min(limit - waited)).await;
        }
    }
}

/// How long to pause between the check's own polls.
pub(super) fn pause_after(waited: Duration) -> Duration {
    (waited / 4).clamp(Duration::from_millis(10), Duration::from_secs(15))
}

/// A paused clock stands still while the system's moves.
fn is_clock_paused() -> bool {
    let before = Instant::now();
    let real = std::time::Instant::now();
    while real.elapsed().is_zero() {
        std::hint::spin_loop();
    }
    Instant::now() == before
}
