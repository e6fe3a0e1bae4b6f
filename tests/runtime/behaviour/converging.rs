//! `converge` does whatever is needed, and remembers across restarts.

use std::time::{Duration, SystemTime};

use tokio::time::{Instant, sleep};

use crate::support::*;

#[tokio::test(start_paused = true)]
async fn it_creates_reads_updates_and_deletes() {
    let (api, runner) = plain();
    let store = Memory::new();
    let runner = runner.with_store(store.clone());
    let mut slot = None;
    runner.converge(ABSENT, &mut slot).await.unwrap();
    runner.converge(present(&1, "a"), &mut slot).await.unwrap();
    assert_eq!(api.calls(), [Create, Read]);

    let writes = store.writes();
    runner
        .converge(present(&1, "a"), &mut store.reloaded())
        .await
        .unwrap();
    assert_eq!((api.calls().len(), store.writes()), (3, writes));

    api.read.answers([ready(1), ready(2), gone()]);
    runner.converge(present(&2, "b"), &mut slot).await.unwrap();
    assert_holds(slot.as_ref().unwrap(), Some(Thing::at(2)));
    runner.converge(ABSENT, &mut slot).await.unwrap();
    assert_eq!(api.calls()[3..], [Read, Update, Read, Delete, Read, Read]);
    assert_eq!((slot, store.records()), (None, vec![]));
}

#[tokio::test(start_paused = true)]
async fn it_corrects_drift_and_sends_an_edit_that_reads_cannot_show() {
    let (api, runner) = plain();
    let mut slot = None;
    runner.converge(present(&1, "a"), &mut slot).await.unwrap();
    api.read.answers([ready(5), ready(1)]);
    runner.converge(present(&1, "a"), &mut slot).await.unwrap();
    assert_eq!(api.count(Update), 1);
    runner.converge(present(&1, "b"), &mut slot).await.unwrap();
    assert_eq!(api.count(Update), 2);
}

#[tokio::test(start_paused = true)]
async fn a_spec_edited_during_a_doubt_reaches_the_api() {
    let (api, runner) = idempotent();
    let store = Memory::new();
    let runner = runner.with_store(store.clone());
    api.create.answers([never(), accepted()]);
    kill_after(
        "1s",
        runner.converge(present(&1, "old password"), &mut None),
    )
    .await;
    let mut slot = store.reloaded();
    runner
        .converge(present(&1, "new password"), &mut slot)
        .await
        .unwrap();
    assert_eq!((api.count(Create), api.count(Update)), (2, 1));
    assert_eq!(slot.unwrap().progress().revision(), Some("new password"));
}

#[tokio::test(start_paused = true)]
async fn an_accepted_update_that_never_lands_is_sent_again() {
    let (api, runner) = plain();
    let mut slot = Some(old_record());
    let failure = runner
        .converge(present(&2, "b"), &mut slot)
        .await
        .unwrap_err();
    assert_eq!(
        (failure.kind(), api.count(Update)),
        (FailureKind::TimedOut, 1)
    );
    api.read.answers([ready(1), ready(2)]);
    runner.converge(present(&2, "b"), &mut slot).await.unwrap();
    assert_eq!(api.count(Update), 2);
}

#[tokio::test(start_paused = true)]
async fn an_update_that_outlasts_its_timeout_is_not_started_over() {
    let (api, runner) = plain();
    api.read
        .answers([ready(1), until("15m", pending(1), ready(2))]);
    let mut slot = Some(old_record());
    runner
        .converge(present(&2, "b"), &mut slot)
        .await
        .unwrap_err();
    runner.converge(present(&2, "b"), &mut slot).await.unwrap();
    assert_eq!(api.count(Update), 1);
}

#[tokio::test(start_paused = true)]
async fn an_object_deleted_during_an_update_is_created_again() {
    let (api, runner) = plain();
    api.read
        .answers([ready(1), gone(), gone(), gone(), gone(), ready(2)]);
    let mut slot = Some(old_record());
    let old_key = slot.as_ref().unwrap().key();
    runner.converge(present(&2, "b"), &mut slot).await.unwrap();
    assert_eq!(api.stages(), [Read, Update, Read, Create, Read]);
    assert_ne!(slot.unwrap().key(), old_key);
}

#[tokio::test(start_paused = true)]
async fn an_object_that_never_shows_is_not_created_twice_in_one_call() {
    let (api, runner) = plain();
    api.read.answers([gone()]);
    let mut slot = None;
    let failure = runner
        .converge(present(&1, "a"), &mut slot)
        .await
        .unwrap_err();
    assert_eq!((failure.kind(), api.count(Create)), (FailureKind::Gone, 1));
    assert_holds(&slot.unwrap(), None);
}

#[tokio::test(start_paused = true)]
async fn a_failed_object_is_reported_and_an_edit_may_repair_it() {
    let (api, runner) = plain();
    api.read.answers([failed("bad size")]);
    let mut slot = None;
    for _ in 0..2 {
        let failure = runner
            .converge(present(&1, "a"), &mut slot)
            .await
            .unwrap_err();
        assert_eq!(failure.kind(), FailureKind::ObjectFailed);
    }
    api.read.answers([ready(2)]);
    runner.converge(present(&2, "b"), &mut slot).await.unwrap();
    assert_eq!(api.stages(), [Create, Read, Update, Read]);
}

#[tokio::test(start_paused = true)]
async fn an_edit_to_an_immutable_object_is_refused() {
    let runner = Runner::new(Archive(Api::new()));
    let mut slot = Some(old_record());
    runner.converge(present(&1, "a"), &mut slot).await.unwrap();
    let failure = runner
        .converge(present(&2, "b"), &mut slot)
        .await
        .unwrap_err();
    assert_eq!(failure.kind(), FailureKind::Immutable);
}

#[tokio::test(start_paused = true)]
async fn an_object_that_is_wanted_again_is_not_deleted() {
    let (api, runner) = plain();
    let mut slot = None;
    runner.converge(present(&1, "a"), &mut slot).await.unwrap();
    api.delete.answers([throttled_for("2s")]);
    kill_after("1s", runner.converge(ABSENT, &mut slot)).await;
    runner.converge(present(&1, "a"), &mut slot).await.unwrap();
    assert_eq!((api.count(Delete), slot.unwrap().unfinished()), (1, None));
}

#[tokio::test(start_paused = true)]
async fn an_unwanted_idempotent_create_in_doubt_is_resent_to_be_deleted() {
    let (api, runner) = idempotent();
    api.create.answers([never(), accepted()]);
    let mut slot = None;
    kill_after("1s", runner.converge(present(&1, "a"), &mut slot)).await;
    api.read.answers([ready(1), gone()]);
    runner
        .converge(Wanted::Absent { spec: Some(&1) }, &mut slot)
        .await
        .unwrap();
    assert_eq!((api.stages(), slot), (vec![Create, Delete, Read], None));
}

/// Restarts a create that never ends every three minutes, and returns when it timed out.
async fn time_out_across_restarts(step_back_at_each_restart: Duration) -> Duration {
    let (api, runner) = plain();
    let store = Memory::new();
    api.read.answers([pending(1)]);
    let (wall, began) = (SystemTime::now(), Instant::now());
    for restarts in 0..20 {
        let behind = step_back_at_each_restart * restarts;
        let runner = runner.clone().with_store(store.clone());
        let runner = runner.with_wall_clock(move || wall + began.elapsed() - behind);
        let runner = runner.with_cancellation(cancel_after("3m"));
        let failure = runner
            .converge(present(&1, "a"), &mut store.reloaded())
            .await
            .unwrap_err();
        if failure.kind() == FailureKind::TimedOut {
            assert_eq!(
                (failure.elapsed().as_secs_f64().round(), api.count(Create)),
                (1200.0, 1)
            );
            break;
        }
    }
    api.now()
}

#[tokio::test(start_paused = true)]
async fn a_deadline_holds_across_restarts_also_if_the_clock_steps_back() {
    for step in [Duration::ZERO, span("2m"), span("24h")] {
        let ended = time_out_across_restarts(step).await;
        assert_eq!(ended.as_secs_f64().round(), 1200.0, "{step:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_deadline_that_passed_during_an_outage_allows_a_last_look() {
    for (answer, succeeds) in [(ready(1), true), (pending(1), false)] {
        let (api, runner) = plain();
        let store = Memory::new();
        let runner = runner.with_store(store.clone());
        api.read.answers([pending(1)]);
        kill_after("1m", runner.converge(present(&1, "a"), &mut None)).await;
        sleep(span("1h")).await;
        api.read.answers([answer]);
        let outcome = runner
            .converge(present(&1, "a"), &mut store.reloaded())
            .await;
        assert_eq!(outcome.is_ok(), succeeds);
        api.assert_time("1h1m");

        // The failure has been reported, so the next call has a deadline of its own.
        api.read.answers([until("1h3m", pending(1), ready(1))]);
        runner
            .converge(present(&1, "a"), &mut store.reloaded())
            .await
            .unwrap();
    }
}

#[tokio::test(start_paused = true)]
async fn a_retry_after_longer_than_the_timeout_holds_across_restarts() {
    let (api, runner) = plain();
    let store = Memory::new();
    let runner = runner.with_store(store.clone());
    api.create.answers([throttled_for("1h"), accepted()]);
    for _ in 0..3 {
        let failure = runner
            .converge(present(&1, "a"), &mut store.reloaded())
            .await
            .unwrap_err();
        assert!(failure.retry_after().unwrap() > span("59m"));
    }
    sleep(span("50m")).await;
    runner
        .converge(present(&1, "a"), &mut store.reloaded())
        .await
        .unwrap();
    assert_eq!(api.calls_to(Create)[1].at.as_secs_f64().round(), 3600.0);
}

#[tokio::test(start_paused = true)]
async fn a_delete_that_is_resumed_after_its_deadline_succeeds_if_the_object_is_gone() {
    for reply in [ok(None), never()] {
        let (api, runner) = plain();
        let store = Memory::new();
        let runner = runner.with_store(store.clone());
        api.delete.answers([reply]);
        api.read.answers([until("1m", ready(1), gone())]);
        kill_after("10s", runner.converge(ABSENT, &mut Some(old_record()))).await;
        sleep(span("1h")).await;
        let mut record = store.reloaded();
        runner.converge(ABSENT, &mut record).await.unwrap();
        assert_eq!((record, api.count(Delete)), (None, 1));
    }
}

#[tokio::test(start_paused = true)]
async fn an_object_that_is_wanted_again_is_not_reported_ready_while_its_delete_may_land() {
    let (api, runner) = plain();
    let mut record = None;
    runner
        .converge(present(&1, "a"), &mut record)
        .await
        .unwrap();
    api.delete.answers([never()]);
    let cancelled = runner.clone().with_cancellation(cancel_after("1s"));
    cancelled.converge(ABSENT, &mut record).await.unwrap_err();

    let too_soon = ready(1).optional();
    api.read
        .answers([until("10s", too_soon, until("40s", gone(), ready(1)))]);
    runner
        .converge(present(&1, "a"), &mut record)
        .await
        .unwrap();
    assert_eq!((api.count(Delete), api.count(Create)), (1, 2));
}
