//! The command line, kubectl, and the endpoints for probes and metrics.

use std::fs;
use std::io::ErrorKind;
use std::net::TcpListener;

use nimbus_sim::{Fault, Route};
use serde_json::json;
use tempfile::TempDir;

use crate::harness::*;

#[tokio::test]
async fn no_cluster_is_taken_from_the_environment() {
    let bystander = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = bystander.local_addr().unwrap();
    let home = TempDir::new().unwrap();
    let kubeconfig = home.path().join(".kube/config");
    let settings = json!({
        "current-context": "ambient",
        "contexts": [{ "name": "ambient", "context": { "cluster": "ambient" } }],
        "clusters": [{ "name": "ambient", "cluster": { "server": format!("http://{address}") } }],
    });
    fs::create_dir(kubeconfig.parent().unwrap()).unwrap();
    fs::write(&kubeconfig, settings.to_string()).unwrap();

    let cases = [
        (&["run"][..], "--kubeconfig"),
        (&["run", "--kubeconfig", "absent.yaml"], "absent.yaml"),
    ];
    for (args, hint) in cases {
        let mut operator = binary();
        operator
            .args(args)
            .current_dir(home.path())
            .env("HOME", home.path())
            .env("KUBECONFIG", &kubeconfig)
            .env("KUBERNETES_SERVICE_HOST", "127.0.0.1")
            .env("KUBERNETES_SERVICE_PORT", address.port().to_string());
        let output = tokio::time::timeout(PATIENCE, operator.output()).await;
        let output = output.expect("the operator kept running").unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && said.contains(hint), "{said}");
    }
    bystander.set_nonblocking(true).unwrap();
    assert_eq!(
        bystander.accept().unwrap_err().kind(),
        ErrorKind::WouldBlock
    );
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn kubectl_applies_waits_lists_explains_and_deletes() {
    let world = World::new().await;
    let _operator = world.start(&[]).await;
    let kubectl = async |line: &str| {
        let args: Vec<_> = line.split(' ').collect();
        world.kubectl(&args, "").await
    };
    (world.cloud).inject(Fault::StayPending.on(Route::CreateCluster));
    let file = cluster("web").0.to_string();
    world.kubectl(&["apply", "-f", "-"], &file).await.unwrap();
    let id = world.item("Cluster", "web").has_id().await;

    let early = kubectl("wait --for=condition=Ready cluster/web --timeout=1s").await;
    assert!(early.unwrap_err().contains("timed out"));
    world.cloud.heal();
    let ready = kubectl("wait --for=condition=Ready cluster/web --timeout=2m").await;
    assert!(ready.unwrap().contains("condition met"));

    let table = kubectl("get clusters").await.unwrap();
    let rows: Vec<Vec<_>> = (table.lines().map(|row| row.split_whitespace().collect())).collect();
    for (column, value) in [
        ("NAME", "web"),
        ("READY", "True"),
        ("SYNCED", "True"),
        ("ID", &id),
    ] {
        let place = rows[0].iter().position(|title| *title == column);
        assert_eq!(place.map(|place| rows[1][place]), Some(value), "{table}");
    }

    let explained = [
        ("cluster.spec.forProvider", "The number of nodes."),
        ("cluster.spec.forProvider", "passwordSecretRef"),
        ("cluster.status.atProvider.caCert", "CA certificate"),
        ("providerconfig.spec.endpoint", "The API's URL."),
    ];
    for (field, text) in explained {
        let page = kubectl(&format!("explain {field}")).await.unwrap();
        assert!(page.contains(text), "{page}");
    }
    let spec = world.item("Cluster", "web").get().await.0["spec"].take();
    assert_eq!(spec["providerConfigRef"]["name"], "default");
    assert_eq!(spec["deletionPolicy"], "Delete");

    kubectl("delete cluster web --timeout=2m").await.unwrap();
    assert_eq!(world.cloud.objects(), []);
    world.finish().await;
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn health_and_metrics_are_served_only_where_asked() {
    let world = World::new().await;
    let operator = world.start(ENDPOINTS).await;
    world.create(volume("data")).await.ready().await;

    let lines = [
        "crudline_leader 1",
        r#"crudline_objects{kind="Volume",ready="true"} 1"#,
        r#"crudline_calls_total{kind="Volume",handler="create"} 1"#,
    ];
    operator.counts(&lines).await;

    operator.readiness_is("ok").await;
    operator.proxy().inject(Mishap::Outage, |_| true);
    operator.readiness_is("can't reach the lease").await;
    operator.proxy().heal();
    operator.readiness_is("ok").await;

    let mut plain = world.spawn(&[]).await;
    let has_started = || !plain.proxy().sent(|_| true).is_empty();
    wait_until("a second operator's first request", has_started).await;
    assert!(!plain.log().contains("serving"));
    plain.stop().await;
    world.finish().await;
}
