//! What can't be picked up is reported, and never deleted.

use nimbus_sim::{Fault, Route};

use super::*;
use crate::harness::config::*;
use crate::harness::{DESTROY, each_cli, forbidden};

const NAMED: &str = "nimbus_volume \"volume-1\"";

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn a_destroy_of_an_empty_state_names_what_a_kill_left() {
    each_cli(|tf| {
        tf.write(&volume(1, ""));
        kill_at_first_poll(tf);
        tf.run(DESTROY).succeeded().says(NAMED);
        tf.plan().found_changes().says(LEFTOVER);
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn a_changed_configuration_is_reported_once_a_plan_until_dismissed() {
    each_cli(|tf| {
        tf.write(&volume(1, ""));
        kill_at_first_poll(tf);
        tf.write(&volume(2, "count = 3"));
        tf.apply().succeeded().says(NAMED);
        assert_eq!(ids(tf).len(), 4);

        let plan = tf.plan();
        plan.succeeded().never_says("similar warning");
        assert_eq!(plan.text.matches(LEFTOVER).count(), 1);
        tf.run(DESTROY).succeeded().says(NAMED);
        assert_eq!(ids(tf), ["volume-1"]);

        tf.env.insert("CRUDLINE_DISMISS", word(&plan));
        tf.plan().found_changes().never_says(LEFTOVER);
        assert!(files(tf).is_empty());
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn a_key_is_looked_up_to_name_its_object() {
    each_cli(|tf| {
        tf.write(&volume(1, ""));
        kill_in_flight(tf, &[Route::CreateVolume]);
        tf.write(&volume(2, ""));
        tf.plan().found_changes().says(NAMED);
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
fn a_token_in_flight_is_reported_by_its_key_and_stops_nothing() {
    each_cli(|tf| {
        tf.write(&token(""));
        kill_in_flight(tf, &[Route::CreateToken]);
        tf.plan().found_changes().says("with request key");
        tf.apply().succeeded().says("no way to tell");
        assert_eq!(ids(tf), ["token-1", "token-2"]);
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
