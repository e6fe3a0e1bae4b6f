//! Handlers that panic, block or give secrets away.

use crudline_test::acceptance::{Outcome, Signal, Target};
use serde_json::json;

use crate::lab::Lab;

with_both_clis!(
    a_panic_is_a_diagnostic_and_state_is_kept,
    blocked_threads_do_not_hold_up_the_deadline,
    blocked_threads_do_not_hold_up_stop,
    secrets_are_masked_in_diagnostics_and_logs,
    a_warning_is_shown_once_and_masked_however_the_call_ends,
    untaint_finishes_a_create,
    a_retained_object_is_not_said_to_be_deleted,
    an_untainted_create_that_failed_is_replaced,
    a_failed_update_keeps_what_the_handler_saved,
);

const SECRET: &str = "one \"time\"/sëcret";

fn probe(arguments: &str) -> String {
    format!("resource \"lab_probe\" \"it\" {{\n name = \"it\"\n {arguments}\n}}")
}

/// More than any machine's cores or an async runtime's workers.
fn crowd(lab: &Lab) -> usize {
    let count = std::thread::available_parallelism().unwrap().get() + 8;
    lab.configure(&format!(
        "resource \"lab_probe\" \"it\" {{\n count = {count}\n name = \"p${{count.index}}\"\n}}"
    ));
    lab.flag("read.blocks");
    count
}

#[track_caller]
fn assert_tainted(lab: &Lab, count: usize) {
    let state = lab.state();
    let probes = (state.addresses()).filter(|address| address.starts_with("lab_probe."));
    let probes: Vec<_> = probes.collect();
    assert_eq!(probes.len(), count);
    for probe in probes {
        assert!(state.is_tainted(probe));
        assert_eq!(state[probe]["id"], state[probe]["name"]);
        assert_eq!(state[probe]["secret"], SECRET);
    }
}

fn a_panic_is_a_diagnostic_and_state_is_kept(mut lab: Lab) {
    lab.may_crash = true;
    lab.configure(&(probe("") + "\nresource \"lab_thing\" \"other\" {\n name = \"other\"\n}"));
    lab.flag("read.panics");
    lab.apply()
        .failed()
        .says("`read` panicked")
        .says("lab_thing.other: Creation complete");
    assert_tainted(&lab, 1);

    lab.unflag("read.panics");
    lab.flag("delete.panics");
    lab.apply().failed().says("`delete` panicked");
    assert_eq!(lab.attributes("lab_probe")["id"], "it");

    lab.unflag("delete.panics");
    lab.apply().succeeded();
    lab.assert_converged();
}

fn blocked_threads_do_not_hold_up_the_deadline(mut lab: Lab) {
    let count = crowd(&lab);
    lab.env.insert("CRUDLINE_TIMEOUT_CREATE", "3s".into());
    lab.run(&format!("apply -auto-approve -parallelism={count}"))
        .failed()
        .says("timed out")
        .says("raise CRUDLINE_TIMEOUT_CREATE");
    assert_tainted(&lab, count);
}

fn blocked_threads_do_not_hold_up_stop(lab: Lab) {
    let count = crowd(&lab);
    let mut cli = lab.start(&format!("apply -auto-approve -parallelism={count}"));
    lab.wait_for_calls("read", count);
    cli.signal(Target::Cli, Signal::Interrupt);
    cli.wait().failed().says("was interrupted");
    assert_tainted(&lab, count);
}

fn secrets_are_masked_in_diagnostics_and_logs(mut lab: Lab) {
    const MASKED: &str = "echo (sensitive value) \"(sensitive value)\" \"(sensitive value)\" (sensitive value) (sensitive value) end";
    const LEAKS: [&str; 4] = ["hunter", "cret", "t0ken", "%6"];
    lab.env.insert("TF_LOG_PROVIDER", "trace".into());
    lab.env.insert("TF_LOG_PATH", "log".into());
    lab.may_crash = true;
    // From a file, since Terraform quotes the configuration's own lines.
    lab.write("password", "hunter\\2 \"é\"\n<&>");
    lab.configure(&probe("password = file(\"password\")"));
    for flag in ["create.refuses", "create.panics", "read.panics"] {
        lab.flag(flag);
        let mut outcome = lab.apply();
        outcome.failed().says(MASKED);
        outcome.text = outcome.text.replace("+ secret ", "");
        for leak in LEAKS {
            outcome.never_says(leak);
        }
        lab.unflag(flag);
    }

    let log = lab.read("log");
    assert!(
        log.lines()
            .any(|line| line.contains("[INFO]") && line.contains(&format!("read saw {MASKED}"))),
        "{log}"
    );
    assert!(log.contains("a handler panicked at"), "{log}");
    assert!(log.contains(r#"resource=\"lab_probe\""#), "{log}");
    for leak in LEAKS {
        assert!(!log.contains(leak), "{leak:?} in: {log}");
    }
}

fn a_retained_object_is_not_said_to_be_deleted(lab: Lab) {
    lab.flag("failed");
    lab.configure("resource \"lab_disk\" \"it\" {\n name = \"d\"\n size_gb = 1\n}");
    lab.apply().failed().says("forget it, without deleting it");
}

fn time_out_a_create(lab: &Lab) {
    lab.configure(&probe("timeouts {\n create = \"3s\"\n }"));
    lab.flag("pending");
    lab.apply().failed().says("timed out").says("untaint");
    lab.run("untaint lab_probe.it").succeeded();
    lab.unflag("pending");
    assert_eq!(lab.take_calls(), ["create"]);
}

fn untaint_finishes_a_create(lab: Lab) {
    time_out_a_create(&lab);
    lab.configure(&probe("size = 2"));
    lab.apply()
        .succeeded()
        .says("0 added, 1 changed, 0 destroyed");
    assert_eq!(lab.take_calls(), ["finish", "update"]);
    let stored = lab.attributes("lab_probe");
    assert_eq!(
        (&stored["finished"], &stored["secret"]),
        (&json!(true), &json!(SECRET))
    );
    lab.assert_converged();
}

fn an_untainted_create_that_failed_is_replaced(lab: Lab) {
    time_out_a_create(&lab);
    lab.flag("failed");
    lab.run("plan")
        .succeeded()
        .says("it melted")
        .says("must be replaced");
}

fn a_failed_update_keeps_what_the_handler_saved(mut lab: Lab) {
    lab.may_crash = true;
    lab.configure(&probe("size = 1\n password = \"first\""));
    lab.apply().succeeded();
    lab.configure(&probe("size = 2\n password = \"second\""));
    lab.flag("update.panics");
    lab.apply().failed();
    let stored = lab.attributes("lab_probe");
    assert_eq!(
        (&stored["size"], &stored["password"]),
        (&json!(2), &json!("first"))
    );

    lab.unflag("update.panics");
    lab.apply().succeeded().says("1 changed");
    assert_eq!(lab.attributes("lab_probe")["secret"], SECRET);
    lab.assert_converged();
}

fn a_warning_is_shown_once_and_masked_however_the_call_ends(lab: Lab) {
    fn assert_warns(output: &Outcome) -> &Outcome {
        let warning = "Warning: Probes are retired";
        assert_eq!(output.text.matches(warning).count(), 1, "{}", output.text);
        let output = output.says("Revoke (sensitive value).");
        output.never_says("similar warning")
    }
    lab.flag("warns");
    lab.configure(&probe(""));
    lab.flag("finish.refuses");
    assert_warns(lab.apply().failed());
    lab.unflag("finish.refuses");
    assert_warns(lab.run("plan").succeeded());

    std::fs::remove_file(lab.path("terraform.tfstate")).unwrap();
    assert_warns(lab.run("import lab_probe.it it").succeeded());

    lab.configure(&(probe("") + "\ndata \"lab_files\" \"all\" {}"));
    assert_warns(lab.run("plan").succeeded()).says("Warning: Listings end in May");
}
