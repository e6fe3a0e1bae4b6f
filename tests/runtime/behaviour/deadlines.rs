//! Guarantee 1: one deadline per operation.

use std::time::Duration;

use crate::support::*;

#[tokio::test(start_paused = true)]
async fn a_create_that_never_answers_ends_after_its_grace() {
    let (api, runner) = plain();
    api.create.answers([never()]);
    let (record, failure) = kept(runner.create(&1).await);
    assert_eq!(failure.kind(), FailureKind::OutcomeUnknown);
    assert_eq!(
        (record.id(), record.key()),
        (None, api.calls_to(Create)[0].key)
    );
    assert_eq!(api.calls(), [Create]);
    api.assert_time("20m5s");
}

#[tokio::test(start_paused = true)]
async fn other_calls_that_never_answer_end_at_their_own_timeouts() {
    for (op, handler, timeout) in [
        (Op::Read, Read, "3m"),
        (Op::Update, Update, "10m"),
        (Op::Delete, Delete, "1m"),
    ] {
        let (api, runner) = plain();
        let mut record = old_record();
        let failure = match op {
            Op::Read => {
                api.read.answers([never()]);
                runner.read(&mut record).await.unwrap_err()
            }
            Op::Update => {
                api.update.answers([never()]);
                runner.update(&mut record, &2).await.unwrap_err()
            }
            _ => {
                api.read.answers([never()]);
                api.delete.answers([never()]);
                runner.delete(&mut record).await.unwrap_err()
            }
        };
        assert_eq!((failure.kind(), failure.op()), (FailureKind::TimedOut, op));
        assert_holds(&record, Some(Thing::at(1)));
        assert_eq!(api.stages().last(), Some(&handler));
        assert!(
            api.calls_to(handler)
                .iter()
                .all(|call| call.deadline == span(timeout))
        );
        api.assert_time(timeout);
    }
}

#[tokio::test(start_paused = true)]
async fn a_delete_that_stays_deleting_times_out_with_its_record() {
    let (api, runner) = plain();
    api.read.answers([pending(1)]);
    let mut record = old_record();
    let failure = runner.delete(&mut record).await.unwrap_err();
    assert_eq!(
        (failure.kind(), failure.timeout()),
        (FailureKind::TimedOut, span("1m"))
    );
    assert_holds(&record, Some(Thing::at(1)));
    assert_eq!(record.unfinished(), Some(Op::Delete));
    assert_eq!(
        (api.stages(), api.count(Delete)),
        (vec![Read, Delete, Read], 1)
    );
    assert!(
        api.calls_to(Read)
            .iter()
            .all(|call| call.deadline == span("1m"))
    );
    api.assert_time("1m");
}

#[tokio::test(start_paused = true)]
async fn an_overridden_timeout_has_no_hidden_cap() {
    let (api, runner) = plain();
    api.read.answers([until("3h", pending(1), ready(1))]);
    let record = runner
        .with_timeout(Op::Create, span("4h"))
        .create(&1)
        .await
        .unwrap();
    assert_holds(&record, Some(Thing::at(1)));
    assert_eq!(api.count(Create), 1);
    api.assert_time_within("3h", "3h15.01s");
}

#[tokio::test(start_paused = true)]
async fn slow_transient_errors_end_at_the_deadline_with_the_real_error() {
    let (api, runner) = plain();
    api.update.answers([busy().after("15s")]);
    let mut record = old_record();
    let runner = runner.with_timeout(Op::Update, span("2m"));
    let failure = runner.update(&mut record, &2).await.unwrap_err();
    assert_eq!(failure.kind(), FailureKind::TimedOut);
    assert_says(&failure, &["the server is busy"]);
    assert_holds(&record, Some(Thing::at(1)));
    assert_eq!(api.stages(), [Update]);
    api.assert_time("2m");
}

#[tokio::test(start_paused = true)]
async fn a_create_ends_within_its_grace() {
    for seed in 0..20 {
        let (api, runner) = plain();
        api.create.answers([busy().after("15s")]);
        let runner = runner.with_timeout(Op::Create, span("2m")).with_seed(seed);
        let failure = runner.create(&1).await.unwrap_err();
        assert_says(&failure, &["timed out", "the server is busy"]);
        // Only an attempt that outlasts the grace leaves anything to keep.
        let unanswered = api.calls_to(Create).last().unwrap().at + span("15s") > span("2m5s");
        assert_eq!(failure.record().is_some(), unanswered);
        assert_eq!(failure.kind() == FailureKind::OutcomeUnknown, unanswered);
        api.assert_time_within("2m", "2m5.002s");
    }
}

#[tokio::test(start_paused = true)]
async fn a_cancel_before_the_first_call_makes_none() {
    let (api, runner) = findable();
    let (store, token) = (Memory::new(), CancellationToken::new());
    token.cancel();
    let runner = runner.with_cancellation(token).with_store(store.clone());
    let mut record = old_record();
    let before = record.clone();
    for failure in [
        nothing_made(runner.create(&1).await),
        runner.read(&mut record).await.unwrap_err(),
        runner.update(&mut record, &2).await.unwrap_err(),
        runner.delete(&mut record).await.unwrap_err(),
    ] {
        assert_eq!(failure.kind(), FailureKind::Cancelled);
    }
    assert_eq!(
        (record, api.calls(), store.records()),
        (before, vec![], vec![])
    );
    api.assert_no_time_passed();
}

#[tokio::test(start_paused = true)]
async fn an_object_ready_just_before_the_deadline_is_seen() {
    for seed in 0..20 {
        let (api, runner) = plain();
        api.read.answers([until("19m58s", pending(1), ready(1))]);
        let confirm = 1 + seed % 3;
        let runner = runner
            .with_seed(seed.into())
            .with_settings(|s| s.with_confirm(confirm));
        assert_holds(&runner.create(&1).await.unwrap(), Some(Thing::at(1)));
        assert_eq!(api.count(Create), 1);
        api.assert_time_within("19m58s", "19m59.5s");
    }
}

#[tokio::test(start_paused = true)]
async fn undeclared_timeouts_fall_back_on_default_and_then_on_convention() {
    let declared = Op::ALL.map(|op| Archive::SETTINGS.timeout(op));
    assert_eq!(declared, [span("7m"); 4]);
    let undeclared = Op::ALL.map(|op| Quota::SETTINGS.timeout(op));
    assert_eq!(undeclared, ["20m", "5m", "1m", "20m"].map(span));
}

#[tokio::test(start_paused = true)]
async fn the_longest_settings_do_not_overflow() {
    let (api, runner) = findable();
    api.create.answers([lost_reply()]);
    api.find.answers([busy(), found(&[ID])]);
    api.read.answers([pending(1), ready(1)]);
    let longest = span("2562047h47m16.854775807s");
    for limit in [longest, Duration::MAX] {
        let runner = runner
            .clone()
            .with_timeout(Op::Create, limit)
            .with_store(Memory::new());
        let runner = runner.with_settings(|s| {
            s.with_attempt(limit)
                .with_grace(limit)
                .with_consistency(limit)
                .with_poll_factor(f64::INFINITY)
        });
        assert_holds(&runner.create(&1).await.unwrap(), Some(Thing::at(1)));
    }
}

#[tokio::test(start_paused = true)]
async fn zero_settings_neither_spin_nor_send() {
    let (api, runner) = plain();
    let failure = nothing_made(
        runner
            .clone()
            .with_timeout(Op::Create, Duration::ZERO)
            .create(&1)
            .await,
    );
    assert_eq!(
        (failure.kind(), api.calls()),
        (FailureKind::TimedOut, vec![])
    );

    api.read.answers([pending(1), busy(), never(), pending(1)]);
    let runner = runner
        .with_timeout(Op::Create, span("1s"))
        .with_settings(|s| {
            let zero = Duration::ZERO;
            s.with_attempt(zero)
                .with_poll_max(zero)
                .with_backoff_max(zero)
                .with_poll_factor(f64::NAN)
        });
    assert_eq!(
        kept(runner.create(&1).await).1.kind(),
        FailureKind::TimedOut
    );
    assert!(api.count(Read) <= 1001);
    api.assert_time("1s");
}

#[tokio::test(start_paused = true)]
async fn a_handler_that_exhausts_the_task_budget_is_still_cut_off() {
    struct Spinner;

    #[crudline::resource(timeouts(read = "1s"), retain)]
    impl Spinner {
        async fn create(&self, (): &()) -> Result<String, Error> {
            Ok(ID.to_owned())
        }

        async fn read(&self, _: &str) -> Result<Status<()>, Error> {
            loop {
                tokio::task::consume_budget().await;
            }
        }
    }

    let reading = tokio::spawn(async { Runner::new(Spinner).adopt(ID.to_owned()).await });
    tokio::task::yield_now().await;
    tokio::time::advance(span("2s")).await;
    assert_eq!(
        reading.await.unwrap().unwrap_err().kind(),
        FailureKind::TimedOut
    );
}

#[tokio::test(start_paused = true)]
async fn a_future_that_moves_to_another_task_still_wakes_for_its_deadline_or_a_cancel() {
    for (cancel, kind, time) in [
        ("1h", FailureKind::TimedOut, "10s"),
        ("5s", FailureKind::Cancelled, "5s"),
    ] {
        let (api, runner) = plain();
        api.read.answers([never()]);
        let runner = runner
            .with_timeout(Op::Read, span("10s"))
            .with_cancellation(cancel_after(cancel));
        let mut reading = Box::pin(async move { runner.read(&mut old_record()).await });
        tokio::time::timeout(span("1s"), &mut reading)
            .await
            .unwrap_err();
        assert_eq!(
            tokio::spawn(reading).await.unwrap().unwrap_err().kind(),
            kind
        );
        api.assert_time(time);
    }
}

#[tokio::test(start_paused = true)]
async fn the_last_poll_of_a_slow_api_has_time_to_answer() {
    for seed in 0..20 {
        let (api, runner) = plain();
        api.read
            .answers([until("19m57s", pending(1), ready(1)).after("1.2s")]);
        assert_holds(
            &runner.with_seed(seed).create(&1).await.unwrap(),
            Some(Thing::at(1)),
        );
    }
}
