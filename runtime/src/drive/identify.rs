//! Carries out the steps of [`Identify`].

use std::future::poll_fn;
use std::pin::pin;
use std::task::Poll;

use super::Job;
use super::alarm::poll_guarded;
use super::held::{Held, shown_id};
use super::run::{Run, Stored};
use crate::decide::identify::Step;
use crate::decide::{Fault, Identify, Start};
use crate::failure::Cause;
use crate::record::{Moment, Running};
use crate::{Accepted, Condition, EventKind, Handler, Op, Phase, Resource};

enum Wake<Id, State> {
    Sent(Result<Accepted<Id, State>, Fault>),
    Looked(Result<Vec<Id>, Fault>),
    Alarm,
}

/// Gives the record its ID, or marks it gone if nothing can exist.
pub(super) async fn identify<R: Resource>(
    resource: &R,
    job: &Job<'_, R::Spec>,
    held: &mut Held<'_, R::Id, R::State>,
    run: &mut Run<'_, '_>,
) -> Result<(), Cause> {
    let mut machine = Identify::new(R::CAPABILITIES, job.op, job.start != Start::New);
    held.lend(1);
    let outcome = {
        let (cx, key) = (&held.cx, &held.record.progress.key);
        let mut sending = pin!(None);
        loop {
            let (look, until) = match machine.next(run.now, &mut run.budget) {
                Step::Send => {
                    let Some(spec) = job.spec else {
                        break Err(Cause::Unresolved);
                    };
                    if machine.sends > 1 {
                        cx.slot().attempt = machine.sends;
                    }
                    run.attempt(None, Handler::Create, machine.sends);
                    sending.set(Some(async move { resource.create(spec, cx).await }));
                    continue;
                }
                Step::Abandon(notice) => {
                    sending.set(None);
                    run.notify(None, Handler::Create, notice);
                    continue;
                }
                Step::Look { until } => {
                    run.attempt(None, Handler::Find, 1);
                    (true, until)
                }
                Step::Wait { until } => (false, until),
                Step::Fail(cause) => break Err(cause),
            };
            let mut looking = pin!(look.then_some(async move { resource.find(key, cx).await }));
            let wake = poll_fn(|task| {
                if let Some(send) = sending.as_mut().as_pin_mut()
                    && let Poll::Ready(reply) = poll_guarded(send, task)
                {
                    return Poll::Ready(Wake::Sent(reply));
                }
                match looking.as_mut().as_pin_mut() {
                    Some(look) => run.poll_call(task, look, until).map(Wake::Looked),
                    None => run.poll_alarm(task, until).map(|()| Wake::Alarm),
                }
            })
            .await;
            run.tick();
            match wake {
                Wake::Sent(Ok(accepted)) => break Ok((accepted, Handler::Create)),
                Wake::Sent(Err(fault)) => {
                    sending.set(None);
                    let notice = machine.send_failed(fault, run.now, &mut run.budget);
                    run.notify(None, Handler::Create, notice);
                }
                Wake::Looked(Ok(ids)) => match sole_match(ids) {
                    Ok(Some(id)) => break Ok((Accepted::new(id), Handler::Find)),
                    Ok(None) => machine.found_nothing(run.now, &mut run.budget),
                    Err(cause) => break Err(cause),
                },
                Wake::Looked(Err(fault)) => {
                    match machine.look_failed(fault, run.now, &mut run.budget) {
                        Ok(notice) => run.notify(None, Handler::Find, notice),
                        Err(cause) => break Err(cause),
                    }
                }
                Wake::Alarm => {}
            }
        }
    };
    if held.reclaim() {
        run.stored = Stored::Outdated;
    }
    run.trail.phase = machine.phase;
    let record = &mut *held.record;
    match outcome {
        Ok((
            Accepted {
                id,
                operation,
                state,
            },
            by,
        )) => {
            let moment = Moment::at(run.instant);
            record.id = Some(id);
            if state.is_some() {
                record.state = state;
            }
            record.progress.created_unix_ms = Some(moment.unix_ms);
            record.progress.appeared = Some(moment);
            record.progress.running = operation.map(|handle| Running {
                started_by: Op::Create,
                handle,
            });
            run.emit(shown_id(record), EventKind::Identified { by });
            Ok(())
        }
        Err(cause) => {
            let wants_absence = matches!(job.op, Op::Read | Op::Delete) && machine.ruled_out();
            if wants_absence || !machine.in_doubt() {
                record.condition = Some(Condition::Gone);
                record.progress.conclude();
                run.stored = Stored::Outdated;
            }
            if matches!(cause, Cause::SeveralMatches(_)) {
                run.trail.phase = Phase::Finding;
            }
            if wants_absence { Ok(()) } else { Err(cause) }
        }
    }
}

/// A paged listing may show one object twice.
fn sole_match<Id: std::fmt::Display>(mut ids: Vec<Id>) -> Result<Option<Id>, Cause> {
    let mut names: Vec<String> = ids.iter().map(ToString::to_string).collect();
    names.sort();
    names.dedup();
    match names.len() {
        0 | 1 => Ok(ids.pop()),
        _ => Err(Cause::SeveralMatches(names.into())),
    }
}
