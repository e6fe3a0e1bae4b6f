//! The acceptance test that `docs/testing.md` shows.

use crudline_test::acceptance::Provider;

const LAB: Provider = Provider::new("lab", env!("CARGO_BIN_EXE_terraform-provider-lab"));

fn thing(port: u32) -> String {
    format!("resource \"lab_thing\" \"it\" {{\n name = \"it\"\n port = {port}\n}}")
}

#[test]
#[ignore = "needs tofu on PATH"]
fn a_thing_is_created_imported_and_updated() {
    LAB.module("tofu").steps(|steps| {
        steps.preamble(r#"provider "lab" { folder = "." }"#);
        steps.apply(thing(80)).has("lab_thing.it", "port", 80);
        steps.import("lab_thing.it");
        steps.apply(thing(443)).says("0 added, 1 changed");
        steps.fails(thing(70000), "from 0 to 65535");
    });
}
