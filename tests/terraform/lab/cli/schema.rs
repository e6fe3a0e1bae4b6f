//! Every kind of attribute, through plan, apply, refresh and import.

use serde_json::json;

use crate::lab::Lab;

const THING: &str = include_str!("fixtures/thing.tf");

with_both_clis!(
    every_type_survives_its_life_cycle,
    drift_shows_at_any_depth,
    null_and_empty_stay_as_written,
    blocks_may_differ_only_in_what_the_api_omits,
    misfits_are_refused_on_their_attribute,
    import_takes_an_omitted_argument_on_trust,
    the_schema_carries_docs_and_only_real_timeouts,
);

fn every_type_survives_its_life_cycle(lab: Lab) {
    const IT: &str = "lab_thing.it";
    lab.steps(|steps| {
        steps
            .apply(THING)
            .never_says("never-late")
            .has(IT, "type", "standard")
            .has(IT, "zone", "chosen")
            .has(
                IT,
                "mounts.0",
                json!({ "path": "/a", "mode": "rw", "device": "dev:/a" }),
            )
            .has(
                IT,
                "rule.0",
                json!({ "port": 22, "protocol": "tcp", "handle": "22@1", "note": "unreported 7" }),
            )
            .has(IT, "timeouts.create", "60m");
        let sent = lab.json("cloud/it.json");
        assert_eq!(sent["big"], u64::MAX);
        assert_eq!(sent["address"], "2001:db8::1");
        assert_eq!(sent["list"], json!([3, 7, 3]));
        assert_eq!(sent["labels"], json!({ "team": "late", "é \"q\"": null }));
        assert_eq!(
            sent["stop"],
            json!([{ "x": 0, "y": null }, { "x": 1, "y": null }])
        );
        lab.assert_no_drift();
        assert_eq!(lab.take_calls(), ["create"]);

        // Everything that was unknown at first is unknown again, now in an update.
        let updated = THING
            .replace("number = 7", "number = 8")
            .replace("on      = true", "type = \"high_iops\"");
        steps
            .apply(updated.replace("\"root\"", "lower(\"ROOT\")"))
            .says("0 added, 2 changed, 0 destroyed")
            .has(IT, "revision", 2)
            .has(IT, "rule.0.handle", "22@2");
        lab.assert_no_drift();
        assert_eq!(lab.take_calls(), ["update"]);

        steps
            .apply(updated.replace("60m", "1h"))
            .says("0 added, 1 changed")
            .never_says("known after apply");
        assert_eq!(lab.take_calls(), [""; 0]);

        steps
            .apply(updated.replace("\"/a\"", "\"/b\""))
            .says("terraform_data.dependant must be replaced")
            .has(IT, "mounts.0.device", "dev:/b");
        assert_eq!(lab.take_calls(), ["update"]);

        steps
            .apply(updated.replace("\"root\"", "\"admin\""))
            .says("lab_thing.it must be replaced");
        assert_eq!(lab.take_calls(), ["delete", "create"]);
    });
    assert!(!lab.path("cloud/it.json").exists());
}

fn drift_shows_at_any_depth(lab: Lab) {
    lab.configure(THING);
    lab.apply().succeeded();
    let mut thing = lab.json("cloud/it.json");
    thing["tags"] = json!([]);
    thing["places"]["home"]["x"] = json!(55);
    thing["rule"][0]["port"] = json!(23);
    lab.write("cloud/it.json", &thing.to_string());

    lab.apply()
        .succeeded()
        .says("x = 55 -> 1")
        .says("port = 23")
        .says("0 added, 1 changed, 0 destroyed");
    assert_eq!(
        lab.json("cloud/it.json")["tags"].as_array().unwrap().len(),
        4
    );
    lab.assert_converged();
}

fn null_and_empty_stay_as_written(lab: Lab) {
    lab.configure(
        r#"
        resource "lab_thing" "it" {
          name   = "it"
          tags   = []
          points = []
          timeouts {}
        }"#,
    );
    lab.apply().succeeded();
    lab.assert_converged();
    let stored = lab.attributes("lab_thing");
    assert_eq!(
        (&stored["tags"], &stored["list"]),
        (&json!([]), &json!(null))
    );

    lab.configure("resource \"lab_thing\" \"it\" {\n name = \"it\"\n}");
    lab.run("state rm lab_thing.it").succeeded();
    lab.run("import lab_thing.it it").succeeded();
    lab.assert_converged();
}

fn blocks_may_differ_only_in_what_the_api_omits(lab: Lab) {
    let rules = ["a", "b"].map(|note| format!("rule {{\n port = 1\n note = {note:?}\n}}\n"));
    lab.configure(&format!(
        "resource \"lab_thing\" \"it\" {{\n name = \"it\"\n{}}}",
        rules.concat()
    ));
    lab.apply().succeeded();
    lab.assert_converged();
}

fn misfits_are_refused_on_their_attribute(lab: Lab) {
    lab.configure(
        r#"
        resource "terraform_data" "later" {}
        resource "lab_thing" "it" {
          name    = terraform_data.later.id
          port    = 65536
          big     = 340282366920938463463374607431768211456
          ratio   = 1e400
          type    = "huge"
          address = "nowhere"
          list    = [length(terraform_data.later.id), 1.5, null]
          places  = { home = { x = -129 } }
          rule {
            port = -1
          }
          timeouts {
            create = "20M"
          }
        }"#,
    );
    let output = lab.run("plan");
    output.failed().never_says("list[0]");
    for path in [
        "big",
        "ratio",
        "type",
        "address",
        "list[1]",
        "list[2]",
        "places[\"home\"].x",
        "rule[*].port",
        "timeouts.create",
    ] {
        output.says(&format!("Invalid value for {path} with"));
    }
    output
        .says("5: port = 65536 It must be a whole number from 0 to 65535.")
        .says("It must be one of \"standard\", \"high_iops\".");
    assert_eq!(lab.take_calls(), [""; 0]);
}

fn import_takes_an_omitted_argument_on_trust(lab: Lab) {
    let key = |seed| format!("resource \"lab_key\" \"it\" {{\n number = 5\n seed = \"{seed}\"\n}}");
    lab.write("cloud/5.json", r#"{ "number": 5 }"#);
    lab.configure(&key("first"));
    lab.run("import lab_key.it five")
        .failed()
        .says("\"five\" is not an ID");
    lab.run("import lab_key.it 6")
        .failed()
        .says("does not exist");
    lab.run("import lab_key.it 5").succeeded();

    lab.apply()
        .succeeded()
        .says("lab_key is deprecated")
        .says("seed can't be checked")
        .says("0 added, 1 changed, 0 destroyed");
    lab.assert_converged();
    assert_eq!(lab.take_calls(), [""; 0]);

    lab.configure(&key("second"));
    lab.apply().succeeded().says("forces replacement");
    assert_eq!(lab.take_calls(), ["delete", "create second"]);
}

fn the_schema_carries_docs_and_only_real_timeouts(lab: Lab) {
    let outcome = lab.run("providers schema -json");
    let schemas: serde_json::Value = serde_json::from_str(&outcome.succeeded().text).unwrap();
    let schemas = &schemas["provider_schemas"]["example.com/crudline/lab"]["resource_schemas"];
    let thing = &schemas["lab_thing"]["block"];
    assert_eq!(thing["description"], "One of everything.");
    assert_eq!(thing["attributes"]["name"]["description"], "Also the ID.");

    assert_eq!(schemas["lab_key"]["block"]["deprecated"], true);
    assert_eq!(
        schemas["lab_pool"]["block"]["attributes"]["zone"]["deprecated"],
        true
    );

    let timeouts = &schemas["lab_disk"]["block"]["block_types"]["timeouts"]["block"]["attributes"];
    assert_eq!(
        timeouts.as_object().unwrap().keys().collect::<Vec<_>>(),
        ["create", "default", "fail_on_timeout", "read"]
    );
    assert!(
        timeouts["create"]["description"]
            .as_str()
            .unwrap()
            .ends_with("Defaults to `1m30s`.")
    );
}
