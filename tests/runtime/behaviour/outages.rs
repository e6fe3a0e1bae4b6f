//! A call that keeps failing is retried until the deadline, and its cause is shown long before.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use crudline::EventKind;

use crate::support::*;

/// The time and text of each event that is meant to catch a user's eye.
type Alerts = Arc<Mutex<Vec<(Duration, String)>>>;

fn watched<R: Resource>((api, runner): (Arc<Api>, Runner<R>)) -> (Arc<Api>, Runner<R>, Alerts) {
    let alerts = Alerts::default();
    let heard = alerts.clone();
    let runner = runner.with_observer(move |event| {
        if let EventKind::KeepsFailing { .. } | EventKind::Warning(_) = event.kind {
            let alert = (event.elapsed, event.kind.to_string());
            heard.lock().unwrap().push(alert);
        }
    });
    (api, runner, alerts)
}

#[track_caller]
fn assert_one_early_alert(alerts: &Alerts, parts: &[&str]) {
    let alerts = alerts.lock().unwrap();
    let [(time, text)] = &alerts[..] else {
        panic!("{alerts:?}");
    };
    assert!((span("1m")..span("2m")).contains(time), "{time:?}");
    assert_says(text, parts);
}

fn server_error<T>() -> Answer<T> {
    fail(|| Error::ambiguous("500 Internal Server Error"))
}

#[tokio::test(start_paused = true)]
async fn a_lasting_500_is_reported_once_after_a_minute() {
    let (api, runner, alerts) = watched(idempotent());
    api.create.answers([server_error()]);
    assert_says(&kept(runner.create(&1).await).1, &["500"]);
    assert_one_early_alert(&alerts, &["`create` has been failing for 1m", "500"]);
}

#[tokio::test(start_paused = true)]
async fn searches_that_work_do_not_hide_a_create_that_fails() {
    let (api, runner, alerts) = watched(findable());
    api.create.answers([server_error()]);
    api.find.answers([found(&[])]);
    let _ = runner.create(&1).await.unwrap_err();
    assert!(api.count(Find) > 1);
    assert_one_early_alert(&alerts, &["`create`", "500"]);
}

#[tokio::test(start_paused = true)]
async fn calls_that_keep_hanging_are_reported() {
    let (api, runner, alerts) = watched(plain());
    api.read.answers([never()]);
    let _ = runner.create(&1).await.unwrap_err();
    assert_one_early_alert(&alerts, &["`read`", "does not answer"]);
}

#[tokio::test(start_paused = true)]
async fn a_create_that_rides_out_an_outage_ends_without_a_warning() {
    let (api, runner, alerts) = watched(plain());
    api.read.answers([until("10m", server_error(), ready(1))]);
    assert_holds(&runner.create(&1).await.unwrap(), Some(Thing::at(1)));
    assert_one_early_alert(&alerts, &["`read` has been failing"]);
}

#[tokio::test(start_paused = true)]
async fn errors_between_calls_that_work_are_not_an_outage() {
    let (api, runner, alerts) = watched(plain());
    let flaky = (0..40).flat_map(|_| [server_error(), pending(1)]);
    api.read.answers(flaky.chain([ready(1)]));
    assert_holds(&runner.create(&1).await.unwrap(), Some(Thing::at(1)));
    assert!(api.count(Read) > 80 && api.now() > span("2m"));
    assert_eq!(*alerts.lock().unwrap(), []);
}

#[tokio::test(start_paused = true)]
async fn a_user_who_cancels_is_told_the_cause() {
    let (api, runner) = idempotent();
    api.create.answers([server_error()]);
    let runner = runner.with_cancellation(cancel_after("2m"));
    let (_, failure) = kept(runner.create(&1).await);
    assert_says(&failure, &["cancelled", "500 Internal Server Error"]);
}

/// Refreshes this many records at once, and gives the failures.
async fn refresh_together(runner: &Runner<Plain>, records: usize) -> Vec<Failure> {
    let reads = (0..records).map(|_| {
        let runner = runner.clone();
        async move { runner.read(&mut old_record()).await.err() }
    });
    let outcomes = tokio::task::JoinSet::from_iter(reads).join_all().await;
    outcomes.into_iter().flatten().collect()
}

#[tokio::test(start_paused = true)]
async fn thirty_reads_of_an_api_that_is_down_take_one_timeout() {
    let unknown_host = fail(|| Error::transient("dns error").maybe_misconfigured());
    for (fault, least, most) in [
        (server_error(), "3m", "3m2s"),
        // Each later ten still wait for one call to be cut off.
        (never(), "4m", "4m2s"),
        (unknown_host, "45s", "47s"),
    ] {
        let (api, runner) = plain();
        api.read.answers([fault]);
        let mut failures = Vec::new();
        for _ in 0..3 {
            failures.extend(refresh_together(&runner, 10).await);
        }
        assert_eq!(failures.len(), 30);
        assert_says(&failures[29], &["no call to the API has worked for"]);
        api.assert_time_within(least, most);
    }
}

#[tokio::test(start_paused = true)]
async fn an_outage_ends_with_any_answer_and_is_forgotten_if_nobody_calls() {
    for is_answered in [true, false] {
        let (api, runner) = plain();
        api.read.answers([server_error()]);
        assert_eq!(refresh_together(&runner, 2).await.len(), 2);
        if is_answered {
            api.read.answers([ready(1)]);
            assert!(refresh_together(&runner, 1).await.is_empty());
        } else {
            tokio::time::sleep(span("2m")).await;
        }
        api.read.answers([server_error(), server_error(), ready(1)]);
        assert!(refresh_together(&runner, 2).await.is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn a_write_keeps_its_own_deadline_in_an_outage() {
    let (api, runner) = plain();
    api.read.answers([until("3m50s", server_error(), gone())]);
    api.delete.answers([until("3m50s", busy(), ok(None))]);
    assert_eq!(refresh_together(&runner, 2).await.len(), 2);
    runner.delete(&mut old_record()).await.unwrap();
    assert!(api.count(Delete) > 1);
}

#[tokio::test(start_paused = true)]
async fn the_time_for_which_a_call_has_hung_beside_others_that_work_is_no_outage() {
    let (api, runner) = plain();
    let runner = runner.with_timeout(Op::Read, span("20s"));
    api.update.answers([never()]);
    api.read.answers([ready(1), never(), ready(1)]);
    let reads = async {
        // The update is cut off at 30s, and the second read just after it.
        tokio::time::sleep(span("29s")).await;
        runner.read(&mut old_record()).await.unwrap();
        runner.read(&mut old_record()).await.unwrap();
    };
    let mut updated = old_record();
    tokio::join!(kill_after("1m", runner.update(&mut updated, &2)), reads);
    assert_eq!(api.count(Read), 3);
}
