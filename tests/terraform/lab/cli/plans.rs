//! Plans against an API that respells, adds and omits.

use serde_json::json;

use crate::lab::Lab;

with_both_clis!(
    known_spellings_and_additions_are_silent_and_no_drift,
    a_fixed_argument_that_the_api_changes_is_kept_with_a_warning,
    an_update_that_does_not_land_names_its_attributes_and_stays_planned,
    what_the_api_omits_fills_in_or_reorders_is_no_drift,
    an_unknown_element_may_turn_out_like_another,
    an_unfinished_replacement_keeps_the_working_object,
);

fn site(lab: &Lab, body: &str) {
    lab.configure(&format!("resource \"lab_site\" \"it\" {{\n{body}\n}}"));
}

fn edit(lab: &Lab, attribute: &str, value: serde_json::Value) {
    let mut object = lab.json("cloud/web.json");
    object[attribute] = value;
    lab.write("cloud/web.json", &object.to_string());
}

fn known_spellings_and_additions_are_silent_and_no_drift(lab: Lab) {
    let body = r#"
        name   = "Web"
        region = "EU"
        policy = "{ \"allow\": 1 }"
        key    = "Correct-Horse""#;
    site(&lab, body);
    lab.apply()
        .succeeded()
        .never_says("differently")
        .never_says("orse");
    lab.assert_converged();

    site(&lab, &body.replace(": 1", ": 2"));
    lab.run("plan -out=saved")
        .succeeded()
        .never_says("crudline_progress");
    lab.run("apply saved").succeeded();
    lab.assert_converged();
    assert_eq!(lab.take_calls(), ["create", "update"]);

    site(
        &lab,
        &body
            .replace(": 1", ":  2")
            .replace("Web", "web")
            .replace("EU", "eu"),
    );
    lab.apply()
        .succeeded()
        .says("0 added, 1 changed, 0 destroyed");
    lab.assert_converged();
    assert_eq!(lab.take_calls(), [""; 0]);

    edit(&lab, "policy", json!(r#"{"allow":3}"#));
    edit(&lab, "labels", json!({ "owner": "the-api", "by": "hand" }));
    lab.apply()
        .succeeded()
        .says("allow = 3 -> 2")
        .says(r#"- "by" = "hand""#);
    lab.assert_converged();
}

fn a_fixed_argument_that_the_api_changes_is_kept_with_a_warning(lab: Lab) {
    let body = "name = \"web\"\n region = \"eu\"";
    site(&lab, body);
    lab.apply().succeeded();
    edit(&lab, "region", json!("us"));
    lab.run("plan -detailed-exitcode")
        .succeeded()
        .says("The API shows another region");

    site(&lab, &format!("{body}\n note = \"edited\""));
    lab.apply()
        .succeeded()
        .says("0 added, 1 changed, 0 destroyed");
    assert_eq!(lab.json("cloud/web.json")["region"], "us");
    assert_eq!(lab.attributes("lab_site")["region"], "us");

    // Core lets no plan keep null in place of a configured value.
    edit(&lab, "region", json!(null));
    lab.apply().succeeded().says("The API shows another region");
    assert_eq!(lab.take_calls(), ["create", "update"]);

    lab.run("apply -auto-approve -replace=lab_site.it")
        .succeeded();
    assert_eq!(lab.json("cloud/web.json")["region"], "eu");
    lab.assert_converged();
}

fn an_update_that_does_not_land_names_its_attributes_and_stays_planned(mut lab: Lab) {
    site(&lab, "name = \"Web\"\n policy = \"[ 1 ]\"");
    lab.apply().succeeded();
    site(&lab, "name = \"Web\"\n policy = \"[ 2 ]\"");
    lab.env.insert("CRUDLINE_TIMEOUT_UPDATE", "2s".into());
    lab.flag("update.is-lost");
    lab.apply().failed().says("`policy` has another value");
    lab.unflag("update.is-lost");

    lab.flag("pending");
    lab.apply().failed().says("timed out");
    lab.unflag("pending");
    lab.env.clear();
    lab.apply()
        .succeeded()
        .says("0 added, 1 changed, 0 destroyed")
        .never_says("~ policy");
    lab.assert_converged();
    assert_eq!(lab.take_calls(), ["create", "update", "update", "update"]);
}

fn what_the_api_omits_fills_in_or_reorders_is_no_drift(lab: Lab) {
    let body = r#"
        name    = "web"
        ttl     = 5
        address = "::1"
        seed {
          file = "a.sql"
        }
        link {
          subnet = "a"
        }
        link {
          subnet  = "a"
          address = "10.0.0.1"
        }"#;
    site(&lab, body);
    lab.apply().succeeded();
    lab.assert_converged();
    assert_eq!(
        lab.attributes("lab_site")["link"],
        json!([
            { "subnet": "a", "address": "10.0.0.1", "handle": "nic-10.0.0.1" },
            { "subnet": "a", "address": "10.0.0.9", "handle": "nic-10.0.0.9" },
        ])
    );

    let body = body.replace("::1", "0::1");
    site(&lab, &body);
    lab.apply().succeeded();
    assert_eq!(lab.take_calls(), ["create"]);

    site(&lab, &body.replace("ttl     = 5", ""));
    lab.apply()
        .succeeded()
        .says("ttl = 5 -> (known after apply)");
    assert_eq!(lab.json("cloud/web.json")["ttl"], 60);
    lab.assert_converged();

    // The state's numeric `id` can't hold this object's ID.
    assert_eq!(lab.attributes("lab_site")["id"], "zone/web");
    edit(&lab, "address", json!(null));
    lab.run("plan").succeeded().says(r#"+ address = "0::1""#);

    // The CLIs would spread JSON over many lines.
    let outcome = lab.run("plan -destroy");
    let plan = &outcome.succeeded().text;
    let notes = plan.lines().find(|line| line.contains("crudline_progress"));
    assert!(notes.unwrap().ends_with("-> null"), "{plan}");
}

fn an_unknown_element_may_turn_out_like_another(lab: Lab) {
    let thing = |mounts| {
        format!("resource \"lab_thing\" \"it\" {{\n name = \"it\"\n mounts = {mounts}\n}}\n")
    };
    lab.configure(&thing(r#"[{ path = "/a" }]"#));
    lab.apply().succeeded();
    let later = "resource \"terraform_data\" \"later\" {\n input = \"/a\"\n}";
    lab.configure(&(thing(r#"[{ path = terraform_data.later.output }, { path = "/a" }]"#) + later));
    lab.apply().succeeded();
    lab.assert_converged();
}

fn an_unfinished_replacement_keeps_the_working_object(mut lab: Lab) {
    let body = r#"
        name = "old"
        timeouts {
          fail_on_timeout = false
        }
        lifecycle {
          create_before_destroy = true
        }"#;
    site(&lab, body);
    lab.apply().succeeded();

    site(&lab, &body.replace("old", "new"));
    lab.flag("pending");
    lab.env.insert("CRUDLINE_TIMEOUT_CREATE", "1s".into());
    for _ in 0..2 {
        lab.apply().failed().says(r#"lab_site "zone/old" was kept"#);
        assert!(lab.path("cloud/old.json").exists());
    }

    lab.unflag("pending");
    lab.env.clear();
    lab.apply().succeeded();
    assert_eq!(lab.take_calls(), ["create", "create", "delete"]);
    assert!(lab.path("cloud/new.json").exists());
    lab.assert_converged();
}
