//! The provider `example.com/crudline/pg`, for PostgreSQL's roles, databases, grants and indexes.

mod config;
mod database;
mod errors;
mod grant;
mod index;
mod name;
mod role;
mod server;

use std::process::ExitCode;

use crudline_terraform::Provider;

use crate::server::Server;

fn main() -> ExitCode {
    Provider::new("pg", config::connect)
        .endpoint(Server::address)
        .resource("role", role::Roles)
        .resource("database", database::Databases)
        .resource("grant", grant::Grants)
        .resource("index", index::Indexes)
        .serve()
}
