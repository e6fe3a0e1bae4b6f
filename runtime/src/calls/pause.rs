//! The waits between calls: for the next poll, for a `Retry-After`, and for a turn.

use std::future::pending;
use std::pin::pin;

use super::{Calls, Limit};
use crate::duration::Nanos;
use crate::failure::Cause;
use crate::traffic::{Lane, Turn};

impl<'a> Calls<'a> {
    /// Waits until the next call is due, and until any `Retry-After` has passed.
    pub(crate) async fn pause(&mut self, due: Nanos, limit: Limit) -> Result<(), Cause> {
        while let Some(time) = self.wakes_at(due, limit)? {
            self.sleep_until(time).await;
        }
        Ok(())
    }

    /// Whether a call could be made at once, as far as time and credentials go.
    pub(crate) fn may_call_now(&self, limit: Limit) -> bool {
        let budget = &self.budget;
        !budget.is_stopped()
            && budget.now < budget.end(limit)
            && budget.quiet_until <= budget.now
            && !self.needs_renewal()
    }

    /// Gives `None` if the call can be made now.
    fn wakes_at(&self, due: Nanos, limit: Limit) -> Result<Option<Nanos>, Cause> {
        let budget = &self.budget;
        budget.check(limit)?;
        if budget.is_stopped() {
            return self.wakes_at_in_grace();
        }
        if budget.quiet_until >= budget.end(limit).max(budget.deadline) {
            return Err(Cause::RetryAfterPassesDeadline);
        }
        let (due, end) = (
            due.max(budget.quiet_until),
            budget.end(limit).min(budget.deadline),
        );
        Ok((budget.now < due).then(|| due.min(end)))
    }

    /// During `grace`, calls are only `poll_min` apart. A back-off that has grown long could
    /// otherwise outlast `grace`, and no call would be made.
    fn wakes_at_in_grace(&self) -> Result<Option<Nanos>, Cause> {
        let (budget, end) = (&self.budget, self.budget.end(Limit::Grace));
        if budget.quiet_until >= end {
            return Err(budget.cause());
        }
        let due = (self.last_began + self.options.settings.poll_min).max(budget.quiet_until);
        Ok((budget.now < due).then(|| due.min(end)))
    }

    /// Ends early at a cancel.
    pub(crate) fn sleep_until(&mut self, time: Nanos) -> impl Future {
        self.until(time, pending::<()>())
    }

    /// When the next poll is due, in a wait that usually lasts as long as `expected`.
    pub(crate) fn poll_due(&mut self, expected: Option<Nanos>) -> Nanos {
        let (began, budget) = (self.last_began, &mut self.budget);
        budget.allow_for_latency(budget.now - began);
        // A poll that was under way when the last one fell due may have looked too early.
        if began < budget.last_call_at && budget.last_call_at <= budget.now {
            return budget.now;
        }
        budget.poll_at(self.waiting_since, expected)
    }

    /// Waits until the client's [`Traffic`](crate::Traffic) lets one more call go.
    pub(crate) async fn turn(&mut self, lane: Lane, limit: Limit) -> Result<Turn<'a>, Cause> {
        self.queue(limit, self.options.traffic.turn(lane)).await
    }

    /// Awaits a lock, a turn or a batch. A failure then says how long the operation has queued.
    pub(crate) async fn queue<T>(
        &mut self,
        limit: Limit,
        place: impl Future<Output = T>,
    ) -> Result<T, Cause> {
        let mut place = pin!(place);
        self.is_queued = true;
        loop {
            self.budget.check(limit)?;
            // With a lock to wait for, there is no deadline yet.
            let end = self.budget.end(limit).min(Nanos::LONGEST);
            if let Some(place) = self.until(end, place.as_mut()).await {
                self.is_queued = false;
                return self.budget.check(limit).map(|()| place);
            }
        }
    }

    /// The operation no longer waits in the queue that it was in, if any.
    pub(crate) fn leave_queue(&mut self) {
        self.is_queued = false;
    }
}
