//! The servers' settings, and the ways to reach them.

use std::fs;
use std::net::TcpListener;
use std::path::PathBuf;
use std::time::Duration;

use kube::{Client, Config};
use serde_json::json;
use tokio::time::{Instant, sleep, timeout};

use crate::program::{Folder, Program};

const TOKEN: &str = "test-token";

/// An API server with RBAC on. It ends when this is dropped or the process ends, and belongs to no
/// tokio runtime, so tests can share one.
pub struct Server {
    /// The administrator's settings.
    pub config: Config,
    /// The URL of its etcd.
    pub store: String,
    // Fields drop in order, so the programs are killed before their folder goes.
    programs: Vec<Program>,
    folder: Folder,
}

impl Server {
    /// Starts one, and waits until it is ready.
    pub async fn start() -> Self {
        let folder = Folder::new();
        let write = |name, text: String| fs::write(folder.path.join(name), text).unwrap();
        let tls = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        write("tls.crt", tls.cert.pem());
        write("tls.key", tls.signing_key.serialize_pem());
        let accounts = rcgen::KeyPair::generate().unwrap();
        write("accounts.key", accounts.serialize_pem());
        write("accounts.pub", accounts.public_key_pem());
        write("tokens.csv", format!("{TOKEN},admin,1,system:masters\n"));

        let [store, peer, api] = [(); 3]
            .map(|()| TcpListener::bind("127.0.0.1:0").unwrap())
            .map(|listener| listener.local_addr().unwrap().port());
        let etcd = [
            "--data-dir=data",
            &format!("--listen-client-urls=http://127.0.0.1:{store}"),
            &format!("--advertise-client-urls=http://127.0.0.1:{store}"),
            &format!("--listen-peer-urls=http://127.0.0.1:{peer}"),
            &format!("--initial-advertise-peer-urls=http://127.0.0.1:{peer}"),
            &format!("--initial-cluster=default=http://127.0.0.1:{peer}"),
        ];
        let apiserver = [
            &format!("--etcd-servers=http://127.0.0.1:{store}"),
            &format!("--secure-port={api}"),
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            "--tls-cert-file=tls.crt",
            "--tls-private-key-file=tls.key",
            "--token-auth-file=tokens.csv",
            "--authorization-mode=RBAC",
            "--service-account-issuer=https://127.0.0.1",
            "--service-account-key-file=accounts.pub",
            "--service-account-signing-key-file=accounts.key",
            "--service-cluster-ip-range=10.0.0.0/24",
            // A server that believes it has peers gives them 5s to see a new definition before it
            // is established. Alone, it is often quicker than the first poll.
            "--apiserver-count=2",
        ];
        // Neither a kubeconfig nor in-cluster settings are ever consulted.
        let mut config = Config::new(format!("https://127.0.0.1:{api}").parse().unwrap());
        config.root_cert = Some(vec![tls.cert.der().to_vec()]);
        config.auth_info.token = Some(TOKEN.into());
        let mut server = Self {
            config,
            store: format!("http://127.0.0.1:{store}"),
            programs: vec![
                Program::start(&folder.path, "etcd", &etcd),
                Program::start(&folder.path, "kube-apiserver", &apiserver),
            ],
            folder,
        };
        let url = format!("https://127.0.0.1:{api}");
        fs::write(server.kubeconfig(), server.kubeconfig_text(&url, TOKEN)).unwrap();
        server.wait_until_ready().await;
        server
    }

    /// Starts the controllers that empty a deleted namespace, and delete what has lost its owner.
    /// They are slow to notice a new custom resource definition, so add those first.
    pub fn start_controllers(&mut self) {
        let args = [
            "--kubeconfig=kubeconfig",
            "--controllers=namespace,garbagecollector",
            "--leader-elect=false",
            "--bind-address=127.0.0.1",
            "--secure-port=0",
        ];
        let manager = Program::start(&self.folder.path, "kube-controller-manager", &args);
        self.programs.push(manager);
    }

    /// A client for the administrator, on the current tokio runtime.
    pub fn client(&self) -> Client {
        Client::try_from(self.config.clone()).unwrap()
    }

    /// The administrator's kubeconfig file.
    pub fn kubeconfig(&self) -> PathBuf {
        self.folder.path.join("kubeconfig")
    }

    /// A kubeconfig for the bearer of `token`. `url` is this server's, or that of a proxy for it.
    pub fn kubeconfig_text(&self, url: &str, token: &str) -> String {
        let authority = self.folder.path.join("tls.crt");
        let cluster = json!({ "server": url, "certificate-authority": authority });
        let kubeconfig = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "local",
            "contexts": [{ "name": "local", "context": { "cluster": "local", "user": "local" } }],
            "clusters": [{ "name": "local", "cluster": cluster }],
            "users": [{ "name": "local", "user": { "token": token } }],
        });
        format!("{kubeconfig:#}\n")
    }

    async fn wait_until_ready(&mut self) {
        let client = self.client();
        let deadline = Instant::now() + Duration::from_secs(180);
        loop {
            let request = http::Request::get("/readyz").body(Vec::new()).unwrap();
            let ready = timeout(Duration::from_secs(10), client.request_text(request)).await;
            if matches!(ready, Ok(Ok(_))) {
                return;
            }
            if self.programs.iter_mut().any(Program::has_exited) || Instant::now() > deadline {
                let log = fs::read_to_string(self.folder.path.join("log")).unwrap();
                panic!("the server did not start (see scripts/test-external): {ready:?}\n{log}");
            }
            sleep(Duration::from_millis(200)).await;
        }
    }
}
