//! The operator for `nimbus.example.com`. Try it with `scripts/try-operator`.

use std::process::ExitCode;

use crudline_kube::{BoxError, Operator, Schema};
use nimbus::{Client, Clusters, Tokens, Volumes};

fn main() -> ExitCode {
    Operator::new("nimbus.example.com", connect)
        .account(Client::address)
        .manage("Cluster", Clusters::new)
        .manage("Volume", Volumes::new)
        .manage("Token", Tokens::new)
        .main()
}

/// How to reach Nimbus.
// The Terraform provider's `token_file` is left out: it would let anyone who can write a
// ProviderConfig have the operator's own files sent to them.
#[derive(Schema)]
struct Config {
    /// The API's URL.
    endpoint: String,
    /// The bearer token, if the API asks for one.
    #[schema(sensitive)]
    token: Option<String>,
}

async fn connect(config: Config) -> Result<Client, BoxError> {
    Ok(Client::new(&config.endpoint, config.token.as_deref())?)
}
