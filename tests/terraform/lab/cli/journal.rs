//! The journal, with an endpoint that the author names.

use crudline_test::acceptance::{Signal, Target, wait_until};

use crate::lab::Lab;

with_both_clis!(other_provider_attributes_may_change);

fn other_provider_attributes_may_change(lab: Lab) {
    let provider = |folder: &str, user: &str| {
        let block = format!("provider \"lab\" {{\n folder = {folder:?}\n user = {user:?}\n}}");
        lab.write("provider.tf", &block);
    };
    provider("cloud", "first");
    lab.configure("resource \"lab_probe\" \"it\" {\n name = \"it\"\n}");
    lab.flag("pending");
    let mut apply = lab.start("apply -auto-approve");
    lab.wait_for_calls("read", 1);
    apply.signal(Target::Cli, Signal::Kill);
    apply.wait().was_killed();
    // A provider that outlived the CLI could see the object ready, and finish the create.
    wait_until("the provider has ended", || !apply.provider_is_running());
    lab.unflag("pending");

    // The probe's ID is its name, so nothing proves that the object is still the same one.
    provider("cloud", "second");
    lab.apply().failed().says("Nothing but its ID");
    assert_eq!(lab.take_calls(), ["create"]);
}
