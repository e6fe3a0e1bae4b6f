//! One object in Kubernetes. "Object" alone means one in the cloud.

use http::Method;
use k8s_openapi::ByteString;
use serde_json::{Value, json};

use super::api::{Api, Refusal};
use super::{Manifest, wait_for};

pub struct Item {
    pub(super) api: Api,
    pub(super) path: String,
    /// As the operator's log names it.
    pub(super) in_log: String,
    /// Where its events are listed.
    pub(super) events: String,
}

impl Item {
    pub async fn exists(&self) -> bool {
        self.api.get(&self.path).await.is_some()
    }

    pub async fn get(&self) -> Seen {
        let found = self.api.get(&self.path).await;
        Seen(found.unwrap_or_else(|| panic!("{} is gone", self.path)))
    }

    pub async fn try_patch(&self, patch: Value) -> Result<Value, Refusal> {
        self.api.call(Method::PATCH, &self.path, &patch).await
    }

    pub async fn patch(&self, patch: Value) {
        self.try_patch(patch).await.unwrap();
    }

    /// Sets a field of the spec, such as `timeouts.create`.
    pub async fn try_set(&self, field: &str, value: impl Into<Value>) -> Result<Value, Refusal> {
        let Manifest(patch) = Manifest(json!({})).with(field, value);
        self.try_patch(patch).await
    }

    pub async fn set(&self, field: &str, value: impl Into<Value>) {
        self.try_set(field, value).await.unwrap();
    }

    pub async fn resize(&self, size: i64) {
        self.set("forProvider.size", size).await;
    }

    /// Gives up the create that is in doubt, as a person would.
    pub async fn abandon(&self) {
        let key = self.get().await.key().to_owned();
        let annotations = json!({ "nimbus.example.com/abandon": key });
        let patch = json!({ "metadata": { "annotations": annotations } });
        self.patch(patch).await;
    }

    pub async fn delete(&self) {
        self.api.delete(&self.path).await;
    }

    /// Removes it with no word to an operator, as the loss of a cluster does.
    pub async fn erase(&self) {
        let patch = json!({ "metadata": { "finalizers": null } });
        self.patch(patch).await;
        self.delete().await;
        self.gone().await;
    }

    /// Waits until `Synced` speaks of the present spec, whatever it says.
    pub async fn noticed(&self) -> Seen {
        self.wait("to be noticed", |seen| seen.reason("Synced").is_some())
            .await
    }

    pub async fn wait(&self, what: &str, is_so: impl Fn(&Seen) -> bool) -> Seen {
        let look = async || match self.api.get(&self.path).await.map(Seen) {
            Some(seen) if is_so(&seen) => Ok(seen),
            Some(Seen(other)) => Err(format!("{other:#}")),
            None => Err("it does not exist".to_owned()),
        };
        wait_for(&format!("{}: {what}", self.path), look).await
    }

    /// Waits until both conditions are true of the present spec.
    pub async fn ready(&self) -> Seen {
        self.wait("ready", Seen::is_ready).await
    }

    /// Waits until `Synced` gives this reason for the present spec.
    pub async fn reports(&self, reason: &str) -> Seen {
        (self.wait(reason, |seen| seen.reason("Synced") == Some(reason))).await
    }

    pub async fn has_id(&self) -> String {
        let seen = self.wait("an ID", |seen| seen.0["status"]["id"].is_string());
        seen.await.id().to_owned()
    }

    pub async fn gone(&self) {
        let look = async || match self.api.get(&self.path).await {
            Some(item) => Err(format!("{item:#}")),
            None => Ok(()),
        };
        wait_for(&format!("{} to go", self.path), look).await;
    }

    /// Waits for an event with this reason.
    pub async fn event(&self, reason: &str) -> Value {
        let look = async || {
            let events = self.api.list(&self.events).await;
            let found = events.iter().find(|event| event["reason"] == reason);
            found.cloned().ok_or_else(|| format!("{:#}", json!(events)))
        };
        wait_for(&format!("{}: the event {reason}", self.path), look).await
    }
}

/// An item as it was at one moment.
#[derive(Debug, PartialEq)]
pub struct Seen(pub Value);

impl Seen {
    pub fn id(&self) -> &str {
        self.text("/status/id")
    }

    pub fn key(&self) -> &str {
        self.text("/status/requestKey")
    }

    pub fn at_provider(&self, field: &str) -> &Value {
        &self.0["status"]["atProvider"][field]
    }

    pub fn is_ready(&self) -> bool {
        (["Ready", "Synced"].iter()).all(|name| self.condition(name)["status"] == "True")
    }

    pub fn reason(&self, condition: &str) -> Option<&str> {
        self.condition(condition)["reason"].as_str()
    }

    /// That of `Synced`.
    pub fn message(&self) -> &str {
        self.condition("Synced")["message"].as_str().unwrap()
    }

    /// Asserts that the message of `Synced` holds the text.
    #[track_caller]
    pub fn says(&self, text: &str) -> &Self {
        let message = self.message();
        assert!(message.contains(text), "expected {text:?} in {message:?}");
        self
    }

    /// A value of a Secret.
    pub fn data(&self, key: &str) -> Option<String> {
        let bytes: ByteString = serde_json::from_value(self.0["data"][key].clone()).ok()?;
        Some(String::from_utf8(bytes.0).unwrap())
    }

    /// What a backup tool would restore: no status, and none of the API server's own fields.
    pub fn backup(&self) -> Manifest {
        let mut item = self.0.clone();
        item.as_object_mut().unwrap().remove("status");
        let kept = ["name", "labels", "annotations", "finalizers"];
        let metadata = item["metadata"].as_object_mut().unwrap();
        metadata.retain(|field, _| kept.contains(&field.as_str()));
        Manifest(item)
    }

    /// Null unless the condition speaks of the present spec.
    fn condition(&self, name: &str) -> &Value {
        let conditions = self.0["status"]["conditions"].as_array();
        (conditions.into_iter().flatten())
            .filter(|one| one["observedGeneration"] == self.0["metadata"]["generation"])
            .find(|one| one["type"] == name)
            .unwrap_or(&Value::Null)
    }

    fn text(&self, pointer: &str) -> &str {
        let text = self.0.pointer(pointer).and_then(Value::as_str);
        text.unwrap_or_else(|| panic!("no {pointer} in {:#}", self.0))
    }
}
