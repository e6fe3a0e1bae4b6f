//! Guarantee 3: the key is stored before the send, and the ID before the first poll.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crudline::EventKind;
use tokio::time::timeout;

use crate::support::*;

#[tokio::test(start_paused = true)]
async fn a_dropped_create_leaves_its_id_in_the_store() {
    let (api, runner) = plain();
    api.create.answers([accepted_with_secret()]);
    api.read.answers([pending(2), never()]);
    let store = Memory::new();
    let runner = runner.with_store(store.clone());
    timeout(span("10s"), runner.create(&1)).await.unwrap_err();
    let record = store.only();
    assert_holds(&record, Some(Thing::at(2).with_secret()));
    assert_eq!(record.unfinished(), Some(Op::Create));
    assert!(record.created_at().is_some());
    assert_eq!(api.calls(), [Create, Read, Read]);
    api.assert_time("10s");
}

#[tokio::test(start_paused = true)]
async fn no_poll_follows_an_id_that_was_not_stored() {
    for trouble in [Trouble::Fails, Trouble::Hangs, Trouble::Panics] {
        let (api, runner) = plain();
        let runner = runner.with_store(Memory::troubled(1..3, trouble));
        let (mut record, failure) = kept(runner.create(&1).await);
        assert_eq!(
            (failure.kind(), failure.phase()),
            (FailureKind::Store, Phase::Storing)
        );
        assert_eq!(failure.id(), Some(ID));
        assert_holds(&record, None);
        assert_eq!(api.calls(), [Create]);
        match trouble {
            Trouble::Hangs => api.assert_time("5s"),
            _ => api.assert_no_time_passed(),
        }

        runner.resume(&mut record, &1).await.unwrap_err();
        assert_eq!(api.calls(), [Create]);
        runner.resume(&mut record, &1).await.unwrap();
        assert_eq!(api.calls(), [Create, Read]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_create_dropped_in_flight_leaves_its_key_in_the_store() {
    let (api, runner) = plain();
    api.create.answers([never()]);
    let store = Memory::new();
    timeout(span("1s"), runner.with_store(store.clone()).create(&1))
        .await
        .unwrap_err();
    let record = store.only();
    assert_eq!(
        (record.id(), record.key()),
        (None, api.calls_to(Create)[0].key)
    );
    assert!(record.progress().is_in_doubt());
}

#[tokio::test(start_paused = true)]
async fn nothing_is_sent_unless_the_key_is_stored() {
    for trouble in [Trouble::Fails, Trouble::Hangs] {
        let (api, runner) = plain();
        let failure = nothing_made(
            runner
                .with_store(Memory::troubled(0..1, trouble))
                .create(&1)
                .await,
        );
        assert_eq!((failure.kind(), api.calls()), (FailureKind::Store, vec![]));
    }
}

#[tokio::test(start_paused = true)]
async fn the_store_follows_the_whole_life_cycle() {
    let (api, runner) = configured();
    let store = Memory::new();
    let runner = runner.with_store(store.clone());
    let mut record = runner.create(&1).await.unwrap();
    assert_eq!((record.unfinished(), store.only()), (None, record.clone()));

    api.update.answers([forbidden().saving(Thing::at(2))]);
    runner.update(&mut record, &3).await.unwrap_err();
    assert_eq!(store.only(), record);

    api.read.answers([gone()]);
    runner.delete(&mut record).await.unwrap();
    assert_eq!(store.records(), []);
}

#[tokio::test(start_paused = true)]
async fn a_refused_create_takes_its_key_back() {
    let (api, runner) = plain();
    api.create.answers([forbidden()]);
    let store = Memory::new();
    nothing_made(runner.with_store(store.clone()).create(&1).await);
    assert_eq!(store.records(), []);
}

#[tokio::test(start_paused = true)]
async fn a_later_write_fails_the_operation_only_if_the_store_ends_up_behind() {
    let (api, runner) = plain();
    api.read.answers([pending(1), ready(1)]);
    let store = Memory::troubled(2..3, Trouble::Fails);
    let record = runner
        .clone()
        .with_store(store.clone())
        .create(&1)
        .await
        .unwrap();
    assert_eq!(store.only(), record);

    let (record, failure) = kept(
        runner
            .with_store(Memory::troubled(2..9, Trouble::Fails))
            .create(&1)
            .await,
    );
    assert_eq!(failure.kind(), FailureKind::Store);
    assert_holds(&record, Some(Thing::at(1)));
}

#[tokio::test(start_paused = true)]
async fn deleting_a_retained_object_only_forgets_it() {
    let (api, store) = (Api::new(), Memory::new());
    let runner = Runner::new(Archive(api.clone())).with_store(store.clone());
    let mut record = runner.create(&1).await.unwrap();
    runner.delete(&mut record).await.unwrap();
    assert_eq!(
        (api.calls(), store.records()),
        (vec![Create, Read, Read], vec![])
    );
}

#[tokio::test(start_paused = true)]
async fn what_was_saved_reaches_the_store_even_at_the_deadline() {
    let (api, runner) = plain();
    api.update.answers([never().saving(Thing::at(7))]);
    let store = Memory::new();
    let runner = runner
        .with_timeout(Op::Update, span("20s"))
        .with_store(store.clone());
    runner.update(&mut old_record(), &2).await.unwrap_err();
    assert_holds(&store.only(), Some(Thing::at(7)));
}

/// Counts the writes that fail or are dropped.
fn counting_failed_writes<R: Resource, S>(
    runner: Runner<R, S>,
) -> (Arc<AtomicUsize>, Runner<R, S>) {
    let failed = Arc::<AtomicUsize>::default();
    let counter = failed.clone();
    let runner = runner.with_observer(move |event| {
        if matches!(event.kind, EventKind::StoreFailed(_)) {
            counter.fetch_add(1, Relaxed);
        }
    });
    (failed, runner)
}

#[tokio::test(start_paused = true)]
async fn the_deadline_does_not_drop_a_write() {
    let (api, runner) = plain();
    let store = Memory::slow("5ms");
    let (failed, runner) = counting_failed_writes(runner.with_store(store.clone()));
    api.update.answers([never().saving(Thing::at(7))]);
    runner.update(&mut old_record(), &2).await.unwrap_err();
    assert_holds(&store.only(), Some(Thing::at(7)));
    assert_eq!(failed.load(Relaxed), 0);
}

#[tokio::test(start_paused = true)]
async fn an_id_found_in_the_grace_is_stored_before_the_reply_is_awaited() {
    let (api, runner) = findable();
    let store = Memory::slow("5ms");
    let runner = runner.with_timeout(Op::Create, span("10s"));
    let runner = runner.with_store(store.clone());
    api.create.answers([never()]);
    api.find.answers([until("10s", found(&[]), found(&[ID]))]);
    let killed = tokio::time::timeout(span("11s"), runner.create(&1)).await;
    assert!(killed.is_err());
    assert_holds(&store.only(), None);
}

#[tokio::test(start_paused = true)]
async fn the_advice_after_a_failed_last_write_brings_the_store_up_to_date() {
    let (_, runner) = plain();
    let store = Memory::troubled(2..3, Trouble::Fails);
    let runner = runner.with_store(store.clone());
    let (mut record, failure) = kept(runner.create(&1).await);
    assert_eq!(record.unfinished(), None);
    assert_says(&failure.advice(), &["Fix the store, then read the record"]);
    runner.read(&mut record).await.unwrap();
    assert_eq!(store.only(), record);
}

#[tokio::test(start_paused = true)]
async fn a_create_waits_for_a_slow_write_of_its_key() {
    let (api, runner) = plain();
    let store = Memory::slow("6s");
    let runner = runner.with_store(store.clone());
    let (record, _) = kept(runner.create(&1).await);
    assert_holds(&record, None);
    assert_eq!(api.calls_to(Create)[0].at.as_secs(), 6);
}

#[tokio::test(start_paused = true)]
async fn a_key_whose_write_lands_unanswered_is_taken_back() {
    let (api, runner) = plain();
    let store = Memory::troubled(0..1, Trouble::LandsUnanswered);
    let failure = nothing_made(runner.with_store(store.clone()).create(&1).await);
    assert_eq!((failure.kind(), api.calls()), (FailureKind::Store, vec![]));
    assert_eq!((store.writes(), store.records()), (2, vec![]));
}

#[tokio::test(start_paused = true)]
async fn no_write_is_idle() {
    let (api, runner) = configured();
    let store = Memory::new();
    let runner = runner.with_store(store.clone());
    api.read.answers([until("20s", pending(1), ready(1))]);
    let mut record = runner.create(&1).await.unwrap();
    assert!(api.count(Read) > 10);
    // The key, the ID, pending, ready and finished.
    assert_eq!(store.writes(), 5);

    runner.read(&mut record).await.unwrap();
    api.read.answers([until("40s", ready(1), ready(2))]);
    runner.update(&mut record, &2).await.unwrap();
    api.read.answers([until("1m", pending(2), gone())]);
    runner.delete(&mut record).await.unwrap();
    assert_eq!(store.idle_writes(), 0);
}

#[tokio::test(start_paused = true)]
async fn nothing_is_sent_or_written_once_the_record_is_taken_over() {
    for (write, calls) in [(0, vec![]), (1, vec![Create]), (2, vec![Create, Read])] {
        let (api, runner) = plain();
        api.read.answers([pending(1).optional()]);
        let store = Memory::troubled(write..9, Trouble::TakenOver);
        let failure = runner
            .with_store(store.clone())
            .create(&1)
            .await
            .unwrap_err();
        assert_eq!(failure.kind(), FailureKind::TakenOver);
        assert_eq!((api.calls(), store.writes()), (calls, write + 1));
    }

    let (api, runner) = plain();
    let runner = runner.with_store(Memory::troubled(0..9, Trouble::TakenOver));
    let mut record = old_record();
    let update = runner.update(&mut record, &2).await.unwrap_err();
    let delete = runner.delete(&mut record).await.unwrap_err();
    assert_eq!([update.kind(), delete.kind()], [FailureKind::TakenOver; 2]);
    assert_eq!(api.calls(), []);
}
