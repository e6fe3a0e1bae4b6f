//! The steps of a read that may share a call to `read_many`.

use std::pin::pin;

use super::driver::{Driver, Heard};
use super::guard::{ask, caught};
use crate::decide::{Call, Fault, Input};
use crate::duration::Nanos;
use crate::traffic::Boarded;
use crate::{Handler, Resource};

impl<R: Resource> Driver<'_, '_, R> {
    pub(super) fn reads_in_batch(&self) -> bool {
        R::CAPABILITIES.has_read_many()
            && self.options.settings.batch > 1
            && self.machine.is_polling_object()
            && !self.batch_failed
    }

    pub(super) async fn board(&mut self, until: Nanos) -> Option<Heard<R>> {
        let id = ask(Handler::Read, || self.machine.subject().cloned());
        let (Ok(Some(id)), Some(batches)) = (id, self.handlers.batches) else {
            self.batch_failed = true;
            return None;
        };
        let (slack, options) = (self.machine.slack().duration(), self.options);
        let boarding = batches.board(id, slack, options.settings.batch, &options.traffic);
        match self.clock.bound(until, pin!(boarding)).await? {
            Boarded::Alone(turn) => self.turn = Some(turn),
            Boarded::Together(seat) => self.seat = Some(seat),
        }
        Some(Input::Admitted)
    }

    /// With `None`, the machine asks for the same read again, which then goes to `read`.
    pub(super) async fn read_in_batch(&mut self, call: Call) -> Option<Heard<R>> {
        let (seat, resource) = (self.seat.take()?, self.handlers.resource);
        self.batch_failed = true;
        self.renewals = self.options.traffic.renewals();
        let reading = pin!(Some(seat.read(resource)));
        let reading = caught(self.span, reading);
        let answer = match self.clock.bound(call.until, pin!(reading)).await {
            None => Err(Fault::Interrupted),
            Some(reply) => {
                let reply = reply.ok().flatten()?;
                self.batch_failed = false;
                let (handlers, record) = (self.handlers, self.machine.record());
                (reply.map_err(Fault::Error))
                    .and_then(|status| handlers.status(status, call.compare, record))
            }
        };
        Some(Input::Answered(Handler::Read, answer))
    }
}
