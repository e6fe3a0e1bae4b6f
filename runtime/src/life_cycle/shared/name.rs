//! Where the spec chooses the ID, a create or rename first sees that it is free.

use crate::failure::Cause;
use crate::life_cycle::primitives::Seen;
use crate::life_cycle::primitives::call::ReadName;
use crate::life_cycle::{Job, Run};
use crate::{Handler, Op, Phase, Resource, Status};

impl<R: Resource> Job<'_, R> {
    /// A name is free if it only redirects to an object that had it once. An ID that differs in no
    /// more than letter case and punctuation may be the API's spelling of the same name.
    pub fn unless_redirected(&self, name: &R::Id, status: Status<R::State>) -> Status<R::State> {
        let gist = |id: &R::Id| {
            id.to_string()
                .to_lowercase()
                .replace(|c: char| !c.is_alphanumeric(), "")
        };
        let current = match &status {
            Status::Ready(state) | Status::Pending(state) | Status::Failed(state, _)
                if R::CAPABILITIES.has_current_id() =>
            {
                self.resource.current_id(state)
            }
            _ => None,
        };
        match current.is_some_and(|current| gist(&current) != gist(name)) {
            true => Status::Gone,
            false => status,
        }
    }
}

impl<R: Resource> Run<'_, R> {
    pub fn is_renaming(&self) -> bool {
        self.chooses_other_than(self.record.id())
    }

    /// Whether the spec chooses an ID, and it is not this one.
    pub fn chooses_other_than(&self, id: Option<&R::Id>) -> bool {
        (self.chosen_id.as_ref())
            .is_some_and(|chosen| id.is_none_or(|id| id.to_string() != chosen.to_string()))
    }

    /// Makes the chosen ID the record's tentative one, or fails if another object has it.
    pub async fn check_name(&mut self) -> Result<(), Cause> {
        self.calls.phase = Phase::CheckingName;
        self.sightings.forget_reads();
        let mut holder = self.read_holder().await?;
        while holder.is_some() && self.outwait_release_of_name().await? {
            holder = self.read_holder().await?;
        }
        if self.lately_freed_name().is_some() {
            // Reads may still show the name's last owner, which a search must not take for ours.
            self.record.progress.changed = Some(self.moment());
        }
        let is_rename = self.record.id.is_some();
        let own_uid = self.record.progress.uid();
        let may_have_moved = self.record.tentative_id.is_some();
        match holder {
            None => {}
            // It has moved with its parent, or this is another spelling of its ID, or a lagging
            // read of a name that it had.
            Some(seen) if is_rename && own_uid.is_some() && seen.uid.as_deref() == own_uid => {}
            // With no uid, it is taken for ours if an earlier attempt may have moved it there, or if
            // its state is not known to differ. The API then decides.
            Some(Seen {
                uid: None,
                unchanged,
                ..
            }) if is_rename && (may_have_moved || unchanged != Some(false)) => {
                return Ok(());
            }
            Some(_) => {
                self.record.progress.provable = false;
                let name = self.chosen_id.as_ref().map(ToString::to_string);
                return Err(Cause::NameTaken(name.unwrap_or_default().into()));
            }
        }
        self.record.tentative_id = self.chosen_id.clone();
        Ok(())
    }

    /// While a rename is in doubt, reads may miss the object under both of its IDs, so the store
    /// must have both before it is sent.
    pub async fn prepare_rename(&mut self) -> Result<(), Cause> {
        self.check_name().await?;
        self.note_release_sent();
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

    pub fn note_rename_may_land(&mut self) {
        if self.record.tentative_id.is_some() {
            self.record.progress.appeared = Some(self.moment());
        }
    }

    /// Keeps the ID and the state that the reply to an update gives, if any.
    pub fn note_renamed(&mut self, id: Option<R::Id>, seen: Option<Seen<R::State>>) {
        if let Some(id) = id {
            self.follow(id, Handler::Update);
        }
        if let Some(seen) = seen {
            self.keep_state(seen);
        }
    }

    /// Whether a read of the chosen name may show an object that this process has taken it from.
    fn may_be_old_holder(&self, seen: &Seen<R::State>) -> bool {
        let freed = self.lately_freed_name();
        let is_own = seen.uid.is_some() && seen.uid.as_deref() == self.record.progress.uid();
        !is_own
            && freed.is_some_and(|freed| {
                freed.uid.is_none() || freed.uid.as_deref() == seen.uid.as_deref()
            })
    }

    /// On an API that lags, two reads in a row must agree either way, since one may be behind a
    /// delete or a create.
    async fn read_holder(&mut self) -> Result<Option<Seen<R::State>>, Cause> {
        let (follows_send, mut was_taken) = (self.calls.sends > 0, None);
        loop {
            let holder = self.retry(ReadName { follows_send }).await?;
            if holder
                .as_ref()
                .is_some_and(|seen| self.may_be_old_holder(seen))
            {
                was_taken = None;
                self.pause().await?;
                continue;
            }
            let is_taken = holder.is_some();
            if was_taken.replace(is_taken) == Some(is_taken) || !self.settings().has_lag() {
                return Ok(holder);
            }
            match is_taken {
                true => self.pause_to_confirm().await?,
                false => self.pause_if_asked().await?,
            }
        }
    }
}
