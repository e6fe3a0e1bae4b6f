//! Each resource with each fault at each call. These need a server, and no CLI.

use std::time::Duration;

use crudline::Resource;
use crudline_test::{Check, Report};
use terraform_provider_pg::database::{DatabaseSpec, Databases};
use terraform_provider_pg::enums::{EnumSpec, Enums};
use terraform_provider_pg::grant::{GrantSpec, Grants, Privilege};
use terraform_provider_pg::index::{IndexSpec, Indexes};
use terraform_provider_pg::name::Name;
use terraform_provider_pg::role::{RoleSpec, Roles};
use terraform_provider_pg::server::{Pools, Server as Address};
use terraform_provider_pg::tls::Tls;
use tokio_postgres::NoTls;

use crate::harness::server::{HOST, Server, USER};

pub fn name(text: &str) -> Name {
    text.parse().unwrap()
}

pub fn address(server: &Server) -> Address {
    Address {
        host: HOST.to_owned(),
        port: server.port,
        user: name(USER),
        password: Some(server.password.clone()),
        home: name("postgres"),
        tls: Tls::new(None, None).unwrap(),
        pools: Pools::default(),
    }
}

/// Runs the check with this query as its census, and asserts that it leaves the server as it was.
async fn run<R: Resource>(server: &Server, check: Check<'_, R>, census: &str) -> Report {
    let mut config = tokio_postgres::Config::new();
    config.host(HOST).port(server.port).dbname("postgres");
    config.user(USER).password(&server.password);
    let (client, connection) = config.connect(NoTls).await.unwrap();
    tokio::spawn(connection);
    let query = client.prepare(census).await.unwrap();
    let ids = async move || -> Vec<String> {
        let rows = client.query(&query, &[]).await.unwrap();
        rows.iter().map(|row| row.get(0)).collect()
    };

    let before = server.sql("postgres", census);
    let check = check.census(ids).settings(|settings| {
        // With no lag declared, a lost write gets 30s to land. Here it has landed already, or never will.
        settings
            .with_consistency(Duration::from_millis(1))
            .with_poll_max(Duration::from_millis(1))
            .with_backoff_max(Duration::from_millis(1))
    });
    let report = check.run().await.unwrap();

    assert_eq!(server.sql("postgres", census), before);
    report
}

#[tokio::test]
#[ignore = "needs PostgreSQL on PATH"]
async fn roles_recover_from_every_fault() {
    let spec = |text, login| RoleSpec {
        name: name(text),
        login,
        connection_limit: -1,
        password_wo: None,
        password_wo_version: None,
    };
    let server = Server::new();
    let check = Check::new(Roles(address(&server)))
        .specs([spec("reader", false), spec("Writer", true)])
        .strangers([spec("guest", false)]);
    let report = run(&server, check, "SELECT rolname FROM pg_roles").await;
    assert_eq!(report.notes(), [""; 0]);
}

#[tokio::test]
#[ignore = "needs PostgreSQL on PATH"]
async fn databases_recover_from_every_fault_at_a_write() {
    let spec = |text, owner: Option<&str>| DatabaseSpec {
        name: name(text),
        owner: owner.map(name),
        force: false,
    };
    let server = Server::new();
    server.sql("postgres", "CREATE ROLE clerk");
    let check = Check::new(Databases(address(&server)))
        .specs([spec("shop", None), spec("store", Some("clerk"))])
        .strangers([spec("blog", None)])
        // Each is a copy of the template. This is enough for the faults at writes, and the claims.
        .max_objects(40);
    let report = run(&server, check, "SELECT datname FROM pg_database").await;
    assert!(report.cases().iter().any(|case| case == "claims/delete"));
    assert!(
        matches!(report.notes(), [note] if note.contains("the limit on objects")),
        "{report}"
    );
}

#[tokio::test]
#[ignore = "needs PostgreSQL on PATH"]
async fn grants_recover_from_every_fault() {
    let spec = |role, privileges: &[Privilege]| GrantSpec {
        database: name("postgres"),
        schema: name("app"),
        role: name(role),
        privileges: privileges.iter().copied().collect(),
    };
    let server = Server::new();
    server.sql(
        "postgres",
        "CREATE SCHEMA app; CREATE ROLE clerk; CREATE ROLE guest",
    );
    let check = Check::new(Grants(address(&server)))
        .specs([
            spec("clerk", &[Privilege::Usage]),
            spec("clerk", &[Privilege::Create]),
        ])
        .strangers([spec("guest", &[Privilege::Usage])]);
    let census = "
        SELECT DISTINCT 'postgres/app/' || pg_get_userbyid(grantee) FROM pg_namespace, aclexplode(nspacl)
        WHERE nspname = 'app' AND grantee <> nspowner";
    let report = run(&server, check, census).await;
    assert_eq!(report.notes(), [""; 0]);
}

#[tokio::test]
#[ignore = "needs PostgreSQL on PATH"]
async fn indexes_recover_from_every_fault() {
    let spec = |text, unique| IndexSpec {
        database: name("postgres"),
        schema: Name::public(),
        table: name("orders"),
        name: name(text),
        columns: vec![name("number")],
        unique,
    };
    let server = Server::new();
    server.sql("postgres", "CREATE TABLE orders (number int)");
    let check = Check::new(Indexes(address(&server)))
        .specs([spec("by_number", false), spec("by_number", true)])
        .strangers([spec("other", false)]);
    let census =
        "SELECT 'postgres/public/' || indexname FROM pg_indexes WHERE tablename = 'orders'";
    let report = run(&server, check, census).await;
    // Its `uid` is its table's.
    assert!(
        matches!(report.notes(), [note] if note.contains("a later one with the same ID")),
        "{report}"
    );
}

#[tokio::test]
#[ignore = "needs PostgreSQL on PATH"]
async fn enums_recover_from_every_fault() {
    let spec = |text, labels: &[&str]| EnumSpec {
        database: name("postgres"),
        schema: Name::public(),
        name: name(text),
        labels: labels.iter().map(|label| label.to_string()).collect(),
    };
    let server = Server::new();
    let check = Check::new(Enums(address(&server)))
        .specs([
            spec("size", &["small"]),
            spec("fit", &["tiny", "small", "large"]),
        ])
        .strangers([spec("colour", &["red"])]);
    let census = "SELECT 'postgres/public/' || typname FROM pg_type WHERE typtype = 'e'";
    let report = run(&server, check, census).await;
    assert_eq!(report.notes(), [""; 0]);
}
