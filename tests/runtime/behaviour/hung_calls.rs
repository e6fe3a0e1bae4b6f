//! Guarantee 2: one hung call does not spend the budget.

use crate::support::*;

#[tokio::test(start_paused = true)]
async fn a_hung_poll_costs_one_attempt_limit() {
    let (api, runner) = plain();
    api.read.answers([pending(1), never(), ready(1)]);
    assert_holds(&runner.create(&1).await.unwrap(), Some(Thing::at(1)));
    assert_eq!(api.calls(), [Create, Read, Read, Read]);
    api.assert_time_within("30s", "30.5s");
}

#[tokio::test(start_paused = true)]
async fn slow_valid_reads_get_through() {
    let (api, runner) = plain();
    api.read.answers([
        pending(1).after("45s"),
        pending(1).after("45s"),
        ready(1).after("45s"),
    ]);
    assert_holds(&runner.create(&1).await.unwrap(), Some(Thing::at(1)));
    // One cut at 30s. The limit then stays at 60s, so neither later read is cut.
    let attempts: Vec<_> = api.calls_to(Read).iter().map(|call| call.attempt).collect();
    assert_eq!(attempts, [1, 2, 1]);
    api.assert_time_within("2m", "2m8s");
}

#[tokio::test(start_paused = true)]
async fn failing_polls_do_not_resend_the_create() {
    let (api, runner) = plain();
    api.read
        .answers([until("2m", fail(|| Error::ambiguous("503")), ready(1))]);
    assert_holds(&runner.create(&1).await.unwrap(), Some(Thing::at(1)));
    assert_eq!((api.stages(), api.count(Create)), (vec![Create, Read], 1));
    api.assert_time_within("2m", "2m30s");
}

#[tokio::test(start_paused = true)]
async fn each_cut_doubles_the_limit() {
    let (api, runner) = plain();
    api.update.answers([never(), never(), never(), ok(None)]);
    runner.update(&mut old_record(), &1).await.unwrap();
    let starts: Vec<_> = api
        .calls_to(Update)
        .iter()
        .map(|call| call.at.as_secs() / 10)
        .collect();
    assert_eq!(starts, [0, 3, 9, 21]);
}

#[tokio::test(start_paused = true)]
async fn a_hung_idempotent_create_is_cut_off_and_resent() {
    let (api, runner) = idempotent();
    api.create.answers([never(), accepted()]);
    let record = runner.create(&1).await.unwrap();
    let sent: Vec<_> = api
        .calls_to(Create)
        .iter()
        .map(|call| (call.key, call.attempt))
        .collect();
    assert_eq!(sent, [(record.key(), 1), (record.key(), 2)]);
    api.assert_time_within("30s", "30.3s");
}

#[tokio::test(start_paused = true)]
async fn a_slow_create_that_is_not_idempotent_is_left_to_answer() {
    let (api, runner) = findable();
    api.create.answers([accepted_with_secret().after("5m")]);
    api.find.answers([found(&[]), never(), busy(), forbidden()]);
    assert_holds(
        &runner.create(&1).await.unwrap(),
        Some(Thing::at(1).with_secret()),
    );
    assert_eq!(api.calls(), [Create, Find, Find, Find, Find, Read]);
    api.assert_time("5m");
}

#[tokio::test(start_paused = true)]
async fn find_runs_beside_a_hung_create() {
    let (api, runner) = findable();
    api.create.answers([never()]);
    api.find.answers([found(&[ID])]);
    assert_holds(&runner.create(&1).await.unwrap(), Some(Thing::at(1)));
    assert_eq!(api.calls(), [Create, Find, Read]);
    api.assert_time("1m");
}

#[tokio::test(start_paused = true)]
async fn a_reply_that_find_overtook_still_gives_its_secret() {
    let (api, runner) = findable();
    api.create.answers([accepted_with_secret().after("45s")]);
    api.find.answers([found(&[ID])]);
    let store = Memory::new();
    let runner = runner.with_store(store.clone());
    let stored_meanwhile = async {
        tokio::time::sleep(span("31s")).await;
        store.only()
    };
    let (created, stored) = tokio::join!(runner.create(&1), stored_meanwhile);
    assert_holds(&stored, None);
    assert_holds(&created.unwrap(), Some(Thing::at(1).with_secret()));
    api.assert_time("45s");

    for (cancel, reply) in [("1s", "3s"), ("40s", "42s")] {
        api.create.answers([accepted_with_secret().after(reply)]);
        let (record, _) = kept(
            runner
                .clone()
                .with_cancellation(cancel_after(cancel))
                .create(&1)
                .await,
        );
        assert_holds(&record, Some(Thing::at(1).with_secret()));
    }

    api.create
        .answers([ok(Accepted::new("thing-2".to_owned())).after("45s")]);
    let (_, failure) = kept(runner.create(&1).await);
    assert_eq!(failure.kind(), FailureKind::SeveralMatches);
    assert_says(&failure, &[ID, "thing-2"]);
}

#[tokio::test(start_paused = true)]
async fn one_hung_call_fails_no_operation_however_short_its_timeout() {
    for timeout in ["5s", "20s", "29s", "45s"] {
        for polls_before in 0..5 {
            let (api, runner) = plain();
            let polls = std::iter::repeat_with(|| pending(1)).take(polls_before);
            api.read.answers(polls.chain([never(), ready(1)]));
            let created = runner
                .with_timeout(Op::Create, span(timeout))
                .create(&1)
                .await;
            assert_holds(&created.unwrap(), Some(Thing::at(1)));
            assert_eq!(api.count(Read), polls_before + 2);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_call_that_takes_nearly_half_the_timeout_gets_through() {
    for hangs in 0..3 {
        let (api, runner) = plain();
        let hung = std::iter::repeat_with(never).take(hangs);
        api.update.answers(hung.chain([ok(None).after("9m")]));
        api.read.answers([ready(2)]);
        let runner = runner.with_timeout(Op::Update, span("20m"));
        runner.update(&mut old_record(), &2).await.unwrap();
        assert_eq!(api.count(Update), 5);
    }
}
