//! What the API does with each request that reaches it.

use std::time::Duration;

use crudline::{Accepted, Deleted, Error, Operation, OperationStatus, RequestKey, Status, Updated};

use crate::api::{Id, Operations, Spec, State};
use crate::cloud::{self, Health, Object, Origin, Step};
use crate::world::{Weather, World};

/// Longer than any timeout.
const STALL: Duration = Duration::from_secs(2500);

/// The object that a write is for.
#[derive(Clone, Copy)]
pub struct Target {
    pub id: Id,
    pub uid: Option<usize>,
    pub saves: u32,
}

struct Work {
    ends_at: Duration,
    fails: bool,
    operation: Option<usize>,
}

fn handle(operation: Option<usize>) -> Option<Operation> {
    operation.map(|index| Operation::new(index.to_string()))
}

pub const ALL_BITS: u32 = u32::MAX;

/// The first bit of the size that is not as wanted, or all of them if there is none.
pub fn next_bits(size: u32, wanted: u32) -> u32 {
    1_u32
        .checked_shl((size ^ wanted).trailing_zeros())
        .unwrap_or(ALL_BITS)
}

fn not_found() -> Error {
    Error::not_found("404")
}

impl World {
    fn begin_work(&mut self) -> Work {
        let began_at = self.now();
        let longest = match self.weather {
            Weather::Rough(_) => 300.0,
            Weather::OneHang | Weather::Calm => 2.0,
        };
        let length = if self.mishap(0.03) {
            STALL
        } else {
            self.dice.between(0.01, longest)
        };
        let (ends_at, fails) = (began_at + length, self.mishap(0.1));
        self.cloud.keep_busy(ends_at);
        let kept_for = if self.mishap(0.5) {
            self.dice.between(0.001, 1000.0)
        } else {
            STALL
        };
        let operation = (self.api.operations != Operations::None).then(|| {
            self.cloud.operations.push(cloud::Operation {
                began_at,
                ends_at,
                fails,
                asks_for_retry: false,
                expires_at: ends_at + kept_for,
                gives: None,
            });
            self.cloud.operations.len() - 1
        });
        self.note(format_args!("    work until {ends_at:?}, fails: {fails}"));
        Work {
            ends_at,
            fails,
            operation,
        }
    }

    fn state(&self, uid: usize, time: Duration, saves: u32) -> Option<(Health, State)> {
        let object = &self.cloud.objects[uid];
        let ((health, size), id) = (object.at(time)?, object.id_at(time)?);
        Some((
            health,
            State {
                uid,
                id,
                size,
                saves,
            },
        ))
    }

    /// The reply to a create or rename.
    fn accepted(&self, uid: usize, operation: Option<usize>, saves: u32) -> Accepted<Id, State> {
        let reply = match (handle(operation), self.api.operations) {
            (Some(operation), Operations::WithoutId) => return Accepted::without_id(operation),
            (operation, _) => Accepted::new(self.cloud.objects[uid].id()).with_operation(operation),
        };
        match self.state(uid, self.now(), saves) {
            Some((_, state)) if self.api.replies_with_state => reply.with_state(state),
            _ => reply,
        }
    }

    /// Whether an idempotent create that was sent then is matched with this object.
    fn remembers_key(&self, object: &Object, sent_at: Duration) -> bool {
        // A record can't know of time that the wall clock has hidden.
        self.api.capabilities.is_create_idempotent()
            && sent_at <= object.committed_at + self.key_lifetime + self.set_back
    }

    pub fn create(
        &mut self,
        host: usize,
        key: RequestKey,
        spec: Spec,
        sent_at: Duration,
    ) -> Result<Accepted<Id, State>, Error> {
        let (now, chooses_id) = (self.now(), self.api.capabilities.has_id());
        // The update that follows gets only `consistency`, so it may fail even on a sound API.
        let ignores_size = self.api.create_ignores_size && self.weather != Weather::OneHang;
        let size = if ignores_size { 0 } else { spec.size };
        let spec = Spec { size, ..spec };
        let repeats =
            |object: &Object| object.key() == Some(key) && self.remembers_key(object, sent_at);
        if let Some(uid) = self.cloud.objects.iter().rposition(repeats) {
            let earlier = &self.cloud.objects[uid];
            return match sent_at < earlier.committed_at {
                true => Err(Error::conflict("that key is being processed")),
                false => Ok(self.accepted(uid, earlier.operation, 0)),
            };
        }
        let id = if chooses_id {
            spec.name
        } else {
            self.cloud.fresh_id()
        };
        if self.cloud.holder(id, now).is_some() {
            return Err(Error::conflict("the name is taken"));
        }
        let mut object = Object::new(
            Origin::Created { host, key },
            id,
            spec,
            Health::Pending,
            now,
        );
        object.last_write_sent_at = sent_at;
        if chooses_id && self.mishap(0.05) {
            self.count("a refusal leaves an object");
            object.history = vec![(now, Health::Failed, spec.size)];
            self.cloud.add(object);
            self.cloud.caught_up.insert(id, now);
            return Err(Error::fatal("it broke half-way"));
        }
        if self.api.create_is_done_at_once {
            self.count("a create is done at once");
            object.history = vec![(now, Health::Ready, spec.size)];
            let (uid, saves) = (self.cloud.add(object), 0);
            return Ok(Accepted::done(
                id,
                State {
                    uid,
                    id,
                    size,
                    saves,
                },
            ));
        }
        let Work {
            ends_at,
            fails,
            operation,
        } = self.begin_work();
        let outcome = if fails { Health::Failed } else { Health::Ready };
        object.history.push((ends_at, outcome, spec.size));
        object.operation = operation;
        if let Some(operation) = operation {
            // A search gives no operation, so an API that has one must show objects from the start.
            if !self.api.can_be_searched() && self.dice.chance(0.3) {
                object.visible_at = ends_at;
            }
            if self.api.operations == Operations::WithoutId {
                if fails && self.dice.chance(0.5) {
                    object.gone_at = ends_at;
                } else {
                    self.cloud.operations[operation].gives =
                        Some((self.dice.pick(&[now, ends_at]), id));
                }
            }
        }
        let uid = self.cloud.add(object);
        Ok(self.accepted(uid, operation, 0))
    }

    pub fn read(&mut self, id: Id, saves: u32, time: Duration) -> Status<State> {
        let now = self.now();
        let time = self.cloud.shown_for(id, time);
        match self
            .cloud
            .holder(id, time)
            .and_then(|uid| self.state(uid, time, saves))
        {
            Some((Health::Pending, state)) => Status::Pending(state),
            Some((Health::Ready, state)) => Status::Ready(state),
            Some((Health::Failed, state)) => Status::Failed(state, "it broke".into()),
            None => {
                // Once a name has rightly read as free, its last holder doesn't show again.
                if self.api.capabilities.has_id() && self.cloud.holder(id, now).is_none() {
                    self.cloud.caught_up.insert(id, now);
                }
                Status::Gone
            }
        }
    }

    pub fn find(&self, key: RequestKey, time: Duration) -> Vec<Id> {
        let made = self
            .cloud
            .objects
            .iter()
            .filter(|object| object.key() == Some(key));
        let shown = made.filter_map(|object| {
            let time = self.cloud.shown_for(object.id(), time);
            object.at(time).and(object.id_at(time))
        });
        shown.collect()
    }

    pub fn poll(
        &self,
        operation: usize,
        time: Duration,
    ) -> Result<(OperationStatus, Option<Id>), Error> {
        self.cloud.operations[operation]
            .at(time)
            .ok_or_else(not_found)
    }

    /// The object that a write reaches. Writes to one object keep their order.
    fn reach(&mut self, target: Target, sent_at: Duration) -> Result<usize, Error> {
        let uid = self
            .cloud
            .holder(target.id, self.now())
            .ok_or_else(not_found)?;
        if self.api.checks_uid && target.uid.is_some_and(|expected| expected != uid) {
            return Err(Error::conflict("another uid"));
        }
        let object = &mut self.cloud.objects[uid];
        if sent_at < object.last_write_sent_at {
            return Err(Error::conflict("a later write has overtaken this one"));
        }
        let is_ours = object.origin != Origin::Stranger;
        self.check_if_consistent(is_ours, "a stranger's object is never changed or deleted");
        Ok(uid)
    }

    pub fn update(
        &mut self,
        target: Target,
        wanted: Spec,
        bits: u32,
        sent_at: Duration,
    ) -> Result<Updated<Id, State>, Error> {
        let (now, uid) = (self.now(), self.reach(target, sent_at)?);
        let (health, size) = self.cloud.objects[uid].at(now).ok_or_else(not_found)?;
        let spec = Spec {
            size: (size & !bits) | (wanted.size & bits),
            ..wanted
        };
        let id = if self.api.capabilities.has_id() {
            spec.name
        } else {
            target.id
        };
        let object = &self.cloud.objects[uid];
        let is_idle = object.history.iter().all(|(since, ..)| *since <= now);
        let has_it = (health, size, object.password, target.id)
            == (Health::Ready, spec.size, spec.password, id);
        if now >= object.gone_at || (health == Health::Pending && self.dice.chance(0.8)) {
            return Err(Error::conflict("busy"));
        }
        if id != target.id && self.cloud.holder(id, now).is_some() {
            return Err(Error::conflict("the name is taken"));
        }
        if has_it && is_idle && self.mishap(0.3) {
            return Err(Error::fatal("nothing to change"));
        }
        let step = Step {
            bits,
            towards: wanted,
            was_due: bits == next_bits(size, wanted.size),
            began_at: now,
            ends_at: now,
        };
        self.begin_step(uid, step, sent_at);
        let object = &mut self.cloud.objects[uid];
        (object.password, object.last_write_sent_at) = (spec.password, sent_at);
        // It takes the place of any work that is under way.
        object.history.retain(|(since, ..)| *since <= now);
        if id != target.id {
            object.ids.push((now, id));
            self.count("a rename");
        }
        if self.api.update_is_done_at_once && id == target.id {
            self.cloud.objects[uid]
                .history
                .push((now, Health::Ready, spec.size));
            return Ok(Updated::Done(State {
                uid,
                id,
                size: spec.size,
                saves: target.saves,
            }));
        }
        let Work {
            ends_at,
            fails,
            operation,
        } = self.begin_work();
        let outcome = match (fails, self.dice.chance(0.7)) {
            (false, _) => (ends_at, Health::Ready, spec.size),
            (true, true) => (ends_at, Health::Failed, size),
            // The change never lands.
            (true, false) => (ends_at, Health::Ready, size),
        };
        self.cloud.objects[uid].last_step = Some(Step { ends_at, ..step });
        if let Some(operation) = operation.filter(|_| outcome == (ends_at, Health::Ready, size)) {
            self.cloud.operations[operation].asks_for_retry = self.dice.chance(0.5);
        }
        let history = &mut self.cloud.objects[uid].history;
        // Otherwise it goes on reading as it did.
        history.extend(
            self.dice
                .chance(0.5)
                .then_some((now, Health::Pending, size)),
        );
        history.push(outcome);
        if id == target.id {
            return Ok(Updated::Accepted(handle(operation)));
        }
        if let (Some(operation), Operations::WithoutId) = (operation, self.api.operations) {
            self.cloud.operations[operation].gives = Some((self.dice.pick(&[now, ends_at]), id));
        }
        Ok(Updated::Renamed(self.accepted(
            uid,
            operation,
            target.saves,
        )))
    }

    fn begin_step(&mut self, uid: usize, step: Step, sent_at: Duration) {
        let last = self.cloud.objects[uid].last_step.replace(step);
        let same_change = |last: &Step| last.towards == step.towards && last.was_due;
        let Some(last) = last.filter(same_change).filter(|_| self.api.takes_steps) else {
            return;
        };
        // The same step may be sent again at any time, and so may one that has nothing to change.
        // One that the API had yet to take, from an interrupted run, could not show in any read.
        let could_show = last.began_at <= sent_at;
        if last.bits != step.bits && last.bits != ALL_BITS && step.was_due && could_show {
            self.count("a second step");
            self.check_if_consistent(last.ends_at <= sent_at, "no step runs beside another");
        }
    }

    pub fn configure(
        &mut self,
        target: Target,
        sent_at: Duration,
    ) -> Result<Option<Operation>, Error> {
        let uid = self.reach(target, sent_at)?;
        let adopted = matches!(self.cloud.objects[uid].origin, Origin::Adopted { .. });
        // A later create takes it for its own if reads lag enough to show its name as free.
        self.check_if_consistent(!adopted, "an adopted object is never configured");
        if self.mishap(0.1) {
            return Err(Error::conflict("busy"));
        }
        self.cloud.objects[uid].configured = true;
        Ok(handle(self.begin_work().operation))
    }

    pub fn delete(&mut self, target: Target, sent_at: Duration) -> Result<Deleted, Error> {
        let (now, uid) = (self.now(), self.reach(target, sent_at)?);
        // The lookup may lag like any read.
        let looked_at = now.saturating_sub(self.lag());
        let object = &mut self.cloud.objects[uid];
        let known = object.at(looked_at).is_some() || self.dice.chance(0.5);
        if object.id_at(looked_at) != Some(target.id) || !known {
            return Err(not_found());
        }
        object.last_write_sent_at = sent_at;
        if self.api.capabilities.has_id() {
            // Otherwise the next create could take the name for free, and this object for its own.
            let since = self.cloud.caught_up.entry(target.id).or_default();
            *since = object.shown_since().max(*since);
        }
        if self.api.delete_is_done_at_once {
            (object.gone_at, object.lingers) = (object.gone_at.min(now), STALL);
            self.cloud.keep_busy(now + STALL);
            return Ok(Deleted::Done);
        }
        let Work {
            ends_at,
            fails,
            operation,
        } = self.begin_work();
        // Without an operation to say otherwise, acceptance is a promise, if a slow one.
        if !(fails && operation.is_some()) {
            let object = &mut self.cloud.objects[uid];
            object.gone_at = object.gone_at.min(ends_at);
        }
        Ok(Deleted::Accepted(handle(operation)))
    }
}
