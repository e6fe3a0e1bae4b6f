//! `converge` says what it did, and a failure says whether trying again can help.

use crudline::Converged::{Created, Deleted, Recreated, Unchanged, Updated};

use crate::support::*;

#[tokio::test(start_paused = true)]
async fn converge_says_what_it_did() {
    let (api, runner) = plain();
    let mut slot = None;
    let mut converge = async |wanted| runner.converge(wanted, &mut slot).await.unwrap();
    assert_eq!(converge(ABSENT).await, Unchanged);
    assert_eq!(converge(present(&1, "a")).await, Created);
    assert_eq!(converge(present(&1, "a")).await, Unchanged);

    api.read.answers([ready(1), ready(2)]);
    assert_eq!(converge(present(&2, "b")).await, Updated);

    tokio::time::sleep(span("1h")).await;
    api.read.answers([gone(), gone(), ready(2)]);
    assert_eq!(converge(present(&2, "b")).await, Recreated);
    assert_eq!(api.count(Create), 2);

    api.read.answers([gone()]);
    assert_eq!(converge(ABSENT).await, Deleted);
}

#[tokio::test(start_paused = true)]
async fn a_create_that_timed_out_is_retryable_and_counts_for_the_call_that_finishes_it() {
    for (revision, updates) in [("a", 0), ("edited", 1)] {
        let (api, runner) = plain();
        let mut slot = None;
        api.read.answers([pending(1)]);
        let failure = runner.converge(present(&1, "a"), &mut slot).await;
        assert!(failure.unwrap_err().is_retryable());

        api.read.answers([ready(1)]);
        let done = runner.converge(present(&1, revision), &mut slot).await;
        assert_eq!(done.unwrap(), Created);
        assert_eq!((api.count(Create), api.count(Update)), (1, updates));
    }
}

#[tokio::test(start_paused = true)]
async fn a_create_in_doubt_is_retryable_only_if_something_can_settle_it() {
    let (api, runner) = plain();
    api.create.answers([lost_reply()]);
    let (_, failure) = kept(runner.create(&1).await);
    assert_eq!(failure.kind(), FailureKind::OutcomeUnknown);
    assert!(!failure.is_retryable());

    for (resend, is_retryable) in [(lost_reply(), true), (forbidden(), false)] {
        let (api, runner) = idempotent();
        api.create.answers([lost_reply(), resend]);
        let (_, failure) = kept(runner.create(&1).await);
        assert_eq!(failure.kind(), FailureKind::OutcomeUnknown);
        assert_eq!(failure.is_retryable(), is_retryable, "{failure}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_refusal_a_conflict_and_a_failed_object_need_a_change_first() {
    for refusal in [forbidden(), conflict()] {
        let (api, runner) = plain();
        api.create.answers([refusal]);
        assert!(!nothing_made(runner.create(&1).await).is_retryable());
    }
    let (api, runner) = plain();
    api.read.answers([failed("out of capacity")]);
    assert!(!kept(runner.create(&1).await).1.is_retryable());
}

#[tokio::test(start_paused = true)]
async fn a_failed_job_is_retryable_in_an_update_but_not_once_it_has_made_an_object() {
    let (api, runner) = plain();
    let out_of_capacity = OperationStatus::Failed("out of capacity".into());
    api.operation.answers([ok(out_of_capacity)]);
    api.create.answers([accepted_with_operation()]);
    api.update.answers([ok(Some(Operation::new("op-2")))]);
    let (_, of_create) = kept(runner.create(&1).await);
    let of_update = runner.update(&mut old_record(), &2).await.unwrap_err();
    for (failure, is_retryable) in [(of_create, false), (of_update, true)] {
        assert_eq!(failure.kind(), FailureKind::OperationFailed);
        assert_eq!(failure.is_retryable(), is_retryable);
    }
}
