//! Sending one request, on a connection from a pool.

use std::sync::Arc;
use std::time::Duration;

use crudline::Error;
use deadpool_postgres::{Hook, HookError, Manager, Object, Pool, PoolError};
use quick_cache::sync::Cache;
use scopeguard::ScopeGuard;
use tokio_postgres::config::SslMode;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Config, Row, SimpleQueryMessage};

use crate::errors;
use crate::name::Name;
use crate::tls::Tls;

/// Idle connections count towards the server's limit, so only this many databases keep any.
const POOLED_DATABASES: usize = 4;
/// `-parallelism` is the real limit. A lower one would let index builds keep reads waiting.
const MAX_CONNECTIONS: usize = 256;
/// A firewall may have dropped an older connection in silence, which would put a write in doubt.
const MAX_IDLE: Duration = Duration::from_secs(10);

/// Where the server is, and how to sign in.
#[derive(Clone)]
pub struct Server {
    /// A name, an address, or the folder of a socket.
    pub host: String,
    /// The port, which a socket's name has too.
    pub port: u16,
    /// The role to sign in as.
    pub user: Name,
    /// That role's password, if the server asks for one.
    pub password: Option<String>,
    /// The database from which roles and other databases are managed.
    pub home: Name,
    /// How connections are encrypted.
    pub tls: Tls,
    /// The open connections, which clones share. Start with the default.
    pub pools: Pools,
}

/// A pool for each database in use, since a connection serves only one.
#[derive(Clone)]
pub struct Pools(Arc<Cache<String, Pool>>);

impl Default for Pools {
    fn default() -> Self {
        Self(Arc::new(Cache::new(POOLED_DATABASES)))
    }
}

impl Server {
    /// What decides which object a name means.
    pub fn address(&self) -> String {
        format!("{}:{}", self.host, self.port)
    }

    /// If the home database is missing, the provider is misconfigured and no object is gone.
    pub async fn connect(&self) -> Result<Session, Error> {
        self.session(&self.home, errors::from_connect).await
    }

    /// If this database is missing, so is everything in it.
    pub async fn connect_to(&self, database: &Name) -> Result<Session, Error> {
        self.session(database, |error| match error.code() {
            Some(&SqlState::INVALID_CATALOG_NAME) => Error::not_found(error),
            _ => errors::from_connect(error),
        })
        .await
    }

    /// Closes the pool of this database. Even an idle connection would keep the database from being
    /// dropped, renamed or copied.
    pub fn leave(&self, database: &str) {
        self.pools.0.remove(database);
    }

    async fn session(
        &self,
        database: &Name,
        classify: fn(tokio_postgres::Error) -> Error,
    ) -> Result<Session, Error> {
        let pool = (self.pools.0).get_or_insert_with(database.as_str(), || self.pool(database))?;
        match pool.get().await {
            Ok(client) => Ok(Session(scopeguard::guard(client, close))),
            Err(PoolError::Backend(error)) => Err(classify(error)),
            Err(error) => Err(Error::transient(error)),
        }
    }

    fn pool(&self, database: &Name) -> Result<Pool, Error> {
        let is_socket = self.host.starts_with('/');
        let mut config = Config::new();
        config
            .host(&self.host)
            .port(self.port)
            .user(self.user.as_str())
            .dbname(database.as_str())
            .application_name(env!("CARGO_PKG_NAME"))
            // Otherwise a database's owner could have us run their function in place of the server's.
            .options("-c search_path=pg_catalog,pg_temp")
            // The server never encrypts a socket, so libpq ignores the mode there too.
            .ssl_mode(if is_socket {
                SslMode::Disable
            } else {
                self.tls.mode
            });
        if let Some(password) = &self.password {
            config.password(password);
        }
        Pool::builder(Manager::new(config, self.tls.connector.clone()))
            .max_size(MAX_CONNECTIONS)
            .pre_recycle(Hook::sync_fn(|_, metrics| {
                let is_fresh = metrics.last_used() < MAX_IDLE;
                is_fresh
                    .then_some(())
                    .ok_or(HookError::message("it has been idle"))
            }))
            .build()
            .map_err(Error::fatal)
    }
}

/// A connection that serves one request. It returns to its pool only if that succeeds: after a
/// handler is cut off, the server is still at its statement, and the next would wait behind that.
pub struct Session(ScopeGuard<Object, fn(Object)>);

fn close(client: Object) {
    drop(Object::take(client));
}

impl Session {
    /// Runs statements that are separated by `;` as one transaction.
    pub async fn execute(self, statements: &str) -> Result<(), Error> {
        let reply = self.0.batch_execute(statements).await;
        self.end(reply)
    }

    /// Like `execute`, with a query for an OID as the transaction's last statement.
    pub async fn execute_for_oid(self, statements: &str, query: &str) -> Result<u32, Error> {
        let reply = self.0.simple_query(&format!("{statements}; {query}")).await;
        let oid = self.end(reply)?.iter().find_map(|message| match message {
            SimpleQueryMessage::Row(row) => row.get(0)?.parse().ok(),
            _ => None,
        });
        oid.ok_or_else(|| Error::ambiguous("the catalog doesn't show what was written"))
    }

    /// Runs a query that has at most one row.
    pub async fn row(self, query: &str, names: &[&Name]) -> Result<Option<Row>, Error> {
        let names: Vec<&str> = names.iter().map(|name| name.as_str()).collect();
        // With their types given, the query takes one round trip and not two.
        let parameters: Vec<(&(dyn ToSql + Sync), Type)> =
            names.iter().map(|name| (name as _, Type::NAME)).collect();
        let reply = self.0.query_typed_opt(query, &parameters).await;
        self.end(reply)
    }

    fn end<T>(self, reply: Result<T, tokio_postgres::Error>) -> Result<T, Error> {
        let reply = reply.map_err(errors::from_request)?;
        drop(ScopeGuard::into_inner(self.0));
        Ok(reply)
    }
}
