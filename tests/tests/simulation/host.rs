//! A host that runs random operations, interrupts them at random, and checks what comes of them.

use std::time::Duration;

use crudline::{CancellationToken, Condition, Failure, FailureKind, Op, Resource, Runner, Store};
use tokio::time::sleep;

use crate::cloud::NEVER;
use crate::model::{Model, Spec, State};
use crate::world::{Record, Shared};

/// tokio rounds a timer up to the next millisecond.
const ROUNDING: Duration = Duration::from_millis(1);

pub struct Report {
    pub outcomes: Vec<String>,
    pub broken: Option<&'static str>,
    pub log: Vec<String>,
}

pub fn simulate(seed: u64) -> Report {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .start_paused(true)
        .build();
    runtime.unwrap().block_on(async {
        let world = Shared::new(seed);
        let outcomes = match seed % 4 {
            0 => run(Model::<false, false>(world.clone()), &world).await,
            1 => run(Model::<true, false>(world.clone()), &world).await,
            2 => run(Model::<false, true>(world.clone()), &world).await,
            _ => run(Model::<true, true>(world.clone()), &world).await,
        };
        let mut world = world.lock();
        Report {
            outcomes,
            broken: world.broken,
            log: std::mem::take(&mut world.log),
        }
    })
}

async fn run(
    model: impl Resource<Id = usize, Spec = Spec, State = State>,
    world: &Shared,
) -> Vec<String> {
    let mut host = Host {
        world,
        record: None,
        spec: Spec {
            create: 0,
            version: 0,
        },
        given_up: Vec::new(),
        ever_held: Vec::new(),
        outcomes: Vec::new(),
    };
    let (settings, has_store, steps) = {
        let mut world = world.lock();
        (world.settings, world.has_store, world.rng.u8(2..12))
    };
    let runner = Runner::new(model).with_settings(|_| settings);
    for _ in 0..steps {
        match has_store {
            true => host.step(runner.clone().with_store(world.clone())).await,
            false => host.step(runner.clone()).await,
        }
        host.check_cloud();
        let pause = world.lock().between(0.001, 100.0);
        sleep(pause).await;
    }
    host.outcomes
}

struct Host<'a> {
    world: &'a Shared,
    record: Option<Record>,
    spec: Spec,
    /// Logical creates that were reported as outcome unknown, and left at that.
    given_up: Vec<u32>,
    ever_held: Vec<usize>,
    outcomes: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Action {
    Start(Op),
    Resume(Op),
}

impl Host<'_> {
    fn choose(&mut self) -> Action {
        let mut world = self.world.lock();
        let Some(record) = &self.record else {
            self.spec = Spec {
                create: self.spec.create + 1,
                version: self.spec.version + 1,
            };
            return Action::Start(Op::Create);
        };
        if let Some(&id) = record.id()
            && world.chance(0.03)
        {
            world.note("someone else deletes the object");
            world.objects[id].gone_at = world.objects[id].gone_at.min(world.now());
        }
        match (record.unfinished(), world.rng.u8(..10)) {
            (Some(op), 0..5) => Action::Resume(op),
            (_, 0 | 1 | 5 | 6) => Action::Start(Op::Read),
            (_, 2 | 3 | 7) => {
                self.spec.version += 1;
                Action::Start(Op::Update)
            }
            _ => Action::Start(Op::Delete),
        }
    }

    async fn step<R, S>(&mut self, runner: Runner<R, S>)
    where
        R: Resource<Id = usize, Spec = Spec, State = State>,
        S: Store<usize, State>,
    {
        let action = self.choose();
        let (Action::Start(op) | Action::Resume(op)) = action;
        let token = CancellationToken::new();
        let (runner, began, cancel_after, drop_after) = {
            let mut world = self.world.lock();
            let runner = runner
                .with_timeout(op, world.between(1.0, 2000.0))
                .with_seed(world.rng.u64(..));
            let cancel_after = world.chance(0.15).then(|| world.between(0.001, 100.0));
            // Without a store, nothing is promised about a dropped create.
            let can_drop = world.has_store || action != Action::Start(Op::Create);
            let drop_after = (world.chance(0.2) && can_drop).then(|| world.between(0.001, 100.0));
            world.creating = op == Op::Create;
            world.cancel_at = cancel_after.map(|after| world.now() + after);
            world.note(format_args!(
                "{action:?}, limit {:?}, cancel {cancel_after:?}",
                runner.settings().timeout(op)
            ));
            (
                runner.with_cancellation(token.clone()),
                world.now(),
                cancel_after,
                drop_after,
            )
        };
        let cancel = async {
            sleep(cancel_after.unwrap_or(NEVER)).await;
            token.cancel();
            std::future::pending().await
        };
        let result = tokio::select! {
            biased;
            never = cancel => never,
            result = self.perform(&runner, action) => Some(result),
            () = sleep(drop_after.unwrap_or(Duration::from_secs(10_000))) => None,
        };

        let (timeout, grace) = (runner.settings().timeout(op), runner.settings().grace());
        let may_overrun = op == Op::Create || self.world.lock().has_store;
        let limit = if may_overrun {
            timeout + grace
        } else {
            timeout
        };
        let limit = limit.min(cancel_after.unwrap_or(NEVER) + grace);
        let mut world = self.world.lock();
        let elapsed = world.now() - began;
        world.check(
            elapsed <= limit + ROUNDING,
            "nothing outlives deadline plus grace",
        );
        let outcome = match &result {
            Some(Ok(())) => "ok".into(),
            Some(Err(failure)) => format!("{:?}", failure.kind()),
            None => "dropped".into(),
        };
        world.note(format_args!(
            "-> {outcome}, {:?}",
            self.record.as_ref().map(|r| (r.id(), r.condition()))
        ));
        let name = if action == Action::Start(op) {
            op.as_str()
        } else {
            "resume"
        };
        self.outcomes.push(format!("{name} {outcome}"));
        drop(world);
        self.digest(op, result);
    }

    async fn perform<R, S>(&mut self, runner: &Runner<R, S>, action: Action) -> Result<(), Failure>
    where
        R: Resource<Id = usize, Spec = Spec, State = State>,
        S: Store<usize, State>,
    {
        let Some(record) = &mut self.record else {
            let (record, result) = match runner.create(&self.spec).await {
                Ok(record) => (Some(record), Ok(())),
                Err(failure) => {
                    let (record, failure) = failure.into_parts();
                    (record, Err(failure))
                }
            };
            self.record = record;
            return result;
        };
        match action {
            Action::Resume(_) => runner.resume(record, &self.spec).await,
            Action::Start(Op::Update) => runner.update(record, &self.spec).await,
            Action::Start(Op::Delete) => runner.delete(record).await,
            Action::Start(_) => runner.read(record).await.map(drop),
        }
    }

    fn digest(&mut self, op: Op, result: Option<Result<(), Failure>>) {
        let mut world = self.world.lock();
        self.ever_held
            .extend(self.record.as_ref().and_then(Record::id));
        match (&result, &self.record) {
            (Some(Ok(())), Some(record)) if matches!(op, Op::Create | Op::Update) => {
                let version = record.state().map(|state| state.version);
                let matched = record.state().is_some_and(|state| state.finished)
                    && (op == Op::Create || version == Some(self.spec.version))
                    && record
                        .id()
                        .is_some_and(|&id| world.objects[id].was_ready(version, world.now()));
                world.check(matched, "success means that the object matched the spec");
            }
            (Some(Ok(())), Some(record)) if op == Op::Delete => {
                world.check(
                    record.condition() == Some(&Condition::Gone),
                    "a deleted record says gone",
                );
            }
            (Some(Err(failure)), Some(record))
                if failure.kind() == FailureKind::OutcomeUnknown && world.chance(0.3) =>
            {
                self.given_up.push(self.spec.create);
                world.stored.remove(&record.key());
                self.record = None;
            }
            (None, _) if world.has_store && (self.record.is_none() || world.chance(0.5)) => {
                world.note("crash: only the store survives");
                self.record = world.stored.values().next().cloned();
            }
            _ => {}
        }
        if self
            .record
            .as_ref()
            .is_some_and(|record| record.condition() == Some(&Condition::Gone))
        {
            self.record = None;
        }
        if self.record.is_none() {
            // What a failed write left behind would confuse the next crash.
            world.stored.clear();
        }
    }

    fn check_cloud(&self) {
        let mut world = self.world.lock();
        if !world.keeps_within_consistency {
            return;
        }
        for id in 0..world.objects.len() {
            let object = &world.objects[id];
            let held = self
                .record
                .as_ref()
                .is_some_and(|record| match record.id() {
                    Some(&held) => held == id,
                    None => record.key() == object.key,
                });
            let accounted_for = held || !object.is_live() || self.given_up.contains(&object.create);
            let duplicated = world.objects[..id]
                .iter()
                .any(|other| other.create == object.create && other.is_live());
            let was_recorded = self.ever_held.contains(&id);
            world.check(!duplicated, "no logical create makes two objects");
            world.check(
                accounted_for || !was_recorded,
                "no record of a live object is dropped",
            );
            world.check(
                accounted_for,
                "every object is in a record or was reported as outcome unknown",
            );
        }
    }
}
