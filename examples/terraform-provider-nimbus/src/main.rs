//! The provider `example.com/crudline/nimbus`. Try it with `scripts/try-nimbus`.

use std::path::PathBuf;
use std::process::ExitCode;

use crudline_terraform::{BoxError, Provider, Schema};
use nimbus::{Client, Cluster, Clusters, Tokens, Volumes};

fn main() -> ExitCode {
    Provider::new("nimbus", connect)
        .endpoint(Client::address)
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
    /// A file that holds the token, in place of `token`. It is read again after a 401.
    token_file: Option<String>,
}

async fn connect(config: Config) -> Result<Client, BoxError> {
    // A variable that was left at `""` counts as unset.
    let is_set = |setting: &String| !setting.trim().is_empty();
    let client = match (
        config.token.filter(is_set),
        config.token_file.filter(is_set),
    ) {
        (Some(_), Some(_)) => return Err("set either `token` or `token_file`, not both".into()),
        (None, Some(path)) => Client::with_token_file(&config.endpoint, expand_home(&path)),
        (token, None) => Client::new(&config.endpoint, token.as_deref()),
    };
    Ok(client?)
}

/// No shell stands between the configuration and the provider to expand a leading `~`.
fn expand_home(path: &str) -> PathBuf {
    match (path.strip_prefix("~/"), std::env::home_dir()) {
        (Some(rest), Some(home)) => home.join(rest),
        _ => path.into(),
    }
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
