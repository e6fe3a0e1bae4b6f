//! Four resources in the shapes of real ones, written as a user would, against fakes in `apis/`.
//! Each meets the kind of incident that such a resource has had, and passes `Check`.
//!
//! The fakes keep only what the incidents need. They are no models of the real APIs.

mod apis;
mod consul;
mod gke;
mod rancher;
mod tanzu;

use std::time::Duration;

use crudline::CancellationToken;
use crudline_test::Report;
use tokio::time::{Instant, sleep};

const fn minutes(count: u64) -> Duration {
    Duration::from_secs(60 * count)
}

fn cancel_after(wait: Duration) -> CancellationToken {
    let token = CancellationToken::new();
    let cancel = token.clone();
    tokio::spawn(async move {
        sleep(wait).await;
        cancel.cancel();
    });
    token
}

/// Allows a minute for polls and for `grace`.
#[track_caller]
fn assert_took(began: Instant, expected: Duration) {
    let took = began.elapsed();
    assert!(
        (expected..expected + minutes(1)).contains(&took),
        "{took:?}"
    );
}

/// The check has had no blind spot, and has run these cases among others.
#[track_caller]
fn assert_checked(report: &Report, cases: &[&str]) {
    assert!(report.blind_spots().is_empty(), "{report}");
    for case in cases {
        let ran = report.cases();
        assert!(ran.iter().any(|it| it == case), "no {case} in {ran:#?}");
    }
}
