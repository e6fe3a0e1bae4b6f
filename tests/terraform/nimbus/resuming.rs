//! `fail_on_timeout = false`: a slow create is kept and resumed.

use nimbus_sim::{Change, Fault, Rejection, Route};

use crate::harness::config::*;
use crate::harness::{DESTROY, Project, Signal, Target, each_cli};

fn patient(limit: &str) -> String {
    format!("timeouts {{\ncreate = {limit:?}\nfail_on_timeout = false\n}}\n")
}

fn slow_cluster(size: i64, limit: &str) -> String {
    cluster(size, &(patient(limit) + "password = \"first-password\""))
        + "resource \"terraform_data\" \"client\" { input = nimbus_cluster.it.ca_cert }\n"
}

#[track_caller]
fn given_an_unfinished_cluster(tf: &Project) {
    tf.cloud
        .inject(Fault::StayPending.on(Route::CreateCluster).once());
    tf.write(&slow_cluster(3, "3s"));
    tf.apply()
        .succeeded()
        .says("\"cluster-1\" is not finished")
        .says("limit 3s");
    assert!(!tf.state().is_tainted(CLUSTER));
    assert!(tf.state()[CLUSTER]["ca_cert"].is_null());
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn the_next_applies_go_on_waiting_and_then_finish() {
    each_cli(|tf| {
        given_an_unfinished_cluster(tf);
        tf.plan()
            .found_changes()
            .says("nimbus_cluster.it will be updated in-place");
        tf.apply().succeeded().says("is not finished");

        tf.write(&slow_cluster(3, "20m"));
        tf.converge();
        let state = tf.state();
        assert_eq!(
            state["terraform_data.client"]["input"]["value"],
            "certificate of cluster-1"
        );
        let writes = tf
            .cloud
            .calls()
            .into_iter()
            .filter(|call| call.route.is_write());
        assert!(
            writes
                .map(|call| call.route)
                .all(|route| route == Route::CreateCluster)
        );
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn an_object_that_fails_meanwhile_is_replaced() {
    each_cli(|tf| {
        given_an_unfinished_cluster(tf);
        tf.cloud.release();
        tf.cloud
            .change("cluster-1", Change::Fail("no capacity".into()))
            .unwrap();
        tf.write(&slow_cluster(3, "20m"));
        tf.plan()
            .found_changes()
            .says("nimbus_cluster.it must be replaced")
            .says("no capacity");
        tf.converge();
        assert_eq!(tf.state().id(CLUSTER), "cluster-2");
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn a_change_that_could_not_be_made_yet_is_an_error_and_stays_planned() {
    each_cli(|tf| {
        given_an_unfinished_cluster(tf);
        tf.write(&slow_cluster(5, "3s"));
        tf.apply().failed().reports("timed out");
        assert_eq!(tf.state()[CLUSTER]["size"], 3);
        assert!(!tf.state().is_tainted(CLUSTER));
        tf.write(&slow_cluster(5, "20m"));
        tf.converge();
        assert_eq!(tf.state().id(CLUSTER), "cluster-1");
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn an_immutable_object_is_resumed_with_its_secret() {
    each_cli(|tf| {
        tf.cloud.inject(Fault::HangBefore.on(Route::GetToken));
        tf.write(&token(&patient("3s")));
        tf.apply().succeeded().says("is not finished");
        tf.write(&token(&patient("1m")));
        tf.converge();
        assert_eq!(tf.state()[TOKEN]["secret"], "nimbus-secret-00000001");
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn every_other_failure_is_still_an_error() {
    each_cli(|tf| {
        tf.cloud
            .inject(Fault::FailObject("disk melted".into()).on(Route::CreateVolume));
        tf.cloud.inject(Fault::HangBefore.on(Route::CreateToken));
        tf.write(&(volume(1, &patient("5m")) + &token(&patient("1s"))));
        tf.apply()
            .failed()
            .reports("disk melted")
            .reports("outcome unknown");
        assert!(tf.state().is_tainted(VOLUME));
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn a_destroy_that_is_called_off_leaves_the_create_to_be_finished() {
    each_cli(|tf| {
        given_an_unfinished_cluster(tf);
        let mut destroy = tf.start(DESTROY);
        destroy.wait_for_output("nimbus_cluster.it: Destroying");
        tf.wait_for(Route::GetOperation, tf.count(Route::GetOperation) + 1);
        destroy.signal(Target::Group, Signal::Interrupt);
        destroy.wait().failed().reports("was interrupted");

        tf.write(&slow_cluster(3, "20m"));
        tf.converge();
        assert_eq!(tf.state()[CLUSTER]["ca_cert"], "certificate of cluster-1");
    });
}

/// Lets a destroy of the unfinished cluster time out, and then keeps the cluster after all.
#[track_caller]
fn is_still_unfinished_after_a_destroy_times_out(tf: &mut Project) {
    tf.env.insert("CRUDLINE_TIMEOUT_DELETE", "4s".into());
    tf.destroy().failed().reports_of("cluster-1", "timed out");
    tf.env.clear();

    // The cluster now runs, so only the record can tell that `finish` is still to come.
    tf.cloud.heal();
    tf.plan()
        .found_changes()
        .says("nimbus_cluster.it will be updated in-place");
    tf.write(&slow_cluster(3, "20m"));
    tf.converge();
    assert_eq!(tf.state()[CLUSTER]["ca_cert"], "certificate of cluster-1");
    assert_eq!(tf.count(Route::PatchCluster), 0);
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn a_destroy_that_is_throttled_until_it_times_out_leaves_the_create_to_be_finished() {
    each_cli(|tf| {
        given_an_unfinished_cluster(tf);
        let overloaded = Fault::Reject(Rejection::api(429, "slow_down", "try later"));
        tf.cloud.inject(overloaded.on(Route::DeleteCluster));
        is_still_unfinished_after_a_destroy_times_out(tf);
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn a_destroy_that_is_refused_as_busy_until_it_times_out_leaves_the_create_to_be_finished() {
    each_cli(|tf| {
        // Nimbus answers `busy` to the delete of a cluster that is still being made.
        given_an_unfinished_cluster(tf);
        is_still_unfinished_after_a_destroy_times_out(tf);
        assert!(tf.count(Route::DeleteCluster) > 0);
    });
}
