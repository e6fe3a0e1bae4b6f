//! Liveness: once faults stop, `converge` reaches what is wanted or says why it can't.

use std::time::Duration;

use crudline::{FailureKind, Op};
use tokio::time::sleep;

use super::Host;
use crate::api::{Operations, Record};
use crate::cloud::{Health, Object};
use crate::runners::Action;

/// How often `converge` may fail on a quiet cloud: an overdue operation does once, and the host
/// may have to abandon a doubt and choose another name.
const TRIES: u32 = 5;

impl Host<'_> {
    pub async fn settle(&mut self) {
        let present = self.world.lock().dice.chance(0.7);
        let action = if present {
            Action::ConvergeToPresent
        } else {
            Action::ConvergeToAbsent
        };
        for op in Op::ALL {
            self.settings = self.settings.with_timeout(op, Duration::from_secs(1200));
        }
        // The first try meets whatever the rough weather has left under way.
        self.interrupted = None;
        self.run(action).await;
        for _ in 0..TRIES {
            self.await_quiet().await;
            match self
                .run(action)
                .await
                .and_then(Result::err)
                .map(|failure| failure.kind())
            {
                None => return self.check_reached(action).await,
                Some(FailureKind::ObjectFailed)
                    if present
                        && self
                            .truth()
                            .is_some_and(|(health, _)| health == Health::Failed) =>
                {
                    return;
                }
                Some(FailureKind::OutcomeUnknown) if !self.can_settle_doubt() => {
                    self.run(Action::Abandon).await;
                }
                Some(FailureKind::Conflict | FailureKind::OutcomeUnknown) => self.avoid_namesake(),
                Some(_) => {}
            }
        }
        let mut world = self.world.lock();
        world.check_if_consistent(false, "once faults stop, `converge` reaches what is wanted");
    }

    async fn await_quiet(&self) {
        // A write that lands late may start more work.
        let lag = self.world.lock().longest_lag();
        sleep(lag).await;
        let busy_for = {
            let world = self.world.lock();
            world.cloud.busy_until.saturating_sub(world.now())
        };
        sleep(busy_for + lag * 2).await;
    }

    /// The health and size of the record's object.
    fn truth(&self) -> Option<(Health, u32)> {
        let world = self.world.lock();
        let uid = world
            .cloud
            .holder(*self.record.as_ref().and_then(Record::id)?, world.now())?;
        world.cloud.objects[uid].at(world.now())
    }

    /// Whether the API has a search, or still remembers the record's key.
    fn can_settle_doubt(&self) -> bool {
        let world = self.world.lock();
        let remembers_key = world.now() < self.key_made_at + world.key_lifetime;
        // A resend gives the same operation, which may have expired with the ID in it.
        let resend_gives_id = world.api.capabilities.is_create_idempotent()
            && world.api.operations != Operations::WithoutId;
        world.api.can_be_searched() || (resend_gives_id && remembers_key)
    }

    fn avoid_namesake(&mut self) {
        let world = self.world.lock();
        let holder = world.cloud.holder(self.spec.name, world.now());
        if holder.is_some_and(|uid| {
            world.cloud.objects[uid].host() != Some(self.index)
                || self.is_abandoned(&world.cloud.objects[uid])
        }) {
            self.spec.name = 100 * self.index as u32 + 99;
        }
    }

    fn is_abandoned(&self, object: &Object) -> bool {
        object
            .key()
            .is_some_and(|key| self.abandoned.contains(&key))
    }

    async fn check_reached(&mut self, action: Action) {
        self.await_quiet().await;
        let wanted =
            (action == Action::ConvergeToPresent).then_some((Health::Ready, self.spec.size));
        let reached = self.truth() == wanted;
        self.world
            .lock()
            .check_if_consistent(reached, "what `converge` has reached stays so");
        self.run(action).await;
        let mut world = self.world.lock();
        let run = &world.runs[world.shelves[self.index].owner];
        let is_idle = run.writes == 0;
        world.check_if_consistent(is_idle, "converging again writes nothing");
    }
}
