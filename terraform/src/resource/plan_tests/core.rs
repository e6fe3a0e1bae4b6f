//! Does what Terraform's core does with one resource, and panics where it would blame the provider.

use std::fmt::Display;
use std::str::FromStr;
use std::sync::{Arc, Mutex, MutexGuard};

use crudline::Resource;
use crudline::host::Place;
use tokio_util::sync::CancellationToken;

use super::cloud::{Cloud, Objects};
use crate::diagnostic::Diagnostic;
use crate::journal::Journal;
use crate::resource::private_state::PrivateState;
use crate::resource::{Instance, Lifecycle, Live, METADATA, ResourceType, TypedLifecycle};
use crate::schema::{Kind, Type};
use crate::timeouts::Limits;
use crate::value::json;
use crate::{Schema, Value};

/// JSON as a value, with `"?"` for an unknown.
macro_rules! value {
    ($($json:tt)+) => {
        super::core::from_json(&serde_json::json!($($json)+))
    };
}
pub(super) use value;

pub fn from_json(json: &serde_json::Value) -> Value {
    let value = json::decode(json.to_string().as_bytes()).unwrap();
    with_text(value, &|text| {
        if text == "?" {
            Value::Unknown
        } else {
            text.into()
        }
    })
}

/// `value` with every string in it changed.
pub fn with_text(value: Value, change: &impl Fn(&str) -> Value) -> Value {
    match value {
        Value::String(text) => change(&text),
        Value::List(values) => Value::List(
            values
                .into_iter()
                .map(|value| with_text(value, change))
                .collect(),
        ),
        Value::Map(entries) => Value::Map(
            (entries.into_iter())
                .map(|(key, value)| (key, with_text(value, change)))
                .collect(),
        ),
        other => other,
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Action {
    Nothing,
    Create,
    Update,
    Replace,
}

pub struct Core {
    schema: Arc<ResourceType>,
    lifecycle: Arc<dyn Lifecycle>,
    limits: Limits,
    journal: Journal,
    cloud: Option<Arc<Mutex<Cloud>>>,
    pub state: Value,
    pub private: Vec<u8>,
    pub warnings: Vec<Diagnostic>,
}

impl Core {
    /// With an API that turns each spec into an object by `store`.
    pub fn new<Spec, State>(store: impl FnMut(Value) -> Value + Send + 'static) -> Self
    where
        Spec: Schema + Send + Sync + 'static,
        State: Schema + Clone + Send + Sync + 'static,
    {
        let (objects, cloud) = Objects::<Spec, State>::new(store);
        Self {
            cloud: Some(cloud),
            ..Self::serving(objects)
        }
    }

    pub fn serving<R>(resource: R) -> Self
    where
        R: Resource<Id: FromStr<Err: Display>, Spec: Schema + Send, State: Schema> + 'static,
    {
        Self {
            schema: Arc::new(ResourceType::of::<R>("test_it").unwrap()),
            lifecycle: Arc::new(TypedLifecycle::new("test_it", resource)),
            limits: Limits::new(&Value::Null, CancellationToken::new()).unwrap(),
            journal: Journal::default(),
            cloud: None,
            state: Value::Null,
            private: Vec::new(),
            warnings: Vec::new(),
        }
    }

    /// For another object that the same provider process serves.
    pub fn sibling(&self) -> Self {
        Self {
            schema: self.schema.clone(),
            lifecycle: self.lifecycle.clone(),
            limits: self.limits.clone(),
            journal: Journal::default(),
            cloud: self.cloud.clone(),
            state: Value::Null,
            private: Vec::new(),
            warnings: Vec::new(),
        }
    }

    pub fn set_place(&mut self, place: Place) {
        self.limits.place = Some(Arc::new(place));
    }

    pub fn metadata(&self) -> &str {
        self.state.get(METADATA).as_str().unwrap_or_default()
    }

    pub fn cloud(&self) -> MutexGuard<'_, Cloud> {
        self.cloud.as_ref().unwrap().lock().unwrap()
    }

    pub fn take_writes(&self) -> Vec<&'static str> {
        std::mem::take(&mut self.cloud().writes)
    }

    pub fn take_warnings(&mut self) -> Vec<String> {
        self.warnings
            .drain(..)
            .map(|warning| warning.detail)
            .collect()
    }

    pub async fn refresh(&mut self) {
        self.try_refresh().await.unwrap();
    }

    pub async fn try_refresh(&mut self) -> Result<(), Diagnostic> {
        if !self.state.is_null() {
            let (live, mut warnings) = (self.live(), Vec::new());
            let state = live.refresh(&self.state, &mut warnings).await?;
            self.keep(&state, live.into_private_state(), warnings);
        }
        Ok(())
    }

    pub async fn import(&mut self, object: Value) {
        self.cloud().object = object;
        self.import_existing().await;
    }

    /// Imports the object with the ID `zone/42`.
    pub async fn import_existing(&mut self) {
        self.state = self.live().import("zone/42").await.unwrap();
        self.private.clear();
    }

    /// Private state has the wall clock's time, which a paused test can't move on.
    pub fn forget_time_of_write(&mut self) {
        let mut private = PrivateState::default();
        private.memory = self.schema.recall(&self.private).memory;
        self.private = private.encode();
    }

    pub async fn destroy(&mut self) {
        self.try_destroy().await.unwrap();
    }

    pub async fn try_destroy(&mut self) -> Result<(), Diagnostic> {
        self.send(&Value::Null, &Value::Null).await
    }

    /// Takes over another's object and state, as a later release of its provider would.
    pub fn succeed(&mut self, earlier: &Core, schema_version: i64) {
        let stored = json::to_json(&earlier.state).to_string();
        self.state = self
            .schema
            .upgrade(schema_version, stored.as_bytes())
            .unwrap();
        self.private.clone_from(&earlier.private);
        self.cloud().object = earlier.cloud().object.clone();
    }

    pub async fn plan(&mut self, config: &Value) -> Action {
        self.refresh().await;
        self.plan_once(config).0
    }

    pub async fn apply(&mut self, config: &Value) -> Action {
        self.try_apply(config, config).await.unwrap()
    }

    /// `early` is the configuration as the plan sees it, with unknowns.
    pub async fn try_apply(&mut self, early: &Value, config: &Value) -> Result<Action, Diagnostic> {
        self.refresh().await;
        self.apply_without_refresh(early, config).await
    }

    /// Applies with this argument under `ignore_changes`. Terraform plans with its stored value, and
    /// then gives the apply the configured one.
    pub async fn apply_ignoring(&mut self, config: &Value, argument: &str) {
        let mut as_stored = config.clone();
        as_stored.set(argument, self.state.get(argument).clone());
        let (config, private) = (self.conform(config), self.schema.recall(&self.private));
        let as_stored = self.schema.ty.conform_reported(as_stored).unwrap();
        let plan = (self.schema).plan(&self.state, &as_stored, &private.memory, &mut self.warnings);
        self.send(&plan.unwrap().planned, &config).await.unwrap();
    }

    pub async fn apply_without_refresh(
        &mut self,
        early: &Value,
        config: &Value,
    ) -> Result<Action, Diagnostic> {
        let (action, mut promised) = self.plan_once(early);
        if action == Action::Replace {
            self.send(&Value::Null, &Value::Null).await?;
            promised = self.plan_once(early).1;
        }
        let (final_action, planned) = self.plan_once(config);
        assert_ne!(final_action, Action::Replace, "the final plan replaces");
        assert!(
            keeps(&self.schema.ty, &promised, &planned),
            "inconsistent final plan:\n{promised:?}\n{planned:?}"
        );
        if final_action != Action::Nothing {
            self.send(&planned, &self.conform(config)).await?;
            let state = &self.state;
            assert!(
                state.is_known() && keeps(&self.schema.ty, &planned, state),
                "inconsistent result:\n{planned:?}\n{state:?}"
            );
        }
        Ok(action)
    }

    fn plan_once(&mut self, config: &Value) -> (Action, Value) {
        let (config, private) = (self.conform(config), self.schema.recall(&self.private));
        let mut plan = self
            .schema
            .plan(&self.state, &config, &private.memory, &mut self.warnings)
            .unwrap();
        let lifecycle = Some(&*self.lifecycle);
        (self
            .schema
            .plan_id(&self.state, &mut plan.planned, &private.memory, lifecycle))
        .unwrap();
        let planned = self.conform(&plan.planned);
        assert!(
            follows(&self.schema.ty, &self.state, &config, &planned),
            "invalid plan:\n{config:?}\n{planned:?}"
        );
        let action = match &self.state {
            Value::Null => Action::Create,
            state if *state == planned => Action::Nothing,
            _ if plan.replace.is_empty() => Action::Update,
            _ => Action::Replace,
        };
        (action, planned)
    }

    async fn send(&mut self, planned: &Value, config: &Value) -> Result<(), Diagnostic> {
        let (live, mut warnings) = (self.live(), Vec::new());
        let (mut state, hung_up) = (self.state.clone(), CancellationToken::new());
        let applied = live
            .apply(&mut state, planned, config, &hung_up, &mut warnings)
            .await;
        self.keep(&state, live.into_private_state(), warnings);
        applied
    }

    fn keep(&mut self, state: &Value, private: Vec<u8>, warnings: Vec<Diagnostic>) {
        self.private = private;
        self.state = self.conform(state);
        self.warnings.extend(warnings);
    }

    fn conform(&self, value: &Value) -> Value {
        self.schema.ty.conform(value.clone()).unwrap()
    }

    fn live(&self) -> Instance<'_> {
        let live = Live {
            schema: &self.schema,
            lifecycle: &*self.lifecycle,
            limits: &self.limits,
            journal: &self.journal,
        };
        live.instance(&self.private)
    }
}

/// Whether a plan has the configuration's values or else the prior ones, and others only for
/// computed attributes.
fn follows(ty: &Type, prior: &Value, config: &Value, planned: &Value) -> bool {
    config == planned
        || match (&ty.kind, config, planned) {
            _ if !ty.is_nested() => planned == prior && !prior.is_null() && !config.is_null(),
            (Kind::Object(fields), Value::Map(_), Value::Map(_)) => fields.iter().all(|field| {
                let [prior, config, planned] =
                    [prior, config, planned].map(|it| it.get(field.name));
                (config.is_null() && field.is_computed())
                    || follows(&field.ty, prior, config, planned)
            }),
            (Kind::Set(_), Value::List(a), Value::List(b)) => {
                !config.is_known() || a.len() == b.len()
            }
            (Kind::List(element), Value::List(a), Value::List(b)) => {
                let prior = |index| prior.elements().get(index).unwrap_or(&Value::Null);
                a.len() == b.len() && (0..a.len()).all(|i| follows(element, prior(i), &a[i], &b[i]))
            }
            (Kind::Map(element), Value::Map(a), Value::Map(b)) => {
                a.keys().eq(b.keys())
                    && a.keys()
                        .all(|key| follows(element, prior.get(key), &a[key], &b[key]))
            }
            _ => false,
        }
}

/// Whether everything known in `promised` is so in `actual`.
fn keeps(ty: &Type, promised: &Value, actual: &Value) -> bool {
    promised == actual
        || match (&ty.kind, promised, actual) {
            (_, Value::Unknown, _) => true,
            (Kind::Object(fields), Value::Map(_), Value::Map(_)) => (fields.iter())
                .all(|field| keeps(&field.ty, promised.get(field.name), actual.get(field.name))),
            _ => elements_fit(ty, promised, actual, keeps),
        }
}

fn elements_fit(
    ty: &Type,
    earlier: &Value,
    later: &Value,
    fits: fn(&Type, &Value, &Value) -> bool,
) -> bool {
    match (&ty.kind, earlier, later) {
        (Kind::List(element), Value::List(earlier), Value::List(later)) => {
            earlier.len() == later.len()
                && earlier.iter().zip(later).all(|(a, b)| fits(element, a, b))
        }
        // Members may turn out to be equal, so a set may shrink.
        (Kind::Set(element), Value::List(earlier), Value::List(later)) => {
            earlier.len() >= later.len()
                && earlier
                    .iter()
                    .all(|a| later.iter().any(|b| fits(element, a, b)))
                && later
                    .iter()
                    .all(|b| earlier.iter().any(|a| fits(element, a, b)))
        }
        (Kind::Map(element), Value::Map(earlier), Value::Map(later)) => {
            earlier.keys().eq(later.keys())
                && earlier
                    .values()
                    .zip(later.values())
                    .all(|(a, b)| fits(element, a, b))
        }
        _ => false,
    }
}
