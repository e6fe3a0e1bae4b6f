//! A resource with the schema of an author's, and no API behind it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{panic, thread};

use crudline::{Accepted, Capabilities, Cx, Error, Resource, Settings, Status, Updated};

use super::{PlanError, encode, warnings};
use crate::plugin::messages::Configure;
use crate::service::Service;
use crate::{Attributes, Provider, Schema, Value};

pub(super) const TYPE_NAME: &str = "test_resource";
pub(super) const OBJECT_ID: &str = "test-id";

pub(super) struct StandIn<R: Resource> {
    shown: Option<R::State>,
    called: Arc<AtomicBool>,
}

impl<R> StandIn<R>
where
    R: Resource<Spec: Schema + Send + Sized, State: Schema> + 'static,
{
    /// Its object is ready at once, with this state.
    pub fn showing(state: R::State) -> Self {
        Self {
            shown: Some(state),
            ..Self::refusing()
        }
    }

    /// It has no object, so a call to it fails.
    pub fn refusing() -> Self {
        Self {
            shown: None,
            called: Arc::default(),
        }
    }

    pub fn was_called(&self) -> bool {
        self.called.load(Ordering::Relaxed)
    }

    /// Makes calls to a configured provider that serves this resource and keeps no journal.
    pub fn serve<T: Send>(
        &self,
        calls: impl AsyncFnOnce(&Service) -> Result<T, PlanError> + Send,
    ) -> Result<T, PlanError> {
        let (shown, called) = (self.shown.clone(), self.called.clone());
        let run = move || {
            let provider =
                Provider::new("test", async |()| Ok(())).resource(TYPE_NAME, move |()| {
                    let (shown, called) = (shown.clone(), called.clone());
                    Self { shown, called }
                });
            let runtime = tokio::runtime::Builder::new_current_thread()
                .enable_time()
                .build()
                .map_err(|error| PlanError(format!("A runtime can't be started: {error}")))?;
            runtime.block_on(async {
                let service = provider.into_service().for_attaching();
                warnings(service.schema().diagnostics)?;
                let config = encode(&Value::Map(Attributes::new()));
                warnings(service.configure(Configure { config }).await.diagnostics)?;
                calls(&service).await
            })
        };
        // On a thread of its own, since an async test is inside a runtime already.
        thread::scope(|scope| scope.spawn(run).join()).unwrap_or_else(|p| panic::resume_unwind(p))
    }

    fn state(&self) -> Result<R::State, Error> {
        self.called.store(true, Ordering::Relaxed);
        (self.shown.clone()).ok_or_else(|| Error::fatal("a planner has no API"))
    }
}

impl<R> Resource for StandIn<R>
where
    R: Resource<Spec: Schema + Send + Sized, State: Schema> + 'static,
{
    type Id = String;
    type Spec = R::Spec;
    type State = R::State;

    const NAME: &'static str = R::NAME;
    const SETTINGS: Settings = Settings::new()
        .with_poll_min(Duration::from_millis(1))
        .with_consistency(Duration::from_millis(1))
        .with_key_lifetime(R::SETTINGS.key_lifetime());
    /// Only those that shape the schema or a plan.
    const CAPABILITIES: Capabilities = {
        let mut capabilities = Capabilities::new();
        if R::CAPABILITIES.has_update() {
            capabilities = capabilities.update();
        }
        if R::CAPABILITIES.is_create_idempotent() {
            capabilities = capabilities.idempotent_create();
        }
        if R::CAPABILITIES.retains() {
            capabilities = capabilities.retain();
        }
        capabilities
    };

    async fn create(
        &self,
        _: &R::Spec,
        _: &Cx<R::State>,
    ) -> Result<Accepted<String, R::State>, Error> {
        Ok(Accepted::new(OBJECT_ID.to_owned()))
    }

    async fn read(&self, _: &String, _: &Cx<R::State>) -> Result<Status<R::State>, Error> {
        self.state().map(Status::Ready)
    }

    async fn update(
        &self,
        _: &String,
        _: &R::Spec,
        _: &Cx<R::State>,
    ) -> Result<Updated<String, R::State>, Error> {
        self.state().map(Updated::Done)
    }

    fn settled(&self, _: &R::Spec, _: &R::State) -> bool {
        true
    }
}
