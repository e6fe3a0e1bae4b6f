//! Nothing is replaced unless its configuration was edited.

use std::convert::identity;

use super::core::{Action, Core, value};
use super::shown::{Bucket, lower_case};
use crate::{Attributes, BoxError, Schema, Value};

#[derive(Clone, Schema)]
pub struct Disk {
    #[terraform(replace_if = |old, new| new < old)]
    size: u32,
    note: Option<String>,
}

/// A disk of 20 that the API has grown to 35.
async fn grown<Spec: Schema + Clone + Send + Sync + 'static>() -> Core {
    let mut core = Core::new::<Spec, Spec>(identity);
    core.apply(&value!({ "size": 20 })).await;
    core.cloud().object.set("size", 35.into());
    core.take_writes();
    core
}

#[tokio::test(start_paused = true)]
async fn a_disk_that_grew_is_kept_and_every_plan_says_so() {
    let mut core = grown::<Disk>().await;
    for config in [
        value!({ "size": 20 }),
        value!({ "size": 20, "note": "edited" }),
    ] {
        core.apply(&config).await;
        core.take_warnings();
        assert_eq!(core.plan(&config).await, Action::Nothing);
        assert!(core.take_warnings()[0].contains("The API shows another size"));
        assert_eq!(*core.state.get("size"), 35.into());
    }
    assert_eq!(core.take_writes(), ["update"]);
    assert_eq!(core.cloud().sent, value!({ "size": 35, "note": "edited" }));

    assert_eq!(core.plan(&value!({ "size": 25 })).await, Action::Replace);
    assert_eq!(core.apply(&value!({ "size": 40 })).await, Action::Update);
    assert_eq!(core.plan(&value!({ "size": 20 })).await, Action::Replace);
}

#[tokio::test(start_paused = true)]
async fn a_configuration_that_caught_up_without_an_apply_is_unedited_too() {
    let mut core = grown::<Disk>().await;
    assert_eq!(core.plan(&value!({ "size": 35 })).await, Action::Nothing);
    assert!(core.warnings.is_empty());
    core.cloud().object.set("size", 50.into());
    assert_eq!(core.plan(&value!({ "size": 35 })).await, Action::Nothing);
}

#[tokio::test]
async fn an_object_with_no_private_state_or_with_gos_is_kept() {
    for private in [&b""[..], br#"{"schema_version":"0"}"#] {
        let mut core = grown::<Disk>().await;
        core.private = private.to_vec();
        assert_eq!(core.plan(&value!({ "size": 20 })).await, Action::Nothing);
    }
}

#[tokio::test(start_paused = true)]
async fn a_disposable_object_is_replaced() {
    #[derive(Clone, Schema)]
    #[terraform(disposable)]
    struct Scratch {
        #[terraform(replace)]
        size: u32,
    }

    let mut core = grown::<Scratch>().await;
    assert_eq!(core.plan(&value!({ "size": 20 })).await, Action::Replace);
}

#[tokio::test(start_paused = true)]
async fn an_edit_of_one_block_spares_another_that_grew() {
    #[derive(Clone, Schema)]
    struct Machine {
        #[terraform(block)]
        disk: Vec<Disk>,
    }

    let disks = |a, b| value!({ "disk": [{ "note": "a", "size": a }, { "note": "b", "size": b }] });
    let mut core = Core::new::<Machine, Machine>(identity);
    core.apply(&disks(20, 30)).await;
    core.cloud().object = disks(35, 30);
    assert_eq!(core.plan(&disks(20, 20)).await, Action::Replace);
    assert_eq!(core.apply(&disks(20, 40)).await, Action::Update);
    assert_eq!(core.cloud().object, disks(35, 40));
    assert_eq!(core.plan(&disks(20, 40)).await, Action::Nothing);
}

#[tokio::test(start_paused = true)]
async fn a_release_that_reports_new_arguments_replaces_nothing() {
    #[derive(Clone, Schema)]
    struct Later {
        size: u32,
        #[terraform(replace)]
        zone: Option<String>,
        #[terraform(replace, default = 2048)]
        bits: u32,
    }

    let config = value!({ "size": 20 });
    let mut earlier = Core::new::<Disk, Disk>(identity);
    earlier.apply(&config).await;
    let mut core = Core::new::<Later, Later>(identity);
    core.succeed(&earlier, 0);
    core.cloud().object = value!({ "size": 20, "zone": "eu", "bits": 4096 });

    assert_eq!(core.plan(&config).await, Action::Nothing);
    let [warning] = &core.take_warnings()[..] else {
        panic!("only the default is contradicted")
    };
    assert!(warning.contains("another bits"));
    core.apply(&value!({ "size": 20, "zone": "eu", "bits": 4096 }))
        .await;
    assert!(core.take_writes().is_empty());
    assert_eq!(
        core.plan(&value!({ "size": 20, "zone": "us" })).await,
        Action::Replace
    );
}

#[tokio::test(start_paused = true)]
async fn what_is_remembered_follows_an_argument_through_a_rename() {
    #[derive(Clone, Schema)]
    #[terraform(version = 1, upgrade = rename)]
    struct Renamed {
        #[terraform(replace)]
        gigabytes: u32,
        title: Option<String>,
    }
    fn rename(_: u32, state: &mut Attributes) -> Result<(), BoxError> {
        for (old, new) in [("size", "gigabytes"), ("note", "title")] {
            let value = state.remove(old).unwrap_or(Value::Null);
            state.insert(new.to_owned(), value);
        }
        Ok(())
    }

    let mut earlier = Core::new::<Disk, Disk>(lower_case);
    earlier.apply(&value!({ "size": 20, "note": "Web" })).await;
    earlier.cloud().object.set("size", 35.into());
    earlier.refresh().await;

    let mut core = Core::new::<Renamed, Renamed>(lower_case);
    core.succeed(&earlier, 0);
    core.cloud().object = value!({ "gigabytes": 35, "title": "web" });
    let config = value!({ "gigabytes": 20, "title": "Web" });
    assert_eq!(core.plan(&config).await, Action::Nothing);
}

#[tokio::test]
async fn part_of_an_imported_name_is_never_taken_for_the_whole() {
    for name in ["db", "prod"] {
        let mut core = Core::new::<Bucket, Bucket>(identity);
        core.import(value!({ "name": "db.prod" })).await;
        for config in [
            value!({ "name": name }),
            value!({ "name": name, "size": 2 }),
        ] {
            core.apply(&config).await;
            core.take_warnings();
            assert_eq!(core.plan(&config).await, Action::Nothing);
            assert!(core.take_warnings()[0].contains("The API shows another name"));
            assert_eq!(*core.state.get("name"), "db.prod".into());
        }
        assert_eq!(core.take_writes(), ["update"]);
        assert_eq!(*core.cloud().sent.get("name"), "db.prod".into());
        assert_eq!(core.plan(&value!({ "name": "web" })).await, Action::Replace);
    }
}

#[tokio::test(start_paused = true)]
async fn an_edit_back_to_the_written_value_replaces_once_an_update_has_come_between() {
    let mut core = grown::<Disk>().await;
    assert_eq!(core.apply(&value!({ "size": 35 })).await, Action::Nothing);
    assert_eq!(core.plan(&value!({ "size": 20 })).await, Action::Nothing);
    assert!(core.take_warnings()[0].contains("-replace"));

    core.apply(&value!({ "size": 35, "note": "edited" })).await;
    assert_eq!(core.plan(&value!({ "size": 20 })).await, Action::Replace);
}
