//! What must never be adopted.

use nimbus_sim::{Fault, Route};

use super::*;
use crate::harness::config::*;
use crate::harness::each_cli;

const OTHER: &str = "nimbus_volume.other";

/// `it` and an identical volume.
fn twins() -> String {
    volume(1, "") + &volume(1, "").replace("\"it\"", "\"other\"")
}

#[track_caller]
fn assert_distinct_twins(tf: &Project) {
    assert_eq!(tf.state().id(OTHER), "volume-1");
    assert_eq!(tf.state().id(VOLUME), "volume-2");
    tf.assert_settled();
    tf.plan().succeeded().never_says(LEFTOVER);
    assert!(logs(tf).is_empty());
}

/// An apply that covers `it` alone is never shown that the import reached state.
#[track_caller]
fn import_then_target(tf: &Project) {
    tf.write(&twins());
    tf.run(&["import", OTHER, "volume-1"]).succeeded();
    let targeted = [
        "apply",
        "-auto-approve",
        "-refresh=false",
        "-target=nimbus_volume.it",
    ];
    tf.run(&targeted).failed().reports_of("volume-1", STOPPED);
    tf.apply().succeeded();
    assert_distinct_twins(tf);
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn an_imported_object_is_not_adopted_by_its_id() {
    each_cli(|tf| {
        tf.write(&volume(1, ""));
        kill_at_first_poll(tf);
        import_then_target(tf);
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn an_imported_object_is_not_adopted_by_its_key() {
    each_cli(|tf| {
        tf.write(&volume(1, ""));
        kill_in_flight(tf, &[Route::CreateVolume]);
        import_then_target(tf);
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn an_object_that_the_same_saved_plan_imports_is_not_adopted() {
    each_cli(|tf| {
        tf.write(&volume(1, ""));
        kill_in_flight(tf, &[Route::CreateVolume]);
        tf.write(&(twins() + "import {\nto = nimbus_volume.other\nid = \"volume-1\"\n}\n"));
        tf.run(&["plan", "-out=saved"]).succeeded();
        tf.run(&["apply", "saved"]).failed().reports(STOPPED);
        tf.apply().succeeded();
        assert_distinct_twins(tf);
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn an_object_imported_on_another_machine_is_not_adopted() {
    each_cli(|tf| {
        tf.write(&volume(1, ""));
        kill_in_flight(tf, &[Route::CreateVolume]);
        tf.write(&twins());
        tf.env.insert("CRUDLINE_JOURNAL_DIR", "elsewhere".into());
        tf.run(&["import", OTHER, "volume-1"]).succeeded();
        tf.env.clear();
        tf.run(&["apply", "-auto-approve", "-refresh=false"])
            .succeeded();
        assert_distinct_twins(tf);
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn a_resent_key_that_reveals_an_imported_cluster_is_dropped() {
    each_cli(|tf| {
        tf.write(&cluster(3, ""));
        kill_in_flight(tf, &[Route::CreateCluster]);
        tf.write(&cluster(3, "count = 2"));
        tf.run(&["import", "nimbus_cluster.it[0]", "cluster-1"])
            .succeeded();
        // Only a create with a new key is refused for its name.
        tf.apply().failed().reports("Nothing was created");
        assert_eq!(
            tf.run(&["state", "list"]).succeeded().text.trim(),
            "nimbus_cluster.it[0]"
        );
        assert!(logs(tf).is_empty());
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn an_import_that_was_only_planned_loses_nothing() {
    each_cli(|tf| {
        tf.write(&volume(1, ""));
        kill_at_first_poll(tf);
        tf.write(&(volume(1, "") + "import {\nto = nimbus_volume.it\nid = \"volume-1\"\n}\n"));
        tf.plan().found_changes();
        tf.write(&volume(1, ""));
        tf.apply().failed().reports_of("volume-1", STOPPED);
        assert_eq!(ids(tf), ["volume-1"]);
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn another_workspace_neither_adopts_nor_clears() {
    each_cli(|tf| {
        tf.write(&volume(1, ""));
        kill_at_first_poll(tf);
        tf.run(&["workspace", "new", "staging"]).succeeded();
        tf.apply()
            .succeeded()
            .says("id=volume-2")
            .says("in the workspace \"default\"");
        tf.env.insert("TF_WORKSPACE", "default".into());
        tf.apply().succeeded();
        assert_eq!(tf.state().id(VOLUME), "volume-1");
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn another_endpoint_does_not_adopt() {
    each_cli(|tf| {
        tf.write(&volume(1, ""));
        kill_at_first_poll(tf);
        let endpoint = tf.cloud.endpoint().replace("127.0.0.1", "localhost");
        tf.configure(&format!(
            "provider \"nimbus\" {{ endpoint = {endpoint:?} }}\n{}",
            volume(1, "")
        ));
        tf.apply().succeeded().says(LEFTOVER);
        assert_eq!(tf.state().id(VOLUME), "volume-2");
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn a_live_applys_create_is_left_to_it() {
    each_cli(|tf| {
        tf.write(&volume(1, ""));
        tf.cloud
            .inject(Fault::StayPending.on(Route::CreateVolume).once());
        let mut first = tf.start(APPLY);
        tf.wait_for(Route::GetVolume, 1);
        tf.run(&["apply", "-auto-approve", "-state=second.tfstate"])
            .succeeded()
            .says("id=volume-2")
            .never_says(LEFTOVER);
        tf.cloud.release();
        first.wait().succeeded().says("id=volume-1");
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn two_applies_at_once_share_no_entry() {
    each_cli(|tf| {
        tf.write(&volume(1, ""));
        kill_at_first_poll(tf);
        let mut applies = ["-state=one.tfstate", "-state=two.tfstate"]
            .map(|state| tf.start(&["apply", "-auto-approve", state]));
        let outcomes = applies.each_mut().map(|apply| apply.wait());
        let (adopters, others): (Vec<_>, Vec<_>) =
            (outcomes.iter()).partition(|outcome| outcome.text.contains("id=volume-1"));
        assert_eq!(adopters.len(), 1);
        adopters[0].succeeded();
        // Once the adopter has ended, its answered create stops another with the same arguments.
        if others[0].text.contains("id=volume-2") {
            others[0].succeeded();
            assert_eq!(ids(tf), ["volume-1", "volume-2"]);
        } else {
            others[0].failed().reports("may have made this already");
            assert_eq!(ids(tf), ["volume-1"]);
        }
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn a_token_whose_secret_died_is_tainted_and_replaced() {
    each_cli(|tf| {
        tf.write(&token(""));
        kill_at(tf, Fault::HangBefore, &[Route::GetToken]);
        tf.apply()
            .failed()
            .reports_of("token-1", "without its secret");
        assert!(tf.state().is_tainted(TOKEN));
        recover(tf);
        assert_eq!(ids(tf), ["token-2"]);
        assert!(tf.state()[TOKEN]["secret"].is_string());
    });
}
