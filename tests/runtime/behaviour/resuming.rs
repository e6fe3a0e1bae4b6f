//! Guarantee 8: unfinished work can be resumed.

use crudline::Handler::Operation as Poll;
use crudline::OperationStatus::{Done, Running};

use crate::support::*;

/// A create that timed out at 20m with its operation running, as a store gives it back.
async fn timed_out<R>(api: &Api, runner: &Runner<R>, operation: Answer<OperationStatus>) -> Record
where
    R: Resource<Id = String, Spec = u32, State = Thing>,
{
    api.create.answers([accepted_with_operation()]);
    api.operation.answers([operation]);
    api.read.answers([pending(1)]);
    let (record, failure) = kept(runner.create(&1).await);
    assert_eq!(
        (failure.kind(), failure.phase()),
        (FailureKind::TimedOut, Phase::AwaitingOperation)
    );
    assert_eq!(record.operation(), Some(&Operation::new("op-1")));
    assert_holds(&record, Some(Thing::at(1)));
    api.assert_time("20m");
    serde_json::from_str(&serde_json::to_string(&record).unwrap()).unwrap()
}

#[tokio::test(start_paused = true)]
async fn delete_waits_for_the_unfinished_operation() {
    let (api, runner) = plain();
    let mut record = timed_out(&api, &runner, until("20m20s", ok(Running), ok(Done))).await;
    api.read.answers([gone()]);
    runner.delete(&mut record).await.unwrap();
    assert_eq!(record.condition(), Some(&Condition::Gone));
    assert!(api.stages().ends_with(&[Poll, Delete, Read]));
    api.assert_time_within("20m20s", "20m24s");
}

#[tokio::test(start_paused = true)]
async fn resume_goes_on_waiting_and_finishes() {
    let (api, runner) = configured();
    let mut record = timed_out(&api, &runner, until("25m", ok(Running), ok(Done))).await;
    api.read.answers([ready(1)]);
    runner.resume(&mut record, &1).await.unwrap();
    assert_holds(
        &record,
        Some(Thing {
            config: Some("a config".into()),
            ..Thing::at(1)
        }),
    );
    assert_eq!((record.unfinished(), record.operation()), (None, None));
    assert!(api.stages().ends_with(&[Poll, Read, Finish]));
    assert_eq!(api.count(Create), 1);
    api.assert_time_within("25m", "25m15s");
}

#[tokio::test(start_paused = true)]
async fn an_expired_operation_falls_back_on_read() {
    let (api, runner) = plain();
    let mut record = timed_out(&api, &runner, until("20m", ok(Running), not_found())).await;
    let before = api.calls().len();
    api.read.answers([pending(1), ready(1)]);
    runner.resume(&mut record, &1).await.unwrap();
    assert_holds(&record, Some(Thing::at(1)));
    assert_eq!(api.calls()[before..], [Poll, Read, Read]);
    api.assert_time_within("20m0.2s", "20m0.21s");
}

#[tokio::test(start_paused = true)]
async fn a_stuck_operation_holds_delete_up_for_half_its_time() {
    for stuck in [ok(Running), never(), busy()] {
        let (api, runner) = plain();
        let mut record = timed_out(&api, &runner, ok(Running)).await;
        api.operation.answers([stuck]);
        api.read.answers([until("20m50s", pending(1), gone())]);
        runner.delete(&mut record).await.unwrap();
        assert_eq!(record.condition(), Some(&Condition::Gone));
        let [delete] = api.calls_to(Delete)[..] else {
            panic!("{:?}", api.stages())
        };
        assert_eq!(delete.at.as_secs(), 20 * 60 + 30);
        api.assert_time_within("20m50s", "20m55s");
    }
}

#[tokio::test(start_paused = true)]
async fn update_goes_on_however_the_earlier_operation_ends_and_then_finishes() {
    for ending in [
        ok(OperationStatus::Failed("oops".into())),
        forbidden(),
        not_found(),
    ] {
        let (api, runner) = configured();
        let mut record = timed_out(&api, &runner, ok(Running)).await;
        api.operation.answers([ending]);
        api.read.answers([ready(2)]);
        runner.update(&mut record, &2).await.unwrap();
        assert!(api.stages().ends_with(&[Poll, Read, Update, Read, Finish]));
        assert_eq!(record.unfinished(), None);
    }
}

#[tokio::test(start_paused = true)]
async fn read_never_waits_for_an_operation() {
    let (api, runner) = plain();
    let mut record = timed_out(&api, &runner, ok(Running)).await;
    let before = api.calls().len();
    assert_eq!(runner.read(&mut record).await.unwrap(), Condition::Pending);
    assert_eq!(api.calls()[before..], [Read]);
    assert_eq!(record.unfinished(), Some(Op::Create));
}

#[tokio::test(start_paused = true)]
async fn resume_resends_only_what_was_not_accepted() {
    let (api, runner) = plain();
    let mut record = old_record();
    runner.resume(&mut record, &1).await.unwrap();
    assert_eq!(api.calls(), []);

    api.update.answers([forbidden(), ok(None)]);
    runner.update(&mut record, &2).await.unwrap_err();
    runner.resume(&mut record, &2).await.unwrap_err();
    api.read.answers([ready(2)]);
    runner.resume(&mut record, &2).await.unwrap();
    assert_eq!(api.count(Update), 2);

    runner.delete(&mut record).await.unwrap_err();
    api.read.answers([gone()]);
    runner.resume(&mut record, &2).await.unwrap();
    assert_eq!(
        (api.count(Delete), record.condition()),
        (1, Some(&Condition::Gone))
    );
}

#[tokio::test(start_paused = true)]
async fn a_delete_whose_operation_fails_succeeds_only_if_the_object_is_gone() {
    let (api, runner) = plain();
    api.delete.answers([ok(Some(Operation::new("op-2")))]);
    api.operation
        .answers([ok(OperationStatus::Failed("in use".into()))]);
    api.read.answers([ready(1), ready(1), gone()]);
    let mut record = old_record();
    assert_eq!(
        runner.delete(&mut record).await.unwrap_err().kind(),
        FailureKind::OperationFailed
    );
    runner.resume(&mut record, &1).await.unwrap();
    assert_eq!(
        api.calls(),
        [Read, Delete, Poll, Read, Delete, Poll, Read, Read]
    );
}

#[tokio::test(start_paused = true)]
async fn adopt_reads_and_finishes() {
    let (api, runner) = configured();
    let store = Memory::new();
    let runner = runner.with_store(store.clone());
    api.read.answers([gone(), gone(), pending(1), ready(1)]);
    assert_eq!(
        runner.adopt(ID.into()).await.unwrap_err().kind(),
        FailureKind::Gone
    );
    assert_eq!(store.records(), []);

    let mut early = runner.adopt(ID.into()).await.unwrap();
    assert_eq!(
        (early.unfinished(), store.only()),
        (Some(Op::Create), early.clone())
    );
    runner.resume(&mut early, &1).await.unwrap();

    let adopted = runner.adopt(ID.into()).await.unwrap();
    assert_eq!(
        (adopted.state(), adopted.unfinished()),
        (early.state(), None)
    );
    assert_eq!(api.calls(), [Read, Read, Read, Read, Finish, Read, Finish]);
    api.assert_time("200ms");
}

#[tokio::test(start_paused = true)]
async fn resume_goes_on_with_a_change_that_was_interrupted_before_it_was_sent() {
    let (api, runner) = plain();
    let mut record = timed_out(&api, &runner, until("21m", ok(Running), ok(Done))).await;
    runner
        .clone()
        .with_cancellation(cancel_after("5s"))
        .update(&mut record, &2)
        .await
        .unwrap_err();
    api.read.answers([ready(2)]);
    runner.resume(&mut record, &2).await.unwrap();
    assert_eq!(api.count(Update), 1);

    let (api, runner) = findable();
    let mut record = Record::in_doubt(crudline::RequestKey::random());
    runner
        .clone()
        .with_cancellation(cancel_after("5s"))
        .delete(&mut record)
        .await
        .unwrap_err();
    runner.resume(&mut record, &1).await.unwrap();
    assert_eq!(
        (api.stages(), record.condition()),
        (vec![Find], Some(&Condition::Gone))
    );
}

#[tokio::test(start_paused = true)]
async fn a_resumed_repair_outwaits_the_old_failure() {
    let (api, runner) = plain();
    api.read
        .answers([until("10s", failed("bad size"), ready(2))]);
    let mut record = old_record();
    runner.read(&mut record).await.unwrap();
    runner
        .clone()
        .with_cancellation(cancel_after("1s"))
        .update(&mut record, &2)
        .await
        .unwrap_err();
    runner.resume(&mut record, &2).await.unwrap();
    assert_eq!(api.count(Update), 1);
}

#[tokio::test(start_paused = true)]
async fn a_refused_delete_is_not_resumed() {
    let (api, runner) = plain();
    api.delete.answers([forbidden(), ok(None).optional()]);
    let store = Memory::new();
    let runner = runner.with_store(store.clone());
    runner.delete(&mut old_record()).await.unwrap_err();
    runner.resume(&mut store.only(), &1).await.unwrap();
    assert_eq!(api.calls(), [Read, Delete]);
}

#[tokio::test(start_paused = true)]
async fn a_repair_outwaits_a_failure_that_the_record_never_saw() {
    let oops = || ok(OperationStatus::Failed("oops".into()));
    let (api, runner) = plain();
    let mut record = timed_out(&api, &runner, ok(Running)).await;
    api.read
        .answers([until("20m10s", failed("oops"), ready(2))]);
    api.operation.answers([oops()]);
    runner.update(&mut record, &2).await.unwrap();

    // This time the object was last seen ready, and an update's operation broke it.
    api.update
        .answers([ok(Some(Operation::new("op-2"))), ok(None)]);
    api.operation.answers([ok(Running)]);
    let impatient = runner.clone().with_timeout(Op::Update, span("10s"));
    impatient.update(&mut record, &3).await.unwrap_err();
    api.read
        .answers([until("20m40s", failed("oops"), ready(4))]);
    api.operation.answers([oops()]);
    runner.update(&mut record, &4).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_create_is_still_unfinished_after_a_delete_that_timed_out() {
    let (api, runner) = configured();
    let mut record = timed_out(&api, &runner, ok(Running)).await;
    api.delete.answers([busy()]);
    runner.delete(&mut record).await.unwrap_err();
    assert!(record.progress().is_creating());

    let deletes = api.count(Delete);
    api.operation.answers([ok(Done)]);
    api.read.answers([ready(1)]);
    runner.resume_create(&mut record, &1).await.unwrap();
    assert_eq!((api.count(Finish), api.count(Delete)), (1, deletes));
    assert_eq!(record.unfinished(), None);
}
