//! A resource whose objects are judged by a [`Convergence`].

use std::sync::Arc;

use crudline::host::{Wrapped, Wrapper};
use crudline::{
    Accepted, Cx, Deleted, Error, Operation, OperationStatus, RequestKey, Resource, Status, Updated,
};

use super::Convergence;
use crate::{Attribute, Schema};

/// Adds the comparison to a resource's own `settled`, and gives its updates the API's value for
/// each argument that is [held](Convergence::held).
pub struct Compared<R> {
    resource: Arc<R>,
    /// Only a call of `converge` has one.
    convergence: Option<Arc<Convergence>>,
}

impl<R> Compared<R> {
    /// For a runner that only reads, imports and deletes.
    pub fn new(resource: R) -> Wrapped<Self> {
        Wrapped(Self {
            resource: Arc::new(resource),
            convergence: None,
        })
    }

    /// The same resource, for one call of `converge`.
    pub fn during(&self, convergence: Option<Arc<Convergence>>) -> Wrapped<Self> {
        Wrapped(Self {
            resource: self.resource.clone(),
            convergence,
        })
    }
}

impl<R: Resource<State: Schema>> Compared<R> {
    fn note_secrets(&self, state: Option<&R::State>) {
        if let Some((convergence, state)) = self.convergence.as_ref().zip(state) {
            convergence.note_secrets(|| state.to_value());
        }
    }
}

impl<R: Resource<Spec: Schema + Send, State: Schema>> Wrapper for Compared<R> {
    type Inner = R;
    type Id = R::Id;
    type Spec = R::Spec;
    type State = R::State;

    fn settled(&self, spec: &R::Spec, seen: &R::State) -> bool {
        let settled = |spec: &R::Spec| self.resource.settled(spec, seen);
        let Some(convergence) = &self.convergence else {
            return settled(spec);
        };
        super::is_settled(&convergence.ty, spec, &seen.to_value(), settled)
    }

    fn differences(&self, _: &R::Spec, seen: &R::State) -> Vec<String> {
        let Some(convergence) = &self.convergence else {
            return Vec::new();
        };
        let differences = convergence.differences(&seen.to_value());
        let word = |difference| (convergence.wording)(&convergence.ty, difference);
        differences.iter().map(word).collect()
    }

    fn same_arguments(&self, one: &R::State, other: &R::State) -> Option<bool> {
        let Some(convergence) = &self.convergence else {
            return super::has_stored_arguments::<R::Spec, _>(one, other);
        };
        Some(super::shown::same_arguments(
            &convergence.ty,
            &one.to_value(),
            &other.to_value(),
        ))
    }

    fn unchanged_arguments(&self, _: &R::Spec, before: &R::State) -> Vec<&'static str> {
        let of = |it: &Arc<Convergence>| it.unchanged_arguments(&before.to_value());
        self.convergence.as_ref().map(of).unwrap_or_default()
    }

    fn check(&self, spec: &R::Spec, seen: Option<&R::State>) -> Result<(), Error> {
        // The host validates the spec itself, and unlike the schemas' check it knows what was edited.
        match R::schemas() {
            Some(_) => Ok(()),
            None => self.resource.check(spec, seen),
        }
    }

    async fn update(
        &self,
        id: &R::Id,
        spec: &R::Spec,
        cx: &Cx<R::State>,
    ) -> Result<Updated<R::Id, R::State>, Error> {
        let held = self.convergence.as_ref().and_then(|it| it.held_arguments());
        let held = held.map(|held| R::Spec::from_value(&held)).transpose();
        let held = held.map_err(Error::fatal)?;
        self.resource
            .update(id, held.as_ref().unwrap_or(spec), cx)
            .await
    }

    async fn create(
        &self,
        spec: &R::Spec,
        cx: &Cx<R::State>,
    ) -> Result<Accepted<R::Id, R::State>, Error> {
        let accepted = self.resource.create(spec, cx).await?;
        self.convergence.iter().for_each(|it| it.note_reply());
        self.note_secrets(accepted.state());
        Ok(accepted)
    }

    async fn read(&self, id: &R::Id, cx: &Cx<R::State>) -> Result<Status<R::State>, Error> {
        let status = self.resource.read(id, cx).await?;
        if let Status::Ready(state) | Status::Pending(state) = &status {
            self.note_secrets(Some(state));
        }
        Ok(status)
    }

    async fn delete(
        &self,
        id: &R::Id,
        spec: Option<&R::Spec>,
        cx: &Cx<R::State>,
    ) -> Result<Deleted, Error> {
        self.resource.delete(id, spec, cx).await
    }

    async fn operation(
        &self,
        operation: &Operation,
        cx: &Cx<R::State>,
    ) -> Result<(OperationStatus, Option<R::Id>), Error> {
        self.resource.operation(operation, cx).await
    }

    async fn find(
        &self,
        key: &RequestKey,
        spec: Option<&R::Spec>,
        cx: &Cx<R::State>,
    ) -> Result<Vec<R::Id>, Error> {
        self.resource.find(key, spec, cx).await
    }

    async fn configure(
        &self,
        id: &R::Id,
        spec: &R::Spec,
        state: R::State,
        cx: &Cx<R::State>,
    ) -> Result<Option<Operation>, Error> {
        self.resource.configure(id, spec, state, cx).await
    }

    async fn finish(
        &self,
        id: &R::Id,
        state: R::State,
        cx: &Cx<R::State>,
    ) -> Result<R::State, Error> {
        self.resource.finish(id, state, cx).await
    }

    async fn import(&self, text: &str, cx: &Cx<R::State>) -> Result<R::Id, Error> {
        self.resource.import(text, cx).await
    }

    async fn read_many(&self, ids: &[R::Id]) -> Result<Vec<(R::Id, Status<R::State>)>, Error> {
        self.resource.read_many(ids).await
    }

    async fn reauthenticate(&self) -> Result<(), Error> {
        self.resource.reauthenticate().await
    }

    fn id(&self, spec: &R::Spec) -> Option<R::Id> {
        self.resource.id(spec)
    }

    fn uid(&self, state: &R::State) -> Option<String> {
        self.resource.uid(state)
    }

    fn current_id(&self, state: &R::State) -> Option<R::Id> {
        self.resource.current_id(state)
    }

    fn has_same_stable_value(&self, one: &R::State, other: &R::State) -> bool {
        super::has_same_stable_value::<R::Spec, _>(one, other)
            || self.resource.has_same_stable_value(one, other)
    }

    fn missing_secret(&self, state: &R::State) -> Option<String> {
        let missing =
            (self.convergence.as_ref()).and_then(|it| it.missing_secret(&state.to_value()));
        // The schemas' own answer knows nothing of what earlier states had.
        missing.or_else(|| {
            R::schemas()
                .is_none()
                .then(|| self.resource.missing_secret(state))?
        })
    }

    fn unique_name(&self, spec: &R::Spec) -> Option<String> {
        self.resource.unique_name(spec)
    }

    fn lock(&self, spec: &R::Spec) -> Option<String> {
        self.resource.lock(spec)
    }

    fn states_equal(one: &R::State, other: &R::State) -> Option<bool> {
        R::states_equal(one, other)
    }
}
