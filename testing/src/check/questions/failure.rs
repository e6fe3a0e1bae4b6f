//! The question about an object that the API accepts, and then fails to make.

use crudline::{Condition, FailureKind, Handler, Resource};
use tokio::time::sleep;

use crate::check::fault::Stage;
use crate::check::host::Owner;
use crate::check::ledger::Role;
use crate::check::problem;
use crate::check::session::{Session, Stop};
use crate::check::trace::Reply;

impl<R: Resource> Session<'_, R> {
    pub(super) async fn is_a_failed_object_kept(&mut self) -> Result<(), Stop> {
        let mut owner = Owner::new(Role::Host, self.failing_spec());
        self.begin_stage(&mut owner, Stage::Create).await?;
        let Err(failure) = self.pursue(&mut owner).await? else {
            self.remark("the create succeeds");
            return Err(problem::failure_misread("`Ready`").into());
        };
        let last_answer = self
            .calls()
            .iter()
            .rfind(|it| it.reply != Reply::None)
            .map(|it| (it.handler, it.reply.clone()));
        match (failure.kind(), last_answer) {
            (FailureKind::TimedOut, Some((Handler::Read, Reply::Pending))) => {
                return Err(problem::failure_misread("`Pending`").into());
            }
            (FailureKind::TimedOut | FailureKind::Panicked, _) => {
                return Err(self.diagnose(&failure, &owner, None).await);
            }
            _ => {}
        }
        sleep(self.consistency()).await;
        self.resolve_unanswered_writes().await?;
        let made = self
            .log()
            .ledger
            .living()
            .find(|it| it.maker.role == Role::Host)
            .cloned();
        // The API may have refused the create, or removed what it could not make.
        let census = self.census().await?;
        let Some(object) = made.filter(|it| census.contains(&it.name)) else {
            return Ok(());
        };
        self.learnt.has_seen_failed_object = true;
        let is_kept = match owner.record.clone() {
            Some(mut record) => {
                let runner = self.runner(&owner);
                match self.until_halt(Box::pin(runner.read(&mut record))).await? {
                    Some(Ok(condition)) => condition != Condition::Gone,
                    _ => return Err(problem::fails(Handler::Read).into()),
                }
            }
            None => false,
        };
        if !is_kept {
            self.remark(format!("the census still lists {}", object.name));
            return Err(problem::failed_is_gone(&object.name).into());
        }
        self.stage_to(&mut owner, Stage::Delete).await
    }
}
