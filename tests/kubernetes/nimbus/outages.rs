//! An API server that is late, down or forgetful.

use std::time::Duration;

use nimbus_sim::{Fault, Kind, Route};

use crate::harness::*;

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn a_stale_watch_erases_no_id() {
    let world = World::new().await;
    let operator = world.start(&[]).await;
    operator.proxy().delay_watches(Duration::from_secs(1));
    let manifests = [cluster("web"), volume("data"), token("ci")];
    let items = world.create_all(manifests).await;
    for item in &items {
        item.ready().await;
    }
    items[1].resize(5).await;
    assert_eq!(world.object_of(&items[1]).await.size, 5);

    world.caught_up().await;
    assert!(operator.proxy().late_events() >= items.len());
    for item in &items {
        let kind = world.object_of(item).await.kind;
        assert_eq!(world.creates(kind), 1);
    }
    world.assert_has_secret(&items[2]).await;
    world.finish().await;
    // Late news of an item that is gone must not bring its object back.
    world.caught_up().await;
    assert_eq!(world.cloud.objects(), []);
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn an_item_made_again_under_its_name_behind_a_stale_watch_is_a_new_one() {
    let world = World::new().await;
    let operator = world.start(&[]).await;
    let data = world.create(volume("data")).await;
    let first = world.object_of(&data).await.id;
    operator.proxy().delay_watches(Duration::from_secs(2));

    data.delete().await;
    data.gone().await;
    world.create(volume("data")).await;
    let second = world.object_of(&data).await.id;
    assert_ne!(first, second);
    assert!(operator.proxy().late_events() > 0);
    world.finish().await;
    assert_eq!(world.creates(Kind::Volume), 2);
}

/// Only the operator's memory has the token's ID and secret until the outage ends.
async fn a_token_outlasts_an_outage(from: fn(&Sent) -> bool) {
    let world = World::new().await;
    let operator = world.start(SHORT_LEASE).await;
    operator.proxy().inject(Mishap::Outage, from);
    let ci = world.create(token("ci")).await;
    operator.hit().await;
    assert_eq!(world.cloud.objects().len(), 1);
    operator.logs("lost the lease").await;
    // The operation has ended, and given up its own tries.
    operator.logs("can't store the record (token-1)").await;
    assert!(ci.get().await.0["status"]["id"].is_null());

    operator.proxy().heal();
    world.assert_has_secret(&ci).await;
    world.finish().await;
    assert_eq!(world.creates(Kind::Token), 1);
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn an_outage_at_the_write_of_the_id_loses_nothing() {
    a_token_outlasts_an_outage(|sent| sent.writes_to_status("token-1")).await;
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn an_outage_at_the_write_of_the_output_secret_loses_nothing() {
    a_token_outlasts_an_outage(|sent| sent.is_write() && sent.body.contains("\"secret\":")).await;
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn nothing_is_created_while_its_key_cannot_be_stored() {
    let world = World::new().await;
    let operator = world.start(&[]).await;
    let at_the_key = |sent: &Sent| sent.writes_to_status("requestKey");
    operator.proxy().inject(Mishap::Outage, at_the_key);
    let ci = world.create(token("ci")).await;
    operator.hit().await;
    operator.sends(2, Sent::is_write).await;
    assert_eq!(world.calls(Route::CreateToken), 0);

    operator.proxy().heal();
    world.assert_has_secret(&ci).await;
    world.finish().await;
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn a_lost_reply_to_any_write_of_a_create_does_no_harm() {
    let world = World::new().await;
    let operator = world.start(&[]).await;
    world.create(volume("first")).await.ready().await;

    for nth in 0..6 {
        let passed = std::cell::Cell::new(0);
        let at = move |sent: &Sent| sent.is_write() && passed.replace(passed.get() + 1) == nth;
        operator.proxy().inject(Mishap::LoseReply, at);
        let item = world.create(token(&format!("ci-{nth}"))).await;
        assert!(operator.answer_to_hit().await < 300);
        world.assert_has_secret(&item).await;
    }
    world.finish().await;
    assert_eq!(world.creates(Kind::Token), 6);
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn a_404_that_names_nothing_is_not_taken_for_a_deletion() {
    let world = World::new().await;
    let operator = world.start(&[]).await;
    world.cloud.inject(Fault::HangAfter.on(Route::CreateToken));
    let ci = world.create(token("ci")).await;
    world.called(&[Route::CreateToken], 1).await;
    operator
        .proxy()
        .inject(Mishap::LostRoute, |sent| sent.is_to("tokens"));
    world.cloud.heal();
    operator
        .sends(3, |sent| sent.writes_to_status("token-1"))
        .await;

    operator.proxy().heal();
    world.assert_has_secret(&ci).await;
    world.finish().await;
    assert_eq!(world.creates(Kind::Token), 1);
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn a_list_that_never_answers_fails_readiness_and_is_asked_for_again() {
    let world = World::new().await;
    let data = world.create(volume("data")).await;
    let operator = world.spawn(ENDPOINTS).await;
    operator
        .proxy()
        .inject(Mishap::Hold, |sent| sent.path.ends_with("/volumes"));
    operator.hit().await;
    operator.readiness_is("can't watch volumes").await;

    world.object_of(&data).await;
    operator.readiness_is("ok").await;
    assert_eq!(operator.hit().await.status, None);
    world.finish().await;
}
