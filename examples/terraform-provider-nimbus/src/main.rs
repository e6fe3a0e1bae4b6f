//! The provider `example.com/crudline/nimbus`. Try it with `scripts/try-nimbus`.

use std::process::ExitCode;

use crudline_terraform::{BoxError, Provider, Schema};
use nimbus::{Client, Cluster, Clusters, Tokens, Volumes};

fn main() -> ExitCode {
    Provider::new("nimbus", connect)
        .resource("cluster", Clusters::new)
        .resource("volume", Volumes::new)
        .resource("token", Tokens::new)
        .lookup("cluster", Clusters::new, ClusterFacts::new)
        .serve()
}

/// Manages objects in Nimbus.
#[derive(Schema)]
struct Config {
    /// The API's URL.
    endpoint: String,
    /// The bearer token, if the API asks for one.
    #[terraform(sensitive)]
    token: Option<String>,
}

async fn connect(config: Config) -> Result<Client, BoxError> {
    Ok(Client::new(&config.endpoint, config.token.as_deref())?)
}

/// An existing cluster.
#[derive(Schema)]
struct ClusterFacts {
    /// The cluster's name.
    name: String,
    /// The number of nodes.
    size: i64,
    /// The group that the cluster belongs to.
    group: Option<String>,
    /// The state that Nimbus reports, such as `RUNNING`.
    state: String,
}

impl ClusterFacts {
    fn new(cluster: Cluster) -> Self {
        Self {
            name: cluster.name,
            size: cluster.size,
            group: cluster.group,
            state: cluster.state,
        }
    }
}
