//! Tells a person, by a Kubernetes event and a line in the log.

use std::sync::{Arc, Mutex};

use http::Method;
use serde::de::IgnoredAny;
use serde_json::json;
use tracing::Instrument;

use crate::api::Lane;
use crate::conditions::{now, presentable};
use crate::host::Host;
use crate::object::Metadata;
use crate::util::locked;

pub(super) struct Events {
    host: Arc<Host>,
    kind: &'static str,
    namespace: String,
    name: String,
    uid: String,
    /// Hashes of the last visit's warnings and of this one's, so that one that lasts is given once.
    earlier: Vec<u64>,
    given: Mutex<Vec<u64>>,
}

impl Events {
    pub fn new(host: Arc<Host>, kind: &'static str, object: &Metadata, earlier: Vec<u64>) -> Self {
        let Metadata {
            namespace,
            name,
            uid,
            ..
        } = object.clone();
        Self {
            host,
            kind,
            namespace,
            name,
            uid,
            earlier,
            given: Mutex::default(),
        }
    }

    pub fn warnings(&self) -> Vec<u64> {
        locked(&self.given).clone()
    }

    pub fn note(&self, reason: &str, message: &str) {
        self.publish("Normal", reason, message);
    }

    pub fn warn(&self, reason: &str, message: &str) {
        let (hash, mut given) = (crate::util::hash(&(reason, message)), locked(&self.given));
        if !self.earlier.contains(&hash) && !given.contains(&hash) {
            self.publish("Warning", reason, message);
        }
        given.push(hash);
    }

    /// Nothing waits for an event, and one that is lost is still in the log.
    fn publish(&self, severity: &str, reason: &str, message: &str) {
        let (host, time, message) = (self.host.clone(), now(), presentable(message));
        match severity {
            "Normal" => tracing::info!("{reason}: {message}"),
            _ => tracing::warn!("{reason}: {message}"),
        }
        let path = format!("/api/v1/namespaces/{}/events", self.namespace);
        let event = json!({
            "metadata": { "generateName": format!("{}-", self.name) },
            "involvedObject": {
                "apiVersion": host.catalog.api_version(),
                "kind": self.kind,
                "namespace": self.namespace,
                "name": self.name,
                "uid": self.uid,
            },
            "type": severity,
            "reason": reason,
            "message": message,
            "source": { "component": host.catalog.group },
            "firstTimestamp": time,
            "lastTimestamp": time,
            "count": 1,
        });
        let sending = async move {
            if let Err(error) = host
                .api
                .send::<IgnoredAny>(Lane::Background, Method::POST, &path, event)
                .await
            {
                tracing::debug!("can't publish an event: {error}");
            }
        };
        self.host.tasks.spawn(sending.in_current_span());
    }
}
