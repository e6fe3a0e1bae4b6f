use crudline_schema::Value;
use crudline_schema::host::{Type, json};
use serde_json::{Value as Json, json};

use super::arguments::{self, Arguments, Source, Sources};
use super::{results, shown};
use crate::Schema;
use crate::problem::Reason;
use crate::samples::catalog;

fn argument_type() -> Type {
    catalog().kinds[0].arguments.clone()
}

fn value(json: Json) -> Value {
    json::from_json(&json).unwrap()
}

fn secret(uid: &str, text: &str) -> Sources {
    let data = [("value".to_owned(), text.as_bytes().to_vec())].into();
    [(
        "db".to_owned(),
        Source {
            hash_key: uid.into(),
            data,
        },
    )]
    .into()
}

fn with_password(sources: &Sources) -> Arguments {
    let written = json!({ "name": "web", "diskGb": 20, "adminPasswordSecretRef": { "name": "db", "key": "value" } });
    arguments::resolve(&argument_type(), &written, sources)
}

#[test]
fn field_names_are_in_camel_case_and_map_keys_stay_as_they_are() {
    let written = json!({
        "name": "web",
        "labels": { "cost_center": "a" },
        "users": [{ "loginName": "ann", "pinSecretRef": { "name": "db", "key": "value" } }],
    });
    assert_eq!(
        arguments::references(&argument_type(), &written),
        ["db".to_owned()].into()
    );
    let resolved = arguments::resolve(&argument_type(), &written, &secret("u", "1234\n")).value;
    assert_eq!(
        resolved.get("labels"),
        &value(json!({ "cost_center": "a" }))
    );
    assert_eq!(
        resolved.get("users"),
        &value(json!([{ "login_name": "ann", "pin": 1234 }]))
    );
}

#[test]
fn only_a_secret_of_one_line_loses_its_line_end() {
    for (stored, read) in [
        ("hunter2\n", "hunter2"),
        ("hunter2\r\n", "hunter2"),
        (" a ", " a "),
        ("a\nb\n", "a\nb\n"),
    ] {
        assert_eq!(
            with_password(&secret("u", stored))
                .value
                .get("admin_password"),
            &Value::from(read)
        );
    }
}

#[test]
fn a_missing_secret_is_named_and_leaves_the_other_arguments() {
    let resolved = with_password(&Sources::new());
    let problem = resolved.missing.unwrap();
    assert_eq!(problem.reason, Reason::SecretMissing);
    assert!(
        problem
            .message
            .contains("adminPasswordSecretRef: the Secret \"db\"")
    );
    assert_eq!(resolved.value.get("name"), &Value::from("web"));
}

#[test]
fn the_revision_follows_a_secret_and_cannot_be_computed_without_its_uid() {
    let revision = |uid, text| with_password(&secret(uid, text)).revision;
    assert_eq!(revision("u", "one"), revision("u", "one\n"));
    assert_ne!(revision("u", "one"), revision("u", "two"));
    assert_ne!(revision("u", "one"), revision("v", "one"));
}

#[test]
fn the_revision_ignores_the_order_of_a_set() {
    let revision = |zones| {
        arguments::resolve(
            &argument_type(),
            &json!({ "name": "web", "zones": zones }),
            &Sources::new(),
        )
        .revision
    };
    assert_eq!(revision(["a", "b"]), revision(["b", "a"]));
    assert_ne!(revision(["a", "b"]), revision(["a", "c"]));
}

#[test]
fn a_bad_value_is_named_as_the_user_wrote_it() {
    let resolved = arguments::resolve(
        &argument_type(),
        &json!({ "name": "web", "diskGb": 5 }),
        &Sources::new(),
    );
    let error =
        arguments::check(&argument_type(), &resolved.value, "spec.forProvider").unwrap_err();
    assert!(
        error.starts_with("spec.forProvider.diskGb: It must be"),
        "{error}"
    );
}

#[test]
fn two_fields_with_one_spelling_are_refused() {
    #[derive(Schema)]
    struct Login {
        #[schema(sensitive)]
        token: String,
        token_secret_ref: String,
    }
    let error = arguments::describe(Login::fields(), Vec::new()).unwrap_err();
    assert!(error.contains("token_secret_ref"), "{error}");
}

fn state() -> Value {
    value(json!({
        "name": "web",
        "state": "UP",
        "admin_password": "hunter2",
        "users": [{ "login_name": "ann", "pin": 4711 }],
        "tls": { "ca_cert": "CERT", "private_key": "KEY" },
    }))
}

#[test]
fn a_state_splits_into_a_status_without_secrets_and_outputs_that_restore_it() {
    let ty = &catalog().kinds[0].state;
    let expected = json!({ "name": "web", "state": "UP", "users": [{ "loginName": "ann" }], "tls": { "caCert": "CERT" } });
    assert_eq!(shown(ty, &state()), expected);

    let (public, outputs) = (
        results::redacted(ty, &state()),
        results::outputs(ty, &state()),
    );
    let text = json::to_json(&public).to_string();
    assert!(
        ["hunter2", "4711", "KEY"]
            .iter()
            .all(|secret| !text.contains(secret)),
        "{text}"
    );
    assert_eq!(
        Vec::from_iter(outputs.keys()),
        ["adminPassword", "tls.privateKey", "users"]
    );
    assert_eq!(results::joined(ty, &public, &outputs), state());
}

#[test]
fn a_stable_field_that_a_read_omits_is_kept_and_any_other_is_not() {
    let ty = &catalog().kinds[0].state;
    let kept = results::kept(ty, &results::redacted(ty, &state()), &state());
    assert_eq!(kept.get("tls").get("private_key"), &Value::from("KEY"));
    assert!(kept.get("admin_password").is_null());
}
