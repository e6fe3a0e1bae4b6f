//! `gitea_secret`: a write-only value, and a state that holds nothing.

use crate::prelude::*;

/// A secret for a repository's actions.
#[derive(Schema)]
#[schema(id = "{owner}/{repo}/{name}")]
pub struct Secret {
    owner: String,
    repo: String,
    /// Gitea upper-cases it.
    name: String,
    #[schema(write_only(required, version = value_wo_version))]
    value_wo: Option<String>,
    /// Change this to send the value again.
    value_wo_version: Option<u32>,
}

/// The handlers.
pub struct Secrets(pub Client);

#[resource(consistency = "0s")]
impl Secrets {
    // The create is an upsert. With this, it fails on a taken name, and overwrites nothing.
    fn id(secret: &Secret) -> SecretId {
        secret.id()
    }

    async fn create(&self, secret: &Secret) -> Result<Done<(SecretId, ())>> {
        let Done(made) = self.update(&secret.id(), secret).await?;
        Ok(Done((secret.id(), made)))
    }

    async fn read(&self, id: &SecretId) -> Result<Status<()>> {
        let secrets = path!("repos/{}/{}/actions/secrets", id.owner, id.repo);
        let all: Vec<serde_json::Value> = self.0.list(secrets).await?;
        let found = all.iter().find(|it| it["name"] == id.name.to_uppercase());
        Ok(found.map_or(Status::Gone, |_| Status::Ready(())))
    }

    async fn update(&self, id: &SecretId, new: &Secret) -> Result<Done> {
        let body = json!({ "data": new.value_wo });
        self.0.put(at(id), body).await.map(Done)
    }

    async fn delete(&self, id: &SecretId) -> Result<()> {
        self.0.delete(at(id)).await
    }
}

fn at(id: &SecretId) -> Path {
    path!("repos/{}/{}/actions/secrets/{}", id.owner, id.repo, id.name)
}
