//! Roles: the name is the ID, and a rename is an update.

use crudline::{Done, Error, Status, resource};
use crudline_terraform::Schema;
use postgres_protocol::escape::escape_literal;
use postgres_protocol::password::scram_sha_256;

use crate::name::Name;
use crate::server::Server;

/// A role.
#[derive(Clone, Schema)]
pub struct RoleSpec {
    /// The role's name. Changing it renames the role.
    pub name: Name,
    /// Whether the role may sign in.
    #[terraform(default)]
    pub login: bool,
    /// How many connections the role may have at once, or -1 for any number.
    #[terraform(default = -1, range = -1..)]
    pub connection_limit: i32,
    /// The role's password. Removing the argument leaves the password as it is.
    #[terraform(write_only(version = password_wo_version), length = 1..)]
    pub password_wo: Option<String>,
    /// Any number.
    pub password_wo_version: Option<i64>,
}

/// What the catalog shows of a role.
#[derive(Clone, Debug, PartialEq, Schema)]
pub struct Role {
    name: Name,
    login: bool,
    connection_limit: i32,
    /// The server's number for the role.
    #[terraform(stable)]
    oid: u32,
}

/// The handlers of `pg_role`.
pub struct Roles(pub Server);

#[resource(timeouts(default = "5m"), consistency = "0s")]
impl Roles {
    fn id(spec: &RoleSpec) -> Name {
        spec.name.clone()
    }

    fn uid(role: &Role) -> u32 {
        role.oid
    }

    async fn create(&self, spec: &RoleSpec) -> Result<Done<(Name, Role)>, Error> {
        let create = format!("CREATE ROLE {} {}", spec.name.quoted(), options(spec));
        Ok(Done((Self::id(spec), self.write(&create, spec).await?)))
    }

    async fn read(&self, name: &Name) -> Result<Status<Role>, Error> {
        let query = "SELECT oid, rolcanlogin, rolconnlimit FROM pg_roles WHERE rolname = $1";
        let row = self.0.connect().await?.row(query, &[name]).await?;
        Ok(row.map_or(Status::Gone, |row| {
            Status::Ready(Role {
                name: name.clone(),
                login: row.get("rolcanlogin"),
                connection_limit: row.get("rolconnlimit"),
                oid: row.get("oid"),
            })
        }))
    }

    async fn update(&self, name: &Name, spec: &RoleSpec) -> Result<Done<Role>, Error> {
        let role = name.quoted();
        let mut alter = format!("ALTER ROLE {role} {}", options(spec));
        if *name != spec.name {
            alter += &format!("; ALTER ROLE {role} RENAME TO {}", spec.name.quoted());
        }
        self.write(&alter, spec).await.map(Done)
    }

    async fn delete(&self, name: &Name) -> Result<Done, Error> {
        let drop = format!("DROP ROLE {}", name.quoted());
        self.0.connect().await?.execute(&drop).await.map(Done)
    }

    /// Runs statements that leave the role as `spec` has it.
    async fn write(&self, statements: &str, spec: &RoleSpec) -> Result<Role, Error> {
        let name = escape_literal(spec.name.as_str());
        let query = format!("SELECT oid FROM pg_roles WHERE rolname = {name}");
        let session = self.0.connect().await?;
        Ok(Role {
            name: spec.name.clone(),
            login: spec.login,
            connection_limit: spec.connection_limit,
            oid: session.execute_for_oid(statements, &query).await?,
        })
    }
}

fn options(spec: &RoleSpec) -> String {
    let login = if spec.login { "LOGIN" } else { "NOLOGIN" };
    let password = spec.password_wo.as_deref().map(password_clause);
    let (limit, password) = (spec.connection_limit, password.unwrap_or_default());
    format!("{login} CONNECTION LIMIT {limit} {password}")
}

/// The password is hashed here, since the server may log the statement.
pub(crate) fn password_clause(password: &str) -> String {
    format!(
        "PASSWORD {}",
        escape_literal(&scram_sha_256(password.as_bytes()))
    )
}
