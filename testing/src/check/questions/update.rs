//! Questions about `update` and `settled`.

use crudline::{Handler, Op, Resource};

use crate::check::fault::Stage;
use crate::check::host::Owner;
use crate::check::ledger::Role;
use crate::check::note::Note;
use crate::check::problem;
use crate::check::session::{Session, Stop};

impl<R: Resource> Session<'_, R> {
    pub(super) async fn can_update_change_nothing(&self) -> Result<(), Stop> {
        let mut owner = self.created().await?;
        self.remark("a host that can't be sure of its spec, as after an import, sends it");
        let outcome = self.stage_to(&mut owner, Stage::Update(0)).await;
        let is_refused = (self.calls().iter())
            .any(|call| call.handler == Handler::Update && call.reply.is_error());
        match outcome {
            Err(Stop::Problem(_)) if is_refused => Err(problem::refuses_no_change().into()),
            outcome => outcome,
        }
    }

    /// `settled` held before an update. That is right if no read shows the difference, as with a
    /// password, and wrong if the state follows the spec.
    pub(super) async fn does_settled_tell_specs_apart(&mut self) -> Result<(), Stop> {
        for spec in self.learnt.settled_early.clone() {
            let mut owner = self.created().await?;
            for stage in self.updates().take(spec - 1) {
                self.stage_to(&mut owner, stage).await?;
            }
            let (mark, name) = (self.mark(), owner.name());
            let follows = self.does_state_follow(&mut owner, spec).await?;
            let never_tells = self.learnt.settled_early.len() == self.updates().count();
            if follows.unwrap_or(never_tells) {
                self.rewind(mark);
                let (old, new) = (self.spec_name(spec - 1), self.spec_name(spec));
                self.remark(format!("settled({new}, its state) -> true"));
                if follows.is_some() {
                    self.remark(format!("{name} is updated to {new}, and its state changes"));
                }
                return Err(problem::settled_is_blind(&old, &new, follows.is_some()).into());
            }
            self.note(Note::SpecsLookAlike(spec));
            self.clean_up(|maker| maker.role == Role::Host).await;
            self.vary_specs()?;
        }
        Ok(())
    }

    /// Whether the update to this spec changes the state in more than a counter or a time. `None`
    /// if states can't be compared.
    async fn does_state_follow(
        &self,
        owner: &mut Owner<R>,
        spec: usize,
    ) -> Result<Option<bool>, Stop> {
        let Some(old) = self.bare_state(owner).await? else {
            return Ok(Some(false));
        };
        if R::states_equal(&old, &old).is_none() {
            return Ok(None);
        }
        self.stage_to(owner, Stage::Update(spec)).await?;
        let has_changed = async || Ok(!self.shows(owner, &old).await?);
        let patience = self.patience(Op::Update);
        let new = match self.eventually(patience, has_changed).await? {
            true => self.bare_state(owner).await?,
            false => None,
        };
        let Some(new) = new else {
            return Ok(Some(false));
        };
        self.begin_stage(owner, Stage::Update(spec)).await?;
        drop(self.pursue(owner).await?);
        if !self.shows(owner, &new).await? {
            return Ok(Some(false));
        }
        // The API may refuse to go back, as when a disk can only grow.
        self.begin_stage(owner, Stage::Update(spec - 1)).await?;
        let is_refused = self.pursue(owner).await?.is_err();
        let is_back = async || self.shows(owner, &old).await;
        Ok(Some(
            is_refused || self.eventually(patience, is_back).await?,
        ))
    }
}
