//! What can't be picked up is reported, and never deleted.

use nimbus_sim::{Fault, Route};

use super::*;
use crate::harness::config::*;
use crate::harness::{DESTROY, each_cli, forbidden};

const HINT: &str = "import nimbus_volume.<name> volume-1";

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn a_changed_configuration_is_reported_once_a_plan_until_dismissed() {
    each_cli(|tf| {
        tf.write(&volume(1, ""));
        kill_at_first_poll(tf);
        let entry = entries(tf).remove(0);
        tf.write(&volume(2, "count = 3"));
        tf.apply().succeeded().says(HINT);
        assert_eq!(ids(tf).len(), 4);

        let plan = tf.plan();
        plan.succeeded()
            .says(entry.to_str().unwrap())
            .never_says("similar warning");
        assert_eq!(plan.text.matches(LEFTOVER).count(), 1);
        tf.run(DESTROY).succeeded().says(HINT);
        assert_eq!(ids(tf), ["volume-1"]);

        fs::remove_file(entry).unwrap();
        tf.plan().found_changes().never_says(LEFTOVER);
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn a_key_is_looked_up_to_name_its_object() {
    each_cli(|tf| {
        tf.write(&volume(1, ""));
        kill_in_flight(tf, &[Route::CreateVolume]);
        tf.write(&volume(2, ""));
        tf.plan().found_changes().says(HINT);
        tf.run(&["import", VOLUME, "volume-1"]).succeeded();
        recover(tf);
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn an_instance_that_is_no_longer_wanted_is_reported() {
    each_cli(|tf| {
        tf.write(&volume(1, "count = 2"));
        tf.cloud.inject(Fault::StayPending.everywhere());
        let apply = tf.start(APPLY);
        tf.wait_for(Route::CreateVolume, 2);
        kill(tf, apply);
        tf.write(&volume(1, "count = 1"));
        tf.apply().succeeded();
        assert_eq!(ids(tf).len(), 2);
        tf.plan().succeeded().says(LEFTOVER);
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn a_token_in_flight_is_reported_by_its_key_until_it_is_imported() {
    each_cli(|tf| {
        tf.write(&token(""));
        kill_in_flight(tf, &[Route::CreateToken]);
        let entry = entries(tf).remove(0);
        let key = entry.file_stem().unwrap().to_str().unwrap();
        tf.plan().found_changes().says(key).says("no way to tell");
        tf.run(&["import", TOKEN, "token-1"]).succeeded();
        tf.plan().succeeded().never_says(LEFTOVER);
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn a_token_in_flight_does_not_stop_the_rerun() {
    each_cli(|tf| {
        tf.write(&token(""));
        kill_in_flight(tf, &[Route::CreateToken]);
        tf.apply().succeeded().says(LEFTOVER);
        assert_eq!(ids(tf), ["token-1", "token-2"]);
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn a_result_that_a_killed_cli_never_wrote_is_reported_by_the_plan() {
    each_cli(|tf| {
        tf.write(&(volume(1, "") + &cluster(3, "depends_on = [nimbus_volume.it]")));
        kill_at(tf, Fault::HangBefore, &[Route::CreateCluster]);
        // Whether the CLI had written it yet is up to the CLI.
        fs::write(tf.path("terraform.tfstate"), "").unwrap();
        tf.plan().found_changes().says(HINT);
        tf.apply().succeeded().says(HINT);
        assert_eq!(tf.state().id(VOLUME), "volume-2");
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn a_result_lost_after_the_provider_had_exited_is_reported_by_the_apply() {
    each_cli(|tf| {
        tf.given(&volume(1, ""));
        fs::write(tf.path("terraform.tfstate"), "").unwrap();
        tf.apply().succeeded().says(HINT);
        assert_eq!(tf.state().id(VOLUME), "volume-2");
        tf.plan().succeeded().says(HINT);
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn a_refused_create_leaves_no_file() {
    each_cli(|tf| {
        tf.cloud.inject(forbidden().everywhere());
        tf.write(&all_three(1));
        tf.apply().failed();
        assert!(tf.path(FOLDER).is_dir());
        assert!(files(tf).is_empty());
    });
}
