//! A name that is unique beside an ID that the server chooses. `import` turns it into that ID.
//!
//! It settles a lost reply as a chosen ID does: the name was free just before the create, so
//! what has it afterwards is the create's object.

use super::search::Sighting;
use crate::calls::{AttemptError, Fault, Limit, ask};
use crate::failure::Cause;
use crate::life_cycle::primitives::call::{Args, Call, given, usable};
use crate::life_cycle::{Goal, Run};
use crate::{Class, Handler, Phase, Resource};

/// Asks `import` which object has a name.
#[derive(Clone, Copy)]
enum Resolve {
    /// The spec's name, to see that it is free.
    Wanted { follows_send: bool },
    /// The name that a create in doubt was sent with. The spec may have been edited since.
    Sent,
}

impl<R: Resource> Call<R> for Resolve {
    const HANDLER: Handler = Handler::Import;
    type Reply = Option<R::Id>;

    async fn make(self, args: Args<'_, R>) -> Result<Self::Reply, Fault> {
        let Args { job, record, cx } = args;
        let name = given(match self {
            Self::Wanted { .. } => job.spec.and_then(|spec| job.resource.unique_name(spec)),
            Self::Sent => record.progress.unique_name().map(str::to_owned),
        })?;
        Ok(Some(usable(job.resource.import(&name, cx).await?)?))
    }

    fn reply_in(class: Class) -> Option<Self::Reply> {
        (class == Class::NotFound).then_some(None)
    }

    fn ends_back_off(self) -> bool {
        !matches!(self, Self::Wanted { follows_send: true })
    }
}

impl<R: Resource> Run<'_, R> {
    /// A panic in `unique_name` has ended the run at its beginning.
    fn wanted_name(&self) -> Option<String> {
        let is_asked = R::CAPABILITIES.has_unique_name() && self.job.goal == Goal::Create;
        let spec = self.job.spec.filter(|_| is_asked)?;
        ask(Handler::UniqueName, || self.job.resource.unique_name(spec)).ok()?
    }

    /// Whether the spec has a name that this create has not seen to be free.
    pub(super) fn has_unchecked_unique_name(&self) -> bool {
        (self.wanted_name()).is_some_and(|name| self.record.progress.unique_name() != Some(&name))
    }

    /// Notes the name in the record, or fails if another object has it.
    pub(super) async fn check_unique_name(&mut self) -> Result<(), Cause> {
        self.refuse_taken_unique_name().await?;
        self.record.progress.unique_name = self.wanted_name().map(Into::into);
        Ok(())
    }

    /// Whether the spec gives a unique name, whatever the operation.
    pub(in crate::life_cycle) fn has_unique_name(&self) -> bool {
        let name = |spec| ask(Handler::UniqueName, || self.job.resource.unique_name(spec));
        R::CAPABILITIES.has_unique_name() && matches!(self.job.spec.map(name), Some(Ok(Some(_))))
    }

    /// Fails if another object has the spec's name. On an API that lags, two answers in a row must
    /// agree, since one may be behind a delete or a create.
    pub(in crate::life_cycle) async fn refuse_taken_unique_name(&mut self) -> Result<(), Cause> {
        self.calls.phase = Phase::CheckingName;
        let own_id = self.record.id().map(ToString::to_string);
        let (follows_send, mut was_taken) = (self.calls.sends > 0, None);
        loop {
            let holder = self.retry(Resolve::Wanted { follows_send }).await?;
            let holder = holder.filter(|id| Some(id.to_string()) != own_id);
            let hash = holder.as_ref().map(|id| self.holders().hash(id));
            if self.outwait_release_of(hash).await? {
                was_taken = None;
                continue;
            }
            if hash.is_some_and(|id| self.lately_freed(id).is_some()) {
                was_taken = None;
                self.pause().await?;
                continue;
            }
            let is_taken = holder.is_some();
            let is_sure =
                was_taken.replace(is_taken) == Some(is_taken) || !self.settings().has_lag();
            match holder {
                Some(id) if is_sure => return Err(Cause::NameTaken(id.to_string().into())),
                Some(_) => self.pause_to_confirm().await?,
                None if is_sure => return Ok(()),
                None => self.pause_if_asked().await?,
            }
        }
    }

    pub(super) async fn search_by_unique_name(
        &mut self,
    ) -> Result<Result<Sighting, AttemptError>, Cause> {
        let answer = self.attempt(Resolve::Sent, Limit::Grace).await?;
        Ok(answer.map(|holder| {
            let Some(id) = holder else {
                return Sighting::Nothing;
            };
            // A list that lags may still show the object that this one replaces.
            if self.may_show_the_past() || self.lately_freed(self.holders().hash(&id)).is_some() {
                return Sighting::MayBeStale;
            }
            self.learn_id(id, Handler::Import);
            Sighting::Object
        }))
    }
}
