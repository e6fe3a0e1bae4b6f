//! The printed RBAC grants nothing needless. Every test's end checks that it is enough.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::harness::*;

/// The verb and resource that a request in a namespace needs, such as `update volumes/status`.
fn need(sent: &Sent) -> Option<String> {
    let (_, within) = sent.path.split_once("/namespaces/")?;
    let (resource, is_named) = match within.split('/').collect::<Vec<_>>()[1..] {
        [] => ("namespaces".to_owned(), true),
        [plural] => (plural.to_owned(), false),
        [plural, _] => (plural.to_owned(), true),
        [plural, _, part, ..] => (format!("{plural}/{part}"), true),
    };
    let verb = match sent.method.as_str() {
        "GET" if sent.is_watch => "watch".to_owned(),
        "GET" if !is_named => "list".to_owned(),
        "POST" => "create".to_owned(),
        "PUT" => "update".to_owned(),
        same => same.to_lowercase(),
    };
    Some(format!("{verb} {resource}"))
}

fn grants(role: &Value) -> BTreeSet<String> {
    let words = |list: &Value| serde_json::from_value::<Vec<String>>(list.clone()).unwrap();
    let mut grants = BTreeSet::new();
    for rule in role["rules"].as_array().unwrap() {
        for resource in words(&rule["resources"]) {
            let verbs = words(&rule["verbs"]).into_iter();
            grants.extend(verbs.map(|verb| format!("{verb} {resource}")));
        }
    }
    grants
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl on PATH"]
async fn every_right_that_is_granted_is_used() {
    let world = World::new().await;
    let operator = world.start(&[]).await;
    let manifests = [cluster("web"), volume("data"), token("ci")];
    for item in world.create_all(manifests).await {
        item.ready().await;
    }
    // Credentials that are in use can still be deleted and made anew.
    let credentials = world.item("Secret", "cloud");
    let backup = credentials.get().await.data("value").unwrap();
    credentials.delete().await;
    credentials.gone().await;
    world.create(secret("cloud", &backup)).await;
    world.finish().await;

    let [role] = world.list("Role").await.try_into().unwrap();
    let all_are_used = async || {
        let used = BTreeSet::from_iter(operator.proxy().sent(|_| true).iter().filter_map(need));
        let unused = &grants(&role) - &used;
        unused.is_empty().then_some(()).ok_or(format!("{unused:?}"))
    };
    wait_for("every right to be used", all_are_used).await;
}
