//! Waiting between calls.

use super::Reading;
use crate::calls::Limit;
use crate::duration::Nanos;
use crate::failure::Cause;
use crate::life_cycle::{Goal, Run};
use crate::{Phase, Resource};

impl<R: Resource> Run<'_, R> {
    /// Waits for the next poll.
    pub async fn pause(&mut self) -> Result<(), Cause> {
        self.pause_at_most(Nanos::NEVER).await
    }

    /// As [`pause`](Self::pause), but ends at `time` if that is still to come and is sooner.
    pub async fn pause_at_most(&mut self, time: Nanos) -> Result<(), Cause> {
        let mut due = self.poll_due();
        if self.calls.now() < time {
            due = due.min(time);
        }
        self.pause_for_poll(due, Limit::Deadline).await
    }

    /// Waits for a read that is to confirm the last.
    pub async fn pause_to_confirm(&mut self) -> Result<(), Cause> {
        let due = self.calls.now() + self.settings().poll_min;
        let due = self.calls.next_poll.take().unwrap_or(due);
        self.pause_until(due, Limit::Deadline).await
    }

    /// The first poll after a write is made at once, unless the reply asked for a wait.
    pub async fn pause_if_asked(&mut self) -> Result<(), Cause> {
        match self.calls.next_poll.take() {
            Some(due) => self.pause_for_poll(due, Limit::Deadline).await,
            None => Ok(()),
        }
    }

    /// Waits until a poll is due, or until the time that the last reply asked for.
    pub async fn pause_for_poll(&mut self, due: Nanos, limit: Limit) -> Result<(), Cause> {
        let is_early = self.calls.now() < due;
        if is_early && self.calls.budget.has_expired_unattended() {
            return Err(Cause::TimedOut);
        }
        let asked = self.calls.next_poll.take().filter(|_| is_early);
        self.pause_until(asked.unwrap_or(due), limit).await
    }

    pub async fn pause_until(&mut self, due: Nanos, limit: Limit) -> Result<(), Cause> {
        self.keep_up().await?;
        self.calls.pause(due, limit).await
    }

    pub fn poll_due(&mut self) -> Nanos {
        self.calls.poll_due(self.expected_wait())
    }

    /// How long the present wait usually lasts, if it is the one that `expect` is about.
    fn expected_wait(&self) -> Option<Nanos> {
        let usual = self.settings().expected[self.job.goal.op() as usize]?;
        let progress = &self.record.progress;
        let follows_write = (self.job.goal == Goal::Create || progress.is_accepted())
            && matches!(self.calls.phase, Phase::AwaitingOperation | Phase::Reading);
        let confirms = matches!(self.sightings.last, Some(Reading::Ready | Reading::Failed));
        let is_main_wait = follows_write && !confirms && !progress.is_configured();
        is_main_wait.then_some(usual - self.calls.budget.spent)
    }
}
