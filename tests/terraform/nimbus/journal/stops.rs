//! Where the journal can't be certain, the apply makes nothing and says what to do.

use std::process::Command;

use nimbus_sim::{Fault, Route};

use super::*;
use crate::harness::config::*;
use crate::harness::each_cli;

fn copy(tf: &Project, from: &str, to: &str) {
    let _ = fs::remove_dir_all(tf.path(to));
    let mut cp = Command::new("cp");
    assert!(
        cp.arg("-a")
            .args([tf.path(from), tf.path(to)])
            .status()
            .unwrap()
            .success()
    );
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn of_a_module_and_its_copy_only_one_gets_the_object() {
    each_cli(|tf| {
        tf.write(&volume(1, ""));
        kill_at_first_poll(tf);
        copy(tf, ".terraform", "copied");
        tf.env.insert("TF_DATA_DIR", "copied".into());
        let in_the_copy = ["apply", "-auto-approve", "-state=copied.tfstate"];
        let stopped = tf.run(&in_the_copy);
        stopped.failed().reports_of("volume-1", "is a copy");
        assert_eq!(tf.count(Route::CreateVolume), 1);

        tf.env.insert("CRUDLINE_DISMISS", word(&stopped));
        tf.run(&in_the_copy).succeeded().says("id=volume-2");
        tf.env.clear();
        tf.apply().succeeded().says("id=volume-1");
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn a_cache_that_every_job_restores_never_gives_an_object_twice() {
    each_cli(|tf| {
        let volumes = |count| {
            volume(
                1,
                &format!("count = {count}\nlifecycle {{ create_before_destroy = true }}"),
            )
        };
        tf.write(&volumes(1));
        kill_at_first_poll(tf);
        copy(tf, ".terraform", "cache");

        copy(tf, "cache", ".terraform");
        let offered = word(tf.apply().failed());
        tf.env.insert("CRUDLINE_RECOVER", offered);
        tf.apply().succeeded().says("Picked up");
        tf.env.clear();

        for (count, option) in [(2, "-refresh=true"), (1, "-replace=nimbus_volume.it[0]")] {
            tf.write(&volumes(count));
            copy(tf, "cache", ".terraform");
            tf.run(&["plan", "-out=saved", option]).succeeded();
            copy(tf, "cache", ".terraform");
            // Core may show the apply the old object, which settles the matter. If not, it stops.
            tf.run(&["apply", "saved"]).never_says("Picked up");
            let held = tf.run(&["state", "list"]).succeeded().text.lines().count();
            assert_eq!(held, ids(tf).len());
        }
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn results_that_a_killed_cli_never_wrote_are_recovered_by_their_word() {
    each_cli(|tf| {
        tf.write(&(volume(1, "count = 10") + &cluster(3, "depends_on = [nimbus_volume.it]")));
        kill_at(tf, Fault::HangBefore, &[Route::CreateCluster]);
        // Whether the CLI had written them yet is up to the CLI.
        fs::write(tf.path("terraform.tfstate"), "").unwrap();
        let stopped = tf.apply();
        for id in ids(tf) {
            stopped.failed().reports_of(&format!("{id:?}"), STOPPED);
        }
        tf.env.insert("CRUDLINE_RECOVER", word(&stopped));
        recover(tf);
        assert_eq!((ids(tf).len(), tf.count(Route::CreateVolume)), (11, 10));
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn results_that_are_lost_after_the_provider_has_shut_down_are_not_made_twice() {
    each_cli(|tf| {
        tf.given(&volume(1, "count = 5"));
        // What a kill leaves while another provider is still at work.
        fs::write(tf.path("terraform.tfstate"), "").unwrap();
        let offered = word(tf.apply().failed().reports(STOPPED));
        tf.env.insert("CRUDLINE_RECOVER", offered);
        recover(tf);
        assert_eq!(tf.count(Route::CreateVolume), 5);
    });
}
