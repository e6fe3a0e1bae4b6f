//! The Deployment that runs the operator.

use serde_json::{Value as Json, json};

use crate::catalog::Catalog;
use crate::options::Options;

const PORT: u16 = 8081;
/// The `nonroot` user of distroless images. The operator owns no file, so any will do.
const USER: u32 = 65532;

/// It meets the Pod Security Standards' `restricted` profile.
pub(super) fn definition(catalog: &Catalog, options: &Options, image: &str) -> Json {
    let program = format!("{}-operator", catalog.short_name());
    // Operators of different namespaces may run in one, and each needs a name and labels of its own.
    let name = match options.namespace_watched_from_outside() {
        Some(watched) => format!("{program}-{watched}"),
        None => program.clone(),
    };
    let labels = json!({
        "app.kubernetes.io/name": program,
        format!("{}/watched-namespace", catalog.group): options.namespace.as_deref().unwrap_or_default(),
    });
    let probe =
        |path: &str| json!({ "httpGet": { "path": path, "port": "http" }, "timeoutSeconds": 5 });
    let container = json!({
        "name": "operator",
        "image": image,
        "args": arguments(options),
        "ports": [{ "name": "http", "containerPort": PORT }],
        "livenessProbe": probe("/healthz"),
        "readinessProbe": probe("/readyz"),
        "resources": { "requests": { "cpu": "50m", "memory": "128Mi" } },
        "securityContext": {
            "allowPrivilegeEscalation": false,
            "capabilities": { "drop": ["ALL"] },
            "readOnlyRootFilesystem": true,
        },
    });
    json!({
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": { "name": name, "namespace": options.home_or_default() },
        "spec": {
            "replicas": 2,
            "selector": { "matchLabels": labels },
            "template": {
                "metadata": { "labels": labels },
                "spec": {
                    "serviceAccountName": options.account_name(catalog),
                    "securityContext": {
                        "runAsNonRoot": true,
                        "runAsUser": USER,
                        "runAsGroup": USER,
                        "seccompProfile": { "type": "RuntimeDefault" },
                    },
                    "containers": [container],
                },
            },
        },
    })
}

fn arguments(options: &Options) -> Vec<String> {
    let mut arguments = vec![
        "run".to_owned(),
        "--in-cluster".to_owned(),
        format!("--lease-namespace={}", options.home_or_default()),
        format!("--health-address=:{PORT}"),
        format!("--metrics-address=:{PORT}"),
    ];
    arguments.extend(
        options
            .namespace
            .iter()
            .map(|name| format!("--namespace={name}")),
    );
    arguments
}
