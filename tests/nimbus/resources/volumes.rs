use std::time::Duration;

use crudline::{Condition, FailureKind};
use nimbus::{VolumeSpec, Volumes};
use nimbus_sim::{Fault, Rejection, Route};

use crate::start;

fn spec(size: i64) -> VolumeSpec {
    VolumeSpec {
        name: "data".into(),
        size,
    }
}

#[tokio::test]
async fn the_life_cycle_sees_through_lagging_reads() {
    let (cloud, volumes) = start(Volumes::new).await;
    cloud.inject(Fault::Lag(Duration::from_millis(500)).everywhere());
    let mut record = volumes.create(&spec(1)).await.unwrap();
    volumes.update(&mut record, &spec(2)).await.unwrap();
    let state = record.state().unwrap();
    assert_eq!((state.size, &*state.state), (2, "available"));
    volumes.delete(&mut record).await.unwrap();
    assert_eq!(cloud.objects(), []);
}

#[tokio::test]
async fn a_create_in_doubt_is_found_among_its_namesakes() {
    for fault in [
        Fault::LoseReply,
        Fault::GarbleReply,
        Fault::HangAfter,
        Fault::LateCommit(Duration::from_millis(500)),
        Fault::RejectAfter(Rejection::api(500, "internal", "oops")),
    ] {
        let (cloud, volumes) = start(Volumes::new).await;
        let _ = volumes.create(&spec(1)).await.unwrap();
        cloud.inject(fault.clone().on(Route::CreateVolume));
        let record = volumes.create(&spec(1)).await.unwrap();
        assert_eq!(record.id().unwrap(), "volume-2", "{fault:?}");
        assert_eq!(cloud.calls_to(Route::CreateVolume).len(), 2, "{fault:?}");
    }
}

#[tokio::test]
async fn a_create_that_never_arrived_is_resent_after_the_consistency_window() {
    let (cloud, volumes) = start(Volumes::new).await;
    cloud.inject(Fault::LoseRequest.on(Route::CreateVolume).once());
    let _ = volumes.create(&spec(1)).await.unwrap();
    let sent = cloud.calls_to(Route::CreateVolume);
    assert!(sent[1].at - sent[0].at >= Duration::from_secs(3));
    assert_eq!(cloud.objects().len(), 1);
}

#[tokio::test]
async fn a_failed_volume_is_kept_with_its_reason() {
    let (cloud, volumes) = start(Volumes::new).await;
    cloud.inject(Fault::FailObject("bad disk".into()).on(Route::CreateVolume));
    let failure = volumes.create(&spec(1)).await.unwrap_err();
    assert_eq!(failure.kind(), FailureKind::ObjectFailed);
    let mut record = failure.record().unwrap().clone();
    assert_eq!(
        volumes.read(&mut record).await.unwrap(),
        Condition::Failed("bad disk".into())
    );
}
