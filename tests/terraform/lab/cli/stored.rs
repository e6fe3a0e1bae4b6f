//! State that other releases wrote.

use serde_json::{Value, json};

use crate::lab::Lab;

with_both_clis!(
    an_imported_object_is_not_replaced_over_a_spelling,
    old_schemas_are_upgraded_step_by_step,
    unreadable_state_is_refused_and_kept,
    a_new_argument_with_a_default_replaces_nothing,
    format_1_opens,
    format_2_opens_with_its_echoes,
    an_id_that_terraform_normalizes_still_reaches_its_object
);

fn store_disk(lab: &Lab, version: u32, attributes: Value) {
    let state = json!({
        "version": 4,
        "terraform_version": "1.5.0",
        "serial": 1,
        "lineage": "lab",
        "resources": [{
            "mode": "managed",
            "type": "lab_disk",
            "name": "it",
            "provider": "provider[\"example.com/crudline/lab\"]",
            "instances": [{ "schema_version": version, "attributes": attributes }],
        }],
    });
    lab.write("terraform.tfstate", &state.to_string());
    lab.write("cloud/d.json", r#"{ "name": "d", "size_gb": 10 }"#);
    lab.configure("resource \"lab_disk\" \"it\" {\n name = \"d\"\n size_gb = 10\n}");
}

fn old_schemas_are_upgraded_step_by_step(lab: Lab) {
    for (version, name) in [(0, "capacity"), (1, "size")] {
        store_disk(
            &lab,
            version,
            json!({ "id": "d", "name": "d", name: "10GB", "dropped": true }),
        );
        lab.run("plan -refresh=false -detailed-exitcode")
            .succeeded();
        lab.assert_converges_once_placed();
    }
}

fn unreadable_state_is_refused_and_kept(lab: Lab) {
    let disk =
        |notes: &str| json!({ "id": "d", "name": "d", "size_gb": 10, "crudline_progress": notes });
    for (version, attributes, cause) in [
        (3, disk(r#"{"version":1}"#), "newer"),
        (
            2,
            disk(r#"{"version":4,"progress":[]}"#),
            "has format 4, and this release reads up to 3",
        ),
        (2, disk("{"), "crudline_progress can't be read"),
        (
            2,
            json!({ "id": "d", "size_gb": "ten" }),
            "The stored size_gb doesn't have the type",
        ),
        (
            1,
            json!({ "id": "d", "size": "1TB" }),
            "version 1 failed: its size is not in GB",
        ),
    ] {
        store_disk(&lab, version, attributes.clone());
        lab.apply().failed().says(cause);
        assert_eq!(lab.attributes("lab_disk"), attributes);
    }
}

fn a_new_argument_with_a_default_replaces_nothing(lab: Lab) {
    lab.configure("resource \"lab_key\" \"it\" {\n number = 5\n seed = \"s\"\n}");
    lab.apply().succeeded();
    let mut state = lab.json("terraform.tfstate");
    let attributes = state["resources"][0]["instances"][0]["attributes"].as_object_mut();
    attributes.unwrap().remove("bits").unwrap();
    lab.write("terraform.tfstate", &state.to_string());

    lab.apply()
        .succeeded()
        .says("0 added, 1 changed, 0 destroyed");
    assert_eq!(lab.take_calls(), ["create s"]);
    lab.assert_converged();
}

fn format_1_opens(lab: Lab) {
    lab.write(
        "terraform.tfstate",
        include_str!("fixtures/unfinished-v1.tfstate"),
    );
    lab.write("cloud/it.json", r#"{ "name": "it" }"#);
    lab.configure("resource \"lab_probe\" \"it\" {\n name = \"it\"\n}");
    lab.apply()
        .succeeded()
        .says("0 added, 1 changed, 0 destroyed");
    assert_eq!(lab.take_calls(), ["finish"]);
    lab.assert_converged();
    let notes = &lab.attributes("lab_probe")["crudline_progress"];
    let notes = notes.as_str().unwrap();
    assert!(notes.starts_with(r#" {"version":3,"#), "{notes}");
    assert!(notes.contains("1774366e-418f-407e-8b24-371877077eff"));
}

fn format_2_opens_with_its_echoes(lab: Lab) {
    lab.write(
        "terraform.tfstate",
        include_str!("fixtures/echoed-v2.tfstate"),
    );
    let site =
        json!({ "id": 42, "name": "web", "labels": { "owner": "the-api" }, "ttl": 5, "link": [] });
    lab.write("cloud/web.json", &site.to_string());
    lab.configure("resource \"lab_site\" \"it\" {\n name = \"Web\"\n ttl = 5\n}");
    lab.assert_converges_once_placed();
    lab.configure("resource \"lab_site\" \"it\" {\n name = \"Web\"\n}");
    lab.apply().succeeded();
    assert_eq!(lab.take_calls(), ["update"]);
}

fn an_id_that_terraform_normalizes_still_reaches_its_object(lab: Lab) {
    lab.configure("resource \"lab_disk\" \"it\" {\n name = \"café\"\n size_gb = 1\n}");
    lab.apply().succeeded();
    assert_eq!(lab.attributes("lab_disk")["id"], "caf\u{e9}");
    assert!(lab.path("cloud/cafe\u{301}.json").exists());
    lab.assert_converged();
}

fn an_imported_object_is_not_replaced_over_a_spelling(lab: Lab) {
    let named = |name: &str| {
        lab.configure(&format!(
            "resource \"lab_disk\" \"it\" {{\n name = {name:?}\n size_gb = 1\n}}"
        ));
    };
    named("Web");
    lab.write("cloud/web.json", r#"{"name": "web", "size_gb": 1}"#);
    lab.run("import lab_disk.it web").succeeded();
    lab.apply()
        .succeeded()
        .says("another spelling of name")
        .says("0 added, 1 changed, 0 destroyed");
    lab.assert_converged();

    named("Shop");
    lab.run("plan").succeeded().says("must be replaced");
}
