//! Guarantee 4: a create is never sent blindly twice.

use crate::support::*;

#[tokio::test(start_paused = true)]
async fn an_idempotent_create_is_resent_with_its_key() {
    let (api, runner) = idempotent();
    api.create.answers([lost_reply(), conflict(), accepted()]);
    let record = runner.create(&1).await.unwrap();
    assert_holds(&record, Some(Thing::at(1)));
    assert_eq!(api.calls(), [Create, Create, Create, Read]);
    assert!(
        api.calls_to(Create)
            .iter()
            .all(|call| call.key == record.key())
    );
    api.assert_time_within("375ms", "752ms");
}

#[tokio::test(start_paused = true)]
async fn a_findable_create_is_found() {
    let (api, runner) = findable();
    api.create.answers([lost_reply()]);
    api.find.answers([until("29s", found(&[]), found(&[ID]))]);
    assert_holds(&runner.create(&1).await.unwrap(), Some(Thing::at(1)));
    assert_eq!(
        (api.stages(), api.count(Create)),
        (vec![Create, Find, Read], 1)
    );
    api.assert_time_within("29s", "30.002s");
}

#[tokio::test(start_paused = true)]
async fn any_other_create_has_an_unknown_outcome() {
    let (api, runner) = plain();
    api.create.answers([lost_reply(), accepted().optional()]);
    let (mut record, failure) = kept(runner.create(&1).await);
    assert_eq!(
        (failure.kind(), record.id()),
        (FailureKind::OutcomeUnknown, None)
    );
    assert_says(
        &failure,
        &["connection reset", &record.key().to_string(), "may exist"],
    );

    for failure in [
        runner.resume(&mut record, &1).await.unwrap_err(),
        runner.read(&mut record).await.unwrap_err(),
        runner.delete(&mut record).await.unwrap_err(),
    ] {
        assert_eq!(failure.kind(), FailureKind::OutcomeUnknown);
    }
    assert_eq!(api.calls(), [Create]);
    api.assert_no_time_passed();
}

#[tokio::test(start_paused = true)]
async fn identical_specs_get_distinct_keys() {
    let (api, runner) = idempotent();
    api.create.answers([
        accepted().after("1s"),
        ok(Accepted::new("thing-2".to_owned())).after("1s"),
    ]);
    let (first, second) = tokio::join!(runner.create(&1), runner.create(&1));
    let (first, second) = (first.unwrap(), second.unwrap());
    assert_ne!(first.key(), second.key());
    assert_ne!(first.id(), second.id());
    let sent: Vec<_> = api.calls_to(Create).iter().map(|call| call.key).collect();
    assert_eq!(sent, [first.key(), second.key()]);
    api.assert_time("1s");
}

#[tokio::test(start_paused = true)]
async fn a_first_conflict_fails_with_an_import_hint() {
    let (api, runner) = idempotent_and_findable();
    api.create.answers([conflict()]);
    api.find.answers([found(&["someone-elses"]).optional()]);
    let failure = nothing_made(runner.create(&1).await);
    assert_eq!(failure.kind(), FailureKind::Conflict);
    assert_says(&failure, &["409", "import it"]);
    assert_eq!(api.calls(), [Create]);
    api.assert_no_time_passed();
}

#[tokio::test(start_paused = true)]
async fn a_reply_within_the_grace_gives_a_timeout_with_the_id() {
    let (api, runner) = plain();
    api.create
        .answers([busy().after("19m59.9s"), accepted().after("3s")]);
    let store = Memory::new();
    let runner = runner
        .with_store(store.clone())
        .with_settings(|s| s.with_backoff_max(span("1ms")));
    let (record, failure) = kept(runner.create(&1).await);
    assert_eq!(failure.kind(), FailureKind::TimedOut);
    assert_holds(&record, None);
    assert_eq!((api.calls(), store.only()), (vec![Create, Create], record));
    api.assert_time("20m2.9s");
}

#[tokio::test(start_paused = true)]
async fn a_refused_resend_leaves_the_outcome_unknown() {
    let (api, runner) = idempotent();
    api.create.answers([
        lost_reply(),
        fail(|| Error::fatal("401 Unauthorized")),
        accepted(),
    ]);
    let (mut record, failure) = kept(runner.create(&1).await);
    let key = api.calls_to(Create)[0].key;
    assert_eq!(
        (failure.kind(), failure.key()),
        (FailureKind::OutcomeUnknown, key)
    );
    assert_says(&failure, &["401", &key.to_string(), "resume"]);
    api.assert_time_within("125ms", "251ms");

    runner.resume(&mut record, &1).await.unwrap();
    assert_holds(&record, Some(Thing::at(1)));
    assert_eq!(api.calls(), [Create, Create, Create, Read]);
    assert!(api.calls_to(Create).iter().all(|call| call.key == key));
}

#[tokio::test(start_paused = true)]
async fn a_resend_needs_an_empty_find_that_started_after_consistency() {
    let (api, runner) = findable();
    api.create.answers([lost_reply().after("10s"), accepted()]);
    // The first ends after 40s, but began before.
    api.find
        .answers([found(&[]).after("29.9s"), busy(), found(&[]), found(&[ID])]);
    assert_holds(&runner.create(&1).await.unwrap(), Some(Thing::at(1)));
    assert_eq!(api.calls(), [Create, Find, Find, Find, Create, Read, Find]);
    assert!(api.calls_to(Find)[2].at >= span("40s"));
}

#[tokio::test(start_paused = true)]
async fn a_find_that_keeps_failing_never_permits_a_resend() {
    let (api, runner) = findable();
    api.create.answers([lost_reply()]);
    api.find.answers([busy()]);
    assert_eq!(
        kept(runner.create(&1).await).1.kind(),
        FailureKind::OutcomeUnknown
    );
    assert_eq!(api.count(Create), 1);
    api.assert_time("20m5s");
}

#[tokio::test(start_paused = true)]
async fn several_matches_fail_naming_every_id() {
    let (api, runner) = findable();
    api.create.answers([lost_reply()]);
    api.find
        .answers([found(&["a", "b", "c"]), found(&[ID, ID])]);
    let (mut record, failure) = kept(runner.create(&1).await);
    assert_eq!(
        (failure.kind(), record.id()),
        (FailureKind::SeveralMatches, None)
    );
    assert_says(&failure, &[r#"["a", "b", "c"]"#]);

    runner.resume(&mut record, &1).await.unwrap();
    assert_holds(&record, Some(Thing::at(1)));
}

#[tokio::test(start_paused = true)]
async fn an_unclassified_error_or_a_panic_is_looked_for_and_never_resent() {
    for answer in [panics, || fail(|| Error::unclassified("who knows"))] {
        let (api, runner) = idempotent_and_findable();
        api.create.answers([answer()]);
        assert_eq!(
            kept(runner.create(&1).await).1.kind(),
            FailureKind::OutcomeUnknown
        );
        assert_eq!(api.stages(), [Create, Find]);
        api.assert_time("30s");

        api.find.answers([found(&[ID])]);
        assert_holds(&runner.create(&1).await.unwrap(), Some(Thing::at(1)));
        assert_eq!(api.count(Create), 2);
    }
}

#[tokio::test(start_paused = true)]
async fn a_conflict_after_doubt_is_adopted_only_if_find_proves_it_ours() {
    for ours in [true, false] {
        let (api, runner) = findable();
        api.create.answers([lost_reply(), conflict()]);
        api.find.answers([until(
            "35s",
            found(&[]),
            found(if ours { &[ID] } else { &[] }),
        )]);
        match runner.create(&1).await {
            Ok(record) => assert!(ours && record.id().is_some()),
            Err(failure) => assert!(!ours && failure.kind() == FailureKind::OutcomeUnknown),
        }
        assert_eq!(api.count(Create), 2);
    }
}

#[tokio::test(start_paused = true)]
async fn a_cancelled_create_in_doubt_is_looked_for_but_not_resent() {
    let (api, runner) = idempotent_and_findable();
    api.create.answers([never()]);
    api.find.answers([until("3s", found(&[]), found(&[ID]))]);
    let (record, failure) = kept(
        runner
            .with_cancellation(cancel_after("1s"))
            .create(&1)
            .await,
    );
    assert_eq!(failure.kind(), FailureKind::Cancelled);
    assert_holds(&record, None);
    assert_eq!(api.stages(), [Create, Find]);
    // Half of the grace that is left goes to waiting for the reply.
    api.assert_time_within("4.5s", "4.7s");
}

#[tokio::test(start_paused = true)]
async fn deleting_a_create_in_doubt_finds_the_object_or_rules_it_out() {
    let (api, runner) = findable();
    let in_doubt = || Record::in_doubt(crudline::RequestKey::random());
    runner.delete(&mut in_doubt()).await.unwrap();
    assert_eq!(api.stages(), [Find]);
    api.assert_time("30s");

    api.find.answers([found(&[ID])]);
    api.read.answers([gone()]);
    runner.delete(&mut in_doubt()).await.unwrap();
    assert_eq!(api.stages(), [Find, Read, Delete, Read]);
}

#[test]
fn keys_are_distinct_version_4_uuids_across_threads() {
    let draw = || {
        (0..20_000)
            .map(|_| crudline::RequestKey::random())
            .collect::<Vec<_>>()
    };
    let threads = [(); 4].map(|()| std::thread::spawn(draw));
    let keys: std::collections::HashSet<_> = threads
        .into_iter()
        .flat_map(|thread| thread.join().unwrap())
        .collect();
    assert_eq!(keys.len(), 80_000);
    for key in keys.into_iter().take(1000) {
        let text = key.to_string();
        assert!(
            &text[14..15] == "4" && "89ab".contains(&text[19..20]),
            "{text}"
        );
        assert_eq!(text.to_uppercase().parse(), Ok(key));
    }
}

#[tokio::test(start_paused = true)]
async fn an_empty_id_is_an_ambiguous_reply() {
    let empty = || ok(Accepted::new(String::new()));
    let (api, runner) = plain();
    api.create.answers([empty()]);
    let (record, failure) = kept(runner.create(&1).await);
    assert_eq!(
        (failure.kind(), record.id()),
        (FailureKind::OutcomeUnknown, None)
    );
    assert_says(&failure, &["no ID, or an empty one"]);

    let (api, runner) = findable();
    api.create.answers([empty()]);
    api.find.answers([found(&[""]), found(&[ID])]);
    assert_holds(&runner.create(&1).await.unwrap(), Some(Thing::at(1)));
    assert_eq!(api.calls(), [Create, Find, Find, Read]);
}

#[tokio::test(start_paused = true)]
async fn a_resumed_idempotent_create_looks_first() {
    let (api, runner) = idempotent_and_findable();
    let store = Memory::new();
    let runner = runner.with_store(store.clone());
    api.create.answers([never()]);
    kill_after("1s", runner.create(&1)).await;
    api.find.answers([found(&[ID])]);
    runner
        .resume(&mut store.reloaded().unwrap(), &1)
        .await
        .unwrap();
    assert_eq!(api.calls(), [Create, Find, Read]);
}

#[tokio::test(start_paused = true)]
async fn a_create_is_not_resent_once_the_api_may_have_forgotten_its_key() {
    for (pause, resent) in [("59m", true), ("61m", false)] {
        let (api, runner) = idempotent();
        let store = Memory::new();
        let runner = runner.with_store(store.clone());
        api.create.answers([never(), accepted().optional()]);
        kill_after("1s", runner.create(&1)).await;
        tokio::time::sleep(span(pause)).await;
        let outcome = runner.resume(&mut store.reloaded().unwrap(), &1).await;
        let unknown = outcome.is_err_and(|failure| failure.kind() == FailureKind::OutcomeUnknown);
        assert_eq!((api.count(Create) == 2, unknown), (resent, !resent));
    }
}

#[tokio::test(start_paused = true)]
async fn a_create_killed_while_it_waits_out_a_429_is_not_in_doubt() {
    let (api, runner) = plain();
    let store = Memory::new();
    let runner = runner.with_store(store.clone());
    api.create.answers([throttled_for("30s"), accepted()]);
    kill_after("10s", runner.create(&1)).await;
    let mut record = store.reloaded().unwrap();
    runner.resume(&mut record, &1).await.unwrap();
    assert_holds(&record, Some(Thing::at(1)));
    assert!(api.calls_to(Create)[1].at >= span("29.99s"));
}

#[tokio::test(start_paused = true)]
async fn a_doubt_that_is_resumed_every_second_is_ruled_out_on_time() {
    let (api, runner) = findable();
    let store = Memory::new();
    let runner = runner.with_store(store.clone());
    api.create.answers([never(), accepted()]);
    api.find.answers([until("31.1s", found(&[]), found(&[ID]))]);
    kill_after("1s", runner.create(&1)).await;
    while api.count(Create) == 1 && api.now() < span("1m") {
        let mut record = store.reloaded().unwrap();
        let _ = tokio::time::timeout(span("1s"), runner.resume(&mut record, &1)).await;
    }
    assert_eq!(api.calls_to(Create)[1].at.as_secs(), 31);
}

#[tokio::test(start_paused = true)]
async fn a_long_create_that_is_killed_is_not_ruled_out_by_its_age() {
    let (api, runner) = findable();
    let store = Memory::new();
    let runner = runner.with_store(store.clone());
    api.create.answers([never()]);
    api.find.answers([until("5m20s", found(&[]), found(&[ID]))]);
    kill_after("5m", runner.create(&1)).await;
    runner
        .resume(&mut store.reloaded().unwrap(), &1)
        .await
        .unwrap();
    assert_eq!(api.count(Create), 1);
}

#[tokio::test(start_paused = true)]
async fn a_taken_name_is_not_resent_for_the_whole_timeout_after_a_kill() {
    let (api, runner) = idempotent();
    let store = Memory::new();
    let runner = runner.with_store(store.clone());
    api.create.answers([never(), conflict()]);
    kill_after("1s", runner.create(&1)).await;
    let failure = runner
        .resume(&mut store.reloaded().unwrap(), &1)
        .await
        .unwrap_err();
    assert_says(&failure, &["409", "import it"]);
    api.assert_time_within("31s", "32s");
}

#[tokio::test(start_paused = true)]
async fn two_resumes_that_both_resend_are_reported() {
    let (api, runner) = findable();
    api.create
        .answers([accepted(), ok(Accepted::new("thing-2".to_owned()))]);
    api.find
        .answers([until("35s", found(&[]), found(&[ID, "thing-2"]))]);
    let mut one = Record::in_doubt(crudline::RequestKey::random());
    let mut other = one.clone();
    let (first, second) = tokio::join!(runner.resume(&mut one, &1), runner.resume(&mut other, &1));
    assert_eq!(api.count(Create), 2);
    for failure in [first.unwrap_err(), second.unwrap_err()] {
        assert_eq!(failure.kind(), FailureKind::SeveralMatches);
        assert_says(&failure, &[ID, "thing-2"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_doubt_that_a_lasting_refusal_keeps_open_can_be_abandoned() {
    let (api, runner) = idempotent();
    let store = Memory::new();
    let runner = runner.with_store(store.clone());
    api.create.answers([lost_reply(), forbidden()]);
    let (mut record, failure) = kept(runner.create(&1).await);
    assert_says(&failure.advice(), &["abandon the record"]);
    let failure = runner.delete(&mut record).await.unwrap_err();
    assert_says(&failure.advice(), &["abandon the record"]);
    runner.abandon(&mut record).await.unwrap();
    assert_eq!((store.records(), api.count(Create)), (vec![], 2));
}

#[tokio::test(start_paused = true)]
async fn one_other_id_after_a_resend_is_a_duplicate_only_once_the_search_cannot_be_lagging() {
    let catches_up = until("40s", found(&["thing-0"]), found(&[ID]));
    for (afterwards, is_duplicate) in [(catches_up, false), (found(&["thing-0"]), true)] {
        let (api, runner) = findable();
        api.create.answers([lost_reply(), accepted()]);
        api.find.answers([until("30.1s", found(&[]), afterwards)]);
        let kind = runner.create(&1).await.err().map(|failure| failure.kind());
        assert_eq!(kind, is_duplicate.then_some(FailureKind::SeveralMatches));
        assert_eq!(api.count(Create), 2);
    }
}
