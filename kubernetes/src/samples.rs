//! What the unit tests share.

use std::collections::{BTreeMap, BTreeSet};

use crudline::{Error, Status, resource};
use serde_json::{Value as Json, json};

use crate::catalog::{Catalog, Name};
use crate::stored::{self, Entry, PublicRecord};
use crate::{Attribute, Operator, Schema};

pub const KEY: &str = "0b9f6c1e-5d0a-4c57-9a55-3f1d2e7c8b40";

#[derive(Clone, Attribute)]
pub enum Tier {
    Standard,
    HighMemory,
}

/// A managed database.
#[derive(Schema)]
pub struct DatabaseSpec {
    /// Unique within the account.
    #[schema(replace, length = 1..=63, pattern = "^[a-z]+$")]
    name: String,
    #[schema(default = 10, range = 10..1000)]
    disk_gb: u16,
    tier: Option<Tier>,
    #[schema(replace)]
    namespace: Option<String>,
    zones: Option<BTreeSet<String>>,
    labels: Option<BTreeMap<String, String>>,
    #[schema(sensitive, conflicts_with = users)]
    admin_password: Option<String>,
    users: Option<Vec<User>>,
}

#[derive(Clone, Schema)]
pub struct User {
    login_name: String,
    #[schema(sensitive)]
    pin: Option<u32>,
}

#[derive(Clone, Schema)]
pub struct Database {
    name: String,
    state: String,
    admin_password: Option<String>,
    users: Option<Vec<User>>,
    tls: Option<Tls>,
}

#[derive(Clone, Schema)]
pub struct Tls {
    ca_cert: String,
    #[schema(sensitive, stable)]
    private_key: Option<String>,
}

pub struct Databases;

#[resource(timeouts(create = "5m", update = "5m", delete = "5m"))]
impl Databases {
    async fn create(&self, _: &DatabaseSpec) -> Result<String, Error> {
        Err(Error::fatal("only described"))
    }

    async fn read(&self, _: &str) -> Result<Status<Database>, Error> {
        Ok(Status::Gone)
    }

    async fn update(&self, _: &str, _: &DatabaseSpec) -> Result<(), Error> {
        Err(Error::fatal("only described"))
    }

    fn settled(_: &DatabaseSpec, _: &Database) -> bool {
        true
    }

    async fn delete(&self, _: &str) -> Result<(), Error> {
        Err(Error::fatal("only described"))
    }
}

#[derive(Clone, Schema)]
pub struct Note {
    text: String,
}

pub struct Notes;

#[resource(timeouts(create = "5m"), retain)]
impl Notes {
    async fn create(&self, _: &Note) -> Result<String, Error> {
        Err(Error::fatal("only described"))
    }

    async fn read(&self, _: &str) -> Result<Status<Note>, Error> {
        Ok(Status::Gone)
    }
}

#[derive(Schema)]
struct Config {
    #[schema(sensitive, env = "ACME_TOKEN")]
    token: String,
}

pub fn operator() -> Operator<()> {
    Operator::new("acme.example.com", async |_: Config| Ok(()))
        .manage("Database", |()| Databases)
        .manage("Note", |()| Notes)
}

pub fn catalog() -> Catalog {
    operator().assemble().unwrap().catalog
}

pub fn name(name: &str) -> Name {
    Name {
        namespace: "shop".into(),
        name: name.into(),
    }
}

fn record(id: Option<&str>, condition: Json, creation: Json) -> PublicRecord {
    let is_creating = !creation.is_null();
    let progress = json!({
        "version": 2,
        "key": KEY,
        "created_unix_ms": id.map(|_| 2000),
        "sighted": !is_creating,
        "creating": is_creating,
        "creation": creation,
        "began_unix_ms": is_creating.then_some(1000),
    });
    serde_json::from_value(
        json!({ "version": 2, "id": id, "condition": condition, "progress": progress }),
    )
    .unwrap()
}

/// A create under way. With no ID, it is in doubt.
pub fn creating(id: Option<&str>) -> PublicRecord {
    let in_doubt = json!({ "in_doubt": { "first_sent_unix_ms": 1000, "ended_unix_ms": 3000 } });
    record(
        id,
        Json::Null,
        if id.is_some() {
            json!("accepted")
        } else {
            in_doubt
        },
    )
}

pub fn ready(id: &str) -> PublicRecord {
    record(Some(id), json!("ready"), Json::Null)
}

pub fn edited(record: &PublicRecord, pointer: &str, value: Json) -> PublicRecord {
    let mut json = json!(record);
    // A field that is unset is left out of the JSON.
    let (parent, field) = pointer.rsplit_once('/').unwrap();
    json.pointer_mut(parent).unwrap()[field] = value;
    serde_json::from_value(json).unwrap()
}

pub fn entry(record: &PublicRecord) -> Entry {
    Entry {
        record: stored::text(record),
        ..Entry::default()
    }
}
