//! Objects that are deleted behind the operator's back, and items that vanish.

use nimbus_sim::{Change, Fault, Kind, Phase, Rejection, Route};

use crate::harness::*;

fn recreated(manifest: Manifest) -> Manifest {
    manifest.with("whenGone", "Recreate")
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn an_object_that_is_gone_keeps_its_record_and_secret_and_is_still_looked_for() {
    let world = World::new().await;
    let mut operator = world.start(QUICK_RESYNC).await;
    let [ci, data] = world.create_all([token("ci"), volume("data")]).await;
    let (issued, dropped) = (world.object_of(&ci).await, world.object_of(&data).await.id);
    let missed = Fault::Reject(Rejection::api(404, "not_found", "no such token"));
    world.cloud.inject(missed.on(Route::GetToken));
    world.cloud.change(&dropped, Change::Delete).unwrap();

    for (item, id) in [(&ci, &issued.id), (&data, &dropped)] {
        let seen = item.reports("Gone").await;
        assert_eq!(
            (seen.says("whenGone").reason("Ready"), seen.id()),
            (Some("Gone"), id.as_str())
        );
        item.event("Gone").await;
    }
    assert_eq!(
        world.item("Secret", "token-ci").get().await.data("secret"),
        issued.secret
    );

    operator.stop().await;
    let operator = world.start(QUICK_RESYNC).await;
    operator.revisits(&data).await;
    assert_eq!(
        (
            operator.proxy().count(|sent| sent.writes_to_status("")),
            world.cloud_writes()
        ),
        (0, 2)
    );
    world.cloud.heal();
    world.assert_has_secret(&ci).await;
    assert_eq!(ci.get().await.id(), issued.id);

    data.set("whenGone", "Recreate").await;
    assert_ne!(world.object_of(&data).await.id, dropped);
    world.finish().await;
    assert_eq!(
        (world.creates(Kind::Token), world.creates(Kind::Volume)),
        (1, 2)
    );
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn an_object_deleted_outside_is_made_again_if_asked() {
    let world = World::new().await;
    let _operator = world.start(QUICK_RESYNC).await;
    let manifests = [cluster("web"), volume("data"), token("ci")].map(recreated);
    let items = world.create_all(manifests).await;
    let mut ids = Vec::new();
    for item in &items {
        let id = world.object_of(item).await.id;
        world.cloud.change(&id, Change::Delete).unwrap();
        ids.push(id);
    }

    for (item, old) in items.iter().zip(ids) {
        (item.wait("a new ID", |seen| seen.is_ready() && seen.id() != old)).await;
        world.object_of(item).await;
        assert_eq!(item.event("Gone").await["type"], "Warning");
    }
    world.assert_has_secret(&items[2]).await;
    world.finish().await;
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn an_object_deleted_outside_during_its_create_is_made_again_if_asked() {
    let world = World::new().await;
    let _operator = world.start(&[]).await;
    for route in [Route::CreateCluster, Route::CreateVolume] {
        world.cloud.inject(Fault::StayPending.on(route).once());
    }
    let items = world
        .create_all([cluster("web"), volume("data")].map(recreated))
        .await;
    for item in &items {
        let id = item.has_id().await;
        assert_eq!(world.cloud.object(&id).unwrap().phase, Phase::Creating);
        world.cloud.change(&id, Change::Delete).unwrap();
    }

    for item in &items {
        let kind = world.object_of(item).await.kind;
        assert_eq!(world.creates(kind), 2);
    }
    world.finish().await;
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn an_object_deleted_outside_during_its_update_is_made_again_if_asked() {
    let world = World::new().await;
    let _operator = world.start(&[]).await;
    let items = world
        .create_all([cluster("web"), volume("data")].map(recreated))
        .await;
    for (item, route) in items.iter().zip([Route::PatchCluster, Route::PatchVolume]) {
        let id = world.object_of(item).await.id;
        world.cloud.inject(Fault::StayPending.on(route));
        item.resize(5).await;
        world.called(&[route], 1).await;
        world.cloud.change(&id, Change::Delete).unwrap();
    }

    for item in &items {
        let object = world.object_of(item).await;
        assert_eq!((object.size, world.creates(object.kind)), (5, 2));
    }
    world.finish().await;
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn an_object_deleted_outside_during_its_delete_is_done_with() {
    let world = World::new().await;
    let _operator = world.start(&[]).await;
    let items = world.create_all([cluster("web"), volume("data")]).await;
    for (item, route) in (items.iter()).zip([Route::DeleteCluster, Route::DeleteVolume]) {
        let id = world.object_of(item).await.id;
        world.cloud.inject(Fault::StayPending.on(route));
        item.delete().await;
        world.called(&[route], 1).await;
        world.cloud.change(&id, Change::Delete).unwrap();
    }

    for item in &items {
        item.gone().await;
    }
    world.finish().await;
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn the_object_of_an_item_that_vanishes_with_its_finalizer_is_deleted() {
    let world = World::new().await;
    let _operator = world.start(&[]).await;
    let orphan = volume("orphan").with("deletionPolicy", "Orphan");
    let [done, orphan] = world.create_all([volume("done"), orphan]).await;
    done.ready().await;
    let orphan = world.object_of(&orphan).await.id;
    // These two have objects, whose IDs are still on their way.
    let creates = [Route::CreateCluster, Route::CreateToken];
    for route in creates {
        world.cloud.inject(Fault::HangAfter.on(route));
    }
    world.create_all([cluster("web"), token("ci")]).await;
    world.called(&creates, 1).await;
    assert_eq!(world.cloud.objects().len(), 4);

    for (kind, name) in [
        ("Volume", "orphan"),
        ("Volume", "done"),
        ("Cluster", "web"),
        ("Token", "ci"),
    ] {
        world.vanish(kind, name).await;
    }
    world.cloud.heal();
    wait_until("three deletes", || world.cloud.objects().len() == 1).await;
    world.item("Token", "ci").event("Deleted").await;
    assert!(!world.item("Secret", "token-ci").exists().await);
    world.finish_leaving(&[&orphan]).await;
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn deletes_that_race_their_creates_leave_nothing() {
    let world = World::new().await;
    let _operator = world.start(&[]).await;
    world.create(volume("first")).await.ready().await;
    let race = async |n: u64| {
        let item = world.create(volume(&format!("data-{n}"))).await;
        item.wait("its key", |seen| {
            n.is_multiple_of(2) || seen.0["status"]["requestKey"].is_string()
        })
        .await;
        item.delete().await;
        item.gone().await;
    };
    futures_util::future::join_all((0..40).map(race)).await;
    world.caught_up().await;
    wait_until("only the first to be left", || {
        world.cloud.objects().len() == 1
    })
    .await;
    assert!(world.creates(Kind::Volume) > 1);
    world.finish().await;
}
