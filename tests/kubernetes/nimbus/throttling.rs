//! A cloud that says to slow down.

use std::time::Duration;

use nimbus_sim::{Fault, Rejection, Route};

use crate::harness::*;

fn slow_down(seconds: u64) -> Fault {
    Fault::Reject(Rejection::api(429, "slow_down", "try later").retry_after(seconds))
}

/// The time between the first two calls of a route.
fn pause(world: &World, route: Route) -> Duration {
    let calls = world.cloud.calls_to(route);
    calls[1].at - calls[0].at
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn a_retry_after_longer_than_the_timeout_is_reported_and_honoured() {
    let world = World::new().await;
    let _operator = world.start(&[]).await;
    (world.cloud).inject(slow_down(10).on(Route::CreateVolume).once());
    let manifest = volume("data").with("timeouts.create", "8s");
    let data = world.create(manifest).await;

    let event = data.event("TimedOut").await;
    assert!(event["message"].as_str().unwrap().contains("try later"));
    world.object_of(&data).await;
    assert!(pause(&world, Route::CreateVolume) >= Duration::from_secs(10));
    world.finish().await;
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn a_kill_while_throttled_keeps_the_wait_and_puts_nothing_in_doubt() {
    let world = World::new().await;
    let mut operator = world.start(SHORT_LEASE).await;
    (world.cloud).inject(slow_down(12).on(Route::CreateToken).once());
    let ci = world.create(token("ci")).await;
    world.called(&[Route::CreateToken], 1).await;

    // The first write has the key, and the second the refusal.
    let is_stored = |sent: &Sent| sent.writes_to_status("progress") && sent.status == Some(200);
    let has_stored = || operator.proxy().count(is_stored) >= 2;
    wait_until("the refusal to be stored", has_stored).await;
    operator.kill().await;
    assert_eq!(world.cloud.objects(), []);

    let _operator = world.start(SHORT_LEASE).await;
    world.assert_has_secret(&ci).await;
    assert!(pause(&world, Route::CreateToken) >= Duration::from_secs(12));
    world.finish().await;
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn a_kill_under_a_rate_limit_loses_nothing() {
    let world = World::new().await;
    let manifests: [_; 12] = std::array::from_fn(|n| volume(&format!("data-{n}")));
    let items = world.create_all(manifests).await;
    world.cloud.limit_rate(2);
    let mut operator = world.start(SHORT_LEASE).await;
    wait_until("a refusal", || world.cloud.counts().refused > 0).await;
    operator.kill().await;

    world.cloud.limit_rate(0);
    let _operator = world.start(SHORT_LEASE).await;
    for item in &items {
        world.object_of(item).await;
    }
    world.finish().await;
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn a_throttle_on_one_kind_slows_the_others_of_its_account() {
    let world = World::new().await;
    let _operator = world.start(&[]).await;
    let refusal = Fault::Reject(Rejection::api(429, "slow_down", "try later"));
    world.cloud.inject(refusal.on(Route::CreateVolume));
    world.create_all(["a", "b", "c", "d"].map(volume)).await;
    world.called(&[Route::CreateVolume], 8).await;

    // Eight refusals leave a rate of about two calls a second, and a busy machine only lowers it.
    world
        .create(provider_config("same", &world.cloud.endpoint()))
        .await;
    let by_another_config = |name| cluster(name).with("providerConfigRef.name", "same");
    world
        .create_all(["a", "b", "c", "d"].map(by_another_config))
        .await;
    world.called(&[Route::CreateCluster], 4).await;
    let creates = world.cloud.calls_to(Route::CreateCluster);
    assert!(creates[3].at - creates[0].at >= Duration::from_millis(500));
    world.finish().await;
}
