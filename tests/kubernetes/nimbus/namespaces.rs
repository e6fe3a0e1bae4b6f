//! One operator for a whole cluster, and what is deleted from under an operator.

use std::sync::Arc;

use nimbus_sim::{Fault, Route};
use serde_json::json;

use crate::harness::*;

/// One test, since it needs a server to itself. Its parts have their own namespaces and run at once.
#[tokio::test]
#[ignore = "needs kube-apiserver, kube-controller-manager, etcd, kubectl and helm on PATH"]
async fn one_operator_serves_every_namespace() {
    let mut kubernetes = Kubernetes::start().await;
    kubernetes.server.start_controllers();
    let kubernetes = Arc::new(kubernetes);
    let world = || World::within(kubernetes.clone());
    let (home, doomed, one, two) = tokio::join!(world(), world(), world(), world());
    let mut operator = home.spawn_with("--lease-namespace", ENDPOINTS).await;
    operator.leads().await;

    tokio::join!(
        a_namespace_is_deleted_with_its_credentials_in_it(&doomed, &operator),
        nothing_crosses_a_namespace(&one, &two),
    );
    helm_leaves_the_crds_of_a_chart_that_it_uninstalls(&home).await;
    a_deleted_crd_leaves_its_objects_and_holds_up_no_other_kind(&one).await;
    operator.readiness_is("can't watch tokens").await;
    operator.stop().await;
    an_operator_finishes_with_a_namespace_that_has_its_lease(&home, &world().await).await;
    home.assert_good_conduct();
}

async fn namespace_goes(world: &World) {
    let path = format!("/api/v1/namespaces/{}", world.namespace);
    let is_gone = async || match world.api.get(&path).await {
        Some(namespace) => Err(format!("{namespace:#}")),
        None => Ok(()),
    };
    wait_for("the namespace to go", is_gone).await;
}

async fn helm_leaves_the_crds_of_a_chart_that_it_uninstalls(world: &World) {
    let chart = Chart::new();
    chart.set_template(binary().arg("crds").output().await.unwrap().stdout);
    let install = ["install", "crds", chart.path(), "--take-ownership"];
    world.helm(&install).await.unwrap();
    let report = world.helm(&["uninstall", "crds"]).await.unwrap();
    assert!(
        report.contains("kept due to the resource policy"),
        "{report}"
    );
    let crds = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
    let mut crds = world.api.list(crds).await;
    crds.retain(|crd| crd["metadata"]["deletionTimestamp"].is_null());
    assert_eq!(crds.len(), 4);
}

async fn a_deleted_crd_leaves_its_objects_and_holds_up_no_other_kind(world: &World) {
    let [ci, data] = world.create_all([token("ci"), volume("data")]).await;
    let left = world.object_of(&ci).await;
    data.ready().await;
    world
        .kubectl(&["delete", "crd", "tokens.nimbus.example.com"], "")
        .await
        .unwrap();
    assert_eq!(
        world.item("Secret", "token-ci").get().await.data("secret"),
        left.secret
    );

    let config = world.item("ProviderConfig", "default");
    config.delete().await;
    data.delete().await;
    config.gone().await;
    assert_eq!(world.cloud.objects(), [left]);
}

/// Its account and its rights must outlive the namespace, so the printed rules are bound outside.
async fn an_operator_finishes_with_a_namespace_that_has_its_lease(home: &World, world: &World) {
    let token = home
        .kubernetes
        .grant("--lease-namespace", &home.namespace)
        .await;
    let [printed] = home.list("Role").await.try_into().unwrap();
    let role = json!({
        "apiVersion": "rbac.authorization.k8s.io/v1",
        "kind": "ClusterRole",
        "metadata": { "name": "leases" },
        "rules": printed["rules"],
    });
    home.kubectl(&["apply", "-f", "-"], &role.to_string())
        .await
        .unwrap();
    let account = format!("--serviceaccount={}:nimbus-operator", home.namespace);
    home.kubectl(
        &[
            "create",
            "clusterrolebinding",
            "leases",
            "--clusterrole=leases",
            &account,
        ],
        "",
    )
    .await
    .unwrap();
    let args = ["--namespace", &world.namespace, "--lease", "3s"];
    let replicas = [
        world.spawn_as(&token, &args).await,
        world.spawn_as(&token, &args).await,
    ];
    for item in world.create_all([cluster("web"), volume("data")]).await {
        item.ready().await;
    }

    world.cloud.inject(Fault::StayPending.everywhere());
    (world
        .api
        .delete(&format!("/api/v1/namespaces/{}", world.namespace)))
    .await;
    for replica in &replicas {
        replica.logs("only deleting from now on").await;
    }
    world.cloud.heal();
    namespace_goes(world).await;
    assert_eq!(world.cloud.objects(), []);
}

async fn a_namespace_is_deleted_with_its_credentials_in_it(world: &World, operator: &Operator) {
    let manifests = [cluster("web"), volume("data"), token("ci")];
    for item in world.create_all(manifests).await {
        item.ready().await;
    }
    // The deletes outlast the sweep that takes everything else.
    let deletes = [Route::DeleteCluster, Route::DeleteVolume];
    for route in deletes {
        world.cloud.inject(Fault::StayPending.on(route));
    }

    let namespace = format!("/api/v1/namespaces/{}", world.namespace);
    world.api.delete(&namespace).await;
    world.called(&deletes, 1).await;
    world.item("Secret", "db").gone().await;
    let is_deleted = |seen: &Seen| seen.0["metadata"]["deletionTimestamp"].is_string();
    let credentials = world.item("Secret", "cloud");
    credentials.wait("its deletion", is_deleted).await;
    // Each sweep for credentials that can be let go begins with this list.
    let configs = format!("/{}/providerconfigs", world.namespace);
    operator
        .sends(3, |sent| sent.path.ends_with(&configs))
        .await;

    world.cloud.heal();
    namespace_goes(world).await;
    assert_eq!(world.cloud.objects(), []);
}

async fn nothing_crosses_a_namespace(one: &World, two: &World) {
    one.create(secret("private", PASSWORD)).await;
    (one.create(provider_config("private", &one.cloud.endpoint()))).await;
    let manifests = [
        cluster("web").with("forProvider.passwordSecretRef.name", "private"),
        volume("via").with("providerConfigRef.name", "private"),
    ];
    let [web, via] = two.create_all(manifests).await;
    web.reports("SecretMissing").await;
    via.reports("ProviderConfigMissing").await;

    // Each namespace's `default` names its own cloud.
    let original = one.create(volume("data")).await.ready().await;
    two.object_of(&two.create(token("ci")).await).await;
    assert_eq!((one.cloud_writes(), two.cloud_writes()), (1, 1));

    // A manifest that is copied under the same name, to the same cloud, is still a copy.
    (two.create(provider_config("same", &one.cloud.endpoint()))).await;
    let copy = original.backup().with("providerConfigRef.name", "same");
    let copy = two.create(copy).await;
    assert_ne!(copy.ready().await.id(), original.id());
    two.finish().await;
    assert!(one.cloud.object(original.id()).is_some());
    one.finish().await;
}
