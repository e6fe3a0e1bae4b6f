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
    api.create.answers([lost_reply(), accepted()]);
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
    api.find.answers([found(&["someone-elses"])]);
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
