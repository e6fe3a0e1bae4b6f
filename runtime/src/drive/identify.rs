//! Carries out the steps of [`Identify`].

use std::fmt::Display;
use std::pin::{Pin, pin};
use std::task::Poll;

use tracing::field::display;

use super::driver::{Driver, Outcome};
use super::guard::{abandon, guarded, poll_guarded};
use super::persist::{Write, persist};
use super::polling::poll_fn;
use super::run::{Run, Stored};
use crate::decide::identify::Step;
use crate::decide::{Fault, Identify, Start};
use crate::failure::Cause;
use crate::record::{Moment, Running};
use crate::{
    Accepted, Condition, Error, EventKind, Handler, Op, Operation, Phase, Record, Resource, Store,
};

enum Wake<Id, State> {
    Sent(Result<Accepted<Id, State>, Fault>),
    Looked(Result<Vec<Id>, Fault>),
    Alarm,
}

impl<R: Resource, S: Store<R::Id, R::State>> Driver<'_, '_, R, S> {
    /// Gives the record its ID, or marks it gone if nothing can exist.
    pub(super) async fn identify(&mut self) -> Outcome {
        let mut machine = Identify::new(R::CAPABILITIES, self.job.op, self.job.start != Start::New);
        self.lend_state(1);
        let learnt = {
            let Self {
                runner,
                job,
                record,
                cx,
                run,
            } = self;
            let (resource, cx) = (&*runner.resource, &*cx);
            let mut sending = pin!(None);
            let mut looking = pin!(None);
            let learnt = loop {
                let until = match (machine.next(run.now, &mut run.budget), job.spec) {
                    (Step::Send { until }, Some(spec)) => {
                        if machine.sends > 1 {
                            cx.slot().attempt = machine.sends;
                        }
                        run.attempt(*record, Handler::Create, machine.sends);
                        if let Err(panic) = guarded(|| sending.set(Some(resource.create(spec, cx))))
                        {
                            machine.send_failed(panic, run.now, &mut run.budget);
                            continue;
                        }
                        until
                    }
                    (Step::Send { .. }, None) => break Err(Cause::Unresolved.into()),
                    (Step::Abandon(notice), _) => {
                        abandon(sending.as_mut());
                        run.notify(*record, Handler::Create, notice);
                        continue;
                    }
                    (Step::Look { until }, _) => {
                        run.attempt(*record, Handler::Find, 1);
                        looking.set(Some(
                            async move { resource.find(&cx.request_key(), cx).await },
                        ));
                        until
                    }
                    (Step::Wait { until }, _) => until,
                    (Step::Fail(cause), _) => break Err(cause),
                };
                let wake = poll_fn(
                    |task| match poll_guarded(sending.as_mut(), task, &run.span) {
                        Poll::Ready(reply) => Poll::Ready(Wake::Sent(reply)),
                        _ if looking.is_some() => run
                            .poll_call(task, looking.as_mut(), until)
                            .map(Wake::Looked),
                        _ => run.poll_alarm(task, until).map(|()| Wake::Alarm),
                    },
                )
                .await;
                run.tick();
                if looking.is_some() {
                    abandon(looking.as_mut());
                }
                match wake {
                    Wake::Sent(Ok(accepted)) => {
                        record_id(record, accepted, Handler::Create, run);
                        break Ok(Handler::Create);
                    }
                    Wake::Sent(Err(fault)) => {
                        abandon(sending.as_mut());
                        let notice = machine.send_failed(fault, run.now, &mut run.budget);
                        run.notify(*record, Handler::Create, notice);
                    }
                    Wake::Looked(Ok(ids)) => match sole_match(ids) {
                        Ok(Some(id)) => {
                            record_id(record, Accepted::new(id), Handler::Find, run);
                            break Ok(Handler::Find);
                        }
                        Ok(None) => machine.found_nothing(run.now, &mut run.budget),
                        Err(cause) => break Err(cause),
                    },
                    Wake::Looked(Err(fault)) => {
                        match machine.look_failed(fault, run.now, &mut run.budget) {
                            Ok(notice) => run.notify(*record, Handler::Find, notice),
                            Err(cause) => break Err(cause),
                        }
                    }
                    Wake::Alarm => {}
                }
            };
            match learnt {
                Ok(Handler::Find) if sending.is_some() => {
                    // Boxed, so that this rare wait adds nothing to the size of every operation.
                    Box::pin(await_reply(sending, &runner.store, record, run)).await
                }
                Ok(_) => Ok(()),
                Err(cause) => {
                    abandon(sending);
                    Err(cause)
                }
            }
        };
        self.reclaim_state();
        self.run.trail.phase = machine.phase;
        learnt.or_else(|cause| self.end_without_id(cause, &machine))
    }

    #[cold]
    fn end_without_id(&mut self, cause: Box<Cause>, machine: &Identify) -> Outcome {
        if matches!(*cause, Cause::SeveralMatches(_)) {
            self.run.trail.phase = Phase::Finding;
            return Err(cause);
        }
        let absence_will_do = matches!(self.job.op, Op::Read | Op::Delete) && machine.ruled_out();
        if absence_will_do || !machine.in_doubt() {
            self.record.condition = Some(Condition::Gone);
            self.record.progress.conclude();
            self.run.stored = Stored::Outdated;
        } else if machine.ruled_out() && self.record.progress.change.take().is_some() {
            // There is nothing to update, so resuming goes back to the create.
            self.run.stored = Stored::Outdated;
        }
        if absence_will_do { Ok(()) } else { Err(cause) }
    }
}

#[inline(always)]
fn record_id<Id: Display, State>(
    record: &mut Record<Id, State>,
    accepted: Accepted<Id, State>,
    by: Handler,
    run: &mut Run<'_, '_>,
) {
    let moment = Moment::at(run.instant);
    run.span.record("id", display(&accepted.id));
    record.id = Some(accepted.id);
    record.progress.created = Some(moment.wall);
    record.progress.appeared = Some(moment);
    record_reply(record, accepted.state, accepted.operation, run);
    run.budget.forget_errors();
    run.emit(record, || EventKind::Identified { by });
}

#[inline]
fn record_reply<Id, State>(
    record: &mut Record<Id, State>,
    state: Option<State>,
    operation: Option<Operation>,
    run: &mut Run<'_, '_>,
) {
    record.state = state;
    if let Some(handle) = operation {
        record.progress.running = Some(Running::create(handle));
    }
    run.stored = Stored::Outdated;
}

/// `find` was quicker than the `create` in flight, whose reply may hold a one-time secret.
async fn await_reply<Id: Display, State>(
    sending: Pin<&mut Option<impl Future<Output = Result<Accepted<Id, State>, Error>>>>,
    store: &Option<impl Store<Id, State>>,
    record: &mut Record<Id, State>,
    run: &mut Run<'_, '_>,
) -> Outcome {
    let found_at = run.now;
    // If this fails, the write that follows decides the outcome.
    let _ = persist(store, record, Write::Record, run).await;
    if let Ok(reply) = run
        .see_through(sending, |budget, now| budget.reply_limit(found_at, now))
        .await
    {
        // They differ if the API committed an earlier attempt later than `consistency` allows.
        sole_match(record.id.iter().chain([&reply.id]).collect())?;
        record_reply(record, reply.state, reply.operation, run);
    }
    Ok(())
}

/// A paged listing may show one object twice.
fn sole_match<Id: Display>(mut ids: Vec<Id>) -> Result<Option<Id>, Box<Cause>> {
    let mut names: Vec<String> = ids.iter().map(ToString::to_string).collect();
    names.sort();
    names.dedup();
    match names.len() {
        0 | 1 => Ok(ids.pop()),
        _ => Err(Cause::SeveralMatches(names.into()).into()),
    }
}
