//! Volumes: every create call makes one, but a label lets it be found again.

use crudline::{Cx, Error, RequestKey, Status, resource};
use crudline_schema::Schema;
use reqwest::Method;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::client::{Client, fetch, send};
use crate::reason_or_default;

const KEY_LABEL: &str = "crudline-request-key";

/// A storage volume, as it is wanted.
#[derive(Clone, Debug, PartialEq, Eq, Schema)]
pub struct VolumeSpec {
    /// A name, which other volumes may share. It can't be changed.
    #[schema(replace)]
    pub name: String,
    /// The size in gigabytes.
    pub size: i64,
}

/// A volume as last seen.
#[derive(Clone, Debug, PartialEq, Eq, Schema, Serialize, Deserialize)]
pub struct Volume {
    /// The volume's name.
    pub name: String,
    /// The size in gigabytes.
    pub size: i64,
    /// The state that Nimbus reports, such as `available`.
    pub state: String,
}

/// Manages volumes.
#[derive(Clone, Debug)]
pub struct Volumes {
    api: Client,
}

#[resource(
    timeouts(create = "5m", update = "5m", delete = "5m"),
    attempt = "2s",
    consistency = "3s",
    batch = 50,
    settled = crudline_schema::settled
)]
impl Volumes {
    /// Manages the volumes behind `api`.
    pub fn new(api: Client) -> Self {
        Self { api }
    }

    async fn create(&self, spec: &VolumeSpec, cx: &Cx<Volume>) -> Result<String, Error> {
        let labels = json!({ KEY_LABEL: cx.request_key().to_string() });
        let body = json!({ "name": spec.name, "size": spec.size, "labels": labels });
        let volume: Item = fetch(self.api.request(Method::POST, &["volumes"])?.json(&body)).await?;
        Ok(volume.id)
    }

    async fn find(&self, key: &RequestKey) -> Result<Vec<String>, Error> {
        let request = self.api.request(Method::GET, &["volumes"])?;
        let found: List<Item> =
            fetch(request.query(&[("label", format!("{KEY_LABEL}:{key}"))])).await?;
        Ok(found.items.into_iter().map(|volume| volume.id).collect())
    }

    async fn read(&self, id: &str) -> Result<Status<Volume>, Error> {
        self.api.get(&["volumes", id]).await.map(Shown::status)
    }

    async fn read_many(&self, ids: &[String]) -> Result<Vec<(String, Status<Volume>)>, Error> {
        // A comma would make two IDs of one. crudline gives `read` whatever is left out here.
        let ids: Vec<&str> = (ids.iter().map(String::as_str))
            .filter(|id| !id.contains(','))
            .collect();
        if ids.len() < 2 {
            return Ok(Vec::new());
        }
        let request = self.api.request(Method::GET, &["volumes"])?;
        let found: List<Shown> = fetch(request.query(&[("ids", ids.join(","))])).await?;
        let volumes = found.items.into_iter();
        Ok(volumes.map(|v| (v.id.clone(), v.status())).collect())
    }

    async fn update(&self, id: &str, spec: &VolumeSpec) -> Result<(), Error> {
        let request = self.api.request(Method::PATCH, &["volumes", id])?;
        send(request.json(&json!({ "size": spec.size }))).await?;
        Ok(())
    }

    async fn delete(&self, id: &str) -> Result<(), Error> {
        send(self.api.request(Method::DELETE, &["volumes", id])?).await?;
        Ok(())
    }

    async fn reauthenticate(&self) -> Result<(), Error> {
        self.api.reload_token().await
    }
}

#[derive(Deserialize)]
struct Item {
    id: String,
}

#[derive(Deserialize)]
struct List<T> {
    items: Vec<T>,
}

#[derive(Deserialize)]
struct Shown {
    id: String,
    name: String,
    size: i64,
    state: String,
    reason: Option<String>,
}

impl Shown {
    fn status(self) -> Status<Volume> {
        let volume = Volume {
            name: self.name,
            size: self.size,
            state: self.state,
        };
        match volume.state.as_str() {
            "available" => Status::Ready(volume),
            "error" => Status::Failed(volume, reason_or_default(self.reason)),
            _ => Status::Pending(volume),
        }
    }
}
