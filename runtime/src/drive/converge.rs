//! Carries out the steps of [`Converge`].

use std::future::poll_fn;
use std::pin::pin;

use super::Job;
use super::held::{Held, shown_id};
use super::persist::{Write, persist};
use super::run::{Run, Stored, Trail};
use crate::decide::converge::{Known, Step};
use crate::decide::{Converge, Fault};
use crate::failure::Cause;
use crate::record::Moment;
use crate::{
    Class, Condition, Error, EventKind, Handler, Op, Operation, OperationStatus, Record, Resource,
    Status, Store, Updated,
};

enum Reply<State> {
    Accepted(Option<Operation>),
    Updated {
        state: State,
        settled: bool,
    },
    Operation(OperationStatus),
    Read {
        status: Status<State>,
        settled: bool,
    },
    Finished(State),
}

pub(super) async fn converge<R: Resource>(
    resource: &R,
    store: Option<&impl Store<R::Id, R::State>>,
    job: &Job<'_, R::Spec>,
    held: &mut Held<'_, R::Id, R::State>,
    run: &mut Run<'_, '_>,
) -> Result<(), Cause> {
    let progress = &mut held.record.progress;
    let age = progress.appeared.map(|moment| moment.age(run.instant));
    let mut machine = Converge::new(
        R::CAPABILITIES,
        progress,
        job.start,
        age,
        run.now,
        &run.budget,
    );
    let mut has_read = false;
    let outcome = loop {
        if let Some(store) = store
            && run.stored == Stored::Outdated
            && !machine.has_ended()
        {
            // An event has reported any failure, and the last write will make up for it.
            let _ = persist(store, held.record, Write::Progress, run).await;
        }
        let (handler, until) = match machine.next(&mut held.record.progress, run.now, &run.budget) {
            Step::Call { handler, until } => (handler, until),
            Step::Sleep { until } => {
                poll_fn(|task| run.poll_alarm(task, until)).await;
                run.tick();
                continue;
            }
            Step::Store => {
                run.stored = Stored::Outdated;
                continue;
            }
            Step::Succeed => break Ok(()),
            Step::Fail(cause) => break Err(cause),
        };
        run.attempt(shown_id(held.record), handler, machine.attempt);
        held.lend(machine.attempt);
        let reply = {
            let mut call = pin!(call(resource, handler, job, held));
            poll_fn(|task| run.poll_call(task, call.as_mut(), until)).await
        };
        let saved = held.reclaim();
        run.tick();
        let reply = match reply {
            Err(Fault::Error(error))
                if handler == Handler::Read
                    && run.budget.class_of(&error, run.now) == Class::NotFound =>
            {
                Reply::Read {
                    status: Status::Gone,
                    settled: true,
                }
            }
            Err(fault) => {
                let progress = &mut held.record.progress;
                let was_running = progress.running.is_some();
                let notice =
                    machine.call_failed(handler, fault, saved, progress, run.now, &mut run.budget);
                if saved || was_running != progress.running.is_some() {
                    run.stored = Stored::Outdated;
                }
                run.notify(shown_id(held.record), handler, notice);
                continue;
            }
            Ok(reply) => reply,
        };
        report(&reply, &mut has_read, machine.missing, held.record, run);
        let unchanged =
            matches!(reply, Reply::Operation(OperationStatus::Running)) && job.op != Op::Read;
        if saved || !unchanged {
            run.stored = Stored::Outdated;
        }
        apply(reply, &mut machine, held.record, run);
    };
    run.trail = Trail {
        phase: machine.phase,
        missing: machine.missing,
        unmatched: machine.unmatched,
    };
    outcome
}

async fn call<R: Resource>(
    resource: &R,
    handler: Handler,
    job: &Job<'_, R::Spec>,
    held: &Held<'_, R::Id, R::State>,
) -> Result<Reply<R::State>, Error> {
    let settled = |state: &R::State| match job.spec {
        Some(spec) if job.op == Op::Update => resource.settled(spec, state),
        _ => true,
    };
    let cx = &held.cx;
    Ok(
        match (handler, &held.record.id, job.spec, held.record.operation()) {
            (Handler::Read, Some(id), ..) => {
                let status = resource.read(id, cx).await?;
                let settled = match &status {
                    Status::Ready(state) => settled(state),
                    _ => true,
                };
                Reply::Read { status, settled }
            }
            (Handler::Update, Some(id), Some(spec), _) => {
                match resource.update(id, spec, cx).await? {
                    Updated::Accepted(operation) => Reply::Accepted(operation),
                    Updated::Done(state) => Reply::Updated {
                        settled: settled(&state),
                        state,
                    },
                }
            }
            (Handler::Delete, Some(id), ..) => Reply::Accepted(resource.delete(id, cx).await?),
            (Handler::Operation, _, _, Some(operation)) => {
                Reply::Operation(resource.operation(operation, cx).await?)
            }
            (Handler::Finish, Some(id), ..) => {
                let state = cx.last_state().ok_or_else(|| impossible(handler))?;
                Reply::Finished(resource.finish(id, state, cx).await?)
            }
            _ => return Err(impossible(handler)),
        },
    )
}

/// An error, where a panic would lose the record.
#[cold]
fn impossible(handler: Handler) -> Error {
    Error::fatal(format!(
        "bug in crudline: the record lacks what `{handler}` needs"
    ))
}

#[inline]
fn report<Id: std::fmt::Display, State>(
    reply: &Reply<State>,
    has_read: &mut bool,
    was_missing: bool,
    record: &Record<Id, State>,
    run: &Run<'_, '_>,
) {
    if !run.is_watched() {
        return;
    }
    match reply {
        Reply::Operation(status) => run.emit(shown_id(record), EventKind::Operation(status)),
        Reply::Read { status, .. } => {
            let seen = status.condition();
            let before = if was_missing {
                Some(&Condition::Gone)
            } else {
                record.condition()
            };
            if !std::mem::replace(has_read, true) || before != Some(&seen) {
                run.emit(shown_id(record), EventKind::Status(&seen));
            }
        }
        _ => {}
    }
}

#[inline]
fn apply<Id, State>(
    reply: Reply<State>,
    machine: &mut Converge,
    record: &mut Record<Id, State>,
    run: &mut Run<'_, '_>,
) {
    let Run {
        budget,
        now,
        instant,
        ..
    } = run;
    let known = Known {
        progress: &mut record.progress,
        condition: &mut record.condition,
        moment: &|| Moment::at(*instant),
    };
    budget.call_succeeded();
    match reply {
        Reply::Accepted(operation) => machine.accepted(operation, known, *now, budget),
        Reply::Updated { state, settled } => {
            record.state = Some(state);
            machine.updated(settled, known, *now, budget);
        }
        Reply::Operation(status) => machine.operation_seen(status, known, *now, budget),
        Reply::Read { status, settled } => {
            let (seen, state) = status.split();
            if state.is_some() {
                record.state = state;
            }
            machine.object_seen(seen, settled, known, *now, budget);
        }
        Reply::Finished(state) => {
            record.state = Some(state);
            machine.finished(known.progress);
        }
    }
}
