//! Changing an object, until it is ready and matches the spec.

use super::Run;
use super::beginning::Earlier;
use super::primitives::call::{Receipt, Update, UpdateReply};
use super::primitives::{Purpose, Reading};
use super::shared::{Settling, Wait};
use crate::calls::{Limit, Setback};
use crate::duration::Nanos;
use crate::failure::Cause;
use crate::{Class, Condition, Handler, Op, Phase, Resource};

/// When an attempt at this update last ended that may have taken effect, if any has.
type LandedAt = Option<Nanos>;

impl<R: Resource> Run<'_, R> {
    pub(super) async fn update(&mut self, earlier: Earlier) -> Result<(), Cause> {
        self.identify().await?;
        let landed_at = (earlier != Earlier::Nothing).then_some(Nanos::ZERO);
        if matches!(earlier, Earlier::Accepted | Earlier::AcceptedButFailed) {
            let wait = Wait {
                stops_if_idle: earlier == Earlier::AcceptedButFailed,
                // The record no longer says how the object was before its update was accepted.
                ..self.wait_after_update(true)
            };
            if self.await_effect(wait).await? == Settling::Settled {
                return self.complete().await;
            }
            self.record.progress.withdraw_acceptance(Op::Update);
        } else {
            self.outwait_earlier_work().await?;
            if self.is_identity_unsure() {
                self.check_before_update(landed_at).await?;
            }
        }
        if let Some(wait) = self.send_update(landed_at).await? {
            self.await_effect(wait).await?;
        }
        self.complete().await
    }

    /// Sends the update until the API takes it. Gives `None` if it is known to be done.
    async fn send_update(&mut self, mut landed_at: LandedAt) -> Result<Option<Wait>, Cause> {
        loop {
            self.outwait_earlier_rename().await?;
            if self.is_renaming() {
                self.prepare_rename().await?;
            }
            self.calls.phase = Phase::Sending;
            let setback = match self.attempt(Update, Limit::Deadline).await? {
                Ok(reply) => return Ok(self.accept_update(reply)),
                Err(setback) => setback,
            };
            let (class, may_be_done) = (setback.class(), self.may_be_done_already(landed_at));
            self.note_setback_of_update(&setback, &mut landed_at);
            let met_conflict = class == Class::Conflict && may_be_done;
            let due = match self.calls.retry_due(setback) {
                // A conflict with an object that is idle and as wanted means "nothing to change".
                Ok(_) if met_conflict && self.sightings.last == Some(Reading::Ready) => {
                    return Ok(Some(self.note_update_accepted(None)));
                }
                Ok(due) => due,
                // Only `read` can tell where the object is now.
                Err(cause) if class.is_not_found() && self.may_have_been_renamed(landed_at) => {
                    self.retry_after_not_found(cause)
                }
                Err(cause) if class == Class::Fatal && may_be_done => {
                    return self.verify_refused_update(cause).await.map(|()| None);
                }
                Err(cause) => {
                    self.record.progress.provable = false;
                    return Err(cause);
                }
            };
            let checks = met_conflict || self.is_identity_unsure();
            if checks {
                self.calls.phase = Phase::Reading;
            }
            self.pause_until(due, Limit::Deadline).await?;
            if checks {
                self.check_before_update(landed_at).await?;
            }
        }
    }

    async fn check_before_update(&mut self, landed_at: LandedAt) -> Result<(), Cause> {
        if self.check_identity().await? == Reading::Ready && landed_at.is_none() {
            // It matches before anything is sent, so a later match proves nothing.
            self.record.progress.provable = false;
        }
        Ok(())
    }

    /// While a rename is in doubt, reads may miss the object under both of its IDs, so the store
    /// must have both before it is sent.
    async fn prepare_rename(&mut self) -> Result<(), Cause> {
        self.check_name().await?;
        if self.record.tentative_id.is_none() {
            return Ok(());
        }
        if self.record.progress.is_running(Op::Update) {
            // It has been waited for, and the ID that it gives is about to be out of date.
            self.record.progress.end_operation();
        }
        self.note_rename_may_land();
        self.save().await
    }

    fn note_rename_may_land(&mut self) {
        if self.record.tentative_id.is_some() {
            self.record.progress.appeared = Some(self.moment());
        }
    }

    fn note_setback_of_update(&mut self, setback: &Setback, landed_at: &mut LandedAt) {
        if matches!(setback.class(), Class::Ambiguous | Class::Unclassified) {
            *landed_at = Some(self.calls.now());
            self.note_rename_may_land();
        }
    }

    fn accept_update(&mut self, reply: UpdateReply<R::Id, R::State>) -> Option<Wait> {
        match reply {
            UpdateReply::Accepted(Receipt {
                id,
                operation,
                seen,
            }) => {
                if let Some(id) = id {
                    self.follow(id, Handler::Update);
                }
                if let Some(seen) = seen {
                    self.keep_state(seen);
                }
                Some(self.note_update_accepted(operation))
            }
            UpdateReply::Done(seen) => {
                let record = &*self.record;
                let is_all =
                    seen.settled && !record.progress.is_creating() && record.tentative_id.is_none();
                self.keep_state(seen);
                if is_all {
                    self.record.condition = Some(Condition::Ready);
                    return None;
                }
                Some(Wait {
                    ready_counts_from: Nanos::ZERO,
                    ..self.note_update_accepted(None)
                })
            }
        }
    }

    fn note_update_accepted(&mut self, operation: Option<crate::Operation>) -> Wait {
        self.record.progress.accept(Op::Update, operation);
        self.calls.waiting_since = self.calls.now();
        self.note_rename_may_land();
        self.wait_after_update(self.sightings.earlier_work_failed)
    }

    /// `may_have_failed` says that the object may have been failing, whatever the record says.
    fn wait_after_update(&self, may_have_failed: bool) -> Wait {
        let was_ready = !may_have_failed && self.record.condition == Some(Condition::Ready);
        Wait {
            // Reads may still show the failure that the update is repairing.
            failure_counts_from: match was_ready {
                true => Nanos::ZERO,
                false => self.calls.now() + self.settings().consistency,
            },
            // If it looked settled beforehand, as with a new password, the work may start late.
            ready_counts_from: match self.record.progress.provable {
                true => Nanos::ZERO,
                false => self.end_of_lag(),
            },
            stops_if_idle: false,
        }
    }

    /// Whether an earlier attempt at this update may have worked, and a read would prove it.
    fn may_be_done_already(&self, landed_at: LandedAt) -> bool {
        let progress = &self.record.progress;
        landed_at.is_some() && progress.provable && !progress.state_may_lag
    }

    /// Whether an earlier attempt may have renamed the object, and reads may have yet to show it.
    fn may_have_been_renamed(&self, landed_at: LandedAt) -> bool {
        let lag = self.settings().consistency;
        self.record.tentative_id.is_some()
            && landed_at.is_some_and(|landed_at| self.calls.last_began < landed_at + lag)
    }

    /// A resend was refused. That is no failure if reads show that an earlier attempt has worked.
    async fn verify_refused_update(&mut self, refusal: Cause) -> Result<(), Cause> {
        if refusal.is(Class::Unauthenticated, Handler::Update) {
            self.record.progress.provable = false;
            return Err(refusal);
        }
        match self.comes_to_match().await {
            Ok(true) => {
                self.calls.set_aside(refusal);
                self.record.progress.accept(Op::Update, None);
                Ok(())
            }
            Ok(false) => Err(refusal),
            Err(later) => Err(self.first_cause(refusal, later)),
        }
    }

    async fn comes_to_match(&mut self) -> Result<bool, Cause> {
        let shows_by = self.calls.now() + self.settings().consistency;
        self.sightings.forget_reads();
        loop {
            match self.read(Purpose::Explain).await? {
                Reading::Ready if self.is_confirmed() => return Ok(true),
                Reading::Ready | Reading::Pending => self.pause().await?,
                Reading::Missing => {
                    self.sightings.forget_reads();
                    return Ok(false);
                }
                _ if self.calls.last_began < shows_by => self.pause_at_most(shows_by).await?,
                _ => {
                    self.record.progress.provable = false;
                    return Ok(false);
                }
            }
        }
    }
}
