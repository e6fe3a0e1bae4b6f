//! An edit or a delete that comes while an operation is under way.

use nimbus_sim::{Fault, Phase, Route};
use serde_json::json;

use crate::harness::*;

const UPDATES: [Route; 2] = [Route::PatchCluster, Route::PatchVolume];

/// A cluster and a volume whose creates go on until the cloud is healed.
async fn being_created(world: &World) -> [Item; 2] {
    for route in [Route::CreateCluster, Route::CreateVolume] {
        world.cloud.inject(Fault::StayPending.on(route));
    }
    let items = world.create_all([cluster("web"), volume("data")]).await;
    for item in &items {
        let id = item.has_id().await;
        assert_eq!(world.cloud.object(&id).unwrap().phase, Phase::Creating);
        assert_eq!(item.get().await.reason("Ready"), Some("Creating"));
    }
    items
}

/// The same, with updates to size 5.
async fn being_updated(world: &World) -> [Item; 2] {
    let items = world.create_all([cluster("web"), volume("data")]).await;
    for (item, route) in items.iter().zip(UPDATES) {
        item.ready().await;
        world.cloud.inject(Fault::StayPending.on(route));
        item.resize(5).await;
        item.reports("Updating").await;
    }
    world.called(&UPDATES, 1).await;
    items
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn an_edit_during_a_create_reaches_the_same_object() {
    let world = World::new().await;
    let _operator = world.start(&[]).await;
    let items = being_created(&world).await;
    for item in &items {
        item.resize(5).await;
        assert!(!item.noticed().await.is_ready());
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
async fn a_delete_during_a_create_does_not_wait_for_it() {
    let world = World::new().await;
    let _operator = world.start(&[]).await;
    let [web, data] = being_created(&world).await;
    web.delete().await;
    data.delete().await;

    // Nimbus deletes a volume in any state, and a cluster only once its operation has ended.
    data.gone().await;
    web.reports("Deleting").await;
    assert_eq!(world.cloud.objects().len(), 1);
    world.finish().await;
}

/// A token's ID and secret are only in the reply, so no change of mind may cut its create off.
#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn an_edit_or_a_delete_waits_for_the_slow_reply_to_a_create() {
    let world = World::new().await;
    let operator = world.start(&[]).await;
    for route in [Route::CreateToken, Route::CreateCluster] {
        world.cloud.inject(Fault::HangAfter.on(route));
    }
    let traceable = world.create(cluster("web")).await;
    let [edited, deleted] = world.create_all(["edited", "deleted"].map(token)).await;
    world.called(&[Route::CreateToken], 2).await;
    world.called(&[Route::CreateCluster], 1).await;

    edited.set("timeouts.delete", "2m").await;
    let label = json!({ "metadata": { "labels": { "team": "web" } } });
    edited.patch(label).await;
    deleted.delete().await;
    // A create that can be traced is cut off by a later edit, so theirs would have been by then.
    traceable.resize(5).await;
    operator.has_visited(&traceable, 1).await;
    assert!(deleted.exists().await);

    world.cloud.heal();
    deleted.gone().await;
    world.assert_has_secret(&edited).await;
    assert_eq!(edited.get().await.0["metadata"]["labels"]["team"], "web");
    world.finish().await;
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn an_edit_during_an_update_wins() {
    let world = World::new().await;
    let _operator = world.start(&[]).await;
    let items = being_updated(&world).await;
    // Back to the first size, which reads still show.
    for item in &items {
        item.resize(3).await;
        item.reports("Updating").await;
    }

    world.cloud.heal();
    for item in &items {
        let object = world.object_of(item).await;
        assert_eq!((object.size, object.phase), (3, Phase::Ready));
    }
    world.finish().await;
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn a_delete_during_an_update_does_not_wait_for_it() {
    let world = World::new().await;
    let _operator = world.start(&[]).await;
    let [web, data] = being_updated(&world).await;
    web.delete().await;
    data.delete().await;

    data.gone().await;
    web.reports("Deleting").await;
    assert_eq!(world.cloud.objects().len(), 1);
    world.finish().await;
}
