//! A provider that has been ported from Go in part: roles and databases are ours, and the rest is Go's.

mod config;
mod database;
mod role;

use std::env;
use std::process::ExitCode;

use crudline_terraform::Provider;
use terraform_provider_pg::server::Server;

fn main() -> ExitCode {
    let go = env::var_os("POSTGRESQL_GO_PROVIDER").filter(|path| !path.is_empty());
    Provider::new("postgresql", config::connect)
        .endpoint(Server::address)
        .resource("role", role::Roles)
        .resource("database", database::Databases)
        .forward(go.unwrap_or_else(|| "go/terraform-provider-postgresql".into()))
        .serve()
}
