//! The part of the Go provider's block that our half needs, with its names, defaults and variables.

use crudline_terraform::{BoxError, Schema};
use terraform_provider_pg::name::Name;
use terraform_provider_pg::server::{Pools, Server};
use terraform_provider_pg::tls::Tls;

#[derive(Schema)]
pub struct Config {
    #[terraform(env = "PGHOST", default = "localhost")]
    host: String,
    #[terraform(env = "PGPORT", default = 5432)]
    port: u16,
    #[terraform(env = "PGUSER", default = Name::postgres())]
    username: Name,
    #[terraform(sensitive, env = "PGPASSWORD")]
    password: Option<String>,
    #[terraform(env = "PGDATABASE", default = Name::postgres())]
    database: Name,
    #[terraform(env = "PGSSLMODE")]
    sslmode: Option<String>,
    /// The earlier name of `sslmode`.
    ssl_mode: Option<String>,
    #[terraform(env = "PGSSLROOTCERT")]
    sslrootcert: Option<String>,

    // These are here only to be refused. Ignoring one would sign in otherwise than the user asked.
    #[terraform(default = "postgres")]
    scheme: String,
    #[terraform(default)]
    aws_rds_iam_auth: bool,
    #[terraform(default)]
    azure_identity_auth: bool,
}

pub async fn connect(config: Config) -> Result<Server, BoxError> {
    if config.scheme != "postgres" || config.aws_rds_iam_auth || config.azure_identity_auth {
        return Err("this example signs in only with a password, and not through a cloud".into());
    }
    // Go's client requires TLS by default, where libpq only prefers it.
    let mode = config.sslmode.or(config.ssl_mode);
    let mode = mode.as_deref().unwrap_or("require");
    Ok(Server {
        host: config.host,
        port: config.port,
        user: config.username,
        password: config.password,
        home: config.database,
        tls: Tls::new(Some(mode), config.sslrootcert.as_deref())?,
        pools: Pools::default(),
    })
}
