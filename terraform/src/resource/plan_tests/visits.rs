//! The cases of `shown.rs` and `held.rs`, as an operator meets them.

use std::convert::identity;
use std::time::Duration;

use tokio::time::Instant;

use super::core::value;
use super::held::Disk;
use super::operator::Operator;
use super::shown::{Bucket, labelled, lower_case, qualified};
use crate::Value;

type Buckets = Operator<Bucket, Bucket>;
type Store = fn(Value) -> Value;

async fn given(store: Store, config: &Value) -> Buckets {
    let mut operator = Buckets::new(store);
    assert_eq!(converges(&mut operator, config).await, ["create"]);
    operator
}

/// The writes of a visit that waits for nothing. The next visit makes none.
async fn converges(operator: &mut Buckets, config: &Value) -> Vec<&'static str> {
    let began = Instant::now();
    assert_eq!(operator.visit(config).await.unwrap(), [""; 0]);
    let writes = std::mem::take(&mut operator.cloud().writes);
    assert_eq!(operator.visit(config).await.unwrap(), [""; 0]);
    assert_eq!(operator.cloud().writes, [""; 0]);
    assert!(began.elapsed() < Duration::from_secs(45));
    writes
}

#[tokio::test(start_paused = true)]
async fn a_create_that_shows_another_value_fails_every_visit_and_is_never_repeated() {
    for (config, shown, said) in [
        (
            value!({ "name": "eu-west" }),
            value!({ "name": "us-east" }),
            "`name`",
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
        let mut operator = Buckets::new(move |_| shown.clone());
        for _ in 0..2 {
            let error = operator.visit(&config).await.unwrap_err();
            assert!(error.contains(said), "{error}");
            for value in ["eu-west", "us-east", "rej", "allow", "50000", "57344"] {
                assert!(!error.contains(value), "{error}");
            }
        }
        assert!(!operator.cloud().writes[1..].contains(&"create"));
    }
}

#[tokio::test(start_paused = true)]
async fn an_update_that_never_lands_fails_every_visit() {
    for (store, name, old, new) in [
        (identity as Store, "policy", value!("v15"), value!("v16")),
        (identity, "policy", value!("web"), value!("Web")),
        (qualified, "policy", value!("a/b"), value!("a")),
        (identity, "hosts", value!(["a", "b"]), value!(["b", "a"])),
        (qualified, "owners", value!(["a", "b"]), value!(["a"])),
        (labelled, "labels", value!({ "Team": "a" }), value!({})),
    ] {
        let [old, new] = [old, new].map(|it| Value::Map([(name.to_owned(), it)].into()));
        let mut operator = given(store, &old).await;
        operator.cloud().ignore_writes();
        for _ in 0..2 {
            let error = operator.visit(&new).await.unwrap_err();
            assert!(error.contains(&format!("`{name}` ")), "{error}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn an_edit_made_during_an_update_of_something_else_is_corrected() {
    let config = |size| value!({ "policy": "web", "size": size });
    let mut operator = given(identity, &config(1)).await;
    operator.cloud().store = Box::new(|_| value!({ "policy": "WEB", "size": 2 }));
    operator.visit(&config(2)).await.unwrap();
    operator.cloud().store = Box::new(identity);
    converges(&mut operator, &config(2)).await;
    assert_eq!(*operator.cloud().object.get("policy"), "web".into());
}

#[tokio::test(start_paused = true)]
async fn a_value_that_a_new_object_showed_in_passing_is_corrected_later() {
    let (config, passing) = (
        value!({ "policy": "private" }),
        value!({ "policy": "public" }),
    );
    let mut operator = Buckets::new(identity);
    operator.cloud().stale = vec![passing.clone(); 3];
    converges(&mut operator, &config).await;
    (operator.cloud().object, operator.cloud().replies) = (passing, true);
    assert_eq!(converges(&mut operator, &config).await, ["update"]);
}

#[tokio::test(start_paused = true)]
async fn what_the_api_respells_or_adds_is_never_updated() {
    given(lower_case, &value!({ "name": "Web", "policy": "Open" })).await;
    given(labelled, &value!({ "labels": { "Team": "a" } })).await;
    let tidied = |_| value!({ "hosts": ["a", "b"], "owners": ["ash", "root"], "size": 0 });
    let config = value!({ "hosts": ["b", "a"], "owners": ["ash"], "public": false });
    given(tidied, &config).await;

    let config = value!({ "policy": "16" });
    let mut operator = given(|_| value!({ "policy": "16.3" }), &config).await;
    operator.cloud().object = value!({ "policy": "16.4" });
    assert_eq!(converges(&mut operator, &config).await, [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn an_import_learns_the_apis_own_label_from_one_write() {
    let config = value!({ "name": "Web", "labels": { "team": "a" } });
    let mut operator = Buckets::new(|spec| labelled(lower_case(spec)));
    operator.import(labelled(lower_case(config.clone()))).await;
    assert_eq!(converges(&mut operator, &config).await, ["update"]);
}

#[tokio::test(start_paused = true)]
async fn a_change_back_is_sent_while_reads_still_lag() {
    let (good, bad) = (value!({ "policy": "good" }), value!({ "policy": "bad" }));
    let mut operator = given(identity, &good).await;
    (operator.cloud().replies, operator.cloud().lag) = (true, 8);
    operator.visit(&bad).await.unwrap();
    operator.visit(&good).await.unwrap();
    assert_eq!(*operator.cloud().object.get("policy"), "good".into());
}

#[tokio::test(start_paused = true)]
async fn a_disk_that_grew_is_kept_and_an_edit_of_something_else_works() {
    let mut operator = Operator::<Disk, Disk>::new(identity);
    operator.visit(&value!({ "size": 20 })).await.unwrap();
    operator.cloud().object.set("size", 35.into());
    for config in [
        value!({ "size": 20 }),
        value!({ "size": 20, "note": "edited" }),
    ] {
        assert_eq!(operator.visit(&config).await.unwrap(), ["size"]);
    }
    assert_eq!(operator.cloud().writes, ["create", "update"]);
    assert_eq!(
        operator.cloud().sent,
        value!({ "size": 35, "note": "edited" })
    );
}
