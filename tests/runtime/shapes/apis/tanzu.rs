//! Clusters with no operations, which go on reading as ready while an update is applied.

use crudline::Error;

use crate::minutes;

pub type Tanzu = super::Api<Cluster>;

/// A create that asks for more nodes fails. An update is accepted, and changes nothing.
pub const QUOTA: u32 = 10;

#[derive(Clone, PartialEq)]
pub struct Cluster {
    pub serial: u64,
    /// A write must give the present one.
    pub resource_version: u32,
    pub phase: &'static str,
    pub nodes: u32,
}

impl Tanzu {
    pub async fn post_cluster(&self, name: &str, nodes: u32) -> Result<(), Error> {
        self.receive("post_cluster").await?;
        let new = Cluster {
            serial: self.made(),
            resource_version: 1,
            phase: "CREATING",
            nodes,
        };
        let phase = if nodes > QUOTA { "ERROR" } else { "READY" };
        self.insert(name, new.clone(), minutes(15), Cluster { phase, ..new })
    }

    pub async fn get_cluster(&self, name: &str) -> Result<Cluster, Error> {
        self.receive("get_cluster").await?;
        self.get(name)
    }

    pub async fn get_kubeconfig(&self, name: &str) -> Result<String, Error> {
        self.receive("get_kubeconfig").await?;
        self.get(name).map(|_| format!("server: {name}"))
    }

    pub async fn put_cluster(&self, name: &str, mut new: Cluster) -> Result<(), Error> {
        self.receive("put_cluster").await?;
        let old = self.get(name)?;
        if new.resource_version != old.resource_version {
            return Err(Error::conflict("409 the cluster has changed meanwhile"));
        } else if new.nodes > QUOTA || new == old {
            return Ok(());
        }
        new.resource_version += 1;
        self.change(name, old, minutes(4), Some(new))
    }

    pub async fn delete_cluster(&self, name: &str) -> Result<(), Error> {
        self.receive("delete_cluster").await?;
        self.change(
            name,
            Cluster {
                phase: "DELETING",
                ..self.get(name)?
            },
            minutes(5),
            None,
        )
    }
}
