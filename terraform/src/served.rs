//! An author's resource, as the provider gives it to a runner.

use std::sync::Arc;

use crudline::host::{Wrapped, Wrapper};
use crudline::{
    Accepted, Cx, Deleted, Error, Operation, OperationStatus, RequestKey, Resource, Status, Updated,
};

use crate::isolate::{self, as_own_task, in_place};
use crate::latest_state::LatestState;
use crate::resource::Settling;
use crate::schema::{Attribute, Schema, agreement};

/// Passes each call on to [a task of its own](isolate), shows the states that come back to
/// the operation's [`LatestState`], and has its [`Settling`] judge them.
pub(crate) struct Served<R> {
    resource: Arc<R>,
    latest_state: Arc<LatestState>,
    /// Only a create or an update has one.
    settling: Option<Arc<Settling>>,
}

impl<R: Resource<State: Schema> + 'static> Served<R> {
    /// For one operation.
    pub fn wrap(
        resource: &Arc<R>,
        latest_state: &Arc<LatestState>,
        settling: Option<&Arc<Settling>>,
    ) -> Wrapped<Self> {
        Wrapped(Self {
            resource: resource.clone(),
            latest_state: latest_state.clone(),
            settling: settling.cloned(),
        })
    }

    async fn call<T, Work>(
        &self,
        cx: &Cx<R::State>,
        handler: impl FnOnce(Arc<R>, Arc<Cx<R::State>>) -> Work,
    ) -> Result<T, Error>
    where
        T: Send + 'static,
        Work: Future<Output = Result<T, Error>> + Send + 'static,
    {
        let _until_the_call_ends = self.latest_state.follow(cx);
        isolate::with_cx(cx, |cx| handler(self.resource.clone(), cx)).await
    }
}

impl<R: Resource<Spec: Schema + Send, State: Schema> + 'static> Wrapper for Served<R> {
    type Inner = R;
    type Id = R::Id;
    type Spec = Arc<R::Spec>;
    type State = R::State;

    async fn create(
        &self,
        spec: &Self::Spec,
        cx: &Cx<R::State>,
    ) -> Result<Accepted<R::Id, R::State>, Error> {
        let spec = spec.clone();
        let create =
            |inner: Arc<R>, cx: Arc<Cx<R::State>>| async move { inner.create(&spec, &cx).await };
        let accepted = self.call(cx, create).await?;
        self.settling.iter().for_each(|it| it.write.note_reply());
        // The polls that follow may all be another operation's `read_many`.
        if let Some(state) = accepted.state() {
            self.latest_state.try_add(state);
        }
        Ok(accepted)
    }

    async fn read(&self, id: &R::Id, cx: &Cx<R::State>) -> Result<Status<R::State>, Error> {
        let id = id.clone();
        let status = self
            .call(cx, |inner, cx| async move { inner.read(&id, &cx).await })
            .await?;
        if let Status::Ready(state) | Status::Pending(state) | Status::Failed(state, _) = &status {
            // A warning, or the reason for a failure, may quote the state, and is logged at once.
            self.latest_state.mask(&state.to_value());
        }
        Ok(status)
    }

    fn settled(&self, spec: &Self::Spec, seen: &R::State) -> bool {
        let settled = |spec: &R::Spec| self.resource.settled(spec, seen);
        in_place(|| match &self.settling {
            Some(settling) => settling.is_settled(&**spec, &seen.to_value(), settled),
            None => settled(spec),
        })
    }

    async fn update(
        &self,
        id: &R::Id,
        spec: &Self::Spec,
        cx: &Cx<R::State>,
    ) -> Result<Updated<R::Id, R::State>, Error> {
        let (id, spec) = (id.clone(), spec.clone());
        let update = |inner: Arc<R>, cx: Arc<Cx<R::State>>| async move {
            inner.update(&id, &spec, &cx).await
        };
        let updated = self.call(cx, update).await?;
        if let Updated::Done(state) = &updated {
            self.latest_state.mask(&state.to_value());
        }
        Ok(updated)
    }

    async fn delete(
        &self,
        id: &R::Id,
        spec: Option<&Self::Spec>,
        cx: &Cx<R::State>,
    ) -> Result<Deleted, Error> {
        let (id, spec) = (id.clone(), spec.cloned());
        self.call(cx, |inner, cx| async move {
            inner.delete(&id, spec.as_deref(), &cx).await
        })
        .await
    }

    async fn operation(
        &self,
        operation: &Operation,
        cx: &Cx<R::State>,
    ) -> Result<(OperationStatus, Option<R::Id>), Error> {
        let operation = operation.clone();
        self.call(cx, |inner, cx| async move {
            inner.operation(&operation, &cx).await
        })
        .await
    }

    async fn find(
        &self,
        key: &RequestKey,
        spec: Option<&Self::Spec>,
        cx: &Cx<R::State>,
    ) -> Result<Vec<R::Id>, Error> {
        let (key, spec) = (*key, spec.cloned());
        self.call(cx, |inner, cx| async move {
            inner.find(&key, spec.as_deref(), &cx).await
        })
        .await
    }

    async fn finish(
        &self,
        id: &R::Id,
        state: R::State,
        cx: &Cx<R::State>,
    ) -> Result<R::State, Error> {
        let id = id.clone();
        self.call(cx, |inner, cx| async move {
            inner.finish(&id, state, &cx).await
        })
        .await
        .inspect(|state| self.latest_state.mask(&state.to_value()))
    }

    async fn configure(
        &self,
        id: &R::Id,
        spec: &Self::Spec,
        state: R::State,
        cx: &Cx<R::State>,
    ) -> Result<Option<Operation>, Error> {
        let (id, spec) = (id.clone(), spec.clone());
        self.call(cx, |inner, cx| async move {
            inner.configure(&id, &spec, state, &cx).await
        })
        .await
    }

    async fn import(&self, text: &str, cx: &Cx<R::State>) -> Result<R::Id, Error> {
        let text = text.to_owned();
        self.call(
            cx,
            |inner, cx| async move { inner.import(&text, &cx).await },
        )
        .await
    }

    async fn read_many(&self, ids: &[R::Id]) -> Result<Vec<(R::Id, Status<R::State>)>, Error> {
        let (inner, ids) = (self.resource.clone(), ids.to_vec());
        let statuses = as_own_task(async move { inner.read_many(&ids).await }).await?;
        for (_, status) in &statuses {
            if let Status::Failed(state, _reason_that_may_quote_it) = status {
                self.latest_state.mask(&state.to_value());
            }
        }
        Ok(statuses)
    }

    async fn reauthenticate(&self) -> Result<(), Error> {
        let inner = self.resource.clone();
        as_own_task(async move { inner.reauthenticate().await }).await
    }

    fn id(&self, spec: &Self::Spec) -> Option<R::Id> {
        in_place(|| self.resource.id(spec))
    }

    fn uid(&self, state: &R::State) -> Option<String> {
        in_place(|| self.resource.uid(state))
    }

    fn unique_name(&self, spec: &Self::Spec) -> Option<String> {
        in_place(|| self.resource.unique_name(spec))
    }

    fn lock(&self, spec: &Self::Spec) -> Option<String> {
        in_place(|| self.resource.lock(spec))
    }

    fn check(&self, spec: &Self::Spec, seen: Option<&R::State>) -> Result<(), Error> {
        // The plan has made the schemas' check, and it knew what was edited.
        match R::schemas() {
            Some(_) => Ok(()),
            None => in_place(|| self.resource.check(spec, seen)),
        }
    }

    fn differences(&self, _: &Self::Spec, seen: &R::State) -> Vec<String> {
        let of = |settling: &Arc<Settling>| settling.differences(&seen.to_value());
        self.settling.as_ref().map(of).unwrap_or_default()
    }

    fn same_arguments(&self, one: &R::State, other: &R::State) -> Option<bool> {
        match &self.settling {
            Some(it) => Some(it.write.same_arguments(&one.to_value(), &other.to_value())),
            None => agreement::has_stored_arguments::<R::Spec, _>(one, other),
        }
    }

    fn unchanged_arguments(&self, _: &Self::Spec, before: &R::State) -> Vec<&'static str> {
        let of = |settling: &Arc<Settling>| settling.unchanged_arguments(&before.to_value());
        self.settling.as_ref().map(of).unwrap_or_default()
    }

    fn current_id(&self, state: &R::State) -> Option<R::Id> {
        in_place(|| self.resource.current_id(state))
    }

    fn has_same_stable_value(&self, one: &R::State, other: &R::State) -> bool {
        agreement::has_same_stable_value::<R::Spec, _>(one, other)
            || in_place(|| self.resource.has_same_stable_value(one, other))
    }

    fn missing_secret(&self, state: &R::State) -> Option<String> {
        let with_kept_values = self.latest_state.complete(&state.to_value());
        let missing =
            (self.settling.as_ref()).and_then(|it| it.write.missing_secret(&with_kept_values));
        // The schemas' own answer knows nothing of what earlier states had.
        let ask = || in_place(|| self.resource.missing_secret(state));
        missing.or_else(|| R::schemas().is_none().then(ask)?)
    }

    fn states_equal(one: &R::State, other: &R::State) -> Option<bool> {
        R::states_equal(one, other).or_else(|| Some(one.to_value() == other.to_value()))
    }
}
