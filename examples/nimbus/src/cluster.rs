//! Clusters: an idempotency key, long-running operations, and a follow-up call.

use std::fmt;
use std::time::Duration;

use crudline::{Accepted, Class, Cx, Error, Operation, OperationStatus, Status, resource};
use crudline_schema::Schema;
use reqwest::Method;
use serde::Deserialize;
use serde_json::json;

use crate::client::{Client, fetch, has_code, send};
use crate::{reason_or_default, redacted};

/// A cluster of nodes, as it is wanted.
#[derive(Clone, PartialEq, Eq, Schema)]
pub struct ClusterSpec {
    /// A name that no other cluster has. It can't be changed.
    #[schema(replace)]
    pub name: String,
    /// The number of nodes.
    pub size: i64,
    /// The group that the cluster belongs to.
    pub group: Option<String>,
    /// The administrator's password.
    #[schema(sensitive)]
    pub password: Option<String>,
}

/// A cluster as last seen.
#[derive(Clone, PartialEq, Eq, Schema)]
pub struct Cluster {
    /// The cluster's name.
    pub name: String,
    /// The number of nodes.
    pub size: i64,
    /// The group that the cluster belongs to.
    pub group: Option<String>,
    /// The password that was last set, or empty if one may have been. Nimbus never shows it.
    pub password: Option<String>,
    /// The state that Nimbus reports, such as `RUNNING`.
    pub state: String,
    /// The cluster's CA certificate, once it has been running.
    #[schema(stable)]
    pub ca_cert: Option<String>,
}

/// Manages clusters.
#[derive(Clone, Debug)]
pub struct Clusters {
    api: Client,
}

#[resource(
    timeouts(create = "20m", update = "20m", delete = "10m"),
    attempt = "2s",
    consistency = "3s",
    idempotent_create
)]
impl Clusters {
    /// Manages the clusters behind `api`.
    pub fn new(api: Client) -> Self {
        Self { api }
    }

    async fn create(
        &self,
        spec: &ClusterSpec,
        cx: &Cx<Cluster>,
    ) -> Result<Accepted<String, Cluster>, Error> {
        let ClusterSpec {
            name,
            size,
            group,
            password,
        } = spec.clone();
        let body = json!({ "name": name, "size": size, "group": group, "password": password });
        let request = self.api.request(Method::POST, &["clusters"])?.json(&body);
        let key = cx.request_key().to_string();
        let created: Created = fetch(request.header("Idempotency-Key", key)).await?;

        let first = Cluster {
            name,
            size,
            group,
            password,
            state: "CREATING".to_owned(),
            ca_cert: None,
        };
        Ok(Accepted::new(created.id)
            .with_operation(Operation::new(created.operation))
            .with_state(first))
    }

    async fn operation(&self, operation: &Operation) -> Result<OperationStatus, Error> {
        let polled: Polled = self.api.get(&["operations", operation.as_str()]).await?;
        Ok(match (polled.done, polled.error) {
            (false, _) => OperationStatus::Running,
            (true, None) => OperationStatus::Done,
            (true, Some(error)) => OperationStatus::Failed(error),
        })
    }

    async fn read(&self, id: &str, cx: &Cx<Cluster>) -> Result<Status<Cluster>, Error> {
        let Shown {
            name,
            size,
            group,
            state,
            reason,
        } = self.api.get(&["clusters", id]).await?;
        let (password, ca_cert) = cx
            .last_state()
            .map(|last| (last.password, last.ca_cert))
            .unwrap_or_default();
        let cluster = Cluster {
            name,
            size,
            group,
            password,
            state,
            ca_cert,
        };
        Ok(match cluster.state.as_str() {
            "RUNNING" => Status::Ready(cluster),
            "FAILED" => Status::Failed(cluster, reason_or_default(reason)),
            "DELETED" => Status::Gone,
            _ => Status::Pending(cluster),
        })
    }

    async fn finish(&self, id: &str, cluster: Cluster) -> Result<Cluster, Error> {
        match self.api.get(&["clusters", id, "config"]).await {
            Ok(Config { ca_cert }) => Ok(Cluster {
                ca_cert: Some(ca_cert),
                ..cluster
            }),
            // The cluster was just seen, so this read is probably lagging.
            Err(error) if error.class() == Class::NotFound => {
                Err(error.retry_for(Duration::from_secs(3)))
            }
            Err(error) => Err(error),
        }
    }

    async fn update(
        &self,
        id: &str,
        spec: &ClusterSpec,
        cx: &Cx<Cluster>,
    ) -> Result<Operation, Error> {
        // The last state can't say that Nimbus has the spec's password already: an earlier update may
        // have set another and lost the reply. With none in either, an imported cluster keeps its own.
        let last = cx.last_state().and_then(|last| last.password);
        if spec.password.is_some() || last.is_some() {
            self.set_password(id, spec.password.as_deref(), cx).await?;
        }

        // Sent even if the last state matches, since that may be out of date.
        let body = json!({ "size": spec.size, "group": spec.group });
        let request = self.api.request(Method::PATCH, &["clusters", id])?;
        let started: Started = fetch(request.json(&body)).await?;
        Ok(Operation::new(started.operation))
    }

    fn settled(spec: &ClusterSpec, seen: &Cluster) -> bool {
        spec.size == seen.size && spec.group == seen.group
    }

    async fn delete(&self, id: &str) -> Result<Option<Operation>, Error> {
        match fetch(self.api.request(Method::DELETE, &["clusters", id])?).await {
            Ok(Started { operation }) => Ok(Some(Operation::new(operation))),
            Err(error) if has_code(&error, "already_deleting") => Ok(None),
            Err(error) => Err(error),
        }
    }

    async fn reauthenticate(&self) -> Result<(), Error> {
        self.api.reload_token().await
    }
}

impl Clusters {
    /// No read can show this change and the next call may fail, so it is saved at once.
    async fn set_password(
        &self,
        id: &str,
        password: Option<&str>,
        cx: &Cx<Cluster>,
    ) -> Result<(), Error> {
        let request = self
            .api
            .request(Method::PUT, &["clusters", id, "password"])?;
        let last = cx.last_state();
        let save = |password: Option<&str>| {
            if let Some(last) = last.clone() {
                let password = password.map(str::to_owned);
                cx.save(Cluster { password, ..last });
            }
        };
        // If a first password gets no reply, going back to none must still remove it.
        let is_first = last.as_ref().is_some_and(|last| last.password.is_none());
        if is_first {
            save(Some(""));
        }
        let sent = send(request.json(&json!({ "password": password }))).await;
        match sent.as_ref().err().map(Error::class) {
            None => save(password),
            Some(Class::Ambiguous | Class::Unclassified) => {}
            Some(_) if is_first => save(None),
            Some(_) => {}
        }
        sent.map(drop)
    }
}

#[derive(Deserialize)]
struct Created {
    id: String,
    operation: String,
}

#[derive(Deserialize)]
struct Started {
    operation: String,
}

#[derive(Deserialize)]
struct Polled {
    done: bool,
    error: Option<String>,
}

#[derive(Deserialize)]
struct Shown {
    name: String,
    size: i64,
    group: Option<String>,
    state: String,
    reason: Option<String>,
}

#[derive(Deserialize)]
struct Config {
    ca_cert: String,
}

impl fmt::Debug for ClusterSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ClusterSpec")
            .field("name", &self.name)
            .field("size", &self.size)
            .field("group", &self.group)
            .field("password", &redacted(&self.password))
            .finish()
    }
}

impl fmt::Debug for Cluster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cluster")
            .field("name", &self.name)
            .field("size", &self.size)
            .field("group", &self.group)
            .field("password", &redacted(&self.password))
            .field("state", &self.state)
            .field("ca_cert", &self.ca_cert)
            .finish()
    }
}
