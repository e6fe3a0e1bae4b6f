//! Each kind from its create to its delete, and what the cloud does behind the operator's back.

use nimbus_sim::{Change, Fault, Kind, Phase, Route};

use crate::harness::*;

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn a_cluster_is_created_updated_and_deleted() {
    let world = World::new().await;
    let _operator = world.start(&[]).await;
    let manifest = cluster("web").with("forProvider.group", "blue");
    let web = world.create(manifest).await;

    let made = world.object_of(&web).await;
    assert_eq!((made.name.as_str(), made.size), ("web", 3));
    assert_eq!(made.group.as_deref(), Some("blue"));
    assert_eq!(made.password.as_deref(), Some(PASSWORD));
    let seen = web.get().await;
    assert_eq!(seen.at_provider("state"), "RUNNING");
    assert_eq!(seen.at_provider("caCert").as_str(), made.ca_cert.as_deref());

    web.resize(5).await;
    web.set("forProvider.group", ()).await;
    let changed = world.object_of(&web).await;
    assert_eq!((changed.id, changed.size), (made.id, 5));
    assert_eq!(changed.group, None);
    assert!(web.get().await.at_provider("group").is_null());
    assert_eq!(changed.password.as_deref(), Some(PASSWORD));
    web.event("Updated").await;

    web.delete().await;
    web.gone().await;
    assert_eq!(world.cloud.objects(), []);
    assert!(!world.item("Secret", "cluster-web").exists().await);
    world.finish().await;
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn a_volume_is_created_updated_and_deleted() {
    let world = World::new().await;
    let _operator = world.start(&[]).await;
    let data = world.create(volume("data")).await;
    let made = world.object_of(&data).await;
    assert_eq!((made.size, made.phase), (3, Phase::Ready));

    data.resize(5).await;
    assert_eq!(data.ready().await.at_provider("size"), 5);
    assert_eq!(world.cloud.object(&made.id).unwrap().size, 5);
    assert!(!world.item("Secret", "volume-data").exists().await);

    world.finish().await;
    assert_eq!(world.cloud_writes(), 3);
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn a_token_is_created_with_its_secret_and_deleted() {
    let world = World::new().await;
    let _operator = world.start(&[]).await;
    let elsewhere = token("deploy").with("writeSecretTo.name", "mine");
    let [ci, deploy] = world.create_all([token("ci"), elsewhere]).await;

    world.assert_has_secret(&ci).await;
    let issued = world.object_of(&deploy).await.secret;
    let mine = world.item("Secret", "mine");
    assert_eq!(mine.get().await.data("secret"), issued);

    world.finish().await;
    assert!(!mine.exists().await && !world.item("Secret", "token-ci").exists().await);
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn a_create_takes_at_most_six_writes() {
    let world = World::new().await;
    let operator = world.start(&[]).await;
    // The first use of a provider config or a Secret also writes to that.
    let first = world.create(cluster("first")).await;
    first.ready().await;
    operator.rests(&first).await;

    for manifest in [cluster("web"), volume("data"), token("ci")] {
        let before = operator.proxy().writes().len();
        let item = world.create(manifest).await;
        item.ready().await;
        operator.rests(&item).await;
        let writes = &operator.proxy().writes()[before..];
        assert!((1..=6).contains(&writes.len()), "{writes:#?}");
    }
    world.finish().await;
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn nothing_is_written_while_idle() {
    let world = World::new().await;
    let operator = world.start(QUICK_RESYNC).await;
    for manifest in [cluster("web"), volume("data"), token("ci")] {
        world.create(manifest).await.ready().await;
    }

    let before = (operator.proxy().writes().len(), world.cloud_writes());
    for route in [Route::GetCluster, Route::GetVolume, Route::GetToken] {
        world.called(&[route], world.calls(route) + 3).await;
    }
    let writes = &operator.proxy().writes()[before.0..];
    assert!(writes.is_empty(), "{writes:#?}");
    assert_eq!(world.cloud_writes(), before.1);
    world.finish().await;
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn drift_is_undone() {
    let world = World::new().await;
    let _operator = world.start(QUICK_RESYNC).await;
    for item in world.create_all([cluster("web"), volume("data")]).await {
        let id = world.object_of(&item).await.id;
        world.cloud.change(&id, Change::Resize(9)).unwrap();
        let size = || world.cloud.object(&id).unwrap().size;
        wait_until("the size to be put back", || size() == 3).await;
        item.event("Updated").await;
        assert_eq!(world.object_of(&item).await.id, id);
    }
    world.finish().await;
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn a_failed_object_is_reported_and_neither_replaced_nor_hammered() {
    let world = World::new().await;
    let operator = world.start(&[]).await;
    let fault = Fault::FailObject("out of capacity".into());
    world.cloud.inject(fault.on(Route::CreateVolume));
    let data = world.create(volume("data")).await;

    let seen = data.reports("ObjectFailed").await;
    assert_eq!(seen.says("out of capacity").reason("Ready"), Some("Failed"));
    assert_eq!(data.event("ObjectFailed").await["type"], "Warning");
    operator.rests(&data).await;
    let calls = world.cloud.calls().len();
    world.caught_up().await;
    assert_eq!(world.cloud.calls().len(), calls);
    assert_eq!(world.cloud.object(seen.id()).unwrap().phase, Phase::Failed);

    world.finish().await;
    assert_eq!(world.creates(Kind::Volume), 1);
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn a_failed_operation_on_a_running_object_advises_no_deletion() {
    let world = World::new().await;
    let _operator = world.start(&[]).await;
    let web = world.create(cluster("web")).await;
    web.ready().await;
    (world.cloud).inject(Fault::FailOperation("quota".into()).on(Route::PatchCluster));
    web.resize(5).await;

    let seen = web.reports("OperationFailed").await;
    let message = seen.says("quota").says("It is tried again").message();
    assert!(!message.contains("delete"), "{message}");
    world.cloud.heal();
    assert_eq!(world.object_of(&web).await.size, 5);
    world.finish().await;
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn a_failed_object_that_recovers_is_ready_again() {
    let world = World::new().await;
    let operator = world.start(QUICK_RESYNC).await;
    let web = world.create(cluster("web")).await;
    let id = world.object_of(&web).await.id;
    let failure = Change::Fail("disk on fire".into());
    world.cloud.change(&id, failure).unwrap();
    web.reports("ObjectFailed").await.says("disk on fire");
    web.event("ObjectFailed").await;

    // A failure that repeats is no news.
    let (reads, writes) = (world.calls(Route::GetCluster), operator.proxy().writes());
    world.called(&[Route::GetCluster], reads + 3).await;
    let news = &operator.proxy().writes()[writes.len()..];
    assert!(news.is_empty(), "{news:#?}");

    world.cloud.change(&id, Change::Recover).unwrap();
    assert_eq!(web.ready().await.id(), id);
    world.finish().await;
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn the_first_id_of_many_does_not_wait_behind_every_key() {
    let world = World::new().await;
    let manifests: [_; 80] = std::array::from_fn(|n| volume(&format!("data-{n}")));
    let items = world.create_all(manifests).await;
    let operator = world.start(&[]).await;
    for item in &items {
        item.has_id().await;
    }

    let writes = operator.proxy().writes();
    let before_an_id = (writes.iter()).take_while(|sent| !sent.writes_to_status("volume-"));
    let keys = before_an_id.filter(|sent| sent.writes_to_status("in_doubt"));
    assert!((1..items.len()).contains(&keys.count()));
    world.finish().await;
}
