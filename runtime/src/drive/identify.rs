//! Carries out the steps of [`Identify`].

use std::pin::pin;
use std::task::Poll;

use super::driver::{Driver, Outcome};
use super::guard::{guarded, poll_guarded};
use super::polling::poll_fn;
use super::run::Stored;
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

impl<R: Resource, S> Driver<'_, '_, R, S> {
    /// Gives the record its ID, or marks it gone if nothing can exist.
    pub(super) async fn identify(&mut self) -> Outcome {
        let mut machine = Identify::new(R::CAPABILITIES, self.job.op, self.job.start != Start::New);
        self.lend_state(1);
        let learnt = {
            let (resource, cx, run) = (&*self.runner.resource, &self.cx, &mut self.run);
            let mut sending = pin!(None);
            let mut looking = pin!(None);
            loop {
                let until = match (machine.next(run.now, &mut run.budget), self.job.spec) {
                    (Step::Send { until }, Some(spec)) => {
                        if machine.sends > 1 {
                            cx.slot().attempt = machine.sends;
                        }
                        run.attempt(self.record, Handler::Create, machine.sends);
                        if let Err(panic) = guarded(|| sending.set(Some(resource.create(spec, cx))))
                        {
                            machine.send_failed(panic, run.now, &mut run.budget);
                            continue;
                        }
                        until
                    }
                    (Step::Send { .. }, None) => break Err(Cause::Unresolved.into()),
                    (Step::Abandon(notice), _) => {
                        sending.set(None);
                        run.notify(self.record, Handler::Create, notice);
                        continue;
                    }
                    (Step::Look { until }, _) => {
                        run.attempt(self.record, Handler::Find, 1);
                        looking.set(Some(
                            async move { resource.find(&cx.request_key(), cx).await },
                        ));
                        until
                    }
                    (Step::Wait { until }, _) => until,
                    (Step::Fail(cause), _) => break Err(cause),
                };
                let wake = poll_fn(|task| {
                    if let Some(send) = sending.as_mut().as_pin_mut()
                        && let Poll::Ready(reply) = poll_guarded(send, task, &run.span)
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
                        run.notify(self.record, Handler::Create, notice);
                    }
                    Wake::Looked(Ok(ids)) => match sole_match(ids) {
                        Ok(Some(id)) => break Ok((Accepted::new(id), Handler::Find)),
                        Ok(None) => machine.found_nothing(run.now, &mut run.budget),
                        Err(cause) => break Err(cause.into()),
                    },
                    Wake::Looked(Err(fault)) => {
                        match machine.look_failed(fault, run.now, &mut run.budget) {
                            Ok(notice) => run.notify(self.record, Handler::Find, notice),
                            Err(cause) => break Err(cause.into()),
                        }
                    }
                    Wake::Alarm => {}
                }
                looking.set(None);
            }
        };
        self.reclaim_state();
        match learnt {
            Ok((accepted, by)) => {
                self.record_id(accepted, by);
                Ok(())
            }
            Err(cause) => self.end_without_id(cause, &machine),
        }
    }

    #[inline]
    fn record_id(&mut self, accepted: Accepted<R::Id, R::State>, by: Handler) {
        let (record, moment) = (&mut *self.record, Moment::at(self.run.instant));
        record.id = Some(accepted.id);
        record.progress.created = Some(moment.wall);
        record.progress.appeared = Some(moment);
        if let Some(state) = accepted.state {
            record.state = Some(state);
        }
        if let Some(handle) = accepted.operation {
            record.progress.running = Some(Running {
                started_by: Op::Create,
                handle,
            });
        }
        self.run.stored = Stored::Outdated;
        self.run.emit(record, || EventKind::Identified { by });
    }

    #[cold]
    fn end_without_id(&mut self, cause: Box<Cause>, machine: &Identify) -> Outcome {
        let absence_will_do = matches!(self.job.op, Op::Read | Op::Delete) && machine.ruled_out();
        if absence_will_do || !machine.in_doubt() {
            self.record.condition = Some(Condition::Gone);
            self.record.progress.conclude();
            self.run.stored = Stored::Outdated;
        }
        self.run.trail.phase = match *cause {
            Cause::SeveralMatches(_) => Phase::Finding,
            _ => machine.phase,
        };
        if absence_will_do { Ok(()) } else { Err(cause) }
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
