//! Compares state with what the server holds.

use crudline_test::acceptance::State;
use serde_json::{Value, json};

use super::server::Server;

/// The server's own objects have lower OIDs.
const MADE_BY_USERS: &str = "oid >= 16384";

/// Asserts that state holds every role, database, index, enum and grant that users made, with the same
/// values, and nothing else.
#[track_caller]
pub fn assert_matches(state: &State, server: &Server) {
    let roles = server.rows(
        "postgres",
        &format!(
            "SELECT rolname AS name, rolcanlogin AS login, rolconnlimit AS connection_limit, oid::int
             FROM pg_roles WHERE {MADE_BY_USERS}"
        ),
    );
    let databases = server.rows(
        "postgres",
        &format!(
            "SELECT datname AS name, pg_get_userbyid(datdba) AS owner, oid::int
             FROM pg_database WHERE {MADE_BY_USERS}"
        ),
    );
    let names = databases
        .iter()
        .map(|found| found["name"].as_str().unwrap());
    let names: Vec<_> = names.chain(["postgres"]).collect();
    let in_each_database = |query: &str| -> Vec<_> {
        names
            .iter()
            .flat_map(|name| server.rows(name, query))
            .collect()
    };
    let indexes = in_each_database(
        "SELECT current_database() AS database, schemaname AS schema, relname AS table,
             indexrelname AS name, indisunique AS unique, indisvalid AS valid
         FROM pg_stat_user_indexes JOIN pg_index USING (indexrelid)",
    );
    let privileges = in_each_database(&format!(
        "SELECT current_database() AS database, nspname AS schema, rolname AS role,
             privilege_type AS privilege
         FROM pg_namespace, aclexplode(nspacl) JOIN pg_roles ON pg_roles.oid = grantee
         WHERE pg_roles.{MADE_BY_USERS} AND grantee <> nspowner"
    ));
    let enums = in_each_database(
        "SELECT current_database() AS database, typname AS name, oid::int,
             ARRAY(SELECT enumlabel FROM pg_enum WHERE enumtypid = pg_type.oid ORDER BY enumsortorder) AS labels
         FROM pg_type WHERE typtype = 'e'",
    );

    let mut held = Vec::new();
    for address in state.addresses() {
        assert!(!state.is_tainted(address), "{address} is tainted");
        held.extend(expected_rows(address, &state[address]));
    }
    let real = [roles, databases, indexes, privileges, enums].concat();
    assert_eq!(
        sorted(held),
        sorted(real),
        "state (left) and the server (right) differ"
    );
}

fn expected_rows(address: &str, attributes: &Value) -> Vec<Value> {
    let pick = |names: &[&str], mut row: Value| {
        for &name in names {
            row[name] = attributes[name].clone();
        }
        row
    };
    match address.split('.').next().unwrap() {
        "pg_role" => vec![pick(
            &["name", "login", "connection_limit", "oid"],
            json!({}),
        )],
        "pg_database" => vec![pick(&["name", "owner", "oid"], json!({}))],
        "pg_index" => vec![pick(
            &["database", "schema", "table", "name", "unique"],
            json!({ "valid": true }),
        )],
        "pg_enum" => vec![pick(&["database", "name", "labels", "oid"], json!({}))],
        "data" | "ephemeral" => Vec::new(),
        "pg_grant" => (attributes["privileges"].as_array().unwrap().iter())
            .map(|privilege| json!({ "privilege": privilege.as_str().unwrap().to_uppercase() }))
            .map(|row| pick(&["database", "schema", "role"], row))
            .collect(),
        other => panic!("{other} is no type of this provider"),
    }
}

fn sorted(rows: Vec<Value>) -> Vec<String> {
    let text = |mut row: Value| {
        row.sort_all_objects();
        row.to_string()
    };
    let mut rows: Vec<_> = rows.into_iter().map(text).collect();
    rows.sort();
    rows
}
