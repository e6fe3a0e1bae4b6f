//! `postgresql_role`, with the Go provider's arguments, defaults and ID.

use std::collections::BTreeSet;

use crudline::{Cx, Done, Error, Status, resource};
use crudline_terraform::Schema;
use jiff::Timestamp;
use jiff::civil::DateTime;
use postgres_protocol::escape::{escape_identifier, escape_literal};
use postgres_protocol::password::scram_sha_256;
use terraform_provider_pg::name::Name;
use terraform_provider_pg::server::Server;

const NEVER: &str = "infinity";

/// A role.
#[derive(Clone, Schema)]
pub struct RoleSpec {
    /// The role's name. Changing it renames the role.
    name: Name,
    /// The role's password, or its hash.
    #[terraform(sensitive, conflicts_with(password_wo, password_wo_version))]
    password: Option<String>,
    /// A password that is never stored.
    #[terraform(sensitive, write_only(version = password_wo_version))]
    password_wo: Option<String>,
    /// Any text.
    password_wo_version: Option<String>,
    /// Has no effect: the server always stores a hash.
    #[terraform(default = true)]
    encrypted_password: bool,
    #[terraform(deprecated = "It has no effect. Remove it.")]
    encrypted: Option<String>,
    /// When the password expires, such as `2030-01-01` or `2030-01-01T12:00:00Z`.
    #[terraform(default = "infinity", same = same_time)]
    valid_until: String,
    /// How many connections the role may have at once, or -1 for any number.
    #[terraform(default = -1, range = -1..)]
    connection_limit: i32,
    /// Whether the role passes every check of permissions.
    #[terraform(default)]
    superuser: bool,
    /// Whether the role may create databases.
    #[terraform(default)]
    create_database: bool,
    /// Whether the role may create roles.
    #[terraform(default)]
    create_role: bool,
    /// Whether the role has the privileges of its `roles`.
    #[terraform(default = true)]
    inherit: bool,
    /// Whether the role may sign in.
    #[terraform(default)]
    login: bool,
    /// Whether the role may stream changes.
    #[terraform(default)]
    replication: bool,
    /// Whether the role ignores policies on rows.
    #[terraform(default)]
    bypass_row_level_security: bool,
    /// The roles of which this one is a member.
    roles: Option<BTreeSet<String>>,
    /// The schemas in which its sessions look for a name.
    search_path: Option<Vec<String>>,
    /// The milliseconds that a statement may take.
    statement_timeout: Option<u32>,
    /// The milliseconds for which a transaction may be idle.
    idle_in_transaction_session_timeout: Option<u32>,
    /// The role that its sessions act as.
    assume_role: Option<String>,
    /// Whether a destroy leaves the role in place.
    #[terraform(default)]
    skip_drop_role: bool,
    /// Whether a destroy leaves alone what the role owns, and its privileges.
    #[terraform(default)]
    skip_reassign_owned: bool,
}

/// What the catalog shows of a role.
#[derive(Clone, PartialEq, Schema)]
pub struct Role {
    name: Name,
    valid_until: String,
    connection_limit: i32,
    superuser: bool,
    create_database: bool,
    create_role: bool,
    inherit: bool,
    login: bool,
    replication: bool,
    bypass_row_level_security: bool,
    roles: BTreeSet<String>,
    search_path: Vec<String>,
    statement_timeout: Option<u32>,
    idle_in_transaction_session_timeout: Option<u32>,
    assume_role: Option<String>,
}

pub struct Roles(pub Server);

#[resource(timeouts(default = "5m"))]
impl Roles {
    fn id(spec: &RoleSpec) -> Name {
        spec.name.clone()
    }

    async fn create(&self, spec: &RoleSpec) -> Result<Name, Error> {
        let role = spec.name.quoted();
        let password = spec.new_password().map(password_clause).unwrap_or_default();
        let mut statements = vec![format!("CREATE ROLE {role} {} {password}", spec.options())];
        statements.extend(spec.memberships(&BTreeSet::new()));
        statements.extend(spec.settings(|_| true));
        (self.0.connect().await?.execute(&statements.join(";"))).await?;
        Ok(Self::id(spec))
    }

    async fn read(&self, name: &Name) -> Result<Status<Role>, Error> {
        let query = "SELECT *, coalesce(rolvaliduntil, 'infinity')::text AS valid_until,
                ARRAY(SELECT pg_catalog.pg_get_userbyid(roleid)::text
                      FROM pg_catalog.pg_auth_members WHERE member = role.oid) AS roles
            FROM pg_catalog.pg_roles AS role WHERE rolname = $1";
        let Some(row) = self.0.connect().await?.row(query, &[name]).await? else {
            return Ok(Status::Gone);
        };
        let settings: Option<Vec<&str>> = row.get("rolconfig");
        let setting = |name: &str| {
            let mut settings = settings.iter().flatten();
            settings.find_map(|setting| setting.strip_prefix(name)?.strip_prefix('='))
        };
        let milliseconds = |name| {
            let parsed = setting(name).map(str::parse).transpose();
            parsed.map_err(|_| Error::fatal(format!("the role's {name} is not in milliseconds")))
        };
        Ok(Status::Ready(Role {
            name: name.clone(),
            valid_until: row.get("valid_until"),
            connection_limit: row.get("rolconnlimit"),
            superuser: row.get("rolsuper"),
            create_database: row.get("rolcreatedb"),
            create_role: row.get("rolcreaterole"),
            inherit: row.get("rolinherit"),
            login: row.get("rolcanlogin"),
            replication: row.get("rolreplication"),
            bypass_row_level_security: row.get("rolbypassrls"),
            roles: row.get::<_, Vec<String>>("roles").into_iter().collect(),
            search_path: setting("search_path").map(schemas).unwrap_or_default(),
            statement_timeout: milliseconds("statement_timeout")?,
            idle_in_transaction_session_timeout: milliseconds(
                "idle_in_transaction_session_timeout",
            )?,
            assume_role: setting("role").map(str::to_owned),
        }))
    }

    // No read shows the password, so without `Done` a change to it would be watched for late effects.
    async fn update(
        &self,
        name: &Name,
        spec: &RoleSpec,
        cx: &Cx<Role>,
    ) -> Result<Done<Role>, Error> {
        let (before, role) = (self.current(name).await?, spec.name.quoted());
        let renames = *name != spec.name;
        let mut statements = Vec::new();
        if renames {
            statements.push(format!("ALTER ROLE {} RENAME TO {role}", name.quoted()));
        }
        // A rename clears a password that is hashed with MD5.
        let password = match spec.new_password() {
            Some(password) if renames || spec.password_wo.is_some() => password_clause(password),
            password if cx.changes("password") => password_clause(password.unwrap_or("NULL")),
            _ => String::new(),
        };
        statements.push(format!("ALTER ROLE {role} {} {password}", spec.options()));
        statements.extend(spec.memberships(&before.roles));
        statements.extend(spec.settings(|argument| cx.changes(argument)));
        (self.0.connect().await?.execute(&statements.join(";"))).await?;
        self.current(&spec.name).await.map(Done)
    }

    // With `skip_drop_role` the role never reads as gone, hence `Done`.
    async fn delete(&self, name: &Name, spec: &RoleSpec) -> Result<Done, Error> {
        let (role, mut statements) = (name.quoted(), String::new());
        if !spec.skip_reassign_owned {
            statements +=
                &format!("REASSIGN OWNED BY {role} TO CURRENT_USER; DROP OWNED BY {role};");
        }
        if !spec.skip_drop_role {
            statements += &format!("DROP ROLE {role}");
        }
        self.0.connect().await?.execute(&statements).await?;
        Ok(Done(()))
    }

    async fn current(&self, name: &Name) -> Result<Role, Error> {
        match self.read(name).await? {
            Status::Ready(role) => Ok(role),
            _ => Err(Error::not_found("the role was dropped")),
        }
    }
}

impl RoleSpec {
    fn new_password(&self) -> Option<&str> {
        let password = self.password_wo.as_deref().or(self.password.as_deref());
        password.filter(|password| !password.is_empty())
    }

    fn options(&self) -> String {
        let flags = [
            ("SUPERUSER", self.superuser),
            ("CREATEDB", self.create_database),
            ("CREATEROLE", self.create_role),
            ("INHERIT", self.inherit),
            ("LOGIN", self.login),
            ("REPLICATION", self.replication),
            ("BYPASSRLS", self.bypass_row_level_security),
        ];
        let flags = flags.map(|(flag, is_on)| format!("{}{flag}", if is_on { "" } else { "NO" }));
        format!(
            "{} CONNECTION LIMIT {} VALID UNTIL {}",
            flags.join(" "),
            self.connection_limit,
            escape_literal(expiry(&self.valid_until)),
        )
    }

    /// The statements that lead from these memberships to the wanted ones.
    fn memberships(&self, current: &BTreeSet<String>) -> Vec<String> {
        let (role, wanted) = (self.name.quoted(), self.roles.clone().unwrap_or_default());
        let revokes = (current.difference(&wanted))
            .map(|group| format!("REVOKE {} FROM {role}", escape_identifier(group)));
        let grants = (wanted.difference(current))
            .map(|group| format!("GRANT {} TO {role}", escape_identifier(group)));
        revokes.chain(grants).collect()
    }

    /// The statements for the arguments that are `due`, of those that are settings of its sessions.
    fn settings(&self, due: impl Fn(&str) -> bool) -> Vec<String> {
        let limit = |limit: Option<u32>| limit.filter(|it| *it > 0).map(|it| it.to_string());
        let path = self.search_path.iter().flatten();
        let path = Vec::from_iter(path.map(|schema| escape_identifier(schema))).join(", ");
        let assumed = self.assume_role.as_deref().filter(|role| !role.is_empty());
        let idle = "idle_in_transaction_session_timeout";
        let settings = [
            (
                "search_path",
                "search_path",
                Some(path).filter(|it| !it.is_empty()),
            ),
            (
                "statement_timeout",
                "statement_timeout",
                limit(self.statement_timeout),
            ),
            (idle, idle, limit(self.idle_in_transaction_session_timeout)),
            ("assume_role", "role", assumed.map(escape_identifier)),
        ];
        let role = self.name.quoted();
        (settings.into_iter().filter(|(argument, ..)| due(argument)))
            .map(|(_, setting, value)| match value {
                Some(value) => format!("ALTER ROLE {role} SET {setting} TO {value}"),
                None => format!("ALTER ROLE {role} RESET {setting}"),
            })
            .collect()
    }
}

/// The password is hashed here, since the server may log the statement.
fn password_clause(password: &str) -> String {
    let is_md5 = password.len() == 35 && password.starts_with("md5");
    let hash = match password {
        _ if password.eq_ignore_ascii_case("NULL") => return "PASSWORD NULL".to_owned(),
        _ if is_md5 || password.starts_with("SCRAM-SHA-256$") => password.to_owned(),
        _ => scram_sha_256(password.as_bytes()),
    };
    format!("PASSWORD {}", escape_literal(&hash))
}

/// The server quotes the names in a search path that need it. As in the Go provider, none may hold `, `.
fn schemas(search_path: &str) -> Vec<String> {
    let unquote = |name: &str| {
        let inner = name.strip_prefix('"').and_then(|it| it.strip_suffix('"'));
        inner.map_or(name.to_owned(), |inner| inner.replace("\"\"", "\""))
    };
    search_path.split(", ").map(unquote).collect()
}

fn expiry(valid_until: &str) -> &str {
    let is_never = ["", "NULL", NEVER].map(|word| valid_until.eq_ignore_ascii_case(word));
    if is_never.contains(&true) {
        NEVER
    } else {
        valid_until
    }
}

/// The server shows a time in its own zone, which is also what one without an offset means.
fn same_time(wanted: &str, seen: &str) -> bool {
    match (wanted.parse::<Timestamp>(), wanted.parse::<DateTime>()) {
        (Ok(instant), _) => seen.parse().is_ok_and(|seen: Timestamp| seen == instant),
        (_, Ok(local)) => seen.parse().is_ok_and(|seen: DateTime| seen == local),
        _ => expiry(wanted) == seen,
    }
}
