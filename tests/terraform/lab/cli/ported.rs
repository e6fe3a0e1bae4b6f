//! State that Go's SDK wrote, and resource identity.

use serde_json::{Value, json};

use crate::lab::Lab;

with_both_clis!(gos_state_opens_with_an_empty_plan_and_keeps_its_shape);

const META: &str = "terraform {\n provider_meta \"lab\" { module_name = \"web\" }\n}";

fn store_as_go(lab: &Lab, identity: Option<Value>) {
    let disk = |size: u32| json!([{ "size": size, "iops": 0 }]);
    let mut instance = json!({
        "schema_version": 0,
        "private": "bnVsbA==",
        "attributes": {
            "id": "m", "name": "m", "zone": "zones/eu", "encrypted": false, "roles": [], "role": "",
            "boot": disk(10), "extra": disk(1), "scratch": disk(5),
            "timeouts": { "create": null, "default": "5m" },
        },
    });
    if let Some(identity) = identity {
        instance["identity"] = identity;
        instance["identity_schema_version"] = json!(1);
    }
    let state = json!({
        "version": 4,
        "terraform_version": "1.5.0",
        "serial": 1,
        "lineage": "lab",
        "resources": [{
            "mode": "managed",
            "type": "lab_machine",
            "name": "it",
            "provider": "provider[\"example.com/crudline/lab\"]",
            "instances": [instance],
        }],
        "outputs": { "sum": { "type": "number", "value": 5 } },
    });
    lab.write("terraform.tfstate", &state.to_string());
    let machine = json!({
        "name": "m", "zone": "zones/eu", "boot": { "size": 10 }, "extra": [{ "size": 1 }],
        "scratch": { "size": 5 },
    });
    lab.write("cloud/m.json", &machine.to_string());
}

fn machine(boot: &str, extra: &str) -> String {
    format!(
        r#"
        resource "lab_machine" "it" {{
          name = "m"
          zone = "eu"
          boot {{ size = {boot} }}
          extra {{ size = {extra} }}
          timeouts {{ default = "5m" }}
        }}
        output "sum" {{ value = length(lab_machine.it.roles) + lab_machine.it.scratch[0].size }}
        "#
    )
}

fn gos_state_opens_with_an_empty_plan_and_keeps_its_shape(lab: Lab) {
    store_as_go(&lab, None);
    lab.write("meta.tf", META);
    lab.configure(&machine("10", "1"));
    lab.plan().succeeded().never_says("Warning: The");

    // Values that only the apply knows, and a new object whose computed block the API fills in.
    let late = r#"
        resource "terraform_data" "late" { input = 1 }
        resource "lab_machine" "new" { name = "n" }
        output "new" { value = lab_machine.new.scratch[0].size }
    "#;
    let one = "terraform_data.late.output";
    lab.configure(&(machine(&format!("19 + {one}"), one) + late));
    let applied = lab.apply();
    applied
        .succeeded()
        .says("2 added, 1 changed, 0 destroyed")
        .says("new = 5");
    assert_eq!(lab.take_calls(), ["write for Some(\"web\")"; 2]);
    let stored = &lab.state()["lab_machine.it"];
    assert_eq!(stored["boot"], json!([{ "size": 20, "iops": 0 }]));
    assert_eq!(
        (&stored["zone"], &stored["roles"]),
        (&json!("zones/eu"), &json!([]))
    );
    lab.plan().succeeded();
}

#[test]
#[ignore = "needs terraform on PATH"]
fn identities_are_upgraded_stored_and_imported() {
    let lab = Lab::new("terraform");
    store_as_go(&lab, Some(json!({ "machine": "m" })));
    lab.configure(&machine("10", "1"));
    lab.plan().succeeded();

    lab.write("cloud/old.json", r#"{ "name": "old", "extra": [] }"#);
    let others = |folder: &str| {
        let blocks = format!(
            r#"
            import {{
              to       = lab_machine.old
              identity = {{ name = "old", folder = {folder} }}
            }}
            resource "lab_machine" "old" {{ name = "old" }}
            resource "lab_machine" "new" {{
              name = "n"
              role = "admin"
            }}
            output "role" {{ value = lab_machine.new.role }}
            "#
        );
        lab.configure(&(machine("20", "1") + &blocks));
    };
    others("\"elsewhere\"");
    lab.plan().failed().says("has another folder");
    others("null");
    let applied = lab.apply();
    applied
        .succeeded()
        .says("1 imported, 1 added, 1 changed")
        .says("Use roles.");

    let state = lab.json("terraform.tfstate");
    for (resource, name) in state["resources"]
        .as_array()
        .unwrap()
        .iter()
        .zip(["m", "n", "old"])
    {
        let instance = &resource["instances"][0];
        assert_eq!(
            instance["identity"],
            json!({ "folder": "cloud", "name": name })
        );
        assert_eq!(instance["identity_schema_version"], 2);
    }
    lab.plan().succeeded();
}
