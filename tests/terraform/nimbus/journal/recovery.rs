//! After a kill at any instant of a create, a plain apply ends with exactly one object.

use std::thread;
use std::time::Duration;

use nimbus_sim::{Change, Fault, Kind, Route};

use super::*;
use crate::harness::config::*;
use crate::harness::{Signal, each_cli, forbidden};

const CREATES: &[Route] = &[Route::CreateCluster, Route::CreateVolume];

fn both() -> String {
    cluster(3, "password = \"first-password\"") + &volume(1, "")
}

#[track_caller]
fn recover_the_first_of_each(tf: &Project) {
    recover(tf);
    // Nimbus numbers the objects of all kinds in one sequence.
    let ids = ids(tf);
    assert!(
        ids == ["cluster-1", "volume-2"] || ids == ["cluster-2", "volume-1"],
        "{ids:?}"
    );
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn killed_before_the_request_arrives() {
    each_cli(|tf| {
        tf.write(&both());
        kill_at(tf, Fault::HangBefore, CREATES);
        assert!(ids(tf).is_empty());
        recover_the_first_of_each(tf);
        let sends = tf.cloud.calls_to(Route::CreateCluster);
        assert!(
            sends
                .iter()
                .all(|send| send.idempotency_key == sends[0].idempotency_key)
        );
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn killed_in_flight() {
    each_cli(|tf| {
        tf.write(&both());
        kill_in_flight(tf, CREATES);
        recover_the_first_of_each(tf);
        assert_eq!(tf.count(Route::CreateVolume), 1);
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn killed_after_the_reply() {
    each_cli(|tf| {
        tf.write(&both());
        kill_at(
            tf,
            Fault::HangBefore,
            &[Route::GetOperation, Route::GetVolume],
        );
        let sends = tf.count(Route::CreateCluster);
        recover_the_first_of_each(tf);
        assert_eq!(tf.count(Route::CreateCluster), sends);
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn killed_mid_wait_and_again_while_finishing() {
    each_cli(|tf| {
        tf.write(&cluster(3, "password = \"first-password\""));
        tf.cloud.inject(Fault::StayPending.everywhere());
        let apply = tf.start(APPLY);
        tf.wait_for(Route::GetOperation, 3);
        kill(tf, apply);
        kill_at(tf, Fault::HangBefore, &[Route::GetClusterConfig]);
        recover(tf);
        assert_eq!(ids(tf), ["cluster-1"]);
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn killed_again_and_again_at_odd_moments() {
    each_cli(|tf| {
        for (round, delay) in [0, 3, 8, 15, 30, 60].into_iter().enumerate() {
            // Each round has new creates to begin, beside the old ones to pick up.
            let count = 2 * (round + 1);
            let clusters = cluster(3, &format!("count = {count}"));
            tf.write(
                &(clusters.replace("main", "main-${count.index}")
                    + &volume(1, &format!("count = {count}"))),
            );
            // No create may return: the CLI might not have written it yet.
            hang_if_called(tf, Route::GetVolume);
            hang_if_called(tf, Route::GetCluster);
            let mut apply = tf.start(&["apply", "-auto-approve", "-parallelism=30"]);
            apply.wait_for_output("Creating...");
            thread::sleep(Duration::from_millis(delay));
            kill(tf, apply);
        }
        // A kill between a log's write and its seal's makes the log look like a copy.
        let words = logs(tf)
            .into_iter()
            .map(|log| log.file_stem().unwrap().display().to_string());
        tf.env
            .insert("CRUDLINE_RECOVER", Vec::from_iter(words).join(","));
        tf.converge();
        assert_eq!(ids(tf).len(), 24);
        assert!(logs(tf).is_empty());
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn a_saved_plan_picks_the_create_up() {
    each_cli(|tf| {
        tf.write(&volume(1, ""));
        kill_at_first_poll(tf);
        tf.run(&["plan", "-out=saved"]).succeeded().says(LEFTOVER);
        tf.run(&["apply", "saved"])
            .succeeded()
            .says("Picked up nimbus_volume \"volume-1\"");
        assert_eq!(ids(tf), ["volume-1"]);
        tf.assert_settled();
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn identical_instances_each_get_their_own_object() {
    each_cli(|tf| {
        tf.write(&volume(1, "count = 4"));
        hang_if_called(tf, Route::ListVolumes);
        tf.cloud.inject(Fault::HangBefore.on(Route::GetVolume));
        tf.cloud
            .inject(Fault::HangAfter.on(Route::CreateVolume).after(1));
        let apply = tf.start(&["apply", "-auto-approve", "-parallelism=3"]);
        tf.wait_for(Route::CreateVolume, 3);
        tf.wait_for(Route::GetVolume, 1);
        kill(tf, apply);
        recover(tf);
        assert_eq!(tf.count(Route::CreateVolume), 4);
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn a_replacement_made_before_the_destroy_is_picked_up() {
    each_cli(|tf| {
        tf.given(&volume(1, "lifecycle { create_before_destroy = true }"));
        let replace = ["apply", "-auto-approve", "-replace=nimbus_volume.it"];
        hang_if_called(tf, Route::ListVolumes);
        tf.cloud.inject(Fault::HangAfter.on(Route::CreateVolume));
        let apply = tf.start(&replace);
        tf.wait_for(Route::CreateVolume, 2);
        kill(tf, apply);
        tf.run(&replace).succeeded();
        assert_eq!(ids(tf), ["volume-2"]);
        tf.assert_settled();
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn new_credentials_and_timeouts_still_match() {
    each_cli(|tf| {
        tf.provider = "token = \"first-token\"".into();
        tf.write(&volume(1, ""));
        kill_at_first_poll(tf);
        tf.provider = "token = \"second-token\"\n".to_owned() + &timeout("read", "7m");
        tf.write(&volume(1, &timeout("create", "9m")));
        recover(tf);
        assert_eq!(ids(tf), ["volume-1"]);
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn a_rerun_settles_an_unknown_outcome() {
    each_cli(|tf| {
        tf.cloud
            .inject(Fault::LoseReply.on(Route::CreateCluster).once());
        tf.cloud.inject(forbidden().on(Route::CreateCluster));
        tf.cloud.inject(Fault::LoseReply.on(Route::CreateVolume));
        tf.cloud.inject(forbidden().on(Route::ListVolumes));
        tf.write(&both());
        tf.apply()
            .failed()
            .reports_of("outcome unknown", "picks this create up");
        tf.cloud.heal();
        recover_the_first_of_each(tf);
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn a_taken_name_gets_the_import_hint_after_a_kill_too() {
    each_cli(|tf| {
        tf.cloud.add(Kind::Cluster, "main", 3);
        tf.write(&cluster(3, &timeout("create", "2m")));
        kill_at(tf, Fault::HangBefore, &[Route::CreateCluster]);
        // Nothing proves that the killed attempt made no object, so the doubt stays until dismissed.
        let in_doubt = tf.apply();
        (in_doubt.failed())
            .reports_of("The conflict may be with", "terraform import")
            .never_says("Apply again")
            .never_says("timed out");

        tf.env.insert("CRUDLINE_DISMISS", word(&in_doubt));
        tf.apply()
            .failed()
            .reports_of("Nothing was created", "terraform import");
        assert!(logs(tf).is_empty());
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn a_provider_that_outlives_the_cli_is_waited_for() {
    each_cli(|tf| {
        tf.write(&volume(1, ""));
        tf.cloud.inject(Fault::HangAfter.on(Route::CreateVolume));
        hang_if_called(tf, Route::ListVolumes);
        let mut apply = tf.start(APPLY);
        tf.wait_for(Route::CreateVolume, 1);
        apply.signal(Target::Cli, Signal::Kill);
        apply.wait().was_killed();

        // The old provider spends its grace on the create, and learns an ID that it can tell nobody.
        let mut rerun = tf.start(APPLY);
        rerun.wait_for_output("Creating...");
        tf.cloud.heal();
        rerun.wait().succeeded();
        assert_eq!(ids(tf), ["volume-1"]);
        tf.assert_settled();
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn a_create_that_a_second_interrupt_drops_is_picked_up() {
    each_cli(|tf| {
        tf.write(&volume(1, ""));
        tf.cloud.inject(Fault::HangAfter.on(Route::CreateVolume));
        hang_if_called(tf, Route::ListVolumes);
        let mut apply = tf.start(APPLY);
        tf.wait_for(Route::CreateVolume, 1);
        apply.signal(Target::Cli, Signal::Interrupt);
        apply.wait_for_output("Stopping operation");
        apply.signal(Target::Cli, Signal::Interrupt);
        apply.wait().failed();
        tf.cloud.heal();
        recover(tf);
        assert_eq!(ids(tf), ["volume-1"]);
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn an_object_that_is_gone_is_made_afresh_with_a_new_key() {
    each_cli(|tf| {
        tf.write(&both());
        tf.cloud.inject(Fault::HangAfter.on(Route::CreateCluster));
        tf.cloud.inject(Fault::HangBefore.on(Route::GetVolume));
        let apply = tf.start(APPLY);
        tf.wait_for(Route::CreateCluster, 1);
        tf.wait_for(Route::GetVolume, 1);
        kill(tf, apply);
        for id in ids(tf) {
            tf.cloud.change(&id, Change::Delete).unwrap();
        }
        recover(tf);
        let sends = tf.cloud.calls_to(Route::CreateCluster);
        assert_ne!(
            sends[0].idempotency_key,
            sends.last().unwrap().idempotency_key
        );
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn an_object_that_has_failed_is_tainted() {
    each_cli(|tf| {
        tf.write(&volume(1, ""));
        kill_at_first_poll(tf);
        tf.cloud
            .change("volume-1", Change::Fail("disk melted".into()))
            .unwrap();
        tf.apply().failed().reports_of("volume-1", "disk melted");
        assert!(tf.state().is_tainted(VOLUME));
        recover(tf);
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn a_replacement_for_a_changed_argument_is_picked_up() {
    each_cli(|tf| {
        let volume = volume(1, "lifecycle { create_before_destroy = true }");
        tf.given(&volume);
        tf.write(&volume.replace("\"data\"", "\"logs\""));
        kill_in_flight(tf, &[Route::CreateVolume]);
        recover(tf);
        assert_eq!(ids(tf), ["volume-2"]);
    });
}
