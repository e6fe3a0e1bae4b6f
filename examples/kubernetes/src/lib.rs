//! A Kubernetes `CustomResourceDefinition` as a crudline resource, over kube-rs.
//!
//! A real API server does most of what crudline is built for:
//!
//! | The server | The outcome |
//! | --- | --- |
//! | accepts a definition, and serves it only once it is `Established` | create waits |
//! | accepts a second definition of the same kind, then sets `NamesAccepted=False` | create fails, and the record is kept |
//! | answers 409 to a second definition of the same name | create fails, and nothing is adopted |
//! | keeps a deleted definition while an instance holds a finalizer | delete waits, or times out with the record kept |
//!
//! ```no_run
//! use crudline::Runner;
//! use kubernetes_example::{Definitions, connect};
//!
//! # async fn run(ca_der: Vec<u8>, token: &str) -> Result<(), Box<dyn std::error::Error>> {
//! let client = connect("https://127.0.0.1:6443".parse()?, ca_der, token)?;
//! let definitions = Runner::new(Definitions::new(client));
//! let mut record = definitions.adopt("widgets.example.com".to_owned()).await?;
//! definitions.delete(&mut record).await?;
//! # Ok(())
//! # }
//! ```

mod client;

use crudline::{Cx, Done, Error, RequestKey, Status, resource};
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1;
use kube::api::{DeleteParams, ListParams, ObjectMeta, PostParams};
use kube::{Api, ResourceExt};

use client::classify;
pub use client::connect;
pub use v1::{
    CustomResourceDefinition as Definition, CustomResourceDefinitionSpec as DefinitionSpec,
};

const KEY_LABEL: &str = "crudline.example.com/request-key";

/// Manages custom resource definitions, by their names.
#[derive(Clone)]
pub struct Definitions {
    api: Api<Definition>,
}

#[resource(timeouts(create = "2m", update = "1m", delete = "10m"))]
impl Definitions {
    /// Manages the definitions of the server that `client` was [connected](connect) to.
    pub fn new(client: kube::Client) -> Self {
        Self {
            api: Api::all(client),
        }
    }

    async fn create(&self, spec: &DefinitionSpec, cx: &Cx<Definition>) -> Result<String, Error> {
        let metadata = ObjectMeta {
            name: Some(format!("{}.{}", spec.names.plural, spec.group)),
            labels: Some([(KEY_LABEL.to_owned(), cx.request_key().to_string())].into()),
            ..ObjectMeta::default()
        };
        let definition = Definition {
            metadata,
            spec: spec.clone(),
            status: None,
        };
        let created = self.api.create(&PostParams::default(), &definition).await;
        Ok(created.map_err(classify)?.name_any())
    }

    // The name alone would not prove that a definition is ours.
    async fn find(&self, key: &RequestKey) -> Result<Vec<String>, Error> {
        let labelled = ListParams::default().labels(&format!("{KEY_LABEL}={key}"));
        let found = self.api.list_metadata(&labelled).await.map_err(classify)?;
        Ok(found.iter().map(ResourceExt::name_any).collect())
    }

    async fn read(&self, name: &str) -> Result<Status<Definition>, Error> {
        let definition = self.api.get(name).await.map_err(classify)?;
        Ok(if definition.metadata.deletion_timestamp.is_some() {
            Status::Pending(definition)
        } else if let Some(reason) = condition(&definition, "NamesAccepted", "False") {
            Status::Failed(definition, reason)
        } else if condition(&definition, "Established", "True").is_some() {
            Status::Ready(definition)
        } else {
            Status::Pending(definition)
        })
    }

    // If someone else writes in between, the server answers 409 and crudline calls this again.
    async fn update(&self, name: &str, spec: &DefinitionSpec) -> Result<Done<Definition>, Error> {
        let mut definition = self.api.get(name).await.map_err(classify)?;
        definition.spec = spec.clone();
        let replaced = self
            .api
            .replace(name, &PostParams::default(), &definition)
            .await;
        Ok(Done(replaced.map_err(classify)?))
    }

    async fn delete(&self, name: &str) -> Result<(), Error> {
        self.api
            .delete(name, &DeleteParams::default())
            .await
            .map_err(classify)?;
        Ok(())
    }
}

/// The server's explanation, if the definition has this condition.
fn condition(definition: &Definition, kind: &str, status: &str) -> Option<String> {
    let conditions = definition.status.as_ref()?.conditions.as_ref()?;
    let found = conditions
        .iter()
        .find(|c| c.type_ == kind && c.status == status)?;
    let message = found.message.as_deref().unwrap_or_default();
    Some(format!("{kind}={status}: {message}"))
}
