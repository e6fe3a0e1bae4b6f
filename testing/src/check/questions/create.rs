//! Questions about how an object is made, and found again.

use crudline::{Class, FailureKind, Handler, Op, RequestKey, Resource, Status, Traffic};

use crate::check::fault::Stage;
use crate::check::host::Owner;
use crate::check::ledger::{Object, Role};
use crate::check::note::Note;
use crate::check::problem;
use crate::check::session::{Session, Stop};
use crate::check::trace::Reply;

impl<R: Resource> Session<'_, R> {
    pub(super) async fn does_create_follow(&self, spec: usize) -> Result<(), Stop> {
        let mut owner = Owner::new(Role::Host, spec);
        let outcome = self.stage_to(&mut owner, Stage::Create).await;
        // Some specs can be reached only by an update, as a machine may have to run before it stops.
        let is_refused = (self.calls().iter()).any(|call| {
            call.handler == Handler::Create && matches!(call.reply, Reply::Error(Class::Fatal, _))
        });
        match outcome {
            Err(Stop::Problem(_)) if is_refused && R::CAPABILITIES.has_update() => {
                Err(Stop::Note(Note::OnlyByUpdate(spec)))
            }
            outcome => outcome,
        }
    }

    pub(super) async fn is_create_idempotent(&self) -> Result<(), Stop> {
        let owner = self.created().await?;
        let key = self.object_of(&owner)?.maker.key;
        self.remark("its create is sent again, with the same key");
        let (prober, cx) = (self.prober(Role::Host, 0), self.context(Op::Create, key));
        let create = async || prober.create(self.spec(0), &cx).await;
        // The ledger objects to a second object. After a conflict, a search can still recover.
        let outcome = match self.can_look() {
            true => {
                self.call_once(Handler::Create, Op::Create, create())
                    .await?
            }
            false => self.call(Handler::Create, create).await?,
        };
        match outcome {
            Err(_) if !self.can_look() => Err(problem::not_repeatable(Handler::Create).into()),
            _ => self.resolve_unanswered_writes().await,
        }
    }

    pub(super) async fn does_find_match_the_key(&self) -> Result<(), Stop> {
        let owner = self.created().await?;
        let object = self.object_of(&owner)?;
        let shows = async || Ok((self.search(object.maker.key, 0).await?).contains(&object.name));
        if !self.eventually(self.consistency(), shows).await? {
            return Err(self.explain_miss(&object).await?.into());
        }
        // The spy objects to any object that is found.
        self.remark("no create has had the next key");
        self.search(RequestKey::random(), 0).await.map(drop)
    }

    pub(super) async fn is_a_taken_name_a_conflict(&self) -> Result<(), Stop> {
        let owner = self.created().await?;
        let object = self.object_of(&owner)?;
        if let Some(id) = self.chosen_id(0)? {
            let by_name = Object {
                id,
                ..object.clone()
            };
            let shows = async || Ok(!matches!(self.look_at(&by_name).await?, Status::Gone));
            if !self.eventually(self.consistency(), shows).await? {
                return Err(problem::wrong_chosen_id(&by_name.id.to_string(), &object.name).into());
            }
        }
        if R::CAPABILITIES.has_unique_name() {
            let holder = async || self.search_by_name(object.maker.key, 0).await;
            let shows = async || Ok(holder().await?.as_ref() == Some(&object.name));
            if !self.eventually(self.consistency(), shows).await? {
                return Err(problem::name_leads_elsewhere(&object.name).into());
            }
        }
        if R::CAPABILITIES.has_find() {
            return Ok(());
        }
        self.remark("another create, which saw the name free a moment earlier, is sent");
        let prober = self.prober(Role::Host, 0);
        let cx = self.context(Op::Create, RequestKey::random());
        let create = prober.create(self.spec(0), &cx);
        match self.call_once(Handler::Create, Op::Create, create).await? {
            // A transient error leaves nothing in doubt, so the name is not read.
            Err(error) if !matches!(error.class(), Class::Conflict | Class::Transient) => {
                Err(problem::conflict_misread(error.class()).into())
            }
            _ => Ok(()),
        }
    }

    pub(super) async fn can_two_run_at_once(&self) -> Result<(), Stop> {
        let other_spec = match self.check.strangers.is_empty() {
            false => self.check.specs.len(),
            true if self.learnt.allows_twins => 0,
            true if R::CAPABILITIES.has_lock() => return Err(Stop::Note(Note::NoStrangers)),
            true => return Ok(()),
        };
        let traffic = Traffic::new();
        let [mut one, mut other] = [0, other_spec].map(|spec| {
            let mut owner = Owner::new(Role::Host, spec);
            owner.traffic = Some(traffic.clone());
            owner
        });
        let stages = [Stage::Create].into_iter().chain(self.updates());
        for stage in stages.chain([Stage::Delete]) {
            self.begin_stage(&mut one, stage).await?;
            if other_spec == 0 || stage.op() != Op::Update {
                self.begin_stage(&mut other, stage).await?;
            }
            let mark = self.mark();
            self.remark(format!("two objects' {}s run at once", stage.op()));
            let outcomes = tokio::try_join!(self.pursue(&mut one), self.pursue(&mut other))?;
            match outcomes.0.and(outcomes.1) {
                Ok(()) => self.rewind(mark),
                Err(failure) if failure.kind() == FailureKind::Panicked => {
                    return Err(self.diagnose(&failure, &one, None).await);
                }
                Err(_) => return Err(problem::collides(R::CAPABILITIES.has_lock()).into()),
            }
        }
        Ok(())
    }
}
