//! Guarantee 7: only `read` establishes absence.

use crate::support::*;

#[tokio::test(start_paused = true)]
async fn a_tombstone_is_gone() {
    let (api, runner) = plain();
    api.read.answers([gone()]);
    let mut record = old_record();
    assert_eq!(runner.read(&mut record).await.unwrap(), Condition::Gone);
    assert_eq!(record.condition(), Some(&Condition::Gone));
    // The ID is not used again: it may now be another object's.
    runner.delete(&mut record).await.unwrap();
    assert_eq!(
        runner.update(&mut record, &2).await.unwrap_err().kind(),
        FailureKind::Gone
    );
    assert_eq!(api.calls(), [Read, Read]);
    api.assert_time("200ms");
}

#[tokio::test(start_paused = true)]
async fn early_404s_are_waited_out() {
    let (api, runner) = plain();
    api.read.answers([not_found(), not_found(), ready(1)]);
    assert_holds(&runner.create(&1).await.unwrap(), Some(Thing::at(1)));
    assert_eq!(api.calls(), [Create, Read, Read, Read]);
    api.assert_time_within("400ms", "600ms");
}

#[tokio::test(start_paused = true)]
async fn deleting_what_is_gone_succeeds() {
    let (api, runner) = plain();
    api.delete.answers([not_found()]);
    api.read.answers([not_found()]);
    let mut record = old_record();
    runner.delete(&mut record).await.unwrap();
    assert_eq!(record.condition(), Some(&Condition::Gone));
    assert_eq!(api.calls(), [Read, Delete, Read]);
    api.assert_no_time_passed();
}

#[tokio::test(start_paused = true)]
async fn failing_reads_leave_the_record_intact() {
    let (api, runner) = plain();
    api.read
        .answers([fail(|| Error::ambiguous("504 Gateway Timeout"))]);
    let mut record = old_record();
    let before = record.clone();
    let failure = runner.read(&mut record).await.unwrap_err();
    assert_eq!(failure.kind(), FailureKind::TimedOut);
    assert_says(&failure, &["504"]);
    assert_eq!((record, api.stages()), (before, vec![Read]));
    api.assert_time("3m");
}

#[tokio::test(start_paused = true)]
async fn a_create_never_drops_its_own_record() {
    let (api, runner) = plain();
    api.read.answers([gone()]);
    let (mut record, failure) = kept(runner.create(&1).await);
    assert_eq!(failure.kind(), FailureKind::Gone);
    assert_holds(&record, None);
    assert_eq!(runner.read(&mut record).await.unwrap(), Condition::Gone);
    api.assert_time("30.2s");
}

#[tokio::test(start_paused = true)]
async fn a_read_soon_after_creation_does_not_believe_absence() {
    let (api, runner) = plain();
    let mut record = runner.create(&1).await.unwrap();
    api.read.answers([until("29s", gone(), ready(1))]);
    assert_eq!(runner.read(&mut record).await.unwrap(), Condition::Ready);
}

#[tokio::test(start_paused = true)]
async fn a_404_from_deleting_a_new_object_is_no_acceptance() {
    let (api, runner) = plain();
    let mut record = runner.create(&1).await.unwrap();
    api.delete.answers([not_found(), ok(None)]);
    api.read.answers([gone(), gone(), ready(1), gone()]);
    runner.delete(&mut record).await.unwrap();
    assert_eq!(
        api.calls()[2..],
        [Delete, Read, Read, Read, Delete, Read, Read]
    );
    // Once a delete is accepted, two reads are enough, however new the object is.
    api.assert_time_within("500ms", "2s");
}

#[tokio::test(start_paused = true)]
async fn absence_is_not_believed_while_the_creates_operation_runs() {
    let (api, runner) = plain();
    api.create.answers([accepted_with_operation()]);
    api.operation.answers([ok(OperationStatus::Running)]);
    api.read.answers([gone()]);
    api.delete.answers([not_found()]);
    let (mut record, _) = kept(runner.create(&1).await);
    assert_eq!(runner.read(&mut record).await.unwrap(), Condition::Pending);
    api.assert_time_within("20m", "20m1s");
    assert_eq!(
        runner.delete(&mut record).await.unwrap_err().kind(),
        FailureKind::TimedOut
    );
    assert_holds(&record, None);
}

#[tokio::test(start_paused = true)]
async fn an_object_may_lag_behind_the_end_of_its_operation() {
    let (api, runner) = plain();
    api.create.answers([accepted_with_operation()]);
    api.operation.answers([until(
        "5m",
        ok(OperationStatus::Running),
        ok(OperationStatus::Done),
    )]);
    api.read.answers([until("5m25s", gone(), ready(1))]);
    assert_holds(&runner.create(&1).await.unwrap(), Some(Thing::at(1)));
}

#[tokio::test(start_paused = true)]
async fn not_found_from_anything_else_is_a_failure() {
    let (api, runner) = configured();
    api.update.answers([not_found()]);
    let mut record = old_record();
    assert_eq!(
        runner.update(&mut record, &2).await.unwrap_err().kind(),
        FailureKind::Refused
    );
    assert_holds(&record, Some(Thing::at(1)));

    api.config.answers([not_found()]);
    assert_eq!(kept(runner.create(&1).await).1.kind(), FailureKind::Refused);

    api.create.answers([not_found()]);
    assert_eq!(
        nothing_made(runner.create(&1).await).kind(),
        FailureKind::Refused
    );
}

#[tokio::test(start_paused = true)]
async fn a_404_of_unknown_origin_never_drops_a_record() {
    let (api, runner) = plain();
    let unproven = || Error::new(crudline::Class::UnprovenNotFound, "404 Not Found");
    api.read.answers([fail(unproven), gone()]);
    let mut record = old_record();
    assert_says(
        &runner.read(&mut record).await.unwrap_err(),
        &["does not prove", "Status::Gone"],
    );
    assert_holds(&record, Some(Thing::at(1)));

    api.delete.answers([fail(unproven)]);
    runner.delete(&mut record).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn confirm_applies_to_absence() {
    let api = Api::new();
    api.read.answers([gone(), ready(1), gone()]);
    let runner = Runner::new(Archive(api.clone()));
    let mut record = old_record();
    assert_eq!(runner.read(&mut record).await.unwrap(), Condition::Ready);
    assert_eq!(runner.read(&mut record).await.unwrap(), Condition::Gone);
    assert_eq!(api.count(Read), 4);
}

#[tokio::test(start_paused = true)]
async fn lagging_reads_do_not_hide_a_new_object_whose_delete_may_yet_fail() {
    let (api, runner) = plain();
    let mut record = runner.create(&1).await.unwrap();
    api.delete.answers([ok(Some(Operation::new("op-2")))]);
    api.operation.answers([not_found()]);
    api.read.answers([until("20s", gone(), ready(1))]);
    runner.delete(&mut record).await.unwrap_err();
    assert_holds(&record, Some(Thing::at(1)));
}

#[tokio::test(start_paused = true)]
async fn an_object_may_lag_behind_an_operation_that_vanishes_as_it_ends() {
    let (api, runner) = plain();
    api.create.answers([accepted_with_operation()]);
    api.operation
        .answers([until("2m", ok(OperationStatus::Running), not_found())]);
    api.read.answers([until("2m25s", gone(), ready(1))]);
    assert_holds(&runner.create(&1).await.unwrap(), Some(Thing::at(1)));
}

#[tokio::test(start_paused = true)]
async fn a_delete_whose_operation_vanishes_proves_nothing_of_an_object_never_seen() {
    let (api, runner) = plain();
    api.create.answers([accepted_with_operation()]);
    api.operation.answers([ok(OperationStatus::Running)]);
    api.read.answers([gone()]);
    let (mut record, _) = kept(runner.create(&1).await);
    api.operation
        .answers([forbidden(), not_found(), ok(OperationStatus::Running)]);
    api.delete.answers([ok(Some(Operation::new("op-2")))]);
    runner.delete(&mut record).await.unwrap_err();
    assert_holds(&record, None);
}

#[tokio::test(start_paused = true)]
async fn a_failed_delete_remembers_that_the_creates_operation_runs() {
    let (api, runner) = plain();
    api.create.answers([accepted_with_operation()]);
    api.operation.answers([until(
        "20m31s",
        ok(OperationStatus::Running),
        ok(OperationStatus::Failed("too soon".into())),
    )]);
    api.read.answers([gone()]);
    api.delete.answers([ok(Some(Operation::new("op-2")))]);
    let (mut record, _) = kept(runner.create(&1).await);
    assert_eq!(
        runner.delete(&mut record).await.unwrap_err().kind(),
        FailureKind::OperationFailed
    );
    assert_holds(&record, None);
    assert_eq!(record.operation(), Some(&Operation::new("op-1")));
}

fn bare_404<T>() -> Answer<T> {
    fail(|| Error::new(crudline::Class::UnprovenNotFound, "404"))
}

#[tokio::test(start_paused = true)]
async fn a_passing_bare_404_does_not_end_the_creates_operation() {
    let (api, runner) = plain();
    api.create.answers([accepted_with_operation()]);
    let running = || ok(OperationStatus::Running);
    let rest = until("10m", running(), ok(OperationStatus::Done));
    let second_outage = until("5m", running(), until("5m20s", bare_404(), rest));
    let first_outage = until("2m", running(), until("2m20s", bare_404(), second_outage));
    api.operation.answers([first_outage]);
    api.read.answers([until("10m", gone(), ready(1))]);
    assert_holds(&runner.create(&1).await.unwrap(), Some(Thing::at(1)));
}

#[tokio::test(start_paused = true)]
async fn a_lasting_bare_404_ends_the_creates_operation() {
    let (api, runner) = plain();
    api.create.answers([accepted_with_operation()]);
    api.operation
        .answers([until("2m", ok(OperationStatus::Running), bare_404())]);
    api.read.answers([gone()]);
    let (mut record, failure) = kept(runner.create(&1).await);
    assert_eq!(failure.kind(), FailureKind::Gone);
    assert_eq!(runner.read(&mut record).await.unwrap(), Condition::Gone);
    api.assert_time_within("3m", "3m25s");
}

#[tokio::test(start_paused = true)]
async fn one_stray_404_drops_no_record_and_ends_no_delete() {
    let (api, runner) = plain();
    api.read.answers([not_found(), ready(1)]);
    let mut record = old_record();
    assert_eq!(runner.read(&mut record).await.unwrap(), Condition::Ready);
    assert_eq!(api.count(Read), 2);

    api.read
        .answers([not_found(), until("30s", pending(1), gone())]);
    runner.delete(&mut record).await.unwrap();
    api.assert_time_within("30s", "36s");
}

#[tokio::test(start_paused = true)]
async fn a_short_delete_of_a_new_object_that_every_call_misses_succeeds() {
    let (api, runner) = plain();
    let mut record = runner.create(&1).await.unwrap();
    api.delete.answers([not_found()]);
    api.read.answers([not_found()]);
    let runner = runner.with_timeout(Op::Delete, span("10s"));
    runner.delete(&mut record).await.unwrap();
    assert_eq!(record.condition(), Some(&Condition::Gone));
    api.assert_time_within("8s", "10s");
}
