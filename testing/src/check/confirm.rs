//! Holds a runner's success against the census, and against later reads.

use std::time::Duration;

use crudline::{Handler, Op, Resource, Status};
use tokio::time::{Instant, sleep};

use super::fault::{Fault, STEPPING, Stage};
use super::host::Owner;
use super::ledger::{Fate, Object, Role};
use super::note::Note;
use super::problem::{self, Problem};
use super::session::{Session, Stop, pause_after};
use super::trace::Reply;

impl<R: Resource> Session<'_, R> {
    /// The owner's object exists, is as its spec says, and is the only one that the owner has made.
    /// `before` is its state before the stage. With `watches`, it must stay so for `consistency`.
    pub(super) async fn confirm_present(
        &self,
        owner: &Owner<R>,
        before: Option<&R::State>,
        watches: bool,
    ) -> Result<(), Stop> {
        let (stage, is_done) = (self.stage(), self.returned_done());
        let mark = self.mark();
        self.resolve_unanswered_writes().await?;
        self.rewind(mark);
        let object = self.object_of(owner)?;
        // A success that comes too soon is the fault of whatever ended the wait.
        let ended_wait = match stage {
            Stage::Update(_) if is_done => Handler::Update,
            Stage::Update(_) => Handler::Settled,
            _ => Handler::Read,
        };

        let is_listed = async || Ok(self.census().await?.contains(&object.name));
        if !self.eventually(self.census_lag(), is_listed).await? {
            self.remark(format!("the census doesn't list {}", object.name));
            let is_late = self
                .eventually(self.patience(stage.op()), is_listed)
                .await?;
            return Err(Stop::from(match is_late {
                true => problem::early_success(ended_wait),
                false => problem::not_in_census(self.source_of_id(), &object.name),
            }));
        }
        let is_true = async || self.inspect(owner).await;
        if !self
            .eventually(self.census_lag() + self.time_for_repeat(), is_true)
            .await?
        {
            self.remark(format!("`inspect` rejects {}", object.name));
            let is_late = self.eventually(self.patience(stage.op()), is_true).await?;
            return Err(Stop::from(match is_late {
                true => problem::early_success(ended_wait),
                false => self.explain_mismatch(),
            }));
        }
        if stage.op() != Op::Read {
            self.watch(&object, before, watches, ended_wait).await?;
            self.confirm_reported_states(owner)?;
        }
        for other in self.objects_of(owner.role) {
            let is_gone = async || Ok(!self.exists(&other).await?);
            let is_hosts = owner.role == Role::Host && other.name != object.name;
            if is_hosts && !self.eventually(self.patience(Op::Delete), is_gone).await? {
                self.remark(format!("the census also lists {}", other.name));
                return Err(self.explain_leak(&other).await);
            }
        }
        Ok(())
    }

    /// The object is as wanted, so the states that the stage has ended with must say so too.
    fn confirm_reported_states(&self, owner: &Owner<R>) -> Result<(), Stop> {
        let done = self.log().done_state.clone();
        // After a fault, the last reply may be of a step that was not the last.
        if let Some(state) = done.filter(|_| self.fired().is_none())
            && !self.agrees(owner.spec, &state)?
        {
            self.remark("the state in that reply doesn't match the spec");
            return Err(problem::wrong_done_state().into());
        }
        if let Some(state) = owner.state()
            && !self.agrees(owner.spec, state)?
        {
            self.remark("the state in the record doesn't match the spec");
            return Err(self.explain_mismatch().into());
        }
        Ok(())
    }

    /// Reads may lag for `consistency`. After that, they must show the object ready and settled.
    async fn watch(
        &self,
        object: &Object<R::Id, R::State>,
        before: Option<&R::State>,
        watches: bool,
        ended_wait: Handler,
    ) -> Result<(), Stop> {
        // Work that the runner has waited for may show again in a lagging read. Other work is new.
        let may_show_work = self.fired().is_some()
            || (self.calls().iter())
                .any(|call| call.reply == Reply::Pending || call.handler == Handler::Operation);
        // Where `update` returns `Done`, there may be no `settled` to ask.
        let outdated = before.filter(|before| {
            let now = object.state.as_ref();
            now.is_some_and(|now| R::states_equal(before, now) == Some(false))
                && ended_wait == Handler::Update
        });
        let (began, mark, lag) = (Instant::now(), self.mark(), self.consistency());
        loop {
            let waited = began.elapsed();
            let status = self.look_at(object).await?;
            let limit = match status {
                Status::Pending(_) => lag + self.time_for_repeat(),
                _ => lag,
            };
            let objection = match status {
                Status::Ready(state) if !self.settled(object.maker.spec, &state)? => {
                    self.remark("`settled` is false for that state");
                    Some(self.explain_mismatch())
                }
                Status::Ready(state)
                    if outdated.is_some_and(|old| R::states_equal(old, &state) == Some(true)) =>
                {
                    self.remark("that is the state from before the update");
                    Some(self.explain_mismatch())
                }
                Status::Ready(_) => None,
                Status::Pending(_) if !may_show_work => {
                    return Err(problem::early_success(ended_wait).into());
                }
                Status::Pending(_) | Status::Failed(..) => Some(problem::early_success(ended_wait)),
                Status::Gone => Some(problem::misses_object(&object.name)),
            };
            match objection {
                Some(problem) if waited >= limit => return Err(problem.into()),
                None if waited >= lag || !watches => break,
                _ => {}
            }
            self.rewind(mark);
            // Often enough to see work that starts late, unless that would prove nothing.
            let pause = if may_show_work && objection.is_none() {
                lag
            } else {
                pause_after(waited)
            };
            sleep(pause.min(limit - waited)).await;
        }
        self.rewind(mark);
        Ok(())
    }

    /// The write that has taken effect twice in this stage.
    pub(super) fn repeated_write(&self) -> Option<Handler> {
        let calls = self.calls();
        STEPPING.into_iter().find(|handler| {
            let own = calls.iter().filter(|call| call.handler == *handler);
            own.filter(|call| call.reply.is_success()).count() > 1
        })
    }

    /// A repeated write may set the API to work again on an object that was already as wanted.
    fn time_for_repeat(&self) -> Duration {
        (self.repeated_write()).map_or(Duration::ZERO, |_| self.timeout(self.stage().op()))
    }

    fn explain_mismatch(&self) -> Problem {
        match self.repeated_write().filter(|_| self.fired().is_some()) {
            Some(handler) => problem::not_repeatable(handler),
            None => problem::spec_not_applied(self.stage().handler()),
        }
    }

    /// Nothing is left of what the host has made.
    pub(super) async fn confirm_absent(&self) -> Result<(), Stop> {
        if R::CAPABILITIES.retains() {
            return Ok(());
        }
        let mark = self.mark();
        self.resolve_unanswered_writes().await?;
        self.rewind(mark);
        for object in self.objects_of(Role::Host) {
            let is_done = object.fate == Fate::DeleteDone;
            if is_done && self.learnt.deleted_objects_linger {
                continue;
            }
            // An object that nobody has deleted may have yet to show.
            if object.fate == Fate::Alive && !object.was_listed {
                let shows = async || self.exists(&object).await;
                self.eventually(self.patience(Op::Create), shows).await?;
            }
            // Lagging reads miss a new object, so the runner may not see its delete out.
            let allowed = match self.fired() {
                Some(Fault::CrashThenDelete) => self.timeout(Op::Delete),
                _ => self.census_lag(),
            };
            let is_gone = async || Ok(!self.exists(&object).await?);
            if self.eventually(allowed, is_gone).await? {
                continue;
            }
            self.remark(format!("the census still lists {}", object.name));
            let is_late =
                self.is_paused && self.eventually(self.patience(Op::Delete), is_gone).await?;
            return Err(match object.fate {
                Fate::DeleteDone if is_late => problem::early_success(Handler::Delete).into(),
                Fate::DeleteDone => {
                    self.note(Note::DoneUnchecked);
                    continue;
                }
                Fate::DeleteAccepted => self.explain_absence(&object.name),
                Fate::Alive | Fate::Renamed => self.explain_leak(&object).await,
            });
        }
        Ok(())
    }

    /// The strangers' objects are as they were.
    pub(super) async fn confirm_strangers(&self) -> Result<(), Stop> {
        let mark = self.mark();
        for stranger in &self.strangers {
            let object = self.object_of(stranger)?;
            let is_unharmed = async || {
                let Status::Ready(state) = self.look_at(&object).await? else {
                    return Ok(false);
                };
                Ok(self.settled(stranger.spec, &state)? && self.inspect(stranger).await?)
            };
            if !self.eventually(self.consistency(), is_unharmed).await? {
                let is_listed = self.census().await?.contains(&object.name);
                let handler = self.log().last_write;
                return Err(problem::harmed_stranger(handler, &object.name, !is_listed).into());
            }
            self.rewind(mark);
        }
        Ok(())
    }

    fn objects_of(&self, role: Role) -> Vec<Object<R::Id, R::State>> {
        let mut objects = self.log().ledger.objects.clone();
        objects.retain(|object| object.maker.role == role);
        objects
    }
}
