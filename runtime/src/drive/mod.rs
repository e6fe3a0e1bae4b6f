//! The async side: it makes the calls, sleeps and writes that [`crate::decide`] asks for.

mod alarm;
mod call;
mod converge;
mod driver;
mod guard;
mod identify;
mod persist;
mod polling;
mod run;

use std::fmt::Display;
use std::pin::pin;
use std::task::Poll;

use tokio::time::Instant;

use self::alarm::Alarm;
use self::driver::Driver;
use self::polling::poll_fn;
use self::run::{Run, Trail};
use crate::decide::Start;
use crate::failure::{Cause, Facts};
use crate::{Condition, Cx, EventKind, Failure, Op, Phase, Record, Resource, Runner, Store};

/// What the caller asked for.
pub(crate) struct Job<'a, Spec: ?Sized> {
    pub(crate) op: Op,
    pub(crate) start: Start,
    pub(crate) spec: Option<&'a Spec>,
}

impl<'a, Spec: ?Sized> Job<'a, Spec> {
    pub(crate) fn new(op: Op, start: Start, spec: Option<&'a Spec>) -> Self {
        Self { op, start, spec }
    }

    fn is_adoption(&self) -> bool {
        self.op == Op::Read && self.start == Start::New
    }
}

#[expect(
    clippy::manual_async_fn,
    reason = "an `async fn` would hold each argument twice"
)]
#[inline]
pub(crate) fn drive<R: Resource, S: Store<R::Id, R::State>>(
    runner: &Runner<R, S>,
    job: &Job<'_, R::Spec>,
    record: &mut Record<R::Id, R::State>,
) -> impl Future<Output = Result<(), Failure>> + Send {
    async move {
        let (key, began) = (record.key(), Instant::now());
        let alarm = pin!(Alarm::new(began, runner.host.cancellation.as_ref()));
        let span = span(runner.host.resource_name, job.op, record);
        let mut driver = Driver {
            runner,
            job,
            record,
            cx: Cx::new(key, began, runner.settings().deadline(job.op)),
            run: Run::start(&runner.host, job.op, key, span, alarm),
        };
        poll_fn(|task| {
            driver.run.listen(task);
            Poll::Ready(())
        })
        .await;
        driver.run.emit(driver.record, || EventKind::Started {
            timeout: runner.settings().timeout(job.op),
        });

        // A block, since one more `async fn` would cost every poll another frame.
        let outcome = 'work: {
            match driver.write_in_place_of_calls() {
                Ok(None) => {}
                Ok(Some(write)) => break 'work driver.persist(write).await,
                Err(cause) => break 'work Err(cause),
            }
            if driver.note_intent()
                && let Err(cause) = driver.store_intent().await
            {
                break 'work Err(cause);
            }
            if driver.record.id.is_none() {
                let mut identified = driver.identify().await;
                if driver.has_store() {
                    identified = driver.store_outcome(identified).await;
                }
                if identified.is_err() || driver.record.is_gone() {
                    break 'work identified;
                }
            }
            let converged = driver.converge().await;
            if driver.has_store() {
                driver.store_outcome(converged).await
            } else {
                converged
            }
        };

        match outcome {
            Ok(()) => {
                driver.run.emit(driver.record, || EventKind::Succeeded);
                Ok(())
            }
            Err(cause) => Err(explain::<R>(
                *cause,
                job.is_adoption(),
                driver.record,
                &mut driver.run,
            )),
        }
    }
}

#[inline(always)]
fn span<Id: Display, State>(resource: &str, op: Op, record: &Record<Id, State>) -> tracing::Span {
    tracing::info_span!(
        target: "crudline",
        "operation",
        resource,
        op = op.as_str(),
        key = %record.key(),
        id = record.id().map(tracing::field::display),
    )
}

#[cold]
fn explain<R: Resource>(
    cause: Cause,
    adopting: bool,
    record: &Record<R::Id, R::State>,
    run: &mut Run<'_, '_>,
) -> Failure {
    let Trail {
        phase,
        missing,
        unmatched,
        ..
    } = run.trail;
    let failure = Failure(Box::new(Facts {
        resource: run.host.resource_name,
        op: run.budget.op,
        adopting,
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
        unfinished: record.unfinished().is_some(),
        timeout: run.budget.deadline.duration(),
        elapsed: run.now.duration(),
        attempts: run.budget.calls,
        last_status: match missing {
            true => Some(Condition::Gone),
            false => record.id().and(record.condition.clone()),
        },
        unmatched,
        operation: record.operation().cloned(),
        last_error: run.budget.last_error.take(),
    }));
    run.emit(record, || EventKind::Failed(&failure));
    failure
}
