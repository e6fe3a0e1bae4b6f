//! From a known ID to the goal: ready, changed, gone, or merely seen.

mod on_fault;
mod on_read;
mod on_reply;

use super::{Budget, Start};
use crate::duration::Nanos;
use crate::failure::Cause;
use crate::record::{Change, Moment, Progress};
use crate::{Capabilities, Condition, Handler, Op, Phase};

pub(crate) enum Step {
    Call { handler: Handler, until: Nanos },
    Sleep { until: Nanos },
    Succeed,
    Fail(Box<Cause>),
}

pub(crate) trait Clock {
    fn now(&self) -> Nanos;

    /// The present, in the form that a record stores.
    fn moment(&self) -> Moment;
}

/// What the machine reads and writes of a record.
pub(crate) struct Known<'a> {
    pub(crate) progress: &'a mut Progress,
    pub(crate) condition: &'a mut Option<Condition>,
    /// Most operations end on a reply whose time nobody needs, so the clock is read on demand.
    pub(crate) clock: &'a dyn Clock,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    EarlierOperation,
    Send,
    Operation,
    Object,
    Finish,
    /// One read, whatever comes of it, so that a failure leaves a current state.
    LastLook,
    Ended,
}

/// A reading that ends the wait once enough reads in a row agree on it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Verdict {
    Ready,
    Failed,
    Gone,
}

pub(crate) struct Converge {
    capabilities: Capabilities,
    adopting: bool,
    stage: Stage,
    /// The operation has failed, and only the last look remains.
    failure: Option<Box<Cause>>,
    next_call: Nanos,
    call_began: Nanos,
    waiting_since: Nanos,
    /// Reads begun earlier may miss a new object.
    absence_credible_at: Nanos,
    /// Reads begun earlier may still show the failure that an update is repairing.
    failure_credible_at: Nanos,
    verdict: Option<Verdict>,
    agreeing_reads: u32,
    looked_before_deadline: bool,
    /// The running operation's last poll gave an unproven not-found.
    operation_missed: bool,
    /// An earlier operation failed, and so may have broken the object since it was last read.
    earlier_failed: bool,
    /// A handler saved a state and then failed.
    saved_state: bool,
    /// Which attempt the next call is.
    pub(crate) attempt: u32,
    pub(crate) phase: Phase,
    /// The last read found nothing.
    pub(crate) missing: bool,
    /// The last read was ready, but not settled.
    pub(crate) unmatched: bool,
}

impl Converge {
    /// `age` is the time since the object appeared, if the record knows it.
    #[inline]
    pub(crate) fn new(
        capabilities: Capabilities,
        progress: &mut Progress,
        start: Start,
        age: Option<Nanos>,
        now: Nanos,
        budget: &Budget<'_>,
    ) -> Self {
        if !capabilities.has_operation() {
            progress.running = None;
        }
        let accepted = matches!(
            progress.change,
            Some(Change::UpdateAccepted | Change::DeleteAccepted)
        );
        let stage = match budget.op {
            Op::Update | Op::Delete if !(start == Start::Resume && accepted) => {
                match progress.running {
                    Some(_) => Stage::EarlierOperation,
                    None => Stage::Send,
                }
            }
            op if progress.is_running(op) => Stage::Operation,
            _ => Stage::Object,
        };
        let invisible_for = age.map(|age| budget.settings.consistency - age);
        let mut machine = Self {
            capabilities,
            adopting: budget.op == Op::Read && start == Start::New,
            stage,
            failure: None,
            next_call: now,
            call_began: now,
            waiting_since: now,
            absence_credible_at: now + invisible_for.unwrap_or(Nanos::ZERO),
            failure_credible_at: match budget.op {
                // It is being resumed, or `accepted` will know better.
                Op::Update => now + budget.settings.consistency,
                _ => now,
            },
            verdict: None,
            agreeing_reads: 0,
            looked_before_deadline: false,
            operation_missed: false,
            earlier_failed: false,
            saved_state: false,
            attempt: 1,
            phase: Phase::Reading,
            missing: false,
            unmatched: false,
        };
        machine.enter(stage);
        machine
    }

    #[inline]
    pub(crate) fn has_succeeded(&self) -> bool {
        self.has_ended() && self.failure.is_none()
    }

    #[inline]
    pub(crate) fn has_ended(&self) -> bool {
        self.stage == Stage::Ended
    }

    #[inline(always)]
    pub(crate) fn next(&mut self, now: Nanos, budget: &mut Budget<'_>) -> Step {
        if self.stage == Stage::Ended {
            return self.failure.take().map_or(Step::Succeed, Step::Fail);
        }
        if budget.is_over(now) {
            return Step::Fail(self.failure.take().unwrap_or_else(|| budget.cause().into()));
        }
        let mut end = budget.deadline;
        if self.stage == Stage::EarlierOperation {
            if now < end / 2 {
                end = end / 2;
            } else {
                budget.forget_errors();
                self.enter(Stage::Send);
                self.next_call = now;
            }
        }
        if now < budget.quiet_until {
            if self.failure.is_some() || budget.quiet_until >= budget.deadline {
                let throttled = || Cause::RetryAfterPassesDeadline.into();
                return Step::Fail(self.failure.take().unwrap_or_else(throttled));
            }
            self.next_call = self.next_call.max(budget.quiet_until);
        }
        if now < self.next_call {
            return Step::Sleep {
                until: self.next_call.min(end),
            };
        }
        let handler = match self.stage {
            Stage::Send if budget.op == Op::Delete => Handler::Delete,
            Stage::Send => Handler::Update,
            Stage::EarlierOperation | Stage::Operation => Handler::Operation,
            Stage::Finish => Handler::Finish,
            Stage::Object | Stage::LastLook | Stage::Ended => Handler::Read,
        };
        self.call_began = now;
        Step::Call {
            handler,
            until: (now + budget.attempt_limit()).min(end),
        }
    }

    #[inline]
    fn enter(&mut self, stage: Stage) {
        self.stage = stage;
        self.attempt = 1;
        self.phase = match stage {
            Stage::EarlierOperation => Phase::AwaitingEarlierOperation,
            Stage::Send => Phase::Sending,
            Stage::Operation => Phase::AwaitingOperation,
            Stage::Object => Phase::Reading,
            Stage::Finish => Phase::Finishing,
            Stage::LastLook | Stage::Ended => self.phase,
        };
    }

    fn poll(&mut self, stage: Stage, now: Nanos, budget: &mut Budget<'_>) {
        self.enter(stage);
        budget.allow_for_latency(now - self.call_began);
        // A poll that was under way when the last one fell due may have looked too early.
        let last_is_due = self.call_began < budget.last_call_at && budget.last_call_at <= now;
        self.next_call = if last_is_due {
            now
        } else {
            budget.poll_at(self.waiting_since, now)
        };
    }

    fn fail(&mut self, cause: Cause, after: Stage) {
        self.failure = Some(cause.into());
        self.enter(after);
    }

    #[inline]
    fn succeed(&mut self, progress: &mut Progress) {
        progress.conclude();
        self.enter(Stage::Ended);
    }
}
