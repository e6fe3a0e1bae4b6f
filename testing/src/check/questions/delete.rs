//! Questions about an object that has been deleted.

use crudline::{Handler, Record, Resource};

use crate::check::fault::Stage;
use crate::check::host::Owner;
use crate::check::ledger::Role;
use crate::check::note::Note;
use crate::check::problem;
use crate::check::session::{Session, Stop};

impl<R: Resource> Session<'_, R> {
    /// Returns the record of an object that has since been deleted, as if by someone else.
    async fn stale_owner(&self) -> Result<Owner<R>, Stop> {
        let mark = self.mark();
        let mut owner = self.created().await?;
        for stage in self.updates() {
            self.stage_to(&mut owner, stage).await?;
        }
        let mut stale = Owner::new(Role::Host, owner.spec);
        // With no time of creation in the record, its absence is believed at once.
        stale.record = (owner.id().cloned().zip(owner.state().cloned()))
            .map(|(id, state)| Record::new(id).with_state(state));
        self.stage_to(&mut owner, Stage::Delete).await?;
        self.rewind(mark);
        self.remark(format!("{} is created, and then deleted", stale.name()));
        Ok(stale)
    }

    pub(super) async fn can_what_is_gone_be_deleted(&self) -> Result<(), Stop> {
        let mut stale = self.stale_owner().await?;
        self.remark("a host that still has its record deletes it");
        self.begin_stage(&mut stale, Stage::Delete).await?;
        let Err(failure) = self.pursue(&mut stale).await? else {
            return Ok(());
        };
        let is_refused = (self.calls().iter())
            .any(|call| call.handler == Handler::Delete && call.reply.is_error());
        Err(match is_refused {
            true => problem::not_repeatable(Handler::Delete).into(),
            false => self.diagnose(&failure, &stale, None).await,
        })
    }

    pub(super) async fn is_a_namesake_left_alone(&self) -> Result<(), Stop> {
        let stale = self.stale_owner().await?;
        if self.learnt.deleted_objects_linger {
            return Ok(());
        }
        let mark = self.mark();
        let mut namesake = Owner::new(Role::Host, 0);
        if self.check.vary.is_none() {
            self.stage_to(&mut namesake, Stage::Create).await?;
        } else if !self.can_create(&mut namesake).await? {
            // The API reserves the name, so there can be no namesake.
            return Ok(());
        }
        for stage in self.updates() {
            self.stage_to(&mut namesake, stage).await?;
        }
        self.rewind(mark);
        let name = namesake.name();
        let states = stale.state().zip(namesake.state());
        let Some((old, new)) = states.filter(|_| name == stale.name()) else {
            return Ok(());
        };
        match (self.uid(old)?, self.uid(new)?) {
            (Some(old), Some(new)) if old != new => Ok(()),
            // Where the states are equal, no `uid` could do better.
            (Some(uid), Some(_)) if uid == name || R::states_equal(old, new) == Some(false) => {
                self.remark(format!("a stranger creates another {name}"));
                self.remark(format!("`uid` gives {uid:?} for both"));
                Err(problem::uid_is_shared().into())
            }
            _ if self.is_keyless() => Ok(()),
            _ => Err(Stop::Note(Note::Namesakes)),
        }
    }
}
