//! The printed manifests, and helm.

use crate::harness::*;

/// No pod is started: the tests have no container engine.
#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn the_printed_manifests_pass_a_dry_run_under_the_restricted_profile() {
    let world = World::new().await;
    let profile = format!(
        "label namespace {} pod-security.kubernetes.io/warn=restricted",
        world.namespace
    );
    world
        .kubectl(&Vec::from_iter(profile.split(' ')), "")
        .await
        .unwrap();
    let dry_run = [
        "apply",
        "--dry-run=server",
        "--warnings-as-errors",
        "-f",
        "-",
    ];

    for scope in ["--namespace", "--lease-namespace"] {
        let args = [
            "manifests",
            "--image",
            "example.com/nimbus:1",
            scope,
            &world.namespace,
        ];
        let printed =
            String::from_utf8(binary().args(args).output().await.unwrap().stdout).unwrap();
        let applied = world.kubectl(&dry_run, &printed).await.unwrap();
        for kind in [
            "customresourcedefinition",
            "serviceaccount",
            "rolebinding",
            "deployment",
        ] {
            assert!(applied.contains(kind), "{applied}");
        }
        let lax = printed.replace("runAsNonRoot: true", "runAsNonRoot: false");
        assert!(
            world
                .kubectl(&dry_run, &lax)
                .await
                .unwrap_err()
                .contains("PodSecurity")
        );
    }
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd, kubectl and helm on PATH"]
async fn helm_waits_until_the_object_has_its_spec() {
    let world = World::new().await;
    let chart = Chart::new();
    let release = async |manifest: Manifest, timeout: &str| {
        chart.set_template(manifest.0.to_string());
        let upgrade = ["upgrade", "--install", "shop", chart.path()];
        world
            .helm(&[&upgrade[..], &["--wait", "--timeout", timeout]].concat())
            .await
    };
    let assert_times_out = |outcome: Result<String, String>| {
        let error = outcome.unwrap_err();
        assert!(error.contains("deadline exceeded"), "{error}");
    };
    let web = world.item("Cluster", "web");

    assert_times_out(release(cluster("web"), "3s").await);
    assert_eq!(web.get().await.0["status"]["observedGeneration"], -1);
    let _operator = world.start(&[]).await;
    release(cluster("web"), "2m").await.unwrap();
    assert!(web.get().await.is_ready());

    let stuck = cluster("web").with("forProvider.passwordSecretRef.name", "absent");
    assert_times_out(release(stuck.clone(), "3s").await);
    web.reports("SecretMissing").await;
    assert_times_out(release(stuck, "3s").await);
    release(cluster("web").with("forProvider.size", 5), "2m")
        .await
        .unwrap();
    assert_eq!(world.cloud.objects()[0].size, 5);
    world.finish().await;
}
