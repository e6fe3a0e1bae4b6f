//! Questions about `finish` and `read_many`, which must agree with `read`.

use crudline::{Handler, Op, RequestKey, Resource, Status};
use tokio::time::{Instant, sleep};

use crate::check::fault::Stage;
use crate::check::host::Owner;
use crate::check::ledger::{Object, Role};
use crate::check::problem;
use crate::check::session::{Session, Stop, pause_after};

impl<R: Resource> Session<'_, R> {
    pub(super) async fn does_finish_only_read(&self) -> Result<(), Stop> {
        let owner = self.created().await?;
        let (object, given) = (self.object_of(&owner)?, self.log().unfinished_state.take());
        let Some((given, finished)) = given.zip(object.state.clone()) else {
            return Ok(());
        };
        let mark = self.mark();
        if let Status::Ready(refreshed) = self.look_at(&object).await?
            && R::states_equal(&given, &finished) == Some(false)
            && R::states_equal(&given, &refreshed) == Some(true)
        {
            self.remark("that state is the one from before `finish`");
            return Err(problem::read_drops_finished_state().into());
        }
        // A state may change by itself, so it must stand still without `finish`, and move each time with it.
        let (prober, cx) = (
            self.prober(Role::Host, 0),
            self.context_of(Op::Read, &object),
        );
        for _ in 0..2 {
            self.rewind(mark);
            let Some(before) = self.bare_state(&owner).await? else {
                return Ok(());
            };
            sleep(self.consistency() - self.census_lag()).await;
            if !self.shows(&owner, &before).await? {
                return Ok(());
            }
            let finish = async || prober.finish(&object.id, before.clone(), &cx).await;
            let outcome = self.call(Handler::Finish, finish).await?;
            outcome.map_err(|_| problem::not_repeatable(Handler::Finish))?;
            sleep(self.consistency() - self.census_lag()).await;
            if self.shows(&owner, &before).await? {
                return Ok(());
            }
        }
        self.remark("that state differs from the two before `finish`");
        Err(problem::finish_writes().into())
    }

    pub(super) async fn does_read_many_agree(&mut self) -> Result<(), Stop> {
        let owner = self.created().await?;
        let mut objects = vec![self.object_of(&owner)?];
        for stranger in self.strangers.iter().take(self.check.settings.batch() - 1) {
            objects.push(self.object_of(stranger)?);
        }
        // An API answers in an order of its own.
        for _ in 0..2 {
            let mut differing = None;
            let agrees = async || {
                differing = self.first_disagreement(&objects).await?;
                Ok(differing.is_none())
            };
            let mark = self.mark();
            self.eventually(self.consistency(), agrees).await?;
            if let Some(name) = differing {
                return Err(problem::read_many_differs(&name).into());
            }
            self.rewind(mark);
            objects.reverse();
        }
        let mark = self.mark();
        self.clean_up(|maker| maker.role == Role::Host).await;
        self.rewind(mark);
        self.vary_specs()?;
        self.does_read_many_wait().await
    }

    async fn read_together(
        &self,
        objects: &[Object<R::Id, R::State>],
    ) -> Result<Vec<(String, Status<R::State>)>, Stop> {
        let ids: Vec<_> = objects.iter().map(|object| object.id.clone()).collect();
        let prober = self.prober(Role::Host, 0);
        let read_many = async || prober.read_many(&ids).await;
        let statuses = match self.call(Handler::ReadMany, read_many).await? {
            // A runner never passes a lone ID.
            Err(_) if ids.len() == 1 => Vec::new(),
            statuses => statuses.map_err(|_| problem::fails(Handler::ReadMany))?,
        };
        let named = |(id, status): (R::Id, _)| (id.to_string(), status);
        Ok(statuses.into_iter().map(named).collect())
    }

    /// An object for which `read_many` gives something else than reads before and after it.
    async fn first_disagreement(
        &self,
        objects: &[Object<R::Id, R::State>],
    ) -> Result<Option<String>, Stop> {
        let agree = |one: &Status<R::State>, other: &Status<R::State>| match (one, other) {
            (Status::Ready(one), Status::Ready(other)) => {
                R::states_equal(one, other) != Some(false)
            }
            _ => std::mem::discriminant(one) == std::mem::discriminant(other),
        };
        let mark = self.mark();
        for object in objects {
            self.rewind(mark);
            let before = self.look_at(object).await?;
            self.rewind(mark);
            let statuses = self.read_together(objects).await?;
            let after = self.look_at(object).await?;
            let mut own = statuses.iter().filter(|(name, _)| *name == object.name);
            if agree(&before, &after) && own.any(|(_, status)| !agree(status, &after)) {
                self.remark(format!("the two differ about {}", object.name));
                return Ok(Some(object.name.clone()));
            }
        }
        Ok(None)
    }

    /// A list may be behind `read`, but it must not call an object ready that is still being made.
    async fn does_read_many_wait(&self) -> Result<(), Stop> {
        self.begin_stage(&mut Owner::new(Role::Host, 0), Stage::Create)
            .await?;
        let prober = self.prober(Role::Host, 0);
        let cx = self.context(Op::Create, RequestKey::random());
        let create = prober.create(self.spec(0), &cx);
        let created = self.call_once(Handler::Create, Op::Create, create).await?;
        let name = created.ok().and_then(|it| it.id().map(ToString::to_string));
        let Some(object) = name.and_then(|name| self.log().ledger.object(&name).cloned()) else {
            return Ok(());
        };
        let mut objects = vec![object.clone()];
        for stranger in self.strangers.iter().take(1) {
            objects.push(self.object_of(stranger)?);
        }
        let (began, mark) = (Instant::now(), self.mark());
        let (mut is_first_look, mut early_since) = (true, None);
        while began.elapsed() < self.timeout(Op::Create) {
            self.rewind(mark);
            let is_ready = (self.read_together(&objects).await?.iter())
                .any(|(name, status)| *name == object.name && matches!(status, Status::Ready(_)));
            match self.look_at(&object).await? {
                Status::Ready(_) | Status::Failed(..) => break,
                Status::Pending(_) if is_ready => {
                    // Unless it was so from the start, it may be `read` that is behind.
                    let since = early_since.get_or_insert_with(Instant::now);
                    if (is_first_look && self.is_paused) || since.elapsed() > self.consistency() {
                        return Err(problem::read_many_differs(&object.name).into());
                    }
                }
                _ => {}
            }
            is_first_look = false;
            sleep(pause_after(began.elapsed())).await;
        }
        Ok(())
    }
}
