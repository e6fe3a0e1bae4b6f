//! A failed create stores what exists, as tainted, and nothing else.

use nimbus_sim::{Change, Fault, Kind, Rejection, Route};

use crate::harness::config::*;
use crate::harness::{APPLY, each_cli, forbidden};

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn objects_that_fail_are_tainted_then_replaced() {
    each_cli(|tf| {
        tf.cloud
            .inject(Fault::FailObject("out of capacity".into()).everywhere());
        tf.write(&(cluster(3, "") + &volume(1, "")));
        let outcome = tf.apply();
        let state = tf.state();
        outcome
            .failed()
            .reports("out of capacity")
            .reports(state.id(CLUSTER))
            .reports(state.id(VOLUME));
        assert!(state.is_tainted(CLUSTER) && state.is_tainted(VOLUME));
        tf.plan()
            .found_changes()
            .says("out of capacity")
            .says("2 to add, 0 to change, 2 to destroy");
        tf.converge();
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn a_failed_operation_taints_a_running_cluster() {
    each_cli(|tf| {
        tf.cloud
            .inject(Fault::FailOperation("no monitoring".into()).on(Route::CreateCluster));
        tf.write(&cluster(3, ""));
        tf.apply().failed().reports("no monitoring");
        assert!(tf.state().is_tainted(CLUSTER));
        tf.converge();
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn a_refused_follow_up_call_keeps_all_that_is_known() {
    each_cli(|tf| {
        tf.cloud.inject(forbidden().on(Route::GetClusterConfig));
        tf.write(&cluster(3, ""));
        tf.apply()
            .failed()
            .reports("denied by policy")
            .reports("cluster-1");
        let state = tf.state();
        assert!(state.is_tainted(CLUSTER));
        assert_eq!(state[CLUSTER]["state"], "RUNNING");
        assert!(state[CLUSTER]["ca_cert"].is_null());
        tf.converge();
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn a_refused_read_back_keeps_the_one_time_secret() {
    each_cli(|tf| {
        tf.cloud.inject(forbidden().on(Route::GetToken));
        tf.write(&token(""));
        tf.apply().failed().reports("token-1");
        assert_eq!(
            tf.state()[TOKEN]["secret"].as_str(),
            tf.cloud.objects()[0].secret.as_deref()
        );
        tf.converge();
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn a_refused_create_stores_nothing() {
    each_cli(|tf| {
        tf.cloud.require_token("open-sesame");
        tf.write(&all_three(1));
        tf.apply().failed().reports("401 Unauthorized");
        assert!(tf.state().is_empty());
        // Each create is tried again after its own `reauthenticate`, and before that after another
        // type's, if one has just run.
        let calls = tf.cloud.calls().len();
        assert!((6..=8).contains(&calls), "{calls}");

        tf.provider = "token = \"open-sesame\"".into();
        tf.write(&all_three(1));
        tf.converge();
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn a_taken_name_is_not_adopted_and_import_is_suggested() {
    each_cli(|tf| {
        let id = tf.cloud.add(Kind::Cluster, "main", 3);
        tf.write(&cluster(3, ""));
        tf.apply().failed().reports("name_taken").reports("import");
        assert!(tf.state().is_empty());
        assert_eq!(tf.count(Route::CreateCluster), 1);
        tf.run(&["import", CLUSTER, &id]).succeeded();
        tf.converge();
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn endless_throttling_times_out_with_the_real_error() {
    each_cli(|tf| {
        tf.cloud
            .inject(Fault::Reject(Rejection::api(429, "slow_down", "too fast")).everywhere());
        tf.write(&token(&timeout("create", "2s")));
        tf.apply().failed().reports("too fast");
        assert!(tf.state().is_empty());
        tf.write(&token(""));
        tf.converge();
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn after_a_timeout_the_next_apply_waits_for_the_operation_then_replaces() {
    each_cli(|tf| {
        tf.cloud
            .inject(Fault::StayPending.on(Route::CreateCluster).once());
        tf.write(&cluster(3, &timeout("create", "2s")));
        let outcome = tf.apply();
        outcome
            .failed()
            .reports("timed out")
            .reports("limit 2s")
            .reports("cluster-1");
        outcome.reports("timeouts").reports("untaint");
        assert!(tf.state().is_tainted(CLUSTER));

        // The operation is still running, and refresh does not wait for it.
        tf.write(&cluster(3, ""));
        tf.plan().found_changes();

        let mut apply = tf.start(APPLY);
        apply.wait_for_output("Destroying");
        tf.wait_for(Route::GetOperation, tf.count(Route::GetOperation) + 2);
        assert_eq!(tf.count(Route::DeleteCluster), 0);
        tf.cloud.release();
        apply
            .wait()
            .succeeded()
            .says("1 added, 0 changed, 1 destroyed");
        tf.assert_settled();
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn a_cluster_that_was_only_slow_can_be_untainted() {
    each_cli(|tf| {
        tf.cloud.inject(Fault::StayPending.on(Route::CreateCluster));
        tf.write(&cluster(
            3,
            &(timeout("create", "2s") + "password = \"first-password\""),
        ));
        tf.apply().failed();
        tf.run(&["untaint", CLUSTER]).succeeded();
        tf.converge();
        assert_eq!(tf.state().id(CLUSTER), "cluster-1");
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn an_operation_that_never_ends_does_not_stop_the_delete() {
    each_cli(|tf| {
        tf.cloud
            .inject(Fault::OperationNeverEnds.on(Route::CreateCluster).once());
        tf.write(&cluster(3, &timeout("create", "2s")));
        tf.apply().failed().reports("timed out");
        tf.env.insert("CRUDLINE_TIMEOUT_DELETE", "8s".into());
        tf.given(&cluster(3, ""));
        tf.assert_settled();
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn a_retry_after_beyond_the_deadline_fails_at_once() {
    each_cli(|tf| {
        let throttled = Rejection::api(429, "slow_down", "too fast").retry_after(7200);
        tf.cloud.inject(Fault::Reject(throttled).everywhere());
        tf.write(&cluster(3, ""));
        tf.apply().failed().reports("2h").reports("too fast");
        assert!(tf.state().is_empty());
        tf.converge();
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn an_error_with_a_window_of_its_own_fails_long_before_the_timeout() {
    each_cli(|tf| {
        let missing = Rejection::api(404, "not_found", "no config here");
        tf.cloud
            .inject(Fault::Reject(missing).on(Route::GetClusterConfig));
        tf.write(&cluster(3, ""));
        tf.apply()
            .failed()
            .reports("no config here")
            .reports("limit 20m");
        assert!(tf.count(Route::GetClusterConfig) > 1);
        assert!(tf.state().is_tainted(CLUSTER));
        tf.converge();
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn an_object_deleted_while_it_is_created_stays_in_state_until_refresh() {
    each_cli(|tf| {
        tf.cloud.inject(Fault::StayPending.on(Route::CreateVolume));
        tf.write(&volume(1, ""));
        let mut apply = tf.start(APPLY);
        tf.wait_for(Route::GetVolume, 1);
        tf.cloud.change("volume-1", Change::Delete).unwrap();
        apply
            .wait()
            .failed()
            .reports_of("volume-1", "does not exist")
            .never_says("The object exists");
        assert!(tf.state().is_tainted(VOLUME));
        tf.converge();
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn a_failed_replacement_leaves_the_old_object_to_be_destroyed_later() {
    each_cli(|tf| {
        let old = volume(1, "lifecycle { create_before_destroy = true }");
        tf.given(&old);
        tf.cloud
            .inject(Fault::FailObject("bad disk".into()).on(Route::CreateVolume));
        tf.write(&old.replace("data", "logs"));
        tf.apply().failed().reports("bad disk");
        assert_eq!(tf.cloud.objects().len(), 2);
        tf.converge();
    });
}
