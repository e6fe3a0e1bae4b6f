//! What is left of a create once its object is ready: the steps that bring it to its spec, and
//! `finish`. An update or an adoption that finds a create unfinished does the same.

use crate::calls::{Limit, ask};
use crate::duration::Nanos;
use crate::failure::Cause;
use crate::life_cycle::primitives::Reading;
use crate::life_cycle::primitives::call::{Call, Configure, Finish, Update, UpdateReply};
use crate::life_cycle::shared::{AfterStep, Step};
use crate::life_cycle::{Goal, Run};
use crate::record::{Creation, Running};
use crate::resource::is_settled;
use crate::{Class, Condition, EventKind, Handler, Operation, Phase, Resource};

impl<R: Resource> Run<'_, R> {
    /// Waits for the create's operation, and then for the object to be ready.
    pub(super) async fn await_made(&mut self) -> Result<(), Cause> {
        self.begin_wait().await?;
        if self.has_own_operation() {
            Box::pin(self.await_operation(Nanos::ZERO)).await?;
        }
        self.await_ready().await.map(drop)
    }

    /// The object is ready. Does what is left of its create, and ends the operation.
    pub async fn complete(&mut self) -> Result<(), Cause> {
        if self.record.progress.is_creating() && self.has_follow_up() {
            Box::pin(self.follow_up()).await?;
        }
        if self.record.progress.is_reply_lost {
            self.refuse_lost_secret()?;
        }
        // A create that is finished on its own leaves an unfinished update as it is.
        let change = self.record.progress.change;
        if self.job.goal == Goal::Create && change.is_some() {
            let progress = &mut self.record.progress;
            let call_again = progress.call_again;
            progress.conclude();
            (progress.change, progress.call_again) = (change, call_again);
        } else {
            self.record.conclude();
        }
        if self.job.goal == Goal::Update {
            let (now, progress) = (self.moment(), &mut self.record.progress);
            (progress.changed, progress.state_may_lag) = (Some(now), false);
            let moved_to = self.locks.as_mut().and_then(|locks| locks.of_spec.take());
            progress.lock = moved_to.or(progress.lock.take());
        }
        Ok(())
    }

    /// Whatever depends on the object would otherwise get a null in place of the secret.
    fn refuse_lost_secret(&self) -> Result<(), Cause> {
        let missing = || self.job.resource.missing_secret(self.record.state()?);
        match ask(Handler::Settled, missing).map_err(Cause::Panicked)? {
            Some(name) => Err(Cause::SecretLost(name.into())),
            None => Ok(()),
        }
    }

    /// Whether the create has replied `Done`, and no read need show its object.
    pub(super) fn is_made_at_once(&mut self) -> Result<bool, Cause> {
        if !std::mem::take(&mut self.sightings.is_create_done) {
            return Ok(false);
        }
        let spec = (self.job.spec).filter(|_| self.is_create_of_this_spec(self.job.start));
        let compared = spec.zip(self.record.state());
        let settled =
            || compared.is_none_or(|(spec, state)| is_settled(self.job.resource, spec, state));
        self.sightings.last = match ask(Handler::Settled, settled).map_err(Cause::Panicked)? {
            true => Some(Reading::Ready),
            false => Some(Reading::Unsettled),
        };
        (self.record.condition, self.record.progress.sighted) = (Some(Condition::Ready), true);
        self.calls.emit(EventKind::Status(&Condition::Ready));
        // On an API that lags, a further call could miss the object until a read has shown it.
        Ok(!self.has_follow_up() || !self.settings().has_lag())
    }

    fn has_follow_up(&self) -> bool {
        self.record.progress.resent || self.needs_a_step() || R::CAPABILITIES.has_finish()
    }

    fn needs_a_step(&self) -> bool {
        let progress = &self.record.progress;
        let is_unconfigured = R::CAPABILITIES.has_configure() && !progress.is_configured();
        let is_unsettled =
            self.job.goal == Goal::Create && self.sightings.last == Some(Reading::Unsettled);
        // An earlier run's step has failed, or may not have been sent.
        let has_lost_step = self.record.state_before.is_some() && !progress.is_configured();
        let is_midway = (progress.call_again || has_lost_step) && progress.change.is_none();
        is_unconfigured || is_unsettled || is_midway
    }

    async fn follow_up(&mut self) -> Result<(), Cause> {
        self.record.progress.running = None;
        if self.record.progress.resent && R::CAPABILITIES.has_find() {
            self.recount().await?;
        }
        if self.needs_a_step() {
            self.bring_to_spec().await?;
            self.record.progress.running = None;
        }
        if R::CAPABILITIES.has_finish() {
            let seen = self.retry_while_ready(Finish, Phase::Finishing).await?;
            self.keep_state(seen);
        }
        Ok(())
    }

    /// Calls `configure` or, without one, `update`, until the new object is settled.
    async fn bring_to_spec(&mut self) -> Result<(), Cause> {
        let handler = match R::CAPABILITIES.has_configure() {
            true => Handler::Configure,
            false => Handler::Update,
        };
        let mut after_step = match self.record.progress.is_configured() {
            // An earlier run's step may still be at work.
            true => self.await_step(Step::after(None)).await,
            false => self.take_step(handler).await,
        };
        loop {
            if matches!(
                after_step,
                Ok(AfterStep::NextStep | AfterStep::Repeat) | Err(Cause::NotApplied)
            ) {
                // No step is at work, so resuming must send one.
                self.record.progress.creation = Some(Creation::Accepted);
            }
            match after_step? {
                AfterStep::Nothing => return Ok(()),
                next => self.begin_next_step(handler, next).await?,
            }
            after_step = self.take_step(handler).await;
        }
    }

    async fn take_step(&mut self, handler: Handler) -> Result<AfterStep, Cause> {
        // The first step may stop a machine. A later step needs the earlier state to know that it
        // must start the machine again, even after a crash.
        if self.record.state_before.is_none() {
            self.record.state_before = self.baseline();
            self.mark_seen();
        }
        if handler == Handler::Configure {
            let operation = self
                .retry_while_ready(Configure, Phase::Configuring)
                .await?;
            let step = self.note_step_of_create(operation);
            return self.await_step(step).await;
        }
        // An update under another name would move the object that this create is to make.
        if !R::CAPABILITIES.has_update() || self.is_renaming() {
            return self.await_settled_unaided().await;
        }
        self.calls.sends = 0;
        let step = match self.retry_while_ready(Update, Phase::Configuring).await? {
            UpdateReply::Accepted(receipt) => {
                let step = self.note_step_of_create(receipt.operation);
                self.note_renamed(receipt.id, receipt.seen);
                // The API may ignore the value for good. So give up once reads can no longer lag,
                // and don't wait until the deadline.
                Step {
                    gives_up_at: self.end_of_lag(),
                    ..step
                }
            }
            UpdateReply::Done(seen) => {
                let (step, is_settled) = (self.note_step_of_create(None), seen.settled);
                self.keep_state(seen);
                if let Some(after_step) = self.after_done(&step, is_settled) {
                    return Ok(after_step);
                }
                Step {
                    shows_by: Some(self.end_of_lag()),
                    ..step
                }
            }
        };
        self.await_step(step).await
    }

    fn note_step_of_create(&mut self, operation: Option<Operation>) -> Step<R::State> {
        let progress = &mut self.record.progress;
        progress.creation = Some(Creation::Configured);
        progress.running = operation.map(Running::create);
        progress.call_again = self.sightings.asked_again;
        self.calls.waiting_since = self.calls.now();
        Step::after(self.baseline())
    }

    /// No handler can change the object, but it may only be slow to show its spec.
    async fn await_settled_unaided(&mut self) -> Result<AfterStep, Cause> {
        let shows_by = self.end_of_lag();
        loop {
            self.pause_at_most(shows_by).await?;
            match self.await_ready().await? {
                Reading::Ready => return Ok(AfterStep::Nothing),
                _ if self.calls.last_began >= shows_by => return Err(Cause::NotApplied),
                _ => {}
            }
        }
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
            let attempt_error = match self.attempt(call, Limit::Deadline).await? {
                Ok(reply) => return Ok(reply),
                Err(attempt_error) => attempt_error,
            };
            let is_busy = attempt_error.class() == Class::Conflict && self.job.goal != Goal::Adopt;
            let due = self.calls.retry_due(attempt_error)?;
            if is_busy {
                self.calls.phase = Phase::Reading;
                let due = due.max(self.poll_due());
                self.pause_until(due, Limit::Deadline).await?;
                self.await_ready().await?;
            } else {
                self.pause_until(due, Limit::Deadline).await?;
            }
        }
    }
}
