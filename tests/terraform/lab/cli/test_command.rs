//! `terraform test` and `tofu test`.

use crudline_test::acceptance::{Signal, Target};
use serde_json::json;

use crate::lab::Lab;

with_both_clis!(
    a_test_creates_checks_and_tears_down,
    one_ctrl_c_lets_a_test_finish_and_tear_down,
    sigterm_still_lets_a_test_tear_down,
    real_objects_are_torn_down_beside_an_overridden_one,
    a_mocked_provider_makes_no_call,
    a_plain_word_in_place_of_the_progress_is_warned_of,
);

const PROBE: &str = "resource \"lab_probe\" \"it\" {\n name = \"it\"\n}\n";
/// Its ID is a number, which a double's random text is not.
const KEY: &str = "resource \"lab_key\" \"it\" {\n number = 7\n seed = \"s\"\n}\n";

fn run_block(name: &str, condition: &str) -> String {
    format!(
        "run \"{name}\" {{\n assert {{\n condition = {condition}\n error_message = \"wrong\"\n }}\n}}\n"
    )
}

fn write_test(lab: &Lab, config: &str, test: &str) {
    lab.configure(config);
    lab.write("main.tftest.hcl", test);
}

#[track_caller]
fn assert_torn_down(lab: &Lab, calls: &[&str]) {
    assert_eq!(lab.take_calls(), calls);
    assert!(!lab.path("cloud/it.json").exists());
}

fn a_test_creates_checks_and_tears_down(lab: Lab) {
    let test = run_block("first", "lab_probe.it.finished")
        + &run_block("again", "lab_probe.it.id == \"it\"");
    write_test(&lab, PROBE, &test);
    lab.run("test")
        .succeeded()
        .says("2 passed")
        .never_says("Warning: lab");
    assert_torn_down(&lab, &["create", "finish", "delete"]);
}

/// Signals the whole process group, as a terminal does, while the create is being polled.
fn signal_a_test(lab: &Lab, signal: Signal) {
    write_test(lab, PROBE, &run_block("slow", "lab_probe.it.finished"));
    lab.flag("pending");
    let mut cli = lab.start("test");
    lab.wait_for_calls("read", 1);
    cli.signal(Target::Group, signal);
    cli.wait_for_output("Interrupt received");
    lab.unflag("pending");
    cli.wait().never_says("left the following");
}

fn one_ctrl_c_lets_a_test_finish_and_tear_down(lab: Lab) {
    signal_a_test(&lab, Signal::Interrupt);
    assert_torn_down(&lab, &["create", "finish", "delete"]);
}

fn sigterm_still_lets_a_test_tear_down(lab: Lab) {
    signal_a_test(&lab, Signal::Terminate);
    assert_eq!(lab.take_calls().last().unwrap(), "delete");
    assert_torn_down(&lab, &[]);
}

fn real_objects_are_torn_down_beside_an_overridden_one(lab: Lab) {
    let test = "override_resource {\n target = lab_key.it\n}\n".to_owned()
        + &run_block("first", "lab_probe.it.finished")
        + &run_block("again", "lab_key.it.number == 7");
    write_test(&lab, &[PROBE, KEY].concat(), &test);
    lab.run("test")
        .succeeded()
        .says("2 passed")
        .never_says("crudline_progress");
    assert_torn_down(&lab, &["create", "finish", "delete"]);
}

fn a_mocked_provider_makes_no_call(lab: Lab) {
    let test = "mock_provider \"lab\" {}\n".to_owned()
        + &run_block("first", "lab_probe.it.name == \"it\"")
        + &run_block("again", "lab_key.it.number == 7");
    write_test(&lab, &[PROBE, KEY].concat(), &test);
    lab.run("test")
        .succeeded()
        .says("2 passed")
        .never_says("crudline_progress");
    assert_eq!(lab.read("cloud/calls"), "");
}

fn a_plain_word_in_place_of_the_progress_is_warned_of(lab: Lab) {
    lab.configure(PROBE);
    lab.apply().succeeded();
    let mut state = lab.json("terraform.tfstate");
    state["resources"][0]["instances"][0]["attributes"]["crudline_progress"] = json!("redacted");
    lab.write("terraform.tfstate", &state.to_string());

    // A refresh replaces the word, and a destroy doesn't show the warnings of its refresh.
    for command in ["plan", "destroy -auto-approve -refresh=false"] {
        lab.run(command)
            .succeeded()
            .says("crudline_progress of lab_probe \"it\" is not the provider's");
    }
    assert_torn_down(&lab, &["create", "finish", "delete"]);
}
