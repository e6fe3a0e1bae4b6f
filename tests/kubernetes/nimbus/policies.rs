//! Orphan, observe, pause and import.

use nimbus_sim::{Change, Fault, Kind, Route};

use crate::harness::*;

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn an_orphan_keeps_its_object_and_its_secret() {
    let world = World::new().await;
    let _operator = world.start(&[]).await;
    let manifest = token("ci").with("deletionPolicy", "Orphan");
    let ci = world.create(manifest).await;
    let object = world.object_of(&ci).await;

    ci.delete().await;
    ci.gone().await;
    let output = world.item("Secret", "token-ci").get().await;
    assert_eq!(output.data("secret"), object.secret);
    world.finish_leaving(&[&object.id]).await;
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn an_observed_object_is_shown_and_never_changed() {
    let world = World::new().await;
    let _operator = world.start(QUICK_RESYNC).await;
    let [shown, differs] = ["shown", "differs"].map(|name| world.cloud.add(Kind::Volume, name, 7));
    let observe = |manifest: Manifest, id: &str| {
        (manifest.with("managementPolicy", "Observe")).with("importId", id)
    };
    let bare = observe(volume("shown"), &shown).with("forProvider", ());
    let manifests = [bare, observe(volume("differs"), &differs)];
    let items = world.create_all(manifests).await;

    for (item, id) in items.iter().zip([&shown, &differs]) {
        assert_eq!(item.ready().await.at_provider("size"), 7);
        world.cloud.change(id, Change::Resize(8)).unwrap();
        (item.wait("the new size", |seen| seen.at_provider("size") == 8)).await;
    }
    world.cloud.change(&differs, Change::Delete).unwrap();
    let is_gone = |seen: &Seen| seen.reason("Ready") == Some("Gone");
    items[1].wait("to be reported gone", is_gone).await;

    world.finish_leaving(&[&shown]).await;
    assert_eq!(world.cloud_writes(), 0);
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn a_pause_stops_a_create_and_holds_back_an_edit() {
    let world = World::new().await;
    let operator = world.start(QUICK_RESYNC).await;
    (world.cloud).inject(Fault::StayPending.on(Route::CreateVolume));
    let data = world.create(volume("data")).await;
    let id = data.has_id().await;

    data.set("managementPolicy", "Paused").await;
    data.resize(5).await;
    data.reports("Paused").await;
    world.cloud.heal();
    let calls = world.cloud.calls().len();
    operator.revisits(&data).await;
    assert_eq!(world.cloud.calls().len(), calls);

    data.set("managementPolicy", "Manage").await;
    let object = world.object_of(&data).await;
    assert_eq!((object.id, object.size), (id, 5));
    world.finish().await;
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn a_pause_holds_back_a_delete() {
    let world = World::new().await;
    let operator = world.start(QUICK_RESYNC).await;
    let data = world.create(volume("data")).await;
    data.ready().await;

    data.set("managementPolicy", "Paused").await;
    data.delete().await;
    data.reports("Paused").await;
    operator.revisits(&data).await;
    assert_eq!(world.calls(Route::DeleteVolume), 0);

    data.set("managementPolicy", "Manage").await;
    data.gone().await;
    world.finish().await;
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn an_imported_object_is_managed_from_then_on() {
    let world = World::new().await;
    let _operator = world.start(&[]).await;
    let existing = [
        (Kind::Cluster, cluster("old"), 3),
        (Kind::Volume, volume("old"), 3),
        (Kind::Token, token("old"), 0),
    ];
    for (kind, manifest, size) in existing {
        let id = world.cloud.add(kind, "old", size * 2);
        let item = world.create(manifest.with("importId", id.as_str())).await;
        let object = world.object_of(&item).await;
        assert_eq!((object.id, object.size), (id, size));
        assert_eq!(world.creates(kind), 0);
        item.event("Imported").await;
    }
    world.finish().await;
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn an_id_that_another_item_holds_is_not_imported() {
    let world = World::new().await;
    let _operator = world.start(&[]).await;
    let data = world.create(volume("data")).await;
    let before = world.object_of(&data).await;

    let manifest = (volume("data").named("second"))
        .with("forProvider.size", 9)
        .with("importId", before.id.as_str());
    let second = world.create(manifest).await;
    second.reports("AlreadyManaged").await.says("data");
    second.delete().await;
    second.gone().await;
    assert_eq!(world.cloud.objects(), [before]);
    world.finish().await;
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn of_two_imports_of_one_id_at_once_only_one_succeeds() {
    let world = World::new().await;
    let id = world.cloud.add(Kind::Volume, "old", 3);
    let import = |name| volume("old").named(name).with("importId", id.as_str());
    let items = world.create_all(["one", "two"].map(import)).await;

    let _operator = world.start(&[]).await;
    let mut ready = 0;
    for item in &items {
        let has_ended =
            |seen: &Seen| seen.is_ready() || seen.reason("Synced") == Some("AlreadyManaged");
        ready += usize::from(item.wait("an outcome", has_ended).await.is_ready());
    }
    assert_eq!(ready, 1);
    world.finish().await;
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn an_import_of_the_wrong_id_creates_and_destroys_nothing() {
    let world = World::new().await;
    let _operator = world.start(&[]).await;
    let id = world.cloud.add(Kind::Volume, "payroll", 100);
    let manifests = [
        volume("missing").with("importId", "volume-404"),
        volume("scratch").with("importId", id.as_str()),
    ];
    let [missing, mistaken] = world.create_all(manifests).await;

    missing.reports("Gone").await.says("volume-404");
    mistaken.reports("ImportMismatch").await.says("name");
    world.finish_leaving(&[&id]).await;
    assert_eq!(world.cloud_writes(), 0);
}
