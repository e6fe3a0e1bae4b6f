//! `moved` blocks between resource types.

use crate::lab::Lab;

with_both_clis!(
    a_renamed_type_keeps_its_object_and_what_it_remembers,
    another_providers_object_moves_only_where_it_may,
);

fn moved(from: &str, to: &str) -> String {
    format!("\nmoved {{\n from = {from}.it\n to = {to}.it\n}}")
}

fn a_renamed_type_keeps_its_object_and_what_it_remembers(lab: Lab) {
    // The API lower-cases the name, so without its private state this would be replaced.
    let site = "resource \"lab_site\" \"it\" {\n name = \"Web\"\n}";
    lab.configure(site);
    lab.apply().succeeded();
    let before = lab.json("terraform.tfstate");
    let earlier_release = lab
        .read("terraform.tfstate")
        .replace("lab_site", "lab_website");
    lab.write("terraform.tfstate", &earlier_release);

    lab.configure(&format!("{site}{}", moved("lab_website", "lab_site")));
    lab.apply()
        .succeeded()
        .says("lab_website.it has moved to lab_site.it")
        .says("0 added, 0 changed, 0 destroyed");
    assert_eq!(
        lab.json("terraform.tfstate")["resources"],
        before["resources"]
    );
}

fn another_providers_object_moves_only_where_it_may(lab: Lab) {
    lab.write("cloud/7.json", r#"{"number": 7}"#);
    lab.configure("resource \"terraform_data\" \"it\" {\n input = { number = 7, bits = 256 }\n}");
    lab.apply().succeeded();

    let disk = "resource \"lab_disk\" \"it\" {\n name = \"7\"\n size_gb = 1\n}";
    lab.configure(&format!("{disk}{}", moved("terraform_data", "lab_disk")));
    lab.apply()
        .failed()
        .says("A terraform_data can't be moved to lab_disk")
        .says("takes objects from no other type");

    // The seed forces replacement, and neither the source nor the API has it.
    let key = "resource \"lab_key\" \"it\" {\n number = 7\n seed = \"abc\"\n}";
    lab.configure(&format!("{key}{}", moved("terraform_data", "lab_key")));
    lab.apply()
        .succeeded()
        .says("0 added, 1 changed, 0 destroyed");
    assert_eq!(lab.state().id("lab_key.it"), "7");
    assert!(lab.take_calls().is_empty());
    lab.plan().succeeded();
}
