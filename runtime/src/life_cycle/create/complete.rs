//! What is left of a create once its object is ready: `configure` and `finish`. An update or an
//! adoption that finds a create unfinished does the same.

use crate::calls::Limit;
use crate::failure::Cause;
use crate::life_cycle::primitives::call::{Call, Configure, Finish};
use crate::life_cycle::shared::Wait;
use crate::life_cycle::{Goal, Run};
use crate::record::{Creation, Running};
use crate::{Class, Phase, Resource};

impl<R: Resource> Run<'_, R> {
    /// Waits for the create's operation, and then for the object to be ready.
    pub(super) async fn await_made(&mut self) -> Result<(), Cause> {
        let progress = &self.record.progress;
        if progress.is_configured() && progress.created.is_some() {
            // The API may spell a value its own way, so a create doesn't insist for long.
            self.sightings.compares_until = Some(self.end_of_lag());
        }
        self.await_effect(Wait::PLAIN).await.map(drop)
    }

    /// The object is ready. Does what is left of its create, and ends the operation.
    pub async fn complete(&mut self) -> Result<(), Cause> {
        let capabilities = R::CAPABILITIES;
        let has_work =
            capabilities.has_find() || capabilities.has_configure() || capabilities.has_finish();
        if has_work && self.record.progress.is_creating() {
            Box::pin(self.follow_up()).await?;
        }
        let (now, progress) = (self.moment(), &mut self.record.progress);
        // A create that is finished on its own leaves an unfinished update as it is.
        let change = progress.change.filter(|_| self.job.goal == Goal::Create);
        progress.conclude();
        progress.change = change;
        if self.job.goal == Goal::Update {
            (progress.changed, progress.state_may_lag) = (Some(now), false);
            progress.lock = self.next_lock.take().or(progress.lock.take());
        }
        Ok(())
    }

    async fn follow_up(&mut self) -> Result<(), Cause> {
        self.record.progress.running = None;
        if self.record.progress.resent && R::CAPABILITIES.has_find() {
            self.recount().await?;
        }
        if R::CAPABILITIES.has_configure() && !self.record.progress.is_configured() {
            let operation = self
                .retry_while_ready(Configure, Phase::Configuring)
                .await?;
            self.record.progress.creation = Some(Creation::Configured);
            self.record.progress.running = operation.map(Running::create);
            self.calls.waiting_since = self.calls.now();
            self.await_made().await?;
            self.record.progress.running = None;
        }
        if R::CAPABILITIES.has_finish() {
            let seen = self.retry_while_ready(Finish, Phase::Finishing).await?;
            self.keep_state(seen);
        }
        Ok(())
    }

    /// As [`retry`](Self::retry), but a conflict means that the object is not ready after all, and
    /// may have failed meanwhile.
    async fn retry_while_ready<C: Call<R>>(
        &mut self,
        call: C,
        phase: Phase,
    ) -> Result<C::Reply, Cause> {
        loop {
            self.calls.phase = phase;
            let setback = match self.attempt(call, Limit::Deadline).await? {
                Ok(reply) => return Ok(reply),
                Err(setback) => setback,
            };
            let is_busy = setback.class() == Class::Conflict && self.job.goal != Goal::Adopt;
            let due = self.calls.retry_due(setback)?;
            if is_busy {
                self.calls.phase = Phase::Reading;
                let due = due.max(self.poll_due());
                self.pause_until(due, Limit::Deadline).await?;
                self.await_ready(Wait::PLAIN).await?;
            } else {
                self.pause_until(due, Limit::Deadline).await?;
            }
        }
    }
}
