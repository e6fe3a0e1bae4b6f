//! Reads of several volumes, and the rate limit.

use std::time::Duration;

use nimbus_sim::{Counts, Kind, Route};
use serde_json::json;

use crate::{call, cloud, get, refusal};

#[tokio::test]
async fn volumes_are_read_by_id_without_those_that_do_not_exist() {
    let cloud = cloud().await;
    for kind in [Kind::Volume, Kind::Volume, Kind::Volume, Kind::Cluster] {
        cloud.add(kind, "data", 1);
    }
    let (status, list) = get(&cloud, "/volumes?ids=volume-1,volume-3,cluster-4,volume-5").await;
    let first = get(&cloud, "/volumes/volume-1").await.1;
    let third = get(&cloud, "/volumes/volume-3").await.1;
    assert_eq!((status, list), (200, json!({ "items": [first, third] })));
    assert_eq!(cloud.calls_to(Route::GetVolumes)[0].ids.len(), 4);
}

#[tokio::test]
async fn one_call_reads_at_most_fifty_volumes() {
    let cloud = cloud().await;
    let path = |ids| format!("/volumes?ids={}", vec!["volume-1"; ids].join(","));
    assert_eq!(get(&cloud, &path(50)).await.0, 200);
    assert_eq!(refusal(get(&cloud, &path(51)).await), "400 invalid");
}

#[tokio::test(start_paused = true)]
async fn calls_over_the_rate_limit_are_refused_and_counted() {
    // A blocking task keeps the paused clock from moving on by itself while a socket is awaited.
    let (_hold, held) = std::sync::mpsc::channel::<()>();
    tokio::task::spawn_blocking(move || held.recv());

    let cloud = cloud().await;
    cloud.limit_rate(2);
    let create = || call(&cloud, "POST /tokens", json!({ "description": "ci" }));
    assert_eq!(create().await.0, 201);
    assert_eq!(get(&cloud, "/volumes").await.0, 200);
    assert_eq!(refusal(create().await), "429 rate_limited");
    tokio::time::advance(Duration::from_millis(500)).await;
    assert_eq!(create().await.0, 201);
    assert_eq!(create().await.0, 429);

    assert_eq!(cloud.objects().len(), 2);
    let (served, refused) = (3, 2);
    assert_eq!(cloud.counts(), Counts { served, refused });
    assert_eq!(
        get(&cloud, "/_sim/counts").await.1,
        json!({ "served": served, "refused": refused })
    );
}
