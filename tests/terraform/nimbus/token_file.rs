//! `token_file`: a token that expires is read again.

use std::fs::{self, File};
use std::io::Write;
use std::process::Command;
use std::thread;

use nimbus_sim::{Fault, Refusal, Rejection, Route};

use crate::harness::config::*;
use crate::harness::{APPLY, Project, Running, each_cli};

/// Every token below holds this.
const MARK: &str = "xyzzy";

fn use_token_file(tf: &mut Project) {
    tf.cloud.require_token("first-xyzzy");
    fs::write(tf.path("token"), "\u{feff}first-xyzzy\r\n").unwrap();
    tf.provider = "token_file = \"${path.module}/token\"".into();
    tf.env.insert("TF_LOG_PROVIDER", "trace".into());
}

/// Starts an apply, and waits until a cluster and a volume are both being polled.
fn start_slow_creates(tf: &Project) -> Running {
    tf.cloud.inject(Fault::StayPending.everywhere());
    tf.write(&(cluster(3, "") + &volume(3, "")));
    let apply = tf.start(APPLY);
    tf.wait_for(Route::GetOperation, 1);
    tf.wait_for(Route::GetVolume, 1);
    apply
}

fn unauthorized_calls(tf: &Project) -> usize {
    let refusals = tf.cloud.calls().into_iter().map(|call| call.refusal);
    refusals
        .filter(|r| *r == Some(Refusal::Unauthorized))
        .count()
}

/// Makes the token file a named pipe that goes away when opened, so that a second reading fails.
fn offer_once(tf: &Project, token: &'static str) {
    let file = tf.path("token");
    fs::remove_file(&file).unwrap();
    assert!(
        Command::new("mkfifo")
            .arg(&file)
            .status()
            .unwrap()
            .success()
    );
    thread::spawn(move || {
        let mut pipe = File::create(&file).unwrap();
        fs::remove_file(&file).unwrap();
        pipe.write_all(token.as_bytes()).unwrap();
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn a_token_that_expires_during_creates_is_read_once_and_taints_nothing() {
    each_cli(|tf| {
        use_token_file(tf);
        let mut apply = start_slow_creates(tf);
        offer_once(tf, "second-xyzzy\n");
        tf.cloud.require_token("second-xyzzy");
        tf.cloud.heal();
        apply.wait().succeeded().never_says(MARK);
        assert!(unauthorized_calls(tf) > 0);

        fs::write(tf.path("token"), "second-xyzzy").unwrap();
        tf.assert_settled();
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn a_401_that_outlasts_one_reading_is_fatal() {
    each_cli(|tf| {
        use_token_file(tf);
        tf.cloud.require_token("second-xyzzy");
        tf.write(&volume(3, ""));
        tf.apply().failed().reports("401").never_says("timed out");
        assert_eq!(unauthorized_calls(tf), 2);
        assert!(tf.state().is_empty());

        fs::write(tf.path("token"), "second-xyzzy").unwrap();
        tf.converge();
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn the_first_token_and_the_renewed_one_are_both_masked() {
    each_cli(|tf| {
        let echo = |status| Fault::Reject(Rejection::api(status, "echo", "look").echo());
        use_token_file(tf);
        tf.cloud.inject(echo(429).on(Route::CreateVolume).once());
        // The cluster gets as far as this call only with the renewed token.
        tf.cloud.inject(echo(400).on(Route::GetClusterConfig));
        let mut apply = start_slow_creates(tf);
        fs::write(tf.path("token"), "second-xyzzy\n").unwrap();
        tf.cloud.require_token("second-xyzzy");
        tf.cloud.release();
        (apply.wait().failed())
            .says("} from bearer (sensitive value)")
            .reports_of("cluster-", "from bearer (sensitive value)")
            .never_says(MARK);
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn a_file_that_is_missing_empty_or_beside_a_token_is_refused() {
    each_cli(|tf| {
        let plan_with = |tf: &mut Project, settings: &str| {
            tf.provider = settings.into();
            tf.write(&volume(3, ""));
            tf.plan()
        };
        // The harness makes the project's folder the home folder.
        let file = "token_file = \"~/token\"\n";
        (plan_with(tf, file).failed()).reports_of("can't use the token file", "No such file");
        fs::write(tf.path("token"), "\n").unwrap();
        (plan_with(tf, file).failed()).reports_of("can't use the token file", "it is empty");
        fs::write(tf.path("token"), "first-xyzzy\n").unwrap();
        (plan_with(tf, &format!("{file}token = \"other\"")).failed())
            .reports("either `token` or `token_file`");
        plan_with(tf, &format!("{file}token = \"\"")).found_changes();
    });
}
