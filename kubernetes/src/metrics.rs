//! Counts, in Prometheus's text format.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use crudline::{Event, EventKind};

use crate::util::locked;

const OBJECTS: &str = "crudline_objects";
const UNSYNCED: &str = "crudline_unsynced_objects";
const OPERATIONS: &str = "crudline_operations_total";
const CALLS: &str = "crudline_calls_total";
const REQUESTS: &str = "crudline_kubernetes_requests_total";
const LEADER: &str = "crudline_leader";

const FAMILIES: [(&str, &str, &str); 6] = [
    (LEADER, "gauge", "Whether this replica holds the lease."),
    (
        OBJECTS,
        "gauge",
        "Custom resources that this replica looks after.",
    ),
    (
        UNSYNCED,
        "gauge",
        "Those whose Synced condition is false, by its reason.",
    ),
    (OPERATIONS, "counter", "Operations that have ended."),
    (CALLS, "counter", "Calls to a resource's handlers."),
    (
        REQUESTS,
        "counter",
        "Requests to the API server, apart from watches.",
    ),
];

/// No label holds a user's text, so none needs escaping and their number is bounded.
#[derive(Debug, Default)]
pub(crate) struct Metrics {
    samples: Mutex<BTreeMap<(&'static str, String), i64>>,
    /// Whether the API server answered the last request about the lease.
    is_connected: AtomicBool,
    /// The plurals whose watches have no list yet, or are failing.
    blind_watches: Mutex<Vec<String>>,
}

pub(crate) struct BlindWatch(Arc<Metrics>, String);

impl Drop for BlindWatch {
    fn drop(&mut self) {
        let mut plurals = locked(&self.0.blind_watches);
        if let Some(at) = plurals.iter().position(|plural| *plural == self.1) {
            plurals.remove(at);
        }
    }
}

impl Metrics {
    fn add(&self, family: &'static str, labels: String, amount: i64) {
        *locked(&self.samples).entry((family, labels)).or_default() += amount;
    }

    pub fn count_request(&self, method: &http::Method) {
        self.add(REQUESTS, format!(r#"{{method="{method}"}}"#), 1);
    }

    pub fn count_objects(&self, kind: &str, is_ready: bool, amount: i64) {
        self.add(
            OBJECTS,
            format!(r#"{{kind="{kind}",ready="{is_ready}"}}"#),
            amount,
        );
    }

    pub fn count_unsynced(&self, kind: &str, reason: &str, amount: i64) {
        // It is read from a status, which someone else may have written.
        let is_word = reason.len() <= 32 && reason.bytes().all(|byte| byte.is_ascii_alphabetic());
        let reason = if is_word { reason } else { "Other" };
        self.add(
            UNSYNCED,
            format!(r#"{{kind="{kind}",reason="{reason}"}}"#),
            amount,
        );
    }

    pub fn observe(&self, event: &Event<'_>) {
        let (kind, op) = (event.resource, event.op);
        let outcome = match event.kind {
            EventKind::Attempt { handler, .. } => {
                return self.add(
                    CALLS,
                    format!(r#"{{kind="{kind}",handler="{handler}"}}"#),
                    1,
                );
            }
            EventKind::Succeeded => "Succeeded".to_owned(),
            EventKind::Failed(failure) => format!("{:?}", failure.kind()),
            _ => return,
        };
        let labels = format!(r#"{{kind="{kind}",op="{op}",outcome="{outcome}"}}"#);
        self.add(OPERATIONS, labels, 1);
    }

    pub fn set_leading(&self, is_leading: bool) {
        locked(&self.samples).insert((LEADER, String::new()), is_leading.into());
    }

    pub fn set_connected(&self, is_connected: bool) {
        self.is_connected.store(is_connected, Ordering::Relaxed);
    }

    /// The replica is not ready until the result is dropped.
    pub fn note_blind_watch(self: &Arc<Self>, plural: &str) -> BlindWatch {
        locked(&self.blind_watches).push(plural.to_owned());
        BlindWatch(self.clone(), plural.to_owned())
    }

    /// The error says why the replica is not ready.
    pub fn readiness(&self) -> Result<(), String> {
        if !self.is_connected.load(Ordering::Relaxed) {
            return Err("can't reach the lease".into());
        }
        match locked(&self.blind_watches).first() {
            Some(plural) => Err(format!("can't watch {plural}")),
            None => Ok(()),
        }
    }

    pub fn render(&self) -> String {
        let samples = locked(&self.samples);
        let mut text = String::new();
        for (family, kind, help) in FAMILIES {
            let _ = writeln!(text, "# HELP {family} {help}\n# TYPE {family} {kind}");
            for ((_, labels), value) in samples.iter().filter(|((name, _), _)| *name == family) {
                let _ = writeln!(text, "{family}{labels} {value}");
            }
        }
        text
    }
}
