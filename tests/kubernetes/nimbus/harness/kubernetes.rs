//! An API server that has the operator's custom resource definitions.

use std::process::Stdio;
use std::sync::Arc;

use kube_harness::Server;
use serde_json::json;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;
use tokio::sync::OnceCell;

use super::{Api, binary, wait_for};

pub struct Kubernetes {
    pub server: Server,
}

impl Kubernetes {
    pub async fn start() -> Self {
        let server = Server::start().await;
        let this = Self { server };
        this.apply_printed(&["crds"]).await;
        let established = ["wait", "--for=condition=Established", "--timeout=2m"];
        let wait = [&established[..], &["crds", "--all"]].concat();
        // kubectl fails on a definition that has no conditions yet.
        wait_for("the definitions", async || this.kubectl(&wait, "").await).await;
        this
    }

    /// A server takes seconds to start, so tests that keep to a namespace share one.
    pub async fn shared() -> Arc<Self> {
        static SHARED: OnceCell<Arc<Kubernetes>> = OnceCell::const_new();
        let start = async || Arc::new(Self::start().await);
        SHARED.get_or_init(start).await.clone()
    }

    pub fn admin(&self) -> Api {
        Api::new(self.server.config.clone())
    }

    /// Gives what kubectl printed: on stdout if it succeeded, and on stderr if not.
    pub async fn kubectl(&self, args: &[&str], input: &str) -> Result<String, String> {
        self.run("kubectl", args, input).await
    }

    /// The same for any program that reads `KUBECONFIG`.
    pub async fn run(&self, program: &str, args: &[&str], input: &str) -> Result<String, String> {
        let kubeconfig = self.server.kubeconfig();
        let mut child = Command::new(program)
            .env_clear()
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
            .env("HOME", kubeconfig.parent().unwrap())
            .env("KUBECONFIG", &kubeconfig)
            .args(args)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true)
            .spawn()
            .unwrap_or_else(|error| {
                panic!("can't run {program} (see scripts/test-external): {error}")
            });
        let mut stdin = child.stdin.take().unwrap();
        stdin.write_all(input.as_bytes()).await.unwrap();
        drop(stdin);
        let output = child.wait_with_output().await.unwrap();
        match output.status.success() {
            true => Ok(String::from_utf8(output.stdout).unwrap()),
            false => Err(String::from_utf8(output.stderr).unwrap()),
        }
    }

    /// Applies the RBAC that the operator prints, and gives a token of its service account.
    pub async fn grant(&self, scope_flag: &str, home: &str) -> String {
        self.apply_printed(&["rbac", scope_flag, home]).await;
        let api = self.admin();

        // The authorizer works from a cache. These two come from different bindings.
        let user = format!("system:serviceaccount:{home}:nimbus-operator");
        let needs = [
            ("nimbus.example.com", "volumes", "watch"),
            ("coordination.k8s.io", "leases", "create"),
        ];
        for (group, resource, verb) in needs {
            let need =
                json!({ "namespace": home, "group": group, "resource": resource, "verb": verb });
            let review = json!({ "spec": { "user": user, "resourceAttributes": need } });
            let is_allowed = async || {
                let path = "/apis/authorization.k8s.io/v1/subjectaccessreviews";
                let answer = api.post(path, &review).await;
                let is_allowed = answer["status"]["allowed"] == true;
                is_allowed.then_some(()).ok_or(answer.to_string())
            };
            wait_for("the RBAC to take effect", is_allowed).await;
        }

        let path = format!("/api/v1/namespaces/{home}/serviceaccounts/nimbus-operator/token");
        let issued = api.post(&path, &json!({ "spec": {} })).await;
        issued["status"]["token"].as_str().unwrap().to_owned()
    }

    async fn apply_printed(&self, args: &[&str]) {
        let printed = binary().args(args).output().await.unwrap();
        assert!(printed.status.success(), "{printed:?}");
        let yaml = String::from_utf8(printed.stdout).unwrap();
        self.kubectl(&["apply", "-f", "-"], &yaml).await.unwrap();
    }
}
