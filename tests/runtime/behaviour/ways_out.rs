//! Guarantee 5: every way out carries what exists.

use crate::support::*;

#[tokio::test(start_paused = true)]
async fn a_failed_object_stays_a_record() {
    let (api, runner) = plain();
    api.read.answers([pending(1), failed("no capacity")]);
    let (mut record, failure) = kept(runner.create(&1).await);
    assert_eq!(failure.kind(), FailureKind::ObjectFailed);
    assert_says(&failure, &["no capacity"]);
    assert_holds(&record, Some(Thing::at(1)));
    assert_eq!(api.calls(), [Create, Read, Read]);
    api.assert_time("200ms");

    assert_eq!(
        runner.read(&mut record).await.unwrap(),
        Condition::Failed("no capacity".into())
    );
    api.read.answers([failed("no capacity"), gone()]);
    runner.delete(&mut record).await.unwrap();
    assert_eq!(record.condition(), Some(&Condition::Gone));
}

#[tokio::test(start_paused = true)]
async fn a_refused_follow_up_keeps_what_earlier_calls_returned() {
    let (api, runner) = configured();
    api.create.answers([accepted_with_secret()]);
    api.read.answers([ready(2)]);
    api.config.answers([forbidden()]);
    let (record, failure) = kept(runner.create(&2).await);
    assert_eq!(
        (failure.kind(), failure.phase()),
        (FailureKind::Refused, Phase::Finishing)
    );
    assert_holds(&record, Some(Thing::at(2).with_secret()));
    assert_eq!(api.calls(), [Create, Read, Finish]);
    api.assert_no_time_passed();
}

#[tokio::test(start_paused = true)]
async fn a_one_time_secret_survives_everything() {
    let (api, runner) = plain();
    api.create.answers([accepted_with_secret()]);
    api.read
        .answers([forbidden(), ready(1), ready(1), ready(2)]);
    assert_holds(
        &kept(runner.create(&1).await).0,
        Some(Thing::at(1).with_secret()),
    );

    let mut record = runner.create(&1).await.unwrap();
    runner.read(&mut record).await.unwrap();
    assert_holds(&record, Some(Thing::at(1).with_secret()));
    runner.update(&mut record, &2).await.unwrap();
    assert_holds(&record, Some(Thing::at(2).with_secret()));
    assert_eq!(
        api.calls(),
        [Create, Read, Create, Read, Read, Update, Read]
    );
    api.assert_no_time_passed();
}

#[tokio::test(start_paused = true)]
async fn a_cancel_in_a_poll_sleep_ends_at_once() {
    let (api, runner) = plain();
    api.read.answers([pending(1)]);
    let (record, failure) = kept(
        runner
            .with_cancellation(cancel_after("100ms"))
            .create(&1)
            .await,
    );
    assert_eq!(failure.kind(), FailureKind::Cancelled);
    assert_holds(&record, Some(Thing::at(1)));
    assert_eq!(api.calls(), [Create, Read]);
    api.assert_time("100ms");
}

#[tokio::test(start_paused = true)]
async fn a_cancel_in_flight_waits_for_the_reply() {
    let (api, runner) = plain();
    api.create.answers([accepted().after("4s")]);
    let (record, failure) = kept(
        runner
            .with_cancellation(cancel_after("1s"))
            .create(&1)
            .await,
    );
    assert_eq!(failure.kind(), FailureKind::Cancelled);
    assert_holds(&record, None);
    assert_eq!(api.calls(), [Create]);
    api.assert_time("4s");
}

#[tokio::test(start_paused = true)]
async fn a_panic_fails_only_its_own_operation() {
    let (api, runner) = plain();
    api.read.answers([panics(), pending(1), ready(1)]);
    let (first, second) = tokio::join!(runner.create(&1), runner.create(&1));
    let (record, failure) = kept(first);
    assert_eq!(failure.kind(), FailureKind::Panicked);
    assert_says(&failure, &["`read` panicked: a bug in the handler"]);
    assert_holds(&record, None);
    assert_holds(&second.unwrap(), Some(Thing::at(1)));
    assert_eq!(
        api.calls_to(Read)
            .iter()
            .filter(|call| call.key == record.key())
            .count(),
        1
    );
    api.assert_time("200ms");
}

#[tokio::test(start_paused = true)]
async fn confirm_outwaits_flapping_reads() {
    let (api, runner) = plain();
    api.read.answers([
        ready(1),
        ready(2),
        ready(1),
        ready(2),
        ready(2),
        ready(1).optional(),
    ]);
    let mut record = old_record();
    runner
        .with_settings(|s| s.with_confirm(2))
        .update(&mut record, &2)
        .await
        .unwrap();
    assert_holds(&record, Some(Thing::at(2)));
    assert_eq!(api.calls(), [Update, Read, Read, Read, Read, Read]);
    api.assert_time_within("1s", "2.2s");
}

#[tokio::test(start_paused = true)]
async fn an_update_that_never_lands_keeps_the_old_value() {
    let (api, runner) = plain();
    let mut record = old_record();
    let failure = runner.update(&mut record, &2).await.unwrap_err();
    assert_eq!(failure.kind(), FailureKind::TimedOut);
    assert_says(&failure, &["ready but never matched"]);
    assert_holds(&record, Some(Thing::at(1)));
    assert_eq!(api.count(Update), 1);
    api.assert_time("10m");
}

#[tokio::test(start_paused = true)]
async fn a_half_done_update_keeps_what_was_saved() {
    let (api, runner) = plain();
    // Reads still show version 1, as a lagging API's would.
    api.update.answers([forbidden().saving(Thing::at(2))]);
    let mut record = old_record();
    assert_eq!(
        runner.update(&mut record, &3).await.unwrap_err().kind(),
        FailureKind::Refused
    );
    assert_holds(&record, Some(Thing::at(2)));
    assert_eq!(api.calls(), [Update]);
    api.assert_no_time_passed();
}

#[tokio::test(start_paused = true)]
async fn a_failed_update_that_saved_nothing_is_read_once_more() {
    for (look, version) in [(ready(2), 2), (busy(), 1), (never(), 1), (gone(), 1)] {
        let (api, runner) = plain();
        api.update.answers([forbidden()]);
        api.read.answers([look]);
        let mut record = old_record();
        let failure = runner.update(&mut record, &3).await.unwrap_err();
        assert_eq!(
            (failure.kind(), failure.phase()),
            (FailureKind::Refused, Phase::Sending)
        );
        assert_holds(&record, Some(Thing::at(version)));
        assert_eq!(api.calls(), [Update, Read]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_dropped_update_leaves_the_record_with_what_was_saved() {
    let (api, runner) = plain();
    api.update.answers([never().saving(Thing::at(2))]);
    let mut record = old_record();
    tokio::time::timeout(span("1s"), runner.update(&mut record, &3))
        .await
        .unwrap_err();
    assert_holds(&record, Some(Thing::at(2)));
    assert_eq!(record.unfinished(), Some(Op::Update));
}

#[tokio::test(start_paused = true)]
async fn an_operation_that_fails_is_a_failure_even_if_the_object_is_ready() {
    let (api, runner) = plain();
    api.create.answers([accepted_with_operation()]);
    api.operation
        .answers([ok(OperationStatus::Failed("quota exceeded".into()))]);
    let (record, failure) = kept(runner.create(&1).await);
    assert_eq!(failure.kind(), FailureKind::OperationFailed);
    assert_says(&failure, &["quota exceeded"]);
    assert_holds(&record, Some(Thing::at(1)));
}

#[tokio::test(start_paused = true)]
async fn an_update_can_repair_an_object_that_still_reads_as_failed() {
    let (api, runner) = plain();
    api.read
        .answers([until("10s", failed("bad size"), ready(2))]);
    let mut record = old_record();
    runner.read(&mut record).await.unwrap();
    runner.update(&mut record, &2).await.unwrap();

    api.read.answers([failed("worse size")]);
    let failure = runner.update(&mut record, &3).await.unwrap_err();
    assert_eq!(
        (failure.kind(), failure.elapsed().as_secs()),
        (FailureKind::ObjectFailed, 0)
    );
}

#[tokio::test(start_paused = true)]
async fn an_object_that_fails_while_finish_is_told_to_wait_ends_the_create() {
    let (api, runner) = configured();
    api.config.answers([conflict()]);
    api.read.answers([ready(1), ready(1), failed("crashed")]);
    assert_eq!(
        kept(runner.create(&1).await).1.kind(),
        FailureKind::ObjectFailed
    );
    assert_eq!(api.calls(), [Create, Read, Finish, Read, Finish, Read]);
}

#[tokio::test(start_paused = true)]
async fn a_synchronous_update_polls_nothing() {
    let api = Api::new();
    let mut record = old_record();
    Runner::new(Quota(api.clone()))
        .update(&mut record, &2)
        .await
        .unwrap();
    assert_holds(&record, Some(Thing::at(2)));
    assert_eq!((api.calls(), record.unfinished()), (vec![Update], None));
}

#[tokio::test(start_paused = true)]
async fn an_immutable_resource_refuses_updates() {
    let api = Api::new();
    let failure = Runner::new(Archive(api.clone()))
        .update(&mut old_record(), &2)
        .await
        .unwrap_err();
    assert_eq!(
        (failure.kind(), api.calls()),
        (FailureKind::Immutable, vec![])
    );
}

#[tokio::test(start_paused = true)]
async fn a_panic_in_dropping_a_hung_call_loses_nothing() {
    struct Touchy;

    impl Drop for Touchy {
        fn drop(&mut self) {
            panic!("dropped at a bad time");
        }
    }

    async fn hang_at_first(cx: &crudline::Cx<()>) {
        if cx.attempt() == 1 {
            let _touchy = Touchy;
            std::future::pending::<()>().await;
        }
    }

    struct Things;

    #[crudline::resource(idempotent_create, retain)]
    impl Things {
        async fn create(&self, (): &(), cx: &crudline::Cx<()>) -> Result<u8, Error> {
            hang_at_first(cx).await;
            Ok(7)
        }

        async fn read(&self, _: &u8, cx: &crudline::Cx<()>) -> Result<Status<()>, Error> {
            hang_at_first(cx).await;
            Ok(Status::Ready(()))
        }
    }

    assert_eq!(
        Runner::new(Things).create(&()).await.unwrap().id(),
        Some(&7)
    );
}
