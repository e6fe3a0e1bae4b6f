//! A ProviderConfig that is pointed at another cloud, where the same IDs are other objects'.

use nimbus_sim::{Fault, Kind, Rejection, Route, Simulator};

use crate::harness::*;

async fn point_at(world: &World, cloud: &Simulator) {
    let config = world.item("ProviderConfig", "default");
    config.set("endpoint", cloud.endpoint()).await;
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn another_cloud_is_never_called_and_going_back_costs_nothing() {
    let world = World::new().await;
    let mut operator = world.start(&[]).await;
    let manifests = [
        volume("edited"),
        volume("deleted"),
        volume("left"),
        token("ci"),
    ];
    let items = world.create_all(manifests).await;
    for item in &items {
        item.ready().await;
    }
    let [edited, deleted, left, ci] = &items;
    let other = Simulator::for_test().await;
    for _ in 0..4 {
        other.add(Kind::Volume, "theirs", 9);
    }
    let left_id = left.has_id().await;
    assert!(other.object(&left_id).is_some());

    // This one exists, and only a search of the first cloud can find it.
    let down = Fault::Reject(Rejection::gateway(503));
    world.cloud.inject(down.on(Route::ListVolumes));
    world.cloud.inject(Fault::LoseReply.on(Route::CreateVolume));
    let in_doubt = world.create(volume("in-doubt")).await;
    world.called(&[Route::ListVolumes], 1).await;
    operator.stop().await;
    world.cloud.heal();

    point_at(&world, &other).await;
    edited.resize(5).await;
    deleted.delete().await;
    let _operator = world.start(&[]).await;
    for item in items.iter().chain([&in_doubt]) {
        let seen = item.reports("Elsewhere").await;
        assert!(!seen.says("undo that change").is_ready());
    }
    assert_eq!(ci.event("Elsewhere").await["type"], "Warning");

    left.get()
        .await
        .says("set spec.deletionPolicy to Orphan and delete");
    left.set("deletionPolicy", "Orphan").await;
    left.delete().await;
    left.gone().await;

    point_at(&world, &world.cloud).await;
    assert_eq!(world.object_of(edited).await.size, 5);
    deleted.gone().await;
    world.object_of(&in_doubt).await;
    world.assert_has_secret(ci).await;
    assert_eq!((other.calls().len(), world.creates(Kind::Volume)), (0, 4));
    world.finish_leaving(&[&left_id]).await;
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn a_move_is_confirmed_by_the_command_in_the_condition_and_for_that_cloud_alone() {
    let world = World::new().await;
    let mut operator = world.start(&[]).await;
    let data = world.create(volume("data")).await;
    let id = world.object_of(&data).await.id;
    let (new, third) = (Simulator::for_test().await, Simulator::for_test().await);
    assert_eq!(new.add(Kind::Volume, "data", 3), id);

    point_at(&world, &new).await;
    world.follow(&data.reports("Elsewhere").await).await;
    data.ready().await;
    point_at(&world, &third).await;
    data.reports("Elsewhere").await;
    assert_eq!(third.calls().len(), 0);
    point_at(&world, &new).await;
    data.ready().await;

    // The backup has the new place, so the annotation has done its work.
    operator.stop().await;
    let mut backup = data.get().await.backup();
    let annotations = backup.0["metadata"]["annotations"].as_object_mut().unwrap();
    annotations.remove("nimbus.example.com/moved").unwrap();
    data.erase().await;
    world.create(backup).await;
    let _operator = world.start(&[]).await;
    data.ready().await;
    assert!(!new.calls().iter().any(|call| call.route.is_write()));

    world.finish_leaving(&[&id]).await;
    assert_eq!(new.objects(), []);
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn an_object_that_is_forgotten_is_made_anew_by_following_the_conditions() {
    let world = World::new().await;
    let _operator = world.start(&[]).await;
    let ci = world.create(token("ci")).await;
    let old = world.object_of(&ci).await.id;
    let new = Simulator::for_test().await;
    point_at(&world, &new).await;
    let seen = ci.reports("Elsewhere").await;
    seen.says("after deleting any output Secret");

    ci.set("deletionPolicy", "Orphan").await;
    ci.delete().await;
    ci.gone().await;
    let ci = world.create(token("ci")).await;
    world.follow(&ci.reports("OutputSecretRefused").await).await;
    let made = new.object(ci.ready().await.id()).unwrap();
    let output = world.item("Secret", "token-ci").get().await;
    assert_eq!(output.data("secret"), made.secret);

    world.finish_leaving(&[&old]).await;
    assert_eq!(new.objects(), []);
}
