//! An interrupted apply stores what exists.

use nimbus_sim::{Fault, Route};

use crate::harness::config::*;
use crate::harness::{APPLY, Project, Running, Signal, Target, each_cli, wait_until};

/// Starts to create a cluster and a volume that stay pending, and returns once both are polled.
fn start_stuck_creates(tf: &Project) -> Running {
    tf.cloud.inject(Fault::StayPending.everywhere());
    tf.write(&(cluster(3, "") + &volume(1, "")));
    let apply = tf.start(APPLY);
    tf.wait_for(Route::GetOperation, 1);
    tf.wait_for(Route::GetVolume, 1);
    apply
}

#[track_caller]
fn a_waiting_create_keeps_its_id(tf: &Project, target: Target, signal: Signal) {
    let mut apply = start_stuck_creates(tf);
    apply.signal(target, signal);
    let outcome = apply.wait();
    let state = tf.state();
    outcome
        .failed()
        .reports(state.id(CLUSTER))
        .reports(state.id(VOLUME));
    assert!(state.is_tainted(CLUSTER) && state.is_tainted(VOLUME));
    tf.converge();
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn sigint_to_the_cli() {
    each_cli(|tf| {
        a_waiting_create_keeps_its_id(tf, Target::Cli, Signal::Interrupt);
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn sigterm_to_the_cli() {
    each_cli(|tf| {
        a_waiting_create_keeps_its_id(tf, Target::Cli, Signal::Terminate);
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn sigint_to_the_process_group() {
    each_cli(|tf| {
        a_waiting_create_keeps_its_id(tf, Target::Group, Signal::Interrupt);
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn sigterm_to_the_process_group() {
    each_cli(|tf| {
        a_waiting_create_keeps_its_id(tf, Target::Group, Signal::Terminate);
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn sigterm_to_the_provider_alone() {
    each_cli(|tf| {
        a_waiting_create_keeps_its_id(tf, Target::Provider, Signal::Terminate);
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn a_create_in_flight_is_given_time_to_answer() {
    each_cli(|tf| {
        tf.cloud.inject(Fault::HangAfter.on(Route::CreateToken));
        tf.write(&token(""));
        let mut apply = tf.start(APPLY);
        tf.wait_for(Route::CreateToken, 1);
        apply.signal(Target::Group, Signal::Interrupt);
        apply.wait_for_output("Stopping operation");
        tf.cloud.release();
        apply.wait().failed();
        assert_eq!(
            tf.state()[TOKEN]["secret"].as_str(),
            tf.cloud.objects()[0].secret.as_deref()
        );
        tf.converge();
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn a_create_in_flight_that_never_answers_is_found() {
    each_cli(|tf| {
        tf.cloud.inject(Fault::HangAfter.on(Route::CreateVolume));
        tf.write(&volume(1, ""));
        let mut apply = tf.start(APPLY);
        tf.wait_for(Route::CreateVolume, 1);
        apply.signal(Target::Group, Signal::Terminate);
        apply.wait().failed();
        assert_eq!(tf.state().id(VOLUME), "volume-1");
        tf.converge();
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn a_create_in_flight_that_is_never_found_is_given_up_as_unknown() {
    each_cli(|tf| {
        tf.cloud.inject(Fault::HangBefore.on(Route::CreateVolume));
        tf.write(&volume(1, ""));
        let mut apply = tf.start(APPLY);
        tf.wait_for(Route::CreateVolume, 1);
        apply.signal(Target::Cli, Signal::Interrupt);
        apply.wait().failed().reports("outcome unknown");
        assert!(tf.state().is_empty());
        tf.converge();
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn an_interrupted_update_stores_what_was_done() {
    each_cli(|tf| {
        tf.given(&cluster(3, "password = \"first-password\""));
        tf.cloud.inject(Fault::StayPending.on(Route::PatchCluster));
        tf.write(&cluster(5, "password = \"second-password\""));
        let mut apply = tf.start(APPLY);
        tf.wait_for(Route::PatchCluster, 1);
        apply.signal(Target::Group, Signal::Interrupt);
        apply.wait().failed();
        let state = tf.state();
        assert_eq!(state[CLUSTER]["size"], 3);
        assert_eq!(state[CLUSTER]["password"], "second-password");
        tf.converge();
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn an_interrupted_delete_keeps_the_object() {
    each_cli(|tf| {
        tf.given(&cluster(3, ""));
        tf.cloud.inject(Fault::StayPending.on(Route::DeleteCluster));
        tf.write("");
        let mut apply = tf.start(APPLY);
        tf.wait_for(Route::DeleteCluster, 1);
        apply.signal(Target::Group, Signal::Terminate);
        apply.wait().failed();
        assert_eq!(tf.state().id(CLUSTER), "cluster-1");
        tf.converge();
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn an_interrupted_refresh_keeps_the_object() {
    each_cli(|tf| {
        tf.given(&volume(1, ""));
        tf.cloud.inject(Fault::HangBefore.on(Route::GetVolume));
        let reads = tf.count(Route::GetVolume);
        // `apply` sends no Stop while it is still planning, but `plan` does.
        let mut plan = tf.start(&["plan"]);
        tf.wait_for(Route::GetVolume, reads + 1);
        plan.signal(Target::Group, Signal::Interrupt);
        plan.wait().failed().reports("was interrupted");
        assert_eq!(tf.state().id(VOLUME), "volume-1");
        tf.converge();
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn the_provider_exits_when_its_parent_dies() {
    each_cli(|tf| {
        let mut apply = start_stuck_creates(tf);
        assert!(apply.provider_is_running());
        apply.signal(Target::Cli, Signal::Kill);
        apply.wait().was_killed();
        wait_until("the provider exits", || !apply.provider_is_running());
    });
}
