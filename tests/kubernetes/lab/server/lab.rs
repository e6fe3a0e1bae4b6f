//! An API server with the buckets' CRD, and an operator that runs inside the test.

use std::sync::MutexGuard;
use std::time::Duration;

use crudline_kube::{Operator, Options};
use kube_harness::Server;
use serde_json::{Value, json};

use crate::buckets::{Buckets, Cloud};

pub const BUCKETS: &str = "/apis/lab.example.com/v1/namespaces/default/buckets";
pub const SECRETS: &str = "/api/v1/namespaces/default/secrets";

pub struct Lab {
    pub server: Server,
    pub buckets: Buckets,
    pub account: &'static str,
}

impl Lab {
    pub async fn start() -> Self {
        let lab = Self {
            server: Server::start().await,
            buckets: Buckets::default(),
            account: "east",
        };
        lab.apply_crds(&lab.operator()).await;
        until(async || lab.send("GET", BUCKETS, Value::Null).await.ok()).await;
        lab
    }

    pub async fn apply_crds<Client: Clone + Send + 'static>(&self, operator: &Operator<Client>) {
        for crd in serde_saphyr::from_multiple::<Value>(&operator.crds().unwrap()).unwrap() {
            let name = crd["metadata"]["name"].as_str().unwrap();
            let path = format!(
                "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/{name}?fieldValidation=Strict&fieldManager=test"
            );
            self.send_as("PATCH", "application/apply-patch+yaml", &path, crd)
                .await
                .unwrap();
        }
    }

    fn operator(&self) -> Operator<Buckets> {
        let (buckets, account) = (self.buckets.clone(), self.account);
        Operator::new("lab.example.com", move |()| {
            std::future::ready(Ok(buckets.clone()))
        })
        .version("v1")
        .account(move |_| account.to_owned())
        .manage("Bucket", |buckets| buckets)
    }

    /// Runs the operator on a task of its own, as a program with other controllers would.
    pub async fn while_running<T>(&self, work: impl Future<Output = T>) -> T {
        self.with_running(self.operator(), work).await
    }

    pub async fn with_running<Client: Clone + Send + 'static, T>(
        &self,
        operator: Operator<Client>,
        work: impl Future<Output = T>,
    ) -> T {
        let (stop, stopped) = tokio::sync::oneshot::channel::<()>();
        let options = Options::default()
            .lease(Duration::from_secs(60))
            .resync(Duration::from_millis(500));
        let stopped = async { stopped.await.unwrap_or_default() };
        let running = tokio::spawn(operator.run(self.server.client(), options, stopped));
        let outcome = work.await;
        drop(stop);
        running.await.unwrap().unwrap();
        outcome
    }

    pub async fn send(&self, method: &str, path: &str, body: Value) -> Result<Value, String> {
        let media_type = if method == "PATCH" {
            "application/merge-patch+json"
        } else {
            "application/json"
        };
        self.send_as(method, media_type, path, body).await
    }

    async fn send_as(
        &self,
        method: &str,
        media_type: &str,
        path: &str,
        body: Value,
    ) -> Result<Value, String> {
        let body = if body.is_null() {
            Vec::new()
        } else {
            body.to_string().into()
        };
        let request = http::Request::builder()
            .method(method)
            .uri(path)
            .header("content-type", media_type);
        let client = self.server.client();
        client
            .request(request.body(body).unwrap())
            .await
            .map_err(|error| error.to_string())
    }

    pub async fn get(&self, collection: &str, name: &str) -> Option<Value> {
        self.send("GET", &format!("{collection}/{name}"), Value::Null)
            .await
            .ok()
    }

    pub async fn apply(&self, name: &str, arguments: Value) -> Result<Value, String> {
        self.apply_spec(name, json!({ "forProvider": arguments }))
            .await
    }

    pub async fn apply_spec(&self, name: &str, spec: Value) -> Result<Value, String> {
        let bucket = json!({
            "apiVersion": "lab.example.com/v1",
            "kind": "Bucket",
            "metadata": { "name": name },
            "spec": spec,
        });
        self.send("POST", BUCKETS, bucket).await
    }

    pub async fn edit(&self, name: &str, spec: Value) -> Result<Value, String> {
        self.send(
            "PATCH",
            &format!("{BUCKETS}/{name}"),
            json!({ "spec": spec }),
        )
        .await
    }

    pub async fn delete(&self, name: &str) {
        self.delete_in(BUCKETS, name).await;
    }

    pub async fn delete_in(&self, collection: &str, name: &str) {
        self.send("DELETE", &format!("{collection}/{name}"), Value::Null)
            .await
            .unwrap();
        self.gone(collection, name).await;
    }

    pub async fn gone(&self, collection: &str, name: &str) {
        until(async || self.get(collection, name).await.is_none().then_some(())).await;
    }

    /// Runs the command with which the message of `Synced` ends.
    pub async fn follow(&self, resource: &Value) {
        let message = condition(resource, "Synced")["message"].as_str().unwrap();
        let (_, arguments) = message.split_once("run: kubectl ").unwrap();
        let kubeconfig = self.server.kubeconfig();
        let mut kubectl = tokio::process::Command::new("kubectl");
        kubectl.args(arguments.split(' '));
        kubectl.env("HOME", kubeconfig.parent().unwrap());
        kubectl.env("KUBECONFIG", &kubeconfig);
        // The API server's list of kinds, by which kubectl goes, lags behind a new CRD.
        let output = until(async || {
            let output = kubectl.output().await.unwrap();
            let said = String::from_utf8_lossy(&output.stderr);
            (!said.contains("doesn't have a resource type")).then_some(output)
        })
        .await;
        assert!(output.status.success(), "{output:?}");
    }

    /// Waits for `Synced` to have this reason for the present generation, and returns the bucket.
    pub async fn synced(&self, name: &str, reason: &str) -> Value {
        self.synced_in(BUCKETS, name, reason).await
    }

    pub async fn synced_in(&self, collection: &str, name: &str, reason: &str) -> Value {
        until(async || {
            let bucket = self.get(collection, name).await?;
            let synced = condition(&bucket, "Synced");
            let is_current = synced["observedGeneration"] == bucket["metadata"]["generation"];
            (is_current && synced["reason"] == reason).then_some(bucket)
        })
        .await
    }

    /// Waits for an event, and returns its message.
    pub async fn event(&self, reason: &str) -> String {
        let path = format!("/api/v1/namespaces/default/events?fieldSelector=reason={reason}");
        until(async || {
            Some(
                self.send("GET", &path, Value::Null).await.ok()?["items"][0]["message"]
                    .as_str()?
                    .to_owned(),
            )
        })
        .await
    }

    pub fn cloud(&self) -> MutexGuard<'_, Cloud> {
        self.buckets.0.lock().unwrap()
    }

    /// The provider's writes since the last call.
    pub fn writes(&self) -> Vec<String> {
        std::mem::take(&mut self.cloud().writes)
    }
}

/// Null if the resource has none of this type.
pub fn condition<'a>(resource: &'a Value, name: &str) -> &'a Value {
    let conditions = resource["status"]["conditions"].as_array();
    let mut conditions = conditions.into_iter().flatten();
    conditions
        .find(|it| it["type"] == name)
        .unwrap_or(&Value::Null)
}

pub async fn until<T>(mut probe: impl AsyncFnMut() -> Option<T>) -> T {
    for _ in 0..1200 {
        if let Some(found) = probe().await {
            return found;
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    panic!("it never happened");
}
