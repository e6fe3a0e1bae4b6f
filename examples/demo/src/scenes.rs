//! Each scene switches a fault on, runs an operation, and checks what came of it.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use crudline::{FailureKind, Op, Record, Runner};
use nimbus::{Client, Cluster, ClusterSpec, Clusters, Volume, VolumeSpec, Volumes};
use nimbus_sim::{Fault, Route, Simulator};
use tokio_util::sync::CancellationToken;

use crate::screen;

/// The cloud, and a program that manages objects in it.
pub struct Stage {
    pub cloud: Simulator,
    clusters: Runner<Clusters>,
    volumes: Runner<Volumes>,
    cluster_records: Vec<Record<String, Cluster>>,
    volume_records: Vec<Record<String, Volume>>,
}

impl Stage {
    pub async fn new() -> Result<Self> {
        let cloud = Simulator::start()
            .await
            .context("can't start the simulator")?;
        cloud.set_work_time(Duration::from_millis(500));
        let api = Client::new(&cloud.endpoint(), None)?;
        Ok(Self {
            cloud,
            clusters: Runner::new(Clusters::new(api.clone())).with_observer(screen::event),
            volumes: Runner::new(Volumes::new(api)).with_observer(screen::event),
            cluster_records: Vec::new(),
            volume_records: Vec::new(),
        })
    }

    pub async fn play(&mut self) -> Result<()> {
        self.clean_life_cycle().await?;
        self.hung_poll().await?;
        self.lost_reply().await?;
        self.failed_cluster().await?;
        self.cancelled_create().await?;
        self.update_that_never_lands().await
    }

    pub fn held_ids(&self) -> Vec<&str> {
        let clusters = self.cluster_records.iter().filter_map(Record::id);
        let volumes = self.volume_records.iter().filter_map(Record::id);
        clusters.chain(volumes).map(String::as_str).collect()
    }

    async fn clean_life_cycle(&mut self) -> Result<()> {
        screen::scene(
            "1. A clean life cycle",
            "Create a cluster, resize it and delete it.",
        );
        self.create_cluster("clean").await?;
        let record = newest(&mut self.cluster_records)?;
        self.clusters.update(record, &cluster("clean", 5)).await?;
        self.delete_newest_cluster().await?;
        screen::verdict("Each step waited until the cloud had really done it.");
        Ok(())
    }

    async fn hung_poll(&mut self) -> Result<()> {
        screen::scene(
            "2. A poll hangs",
            "The second poll of a new cluster is never answered.",
        );
        self.cloud
            .inject(Fault::HangBefore.on(Route::GetOperation).after(1).once());
        self.create_cluster("patient").await?;
        self.cloud.heal();
        screen::verdict("The hung call cost one 2s attempt, not the 20m timeout.");
        Ok(())
    }

    async fn lost_reply(&mut self) -> Result<()> {
        screen::scene(
            "3. A create's reply is lost",
            "The volume is made, but the connection drops. Sending it again would make a second.",
        );
        self.cloud
            .inject(Fault::LoseReply.on(Route::CreateVolume).once());
        let created = self.volumes.create(&volume(10)).await;
        let record = created.map_err(|failure| failure.keep(&mut self.volume_records))?;
        self.volume_records.push(record);

        let sent = self.cloud.calls_to(Route::CreateVolume).len();
        ensure!(sent == 1, "the create was sent {sent} times");
        screen::verdict("The volume was found by its request key: one create sent, no duplicate.");
        Ok(())
    }

    async fn failed_cluster(&mut self) -> Result<()> {
        screen::scene(
            "4. A cluster fails",
            "The create is accepted, and then the cluster breaks.",
        );
        let fault = Fault::FailObject("out of capacity".to_owned());
        self.cloud.inject(fault.on(Route::CreateCluster).once());
        let created = self.clusters.create(&cluster("doomed", 3)).await;
        let failure = created.err().context("the create should have failed")?;
        ensure!(failure.record().is_some(), "the failure has no record");
        failure.keep(&mut self.cluster_records);

        self.delete_newest_cluster().await?;
        screen::verdict("The failure carried the cluster's record, so it could be deleted.");
        Ok(())
    }

    async fn cancelled_create(&mut self) -> Result<()> {
        screen::scene(
            "5. The user cancels",
            "A create is cancelled while the cluster is being built.",
        );
        self.cloud
            .inject(Fault::StayPending.on(Route::CreateCluster).once());
        let cancel = CancellationToken::new();
        let clusters = self.clusters.clone().with_cancellation(cancel.clone());
        let clusters = clusters.with_observer(move |event| {
            screen::event(event);
            if event.id.is_some() && event.elapsed > Duration::from_secs(1) {
                cancel.cancel();
            }
        });
        let spec = cluster("interrupted", 3);
        let created = clusters.create(&spec).await;
        let failure = created.err().context("the create should have failed")?;
        let failure = failure.keep(&mut self.cluster_records);
        ensure!(failure.kind() == FailureKind::Cancelled, failure);

        self.cloud.release();
        let creates = || self.cloud.calls_to(Route::CreateCluster).len();
        let before = creates();
        self.clusters
            .resume(newest(&mut self.cluster_records)?, &spec)
            .await?;
        ensure!(creates() == before, "resuming sent another create");
        screen::verdict("The ID outlived the cancel, and resuming sent no second create.");
        Ok(())
    }

    async fn update_that_never_lands(&mut self) -> Result<()> {
        screen::scene(
            "6. An update never lands",
            "The cloud accepts a resize from 10 to 20 and ignores it. The timeout is cut to 2s.",
        );
        self.cloud
            .inject(Fault::NeverLands.on(Route::PatchVolume).once());
        let volumes = self
            .volumes
            .clone()
            .with_timeout(Op::Update, Duration::from_secs(2));
        let record = newest(&mut self.volume_records)?;
        let updated = volumes.update(record, &volume(20)).await;
        let failure = updated.err().context("the update should have failed")?;
        ensure!(failure.kind() == FailureKind::TimedOut, failure);

        let size = record.state().context("the record has no state")?.size;
        ensure!(size == 10, "the record claims size {size}");
        screen::verdict("The record shows the real size, 10, and not the 20 that was asked for.");
        Ok(())
    }

    async fn create_cluster(&mut self, name: &str) -> Result<()> {
        let created = self.clusters.create(&cluster(name, 3)).await;
        let record = created.map_err(|failure| failure.keep(&mut self.cluster_records))?;
        self.cluster_records.push(record);
        Ok(())
    }

    async fn delete_newest_cluster(&mut self) -> Result<()> {
        self.clusters
            .delete(newest(&mut self.cluster_records)?)
            .await?;
        self.cluster_records.pop();
        Ok(())
    }
}

fn newest<T>(records: &mut [T]) -> Result<&mut T> {
    records.last_mut().context("no record is held")
}

fn cluster(name: &str, size: i64) -> ClusterSpec {
    ClusterSpec {
        name: name.to_owned(),
        size,
        group: None,
        password: None,
    }
}

fn volume(size: i64) -> VolumeSpec {
    VolumeSpec {
        name: "data".to_owned(),
        size,
    }
}
