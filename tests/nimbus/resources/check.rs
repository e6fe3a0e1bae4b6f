//! Each resource with each fault at each call.

use std::cell::Cell;
use std::fs;
use std::time::Duration;

use crudline::Resource;
use crudline_test::{Check, Report};
use nimbus::{Client, ClusterSpec, Clusters, TokenSpec, Tokens, VolumeSpec, Volumes};
use nimbus_sim::{Kind, Object, Phase, Simulator};
use tempfile::TempDir;

/// Runs the check on a cloud that already holds an object, and whose token can expire.
async fn run<R: Resource<Id = String, Spec: Sized>>(
    resource: fn(Client) -> R,
    kind: Kind,
    [specs, strangers]: [Vec<R::Spec>; 2],
    matches: fn(&Object, &R::Spec) -> bool,
) -> Report {
    let millis = Duration::from_millis;
    let cloud = Simulator::for_test().await;
    cloud.set_work_time(millis(5));
    let old = cloud.add(kind, "old", 1);

    let (folder, tokens) = (TempDir::new().unwrap(), Cell::new(0));
    let file = folder.path().join("token");
    let rotate_token = async || {
        let token = format!("token-{}", tokens.replace(tokens.get() + 1));
        cloud.require_token(&token);
        fs::write(&file, token).unwrap();
    };
    rotate_token().await;
    let client = Client::with_token_file(&cloud.endpoint(), &file).unwrap();

    let report = Check::new(resource(client))
        .specs(specs)
        .strangers(strangers)
        .census(async || cloud.objects().into_iter().map(|object| object.id))
        .inspect(async |id, spec| {
            let object = cloud.object(id);
            object.is_some_and(|object| object.phase == Phase::Ready && matches(&object, spec))
        })
        .expire_credentials(rotate_token)
        .settings(|settings| {
            // The simulator doesn't lag unless it is told to, and a busy machine is no hung call.
            settings
                .with_consistency(millis(20))
                .with_attempt(Duration::from_secs(60))
                .with_poll_max(millis(2))
                .with_backoff_max(millis(2))
        })
        .run()
        .await
        .unwrap();
    let left: Vec<_> = cloud.objects().into_iter().map(|it| it.id).collect();
    assert_eq!(left, [old]);
    report
}

#[tokio::test]
async fn clusters_recover_from_every_fault() {
    let spec = |name: &str, size, password: &str| ClusterSpec {
        name: name.into(),
        size,
        group: None,
        password: Some(password.into()),
    };
    let own = vec![spec("web", 1, "first"), spec("web", 3, "second")];
    let specs = [own, vec![spec("db", 1, "first")]];
    let report = run(Clusters::new, Kind::Cluster, specs, |object, spec| {
        object.size == spec.size && object.password == spec.password
    });
    assert_eq!(report.await.notes(), [""; 0]);
}

#[tokio::test]
async fn volumes_recover_from_every_fault() {
    let spec = |size| VolumeSpec {
        name: "data".into(),
        size,
    };
    let specs = [vec![spec(10), spec(20)], vec![]];
    let report = run(Volumes::new, Kind::Volume, specs, |object, spec| {
        object.size == spec.size
    });
    assert_eq!(report.await.notes(), [""; 0]);
}

#[tokio::test]
async fn tokens_recover_from_every_fault_but_a_lost_create() {
    let description = "deploys".into();
    let specs = [vec![TokenSpec { description }], vec![]];
    let report = run(Tokens::new, Kind::Token, specs, |object, spec| {
        object.name == spec.description
    });
    let report = report.await;
    assert!(
        matches!(report.notes(), [note] if note.contains("outcome unknown")),
        "{report}"
    );
}
