//! The wait that follows a create or update: for its operation, and then for the object.

use crate::calls::Limit;
use crate::duration::Nanos;
use crate::failure::Cause;
use crate::life_cycle::Run;
use crate::life_cycle::primitives::{Look, Purpose, Reading};
use crate::{Condition, Phase, Resource};

/// How far to trust the reads that follow a write.
#[derive(Clone, Copy)]
pub struct Wait {
    /// A read that began earlier may show a failure from before the write.
    pub failure_counts_from: Nanos,
    /// A read that began earlier may show the object ready because the work has yet to start.
    pub ready_counts_from: Nanos,
    /// Whether to stop at an object that is idle and not as wanted.
    pub stops_if_idle: bool,
}

impl Wait {
    /// Every read counts.
    pub const PLAIN: Self = Self {
        failure_counts_from: Nanos::ZERO,
        ready_counts_from: Nanos::ZERO,
        stops_if_idle: false,
    };
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Settling {
    Settled,
    /// Only a wait that [stops if idle](Wait::stops_if_idle) ends so.
    Idle,
}

impl<R: Resource> Run<'_, R> {
    pub async fn await_effect(&mut self, mut wait: Wait) -> Result<Settling, Cause> {
        self.begin_wait().await?;
        if self.has_own_operation()
            && Box::pin(self.await_operation(wait.ready_counts_from)).await?
        {
            // The operation has shown itself, so its end is the end of the work.
            wait.ready_counts_from = Nanos::ZERO;
        }
        self.await_ready(wait).await
    }

    /// A write has been accepted, so what was seen before it no longer counts.
    pub async fn begin_wait(&mut self) -> Result<(), Cause> {
        self.calls.phase = match self.has_own_operation() {
            true => Phase::AwaitingOperation,
            false => Phase::Reading,
        };
        self.sightings.operation_missed = false;
        self.sightings.forget_reads();
        self.pause_if_asked().await
    }

    pub async fn await_ready(&mut self, mut wait: Wait) -> Result<Settling, Cause> {
        loop {
            let reading = self.await_sight(Purpose::Poll).await?;
            let began = self.calls.last_began;
            if reading != Reading::Ready {
                // The object shows that it is changing, so the next ready read is the end of that.
                wait.ready_counts_from = Nanos::ZERO;
            }
            match reading {
                Reading::Unsettled | Reading::Failed if wait.stops_if_idle => {
                    return Ok(Settling::Idle);
                }
                Reading::Failed if self.is_confirmed() && began >= wait.failure_counts_from => {
                    return Err(self.note_failed_object());
                }
                Reading::Ready if began < wait.ready_counts_from => {
                    self.pause_at_most(wait.ready_counts_from).await?
                }
                Reading::Ready if self.is_confirmed() => return Ok(Settling::Settled),
                Reading::Unsettled if self.sightings.compares_until.is_some() => {
                    self.pause_at_most(self.sightings.compares_until.unwrap_or(Nanos::ZERO))
                        .await?
                }
                _ => self.pause_after(reading).await?,
            }
        }
    }

    /// Reads until the object shows. It fails with `Gone` if its absence is established.
    pub async fn await_sight(&mut self, purpose: Purpose) -> Result<Reading, Cause> {
        loop {
            match self.look(purpose).await? {
                Look::Present(reading) => return Ok(reading),
                Look::Absent => return Err(Cause::Gone),
                Look::TooEarly => Box::pin(self.outwait_lag()).await?,
            };
        }
    }

    /// Waits for the next poll, but confirms a reading sooner rather than not at all.
    pub async fn pause_after(&mut self, reading: Reading) -> Result<(), Cause> {
        let (due, budget) = (self.poll_due(), &self.calls.budget);
        let is_unconfirmed = reading != Reading::Pending && !self.is_confirmed();
        if is_unconfirmed && (due >= budget.deadline || budget.has_expired_unattended()) {
            return self.pause_to_confirm().await;
        }
        self.pause_for_poll(due, Limit::Deadline).await
    }

    /// The write has ended in a failed object, so resuming must send it again.
    pub fn note_failed_object(&mut self) -> Cause {
        self.record.progress.withdraw_acceptance(self.job.goal.op());
        self.record.progress.provable = false;
        self.object_failure()
    }

    pub fn object_failure(&self) -> Cause {
        Cause::ObjectFailed(match self.record.condition() {
            Some(Condition::Failed(reason)) => reason.as_str().into(),
            _ => "".into(),
        })
    }

    /// When a write that is made now is sure to show, or the time of the last poll if that is sooner.
    pub fn end_of_lag(&self) -> Nanos {
        (self.calls.now() + self.settings().consistency).min(self.calls.budget.last_call_at)
    }
}
