//! Calls one handler, and puts its reply in the machine's terms.

use std::fmt::Display;

use super::guard::ask;
use crate::decide::{Call, Fault, Goal, Premises, Reply, Seen};
use crate::failure::CallError;
use crate::traffic::{Batches, Rejection, Traffic};
use crate::{Accepted, Cx, Deleted, Error, Handler, Record, Resource, Status, Updated};

pub(super) type Answer<R> = Result<Reply<<R as Resource>::Id, <R as Resource>::State>, Fault>;

/// A resource, and what the caller gave its handlers to work with.
pub(crate) struct Handlers<'a, R: Resource> {
    pub(crate) resource: &'a R,
    pub(crate) batches: Option<&'a Batches<R::Id, R::State>>,
    pub(crate) spec: Option<&'a R::Spec>,
    /// What a user typed to import the object.
    pub(crate) import: Option<&'a str>,
}

impl<R: Resource> Handlers<'_, R> {
    pub(super) fn premises(
        &self,
        goal: Goal,
        state: Option<&R::State>,
    ) -> Result<Premises<R::Id>, CallError> {
        let Self { resource, spec, .. } = *self;
        // `settled` is written for ready states, so its panic on any other says nothing.
        let differs = |(spec, state)| {
            matches!(
                ask(Handler::Settled, || resource.settled(spec, state)),
                Ok(false)
            )
        };
        Ok(Premises {
            chosen_id: ask(Handler::Id, || resource.id(spec?))?,
            lock: ask(Handler::Lock, || resource.lock(spec?))?,
            uid: ask(Handler::Uid, || resource.uid(state?))?,
            differs: goal == Goal::Update && spec.zip(state).is_some_and(differs),
        })
    }

    pub(super) async fn create(&self, cx: &Cx<R::State>) -> Answer<R> {
        Ok(self.accepted(self.resource.create(given(self.spec)?, cx).await?))
    }

    /// `id` is the one that the call is about, which may not be the record's.
    pub(super) async fn call(
        &self,
        call: Call,
        id: Option<&R::Id>,
        record: &Record<R::Id, R::State>,
        cx: &Cx<R::State>,
    ) -> Answer<R> {
        let Self { resource, spec, .. } = *self;
        let seen = |state, compare| self.seen(state, compare, record).map_err(Fault::Panic);
        Ok(match call.handler {
            Handler::Read => {
                self.status(resource.read(given(id)?, cx).await?, call.compare, record)?
            }
            Handler::Update => match resource.update(given(id)?, given(spec)?, cx).await? {
                Updated::Accepted(operation) => Reply::Accepted {
                    id: None,
                    operation,
                    seen: None,
                },
                Updated::Renamed(accepted) => self.accepted(accepted),
                Updated::Done(state) => Reply::Done(Some(seen(state, true)?)),
            },
            Handler::Delete => match resource.delete(given(id)?, spec, cx).await? {
                Deleted::Accepted(operation) => Reply::Accepted {
                    id: None,
                    operation,
                    seen: None,
                },
                Deleted::Done => Reply::Done(None),
            },
            Handler::Operation => {
                let (status, id) = resource.operation(given(record.operation())?, cx).await?;
                Reply::Operation(status, id.filter(is_usable))
            }
            Handler::Find => Reply::Ids(usable(resource.find(&record.key(), spec, cx).await?)?),
            Handler::Import => Reply::Ids(usable(vec![
                resource.import(given(self.import)?, cx).await?,
            ])?),
            Handler::Configure => {
                let operation = resource
                    .configure(given(id)?, given(spec)?, given(cx.last_state())?, cx)
                    .await?;
                Reply::Accepted {
                    id: None,
                    operation,
                    seen: None,
                }
            }
            Handler::Finish => {
                let state = resource
                    .finish(given(id)?, given(cx.last_state())?, cx)
                    .await?;
                Reply::Done(Some(seen(state, false)?))
            }
            _ => given(None)?,
        })
    }

    pub(super) async fn reauthenticate(&self, traffic: &Traffic, rejected: Rejection) -> Answer<R> {
        let renewal = async { self.resource.reauthenticate().await };
        Ok(Reply::Renewed(traffic.renew(rejected, renewal).await?))
    }

    pub(super) fn status(
        &self,
        status: Status<R::State>,
        compare: bool,
        record: &Record<R::Id, R::State>,
    ) -> Answer<R> {
        let seen = |state, compare| self.seen(state, compare, record).map_err(Fault::Panic);
        Ok(Reply::Read(match status {
            Status::Ready(state) => Status::Ready(seen(state, compare)?),
            Status::Pending(state) => Status::Pending(seen(state, false)?),
            Status::Failed(state, reason) => Status::Failed(seen(state, false)?, reason),
            Status::Gone => Status::Gone,
        }))
    }

    fn accepted(&self, accepted: Accepted<R::Id, R::State>) -> Reply<R::Id, R::State> {
        let seen = accepted.state.map(|state| Seen {
            // A panic here must not cost the ID. The next read meets it again, and reports it.
            uid: ask(Handler::Uid, || self.resource.uid(&state)).unwrap_or_default(),
            state,
            settled: true,
            unchanged: Some(false),
        });
        Reply::Accepted {
            id: accepted.id.filter(is_usable),
            operation: accepted.operation,
            seen,
        }
    }

    fn seen(
        &self,
        state: R::State,
        compare: bool,
        record: &Record<R::Id, R::State>,
    ) -> Result<Seen<R::State>, CallError> {
        let spec = self.spec.filter(|_| compare);
        Ok(Seen {
            uid: ask(Handler::Uid, || self.resource.uid(&state))?,
            settled: ask(Handler::Settled, || {
                spec.is_none_or(|spec| self.resource.settled(spec, &state))
            })?,
            unchanged: record
                .state()
                .map_or(Some(false), |last| R::states_equal(last, &state)),
            state,
        })
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

/// An empty ID would be stored, and then address a whole collection.
fn is_usable(id: &impl Display) -> bool {
    !id.to_string().trim().is_empty()
}

fn usable<Id: Display>(ids: Vec<Id>) -> Result<Vec<Id>, Error> {
    match ids.iter().all(is_usable) {
        true => Ok(ids),
        false => Err(Error::ambiguous("the reply has an empty ID").maybe_misconfigured()),
    }
}

/// An error, where a panic would lose the record.
fn given<T>(argument: Option<T>) -> Result<T, Error> {
    argument.ok_or_else(|| Error::fatal("bug in crudline: this call lacks an argument"))
}
