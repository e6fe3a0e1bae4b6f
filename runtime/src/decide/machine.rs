//! The machine's stages, how it starts, and how a stage becomes a step.

use std::fmt::Display;

use super::budget::Budget;
use super::create::Attempts;
use super::read::{Reading, Watch};
use super::saving::Saving;
use super::{Call, Found, Goal, Job, Premises, Start, Step, Time};
use crate::cx::Reported;
use crate::duration::Nanos;
use crate::failure::{CallError, Cause};
use crate::record::{Creation, Moment};
use crate::{Event, EventKind, Handler, Op, Phase, Record};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stage {
    /// The deadline has not started.
    Locking,
    Importing,
    /// Reading the ID that the spec chooses, which a create or rename needs to be free.
    CheckingName,
    /// There is no ID: send the create, or look for what an earlier attempt made.
    Creating,
    /// The create gave only an operation, which is polled for the ID.
    AwaitingId,
    /// The object was found while its create is in flight, whose reply may hold a secret.
    AwaitingReply {
        found_at: Nanos,
    },
    /// An update or delete waits for an operation that an earlier run left.
    EarlierOperation,
    /// One read before a delete, to learn whether the object has failed already.
    FirstLook,
    /// Reading before an update or delete, until the ID is seen to be our object's.
    CheckingIdentity,
    Sending,
    Operation,
    Reading,
    /// Asking `find` whether a resent create has made a second object.
    Recounting,
    Configuring,
    Finishing,
    /// One read, whatever comes of it, so that a failure leaves a current state.
    LastLook,
    /// Reading to learn whether a refused change had nothing left to do.
    Verifying,
    /// Only the last write to the store is left.
    Ended(Found),
}

/// Whether `reauthenticate` is due, or has had its chance.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Credentials {
    Trusted,
    Rejected { by: Handler, needs_own: bool },
    Borrowed(Handler),
    Renewed(Handler),
}

pub(crate) struct Machine<'a, Id, State> {
    pub(super) job: &'a Job<'a>,
    pub(super) record: &'a mut Record<Id, State>,
    /// The ID that the spec chooses, until it has been checked.
    pub(super) chosen_id: Option<Id>,
    pub(super) stage: Stage,
    /// Why the operation fails, unless the stage that is left proves otherwise.
    pub(super) failure: Option<Box<Cause>>,
    pub(super) budget: Budget<'a>,
    pub(super) attempts: Attempts,
    pub(super) watch: Watch,
    pub(super) saving: Option<Box<Saving>>,
    pub(super) credentials: Credentials,
    pub(super) calls: Calls,
    locks: Vec<String>,
    /// The spec's lock, which becomes the record's once an update has moved the object.
    pub(super) next_lock: Option<Box<str>>,
}

/// The calls of this run, and what a failure says of them.
pub(super) struct Calls {
    pub(super) due: Nanos,
    /// The wait that the last handler passed on from the server.
    pub(super) poll_after: Option<Nanos>,
    pub(super) has_turn: bool,
    pub(super) last_began: Nanos,
    /// When the last call is cut off if it has not answered.
    pub(super) cut_at: Nanos,
    /// Which attempt at the stage's call comes next.
    pub(super) attempt: u32,
    /// How often the create, update or delete itself was sent.
    pub(super) sends: u32,
    pub(super) total: u32,
    pub(super) phase: Phase,
    pub(super) queued: Nanos,
    /// What the operation had spent before this run, and when its time began to count here.
    pub(super) spent: Nanos,
    pub(super) started_at: Nanos,
    /// Boxed, since most operations have no remarks.
    pub(super) reported: Option<Box<Reported>>,
}

impl<'a, Id: Display + Clone, State> Machine<'a, Id, State> {
    pub(crate) fn new(
        job: &'a Job<'a>,
        record: &'a mut Record<Id, State>,
        premises: Result<Premises<Id>, CallError>,
        time: Time,
    ) -> Self {
        let mut machine = Self {
            job,
            saving: job.has_store.then(|| Saving::new(record)),
            record,
            chosen_id: None,
            stage: Stage::Locking,
            failure: None,
            budget: Budget::new(job.settings, job.goal.op(), job.seed),
            attempts: Attempts::NONE,
            watch: Watch::NEW,
            credentials: Credentials::Trusted,
            calls: Calls {
                due: Nanos::ZERO,
                poll_after: None,
                has_turn: false,
                last_began: Nanos::ZERO,
                cut_at: Nanos::ZERO,
                attempt: 1,
                sends: 0,
                total: 0,
                phase: Phase::Sending,
                queued: Nanos::ZERO,
                spent: Nanos::ZERO,
                started_at: Nanos::ZERO,
                reported: None,
            },
            locks: Vec::new(),
            next_lock: None,
        };
        machine.tick(time);
        machine.emit(EventKind::Started {
            timeout: job.settings.timeout(job.goal.op()),
        });
        machine.record.progress.allow_for_clock_step(job.epoch.0);
        machine.load_doubt();
        match premises {
            Ok(premises) => machine.prepare(premises),
            Err(panic) => machine.fail(Cause::Panicked(panic)),
        }
        machine
    }

    /// Ends what needs no call. Otherwise notes what is wanted, and which locks that takes.
    fn prepare(&mut self, premises: Premises<Id>) {
        let Job {
            goal, capabilities, ..
        } = *self.job;
        match goal {
            Goal::Update if !capabilities.has_update() => return self.fail(Cause::Immutable),
            Goal::Update if self.record.is_gone() => return self.fail(Cause::Gone),
            // Its ID may since have gone to someone else's object, so it is not used again.
            _ if self.record.is_gone() => return self.forget(),
            _ if self.budget.is_over() => return self.fail(Cause::Cancelled),
            Goal::Abandon => return self.forget(),
            Goal::Delete if capabilities.retains() => return self.forget(),
            _ => {}
        }
        self.chosen_id = premises
            .chosen_id
            .filter(|_| matches!(goal, Goal::Create | Goal::Update));
        let progress = &mut self.record.progress;
        progress.uid = progress.uid.take().or(premises.uid.map(Into::into));
        if !capabilities.has_operation() {
            progress.running = None;
        }
        if goal.op() != Op::Read {
            // An object that moves to another parent needs the locks of both.
            self.locks.extend(progress.lock.as_deref().map(Into::into));
            self.locks.extend(premises.lock.clone());
            // Otherwise two creates of one name could each take the other's object for its own.
            let name = self
                .chosen_id
                .as_ref()
                .map(|id| format!("{}\0{id}", self.job.resource));
            self.locks.extend(name);
            // One order for all, so that no two operations wait for each other.
            self.locks.sort();
            self.locks.dedup();
        }
        self.next_lock = premises.lock.map(Into::into);
        if self.next_lock.is_some() && (progress.lock.is_none() || self.record.id.is_none()) {
            progress.lock = self.next_lock.take();
        }
        self.note_intent(premises.differs);
        if self.locks.is_empty() {
            self.start();
        }
    }

    /// The operation's turn has come, and its deadline starts.
    pub(super) fn start(&mut self) {
        let (op, now, epoch) = (self.job.goal.op(), self.budget.now, self.job.epoch);
        let progress = &mut self.record.progress;
        if op != Op::Read {
            // A start in the future, from a clock that has stepped back, would extend the deadline.
            let present = epoch.moment(now);
            let began = progress.began.map_or(present, |began| began.min(present));
            (progress.began, self.calls.spent) = (Some(began), present.since(began));
        }
        if let Some(until) = progress
            .quiet_until
            .filter(|_| self.job.start != Start::Anew)
        {
            self.budget.quiet_until = epoch.after(until, Nanos::ZERO);
        }
        self.calls.started_at = now;
        self.budget.allow(match self.is_overdue() {
            true => self.job.settings.grace,
            false => self.job.settings.deadline(op) - self.calls.spent,
        });
        self.watch.since = now;
        match self.record.id {
            Some(_) => self.start_with_id(),
            None if self.job.goal == Goal::Adopt => self.enter(Stage::Importing),
            None => self.start_without_id(),
        }
    }

    /// The deadline passed while nobody ran the operation. It may have succeeded meanwhile, so it
    /// gets to look, but not to wait or write.
    pub(super) fn is_overdue(&self) -> bool {
        let spent = self.calls.spent;
        spent > Nanos::ZERO && spent >= self.job.settings.deadline(self.job.goal.op())
    }

    pub(crate) fn tick(&mut self, time: Time) {
        if self.calls.phase == Phase::Queued {
            self.calls.queued = self.calls.queued + (time.now - self.budget.now);
        }
        (self.budget.now, self.budget.cancelled_at) = (time.now, time.cancelled_at);
    }

    pub(crate) fn next(&mut self) -> Step {
        loop {
            if let Some(write) = self.next_write() {
                return write;
            }
            // `None` means that the stage or the record has changed, so both are looked at again.
            let step = match self.stage {
                Stage::Ended(found) => return Step::End(self.outcome(found)),
                Stage::Locking if !self.locks.is_empty() && !self.budget.is_over() => {
                    self.calls.phase = Phase::Queued;
                    Some(Step::Lock(std::mem::take(&mut self.locks)))
                }
                Stage::Creating => self.next_without_id(),
                Stage::AwaitingReply { found_at } => self.await_reply(found_at),
                _ => self.next_call(),
            };
            let waits_or_writes = match step {
                Some(Step::Wait { .. }) => !self.is_confirming(),
                Some(Step::Queue { handler, .. }) => handler.writes(),
                _ => false,
            };
            match step {
                Some(_) if waits_or_writes && self.is_overdue() => self.fail(Cause::TimedOut),
                Some(step) => return step,
                None => {}
            }
        }
    }

    fn next_call(&mut self) -> Option<Step> {
        let Budget {
            now,
            deadline,
            quiet_until,
            ..
        } = self.budget;
        let end = match self.stage {
            Stage::EarlierOperation => deadline - (deadline - self.calls.started_at) / 2,
            _ => deadline,
        };
        if self.budget.is_over() {
            self.fail(self.budget.cause());
        } else if now >= end {
            self.leave_operation();
        } else if now < quiet_until && (self.stage == Stage::LastLook || quiet_until >= deadline) {
            self.fail(Cause::RetryAfterPassesDeadline);
        } else if now < self.calls.due.max(quiet_until) {
            return Some(self.wait(self.calls.due.max(quiet_until).min(end)));
        } else {
            return Some(self.call(self.handler(), end));
        }
        None
    }

    fn handler(&self) -> Handler {
        match self.stage {
            Stage::Importing => Handler::Import,
            Stage::Sending if self.job.goal == Goal::Delete => Handler::Delete,
            Stage::Sending => Handler::Update,
            Stage::AwaitingId | Stage::EarlierOperation | Stage::Operation => Handler::Operation,
            Stage::Recounting => Handler::Find,
            Stage::Configuring => Handler::Configure,
            Stage::Finishing => Handler::Finish,
            _ => Handler::Read,
        }
    }

    pub(super) fn wait(&mut self, until: Nanos) -> Step {
        self.calls.has_turn = false;
        Step::Wait { until }
    }

    /// What must come before a call to this handler: fresh credentials, and then a turn.
    pub(super) fn before_call(&mut self, handler: Handler, end: Nanos) -> Option<Step> {
        if matches!(self.credentials, Credentials::Rejected { .. }) {
            return Some(self.call_now(Handler::Reauthenticate, end));
        }
        if self.calls.has_turn {
            return None;
        }
        self.calls.phase = Phase::Queued;
        Some(Step::Queue {
            handler,
            until: end,
        })
    }

    pub(super) fn call(&mut self, handler: Handler, end: Nanos) -> Step {
        self.before_call(handler, end)
            .unwrap_or_else(|| self.call_now(handler, end))
    }

    fn call_now(&mut self, handler: Handler, end: Nanos) -> Step {
        self.calls.last_began = self.budget.now;
        self.calls.cut_at = self.budget.cut_at(handler, end);
        let attempt = self.count_call(handler);
        Step::Call(Call {
            handler,
            attempt: if handler == Handler::Find {
                self.calls.sends.max(1)
            } else {
                attempt
            },
            until: self.calls.cut_at,
            compare: self.compares_with_spec(),
        })
    }

    /// Returns which attempt the call is.
    pub(super) fn count_call(&mut self, handler: Handler) -> u32 {
        let phase = match (self.stage, handler) {
            (Stage::Creating, Handler::Find | Handler::Read) if !self.is_create_in_flight() => {
                Phase::Finding
            }
            _ => self.phase(),
        };
        let calls = &mut self.calls;
        (calls.phase, calls.has_turn, calls.total) = (phase, false, calls.total.saturating_add(1));
        let number = match handler {
            Handler::Create | Handler::Update | Handler::Delete => {
                calls.sends = calls.sends.saturating_add(1);
                calls.sends
            }
            _ => calls.attempt,
        };
        self.emit(EventKind::Attempt { handler, number });
        number
    }

    /// The stage's first call is due at once.
    pub(super) fn enter(&mut self, stage: Stage) {
        self.stage = stage;
        (self.calls.due, self.calls.attempt) = (self.budget.now, 1);
        self.calls.phase = self.phase();
    }

    pub(super) fn phase(&self) -> Phase {
        match self.stage {
            Stage::Locking => Phase::Queued,
            Stage::CheckingName => Phase::CheckingName,
            Stage::Importing | Stage::Recounting => Phase::Finding,
            Stage::Creating | Stage::AwaitingReply { .. } | Stage::Sending => Phase::Sending,
            Stage::EarlierOperation => Phase::AwaitingEarlierOperation,
            Stage::AwaitingId | Stage::Operation => Phase::AwaitingOperation,
            Stage::FirstLook | Stage::CheckingIdentity | Stage::Reading => Phase::Reading,
            Stage::Configuring => Phase::Configuring,
            Stage::Finishing => Phase::Finishing,
            // These reads only explain what went before.
            Stage::LastLook | Stage::Verifying if self.record.operation().is_some() => {
                Phase::AwaitingOperation
            }
            Stage::LastLook | Stage::Verifying => match self.failure.as_deref() {
                Some(Cause::OperationFailed(_)) => Phase::AwaitingOperation,
                _ => Phase::Sending,
            },
            Stage::Ended(_) => self.calls.phase,
        }
    }

    /// Schedules the next poll of a wait.
    pub(super) fn poll(&mut self, stage: Stage) {
        self.enter(stage);
        let (since, expected) = (self.watch.since, self.expected());
        let (began, budget) = (self.calls.last_began, &mut self.budget);
        budget.allow_for_latency(budget.now - began);
        // A poll that was under way when the last one fell due may have looked too early.
        if !(began < budget.last_call_at && budget.last_call_at <= budget.now) {
            self.calls.due = budget.poll_at(since, expected);
        }
    }

    /// How long the present wait usually lasts, if it is the operation's main one.
    fn expected(&self) -> Option<Nanos> {
        let usual = self.job.settings.expected[self.op() as usize]?;
        let waits = matches!(
            self.stage,
            Stage::AwaitingId | Stage::Operation | Stage::Reading
        );
        let confirms = matches!(self.watch.last, Some(Reading::Ready | Reading::Failed));
        (waits && !confirms && !self.is_configured()).then_some(usual - self.calls.spent)
    }

    /// Whether the next call is a poll or refresh, as opposed to a read that decides on a write.
    pub(crate) fn is_polling_object(&self) -> bool {
        self.stage == Stage::Reading && !self.is_create_in_flight()
    }

    /// How long the poll that is due could wait with little harm.
    pub(crate) fn slack(&self) -> Nanos {
        let now = self.budget.now;
        ((now - self.calls.last_began) / 10).min(self.budget.last_call_at - now)
    }

    /// The present, in the form that a record stores.
    pub(super) fn moment(&self) -> Moment {
        self.job.epoch.moment(self.budget.now)
    }

    pub(super) fn is_configured(&self) -> bool {
        self.record.progress.creation == Some(Creation::Configured)
    }

    pub(super) fn emit(&self, kind: EventKind<'_>) {
        (self.job.report)(&Event {
            resource: self.job.resource,
            op: self.job.goal.op(),
            key: self.record.key(),
            id: self.record.id.as_ref().map(|id| id as _),
            elapsed: self.budget.now.duration(),
            kind,
        });
    }

    pub(crate) fn record(&self) -> &Record<Id, State> {
        self.record
    }

    pub(crate) fn op(&self) -> Op {
        self.job.goal.op()
    }

    pub(crate) fn deadline(&self) -> Nanos {
        self.budget.deadline
    }

    /// The ID that the next call is about.
    pub(crate) fn subject(&self) -> Option<&Id> {
        match self.stage {
            Stage::CheckingName => self.chosen_id.as_ref(),
            Stage::Creating => self.record.tentative_id(),
            _ if self.watch.reads_tentative_id => self.record.tentative_id(),
            _ => self.record.id(),
        }
    }
}
