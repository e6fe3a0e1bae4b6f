//! The acceptance harness itself: what its steps catch, and what they leave behind.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::panic::{self, AssertUnwindSafe};

use crudline_test::acceptance::{APPLY, Import, Provider};

use crate::lab::{LAB, Lab};

with_both_clis!(
    a_plan_that_is_not_empty_fails_the_step_and_the_object_is_destroyed,
    an_import_names_what_it_lost_and_hides_secrets,
    an_import_may_ignore_what_orders_a_set,
    an_invalid_last_configuration_does_not_stop_the_destroy,
    a_panic_during_an_apply_still_destroys_its_object,
    a_failed_destroy_keeps_the_state_and_says_where,
);

const IT: &str = "lab_probe.it";

fn probe(arguments: &str) -> String {
    format!("resource \"lab_probe\" \"it\" {{\n name = \"it\"\n {arguments}\n}}\n")
}

/// Runs what should panic, and asserts that the message has each of these.
#[track_caller]
fn failure(test: impl FnOnce(), words: &[&str]) -> String {
    let panic = panic::catch_unwind(AssertUnwindSafe(test)).expect_err("it should fail");
    let message = *panic.downcast::<String>().unwrap();
    for word in words {
        assert!(message.contains(word), "no {word:?} in: {message}");
    }
    message
}

fn a_plan_that_is_not_empty_fails_the_step_and_the_object_is_destroyed(lab: Lab) {
    let restless = probe("") + "resource \"terraform_data\" \"clock\" {\n input = timestamp()\n}";
    failure(
        || lab.steps(|steps| drop(steps.apply(restless))),
        &[
            "should have found nothing to do after the apply",
            "terraform_data.clock will be updated in-place",
        ],
    );
    assert_eq!(lab.take_calls(), ["create", "finish", "delete"]);
}

fn an_import_names_what_it_lost_and_hides_secrets(lab: Lab) {
    lab.steps(|steps| {
        let applied = steps.apply(probe("size = 2\n password = \"hunter22\""));
        failure(
            || _ = applied.has(IT, "size", 3),
            &["lab_probe.it.size should be 3, but is 2"],
        );
        failure(|| _ = applied.has(IT, "sise", ()), &["no attribute sise"]);

        let import = Import::of(IT).ignoring("secret").ignoring("finished");
        let message = failure(
            || steps.import(import),
            &["password: (sensitive value) after the apply, null after the import"],
        );
        assert_eq!(message.matches("after the import").count(), 1, "{message}");
        assert_eq!(lab.state(), applied.state);
    });
}

fn an_import_may_ignore_what_orders_a_set(lab: Lab) {
    let thing = r#"
        resource "lab_thing" "it" {
          name = "it"
          rule {
            port     = 1
            protocol = "udp"
            note     = "a"
          }
          rule {
            port = 1
            note = "b"
          }
        }"#;
    lab.steps(|steps| {
        steps
            .apply(thing)
            .has("lab_thing.it", "rule.0.protocol", "udp");
        steps.import(Import::of("lab_thing.it").ignoring("rule.note"));
    });
}

fn an_invalid_last_configuration_does_not_stop_the_destroy(lab: Lab) {
    lab.steps(|steps| {
        // The only apply that gets anywhere fails, and leaves a tainted object.
        lab.flag("failed");
        assert!(steps.fails(probe(""), "it melted").state.is_tainted(IT));
        lab.unflag("failed");
        failure(
            || drop(steps.fails(probe("colour = 1"), "too dark")),
            &["an error with \"too dark\"", "Unsupported argument"],
        );
    });
    assert_eq!(lab.take_calls(), ["create", "delete"]);
}

fn a_panic_during_an_apply_still_destroys_its_object(lab: Lab) {
    lab.configure(&probe(""));
    lab.flag("pending");
    let test = || {
        lab.steps(|steps| {
            let _apply = steps.module().start(APPLY);
            lab.wait_for_calls("read", 1);
            assert_eq!(lab.take_calls(), ["something else"]);
        });
    };
    failure(test, &["something else"]);
    assert_eq!(lab.take_calls(), ["delete"]);
}

fn a_failed_destroy_keeps_the_state_and_says_where(lab: Lab) {
    lab.flag("delete.refuses");
    let message = failure(
        || lab.steps(|steps| drop(steps.apply(probe("")))),
        &["the final destroy failed"],
    );
    let folder = lab.path("");
    drop(lab);
    assert!(message.contains(folder.to_str().unwrap().trim_end_matches('/')));

    fs::remove_file(folder.join("cloud/delete.refuses")).unwrap();
    let advice = format!("{} -auto-approve", message.lines().last().unwrap());
    let destroyed = std::process::Command::new("sh")
        .args(["-c", &advice])
        .env("CHECKPOINT_DISABLE", "1")
        .current_dir(&folder)
        .output()
        .unwrap();
    assert!(destroyed.status.success(), "{destroyed:?}");
    assert!(!folder.join("cloud/it.json").exists());
    fs::remove_dir_all(folder).unwrap();
}

#[test]
fn only_its_owner_can_enter_a_module() {
    let module = LAB.module("tofu");
    let mode = fs::metadata(module.path("")).unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o700);
}

#[test]
fn a_missing_cli_or_provider_is_named() {
    failure(
        || drop(LAB.module("no-such-tofu").apply()),
        &["needs `no-such-tofu`, which was not found"],
    );
    failure(
        || drop(Provider::new("lab", "no-such-provider").module("tofu")),
        &["can't install the provider \"no-such-provider\""],
    );
}

#[test]
fn a_command_inherits_only_path_and_the_variables_that_are_named() {
    // `env` in place of a CLI prints what a CLI would get. Cargo sets many variables for a test.
    let provider = LAB.inherit(&["CARGO_PKG_NAME", "UNSET"]);
    let mut module = provider
        .env(&[("A", "shared"), ("B", "shared")])
        .module("env");
    module.env.insert("B", "own".into());
    let outcome = module.run(&[]);
    let variables = outcome.succeeded().text.lines();
    let mut names: Vec<_> = variables
        .filter_map(|line| line.split('=').next())
        .collect();
    names.sort();
    assert_eq!(
        names.join(" "),
        "A B CARGO_PKG_NAME CHECKPOINT_DISABLE HOME PATH PROVIDER_PID_FILE \
         TF_CLI_ARGS TF_CLI_CONFIG_FILE TF_INPUT"
    );
    outcome.says("A=shared").says("B=own");
    let folder = module.path("");
    outcome.says(&format!("HOME={}", folder.components().as_path().display()));
}
