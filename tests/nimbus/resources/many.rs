//! Many objects on one cloud.

use crudline::{Condition, Record, Runner, Traffic};
use nimbus::{Client, TokenSpec, Tokens, VolumeSpec, Volumes};
use nimbus_sim::{Change, Kind, Route, Simulator};
use tokio::task::JoinSet;

use crate::start;

/// Refreshes them all at once, and gives their conditions in the order of `ids`.
async fn refresh(volumes: &Runner<Volumes>, ids: &[String]) -> Vec<Condition> {
    let reads = Vec::from_iter(ids.iter().map(|id| {
        let (volumes, mut record) = (volumes.clone(), Record::new(id.clone()));
        tokio::spawn(async move { volumes.read(&mut record).await.unwrap() })
    }));
    let mut conditions = Vec::new();
    for read in reads {
        conditions.push(read.await.unwrap());
    }
    conditions
}

fn add_volumes(cloud: &Simulator, count: usize) -> Vec<String> {
    Vec::from_iter((0..count).map(|_| cloud.add(Kind::Volume, "data", 1)))
}

#[tokio::test]
async fn a_refresh_reads_fifty_volumes_in_a_call() {
    let (cloud, volumes) = start(Volumes::new).await;
    let ids = add_volumes(&cloud, 100);
    assert_eq!(refresh(&volumes, &ids).await, vec![Condition::Ready; 100]);
    let calls = cloud.calls().into_iter();
    assert_eq!(Vec::from_iter(calls.map(|call| call.ids.len())), [50, 50]);
}

#[tokio::test]
async fn a_batch_tells_ready_failed_and_gone_apart() {
    let (cloud, volumes) = start(Volumes::new).await;
    let ids = add_volumes(&cloud, 3);
    let reason = "bad disk".to_owned();
    cloud.change(&ids[1], Change::Fail(reason.clone())).unwrap();
    cloud.change(&ids[2], Change::Delete).unwrap();
    assert_eq!(
        refresh(&volumes, &ids).await,
        [Condition::Ready, Condition::Failed(reason), Condition::Gone]
    );
    assert_eq!(cloud.calls_to(Route::GetVolumes).len(), 1);
}

#[tokio::test]
async fn an_id_with_a_comma_is_read_alone_and_so_is_the_one_that_remains() {
    let (cloud, volumes) = start(Volumes::new).await;
    let ids = [cloud.add(Kind::Volume, "data", 1), "volume-1,x".into()];
    let conditions = refresh(&volumes, &ids).await;
    assert_eq!(conditions, [Condition::Ready, Condition::Gone]);
    assert!(cloud.calls_to(Route::GetVolumes).is_empty());
}

#[tokio::test]
async fn tokens_keep_to_the_rate_limit_that_volumes_found() {
    let cloud = Simulator::for_test().await;
    cloud.limit_rate(10);
    let client = Client::new(&cloud.endpoint(), None).unwrap();
    let traffic = Traffic::new();
    let volumes = Runner::new(Volumes::new(client.clone())).with_traffic(traffic.clone());
    let tokens = Runner::new(Tokens::new(client)).with_traffic(traffic);

    let creates = JoinSet::from_iter((0..30).map(|size| {
        let (volumes, name) = (volumes.clone(), "data".into());
        async move { volumes.create(&VolumeSpec { name, size }).await.unwrap() }
    }));
    creates.join_all().await;
    let refused_before = cloud.counts().refused;
    assert!(refused_before > 0);

    let creates = JoinSet::from_iter((0..30).map(|_| {
        let (tokens, description) = (tokens.clone(), "ci".into());
        async move { tokens.create(&TokenSpec { description }).await.unwrap() }
    }));
    creates.join_all().await;
    // Sent at once, 20 of the creates alone would have been refused.
    let refused = cloud.counts().refused - refused_before;
    assert!(refused < 20, "{refused} were refused");
    assert_eq!(cloud.objects().len(), 60);
}
