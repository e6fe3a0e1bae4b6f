//! How long the runtime waits after an error.

use std::collections::HashSet;

use crate::support::*;

#[tokio::test(start_paused = true)]
async fn a_blocked_delete_is_retried_and_names_the_blocker() {
    let blocked = || fail(|| Error::conflict("still used by subnet-7"));
    let (api, runner) = plain();
    api.delete.answers([until("1m30s", blocked(), ok(None))]);
    api.read.answers([gone()]);
    let mut record = old_record();
    let failure = runner.delete(&mut record).await.unwrap_err();
    assert_eq!(failure.kind(), FailureKind::TimedOut);
    assert_says(&failure, &["subnet-7"]);
    assert_holds(&record, Some(Thing::at(1)));
    api.assert_time("1m");

    runner.delete(&mut record).await.unwrap();
    assert!(api.stages().ends_with(&[Delete, Read]));
    api.assert_time_within("1m30s", "2m");
}

#[tokio::test(start_paused = true)]
async fn retry_after_sets_the_wait() {
    let (api, runner) = plain();
    api.create.answers([throttled_for("30s"), accepted()]);
    api.read.answers([throttled_for("30s"), ready(1)]);
    assert_holds(&runner.create(&1).await.unwrap(), Some(Thing::at(1)));
    assert_eq!(api.calls(), [Create, Create, Read, Read]);
    assert!(api.calls_to(Create)[1].at >= span("30s"));
    api.assert_time_within("1m", "1m0.51s");
}

#[tokio::test(start_paused = true)]
async fn simultaneous_failures_retry_at_different_times() {
    let (api, runner) = plain();
    api.read.answers([until("1ms", busy(), ready(1))]);
    let mut reads = tokio::task::JoinSet::new();
    for _ in 0..500 {
        let runner = runner.clone();
        reads.spawn(async move { runner.read(&mut old_record()).await.unwrap() });
    }
    assert_eq!(reads.join_all().await, vec![Condition::Ready; 500]);
    let retries: HashSet<_> = api.calls_to(Read)[500..]
        .iter()
        .map(|call| call.at)
        .collect();
    assert_eq!(api.count(Read), 1000);
    // There are 125 milliseconds to choose from.
    assert!(retries.len() > 100, "{}", retries.len());
    api.assert_time_within("200ms", "251ms");
}

#[tokio::test(start_paused = true)]
async fn an_errors_own_window_ends_its_retries() {
    let propagating = || Error::fatal("403 Forbidden").retry_for(span("2m"));
    let (api, runner) = plain();
    api.create.answers([fail(propagating)]);
    let failure = nothing_made(runner.create(&1).await);
    assert_eq!(failure.kind(), FailureKind::Refused);
    assert_says(&failure, &["403"]);
    assert!(api.count(Create) > 5);
    api.assert_time("2m");

    api.create.answers([accepted()]);
    api.read.answers([fail(propagating)]);
    assert_eq!(kept(runner.create(&1).await).1.kind(), FailureKind::Refused);
    api.assert_time_within("4m", "4m0.01s");
}

#[tokio::test(start_paused = true)]
async fn a_window_does_not_license_a_blind_resend() {
    let (api, runner) = plain();
    api.create.answers([fail(|| {
        Error::unclassified("who knows").retry_for(span("2m"))
    })]);
    assert_eq!(
        kept(runner.create(&1).await).1.kind(),
        FailureKind::OutcomeUnknown
    );
    assert_eq!(api.calls(), [Create]);
}

#[tokio::test(start_paused = true)]
async fn a_retry_after_past_the_deadline_fails_at_once() {
    let (api, runner) = plain();
    api.create.answers([throttled_for("30s")]);
    api.delete.answers([throttled_for("30s")]);
    let runner = runner
        .with_timeout(Op::Create, span("20s"))
        .with_timeout(Op::Delete, span("20s"));
    for failure in [
        nothing_made(runner.create(&1).await),
        runner.delete(&mut old_record()).await.unwrap_err(),
    ] {
        assert_eq!(failure.kind(), FailureKind::TimedOut);
        assert_says(
            &failure,
            &["a wait of 30s, which passes the deadline", "429"],
        );
    }
    api.assert_no_time_passed();
}

#[tokio::test(start_paused = true)]
async fn retry_after_does_not_change_the_class() {
    let (api, runner) = findable();
    api.create
        .answers([fail(|| Error::ambiguous("503").retry_after(span("10s")))]);
    api.find.answers([found(&[ID])]);
    assert_holds(&runner.create(&1).await.unwrap(), Some(Thing::at(1)));
    assert_eq!(api.calls(), [Create, Find, Read]);
    api.assert_time_within("10s", "10.3s");

    api.read
        .answers([fail(|| Error::fatal("403").retry_after(span("1s")))]);
    assert_eq!(
        runner.read(&mut old_record()).await.unwrap_err().attempts(),
        1
    );
}

#[tokio::test(start_paused = true)]
async fn back_off_doubles_to_its_cap() {
    let (api, runner) = plain();
    api.update.answers([busy()]);
    runner.update(&mut old_record(), &2).await.unwrap_err();
    let calls = api.calls_to(Update);
    for (pair, doublings) in calls.windows(2).zip(0..12) {
        let ceiling = (span("250ms") * (1 << doublings)).min(span("30s"));
        let wait = pair[1].at - pair[0].at;
        assert!(
            (ceiling / 2..=ceiling + span("1ms")).contains(&wait),
            "{wait:?} of {ceiling:?}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_success_resets_the_back_off_and_the_window() {
    let propagating = || Error::fatal("403 Forbidden").retry_for(span("2m"));
    let (api, runner) = plain();
    api.create
        .answers([until("1m59s", fail(propagating), accepted())]);
    api.read
        .answers([until("2m5s", fail(propagating), ready(1))]);
    assert_holds(&runner.create(&1).await.unwrap(), Some(Thing::at(1)));
    let reads = api.calls_to(Read);
    assert!(reads[1].at - reads[0].at <= span("251ms"));
}

#[tokio::test(start_paused = true)]
async fn retry_after_holds_back_whichever_call_comes_next() {
    let (api, runner) = plain();
    api.read.answers([
        fail(|| Error::not_found("404").retry_after(span("10s"))),
        ready(1),
    ]);
    let mut record = runner.create(&1).await.unwrap();
    api.assert_time("10s");

    api.update.answers([
        fail(|| Error::fatal("403").retry_after(span("1m"))),
        ok(Some(Operation::new("op-2"))),
    ]);
    runner.update(&mut record, &2).await.unwrap_err();
    assert_eq!(api.calls().last(), Some(&Update));

    api.operation.answers([
        forbidden(),
        fail(|| Error::transient("429").retry_after(span("45s"))),
    ]);
    runner.update(&mut record, &2).await.unwrap_err();
    api.read.answers([gone()]);
    runner.delete(&mut record).await.unwrap();
    api.assert_time_within("55s", "55.3s");
}

#[tokio::test(start_paused = true)]
async fn errors_of_an_earlier_operation_are_not_held_against_the_change() {
    fn grant() -> Error {
        Error::fatal("403 Forbidden").retry_for(span("20s"))
    }
    // The wait ends at half the delete's time, or when the error's window closes.
    let cases = [
        (busy(), busy(), "40s", "40.3s"),
        (fail(grant), fail(grant), "30s", "30.3s"),
    ];
    for (poll, first_delete, earliest, latest) in cases {
        let (api, runner) = plain();
        api.create.answers([accepted_with_operation()]);
        api.operation.answers([poll]);
        let impatient = runner.clone().with_timeout(Op::Create, span("10s"));
        let (mut record, _) = kept(impatient.create(&1).await);
        api.delete.answers([first_delete, ok(None)]);
        api.read.answers([gone()]);
        runner.delete(&mut record).await.unwrap();
        api.assert_time_within(earliest, latest);
    }
}

#[tokio::test(start_paused = true)]
async fn the_wait_is_the_longer_of_retry_after_and_the_back_off() {
    let (api, runner) = plain();
    api.update.answers([throttled_for("1s")]);
    runner.update(&mut old_record(), &2).await.unwrap_err();
    let calls = api.calls_to(Update);
    let waits: Vec<_> = calls
        .windows(2)
        .map(|pair| pair[1].at - pair[0].at)
        .collect();
    assert!(
        waits[0] >= span("1s") && waits[8] >= span("15s"),
        "{waits:?}"
    );
}

#[tokio::test(start_paused = true)]
async fn a_failure_passes_on_what_is_left_of_retry_after() {
    let (api, runner) = plain();
    api.delete.answers([throttled_for("1h"), forbidden()]);
    let failure = runner.delete(&mut old_record()).await.unwrap_err();
    assert_eq!(failure.retry_after(), Some(span("1h")));
    let failure = runner.delete(&mut old_record()).await.unwrap_err();
    assert_eq!(failure.retry_after(), None);
}

fn wrong_url<T>() -> Answer<T> {
    fail(|| Error::transient("404 from a gateway").maybe_misconfigured())
}

#[tokio::test(start_paused = true)]
async fn what_looks_like_a_wrong_url_is_given_up_within_a_minute_if_nothing_has_worked() {
    let (api, runner) = plain();
    api.read.answers([wrong_url()]);
    let mut record = old_record();
    let failure = runner.read(&mut record).await.unwrap_err();
    assert_eq!(failure.kind(), FailureKind::Refused);
    assert_says(&failure, &["404 from a gateway"]);
    assert_holds(&record, Some(Thing::at(1)));
    api.assert_time_within("30s", "1m");
}

#[tokio::test(start_paused = true)]
async fn the_same_error_is_ridden_out_once_a_call_has_worked() {
    let (api, runner) = plain();
    api.read.answers([until("10m", wrong_url(), ready(1))]);
    assert_holds(&runner.create(&1).await.unwrap(), Some(Thing::at(1)));
    api.assert_time_within("10m", "11m");
}
