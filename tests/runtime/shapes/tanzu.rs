//! A Tanzu cluster, which has no operations to poll. The incidents: one poll hangs and the wait
//! with it, and an update that never lands is reported as a success.

use crudline::{Cx, Error, FailureKind, Runner, Status, resource};
use crudline_test::Check;
use tokio::time::{Instant, sleep};

use crate::apis::Fault;
use crate::apis::tanzu::{Cluster, QUOTA, Tanzu};
use crate::{assert_checked, assert_took, minutes};

struct Spec {
    name: &'static str,
    nodes: u32,
}

#[derive(Clone, PartialEq)]
struct State {
    cluster: Cluster,
    kubeconfig: Option<String>,
}

struct Clusters {
    api: Tanzu,
}

#[resource(timeouts(default = "30m"))]
impl Clusters {
    fn id(spec: &Spec) -> String {
        spec.name.to_owned()
    }

    fn uid(state: &State) -> u64 {
        state.cluster.serial
    }

    async fn create(&self, spec: &Spec) -> Result<String, Error> {
        self.api.post_cluster(spec.name, spec.nodes).await?;
        Ok(Self::id(spec))
    }

    async fn read(&self, name: &str, cx: &Cx<State>) -> Result<Status<State>, Error> {
        let cluster = self.api.get_cluster(name).await?;
        let kubeconfig = cx.last_state().and_then(|last| last.kubeconfig);
        let state = State {
            cluster,
            kubeconfig,
        };
        Ok(match state.cluster.phase {
            "READY" => Status::Ready(state),
            "ERROR" => Status::Failed(state, "the cluster could not be made".into()),
            _ => Status::Pending(state),
        })
    }

    async fn finish(&self, name: &str, state: State) -> Result<State, Error> {
        let kubeconfig = Some(self.api.get_kubeconfig(name).await?);
        Ok(State {
            kubeconfig,
            ..state
        })
    }

    async fn update(&self, name: &str, spec: &Spec) -> Result<(), Error> {
        let mut cluster = self.api.get_cluster(name).await?;
        cluster.nodes = spec.nodes;
        self.api.put_cluster(name, cluster).await
    }

    fn settled(spec: &Spec, seen: &State) -> bool {
        spec.nodes == seen.cluster.nodes
    }

    async fn delete(&self, name: &str) -> Result<(), Error> {
        self.api.delete_cluster(name).await
    }
}

const fn spec(nodes: u32) -> Spec {
    Spec {
        name: "shop",
        nodes,
    }
}

fn set_up() -> (Tanzu, Runner<Clusters>) {
    let api = Tanzu::new();
    (api.clone(), Runner::new(Clusters { api }))
}

async fn hang_polls_in_a_while(api: &Tanzu, times: usize) {
    sleep(minutes(5)).await;
    api.inject("get_cluster", Fault::Hang, times);
}

#[tokio::test(start_paused = true)]
async fn a_poll_that_hangs_is_cut_off_and_the_create_loses_no_time() {
    let ((api, runner), began, spec) = (set_up(), Instant::now(), spec(3));
    let (record, ()) = tokio::join!(runner.create(&spec), hang_polls_in_a_while(&api, 1));
    assert!(record.unwrap().state().unwrap().kubeconfig.is_some());
    assert_eq!(api.struck(), 1);
    assert_took(began, minutes(15));
}

#[tokio::test(start_paused = true)]
async fn polls_that_all_hang_end_at_the_timeout_and_the_cluster_is_kept() {
    let ((api, runner), began, spec) = (set_up(), Instant::now(), spec(3));
    let (outcome, ()) = tokio::join!(
        runner.create(&spec),
        hang_polls_in_a_while(&api, usize::MAX)
    );
    let (record, failure) = outcome.err().unwrap().into_parts();
    assert_eq!(failure.kind(), FailureKind::TimedOut);
    assert_eq!(record.unwrap().id().unwrap(), "shop");
    assert_took(began, minutes(30));
}

#[tokio::test(start_paused = true)]
async fn an_update_is_waited_for_and_fails_if_it_never_lands() {
    let (_, runner) = set_up();
    let mut record = runner.create(&spec(3)).await.unwrap();

    let began = Instant::now();
    runner.update(&mut record, &spec(5)).await.unwrap();
    assert_took(began, minutes(4));

    let began = Instant::now();
    let failure = runner
        .update(&mut record, &spec(QUOTA + 1))
        .await
        .unwrap_err();
    assert_eq!(failure.kind(), FailureKind::TimedOut);
    assert_took(began, minutes(30));
    assert_eq!(record.state().unwrap().cluster.nodes, 5);
}

#[tokio::test(start_paused = true)]
async fn it_passes_the_check() {
    let api = Tanzu::new();
    let check = Check::from_fn(|| Clusters { api: api.clone() })
        .specs([spec(3), spec(5)])
        .strangers([Spec {
            name: "other",
            nodes: 1,
        }])
        .failing_spec(spec(QUOTA + 1))
        .census(async || api.ids())
        .inspect(async |name, spec| api.at_rest(name).is_some_and(|it| it.nodes == spec.nodes));
    let cases = ["create/read-2/hang-before", "claims/finish"];
    assert_checked(&check.run().await.unwrap(), &cases);
}
