//! State that a Go provider wrote opens with an empty plan, and stays fit to go back to it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use base64::prelude::{BASE64_STANDARD, Engine};
use crudline::{Cx, Error, Status, resource};
use serde_json::{Value as Json, json};

use crate::resource::plan_tests::cloud::{Cloud, Objects};
use crate::service::one_object::{OneObject, planned};
use crate::service::testing::{configured, said};
use crate::value::json::{from_json, to_json};
use crate::{Attribute, Provider, Schema, TerraformCx, Value};

const SDK_PRIVATE: &str = r#"{"schema_version":"0"}"#;

/// A refreshed object that Go stored as `stored`, and that the API shows as `shown`.
async fn ported<Spec, State>(mut stored: Json, shown: Json) -> (OneObject, Arc<Mutex<Cloud>>)
where
    Spec: Schema + Send + Sync + 'static,
    State: Schema + Clone + Send + Sync + 'static,
{
    let (objects, cloud) = Objects::<Spec, State>::new(|spec| spec);
    cloud.lock().unwrap().object = from_json(&shown).unwrap();
    let objects = Mutex::new(Some(objects));
    let make = move |()| objects.lock().unwrap().take().unwrap();
    let provider = Provider::new("t", async |()| Ok(())).resource("it", make);
    let mut object = OneObject::new(configured(provider).await);
    stored["id"] = json!("zone/42");
    object.private = SDK_PRIVATE.into();
    assert_eq!(object.open(0, &stored).await, "");
    assert_eq!(object.refresh().await, "");
    (object, cloud)
}

fn sent(cloud: &Mutex<Cloud>) -> Json {
    to_json(&cloud.lock().unwrap().sent)
}

/// Applies, and then finds nothing left to do.
async fn converge(object: &mut OneObject, config: &Json) {
    assert_eq!(object.apply(config).await, "");
    assert_eq!(object.open(0, &object.state.clone()).await, "");
    assert_eq!(object.refresh().await, "");
    assert_eq!(object.action(config).await, "nothing");
}

#[derive(Clone, Attribute)]
enum Tier {
    Small,
}

#[derive(Clone, Schema)]
struct Role {
    note: Option<String>,
    limit: Option<u32>,
    login: Option<bool>,
    roles: Option<BTreeSet<String>>,
    labels: Option<BTreeMap<String, String>>,
    tier: Option<Tier>,
    #[terraform(replace)]
    iops: Option<u32>,
    #[terraform(replace)]
    encrypted: Option<bool>,
}

fn zeros() -> Json {
    json!({
        "note": "", "limit": 0, "login": false, "roles": [], "labels": {}, "tier": "", "iops": 0,
        "encrypted": false,
    })
}

#[track_caller]
fn assert_has(state: &Json, attributes: &Json) {
    for (name, value) in attributes.as_object().unwrap() {
        assert_eq!(state[name], *value, "{name}");
    }
}

#[tokio::test]
async fn what_the_sdk_stored_for_unset_stands_through_an_update() {
    for shown in [
        json!({}),
        json!({ "note": "", "limit": 0, "roles": [], "iops": 0 }),
    ] {
        let (mut object, cloud) = ported::<Role, Role>(zeros(), shown).await;
        assert!(cloud.lock().unwrap().had_last_state);
        assert_eq!(object.action(&json!({})).await, "nothing");
        assert_eq!(object.action(&json!({ "limit": 0 })).await, "nothing");
        assert_has(&object.state, &zeros());

        converge(&mut object, &json!({ "note": "edited" })).await;
        assert_has(
            &sent(&cloud),
            &json!({ "note": "edited", "limit": null, "tier": null }),
        );
        let mut expected = zeros();
        expected["note"] = json!("edited");
        assert_has(&object.state, &expected);
    }
}

#[tokio::test]
async fn a_real_edit_still_plans() {
    let (object, _) = ported::<Role, Role>(zeros(), json!({})).await;
    for (config, action) in [
        (json!({ "limit": 5 }), "update"),
        (json!({ "login": true }), "update"),
        (json!({ "roles": ["a"] }), "update"),
        (json!({ "limit": "?" }), "update"),
        (json!({ "iops": 100 }), "replace iops"),
        (json!({ "encrypted": true }), "replace encrypted"),
    ] {
        assert_eq!(object.action(&config).await, action, "{config}");
    }

    let set = json!({ "limit": 5, "iops": 100 });
    let (object, _) = ported::<Role, Role>(set.clone(), set).await;
    for (config, action) in [
        (
            json!({ "limit": 5, "iops": 100, "note": "", "roles": [] }),
            "nothing",
        ),
        (json!({ "iops": 100 }), "update"),
        (json!({ "limit": 5, "iops": 100, "login": false }), "update"),
        (json!({ "limit": 5, "iops": 0 }), "replace iops"),
    ] {
        assert_eq!(object.action(&config).await, action, "{config}");
    }
}

#[tokio::test]
async fn a_zero_that_was_configured_is_ours_after_the_first_apply() {
    let (mut object, _) = ported::<Role, Role>(zeros(), json!({})).await;
    converge(&mut object, &json!({ "note": "edited", "login": false })).await;
    assert_eq!(object.action(&json!({ "note": "edited" })).await, "update");
}

#[tokio::test]
async fn core_is_asked_for_leniency_only_while_a_stored_value_stands() {
    let (object, _) = ported::<Role, Role>(json!({ "limit": 0 }), json!({})).await;
    assert!(object.plan(&json!({})).await.legacy_type_system);
    assert!(!object.plan(&json!({ "limit": 5 })).await.legacy_type_system);

    let ours = json!({ "limit": 0, "crudline_progress": null });
    let (object, _) = ported::<Role, Role>(ours, json!({})).await;
    assert!(!object.plan(&json!({})).await.legacy_type_system);
    assert_eq!(object.action(&json!({})).await, "update");
}

#[tokio::test(start_paused = true)]
async fn a_failed_update_leaves_the_stored_values() {
    let (mut object, cloud) = ported::<Role, Role>(zeros(), json!({})).await;
    cloud.lock().unwrap().store = Box::new(|_| from_json(&json!({})).unwrap());
    assert!(object.apply(&json!({ "limit": 5 })).await.contains("limit"));
    assert_has(&object.state, &zeros());
    assert_eq!(object.action(&json!({ "limit": 5 })).await, "update");
}

#[derive(Clone, Schema)]
struct Machine {
    #[terraform(replace, same = names_it)]
    zone: Option<String>,
    #[terraform(same = names_it)]
    image: Option<String>,
    #[terraform(replace)]
    network: Option<String>,
    note: Option<String>,
}

fn names_it(wanted: &str, seen: &str) -> bool {
    seen.rsplit('/').next() == Some(wanted)
}

#[tokio::test]
async fn a_one_way_same_suppresses_a_diff() {
    let stored = json!({ "zone": "zones/eu", "image": "images/debian" });
    let (mut object, cloud) = ported::<Machine, Machine>(stored.clone(), stored.clone()).await;
    let mut config = json!({ "zone": "eu", "image": "debian" });
    assert_eq!(object.action(&config).await, "nothing");
    assert_eq!(said(&object.plan(&config).await.diagnostics), "");
    assert_eq!(
        object
            .action(&json!({ "zone": "us", "image": "debian" }))
            .await,
        "replace zone"
    );
    assert_eq!(
        object
            .action(&json!({ "zone": "eu", "image": "alpine" }))
            .await,
        "update"
    );

    cloud.lock().unwrap().store = Box::new(|mut spec| {
        spec.set("zone", "zones/eu".into());
        spec.set("image", "images/debian".into());
        spec
    });
    config["note"] = json!("edited");
    converge(&mut object, &config).await;
    assert_has(&sent(&cloud), &config);
    assert_has(&object.state, &stored);
}

#[tokio::test]
async fn without_same_a_known_spelling_replaces_nothing_and_warns() {
    let stored = json!({ "network": "networks/main" });
    let (mut object, cloud) = ported::<Machine, Machine>(stored.clone(), stored.clone()).await;
    let config = json!({ "network": "main" });
    assert_eq!(object.action(&config).await, "nothing");
    assert!(said(&object.plan(&config).await.diagnostics).contains("The stored network of t_it"));
    assert_eq!(
        object.action(&json!({ "network": "test" })).await,
        "replace network"
    );

    cloud.lock().unwrap().store = Box::new(|mut spec| {
        spec.set("network", "networks/main".into());
        spec
    });
    converge(&mut object, &json!({ "network": "main", "note": "edited" })).await;
    assert_has(&object.state, &stored);
}

#[derive(Clone, Schema)]
struct Collar {
    size: u32,
    tag: Option<String>,
}

#[derive(Clone, Schema)]
struct Pet {
    #[terraform(replace)]
    collar: Option<Collar>,
    #[terraform(replace)]
    keepers: Option<BTreeMap<String, String>>,
    #[terraform(replace, default = "cat")]
    kind: String,
    note: Option<String>,
    #[terraform(replace)]
    prefix: Option<String>,
    #[terraform(replace, default = "-")]
    separator: String,
    #[terraform(replace, computed)]
    zone: Option<String>,
}

#[tokio::test]
async fn removing_or_blanking_a_replace_argument_is_an_edit() {
    let stored = json!({
        "collar": { "size": 1, "tag": "t" }, "keepers": { "a": "1", "b": "2" }, "kind": "cat.wild",
        "prefix": "app.prod", "separator": "-", "zone": "eu",
    });
    let (mut object, _) = ported::<Pet, Pet>(stored.clone(), stored.clone()).await;
    let edited = |name: &str, value: &Json| {
        let mut config = stored.clone();
        config[name] = value.clone();
        config
    };
    for (name, value) in [
        ("collar", Json::Null),
        ("collar", json!({ "size": 1 })),
        ("collar", json!({ "size": 1, "tag": "" })),
        ("keepers", Json::Null),
        ("keepers", json!({})),
        ("keepers", json!({ "a": "" })),
        ("keepers", json!({ "a": "", "b": "2" })),
        ("kind", Json::Null),
        ("prefix", Json::Null),
        ("prefix", json!("")),
        ("separator", json!("")),
        ("zone", json!("")),
    ] {
        let action = object.action(&edited(name, &value)).await;
        assert_eq!(action, format!("replace {name}"), "{value}");
    }
    for (name, value, warns) in [
        ("keepers", json!({ "a": "1" }), true),
        ("kind", json!("cat"), true),
        ("prefix", json!("app"), true),
        ("prefix", json!("App.Prod"), true),
        ("separator", Json::Null, false),
        ("zone", Json::Null, false),
    ] {
        let config = edited(name, &value);
        assert_eq!(object.action(&config).await, "nothing", "{name} = {value}");
        let warning = said(&object.plan(&config).await.diagnostics);
        let words = "your edit will not be applied unless you apply with -replace";
        assert_eq!(warning.contains(words), warns, "{name}: {warning}");
    }

    converge(&mut object, &edited("note", &json!("edited"))).await;
    let action = object.action(&edited("prefix", &Json::Null)).await;
    assert_eq!(action, "replace prefix");
}

#[tokio::test]
async fn a_disposable_object_gets_no_benefit_of_the_doubt() {
    #[derive(Clone, Schema)]
    #[terraform(disposable)]
    struct Name {
        #[terraform(replace)]
        prefix: String,
        #[terraform(replace)]
        seed: Option<String>,
    }

    let stored = json!({ "prefix": "app.prod", "seed": "" });
    let (object, _) = ported::<Name, Name>(stored.clone(), stored).await;
    for (prefix, action) in [
        ("app.prod", "nothing"),
        ("app", "replace prefix"),
        ("App.Prod", "replace prefix"),
    ] {
        assert_eq!(object.action(&json!({ "prefix": prefix })).await, action);
    }
}

#[tokio::test]
async fn same_recognizes_a_stored_hash_and_an_update_sends_the_value() {
    #[derive(Schema)]
    struct Spec {
        #[terraform(replace, same = |script: &str, stored: &str| stored == format!("hash of {script}"))]
        script: String,
        note: Option<String>,
    }
    #[derive(Clone, Schema)]
    struct State {
        note: Option<String>,
    }

    let stored = json!({ "script": "hash of boot" });
    let (mut object, cloud) = ported::<Spec, State>(stored.clone(), json!({})).await;
    assert_eq!(object.action(&json!({ "script": "boot" })).await, "nothing");
    assert_eq!(
        object.action(&json!({ "script": "halt" })).await,
        "replace script"
    );
    converge(&mut object, &json!({ "script": "boot", "note": "edited" })).await;
    assert_eq!(sent(&cloud)["script"], "boot");
    assert_has(&object.state, &stored);
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Schema)]
struct Disk {
    size: u32,
    #[terraform(replace)]
    iops: Option<u32>,
    tag: Option<String>,
}

#[derive(Clone, Schema)]
struct Server {
    #[terraform(block, as_list)]
    boot: Option<Disk>,
    #[terraform(block)]
    extra: BTreeSet<Disk>,
    #[terraform(block, as_list, computed)]
    scratch: Option<Disk>,
    #[terraform(block, computed, replace)]
    cache: Option<Vec<Disk>>,
}

fn disk(size: u32) -> Json {
    json!({ "size": size, "iops": 0, "tag": "" })
}

#[tokio::test]
async fn a_list_of_one_opens_as_a_struct() {
    #[derive(Clone, Schema)]
    struct Plain {
        #[terraform(block)]
        boot: Option<Disk>,
    }

    let shown = json!({ "boot": { "size": 10 } });
    let (object, _) = ported::<Plain, Plain>(json!({ "boot": [disk(10)] }), shown.clone()).await;
    assert_eq!(object.action(&shown).await, "nothing");
    let (mut object, _) = ported::<Plain, Plain>(json!({ "boot": [] }), json!({})).await;
    assert_eq!(object.action(&json!({})).await, "nothing");
    let two = object.open(0, &json!({ "boot": [disk(1), disk(2)] })).await;
    assert!(
        two.contains("The stored boot doesn't have the type"),
        "{two}"
    );
}

#[tokio::test]
async fn after_an_update_go_can_read_the_state_and_the_private_state() {
    let shown = json!({ "boot": { "size": 10 } });
    let (mut object, _) = ported::<Server, Server>(json!({ "boot": [disk(10)] }), shown).await;
    assert_eq!(
        object.action(&json!({ "boot": [{ "size": 10 }] })).await,
        "nothing"
    );
    assert_eq!(object.action(&json!({ "boot": [] })).await, "update");
    converge(&mut object, &json!({ "boot": [{ "size": 20 }] })).await;
    let lists = json!({ "boot": [disk(20)], "extra": [], "scratch": [], "cache": [] });
    assert_has(&object.state, &lists);

    let private: Json = serde_json::from_slice(&object.private).unwrap();
    assert_eq!(private["schema_version"], "0");
    let ours = BASE64_STANDARD.decode(private["crudline"].as_str().unwrap());
    serde_json::from_slice::<Json>(&ours.unwrap()).unwrap();
}

#[tokio::test]
async fn zeros_in_a_set_of_blocks_make_no_edit_a_replacement() {
    let extra = |sizes: &[u32]| json!({ "extra": Vec::from_iter(sizes.iter().map(|size| json!({ "size": size }))) });
    let stored = json!({ "extra": [disk(1), disk(2)] });
    let (mut object, _) = ported::<Server, Server>(stored, extra(&[1, 2])).await;
    assert_eq!(object.action(&extra(&[2, 1])).await, "nothing");
    for sizes in [&[2][..], &[1, 3], &[1, 2, 3], &[]] {
        assert_eq!(object.action(&extra(sizes)).await, "update", "{sizes:?}");
    }
    let faster = json!({ "extra": [{ "size": 1, "iops": 9 }, { "size": 2 }] });
    assert_eq!(object.action(&faster).await, "replace extra");
    converge(&mut object, &extra(&[2, 3])).await;
}

#[tokio::test]
async fn a_plan_with_unknowns_promises_nothing_that_the_apply_takes_back() {
    let stored = json!({ "boot": [disk(10)], "extra": [disk(1)] });
    let shown = json!({ "boot": { "size": 10 }, "extra": [{ "size": 1 }] });
    let (object, _) = ported::<Server, Server>(stored, shown).await;
    let early = json!({ "boot": [{ "size": "?" }], "extra": [{ "size": "?" }] });
    let early = planned(&object.plan(&early).await);
    assert_eq!(*early.get("extra"), Value::Unknown);
    let boot = &early.get("boot").elements()[0];
    assert_eq!(
        (boot.get("size"), boot.get("iops")),
        (&Value::Unknown, &0.into())
    );
}

#[tokio::test]
async fn a_computed_block_is_left_to_the_api() {
    let stored = json!({ "scratch": [disk(5)], "cache": [disk(6)] });
    let shown = json!({ "scratch": { "size": 5 }, "cache": [{ "size": 6 }] });
    let (mut object, _) = ported::<Server, Server>(stored.clone(), shown).await;
    let none = json!({ "scratch": [], "cache": [] });
    assert_eq!(object.action(&none).await, "nothing");
    assert_has(&object.state, &stored);
    assert_eq!(
        object.action(&json!({ "scratch": [{ "size": 7 }] })).await,
        "update"
    );
    assert_eq!(
        object.action(&json!({ "cache": [{ "size": 7 }] })).await,
        "replace cache"
    );

    object.state = Json::Null;
    let create = object.plan(&none).await;
    assert!(create.legacy_type_system);
    assert_eq!(*planned(&create).get("scratch"), Value::Unknown);
}

#[derive(Schema)]
struct BucketSpec {
    region: String,
}

#[derive(Clone, Schema)]
struct Bucket {
    region: String,
    /// Go's state doesn't have it.
    url: String,
}

#[derive(Schema)]
struct Meta {
    module: String,
}

struct Buckets;

#[resource(timeouts(create = "5m", read = "1h"), retain)]
impl Buckets {
    async fn create(&self, _: &BucketSpec) -> Result<String, Error> {
        Ok("new".to_owned())
    }

    async fn read(&self, id: &str, cx: &Cx<Bucket>) -> Result<Status<Bucket>, Error> {
        let region = cx.arguments::<BucketSpec>().map(|spec| spec.region);
        let region = region.ok_or_else(|| Error::fatal("no region"))?;
        let module = cx.provider_meta::<Meta>().map(|meta| meta.module);
        let minutes = cx.remaining().as_secs().div_ceil(60);
        let url = format!("{region}/{id} for {module:?} in {minutes}m");
        Ok(Status::Ready(Bucket { region, url }))
    }
}

async fn bucket() -> OneObject {
    let provider = Provider::new("t", async |()| Ok(())).resource("it", |()| Buckets);
    OneObject::new(configured(provider.provider_meta::<Meta>()).await)
}

#[tokio::test]
async fn read_has_the_arguments_where_it_has_no_last_state() {
    let mut object = bucket().await;
    let config = json!({ "region": "us" });
    assert_eq!(object.apply(&config).await, "");
    assert_eq!(object.state["url"], "us/new for None in 5m");

    object.private.clear();
    object.open(0, &json!({ "id": "b", "region": "eu" })).await;
    assert_eq!(object.refresh().await, "");
    assert_eq!(object.state["url"], "eu/b for None in 60m");
    assert_eq!(object.action(&json!({ "region": "eu" })).await, "nothing");
}

#[tokio::test(start_paused = true)]
async fn a_default_timeout_and_provider_meta_reach_the_handler() {
    let mut object = bucket().await;
    assert!(object.service.schema().meta.is_some());
    object.meta = json!({ "module": "web" });
    for (timeouts, minutes) in [
        (json!({ "default": "7m" }), 7),
        (json!({ "default": "7m", "read": "2m" }), 2),
    ] {
        let config = json!({ "region": "eu", "timeouts": timeouts });
        object
            .open(
                0,
                &json!({ "id": "b", "region": "eu", "timeouts": timeouts }),
            )
            .await;
        assert_eq!(object.refresh().await, "");
        assert_eq!(
            object.state["url"],
            format!("eu/b for Some(\"web\") in {minutes}m")
        );
        assert_eq!(object.action(&config).await, "nothing");
    }
}

#[tokio::test]
async fn a_schema_version_that_was_not_copied_is_explained_to_the_author() {
    let mut object = bucket().await;
    let from_go = object.open(2, &json!({ "id": "b" })).await;
    assert!(
        from_go.contains("the spec needs `version = 2`"),
        "{from_go}"
    );
    let ours = object.open(2, &json!({ "crudline_progress": null })).await;
    assert!(ours.contains("Upgrade the provider"), "{ours}");
}
