//! Making an object, and never two.
//!
//! The hard part is [`identify`]: getting from a request key to an ID, when a reply may be lost.
//!
//! At the deadline or a cancel, a create with no ID gets `grace` to learn it. One that is in flight
//! spends that in `watch_unanswered_create`, and one that is in doubt in `search_in_grace`.

mod complete;
mod doubt;
mod identify;
mod in_flight;
mod search;
mod send;
mod unique_name;

use std::pin::pin;

pub(super) use self::doubt::Doubt;
pub(super) use self::identify::Identity;
pub(super) use self::in_flight::InFlightShared;
use self::in_flight::{InFlight, Raced};
use super::Run;
use crate::Resource;
use crate::calls::Limit;
use crate::failure::Cause;
use crate::record::Creation;

/// Which came first, for an object that was found before its create had replied.
#[derive(PartialEq, Eq)]
enum First {
    Reply,
    Readiness,
}

impl<'a, R: Resource> Run<'a, R> {
    pub(super) async fn create(&mut self) -> Result<(), Cause> {
        loop {
            let deletes = self.holders().endings();
            let first = match self.identify().await? {
                Identity::KnownWhileInFlight(create) => {
                    Box::pin(self.await_reply_or_readiness(*create)).await?
                }
                Identity::Known | Identity::OperationRunning => First::Reply,
            };
            if first == First::Reply {
                self.save_id().await?;
            }
            if self.may_have_been_deleted(deletes) {
                if !Box::pin(self.survives_delete()).await? {
                    continue;
                }
            } else if first == First::Reply && !self.is_made_at_once()? {
                self.await_made().await?;
            }
            return self.complete().await;
        }
    }

    /// Another record's delete of the same ID has overlapped this create. If it has removed the
    /// new object, the record goes back to before the create.
    async fn survives_delete(&mut self) -> Result<bool, Cause> {
        self.outwait_overlapping_delete().await?;
        match self.await_made().await {
            Err(Cause::Gone) => {
                self.forget_id(Creation::Unsent);
                (self.doubt, self.calls.sends) = (Doubt::Nothing, 0);
                Ok(false)
            }
            outcome => outcome.map(|()| true),
        }
    }

    /// Stores the ID before the first poll, so that a crash during the wait can't lose the object.
    async fn save_id(&mut self) -> Result<(), Cause> {
        self.calls.waiting_since = self.calls.now();
        self.save().await?;
        // A create that learnt its ID in `grace` ends here, in the phase that gave it.
        self.calls.budget.check(Limit::Deadline)
    }

    /// The reply may hold a secret, so it gets a while longer. After that the create stays in
    /// flight beside the polls, since dropping it could abort its work.
    async fn await_reply_or_readiness(
        &mut self,
        mut create: InFlight<'a, R>,
    ) -> Result<First, Cause> {
        let found_at = self.calls.now();
        let going_on = async {
            self.idle_until(|budget| budget.reply_limit(found_at))
                .await?;
            self.save_id().await?;
            self.await_made().await
        };
        let raced = create.beside(pin!(going_on)).await;
        let sent = self.drop_call(create);
        match raced {
            Raced::Finished(outcome) => outcome.map(|()| First::Readiness),
            Raced::Replied(answer) => self
                .accept_late_answer(&sent, answer)
                .map(|()| First::Reply),
        }
    }
}
