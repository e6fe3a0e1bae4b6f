//! Secrets that are read, written and kept out of sight. Every test's end checks the last.

use nimbus_sim::{Fault, Kind, Rejection, Route};
use serde_json::json;

use crate::harness::*;

async fn rotate(world: &World, name: &str, value: &str) {
    let patch = json!({ "stringData": { "value": value } });
    world.item("Secret", name).patch(patch).await;
}

async fn password_becomes(world: &World, id: &str, wanted: &str) {
    let is_set = || world.cloud.object(id).unwrap().password.as_deref() == Some(wanted);
    wait_until(&format!("the password {wanted:?}"), is_set).await;
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn a_rotated_secret_updates_its_object_even_across_a_restart() {
    let world = World::new().await;
    let mut operator = world.start(&[]).await;
    let web = world.create(cluster("web")).await;
    let id = world.object_of(&web).await.id;

    rotate(&world, "db", "second-password").await;
    password_becomes(&world, &id, "second-password").await;
    web.event("Updated").await;

    operator.stop().await;
    // As `echo` leaves it in a file.
    rotate(&world, "db", "third-password\n").await;
    let _operator = world.start(&[]).await;
    password_becomes(&world, &id, "third-password").await;

    world.finish().await;
    world.assert_never_shown("second-password");
    world.assert_never_shown("third-password");
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn a_restart_sends_no_secret_again() {
    let world = World::new().await;
    let mut operator = world.start(&[]).await;
    let [web, ci] = world.create_all([cluster("web"), token("ci")]).await;
    web.ready().await;
    ci.ready().await;
    operator.stop().await;

    // Nor is anything read before its turn.
    let (mut operator, calls) = (
        world.start(&["--resync", "8000h"]).await,
        world.cloud.calls().len(),
    );
    operator.has_visited(&web, 1).await;
    operator.has_visited(&ci, 1).await;
    operator.stop().await;
    assert_eq!(world.cloud.calls().len(), calls);

    let reads = [Route::GetCluster, Route::GetToken].map(|route| (route, world.calls(route)));
    let _operator = world.start(QUICK_RESYNC).await;
    for (route, before) in reads {
        world.called(&[route], before + 2).await;
    }
    assert_eq!(world.cloud_writes(), 2);
    world.assert_has_secret(&ci).await;
    world.finish().await;
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn rotated_credentials_reach_an_operation_that_is_under_way() {
    let world = World::new().await;
    let _operator = world.start(&[]).await;
    (world.cloud).inject(Fault::StayPending.on(Route::CreateVolume));
    let data = world.create(volume("data")).await;
    let id = data.has_id().await;

    world.cloud.require_token("the-next-bearer");
    let is_refused = || (world.cloud.calls().iter()).any(|call| call.refusal.is_some());
    wait_until("a 401", is_refused).await;
    rotate(&world, "cloud", "the-next-bearer").await;
    world.cloud.heal();
    assert_eq!(world.object_of(&data).await.id, id);

    world.finish().await;
    world.assert_never_shown("the-next-bearer");
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn secrets_that_the_cloud_quotes_in_an_error_are_masked() {
    let world = World::new().await;
    let operator = world.start(&[]).await;
    let careless = Rejection::api(400, "invalid", "no such size").echo();
    (world.cloud).inject(Fault::Reject(careless).on(Route::CreateCluster));
    let web = world.create(cluster("web")).await;

    let seen = web.reports("Refused").await;
    seen.says("the request was").says("from bearer");
    let event = web.event("Refused").await;
    assert!(event["message"].as_str().unwrap().contains("from bearer"));
    operator.logs("from bearer").await;
    world.finish().await;
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn somebody_elses_secret_is_neither_overwritten_nor_deleted() {
    let world = World::new().await;
    let _operator = world.start(&[]).await;
    let db = world.item("Secret", "db");
    let before = db.get().await;
    let aimed_at_db = |name| token(name).with("writeSecretTo.name", "db");
    let [ci, other] = world.create_all(["ci", "other"].map(aimed_at_db)).await;
    ci.reports("OutputSecretRefused").await.says("db");
    other.reports("OutputSecretRefused").await;
    // Their secrets would have had nowhere to go.
    assert_eq!(world.creates(Kind::Token), 0);

    other.delete().await;
    other.gone().await;
    ci.set("writeSecretTo", ()).await;
    world.assert_has_secret(&ci).await;
    world.finish().await;
    assert_eq!(db.get().await, before);
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn two_items_never_share_an_output_secret() {
    let world = World::new().await;
    let aimed = |name| token(name).with("writeSecretTo.name", "shared");
    let [one, two] = world.create_all(["one", "two"].map(aimed)).await;
    let _operator = world.start(&[]).await;

    let is_refused = |seen: &Seen| seen.reason("Synced") == Some("OutputSecretRefused");
    let has_ended = |seen: &Seen| seen.is_ready() || is_refused(seen);
    let (winner, loser) = match one.wait("an outcome", has_ended).await.is_ready() {
        true => (one, two),
        false => (two, one),
    };
    loser.wait("a refusal", is_refused).await;
    let issued = world.object_of(&winner).await.secret;
    let shared = world.item("Secret", "shared").get().await;
    assert_eq!(shared.data("secret"), issued);
    world.finish().await;
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn a_rotation_that_is_rolled_back_in_doubt_leaves_the_first_password() {
    let world = World::new().await;
    let _operator = world.start(&[]).await;
    let web = world.create(cluster("web")).await;
    let id = world.object_of(&web).await.id;

    let timeout = Fault::RejectAfter(Rejection::gateway(504));
    for fault in [timeout, Fault::LoseReply, Fault::HangAfter] {
        world.cloud.inject(fault.on(Route::SetClusterPassword));
        rotate(&world, "db", "second-password").await;
        password_becomes(&world, &id, "second-password").await;
        rotate(&world, "db", PASSWORD).await;
        password_becomes(&world, &id, PASSWORD).await;
        world.cloud.heal();
        let found = world.object_of(&web).await;
        assert_eq!(found.password.as_deref(), Some(PASSWORD));
    }
    world.finish().await;
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn a_first_password_that_is_rolled_back_in_doubt_is_removed() {
    let world = World::new().await;
    let _operator = world.start(&[]).await;
    let argument = "forProvider.passwordSecretRef";
    let web = world.create(cluster("web").with(argument, ())).await;
    let id = world.object_of(&web).await.id;

    (world.cloud).inject(Fault::HangAfter.on(Route::SetClusterPassword));
    (web.set(argument, json!({ "name": "db", "key": "value" }))).await;
    password_becomes(&world, &id, PASSWORD).await;
    web.set(argument, ()).await;
    let is_removed = || world.cloud.object(&id).unwrap().password.is_none();
    wait_until("no password", is_removed).await;
    world.cloud.heal();
    assert_eq!(world.object_of(&web).await.password, None);
    world.finish().await;
}
