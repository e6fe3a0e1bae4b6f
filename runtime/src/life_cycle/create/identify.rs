//! From a request key to an ID: send the create or, if one may have been sent, search first.

use super::Doubt;
use super::in_flight::InFlight;
use super::search::Search;
use super::send::SendOutcome;
use crate::calls::Limit;
use crate::cx::has_blocking_call;
use crate::failure::Cause;
use crate::life_cycle::primitives::call::OperationReply;
use crate::life_cycle::{Goal, Run};
use crate::record::Creation;
use crate::{EventKind, Handler, OperationStatus, Phase, Resource};

/// How [`identify`](Run::identify) has ended.
pub enum Identity<'a, R: Resource> {
    Known,
    /// A search found the object before its create had replied.
    KnownWhileInFlight(Box<InFlight<'a, R>>),
    /// The create's operation has yet to give the ID. Only a refresh stops here.
    OperationRunning,
}

/// What polling a create's operation for the ID has come to.
enum Awaited {
    Id,
    StillRunning,
    /// It is over, and gave none. With a cause, the create is not to be sent again.
    NoId(Option<Cause>),
}

impl<'a, R: Resource> Run<'a, R> {
    /// Gives the record its ID, if it has none. An update, delete or refresh does so too, but it
    /// only searches: see [`may_send`](Self::may_send).
    pub async fn identify(&mut self) -> Result<Identity<'a, R>, Cause> {
        if self.record.id.is_some() {
            if self.job.goal == Goal::Create && self.record.progress.is_in_doubt() {
                // The host has found the object. It is this create's, and not an adopted one.
                let now = self.moment();
                self.record.progress.created.get_or_insert(now);
            }
            return Ok(Identity::Known);
        }
        match self.send_or_search().await {
            Err(cause) if cause.is_lack_of_time() => Box::pin(self.search_in_grace(cause)).await,
            outcome => outcome,
        }
    }

    async fn send_or_search(&mut self) -> Result<Identity<'a, R>, Cause> {
        self.recall_name();
        if self.doubt != Doubt::Nothing && has_blocking_call(self.record.key()) {
            // An earlier run's create has yet to end.
            Box::pin(self.outwait_blocking_call()).await?;
            self.open_doubt();
        }
        // Even if a resend is safe, an earlier run's object is better found than asked for again.
        let mut search_first = true;
        loop {
            if self.record.operation().is_some() {
                match Box::pin(self.await_id()).await? {
                    Awaited::Id => return Ok(Identity::Known),
                    Awaited::StillRunning => return Ok(Identity::OperationRunning),
                    Awaited::NoId(Some(cause)) => {
                        return Box::pin(self.search_after_failure(cause)).await;
                    }
                    Awaited::NoId(None) => search_first = true,
                }
            }
            if self.is_worth_searching() && (search_first || !self.may_send()) {
                let is_found = Box::pin(self.search(Search::BeforeResend)).await?;
                if is_found {
                    return Ok(Identity::Known);
                }
            }
            if !self.may_send() {
                self.calls.budget.check(Limit::Deadline)?;
                return Err(Cause::Unresolved);
            }
            if self.has_unchecked_unique_name() {
                Box::pin(self.check_unique_name()).await?;
            } else if self.has_unchecked_name() {
                Box::pin(self.check_name()).await?;
            }
            search_first = match self.send_create().await? {
                SendOutcome::Identified => return Ok(Identity::Known),
                SendOutcome::Overtaken(create) => {
                    return Ok(Identity::KnownWhileInFlight(create));
                }
                SendOutcome::Failed(cause) => {
                    return Box::pin(self.search_after_failure(cause)).await;
                }
                SendOutcome::NoIdYet { search_first } => search_first,
            };
        }
    }

    /// If the API refused the create, an object that it left gets into the record, but the create
    /// still fails. After any other error, finding the object is success.
    async fn search_after_failure(&mut self, cause: Cause) -> Result<Identity<'a, R>, Cause> {
        if !self.is_worth_searching() {
            return Err(cause);
        }
        let fails_even_if_found = self.doubt == Doubt::Leftover
            && self.job.goal == Goal::Create
            && !matches!(cause, Cause::Gone);
        let failed_in = self.calls.phase;
        let cause = match self.search(Search::UntilSure).await {
            Ok(true) if !fails_even_if_found => return Ok(Identity::Known),
            Ok(_) => cause,
            Err(later) => self.first_cause(cause, later),
        };
        self.calls.phase = failed_in;
        Err(cause)
    }

    /// Out of time, nothing is sent again, but the object of a create in doubt may yet be found.
    async fn search_in_grace(&mut self, cause: Cause) -> Result<Identity<'a, R>, Cause> {
        let budget = &self.calls.budget;
        let has_grace = budget.check(Limit::Grace).is_ok() && !budget.has_expired_unattended();
        let searches = has_grace && self.is_worth_searching() && self.record.operation().is_none();
        match searches && self.search(Search::UntilSure).await? {
            true => Ok(Identity::Known),
            false => Err(cause),
        }
    }

    /// Sets the name that an earlier attempt may have given its object.
    fn recall_name(&mut self) {
        match self.doubt {
            _ if self.record.operation().is_some() => {}
            // The name was free once, but that may be long ago.
            Doubt::Nothing => {
                (self.record.tentative_id, self.record.progress.unique_name) = (None, None)
            }
            // A host that kept no tentative ID has only the spec to go by.
            _ if self.record.tentative_id.is_none() => {
                self.record.tentative_id = self.chosen_id.clone()
            }
            _ => {}
        }
    }

    /// The create gave only an operation, which is polled for the ID.
    async fn await_id(&mut self) -> Result<Awaited, Cause> {
        if self.job.goal == Goal::Create {
            // Only the operation leads to the object, so store it before polling. Otherwise a crash
            // would lose the object.
            self.save().await?;
        }
        self.calls.phase = Phase::AwaitingOperation;
        self.pause_if_asked().await?;
        let cause = loop {
            match self.poll_operation(Limit::Deadline).await? {
                OperationReply::Known(status, Some(id)) => {
                    self.learn_id(id, Handler::Operation);
                    if self.job.goal == Goal::Create {
                        self.calls.waiting_since = self.calls.now();
                        self.note_own_operation(status)?;
                    }
                    return Ok(Awaited::Id);
                }
                OperationReply::Known(OperationStatus::Running, None) => {
                    if self.job.goal == Goal::Refresh {
                        return Ok(Awaited::StillRunning);
                    }
                }
                OperationReply::Known(OperationStatus::Done, None) => {
                    break Some(Cause::Unresolved);
                }
                OperationReply::Known(
                    OperationStatus::Failed(reason) | OperationStatus::Retry(reason),
                    None,
                ) => {
                    break Some(Cause::OperationFailed(reason.into()));
                }
                OperationReply::Unknown { proven } => {
                    if self.has_operation_expired(proven) {
                        break None;
                    }
                }
            }
            self.pause().await?;
        };
        Ok(Awaited::NoId(self.note_no_id(cause)))
    }

    /// The create's operation is over, and gave no ID. Returns why the create fails, if it can't
    /// be sent again.
    fn note_no_id(&mut self, cause: Option<Cause>) -> Option<Cause> {
        self.record.progress.running = None;
        self.calls.phase = Phase::Sending;
        self.open_doubt();
        // Another resend would only be answered with the same operation.
        let is_final = self.calls.sends > 0 && self.is_resend_safe();
        let cause = cause.or(match self.can_search() {
            true => is_final.then_some(Cause::Gone),
            false => is_final.then_some(Cause::Unresolved),
        });
        if matches!(cause, Some(Cause::OperationFailed(_) | Cause::Gone)) {
            self.doubt = match self.can_search() {
                true => Doubt::Leftover,
                false => Doubt::Nothing,
            };
        }
        cause
    }

    /// The create's object has this ID.
    pub(super) fn learn_id(&mut self, id: R::Id, by: Handler) {
        let now = Some(self.moment());
        let progress = &mut self.record.progress;
        (progress.created, progress.appeared) = (now, now);
        progress.creation = Some(Creation::Accepted);
        progress.is_reply_lost = match by {
            Handler::Create => self.doubt != Doubt::Nothing && self.doubt != Doubt::RuledOut,
            Handler::Operation => false,
            _ => true,
        };
        self.take_id(id);
        self.calls.emit(EventKind::Identified { by });
    }

    /// The object that the record had is not the create's after all, or no longer exists.
    pub(super) fn forget_id(&mut self, creation: Creation) {
        self.give_up_id();
        let record = &mut *self.record;
        (record.id, record.state, record.condition) = (None, None, None);
        let progress = &mut record.progress;
        (progress.creation, progress.running, progress.uid) = (Some(creation), None, None);
        (progress.created, progress.appeared, progress.sighted) = (None, None, false);
        self.mark_changed();
        self.calls.set_id(self.record.id());
    }
}
