//! The model API: an unreliable network in front of the [`cloud`](crate::cloud).

use std::time::Duration;

use crudline::{
    Accepted, Capabilities, Cx, Deleted, Error, Handler, Operation, OperationStatus, RequestKey,
    Resource, Status, Updated,
};
use tokio::time::sleep;

use crate::cloud::{self, Health, NEVER, Object};
use crate::world::{Shared, World};

#[derive(Debug, Clone, Copy)]
pub struct Spec {
    /// Numbers the host's logical creates, so that duplicates show even under different keys.
    pub create: u32,
    pub version: u32,
}

#[derive(Debug, Clone, PartialEq)]
pub struct State {
    pub version: u32,
    pub finished: bool,
}

pub struct Model<const IDEMPOTENT: bool, const FIND: bool>(pub Shared);

#[derive(Debug, Clone, Copy)]
enum Fault {
    Throttled,
    Refused,
    Hang { takes_effect: bool },
    LostReply { takes_effect: bool },
    Unclassified { takes_effect: bool },
    Panic { takes_effect: bool },
}

impl Fault {
    fn draw(world: &mut World) -> Option<Self> {
        let takes_effect = world.chance(0.6);
        world
            .chance(world.fault_rate)
            .then(|| match world.rng.u8(..20) {
                0..5 => Self::Throttled,
                5..9 => Self::Hang { takes_effect },
                9..17 => Self::LostReply { takes_effect },
                17 => Self::Refused,
                18 => Self::Unclassified { takes_effect },
                _ => Self::Panic { takes_effect },
            })
    }

    fn takes_effect(self) -> bool {
        match self {
            Self::Throttled | Self::Refused => false,
            Self::Hang { takes_effect }
            | Self::LostReply { takes_effect }
            | Self::Unclassified { takes_effect }
            | Self::Panic { takes_effect } => takes_effect,
        }
    }
}

impl<const IDEMPOTENT: bool, const FIND: bool> Model<IDEMPOTENT, FIND> {
    /// Runs `serve` with the instant at which the server acts: for a write, now or a late commit;
    /// for a read, now or the past.
    async fn call<T>(
        &self,
        handler: Handler,
        cx: &Cx<State>,
        serve: impl FnOnce(&mut World, Duration) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let (reply, fault, delay) = {
            let mut world = self.0.lock();
            check_call(&mut world, handler, cx);
            let fault = Fault::draw(&mut world);
            world.note(format_args!("  {handler}, fault: {fault:?}"));
            let (now, lag) = (world.now(), world.lag());
            let writes = matches!(handler, Handler::Create | Handler::Update | Handler::Delete);
            let acts_at = if writes {
                now + lag
            } else {
                now.saturating_sub(lag)
            };
            let reply = fault
                .is_none_or(Fault::takes_effect)
                .then(|| serve(&mut world, acts_at));
            let longest = if world.chance(0.05) { 90.0 } else { 1.0 };
            let latency = world.between(0.001, longest);
            // A good reply follows the commit. A lost one need not.
            (
                reply,
                fault,
                if writes && fault.is_none() {
                    latency + lag
                } else {
                    latency
                },
            )
        };
        sleep(delay).await;
        match fault {
            None => reply.unwrap(),
            Some(Fault::Throttled) => {
                let wait = self.0.lock().between(0.0001, 60.0);
                Err(Error::transient("429").retry_after(wait))
            }
            Some(Fault::Refused) => Err(Error::fatal("403")),
            Some(Fault::Hang { .. }) => std::future::pending().await,
            Some(Fault::LostReply { .. }) => Err(Error::ambiguous("reset")),
            Some(Fault::Unclassified { .. }) => Err(Error::unclassified("who knows")),
            // Unlike `panic!`, this prints nothing.
            Some(Fault::Panic { .. }) => std::panic::resume_unwind(Box::new("a bug")),
        }
    }
}

fn check_call(world: &mut World, handler: Handler, cx: &Cx<State>) {
    let stopped = cx.remaining().is_zero() || world.cancel_at.is_some_and(|at| world.now() > at);
    let in_grace = handler == Handler::Find && world.creating;
    world.check(
        !stopped || in_grace,
        "nothing new starts after the deadline or a cancel",
    );
    if world.has_store && world.creating {
        let stored = world.stored.get(&cx.request_key());
        let (key_stored, id_stored) = (
            stored.is_some(),
            stored.is_some_and(|record| record.id().is_some()),
        );
        match handler {
            Handler::Create => world.check(key_stored, "no send precedes the stored key"),
            Handler::Find => {}
            _ => world.check(id_stored, "no poll precedes the stored ID"),
        }
    }
}

/// Starts some work, and returns when it ends, whether it fails, and its operation.
fn begin_work(world: &mut World, began_at: Duration) -> (Duration, bool, Option<usize>) {
    let ends_at = if world.chance(0.03) {
        NEVER
    } else {
        began_at + world.between(0.01, 300.0)
    };
    let fails = world.chance(0.1);
    let expires_at = ends_at + world.between(0.001, 1000.0);
    let operation = world.has_operations.then(|| {
        world.operations.push(cloud::Operation {
            began_at,
            ends_at,
            fails,
            expires_at,
        });
        world.operations.len() - 1
    });
    (ends_at, fails, operation)
}

fn handle(operation: Option<usize>) -> Option<Operation> {
    operation.map(|index| Operation::new(index.to_string()))
}

impl<const IDEMPOTENT: bool, const FIND: bool> Resource for Model<IDEMPOTENT, FIND> {
    type Id = usize;
    type Spec = Spec;
    type State = State;

    const NAME: &'static str = "Model";
    const CAPABILITIES: Capabilities = {
        let common = Capabilities::new().update().operation().finish();
        let common = if FIND { common.find() } else { common };
        if IDEMPOTENT {
            common.idempotent_create()
        } else {
            common
        }
    };

    async fn create(&self, spec: &Spec, cx: &Cx<State>) -> Result<Accepted<usize, State>, Error> {
        let key = cx.request_key();
        self.call(Handler::Create, cx, |world, at| {
            if IDEMPOTENT
                && let Some(id) = world.objects.iter().position(|object| object.key == key)
            {
                let earlier = &world.objects[id];
                return match at < earlier.committed_at {
                    true => Err(Error::conflict("that key is being processed")),
                    false => Ok(Accepted::new(id).with_operation(handle(earlier.operation))),
                };
            }
            let (ends_at, fails, operation) = begin_work(world, at);
            // `find` gives no operation, so an API that has it must show objects from the start.
            let hidden = !FIND && operation.is_some() && world.chance(0.3);
            let outcome = if fails { Health::Failed } else { Health::Ready };
            world.objects.push(Object {
                key,
                create: spec.create,
                committed_at: at,
                visible_at: if hidden { ends_at } else { at },
                operation,
                history: vec![
                    (at, Health::Pending, spec.version),
                    (ends_at, outcome, spec.version),
                ],
                gone_at: NEVER,
            });
            Ok(Accepted::new(world.objects.len() - 1).with_operation(handle(operation)))
        })
        .await
    }

    async fn read(&self, id: &usize, cx: &Cx<State>) -> Result<Status<State>, Error> {
        let finished = cx.last_state().is_some_and(|last| last.finished);
        self.call(Handler::Read, cx, |world, at| {
            match world.objects[*id].at(at) {
                None if world.chance(0.5) => Ok(Status::Gone),
                None => Err(Error::not_found("404")),
                Some((health, version)) => Ok(match health {
                    Health::Pending => Status::Pending(State { version, finished }),
                    Health::Ready => Status::Ready(State { version, finished }),
                    Health::Failed => {
                        Status::Failed(State { version, finished }, "it broke".into())
                    }
                }),
            }
        })
        .await
    }

    fn settled(&self, spec: &Spec, seen: &State) -> bool {
        spec.version == seen.version
    }

    async fn update(
        &self,
        id: &usize,
        spec: &Spec,
        cx: &Cx<State>,
    ) -> Result<Updated<usize, State>, Error> {
        self.call(Handler::Update, cx, |world, at| {
            let (health, version) = world.objects[*id]
                .at(at)
                .ok_or_else(|| Error::not_found("404"))?;
            if health == Health::Pending && world.chance(0.8) {
                return Err(Error::conflict("busy"));
            }
            let (ends_at, fails, operation) = begin_work(world, at);
            // Until then it goes on reading as it did.
            let outcome = if fails {
                (ends_at, Health::Failed, version)
            } else {
                (ends_at, Health::Ready, spec.version)
            };
            world.objects[*id].history.push(outcome);
            Ok(Updated::Accepted(handle(operation)))
        })
        .await
    }

    async fn delete(&self, id: &usize, _: Option<&Spec>, cx: &Cx<State>) -> Result<Deleted, Error> {
        self.call(Handler::Delete, cx, |world, at| {
            // The lookup may lag like any read.
            let looked_at = world.now().saturating_sub(world.lag());
            let knows_hidden_objects = world.chance(0.5);
            let object = &world.objects[*id];
            let exists = (object.committed_at..object.gone_at).contains(&looked_at);
            if object.at(looked_at).is_none() && !(exists && knows_hidden_objects) {
                return Err(Error::not_found("404"));
            }
            let (ends_at, fails, operation) = begin_work(world, at);
            // Without an operation to say otherwise, acceptance is a promise, if a slow one.
            if !(fails && operation.is_some()) {
                let object = &mut world.objects[*id];
                object.gone_at = object
                    .gone_at
                    .min(ends_at)
                    .min(NEVER - Duration::from_secs(1));
            }
            Ok(Deleted::Accepted(handle(operation)))
        })
        .await
    }

    async fn operation(
        &self,
        operation: &Operation,
        cx: &Cx<State>,
    ) -> Result<(OperationStatus, Option<usize>), Error> {
        let index: usize = operation.as_str().parse().unwrap();
        self.call(Handler::Operation, cx, |world, at| {
            world.operations[index]
                .at(at)
                .map(|status| (status, None))
                .ok_or_else(|| Error::not_found("404"))
        })
        .await
    }

    async fn find(
        &self,
        key: &RequestKey,
        _: Option<&Spec>,
        cx: &Cx<State>,
    ) -> Result<Vec<usize>, Error> {
        self.call(Handler::Find, cx, |world, at| {
            let matches = |object: &Object| object.key == *key && object.at(at).is_some();
            Ok((0..world.objects.len())
                .filter(|&id| matches(&world.objects[id]))
                .collect())
        })
        .await
    }

    async fn finish(&self, _: &usize, state: State, cx: &Cx<State>) -> Result<State, Error> {
        self.call(Handler::Finish, cx, |_, _| {
            Ok(State {
                finished: true,
                ..state
            })
        })
        .await
    }
}
