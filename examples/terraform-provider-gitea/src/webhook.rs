//! `gitea_webhook`: no key and no unique name, so nothing can settle a lost reply.

use std::collections::BTreeSet;

use crate::api::edit;
use crate::prelude::*;

/// A repository's webhook.
#[derive(Clone, PartialEq, Schema, Serialize, Deserialize)]
#[schema(id = "{owner}/{repo}/{id}")]
pub struct Hook {
    #[serde(skip)]
    owner: String,
    #[serde(skip)]
    repo: String,
    #[serde(rename = "config", deserialize_with = "url_of")]
    url: String,
    /// The key that signs each delivery. No edit can change it.
    #[schema(create_only, replace, sensitive)]
    #[serde(skip)]
    secret: Option<String>,
    /// Gitea adds the events that one such as `issues` stands for.
    #[schema(length = 1..)]
    events: BTreeSet<String>,
    #[schema(default = true)]
    active: bool,
    #[schema(result)]
    id: u64,
}

/// The handlers.
pub struct Webhooks(pub Client);

#[resource(consistency = "0s")]
impl Webhooks {
    async fn create(&self, hook: &Hook) -> Result<Done<(HookId, Hook)>> {
        let (hooks, mut body) = (
            path!("repos/{}/{}/hooks", hook.owner, hook.repo),
            json!(hook),
        );
        body["type"] = "gitea".into();
        body["config"] = json!({ "url": hook.url, "content_type": "json", "secret": hook.secret });
        let made = hook.id().fill(self.0.post(hooks, body).await?);
        Ok(Done((made.id(), made)))
    }

    async fn read(&self, id: &HookId) -> Result<Status<Hook>> {
        Ok(Status::Ready(id.fill(self.0.get(at(id)).await?)))
    }

    async fn update(&self, id: &HookId, new: &Hook, cx: &Cx<Hook>) -> Result<Done<Hook>> {
        let mut body = changes(new, cx)?;
        body["config"] = json!({ "url": new.url });
        Ok(Done(id.fill(edit(&self.0, at(id), body).await?)))
    }

    async fn delete(&self, id: &HookId) -> Result<()> {
        self.0.delete(at(id)).await
    }
}

fn at(id: &HookId) -> Path {
    path!("repos/{}/{}/hooks/{}", id.owner, id.repo, id.id)
}

fn url_of<'de, D: serde::Deserializer<'de>>(config: D) -> Result<String, D::Error> {
    let config = serde_json::Value::deserialize(config)?;
    Ok(config["url"].as_str().unwrap_or_default().to_owned())
}
