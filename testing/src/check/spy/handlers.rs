//! Each handler, passed on to the resource and described for the trace.

use std::panic::resume_unwind;

use crudline::host::Wrapper;
use crudline::{
    Accepted, Cx, Deleted, Error, Handler, Op, Operation, OperationStatus, RequestKey, Resource,
    Status, Updated,
};

use super::Spy;
use super::context::Fork;
use crate::check::hook::catch;
use crate::check::ledger::{Fate, UnansweredWrite};
use crate::check::problem;
use crate::check::trace::Reply;

impl<R: Resource> Spy<'_, R> {
    fn describe(&self, status: &Status<R::State>, op: Op) -> Reply {
        let is_unsettled = |state| catch(|| self.is_settled(self.wanted, state)) == Ok(false);
        match status {
            Status::Ready(state)
                if matches!(op, Op::Create | Op::Update) && is_unsettled(state) =>
            {
                Reply::Unsettled
            }
            Status::Ready(_) => Reply::Ready,
            Status::Pending(_) => Reply::Pending,
            Status::Failed(_, reason) => Reply::Failed(reason.clone()),
            Status::Gone => Reply::Gone,
        }
    }

    /// Calls a plain function. The runner decides whether its panic matters.
    fn ask<T>(&self, handler: Handler, function: impl FnOnce() -> T) -> T {
        catch(function).unwrap_or_else(|message| {
            self.log.lock().panic = Some((handler, message.clone()));
            resume_unwind(Box::new(message))
        })
    }
}

fn accepted(id: Option<&impl ToString>, operation: Option<&Operation>) -> Reply {
    Reply::Other(match (id, operation) {
        (Some(id), Some(operation)) => format!("{}, {operation}", id.to_string()),
        (Some(id), None) => id.to_string(),
        (None, Some(operation)) => operation.to_string(),
        (None, None) => "Ok".to_owned(),
    })
}

fn list(ids: impl IntoIterator<Item = impl ToString>) -> String {
    let ids: Vec<_> = ids.into_iter().map(|id| id.to_string()).collect();
    format!("[{}]", ids.join(", "))
}

// Each handler's future is boxed. The check's own nest deeply, and copies of a large one would
// overflow a test thread's stack.
impl<R: Resource> Wrapper for Spy<'_, R> {
    type Inner = R;
    type Id = R::Id;
    type Spec = R::Spec;
    type State = R::State;

    async fn create(
        &self,
        spec: &R::Spec,
        cx: &Cx<R::State>,
    ) -> Result<Accepted<R::Id, R::State>, Error> {
        let (own, key) = (Fork::of(cx), cx.request_key());
        let send = async {
            self.admit_create(key)?;
            let outcome = Box::pin(self.resource.create(spec, &own)).await;
            let parts = outcome.as_ref().map(|it| (it.id(), it.operation()));
            self.answered(Handler::Create, key, parts);
            let created = outcome?;
            self.log.lock().create_gives_state |= created.state().is_some();
            if let Some((id, state)) = created.id().zip(created.state()) {
                self.sighted(id, state, key);
            }
            let reply = accepted(created.id(), created.operation());
            Ok((created, reply))
        };
        self.log.lock().keys.insert(key);
        let arguments = format!("{}, {key}", self.spec_name);
        self.relay(Handler::Create, arguments, Some(&own), send)
            .await
    }

    async fn read(&self, id: &R::Id, cx: &Cx<R::State>) -> Result<Status<R::State>, Error> {
        let own = Fork::of(cx);
        let send = async {
            let status = Box::pin(self.resource.read(id, &own)).await?;
            if let Status::Ready(state) | Status::Pending(state) | Status::Failed(state, _) =
                &status
            {
                self.sighted(id, state, cx.request_key());
            }
            let reply = self.describe(&status, cx.op());
            Ok((status, reply))
        };
        self.relay(Handler::Read, id.to_string(), Some(&own), send)
            .await
    }

    async fn update(
        &self,
        id: &R::Id,
        spec: &R::Spec,
        cx: &Cx<R::State>,
    ) -> Result<Updated<R::Id, R::State>, Error> {
        let own = Fork::of(cx);
        let send = async {
            let maker = self.admit_write(Handler::Update, id)?;
            let chosen = catch(|| self.resource.id(spec)).unwrap_or_default();
            self.log
                .lock()
                .ledger
                .unanswered_writes
                .push(UnansweredWrite {
                    maker,
                    is_rename: true,
                    chosen,
                    operation: None,
                });
            let outcome = Box::pin(self.resource.update(id, spec, &own)).await;
            // A change in several steps may leave the object at an ID that no spec chooses.
            let current = match &outcome {
                Ok(Updated::Done(state)) => catch(|| self.resource.current_id(state)).ok(),
                _ => None,
            };
            let current = current.flatten();
            if current.is_some() {
                // The chosen ID is then where a later step leads, and no other spelling of this one.
                let unanswered_writes = &mut self.log.lock().ledger.unanswered_writes;
                let own = unanswered_writes
                    .iter_mut()
                    .rfind(|it| it.maker.key == maker.key);
                own.into_iter().for_each(|write| write.chosen = None);
            }
            let parts = outcome.as_ref().map(|updated| match updated {
                Updated::Accepted(operation) => (None, operation.as_ref()),
                Updated::Done(_) => (current.as_ref(), None),
                Updated::Renamed(it) => (it.id(), it.operation()),
            });
            self.answered(Handler::Update, maker.key, parts);
            self.log.lock().done_state = match &outcome {
                Ok(Updated::Done(state)) => Some(state.clone()),
                _ => None,
            };
            let reply = match parts {
                _ if matches!(outcome, Ok(Updated::Done(_))) => Reply::Done,
                Ok((id, operation)) => accepted(id, operation),
                Err(error) => return Err(error.clone()),
            };
            Ok((outcome?, reply))
        };
        let arguments = format!("{id}, {}", self.spec_name);
        self.relay(Handler::Update, arguments, Some(&own), send)
            .await
    }

    async fn delete(
        &self,
        id: &R::Id,
        spec: Option<&R::Spec>,
        cx: &Cx<R::State>,
    ) -> Result<Deleted, Error> {
        let own = Fork::of(cx);
        let send = async {
            self.admit_write(Handler::Delete, id)?;
            let deleted = Box::pin(self.resource.delete(id, spec, &own)).await?;
            let (fate, reply) = match &deleted {
                Deleted::Done => (Fate::DeleteDone, Reply::Done),
                Deleted::Accepted(operation) => (
                    Fate::DeleteAccepted,
                    accepted(None::<&R::Id>, operation.as_ref()),
                ),
            };
            if let Some(object) = self.log.lock().ledger.object(&id.to_string()) {
                object.fate = fate;
            }
            Ok((deleted, reply))
        };
        self.relay(Handler::Delete, id.to_string(), Some(&own), send)
            .await
    }

    async fn operation(
        &self,
        operation: &Operation,
        cx: &Cx<R::State>,
    ) -> Result<(OperationStatus, Option<R::Id>), Error> {
        let own = Fork::of(cx);
        let send = async {
            let (status, id) = Box::pin(self.resource.operation(operation, &own)).await?;
            let log = &mut *self.log.lock();
            let started_it =
                |write: &UnansweredWrite<R::Id>| write.operation.as_ref() == Some(operation);
            if let Some((write, id)) = log.ledger.find_unanswered(started_it).zip(id.as_ref()) {
                let sender = if write.is_rename {
                    Handler::Update
                } else {
                    Handler::Create
                };
                self.claim(log, sender, &write, id);
            }
            let reply = match (&status, &id) {
                (OperationStatus::Running, _) => Reply::Running,
                (OperationStatus::Done, None) => Reply::Done,
                (OperationStatus::Done, Some(id)) => Reply::Other(format!("Done, {id}")),
                (OperationStatus::Failed(reason) | OperationStatus::Retry(reason), _) => {
                    Reply::Failed(reason.clone())
                }
            };
            Ok(((status, id), reply))
        };
        let arguments = operation.to_string();
        self.relay(Handler::Operation, arguments, Some(&own), send)
            .await
    }

    async fn find(
        &self,
        key: &RequestKey,
        spec: Option<&R::Spec>,
        cx: &Cx<R::State>,
    ) -> Result<Vec<R::Id>, Error> {
        let own = Fork::of(cx);
        let send = async {
            let ids = Box::pin(self.resource.find(key, spec, &own)).await?;
            let log = &mut *self.log.lock();
            for id in &ids {
                let name = id.to_string();
                let maker = log.ledger.object(&name).map(|object| object.maker.key);
                let write = (log.ledger)
                    .find_unanswered(|write| write.maker.key == *key && !write.is_rename);
                match write {
                    _ if maker == Some(*key) => {}
                    // Of several, none is sure to be that create's.
                    Some(mut write) if ids.iter().all(|id| id.to_string() == name) => {
                        write.operation = None;
                        self.claim(log, Handler::Find, &write, id);
                    }
                    _ if self.is_keyless => {}
                    _ => log.stop(problem::adopted(Handler::Find, &name, R::CAPABILITIES)),
                }
            }
            let reply = Reply::Other(list(&ids));
            Ok((ids, reply))
        };
        self.log.lock().keys.insert(*key);
        self.relay(Handler::Find, key.to_string(), Some(&own), send)
            .await
    }

    async fn configure(
        &self,
        id: &R::Id,
        spec: &R::Spec,
        state: R::State,
        cx: &Cx<R::State>,
    ) -> Result<Option<Operation>, Error> {
        let own = Fork::of(cx);
        let send = async {
            self.admit_write(Handler::Configure, id)?;
            let operation = Box::pin(self.resource.configure(id, spec, state, &own)).await?;
            let reply = accepted(None::<&R::Id>, operation.as_ref());
            Ok((operation, reply))
        };
        let arguments = format!("{id}, {}", self.spec_name);
        self.relay(Handler::Configure, arguments, Some(&own), send)
            .await
    }

    async fn finish(
        &self,
        id: &R::Id,
        state: R::State,
        cx: &Cx<R::State>,
    ) -> Result<R::State, Error> {
        let own = Fork::of(cx);
        let send = async {
            self.log.lock().unfinished_state = Some(state.clone());
            let state = Box::pin(self.resource.finish(id, state, &own)).await?;
            Ok((state, Reply::Other("Ok".to_owned())))
        };
        self.relay(Handler::Finish, id.to_string(), Some(&own), send)
            .await
    }

    async fn import(&self, text: &str, cx: &Cx<R::State>) -> Result<R::Id, Error> {
        let own = Fork::of(cx);
        let send = async {
            let id = Box::pin(self.resource.import(text, &own)).await?;
            let log = &mut *self.log.lock();
            // A create in doubt is looking for its unique name.
            let is_own = |write: &UnansweredWrite<R::Id>| {
                write.maker.key == cx.request_key() && !write.is_rename
            };
            if let Some(mut write) = log.ledger.find_unanswered(is_own) {
                write.operation = None;
                self.claim(log, Handler::Import, &write, &id);
            }
            let reply = Reply::Other(id.to_string());
            Ok((id, reply))
        };
        self.relay(Handler::Import, format!("{text:?}"), Some(&own), send)
            .await
    }

    async fn read_many(&self, ids: &[R::Id]) -> Result<Vec<(R::Id, Status<R::State>)>, Error> {
        let send = async {
            let statuses = Box::pin(self.resource.read_many(ids)).await?;
            let describe =
                |(id, status): &(R::Id, _)| format!("{id}{}", self.describe(status, Op::Read));
            let reply = Reply::Other(list(statuses.iter().map(describe)));
            Ok((statuses, reply))
        };
        self.relay(Handler::ReadMany, list(ids), None, send).await
    }

    async fn reauthenticate(&self) -> Result<(), Error> {
        let send = async {
            Box::pin(self.resource.reauthenticate()).await?;
            Ok(((), Reply::Other("Ok".to_owned())))
        };
        self.relay(Handler::Reauthenticate, String::new(), None, send)
            .await
    }

    fn settled(&self, spec: &R::Spec, seen: &R::State) -> bool {
        self.ask(Handler::Settled, || self.is_settled(spec, seen))
    }

    fn id(&self, spec: &R::Spec) -> Option<R::Id> {
        self.ask(Handler::Id, || self.resource.id(spec))
    }

    fn uid(&self, state: &R::State) -> Option<String> {
        self.ask(Handler::Uid, || self.resource.uid(state))
    }

    fn unique_name(&self, spec: &R::Spec) -> Option<String> {
        self.ask(Handler::UniqueName, || self.resource.unique_name(spec))
    }

    fn lock(&self, spec: &R::Spec) -> Option<String> {
        self.ask(Handler::Lock, || self.resource.lock(spec))
    }

    fn check(&self, spec: &R::Spec, seen: Option<&R::State>) -> Result<(), Error> {
        self.resource.check(spec, seen)
    }

    fn differences(&self, spec: &R::Spec, seen: &R::State) -> Vec<String> {
        self.resource.differences(spec, seen)
    }

    fn same_arguments(&self, one: &R::State, other: &R::State) -> Option<bool> {
        self.resource.same_arguments(one, other)
    }

    fn unchanged_arguments(&self, spec: &R::Spec, before: &R::State) -> Vec<&'static str> {
        self.resource.unchanged_arguments(spec, before)
    }

    fn current_id(&self, state: &R::State) -> Option<R::Id> {
        self.ask(Handler::CurrentId, || self.resource.current_id(state))
    }

    fn has_same_stable_value(&self, one: &R::State, other: &R::State) -> bool {
        self.resource.has_same_stable_value(one, other)
    }

    fn missing_secret(&self, state: &R::State) -> Option<String> {
        self.resource.missing_secret(state)
    }

    fn states_equal(one: &R::State, other: &R::State) -> Option<bool> {
        R::states_equal(one, other)
    }
}
