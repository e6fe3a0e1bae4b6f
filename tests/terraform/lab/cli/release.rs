//! `scripts/package-provider`, and installing what it makes.

use std::env::consts::{ARCH, OS};
use std::fs;
use std::process::{Command, Output};

use crudline_test::acceptance::Module;
use serde_json::json;

use crate::lab::Lab;

with_both_clis!(a_packaged_release_installs_from_a_mirror);

const SCRIPT: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/../../../scripts/package-provider"
);
const BINARY: &str = env!("CARGO_BIN_EXE_terraform-provider-lab");
const RELEASE: &str = "terraform-provider-lab_1.2.0";

pub fn package(module: &Module, arguments: &[&str]) -> Output {
    let mut script = Command::new(SCRIPT);
    // The quickest compression, as a debug build is large.
    script.env("ZIPOPT", "-1").current_dir(module.path(""));
    script.args(arguments).output().unwrap()
}

pub fn this_platform() -> String {
    let arch = ARCH.replace("x86_64", "amd64").replace("aarch64", "arm64");
    format!("{}_{arch}", OS.replace("macos", "darwin"))
}

/// Makes a mirror of `dist/`, and has `init` install version 1.2.0 from it.
pub fn install_from_mirror(module: &Module, name: &str) {
    let mirror = module.path("mirror");
    let namespace = mirror.join("example.com/crudline");
    fs::create_dir_all(&namespace).unwrap();
    fs::rename(module.path("dist"), namespace.join(name)).unwrap();
    module.write(
        "cli.tfrc",
        &format!("provider_installation {{\n filesystem_mirror {{\n path = {mirror:?}\n }}\n}}"),
    );
    let installed = format!("Installed example.com/crudline/{name} v1.2.0");
    module.run(&["init"]).succeeded().says(&installed);
}

fn a_packaged_release_installs_from_a_mirror(lab: Lab) {
    lab.write("terraform-provider-lab.exe", "never run");
    let here = format!("{}={BINARY}", this_platform());
    let packaged = package(
        &lab,
        &["v1.2.0", &here, "windows_amd64=terraform-provider-lab.exe"],
    );
    assert!(packaged.status.success(), "{packaged:?}");

    assert_eq!(
        lab.json(&format!("dist/{RELEASE}_manifest.json")),
        json!({ "version": 1, "metadata": { "protocol_versions": ["6.0"] } })
    );
    let checked = Command::new("shasum")
        .args(["--check", &format!("{RELEASE}_SHA256SUMS")])
        .current_dir(lab.path("dist"))
        .output()
        .unwrap();
    let checked = String::from_utf8(checked.stdout).unwrap();
    for file in [
        &format!("{}.zip", this_platform()),
        "windows_amd64.zip",
        "manifest.json",
    ] {
        assert!(
            checked.contains(&format!("{RELEASE}_{file}: OK")),
            "{checked}"
        );
    }
    let windows = fs::read(lab.path(&format!("dist/{RELEASE}_windows_amd64.zip"))).unwrap();
    assert!(String::from_utf8_lossy(&windows).contains("terraform-provider-lab_v1.2.0.exe"));

    lab.configure("resource \"lab_thing\" \"it\" {\n name = \"it\"\n}");
    install_from_mirror(&lab, "lab");
    lab.apply().succeeded().says("1 added");
}

#[test]
#[ignore = "needs zip and shasum"]
fn a_mistake_is_named_and_leaves_no_part_of_a_release() {
    let lab = Lab::new("tofu");
    for file in ["terraform-provider-a", "terraform-provider-b", "a"] {
        lab.write(file, "never run");
    }
    let good = "linux_amd64=terraform-provider-a";
    let refuses = |arguments: &[&str], words: &str| {
        let output = package(&lab, arguments);
        let error = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && error.contains(words), "{error}");
    };
    refuses(&["1.2", good], "not a version");
    refuses(
        &["1.2.0", good, "linux_x86_64=terraform-provider-a"],
        "not a platform",
    );
    refuses(&["1.2.0", good, "linux_arm64=missing"], "no file");
    refuses(&["1.2.0", good, "linux_arm64=a"], "not named");
    refuses(
        &["1.2.0", good, "linux_arm64=terraform-provider-b"],
        "different providers",
    );
    refuses(&["1.2.0", good, good], "given twice");
    assert!(!lab.path("dist").exists());

    assert!(package(&lab, &["1.2.0", good]).status.success());
    refuses(&["1.2.0", good], "already has version 1.2.0");
}
