//! The rate and concurrency that a client's operations share.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use crudline::{Cx, EventKind, RequestKey, Traffic, resource};
use tokio::join;

use super::cloud::*;
use crate::support::Find;

#[tokio::test(start_paused = true)]
async fn nothing_is_held_back_until_a_call_is_refused() {
    let cloud = Cloud::healthy("1ms").with_objects(500);
    refresh_all(&disks(&cloud), 0..500).await;
    assert_eq!(cloud.elapsed(), LATENCY);
}

#[tokio::test(start_paused = true)]
async fn refusals_slow_all_operations_to_the_limit() {
    let cloud = Cloud::limited("60s", 10);
    create_all(&disks(&cloud), 0..200).await;
    assert!(
        (190..=400).contains(&cloud.refused()),
        "{}",
        cloud.refused()
    );
    assert!(cloud.elapsed() < span("130s"), "{:?}", cloud.elapsed());
}

#[tokio::test(start_paused = true)]
async fn all_succeed_where_refusals_count_against_the_limit() {
    let cloud = Cloud::new("60s", |call, earlier| {
        match last_second(call, earlier).count() {
            ..10 => Fate::Served,
            _ => Fate::Fails(Error::throttled("429").retry_after(span("1s"))),
        }
    });
    create_all(&disks(&cloud), 0..200).await;
    assert!(
        (190..=400).contains(&cloud.refused()),
        "{}",
        cloud.refused()
    );
    assert!(cloud.elapsed() < span("150s"), "{:?}", cloud.elapsed());
}

#[tokio::test(start_paused = true)]
async fn a_limit_of_a_few_calls_a_minute_clears_although_refusals_count() {
    let cloud = Cloud::new("1ms", |call, earlier| {
        let last_minute = earlier
            .iter()
            .filter(|other| other.at + span("1m") > call.at);
        refuse_if(last_minute.count() >= 30)
    });
    create_all(&disks(&cloud), 0..60).await;
    assert!(cloud.refused() >= 30);
}

#[tokio::test(start_paused = true)]
async fn a_transient_error_slows_the_others_only_if_it_has_a_retry_after() {
    for (wait, slows) in [(Duration::ZERO, false), (span("1s"), true)] {
        let cloud = Cloud::new("1ms", move |call, _| match call.at < span("10ms") {
            true => Fate::Fails(Error::transient("503").retry_after(wait)),
            false => Fate::Served,
        });
        let cloud = cloud.with_objects(30);
        let runner = disks(&cloud);
        join!(
            refresh_all(&runner, 0..10),
            after("100ms", refresh_all(&runner, 10..30))
        );
        assert_eq!(cloud.refused(), 10);
        assert_eq!(cloud.elapsed() > span("2s"), slows, "{:?}", cloud.elapsed());
    }
}

#[tokio::test(start_paused = true)]
async fn the_rate_rises_again_and_is_then_forgotten() {
    let cloud = Cloud::new("1ms", |call, _| refuse_if(call.at < span("2m"))).with_objects(2000);
    let runner = disks(&cloud);
    refresh_all(&runner, 0..2000).await;
    // Next to no calls while all are refused, and yet 2,000 soon afterwards.
    assert!(
        (2000..2100).contains(&cloud.refused()),
        "{}",
        cloud.refused()
    );
    assert!(cloud.elapsed() < span("2m30s"), "{:?}", cloud.elapsed());

    let began = after("2m", async { cloud.elapsed() }).await;
    refresh_all(&runner, 0..2000).await;
    assert_eq!(cloud.elapsed() - began, LATENCY);
}

#[tokio::test(start_paused = true)]
async fn an_object_that_is_always_refused_costs_the_others_little() {
    let cloud = Cloud::new("60s", |call, _| refuse_if(call.ids == [0]));
    let runner = disks(&cloud);
    let doomed = failed_create(runner.clone().with_timeout(Op::Create, span("2m")), 0);
    let (_, took) = join!(doomed, async {
        create_all(&runner, 1..100).await;
        cloud.elapsed()
    });
    assert!(cloud.refused() > 5 && took < span("75s"), "{took:?}");
}

#[tokio::test(start_paused = true)]
async fn polls_go_on_while_every_write_is_refused() {
    let cloud = Cloud::new("60s", |call, _| {
        refuse_if(call.handler == Create && call.ids[0] >= 10 && call.at < span("5m"))
    });
    let runner = disks(&cloud);
    let accepted = async {
        create_all(&runner, 0..10).await;
        cloud.elapsed()
    };
    let (took, ()) = join!(accepted, create_all(&runner, 10..100));
    assert!(cloud.refused() > 90 && took < span("100s"), "{took:?}");
}

#[tokio::test(start_paused = true)]
async fn a_declared_rate_is_never_refused() {
    let cloud = Cloud::limited("60s", 10);
    create_all(&disks(&cloud).with_rate(10, span("1s")), 0..200).await;
    assert_eq!(cloud.refused(), 0);
    assert!(cloud.elapsed() < span("110s"), "{:?}", cloud.elapsed());
}

#[tokio::test(start_paused = true)]
async fn a_declared_rate_that_is_too_high_is_lowered() {
    let cloud = Cloud::limited("60s", 10);
    create_all(&disks(&cloud).with_rate(50, span("1s")), 0..200).await;
    assert!((1..200).contains(&cloud.refused()), "{}", cloud.refused());
}

#[tokio::test(start_paused = true)]
async fn any_declared_limit_is_safe() {
    let cloud = Cloud::healthy("1ms").with_objects(3);
    for (calls, per) in [
        (0, span("1s")),
        (1, Duration::ZERO),
        (u32::MAX, span("1ns")),
    ] {
        refresh_all(
            &disks(&cloud).with_rate(calls, per).with_concurrency(0),
            0..3,
        )
        .await;
    }
    let once = disks(&cloud).with_rate(1, Duration::MAX);
    refresh_all(&once, [0]).await;
    assert_eq!(failed_create(once, 7).await.phase(), Phase::Queued);
}

#[tokio::test(start_paused = true)]
async fn runners_share_a_limit_only_if_they_are_joined() {
    let (cloud, traffic) = (
        Cloud::limited("1s", 10),
        Traffic::new().with_rate(10, span("1s")),
    );
    let [one, other] = [(); 2].map(|()| disks(&cloud).with_traffic(traffic.clone()));
    join!(create_all(&one, 0..20), create_all(&other, 20..40));
    assert_eq!(cloud.refused(), 0);

    let [one, other] = [(); 2].map(|()| disks(&cloud).with_rate(10, span("1s")));
    join!(create_all(&one, 0..20), create_all(&other, 20..40));
    assert_ne!(cloud.refused(), 0);
}

#[tokio::test(start_paused = true)]
async fn writes_go_first_but_polls_are_not_shut_out() {
    let cloud = Cloud::healthy("1m");
    create_all(&disks(&cloud).with_rate(10, span("1s")), 0..200).await;
    let calls = cloud.calls();
    for calls in calls[..200].chunks(20) {
        let polls = calls.iter().filter(|call| call.handler == Read).count();
        assert!((2..=3).contains(&polls), "{calls:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn declared_concurrency_is_kept_and_used() {
    let cloud = Cloud::healthy("1ms").with_objects(40);
    refresh_all(&disks(&cloud).with_concurrency(4), 0..40).await;
    let began: Vec<_> = cloud.calls().iter().map(|call| call.at).collect();
    let in_fours: Vec<_> = (0..40).map(|index| LATENCY * (index / 4)).collect();
    assert_eq!(began, in_fours);
}

#[tokio::test(start_paused = true)]
async fn a_call_that_hangs_or_panics_gives_its_place_back() {
    let cloud = Cloud::new("1ms", |_, earlier| match earlier.len() {
        0 => Fate::Panics,
        1 => Fate::Takes(span("1h")),
        _ => Fate::Served,
    });
    let runner = disks(&cloud.with_objects(5)).with_concurrency(1);
    let failure = runner.read(&mut Record::new(0)).await.unwrap_err();
    assert_eq!(failure.kind(), FailureKind::Panicked);
    refresh_all(&runner, 0..5).await;
}

struct Searchable(Arc<Cloud>);

#[resource(timeouts(create = "20m"), retain)]
impl Searchable {
    async fn create(&self, id: &u32, cx: &Cx<u32>) -> Result<u32, Error> {
        let _label = cx.request_key();
        self.0.write(Create, *id).await
    }

    async fn read(&self, id: &u32) -> Result<Status<u32>, Error> {
        self.0.read(*id).await
    }

    async fn find(&self, key: &RequestKey) -> Result<Option<u32>, Error> {
        let _label = key;
        self.0.call(Find, &[]).await.map(|()| Some(0))
    }
}

#[tokio::test(start_paused = true)]
async fn a_hung_create_does_not_keep_out_the_search_for_its_object() {
    let cloud = Cloud::new("1ms", |call, _| match call.handler {
        Create => Fate::Takes(span("1h")),
        _ => Fate::Served,
    });
    let cloud = cloud.with_objects(1);
    create_all(
        &Runner::new(Searchable(cloud.clone())).with_concurrency(1),
        [0],
    )
    .await;
    assert_eq!(cloud.calls_to(Find).len(), 1);
    assert!(cloud.elapsed() < span("2m"), "{:?}", cloud.elapsed());
}

/// Its next turn is five minutes away.
async fn spent_runner(cloud: &Arc<Cloud>) -> Runner<Disks> {
    let runner = disks(cloud).with_rate(1, span("5m"));
    refresh_all(&runner, [0]).await;
    runner
}

#[tokio::test(start_paused = true)]
async fn waiting_for_a_turn_spends_no_attempt() {
    let cloud = Cloud::healthy("1ms").with_objects(1);
    let attempts = Arc::new(Mutex::new(Vec::new()));
    let noted = Arc::clone(&attempts);
    let runner = spent_runner(&cloud).await.with_observer(move |event| {
        if let EventKind::Attempt {
            handler, number, ..
        } = event.kind
        {
            noted.lock().unwrap().push((handler, number));
        }
    });
    create_all(&runner, [7]).await;
    assert_eq!(*attempts.lock().unwrap(), [(Create, 1), (Read, 1)]);
    assert!(cloud.elapsed() > span("10m"));
}

#[tokio::test(start_paused = true)]
async fn a_cancel_ends_the_wait_at_once_with_nothing_sent() {
    let cloud = Cloud::healthy("1ms").with_objects(1);
    let runner = spent_runner(&cloud).await;
    let cancelled = async {
        let failure = failed_create(runner.clone().with_cancellation(cancel_after("1m")), 7).await;
        assert_eq!(cloud.elapsed(), span("1m") + LATENCY);
        failure
    };
    // The one behind it moves up.
    let (failure, ()) = join!(cancelled, after("1s", create_all(&runner, [8])));
    assert_eq!(
        (failure.kind(), failure.attempts()),
        (FailureKind::Cancelled, 0)
    );
    let [create] = cloud.calls_to(Create).try_into().unwrap();
    assert!(create.ids == [8] && create.at < span("6m"), "{create:?}");
}

#[tokio::test(start_paused = true)]
async fn a_timeout_says_that_the_time_went_on_waiting() {
    let cloud = Cloud::healthy("1ms").with_objects(1);
    let runner = spent_runner(&cloud)
        .await
        .with_timeout(Op::Create, span("2m"));
    let failure = failed_create(runner, 7).await;
    assert_says(
        &failure,
        &[
            "timed out while waiting for its turn",
            "0 attempts; waited 2m for its turn",
            "Nothing was created",
        ],
    );
}

#[test]
fn turns_are_shared_between_threads_and_runtimes() {
    let cloud = Cloud::healthy("1ms").with_objects(8);
    let runner = disks(&cloud)
        .with_concurrency(1)
        .with_rate(1000, span("1s"));
    on_threads(&runner, 8);
    let calls = cloud.calls();
    assert_eq!(calls.len(), 8);
    assert!(
        calls
            .windows(2)
            .all(|pair| pair[1].at >= pair[0].at + LATENCY)
    );
}
