use std::time::Duration;

use crudline::{Condition, FailureKind};
use nimbus::{ClusterSpec, Clusters};
use nimbus_sim::{Change, Fault, Kind, Rejection, Route};

use crate::{forbidden, start};

fn spec() -> ClusterSpec {
    ClusterSpec {
        name: "main".into(),
        size: 3,
        group: Some("blue".into()),
        password: Some("first-password".into()),
    }
}

#[tokio::test]
async fn the_life_cycle_keeps_what_reads_never_show() {
    let (cloud, clusters) = start(Clusters::new).await;
    let mut record = clusters.create(&spec()).await.unwrap();
    let password = Some("second-password".to_owned());
    let changed = ClusterSpec {
        size: 5,
        group: None,
        password: password.clone(),
        ..spec()
    };
    clusters.update(&mut record, &changed).await.unwrap();
    assert_eq!(clusters.read(&mut record).await.unwrap(), Condition::Ready);

    let (state, real) = (record.state().unwrap(), &cloud.objects()[0]);
    assert_eq!(
        (real.size, &real.group, &real.password),
        (5, &None, &password)
    );
    assert_eq!(
        (state.size, &state.group, &state.password),
        (5, &None, &password)
    );
    assert_eq!(state.ca_cert, real.ca_cert);
    assert!(!format!("{changed:?} {state:?} {record:?}").contains("second-password"));

    clusters.delete(&mut record).await.unwrap();
    assert_eq!(cloud.objects(), []);
}

#[tokio::test]
async fn a_create_in_doubt_is_resent_with_its_key() {
    for fault in [
        Fault::LoseReply,
        Fault::GarbleReply,
        Fault::HangAfter,
        Fault::RejectAfter(Rejection::gateway(502)),
    ] {
        let (cloud, clusters) = start(Clusters::new).await;
        cloud.inject(fault.on(Route::CreateCluster).once());
        let record = clusters.create(&spec()).await.unwrap();
        let sent = cloud.calls_to(Route::CreateCluster);
        let key = record.key().to_string();
        assert!(sent.len() >= 2);
        assert!(
            sent.iter()
                .all(|call| call.idempotency_key.as_ref() == Some(&key))
        );
        assert_eq!(cloud.objects().len(), 1);
    }
}

#[tokio::test]
async fn a_taken_name_is_not_adopted() {
    let (cloud, clusters) = start(Clusters::new).await;
    cloud.add(Kind::Cluster, "main", 1);
    let failure = clusters.create(&spec()).await.unwrap_err();
    assert_eq!(failure.kind(), FailureKind::Conflict);
    assert!(failure.record().is_none());
    assert!(failure.to_string().contains("name_taken"), "{failure}");
}

#[tokio::test]
async fn a_failed_cluster_is_kept_and_can_be_deleted() {
    let (cloud, clusters) = start(Clusters::new).await;
    cloud.inject(Fault::FailObject("no capacity".into()).on(Route::CreateCluster));
    let failure = clusters.create(&spec()).await.unwrap_err();
    let mut record = failure.record().unwrap().clone();
    let condition = clusters.read(&mut record).await.unwrap();
    assert_eq!(condition, Condition::Failed("no capacity".into()));
    clusters.delete(&mut record).await.unwrap();
    assert_eq!(cloud.objects(), []);
}

#[tokio::test]
async fn a_failed_operation_fails_the_create_of_a_running_cluster() {
    let (cloud, clusters) = start(Clusters::new).await;
    cloud.inject(Fault::FailOperation("no monitoring".into()).on(Route::CreateCluster));
    let failure = clusters.create(&spec()).await.unwrap_err();
    assert_eq!(failure.kind(), FailureKind::OperationFailed);
    assert!(failure.to_string().contains("no monitoring"), "{failure}");
    assert_eq!(failure.record().unwrap().id().unwrap(), "cluster-1");
}

#[tokio::test]
async fn expired_operations_lag_and_novelties_are_waited_out() {
    let (cloud, clusters) = start(Clusters::new).await;
    cloud.set_work_time(Duration::from_millis(500));
    let lag = Fault::Lag(Duration::from_secs(1));
    for fault in [
        Fault::OperationExpires,
        Fault::UnknownStates,
        Fault::ExtraFields,
        lag,
    ] {
        cloud.inject(fault.everywhere());
    }
    cloud.inject(
        Fault::Reject(Rejection::api(404, "not_found", "lag"))
            .on(Route::GetClusterConfig)
            .once(),
    );
    let mut record = clusters.create(&spec()).await.unwrap();
    clusters
        .update(&mut record, &ClusterSpec { size: 4, ..spec() })
        .await
        .unwrap();
    let state = record.state().unwrap();
    assert_eq!((state.size, &*state.state), (4, "RUNNING"));
    assert_eq!(state.ca_cert, cloud.objects()[0].ca_cert);
}

#[tokio::test]
async fn a_changed_password_is_recorded_though_the_patch_is_refused() {
    let (cloud, clusters) = start(Clusters::new).await;
    let mut record = clusters.create(&spec()).await.unwrap();
    cloud.inject(forbidden().on(Route::PatchCluster));
    let changed = ClusterSpec {
        size: 5,
        password: Some("second".into()),
        ..spec()
    };
    clusters.update(&mut record, &changed).await.unwrap_err();
    let state = record.state().unwrap();
    assert_eq!((state.size, state.password.as_deref()), (3, Some("second")));
    assert_eq!(cloud.objects()[0].password, state.password);
}

#[tokio::test]
async fn a_refused_password_is_not_recorded() {
    let (cloud, clusters) = start(Clusters::new).await;
    let mut record = clusters.create(&spec()).await.unwrap();
    cloud.inject(forbidden().on(Route::SetClusterPassword));
    let changed = ClusterSpec {
        password: None,
        ..spec()
    };
    clusters.update(&mut record, &changed).await.unwrap_err();
    assert_eq!(record.state().unwrap().password, spec().password);

    cloud.heal();
    clusters.update(&mut record, &changed).await.unwrap();
    assert_eq!(
        (
            &record.state().unwrap().password,
            &cloud.objects()[0].password
        ),
        (&None, &None)
    );
}

#[tokio::test]
async fn an_adopted_cluster_keeps_its_unknown_password() {
    let (cloud, clusters) = start(Clusters::new).await;
    let id = clusters
        .create(&spec())
        .await
        .unwrap()
        .id()
        .unwrap()
        .clone();
    let mut record = clusters.adopt(id).await.unwrap();
    let resized = ClusterSpec {
        size: 4,
        password: None,
        ..spec()
    };
    clusters.update(&mut record, &resized).await.unwrap();
    assert_eq!(cloud.objects()[0].password, spec().password);
    assert_eq!(record.state().unwrap().ca_cert, cloud.objects()[0].ca_cert);
}

#[tokio::test]
async fn a_delete_already_under_way_is_waited_for() {
    let (cloud, clusters) = start(Clusters::new).await;
    let mut record = clusters.create(&spec()).await.unwrap();
    cloud.inject(Fault::StayPending.on(Route::DeleteCluster));
    cloud.inject(Fault::LoseReply.on(Route::DeleteCluster).once());
    let reads = cloud.calls_to(Route::GetCluster).len();
    let (deleted, ()) = tokio::join!(clusters.delete(&mut record), async {
        cloud.wait_for_calls(Route::DeleteCluster, 2).await;
        cloud.wait_for_calls(Route::GetCluster, reads + 3).await;
        cloud.release();
    });
    deleted.unwrap();
    assert_eq!(cloud.calls_to(Route::DeleteCluster).len(), 2);
    assert_eq!(cloud.objects(), []);
}

#[tokio::test]
async fn a_tombstone_is_gone() {
    let (cloud, clusters) = start(Clusters::new).await;
    let clusters =
        clusters.with_settings(|settings| settings.with_consistency(Duration::from_millis(1)));
    let mut record = clusters.create(&spec()).await.unwrap();
    cloud.change("cluster-1", Change::Delete).unwrap();
    assert_eq!(
        clusters.read(&mut record.clone()).await.unwrap(),
        Condition::Gone
    );
    clusters.delete(&mut record).await.unwrap();
}
