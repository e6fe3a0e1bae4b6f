//! A failed update stores what was observed, so that the next plan shows what is left.

use nimbus_sim::{Change, Fault, Route};

use crate::harness::config::*;
use crate::harness::{APPLY, Project, each_cli, forbidden};

fn hurried(tf: &mut Project) -> &mut Project {
    tf.env.insert("CRUDLINE_TIMEOUT_UPDATE", "2s".into());
    tf
}

/// Tries to grow a cluster and a volume from 3 to 5, while `fault` keeps that from happening.
#[track_caller]
fn stays_at_the_old_size(tf: &mut Project, fault: Fault, explanation: &str) {
    tf.given(&(cluster(3, "") + &volume(3, "")));
    tf.cloud.inject(fault.clone().on(Route::PatchCluster));
    tf.cloud.inject(fault.on(Route::PatchVolume));
    tf.write(&(cluster(5, "") + &volume(5, "")));
    let outcome = tf.apply();
    for address in [CLUSTER, VOLUME] {
        outcome
            .failed()
            .reports_of(tf.state().id(address), explanation);
    }

    let state = tf.state();
    for address in [CLUSTER, VOLUME] {
        assert_eq!(state[address]["size"], 3);
        assert!(!state.is_tainted(address));
    }
    assert!(state[CLUSTER]["ca_cert"].is_string());
    tf.env.clear();
    tf.converge();
    assert_eq!(tf.state().id(CLUSTER), state.id(CLUSTER));
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn an_update_that_is_refused() {
    each_cli(|tf| {
        stays_at_the_old_size(tf, forbidden(), "denied by policy");
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn an_update_that_never_answers() {
    each_cli(|tf| {
        stays_at_the_old_size(hurried(tf), Fault::HangBefore, "timed out");
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn an_update_that_never_lands() {
    each_cli(|tf| {
        stays_at_the_old_size(hurried(tf), Fault::NeverLands, "never matched");
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn an_update_that_outlasts_its_timeout() {
    each_cli(|tf| {
        stays_at_the_old_size(hurried(tf), Fault::StayPending, "timed out");
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn an_update_whose_operation_fails() {
    each_cli(|tf| {
        tf.given(&cluster(3, ""));
        tf.cloud
            .inject(Fault::FailOperation("no room".into()).on(Route::PatchCluster));
        tf.write(&cluster(5, ""));
        tf.apply().failed().reports("no room");
        assert_eq!(tf.state()[CLUSTER]["size"], 3);
        tf.converge();
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn an_update_that_breaks_the_object() {
    each_cli(|tf| {
        stays_at_the_old_size(tf, Fault::FailObject("disk full".into()), "disk full");
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn a_changed_password_is_stored_though_the_resize_is_refused() {
    each_cli(|tf| {
        tf.given(&cluster(3, "password = \"first-password\""));
        tf.cloud.inject(forbidden().on(Route::PatchCluster));
        tf.write(&cluster(5, "password = \"second-password\""));
        tf.apply().failed();
        assert_eq!(tf.state()[CLUSTER]["password"], "second-password");
        let plan = tf.run(&["plan", "-detailed-exitcode", "-refresh=false"]);
        plan.found_changes()
            .says("size = 3 -> 5")
            .never_says("~ password");
        tf.converge();
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn a_refused_password_is_not_stored() {
    each_cli(|tf| {
        tf.given(&cluster(3, "password = \"first-password\""));
        tf.cloud.inject(forbidden().on(Route::SetClusterPassword));
        tf.write(&cluster(3, "password = \"second-password\""));
        tf.apply().failed();
        assert_eq!(tf.state()[CLUSTER]["password"], "first-password");
        tf.converge();
        assert_eq!(tf.state()[CLUSTER]["password"], "second-password");
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn an_object_deleted_while_it_is_updated_is_made_again() {
    each_cli(|tf| {
        tf.given(&cluster(3, ""));
        tf.cloud.inject(Fault::StayPending.on(Route::PatchCluster));
        tf.write(&cluster(5, ""));
        let mut apply = tf.start(APPLY);
        tf.wait_for(Route::PatchCluster, 1);
        tf.cloud.change("cluster-1", Change::Delete).unwrap();
        apply.wait().failed().reports("does not exist");
        tf.converge();
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn the_next_update_first_waits_for_the_unfinished_one() {
    each_cli(|tf| {
        tf.given(&cluster(3, ""));
        tf.cloud
            .inject(Fault::StayPending.on(Route::PatchCluster).once());
        tf.write(&cluster(5, &timeout("update", "2s")));
        tf.apply().failed().reports("timed out");

        tf.write(&cluster(7, ""));
        let mut apply = tf.start(APPLY);
        apply.wait_for_output("Modifying");
        tf.wait_for(Route::GetOperation, tf.count(Route::GetOperation) + 2);
        assert_eq!(tf.count(Route::PatchCluster), 1);
        tf.cloud.release();
        apply.wait().succeeded();
        tf.assert_settled();
    });
}
