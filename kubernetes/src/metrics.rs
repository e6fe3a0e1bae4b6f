//! Counts, in Prometheus's text format.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use crudline::{Event, EventKind};

use crate::util::locked;

const OBJECTS: &str = "crudline_objects";
const OPERATIONS: &str = "crudline_operations_total";
const CALLS: &str = "crudline_calls_total";
const REQUESTS: &str = "crudline_kubernetes_requests_total";
const LEADER: &str = "crudline_leader";

const FAMILIES: [(&str, &str, &str); 5] = [
    (LEADER, "gauge", "Whether this replica holds the lease."),
    (
        OBJECTS,
        "gauge",
        "Custom resources that this replica looks after.",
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

    pub fn is_connected(&self) -> bool {
        self.is_connected.load(Ordering::Relaxed)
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
