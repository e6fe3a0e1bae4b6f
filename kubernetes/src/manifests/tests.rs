use std::sync::Arc;

use serde_json::{Value as Json, json};

use super::{crd, rbac, spec};
use crate::samples::{Notes, catalog, operator};
use crate::{Operator, Options};

/// The schema of the config, the database or the note, by its place among the CRDs.
fn schema(index: usize, pointer: &str) -> Json {
    let root = &crd::all(&catalog())[index]["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
    root.pointer(&pointer.replace('.', "/properties/"))
        .cloned()
        .unwrap_or_default()
}

fn rules(object: &Json) -> Vec<&str> {
    let rules = object["x-kubernetes-validations"].as_array().unwrap();
    rules
        .iter()
        .map(|rule| rule["rule"].as_str().unwrap())
        .collect()
}

#[test]
fn arguments_have_their_types_defaults_limits_and_descriptions() {
    let disk = schema(1, ".spec.forProvider.diskGb");
    assert_eq!(
        (&disk["type"], &disk["default"]),
        (&json!("integer"), &json!(10))
    );
    assert_eq!(
        [
            &disk["minimum"],
            &disk["maximum"],
            &disk["exclusiveMaximum"]
        ],
        [&json!(10), &json!(1000), &json!(true)]
    );
    let name = schema(1, ".spec.forProvider.name");
    assert_eq!(
        (&name["maxLength"], &name["pattern"]),
        (&json!(63), &json!("^[a-z]+$"))
    );
    assert!(
        name["description"]
            .as_str()
            .unwrap()
            .starts_with("Unique within the account.")
    );
    assert_eq!(
        schema(1, ".spec.forProvider.tier/enum"),
        json!(["standard", "high_memory"])
    );
    assert_eq!(
        schema(1, ".spec.forProvider.zones/x-kubernetes-list-type"),
        "set"
    );
    assert!(rules(&schema(1, ".spec"))[0].contains("has(self.forProvider.name)"));
    assert_eq!(schema(1, "/description"), "A managed database.");
}

#[test]
fn a_secret_is_a_reference_in_the_spec_and_absent_from_the_status() {
    assert_eq!(schema(1, ".spec.forProvider.adminPassword"), Json::Null);
    assert_eq!(
        schema(1, ".spec.forProvider.users/items.pinSecretRef/required"),
        json!(["name", "key"])
    );
    let status = schema(1, ".status.atProvider").to_string();
    assert!(
        status.contains("caCert")
            && ["adminPassword", "privateKey", "pin"]
                .iter()
                .all(|name| !status.contains(name))
    );
}

#[test]
fn the_operators_environment_fills_no_provider_config() {
    assert_eq!(schema(0, ".spec/required"), json!(["tokenSecretRef"]));
}

#[test]
fn replace_arguments_and_relations_are_cel_rules() {
    let fixed = rules(&schema(1, "")).join("\n");
    assert!(
        fixed.contains(
            "self.spec.forProvider.__namespace__ == oldSelf.spec.forProvider.__namespace__"
        )
    );
    assert!(!fixed.contains("diskGb"));
    let related = "!(has(self.forProvider.adminPasswordSecretRef) && has(self.forProvider.users))";
    assert!(rules(&schema(1, ".spec")).join("\n").contains(related));
}

#[test]
fn every_argument_is_fixed_if_there_is_no_update() {
    let fixed = rules(&schema(2, "")).join("\n");
    assert!(fixed.contains("self.spec.forProvider.text == oldSelf.spec.forProvider.text"));
}

#[test]
fn every_version_is_served_and_the_last_is_stored() {
    let operator = operator().version("v1beta1").version("v1");
    for crd in serde_saphyr::from_multiple::<Json>(&operator.crds().unwrap()).unwrap() {
        let versions = crd["spec"]["versions"].as_array().unwrap().iter();
        let flags = Json::from_iter(
            versions.map(|one| json!([one["name"], one["served"], one["storage"]])),
        );
        assert_eq!(
            flags,
            json!([
                ["v1", true, true],
                ["v1alpha1", true, false],
                ["v1beta1", true, false]
            ])
        );
    }
}

#[test]
fn only_an_object_with_a_keyless_create_is_made_again_by_default() {
    use crudline::{Error, Status, resource};

    use crate::samples::Note;

    struct Grants;

    #[resource(timeouts(create = "5m"), retain, idempotent_create(keyless))]
    impl Grants {
        async fn create(&self, _: &Note) -> Result<String, Error> {
            Err(Error::fatal("only described"))
        }

        async fn read(&self, _: &str) -> Result<Status<Note>, Error> {
            Ok(Status::Gone)
        }
    }

    let catalog = operator()
        .manage("Grant", |()| Grants)
        .assemble()
        .unwrap()
        .catalog;
    let default = |kind: &Arc<_>| spec::schema(kind)["properties"]["whenGone"]["default"].take();
    assert_eq!(
        Vec::from_iter(catalog.kinds.iter().map(default)),
        ["Report", "Report", "Recreate"]
    );
}

#[test]
fn every_crd_asks_not_to_be_pruned() {
    for crd in crd::all(&catalog()) {
        let annotations = crd["metadata"]["annotations"].to_string();
        assert!(
            ["helm.sh", "argoproj.io", "fluxcd.io"]
                .iter()
                .all(|tool| annotations.contains(tool))
        );
    }
}

#[test]
fn the_yaml_says_what_the_json_does() {
    let parsed: Vec<Json> = serde_saphyr::from_multiple(&operator().crds().unwrap()).unwrap();
    assert_eq!(parsed, crd::all(&catalog()));
}

#[test]
fn words_that_older_yaml_reads_as_something_else_are_quoted() {
    for word in [
        "on",
        "y",
        "No",
        "1_000",
        "0o7",
        "010",
        "1e3",
        "2027-01-01",
        "~",
    ] {
        let text = super::yaml(&[json!({ word: word })]);
        assert_eq!(text.matches(['"', '\'']).count(), 4, "{text}");
    }
}

#[test]
fn one_namespace_needs_no_cluster_role() {
    let kinds = |options| {
        Vec::from_iter(
            rbac::all(&catalog(), &options)
                .iter()
                .map(|document| document["kind"].clone()),
        )
    };
    assert_eq!(
        kinds(Options::default().namespace("shop")),
        ["ServiceAccount", "Role", "RoleBinding"]
    );
    assert_eq!(
        kinds(Options::default()),
        [
            "ServiceAccount",
            "ClusterRole",
            "ClusterRoleBinding",
            "Role",
            "RoleBinding"
        ]
    );
}

#[test]
fn an_operator_without_secrets_gets_no_access_to_any() {
    let plain = Operator::new("acme.example.com", async |()| Ok(())).manage("Note", |()| Notes);
    assert!(!plain.rbac(&Options::default()).unwrap().contains("secrets"));
}

#[test]
fn every_bad_name_is_reported_at_once() {
    let operator = Operator::new("Acme", async |()| Ok(()))
        .manage("note", |()| Notes)
        .manage("ProviderConfig", |()| Notes);
    let error = operator.crds().unwrap_err().to_string();
    assert_eq!(error.lines().count(), 3, "{error}");
}

#[test]
fn operators_of_two_namespaces_keep_two_leases_in_a_third() {
    for watched in ["a", "b"] {
        let options = Options::default().namespace(watched).lease_namespace("ops");
        let role = &rbac::all(&catalog(), &options)[3];
        let lease = format!("acme.example.com.{watched}");
        assert_eq!(role["rules"][0]["resourceNames"], json!([lease]));
        assert_eq!(role["metadata"]["name"], lease + "-lease");
    }
}
