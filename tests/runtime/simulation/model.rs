//! The resource under test: handlers that call the [server](crate::server) over the
//! [network](crate::network).

use crudline::{
    Accepted, Capabilities, Cx, Deleted, Error, Handler, Operation, OperationStatus, RequestKey,
    Resource, Status, Updated,
};

use crate::api::{Id, KINDS, Spec, State};
use crate::rules::RUN;
use crate::server::{ALL_BITS, Target, next_bits};
use crate::world::Shared;

pub struct Model<const KIND: usize>(pub Shared);

fn saves(cx: &Cx<State>) -> u32 {
    cx.last_state().map_or(0, |last| last.saves)
}

fn target(id: &Id, cx: &Cx<State>) -> Target {
    Target {
        id: *id,
        uid: cx.uid().map(|uid| uid.parse().unwrap()),
        saves: saves(cx),
    }
}

impl<const KIND: usize> Resource for Model<KIND> {
    type Id = Id;
    type Spec = Spec;
    type State = State;

    const NAME: &'static str = "Model";
    const CAPABILITIES: Capabilities = KINDS[KIND];

    fn create(
        &self,
        spec: &Spec,
        cx: &Cx<State>,
    ) -> impl Future<Output = Result<Accepted<Id, State>, Error>> {
        self.0.create(*spec, cx)
    }

    fn read(&self, id: &Id, cx: &Cx<State>) -> impl Future<Output = Result<Status<State>, Error>> {
        self.0.read(*id, cx)
    }

    fn read_many(
        &self,
        ids: &[Id],
    ) -> impl Future<Output = Result<Vec<(Id, Status<State>)>, Error>> {
        self.0.read_many(ids.to_vec())
    }

    fn update(
        &self,
        id: &Id,
        spec: &Spec,
        cx: &Cx<State>,
    ) -> impl Future<Output = Result<Updated<Id, State>, Error>> {
        self.0.update(id, *spec, cx)
    }

    fn delete(
        &self,
        id: &Id,
        _: Option<&Spec>,
        cx: &Cx<State>,
    ) -> impl Future<Output = Result<Deleted, Error>> {
        self.0.delete(target(id, cx), cx)
    }

    fn operation(
        &self,
        operation: &Operation,
        cx: &Cx<State>,
    ) -> impl Future<Output = Result<(OperationStatus, Option<Id>), Error>> {
        self.0.operation(operation.as_str().parse().unwrap(), cx)
    }

    fn find(
        &self,
        key: &RequestKey,
        _: Option<&Spec>,
        cx: &Cx<State>,
    ) -> impl Future<Output = Result<Vec<Id>, Error>> {
        self.0.find(*key, cx)
    }

    fn configure(
        &self,
        id: &Id,
        _: &Spec,
        _: State,
        cx: &Cx<State>,
    ) -> impl Future<Output = Result<Option<Operation>, Error>> {
        self.0.configure(target(id, cx), cx)
    }

    fn finish(
        &self,
        _: &Id,
        state: State,
        cx: &Cx<State>,
    ) -> impl Future<Output = Result<State, Error>> {
        self.0.finish(state, cx)
    }

    fn import(&self, text: &str, cx: &Cx<State>) -> impl Future<Output = Result<Id, Error>> {
        self.0.import(text.parse().unwrap(), cx)
    }

    fn reauthenticate(&self) -> impl Future<Output = Result<(), Error>> {
        self.0.reauthenticate()
    }

    fn settled(&self, spec: &Spec, seen: &State) -> bool {
        spec.size == seen.size && self.id(spec).is_none_or(|name| name == seen.id)
    }

    fn id(&self, spec: &Spec) -> Option<Id> {
        Self::CAPABILITIES.has_id().then_some(spec.name)
    }

    fn uid(&self, state: &State) -> Option<String> {
        Self::CAPABILITIES.has_uid().then(|| state.uid.to_string())
    }

    fn lock(&self, _: &Spec) -> Option<String> {
        self.0.lock().api.has_lock.then(|| "parent".into())
    }

    fn states_equal(one: &State, other: &State) -> Option<bool> {
        Some(one == other)
    }
}

/// The handlers' bodies, apart from the generic type so that they compile once.
impl Shared {
    async fn create(&self, spec: Spec, cx: &Cx<State>) -> Result<Accepted<Id, State>, Error> {
        let (host, key) = (self.lock().runs[RUN.get()].host, cx.request_key());
        self.look_something_up(Handler::Create, cx).await?;
        self.call(Handler::Create, Some(cx), move |world, sent_at| {
            world.create(host, key, spec, sent_at)
        })
        .await
    }

    async fn read(&self, id: Id, cx: &Cx<State>) -> Result<Status<State>, Error> {
        self.look_something_up(Handler::Read, cx).await?;
        let saves = saves(cx);
        let reading = self.call(Handler::Read, Some(cx), move |world, time| {
            match world.read(id, saves, time) {
                Status::Gone if world.dice.chance(0.5) => Err(Error::not_found(id.to_string())),
                status => Ok(status),
            }
        });
        let status = reading.await?;
        let mut world = self.lock();
        let is_ours = |state: &State| {
            world.cloud.objects[state.uid].is_live()
                && world.cloud.objects[state.uid].host().is_some()
        };
        if matches!(&status, Status::Ready(state) | Status::Pending(state) | Status::Failed(state, _) if is_ours(state))
        {
            world.runs[RUN.get()].has_met_object = true;
        }
        Ok(status)
    }

    async fn read_many(&self, ids: Vec<Id>) -> Result<Vec<(Id, Status<State>)>, Error> {
        self.call(Handler::ReadMany, None, move |world, time| {
            if ids.len() > 1 {
                world.count("a batch of reads");
            }
            let all = ids.into_iter().map(|id| (id, world.read(id, 0, time)));
            Ok(all.filter(|(_, status)| *status != Status::Gone).collect())
        })
        .await
    }

    async fn update(
        &self,
        id: &Id,
        spec: Spec,
        cx: &Cx<State>,
    ) -> Result<Updated<Id, State>, Error> {
        if let Some(last) = cx.last_state().filter(|_| self.lock().api.update_saves) {
            let saves = last.saves + 1;
            cx.save(State { saves, ..last });
            self.lock().runs[RUN.get()].saved = Some((cx.request_key(), saves));
        }
        let bits = match cx.last_state() {
            Some(last) if self.lock().api.takes_steps => next_bits(last.size, spec.size),
            _ => ALL_BITS,
        };
        let target = target(id, cx);
        self.call(Handler::Update, Some(cx), move |world, sent_at| {
            world.update(target, spec, bits, sent_at)
        })
        .await
    }

    async fn delete(&self, target: Target, cx: &Cx<State>) -> Result<Deleted, Error> {
        let shared = self.clone();
        self.call(Handler::Delete, Some(cx), move |world, sent_at| {
            let reply = world.delete(target, sent_at)?;
            shared.await_vacancy(world, target);
            Ok(reply)
        })
        .await
    }

    async fn operation(
        &self,
        index: usize,
        cx: &Cx<State>,
    ) -> Result<(OperationStatus, Option<Id>), Error> {
        self.call(Handler::Operation, Some(cx), move |world, time| {
            world.poll(index, time)
        })
        .await
    }

    async fn find(&self, key: RequestKey, cx: &Cx<State>) -> Result<Vec<Id>, Error> {
        self.call(Handler::Find, Some(cx), move |world, time| {
            Ok(world.find(key, time))
        })
        .await
    }

    async fn configure(&self, target: Target, cx: &Cx<State>) -> Result<Option<Operation>, Error> {
        self.call(Handler::Configure, Some(cx), move |world, sent_at| {
            world.configure(target, sent_at)
        })
        .await
    }

    async fn finish(&self, state: State, cx: &Cx<State>) -> Result<State, Error> {
        self.call(Handler::Finish, Some(cx), |_, _| Ok(())).await?;
        self.lock().cloud.objects[state.uid].finished = true;
        Ok(state)
    }

    async fn import(&self, id: Id, cx: &Cx<State>) -> Result<Id, Error> {
        self.call(Handler::Import, Some(cx), move |_, _| Ok(id))
            .await
    }

    async fn reauthenticate(&self) -> Result<(), Error> {
        self.call(Handler::Reauthenticate, None, |_, _| Ok(()))
            .await?;
        self.lock().renew_token();
        Ok(())
    }
}
