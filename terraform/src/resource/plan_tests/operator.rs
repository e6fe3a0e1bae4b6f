//! Does what an operator does with one resource, by the code that `crudline-kube` runs.

use std::ops::ControlFlow;
use std::sync::{Arc, Mutex, MutexGuard};

use crudline::host::{self, Wrapped};
use crudline::{Record, Resource, Runner, Wanted};
use crudline_schema::host::layout;

use super::cloud::{Cloud, Objects};
use crate::schema::Type;
use crate::schema::agreement::{Compared, Convergence, Memory};
use crate::{Schema, Value};

pub struct Operator<Spec: Schema + Send + Sync, State: Schema + Clone + Send + Sync> {
    resource: Wrapped<Compared<Objects<Spec, State>>>,
    cloud: Arc<Mutex<Cloud>>,
    record: Option<Record<String, State>>,
    /// As the status holds it.
    memory: String,
}

impl<Spec: Schema + Send + Sync, State: Schema + Clone + Send + Sync> Operator<Spec, State> {
    pub fn new(store: impl FnMut(Value) -> Value + Send + 'static) -> Self {
        let (objects, cloud) = Objects::new(store);
        Self {
            resource: Compared::new(objects),
            cloud,
            record: None,
            memory: "{}".to_owned(),
        }
    }

    pub fn cloud(&self) -> MutexGuard<'_, Cloud> {
        self.cloud.lock().unwrap()
    }

    pub fn forget(&mut self) {
        self.record = None;
    }

    pub async fn import(&mut self, object: Value) {
        self.cloud().object = object;
        let runner = Runner::new(self.resource.0.during(None));
        self.record = Some(runner.adopt("zone/42".to_owned()).await.unwrap());
    }

    /// One visit. It gives the arguments that are held, or why it is stuck.
    pub async fn visit(&mut self, config: &Value) -> Result<Vec<&'static str>, String> {
        let ty = Type::object(layout::merge(Spec::fields(), State::fields())?);
        let (spec, revision) = (Spec::from_value(config)?, format!("{config:?}"));
        let memory: Memory = serde_json::from_str(&self.memory).unwrap();
        let capabilities = Objects::<Spec, State>::CAPABILITIES;
        let convergence = Arc::new(Convergence::new(
            &ty,
            capabilities,
            config,
            &revision,
            memory,
        ));

        let erased =
            |record: &Record<_, State>| host::erase(record, |state| Some(state.to_value()));
        let veto = |op, record: Option<&_>| match convergence.begin(op, record.map(erased).as_ref())
        {
            Ok(()) => ControlFlow::Continue(()),
            Err(field) => ControlFlow::Break(field.name),
        };
        let runner = Runner::new(self.resource.0.during(Some(convergence.clone())));
        let (spec, revision) = (&spec, &*revision);
        let wanted = Wanted::Present { spec, revision };
        let outcome = host::converge_with_veto(&runner, wanted, &mut self.record, veto).await;

        let record = erased(self.record.as_ref().unwrap());
        self.memory = serde_json::to_string(&convergence.memory(&record)).unwrap();
        match outcome.map_err(|failure| failure.to_string())? {
            ControlFlow::Continue(()) => Ok(convergence.held(&record)),
            ControlFlow::Break(name) => Err(format!("`{name}` needs a new object")),
        }
    }
}
