use std::collections::BTreeSet;
use std::net::IpAddr;

use crudline::{Error, Status, resource};
use serde_json::json;

use super::{Change, Planner};
use crate::{Attributes, BoxError, Schema};

#[derive(Schema)]
#[terraform(version = 1, upgrade = upgrade)]
struct DiskSpec {
    #[terraform(replace)]
    name: String,
    #[terraform(default = 10)]
    size: u8,
    zone: Option<String>,
    address: Option<IpAddr>,
    #[terraform(block)]
    mount: BTreeSet<MountSpec>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Schema)]
struct MountSpec {
    path: String,
}

#[derive(Clone, Schema)]
struct Disk {
    name: String,
    size: u8,
    zone: String,
    address: Option<IpAddr>,
    mount: Vec<Mount>,
    #[terraform(stable)]
    url: String,
    revision: u32,
}

#[derive(Clone, Schema)]
struct Mount {
    path: String,
    device: String,
}

fn upgrade(_: u32, state: &mut Attributes) -> Result<(), BoxError> {
    let size = state.remove("capacity").ok_or("it has no capacity")?;
    state.insert("size".to_owned(), size);
    Ok(())
}

struct Disks;

#[resource(timeouts(create = "1m", update = "1m"), retain)]
impl Disks {
    async fn create(&self, _: &DiskSpec) -> Result<u64, Error> {
        unreachable!()
    }

    async fn read(&self, _: &u64) -> Result<Status<Disk>, Error> {
        unreachable!()
    }

    async fn update(&self, _: &u64, _: &DiskSpec) -> Result<(), Error> {
        unreachable!()
    }

    fn settled(_: &DiskSpec, _: &Disk) -> bool {
        unreachable!()
    }
}

struct FixedDisks;

#[resource(timeouts(create = "1m"), retain)]
impl FixedDisks {
    async fn create(&self, _: &DiskSpec) -> Result<u64, Error> {
        unreachable!()
    }

    async fn read(&self, _: &u64) -> Result<Status<Disk>, Error> {
        unreachable!()
    }
}

fn shown() -> Disk {
    Disk {
        name: "data".into(),
        size: 10,
        zone: "a".into(),
        address: "::1".parse().ok(),
        mount: vec![Mount {
            path: "/a".into(),
            device: "sda".into(),
        }],
        url: "disk://data".into(),
        revision: 1,
    }
}

/// The configuration of [`shown`], with these changes.
fn config(changes: serde_json::Value) -> serde_json::Value {
    let mut config = json!({ "name": "data", "address": "::1", "mount": [{ "path": "/a" }] });
    for (name, value) in changes.as_object().unwrap() {
        config[name] = value.clone();
    }
    config
}

#[test]
fn each_kind_of_change_names_only_its_arguments() {
    let disk = Planner::<Disks>::created(config(json!({})), shown()).unwrap();
    for (changes, expected) in [
        (json!({}), Change::Nothing),
        (json!({ "size": 10, "zone": "a" }), Change::Nothing),
        (json!({ "size": 20 }), Change::Update(vec!["size"])),
        (
            json!({ "zone": "b", "mount": [] }),
            Change::Update(vec!["mount", "zone"]),
        ),
        (
            json!({ "address": "0::1" }),
            Change::StateOnly(vec!["address"]),
        ),
        (
            json!({ "timeouts": { "update": "1h" } }),
            Change::StateOnly(vec!["timeouts"]),
        ),
        (
            json!({ "name": "logs", "size": 20 }),
            Change::Replace(vec!["name"]),
        ),
    ] {
        assert_eq!(disk.plan(config(changes)).unwrap().change, expected);
    }
}

#[test]
fn an_update_knows_stable_attributes_and_a_replacement_does_not() {
    let disk = Planner::<Disks>::created(config(json!({})), shown()).unwrap();
    let unknown = |changes| disk.plan(config(changes)).unwrap().unknown;
    assert_eq!(
        unknown(json!({ "size": 20 })),
        ["mount", "revision", "zone"]
    );
    assert_eq!(
        unknown(json!({ "name": "logs" })),
        ["mount", "revision", "url", "zone"]
    );
}

#[test]
fn an_argument_that_is_left_to_the_api_again_is_an_update() {
    let disk = Planner::<Disks>::created(config(json!({ "zone": "a" })), shown()).unwrap();
    let plan = disk.plan(config(json!({}))).unwrap();
    assert_eq!(plan.change, Change::Update(vec!["zone"]));
}

#[test]
fn without_an_update_handler_any_change_replaces() {
    let disk = Planner::<FixedDisks>::created(config(json!({})), shown()).unwrap();
    let plan = disk.plan(config(json!({ "size": 20 }))).unwrap();
    assert_eq!(plan.change, Change::Replace(vec!["size"]));
}

#[tokio::test(start_paused = true)]
async fn a_spec_serves_as_configuration_also_in_an_async_test() {
    let spec = DiskSpec {
        name: "data".into(),
        size: 1,
        zone: None,
        address: None,
        mount: BTreeSet::new(),
    };
    let plan = Planner::<Disks>::empty().plan(&spec).unwrap();
    assert_eq!(plan.change, Change::Create);
}

#[test]
fn a_known_spelling_is_no_change_and_drift_is() {
    let config = || config(json!({ "name": "Data" }));
    let disk = Planner::<Disks>::created(config(), shown()).unwrap();
    let same = disk.refreshed(shown()).unwrap();
    assert_eq!(same.plan(config()).unwrap().change, Change::Nothing);

    let drifted = disk.refreshed(Disk { size: 5, ..shown() }).unwrap();
    assert_eq!(
        drifted.plan(config()).unwrap().change,
        Change::Update(vec!["size"])
    );
}

#[test]
fn old_state_is_upgraded_or_refused() {
    let old = json!({ "name": "data", "capacity": 10, "zone": "a" });
    let disk = Planner::<Disks>::stored(0, old).unwrap();
    assert_eq!(disk.attributes()["size"], 10);
    let change = |size| {
        disk.plan(json!({ "name": "data", "size": size }))
            .unwrap()
            .change
    };
    assert_eq!(change(10), Change::Nothing);
    assert_eq!(change(20), Change::Update(vec!["size"]));

    let error = Planner::<Disks>::stored(0, json!({})).unwrap_err();
    assert!(error.to_string().ends_with("it has no capacity"), "{error}");
}

#[test]
fn a_bad_configuration_gets_the_error_that_names_its_argument() {
    for (changes, expected) in [
        (
            json!({ "size": 256 }),
            "Invalid value for size: It must be a whole number from 0 to 255.",
        ),
        (
            json!({ "name": null }),
            "Invalid value for name: It is required, and must not be null.",
        ),
        (
            json!({ "size": [] }),
            "Invalid value for size: It has the wrong type.",
        ),
        (
            json!({ "sise": 1 }),
            r#"Unsupported argument: "sise" can't be set in the whole object."#,
        ),
        (
            json!({ "mount": [{ "path": "/a", "device": "sdb" }] }),
            r#"Unsupported argument: "device" can't be set in mount[0]."#,
        ),
    ] {
        let error = Planner::<Disks>::empty().plan(config(changes)).unwrap_err();
        assert_eq!(error.to_string(), expected);
    }
}

#[derive(Clone, Schema)]
struct Vault {
    #[terraform(replace_if = |old, new| new < old)]
    size: u32,
    #[terraform(write_only(version = password_version))]
    password: Option<String>,
    password_version: Option<u32>,
    #[terraform(deprecated = "Use size.")]
    tier: Option<String>,
}

struct Vaults;

#[resource(timeouts(create = "1m", update = "1m"), retain, settled = crate::settled)]
impl Vaults {
    async fn create(&self, _: &Vault) -> Result<u64, Error> {
        unreachable!()
    }

    async fn read(&self, _: &u64) -> Result<Status<Vault>, Error> {
        unreachable!()
    }

    async fn update(&self, _: &u64, _: &Vault) -> Result<(), Error> {
        unreachable!()
    }
}

#[test]
fn conditional_replacement_write_only_arguments_and_deprecations_are_planned() {
    let vault = |size, password: &str, version| Vault {
        size,
        password: Some(password.to_owned()),
        password_version: Some(version),
        tier: None,
    };
    let first = vault(5, "first-secret", 1);
    let planner = Planner::<Vaults>::created(&first, first.clone()).unwrap();
    assert!(planner.attributes()["password"].is_null());
    for (spec, expected) in [
        (vault(6, "first-secret", 1), Change::Update(vec!["size"])),
        (vault(4, "first-secret", 1), Change::Replace(vec!["size"])),
        (vault(5, "second-secret", 1), Change::Nothing),
        (
            vault(5, "second-secret", 2),
            Change::Update(vec!["password_version"]),
        ),
    ] {
        assert_eq!(planner.plan(&spec).unwrap().change, expected);
    }

    let plan = planner.plan(json!({ "size": 4, "tier": "gold" })).unwrap();
    assert_eq!(plan.warnings.len(), 1, "{plan:?}");
    assert!(plan.warnings[0].contains("Use size."), "{plan:?}");
}
