//! Faults that the user never hears of: the first apply succeeds.
//!
//! The runtime's own tests have many more. These need the provider's part too: its state, or its
//! threads, on which a hung handler must be given up.

use std::time::Duration;

use nimbus_sim::{Change, Fault, Route};

use crate::harness::config::*;
use crate::harness::{Project, each_cli};

/// Creates a cluster and a volume while `fault` hits the first create call of each.
#[track_caller]
fn creates_one_of_each(tf: &Project, fault: Fault) {
    tf.cloud
        .inject(fault.clone().on(Route::CreateCluster).once());
    tf.cloud.inject(fault.on(Route::CreateVolume).once());
    tf.given(&(cluster(1, "") + &volume(1, "")));
    tf.assert_settled();
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn a_lost_create_reply() {
    each_cli(|tf| {
        creates_one_of_each(tf, Fault::LoseReply);
        assert_eq!(tf.count(Route::CreateVolume), 1);
        let sent = tf.cloud.calls_to(Route::CreateCluster);
        assert_eq!(sent[0].idempotency_key, sent[1].idempotency_key);
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn a_create_that_takes_effect_and_never_answers() {
    each_cli(|tf| {
        creates_one_of_each(tf, Fault::HangAfter);
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn a_hung_poll() {
    each_cli(|tf| {
        for route in [
            Route::GetOperation,
            Route::GetCluster,
            Route::GetVolume,
            Route::GetToken,
        ] {
            tf.cloud.inject(Fault::HangBefore.on(route).once());
        }
        tf.given(&all_three(1));
        assert_eq!(
            (tf.count(Route::CreateVolume), tf.count(Route::CreateToken)),
            (1, 1)
        );
        tf.assert_settled();
    });
}

/// Creates, updates and destroys a cluster and a volume.
#[track_caller]
fn lives_through(tf: &Project) {
    tf.given(&(cluster(1, "") + &volume(1, "")));
    tf.write(&(cluster(2, "") + &volume(2, "")));
    tf.apply()
        .succeeded()
        .says("0 added, 2 changed, 0 destroyed");
    tf.assert_settled();
    tf.destroy().succeeded();
    assert_eq!(tf.cloud.objects(), []);
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn reads_that_lag_by_two_seconds() {
    each_cli(|tf| {
        tf.cloud
            .inject(Fault::Lag(Duration::from_secs(2)).everywhere());
        lives_through(tf);
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn unknown_states_and_fields() {
    each_cli(|tf| {
        tf.cloud.set_work_time(Duration::from_millis(500));
        tf.cloud.inject(Fault::UnknownStates.everywhere());
        tf.cloud.inject(Fault::ExtraFields.everywhere());
        lives_through(tf);
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn lost_update_and_delete_replies() {
    each_cli(|tf| {
        // Long enough for the second tries to meet `busy` and `already_deleting`.
        tf.cloud.set_work_time(Duration::from_millis(600));
        for route in [
            Route::PatchCluster,
            Route::PatchVolume,
            Route::DeleteCluster,
            Route::DeleteVolume,
        ] {
            tf.cloud.inject(Fault::LoseReply.on(route).once());
        }
        lives_through(tf);
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn a_delete_of_what_is_already_gone() {
    each_cli(|tf| {
        tf.given(&all_three(1));
        for object in tf.cloud.objects() {
            tf.cloud.change(&object.id, Change::Delete).unwrap();
        }
        tf.run(&["destroy", "-auto-approve", "-refresh=false"])
            .succeeded();
        assert_eq!(tf.count(Route::DeleteToken), 1);
        assert!(tf.state().is_empty());
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn an_update_of_only_the_password_is_waited_for_though_it_shows_late() {
    each_cli(|tf| {
        tf.given(&cluster(3, "password = \"first-password\""));
        // For two seconds the operation is unknown, and the cluster looks ready and settled.
        let lag = Duration::from_secs(2);
        std::thread::sleep(lag);
        tf.cloud.inject(Fault::Lag(lag).everywhere());
        tf.cloud.set_work_time(Duration::from_secs(6));
        tf.write(&cluster(3, "password = \"second-password\""));
        tf.apply().succeeded();
        assert_eq!(tf.count(Route::PatchCluster), 1);
        tf.assert_settled();
    });
}
