//! The only code that is compiled for each managed kind: from erased values to a resource's types.

use std::fmt::Display;
use std::ops::ControlFlow;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use crudline::host::{self, Need, Place, Wrapped};
use crudline::{
    BoxError, CancellationToken, Event, Failure, Op, Record, Resource, Runner, Store, Wanted,
};
use crudline_schema::host::agreement::{Compared, Convergence};
use crudline_schema::{Attribute, Schema, Value};
use futures_util::future::BoxFuture;

use crate::problem::{Problem, Reason};

/// A record with its types erased. Its state has its secrets.
pub(crate) type FullRecord = Record<String, Value>;

/// Is asked before each create, update or delete. Before an update, the record has just been read.
pub(crate) type Veto<'a> = &'a (dyn Fn(Op, Option<&FullRecord>) -> Option<Objection> + Sync);

/// Why an operation is not to begin.
pub(crate) enum Objection {
    Problem(Problem),
    /// The object has gone, and a new one is for the next visit, with its checks before a create.
    StartOver,
}

pub(crate) trait Driver: Send + Sync {
    /// Leaves the record up to date, however it ends.
    fn converge<'a>(
        &'a self,
        job: Job,
        wanted: Wanted<'a, Value>,
        record: &'a mut Option<FullRecord>,
        veto: Veto<'a>,
    ) -> BoxFuture<'a, Result<(), Stop>>;

    /// Only reads, and stores nothing. With a spec, it follows an object that has moved to the ID
    /// which the spec chooses.
    fn refresh<'a>(
        &'a self,
        job: Job,
        spec: Option<&'a Value>,
        record: &'a mut FullRecord,
    ) -> BoxFuture<'a, Result<(), Stop>>;

    /// Stores nothing, since the object may turn out to be another resource's.
    fn import<'a>(&'a self, job: Job, text: &'a str) -> BoxFuture<'a, Result<FullRecord, Stop>>;
}

/// The runtime's store and observer, with their types erased.
pub(crate) trait Hooks: Send + Sync {
    fn write(&self, record: FullRecord, need: Need) -> BoxFuture<'_, Result<(), BoxError>>;
    fn remove(&self, record: FullRecord) -> BoxFuture<'_, Result<(), BoxError>>;
    fn observe(&self, event: &Event<'_>);
}

#[derive(Clone)]
pub(crate) struct Job {
    pub hooks: Arc<dyn Hooks>,
    pub cancel: CancellationToken,
    pub timeouts: Vec<(Op, Duration)>,
    pub place: Place,
    /// Only a job that manages the object has one.
    pub convergence: Option<Arc<Convergence>>,
}

pub(crate) enum Stop {
    Failed(Failure),
    Vetoed(Objection),
    /// A value does not fit its Rust type, so nothing was called.
    Unfit(Problem),
}

struct Erasing(Option<Arc<dyn Hooks>>);

impl<Id: Display + Sync, State: Attribute + Sync> Store<Id, State> for Erasing {
    async fn save(&self, record: &Record<Id, State>) -> Result<(), BoxError> {
        self.write(record, Need::MustLand).await
    }

    async fn write(&self, record: &Record<Id, State>, need: Need) -> Result<(), BoxError> {
        match &self.0 {
            Some(hooks) => hooks.write(erased(record), need).await,
            None => Ok(()),
        }
    }

    async fn remove(&self, record: &Record<Id, State>) -> Result<(), BoxError> {
        match &self.0 {
            Some(hooks) => hooks.remove(erased(record)).await,
            None => Ok(()),
        }
    }
}

impl<R> Driver for Runner<Wrapped<Compared<R>>>
where
    R: Resource<Id: FromStr<Err: Display>, Spec: Schema + Send + Sized, State: Schema> + 'static,
{
    fn converge<'a>(
        &'a self,
        job: Job,
        wanted: Wanted<'a, Value>,
        record: &'a mut Option<FullRecord>,
        veto: Veto<'a>,
    ) -> BoxFuture<'a, Result<(), Stop>> {
        Box::pin(async move {
            let mut slot = record.as_ref().map(typed).transpose()?;
            let (present, absent);
            let wanted = match wanted {
                Wanted::Present { spec, revision } => {
                    present = R::Spec::from_value(spec)
                        .map_err(|why| unfit(Reason::InvalidSpec, "spec.forProvider", &why))?;
                    Wanted::Present {
                        spec: &present,
                        revision,
                    }
                }
                Wanted::Absent { spec } => {
                    absent = spec.and_then(|spec| R::Spec::from_value(spec).ok());
                    Wanted::Absent {
                        spec: absent.as_ref(),
                    }
                }
            };
            let ask = |op, record: Option<&_>| {
                veto(op, record.map(erased).as_ref())
                    .map_or(ControlFlow::Continue(()), ControlFlow::Break)
            };
            let runner = runner(self, job, true);
            let outcome = host::converge_with_veto(&runner, wanted, &mut slot, ask).await;
            *record = slot.as_ref().map(erased);
            match outcome.map_err(Stop::Failed)? {
                ControlFlow::Continue(()) => Ok(()),
                ControlFlow::Break(objection) => Err(Stop::Vetoed(objection)),
            }
        })
    }

    fn refresh<'a>(
        &'a self,
        job: Job,
        spec: Option<&'a Value>,
        record: &'a mut FullRecord,
    ) -> BoxFuture<'a, Result<(), Stop>> {
        Box::pin(async move {
            let mut slot = typed(record)?;
            let runner = runner(self, job, false);
            let outcome = match spec.and_then(|spec| R::Spec::from_value(spec).ok()) {
                Some(spec) => runner.read_with(&mut slot, &spec).await,
                None => runner.read(&mut slot).await,
            };
            *record = erased(&slot);
            outcome.map(drop).map_err(Stop::Failed)
        })
    }

    fn import<'a>(&'a self, job: Job, text: &'a str) -> BoxFuture<'a, Result<FullRecord, Stop>> {
        Box::pin(async move {
            let runner = runner(self, job, false);
            let imported = if R::CAPABILITIES.has_import() {
                runner.import(text).await
            } else {
                let id = text
                    .parse()
                    .map_err(|why| unfit(Reason::InvalidSpec, "spec.importId", &why))?;
                runner.adopt(id).await
            };
            imported.map(|record| erased(&record)).map_err(Stop::Failed)
        })
    }
}

/// It has the same type with and without a store, so that the runtime is compiled only once.
fn runner<R: Resource<Spec: Schema + Send, State: Schema>>(
    shared: &Runner<Wrapped<Compared<R>>>,
    job: Job,
    stores: bool,
) -> Runner<Wrapped<Compared<R>>, Erasing> {
    let Job {
        hooks,
        cancel,
        timeouts,
        place,
        convergence,
    } = job;
    let runner = shared
        .clone()
        .with_resource(shared.resource().0.during(convergence))
        .with_store(Erasing(stores.then(|| hooks.clone())));
    (timeouts.into_iter())
        .fold(runner, |runner, (op, timeout)| {
            runner.with_timeout(op, timeout)
        })
        .with_place(place)
        .with_cancellation(cancel)
        .with_observer(move |event| hooks.observe(event))
}

fn erased<Id: Display, State: Attribute>(record: &Record<Id, State>) -> FullRecord {
    host::erase(record, |state| Some(state.to_value()))
}

fn typed<Id: FromStr<Err: Display>, State: Schema>(
    record: &FullRecord,
) -> Result<Record<Id, State>, Stop> {
    host::restore(record, |state| State::from_state(state).ok())
        .map_err(|why| unfit(Reason::UnreadableRecord, "The stored ID", &why))
}

fn unfit(reason: Reason, place: &str, why: &dyn Display) -> Stop {
    Stop::Unfit(reason.because(format!("{place}: {why}")))
}
