//! The `provider` block, and the environment variables that stand in for it.

use std::env::{self, VarError};
use std::fmt::Display;
use std::str::FromStr;

use crudline_terraform::{BoxError, Schema};

use crate::name::Name;
use crate::server::Server;

/// Manages objects on a PostgreSQL server.
#[derive(Schema)]
pub struct Config {
    /// The server's name or address, or the folder of its socket. Defaults to `PGHOST`.
    host: Option<String>,
    /// The server's port. Defaults to `PGPORT`.
    port: Option<u16>,
    /// The role to sign in as. Defaults to `PGUSER`.
    user: Option<Name>,
    /// That role's password. Defaults to `PGPASSWORD`.
    #[terraform(sensitive)]
    password: Option<String>,
    /// Where to connect to manage roles and databases. Defaults to `PGDATABASE`, then `postgres`.
    database: Option<Name>,
}

/// Makes no call, so that the handlers' retries cover a server that is still starting.
pub async fn connect(config: Config) -> Result<Server, BoxError> {
    let password = or_variable(config.password, "PGPASSWORD")?;
    if let Some(password) = &password {
        crudline_terraform::mask(password);
    }
    Ok(Server {
        host: or_variable(config.host, "PGHOST")?.ok_or("set `host` or PGHOST")?,
        port: or_variable(config.port, "PGPORT")?.ok_or("set `port` or PGPORT")?,
        user: or_variable(config.user, "PGUSER")?.ok_or("set `user` or PGUSER")?,
        password,
        home: or_variable(config.database, "PGDATABASE")?.unwrap_or("postgres".parse()?),
    })
}

fn or_variable<T: FromStr<Err: Display>>(
    argument: Option<T>,
    variable: &str,
) -> Result<Option<T>, String> {
    if argument.is_some() {
        return Ok(argument);
    }
    let value = match env::var(variable) {
        Ok(text) if !text.is_empty() => text.parse().map_err(|error: T::Err| error.to_string()),
        Ok(_) | Err(VarError::NotPresent) => return Ok(None),
        Err(VarError::NotUnicode(_)) => Err("it is not UTF-8".to_owned()),
    };
    value
        .map(Some)
        .map_err(|reason| format!("{variable} is not valid: {reason}"))
}
