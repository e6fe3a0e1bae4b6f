//! Deletes what the check has made, and nothing else.
//!
//! It calls `delete` itself and goes by the census, so that it doesn't depend on a `read` that may
//! be the very thing at fault.

use std::time::Duration;

use crudline::{Class, Handler, Op, OperationStatus, Resource, Status};
use tokio::time::{Instant, sleep};

use super::ledger::{Fate, Maker, Object, UnansweredWrite};
use super::session::{Session, Stop, pause_after};

impl<R: Resource> Session<'_, R> {
    /// Learns the ID of each object that a write may have made, where there is a way to.
    pub(super) async fn resolve_unanswered_writes(&self) -> Result<(), Stop> {
        loop {
            let Some(write) = self.log().ledger.unanswered_writes.last().cloned() else {
                return Ok(());
            };
            let outcome = Box::pin(self.resolve(&write)).await;
            self.log()
                .ledger
                .unanswered_writes
                .retain(|other| !other.is(&write));
            outcome?;
        }
    }

    /// The spy enters whatever ID these calls show.
    async fn resolve(&self, write: &UnansweredWrite<R::Id>) -> Result<(), Stop> {
        let Maker { role, key, spec } = write.maker;
        let (prober, cx) = (self.prober(role, spec), self.context(Op::Create, key));
        let is_resolved = || {
            self.log()
                .ledger
                .find_unanswered(|other| other.is(write))
                .is_none()
        };
        if let Some(operation) = &write.operation {
            let has_ended = async || {
                let poll = async || prober.operation(operation, &cx).await;
                let status = self.call(Handler::Operation, poll).await?;
                let is_running = matches!(status, Ok((OperationStatus::Running, _)));
                Ok(!is_running || is_resolved())
            };
            self.eventually(self.timeout(Op::Create), has_ended).await?;
        }
        let has_object = self.log().ledger.made_with(key).is_some();
        if is_resolved() || (has_object && write.operation.is_some() && !write.is_rename) {
            return Ok(());
        }
        let has_shown = async || {
            match &write.chosen {
                _ if R::CAPABILITIES.has_find() && !write.is_rename => {
                    self.search(key, spec).await?;
                }
                _ if R::CAPABILITIES.has_unique_name() && !write.is_rename => {
                    self.search_by_name(key, spec).await?;
                }
                Some(chosen) if self.census().await?.contains(&chosen.to_string()) => {
                    self.log().ledger.claim(write, chosen);
                }
                Some(_) => {}
                None => return Ok(true),
            }
            Ok(is_resolved())
        };
        self.eventually(self.consistency(), has_shown).await?;
        Ok(())
    }

    /// Deletes the objects of these makers. What can't be deleted goes in the report.
    pub(super) async fn clean_up(&mut self, is_due: impl Fn(&Maker) -> bool) {
        let mark = self.mark();
        // Each try removes an unanswered write, also if it fails.
        while self.resolve_unanswered_writes().await.is_err() {}
        drop(self.census().await);
        while let Some(object) = self.next_due(&is_due) {
            let is_removed = self.remove(&object).await.unwrap_or(false);
            let census = self.census().await;
            let is_listed = !census.is_ok_and(|ids| !ids.contains(&object.name));
            let is_done = self.fate(&object) == Fate::DeleteDone;
            let lingers = is_listed && (is_done || !is_removed);
            self.log().ledger.forget(&object.name, lingers);
            if is_listed && !is_removed {
                self.report.left_behind.push(object.name);
            } else if R::CAPABILITIES.has_id() && !is_done {
                // The next case reads this name to see that it is free.
                let is_free = async || Ok(matches!(self.look_at(&object).await?, Status::Gone));
                drop(self.eventually(self.consistency(), is_free).await);
            }
        }
        if self.is_paused {
            sleep(self.consistency()).await;
        }
        self.rewind(mark);
    }

    fn next_due(&self, is_due: impl Fn(&Maker) -> bool) -> Option<Object<R::Id, R::State>> {
        let log = self.log();
        let mut objects = log.ledger.objects.iter();
        objects.find(|object| is_due(&object.maker)).cloned()
    }

    fn fate(&self, object: &Object<R::Id, R::State>) -> Fate {
        let mut log = self.log();
        (log.ledger.object(&object.name)).map_or(object.fate, |object| object.fate)
    }

    /// Returns whether the object is gone.
    async fn remove(&self, object: &Object<R::Id, R::State>) -> Result<bool, Stop> {
        let (began, mut was_listed) = (Instant::now(), object.was_listed);
        let has_hook = self.check.remove.is_some();
        let mut is_sent =
            !has_hook && matches!(object.fate, Fate::DeleteAccepted | Fate::DeleteDone);
        let mut refusals = 0;
        loop {
            let waited = began.elapsed();
            // If the census has failed, an accepted delete has to do.
            let exists = self.exists(object).await.unwrap_or(!is_sent);
            was_listed |= exists;
            let may_yet_show = !was_listed
                && !is_sent
                && object.fate == Fate::Alive
                && waited < self.patience(Op::Create);
            let lingers = !has_hook
                && self.fate(object) == Fate::DeleteDone
                && (self.learnt.deleted_objects_linger || waited >= self.patience(Op::Delete));
            if (!exists && !may_yet_show) || lingers {
                return Ok(true);
            } else if waited >= self.time_to_remove(refusals) {
                return Ok(false);
            }
            match &self.check.remove {
                Some(remove) if exists && !is_sent => match remove.call(&object.id, &()).await {
                    Ok(()) => is_sent = true,
                    Err(_) => return Ok(false),
                },
                None if !is_sent => match self.send_delete(object).await? {
                    Ok(()) => is_sent = true,
                    Err(Class::Fatal | Class::Unclassified | Class::Conflict) if exists => {
                        refusals += 1;
                        self.allow_delete(object, refusals).await?;
                    }
                    Err(_) => {}
                },
                _ => {}
            }
            sleep(pause_after(waited)).await;
        }
    }

    /// A refusal is waited out for as long as the object may be busy.
    fn time_to_remove(&self, refusals: u32) -> Duration {
        let work = [Op::Create, Op::Update].map(|op| self.usual(op).unwrap_or_default());
        let busy = 2 * (work[0] + work[1]);
        match refusals {
            1.. if !self.is_paused => busy + Duration::from_secs(60),
            _ => busy + self.timeout(Op::Delete),
        }
    }

    pub(super) async fn send_delete(
        &self,
        object: &Object<R::Id, R::State>,
    ) -> Result<Result<(), Class>, Stop> {
        let Maker { role, spec, .. } = object.maker;
        let (prober, cx) = (self.prober(role, spec), self.context_of(Op::Delete, object));
        let delete = prober.delete(&object.id, Some(self.spec(spec)), &cx);
        let outcome = self.call_once(Handler::Delete, Op::Delete, delete).await?;
        let class = outcome.map(drop).map_err(|error| error.class());
        if class == Err(Class::Unauthenticated) {
            // A read renews the credentials.
            self.look_at(object).await?;
        }
        Ok(class)
    }

    /// An earlier spec may forbid a delete, as deletion protection does. The last one allows it.
    async fn allow_delete(
        &self,
        object: &Object<R::Id, R::State>,
        refusals: u32,
    ) -> Result<(), Stop> {
        let last = self.check.specs.len() - 1;
        // The first refusal may only mean that the object is busy, and so may the update's.
        let is_time = refusals.is_power_of_two() && refusals > 1;
        if is_time && R::CAPABILITIES.has_update() && object.maker.spec < last {
            let prober = self.prober(object.maker.role, last);
            let cx = self.context_of(Op::Update, object);
            let update = prober.update(&object.id, self.spec(last), &cx);
            drop(self.call_once(Handler::Update, Op::Update, update).await?);
        }
        Ok(())
    }
}
