//! A failed delete keeps the object in state.

use nimbus_sim::{Fault, Rejection, Route};

use crate::harness::config::*;
use crate::harness::{Project, each_cli, forbidden};

/// Tries to remove a cluster and a volume, while `fault` keeps that from happening.
#[track_caller]
fn stays_in_state(tf: &mut Project, fault: Fault, explanation: &str) {
    tf.given(&(cluster(3, "") + &volume(3, "")));
    let before = tf.state();
    tf.cloud.inject(fault.clone().on(Route::DeleteCluster));
    tf.cloud.inject(fault.on(Route::DeleteVolume));
    tf.write("");
    tf.env.insert("CRUDLINE_TIMEOUT_DELETE", "2s".into());
    let outcome = tf.apply();
    for address in [CLUSTER, VOLUME] {
        outcome.failed().reports_of(before.id(address), explanation);
    }

    let state = tf.state();
    assert_eq!(state.id(VOLUME), before.id(VOLUME));
    assert_eq!(state[CLUSTER]["ca_cert"], before[CLUSTER]["ca_cert"]);
    tf.env.clear();
    tf.converge();
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn a_delete_that_is_refused() {
    each_cli(|tf| {
        stays_in_state(tf, forbidden(), "denied by policy");
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn a_delete_that_never_answers() {
    each_cli(|tf| {
        stays_in_state(tf, Fault::HangBefore, "timed out");
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn a_delete_that_outlasts_its_timeout() {
    each_cli(|tf| {
        stays_in_state(tf, Fault::StayPending, "timed out");
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn a_delete_that_is_accepted_and_ignored() {
    each_cli(|tf| {
        stays_in_state(tf, Fault::NeverLands, "timed out");
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn a_delete_whose_operation_fails() {
    each_cli(|tf| {
        tf.given(&cluster(3, ""));
        tf.cloud
            .inject(Fault::FailOperation("no snapshot".into()).on(Route::DeleteCluster));
        tf.write("");
        tf.apply().failed().reports("no snapshot");
        assert_eq!(tf.state().id(CLUSTER), "cluster-1");
        tf.converge();
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn a_delete_that_stays_blocked() {
    each_cli(|tf| {
        let in_use = Rejection::api(409, "in_use", "attached to server-7");
        stays_in_state(tf, Fault::Reject(in_use), "server-7");
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn a_delete_that_gets_404_for_a_live_object() {
    each_cli(|tf| {
        let lie = Rejection::api(404, "not_found", "not on this replica");
        stays_in_state(tf, Fault::Reject(lie), "timed out");
    });
}
