//! Plans for a struct that is both spec and state.

use crudline::{Error, Status, resource};
use serde_json::{Value as Json, json};

use super::{Change, Planner};
use crate::Schema;

#[derive(Clone, Default, Schema)]
#[schema(id = "{zone}/{id}")]
struct Disk {
    zone: String,
    #[schema(create_only)]
    image: Option<String>,
    #[schema(create_only, replace)]
    key: Option<String>,
    #[schema(never_sent, deletion_protection, default)]
    protected: bool,
    #[schema(result)]
    id: u64,
    #[schema(result)]
    used: u32,
}

/// With no `update`, any other argument's change would replace a disk.
struct Disks;

#[resource(retain)]
impl Disks {
    async fn create(&self, _: &Disk) -> Result<DiskId, Error> {
        unreachable!()
    }

    async fn read(&self, _: &DiskId) -> Result<Status<Disk>, Error> {
        unreachable!()
    }
}

fn created(config: Json) -> Planner<Disks> {
    let (zone, id, used) = ("a".to_owned(), 7, 3);
    Planner::created(
        config,
        Disk {
            zone,
            id,
            used,
            ..Disk::default()
        },
    )
    .unwrap()
}

#[test]
fn a_result_is_computed_and_what_no_read_shows_keeps_its_value() {
    let config = json!({ "zone": "a", "image": "debian" });
    assert_eq!(
        Planner::<Disks>::empty()
            .plan(config.clone())
            .unwrap()
            .unknown,
        ["used"]
    );
    let disk = created(config.clone());
    assert_eq!(disk.attributes()["used"], 3);
    assert_eq!(disk.plan(config).unwrap().change, Change::Nothing);
}

#[test]
fn what_only_a_create_or_nobody_hears_of_changes_with_no_call() {
    let disk = created(json!({ "zone": "a", "image": "debian" }));
    let plan = disk
        .plan(json!({ "zone": "a", "protected": true }))
        .unwrap();
    assert_eq!(plan.change, Change::StateOnly(vec!["image", "protected"]));
    assert_eq!(plan.unknown, [""; 0]);
    let plan = disk.plan(json!({ "zone": "a", "key": "k" })).unwrap();
    assert_eq!(plan.change, Change::Replace(vec!["key"]));
}

#[test]
fn protection_is_lifted_by_an_apply_of_its_own() {
    let disk = created(json!({ "zone": "a", "protected": true }));
    for protected in [true, false] {
        let error = disk
            .plan(json!({ "zone": "b", "protected": protected }))
            .unwrap_err();
        assert!(
            error.to_string().contains("first apply protected = false"),
            "{error}"
        );
    }
    let lifted = disk.plan(json!({ "zone": "a" })).unwrap();
    assert_eq!(lifted.change, Change::StateOnly(vec!["protected"]));
}
