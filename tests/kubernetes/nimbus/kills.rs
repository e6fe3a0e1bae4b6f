//! An operator that is killed or stopped, and started again.

use nimbus_sim::{Change, Fault, Kind, Phase, Rejection, Route};
use rustix::process::Signal;

use crate::harness::*;

const CREATES: [Route; 3] = [
    Route::CreateCluster,
    Route::CreateVolume,
    Route::CreateToken,
];

/// Kills an operator while the fault holds a create of each kind, and starts another.
async fn kill_during_creates(world: &World, fault: Fault) -> (Operator, [Item; 3]) {
    let mut operator = world.start(SHORT_LEASE).await;
    for route in CREATES {
        world.cloud.inject(fault.clone().on(route));
    }
    let manifests = [cluster("web"), volume("data"), token("ci")];
    let items = world.create_all(manifests).await;
    world.called(&CREATES, 1).await;
    operator.kill().await;
    for item in &items {
        assert!(item.get().await.0["status"]["id"].is_null());
    }
    world.cloud.heal();
    (world.start(SHORT_LEASE).await, items)
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn a_kill_before_a_create_takes_effect_makes_no_duplicate() {
    let world = World::new().await;
    let (_operator, [web, data, ci]) = kill_during_creates(&world, Fault::HangBefore).await;
    world.object_of(&web).await;
    world.object_of(&data).await;
    assert_eq!(world.creates(Kind::Cluster), 1);

    // The operator can't know that no token was made.
    ci.reports("OutcomeUnknown").await;
    assert_eq!(world.cloud.objects().len(), 2);
    ci.abandon().await;
    world.assert_has_secret(&ci).await;
    world.finish().await;
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn a_kill_before_the_reply_loses_only_a_token_and_reports_it() {
    let world = World::new().await;
    let (_operator, [web, data, ci]) = kill_during_creates(&world, Fault::HangAfter).await;
    for item in [&web, &data] {
        let kind = world.object_of(item).await.kind;
        assert_eq!(world.creates(kind), 1);
    }

    ci.reports("OutcomeUnknown").await;
    ci.event("OutcomeUnknown").await;
    let mut tokens = world.cloud.objects();
    tokens.retain(|object| object.kind == Kind::Token);
    let [lost] = tokens.try_into().unwrap();
    ci.delete().await;
    ci.abandon().await;
    world.finish_leaving(&[&lost.id]).await;
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn a_kill_between_the_output_secret_and_the_id_makes_no_second_token() {
    let world = World::new().await;
    let mut operator = world.start(SHORT_LEASE).await;
    let at_the_id = |sent: &Sent| sent.writes_to_status("token-1");
    operator.proxy().inject(Mishap::Outage, at_the_id);
    let ci = world.create(token("ci")).await;
    operator.hit().await;
    operator.kill().await;
    let issued = world.cloud.object("token-1").unwrap().secret;
    let output = world.item("Secret", "token-ci");
    assert_eq!(output.get().await.data("secret"), issued);

    // The reply did arrive, so this token must not be lost.
    let _operator = world.start(SHORT_LEASE).await;
    world.assert_has_secret(&ci).await;
    world.finish().await;
    assert_eq!(world.creates(Kind::Token), 1);
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn a_kill_in_each_wait_of_a_create_is_carried_on() {
    let world = World::new().await;
    let mut operator = world.start(SHORT_LEASE).await;
    let inject = |fault: Fault, route| world.cloud.inject(fault.on(route));
    let down = || Fault::Reject(Rejection::gateway(503));

    // One each waits for `finish`, an operation, a state, a search and its first read.
    inject(down(), Route::GetClusterConfig);
    let finishing = world.create(cluster("finishing")).await;
    world.called(&[Route::GetClusterConfig], 1).await;
    inject(Fault::StayPending, Route::CreateCluster);
    inject(Fault::StayPending, Route::CreateVolume);
    let manifests = [cluster("operating"), volume("pending")];
    let [operating, pending] = world.create_all(manifests).await;
    operating.has_id().await;
    pending.has_id().await;
    inject(Fault::LoseReply, Route::CreateVolume);
    inject(down(), Route::ListVolumes);
    inject(down(), Route::GetToken);
    let [searching, unread] = world.create_all([volume("searching"), token("ci")]).await;
    (world.called(&[Route::ListVolumes, Route::GetToken], 1)).await;
    operator.kill().await;

    let items = [finishing, operating, pending, searching, unread];
    for item in &items {
        assert!(!item.get().await.is_ready());
    }
    world.cloud.heal();
    let _operator = world.start(SHORT_LEASE).await;
    for item in &items {
        let object = world.object_of(item).await;
        let certificate = item.get().await.at_provider("caCert").clone();
        assert_eq!(certificate.as_str(), object.ca_cert.as_deref());
    }
    world.assert_has_secret(&items[4]).await;
    let creates = [Kind::Cluster, Kind::Volume, Kind::Token].map(|kind| world.creates(kind));
    assert_eq!(creates, [2, 2, 1]);
    world.finish().await;
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn a_kill_in_the_wait_of_an_update_or_a_delete_is_carried_on() {
    let world = World::new().await;
    let mut operator = world.start(SHORT_LEASE).await;
    let updated = world.create_all([cluster("web"), volume("data")]).await;
    let deleted = world.create_all([cluster("old"), volume("old")]).await;
    for item in updated.iter().chain(&deleted) {
        item.ready().await;
    }
    world.cloud.inject(Fault::StayPending.everywhere());
    for (kept, unwanted) in updated.iter().zip(&deleted) {
        kept.resize(5).await;
        unwanted.delete().await;
    }
    let is_busy = |object: &nimbus_sim::Object| object.phase != Phase::Ready;
    let all_are_busy = || world.cloud.objects().iter().all(is_busy);
    wait_until("all four to be under way", all_are_busy).await;
    operator.kill().await;

    let calls = world.cloud.calls().len();
    let _operator = world.start(SHORT_LEASE).await;
    wait_until("polls", || world.cloud.calls().len() >= calls + 4).await;
    for item in &deleted {
        assert!(item.exists().await);
    }
    world.cloud.heal();
    for (kept, unwanted) in updated.iter().zip(&deleted) {
        assert_eq!(world.object_of(kept).await.size, 5);
        unwanted.gone().await;
    }
    assert_eq!(world.cloud.objects().len(), 2);
    world.finish().await;
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn a_kill_among_many_tokens_strands_few() {
    let world = World::new().await;
    let mut operator = world.start(SHORT_LEASE).await;
    world.cloud.inject(Fault::HangAfter.on(Route::CreateToken));
    let manifests: [_; 12] = std::array::from_fn(|n| token(&format!("ci-{n}")));
    let items = world.create_all(manifests).await;
    world.called(&[Route::CreateToken], 2).await;
    world.caught_up().await;
    operator.kill().await;
    let stranded = world.cloud.objects();
    assert!(stranded.len() <= 2, "{stranded:#?}");

    // Those that were only waiting for their turn are not in doubt.
    world.cloud.heal();
    let _operator = world.start(SHORT_LEASE).await;
    for (n, item) in items.iter().enumerate() {
        if let Some(lost) = stranded.iter().find(|one| one.name == format!("ci-{n}")) {
            item.reports("OutcomeUnknown").await;
            world.cloud.change(&lost.id, Change::Delete).unwrap();
            item.abandon().await;
        }
        world.assert_has_secret(item).await;
    }
    world.finish().await;
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn sigterm_stores_the_reply_in_flight_and_hands_over_the_lease() {
    let world = World::new().await;
    // No test waits this long, so only a hand-over lets the next process lead.
    let long_lease = &["--lease", "5m"];
    let mut operator = world.start(long_lease).await;
    let inject = |fault: Fault, route| world.cloud.inject(fault.on(route));
    inject(Fault::StayPending, Route::CreateVolume);
    inject(Fault::HangAfter, Route::CreateToken);
    let [data, ci] = world.create_all([volume("data"), token("ci")]).await;
    data.has_id().await;
    world.called(&[Route::CreateToken], 1).await;

    operator.signal(Signal::TERM);
    operator.has_visited(&data, 1).await;
    assert!(operator.is_running());
    world.cloud.heal();
    operator.exits_cleanly().await;
    assert!(world.cloud.object(ci.get().await.id()).is_some());

    let _operator = world.start(long_lease).await;
    world.object_of(&data).await;
    world.assert_has_secret(&ci).await;
    world.finish().await;
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn a_restart_does_not_renew_a_deadline() {
    let world = World::new().await;
    // The timeout passes while the second process waits for the lease.
    let lease = &["--lease", "12s"];
    let mut operator = world.start(lease).await;
    (world.cloud).inject(Fault::StayPending.on(Route::CreateVolume));
    let manifest = volume("data").with("timeouts.create", "12s");
    let data = world.create(manifest).await;
    let id = data.has_id().await;
    operator.kill().await;

    let reads = world.calls(Route::GetVolume);
    let operator = world.spawn(lease).await;
    let at_the_report = |sent: &Sent| sent.writes_to_status("TimedOut");
    operator.proxy().inject(Mishap::HoldReply, at_the_report);
    data.reports("TimedOut").await.says("limit 12s");
    operator.hit().await;
    // A new deadline would have allowed ten polls or so.
    assert!(world.calls(Route::GetVolume) <= reads + 3);

    operator.proxy().heal();
    world.cloud.heal();
    assert_eq!(world.object_of(&data).await.id, id);
    world.finish().await;
}
