//! The provider `example.com/crudline/pg`, for PostgreSQL's roles, databases, grants, indexes and enums.

mod config;
pub mod database;
pub mod enums;
mod errors;
pub mod grant;
pub mod index;
pub mod login;
pub mod name;
pub mod role;
pub mod schemas;
pub mod server;
pub mod tls;

use crudline_terraform::Provider;

use crate::server::Server;

/// Everything that the provider serves.
pub fn provider() -> Provider<Server> {
    Provider::new("pg", config::connect)
        .endpoint(Server::address)
        .resource("role", role::Roles)
        .resource("database", database::Databases)
        .resource("grant", grant::Grants)
        .resource("index", index::Indexes)
        .resource("enum", enums::Enums)
        .ephemeral("login", login::Logins)
        .data_source("schemas", schemas::Schemas)
        .function::<name::quote_ident>()
}
