//! Manifests that are restored, replaced and copied.

use nimbus_sim::{Fault, Kind, Route};

use crate::harness::*;

/// Loses the items and the lease, and brings the items back as a backup tool would.
async fn lose_and_restore(world: &World, items: &[&Item]) {
    world.lease().delete().await;
    for item in items {
        let before = item.get().await;
        item.erase().await;
        let after = world.create(before.backup()).await.get().await;
        assert_ne!(after.0["metadata"]["uid"], before.0["metadata"]["uid"]);
        assert!(after.0["status"]["id"].is_null());
    }
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn a_restore_keeps_every_object_and_its_secret_and_sends_nothing() {
    let world = World::new().await;
    let mut operator = world.start(&[]).await;
    let manifests = [cluster("web"), volume("data"), token("ci")];
    let [web, data, ci] = &world.create_all(manifests).await;
    for item in [web, data, ci] {
        item.ready().await;
    }
    data.resize(5).await;
    data.ready().await;
    operator.stop().await;
    let (before, writes) = (world.cloud.objects(), world.cloud_writes());
    let password = world.item("Secret", "db");
    let outputs = ["cluster-web", "token-ci"].map(|name| world.item("Secret", name));
    lose_and_restore(
        &world,
        &[web, data, ci, &outputs[0], &outputs[1], &password],
    )
    .await;

    let _operator = world.start(&[]).await;
    for item in [web, data, ci] {
        let kind = world.object_of(item).await.kind;
        assert_eq!(world.creates(kind), 1);
        item.event("Restored").await;
    }
    assert_eq!(
        (world.cloud.objects(), world.cloud_writes()),
        (before, writes)
    );
    world.assert_has_secret(ci).await;
    world.finish().await;
    assert!(!outputs[1].exists().await);
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn a_backup_with_only_the_key_finds_its_object() {
    let world = World::new().await;
    let mut operator = world.start(&[]).await;
    let creates = [Route::CreateCluster, Route::CreateVolume];
    for route in creates {
        world.cloud.inject(Fault::HangAfter.on(route));
    }
    let [web, data] = &world.create_all([cluster("web"), volume("data")]).await;
    world.called(&creates, 1).await;
    operator.kill().await;
    world.cloud.heal();
    lose_and_restore(&world, &[web, data]).await;

    let _operator = world.start(&[]).await;
    for item in [web, data] {
        let kind = world.object_of(item).await.kind;
        assert_eq!(world.creates(kind), 1);
    }
    world.finish().await;
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn a_restore_without_the_output_secret_says_that_it_is_lost() {
    let world = World::new().await;
    let mut operator = world.start(&[]).await;
    let ci = world.create(token("ci")).await;
    let id = world.object_of(&ci).await.id;
    operator.stop().await;
    lose_and_restore(&world, &[&ci]).await;
    world.item("Secret", "token-ci").erase().await;

    let _operator = world.start(&[]).await;
    assert_eq!(ci.event("SecretLost").await["type"], "Warning");
    assert_eq!(ci.has_id().await, id);
    world.finish().await;
    assert_eq!(world.creates(Kind::Token), 1);
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn kubectl_replace_keeps_the_object_and_gets_its_finalizer_back() {
    let world = World::new().await;
    let mut operator = world.start(&[]).await;
    let [data, ci] = world.create_all([volume("data"), token("ci")]).await;
    let before = [data.ready().await, ci.ready().await];
    operator.stop().await;

    for manifest in [volume("data").with("forProvider.size", 5), token("ci")] {
        let file = manifest.0.to_string();
        world.kubectl(&["replace", "-f", "-"], &file).await.unwrap();
    }
    assert!(ci.get().await.0["metadata"]["finalizers"].is_null());

    let _operator = world.start(&[]).await;
    for (item, before) in [&data, &ci].into_iter().zip(&before) {
        let is_guarded = |seen: &Seen| {
            let metadata = &seen.0["metadata"];
            let backup = metadata["annotations"]["nimbus.example.com/backup"].as_str();
            metadata["finalizers"][0] == "nimbus.example.com/delete"
                && backup.is_some_and(|backup| backup.contains(before.id()))
        };
        item.wait("its finalizer and backup", is_guarded).await;
        assert_eq!(item.ready().await.id(), before.id());
    }
    assert_eq!(world.object_of(&data).await.size, 5);
    world.assert_has_secret(&ci).await;
    world.finish().await;
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn an_old_backup_applied_over_a_status_is_not_believed() {
    let world = World::new().await;
    let _operator = world.start(QUICK_RESYNC).await;
    let data = world
        .create(volume("data").with("whenGone", "Recreate"))
        .await;
    let old = data.ready().await;
    (world.cloud.change(old.id(), nimbus_sim::Change::Delete)).unwrap();
    let is_new = |seen: &Seen| seen.is_ready() && seen.id() != old.id();
    let new = data.wait("a new ID", is_new).await;

    data.patch(old.backup().0).await;
    data.resize(5).await;
    assert_eq!(data.ready().await.id(), new.id());
    world.finish().await;
    assert_eq!(world.creates(Kind::Volume), 2);
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn a_copied_manifest_gets_an_object_of_its_own() {
    let world = World::new().await;
    let _operator = world.start(&[]).await;
    for original in world.create_all([volume("data"), token("ci")]).await {
        let seen = original.ready().await;
        let copy = world.create(seen.backup().named("copy")).await;
        assert_ne!(copy.ready().await.id(), seen.id());

        copy.delete().await;
        copy.gone().await;
        assert_eq!(world.object_of(&original).await.id, seen.id());
    }
    world.assert_has_secret(&world.item("Token", "ci")).await;
    world.finish().await;
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn deleting_a_copy_that_was_never_served_leaves_the_original() {
    let world = World::new().await;
    let mut operator = world.start(&[]).await;
    let data = world.create(volume("data")).await;
    let seen = data.ready().await;
    operator.stop().await;
    let copy = world.create(seen.backup().named("copy")).await;
    copy.delete().await;
    assert!(copy.exists().await, "the finalizer was copied too");

    let _operator = world.start(&[]).await;
    copy.gone().await;
    assert_eq!(world.cloud_writes(), 1);
    world.finish().await;
}
