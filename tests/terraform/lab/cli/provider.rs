//! The provider's own block, and data sources.

use serde_json::json;

use crate::lab::Lab;

with_both_clis!(
    configuration_may_be_unknown_at_plan_time,
    configuration_errors_name_their_cause,
    data_sources_are_bounded_reads,
    a_lookup_hides_what_the_spec_calls_sensitive,
    a_data_source_says_why_nothing_was_found,
    the_providers_own_log_level_only_narrows_the_log,
    large_values_pass,
);

fn configuration_may_be_unknown_at_plan_time(lab: Lab) {
    let provider = |round| {
        format!(
            "resource \"terraform_data\" \"site\" {{\n input = [\"cloud\", {round}]\n}}\n\
             provider \"lab\" {{\n folder = terraform_data.site.output[0]\n}}"
        )
    };
    lab.write("provider.tf", &provider(1));
    lab.configure("resource \"lab_thing\" \"it\" {\n name = \"it\"\n}");
    lab.apply().succeeded().says("2 added");

    lab.write("provider.tf", &provider(2));
    lab.write("data.tf", "data \"lab_files\" \"all\" {}");
    lab.run("plan").failed().says("not configured yet");
    lab.write(
        "data.tf",
        "data \"lab_files\" \"all\" {\n depends_on = [terraform_data.site]\n}",
    );
    lab.apply()
        .succeeded()
        .says("was not refreshed")
        .says("0 added, 1 changed, 0 destroyed");
    lab.assert_converged();
}

fn configuration_errors_name_their_cause(mut lab: Lab) {
    lab.configure("data \"lab_files\" \"all\" {}");
    lab.write(
        "provider.tf",
        &crate::lab::PROVIDER.replace("{", "{\n folder = \"fog\""),
    );
    lab.run("plan")
        .failed()
        .says("(sensitive value) opens no folder at fog");
    lab.env.insert("CRUDLINE_TIMEOUT_READ", "soon".into());
    lab.run("plan")
        .failed()
        .says("Invalid value for CRUDLINE_TIMEOUT_READ");
}

fn data_sources_are_bounded_reads(lab: Lab) {
    lab.configure("data \"lab_files\" \"all\" {}");
    lab.run("plan").failed().says("No lab_files was found");

    lab.write("cloud/d.json", r#"{ "name": "d", "size_gb": 4 }"#);
    lab.configure("data \"lab_files\" \"all\" {}\ndata \"lab_disk\" \"d\" {\n id = \"d\"\n}");
    lab.apply().succeeded();
    assert_eq!(
        lab.attributes("lab_files"),
        json!({ "suffix": ".json", "names": ["d.json"], "timeouts": null })
    );
    assert_eq!(lab.attributes("lab_disk")["size_gb"], 4);

    lab.flag("busy");
    lab.configure("data \"lab_files\" \"all\" {\n timeouts {\n read = \"2s\"\n }\n}");
    lab.run("plan")
        .failed()
        .says("read of lab_files \"suffix = .json\"")
        .says("limit 2s")
        .says("the folder is busy");
}

fn a_data_source_says_why_nothing_was_found(lab: Lab) {
    lab.flag("unlisted");
    lab.configure("data \"lab_files\" \"all\" {}");
    lab.run("plan")
        .failed()
        .says("nothing for these arguments: listings were withdrawn in May");
}

fn the_providers_own_log_level_only_narrows_the_log(mut lab: Lab) {
    lab.configure("resource \"lab_thing\" \"it\" {\n name = \"it\"\n}");
    lab.env.insert("TF_LOG_PROVIDER_LAB", "debug".into());
    lab.run("plan").succeeded().never_says("connecting");
    lab.env.insert("TF_LOG_PROVIDER", "debug".into());
    lab.run("plan").succeeded().says("connecting");
    lab.env.insert("TF_LOG_PROVIDER_LAB", "info".into());
    lab.run("plan").succeeded().never_says("connecting");
}

fn a_lookup_hides_what_the_spec_calls_sensitive(lab: Lab) {
    lab.write("cloud/p.json", r#"{ "name": "p", "password": "hunter22" }"#);
    lab.configure(
        "data \"lab_probe\" \"it\" {\n id = \"p\"\n}\n\
         resource \"terraform_data\" \"user\" {\n input = data.lab_probe.it.password\n}",
    );
    lab.run("plan")
        .succeeded()
        .says("input = (sensitive value)")
        .never_says("hunter22");
}

/// gRPC's usual limit is 4 MiB.
fn large_values_pass(lab: Lab) {
    lab.write("password", &"x".repeat(5 << 20));
    lab.configure("resource \"lab_thing\" \"it\" {\n name = \"it\"\n login {\n user = \"u\"\n password = file(\"password\")\n }\n}");
    lab.apply().succeeded();
    assert_eq!(
        lab.attributes("lab_thing")["login"]["password"]
            .as_str()
            .unwrap()
            .len(),
        5 << 20
    );
}
