//! One process of the operator.

use std::fs::{self, File};
use std::process::Stdio;
use std::sync::Arc;

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process, waitid};
use tempfile::TempDir;
use tokio::process::{Child, Command};

use super::proxy::{Proxy, Sent};
use super::{Api, Item, Kubernetes, wait_for, wait_until};

/// The operator's program, with an empty environment.
pub fn binary() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_nimbus-operator"));
    command.env_clear().stdin(Stdio::null()).kill_on_drop(true);
    command
}

/// Dropping it kills the process.
pub struct Operator {
    child: Child,
    pub(super) trace: Arc<Trace>,
}

/// What a process has done, which is judged after it has gone.
pub(super) struct Trace {
    pub(super) proxy: Proxy,
    folder: TempDir,
}

impl Trace {
    pub(super) fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.folder.path().join("log")).unwrap()).into_owned()
    }
}

impl Operator {
    pub(super) async fn spawn(kubernetes: &Kubernetes, token: &str, args: &[&str]) -> Self {
        let proxy = Proxy::start(kubernetes.server.config.clone()).await;
        let folder = TempDir::new().unwrap();
        let kubeconfig = folder.path().join("kubeconfig");
        let text = kubernetes.server.kubeconfig_text(&proxy.url, token);
        fs::write(&kubeconfig, text).unwrap();
        let log = File::create(folder.path().join("log")).unwrap();
        let child = binary()
            .args(["run", "--kubeconfig"])
            .arg(kubeconfig)
            .args(args)
            .stdout(log.try_clone().unwrap())
            .stderr(log)
            .spawn();
        Self {
            child: child.unwrap(),
            trace: Arc::new(Trace { proxy, folder }),
        }
    }

    pub fn proxy(&self) -> &Proxy {
        &self.trace.proxy
    }

    /// Waits for the mishap that was injected last, and gives the request that it hit.
    pub async fn hit(&self) -> Sent {
        let look = async || self.proxy().hit().ok_or(String::new());
        wait_for("the proxy's mishap to fire", look).await
    }

    /// Waits for the API server's answer to that request, and gives its status.
    pub async fn answer_to_hit(&self) -> u16 {
        let look = async || self.hit().await.status.ok_or(String::new());
        wait_for("an answer to the request that was hit", look).await
    }

    pub fn log(&self) -> String {
        self.trace.log()
    }

    /// Waits for a line of the log with this text, and gives the rest of the line.
    pub async fn logs(&self, text: &str) -> String {
        let look = async || {
            let log = self.log();
            let rest = log.lines().find_map(|line| Some(line.split_once(text)?.1));
            rest.map(str::to_owned).ok_or(String::new())
        };
        wait_for(&format!("the log to say {text:?}"), look).await
    }

    /// For each visit to the item that has ended, the seconds until the next.
    fn pauses(&self, item: &Item) -> Vec<u64> {
        let log = self.log();
        let lines = log.lines().filter(|line| line.contains(&item.in_log));
        lines
            .filter_map(|line| {
                line.split_once("the next visit is in ")?
                    .1
                    .strip_suffix('s')?
                    .parse()
                    .ok()
            })
            .collect()
    }

    pub fn visits(&self, item: &Item) -> usize {
        self.pauses(item).len()
    }

    /// Waits until this many visits to the item have ended.
    pub async fn has_visited(&self, item: &Item, times: usize) {
        wait_until(&format!("{times} visits to {}", item.path), || {
            self.visits(item) >= times
        })
        .await;
    }

    /// Waits for a whole visit that begins after this call.
    pub async fn revisits(&self, item: &Item) {
        self.has_visited(item, self.visits(item) + 2).await;
    }

    /// Waits until the last visit has left the item for the default resync.
    pub async fn rests(&self, item: &Item) {
        let is_resting = || {
            self.pauses(item)
                .last()
                .is_some_and(|&seconds| seconds >= 300)
        };
        wait_until(&format!("{} to be left alone", item.path), is_resting).await;
    }

    /// Waits for this many more requests that match.
    pub async fn sends(&self, times: usize, matches: impl Fn(&Sent) -> bool) {
        let wanted = self.proxy().count(&matches) + times;
        wait_until("more requests", || self.proxy().count(&matches) >= wanted).await;
    }

    /// The endpoint for `health` or for `metrics`.
    pub async fn endpoint(&self, name: &str) -> Api {
        let url = self.logs(&format!("serving {name} on ")).await;
        let mut config = kube::Config::new(url.trim().parse().unwrap());
        // kube would retry the 503 of a replica that is not ready, for minutes.
        config.default_retry = false;
        Api::new(config)
    }

    /// Waits for these lines among the metrics.
    pub async fn counts(&self, lines: &[&str]) {
        let metrics = self.endpoint("metrics").await;
        let has_lines = async || {
            let page = metrics.text("/metrics").await.unwrap();
            let has = |wanted: &&str| page.lines().any(|line| line == *wanted);
            lines.iter().all(has).then_some(()).ok_or(page.clone())
        };
        wait_for("the metrics", has_lines).await;
    }

    /// Waits until `/readyz` answers with this text.
    pub async fn readiness_is(&self, wanted: &str) {
        let health = self.endpoint("health").await;
        let look = async || {
            let answer = health.text("/readyz").await;
            let is_as_wanted = answer.is_ok() == (wanted == "ok");
            let text = answer.unwrap_or_else(|refusal| refusal.text);
            (is_as_wanted && text.trim() == wanted)
                .then_some(())
                .ok_or(text)
        };
        wait_for(&format!("readiness to be {wanted:?}"), look).await;
        // A restart would not help.
        health.text("/healthz").await.unwrap();
    }

    pub async fn leads(&self) {
        self.logs("leading with epoch").await;
    }

    /// Waits until it has seen that another process holds the lease.
    pub async fn stands_by(&self) {
        let is_look = |sent: &Sent| sent.is_to("leases") && sent.status == Some(200);
        let has_looked = || !self.proxy().sent(is_look).is_empty();
        wait_until("a look at the lease", has_looked).await;
        assert!(!self.log().contains("leading with epoch"));
    }

    pub fn pid(&self) -> u32 {
        self.child.id().expect("the operator has exited")
    }

    pub fn signal(&self, signal: Signal) {
        let pid = Pid::from_raw(self.pid().try_into().unwrap());
        kill_process(pid.unwrap(), signal).unwrap();
    }

    /// Returns once every thread has stopped. Some may run on for a while after the signal.
    pub fn freeze(&self) {
        self.signal(Signal::STOP);
        let pid = Pid::from_raw(self.pid().try_into().unwrap());
        waitid(WaitId::Pid(pid.unwrap()), WaitIdOptions::STOPPED).unwrap();
    }

    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    pub async fn kill(&mut self) {
        assert!(self.is_running(), "the operator exited by itself");
        self.child.kill().await.unwrap();
    }

    pub async fn stop(&mut self) {
        self.signal(Signal::TERM);
        self.exits_cleanly().await;
    }

    pub async fn exits_cleanly(&mut self) {
        wait_until("the operator to exit", || !self.is_running()).await;
        assert_eq!(self.child.wait().await.unwrap().code(), Some(0));
    }
}
