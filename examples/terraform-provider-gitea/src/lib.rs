//! The provider `example.com/crudline/gitea`: a model for an ordinary REST API.

pub mod api;
pub mod label;
pub mod org;
pub mod protection;
pub mod repo;
pub mod secret;
pub mod team;
pub mod token;
pub mod user;
pub mod webhook;

/// What the resources have in common.
mod prelude {
    pub use crudline::rest::{Client, Path, changes_with_blanks as changes, path};
    pub use crudline::{Cx, Done, Error, Status, resource};
    pub use crudline_terraform::Schema;
    pub use serde::{Deserialize, Serialize};
    pub use serde_json::json;

    pub type Result<T, E = Error> = std::result::Result<T, E>;
}

/// Everything that the provider serves.
pub fn provider() -> crudline_terraform::Provider<prelude::Client> {
    crudline_terraform::Provider::new("gitea", api::connect)
        .endpoint(prelude::Client::url)
        .resource("org", org::Orgs)
        .resource("repo", repo::Repos)
        .resource("user", user::Users)
        .resource("token", token::Tokens)
        .resource("team", team::Teams)
        .resource("membership", team::Memberships)
        .resource("label", label::Labels)
        .resource("webhook", webhook::Webhooks)
        .resource("protection", protection::Protections)
        .resource("secret", secret::Secrets)
        .data_source("repos", repo::Repos)
}
