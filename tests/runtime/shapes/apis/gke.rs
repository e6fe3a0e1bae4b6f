//! Clusters that take one operation at a time, each for one field or one pool.

use crudline::{Error, Operation, OperationStatus};

use crate::minutes;

pub type Gke = super::Api<Cluster>;

/// A cluster with this version fails.
pub const BROKEN_VERSION: u32 = 0;

#[derive(Clone, Copy, PartialEq)]
pub struct Options {
    pub version: u32,
    pub logging: bool,
    pub monitoring: bool,
}

#[derive(Clone, PartialEq)]
pub struct Cluster {
    pub serial: u64,
    pub status: &'static str,
    pub options: Options,
    pub pools: Vec<String>,
}

impl Gke {
    pub async fn get_network(&self, name: &str) -> Result<u64, Error> {
        self.receive("get_network")
            .await
            .map(|()| name.len() as u64)
    }

    pub async fn post_cluster(
        &self,
        name: &str,
        _network: u64,
        options: Options,
    ) -> Result<Operation, Error> {
        self.receive("post_cluster").await?;
        let (status, ending) = match options.version {
            BROKEN_VERSION => (
                "ERROR",
                OperationStatus::Failed("the control plane is down".into()),
            ),
            _ => ("NO_NODES", OperationStatus::Done),
        };
        let new = Cluster {
            serial: self.made(),
            status: "PROVISIONING",
            options,
            pools: Vec::new(),
        };
        self.insert(name, new.clone(), minutes(5), Cluster { status, ..new })?;
        Ok(self.start_operation(minutes(5), ending))
    }

    pub async fn get_cluster(&self, name: &str) -> Result<Cluster, Error> {
        self.receive("get_cluster").await?;
        self.get(name)
    }

    pub async fn add_pool(&self, name: &str, pool: &str) -> Result<Operation, Error> {
        self.receive("add_pool").await?;
        if self.get(name)?.pools.iter().any(|it| it == pool) {
            return Err(Error::conflict("409 the pool exists"));
        }
        self.reconcile(name, |cluster| {
            cluster.pools.push(pool.to_owned());
            cluster.status = "RUNNING";
        })
    }

    pub async fn upgrade(&self, name: &str, version: u32) -> Result<Operation, Error> {
        self.receive("upgrade").await?;
        self.reconcile(name, |cluster| cluster.options.version = version)
    }

    pub async fn set_logging(&self, name: &str, on: bool) -> Result<Operation, Error> {
        self.receive("set_logging").await?;
        self.reconcile(name, |cluster| cluster.options.logging = on)
    }

    pub async fn set_monitoring(&self, name: &str, on: bool) -> Result<Operation, Error> {
        self.receive("set_monitoring").await?;
        self.reconcile(name, |cluster| cluster.options.monitoring = on)
    }

    pub async fn delete_cluster(&self, name: &str) -> Result<Operation, Error> {
        self.receive("delete_cluster").await?;
        self.change(
            name,
            Cluster {
                status: "STOPPING",
                ..self.get(name)?
            },
            minutes(2),
            None,
        )?;
        Ok(self.start_operation(minutes(2), OperationStatus::Done))
    }

    fn reconcile(&self, name: &str, change: impl FnOnce(&mut Cluster)) -> Result<Operation, Error> {
        let mut outcome = self.get(name)?;
        let during = Cluster {
            status: "RECONCILING",
            ..outcome.clone()
        };
        change(&mut outcome);
        self.change(name, during, minutes(5), Some(outcome))?;
        Ok(self.start_operation(minutes(5), OperationStatus::Done))
    }
}
