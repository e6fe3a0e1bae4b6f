//! A `provider` block that comes to point somewhere else.

use crate::lab::Lab;

with_both_clis!(each_way_on_from_another_endpoint_works);

const KEY: &str = "resource \"lab_key\" \"it\" {\n number = 5\n seed = \"s\"\n}";

fn point_at(lab: &Lab, folder: &str, more: &str) {
    let block = format!("provider \"lab\" {{\n folder = {folder:?}\n {more}\n}}");
    lab.write("provider.tf", &block);
}

/// The value of `CRUDLINE_MOVED` that the error gives.
#[track_caller]
fn stop(lab: &Lab, command: &str) -> String {
    let outcome = lab.run(command);
    outcome
        .failed()
        .says("lab_key \"5\" was made under other provider settings");
    outcome.says("`terraform state rm lab_key.<name>`");
    let (_, rest) = outcome.text.split_once("CRUDLINE_MOVED=").unwrap();
    rest.split_whitespace().next().unwrap().to_owned()
}

fn each_way_on_from_another_endpoint_works(mut lab: Lab) {
    lab.configure(KEY);
    lab.apply().succeeded();
    let notes = &lab.attributes("lab_key")["crudline_progress"];
    assert!(notes.to_string().len() < 150, "{notes}");

    // A stranger's namesake is not destroyed.
    lab.write("other/5.json", &lab.read("cloud/5.json"));
    point_at(&lab, "other", "");
    stop(&lab, "destroy -auto-approve -refresh=false");
    assert!(lab.path("other/5.json").exists());

    // Going back costs nothing, and what the endpoint doesn't include is no move.
    let harmless = "token = \"another-token\"\n user = \"ann\"\n timeouts {\n read = \"1h\"\n }";
    point_at(&lab, "cloud", harmless);
    lab.run("plan -refresh-only")
        .succeeded()
        .says("No changes.")
        .never_says("provider settings");

    // A move is confirmed once.
    point_at(&lab, "./cloud", "");
    let moved = stop(&lab, "plan");
    lab.env.insert("CRUDLINE_MOVED", moved);
    lab.apply()
        .succeeded()
        .says("0 added, 0 changed, 0 destroyed");
    lab.env.remove("CRUDLINE_MOVED");
    lab.plan().succeeded();

    // An object that is forgotten stays where it is.
    lab.write("empty/calls", "");
    point_at(&lab, "empty", "");
    stop(&lab, "apply -auto-approve");
    lab.run("state rm lab_key.it").succeeded();
    lab.apply()
        .succeeded()
        .says("1 added, 0 changed, 0 destroyed");
    assert!(lab.path("cloud/5.json").exists() && lab.path("empty/5.json").exists());
}
