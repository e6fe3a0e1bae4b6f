//! Calling a handler: once, or until it answers.

use std::pin::pin;

use super::call::{Args, Call};
use crate::calls::{Attempt, AttemptError, Limit, ask};
use crate::cx::{PreviousState, end_of_blocking_call, has_blocking_call};
use crate::failure::{CallError, Cause};
use crate::life_cycle::Run;
use crate::traffic::{Lane, Turn};
use crate::{Cx, Handler, Remarks, Resource};

impl<'a, R: Resource> Run<'a, R> {
    /// Calls a handler until it replies, or fails in a way that no retry would mend.
    pub fn retry<C: Call<R>>(&mut self, call: C) -> impl Future<Output = Result<C::Reply, Cause>> {
        self.retry_within(call, Limit::Deadline)
    }

    pub async fn retry_within<C: Call<R>>(
        &mut self,
        call: C,
        limit: Limit,
    ) -> Result<C::Reply, Cause> {
        loop {
            match self.attempt(call, limit).await? {
                Ok(reply) => return Ok(reply),
                Err(attempt_error) => self.back_off(attempt_error, limit).await?,
            }
        }
    }

    /// Waits until the call can be repeated, or fails if it can't.
    pub async fn back_off(
        &mut self,
        attempt_error: AttemptError,
        limit: Limit,
    ) -> Result<(), Cause> {
        let due = self.calls.retry_due(attempt_error)?;
        self.pause_until(due, limit).await
    }

    /// Calls a handler once. The outer error ends the operation, and the inner one is the call's.
    pub async fn attempt<C: Call<R>>(
        &mut self,
        call: C,
        limit: Limit,
    ) -> Result<Result<C::Reply, AttemptError>, Cause> {
        let turn = match self.try_turn(C::HANDLER, limit) {
            Some(turn) => turn,
            None => Box::pin(self.await_turn(C::HANDLER, limit)).await?,
        };
        Ok(self.attempt_in_turn(call, limit, turn).await)
    }

    /// Gives the turn if [`await_turn`](Self::await_turn) would have nothing to wait for.
    pub fn try_turn(&mut self, handler: Handler, limit: Limit) -> Option<Turn<'a>> {
        let is_barred = handler.writes()
            && (self.calls.budget.has_expired_unattended() || has_blocking_call(self.record.key()));
        if is_barred || !self.calls.may_call_now(limit) || self.is_write_due() {
            return None;
        }
        self.job.options.traffic.try_turn(self.lane(handler))
    }

    pub async fn await_turn(&mut self, handler: Handler, limit: Limit) -> Result<Turn<'a>, Cause> {
        if handler.writes() {
            self.outwait_blocking_call().await?;
        }
        self.prepare_to_call(limit).await?;
        if handler.writes() && self.calls.budget.has_expired_unattended() {
            return Err(Cause::TimedOut);
        }
        self.calls.turn(self.lane(handler), limit).await
    }

    fn lane(&self, handler: Handler) -> Lane {
        match handler.writes() {
            true => Lane::Write,
            false if self.in_flight.is_some() => Lane::BesideCreate,
            false => Lane::Read,
        }
    }

    /// A blocking write that was cut off runs on, and must not land after a later one.
    pub async fn outwait_blocking_call(&mut self) -> Result<(), Cause> {
        let key = self.record.key();
        if has_blocking_call(key) {
            self.keep_up().await?;
            self.calls
                .queue(Limit::Deadline, end_of_blocking_call(key))
                .await?;
        }
        Ok(())
    }

    /// What comes before any call: the store, the end of a `Retry-After`, and fresh credentials.
    pub(super) async fn prepare_to_call(&mut self, limit: Limit) -> Result<(), Cause> {
        let mut due = self.calls.now();
        loop {
            self.pause_until(due, limit).await?;
            if !self.calls.needs_renewal() {
                return Ok(());
            }
            let resource = self.job.resource;
            let renewal = async { resource.reauthenticate().await };
            due = Box::pin(self.calls.renew(limit, renewal)).await?;
        }
    }

    pub async fn attempt_in_turn<C: Call<R>>(
        &mut self,
        call: C,
        limit: Limit,
        turn: Turn<'_>,
    ) -> Result<C::Reply, AttemptError> {
        let attempt = self.calls.begin(C::HANDLER, limit);
        self.cx = Some(
            self.context_with_states(&attempt)
                .map_err(AttemptError::Panic)?,
        );
        let answer = {
            let (job, record, cx) = (self.job, &*self.record, self.cx.as_deref());
            let calling = pin!(cx.map(|cx| call.make(Args { job, record, cx })));
            self.calls.finish(&attempt, Some(turn), calling).await
        };
        self.hear_handlers();
        self.conclude_attempt(call, &attempt, answer)
    }

    pub(super) fn conclude_attempt<C: Call<R>>(
        &mut self,
        call: C,
        attempt: &Attempt,
        answer: Result<C::Reply, AttemptError>,
    ) -> Result<C::Reply, AttemptError> {
        let reply = answer.or_else(|attempt_error| {
            let reply = C::reply_in(attempt_error.class()).ok_or(attempt_error)?;
            self.calls.note_answer(C::HANDLER);
            let worked = C::HANDLER == Handler::Read;
            self.calls
                .budget
                .answered(C::HANDLER, attempt.began, worked);
            Ok(reply)
        })?;
        if call.ends_back_off() {
            self.calls.budget.forget_errors();
        }
        Ok(reply)
    }

    /// A context with no state.
    pub fn context(&self, attempt: &Attempt) -> Cx<R::State> {
        let mut cx = self.calls.cx(attempt);
        cx.uid.clone_from(&self.record.progress.uid);
        cx
    }

    /// The error is a panic in cloning a state.
    fn context_with_states(&self, attempt: &Attempt) -> Result<Box<Cx<R::State>>, CallError> {
        let mut cx = Box::new(self.context(attempt));
        ask(attempt.handler, || {
            cx.state.clone_from(&self.record.state);
            let takes_steps = matches!(attempt.handler, Handler::Update | Handler::Configure);
            cx.past = takes_steps.then(|| self.past());
        })?;
        Ok(cx)
    }

    fn past(&self) -> Box<PreviousState<R::State>> {
        let before = self.record.state_before().or(self.record.state());
        let of_spec = |(spec, before)| self.job.resource.unchanged_arguments(spec, before);
        Box::new(PreviousState {
            state: self.record.state_before.clone(),
            unchanged: self.job.spec.zip(before).map(of_spec).unwrap_or_default(),
        })
    }

    /// Takes in what handlers have told their `cx`, whether or not they have ended.
    pub fn hear_handlers(&mut self) {
        self.sightings.asked_again = false;
        if let Some(remarks) = self
            .in_flight
            .as_ref()
            .and_then(|create| create.cx.take_remarks())
        {
            self.hear(*remarks);
        }
        if let Some(remarks) = self.cx.take().and_then(|cx| cx.take_remarks()) {
            self.hear(*remarks);
        }
    }

    fn hear(&mut self, remarks: Remarks<R::State>) {
        self.sightings.asked_again = remarks.call_again;
        if let Some(saved) = self.calls.hear(remarks) {
            self.replace_state(saved, false);
            self.sightings.has_state_from_handler = true;
            self.mark_changed();
        }
    }
}
