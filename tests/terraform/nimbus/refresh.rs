//! Drift, and what refresh may and may not conclude.

use nimbus_sim::{Change, Fault, Rejection, Route};

use crate::harness::config::*;
use crate::harness::{Project, each_cli, forbidden};

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn drift_is_planned_and_undone() {
    each_cli(|tf| {
        tf.given(&all_three(3));
        let before = tf.state();
        let cluster = before.id(CLUSTER);
        tf.cloud
            .change(cluster, Change::Regroup(Some("stray".into())))
            .unwrap();
        tf.cloud
            .change(before.id(VOLUME), Change::Resize(9))
            .unwrap();
        tf.plan()
            .found_changes()
            .says("\"stray\" -> null")
            .says("size = 9 -> 3");
        tf.converge();
        assert_eq!(tf.state().id(CLUSTER), cluster);
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn objects_deleted_elsewhere_are_made_again() {
    each_cli(|tf| {
        tf.given(&all_three(3));
        for object in tf.cloud.objects() {
            tf.cloud.change(&object.id, Change::Delete).unwrap();
        }
        tf.apply()
            .succeeded()
            .says("3 added, 0 changed, 0 destroyed");
        tf.assert_settled();
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn an_object_that_fails_later_is_kept_with_a_warning() {
    each_cli(|tf| {
        tf.given(&cluster(3, ""));
        tf.cloud
            .change("cluster-1", Change::Fail("lost quorum".into()))
            .unwrap();
        tf.refresh().succeeded().says("lost quorum");
        assert_eq!(tf.state()[CLUSTER]["state"], "FAILED");

        tf.run(&["apply", "-auto-approve", "-replace", CLUSTER])
            .succeeded();
        tf.assert_settled();
    });
}

#[track_caller]
fn a_failed_refresh_keeps_the_object(tf: &mut Project, fault: Fault, explanation: &str) {
    tf.given(&volume(1, ""));
    tf.cloud.inject(fault.on(Route::GetVolume));
    tf.env.insert("CRUDLINE_TIMEOUT_READ", "2s".into());
    tf.apply().failed().reports("volume-1").reports(explanation);
    assert_eq!(tf.state().id(VOLUME), "volume-1");

    tf.env.clear();
    tf.converge();
    assert_eq!(tf.count(Route::CreateVolume), 1);
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn endless_504s_are_not_absence() {
    each_cli(|tf| {
        a_failed_refresh_keeps_the_object(
            tf,
            Fault::Reject(Rejection::gateway(504)),
            "504 Gateway Timeout",
        );
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn a_gateways_404_is_not_absence() {
    each_cli(|tf| {
        a_failed_refresh_keeps_the_object(
            tf,
            Fault::Reject(Rejection::gateway(404)),
            "404 Not Found",
        );
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn a_refused_read_is_not_absence() {
    each_cli(|tf| {
        a_failed_refresh_keeps_the_object(tf, forbidden(), "denied by policy");
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn a_read_that_never_answers_is_not_absence() {
    each_cli(|tf| {
        a_failed_refresh_keeps_the_object(tf, Fault::HangBefore, "timed out");
    });
}
