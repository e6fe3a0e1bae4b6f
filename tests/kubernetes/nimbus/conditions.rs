//! What an item shows while something is wrong, and what others' tools find on it.

use nimbus_sim::{Fault, Rejection, Route};
use serde_json::json;

use crate::harness::*;

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn the_cause_of_calls_that_keep_failing_shows_with_one_write_and_goes_with_them() {
    let world = World::new().await;
    let operator = world.start(ENDPOINTS).await;
    let data = world.create(volume("data")).await;
    data.ready().await;
    let busy = Rejection::api(503, "unavailable", "the disks are busy");
    world
        .cloud
        .inject(Fault::Reject(busy).on(Route::PatchVolume));
    data.resize(5).await;

    assert!(
        !data
            .reports("Retrying")
            .await
            .says("the disks are busy")
            .is_ready()
    );
    operator
        .counts(&[r#"crudline_unsynced_objects{kind="Volume",reason="Retrying"} 1"#])
        .await;
    let writes = operator.proxy().writes().len();
    world
        .called(&[Route::PatchVolume], world.calls(Route::PatchVolume) + 2)
        .await;
    assert_eq!(operator.proxy().writes().len(), writes);

    world.cloud.heal();
    assert_eq!(world.object_of(&data).await.size, 5);
    operator
        .counts(&[r#"crudline_unsynced_objects{kind="Volume",reason="Retrying"} 0"#])
        .await;
    world.finish().await;
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn an_item_is_not_ready_without_its_credentials_or_its_secret() {
    let world = World::new().await;
    let operator = world.start(&[QUICK_RESYNC, ENDPOINTS].concat()).await;
    let ci = world.create(token("ci")).await;
    ci.ready().await;
    let is_unconfirmed = |seen: &Seen| seen.reason("Ready") == Some("Unconfirmed");

    let output = world.item("Secret", "token-ci");
    let backup = output.get().await.backup();
    output.delete().await;
    assert!(is_unconfirmed(
        ci.reports("SecretLost").await.says("secret")
    ));
    operator
        .counts(&[r#"crudline_unsynced_objects{kind="Token",reason="SecretLost"} 1"#])
        .await;
    operator.revisits(&ci).await;
    assert_eq!(ci.get().await.reason("Synced"), Some("SecretLost"));
    world.create(backup).await;
    world.assert_has_secret(&ci).await;

    let bearer = world
        .item("Secret", "cloud")
        .get()
        .await
        .data("value")
        .unwrap();
    world.cloud.require_token("another-bearer");
    ci.wait("to lose Ready", is_unconfirmed).await.says("401");
    operator
        .counts(&[r#"crudline_unsynced_objects{kind="Token",reason="Refused"} 1"#])
        .await;
    world.cloud.require_token(&bearer);
    ci.ready().await;
    world.finish().await;
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn a_label_comes_and_goes_by_server_side_apply_and_the_output_secret_follows() {
    let world = World::new().await;
    let operator = world.start(&[]).await;
    let (ci, output) = (world.item("Token", "ci"), world.item("Secret", "token-ci"));
    let apply = async |labels| {
        let mut manifest = token("ci");
        manifest.0["metadata"]["labels"] = labels;
        let file = manifest.0.to_string();
        world
            .kubectl(&["apply", "--server-side", "-f", "-"], &file)
            .await
            .unwrap();
    };
    let labels = json!({ "backup": "daily", "team": "web" });
    apply(labels.clone()).await;
    ci.ready().await;
    operator.rests(&ci).await;
    assert_eq!(output.get().await.0["metadata"]["labels"], labels);

    output
        .patch(json!({ "metadata": { "labels": { "theirs": "kept" } } }))
        .await;
    apply(json!({ "backup": "hourly" })).await;
    assert_eq!(
        ci.get().await.0["metadata"]["labels"],
        json!({ "backup": "hourly" })
    );
    let wanted = json!({ "backup": "hourly", "theirs": "kept" });
    output
        .wait("the new labels", |seen| {
            seen.0["metadata"]["labels"] == wanted
        })
        .await;
    world.assert_has_secret(&ci).await;
    world.finish().await;
}
