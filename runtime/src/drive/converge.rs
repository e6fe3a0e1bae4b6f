//! Carries out the steps of [`Converge`].

use std::pin::pin;

use super::call::{Reply, call};
use super::driver::{Driver, Outcome};
use super::persist::Write;
use super::polling::poll_fn;
use super::run::{Since, Stored};
use crate::decide::converge::{Known, Step};
use crate::decide::{Converge, Fault, Start};
use crate::duration::Nanos;
use crate::{Class, Condition, EventKind, Handler, Op, OperationStatus, Resource, Status, Store};

impl<R: Resource, S: Store<R::Id, R::State>> Driver<'_, '_, R, S> {
    pub(super) async fn converge(&mut self) -> Outcome {
        let progress = &mut self.record.progress;
        let age = progress
            .appeared
            .as_ref()
            .map(|moment| Nanos::of(moment.age(self.run.instant)));
        let mut machine = Converge::new(
            R::CAPABILITIES,
            progress,
            self.job.start,
            age,
            self.run.now,
            &self.run.budget,
        );
        loop {
            // An adoption that fails must leave nothing in the store.
            if self.has_store()
                && self.run.stored == Stored::Outdated
                && !machine.has_ended()
                && !self.job.is_adoption()
            {
                // An event has reported any failure, and the last write will make up for it.
                let _ = self.persist(Write::Record).await;
            }
            match machine.next(self.run.now, &mut self.run.budget) {
                Step::Call { handler, until } => {
                    self.run.attempt(self.record, handler, machine.attempt);
                    self.run.trail.has_polled = true;
                    self.lend_state(machine.attempt);
                    let reply = {
                        let resource = &*self.runner.resource;
                        let mut call = pin!(Some(call(
                            resource,
                            handler,
                            self.job,
                            self.record,
                            &self.cx
                        )));
                        let run = &mut self.run;
                        poll_fn(move |task| run.poll_call(task, call.as_mut(), until)).await
                    };
                    let saved = self.reclaim_state();
                    match reply {
                        Ok(reply) => self.on_reply(reply, &mut machine),
                        Err(fault) => self.on_fault(handler, fault, saved, &mut machine),
                    }
                    if machine.has_succeeded() && !self.has_store() {
                        return Ok(());
                    }
                }
                Step::Sleep { until } => poll_fn(|task| self.run.poll_alarm(task, until)).await,
                Step::Succeed => return Ok(()),
                Step::Fail(cause) => {
                    let Converge {
                        phase,
                        missing,
                        unmatched,
                        ..
                    } = machine;
                    // A create that got no further than its ID ended in the phase that gave it.
                    if self.run.trail.has_polled
                        || self.job.start != Start::New
                        || self.job.op != Op::Create
                    {
                        self.run.trail.phase = phase;
                    }
                    (self.run.trail.missing, self.run.trail.unmatched) = (missing, unmatched);
                    return Err(cause);
                }
            }
            self.run.tick();
        }
    }

    #[inline]
    fn on_reply(&mut self, reply: Reply<R::State>, machine: &mut Converge) {
        if self.run.is_watched {
            self.report(&reply, machine);
        }
        let (record, run) = (&mut *self.record, &mut self.run);
        // A wait's polls of a running operation leave the record as it is.
        if !matches!(reply, Reply::Operation(OperationStatus::Running)) || self.job.op == Op::Read {
            run.stored = Stored::Outdated;
        }
        let known = Known {
            progress: &mut record.progress,
            condition: &mut record.condition,
            clock: &Since(run.alarm.began()),
        };
        let budget = &mut run.budget;
        budget.forget_errors();
        match reply {
            Reply::Accepted(operation) => machine.accepted(operation, known, budget),
            Reply::Updated { state, settled } => {
                record.state = Some(state);
                machine.updated(settled, known, budget);
            }
            Reply::Operation(status) => machine.operation_seen(status, known, budget),
            Reply::Read { status, settled } => {
                let seen = status.put_state_in(&mut record.state);
                machine.object_seen(seen, settled, known, budget);
            }
            Reply::Finished(state) => {
                record.state = Some(state);
                machine.finished(known.progress);
            }
        }
    }

    #[cold]
    fn on_fault(&mut self, handler: Handler, fault: Fault, saved: bool, machine: &mut Converge) {
        let run = &mut self.run;
        run.tick();
        if let (Handler::Read, Fault::Error(error)) = (handler, &fault)
            && run.budget.weigh(error, run.now) == Class::NotFound
        {
            return self.on_reply(
                Reply::Read {
                    status: Status::Gone,
                    settled: true,
                },
                machine,
            );
        }
        let before = self.record.progress.clone();
        let known = Known {
            progress: &mut self.record.progress,
            condition: &mut self.record.condition,
            clock: &Since(run.alarm.began()),
        };
        let notice = machine.call_failed(handler, fault, saved, known, run.now, &mut run.budget);
        if self.record.progress != before {
            run.stored = Stored::Outdated;
        }
        run.notify(self.record, handler, notice);
    }

    fn report(&mut self, reply: &Reply<R::State>, machine: &Converge) {
        self.run.tick();
        let record = &*self.record;
        match reply {
            Reply::Operation(status) => self.run.emit(record, || EventKind::Operation(status)),
            Reply::Read { status, .. } => {
                let seen = status.condition();
                let before = if machine.missing {
                    Some(&Condition::Gone)
                } else {
                    self.record.condition()
                };
                if !std::mem::replace(&mut self.run.has_reported_status, true)
                    || before != Some(&seen)
                {
                    self.run.emit(record, || EventKind::Status(&seen));
                }
            }
            _ => {}
        }
    }
}
