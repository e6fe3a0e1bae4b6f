//! An ID has one holder in a process. [`crate::holders`] keeps track of which.

use crate::calls::Limit;
use crate::failure::Cause;
use crate::holders::{Endings, Freed, Holders, IdHash};
use crate::life_cycle::{Goal, Run};
use crate::{Op, Resource};

impl<'a, R: Resource> Run<'a, R> {
    pub fn holders(&self) -> &'a Holders {
        &self.job.options.holders
    }

    pub fn id_hash(&self) -> Option<IdHash> {
        self.record.id().map(|id| self.holders().hash(id))
    }

    fn chosen_hash(&self) -> Option<IdHash> {
        self.chosen_id.as_ref().map(|id| self.holders().hash(id))
    }

    /// Whether this operation is to take the record's ID away from its object.
    pub fn frees_id(&self) -> bool {
        let renames = self.job.goal == Goal::Update && self.is_renaming();
        self.record.id.is_some() && (self.job.goal == Goal::Delete || renames)
    }

    /// Lets creates know that they can wait for the ID, if this operation is to free it.
    pub fn begin_release(&mut self) {
        let has_begun = self
            .locks
            .as_ref()
            .is_some_and(|locks| locks.releasing.is_some());
        if let Some(id) = self.id_hash().filter(|_| self.frees_id() && !has_begun) {
            // A create that runs at the same time may ask about this ID until its own deadline.
            let settings = self.settings();
            let remember_for = settings.deadline(Op::Create).max(settings.consistency);
            let releasing = self.holders().begin_release(id, remember_for.duration());
            self.locks.get_or_insert_default().releasing = Some(releasing);
        }
    }

    /// The delete or rename is about to be sent, or has been by an earlier run.
    pub fn note_release_sent(&mut self) {
        self.begin_release();
        if let Some(releasing) = self
            .locks
            .as_mut()
            .and_then(|locks| locks.releasing.as_mut())
        {
            releasing.note_send(self.record.progress.uid());
        }
    }

    /// Ends a delete whose ID this process has since given to another record's object, as
    /// `create_before_destroy` does with a grant. Its own object is then gone already.
    pub fn refuse_passed_on_id(&self) -> Result<(), Cause> {
        // A record that has never seen or made its object may refer to the new one, so its delete
        // goes ahead.
        let progress = &self.record.progress;
        let has_history = progress.sighted || progress.created.is_some();
        let has_passed_on = |id| self.holders().has_passed_on(id, progress, self.moment());
        match has_history && self.id_hash().is_some_and(has_passed_on) {
            true => Err(Cause::Gone),
            false => Ok(()),
        }
    }

    /// If another operation is to free the chosen name, waits for it, and returns true.
    pub async fn outwait_release_of_name(&mut self) -> Result<bool, Cause> {
        self.outwait_release_of(self.chosen_hash()).await
    }

    /// The same for any ID.
    pub async fn outwait_release_of(&mut self, id: Option<IdHash>) -> Result<bool, Cause> {
        if !self.will_be_freed(id) {
            return Ok(false);
        }
        // That operation needs the name's lock, and maybe the parent's.
        let keys = self.locks.as_mut().map(|locks| locks.let_go());
        while self.will_be_freed(id) {
            self.pause().await?;
        }
        self.take_locks(keys.unwrap_or_default()).await?;
        Ok(true)
    }

    fn will_be_freed(&self, id: Option<IdHash>) -> bool {
        let own = self
            .locks
            .as_ref()
            .and_then(|locks| locks.releasing.as_ref());
        id.is_some_and(|id| self.holders().will_be_freed(id, own))
    }

    /// This process's last delete or rename that freed the chosen name, if it was so recent that
    /// the last read may still show the old object.
    pub fn lately_freed_name(&self) -> Option<Freed> {
        self.lately_freed(self.chosen_hash()?)
    }

    /// Whether this uid is of the object that had a new or renamed object's ID until a moment ago.
    pub fn is_predecessor(&self, uid: &str) -> bool {
        let is_new = self.calls.last_began < self.absence_credible_at();
        // Another process may have freed the name, so only time can show that a rename has rebuilt
        // the object.
        let own = self.sightings.uid_before_rename.as_deref();
        let can_wait = self.calls.last_began < self.calls.budget.last_call_at;
        if is_new && can_wait && own.is_some_and(|own| own != uid) {
            return true;
        }
        let freed = self
            .id_hash()
            .filter(|_| is_new)
            .and_then(|id| self.lately_freed(id));
        freed.is_some_and(|freed| freed.uid.as_deref() == Some(uid))
    }

    pub fn lately_freed(&self, id: IdHash) -> Option<Freed> {
        let began = self.calls.instant(self.calls.last_began);
        let freed = self.holders().last_freed(id);
        freed.filter(|freed| began < freed.at + self.settings().consistency())
    }

    /// Where the client doesn't choose IDs, no lock keeps a create from a delete of the ID that it
    /// turns out to get. Returns whether one has overlapped it.
    pub fn may_have_been_deleted(&self, since: Endings) -> bool {
        self.chosen_id.is_none()
            && self.holders().has_releases()
            && self
                .id_hash()
                .is_some_and(|id| self.holders().was_released_since(id, since))
    }

    /// Waits until that delete has ended, and reads would show what it has done.
    pub async fn outwait_overlapping_delete(&mut self) -> Result<(), Cause> {
        while self
            .id_hash()
            .is_some_and(|id| self.holders().is_release_sent(id))
        {
            self.pause().await?;
        }
        let shows_by = self.end_of_lag().min(self.calls.budget.last_call_at);
        self.pause_until(shows_by, Limit::Deadline).await
    }
}
