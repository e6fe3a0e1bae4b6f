//! Two operators at once.

use nimbus_sim::{Fault, Kind, Route};
use rustix::process::Signal;

use crate::harness::*;

async fn leader_and_standby(world: &World, args: &[&str]) -> (Operator, Operator) {
    let leader = world.start(args).await;
    let standby = world.spawn(args).await;
    standby.stands_by().await;
    (leader, standby)
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn of_two_replicas_only_one_acts() {
    let world = World::new().await;
    let manifests: [_; 12] = std::array::from_fn(|n| {
        let kind = [cluster, volume, token][n % 3];
        kind(&format!("object-{n}"))
    });
    let items = world.create_all(manifests).await;
    let replicas = [world.spawn(&[]).await, world.spawn(&[]).await];

    for item in &items {
        world.object_of(item).await;
    }
    assert_eq!(world.cloud.objects().len(), 12);
    let is_idle = |replica: &&Operator| replica.proxy().writes().is_empty();
    let idle: Vec<_> = replicas.iter().filter(is_idle).collect();
    assert_eq!(idle.len(), 1);
    idle[0].stands_by().await;
    world.finish().await;
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn the_standby_carries_on_what_a_killed_leader_began() {
    let world = World::new().await;
    let (mut leader, standby) = leader_and_standby(&world, SHORT_LEASE).await;
    let creates = [Route::CreateCluster, Route::CreateVolume];
    for route in creates {
        world.cloud.inject(Fault::HangAfter.on(route));
    }
    let items = world.create_all([cluster("web"), volume("data")]).await;
    world.called(&creates, 1).await;
    leader.kill().await;
    world.cloud.heal();

    standby.leads().await;
    for item in &items {
        let kind = world.object_of(item).await.kind;
        assert_eq!(world.creates(kind), 1);
    }
    world.finish().await;
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn a_leader_frozen_just_before_a_create_does_not_send_it_on_waking() {
    let world = World::new().await;
    let (leader, standby) = leader_and_standby(&world, SHORT_LEASE).await;
    // The key's backup is the last write before the create.
    let at_the_backup = |sent: &Sent| sent.is_write() && sent.body.contains("/backup");
    leader.proxy().inject(Mishap::HoldReply, at_the_backup);
    let data = world.create(volume("data")).await;
    assert_eq!(leader.answer_to_hit().await, 200);
    leader.freeze();
    leader.proxy().heal();
    assert_eq!(world.creates(Kind::Volume), 0);

    standby.leads().await;
    let before = data.ready().await;
    leader.signal(Signal::CONT);
    leader.logs("lost the lease").await;
    leader.has_visited(&data, 1).await;
    assert_eq!(world.creates(Kind::Volume), 1);
    assert_eq!(data.ready().await.id(), before.id());
    world.finish().await;
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn a_leader_frozen_before_a_reply_hands_in_the_id_on_waking() {
    let world = World::new().await;
    let (leader, standby) = leader_and_standby(&world, SHORT_LEASE).await;
    world.cloud.inject(Fault::HangAfter.on(Route::CreateToken));
    let ci = world.create(token("ci")).await;
    world.called(&[Route::CreateToken], 1).await;
    leader.freeze();
    world.cloud.heal();

    standby.leads().await;
    ci.reports("OutcomeUnknown").await;
    leader.signal(Signal::CONT);
    world.assert_has_secret(&ci).await;
    world.finish().await;
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn a_leader_that_is_cut_off_stops_calling_the_cloud_until_it_leads_again() {
    let world = World::new().await;
    let leader = world.start(SHORT_LEASE).await;
    (world.cloud).inject(Fault::StayPending.on(Route::CreateVolume));
    let data = world.create(volume("data")).await;
    data.has_id().await;
    leader.proxy().inject(Mishap::Outage, |_| true);
    leader.logs("lost the lease").await;

    leader.has_visited(&data, 1).await;
    // A poll may have been on its way.
    let calls = world.cloud.calls().len() + 1;
    leader.sends(3, |sent| sent.is_to("leases")).await;
    assert!(world.cloud.calls().len() <= calls);

    world.cloud.heal();
    leader.proxy().heal();
    world.object_of(&data).await;
    world.finish().await;
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn a_dead_leaders_late_write_is_refused() {
    let world = World::new().await;
    let (mut leader, _standby) = leader_and_standby(&world, SHORT_LEASE).await;
    let at_the_id = |sent: &Sent| sent.writes_to_status("volume-1");
    leader.proxy().inject(Mishap::Hold, at_the_id);
    let data = world.create(volume("data")).await;
    leader.hit().await;
    leader.kill().await;

    assert_eq!(data.ready().await.id(), "volume-1");
    leader.proxy().heal();
    assert_eq!(leader.answer_to_hit().await, 409);
    assert!(data.get().await.is_ready());
    world.finish().await;
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn a_deleted_lease_locks_no_object_out() {
    let world = World::new().await;
    // Each leader's epoch is higher than the last, and a new lease starts afresh.
    world.start(&[]).await.stop().await;
    world.start(&[]).await.stop().await;
    let mut operator = world.start(&[]).await;
    let data = world.create(volume("data")).await;
    data.ready().await;
    operator.stop().await;

    world.lease().delete().await;
    data.resize(5).await;
    let _operator = world.start(&[]).await;
    assert_eq!(world.object_of(&data).await.size, 5);
    world.finish().await;
}
