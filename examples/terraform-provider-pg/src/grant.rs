//! Grants: harmless to repeat, written one at a time on a schema, and never gone while the schema
//! and the role exist.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use crudline::{Done, Error, Status, resource};
use crudline_terraform::{Attribute, Schema};
use postgres_protocol::escape::escape_literal;

use crate::name::{Name, Path};
use crate::server::Server;

/// All of a role's privileges on a schema. Any others that it has are revoked.
#[derive(Clone, Schema)]
pub struct GrantSpec {
    /// The database that holds the schema.
    #[terraform(replace)]
    pub database: Name,
    /// The schema's name.
    #[terraform(replace)]
    pub schema: Name,
    /// The role's name, or `public` for every role.
    #[terraform(replace)]
    pub role: Name,
    /// Any of `CREATE` and `USAGE`, in any letter case.
    pub privileges: BTreeSet<Privilege>,
}

/// What the catalog shows of a grant.
#[derive(Clone, Debug, PartialEq, Schema)]
pub struct Grant {
    database: Name,
    schema: Name,
    role: Name,
    privileges: BTreeSet<Privilege>,
}

/// The handlers of `pg_grant`.
pub struct Grants(pub Server);

#[resource(
    timeouts(default = "5m"),
    consistency = "0s",
    idempotent_create(keyless)
)]
impl Grants {
    // A schema's grants are all in one row of the catalog, which takes one change at a time.
    fn lock(spec: &GrantSpec) -> String {
        format!("schema {}.{}", spec.database.quoted(), spec.schema.quoted())
    }

    async fn create(&self, spec: &GrantSpec) -> Result<Done<(Path, Grant)>, Error> {
        let id = Path::new(&spec.database, &spec.schema, &spec.role);
        let grant = self.set(&id, &spec.privileges).await?;
        Ok(Done((id, grant)))
    }

    async fn read(&self, id: &Path) -> Result<Status<Grant>, Error> {
        Ok(self.get(id).await?.map_or(Status::Gone, Status::Ready))
    }

    async fn update(&self, id: &Path, spec: &GrantSpec) -> Result<Done<Grant>, Error> {
        self.set(id, &spec.privileges).await.map(Done)
    }

    async fn delete(&self, id: &Path) -> Result<Done, Error> {
        self.set(id, &BTreeSet::new()).await.map(|_| Done(()))
    }

    async fn get(&self, id: &Path) -> Result<Option<Grant>, Error> {
        let query = privileges_query("$1", "$2");
        let session = self.0.connect_to(&id.database).await?;
        let Some(row) = session.row(&query, &[&id.schema, &id.name]).await? else {
            return Ok(None);
        };
        let privileges: Vec<&str> = row.get("privileges");
        let privileges: Result<_, String> = privileges.into_iter().map(str::parse).collect();
        Ok(Some(Grant {
            database: id.database.clone(),
            schema: id.schema.clone(),
            role: id.name.clone(),
            privileges: privileges.map_err(Error::fatal)?,
        }))
    }

    async fn set(&self, id: &Path, privileges: &BTreeSet<Privilege>) -> Result<Grant, Error> {
        let (schema, role) = (id.schema.quoted(), id.name.quoted());
        let statements = Privilege::ALL.map(|privilege| {
            if privileges.contains(&privilege) {
                format!("GRANT {privilege} ON SCHEMA {schema} TO {role}")
            } else {
                format!("REVOKE {privilege} ON SCHEMA {schema} FROM {role}")
            }
        });
        let (statements, check) = (statements.join("; "), self.check(id, privileges));
        let session = self.0.connect_to(&id.database).await?;
        session.execute(&format!("{statements}; {check}")).await?;
        Ok(Grant {
            database: id.database.clone(),
            schema: id.schema.clone(),
            role: id.name.clone(),
            privileges: privileges.clone(),
        })
    }

    /// The server skips, with no error, what is not this user's to grant or revoke. This statement
    /// then fails the transaction, so the error from a write always means that nothing changed.
    fn check(&self, id: &Path, privileges: &BTreeSet<Privilege>) -> String {
        let query = privileges_query(
            &escape_literal(id.schema.as_str()),
            &escape_literal(id.name.as_str()),
        );
        let wanted: Vec<_> = privileges.iter().map(Privilege::to_string).collect();
        let wanted = format!("'{{{}}}'", wanted.join(","));
        let message = escape_literal(&format!(
            "{} may not change all the privileges of {} on the schema {}: \
             it lacks the grant option, or another role granted them",
            self.0.user.quoted(),
            id.name.quoted(),
            id.schema.quoted()
        ));
        let block = format!(
            "BEGIN
                IF NOT (SELECT privileges @> {wanted} AND privileges <@ {wanted} FROM ({query}) AS shown)
                THEN RAISE insufficient_privilege USING MESSAGE = {message};
                END IF;
            END"
        );
        format!("DO {}", escape_literal(&block))
    }
}

/// Gives one row, if both exist. The arguments are SQL expressions for their names.
fn privileges_query(schema: &str, role: &str) -> String {
    // A schema that was never granted on has no list, and the default one applies.
    format!(
        "SELECT ARRAY(
            SELECT privilege_type FROM aclexplode(coalesce(nspacl, acldefault('n', nspowner)))
            WHERE grantee = role.oid
        ) AS privileges
        FROM pg_namespace, (SELECT oid, rolname FROM pg_roles UNION SELECT 0, 'public') AS role
        WHERE nspname = {schema} AND rolname = {role}"
    )
}

/// What a role may do with a schema.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Attribute)]
#[terraform(text)]
pub enum Privilege {
    /// Make objects in it.
    Create,
    /// Look its objects up.
    Usage,
}

impl Privilege {
    const ALL: [Self; 2] = [Self::Create, Self::Usage];
}

impl FromStr for Privilege {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Self::ALL
            .into_iter()
            .find(|privilege| text.eq_ignore_ascii_case(&privilege.to_string()))
            .ok_or_else(|| format!("a schema's privileges are CREATE and USAGE, not {text:?}"))
    }
}

impl fmt::Display for Privilege {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Create => "CREATE",
            Self::Usage => "USAGE",
        })
    }
}
