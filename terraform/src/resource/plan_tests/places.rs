//! Objects under a `provider` block that has changed.

use std::convert::identity;

use super::core::{Action, Core, value};
use super::shown::lower_case;
use crate::place::{self, Moves};
use crate::schema::Type;
use crate::{Schema, Value};

#[derive(Schema)]
struct Config {
    region: String,
    user: Option<String>,
    #[terraform(sensitive)]
    token: Option<String>,
}

#[derive(Clone, Schema)]
struct Disk {
    name: String,
}

#[derive(Clone, Schema)]
struct DatedDisk {
    name: String,
    #[terraform(stable)]
    created: u64,
}

fn configure<C: Schema>(core: &mut Core, settings: Value, endpoint: Option<&str>, moved: &str) {
    let ty = Type::object(C::fields());
    let moves = Moves::find(|_| Some(moved.into())).unwrap();
    core.set_place(place::of(
        &ty,
        &ty.conform(settings).unwrap(),
        endpoint,
        &moves,
    ));
}

fn in_region(core: &mut Core, region: &str) {
    configure::<Config>(core, value!({ "region": region }), None, "");
}

async fn made_in_eu(mut core: Core) -> Core {
    in_region(&mut core, "eu");
    core.apply(&value!({ "name": "Data" })).await;
    core.take_writes();
    core
}

fn dated() -> Core {
    Core::new::<Disk, DatedDisk>(|spec| {
        let mut object = lower_case(spec);
        object.set("created", 1_700_000_000.into());
        object
    })
}

/// The value of `CRUDLINE_MOVED` that the refresh's error gives.
async fn stop(core: &mut Core) -> String {
    let error = core.try_refresh().await.unwrap_err();
    assert_eq!(
        error.summary,
        "test_it \"zone/42\" was made under other provider settings"
    );
    let (_, rest) = error.detail.split_once("CRUDLINE_MOVED=").unwrap();
    rest.split_whitespace().next().unwrap().to_owned()
}

#[tokio::test]
async fn in_another_region_nothing_is_dropped_changed_or_deleted() {
    for namesake in [Value::Null, value!({ "name": "Data" })] {
        let mut core = made_in_eu(Core::new::<Disk, Disk>(identity)).await;
        let (stored, ours) = (core.state.clone(), core.cloud().object.clone());
        core.cloud().object = namesake;
        in_region(&mut core, "us");
        stop(&mut core).await;
        let edited = value!({ "name": "Logs" });
        core.apply_without_refresh(&edited, &edited)
            .await
            .unwrap_err();
        core.try_destroy().await.unwrap_err();
        assert_eq!(core.state, stored);

        core.cloud().object = ours;
        in_region(&mut core, "eu");
        assert_eq!(
            core.plan(&value!({ "name": "Data" })).await,
            Action::Nothing
        );
        assert!(core.take_writes().is_empty() && core.warnings.is_empty());
    }
}

#[tokio::test]
async fn a_confirmed_move_holds_for_that_move_alone() {
    let mut core = made_in_eu(Core::new::<Disk, Disk>(identity)).await;
    in_region(&mut core, "europe");
    let moved = stop(&mut core).await;
    configure::<Config>(&mut core, value!({ "region": "us" }), None, &moved);
    stop(&mut core).await;
    configure::<Config>(&mut core, value!({ "region": "europe" }), None, &moved);
    core.refresh().await;
    in_region(&mut core, "europe");
    assert_eq!(
        core.plan(&value!({ "name": "Data" })).await,
        Action::Nothing
    );
}

#[tokio::test]
async fn a_move_that_is_confirmed_by_mistake_loses_nothing() {
    for namesake in [Value::Null, value!({ "name": "Theirs" })] {
        let mut core = made_in_eu(Core::new::<Disk, Disk>(identity)).await;
        let stored = core.state.clone();
        core.cloud().object = namesake;
        in_region(&mut core, "us");
        let moved = stop(&mut core).await;
        configure::<Config>(&mut core, value!({ "region": "us" }), None, &moved);
        stop(&mut core).await;
        core.try_destroy().await.unwrap_err();
        assert_eq!(core.state, stored);
        assert!(core.take_writes().is_empty());
    }
}

#[tokio::test]
async fn a_new_token_is_no_move() {
    let mut core = made_in_eu(Core::new::<Disk, Disk>(identity)).await;
    let stored = core.state.clone();
    configure::<Config>(
        &mut core,
        value!({ "region": "eu", "token": "new" }),
        None,
        "",
    );
    core.refresh().await;
    assert_eq!((core.state, core.warnings.len()), (stored, 0));
}

#[tokio::test]
async fn a_stable_value_and_the_same_arguments_prove_a_change_harmless() {
    let as_admin = || value!({ "region": "eu", "user": "admin" });
    let mut core = made_in_eu(dated()).await;
    configure::<Config>(&mut core, as_admin(), None, "");
    assert_eq!(
        core.plan(&value!({ "name": "Data" })).await,
        Action::Nothing
    );
    assert!(core.warnings.is_empty());

    for (attribute, other) in [("created", 5.into()), ("name", "logs".into())] {
        let mut core = made_in_eu(dated()).await;
        core.cloud().object.set(attribute, other);
        configure::<Config>(&mut core, as_admin(), None, "");
        stop(&mut core).await;
    }
}

#[tokio::test(start_paused = true)]
async fn once_the_author_names_the_endpoint_it_alone_counts() {
    let mut core = made_in_eu(dated()).await;
    configure::<Config>(&mut core, value!({ "region": "eu" }), Some("eu"), "");
    core.refresh().await;
    core.cloud().object.set("name", "drifted".into());
    configure::<Config>(
        &mut core,
        value!({ "region": "eu", "user": "admin" }),
        Some("eu"),
        "",
    );
    core.refresh().await;
    // Serial numbers repeat between servers, so the same object is no proof.
    configure::<Config>(&mut core, value!({ "region": "eu" }), Some("us"), "");
    stop(&mut core).await;
}

#[tokio::test]
async fn a_release_may_add_a_setting_with_a_default_but_not_change_one() {
    #[derive(Schema)]
    struct Added {
        #[terraform(default = "eu")]
        region: String,
        #[terraform(default = 3)]
        retries: u32,
    }
    #[derive(Schema)]
    struct Changed {
        #[terraform(default = "us")]
        region: String,
        #[terraform(default = 3)]
        retries: u32,
    }
    let mut core = made_in_eu(Core::new::<Disk, Disk>(identity)).await;
    configure::<Added>(&mut core, value!({}), None, "");
    core.refresh().await;
    configure::<Changed>(&mut core, value!({}), None, "");
    stop(&mut core).await;
}

#[tokio::test]
async fn an_object_stored_without_a_place_gets_one_when_it_is_seen() {
    for is_from_go in [false, true] {
        let mut core = Core::new::<Disk, Disk>(identity);
        core.apply(&value!({ "name": "Data" })).await;
        if is_from_go {
            core.state.set("crudline_progress", Value::Null);
        }
        in_region(&mut core, "eu");
        assert_eq!(
            core.plan(&value!({ "name": "Data" })).await,
            Action::Nothing
        );
        let metadata = core.metadata().to_owned();
        core.refresh().await;
        assert_eq!(core.metadata(), metadata);
        in_region(&mut core, "us");
        stop(&mut core).await;
    }
}

#[tokio::test(start_paused = true)]
async fn an_object_that_is_dropped_from_state_draws_a_warning() {
    let mut core = made_in_eu(Core::new::<Disk, Disk>(identity)).await;
    core.cloud().object = Value::Null;
    assert_eq!(core.plan(&value!({ "name": "Data" })).await, Action::Create);
    assert_eq!(core.warnings[0].summary, "test_it \"zone/42\" is gone");
}
