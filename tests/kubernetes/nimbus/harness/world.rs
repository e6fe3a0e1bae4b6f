//! One test's namespace, cloud and operators.

use std::cell::RefCell;
use std::collections::HashSet;
use std::sync::Arc;

use http::Method;
use k8s_openapi::ByteString;
use nimbus_sim::{Kind, Object, Route, Simulator};
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use super::api::Refusal;
use super::operator::Trace;
use super::{Api, Item, Kubernetes, Manifest, Operator, Seen, Sent};
use super::{cluster, provider_config, secret, token, volume, wait_for, wait_until};

/// In the Secret `cloud`.
const CLOUD_TOKEN: &str = "bearer-of-the-cloud";
/// In the Secret `db`.
pub const PASSWORD: &str = "correct-horse-battery";
/// How the simulator begins every token's secret.
const ISSUED_SECRET: &str = "nimbus-secret-";

const KINDS: [&str; 3] = ["Cluster", "Volume", "Token"];

/// A namespace with two Secrets and a default provider config, which names the cloud.
pub struct World {
    pub cloud: Simulator,
    pub namespace: String,
    pub kubernetes: Arc<Kubernetes>,
    pub api: Api,
    token: OnceCell<String>,
    traces: RefCell<Vec<Arc<Trace>>>,
}

impl World {
    pub async fn new() -> Self {
        Self::within(Kubernetes::shared().await).await
    }

    pub async fn within(kubernetes: Arc<Kubernetes>) -> Self {
        let api = kubernetes.admin();
        let namespace = json!({ "metadata": { "generateName": "test-" } });
        let namespace = api.post("/api/v1/namespaces", &namespace).await;
        let world = Self {
            cloud: Simulator::for_test().await,
            namespace: namespace["metadata"]["name"].as_str().unwrap().to_owned(),
            kubernetes,
            api,
            token: OnceCell::new(),
            traces: RefCell::default(),
        };
        world.cloud.require_token(CLOUD_TOKEN);
        world.create(secret("cloud", CLOUD_TOKEN)).await;
        world.create(secret("db", PASSWORD)).await;
        let config = provider_config("default", &world.cloud.endpoint());
        world.create(config).await;
        world
    }

    /// Starts an operator for this namespace, and waits until it leads.
    pub async fn start(&self, args: &[&str]) -> Operator {
        let operator = self.spawn(args).await;
        operator.leads().await;
        operator
    }

    /// Starts one without waiting. Its proxy serves nothing before the caller next awaits.
    pub async fn spawn(&self, args: &[&str]) -> Operator {
        let args = [args, &["--log", "debug"]].concat();
        self.spawn_with("--namespace", &args).await
    }

    /// `scope_flag` gets this namespace. With `--lease-namespace`, the operator serves them all.
    pub async fn spawn_with(&self, scope_flag: &str, args: &[&str]) -> Operator {
        let grant = || self.kubernetes.grant(scope_flag, &self.namespace);
        let token = self.token.get_or_init(grant).await;
        self.spawn_as(token, &[&[scope_flag, &self.namespace], args].concat())
            .await
    }

    pub async fn try_create(&self, Manifest(manifest): Manifest) -> Result<Item, Refusal> {
        let [kind, name] =
            [&manifest["kind"], &manifest["metadata"]["name"]].map(|field| field.as_str().unwrap());
        let path = self.collection(kind);
        self.api.call(Method::POST, &path, &manifest).await?;
        Ok(self.item(kind, name))
    }

    pub async fn create(&self, manifest: Manifest) -> Item {
        self.try_create(manifest).await.unwrap()
    }

    pub async fn create_all<const N: usize>(&self, manifests: [Manifest; N]) -> [Item; N] {
        let mut items = Vec::new();
        for manifest in manifests {
            items.push(self.create(manifest).await);
        }
        items.try_into().ok().unwrap()
    }

    pub fn item(&self, kind: &str, name: &str) -> Item {
        let about = format!("involvedObject.kind={kind},involvedObject.name={name}");
        Item {
            api: self.api.clone(),
            path: format!("{}/{name}", self.collection(kind)),
            in_log: format!("kind={kind} name={}/{name}}}", self.namespace),
            events: format!("{}?fieldSelector={about}", self.collection("Event")),
        }
    }

    pub fn lease(&self) -> Item {
        self.item("Lease", "nimbus.example.com")
    }

    pub async fn list(&self, kind: &str) -> Vec<Value> {
        self.api.list(&self.collection(kind)).await
    }

    pub async fn kubectl(&self, args: &[&str], input: &str) -> Result<String, String> {
        let args = [&["--namespace", &self.namespace], args].concat();
        self.kubernetes.kubectl(&args, input).await
    }

    pub async fn helm(&self, args: &[&str]) -> Result<String, String> {
        let args = [&["--namespace", &self.namespace], args].concat();
        self.kubernetes.run("helm", &args, "").await
    }

    /// Runs the command with which the message of `Synced` ends.
    pub async fn follow(&self, seen: &Seen) {
        let (_, arguments) = seen.message().split_once("run: kubectl ").unwrap();
        let arguments = Vec::from_iter(arguments.split(' '));
        self.kubernetes.kubectl(&arguments, "").await.unwrap();
    }

    /// Waits until the operator has seen every earlier change to any item. Watches keep their order,
    /// so an item with a mistake shows that, once the mistake is reported.
    pub async fn caught_up(&self) {
        for manifest in [cluster, volume, token].map(|kind| kind("probe")) {
            let probe = self.create(manifest.with("timeouts.create", "soon")).await;
            probe.reports("InvalidSpec").await;
            probe.delete().await;
        }
    }

    /// Removes an item as a delete does that has decided before the finalizer was written: whatever it
    /// holds by now. The API server offers no way to lose that race at will.
    pub async fn vanish(&self, kind: &str, name: &str) {
        let key = format!(
            "/registry/nimbus.example.com/{}s/{}/{name}",
            kind.to_lowercase(),
            self.namespace
        );
        let store = Api::new(kube::Config::new(
            self.kubernetes.server.store.parse().unwrap(),
        ));
        let answer = store
            .post(
                "/v3/kv/deleterange",
                &json!({ "key": ByteString(key.into()) }),
            )
            .await;
        assert_eq!(answer["deleted"], "1");
    }

    /// Starts one that bears this token.
    pub async fn spawn_as(&self, token: &str, args: &[&str]) -> Operator {
        let operator = Operator::spawn(&self.kubernetes, token, args).await;
        self.traces.borrow_mut().push(operator.trace.clone());
        operator
    }

    /// Waits until each route has had this many calls.
    pub async fn called(&self, routes: &[Route], times: usize) {
        for &route in routes {
            let what = format!("{times} calls of {route:?}");
            wait_until(&what, || self.calls(route) >= times).await;
        }
    }

    pub fn calls(&self, route: Route) -> usize {
        self.cloud.calls_to(route).len()
    }

    pub fn cloud_writes(&self) -> usize {
        let calls = self.cloud.calls();
        calls.iter().filter(|call| call.route.is_write()).count()
    }

    /// How many creates the cloud has been sent. Those with the same idempotency key are one.
    pub fn creates(&self, kind: Kind) -> usize {
        match kind {
            Kind::Cluster => {
                let calls = self.cloud.calls_to(Route::CreateCluster).into_iter();
                HashSet::<_>::from_iter(calls.map(|call| call.idempotency_key)).len()
            }
            Kind::Volume => self.calls(Route::CreateVolume),
            Kind::Token => self.calls(Route::CreateToken),
        }
    }

    /// Waits until the item is ready, and gives its object, which must be the only one of that
    /// kind and name.
    pub async fn object_of(&self, item: &Item) -> Object {
        let seen = item.ready().await;
        let object = self.cloud.object(seen.id()).expect("the ID names nothing");
        let mut namesakes = self.cloud.objects();
        namesakes.retain(|other| (other.kind, &other.name) == (object.kind, &object.name));
        assert_eq!(namesakes.len(), 1, "duplicates: {namesakes:#?}");
        object
    }

    /// Waits until the item is ready, and checks that its output Secret has its token's secret.
    pub async fn assert_has_secret(&self, item: &Item) {
        let token = self.object_of(item).await;
        let output = self.item("Secret", &format!("token-{}", token.name));
        assert_eq!(output.get().await.data("secret"), token.secret);
    }

    /// Deletes every custom resource, and checks that nothing is left in the cloud.
    pub async fn finish(&self) {
        self.finish_leaving(&[]).await;
    }

    /// Like [`finish`](Self::finish), where the objects with these IDs must remain.
    pub async fn finish_leaving(&self, ids: &[&str]) {
        self.cloud.heal();
        for kind in KINDS {
            self.api.delete(&self.collection(kind)).await;
        }
        for kind in KINDS {
            let look = async || match &self.list(kind).await[..] {
                [] => Ok(()),
                [first, ..] => Err(format!("{first:#}")),
            };
            wait_for(&format!("every {kind} to go"), look).await;
        }
        let left = self.cloud.objects();
        let left = HashSet::<_>::from_iter(left.iter().map(|object| object.id.as_str()));
        assert_eq!(left, HashSet::from_iter(ids.iter().copied()));
        self.assert_good_conduct();
    }

    /// What must hold of every operator in every test.
    pub fn assert_good_conduct(&self) {
        for secret in [CLOUD_TOKEN, PASSWORD, ISSUED_SECRET] {
            self.assert_never_shown(secret);
        }
        for trace in self.traces.borrow().iter() {
            assert!(!trace.log().contains("panicked"));
            let forbidden = trace.proxy.sent(|sent| sent.is_forbidden);
            assert!(forbidden.is_empty(), "the RBAC lacks {forbidden:#?}");
        }
    }

    /// Checks every log, and every status, annotation and event that was ever written.
    pub fn assert_never_shown(&self, secret: &str) {
        // Base64 of whole groups of three bytes doesn't depend on what follows.
        let start = &secret.as_bytes()[..secret.len() / 3 * 3];
        let encoded = json!(ByteString(start.to_vec()));
        for form in [secret, encoded.as_str().unwrap()] {
            for trace in self.traces.borrow().iter() {
                assert!(!trace.log().contains(form), "a log has {form:?}");
                let shows = |sent: &Sent| !sent.is_to("secrets") && sent.body.contains(form);
                let shown = trace.proxy.sent(shows);
                assert!(shown.is_empty(), "{form:?} is in {shown:#?}");
            }
        }
    }

    fn collection(&self, kind: &str) -> String {
        let group = match kind {
            "Secret" | "Event" => "api/v1",
            "Lease" => "apis/coordination.k8s.io/v1",
            "Role" => "apis/rbac.authorization.k8s.io/v1",
            _ => "apis/nimbus.example.com/v1alpha1",
        };
        let plural = kind.to_lowercase() + "s";
        format!("/{group}/namespaces/{}/{plural}", self.namespace)
    }
}

impl Drop for World {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            for trace in self.traces.borrow().iter() {
                trace.proxy.assert_struck();
            }
            return;
        }
        for (number, trace) in self.traces.borrow().iter().enumerate() {
            println!("--- operator {number}\n{}", trace.log());
            for sent in trace.proxy.writes() {
                println!("{} {} {:?}", sent.method, sent.path, sent.status);
            }
        }
        println!("--- the cloud");
        for call in self.cloud.calls() {
            println!("{:.2?} {:?} {:?}", call.at, call.route, call.id);
        }
    }
}
