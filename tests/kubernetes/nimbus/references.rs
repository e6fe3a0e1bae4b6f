//! One item's value in another.

use nimbus_sim::{Change, Fault, Kind, Route};
use serde_json::json;

use crate::harness::*;

/// Takes the item's argument from a field of another, which is named as in `Cluster/web`.
fn taking(manifest: Manifest, argument: &str, from: &str, field: &str) -> Manifest {
    let (kind, name) = from.split_once('/').unwrap();
    let mut manifest = manifest.with(
        "valuesFrom",
        json!([{ "argument": argument, "kind": kind, "name": name, "field": field }]),
    );
    manifest.0["spec"]["forProvider"]
        .as_object_mut()
        .unwrap()
        .remove(argument);
    manifest
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn a_value_is_waited_for_without_polling_and_then_followed() {
    let world = World::new().await;
    let operator = world.start(&[]).await;
    let manifests = [
        taking(volume("named"), "name", "Cluster/web", "id"),
        taking(volume("sized"), "size", "Cluster/web", "size"),
    ];
    let [named, sized] = world.create_all(manifests).await;
    named.reports("ReferenceMissing").await.says("web");

    world
        .cloud
        .inject(Fault::StayPending.on(Route::CreateCluster));
    let web = world.create(cluster("web")).await;
    let id = web.has_id().await;
    for item in [&named, &sized] {
        item.reports("ReferenceNotReady").await;
        operator.rests(item).await;
    }
    assert_eq!(world.creates(Kind::Volume), 0);

    world.cloud.heal();
    assert_eq!(world.object_of(&named).await.name, id);
    assert_eq!(world.object_of(&sized).await.size, 3);
    web.resize(5).await;
    sized
        .wait("the new size", |seen| {
            seen.is_ready() && seen.at_provider("size") == 5
        })
        .await;

    // A new cluster has a new ID, and no update can change a volume's name.
    world.cloud.change(&id, Change::Delete).unwrap();
    web.set("whenGone", "Recreate").await;
    named
        .reports("Immutable")
        .await
        .says("spec.forProvider.name");
    assert_eq!(
        (world.creates(Kind::Volume), world.calls(Route::PatchVolume)),
        (2, 1)
    );
    web.delete().await;
    sized.reports("ReferenceMissing").await;
    world.finish().await;
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn a_reference_that_cannot_be_met_holds_up_only_its_own_item() {
    let world = World::new().await;
    let manifests = [
        taking(volume("a"), "name", "Volume/b", "id"),
        taking(volume("b"), "name", "Volume/c", "id"),
        taking(volume("c"), "size", "Volume/a", "size"),
        taking(volume("own"), "name", "Volume/own", "id"),
        taking(volume("leak"), "name", "Token/ci", "secret"),
        token("ci"),
    ];
    let [a, b, c, own, leak, ci] = &world.create_all(manifests).await;
    let _operator = world.start(&[]).await;

    world.assert_has_secret(ci).await;
    leak.reports("ReferenceInvalid").await.says("sensitive");
    for item in [a, b, c, own] {
        item.reports("ReferenceCircular").await;
    }
    assert_eq!(world.cloud_writes(), 1);

    c.patch(json!({ "spec": { "valuesFrom": null, "forProvider": { "size": 3 } } }))
        .await;
    assert_eq!(world.object_of(a).await.name, b.ready().await.id());
    world.finish().await;
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn a_value_of_another_type_is_blamed_on_its_reference() {
    let world = World::new().await;
    let _operator = world.start(&[]).await;
    let manifests = [
        token("ci"),
        taking(volume("data"), "size", "Token/ci", "id"),
    ];
    let [ci, data] = world.create_all(manifests).await;
    let seen = data.reports("ReferenceInvalid").await;
    seen.says(ci.ready().await.id())
        .says("not of the argument's type (a number)");
    world.finish().await;
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn an_unset_value_unsets_an_optional_argument_and_holds_up_a_required_one() {
    let world = World::new().await;
    let _operator = world.start(&[]).await;
    let manifests = [
        cluster("web"),
        taking(cluster("db"), "group", "Cluster/web", "group"),
        taking(volume("data"), "name", "Cluster/web", "group"),
    ];
    let [web, db, data] = world.create_all(manifests).await;
    assert_eq!(world.object_of(&db).await.group, None);
    let lacks_value = |seen: &Seen| {
        seen.reason("Synced") == Some("ReferenceNotReady")
            && seen.message().contains("no value for group")
    };
    data.wait("to lack its name", lacks_value).await;

    for group in [json!("blue"), json!(null)] {
        web.set("forProvider.group", group.clone()).await;
        let follows = |seen: &Seen| seen.is_ready() && *seen.at_provider("group") == group;
        db.wait("the new group", follows).await;
        assert_eq!(json!(world.object_of(&db).await.group), group);
    }
    world.finish().await;
}
