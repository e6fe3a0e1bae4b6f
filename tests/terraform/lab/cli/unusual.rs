//! Late, changing, chosen and reused IDs, in plans, state and the journal.

use crudline_test::acceptance::{Signal, Target};
use serde_json::{Value, json};

use crate::lab::Lab;

with_both_clis!(
    a_create_with_no_id_yet_stays_in_state,
    a_create_that_turns_out_to_have_made_nothing_is_not_asked_about_again,
    a_killed_create_with_no_id_yet_is_picked_up,
    an_import_is_looked_up_and_an_update_may_change_the_id,
    only_a_rename_makes_the_id_unknown,
    an_interrupted_rename_is_followed,
    a_killed_create_is_proved_by_its_uid_and_not_by_its_name,
);

/// It is replaced whenever the user's ID is not known to stay.
const BADGE: &str =
    "resource \"terraform_data\" \"badge\" {\n triggers_replace = lab_user.it.id\n}";

fn image(lab: &Lab, size: u32, more: &str) {
    lab.configure(&format!(
        "resource \"lab_image\" \"it\" {{\n name = \"base\"\n size = {size}\n{more}\n}}"
    ));
}

fn user(lab: &Lab, name: &str, age: u32) {
    lab.configure(&format!(
        "resource \"lab_user\" \"it\" {{\n name = {name:?}\n age = {age}\n}}\n{BADGE}"
    ));
}

/// Kills an apply, and its provider, once this handler has been called so often.
fn kill_apply(lab: &Lab, call: &str, count: usize) {
    let mut apply = lab.start("apply -auto-approve");
    lab.wait_for_calls(call, count);
    apply.signal(Target::Group, Signal::Kill);
    apply.wait().was_killed();
}

fn a_create_with_no_id_yet_stays_in_state(lab: Lab) {
    image(&lab, 1, "timeouts {\n create = \"1s\"\n}");
    lab.flag("pending");
    lab.flag("keyed");
    lab.apply()
        .failed()
        .says("The API is still making the object");
    assert_eq!(lab.attributes("lab_image")["id"], Value::Null);
    lab.run("plan").succeeded().says("must be replaced");

    lab.run("untaint lab_image.it").succeeded();
    lab.apply().failed().says("go on with its create");
    lab.unflag("pending");
    image(&lab, 1, "");
    lab.apply().succeeded();
    assert_eq!(lab.attributes("lab_image")["key"], "shown once");
    assert_eq!(lab.attributes("lab_image")["id"], "base@1");
    assert_eq!(lab.take_calls(), ["create", "configure"]);
    lab.assert_converged();
}

fn a_create_that_turns_out_to_have_made_nothing_is_not_asked_about_again(lab: Lab) {
    image(
        &lab,
        1,
        "timeouts {\n create = \"1s\"\n fail_on_timeout = false\n}",
    );
    lab.flag("pending");
    lab.apply()
        .succeeded()
        .says("The create of lab_image is not finished");
    lab.unflag("pending");
    lab.flag("failed");
    lab.run("apply -auto-approve -refresh=false")
        .failed()
        .says("no quota");
    lab.unflag("failed");
    lab.run("plan")
        .succeeded()
        .says("1 to add, 0 to change, 0 to destroy");
}

fn a_killed_create_with_no_id_yet_is_picked_up(lab: Lab) {
    image(&lab, 1, "");
    lab.flag("pending");
    kill_apply(&lab, "read", 2);
    lab.write("cloud/calls", "create\n");
    // The operation is still running when the next apply looks.
    let mut apply = lab.start("apply -auto-approve");
    lab.wait_for_calls("read", 5);
    lab.unflag("pending");
    // A poll that was killed may have been the only one to show the image's key.
    apply.wait().failed().says("picked up without its key");
    assert_eq!(lab.attributes("lab_image")["id"], "base@1");
    assert_eq!(lab.take_calls(), ["create", "configure"]);
}

fn an_import_is_looked_up_and_an_update_may_change_the_id(lab: Lab) {
    image(&lab, 1, "");
    lab.run("import lab_image.it base")
        .failed()
        .says("no image has that name");
    lab.write("cloud/base@1.json", r#"{"name": "base", "size": 1}"#);
    lab.run("import lab_image.it base").succeeded();
    lab.assert_converged();

    image(&lab, 2, "");
    lab.apply().succeeded();
    assert_eq!(lab.attributes("lab_image")["id"], "base@2");
    lab.assert_converged();
    lab.run("destroy -auto-approve").succeeded();
    assert_eq!(lab.take_calls(), ["delete base"]);
}

fn only_a_rename_makes_the_id_unknown(lab: Lab) {
    user(&lab, "ann", 30);
    lab.apply().succeeded();
    user(&lab, "ann", 31);
    lab.apply()
        .succeeded()
        .says("0 added, 1 changed, 0 destroyed");
    user(&lab, "bob", 31);
    lab.apply()
        .succeeded()
        .says("1 added, 1 changed, 1 destroyed");
    assert_eq!(lab.attributes("lab_user")["id"], "bob");
    lab.assert_converged();

    // An argument that is not known until the apply counts only if it is part of the ID.
    for (name, age, destroyed) in [("\"bob\"", "length(UNKNOWN)", 0), ("UNKNOWN", "31", 1)] {
        let later = format!("terraform_data.later_{destroyed}");
        let arguments =
            format!("name = {name}\n age = {age}").replace("UNKNOWN", &format!("{later}.id"));
        lab.write(
            &format!("{later}.tf"),
            &format!("resource \"terraform_data\" \"later_{destroyed}\" {{}}"),
        );
        lab.configure(&format!(
            "resource \"lab_user\" \"it\" {{\n {arguments}\n}}\n{BADGE}"
        ));
        lab.apply()
            .succeeded()
            .says(&format!("1 changed, {destroyed} destroyed"));
    }
}

fn an_interrupted_rename_is_followed(lab: Lab) {
    user(&lab, "ann", 30);
    lab.apply().succeeded();
    user(&lab, "bob", 30);
    lab.flag("silent");
    let mut apply = lab.start("apply -auto-approve");
    lab.wait_for_calls("update", 1);
    apply.signal(Target::Cli, Signal::Interrupt);
    apply.wait().failed();
    assert_eq!(lab.attributes("lab_user")["id"], "ann");

    lab.unflag("silent");
    let namesake = json!({"name": "ann", "age": 30, "serial": 0});
    lab.write("cloud/ann.json", &namesake.to_string());
    lab.apply().succeeded();
    assert_eq!(lab.attributes("lab_user")["id"], "bob");
    lab.assert_converged();
    lab.run("destroy -auto-approve").succeeded();
    assert_eq!(lab.json("cloud/ann.json"), namesake);
}

fn a_killed_create_is_proved_by_its_uid_and_not_by_its_name(lab: Lab) {
    user(&lab, "ann", 30);
    lab.flag("pending");
    // Two reads check the name, and the third shows the uid.
    kill_apply(&lab, "read", 4);
    lab.unflag("pending");
    lab.apply().succeeded();
    assert_eq!(lab.take_calls(), ["create"]);
    lab.run("destroy -auto-approve").succeeded();

    lab.flag("silent");
    kill_apply(&lab, "create", 1);
    lab.unflag("silent");
    for _ in 0..2 {
        lab.apply().failed().says("Nothing but its ID");
    }
    assert_eq!(lab.take_calls(), ["delete", "create"]);
}
