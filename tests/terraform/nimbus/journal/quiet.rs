//! Ordinary runs warn of nothing, adopt nothing, and leave nothing that outlasts the next plan.

use nimbus_sim::{Change, Fault, Route};

use super::*;
use crate::harness::config::*;
use crate::harness::{DESTROY, each_cli};

#[track_caller]
fn quietly(tf: &Project, args: &[&str]) {
    tf.run(args).succeeded().never_says("an earlier run");
}

#[track_caller]
fn assert_tidy(tf: &Project) {
    tf.assert_settled();
    assert_eq!(files(tf), [] as [PathBuf; 0]);
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn replacements_with_the_same_arguments() {
    each_cli(|tf| {
        tf.given(&(volume(1, "lifecycle { create_before_destroy = true }") + &token("")));
        for _ in 0..2 {
            quietly(
                tf,
                &[
                    "apply",
                    "-auto-approve",
                    "-replace=nimbus_volume.it",
                    "-replace=nimbus_token.it",
                ],
            );
        }
        assert_eq!(tf.count(Route::CreateVolume), 3);
        assert_tidy(tf);
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn a_test_of_the_same_configuration_once_a_plan_has_seen_the_state() {
    each_cli(|tf| {
        tf.given(&volume(1, ""));
        fs::write(tf.path("main.tftest.hcl"), "run \"create\" {}\n").unwrap();
        tf.run(&["test"]).failed().says("run a plan");
        quietly(tf, &["plan"]);
        quietly(tf, &["test"]);
        assert_eq!(tf.count(Route::CreateVolume), 2);
        assert_tidy(tf);
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn more_identical_instances() {
    each_cli(|tf| {
        for count in [2, 5, 9] {
            tf.write(&volume(1, &format!("count = {count}")));
            quietly(
                tf,
                &["apply", "-auto-approve", "-parallelism=2", "-refresh=false"],
            );
        }
        assert_eq!(ids(tf).len(), 9);
        assert_tidy(tf);
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn creating_again_after_a_destroy_or_a_deletion_out_of_band() {
    each_cli(|tf| {
        tf.given(&volume(1, ""));
        quietly(tf, DESTROY);
        quietly(tf, APPLY);
        tf.cloud.change("volume-2", Change::Delete).unwrap();
        quietly(tf, APPLY);
        assert_eq!(ids(tf), ["volume-3"]);
        assert_tidy(tf);
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn replacing_a_tainted_object() {
    each_cli(|tf| {
        tf.cloud.inject(
            Fault::FailObject("disk melted".into())
                .on(Route::CreateVolume)
                .once(),
        );
        tf.write(&volume(1, ""));
        tf.apply().failed();
        quietly(tf, APPLY);
        assert_eq!(ids(tf), ["volume-2"]);
        assert_tidy(tf);
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn removing_objects_from_state() {
    each_cli(|tf| {
        tf.given(&(volume(1, "") + &token("")));
        quietly(tf, &["state", "rm", TOKEN]);
        quietly(tf, &["plan"]);
        tf.write(&volume(1, ""));
        quietly(tf, APPLY);
        quietly(tf, &["state", "rm", VOLUME]);
        quietly(tf, APPLY);
        assert_eq!(ids(tf).len(), 3);
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn creating_again_after_a_destroy_on_another_machine() {
    each_cli(|tf| {
        tf.given(&volume(1, ""));
        tf.env.insert("CRUDLINE_JOURNAL_DIR", "elsewhere".into());
        quietly(tf, DESTROY);
        tf.env.clear();
        quietly(tf, APPLY);
        assert_tidy(tf);
    });
}
