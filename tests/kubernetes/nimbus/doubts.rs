//! Creates whose replies are lost.

use nimbus_sim::{Change, Fault, Kind, Rejection, Route};
use serde_json::json;

use crate::harness::*;

/// A cluster and a volume that exist, and whose IDs can't be learnt until the cloud is healed.
async fn in_doubt(world: &World) -> [Item; 2] {
    let down = Fault::Reject(Rejection::gateway(503));
    world.cloud.inject(down.on(Route::ListVolumes));
    for route in [Route::CreateCluster, Route::CreateVolume] {
        world.cloud.inject(Fault::LoseReply.on(route));
    }
    let items = world.create_all([cluster("web"), volume("data")]).await;
    let retried = [Route::CreateCluster, Route::ListVolumes];
    world.called(&retried, 2).await;
    assert_eq!(world.cloud.objects().len(), 2);
    for item in &items {
        assert!(item.get().await.0["status"]["id"].is_null());
    }
    items
}

/// A token that exists and can't be traced, with its ID.
async fn lost_token(world: &World) -> (Item, String) {
    let fault = Fault::LoseReply.on(Route::CreateToken).once();
    world.cloud.inject(fault);
    let ci = world.create(token("ci")).await;
    let seen = ci.reports("OutcomeUnknown").await;
    seen.says(&format!("nimbus.example.com/abandon={}", seen.key()));
    assert_eq!(ci.event("OutcomeUnknown").await["type"], "Warning");
    let [lost] = world.cloud.objects().try_into().unwrap();
    (ci, lost.id)
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn an_edit_during_a_doubt_reaches_the_object_once_it_is_found() {
    let world = World::new().await;
    let _operator = world.start(&[]).await;
    let items = in_doubt(&world).await;
    for item in &items {
        item.resize(5).await;
        item.noticed().await;
    }

    world.cloud.heal();
    for item in &items {
        let object = world.object_of(item).await;
        assert_eq!((object.size, world.creates(object.kind)), (5, 1));
    }
    world.finish().await;
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn a_delete_during_a_doubt_finds_the_object_and_deletes_it() {
    let world = World::new().await;
    let _operator = world.start(&[]).await;
    let items = in_doubt(&world).await;
    for item in &items {
        item.delete().await;
    }
    for item in &items {
        item.noticed().await;
    }
    for route in [Route::CreateCluster, Route::ListVolumes] {
        world.called(&[route], world.calls(route) + 1).await;
    }
    for item in &items {
        assert!(item.exists().await);
    }

    world.finish().await;
    let creates = [Kind::Cluster, Kind::Volume].map(|kind| world.creates(kind));
    assert_eq!(creates, [1, 1]);
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn a_lost_token_is_made_again_only_once_a_person_abandons_it() {
    let world = World::new().await;
    let operator = world.start(QUICK_RESYNC).await;
    let (ci, lost) = lost_token(&world).await;

    // Neither an edit nor an annotation for some other create ends the doubt.
    ci.set("timeouts.create", "2m").await;
    let other = json!({ "nimbus.example.com/abandon": "00000000-0000-4000-8000-000000000000" });
    (ci.patch(json!({ "metadata": { "annotations": other } }))).await;
    ci.reports("OutcomeUnknown").await;
    operator.revisits(&ci).await;
    assert_eq!(world.creates(Kind::Token), 1);

    world.cloud.change(&lost, Change::Delete).unwrap();
    world.follow(&ci.reports("OutcomeUnknown").await).await;
    world.assert_has_secret(&ci).await;
    ci.event("Abandoned").await;
    world.finish().await;
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn a_lost_token_holds_up_its_deletion_until_a_person_abandons_it() {
    let world = World::new().await;
    let _operator = world.start(&[]).await;
    let (ci, lost) = lost_token(&world).await;

    ci.delete().await;
    ci.reports("OutcomeUnknown").await;
    ci.abandon().await;
    ci.gone().await;
    world.finish_leaving(&[&lost]).await;
    assert_eq!(world.creates(Kind::Token), 1);
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn a_lost_token_can_be_imported() {
    let world = World::new().await;
    let _operator = world.start(&[]).await;
    let (ci, lost) = lost_token(&world).await;

    ci.set("importId", lost.as_str()).await;
    assert_eq!(ci.ready().await.id(), lost);
    world.finish().await;
}
