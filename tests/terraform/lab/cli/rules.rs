//! Validation, deprecation, conditional replacement and the environment, as the CLIs show them.

use crate::lab::Lab;

with_both_clis!(
    validate_reports_every_problem_and_no_secret,
    a_value_is_checked_as_soon_as_it_is_known,
    only_a_shrinking_or_failed_pool_is_replaced,
    the_provider_block_falls_back_on_the_environment,
);

/// `terraform_data.later.output` is unknown until `later` has been applied.
fn pool(arguments: &str, later: u32) -> String {
    format!(
        "resource \"terraform_data\" \"later\" {{\n input = {later}\n}}\n\
         resource \"lab_pool\" \"it\" {{\n{arguments}\n}}"
    )
}

fn validate_reports_every_problem_and_no_secret(lab: Lab) {
    let arguments = r#"
        name     = "Big"
        size     = 5
        max_size = 4
        zone     = "a"
        password = "hunter2"
        policy   = "{"
    "#;
    lab.configure(&(pool(arguments, 0) + "\ndata \"lab_files\" \"it\" {\n suffix = \"\"\n}"));
    lab.run("validate")
        .failed()
        .says("name = \"Big\" It must match `^[a-z]+$`.")
        .says("size = 5 It must be at most max_size.")
        .says("Warning: zone is deprecated")
        .says("zone = \"a\" Pools now span every zone.")
        .says("Invalid value for password")
        .says("is too short")
        .never_says("hunter2")
        .says("policy = \"{\" It must be JSON")
        .says("suffix = \"\" It must have at least 1 character.");
}

fn a_value_is_checked_as_soon_as_it_is_known(lab: Lab) {
    lab.configure(&pool(
        "name = \"a\"\n size = terraform_data.later.output",
        0,
    ));
    lab.apply().failed().says("It must be at least 1.");
    assert_eq!(lab.take_calls(), [""; 0]);
    lab.configure(&pool("name = \"a\"\n size = 5", 0));
    lab.apply().succeeded();

    // A replacement whose fault is known at plan time, though not to `validate`, beside an unknown.
    lab.write("variables.tf", "variable \"max\" {\n default = 4\n}");
    let arguments = "name = \"b${terraform_data.later.output}\"\n size = 5\n max_size = var.max";
    lab.configure(&pool(arguments, 1));
    lab.apply().failed().says("It must be at most max_size.");
    assert_eq!(lab.take_calls(), ["create"]);
}

fn only_a_shrinking_or_failed_pool_is_replaced(lab: Lab) {
    let apply = |size: &str, policy: &str, expires: &str| {
        let arguments =
            format!("name = \"a\"\n size = {size}\n policy = {policy:?}\n expires = {expires:?}");
        lab.configure(&pool(&arguments, 0));
        lab.apply().succeeded();
        lab.take_calls()
    };
    let (policy, expires) = (r#"{ "b": 1.0, "a": [] }"#, "2030-01-31T10:00:00+01:00");
    assert_eq!(apply("5", policy, expires), ["create"]);
    assert_eq!(
        apply("5", r#"{"a":[],"b":1}"#, "2030-01-31T09:00:00Z"),
        [""; 0]
    );
    assert_eq!(apply("6", policy, expires), ["update"]);
    assert_eq!(apply("4", policy, expires), ["delete", "create"]);

    lab.flag("failed");
    lab.run("apply -refresh-only -auto-approve")
        .succeeded()
        .says("it ran dry");
    lab.plan().found_changes().says("must be replaced");
    lab.unflag("failed");
    lab.plan().succeeded().never_says("has failed");

    lab.configure(&pool(
        "name = \"a\"\n size = terraform_data.later.output",
        9,
    ));
    lab.plan()
        .found_changes()
        .says("must be replaced")
        .says("new size may not need a new object");
}

fn the_provider_block_falls_back_on_the_environment(mut lab: Lab) {
    lab.configure("data \"lab_files\" \"it\" {}");
    lab.write("provider.tf", "provider \"lab\" {\n folder = \"\"\n}");
    lab.run("validate")
        .failed()
        .says("folder = \"\" It must have at least 1 character.");

    lab.write("provider.tf", "");
    lab.env.insert("LAB_TOKEN", "from-the-environment".into());
    lab.env.insert("LAB_FOLDER", "elsewhere".into());
    lab.plan()
        .failed()
        .says("(sensitive value) opens no folder at elsewhere");
    lab.write("elsewhere/found.json", "{}");
    lab.apply().succeeded();
    assert_eq!(lab.attributes("lab_files")["names"][0], "found.json");
}
