//! Ephemeral resources, in a configuration where one gives a second provider block its token.

use crudline_test::acceptance::{Signal, Target, wait_until};

use crate::lab::Lab;

with_both_clis!(
    a_lease_is_renewed_and_closed_and_its_password_is_kept_nowhere,
    a_lease_is_closed_when_terraform_is_killed,
    a_lease_is_validated,
);

const PASSWORD: &str = "password-for-ada";

fn configure(lab: &Lab, arguments: &str) {
    lab.configure(&format!(
        r#"
        ephemeral "lab_lease" "it" {{
          user = "ada"
          {arguments}
        }}
        provider "lab" {{
          alias = "leased"
          token = ephemeral.lab_lease.it.password
        }}
        resource "lab_probe" "it" {{
          provider = lab.leased
          name     = "it"
        }}"#
    ));
}

fn count(calls: &[String], call: &str) -> usize {
    calls.iter().filter(|made| *made == call).count()
}

fn a_lease_is_renewed_and_closed_and_its_password_is_kept_nowhere(mut lab: Lab) {
    configure(&lab, "millis = 200");
    lab.env.insert("TF_LOG_PROVIDER", "debug".into());
    lab.flag("pending");
    let mut apply = lab.start("apply -auto-approve");
    lab.wait_for_calls("create", 1);
    lab.take_calls();
    lab.wait_for_calls("renew", 2);
    // The close must come through a provider that has been told to stop.
    apply.signal(Target::Cli, Signal::Interrupt);
    (apply.wait().failed())
        .says("renewing the lease with (sensitive value)")
        .never_says(PASSWORD);
    assert_eq!(count(&lab.take_calls(), "close"), 1);

    lab.unflag("pending");
    lab.apply().succeeded().never_says(PASSWORD);
    let calls = lab.take_calls();
    // Once for the plan, and once for the apply.
    assert_eq!((count(&calls, "open"), count(&calls, "close")), (2, 2));
    assert!(!lab.read("terraform.tfstate").contains(PASSWORD));
}

fn a_lease_is_closed_when_terraform_is_killed(lab: Lab) {
    configure(&lab, "");
    lab.flag("pending");
    let mut apply = lab.start("apply -auto-approve");
    lab.wait_for_calls("create", 1);
    assert_eq!(count(&lab.take_calls(), "close"), 1);
    apply.signal(Target::Cli, Signal::Kill);
    apply.wait().was_killed();
    lab.wait_for_calls("close", 1);
    wait_until("the providers have ended", || !apply.provider_is_running());
}

fn a_lease_is_validated(lab: Lab) {
    configure(&lab, "millis = -1");
    lab.run("validate")
        .failed()
        .says("Invalid value for millis");
}
