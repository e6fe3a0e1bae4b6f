//! From a request key to an ID, without ever making two objects.

use super::{Budget, Fault, Notice};
use crate::duration::Nanos;
use crate::failure::{CallError, Cause};
use crate::{Capabilities, Class, Handler, Op, Phase};

pub(crate) enum Step {
    /// Start `create`. It stays in flight through the steps that follow, until it replies.
    Send {
        until: Nanos,
    },
    /// Drop the `create` in flight.
    Abandon(Option<Notice>),
    /// Call `find`, beside any `create` in flight.
    Look {
        until: Nanos,
    },
    Wait {
        until: Nanos,
    },
    Fail(Box<Cause>),
}

pub(crate) struct Identify {
    capabilities: Capabilities,
    /// When the `create` in flight was sent.
    in_flight: Option<Nanos>,
    /// When the last attempt that may have taken effect ended, unless `find` has ruled it out.
    suspect: Option<Nanos>,
    /// Whether any attempt may have taken effect. Unlike `suspect`, this never clears.
    doubted: bool,
    /// Why `create` may not be sent (again).
    barred: Option<Box<Cause>>,
    /// Look once before resending, although a resend would be safe.
    look_first: bool,
    in_grace: bool,
    next_call: Nanos,
    look_began: Nanos,
    pub(crate) sends: u32,
    pub(crate) phase: Phase,
}

impl Identify {
    /// With `in_doubt`, an earlier run may have sent the create. When that attempt ended is not
    /// known, so it counts as having ended just now.
    #[inline(always)]
    pub(crate) fn new(capabilities: Capabilities, op: Op, in_doubt: bool) -> Self {
        Self {
            capabilities,
            in_flight: None,
            suspect: in_doubt.then_some(Nanos::ZERO),
            doubted: in_doubt,
            barred: (op != Op::Create).then(|| Box::new(Cause::Unresolved)),
            look_first: false,
            in_grace: false,
            next_call: Nanos::ZERO,
            look_began: Nanos::ZERO,
            sends: 0,
            phase: if in_doubt {
                Phase::Finding
            } else {
                Phase::Sending
            },
        }
    }

    /// Whether a create may have taken effect.
    pub(crate) fn in_doubt(&self) -> bool {
        self.doubted || self.in_flight.is_some()
    }

    /// Whether `find` has shown that no attempt so far made an object.
    pub(crate) fn ruled_out(&self) -> bool {
        self.doubted && self.suspect.is_none() && self.in_flight.is_none()
    }

    #[inline(always)]
    pub(crate) fn next(&mut self, now: Nanos, budget: &mut Budget<'_>) -> Step {
        let can_look = self.suspect.is_some() && self.capabilities.has_find();
        if budget.is_over(now) {
            return self.next_in_grace(now, budget);
        }
        if let Some(sent) = self.in_flight {
            return self.next_in_flight(sent, now, budget);
        }
        let may_send = self.barred.is_none()
            && (self.suspect.is_none() || self.capabilities.is_create_idempotent());
        if !may_send && !can_look {
            return self.fail(Cause::Unresolved);
        }
        if now < self.next_call {
            let last_chance = if can_look {
                budget.end_of_grace()
            } else {
                budget.deadline
            };
            if budget.quiet_until >= last_chance {
                return self.fail(Cause::RetryAfterPassesDeadline);
            }
            return Step::Wait {
                until: self.next_call.min(budget.deadline),
            };
        }
        if can_look && (!may_send || self.look_first) {
            self.phase = Phase::Finding;
            return self.look(now, budget);
        }
        self.phase = Phase::Sending;
        self.in_flight = Some(now);
        self.sends = self.sends.saturating_add(1);
        Step::Send {
            until: (now + budget.attempt_limit()).min(budget.deadline),
        }
    }

    fn next_in_flight(&mut self, sent: Nanos, now: Nanos, budget: &mut Budget<'_>) -> Step {
        let overdue = sent + budget.attempt_limit();
        let wake = if now < overdue {
            overdue
        } else if self.capabilities.is_create_idempotent() {
            self.in_flight = None;
            self.suspect_since(now);
            self.next_call = budget.back_off(now);
            return Step::Abandon(budget.cut_off(sent, now));
        } else if !self.capabilities.has_find() {
            budget.deadline
        } else if now < self.next_call {
            self.next_call
        } else {
            return self.look(now, budget);
        };
        Step::Wait {
            until: wake.min(budget.deadline),
        }
    }

    /// Past the deadline or a cancel, only a reply or `find` may still give the ID. A resend could
    /// make the very object that is no longer wanted.
    fn next_in_grace(&mut self, now: Nanos, budget: &Budget<'_>) -> Step {
        let end = budget.end_of_grace();
        let can_look = self.capabilities.has_find()
            && (self.suspect.is_some() || self.in_flight.is_some())
            && budget.quiet_until < end;
        if now >= end || !(can_look || self.in_flight.is_some()) {
            return self.fail(budget.cause());
        }
        if !std::mem::replace(&mut self.in_grace, true) {
            self.next_call = budget.quiet_until;
        }
        match can_look {
            true if now >= self.next_call => self.look(now, budget),
            true => Step::Wait {
                until: self.next_call.min(end),
            },
            false => Step::Wait { until: end },
        }
    }

    fn look(&mut self, now: Nanos, budget: &Budget<'_>) -> Step {
        self.look_first = false;
        self.look_began = now;
        Step::Look {
            until: (now + budget.attempt_limit()).min(budget.end_of_grace()),
        }
    }

    #[cold]
    fn fail(&mut self, otherwise: Cause) -> Step {
        Step::Fail(self.take_refusal().unwrap_or_else(|| otherwise.into()))
    }

    /// An error that barred the resend explains more than whatever followed it.
    fn take_refusal(&mut self) -> Option<Box<Cause>> {
        self.barred
            .take_if(|cause| !matches!(**cause, Cause::Unresolved))
    }

    fn suspect_since(&mut self, now: Nanos) {
        self.doubted = true;
        self.suspect = Some(now);
    }

    /// The `create` in flight ended without an ID.
    pub(crate) fn send_failed(
        &mut self,
        fault: Fault,
        now: Nanos,
        budget: &mut Budget<'_>,
    ) -> Option<Notice> {
        self.in_flight = None;
        self.next_call = budget.quiet_until;
        let handler = Handler::Create;
        let error = match fault {
            Fault::Error(error) => error,
            Fault::Panic(error) => {
                self.suspect_since(now);
                self.barred = Some(Cause::Panicked(CallError { handler, error }).into());
                return None;
            }
            Fault::Interrupted => {
                self.suspect_since(now);
                return None;
            }
        };
        let class = budget.weigh(&error, now);
        let idempotent = self.capabilities.is_create_idempotent();
        let goes_on = match class {
            Class::Transient => true,
            Class::Ambiguous => idempotent || self.capabilities.has_find(),
            // The obstacle may be our own earlier attempt, still being processed.
            Class::Conflict => idempotent && self.doubted,
            _ => false,
        };
        let late_commit = class == Class::Conflict && self.doubted;
        if late_commit || matches!(class, Class::Ambiguous | Class::Unclassified) {
            self.suspect_since(now);
        }
        let call = CallError { handler, error };
        if !goes_on {
            self.next_call = budget.quiet_until;
            self.barred = Some(Cause::Error(call).into());
            return None;
        }
        self.look_first = late_commit;
        self.retry(call, now, budget)
    }

    /// `find` succeeded and matched nothing.
    pub(crate) fn found_nothing(&mut self, now: Nanos, budget: &mut Budget<'_>) {
        if self.in_grace {
            // Little time is left, so poll as in a wait that has just begun.
            self.next_call = now + budget.settings.poll_min;
        } else {
            let since = self.in_flight.or(self.suspect).unwrap_or(now);
            self.next_call = budget.poll_at(since, now);
        }
        if let (Some(ended), None) = (self.suspect, self.in_flight) {
            let conclusive_at = ended + budget.settings.consistency;
            if self.look_began >= conclusive_at {
                self.suspect = None;
            }
            self.next_call = self.next_call.min(conclusive_at);
        }
    }

    /// `find` gave no answer. `Err` ends the operation.
    pub(crate) fn look_failed(
        &mut self,
        fault: Fault,
        now: Nanos,
        budget: &mut Budget<'_>,
    ) -> Result<Option<Notice>, Box<Cause>> {
        let handler = Handler::Find;
        let cause = match fault {
            Fault::Interrupted => return Ok(budget.cut_off(self.look_began, now)),
            Fault::Panic(error) => Cause::Panicked(CallError { handler, error }),
            Fault::Error(error) => match budget.weigh(&error, now) {
                Class::Transient | Class::Ambiguous | Class::Conflict => {
                    return Ok(self.retry(CallError { handler, error }, now, budget));
                }
                _ => Cause::Error(CallError { handler, error }),
            },
        };
        // A reply or a safe resend can still give the ID without `find`.
        let can_resend = self.capabilities.is_create_idempotent() && self.barred.is_none();
        if self.in_flight.is_some() {
            self.next_call = Nanos::NEVER;
        } else if can_resend && !self.in_grace {
            self.next_call = budget.quiet_until;
        } else if let Some(barred) = self.take_refusal() {
            budget.last_error = cause.into_call_error();
            return Err(barred);
        } else {
            return Err(cause.into());
        }
        budget.last_error = cause.into_call_error();
        Ok(None)
    }

    fn retry(&mut self, call: CallError, now: Nanos, budget: &mut Budget<'_>) -> Option<Notice> {
        if self.in_grace {
            // A back-off that has grown long would sleep through the grace.
            budget.forget_errors();
        }
        self.next_call = budget.retry_at(call, now).max(budget.quiet_until);
        Some(Notice::Retry {
            wait: self.next_call - now,
        })
    }
}
