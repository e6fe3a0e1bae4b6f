//! Where Terraform's values become the author's types, and the runtime takes over.

use std::fmt::Display;
use std::str::FromStr;
use std::sync::Arc;

use crudline::host::{self, RecordExt, Wrapped};
use crudline::{Failure, FailureKind, Op, Record, Resource, Runner};

use super::outcome::{Erased, Outcome};
use super::settling::Settling;
use super::unfinished::UnfinishedCreate;
use super::{metadata, without_unfit_zeros};
use crate::diagnostic::Diagnostic;
use crate::journal::{EntryHandle, Trace};
use crate::latest_state::LatestState;
use crate::schema::{Attribute, Field, Schema, Type, layout, write_only};
use crate::served::Served;
use crate::timeouts::Limits;
use crate::value::Value;
use crate::{BoxFuture, place};

/// One operation. `stored` and `planned` are whole objects of the resource's schema.
#[derive(Clone, Copy)]
pub(crate) enum Work<'a> {
    /// A new create, or the earlier one that the handle has claimed. `ty` is the schema.
    Create {
        planned: &'a Value,
        ty: &'a Type,
        handle: &'a EntryHandle<'a>,
        settling: &'a Arc<Settling>,
    },
    /// Reads what a create in the journal has made, if anything.
    Look {
        trace: &'a Trace,
        /// Known only to a create that repeats it.
        planned: Option<&'a Value>,
    },
    Import {
        id: &'a str,
    },
    Read {
        stored: &'a Value,
    },
    Resume {
        stored: &'a Value,
        planned: &'a Value,
        settling: &'a Arc<Settling>,
    },
    Update {
        stored: &'a Value,
        /// The state from before an earlier run's update, if that is unfinished.
        before: Option<&'a Value>,
        /// With the schema, if the update may change the ID.
        rename: Option<(&'a EntryHandle<'a>, &'a Type)>,
        planned: &'a Value,
        settling: &'a Arc<Settling>,
    },
    Delete {
        stored: &'a Value,
    },
}

/// A configured resource, with its Rust types erased.
pub(crate) trait Lifecycle: Send + Sync {
    /// An error means that the work could not begin.
    fn run<'a>(
        &'a self,
        work: Work<'a>,
        limits: &'a Limits,
    ) -> BoxFuture<'a, Result<Outcome, Diagnostic>>;

    /// The ID that an object with these attributes has, if the client chooses it.
    fn chosen_id(&self, object: &Value) -> Option<String>;

    /// It lasts as long as the provider's configuration: for one run.
    fn unfinished_create(&self) -> &UnfinishedCreate;
}

/// The [`Lifecycle`] of the author's resource `R`.
pub(crate) struct TypedLifecycle<R: Resource<Spec: Schema + Send, State: Schema> + 'static> {
    name: &'static str,
    resource: Arc<R>,
    /// Every operation runs on a clone, so that they batch their reads and know who holds each ID.
    runner: Runner<Wrapped<Served<R>>>,
    state_type: Arc<Type>,
    unfinished_create: UnfinishedCreate,
}

impl<R> Lifecycle for TypedLifecycle<R>
where
    R: Resource<Id: FromStr<Err: Display>, Spec: Schema + Send, State: Schema> + 'static,
{
    fn run<'a>(
        &'a self,
        work: Work<'a>,
        limits: &'a Limits,
    ) -> BoxFuture<'a, Result<Outcome, Diagnostic>> {
        Box::pin(async move {
            let latest_state = LatestState::new(&self.state_type);
            let settling = match work {
                Work::Create { settling, .. }
                | Work::Resume { settling, .. }
                | Work::Update { settling, .. } => Some(settling),
                _ => None,
            };
            let served = Served::wrap(&self.resource, &latest_state, settling);
            let mut runner = limits.bound(self.name, self.runner.clone().with_resource(served));
            // The API may show some value in only one read. A batched read runs for another
            // operation, so this one could miss that value.
            if settling.is_some() && self.state_type.any_field(is_shown_once) {
                runner = runner.with_settings(|settings| settings.with_batch(1));
            }
            let outcome = |record, failure| self.outcome(record, failure, &latest_state);
            let stored = match work {
                Work::Create {
                    planned,
                    ty,
                    handle,
                    ..
                } => {
                    let spec = spec(planned)?;
                    let store = handle.store(ty, runner.settings());
                    let runner = runner.with_store(store);
                    if let Some(trace) = handle.earlier() {
                        let mut record = self.restore(&trace.record())?;
                        let failure = runner.resume(&mut record, &spec).await.err();
                        return Ok(outcome(Some(record), failure));
                    }
                    return Ok(match runner.create(&spec).await {
                        Ok(record) => outcome(Some(record), None),
                        Err(failure) => {
                            let (record, failure) = failure.into_parts();
                            outcome(record, Some(failure))
                        }
                    });
                }
                Work::Look { trace, planned } => {
                    let mut record = self.restore(&trace.record())?;
                    // The object may stay hidden for as long as its create takes.
                    let timeout = runner.settings().timeout(Op::Create);
                    let runner = runner.with_timeout(Op::Read, timeout);
                    let failure = read(&runner, &mut record, planned).await.err();
                    return Ok(outcome(Some(record), failure));
                }
                Work::Import { id } => {
                    let imported = match R::CAPABILITIES.has_import() {
                        true => runner.import(id).await,
                        false => runner.adopt(parse_id(id)?).await,
                    };
                    return Ok(match imported {
                        Ok(record) => outcome(Some(record), None),
                        Err(failure) => outcome(None, Some(failure)),
                    });
                }
                Work::Read { stored }
                | Work::Resume { stored, .. }
                | Work::Update { stored, .. }
                | Work::Delete { stored } => stored,
            };

            let mut record = metadata::record_of(stored)?;
            if let Work::Update {
                before: Some(before),
                ..
            } = work
            {
                latest_state.mask(before);
                record = record.with_state_before(before.clone());
            }
            let mut record = self.restore(&record)?;
            let had_state = record
                .state()
                .inspect(|state| latest_state.try_add(*state))
                .is_some();
            let result = match work {
                Work::Resume { planned, .. } => {
                    runner.resume_create(&mut record, &spec(planned)?).await
                }
                Work::Update {
                    planned,
                    rename: Some((handle, ty)),
                    ..
                } => {
                    let store = handle.store(ty, runner.settings());
                    runner
                        .with_store(store)
                        .update(&mut record, &spec(planned)?)
                        .await
                }
                Work::Update { planned, .. } => runner.update(&mut record, &spec(planned)?).await,
                // An imported object may lack arguments that the API doesn't report.
                Work::Delete { .. } => match spec(&without_unfit_zeros(&R::Spec::ty(), stored)) {
                    Ok(spec) => runner.delete_with(&mut record, &spec).await,
                    Err(_) => runner.delete(&mut record).await,
                },
                _ => read(&runner, &mut record, Some(stored)).await,
            };
            let is_elsewhere = |failure: &Failure| failure.kind() == FailureKind::Elsewhere;
            if let Some(failure) = result.as_ref().err().filter(|it| is_elsewhere(it))
                && let Some((made_in, here)) = record.progress().place().zip(limits.place.as_ref())
            {
                return Err(place::stop(self.name, failure.id(), made_in, here));
            }
            let mut outcome = outcome(Some(record), result.err());
            if !had_state && let Some(object) = &mut outcome.object {
                carry_forward::<R>(stored, &mut object.state);
            }
            Ok(outcome)
        })
    }

    fn chosen_id(&self, object: &Value) -> Option<String> {
        let spec = R::Spec::from_value(object).ok()?;
        Some(self.resource.id(&spec)?.to_string())
    }

    fn unfinished_create(&self) -> &UnfinishedCreate {
        &self.unfinished_create
    }
}

impl<R: Resource<Id: FromStr<Err: Display>, Spec: Schema + Send, State: Schema> + 'static>
    TypedLifecycle<R>
{
    pub fn new(name: &'static str, resource: R) -> Self {
        let resource = Arc::new(resource);
        let state_type = Arc::new(layout::state::<R::Spec, R::State>());
        Self {
            name,
            runner: Runner::new(Served::wrap(
                &resource,
                &LatestState::new(&state_type),
                None,
            )),
            resource,
            state_type,
            unfinished_create: UnfinishedCreate::default(),
        }
    }

    fn restore(&self, record: &Erased) -> Result<Record<R::Id, R::State>, Diagnostic> {
        // This fails if a field has never been seen: the create failed early, or the field is new.
        let typed = |state: &Value| {
            let state = self.state_type.conform(state.clone()).ok()?;
            R::State::from_state(&without_unfit_zeros(&self.state_type, &state)).ok()
        };
        // Unlike `host::restore`, this refuses an empty ID, and says which ID it refuses.
        record.try_map(|id| parse_id(id), |state| Ok(typed(state)))
    }

    fn outcome(
        &self,
        record: Option<Record<R::Id, R::State>>,
        failure: Option<Failure>,
        latest_state: &LatestState,
    ) -> Outcome {
        // The API may echo a write-only argument.
        let stored = |state: &R::State| {
            Some(write_only::without(
                &self.state_type,
                &latest_state.end(state),
            ))
        };
        let record = record.map(|record| host::erase(&record, stored));
        Outcome::new(record, failure, &self.state_type)
    }
}

pub(crate) fn parse_id<Id: FromStr<Err: Display>>(text: &str) -> Result<Id, Diagnostic> {
    let parsed = match text {
        "" => Err("it is empty".to_owned()),
        text => text.parse().map_err(|error: Id::Err| error.to_string()),
    };
    parsed.map_err(|reason| {
        Diagnostic::error(
            "Invalid ID",
            format!("{text:?} is not an ID of this type: {reason}"),
        )
    })
}

fn is_shown_once(field: &Field) -> bool {
    field.keep && field.ty.nullable
}

/// Refreshes a record. The spec is made only where it can lead to the object: through `find`, or
/// to the ID that it chooses.
async fn read<R: Resource<Spec: Schema + Send, State: Schema> + 'static>(
    runner: &Runner<Wrapped<Served<R>>>,
    record: &mut Record<R::Id, R::State>,
    object: Option<&Value>,
) -> Result<(), Failure> {
    let can_follow = R::CAPABILITIES.has_id() && R::CAPABILITIES.has_uid();
    let spec = object
        .filter(|_| record.id().is_none() || can_follow)
        .and_then(|object| spec(object).ok());
    match spec {
        Some(spec) => runner.read_with(record, &spec).await.map(drop),
        None => runner.read(record).await.map(drop),
    }
}

fn spec<Spec: Schema>(planned: &Value) -> Result<Arc<Spec>, Diagnostic> {
    Spec::from_value(planned)
        .map(Arc::new)
        .map_err(|reason| Diagnostic::error("Invalid arguments", reason))
}

/// Handlers that had no last state couldn't carry a one-time secret forward, so do it for them.
/// An argument that an update can safely send again is left as read, so that its drift shows.
fn carry_forward<R: Resource<Spec: Schema>>(stored: &Value, seen: &mut Value) {
    let precious: fn(&Field) -> bool = |field| field.sensitive || field.replace;
    let mut resent = R::Spec::fields();
    resent.retain(|field| {
        R::CAPABILITIES.has_update() && !precious(field) && !field.ty.any_field(precious)
    });
    if let Value::Map(attributes) = seen {
        for (name, value) in attributes.iter_mut().filter(|(_, value)| value.is_null()) {
            if !resent.iter().any(|field| field.name == name) {
                *value = stored.get(name).clone();
            }
        }
    }
}
