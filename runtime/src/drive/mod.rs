//! The async side: it makes the calls, sleeps and writes that [`crate::decide`] asks for.

mod alarm;
mod converge;
mod held;
mod identify;
mod persist;
mod run;

use std::pin::pin;
use std::time::Duration;

use tokio::time::Instant;
use tracing::field::display;
use tracing::{Instrument, Span};

use self::alarm::Alarm;
use self::converge::converge;
use self::held::{Held, shown_id};
use self::identify::identify;
use self::persist::{Write, persist};
use self::run::{Run, Stored, Trail};
use crate::decide::{Budget, Start};
use crate::failure::{Cause, Facts};
use crate::{Condition, Cx, EventKind, Failure, Op, Phase, Record, Resource, Runner, Store};

/// What the caller asked for.
pub(crate) struct Job<'a, Spec: ?Sized> {
    pub(crate) op: Op,
    pub(crate) start: Start,
    pub(crate) spec: Option<&'a Spec>,
}

pub(crate) fn drive<'a, R: Resource, S: Store<R::Id, R::State>>(
    runner: &'a Runner<R, S>,
    job: Job<'a, R::Spec>,
    record: &'a mut Record<R::Id, R::State>,
) -> impl Future<Output = Result<(), Failure>> + Send {
    let span = tracing::info_span!(
        target: "crudline",
        "operation",
        resource = R::NAME,
        op = job.op.as_str(),
        key = %record.key(),
        id = record.id().map(display),
    );
    let id_span = span.clone();
    async move {
        let host = &runner.host;
        let began = Instant::now();
        let key = record.key();
        let mut run = Run {
            host,
            key,
            budget: Budget::new(&host.settings, job.op, host.seed.unwrap_or(key.entropy())),
            alarm: pin!(Alarm::new(
                host.cancellation.as_ref().map(|token| token.cancelled())
            )),
            began,
            instant: began,
            now: Duration::ZERO,
            stored: Stored::Current,
            trail: Trail {
                phase: Phase::Sending,
                missing: false,
                unmatched: false,
            },
        };
        let timeout = run.budget.deadline;
        run.check_cancellation();
        run.emit(shown_id(record), EventKind::Started { timeout });
        let mut held = Held {
            record,
            cx: Cx::new(key, began + timeout),
        };
        match perform(runner, &job, &mut held, &mut run, &id_span).await {
            Ok(()) => {
                run.emit(shown_id(held.record), EventKind::Succeeded);
                Ok(())
            }
            Err(cause) => Err(explain::<R>(cause, held.record, &mut run)),
        }
    }
    .instrument(span)
}

async fn perform<R: Resource, S: Store<R::Id, R::State>>(
    runner: &Runner<R, S>,
    job: &Job<'_, R::Spec>,
    held: &mut Held<'_, R::Id, R::State>,
    run: &mut Run<'_, '_>,
    span: &Span,
) -> Result<(), Cause> {
    let (resource, store) = (&*runner.resource, runner.store.as_ref());
    let mut write = Write::Progress;
    let mut outcome = Ok(());
    match job.op {
        Op::Update if !R::CAPABILITIES.has_update() => return Err(Cause::Immutable),
        Op::Update if held.record.is_gone() => return Err(Cause::Gone),
        // Its ID may since have gone to someone else's object, so it is not used again.
        _ if held.record.is_gone() => run.stored = Stored::Outdated,
        Op::Delete if R::CAPABILITIES.retains() => {
            if let Some(stop) = run.budget.stop(run.now) {
                return Err(stop);
            }
            (write, run.stored) = (Write::Forget, Stored::Outdated);
        }
        _ if held.record.id.is_none() => {
            if let Some(store) = store
                && job.op == Op::Create
                && run.budget.stop(run.now).is_none()
                && let Err(error) = persist(store, held.record, Write::Progress, run).await
            {
                if job.start == Start::New {
                    held.record.condition = Some(Condition::Gone);
                }
                return Err(Cause::Store(error));
            }
            outcome = identify(resource, job, held, run).await;
            if let Some(id) = held.record.id() {
                span.record("id", display(id));
                if let Some(store) = store {
                    let stored = persist(store, held.record, Write::Identity, run).await;
                    stored.map_err(Cause::Store)?;
                }
            } else {
                write = Write::Identity;
            }
        }
        // The store may have been what stopped this create.
        Op::Create => {
            if let Some(store) = store
                && run.budget.stop(run.now).is_none()
            {
                let stored = persist(store, held.record, Write::Identity, run).await;
                stored.map_err(Cause::Store)?;
            }
        }
        _ => {}
    }
    if held.record.id.is_some() && !held.record.is_gone() && write == Write::Progress {
        // An adoption that fails leaves nothing in the store.
        let adopting = job.op == Op::Read && job.start == Start::New;
        outcome = converge(resource, store.filter(|_| !adopting), job, held, run).await;
        if adopting && outcome.is_err() {
            return outcome;
        }
    }
    if let Some(store) = store
        && run.stored != Stored::Current
    {
        let stored = persist(store, held.record, write, run).await;
        return outcome.and(stored.map_err(Cause::Store));
    }
    outcome
}

#[cold]
fn explain<R: Resource>(
    cause: Cause,
    record: &Record<R::Id, R::State>,
    run: &mut Run<'_, '_>,
) -> Failure {
    let Trail {
        phase,
        missing,
        unmatched,
    } = run.trail;
    let failure = Failure(Box::new(Facts {
        resource: R::NAME,
        op: run.budget.op,
        phase: if matches!(cause, Cause::Store(_)) {
            Phase::Storing
        } else {
            phase
        },
        cause,
        id: record.id().map(ToString::to_string),
        key: record.key(),
        in_doubt: record.id.is_none() && !record.is_gone(),
        can_resolve: R::CAPABILITIES.has_find() || R::CAPABILITIES.is_create_idempotent(),
        timeout: run.budget.deadline,
        elapsed: run.now,
        attempts: run.budget.calls,
        last_status: match missing {
            true => Some(Condition::Gone),
            false => record.id().and(record.condition.clone()),
        },
        unmatched,
        operation: record.operation().cloned(),
        last_error: run.budget.last_error.take(),
    }));
    run.emit(shown_id(record), EventKind::Failed(&failure));
    failure
}
