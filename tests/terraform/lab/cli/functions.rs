//! Provider functions.

use crate::lab::Lab;

with_both_clis!(
    a_function_takes_nulls_unknowns_and_partial_objects,
    a_functions_errors_point_at_their_arguments,
);

fn a_function_takes_nulls_unknowns_and_partial_objects(lab: Lab) {
    lab.configure(
        r#"
        resource "terraform_data" "host" {
          input = "late"
        }
        output "plain" {
          value = provider::lab::url(null, { host = "a" })
        }
        output "later" {
          value = provider::lab::url("ftp", { host = terraform_data.host.output, port = 21 }, "x", 7)
        }"#,
    );
    lab.apply().succeeded().says("later = (known after apply)");
    assert_eq!(lab.state().output("plain"), "https://a:443/");
    assert_eq!(lab.state().output("later"), "ftp://late:21/x/7");
}

fn a_functions_errors_point_at_their_arguments(mut lab: Lab) {
    lab.may_crash = true;
    lab.configure(
        r#"
        output "panics" {
          value = provider::lab::url(null, { host = "a", port = 13 })
        }
        output "refused" {
          value = provider::lab::url(null, { host = "" })
        }
        output "unfit" {
          value = provider::lab::url(null, { host = "a", port = 70000 })
        }"#,
    );
    lab.run("plan")
        .failed()
        .says("the port is unlucky")
        .says(r#"Invalid value for "server" parameter: it has no host."#)
        .says(r#"Invalid value for "server" parameter: server.port: It must be"#);
}
