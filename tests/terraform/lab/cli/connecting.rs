//! The other ways in which a CLI reaches the provider: `-debug`, plaintext and TCP.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use crudline_test::acceptance::{Signal, Target, wait_until};
use rustix::process::{self, Pid};

use crate::lab::Lab;

with_both_clis!(
    runs_attach_to_one_debug_process,
    a_stopped_run_does_not_stop_the_next_one_to_attach,
    tls_can_be_turned_off,
    the_transport_of_windows_serves_a_life_cycle,
);

const PROBE: &str = "resource \"lab_probe\" \"it\" {\n name = \"it\"\n}\n";

struct Debugged(Child);

impl Debugged {
    /// Also takes away the CLI's means of starting the provider itself.
    fn start(lab: &mut Lab) -> Self {
        let mut process = Command::new(env!("CARGO_BIN_EXE_terraform-provider-lab"))
            .args(["-debug", "example.com/crudline/lab"])
            .current_dir(lab.path(""))
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let mut export = String::new();
        BufReader::new(process.stdout.as_mut().unwrap())
            .read_line(&mut export)
            .unwrap();
        let script = export + "printenv TF_REATTACH_PROVIDERS";
        let shell = Command::new("sh").args(["-c", &script]).output().unwrap();
        let reattach = String::from_utf8(shell.stdout).unwrap();
        lab.env.insert("TF_REATTACH_PROVIDERS", reattach);
        lab.write("cli.tfrc", "");
        Self(process)
    }
}

impl Drop for Debugged {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn end(mut provider: Debugged) {
    process::kill_process(Pid::from_child(&provider.0), process::Signal::INT).unwrap();
    wait_until("the provider exits", || {
        provider.0.try_wait().unwrap().is_some()
    });
    assert!(provider.0.wait().unwrap().success());
}

fn runs_attach_to_one_debug_process(mut lab: Lab) {
    let provider = Debugged::start(&mut lab);
    std::fs::create_dir(lab.path("other")).unwrap();
    lab.configure(&format!(
        "{PROBE}provider \"lab\" {{\n alias = \"other\"\n folder = \"other\"\n}}\n\
         resource \"lab_probe\" \"far\" {{\n provider = lab.other\n name = \"far\"\n}}"
    ));
    lab.apply().succeeded().says("2 added");
    assert!(lab.path("cloud/it.json").exists() && lab.path("other/far.json").exists());
    assert!(!lab.path(".terraform/crudline").exists());
    lab.assert_converged();
    lab.run("destroy -auto-approve")
        .succeeded()
        .says("2 destroyed");
    end(provider);
}

fn a_stopped_run_does_not_stop_the_next_one_to_attach(mut lab: Lab) {
    let provider = Debugged::start(&mut lab);
    lab.configure(PROBE);
    lab.flag("pending");
    let mut cli = lab.start("apply -auto-approve");
    lab.wait_for_calls("read", 1);
    cli.signal(Target::Cli, Signal::Interrupt);
    cli.wait().failed().says("was interrupted");

    lab.unflag("pending");
    lab.apply()
        .succeeded()
        .says("1 added, 0 changed, 1 destroyed");
    end(provider);
}

/// Returns the CLI's log.
fn live_and_die(mut lab: Lab) -> String {
    lab.env.insert("TF_LOG", "debug".into());
    lab.env.insert("TF_LOG_PATH", "log".into());
    lab.configure(PROBE);
    lab.apply().succeeded().says("1 added");
    lab.run("destroy -auto-approve")
        .succeeded()
        .says("1 destroyed");
    lab.read("log")
}

fn tls_can_be_turned_off(mut lab: Lab) {
    lab.env.insert("TF_DISABLE_PLUGIN_TLS", "1".into());
    assert!(!live_and_die(lab).contains("automatic mTLS"));
}

fn the_transport_of_windows_serves_a_life_cycle(mut lab: Lab) {
    lab.env.insert("CRUDLINE_TRANSPORT", "tcp".into());
    let log = live_and_die(lab);
    assert!(
        log.contains("automatic mTLS") && log.contains("127.0.0.1:"),
        "{log}"
    );
}
