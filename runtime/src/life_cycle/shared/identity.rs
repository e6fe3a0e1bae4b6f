//! Which ID is our object's. No update or delete is sent to an ID that may be someone else's.

use crate::calls::ask;
use crate::failure::Cause;
use crate::life_cycle::Run;
use crate::life_cycle::primitives::{Purpose, Reading};
use crate::{EventKind, Handler, Resource};

impl<R: Resource> Run<'_, R> {
    /// Whether the record's ID may no longer be its object's: the API reuses or changes IDs, or it is renamed.
    pub fn is_identity_unsure(&self) -> bool {
        R::CAPABILITIES.has_uid()
            || R::CAPABILITIES.has_current_id()
            || self.record.tentative_id.is_some()
            || self.is_renaming()
    }

    /// Reads until the record's ID is seen to be our object's.
    pub async fn check_identity(&mut self) -> Result<Reading, Cause> {
        self.await_sight(Purpose::BeforeWrite).await
    }

    /// If an earlier run's rename has landed, another object may have the old ID by now, and a read
    /// that lags would still show ours there. Waits until reads are sure to show where it is.
    pub async fn outwait_rename_in_doubt(&mut self) -> Result<(), Cause> {
        while self.record.tentative_id.is_some()
            && self.calls.last_began < self.absence_credible_at()
        {
            self.pause_at_most(self.absence_credible_at()).await?;
            self.check_identity().await?;
        }
        Ok(())
    }

    /// An earlier rename, to a name that is no longer wanted, may still land. Waits until it can't.
    pub async fn outwait_earlier_rename(&mut self) -> Result<(), Cause> {
        let tentative = self.record.tentative_id();
        let is_wanted = self.chosen_id.is_some() && !self.chooses_other_than(tentative);
        if tentative.is_some() && !is_wanted {
            self.outwait_rename_in_doubt().await?;
            if self.record.tentative_id.take().is_some() {
                self.mark_changed();
            }
        }
        Ok(())
    }

    /// The object has this ID from now on.
    pub fn follow(&mut self, id: R::Id, by: Handler) {
        if self
            .record
            .id()
            .is_some_and(|old| old.to_string() == id.to_string())
        {
            return;
        }
        let (now, progress) = (Some(self.moment()), &mut self.record.progress);
        (progress.appeared, progress.changed) = (now, now);
        if by != Handler::Read {
            // The API gave this ID, so the object is ours. A rename may have rebuilt it, so its uid
            // is learnt again.
            self.sightings.uid_before_rename = progress.uid.take();
        }
        self.sightings.forget_reads();
        self.take_id(id);
        self.calls.emit(EventKind::Identified { by });
    }

    /// The record becomes the ID's holder, in place of any that it had.
    pub fn take_id(&mut self, id: R::Id) {
        self.give_up_id();
        self.holders()
            .take(self.holders().hash(&id), self.record.key(), self.moment());
        self.set_id(id);
    }

    pub fn give_up_id(&mut self) {
        if let Some(id) = self.id_hash() {
            self.holders()
                .give_up(id, &self.record.progress, self.moment());
        }
    }

    /// The ID that the spec chooses, if the object may have moved there with its parent, and its
    /// uid would prove that.
    pub fn possible_new_id(&self) -> Option<R::Id> {
        let spec = self
            .job
            .spec
            .filter(|_| self.record.progress.uid.is_some())?;
        let chosen = ask(Handler::Id, || self.job.resource.id(spec)).ok()??;
        let mut known = self
            .record
            .id()
            .into_iter()
            .chain(self.record.tentative_id());
        known
            .all(|id| id.to_string() != chosen.to_string())
            .then_some(chosen)
    }

    pub fn set_id(&mut self, id: R::Id) {
        (self.record.id, self.record.tentative_id) = (Some(id), None);
        self.mark_changed();
        self.calls.set_id(self.record.id());
    }
}
