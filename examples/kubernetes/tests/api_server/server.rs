//! A throwaway `etcd` and `kube-apiserver` on loopback.

use std::fs::{self, File};
use std::net::TcpListener;
use std::path::Path;
use std::time::Duration;

use kube::{Client, Config};
use tempfile::TempDir;
use tokio::process::{Child, Command};
use tokio::time::{Instant, sleep, timeout};

const TOKEN: &str = "test-token";

pub struct Server {
    pub config: Config,
    pub client: Client,
    // Fields drop in order, so the programs are killed before their folder goes.
    programs: [Child; 2],
    folder: TempDir,
}

impl Server {
    pub async fn start() -> Self {
        let folder = TempDir::new().unwrap();
        let write = |name, text: String| fs::write(folder.path().join(name), text).unwrap();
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
            client: Client::try_from(config.clone()).unwrap(),
            config,
            programs: [
                spawn(folder.path(), "etcd", &etcd),
                spawn(folder.path(), "kube-apiserver", &apiserver),
            ],
            folder,
        };
        server.wait_until_ready().await;
        server
    }

    async fn wait_until_ready(&mut self) {
        let deadline = Instant::now() + Duration::from_secs(180);
        loop {
            let request = http::Request::get("/readyz").body(Vec::new()).unwrap();
            let ready = timeout(Duration::from_secs(10), self.client.request_text(request)).await;
            if matches!(ready, Ok(Ok(_))) {
                return;
            }
            let exited = self
                .programs
                .iter_mut()
                .any(|p| p.try_wait().unwrap().is_some());
            if exited || Instant::now() > deadline {
                let log = fs::read_to_string(self.folder.path().join("log")).unwrap();
                panic!("the server did not start: {ready:?}\n{log}");
            }
            sleep(Duration::from_millis(200)).await;
        }
    }
}

fn spawn(folder: &Path, program: &str, args: &[&str]) -> Child {
    let log = File::options()
        .create(true)
        .append(true)
        .open(folder.join("log"))
        .unwrap();
    Command::new(program)
        .args(args)
        .current_dir(folder)
        .env_clear()
        .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
        .stdout(log.try_clone().unwrap())
        .stderr(log)
        .kill_on_drop(true)
        .spawn()
        .unwrap_or_else(|error| panic!("can't run {program} (see scripts/test-external): {error}"))
}
