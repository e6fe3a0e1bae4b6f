//! The least access that the operator works with.

use serde_json::{Value as Json, json};

use crate::catalog::{CONFIG_PLURAL, Catalog};
use crate::options::Options;
use crate::values::has_secrets;

const RBAC: &str = "rbac.authorization.k8s.io";

pub(super) fn all(catalog: &Catalog, options: &Options) -> Vec<Json> {
    let (home, account) = (options.home_or_default(), options.account_name(catalog));
    let mut documents = vec![json!({
        "apiVersion": "v1",
        "kind": "ServiceAccount",
        "metadata": { "name": account, "namespace": home },
    })];
    let mut grant = |name: &str, namespace: Option<&str>, rules: Vec<Json>| {
        let (kind, metadata) = match namespace {
            Some(namespace) => ("Role", json!({ "name": name, "namespace": namespace })),
            None => ("ClusterRole", json!({ "name": name })),
        };
        let api_version = format!("{RBAC}/v1");
        documents.push(json!({ "apiVersion": api_version, "kind": kind, "metadata": metadata, "rules": rules }));
        documents.push(json!({
            "apiVersion": api_version,
            "kind": format!("{kind}Binding"),
            "metadata": metadata,
            "roleRef": { "apiGroup": RBAC, "kind": kind, "name": name },
            "subjects": [{ "kind": "ServiceAccount", "name": account, "namespace": home }],
        }));
    };
    // The roles are named after the group, so they replace none that the account already has.
    let (watched, name) = (options.namespace.as_deref(), &catalog.group);
    let lease = options.lease_name(name);
    if watched == Some(home) {
        grant(
            name,
            watched,
            [object_rules(catalog), lease_rules(&lease)].concat(),
        );
    } else {
        grant(name, watched, object_rules(catalog));
        grant(&format!("{lease}-lease"), Some(home), lease_rules(&lease));
    }
    documents
}

fn rule(group: &str, resources: impl Into<Json>, verbs: &[&str]) -> Json {
    json!({ "apiGroups": [group], "resources": resources.into(), "verbs": verbs })
}

fn object_rules(catalog: &Catalog) -> Vec<Json> {
    let plurals = || catalog.kinds.iter().map(|kind| kind.plural.as_str());
    let mut rules = vec![
        rule(
            &catalog.group,
            Json::from_iter(plurals().chain([CONFIG_PLURAL])),
            &["get", "list", "watch", "patch"],
        ),
        rule(
            &catalog.group,
            Json::from_iter(plurals().map(|plural| format!("{plural}/status"))),
            &["update"],
        ),
        rule("", ["events"], &["create"]),
    ];
    let (has_credentials, has_outputs) = (
        has_secrets(&catalog.config),
        catalog.kinds.iter().any(|kind| kind.has_outputs()),
    );
    if catalog.uses_secrets() {
        let mut verbs = vec!["get", "list", "watch", "patch"];
        verbs.extend(["create", "delete"].into_iter().filter(|_| has_outputs));
        rules.push(rule("", ["secrets"], &verbs));
    }
    if has_credentials {
        // To tell a rotated Secret from one that is deleted with its namespace.
        rules.push(rule("", ["namespaces"], &["get"]));
    }
    rules
}

fn lease_rules(name: &str) -> Vec<Json> {
    let mut own = rule("coordination.k8s.io", ["leases"], &["get", "update"]);
    own["resourceNames"] = json!([name]);
    // RBAC can't limit a create to a name.
    vec![own, rule("coordination.k8s.io", ["leases"], &["create"])]
}
