//! The `provider` block, and the environment variables that stand in for it.

use crudline_terraform::{BoxError, Schema};

use crate::name::Name;
use crate::server::{Pools, Server};
use crate::tls::Tls;

/// Manages objects on a PostgreSQL server.
#[derive(Schema)]
pub struct Config {
    /// The server's name or address, or the folder of its socket.
    #[terraform(env = "PGHOST")]
    host: String,
    /// The server's port.
    #[terraform(env = "PGPORT", default = 5432)]
    port: u16,
    /// The role to sign in as.
    #[terraform(env = "PGUSER")]
    user: Name,
    /// That role's password.
    #[terraform(sensitive, env = "PGPASSWORD")]
    password: Option<String>,
    /// Where to connect to manage roles and databases.
    #[terraform(env = "PGDATABASE", default = Name::postgres())]
    database: Name,
    /// As in libpq: `disable`, `allow`, `prefer`, `require`, `verify-ca` or `verify-full`. With none,
    /// it is `prefer`, which encrypts if the server can.
    #[terraform(env = "PGSSLMODE")]
    sslmode: Option<String>,
    /// A file of the authorities that may sign the server's certificate, or `system` for this
    /// machine's. With none, it is `~/.postgresql/root.crt`, if that exists.
    #[terraform(env = "PGSSLROOTCERT")]
    sslrootcert: Option<String>,
}

/// Makes no call, so that the handlers' retries cover a server that is still starting.
pub async fn connect(config: Config) -> Result<Server, BoxError> {
    Ok(Server {
        host: config.host,
        port: config.port,
        user: config.user,
        password: config.password,
        home: config.database,
        tls: Tls::new(config.sslmode.as_deref(), config.sslrootcert.as_deref())?,
        pools: Pools::default(),
    })
}
