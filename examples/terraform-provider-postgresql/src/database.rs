//! `postgresql_database`, with the Go provider's arguments, defaults and ID.

use crudline::{Done, Error, Status, resource};
use crudline_terraform::Schema;
use postgres_protocol::escape::{escape_identifier, escape_literal};
use terraform_provider_pg::name::Name;
use terraform_provider_pg::server::Server;

/// A database.
#[derive(Clone, Schema)]
pub struct DatabaseSpec {
    /// The database's name. Changing it renames the database.
    name: Name,
    /// The role that owns it. A new database belongs to the provider's user by default.
    #[terraform(computed, stable, same = is_or_left_open)]
    owner: Option<String>,
    /// The database that it starts as a copy of: `template0` by default, or `DEFAULT` for the server's choice.
    #[terraform(replace, computed)]
    template: Option<String>,
    /// Its character set: `UTF8` by default, or `DEFAULT` for the template's.
    #[terraform(replace, same = is_or_left_open)]
    encoding: Option<String>,
    /// How it sorts text.
    #[terraform(replace, same = is_or_left_open)]
    lc_collate: Option<String>,
    /// How it classifies characters.
    #[terraform(replace, same = is_or_left_open)]
    lc_ctype: Option<String>,
    /// Where its files are kept.
    #[terraform(computed, stable, same = is_or_left_open)]
    tablespace_name: Option<String>,
    /// How many connections it may have at once, or -1 for any number.
    #[terraform(default = -1, range = -1..)]
    connection_limit: i32,
    /// Whether anyone may connect to it.
    #[terraform(default = true)]
    allow_connections: bool,
    /// Whether any role that may create databases may copy it.
    #[terraform(computed, stable)]
    is_template: Option<bool>,
    /// Whether a new owner also gets all that the last one owns in it.
    #[terraform(default)]
    alter_object_ownership: bool,
}

/// What the catalog shows of a database.
#[derive(Clone, PartialEq, Schema)]
pub struct Database {
    name: Name,
    owner: String,
    encoding: String,
    lc_collate: String,
    lc_ctype: String,
    tablespace_name: String,
    connection_limit: i32,
    allow_connections: bool,
    is_template: bool,
}

pub struct Databases(pub Server);

#[resource(timeouts(default = "20m"))]
impl Databases {
    fn id(spec: &DatabaseSpec) -> Name {
        spec.name.clone()
    }

    async fn create(&self, spec: &DatabaseSpec) -> Result<Name, Error> {
        let options = [
            ("OWNER", chosen(&spec.owner, None).map(escape_identifier)),
            (
                "TEMPLATE",
                chosen(&spec.template, Some("template0")).map(escape_identifier),
            ),
            (
                "ENCODING",
                chosen(&spec.encoding, Some("UTF8")).map(escape_literal),
            ),
            (
                "LC_COLLATE",
                chosen(&spec.lc_collate, None).map(escape_literal),
            ),
            ("LC_CTYPE", chosen(&spec.lc_ctype, None).map(escape_literal)),
            (
                "TABLESPACE",
                chosen(&spec.tablespace_name, None).map(escape_identifier),
            ),
        ];
        let options = (options.into_iter())
            .filter_map(|(option, value)| Some(format!(" {option} {}", value?)));
        let (database, options) = (spec.name.quoted(), String::from_iter(options));
        let create = format!("CREATE DATABASE {database} {}{options}", spec.limits());
        self.0.connect().await?.execute(&create).await?;
        Ok(Self::id(spec))
    }

    async fn read(&self, name: &Name) -> Result<Status<Database>, Error> {
        let query = "SELECT datcollate, datctype, spcname, datconnlimit, datallowconn, datistemplate,
                pg_catalog.pg_get_userbyid(datdba) AS owner,
                pg_catalog.pg_encoding_to_char(encoding) AS encoding
            FROM pg_catalog.pg_database JOIN pg_catalog.pg_tablespace AS space ON space.oid = dattablespace
            WHERE datname = $1";
        let row = self.0.connect().await?.row(query, &[name]).await?;
        Ok(row.map_or(Status::Gone, |row| {
            Status::Ready(Database {
                name: name.clone(),
                owner: row.get("owner"),
                encoding: row.get("encoding"),
                lc_collate: row.get("datcollate"),
                lc_ctype: row.get("datctype"),
                tablespace_name: row.get("spcname"),
                connection_limit: row.get("datconnlimit"),
                allow_connections: row.get("datallowconn"),
                is_template: row.get("datistemplate"),
            })
        }))
    }

    // No read shows `alter_object_ownership`, so without `Done` a change to it would be watched for late effects.
    async fn update(&self, name: &Name, spec: &DatabaseSpec) -> Result<Done<Database>, Error> {
        let before = self.current(name).await?;
        let alter = format!("ALTER DATABASE {}", name.quoted());
        // This can't be part of a transaction.
        if let Some(space) = changed(&spec.tablespace_name, &before.tablespace_name) {
            let statement = format!("{alter} SET TABLESPACE {space}");
            self.0.connect().await?.execute(&statement).await?;
        }
        let mut statements = format!("{alter} {};", spec.limits());
        if let Some(owner) = changed(&spec.owner, &before.owner) {
            if spec.alter_object_ownership {
                let last = escape_identifier(&before.owner);
                let reassign = format!("REASSIGN OWNED BY {last} TO {owner}");
                self.0.connect_to(name).await?.execute(&reassign).await?;
                self.0.leave(name.as_str());
            }
            statements += &format!("{alter} OWNER TO {owner};");
        }
        if *name != spec.name {
            statements += &format!("{alter} RENAME TO {}", spec.name.quoted());
        }
        self.0.connect().await?.execute(&statements).await?;
        self.current(&spec.name).await.map(Done)
    }

    async fn delete(&self, name: &Name) -> Result<(), Error> {
        let database = name.quoted();
        if self.current(name).await?.is_template {
            let release = format!("ALTER DATABASE {database} IS_TEMPLATE false");
            self.0.connect().await?.execute(&release).await?;
        }
        // The Go provider ends a database's sessions too. Its own half may hold one of them.
        let drop = format!("DROP DATABASE {database} WITH (FORCE)");
        self.0.connect().await?.execute(&drop).await
    }

    async fn current(&self, name: &Name) -> Result<Database, Error> {
        match self.read(name).await? {
            Status::Ready(database) => Ok(database),
            _ => Err(Error::not_found("the database was dropped")),
        }
    }
}

impl DatabaseSpec {
    /// The options that a create and an update share.
    fn limits(&self) -> String {
        let is_template = self.is_template.map(|is| format!("IS_TEMPLATE {is}"));
        format!(
            "CONNECTION LIMIT {} ALLOW_CONNECTIONS {} {}",
            self.connection_limit,
            self.allow_connections,
            is_template.unwrap_or_default(),
        )
    }
}

/// The value to send, or `None` to leave the choice to the server. To the Go provider, `""` is unset.
fn chosen<'a>(argument: &'a Option<String>, if_unset: Option<&'a str>) -> Option<&'a str> {
    match argument.as_deref() {
        None | Some("") => if_unset,
        Some(value) => Some(value).filter(|value| !value.eq_ignore_ascii_case("DEFAULT")),
    }
}

/// The quoted name that an argument asks for, if that isn't the current one.
fn changed(argument: &Option<String>, current: &str) -> Option<String> {
    let wanted = chosen(argument, None).filter(|wanted| *wanted != current);
    wanted.map(escape_identifier)
}

fn is_or_left_open(wanted: &str, seen: &str) -> bool {
    wanted == seen || wanted.is_empty() || wanted.eq_ignore_ascii_case("DEFAULT")
}
