use nimbus_sim::{Fault, Route};
use serde_json::{Value, json};

use crate::{call, cloud, create_cluster, get, refusal, request, send};

const CLUSTER: &str = "/clusters/cluster-1";
const PATCH: &str = "PATCH /clusters/cluster-1";
const DELETE: &str = "DELETE /clusters/cluster-1";

#[tokio::test]
async fn a_cluster_is_busy_until_its_operation_ends() {
    let cloud = cloud().await;
    cloud.inject(Fault::StayPending.on(Route::CreateCluster));
    let accepted = json!({ "id": "cluster-1", "operation": "op-1" });
    assert_eq!(create_cluster(&cloud, "a").await, (202, accepted));
    assert_eq!(get(&cloud, "/operations/op-1").await.1["done"], false);
    assert_eq!(get(&cloud, CLUSTER).await.1["state"], "CREATING");
    assert_eq!(
        refusal(get(&cloud, "/clusters/cluster-1/config").await),
        "409 not_ready"
    );
    assert_eq!(
        refusal(call(&cloud, PATCH, json!({ "size": 4 })).await),
        "409 busy"
    );
    assert_eq!(refusal(call(&cloud, DELETE, Value::Null).await), "409 busy");
    let password = json!({ "password": "new" });
    assert_eq!(
        call(&cloud, "PUT /clusters/cluster-1/password", password)
            .await
            .0,
        204
    );

    cloud.release();
    let done = json!({ "done": true, "error": null });
    assert_eq!(get(&cloud, "/operations/op-1").await, (200, done));
    let running = json!({
        "id": "cluster-1", "name": "main", "size": 3, "group": "blue",
        "state": "RUNNING", "reason": null,
    });
    assert_eq!(get(&cloud, CLUSTER).await, (200, running));
    assert!(get(&cloud, "/clusters/cluster-1/config").await.1["ca_cert"].is_string());
    assert_eq!(cloud.objects()[0].password.as_deref(), Some("new"));
}

#[tokio::test]
async fn a_null_group_clears_it_and_an_absent_one_keeps_it() {
    let cloud = cloud().await;
    create_cluster(&cloud, "a").await;
    call(&cloud, PATCH, json!({ "size": 4 })).await;
    assert_eq!(get(&cloud, CLUSTER).await.1["group"], "blue");
    call(&cloud, PATCH, json!({ "group": null })).await;
    let (_, cluster) = get(&cloud, CLUSTER).await;
    assert_eq!(
        (&cluster["group"], &cluster["size"]),
        (&Value::Null, &json!(4))
    );
}

#[tokio::test]
async fn a_tombstone_frees_the_name_but_not_the_key() {
    let cloud = cloud().await;
    let first = create_cluster(&cloud, "a").await;
    assert_eq!(refusal(create_cluster(&cloud, "b").await), "409 name_taken");

    cloud.inject(Fault::StayPending.on(Route::DeleteCluster).once());
    assert_eq!(call(&cloud, DELETE, Value::Null).await.0, 202);
    assert_eq!(
        refusal(call(&cloud, DELETE, Value::Null).await),
        "409 already_deleting"
    );
    cloud.release();
    assert_eq!(get(&cloud, CLUSTER).await.1["state"], "DELETED");
    assert_eq!(
        refusal(call(&cloud, DELETE, Value::Null).await),
        "404 not_found"
    );

    assert_eq!(create_cluster(&cloud, "a").await, first);
    assert_eq!(cloud.objects(), []);
    assert_eq!(create_cluster(&cloud, "b").await.1["id"], "cluster-2");
}

#[tokio::test]
async fn tombstones_and_operations_expire() {
    let cloud = cloud().await;
    create_cluster(&cloud, "a").await;
    call(&cloud, DELETE, Value::Null).await;
    tokio::time::pause();
    tokio::time::advance(std::time::Duration::from_secs(7200)).await;
    tokio::time::resume();
    assert_eq!(refusal(get(&cloud, CLUSTER).await), "404 not_found");
    assert_eq!(
        refusal(get(&cloud, "/operations/op-1").await),
        "404 not_found"
    );
}

#[tokio::test]
async fn volumes_share_names_and_are_found_by_label() {
    let cloud = cloud().await;
    for owner in ["a:b&c", "other"] {
        let body = json!({ "name": "data", "size": 1, "labels": { "owner": owner } });
        let (status, volume) = call(&cloud, "POST /volumes", body).await;
        assert_eq!((status, &volume["state"]), (201, &json!("creating")));
    }
    let resize = call(&cloud, "PATCH /volumes/volume-1", json!({ "size": 2 }));
    assert_eq!(resize.await, (202, json!({})));
    let found = json!({ "items": [{
        "id": "volume-1", "name": "data", "size": 2, "labels": { "owner": "a:b&c" },
        "state": "available", "reason": null,
    }] });
    assert_eq!(
        get(&cloud, "/volumes?label=owner:a:b%26c").await,
        (200, found)
    );

    assert_eq!(
        call(&cloud, "DELETE /volumes/volume-1", Value::Null)
            .await
            .0,
        202
    );
    assert_eq!(
        refusal(get(&cloud, "/volumes/volume-1").await),
        "404 not_found"
    );
}

#[tokio::test]
async fn a_token_shows_its_secret_once() {
    let cloud = cloud().await;
    let (status, token) = call(&cloud, "POST /tokens", json!({ "description": "ci" })).await;
    assert_eq!(
        (status, &token["secret"]),
        (201, &json!(cloud.objects()[0].secret))
    );
    let shown = json!({ "id": "token-1", "description": "ci" });
    assert_eq!(get(&cloud, "/tokens/token-1").await, (200, shown));
    assert_eq!(get(&cloud, "/volumes/token-1").await.0, 404);
    assert_eq!(
        call(&cloud, "DELETE /tokens/token-1", Value::Null).await.0,
        204
    );
    assert_eq!(
        call(&cloud, "DELETE /tokens/token-1", Value::Null).await.0,
        404
    );
}

#[tokio::test]
async fn a_bad_body_is_refused_by_field() {
    let cloud = cloud().await;
    let (status, body) = call(&cloud, "POST /volumes", json!({ "name": "v", "size": 1.5 })).await;
    assert_eq!(status, 400);
    assert!(body["error"].as_str().unwrap().starts_with("size: "));
    assert_eq!(cloud.objects(), []);
}

#[tokio::test]
async fn a_required_token_is_checked() {
    let cloud = cloud().await;
    cloud.require_token("right");
    let list = || request(&cloud.endpoint(), "GET /volumes", Value::Null);
    assert_eq!(refusal(send(list()).await), "401 unauthorized");
    assert_eq!(
        refusal(send(list().bearer_auth("wrong")).await),
        "401 unauthorized"
    );
    assert_eq!(send(list().bearer_auth("right")).await.0, 200);
}
