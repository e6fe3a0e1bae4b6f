//! Where Terraform's values become the author's types, and the runtime takes over.

use std::fmt::Display;
use std::str::FromStr;
use std::sync::Arc;

use crudline::{Condition, Failure, Op, Progress, Record, Resource};

use super::ID;
use super::notes::{Notes, id_of};
use super::settling::Settling;
use super::unfinished::UnfinishedCreate;
use crate::BoxFuture;
use crate::diagnostic::Diagnostic;
use crate::isolate::Isolated;
use crate::journal::{Ticket, Trace};
use crate::schema::{Attribute, Field, Schema, Type, layout};
use crate::timeouts::Limits;
use crate::trail::Trail;
use crate::value::Value;

/// One operation. `stored` and `planned` are whole objects of the resource's schema.
#[derive(Clone, Copy)]
pub(crate) enum Work<'a> {
    /// A new create, or the earlier one that the ticket has claimed. `ty` is the schema.
    Create {
        planned: &'a Value,
        ty: &'a Type,
        ticket: &'a Ticket<'a>,
    },
    /// Reads what a create in the journal has made, if anything.
    Look {
        trace: &'a Trace,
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
    },
    Update {
        stored: &'a Value,
        planned: &'a Value,
        settling: &'a Arc<Settling>,
    },
    Delete {
        stored: &'a Value,
    },
}

/// How an operation ended. A failure may still have an object, which state must keep.
pub(crate) struct Outcome {
    pub object: Option<Observed>,
    pub failure: Option<Failure>,
}

/// A record with an ID.
pub(crate) struct Observed {
    pub id: String,
    /// Null if none has been seen.
    pub state: Value,
    /// The state's own `id` field, unless that is the ID or a secret.
    pub state_id: Option<String>,
    pub condition: Option<Condition>,
    pub progress: Progress,
}

/// A configured resource, with its Rust types erased.
pub(crate) trait Lifecycle: Send + Sync {
    /// An error means that the work could not begin.
    fn run<'a>(
        &'a self,
        work: Work<'a>,
        limits: &'a Limits,
    ) -> BoxFuture<'a, Result<Outcome, Diagnostic>>;

    /// It lasts as long as the provider's configuration: for one run.
    fn unfinished_create(&self) -> &UnfinishedCreate;
}

pub(crate) struct Driver<R> {
    name: &'static str,
    resource: Arc<R>,
    state_type: Arc<Type>,
    unfinished_create: UnfinishedCreate,
}

impl<R> Lifecycle for Driver<R>
where
    R: Resource<Id: FromStr<Err: Display>, Spec: Schema + Send, State: Schema> + 'static,
{
    fn run<'a>(
        &'a self,
        work: Work<'a>,
        limits: &'a Limits,
    ) -> BoxFuture<'a, Result<Outcome, Diagnostic>> {
        Box::pin(async move {
            let trail = Trail::new(&self.state_type);
            let mut resource = Isolated::new(self.resource.clone(), trail.clone());
            if let Work::Update { settling, .. } = work {
                resource = resource.with_settling(settling.clone());
            }
            let runner = limits.runner(self.name, resource);
            let outcome = |record, failure| outcome(record, failure, &trail, &self.state_type);
            let stored = match work {
                Work::Create {
                    planned,
                    ty,
                    ticket,
                } => {
                    let spec = spec(planned)?;
                    let store = ticket.store(ty, runner.settings());
                    let runner = runner.with_store(store);
                    if let Some(trace) = ticket.earlier() {
                        let mut record = journalled(trace)?;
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
                Work::Look { trace } => {
                    let mut record = journalled(trace)?;
                    // The object may stay hidden for as long as its create takes.
                    let timeout = runner.settings().timeout(Op::Create);
                    let runner = runner.with_timeout(Op::Read, timeout);
                    let failure = runner.read(&mut record).await.err();
                    return Ok(outcome(Some(record), failure));
                }
                Work::Import { id } => {
                    let id = parse_id(id)?;
                    return Ok(match runner.adopt(id).await {
                        Ok(record) => outcome(Some(record), None),
                        Err(failure) => Outcome {
                            object: None,
                            failure: Some(failure),
                        },
                    });
                }
                Work::Read { stored }
                | Work::Resume { stored, .. }
                | Work::Update { stored, .. }
                | Work::Delete { stored } => stored,
            };

            let mut record = self.record(stored)?;
            let had_state = record.state().is_some();
            let result = match work {
                Work::Resume { planned, .. } => runner.resume(&mut record, &spec(planned)?).await,
                Work::Update { planned, .. } => runner.update(&mut record, &spec(planned)?).await,
                Work::Delete { .. } => runner.delete(&mut record).await,
                _ => runner.read(&mut record).await.map(drop),
            };
            let mut outcome = outcome(Some(record), result.err());
            if !had_state && let Some(object) = &mut outcome.object {
                carry_forward::<R>(stored, &mut object.state);
            }
            Ok(outcome)
        })
    }

    fn unfinished_create(&self) -> &UnfinishedCreate {
        &self.unfinished_create
    }
}

impl<R: Resource<Id: FromStr<Err: Display>, Spec: Schema, State: Schema> + 'static> Driver<R> {
    pub fn new(name: &'static str, resource: R) -> Self {
        Self {
            name,
            resource: Arc::new(resource),
            state_type: Arc::new(layout::state::<R::Spec, R::State>()),
            unfinished_create: UnfinishedCreate::default(),
        }
    }

    fn record(&self, stored: &Value) -> Result<Record<R::Id, R::State>, Diagnostic> {
        let mut record = Record::new(parse_id(&id_of(stored).unwrap_or_default())?);
        let notes = Notes::of(stored)?;
        if let Some(progress) = notes.progress {
            record = record.with_progress(progress);
        }
        let mut stored = stored.clone();
        if let Some(id) = notes.state_id {
            stored.set(ID, id.into());
        }
        // This fails if a field has never been seen: the create failed early, or the field is new.
        let state = self.state_type.conform(stored).ok();
        Ok(
            match state.and_then(|state| R::State::from_value(&state).ok()) {
                Some(state) => record.with_state(state),
                None => record,
            },
        )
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

fn journalled<Id: FromStr<Err: Display>, State>(
    trace: &Trace,
) -> Result<Record<Id, State>, Diagnostic> {
    let record = match &trace.id {
        Some(id) => Record::new(parse_id(id)?),
        None => Record::in_doubt(trace.key),
    };
    Ok(match trace.progress.clone() {
        Some(progress) => record.with_progress(progress),
        None => record,
    })
}

fn spec<Spec: Schema>(planned: &Value) -> Result<Arc<Spec>, Diagnostic> {
    Spec::from_value(planned)
        .map(Arc::new)
        .map_err(|reason| Diagnostic::error("Invalid arguments", reason))
}

fn outcome<Id: Display, State: Schema>(
    record: Option<Record<Id, State>>,
    failure: Option<Failure>,
    trail: &Trail,
    state_type: &Type,
) -> Outcome {
    let object = record.and_then(|record| {
        let mut state = record
            .state()
            .map(|state| trail.end(state))
            .unwrap_or_default();
        let id = record.id()?.to_string();
        let is_secret = |field: &Field| field.name == ID && field.sensitive;
        let state_id = match state.get(ID) {
            _ if state_type.fields().iter().any(is_secret) => None,
            Value::String(text) => Some(text.clone()),
            Value::Number(number) => Some(number.to_string()),
            _ => None,
        };
        state.set(ID, Value::Null);
        Some(Observed {
            state_id: state_id.filter(|state_id| *state_id != id),
            id,
            state,
            condition: record.condition().cloned(),
            progress: record.progress().clone(),
        })
    });
    Outcome { object, failure }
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
