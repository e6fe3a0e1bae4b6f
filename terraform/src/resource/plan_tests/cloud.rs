//! An API with one object, and a resource for it that is written the obvious way.

use std::marker::PhantomData;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use crudline::{Accepted, Capabilities, Cx, Deleted, Error, Resource, Settings, Status, Updated};

use crate::{Schema, Value, settled};

pub struct Cloud {
    /// Makes the object from a spec.
    pub store: Box<dyn FnMut(Value) -> Value + Send>,
    pub object: Value,
    /// The spec of the last write.
    pub sent: Value,
    pub writes: Vec<&'static str>,
    /// What the next reads show in place of the object, the last first.
    pub stale: Vec<Value>,
    /// How many reads miss each update.
    pub lag: usize,
    pub pending: bool,
    /// Whether an update replies with the object, as `Done`.
    pub replies: bool,
    /// Whether the last read was given a last state.
    pub had_last_state: bool,
}

impl Cloud {
    pub fn ignore_writes(&mut self) {
        let object = self.object.clone();
        self.store = Box::new(move |_| object.clone());
    }
}

pub struct Objects<Spec, State> {
    cloud: Arc<Mutex<Cloud>>,
    types: PhantomData<fn(Spec, State)>,
}

impl<Spec, State> Objects<Spec, State> {
    pub fn new(store: impl FnMut(Value) -> Value + Send + 'static) -> (Self, Arc<Mutex<Cloud>>) {
        let cloud = Arc::new(Mutex::new(Cloud {
            store: Box::new(store),
            object: Value::Null,
            sent: Value::Null,
            writes: Vec::new(),
            stale: Vec::new(),
            lag: 0,
            pending: false,
            replies: false,
            had_last_state: false,
        }));
        let types = PhantomData;
        (
            Self {
                cloud: cloud.clone(),
                types,
            },
            cloud,
        )
    }

    fn write(&self, call: &'static str, spec: Value) -> MutexGuard<'_, Cloud> {
        let mut cloud = self.cloud.lock().unwrap();
        cloud.writes.push(call);
        cloud.object = (cloud.store)(spec.clone());
        cloud.sent = spec;
        cloud
    }
}

impl<Spec: Schema + Sync, State: Schema + Clone + Send + Sync> Resource for Objects<Spec, State> {
    type Id = String;
    type Spec = Spec;
    type State = State;

    const NAME: &'static str = "Objects";
    const CAPABILITIES: Capabilities = Capabilities::new().update();
    const SETTINGS: Settings = Settings::new().with_default_timeout(Duration::from_secs(90));

    async fn create(&self, spec: &Spec, _: &Cx<State>) -> Result<Accepted<String, State>, Error> {
        drop(self.write("create", spec.to_value()));
        Ok(Accepted::new("zone/42".to_owned()))
    }

    async fn read(&self, _: &String, cx: &Cx<State>) -> Result<Status<State>, Error> {
        let mut cloud = self.cloud.lock().unwrap();
        cloud.had_last_state = cx.last_state().is_some();
        let object = cloud.stale.pop().unwrap_or_else(|| cloud.object.clone());
        let state = || State::from_value(&object).map_err(Error::fatal);
        Ok(match object {
            Value::Null => Status::Gone,
            _ if cloud.pending => Status::Pending(state()?),
            _ => Status::Ready(state()?),
        })
    }

    async fn update(
        &self,
        _: &String,
        spec: &Spec,
        _: &Cx<State>,
    ) -> Result<Updated<String, State>, Error> {
        let before = self.cloud.lock().unwrap().object.clone();
        let mut cloud = self.write("update", spec.to_value());
        let lagging = vec![before; cloud.lag];
        cloud.stale.extend(lagging);
        Ok(match cloud.replies {
            true => Updated::Done(State::from_value(&cloud.object).map_err(Error::fatal)?),
            false => Updated::Accepted(None),
        })
    }

    fn settled(&self, spec: &Spec, seen: &State) -> bool {
        settled(spec, seen)
    }

    async fn delete(&self, _: &String, _: Option<&Spec>, _: &Cx<State>) -> Result<Deleted, Error> {
        let mut cloud = self.cloud.lock().unwrap();
        cloud.writes.push("delete");
        cloud.object = Value::Null;
        Ok(Deleted::Accepted(None))
    }
}
