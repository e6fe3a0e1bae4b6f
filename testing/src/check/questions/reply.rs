//! Questions about the replies of `create` and `update`: when they come, and the state in them.

use std::future::poll_fn;
use std::time::Duration;

use crudline::{Handler, Op, RequestKey, Resource, Status};
use tokio::time::Instant;

use crate::check::blind_spot::BlindSpot;
use crate::check::fault::Stage;
use crate::check::host::Owner;
use crate::check::ledger::{Object, Role};
use crate::check::problem;
use crate::check::session::{Session, Stop};

impl<R: Resource> Session<'_, R> {
    pub(in crate::check) fn is_create_slow(&self) -> bool {
        let log = self.log();
        log.slowest_create > (3 * log.slowest_read).max(Duration::from_secs(1))
    }

    /// A real server changes an object between a reply and the next read.
    pub(in crate::check) fn can_compare_replies(&self) -> bool {
        self.is_paused && self.learnt.can_compare_states
    }

    /// One slow call keeps a handler idle once or twice. A loop that polls does so again and again.
    /// On the real clock, so does a busy machine.
    pub(super) async fn does_create_return_at_once(&self) -> Result<(), Stop> {
        const PAUSES_OF_A_LOOP: usize = 3;

        self.begin_stage(&mut Owner::new(Role::Host, 0), Stage::Create)
            .await?;
        let (prober, cx) = (
            self.prober(Role::Host, 0),
            self.context(Op::Create, RequestKey::random()),
        );
        let (longest_call, mut pauses) = (2 * self.log().slowest_read, 0);
        let (mut create, mut polled) = (Box::pin(prober.create(self.spec(0), &cx)), Instant::now());
        let counting = poll_fn(|task| {
            let pause = std::mem::replace(&mut polled, Instant::now()).elapsed();
            pauses += usize::from(pause > longest_call);
            create.as_mut().poll(task)
        });
        drop(
            self.call_once(Handler::Create, Op::Create, counting)
                .await?,
        );
        if pauses >= PAUSES_OF_A_LOOP {
            self.remark(format!("it paused {pauses} times before it returned"));
            return Err(problem::create_waits().into());
        }
        Ok(())
    }

    /// A state from `create` that differs from the very first read holds something that the API
    /// shows only once. So `read` must make some use of the last state.
    pub(super) async fn does_read_keep_what_create_gave(&self) -> Result<(), Stop> {
        let Some(object) = self.just_created().await? else {
            self.admit(BlindSpot::DroppedSecret);
            return Ok(());
        };
        let shows = async || Ok(self.state_shown(&object).await?.is_some());
        let mark = self.mark();
        self.eventually(self.patience(Op::Create), shows).await?;
        self.rewind(mark);
        let forgetful = Object {
            state: None,
            ..object.clone()
        };
        let before = self.state_shown(&forgetful).await?;
        let carried = self.state_shown(&object).await?;
        let after = self.state_shown(&forgetful).await?;
        if !are_equal::<R>(&before, &after) {
            self.admit(BlindSpot::DroppedSecret);
        } else if are_equal::<R>(&carried, &after) && !are_equal::<R>(&carried, &object.state) {
            self.remark(
                "the state is not the one that `create` gave, and is the same with no last state",
            );
            return Err(problem::read_drops_secret().into());
        }
        Ok(())
    }

    /// An object that is not waited for, with the state that `create` has returned.
    async fn just_created(&self) -> Result<Option<Object<R::Id, R::State>>, Stop> {
        self.begin_stage(&mut Owner::new(Role::Host, 0), Stage::Create)
            .await?;
        let key = RequestKey::random();
        let (prober, cx) = (self.prober(Role::Host, 0), self.context(Op::Create, key));
        let create = prober.create(self.spec(0), &cx);
        let created = self.call_once(Handler::Create, Op::Create, create).await?;
        let state = created.ok().and_then(|it| it.state().cloned());
        self.resolve_unanswered_writes().await?;
        let object = self
            .log()
            .ledger
            .living()
            .find(|it| it.maker.key == key)
            .cloned();
        Ok(object
            .filter(|_| state.is_some())
            .map(|object| Object { state, ..object }))
    }

    async fn state_shown(
        &self,
        object: &Object<R::Id, R::State>,
    ) -> Result<Option<R::State>, Stop> {
        Ok(match self.look_at(object).await? {
            Status::Ready(state) | Status::Pending(state) | Status::Failed(state, _) => Some(state),
            Status::Gone => None,
        })
    }

    /// A `Done` state may differ from a read's in a counter or a time. If a second update leaves
    /// the reads as they are, the state has neither.
    pub(super) async fn is_done_state_true(&self) -> Result<(), Stop> {
        let mut owner = self.created().await?;
        for stage in self.updates() {
            let (mark, object) = (self.mark(), self.object_of(&owner)?);
            self.stage_to(&mut owner, stage).await?;
            let done = self.log().done_state.clone();
            if done.is_none() {
                continue;
            }
            let reported = Object {
                state: done,
                ..self.object_of(&owner)?
            };
            let shown = self.state_shown(&reported).await?;
            if are_equal::<R>(&reported.state, &shown) {
                continue;
            }
            self.stage_to(&mut owner, stage).await?;
            if are_equal::<R>(&shown, &self.state_shown(&reported).await?) {
                self.rewind(mark);
                let (name, spec) = (object.name, self.spec_name(owner.spec));
                self.remark(format!(
                    "{name} is updated to {spec}, and `update` returns `Done`"
                ));
                self.state_shown(&reported).await?;
                self.remark("that is not the state in the update's reply");
                return Err(problem::wrong_done_state().into());
            }
        }
        Ok(())
    }
}

fn are_equal<R: Resource>(one: &Option<R::State>, other: &Option<R::State>) -> bool {
    let states = one.as_ref().zip(other.as_ref());
    states.is_some_and(|(one, other)| R::states_equal(one, other) == Some(true))
}
