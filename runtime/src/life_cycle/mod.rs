//! The life cycle. Start with [`create`], [`update`], [`delete`] or [`refresh`]:
//!
//! ```text
//! create:  identify (send, or search if in doubt) -> save -> await the operation -> await ready -> complete
//! update:  outwait earlier work -> check identity -> send -> await the operation -> await settled
//! delete:  outwait earlier work -> check identity -> send -> await the operation -> await gone
//! ```
//!
//! [`shared`] has the parts that several of them use, and all are written over the five
//! [`primitives`]. Each primitive fails at the deadline, a cancel or a takeover, so `?` is the way
//! out. The record says how far the work has got, so a resumed operation skips what is done.
//!
//! [`run`] wraps all four. It calls [`beginning`] first, and [`ending`] however they end.

mod beginning;
mod create;
mod delete;
mod ending;
mod goal_sequence;
mod primitives;
mod refresh;
mod shared;
mod update;

use std::sync::Arc;

use tracing::Span;

use self::beginning::Locks;
use self::create::{Doubt, InFlightShared};
pub(crate) use self::goal_sequence::GoalSequence;
pub(crate) use self::primitives::AnyStore;
use self::primitives::{Saving, Sightings};
use crate::calls::{self, Calls};
use crate::failure::Cause;
use crate::options::Options;
use crate::record::{Epoch, Moment};
use crate::traffic::Batches;
use crate::{Cx, Failure, Op, Record, Resource, Settings};

type RecordOf<R> = Record<<R as Resource>::Id, <R as Resource>::State>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Goal {
    Create,
    Adopt,
    Refresh,
    Update,
    Delete,
    /// Remove the record from the store, and leave the object, if there is one.
    Abandon,
}

impl Goal {
    /// Whose timeout applies.
    pub(crate) fn op(self) -> Op {
        match self {
            Self::Create => Op::Create,
            Self::Adopt | Self::Refresh => Op::Read,
            Self::Update => Op::Update,
            Self::Delete | Self::Abandon => Op::Delete,
        }
    }
}

/// What becomes of the record's unfinished operation, if it has the same goal.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Start<'a> {
    /// It starts again from its beginning.
    Anew,
    /// It goes on, under a new deadline.
    Resume,
    /// It goes on under its old deadline, if it was only interrupted and the spec is the same.
    Converge { revision: Option<&'a str> },
}

/// What a goal that was reached says of the spec.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Found {
    AsWanted,
    /// A refresh under `converge` found that the object needs an update.
    Outdated,
}

/// What a caller asks for.
pub(crate) struct Job<'a, R: Resource> {
    pub(crate) goal: Goal,
    pub(crate) start: Start<'a>,
    pub(crate) resource: &'a R,
    pub(crate) spec: Option<&'a R::Spec>,
    /// What a user typed to import the object.
    pub(crate) import: Option<&'a str>,
    pub(crate) options: &'a Options,
    pub(crate) store: Option<&'a dyn AnyStore<R::Id, R::State>>,
    pub(crate) batches: Option<&'a Batches<R::Id, R::State>>,
}

/// One operation on one record, from its first event to its last.
struct Run<'a, R: Resource> {
    job: &'a Job<'a, R>,
    record: &'a mut RecordOf<R>,
    calls: Calls<'a>,
    epoch: Epoch,
    /// Boxed, since most resources have no locks.
    locks: Option<Box<Locks<'a>>>,
    /// The ID that the spec chooses, in a create or update.
    chosen_id: Option<R::Id>,
    doubt: Doubt,
    sightings: Sightings,
    /// How many steps of the change are over.
    steps: u32,
    /// An update may have reached the object, so the next new state displaces the one from before it.
    is_mid_update: bool,
    /// Boxed, since it is large, and a run without a store has none.
    saving: Option<Box<Saving>>,
    /// The contexts of the call and of the create that are under way. They are kept here so that
    /// what a handler has saved reaches the record even if the operation's future is dropped.
    cx: Option<Box<Cx<R::State>>>,
    in_flight: Option<Arc<InFlightShared<R::State>>>,
}

/// Takes the record to the job's goal, or as far as it can.
#[expect(
    clippy::manual_async_fn,
    reason = "an async fn would hold the job twice"
)]
pub(crate) fn run<R: Resource>(
    job: Job<'_, R>,
    record: &mut RecordOf<R>,
) -> impl Future<Output = Result<Found, Failure>> {
    async move {
        let span = calls::span(job.options, job.goal.op(), record.key(), record.id());
        let _presence = job.options.traffic.enter();
        let mut run = Run::new(&job, &span, record);
        let outcome = run.pursue_goal().await;
        run.end(outcome).await
    }
}

impl<'a, R: Resource> Run<'a, R> {
    fn new(job: &'a Job<'a, R>, span: &'a Span, record: &'a mut RecordOf<R>) -> Self {
        let epoch = Epoch(Moment::of(job.options.wall_clock()));
        let mut calls = Calls::new(job.options, span, job.goal.op(), record.key(), record.id());
        if !R::CAPABILITIES.has_reauthenticate() {
            calls.forgo_renewals();
        }
        Self {
            job,
            saving: job.store.map(|_| Saving::new(record)),
            is_mid_update: record.unfinished() == Some(Op::Update),
            steps: 0,
            record,
            calls,
            epoch,
            locks: None,
            chosen_id: None,
            doubt: Doubt::Nothing,
            sightings: Sightings::default(),
            cx: None,
            in_flight: None,
        }
    }

    async fn pursue_goal(&mut self) -> Result<Found, Cause> {
        let Some(earlier) = self.begin().await? else {
            return Ok(Found::AsWanted);
        };
        // Boxed, so that each of many waiting creates doesn't carry room for the other goals.
        match self.job.goal {
            Goal::Create => self.create().await?,
            Goal::Refresh => return Box::pin(self.refresh()).await,
            Goal::Adopt => Box::pin(self.adopt()).await?,
            Goal::Update => Box::pin(self.update(earlier)).await?,
            Goal::Delete => Box::pin(self.delete(earlier)).await?,
            Goal::Abandon => {}
        }
        Ok(Found::AsWanted)
    }

    fn settings(&self) -> &'a Settings {
        &self.job.options.settings
    }

    /// The present, in the form that a record stores.
    fn moment(&self) -> Moment {
        self.epoch.moment(self.calls.now())
    }
}

impl<R: Resource> Drop for Run<'_, R> {
    fn drop(&mut self) {
        self.hear_handlers();
    }
}
