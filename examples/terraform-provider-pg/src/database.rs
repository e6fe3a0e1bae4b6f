//! Databases: made one at a time, with nowhere to keep a request key.

use crudline::{Done, Error, Status, resource};
use crudline_terraform::Schema;

use crate::name::Name;
use crate::server::Server;

/// Every database is a copy of this one.
const TEMPLATE: &str = "template1";

/// A database.
#[derive(Clone, Schema)]
pub struct DatabaseSpec {
    /// The database's name. Changing it renames the database.
    pub name: Name,
    /// The role that owns the database. If it is left out, a new database belongs to the provider's
    /// user, and an existing one keeps its owner.
    pub owner: Option<Name>,
    /// Whether a destroy ends the sessions that are using the database.
    #[terraform(default)]
    pub force: bool,
}

/// What the catalog shows of a database.
#[derive(Clone, Debug, PartialEq, Schema)]
pub struct Database {
    name: Name,
    owner: Name,
    /// The server's number for the database.
    #[terraform(stable)]
    oid: u32,
}

/// The handlers of `pg_database`.
pub struct Databases(pub Server);

#[resource(timeouts(default = "20m"), consistency = "0s")]
impl Databases {
    fn id(spec: &DatabaseSpec) -> Name {
        spec.name.clone()
    }

    fn uid(database: &Database) -> u32 {
        database.oid
    }

    fn lock(_: &DatabaseSpec) -> &'static str {
        TEMPLATE
    }

    // This statement must run alone, so it can't also give the OID that `Done` would need.
    async fn create(&self, spec: &DatabaseSpec) -> Result<Name, Error> {
        let owner = spec.owner.as_ref().unwrap_or(&self.0.user);
        let (database, owner) = (spec.name.quoted(), owner.quoted());
        let create = format!("CREATE DATABASE {database} OWNER {owner}");
        self.0.leave(TEMPLATE);
        self.0.connect().await?.execute(&create).await?;
        Ok(Self::id(spec))
    }

    async fn read(&self, name: &Name) -> Result<Status<Database>, Error> {
        let query = "SELECT oid, pg_get_userbyid(datdba) AS owner, datconnlimit = -2 AS invalid
                     FROM pg_database WHERE datname = $1";
        let Some(row) = self.0.connect().await?.row(query, &[name]).await? else {
            return Ok(Status::Gone);
        };
        let database = Database {
            name: name.clone(),
            owner: Name::from_catalog(row.get("owner"))?,
            oid: row.get("oid"),
        };
        Ok(if row.get("invalid") {
            Status::Failed(database, "a DROP DATABASE began and has not ended".into())
        } else {
            Status::Ready(database)
        })
    }

    async fn update(&self, name: &Name, spec: &DatabaseSpec) -> Result<Done<Database>, Error> {
        let owner = spec
            .owner
            .as_ref()
            .map(|owner| format!("OWNER TO {}", owner.quoted()));
        let rename = (*name != spec.name).then(|| format!("RENAME TO {}", spec.name.quoted()));
        let alter: String = (owner.into_iter().chain(rename))
            .map(|change| format!("ALTER DATABASE {} {change};", name.quoted()))
            .collect();
        self.0.leave(name.as_str());
        self.0.connect().await?.execute(&alter).await?;
        match self.read(&spec.name).await? {
            Status::Ready(database) => Ok(Done(database)),
            _ => Err(Error::not_found("the database was dropped")),
        }
    }

    async fn delete(&self, name: &Name, spec: Option<&DatabaseSpec>) -> Result<Done, Error> {
        let force = spec.is_some_and(|spec| spec.force);
        let options = if force { " WITH (FORCE)" } else { "" };
        let drop = format!("DROP DATABASE {}{options}", name.quoted());
        self.0.leave(name.as_str());
        self.0.connect().await?.execute(&drop).await.map(Done)
    }
}
