//! An HCP Consul cluster, whose read makes two calls. The incident: the second fails for a cluster
//! that has failed, which is then dropped from state, or can't be destroyed.

use crudline::{
    Accepted, Condition, Cx, Error, FailureKind, Operation, OperationStatus, Runner, Status,
    resource,
};
use crudline_test::Check;

use crate::apis::Fault;
use crate::apis::consul::{Cluster, FULL_NETWORK, Hcp};
use crate::assert_checked;

struct Spec {
    name: &'static str,
    network: &'static str,
}

#[derive(Clone, PartialEq)]
struct State {
    cluster: Cluster,
    client_config: String,
}

struct Clusters {
    api: Hcp,
}

#[resource(timeouts(create = "35m", delete = "25m"))]
impl Clusters {
    fn id(spec: &Spec) -> String {
        spec.name.to_owned()
    }

    async fn create(&self, spec: &Spec, cx: &Cx<State>) -> Result<Accepted<String, State>, Error> {
        let network = cx.lookup(self.api.get_network(spec.network)).await?;
        let operation = self.api.create_cluster(spec.name, network).await?;
        Ok(Accepted::new(Self::id(spec)).with_operation(operation))
    }

    async fn operation(&self, operation: &Operation) -> Result<OperationStatus, Error> {
        self.api.get_operation(operation).await
    }

    async fn read(&self, name: &str, cx: &Cx<State>) -> Result<Status<State>, Error> {
        let cluster = self.api.get_cluster(name).await?;
        let client_config = cx.lookup(self.api.get_client_config(name)).await?;
        let state = State {
            cluster,
            client_config,
        };
        Ok(match state.cluster.state {
            "RUNNING" => Status::Ready(state),
            "FAILED" => Status::Failed(state, "the cluster has failed".into()),
            _ => Status::Pending(state),
        })
    }

    async fn delete(&self, name: &str) -> Result<Operation, Error> {
        self.api.delete_cluster(name).await
    }
}

const SOUND: Spec = Spec {
    name: "mesh",
    network: "main",
};
const DOOMED: Spec = Spec {
    network: FULL_NETWORK,
    ..SOUND
};

#[tokio::test(start_paused = true)]
async fn a_failed_cluster_whose_second_read_fails_stays_in_its_record_and_can_be_destroyed() {
    // The API's own answer is a 404.
    for server_errors in [0, usize::MAX] {
        let api = Hcp::new();
        api.inject("get_client_config", Fault::Unavailable, server_errors);
        let runner = Runner::new(Clusters { api: api.clone() });
        let (record, failure) = runner.create(&DOOMED).await.err().unwrap().into_parts();
        assert_eq!(failure.kind(), FailureKind::OperationFailed, "{failure}");
        assert!(failure.to_string().contains("no free addresses"));

        let mut record = record.unwrap();
        assert_ne!(runner.read(&mut record).await.unwrap(), Condition::Gone);
        assert_eq!(record.id().unwrap(), "mesh");

        runner.delete(&mut record).await.unwrap();
        assert_eq!((api.made(), api.ids()), (1, vec![]));
        assert_eq!(api.struck() > 0, server_errors > 0);
    }
}

#[tokio::test(start_paused = true)]
async fn it_passes_the_check() {
    let api = Hcp::new();
    let check = Check::from_fn(|| Clusters { api: api.clone() })
        .specs([SOUND])
        .strangers([Spec {
            name: "other",
            ..SOUND
        }])
        .failing_spec(DOOMED)
        .census(async || api.ids())
        .inspect(async |name, spec| {
            api.at_rest(name)
                .is_some_and(|it| it.network == spec.network)
        });
    let cases = ["refresh/read/lookup/not-found", "claims/failure"];
    let report = check.run().await.unwrap();
    assert_checked(&report, &cases);
    // It has no `uid`.
    assert!(matches!(report.notes(), [note] if note.contains("a later one with the same ID")));
}
