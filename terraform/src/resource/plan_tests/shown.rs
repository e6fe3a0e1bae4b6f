//! A write succeeds only if the object shows it.

use std::collections::{BTreeMap, BTreeSet};
use std::convert::identity;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use tokio::time::Instant;

use super::core::{Action, Core, value, with_text};
use crate::value::msgpack;
use crate::{Schema, Value};

#[derive(Clone, Schema)]
pub struct Bucket {
    #[terraform(replace)]
    name: Option<String>,
    policy: Option<String>,
    size: Option<u32>,
    public: Option<bool>,
    hosts: Option<Vec<String>>,
    owners: Option<BTreeSet<String>>,
    labels: Option<BTreeMap<String, String>>,
    scaling: Option<Scaling>,
}

#[derive(Clone, Schema)]
struct Scaling {
    count: u32,
    max: u32,
}

pub fn lower_case(spec: Value) -> Value {
    with_text(spec, &|text| text.to_lowercase().into())
}

pub fn qualified(spec: Value) -> Value {
    with_text(spec, &|text| format!("projects/7/{text}").into())
}

pub fn labelled(mut spec: Value) -> Value {
    let labels = spec.get("labels").entries();
    let mut labels = BTreeMap::from_iter(labels.map(|(key, it)| (key.to_lowercase(), it.clone())));
    labels.insert("owner".to_owned(), "api".into());
    spec.set("labels", Value::Map(labels));
    spec
}

async fn given(store: impl FnMut(Value) -> Value + Send + 'static, config: &Value) -> Core {
    let mut core = Core::new::<Bucket, Bucket>(store);
    converges(&mut core, config).await;
    assert_eq!(core.take_writes(), ["create"]);
    core
}

/// The apply waits for nothing, and the next plan is empty and silent.
async fn converges(core: &mut Core, config: &Value) {
    core.refresh().await;
    let began = Instant::now();
    core.apply(config).await;
    assert!(began.elapsed() < Duration::from_secs(10));
    assert_eq!(core.plan(config).await, Action::Nothing);
    assert_eq!(core.take_warnings(), [""; 0]);
}

/// The detail of the error that the apply ends with.
async fn fails(core: &mut Core, config: &Value) -> String {
    core.try_apply(config, config).await.unwrap_err().detail
}

#[tokio::test(start_paused = true)]
async fn a_create_that_shows_another_value_fails_and_keeps_its_object() {
    for (config, shown, said) in [
        (
            value!({ "name": "eu-west" }),
            value!({ "name": "us-east" }),
            "`name` has another value",
        ),
        (
            value!({ "name": "eu-west" }),
            value!({}),
            "`name` has no value",
        ),
        (
            value!({ "policy": "reject" }),
            value!({ "policy": "allow" }),
            "`policy` has another value",
        ),
        (
            value!({ "policy": "reject" }),
            value!({ "policy": "rej" }),
            "`policy` is cut short",
        ),
        (
            value!({ "size": 50000 }),
            value!({ "size": 57344 }),
            "`size` is larger than configured",
        ),
    ] {
        let mut core = Core::new::<Bucket, Bucket>(move |_| shown.clone());
        let detail = fails(&mut core, &config).await;
        assert!(
            detail.contains(said) && detail.contains("`same`"),
            "{detail}"
        );
        for value in ["eu-west", "us-east", "rej", "50000", "57344"] {
            assert!(!detail.contains(value), "{detail}");
        }
        assert_eq!(*core.state.get("id"), "zone/42".into());
        assert_eq!(core.plan(&config).await, Action::Update);
    }
}

#[tokio::test(start_paused = true)]
async fn a_habit_replaces_nothing_and_draws_no_warning() {
    let mut core = given(lower_case, &value!({ "name": "Web" })).await;
    converges(&mut core, &value!({ "name": "Web", "size": 2 })).await;
    assert_eq!(core.take_writes(), ["update"]);
    assert_eq!(
        core.plan(&value!({ "name": "Shop" })).await,
        Action::Replace
    );
}

#[tokio::test(start_paused = true)]
async fn another_spelling_that_the_api_ignores_makes_no_call() {
    let mut core = given(lower_case, &value!({ "name": "Web" })).await;
    for name in ["WEB", "web", "Web"] {
        converges(&mut core, &value!({ "name": name })).await;
    }
    assert!(core.take_writes().is_empty());

    let mut core = given(qualified, &value!({ "name": "eu" })).await;
    converges(&mut core, &value!({ "name": "projects/7/eu" })).await;
    assert!(core.take_writes().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_write_that_shows_a_spelling_in_one_argument_teaches_nothing_about_another() {
    let config = value!({ "name": "Web", "policy": "open" });
    let mut core = given(lower_case, &config).await;
    core.cloud().object.set("policy", "OPEN".into());
    assert_eq!(core.plan(&config).await, Action::Update);
}

#[tokio::test(start_paused = true)]
async fn a_refresh_reads_past_lag_only_within_consistency_of_a_write() {
    let (old, new) = (value!({ "policy": "old" }), value!({ "policy": "new" }));
    let mut core = given(identity, &old).await;
    (core.cloud().replies, core.cloud().lag) = (true, 3);
    core.apply(&new).await;
    assert_eq!(core.plan(&new).await, Action::Nothing);
    assert!(core.cloud().stale.is_empty());

    core.cloud().object = old;
    core.forget_time_of_write();
    let began = Instant::now();
    assert_eq!(core.plan(&new).await, Action::Update);
    assert_eq!(began.elapsed(), Duration::ZERO);
}

#[tokio::test(start_paused = true)]
async fn an_api_that_trims_is_not_taken_to_ignore_case() {
    let trimmed = |spec| with_text(spec, &|text| text.trim().into());
    let mut core = given(trimmed, &value!({ "policy": "web " })).await;
    converges(&mut core, &value!({ "policy": "WEB" })).await;
    assert_eq!(*core.cloud().object.get("policy"), "WEB".into());
}

#[tokio::test(start_paused = true)]
async fn an_update_that_only_reindents_json_need_not_move_it() {
    let compact = |spec| with_text(spec, &|text| text.replace(' ', "").into());
    let mut core = given(compact, &value!({ "policy": "[1,2]" })).await;
    core.cloud().replies = true;
    converges(&mut core, &value!({ "policy": "[ 1, 2 ]" })).await;
}

#[tokio::test(start_paused = true)]
async fn an_upgrade_waits_past_the_versions_on_its_way() {
    let mut core = given(identity, &value!({ "policy": "v14" })).await;
    core.cloud().store = Box::new(|_| value!({ "policy": "v15" }));
    let config = value!({ "policy": "v16" });
    assert!(
        fails(&mut core, &config)
            .await
            .contains("`policy` has another value")
    );

    core.cloud().store = Box::new(identity);
    core.cloud().lag = 4;
    core.apply(&config).await;
    assert!(core.cloud().stale.is_empty());
}

#[tokio::test(start_paused = true)]
async fn an_old_value_is_never_taken_for_a_spelling_of_the_new_one() {
    type Store = fn(Value) -> Value;
    for (store, name, old, new) in [
        (identity as Store, "policy", value!("web"), value!("Web")),
        (identity, "policy", value!("a/b"), value!("a")),
        (qualified, "policy", value!("a/b"), value!("a")),
        (identity, "policy", value!("web"), value!(null)),
        (identity, "hosts", value!(["a", "b"]), value!(["b", "a"])),
        (qualified, "owners", value!(["a", "b"]), value!(["a"])),
        (labelled, "labels", value!({ "Team": "a" }), value!({})),
    ] {
        let [old, new] = [old, new].map(|it| Value::Map([(name.to_owned(), it)].into()));
        let mut core = given(store, &old).await;
        core.cloud().ignore_writes();
        // A second try has no more to go on.
        for _ in 0..2 {
            let detail = fails(&mut core, &new).await;
            assert!(detail.contains(&format!("`{name}` ")), "{detail}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn an_update_neither_awaits_nor_learns_what_it_left_alone() {
    let scaled =
        |count, max| value!({ "policy": "web", "scaling": { "count": count, "max": max } });
    let mut core = given(identity, &scaled(1, 5)).await;
    let mut meanwhile = scaled(3, 9);
    meanwhile.set("policy", "WEB".into());
    core.cloud().store = Box::new(move |_| meanwhile.clone());
    core.apply(&scaled(1, 9)).await;

    assert_eq!(core.plan(&scaled(3, 9)).await, Action::Update);
    assert_eq!(*core.state.get("policy"), "WEB".into());
}

#[tokio::test(start_paused = true)]
async fn a_value_that_a_new_object_showed_in_passing_is_drift_later() {
    let (config, passing) = (
        value!({ "policy": "private" }),
        value!({ "policy": "public" }),
    );
    let mut core = Core::new::<Bucket, Bucket>(identity);
    core.cloud().stale = vec![passing.clone(); 3];
    core.apply(&config).await;
    assert_eq!(core.plan(&config).await, Action::Nothing);
    core.cloud().object = passing;
    assert_eq!(core.plan(&config).await, Action::Update);
}

#[tokio::test(start_paused = true)]
async fn a_minor_version_may_move_on() {
    let config = value!({ "policy": "16" });
    let mut core = given(|_| value!({ "policy": "16.3" }), &config).await;
    core.cloud().object = value!({ "policy": "16.4" });
    converges(&mut core, &config).await;
    assert!(core.take_writes().is_empty());
}

#[tokio::test(start_paused = true)]
async fn an_absent_false_a_sorted_list_and_an_added_member_converge() {
    let store = |mut spec: Value| {
        let (mut hosts, mut owners) = (spec.get("hosts").clone(), spec.get("owners").clone());
        if let (Value::List(hosts), Value::List(owners)) = (&mut hosts, &mut owners) {
            hosts.sort();
            owners.push("root".into());
        }
        spec.set("hosts", hosts);
        spec.set("owners", owners);
        spec.set("public", Value::Null);
        spec.set("size", 0.into());
        spec
    };
    let config = |hosts, owners| value!({ "public": false, "hosts": hosts, "owners": owners });
    let mut core = given(store, &config(["b", "a"], ["ash"])).await;
    converges(&mut core, &config(["c", "a"], ["oak"])).await;
    assert_eq!(*core.state.get("owners"), value!(["oak"]));
}

#[tokio::test(start_paused = true)]
async fn a_change_back_is_sent_while_reads_still_lag() {
    let (good, bad) = (value!({ "policy": "good" }), value!({ "policy": "bad" }));
    let mut core = given(identity, &good).await;
    (core.cloud().replies, core.cloud().lag) = (true, 8);
    core.apply(&bad).await;
    assert_eq!(core.apply(&good).await, Action::Update);
    assert_eq!(*core.cloud().object.get("policy"), "good".into());
}

#[tokio::test(start_paused = true)]
async fn a_habit_that_shows_only_after_an_update_has_failed_is_known_to_the_next() {
    let mut core = given(identity, &value!({ "policy": "old" })).await;
    core.cloud().ignore_writes();
    let config = value!({ "policy": "new" });
    fails(&mut core, &config).await;
    core.cloud().object = qualified(config.clone());
    core.cloud().ignore_writes();
    core.apply(&config).await;
    assert_eq!(core.plan(&config).await, Action::Nothing);
}

#[tokio::test(start_paused = true)]
async fn a_habit_that_shows_only_after_a_create_has_timed_out_replaces_nothing() {
    let mut core = Core::new::<Bucket, Bucket>(identity);
    core.cloud().pending = true;
    let config = value!({ "name": "Web", "policy": "P", "timeouts": { "fail_on_timeout": false } });
    core.apply(&config).await;
    core.cloud().pending = false;
    core.cloud().object = value!({ "name": "web", "policy": "p" });
    assert_eq!(core.apply(&config).await, Action::Update);
    assert_eq!(core.plan(&config).await, Action::Nothing);
    assert_eq!(core.take_writes(), ["create"]);
}

#[tokio::test(start_paused = true)]
async fn keys_that_the_api_adds_or_respells_are_no_drift_but_a_persons_are() {
    let mut core = given(labelled, &value!({})).await;
    let config = value!({ "labels": { "Team": "a" } });
    converges(&mut core, &config).await;
    for labels in [
        value!({ "owner": "api" }),
        value!({ "owner": "api", "team": "a", "by": "hand" }),
    ] {
        core.cloud().object.set("labels", labels);
        assert_eq!(core.apply(&config).await, Action::Update);
    }
}

#[tokio::test(start_paused = true)]
async fn an_import_learns_the_apis_own_label_from_its_first_write() {
    let config = value!({ "name": "Web", "labels": { "team": "a" } });
    let mut core = Core::new::<Bucket, Bucket>(|spec| labelled(lower_case(spec)));
    core.import(labelled(lower_case(config.clone()))).await;
    core.apply(&config).await;
    assert_eq!(core.take_writes(), ["update"]);
    assert!(core.take_warnings()[0].contains("another spelling of name"));
    assert_eq!(core.plan(&config).await, Action::Nothing);

    core.cloud().ignore_writes();
    fails(&mut core, &value!({ "name": "Web" })).await;
}

#[tokio::test(start_paused = true)]
async fn same_makes_any_difference_agree() {
    #[derive(Clone, Schema)]
    struct Volume {
        #[terraform(replace, same = |wanted, seen| wanted.next_multiple_of(8192) == *seen)]
        size: u32,
    }

    let mut core = Core::new::<Volume, Volume>(|_| value!({ "size": 57344 }));
    converges(&mut core, &value!({ "size": 50000 })).await;
    assert_eq!(core.plan(&value!({ "size": 60000 })).await, Action::Replace);
}

#[tokio::test(start_paused = true)]
async fn private_state_is_small_json_that_go_can_read_and_has_no_value() {
    let config = value!({ "name": "Correct-Horse", "policy": "A".repeat(1 << 18) });
    let core = given(lower_case, &config).await;
    assert!(core.private.len() < 1000);
    let entries: BTreeMap<String, String> = serde_json::from_slice(&core.private).unwrap();
    let inner = BASE64_STANDARD.decode(&entries["crudline"]).unwrap();
    let inner: serde_json::Value = serde_json::from_slice(&inner).unwrap();
    assert!(!inner.to_string().contains("orse"));
}

#[tokio::test(start_paused = true)]
async fn released_echoes_replace_nothing_and_one_that_was_no_spelling_shows() {
    let config = value!({ "name": "web", "policy": "reject", "labels": { "a": "b" } });
    let mut core = given(identity, &config).await;
    let shown = labelled(value!({ "name": "web-4f2a", "policy": "allow", "labels": { "a": "b" } }));
    let stored = [
        ("schema", 0.into()),
        ("written", config.clone()),
        ("shown", shown.clone()),
    ];
    let stored = Value::Map(stored.map(|(name, value)| (name.to_owned(), value)).into());
    core.private = [b"crudline 1\n", &msgpack::encode(&stored)[..]].concat();
    core.cloud().object = shown;

    assert_eq!(core.plan(&config).await, Action::Update);
    assert_eq!(*core.state.get("policy"), "allow".into());
    assert_eq!(core.state.get("labels"), config.get("labels"));
    assert!(core.take_warnings()[0].contains("The API shows another name"));
}

#[tokio::test(start_paused = true)]
async fn a_removal_that_the_api_ignores_fails_after_an_import_too() {
    let imported = value!({ "public": true, "owners": ["a", "bob"] });
    for (edited, said) in [
        (value!({ "owners": ["a", "bob"] }), "`public` has a value"),
        (
            value!({ "public": true, "owners": ["a"] }),
            "`owners` has an element",
        ),
    ] {
        let mut core = Core::new::<Bucket, Bucket>(identity);
        core.import(imported.clone()).await;
        assert_eq!(core.apply(&imported).await, Action::Nothing);
        core.cloud().ignore_writes();
        for _ in 0..2 {
            let detail = fails(&mut core, &edited).await;
            assert!(detail.contains(said), "{detail}");
        }
        core.cloud().store = Box::new(identity);
        core.apply(&edited).await;
        assert_eq!(core.plan(&edited).await, Action::Nothing);
    }
}

#[tokio::test(start_paused = true)]
async fn a_key_that_only_updates_add_is_drift_once() {
    let mut core = given(identity, &value!({ "policy": "old" })).await;
    core.cloud().store = Box::new(labelled);
    let config = value!({ "policy": "new" });
    core.apply(&config).await;
    assert_eq!(core.apply(&config).await, Action::Update);
    assert_eq!(core.plan(&config).await, Action::Nothing);
    converges(&mut core, &value!({ "policy": "newer" })).await;
}

#[tokio::test(start_paused = true)]
async fn a_key_that_came_with_no_write_must_go() {
    let config = value!({ "policy": "old" });
    let mut core = given(identity, &config).await;
    core.cloud().object = labelled(config.clone());
    core.cloud().ignore_writes();
    for _ in 0..2 {
        assert!(fails(&mut core, &config).await.contains("`labels` has"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_declared_default_may_be_left_out_again() {
    #[derive(Clone, Schema)]
    struct Volume {
        #[terraform(default = 10)]
        size: u32,
    }

    let mut core = Core::new::<Volume, Volume>(identity);
    converges(&mut core, &value!({ "size": 10 })).await;
    converges(&mut core, &value!({})).await;
}
