//! A Kubernetes `CustomResourceDefinition` as a crudline resource, over kube-rs.
//!
//! A real API server does most of what crudline is built for:
//!
//! | The server | The outcome |
//! | --- | --- |
//! | accepts a definition, and serves it only once it is `Established` | create waits |
//! | accepts a name that another definition holds, then sets `NamesAccepted=False` | the create or update fails, and the record is kept |
//! | goes on serving a definition whose new names it refused | a refresh reads it as ready |
//! | answers 409 to a second definition of the same name | create fails, and nothing is adopted |
//! | gives a deleted definition's name to whoever asks next | the namesake is never changed or deleted |
//! | keeps a deleted definition while an instance holds a finalizer | delete waits, or times out with the record kept |
//!
//! ```no_run
//! use crudline::{Runner, SendOnce};
//! use kubernetes_example::Definitions;
//!
//! # async fn run(config: kube::Config) -> Result<(), Box<dyn std::error::Error>> {
//! let definitions = Runner::new(Definitions::new(SendOnce::kube(config, kube::Api::all)?));
//! let mut record = definitions.adopt("widgets.example.com".to_owned()).await?;
//! definitions.delete(&mut record).await?;
//! # Ok(())
//! # }
//! ```

mod definition;

use crudline::{Accepted, Cx, Error, Op, RequestKey, SendOnce, Status, resource};
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1;
use kube::api::{DeleteParams, ListParams, ObjectMeta, PostParams, Preconditions};
use kube::{Api, ResourceExt};

use definition::{has_its_names, is_established, refusal_of_names, shows};
pub use v1::{
    CustomResourceDefinition as Definition, CustomResourceDefinitionSpec as DefinitionSpec,
};

const KEY_LABEL: &str = "crudline.example.com/request-key";

/// Manages custom resource definitions, by their names.
#[derive(Clone)]
pub struct Definitions {
    api: SendOnce<Api<Definition>>,
}

#[resource(timeouts(create = "2m", update = "1m", delete = "10m"))]
impl Definitions {
    /// Manages the definitions of `api`'s server.
    pub fn new(api: SendOnce<Api<Definition>>) -> Self {
        Self { api }
    }

    async fn create(
        &self,
        spec: &DefinitionSpec,
        cx: &Cx<Definition>,
    ) -> Result<Accepted<String, Definition>, Error> {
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
        let params = PostParams::default();
        let created = self
            .api
            .call(|api| api.create(&params, &definition))
            .await?;
        // With the first state, the uid is known before the first read.
        Ok(Accepted::new(created.name_any()).with_state(created))
    }

    // The name alone would not prove that a definition is ours.
    async fn find(&self, key: &RequestKey) -> Result<Vec<String>, Error> {
        let labelled = ListParams::default().labels(&format!("{KEY_LABEL}={key}"));
        let found = self.api.call(|api| api.list_metadata(&labelled)).await?;
        Ok(found.iter().map(ResourceExt::name_any).collect())
    }

    fn uid(definition: &Definition) -> String {
        definition.uid().unwrap_or_default()
    }

    async fn read(&self, name: &str, cx: &Cx<Definition>) -> Result<Status<Definition>, Error> {
        let definition = self.api.call(|api| api.get(name)).await?;
        let is_served = is_established(&definition);
        Ok(match refusal_of_names(&definition) {
            _ if definition.metadata.deletion_timestamp.is_some() => Status::Pending(definition),
            // It works under its earlier names. Only the update that asks for the new ones fails.
            Some(_) if is_served && cx.op() != Op::Update => Status::Ready(definition),
            Some(reason) => Status::Failed(definition, reason),
            None if is_served && has_its_names(&definition) => Status::Ready(definition),
            None => Status::Pending(definition),
        })
    }

    // If someone else writes in between, the server answers 409 and crudline calls this again.
    async fn update(
        &self,
        name: &str,
        spec: &DefinitionSpec,
        cx: &Cx<Definition>,
    ) -> Result<(), Error> {
        let mut definition = self.api.call(|api| api.get(name)).await?;
        definition.spec = spec.clone();
        // The server refuses to replace an object with another uid.
        definition.metadata.uid = cx.uid().map(str::to_owned);
        let params = PostParams::default();
        self.api
            .call(|api| api.replace(name, &params, &definition))
            .await?;
        Ok(())
    }

    fn settled(spec: &DefinitionSpec, seen: &Definition) -> bool {
        shows(seen, spec)
    }

    async fn delete(&self, name: &str, cx: &Cx<Definition>) -> Result<(), Error> {
        // crudline checks the uid first, but only the server can close the gap after that check.
        let ours = DeleteParams::default().preconditions(Preconditions {
            uid: cx.uid().map(str::to_owned),
            resource_version: None,
        });
        self.api.call(|api| api.delete(name, &ours)).await?;
        Ok(())
    }
}
