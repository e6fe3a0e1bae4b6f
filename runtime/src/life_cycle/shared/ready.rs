//! Waiting for the object to be ready.

use crate::calls::Limit;
use crate::duration::Nanos;
use crate::failure::Cause;
use crate::life_cycle::Run;
use crate::life_cycle::primitives::{Look, Purpose, Reading};
use crate::{Condition, Phase, Resource};

impl<R: Resource> Run<'_, R> {
    /// A write has been accepted, so what was seen before it no longer counts.
    pub async fn begin_wait(&mut self) -> Result<(), Cause> {
        self.calls.phase = match self.has_own_operation() {
            true => Phase::AwaitingOperation,
            false => Phase::Reading,
        };
        (
            self.sightings.operation_missed,
            self.sightings.operation_end,
        ) = (false, None);
        self.sightings.forget_reads();
        self.pause_if_asked().await
    }

    /// Polls until the object is ready, whether or not it is settled. It fails if the object does.
    pub async fn await_ready(&mut self) -> Result<Reading, Cause> {
        loop {
            match self.await_sight(Purpose::Poll).await? {
                Reading::Failed if self.is_failure_credible() => {
                    return Err(self.note_failed_object());
                }
                reading @ (Reading::Ready | Reading::Unsettled) if self.is_confirmed() => {
                    return Ok(reading);
                }
                reading => self.pause_after(reading).await?,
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

    /// Waits for the next poll. If a reading needs confirming and that poll would come after the
    /// deadline, waits only briefly.
    pub async fn pause_after(&mut self, reading: Reading) -> Result<(), Cause> {
        let (due, budget) = (self.poll_due(), &self.calls.budget);
        let could_end_wait = !matches!(reading, Reading::Pending | Reading::Unclear);
        let is_last_chance = due >= budget.deadline || budget.has_expired_unattended();
        if could_end_wait && is_last_chance && !self.is_confirmed() {
            return self.pause_to_confirm().await;
        }
        self.pause_for_poll(due, Limit::Deadline).await
    }

    /// Whether the failure that the last read showed is confirmed, and is not an older one.
    pub fn is_failure_credible(&self) -> bool {
        self.is_confirmed() && self.calls.last_began >= self.sightings.failure_counts_from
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

    /// Reads that begin from this time on are sure to show a write that the API has answered by now.
    pub fn end_of_lag(&self) -> Nanos {
        match self.settings().has_lag() {
            true => self.calls.now() + self.settings().consistency,
            false => Nanos::ZERO,
        }
    }
}
