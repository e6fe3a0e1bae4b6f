//! Clusters that can fail, and that have a client configuration only if they have not.

use crudline::{Error, Operation, OperationStatus};

use crate::minutes;

pub type Hcp = super::Api<Cluster>;

/// A cluster in this network fails.
pub const FULL_NETWORK: &str = "full";

#[derive(Clone, PartialEq)]
pub struct Cluster {
    pub network: String,
    pub state: &'static str,
}

impl Hcp {
    pub async fn get_network(&self, name: &str) -> Result<String, Error> {
        self.receive("get_network").await.map(|()| name.to_owned())
    }

    pub async fn create_cluster(&self, name: &str, network: String) -> Result<Operation, Error> {
        self.receive("create_cluster").await?;
        let (state, ending) = match network.as_str() {
            FULL_NETWORK => (
                "FAILED",
                OperationStatus::Failed("no free addresses".into()),
            ),
            _ => ("RUNNING", OperationStatus::Done),
        };
        let new = Cluster {
            network,
            state: "CREATING",
        };
        self.insert(name, new.clone(), minutes(10), Cluster { state, ..new })?;
        Ok(self.start_operation(minutes(10), ending))
    }

    pub async fn get_cluster(&self, name: &str) -> Result<Cluster, Error> {
        self.receive("get_cluster").await?;
        self.get(name)
    }

    pub async fn get_client_config(&self, name: &str) -> Result<String, Error> {
        self.receive("get_client_config").await?;
        match self.get(name)?.state {
            "RUNNING" => Ok(format!("retry_join = {name}")),
            _ => Err(Error::not_found("404 the cluster has no configuration")),
        }
    }

    pub async fn delete_cluster(&self, name: &str) -> Result<Operation, Error> {
        self.receive("delete_cluster").await?;
        self.change(
            name,
            Cluster {
                state: "DELETING",
                ..self.get(name)?
            },
            minutes(3),
            None,
        )?;
        Ok(self.start_operation(minutes(3), OperationStatus::Done))
    }
}
