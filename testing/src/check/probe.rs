//! The check's own looks at the API: through the author's functions, or one handler with no runner.

use std::collections::BTreeSet;
use std::time::Duration;

use crudline::host::Wrapped;
use crudline::{Class, Cx, Error, Handler, Op, RequestKey, Resource, Status};
use tokio::time::{sleep, timeout};

use super::hook::catch;
use super::host::Owner;
use super::ledger::{Object, Role};
use super::problem;
use super::session::{Session, Stop};
use super::spy::Spy;

impl<R: Resource> Session<'_, R> {
    pub(super) async fn census(&self) -> Result<BTreeSet<String>, Stop> {
        let census = self.check.census.as_ref().ok_or_else(problem::no_census)?;
        let ids =
            (census.call(&(), &()).await).map_err(|m| problem::hook_panicked("census", &m))?;
        let ids = BTreeSet::from_iter(ids);
        let log = &mut *self.log();
        let new = log.ledger.survey(&ids).into_iter();
        // A lagging census may show a create's object only after a later write.
        let suspect = match log.last_write {
            handler @ (Handler::Update | Handler::Configure) => handler,
            _ => Handler::Create,
        };
        log.strays.extend(new.map(|name| (name, suspect)));
        Ok(ids)
    }

    /// Whether the census lists this object, and not a namesake.
    pub(super) async fn exists(&self, object: &Object<R::Id, R::State>) -> Result<bool, Stop> {
        if !self.census().await?.contains(&object.name) {
            return Ok(false);
        }
        let Some(own) = object.uid.as_ref().filter(|_| !object.uid_changed) else {
            return Ok(true);
        };
        let mark = self.mark();
        let status = self.look_at(object).await;
        self.rewind(mark);
        Ok(match status {
            Ok(Status::Ready(state)) => self.uid(&state)?.is_none_or(|uid| uid == *own),
            _ => true,
        })
    }

    /// What `inspect` says. With no such function, it has no objection.
    pub(super) async fn inspect(&self, owner: &Owner<R>) -> Result<bool, Stop> {
        let Some(inspect) = &self.check.inspect else {
            return Ok(true);
        };
        // The record may spell the ID as `id` does, and not as the API does.
        let id = self.object_of(owner)?.id;
        let verdict = inspect.call(&id, self.spec(owner.spec)).await;
        Ok(verdict.map_err(|message| problem::hook_panicked("inspect", &message))?)
    }

    pub(super) fn prober(&self, role: Role, spec: usize) -> Wrapped<Spy<'_, R>> {
        Wrapped(Spy {
            is_probe: true,
            ..self.spy(role, spec)
        })
    }

    pub(super) fn context(&self, op: Op, key: RequestKey) -> Cx<R::State> {
        Cx::for_test(op, self.timeout(op)).with_request_key(key)
    }

    /// The context that a runner would give a call about this object.
    pub(super) fn context_of(&self, op: Op, object: &Object<R::Id, R::State>) -> Cx<R::State> {
        let mut cx = self.context(op, object.maker.key);
        if let Some(state) = &object.state {
            cx = cx.with_last_state(state.clone());
        }
        match &object.uid {
            Some(uid) => cx.with_uid(uid),
            None => cx,
        }
    }

    /// The ledger's entry for an owner's object, with the state from the owner's record.
    pub(super) fn object_of(&self, owner: &Owner<R>) -> Result<Object<R::Id, R::State>, Stop> {
        let name = owner.name();
        let object = self.log().ledger.object(&name).cloned();
        let object = object.ok_or_else(|| problem::unknown_id(self.source_of_id(), &name))?;
        Ok(Object {
            state: owner.state().cloned(),
            ..object
        })
    }

    /// Makes one call to a prober.
    pub(super) async fn call_once<T>(
        &self,
        handler: Handler,
        op: Op,
        call: impl Future<Output = Result<T, Error>>,
    ) -> Result<Result<T, Error>, Stop> {
        match self
            .until_halt(Box::pin(timeout(self.timeout(op), call)))
            .await?
        {
            Some(Ok(outcome)) => Ok(outcome),
            _ => Err(problem::hangs(handler).into()),
        }
    }

    /// Makes a call that only reads, and rides out the passing errors of a real server.
    pub(super) async fn call<T>(
        &self,
        handler: Handler,
        call: impl AsyncFn() -> Result<T, Error>,
    ) -> Result<Result<T, Error>, Stop> {
        let mut pauses = (0..8).map(|doublings| Duration::from_millis(250 << doublings));
        loop {
            let outcome = self.call_once(handler, Op::Read, call()).await?;
            match (
                outcome.as_ref().map(drop).map_err(Error::class),
                pauses.next(),
            ) {
                (Err(Class::Transient | Class::Ambiguous | Class::Conflict), Some(pause)) => {
                    sleep(pause).await;
                }
                (Err(Class::Unauthenticated), Some(_)) if R::CAPABILITIES.has_reauthenticate() => {
                    let prober = self.prober(Role::Host, 0);
                    let renewal = prober.reauthenticate();
                    drop((self.call_once(Handler::Reauthenticate, Op::Read, renewal)).await?);
                }
                _ => return Ok(outcome),
            }
        }
    }

    /// Reads an object once, as a refresh would.
    pub(super) async fn look_at(
        &self,
        object: &Object<R::Id, R::State>,
    ) -> Result<Status<R::State>, Stop> {
        let prober = self.prober(object.maker.role, object.maker.spec);
        let cx = self.context_of(Op::Read, object);
        let read = async || prober.read(&object.id, &cx).await;
        match Box::pin(self.call(Handler::Read, read)).await? {
            Ok(status) => Ok(status),
            Err(error) if error.class() == Class::NotFound && !error.is_lookup() => {
                Ok(Status::Gone)
            }
            Err(_) => Err(problem::fails(Handler::Read).into()),
        }
    }

    /// The names that `find` gives for this key.
    pub(super) async fn search(&self, key: RequestKey, spec: usize) -> Result<Vec<String>, Stop> {
        let (prober, cx) = (self.prober(Role::Host, spec), self.context(Op::Create, key));
        let find = async || prober.find(&key, Some(self.spec(spec)), &cx).await;
        let ids = Box::pin(self.call(Handler::Find, find)).await?;
        let ids = ids.map_err(|_| problem::fails(Handler::Find))?;
        Ok(ids.iter().map(ToString::to_string).collect())
    }

    /// The ID that `import` gives for a spec's unique name, as a create with this key would ask.
    pub(super) async fn search_by_name(
        &self,
        key: RequestKey,
        spec: usize,
    ) -> Result<Option<String>, Stop> {
        let (prober, cx) = (self.prober(Role::Host, spec), self.context(Op::Create, key));
        let name = catch(|| prober.unique_name(self.spec(spec)));
        let Some(name) =
            name.map_err(|message| problem::panicked(Handler::UniqueName, &message))?
        else {
            return Ok(None);
        };
        let import = async || prober.import(&name, &cx).await;
        match Box::pin(self.call(Handler::Import, import)).await? {
            Ok(id) => Ok(Some(id.to_string())),
            Err(error) if error.class() == Class::NotFound => Ok(None),
            Err(_) => Err(problem::fails(Handler::Import).into()),
        }
    }

    pub(super) fn settled(&self, spec: usize, state: &R::State) -> Result<bool, Stop> {
        let settled = || {
            self.spy(Role::Host, spec)
                .is_settled(self.spec(spec), state)
        };
        Ok(catch(settled).map_err(|message| problem::panicked(Handler::Settled, &message))?)
    }

    /// Whether `settled` and `compare` both accept the state.
    pub(super) fn agrees(&self, spec: usize, state: &R::State) -> Result<bool, Stop> {
        let compare = || (self.check.compare.as_ref()).is_none_or(|it| it(self.spec(spec), state));
        let is_accepted = catch(compare).map_err(|m| problem::hook_panicked("compare", &m))?;
        Ok(is_accepted && self.settled(spec, state)?)
    }

    pub(super) fn uid(&self, state: &R::State) -> Result<Option<String>, Stop> {
        let uid = || self.resource().uid(state);
        Ok(catch(uid).map_err(|message| problem::panicked(Handler::Uid, &message))?)
    }

    pub(super) fn chosen_id(&self, spec: usize) -> Result<Option<R::Id>, Stop> {
        let id = || self.resource().id(self.spec(spec));
        Ok(catch(id).map_err(|message| problem::panicked(Handler::Id, &message))?)
    }
}
