//! A resource with every kind of attribute.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::net::IpAddr;

use crudline::{Error, Status, resource};
use crudline_terraform::{Attribute, Schema};
use serde::{Deserialize, Serialize};

use crate::folder::Folder;

/// One of everything.
#[derive(Clone, Schema, Serialize)]
pub struct ThingSpec {
    /// Also the ID.
    #[terraform(replace)]
    name: String,
    on: Option<bool>,
    port: Option<Port>,
    big: Option<u128>,
    ratio: Option<f64>,
    address: Option<IpAddr>,
    #[terraform(rename = "type", default = Tier::Standard)]
    tier: Tier,
    zone: Option<String>,
    list: Option<Vec<i32>>,
    tags: Option<HashSet<String>>,
    labels: Option<HashMap<String, Option<String>>>,
    grid: Option<Vec<Vec<Point>>>,
    origin: Option<Point>,
    points: Option<BTreeSet<Point>>,
    places: Option<BTreeMap<String, Point>>,
    mounts: Option<Vec<MountSpec>>,
    #[terraform(block)]
    rule: BTreeSet<RuleSpec>,
    #[terraform(block)]
    stop: Vec<Point>,
    #[terraform(block)]
    pin: BTreeMap<String, Point>,
    #[terraform(block)]
    login: Option<LoginSpec>,
}

#[derive(Clone, Schema, Deserialize)]
pub struct Thing {
    id: String,
    name: String,
    on: Option<bool>,
    port: Option<Port>,
    big: Option<u128>,
    ratio: Option<f64>,
    address: Option<IpAddr>,
    #[terraform(rename = "type")]
    tier: Tier,
    zone: String,
    list: Vec<i32>,
    tags: Vec<String>,
    labels: HashMap<String, Option<String>>,
    grid: Option<Vec<Vec<Point>>>,
    origin: Option<Point>,
    points: Option<Vec<Point>>,
    places: Option<BTreeMap<String, Point>>,
    mounts: Option<Vec<Mount>>,
    rule: Vec<Rule>,
    stop: Vec<Point>,
    pin: BTreeMap<String, Point>,
    login: Option<Login>,
    #[terraform(stable)]
    url: String,
    revision: u32,
    corners: Vec<Point>,
}

#[derive(Clone, Attribute, Serialize, Deserialize)]
struct Port(u16);

#[derive(Clone, Attribute, Serialize, Deserialize)]
enum Tier {
    Standard,
    HighIOPS,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Schema, Serialize, Deserialize)]
struct Point {
    x: i8,
    y: Option<i8>,
}

#[derive(Clone, Schema, Serialize)]
struct MountSpec {
    path: String,
    #[terraform(default = "rw")]
    mode: String,
}

#[derive(Clone, Schema, Deserialize)]
struct Mount {
    path: String,
    mode: String,
    #[terraform(stable)]
    device: String,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Schema, Serialize)]
struct RuleSpec {
    port: u16,
    #[serde(skip)]
    note: Option<String>,
    #[terraform(default = "tcp")]
    protocol: String,
}

#[derive(Clone, Schema, Deserialize)]
struct Rule {
    port: u16,
    protocol: String,
    handle: String,
}

#[derive(Clone, Schema, Serialize)]
struct LoginSpec {
    #[terraform(replace)]
    user: String,
    #[serde(skip)]
    #[terraform(sensitive)]
    password: Option<String>,
}

#[derive(Clone, Schema, Deserialize)]
struct Login {
    user: String,
}

pub struct Things(pub Folder);

#[resource(
    timeouts(create = "1m", update = "1m", delete = "1m"),
    consistency = "1ms",
    settled = crudline_terraform::settled
)]
impl Things {
    async fn create(&self, spec: &ThingSpec) -> Result<String, Error> {
        self.0.log("create")?;
        self.write(spec, 1)?;
        Ok(spec.name.clone())
    }

    async fn read(&self, id: &str) -> Result<Status<Thing>, Error> {
        self.0.get(id)
    }

    async fn update(&self, id: &str, spec: &ThingSpec) -> Result<(), Error> {
        self.0.log("update")?;
        match self.0.get::<Thing>(id)? {
            Status::Ready(thing) => self.write(spec, thing.revision + 1),
            _ => Err(Error::not_found("no such thing")),
        }
    }

    async fn delete(&self, id: &str) -> Result<(), Error> {
        self.0.log("delete")?;
        self.0.remove(id)
    }

    /// Stores a spec as an API would: with blanks filled in, sets reordered, and fields of its own.
    fn write(&self, spec: &ThingSpec, revision: u32) -> Result<(), Error> {
        use serde_json::json;

        let mut thing = serde_json::to_value(spec).map_err(Error::fatal)?;
        for (name, blank) in [
            ("zone", json!("chosen")),
            ("list", json!([])),
            ("tags", json!([])),
            ("labels", json!({})),
        ] {
            if thing[name].is_null() {
                thing[name] = blank;
            }
        }
        for mount in thing["mounts"].as_array_mut().into_iter().flatten() {
            mount["device"] = json!(format!(
                "dev:{}",
                mount["path"].as_str().unwrap_or_default()
            ));
        }
        if let Some(rules) = thing["rule"].as_array_mut() {
            rules.reverse();
            for rule in rules {
                rule["handle"] = json!(format!("{}@{revision}", rule["port"]));
            }
        }
        thing["id"] = json!(spec.name);
        thing["url"] = json!(format!("lab://{}", spec.name));
        thing["revision"] = json!(revision);
        thing["corners"] = json!([{ "x": revision }]);
        self.0.put(&spec.name, &thing)
    }
}
