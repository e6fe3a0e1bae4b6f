//! APIs that give the ID late, need writes after the create, or never show an absence.

use std::sync::Arc;

use crudline::Handler::{Configure, Import, Operation as Poll};
use crudline::OperationStatus::{Done, Failed, Running};
use crudline::{Cx, resource};

use crate::support::*;

/// Its create gives only an operation, and it takes its version in a second call.
struct Late(Arc<Api>);

#[resource(timeouts(create = "20m", delete = "10m"))]
impl Late {
    async fn create(&self, _: &u32, cx: &Cx<Thing>) -> Result<Accepted<String, Thing>, Error> {
        self.0.answer(Create, &self.0.create, cx).await
    }

    async fn operation(
        &self,
        _: &Operation,
        cx: &Cx<Thing>,
    ) -> Result<(OperationStatus, Option<String>), Error> {
        let status = self.0.answer(Poll, &self.0.operation, cx).await?;
        let id = (status == Done).then(|| ID.to_owned());
        Ok((status, id))
    }

    async fn read(&self, _: &str, cx: &Cx<Thing>) -> Result<Status<Thing>, Error> {
        self.0.answer(Read, &self.0.read, cx).await
    }

    async fn configure(
        &self,
        _: &str,
        _: &u32,
        _: &Thing,
        cx: &Cx<Thing>,
    ) -> Result<Option<Operation>, Error> {
        self.0.answer(Configure, &self.0.update, cx).await
    }

    fn settled(version: &u32, seen: &Thing) -> bool {
        *version == seen.version
    }

    async fn finish(&self, _: &str, state: Thing, cx: &Cx<Thing>) -> Result<Thing, Error> {
        self.0
            .answer(Finish, &self.0.config, cx)
            .await
            .map(|_| state)
    }

    async fn import(&self, name: &str, cx: &Cx<Thing>) -> Result<String, Error> {
        let ids = self.0.answer(Import, &self.0.find, cx).await?;
        ids.into_iter()
            .next()
            .ok_or_else(|| Error::not_found(format!("nothing is called {name}")))
    }

    async fn delete(&self, _: &str, cx: &Cx<Thing>) -> Result<crudline::Done, Error> {
        self.0
            .answer(Delete, &self.0.delete, cx)
            .await
            .map(|_| crudline::Done(()))
    }
}

fn late() -> (Arc<Api>, Runner<Late>) {
    let api = Api::new();
    api.create
        .answers([ok(Accepted::without_id("op-1".into())).optional()]);
    (api.clone(), Runner::new(Late(api)))
}

#[tokio::test(start_paused = true)]
async fn an_operation_gives_the_id_and_nothing_is_resent_while_it_runs() {
    let (api, runner) = late();
    api.operation.answers([until("30m", ok(Running), ok(Done))]);
    let store = Memory::new();
    let runner = runner.with_store(store.clone());
    let (record, failure) = kept(runner.create(&1).await);
    assert_eq!((failure.kind(), record.id()), (FailureKind::TimedOut, None));
    assert_says(&failure, &["op-1", "still making the object"]);

    let mut record = store.reloaded().unwrap();
    assert_eq!(runner.read(&mut record).await.unwrap(), Condition::Pending);
    runner.resume(&mut record, &1).await.unwrap();
    assert_holds(&record, Some(Thing::at(1)));
    assert_eq!(api.stages(), [Create, Poll, Read, Configure, Read, Finish]);
}

#[tokio::test(start_paused = true)]
async fn no_poll_precedes_the_stored_operation() {
    let (api, runner) = late();
    let runner = runner.with_store(Memory::troubled(1..9, Trouble::Fails));
    let (record, failure) = kept(runner.create(&1).await);
    assert_eq!(
        (failure.kind(), api.calls()),
        (FailureKind::Store, vec![Create])
    );
    assert_eq!(record.operation(), Some(&Operation::new("op-1")));
}

#[tokio::test(start_paused = true)]
async fn a_delete_waits_for_the_id_and_ends_when_the_api_says_done() {
    let (api, runner) = late();
    api.operation.answers([until("25m", ok(Running), ok(Done))]);
    let (mut record, _) = kept(runner.create(&1).await);
    runner.delete(&mut record).await.unwrap();
    assert_eq!(
        (api.calls().last(), record.condition()),
        (Some(&Delete), Some(&Condition::Gone))
    );
}

#[tokio::test(start_paused = true)]
async fn an_operation_that_fails_with_no_id_made_nothing() {
    let (api, runner) = late();
    api.operation.answers([ok(Failed("no quota".into()))]);
    let failure = nothing_made(runner.create(&1).await);
    assert_eq!(failure.kind(), FailureKind::OperationFailed);
    assert_says(&failure, &["no quota", "Nothing was created"]);
}

#[tokio::test(start_paused = true)]
async fn an_operation_that_expires_with_no_id_leaves_the_outcome_unknown() {
    let (api, runner) = late();
    api.operation
        .answers([until("5m", ok(Running), not_found())]);
    let (_, failure) = kept(runner.create(&1).await);
    assert_eq!(
        (failure.kind(), api.count(Create)),
        (FailureKind::OutcomeUnknown, 1)
    );
}

#[tokio::test(start_paused = true)]
async fn a_create_waits_for_what_configure_wrote_and_fails_if_that_never_shows() {
    let (api, runner) = late();
    api.read.answers([until("10s", ready(1), ready(2))]);
    assert_holds(&runner.create(&2).await.unwrap(), Some(Thing::at(2)));
    assert_eq!(api.count(Configure), 1);

    let (api, runner) = late();
    let (record, failure) = kept(runner.create(&2).await);
    assert_holds(&record, Some(Thing::at(1)));
    assert_eq!(
        (failure.kind(), api.count(Configure)),
        (FailureKind::TimedOut, 1)
    );
}

#[tokio::test(start_paused = true)]
async fn configure_runs_again_on_a_resume_until_it_has_worked() {
    let (api, runner) = late();
    api.update
        .answers([forbidden(), ok(Some("op-2".into())), ok(None)]);
    api.operation.answers([ok(Done), ok(Failed("oops".into()))]);
    let (mut record, failure) = kept(runner.create(&1).await);
    assert_eq!(failure.phase(), Phase::Configuring);
    let failure = runner.resume(&mut record, &1).await.unwrap_err();
    assert_eq!(failure.kind(), FailureKind::OperationFailed);
    runner.resume(&mut record, &1).await.unwrap();
    assert_eq!((api.count(Configure), api.count(Finish)), (3, 1));
}

#[tokio::test(start_paused = true)]
async fn an_import_is_looked_up_and_never_configured() {
    let (api, runner) = late();
    api.find.answers([found(&[]), busy(), found(&[ID])]);
    assert_says(
        &runner.import("web").await.unwrap_err(),
        &["import of Late", "nothing is called web"],
    );

    api.read.answers([pending(1), ready(1)]);
    let mut record = runner.import("web").await.unwrap();
    runner.resume(&mut record, &2).await.unwrap();
    assert_eq!(api.stages(), [Import, Read, Finish]);
}

#[tokio::test(start_paused = true)]
async fn a_refresh_follows_an_id_that_an_interrupted_updates_operation_gave() {
    struct Revisions(Arc<Api>);

    #[resource(retain)]
    impl Revisions {
        async fn create(&self, _: &u32) -> Result<String, Error> {
            Ok(ID.to_owned())
        }

        async fn update(&self, _: &str, _: &u32) -> Result<Accepted<String, Thing>, Error> {
            Ok(Accepted::without_id("op-2".into()))
        }

        async fn operation(
            &self,
            _: &Operation,
        ) -> Result<(OperationStatus, Option<String>), Error> {
            let done = self.0.now() >= span("1m");
            Ok(if done {
                (Done, Some("thing-2".into()))
            } else {
                (Running, None)
            })
        }

        async fn read(&self, id: &str) -> Result<Status<Thing>, Error> {
            Ok(if id == ID {
                Status::Gone
            } else {
                Status::Ready(Thing::at(2))
            })
        }

        fn settled(version: &u32, seen: &Thing) -> bool {
            *version == seen.version
        }
    }

    let (runner, mut record) = (Runner::new(Revisions(Api::new())), old_record());
    kill_after("10s", runner.update(&mut record, &2)).await;
    assert_eq!(runner.read(&mut record).await.unwrap(), Condition::Pending);
    tokio::time::sleep(span("1h")).await;
    assert_eq!(runner.read(&mut record).await.unwrap(), Condition::Ready);
    assert_eq!(record.id().unwrap(), "thing-2");
}
