//! Write-only arguments reach the handlers, and nothing else.

use std::fs;
use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use crudline_test::acceptance::{Signal, Target};

use crate::lab::Lab;

with_both_clis!(
    only_the_api_gets_the_values,
    a_resumed_create_gets_the_values,
    a_create_that_is_picked_up_ends_with_this_runs_values,
);

/// Every secret here has this in it.
const MARK: &str = "s3cret";

const VARIABLE: &str = "variable \"secret\" {\n ephemeral = true\n}\n";

fn vault(name: &str, version: u32, more: &str) -> String {
    format!(
        r#"{VARIABLE}
        resource "lab_vault" "it" {{
          name             = "{name}"
          password         = var.secret
          password_version = {version}
          recovery         = {{ phrase = "${{var.secret}}-phrase" }}
          owners           = {{ ann = {{ key = "${{var.secret}}-key" }} }}
          guest {{
            name    = "bob"
            address = "192.0.2.77"
          }}
          {more}
        }}"#
    )
}

fn set_secret(lab: &mut Lab, secret: &str) {
    lab.env.insert("TF_VAR_secret", secret.into());
}

fn assert_no_file_has_a_secret(folder: &Path) {
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_file() {
            let text = String::from_utf8_lossy(&fs::read(&path).unwrap()).into_owned();
            assert!(!text.contains(MARK), "{}: {text}", path.display());
        } else if path.is_dir() && !path.ends_with("cloud") {
            assert_no_file_has_a_secret(&path);
        }
    }
}

/// Gives the private state.
fn assert_nothing_is_stored(lab: &Lab) -> String {
    assert_no_file_has_a_secret(&lab.path(""));
    let state = lab.json("terraform.tfstate");
    let mut resources = state["resources"].as_array().unwrap().iter();
    let instance = &resources.find(|it| it["mode"] == "managed").unwrap()["instances"][0];
    let private = STANDARD.decode(instance["private"].as_str().unwrap_or_default());
    let envelope: serde_json::Value = serde_json::from_slice(&private.unwrap()).unwrap();
    let private = STANDARD.decode(envelope["crudline"].as_str().unwrap());
    let private = String::from_utf8(private.unwrap()).unwrap();
    assert!(!private.contains(MARK), "{private}");
    assert!(!format!("{state} {private}").contains("192.0.2.77"));
    private
}

fn only_the_api_gets_the_values(mut lab: Lab) {
    lab.env.insert("TF_LOG", "trace".into());
    lab.env.insert("TF_LOG_PATH", "trace.log".into());
    set_secret(&mut lab, "s3cret-1");
    lab.configure(&vault("Safe", 1, ""));
    lab.run("plan -out=saved").succeeded().never_says(MARK);
    lab.run("show -json saved").succeeded().never_says(MARK);
    let applied = lab.run("apply saved");
    applied.succeeded().never_says(MARK);
    let sent = [
        r#"create Some("s3cret-1")"#,
        r#"configure Some("s3cret-1")"#,
    ];
    assert_eq!(lab.take_calls(), sent);
    assert!(assert_nothing_is_stored(&lab).contains("lower_case"));
    assert!(lab.read("trace.log").contains("create sends"));

    // Neither another value nor another update sends a password whose version is the same.
    set_secret(&mut lab, "s3cret-2");
    lab.run("plan -detailed-exitcode").succeeded();
    lab.configure(&vault("Safer", 1, ""));
    lab.apply().succeeded().never_says(MARK);
    assert_eq!(lab.take_calls(), ["update None"]);
    let id = lab.attributes("lab_vault")["id"].clone();
    let remote = lab.json(&format!("cloud/{}.json", id.as_str().unwrap()));
    assert_eq!(remote["recovery"]["phrase"], "s3cret-2-phrase");
    assert_eq!(remote["recovery"]["tries"], 3);
    assert_eq!(remote["owners"]["ann"]["key"], "s3cret-2-key");
    assert_eq!(remote["guest"][0]["address"], "192.0.2.77");

    lab.configure(&vault("Safer", 2, ""));
    lab.flag("refuses");
    lab.apply().failed().says("refused").never_says(MARK);
    lab.unflag("refuses");
    let lookup = format!("\ndata \"lab_vault\" \"it\" {{\n id = {id}\n}}");
    lab.configure(&(vault("Safer", 2, "") + &lookup));
    lab.apply().succeeded().never_says(MARK);
    assert_eq!(lab.take_calls(), [r#"update Some("s3cret-2")"#; 2]);
    assert_nothing_is_stored(&lab);

    // The CLI quotes the line that an error points at.
    lab.configure(
        "resource \"lab_vault\" \"it\" {\n name = \"it\"\n password = \"s3cret\"\n \
         guest {\n name = \"bob\"\n address = \"s3cret\"\n }\n}",
    );
    let invalid = lab.run("validate");
    invalid
        .failed()
        .says("guest[0].address")
        .says("must be set when password is")
        .never_says(MARK);
}

fn a_resumed_create_gets_the_values(mut lab: Lab) {
    let timeouts =
        |create| format!("timeouts {{\n create = {create:?}\n fail_on_timeout = false\n}}");
    set_secret(&mut lab, "s3cret-1");
    lab.configure(&vault("safe", 1, &timeouts("3s")));
    lab.flag("pending");
    lab.apply().succeeded().never_says(MARK);
    assert!(
        assert_nothing_is_stored(&lab).contains("unfinished"),
        "the create has finished"
    );

    lab.unflag("pending");
    lab.configure(&vault("safe", 1, &timeouts("1h")));
    lab.apply().succeeded().never_says(MARK);
    let sent = [
        r#"create Some("s3cret-1")"#,
        r#"configure Some("s3cret-1")"#,
    ];
    assert_eq!(lab.take_calls(), sent);
    assert_nothing_is_stored(&lab);
}

/// That another value matches the entry shows that the journal has no hash of the first.
fn a_create_that_is_picked_up_ends_with_this_runs_values(mut lab: Lab) {
    set_secret(&mut lab, "s3cret-1");
    lab.configure(&vault("safe", 1, ""));
    lab.flag("pending");
    let mut apply = lab.start("apply -auto-approve");
    lab.wait_for_calls("read", 1);
    apply.signal(Target::Group, Signal::Kill);
    apply.wait().was_killed();
    assert_no_file_has_a_secret(&lab.path(""));
    assert_eq!(lab.take_calls(), [r#"create Some("s3cret-1")"#]);

    lab.unflag("pending");
    set_secret(&mut lab, "s3cret-2");
    lab.apply().succeeded().never_says(MARK);
    let sent = [
        r#"configure Some("s3cret-2")"#,
        r#"update Some("s3cret-2")"#,
    ];
    assert_eq!(lab.take_calls(), sent);
    assert_nothing_is_stored(&lab);
    lab.run("plan -detailed-exitcode").succeeded();
}
