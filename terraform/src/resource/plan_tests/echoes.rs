//! What is planned for APIs that respell text and add keys.

use std::collections::BTreeMap;

use super::core::{Action, Core, value, with_text};
use crate::{Attribute, Schema, Value};

#[derive(Clone, Default, Schema)]
struct Bucket {
    #[terraform(replace)]
    name: Option<String>,
    policy: Option<String>,
    size: Option<u32>,
    tier: Option<Tier>,
    labels: Option<BTreeMap<String, String>>,
    #[terraform(sensitive)]
    password: Option<String>,
}

#[derive(Clone, Attribute)]
enum Tier {
    Hot,
    Cold,
}

fn lower_case(spec: Value) -> Value {
    with_text(spec, &|text| text.to_lowercase().into())
}

fn qualified(spec: Value) -> Value {
    with_text(spec, &|text| format!("projects/7/{text}").into())
}

fn labelled(mut spec: Value) -> Value {
    let mut labels: BTreeMap<_, _> = spec
        .get("labels")
        .entries()
        .map(|(key, value)| (key.to_lowercase(), value.clone()))
        .collect();
    labels.insert("owner".to_owned(), "api".into());
    spec.set("labels", Value::Map(labels));
    spec
}

async fn given(store: fn(Value) -> Value, config: &Value) -> Core {
    let mut core = Core::new::<Bucket, Bucket>(store);
    core.apply(config).await;
    assert_eq!(core.take_writes(), ["create"]);
    core
}

/// The detail of the error that an update ends with.
async fn times_out(core: &mut Core, mut config: Value) -> String {
    config.set("timeouts", value!({ "update": "1s" }));
    let error = core.try_apply(&config, &config).await.unwrap_err();
    assert_eq!(error.summary, "The update of test_it timed out");
    error.detail
}

#[tokio::test]
async fn an_echo_is_warned_of_once_and_replaces_nothing() {
    let mut core = given(lower_case, &value!({ "name": "Web" })).await;
    let [warning] = &core.take_warnings()[..] else {
        panic!()
    };
    assert!(warning.starts_with(r#"name was set to "Web", and reads back as "web"."#));
    assert_eq!(core.plan(&value!({ "name": "Web" })).await, Action::Nothing);

    let grown = value!({ "name": "Web", "size": 2 });
    assert_eq!(core.apply(&grown).await, Action::Update);
    assert_eq!(core.plan(&grown).await, Action::Nothing);
    assert!(core.warnings.is_empty());
}

#[tokio::test]
async fn an_echo_hides_no_later_change_on_either_side() {
    let config = value!({ "name": "Web" });
    let mut core = given(lower_case, &config).await;
    assert_eq!(
        core.plan(&value!({ "name": "Shop" })).await,
        Action::Replace
    );
    core.cloud().object.set("name", "WEB".into());
    assert_eq!(core.plan(&config).await, Action::Replace);
}

#[tokio::test]
async fn another_spelling_with_the_same_echo_makes_no_call() {
    let mut core = given(lower_case, &value!({ "name": "Web" })).await;
    for name in ["WEB", "web"] {
        core.apply(&value!({ "name": name })).await;
        assert_eq!(core.plan(&value!({ "name": name })).await, Action::Nothing);
    }
    assert!(core.take_writes().is_empty() && core.private.is_empty());
}

#[tokio::test]
async fn an_api_that_trims_is_not_taken_to_ignore_case() {
    let trimmed = |spec| with_text(spec, &|text| text.trim().into());
    let mut core = given(trimmed, &value!({ "policy": "web " })).await;
    core.apply(&value!({ "policy": "WEB" })).await;
    assert_eq!(*core.cloud().object.get("policy"), "WEB".into());
}

#[tokio::test]
async fn an_update_that_only_reindents_json_does_not_wait_for_it_to_move() {
    let compact = |spec| with_text(spec, &|text| text.replace(' ', "").into());
    let mut core = given(compact, &value!({ "policy": "[1,2]" })).await;
    let config = value!({ "policy": "[ 1, 2 ]" });
    core.apply(&config).await;
    assert_eq!(core.take_warnings().len(), 1);
    assert_eq!(core.plan(&config).await, Action::Nothing);
}

#[tokio::test]
async fn an_update_takes_neither_an_old_value_nor_a_passing_one_for_its_echo() {
    let mut core = given(qualified, &value!({ "policy": "old" })).await;
    core.take_warnings();
    let old = core.cloud().object.clone();
    // The last is for the refresh.
    core.cloud().stale = vec![
        value!({ "policy": "updating" }),
        old.clone(),
        old.clone(),
        old,
    ];
    let config = value!({ "policy": "new" });
    core.apply(&config).await;
    assert!(core.take_warnings()[0].contains(r#"reads back as "projects/7/new""#));
    assert_eq!(core.plan(&config).await, Action::Nothing);
}

#[tokio::test]
async fn an_update_that_does_not_land_fails_and_names_what_differs() {
    let mut core = given(
        qualified,
        &value!({ "name": "n", "policy": "old", "size": 1, "labels": { "a": "b" } }),
    )
    .await;
    core.cloud().lag = 10_000;
    let config = value!({ "name": "n", "policy": "new", "size": 1 });
    let detail = times_out(&mut core, config.clone()).await;
    assert!(
        detail.contains("other values for: policy, labels."),
        "{detail}"
    );
    assert_eq!(core.plan(&config).await, Action::Update);
    assert_eq!(*core.state.get("policy"), "old".into());
}

#[tokio::test]
async fn an_echo_that_landed_in_a_failed_update_is_known_to_the_next() {
    let mut core = given(qualified, &value!({ "policy": "old" })).await;
    core.cloud().pending = true;
    let config = value!({ "policy": "new" });
    times_out(&mut core, config.clone()).await;
    core.cloud().pending = false;
    assert_eq!(core.apply(&config).await, Action::Update);
    assert_eq!(core.plan(&config).await, Action::Nothing);
}

#[tokio::test]
async fn an_echo_that_shows_only_after_a_create_has_timed_out_replaces_nothing() {
    let mut core = Core::new::<Bucket, Bucket>(std::convert::identity);
    core.cloud().pending = true;
    let config =
        value!({ "name": "Web", "timeouts": { "create": "1s", "fail_on_timeout": false } });
    core.apply(&config).await;
    core.cloud().pending = false;
    core.cloud().object.set("name", "web".into());
    assert_eq!(core.apply(&config).await, Action::Update);
    assert_eq!(core.plan(&config).await, Action::Nothing);
    assert_eq!(core.take_writes(), ["create"]);
}

#[tokio::test]
async fn numbers_enums_and_vanished_values_are_never_echoes() {
    for (name, asked, shown) in [
        ("size", value!(1), value!(2)),
        ("tier", value!("hot"), value!("cold")),
        ("policy", value!("p"), value!("")),
    ] {
        let object = |value| Value::Map([(name.to_owned(), value)].into());
        let (config, shown) = (object(asked), object(shown));
        let mut core = Core::new::<Bucket, Bucket>(move |_| shown.clone());
        core.apply(&config).await;
        assert_eq!(core.plan(&config).await, Action::Update, "{name}");
    }
}

#[tokio::test]
async fn keys_that_the_api_adds_or_respells_are_no_drift_but_a_persons_are() {
    let mut core = given(labelled, &value!({})).await;
    assert!(core.take_warnings()[0].starts_with(r#"labels has gained the key "owner"."#));
    assert_eq!(core.plan(&value!({})).await, Action::Nothing);

    let config = value!({ "labels": { "Team": "a" } });
    core.apply(&config).await;
    assert_eq!(core.plan(&config).await, Action::Nothing);
    for labels in [
        value!({ "owner": "api" }),
        value!({ "owner": "api", "team": "a", "by": "hand" }),
    ] {
        core.cloud().object.set("labels", labels);
        assert_eq!(core.apply(&config).await, Action::Update);
    }
}

#[tokio::test]
async fn the_echo_of_a_secret_is_in_no_warning_and_no_attribute() {
    let config = value!({ "password": "Correct-Horse" });
    let mut core = given(lower_case, &config).await;
    assert_eq!(core.plan(&config).await, Action::Nothing);
    let mut public = core.state.clone();
    public.set("password", Value::Null);
    let public = format!("{public:?} {:?}", core.warnings).to_lowercase();
    assert!(public.contains("a sensitive value in password") && !public.contains("horse"));
}

#[tokio::test]
async fn a_same_function_makes_an_echo_silent() {
    #[derive(Clone, Schema)]
    struct Named {
        #[terraform(replace, same = str::eq_ignore_ascii_case)]
        name: String,
        #[terraform(same = includes)]
        labels: Option<BTreeMap<String, String>>,
    }
    fn includes(wanted: &BTreeMap<String, String>, seen: &BTreeMap<String, String>) -> bool {
        seen.iter().filter(|(key, _)| *key != "owner").eq(wanted)
    }

    let mut core = Core::new::<Named, Named>(|spec| labelled(lower_case(spec)));
    for config in [
        value!({ "name": "Web" }),
        value!({ "name": "WEB" }),
        value!({ "name": "WEB", "labels": { "a": "b" } }),
    ] {
        core.apply(&config).await;
        assert_eq!(core.plan(&config).await, Action::Nothing);
    }
    assert_eq!(core.take_writes(), ["create", "update"]);
    assert!(core.warnings.is_empty() && core.private.is_empty());
    assert_eq!(
        core.plan(&value!({ "name": "shop" })).await,
        Action::Replace
    );
}

#[tokio::test]
async fn an_echo_follows_its_attribute_through_a_rename() {
    #[derive(Clone, Schema)]
    #[terraform(version = 1, upgrade = rename)]
    struct Renamed {
        #[terraform(replace)]
        title: String,
    }
    fn rename(_: u32, state: &mut crate::Attributes) -> Result<(), crate::BoxError> {
        let name = state.remove("name").ok_or("no name")?;
        state.insert("title".to_owned(), name);
        Ok(())
    }

    let old = given(lower_case, &value!({ "name": "Web" })).await;
    let mut core = Core::new::<Renamed, Renamed>(lower_case);
    let config = value!({ "title": "Web" });
    core.apply(&config).await;
    core.private = old.private;
    assert_eq!(core.plan(&config).await, Action::Nothing);

    core.private = br#"{"schema_version":"0"}"#.to_vec();
    assert_eq!(core.plan(&config).await, Action::Replace);
}
