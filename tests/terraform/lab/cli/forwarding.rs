//! Forwarding to a real Go provider over protocol 5, and to the lab provider over protocol 6.

use std::env;
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::time::Duration;

use crudline_test::acceptance::{APPLY, Module, Provider, Running, Signal, Target, wait_until};

use crate::lab::PROVIDER;
use crate::release::{install_from_mirror, package, this_platform};

const FRONT: &str = env!("CARGO_BIN_EXE_front");
const LAB: &str = env!("CARGO_BIN_EXE_terraform-provider-lab");
const LIMIT: Duration = Duration::from_secs(180);

fn random_provider() -> PathBuf {
    let path = env::var_os("PATH").unwrap();
    let mut programs = env::split_paths(&path).map(|it| it.join("terraform-provider-random"));
    (programs.find(|program| program.exists())).expect("scripts/test-external installs it")
}

#[test]
#[ignore = "needs tofu, terraform and terraform-provider-random on PATH"]
fn a_release_ships_the_go_provider_and_runs_it() {
    let provider = Provider::new("random", FRONT).env(&[("FRONT_NAME", "random")]);
    provider.limit(LIMIT).with_each_cli(|module| {
        let (platform, go) = (this_platform(), random_provider());
        symlink(FRONT, module.path("terraform-provider-random")).unwrap();
        let ours = format!("{platform}=terraform-provider-random");
        let go = format!("go:{platform}={}", go.display());
        let packaged = package(&module, &["1.2.0", &ours, &go]);
        assert!(packaged.status.success(), "{packaged:?}");

        module.configure(
            r#"
            resource "random_pet" "it" { length = 3 }
            ephemeral "random_password" "it" {
              length = 12
              lifecycle {
                postcondition {
                  condition     = length(self.result) == 12
                  error_message = "no password"
                }
              }
            }
            output "half" { value = provider::random::half() }"#,
        );
        install_from_mirror(&module, "random");
        module.apply().succeeded().says("1 added").says("Closing");
        let state = module.state();
        assert_eq!(state.id("random_pet.it").split('-').count(), 3);
        assert_eq!(state.output("half"), "ported");
        module.plan().succeeded();
        module.destroy().succeeded().says("1 destroyed");
    });
}

#[test]
#[ignore = "needs zip, shasum and terraform-provider-random on PATH"]
fn a_release_with_a_wrong_or_missing_go_provider_is_refused() {
    let module = Provider::new("random", FRONT).module("tofu");
    module.write("terraform-provider-random", "never run");
    let (platform, go) = (this_platform(), random_provider());
    let ours = |platform: &str| format!("{platform}=terraform-provider-random");
    let theirs = |platform: &str| format!("go:{platform}={}", go.display());
    for (arguments, words) in [
        (
            vec![ours(&platform), ours("freebsd_386"), theirs(&platform)],
            "freebsd_386 has no Go",
        ),
        (
            vec![ours("freebsd_386"), theirs("freebsd_386")],
            "not for freebsd_386",
        ),
        (
            vec![ours("freebsd_386"), theirs(&platform)],
            "has no binary of yours",
        ),
        (
            vec![ours(&platform), theirs(&platform), theirs(&platform)],
            "given twice",
        ),
        (
            vec![ours(&platform), format!("go:{}", ours(&platform))],
            "is not a Go program",
        ),
        (
            vec![format!("{platform}={}", go.display())],
            "is a Go program",
        ),
    ] {
        let arguments = arguments.iter().map(String::as_str);
        let output = package(
            &module,
            &Vec::from_iter(["1.2.0"].into_iter().chain(arguments)),
        );
        let error = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && error.contains(words), "{error}");
    }
    assert!(!module.path("dist").exists());
}

/// Runs the test on a module whose provider forwards to the lab's.
fn in_front_of_the_lab(test: impl Fn(Module) + Sync) {
    let provider = Provider::new("lab", FRONT).env(&[("FRONT_NAME", "lab")]);
    provider.limit(LIMIT).with_each_cli(|mut module| {
        module.env.insert("FRONT_PROGRAM", LAB.to_owned());
        module.write("provider.tf", PROVIDER);
        test(module);
    });
}

/// Starts an apply, and waits until the create of this probe is polling.
fn start_slow_create(module: &Module, name: &str) -> Running {
    module.write("cloud/pending", "");
    module.write("cloud/calls", "");
    module.write(
        &format!("{name}.tf"),
        &format!("resource \"lab_probe\" {name:?} {{ name = {name:?} }}"),
    );
    let target = format!("-target=lab_probe.{name}");
    let running = module.start(&[APPLY, &[&target]].concat());
    wait_until("the create polls", || {
        module.read("cloud/calls").contains("read")
    });
    running
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn nested_types_functions_and_logs_pass_over_protocol_6() {
    in_front_of_the_lab(|mut module| {
        module.write("cloud/calls", "");
        module.configure(
            r#"
            resource "lab_thing" "it" {
              name   = provider::lab::half()
              mounts = [{ path = provider::lab::url(null, { host = "a" }) }]
            }"#,
        );
        module.env.insert("TF_LOG_PROVIDER", "debug".into());
        module
            .apply()
            .succeeded()
            .says("1 added")
            .says("connecting");
        let thing = &module.state()["lab_thing.it"];
        assert_eq!(thing["name"], "ported");
        assert_eq!(thing["mounts"][0]["path"], "https://a:443/");
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn stop_and_sigterm_reach_the_child() {
    in_front_of_the_lab(|module| {
        for (name, target, signal) in [
            ("stopped", Target::Group, Signal::Interrupt),
            ("terminated", Target::Provider, Signal::Terminate),
        ] {
            let mut running = start_slow_create(&module, name);
            running.signal(target, signal);
            running.wait().failed();
            assert_eq!(module.state().id(&format!("lab_probe.{name}")), name);
        }
    });
}
