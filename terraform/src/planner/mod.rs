//! Plans without a CLI, for authors' unit tests. `crudline-test` exports and documents it.
//!
//! It lives here because it makes the protocol's own calls, as core would. So it has no planning
//! rules of its own, and only an API that is not the author's.

mod arguments;
#[cfg(test)]
mod one_struct_tests;
mod stand_in;
#[cfg(test)]
mod tests;

use std::fmt;
use std::marker::PhantomData;

use crudline::Resource;
use tokio_util::sync::CancellationToken;

pub use self::arguments::Arguments;
use self::stand_in::{StandIn, TYPE_NAME};
use crate::plugin::messages::{
    self, Apply, ClientCapabilities, Encoded, Refresh, Selector, Severity, StoredState, Upgrade,
    ValidateResource,
};
use crate::resource::{ID, METADATA, ResourceType};
use crate::schema::{Field, Role, Schema, Type, compare, lists};
use crate::service::Service;
use crate::value::{Value, json, msgpack};

/// One object in Terraform's state, against which a test can plan configurations. It runs the
/// provider's own validation, upgrades and planning, and none of `R`'s handlers.
pub struct Planner<R> {
    state: Value,
    private: Vec<u8>,
    /// What the object was created from, if that is known.
    configured: Value,
    resource: PhantomData<fn(R)>,
}

/// What a configuration would do to the object.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Plan {
    /// What the apply would do.
    pub change: Change,
    /// The attributes that are, or hold values that are, "known after apply". It leaves out `id`,
    /// which depends on a handler.
    pub unknown: Vec<&'static str>,
    /// Each warning's summary and detail.
    pub warnings: Vec<String>,
}

/// What an apply would do. Each list has the names of top-level arguments, in alphabetical order.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Change {
    /// Nothing.
    Nothing,
    /// It would make a new object.
    Create,
    /// It would call `update`, because these differ.
    Update(Vec<&'static str>),
    /// The CLI shows an update of these, but only state would change, as for another spelling of
    /// the same value.
    StateOnly(Vec<&'static str>),
    /// It would replace the object, because of these.
    Replace(Vec<&'static str>),
}

/// The errors that a user would see, each as `summary: detail` on a line of its own.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct PlanError(String);

impl<R> Planner<R>
where
    R: Resource<Spec: Schema + Send + Sized, State: Schema> + 'static,
{
    /// No object yet, so that a plan validates a configuration and finds [`Change::Create`].
    pub fn empty() -> Self {
        Self {
            state: Value::Null,
            private: Vec::new(),
            configured: Value::Null,
            resource: PhantomData,
        }
    }

    /// An object that was created from this configuration, and that `read` then showed as `state`.
    pub fn created(config: impl Arguments<R::Spec>, state: R::State) -> Result<Self, PlanError> {
        let config = arguments::checked(&Self::ty()?, config)?;
        let empty = Self::empty();
        let applied = StandIn::<R>::showing(state).serve(async |service| {
            let planned = empty.plan_with(service, &config, &mut Vec::new()).await?;
            Ok(empty.apply(service, planned, &config).await)
        })?;
        warnings(applied.diagnostics)?;
        Ok(Self {
            state: conform(&Self::ty()?, decode(applied.state.as_ref())?)?,
            private: applied.private,
            configured: config,
            ..empty
        })
    }

    /// An object that an earlier release stored: `attributes` as in a state file, at that schema
    /// `version`. It goes through the spec's `upgrade` function. Without `crudline_progress` among
    /// them, that release was written in Go.
    pub fn stored(version: u32, mut attributes: serde_json::Value) -> Result<Self, PlanError> {
        if let Some(attributes) = attributes.as_object_mut() {
            attributes.entry(ID).or_insert(stand_in::OBJECT_ID.into());
        }
        let call = Upgrade {
            type_name: TYPE_NAME.to_owned(),
            version: version.into(),
            state: Some(StoredState {
                json: attributes.to_string().into_bytes(),
            }),
        };
        let upgraded = StandIn::<R>::refusing().serve(async |s| Ok(s.upgrade(call).await))?;
        warnings(upgraded.diagnostics)?;
        Ok(Self {
            state: conform(&Self::ty()?, decode(upgraded.state.as_ref())?)?,
            ..Self::empty()
        })
    }

    /// The object after a refresh in which `read` showed `state`, for a test of drift.
    pub fn refreshed(&self, state: R::State) -> Result<Self, PlanError> {
        if self.state.is_null() {
            return Err(PlanError("There is no object to refresh.".to_owned()));
        }
        let call = Refresh {
            type_name: TYPE_NAME.to_owned(),
            state: encode(&self.state),
            private: self.private.clone(),
            ..Refresh::default()
        };
        let read = StandIn::<R>::showing(state).serve(async |s| Ok(s.refresh(call).await))?;
        warnings(read.diagnostics)?;
        Ok(Self {
            state: conform(&Self::ty()?, decode(read.state.as_ref())?)?,
            private: read.private,
            configured: self.configured.clone(),
            resource: PhantomData,
        })
    }

    /// The object's attributes, as a state file would hold them.
    pub fn attributes(&self) -> serde_json::Value {
        let wrapped = Self::ty().map(|ty| lists::wrap(&ty, self.state.clone()));
        json::to_json(&wrapped.unwrap_or_default())
    }

    /// Validates and plans a configuration.
    pub fn plan(&self, config: impl Arguments<R::Spec>) -> Result<Plan, PlanError> {
        let ty = Self::ty()?;
        let config = arguments::checked(&ty, config)?;
        let api = StandIn::<R>::refusing();
        api.serve(async |service| {
            let mut said = Vec::new();
            let reply = self.plan_with(service, &config, &mut said).await?;
            let mut planned = conform(&ty, decode(reply.planned.as_ref())?)?;
            let forcing = names(&ty, |field| {
                reply.replace.iter().any(|path| is_in(path, field))
            });
            let change = if self.state.is_null() {
                Change::Create
            } else if planned == self.state {
                Change::Nothing
            } else if !forcing.is_empty() {
                // Core plans again, as for a new object.
                let new = Self::empty();
                planned = decode(
                    new.plan_with(service, &config, &mut Vec::new())
                        .await?
                        .planned
                        .as_ref(),
                )?;
                Change::Replace(forcing)
            } else {
                // Only the apply decides whether the API must hear of it.
                let applied = self.apply(service, reply, &config).await;
                let changed = self.changed(&ty, &planned, &config);
                if api.was_called() {
                    Change::Update(changed)
                } else {
                    warnings(applied.diagnostics)?;
                    Change::StateOnly(changed)
                }
            };
            let is_unknown = |field: &Field| !planned.get(field.name).is_known();
            Ok(Plan {
                change,
                unknown: names(&ty, |field| {
                    ![ID, METADATA].contains(&field.name) && is_unknown(field)
                }),
                warnings: said,
            })
        })
    }

    /// The arguments that a plan changes, or that the configuration no longer sets.
    fn changed(&self, ty: &Type, planned: &Value, config: &Value) -> Vec<&'static str> {
        let known = compare::resolve(ty, planned, &self.state);
        let known = ty.conform(known.clone()).unwrap_or(known);
        names(ty, |&Field { name, role, .. }| {
            let removed = config.get(name).is_null()
                && !self.configured.get(name).is_null()
                && *planned.get(name) == Value::Unknown;
            role != Role::Computed && (removed || known.get(name) != self.state.get(name))
        })
    }

    async fn plan_with(
        &self,
        service: &Service,
        config: &Value,
        said: &mut Vec<String>,
    ) -> Result<messages::PlanReply, PlanError> {
        let validated = service.validate_resource(ValidateResource {
            type_name: TYPE_NAME.to_owned(),
            config: encode(config),
            client: Some(ClientCapabilities {
                has_write_only: true,
            }),
        });
        said.extend(warnings(validated.diagnostics)?);
        let call = messages::Plan {
            type_name: TYPE_NAME.to_owned(),
            prior: encode(&self.state),
            config: encode(config),
            private: self.private.clone(),
            identity: None,
        };
        let mut reply = service.plan(call).await;
        said.extend(warnings(std::mem::take(&mut reply.diagnostics))?);
        Ok(reply)
    }

    async fn apply(
        &self,
        service: &Service,
        plan: messages::PlanReply,
        config: &Value,
    ) -> messages::ApplyReply {
        let call = Apply {
            type_name: TYPE_NAME.to_owned(),
            prior: encode(&self.state),
            planned: plan.planned,
            config: encode(config),
            private: plan.private,
            ..Apply::default()
        };
        service.apply(call, CancellationToken::new()).await
    }

    fn ty() -> Result<Type, PlanError> {
        let schema = ResourceType::of::<R>(TYPE_NAME);
        let invalid = |reason| PlanError(format!("The schema of {} is invalid: {reason}", R::NAME));
        Ok(schema.map_err(invalid)?.ty)
    }
}

/// Leaves out the attributes, which may hold secrets.
impl<R: Resource> fmt::Debug for Planner<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Planner")
            .field("resource", &R::NAME)
            .finish_non_exhaustive()
    }
}

fn names(ty: &Type, test: impl Fn(&Field) -> bool) -> Vec<&'static str> {
    let fields = ty.fields().iter().filter(|field| test(field));
    let mut names = Vec::from_iter(fields.map(|field| field.name));
    names.sort_unstable();
    names
}

fn is_in(path: &messages::Path, field: &Field) -> bool {
    let first = path.steps.first().and_then(|step| step.selector.as_ref());
    matches!(first, Some(Selector::Name(name)) if name == field.name)
}

/// The warnings, unless there is an error.
fn warnings(diagnostics: Vec<messages::Diagnostic>) -> Result<Vec<String>, PlanError> {
    let (mut errors, mut warnings) = (Vec::new(), Vec::new());
    for diagnostic in diagnostics {
        let text = format!("{}: {}", diagnostic.summary, diagnostic.detail);
        match diagnostic.severity() {
            Severity::Warning => warnings.push(text),
            Severity::Error | Severity::Unset => errors.push(text),
        }
    }
    match errors.is_empty() {
        true => Ok(warnings),
        false => Err(PlanError(errors.join("\n"))),
    }
}

fn conform(ty: &Type, value: Value) -> Result<Value, PlanError> {
    let misfit = |path| PlanError(format!("Invalid value for {path}: It has the wrong type."));
    ty.conform(lists::unwrap(ty, value)).map_err(misfit)
}

fn encode(value: &Value) -> Option<Encoded> {
    Some(Encoded {
        msgpack: msgpack::encode(value),
        json: Vec::new(),
    })
}

fn decode(encoded: Option<&Encoded>) -> Result<Value, PlanError> {
    let bytes = encoded.map_or(&[][..], |encoded| &encoded.msgpack);
    msgpack::decode(bytes)
        .map_err(|error| PlanError(format!("A reply is refused because {error}.")))
}
