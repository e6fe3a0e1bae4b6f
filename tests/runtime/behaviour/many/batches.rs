//! Polls and refreshes that share a call to `read_many`.

use std::sync::Arc;

use crudline::resource;
use tokio::join;

use super::cloud::*;

struct Volumes(Arc<Cloud>);

#[resource(timeouts(create = "20m", delete = "20m"), batch = 50)]
impl Volumes {
    async fn create(&self, id: &u32) -> Result<u32, Error> {
        self.0.write(Create, *id).await
    }

    async fn read(&self, id: &u32) -> Result<Status<u32>, Error> {
        self.0.read(*id).await
    }

    async fn read_many(&self, ids: &[u32]) -> Result<Vec<(u32, Status<u32>)>, Error> {
        self.0.list(ids).await
    }

    async fn delete(&self, id: &u32) -> Result<(), Error> {
        self.0.write(Delete, *id).await.map(drop)
    }
}

fn volumes(cloud: &Arc<Cloud>) -> Runner<Volumes> {
    Runner::new(Volumes(Arc::clone(cloud)))
}

fn batch_sizes(cloud: &Cloud) -> Vec<usize> {
    (cloud.calls_to(ReadMany).iter().map(|call| call.ids.len())).collect()
}

/// Every call to `read_many` meets this fate.
fn troubled(fate: fn() -> Fate) -> Arc<Cloud> {
    let rule = move |call: &Call, _: &[Call]| match call.handler {
        ReadMany => fate(),
        _ => Fate::Served,
    };
    Cloud::new("1ms", rule).with_objects(10)
}

#[tokio::test(start_paused = true)]
async fn refreshes_are_merged_up_to_the_largest_batch() {
    let cloud = Cloud::healthy("1ms").with_objects(120);
    refresh_all(&volumes(&cloud), 0..120).await;
    assert_eq!(
        (batch_sizes(&cloud), cloud.calls().len()),
        (vec![50, 50, 20], 3)
    );
}

#[tokio::test(start_paused = true)]
async fn polls_are_merged_and_little_delayed() {
    let cloud = Cloud::healthy("60s");
    create_all(&volumes(&cloud), 0..200).await;
    let reads = cloud.calls().len() - 200;
    assert!(reads < 300, "{reads}");
    assert!(cloud.elapsed() < span("68s"), "{:?}", cloud.elapsed());
}

#[tokio::test(start_paused = true)]
async fn a_lone_operation_uses_read_and_keeps_its_schedule() {
    let (cloud, plain) = (Cloud::healthy("60s"), Cloud::healthy("60s"));
    let (lone, unbatched) = (volumes(&cloud), disks(&plain));
    join!(create_all(&lone, [1]), create_all(&unbatched, [1]));
    assert_eq!(batch_sizes(&cloud), [0; 0]);
    let (polls, usual) = (cloud.calls_to(Read), plain.calls_to(Read));
    assert!(polls[20].at - usual[20].at < span("1s"));
}

#[tokio::test(start_paused = true)]
async fn an_id_that_the_reply_lacks_goes_to_read() {
    let cloud = Cloud::healthy("1ms").with_objects(5);
    let (runner, mut absent) = (volumes(&cloud), Record::new(99));
    let (condition, ()) = join!(runner.read(&mut absent), refresh_all(&runner, 0..5));
    assert_eq!(
        (condition.unwrap(), batch_sizes(&cloud)),
        (Condition::Gone, vec![6])
    );
    let reads: Vec<_> = cloud
        .calls_to(Read)
        .into_iter()
        .map(|call| call.ids)
        .collect();
    assert_eq!(reads, [[99], [99]]);
}

#[tokio::test(start_paused = true)]
async fn an_id_is_asked_for_once_however_many_operations_read_it() {
    let cloud = Cloud::healthy("1ms").with_objects(2);
    refresh_all(&volumes(&cloud), [0, 1, 0, 0]).await;
    assert_eq!((batch_sizes(&cloud), cloud.calls().len()), (vec![2], 1));
    refresh_all(&volumes(&cloud), [1, 1, 1]).await;
    assert_eq!(batch_sizes(&cloud), [2]);
}

#[tokio::test(start_paused = true)]
async fn a_batch_that_fails_panics_or_hangs_fails_no_operation() {
    let fates: [fn() -> Fate; 6] = [
        || Fate::Fails(Error::not_found("one of the IDs is unknown")),
        || Fate::Fails(Error::fatal("403: no right to list")),
        || Fate::Fails(Error::ambiguous("500")),
        || Fate::Fails(Error::unauthenticated("401")),
        || Fate::Panics,
        || Fate::Takes(span("1h")),
    ];
    for fate in fates {
        let cloud = troubled(fate);
        refresh_all(&volumes(&cloud), 0..10).await;
        assert_eq!(
            (batch_sizes(&cloud), cloud.calls_to(Read).len()),
            (vec![10], 10)
        );
        assert!(cloud.elapsed() < span("31s"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_hung_batch_holds_up_no_later_one() {
    let cloud = Cloud::new("1ms", |_, earlier| match earlier {
        [] => Fate::Takes(span("1h")),
        _ => Fate::Served,
    });
    let cloud = cloud.with_objects(10);
    let runner = volumes(&cloud);
    let later = after("1s", async {
        refresh_all(&runner, 5..10).await;
        cloud.elapsed()
    });
    let ((), took) = join!(refresh_all(&runner, 0..5), later);
    assert!(took < span("2s") && batch_sizes(&cloud) == [5, 5]);
}

#[tokio::test(start_paused = true)]
async fn a_refused_batch_is_not_followed_by_a_read_for_each_id() {
    let cloud = Cloud::new("1ms", |_, earlier| refuse_if(earlier.is_empty())).with_objects(50);
    refresh_all(&volumes(&cloud), 0..50).await;
    assert!(
        cloud.refused() == 1 && cloud.calls().len() <= 5,
        "{:?}",
        cloud.calls()
    );
}

#[tokio::test(start_paused = true)]
async fn the_others_get_their_states_if_the_leader_is_cancelled_in_its_call() {
    let cloud = troubled(|| Fate::Takes(span("5s")));
    let (runner, mut record) = (volumes(&cloud), Record::new(0));
    let leader = runner.clone().with_cancellation(cancel_after("1s"));
    let (led, ()) = join!(leader.read(&mut record), refresh_all(&runner, 1..10));
    assert_eq!(
        (led.unwrap_err().kind(), batch_sizes(&cloud)),
        (FailureKind::Cancelled, vec![10])
    );
    assert_eq!(cloud.elapsed(), span("1s") + LATENCY);
}

#[tokio::test(start_paused = true)]
async fn the_next_leads_if_the_leader_is_dropped_while_it_waits_for_a_turn() {
    let cloud = Cloud::healthy("1ms").with_objects(10);
    let (runner, mut record) = (volumes(&cloud).with_rate(1, span("1m")), Record::new(0));
    refresh_all(&runner, [0]).await;
    let leader = tokio::time::timeout(span("10s"), runner.read(&mut record));
    let (led, ()) = join!(leader, after("1s", refresh_all(&runner, 1..10)));
    assert!(led.is_err());
    assert_eq!((batch_sizes(&cloud), cloud.calls().len()), (vec![9], 2));
}

#[tokio::test(start_paused = true)]
async fn a_batch_takes_one_turn_and_fills_while_it_waits() {
    let cloud = Cloud::limited("60s", 10);
    create_all(&volumes(&cloud), 0..200).await;
    assert!(
        (190..=400).contains(&cloud.refused()),
        "{}",
        cloud.refused()
    );
    assert!(cloud.calls().len() - cloud.refused() <= 600);
    assert!(cloud.elapsed() <= span("100s"), "{:?}", cloud.elapsed());
}

#[tokio::test(start_paused = true)]
async fn waiting_for_company_does_not_cost_the_last_poll() {
    let cloud = Cloud::healthy("118s");
    create_all(&volumes(&cloud).with_timeout(Op::Create, span("2m")), 0..20).await;
    assert!(!batch_sizes(&cloud).is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_runner_with_another_resource_value_keeps_its_batches() {
    let cloud = Cloud::healthy("1ms").with_objects(4);
    let one = volumes(&cloud);
    let other = one.clone().with_resource(Volumes(Arc::clone(&cloud)));
    join!(refresh_all(&one, 0..2), refresh_all(&other, 2..4));
    assert_eq!(batch_sizes(&cloud), [4]);
}

#[test]
fn batches_are_shared_between_threads_and_runtimes() {
    // Reads pile up behind the one call in flight, however slowly the threads start.
    let cloud = Cloud::new("1ms", |_, _| Fate::Takes(span("300ms"))).with_objects(12);
    on_threads(&volumes(&cloud).with_concurrency(1), 12);
    let mut ids: Vec<_> = cloud
        .calls()
        .into_iter()
        .flat_map(|call| call.ids)
        .collect();
    ids.sort();
    assert_eq!(ids, Vec::from_iter(0..12));
    assert!(cloud.calls().len() < 12);
}
