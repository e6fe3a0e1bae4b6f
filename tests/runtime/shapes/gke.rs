//! A GKE cluster, which takes one operation at a time. The incidents: a cancel in mid-create loses
//! the cluster, and an update of three fields applies one.

use crudline::{
    Accepted, Cx, Error, FailureKind, Operation, OperationStatus, Runner, Status, resource,
};
use crudline_test::Check;
use tokio::time::Instant;

use crate::apis::Fault;
use crate::apis::gke::{BROKEN_VERSION, Cluster, Gke, Options};
use crate::{assert_checked, assert_took, cancel_after, minutes};

struct Spec {
    name: String,
    network: String,
    options: Options,
    pools: Vec<String>,
}

struct Clusters {
    api: Gke,
}

#[resource(timeouts(create = "40m", update = "90m", delete = "40m"))]
impl Clusters {
    fn id(spec: &Spec) -> String {
        spec.name.clone()
    }

    fn uid(cluster: &Cluster) -> u64 {
        cluster.serial
    }

    async fn create(
        &self,
        spec: &Spec,
        cx: &Cx<Cluster>,
    ) -> Result<Accepted<String, Cluster>, Error> {
        let network = cx.lookup(self.api.get_network(&spec.network)).await?;
        let operation = self
            .api
            .post_cluster(&spec.name, network, spec.options)
            .await?;
        Ok(Accepted::new(Self::id(spec)).with_operation(operation))
    }

    // Polled until it ends. Then the cluster is read.
    async fn operation(&self, operation: &Operation) -> Result<OperationStatus, Error> {
        self.api.get_operation(operation).await
    }

    async fn read(&self, name: &str) -> Result<Status<Cluster>, Error> {
        let cluster = self.api.get_cluster(name).await?;
        Ok(match cluster.status {
            // With no pools it is of no use yet, but it can take a write.
            "RUNNING" | "NO_NODES" => Status::Ready(cluster),
            "ERROR" => Status::Failed(cluster, "the cluster is broken".into()),
            _ => Status::Pending(cluster),
        })
    }

    // Neither a create nor an update ends until this holds.
    fn settled(spec: &Spec, seen: &Cluster) -> bool {
        spec.options == seen.options && spec.pools.iter().all(|pool| seen.pools.contains(pool))
    }

    // Adds one pool, and is called again for the next.
    async fn configure(
        &self,
        name: &str,
        spec: &Spec,
        seen: &Cluster,
    ) -> Result<Option<Operation>, Error> {
        self.add_next_pool(name, spec, seen).await
    }

    // Sends the first change that is missing, and is called again for the next.
    async fn update(
        &self,
        name: &str,
        spec: &Spec,
        cx: &Cx<Cluster>,
    ) -> Result<Option<Operation>, Error> {
        let seen = cx.last_state().expect("an update follows a read");
        let (wanted, now) = (spec.options, seen.options);
        if wanted.version != now.version {
            self.api.upgrade(name, wanted.version).await.map(Some)
        } else if wanted.logging != now.logging {
            self.api.set_logging(name, wanted.logging).await.map(Some)
        } else if wanted.monitoring != now.monitoring {
            self.api
                .set_monitoring(name, wanted.monitoring)
                .await
                .map(Some)
        } else {
            self.add_next_pool(name, spec, &seen).await
        }
    }

    async fn delete(&self, name: &str) -> Result<Operation, Error> {
        self.api.delete_cluster(name).await
    }

    async fn add_next_pool(
        &self,
        name: &str,
        spec: &Spec,
        seen: &Cluster,
    ) -> Result<Option<Operation>, Error> {
        match spec.pools.iter().find(|pool| !seen.pools.contains(pool)) {
            Some(pool) => self.api.add_pool(name, pool).await.map(Some),
            None => Ok(None),
        }
    }
}

const OLD: Options = Options {
    version: 30,
    logging: false,
    monitoring: false,
};
const NEW: Options = Options {
    version: 31,
    logging: true,
    monitoring: true,
};

fn spec(name: &str, options: Options) -> Spec {
    let pools = vec!["web".into(), "batch".into()];
    Spec {
        name: name.into(),
        network: "main".into(),
        options,
        pools,
    }
}

fn set_up() -> (Gke, Runner<Clusters>) {
    let api = Gke::new();
    (api.clone(), Runner::new(Clusters { api }))
}

fn is_as_wanted(api: &Gke, spec: &Spec) -> bool {
    let shown = api
        .at_rest(&spec.name)
        .map(|it| (it.status, it.options, it.pools));
    shown == Some(("RUNNING", spec.options, spec.pools.clone()))
}

#[tokio::test(start_paused = true)]
async fn a_create_ends_only_once_configure_has_added_the_pools() {
    let ((api, runner), began, spec) = (set_up(), Instant::now(), spec("shop", OLD));
    drop(runner.create(&spec).await.unwrap());
    assert!(is_as_wanted(&api, &spec));
    assert_took(began, minutes(15));
}

#[tokio::test(start_paused = true)]
async fn one_503_from_any_call_of_a_create_makes_one_cluster() {
    for call in ["get_network", "post_cluster", "get_operation", "add_pool"] {
        let ((api, runner), spec) = (set_up(), spec("shop", OLD));
        api.inject(call, Fault::Unavailable, 1);
        drop(runner.create(&spec).await.unwrap());
        assert!(is_as_wanted(&api, &spec));
        assert_eq!((api.struck(), api.made()), (1, 1));
    }
}

#[tokio::test(start_paused = true)]
async fn a_cancel_in_mid_create_keeps_the_cluster_and_a_resume_completes_it() {
    // While the cluster is made, and while each pool is.
    for cancel_at in [2, 7, 12].map(minutes) {
        let ((api, runner), began, spec) = (set_up(), Instant::now(), spec("shop", OLD));
        let cancelled = runner.clone().with_cancellation(cancel_after(cancel_at));
        let (record, failure) = cancelled.create(&spec).await.err().unwrap().into_parts();
        assert_eq!(failure.kind(), FailureKind::Cancelled);
        assert_took(began, cancel_at);

        let mut record = record.unwrap();
        assert_eq!(record.id().unwrap(), "shop");
        runner.resume(&mut record, &spec).await.unwrap();
        assert!(is_as_wanted(&api, &spec) && api.made() == 1);
        assert_took(began, minutes(15));
    }
}

#[tokio::test(start_paused = true)]
async fn three_fields_take_three_operations_also_across_a_cancel() {
    for cancel_at in [None, Some(minutes(7))] {
        let ((api, runner), new) = (set_up(), spec("shop", NEW));
        let mut record = runner.create(&spec("shop", OLD)).await.unwrap();
        let began = Instant::now();
        if let Some(wait) = cancel_at {
            let cancelled = runner.clone().with_cancellation(cancel_after(wait));
            let failure = cancelled.update(&mut record, &new).await.unwrap_err();
            assert_eq!(failure.kind(), FailureKind::Cancelled);
        }
        runner.update(&mut record, &new).await.unwrap();
        assert!(is_as_wanted(&api, &new));
        assert_took(began, minutes(15));
    }
}

#[tokio::test(start_paused = true)]
async fn it_passes_the_check() {
    let api = Gke::new();
    let check = Check::from_fn(|| Clusters { api: api.clone() })
        .specs([spec("shop", OLD), spec("shop", NEW)])
        .strangers([spec("other", OLD)])
        .failing_spec(spec(
            "shop",
            Options {
                version: BROKEN_VERSION,
                ..OLD
            },
        ))
        .census(async || api.ids())
        .inspect(async |_, spec| is_as_wanted(&api, spec));
    let cases = [
        "create/create/lookup/request-lost",
        "create/configure-2/reply-lost",
        "update/update-3/crash-after",
    ];
    assert_checked(&check.run().await.unwrap(), &cases);
}
