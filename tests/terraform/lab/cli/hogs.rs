//! One call can't take what the others need.

use crudline_test::acceptance::{Signal, Target, wait_until};

use crate::lab::Lab;

with_both_clis!(
    a_long_printed_line_goes_to_the_log_masked,
    a_blocked_task_does_not_hold_up_the_deadline,
    a_busy_call_holds_up_neither_other_operations_nor_stop,
);

fn hog(arguments: &str) -> String {
    format!("resource \"lab_hog\" \"it\" {{\n {arguments}\n}}\n")
}

fn a_long_printed_line_goes_to_the_log_masked(mut lab: Lab) {
    lab.env.insert("TF_LOG_PROVIDER", "info".into());
    lab.env.insert("TF_LOG_PATH", "log".into());
    // The probe keeps the provider running, which at its exit waits only briefly for the log.
    lab.flag("pending");
    lab.configure(
        &(hog("name = \"loud\"\n prints = 200000")
            + "resource \"lab_probe\" \"it\" {\n name = \"it\"\n}"),
    );
    lab.write("log", "");
    let mut cli = lab.start("apply -auto-approve");
    wait_until("the end of the line is in the log", || {
        lab.read("log").contains(". (sensitive value)")
    });
    lab.unflag("pending");
    cli.wait().succeeded();

    let log = lab.read("log");
    let entries = log.lines().filter(|line| line.contains("@module=stdout"));
    let words = entries.flat_map(str::split_whitespace);
    let dots = words
        .map(|word| word.trim_end_matches(':'))
        .filter(|word| word.starts_with(".."));
    assert_eq!(dots.map(str::len).sum::<usize>(), 200_000);
    assert!(!log.contains("t0ken"));
}

fn a_blocked_task_does_not_hold_up_the_deadline(mut lab: Lab) {
    lab.env.insert("CRUDLINE_TIMEOUT_CREATE", "3s".into());
    lab.configure(&hog("name = \"stuck\"\n blocks = true"));
    lab.apply().failed().says("timed out");
    lab.wait_for_calls("blocked", 1);
    assert_eq!(lab.attributes("lab_hog")["id"], "stuck");
}

fn a_busy_call_holds_up_neither_other_operations_nor_stop(mut lab: Lab) {
    lab.flag("pending");
    // The hog's name is known only during the apply, beside the probe's create.
    lab.configure(
        &(hog("name = terraform_data.name.output")
            + "resource \"terraform_data\" \"name\" {\n input = \"slow\"\n}\n"
            + "resource \"lab_probe\" \"it\" {\n name = \"it\"\n}"),
    );
    lab.env.insert("TF_LOG_PROVIDER", "debug".into());
    lab.env.insert("TF_LOG_PATH", "log".into());
    let mut cli = lab.start("apply -auto-approve");
    wait_until("the hog is busy", || lab.path("cloud/parsing").exists());
    lab.take_calls();
    lab.wait_for_calls("read", 2);

    cli.signal(Target::Cli, Signal::Interrupt);
    wait_until("the provider has heard", || {
        lab.read("log").contains("asked to stop")
    });
    lab.flag("parsed");
    cli.wait().failed().says("was interrupted");
    assert_eq!(lab.attributes("lab_probe")["id"], "it");
}
