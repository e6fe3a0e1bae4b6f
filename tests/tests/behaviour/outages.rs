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
