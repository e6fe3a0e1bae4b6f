//! The stages of a life cycle, with and without a fault.

use std::time::Duration;

use crudline::{Handler, Op, RequestKey, Resource};
use tokio::time::Instant;

use super::fault::{Injection, Stage};
use super::hook::catch;
use super::host::{Owner, ending};
use super::ledger::Role;
use super::note::Note;
use super::problem::{self, Problem};
use super::session::{LearntStage, Session, Stop};
use super::trace::Reply;

impl<R: Resource> Session<'_, R> {
    pub(super) fn updates(&self) -> impl Iterator<Item = Stage> + use<R> {
        let has_update = R::CAPABILITIES.has_update();
        let specs = (1..self.check.specs.len()).filter(move |_| has_update);
        specs.map(Stage::Update)
    }

    /// The whole life cycle, with no other object of the check's beside it.
    pub(super) async fn learn_alone(&mut self) -> Result<(), Stop> {
        let mut owner = Owner::new(Role::Host, 0);
        self.learn(&mut owner, Stage::Create).await?;
        let comparison = owner.state().and_then(|it| R::states_equal(it, it));
        self.learnt.can_compare_states = comparison.is_some();
        self.learn(&mut owner, Stage::Refresh).await?;
        self.learn_import(&owner).await?;
        self.learn(&mut owner, Stage::Import).await?;
        self.learn_the_rest(&mut owner).await
    }

    /// The life cycle again, with a new resource value for each stage. Nothing else differs, so
    /// whatever goes wrong is for want of something that the first value knew.
    pub(super) async fn restart_between_stages(&self) -> Result<(), Stop> {
        let (mut owner, first) = (self.created().await?, self.resource());
        for stage in [Stage::Refresh]
            .into_iter()
            .chain(self.updates())
            .chain([Stage::Delete])
        {
            self.rebuild_resource()?;
            self.remark("the host restarts, with a new resource value");
            let Err(stop) = self.stage_to(&mut owner, stage).await else {
                continue;
            };
            // Go back to the first resource value, which may be the only one that can clean up.
            self.resource.replace(first);
            return Err(match stop {
                Stop::Problem(Problem {
                    handler: Some(handler),
                    ..
                }) => problem::needs_own_fields(handler).into(),
                Stop::Recreating => problem::needs_own_fields(Handler::Read).into(),
                stop => stop,
            });
        }
        Ok(())
    }

    /// The life cycle again, among strangers that then stay for the cases that follow.
    pub(super) async fn learn_among_strangers(&mut self) -> Result<(), Stop> {
        self.dismiss_strangers().await;
        self.vary_specs()?;
        self.make_strangers().await?;
        if self.strangers.is_empty() {
            return Err(Stop::Note(Note::NoStrangers));
        }
        let mut owner = Owner::new(Role::Host, 0);
        self.learn(&mut owner, Stage::Create).await?;
        self.learn(&mut owner, Stage::Refresh).await?;
        self.learn_the_rest(&mut owner).await
    }

    pub(super) async fn learn_renewal(&mut self) -> Result<(), Stop> {
        let mut owner = self.created().await?;
        let outcome = self.learn(&mut owner, Stage::Renew).await;
        let was_refused = (self.calls().iter())
            .any(|call| call.handler == Handler::Reauthenticate && call.reply.is_error());
        // A client with a fixed token has nothing to renew.
        if outcome.is_err() && was_refused && self.check.expire_credentials.is_none() {
            return Err(Stop::Note(Note::CannotRenew));
        }
        outcome.map(drop)
    }

    /// Learns the call that looks for a lost create's object, which no other run makes.
    pub(super) async fn learn_recovery(&mut self) -> Result<(), Stop> {
        let mut owner = Owner::new(Role::Host, 0);
        let (took, _) = self.run_stage(&mut owner, Stage::Recover, false).await?;
        let sites = std::mem::take(&mut self.log().stage.sites).into_iter();
        let from_create = sites.skip_while(|site| site.handler != Handler::Create);
        self.learnt.stages.push(LearntStage {
            stage: Stage::Recover,
            sites: from_create
                .filter(|site| site.lookup.is_none())
                .skip(1)
                .take(1)
                .collect(),
            took,
        });
        Ok(())
    }

    async fn learn_the_rest(&mut self, owner: &mut Owner<R>) -> Result<(), Stop> {
        for stage in self.updates() {
            let before = owner.state().cloned();
            let is_done = self.learn(owner, stage).await?;
            self.learnt.has_done_update |= is_done;
            if let Some(before) = before.filter(|_| !is_done)
                && self.settled(owner.spec, &before)?
            {
                self.learnt.settled_early.insert(owner.spec);
            }
        }
        self.learn(owner, Stage::Delete).await?;
        let lingers = self.log().notes.contains(&Note::DoneUnchecked);
        self.learnt.deleted_objects_linger = lingers;
        Ok(())
    }

    /// Runs a stage, and keeps its calls. Returns whether its handler returned `Done`.
    async fn learn(&mut self, owner: &mut Owner<R>, stage: Stage) -> Result<bool, Stop> {
        let is_new = self.learnt.stages.iter().all(|known| known.stage != stage);
        let (took, is_done) = Box::pin(self.run_stage(owner, stage, is_new)).await?;
        let sites = std::mem::take(&mut self.log().stage.sites);
        self.learnt.stages.retain(|known| known.stage != stage);
        self.learnt.stages.push(LearntStage { stage, sites, took });
        Ok(is_done)
    }

    /// The life cycle as far as the stage that the fault strikes.
    pub(super) async fn suffer(&self, injection: Injection) -> Result<(), Stop> {
        let mut owner = Owner::new(Role::Host, 0);
        let updates_before = match injection.stage {
            Stage::Update(spec) => spec - 1,
            Stage::Delete => usize::MAX,
            _ => 0,
        };
        if injection.stage.op() != Op::Create {
            self.stage_to(&mut owner, Stage::Create).await?;
        }
        for stage in self.updates().take(updates_before) {
            self.stage_to(&mut owner, stage).await?;
        }
        self.log().armed = Some(injection);
        self.stage_to(&mut owner, injection.stage).await
    }

    /// An object of the host's, with the first spec.
    pub(super) async fn created(&self) -> Result<Owner<R>, Stop> {
        let mut owner = Owner::new(Role::Host, 0);
        self.stage_to(&mut owner, Stage::Create).await?;
        Ok(owner)
    }

    pub(super) async fn stage_to(&self, owner: &mut Owner<R>, stage: Stage) -> Result<(), Stop> {
        Box::pin(self.run_stage(owner, stage, false))
            .await
            .map(drop)
    }

    /// Starts a stage: takes a census, and sets what the owner wants.
    pub(super) async fn begin_stage(&self, owner: &mut Owner<R>, stage: Stage) -> Result<(), Stop> {
        self.census().await?;
        self.log().begin(stage);
        match (stage, &self.check.expire_credentials) {
            (Stage::Update(spec), _) => owner.edit(spec),
            (Stage::Delete, _) => owner.wants_object = false,
            (Stage::Renew, None) => self.log().stage.pretends_expiry = true,
            (Stage::Renew, Some(expire)) => {
                self.remark("the credentials expire");
                let outcome = expire.call(&(), &()).await;
                outcome.map_err(|panic| problem::hook_panicked("expire_credentials", &panic))?;
            }
            _ => {}
        }
        Ok(())
    }

    /// Runs a stage, and confirms its success. Returns how long the runner took, and whether the
    /// stage's handler returned `Done`.
    async fn run_stage(
        &self,
        owner: &mut Owner<R>,
        stage: Stage,
        is_first_time: bool,
    ) -> Result<(Duration, bool), Stop> {
        let (name, before) = (owner.name(), owner.state().cloned());
        self.begin_stage(owner, stage).await?;
        let (began, strays) = (Instant::now(), self.log().strays.len());
        if stage == Stage::Import {
            self.import(owner).await?;
        } else if let Err(failure) = self.pursue(owner).await? {
            return Err(self.diagnose(&failure, owner, before.as_ref()).await);
        }
        let (took, is_done) = (began.elapsed(), self.returned_done());
        self.remark(format!("the {} succeeds", summary_verb(owner, stage)));
        let has_updated = self.calls().iter().any(|it| it.handler == Handler::Update);
        if stage == Stage::Create
            && has_updated
            && self.fired().is_none()
            && owner.role == Role::Host
        {
            self.note(Note::CompletedByUpdate(owner.spec));
        }
        if owner.wants_object {
            let watches = self.is_paused || is_first_time;
            self.confirm_present(owner, before.as_ref(), watches)
                .await?;
        } else {
            self.confirm_absent().await?;
        }
        self.confirm_strangers().await?;

        let stray = self.log().strays.get(strays).cloned();
        if let Some((stray, _)) = stray.filter(|_| !self.learnt.server_is_shared) {
            self.remark(format!("the census also lists {stray}"));
            return Err(Stop::Strays);
        }

        // A stage that has gone well takes one line of a later finding, or none.
        let began = self.log().stage.began;
        self.rewind(began);
        let (id, spec) = (owner.name(), self.spec_name(owner.spec));
        match (stage, owner.role) {
            (Stage::Create, Role::Host) => self.remark(format!("{id} is created with {spec}")),
            (Stage::Create, _) => self.remark(format!("a stranger creates {id} with {spec}")),
            (Stage::Update(_), _) => self.remark(format!("{name} is updated to {spec}")),
            (Stage::Delete, _) => self.remark(format!("{name} is deleted")),
            _ => {}
        }
        Ok((took, is_done))
    }

    pub(super) fn returned_done(&self) -> bool {
        let writes = [Handler::Update, Handler::Delete];
        (self.calls().iter())
            .any(|call| writes.contains(&call.handler) && call.reply == Reply::Done)
    }

    /// With no `import_text`, tries whether `import` takes an ID's text.
    async fn learn_import(&mut self, owner: &Owner<R>) -> Result<(), Stop> {
        if !R::CAPABILITIES.has_import() || self.check.import_text.is_some() {
            return Ok(());
        }
        let (name, mark) = (owner.name(), self.mark());
        let prober = self.prober(owner.role, owner.spec);
        let cx = self.context(Op::Read, RequestKey::random());
        let import = prober.import(&name, &cx);
        let id = self.call_once(Handler::Import, Op::Read, import).await?;
        self.rewind(mark);
        self.learnt.imports_ids = id.is_ok_and(|id| id.to_string() == name);
        if !self.learnt.imports_ids {
            self.note(Note::ImportUnchecked);
        }
        Ok(())
    }

    /// Imports the owner's object as if it had no record. After a crash or a cancel, starts again.
    async fn import(&self, owner: &Owner<R>) -> Result<(), Stop> {
        let object = self.object_of(owner)?;
        let text = match &self.check.import_text {
            Some(text) if R::CAPABILITIES.has_import() => Some(
                catch(|| text(&object.id))
                    .map_err(|panic| problem::hook_panicked("import_text", &panic))?,
            ),
            _ => self.learnt.imports_ids.then(|| object.name.clone()),
        };
        self.remark(format!("{} is imported, with no last state", object.name));
        loop {
            let runner = self.runner(owner);
            let import = async {
                match &text {
                    Some(text) => runner.import(text).await,
                    None => runner.adopt(object.id.clone()).await,
                }
            };
            let outcome = self.until_halt(Box::pin(import)).await?;
            let is_cancelled = self.log().cancel.is_cancelled();
            let imported = self.calls().into_iter().find_map(|call| match call.reply {
                Reply::Other(name) if call.handler == Handler::Import => Some(name),
                _ => None,
            });
            if let Some(other) =
                imported.filter(|name| *name != object.name && Some(name) != object.alias.as_ref())
            {
                return Err(problem::imports_another(&other, &object.name).into());
            }
            match outcome {
                Some(Ok(_)) => return Ok(()),
                Some(Err(failure)) if !is_cancelled => {
                    self.remark(ending(&failure));
                    return Err(self.diagnose(&failure, owner, None).await);
                }
                _ => self.remark("the host tries again"),
            }
        }
    }

    /// Makes the strangers that the author has asked for and, if the API allows it, some that have
    /// the host's own specs.
    async fn make_strangers(&mut self) -> Result<(), Stop> {
        let own_specs = self.check.specs.len();
        for spec in (own_specs..).take(self.check.strangers.len()) {
            if self.has_room_for_a_stranger() {
                let mut stranger = Owner::new(Role::Stranger, spec);
                self.stage_to(&mut stranger, Stage::Create).await?;
                self.strangers.push(stranger);
            }
        }
        let has_unique_names =
            R::CAPABILITIES.has_name() || self.is_keyless() || self.check.vary.is_some();
        if has_unique_names || !self.has_room_for_a_stranger() {
            return Ok(());
        }
        let (mark, mut twin) = (self.mark(), Owner::new(Role::Stranger, 0));
        self.stage_to(&mut twin, Stage::Create).await?;
        let (trial, mut owner) = (self.mark(), Owner::new(Role::Host, 0));
        self.learnt.allows_twins = self.can_create(&mut owner).await?;
        if !self.learnt.allows_twins {
            self.clean_up(|maker| maker.spec < own_specs).await;
            self.rewind(mark);
            return Ok(());
        }
        self.strangers.push(twin);
        self.rewind(trial);
        self.remark(format!("{} is created with spec 1", owner.name()));
        for stage in self.updates().chain([Stage::Delete]) {
            self.stage_to(&mut owner, stage).await?;
        }
        self.clean_up(|maker| maker.role == Role::Host).await;
        self.rewind(trial);
        if own_specs > 1 && self.has_room_for_a_stranger() {
            let mut twin = Owner::new(Role::Stranger, 1);
            if self.can_create(&mut twin).await? {
                self.strangers.push(twin);
            } else {
                self.clean_up(|maker| maker.spec == 1).await;
            }
            self.rewind(trial);
        }
        Ok(())
    }

    pub(super) async fn dismiss_strangers(&mut self) {
        self.strangers.clear();
        self.clean_up(|_| true).await;
    }

    fn has_room_for_a_stranger(&self) -> bool {
        let made = self.log().ledger.made;
        // Strangers are no use unless some cases can follow.
        self.strangers.len() + 1 < self.check.max_at_once && made + 4 < self.check.max_objects
    }

    /// Tries a create that the API may rightly refuse.
    pub(super) async fn can_create(&self, owner: &mut Owner<R>) -> Result<bool, Stop> {
        self.begin_stage(owner, Stage::Create).await?;
        let is_created = self.pursue(owner).await?.is_ok();
        Ok(is_created
            && owner
                .state()
                .map_or(Ok(false), |it| self.settled(owner.spec, it))?)
    }
}

fn summary_verb<R: Resource>(owner: &Owner<R>, stage: Stage) -> String {
    match stage {
        _ if !owner.wants_object => "delete".to_owned(),
        Stage::Update(_) => "update".to_owned(),
        Stage::Recover => "create".to_owned(),
        Stage::Renew => "refresh".to_owned(),
        stage => stage.to_string(),
    }
}
