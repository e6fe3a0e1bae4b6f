//! One change at a time on a parent.

use std::sync::Arc;

use crudline::{Traffic, Wanted, resource};
use tokio::join;

use super::cloud::*;

/// An object's parent is its ID's hundreds.
macro_rules! child {
    ($name:ident) => {
        struct $name(Arc<Cloud>);

        #[resource(timeouts(create = "90s", update = "90s", delete = "90s"))]
        impl $name {
            fn lock(id: &u32) -> String {
                format!("network-{}", id / 100)
            }

            async fn create(&self, id: &u32) -> Result<u32, Error> {
                self.0.write(Create, *id).await
            }

            async fn read(&self, id: &u32) -> Result<Status<u32>, Error> {
                self.0.read(*id).await
            }

            async fn update(&self, id: &u32, _: &u32) -> Result<(), Error> {
                self.0.write(Update, *id).await.map(drop)
            }

            async fn delete(&self, id: &u32) -> Result<(), Error> {
                self.0.write(Delete, *id).await.map(drop)
            }

            fn settled(_: &u32, _: &u32) -> bool {
                true
            }
        }
    };
}

child!(Subnets);
child!(Routes);

fn subnets(cloud: &Arc<Cloud>) -> Runner<Subnets> {
    Runner::new(Subnets(Arc::clone(cloud)))
}

/// The objects that the calls were about, with each run of calls to one object given once.
fn objects_in_turn(cloud: &Cloud) -> Vec<u32> {
    let mut ids: Vec<_> = cloud.calls().iter().map(|call| call.ids[0]).collect();
    ids.dedup();
    ids
}

#[tokio::test(start_paused = true)]
async fn changes_on_one_parent_go_in_order_and_each_gets_its_whole_timeout() {
    let cloud = Cloud::healthy("60s");
    create_all(&subnets(&cloud), 0..10).await;
    assert_eq!(objects_in_turn(&cloud), Vec::from_iter(0..10));
    assert!(cloud.elapsed() > span("10m"));
}

#[tokio::test(start_paused = true)]
async fn other_parents_and_refreshes_do_not_wait() {
    let cloud = Cloud::healthy("60s");
    let runner = subnets(&cloud);
    let mut record = runner.create(&1).await.unwrap();
    let began = cloud.elapsed();
    let refresh = after("1s", async {
        runner.read(&mut record).await.unwrap();
        cloud.elapsed() - began
    });
    let ((), refreshed) = join!(create_all(&runner, [2, 102, 202]), refresh);
    assert!(refreshed < span("2s") && cloud.elapsed() - began < span("70s"));
}

#[tokio::test(start_paused = true)]
async fn a_lock_holds_across_resource_types_that_share_their_traffic() {
    let (cloud, traffic) = (Cloud::healthy("60s"), Traffic::new());
    let subnets = subnets(&cloud).with_traffic(traffic.clone());
    let routes = Runner::new(Routes(Arc::clone(&cloud))).with_traffic(traffic);
    join!(
        create_all(&subnets, [1]),
        after("1s", create_all(&routes, [2]))
    );
    assert_eq!(objects_in_turn(&cloud), [1, 2]);
}

#[tokio::test(start_paused = true)]
async fn a_delete_with_no_spec_waits_on_the_stored_key() {
    let cloud = Cloud::healthy("60s");
    let runner = subnets(&cloud);
    let stored = serde_json::to_string(&runner.create(&1).await.unwrap()).unwrap();
    let mut record: Record = serde_json::from_str(&stored).unwrap();
    let ((), deleted) = join!(
        create_all(&runner, [2]),
        after("1s", runner.delete(&mut record))
    );
    deleted.unwrap();
    assert_eq!(objects_in_turn(&cloud), [1, 2, 1]);
}

#[tokio::test(start_paused = true)]
async fn objects_that_swap_parents_do_not_wait_for_each_other() {
    let cloud = Cloud::healthy("10s");
    let runner = subnets(&cloud);
    let (mut one, mut other) = (
        runner.create(&1).await.unwrap(),
        runner.create(&101).await.unwrap(),
    );
    let (moved, moved_too) = join!(runner.update(&mut one, &102), runner.update(&mut other, &2));
    moved.and(moved_too).unwrap();
    assert_eq!(objects_in_turn(&cloud), [1, 101, 1, 101]);
}

#[tokio::test(start_paused = true)]
async fn a_move_that_was_cancelled_in_the_queue_leaves_the_object_under_its_old_lock() {
    let cloud = Cloud::healthy("60s");
    let runner = subnets(&cloud);
    let mut record = runner.create(&1).await.unwrap();
    let hasty = runner.clone().with_cancellation(cancel_after("2s"));
    let move_then_delete = after("1s", async {
        hasty.update(&mut record, &101).await.unwrap_err();
        runner.delete(&mut record).await.unwrap();
    });
    join!(create_all(&runner, [2]), move_then_delete);
    assert_eq!(objects_in_turn(&cloud), [1, 2, 1]);
}

#[tokio::test(start_paused = true)]
async fn a_move_under_converge_waits_for_the_old_parent_and_then_belongs_to_the_new() {
    let cloud = Cloud::healthy("60s");
    let runner = subnets(&cloud);
    let mut slot = Some(runner.create(&1).await.unwrap());
    let moved = Wanted::Present {
        spec: &101,
        revision: "2",
    };
    let ((), moved) = join!(
        create_all(&runner, [2]),
        after("1s", runner.converge(moved, &mut slot))
    );
    moved.unwrap();
    let sent = |handler| cloud.calls_to(handler).pop().unwrap().at;
    assert!(sent(Update) > sent(Create) + span("60s"));

    let gone = runner.converge(Wanted::Absent { spec: None }, &mut slot);
    let ((), gone) = join!(create_all(&runner, [102]), after("1s", gone));
    gone.unwrap();
    assert!(sent(Delete) > sent(Create) + span("60s"));
}

#[tokio::test(start_paused = true)]
async fn a_cancel_in_the_queue_sends_nothing_and_the_next_moves_up() {
    let cloud = Cloud::healthy("60s");
    let runner = subnets(&cloud);
    let cancelled = after("1s", async {
        let failure = failed_create(runner.clone().with_cancellation(cancel_after("9s")), 2).await;
        assert_eq!(cloud.elapsed(), span("10s"));
        failure
    });
    let ((), failure, ()) = join!(
        create_all(&runner, [1]),
        cancelled,
        after("2s", create_all(&runner, [3]))
    );
    assert_says(
        &failure,
        &[
            "was cancelled while waiting for its turn",
            "waited 9s",
            "Nothing was created",
        ],
    );
    assert_eq!(objects_in_turn(&cloud), [1, 3]);
}

#[tokio::test(start_paused = true)]
async fn a_lock_is_freed_by_a_failure_and_by_a_dropped_operation() {
    let cloud = Cloud::new("60s", |call, _| match call.ids[0] {
        1 => Fate::Fails(Error::fatal("400")),
        _ => Fate::Served,
    });
    let runner = subnets(&cloud);
    let dropped = tokio::time::timeout(span("10s"), runner.create(&2));
    let (_, dropped, ()) = join!(
        failed_create(runner.clone(), 1),
        dropped,
        after("1s", create_all(&runner, [3]))
    );
    assert!(dropped.is_err());
    assert_eq!(objects_in_turn(&cloud), [1, 2, 3]);
}
