//! One call that does whatever is needed.

use std::convert::Infallible;
use std::fmt;
use std::ops::ControlFlow;

use super::Runner;
use crate::life_cycle::{Goal, GoalSequence, Start};
use crate::record::Stored;
use crate::{Failure, Op, Record, Resource, Store};

/// What [`Runner::converge`] is to bring about.
///
/// ```
/// use crudline::Wanted;
///
/// let wanted = Wanted::Present { spec: &3, revision: "7" };
/// let unwanted = Wanted::Absent { spec: Some(&3) };
/// ```
pub enum Wanted<'a, Spec: ?Sized> {
    /// The object exists, is ready, and has been sent this spec.
    Present {
        /// What the object should be like.
        spec: &'a Spec,
        /// Any text that changes whenever the spec does, such as a counter. It shows an edit that
        /// `read` can't, such as a new password. It is stored, so don't make it from a secret.
        revision: &'a str,
    },
    /// The object does not exist.
    Absent {
        /// The last spec, if you have it. `delete` and `find` may ask for it, and an idempotent
        /// create in doubt is sent again with it, to learn which object to delete.
        spec: Option<&'a Spec>,
    },
}

// A derive would ask the spec to be `Copy` too.
impl<Spec: ?Sized> Copy for Wanted<'_, Spec> {}

impl<Spec: ?Sized> Clone for Wanted<'_, Spec> {
    fn clone(&self) -> Self {
        *self
    }
}

/// What a call of [`Runner::converge`] did. Work that an earlier call began counts for the call
/// that finishes it.
///
/// ```
/// assert_eq!(crudline::Converged::Recreated.to_string(), "recreated");
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Converged {
    /// The object was as wanted already, or had no record and is not wanted.
    Unchanged,
    /// It made the object.
    Created,
    /// The recorded object was gone, so it made another. Whatever the old one held is lost.
    Recreated,
    /// It changed the object, to apply an edit or to correct drift.
    Updated,
    /// The object is gone, and so is its record.
    Deleted,
}

impl Converged {
    /// What has been done in all, once this goal has been reached too.
    fn and(self, goal: Goal, had_finished_object: bool) -> Self {
        match (self, goal) {
            (_, Goal::Delete) => Self::Deleted,
            (_, Goal::Create) if had_finished_object => Self::Recreated,
            // An update can be what completes a create.
            (_, Goal::Create | Goal::Update) if !had_finished_object => Self::Created,
            (Self::Unchanged, Goal::Update) => Self::Updated,
            _ => self,
        }
    }
}

impl fmt::Display for Converged {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Unchanged => "unchanged",
            Self::Created => "created",
            Self::Recreated => "recreated",
            Self::Updated => "updated",
            Self::Deleted => "deleted",
        })
    }
}

impl<R: Resource, S: Store<R::Id, R::State>> Runner<R, S> {
    /// Does whatever takes the object from its record, or from none, to what is wanted: create,
    /// carry on, read, update or delete. It says what it did, and leaves `None` once there is no object.
    ///
    /// An operation that was interrupted, by a cancel or a crash, keeps its deadline. One that has
    /// failed gets a new one. An object that has failed is reported, and never replaced.
    ///
    /// # Errors
    ///
    /// As for the operation that failed. Keep the record. If [`Failure::is_retryable`], call again,
    /// no sooner than [`Failure::retry_after`].
    ///
    /// # Examples
    ///
    /// ```
    /// use crudline::{Converged, Failure, Record, Resource, Runner, Wanted};
    ///
    /// async fn reconcile<R: Resource>(
    ///     runner: &Runner<R>,
    ///     spec: &R::Spec,
    ///     generation: u64,
    ///     record: &mut Option<Record<R::Id, R::State>>,
    /// ) -> Result<Converged, Failure> {
    ///     runner.converge(Wanted::Present { spec, revision: &generation.to_string() }, record).await
    /// }
    /// ```
    pub async fn converge(
        &self,
        wanted: Wanted<'_, R::Spec>,
        slot: &mut Option<Record<R::Id, R::State>>,
    ) -> Result<Converged, Failure> {
        let no_veto = None::<fn(Op, Option<&Record<R::Id, R::State>>) -> ControlFlow<Infallible>>;
        let ControlFlow::Continue(done) = self.run_goals(wanted, slot, no_veto).await?;
        Ok(done)
    }

    async fn run_goals<Reason>(
        &self,
        wanted: Wanted<'_, R::Spec>,
        slot: &mut Option<Record<R::Id, R::State>>,
        mut veto: Option<impl FnMut(Op, Option<&Record<R::Id, R::State>>) -> ControlFlow<Reason>>,
    ) -> Result<ControlFlow<Reason, Converged>, Failure> {
        let (spec, revision) = match wanted {
            Wanted::Present { spec, revision } => (Some(spec), Some(revision)),
            Wanted::Absent { spec } => (spec, None),
        };
        let mut goals = GoalSequence::new(revision, R::CAPABILITIES);
        let mut next = goals.first(slot.as_ref());
        let mut has_read = false;
        let mut done = Converged::Unchanged;
        let had_finished_object = slot.as_ref().is_some_and(|it| !it.progress().is_creating());
        while let Some(goal) = next {
            if let Some(veto) = veto.as_mut().filter(|_| goal != Goal::Refresh) {
                if let Some(record) = slot.as_mut().filter(|_| goal == Goal::Update && !has_read) {
                    self.run(Goal::Refresh, Start::Anew, spec, record).await?;
                    has_read = true;
                    next = goals.first(Some(record));
                    continue;
                }
                let only_forgets = slot.as_ref().is_some_and(Record::is_gone);
                if !only_forgets && let ControlFlow::Break(reason) = veto(goal.op(), slot.as_ref())
                {
                    return Ok(ControlFlow::Break(reason));
                }
            }
            let record = slot.get_or_insert_with(Record::unsent);
            let outcome = self
                .run(goal, Start::Converge { revision }, spec, record)
                .await;
            has_read = true;
            // A record that the store still has is kept, so that the next call removes it.
            let is_stored = self.store.is_some() && record.stored == Stored::Behind;
            if (record.is_gone() && !is_stored) || (revision.is_none() && outcome.is_ok()) {
                *slot = None;
            }
            if outcome.is_ok() {
                done = done.and(goal, had_finished_object);
            }
            next = goals.after(goal, outcome, slot.as_ref())?;
        }
        Ok(ControlFlow::Continue(done))
    }
}

/// As [`Runner::converge`], but asks `veto` before each create, update or delete, whether it is
/// new or carried on. Before an update, the record has just been read. A `Break` ends the call
/// before that operation sends or stores anything.
///
/// # Errors
///
/// As for `converge`.
///
/// # Examples
///
/// ```
/// use crudline::{Failure, Op, Record, Resource, Runner, Wanted, host};
/// use std::ops::ControlFlow;
///
/// async fn never_shrink<R: Resource<Spec = u32, State = u32>>(
///     runner: &Runner<R>,
///     size: u32,
///     record: &mut Option<Record<R::Id, u32>>,
/// ) -> Result<ControlFlow<&'static str>, Failure> {
///     let wanted = Wanted::Present { spec: &size, revision: &size.to_string() };
///     host::converge_with_veto(runner, wanted, record, |op, record| {
///         match (op, record.and_then(Record::state)) {
///             (Op::Update, Some(&now)) if size < now => ControlFlow::Break("a disk can't shrink"),
///             _ => ControlFlow::Continue(()),
///         }
///     })
///     .await
/// }
/// ```
pub async fn converge_with_veto<R: Resource, S: Store<R::Id, R::State>, Reason>(
    runner: &Runner<R, S>,
    wanted: Wanted<'_, R::Spec>,
    slot: &mut Option<Record<R::Id, R::State>>,
    veto: impl FnMut(Op, Option<&Record<R::Id, R::State>>) -> ControlFlow<Reason>,
) -> Result<ControlFlow<Reason>, Failure> {
    let flow = runner.run_goals(wanted, slot, Some(veto)).await?;
    Ok(flow.map_continue(drop))
}
