//! The journal's files, its settings, and what happens when it can't work.

use std::os::unix::fs::PermissionsExt;

use nimbus_sim::{Fault, Route};

use super::*;
use crate::harness::config::*;
use crate::harness::each_cli;

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn entries_are_private_and_hold_no_argument() {
    each_cli(|tf| {
        tf.provider = "token = \"first-token\"".into();
        tf.write(&(cluster(3, "password = \"first-password\"") + &token("")));
        kill_at(
            tf,
            Fault::HangBefore,
            &[Route::GetOperation, Route::GetToken],
        );
        let mode = |path: &PathBuf| path.metadata().unwrap().permissions().mode() & 0o777;
        assert_eq!(mode(&tf.path(FOLDER)), 0o700);
        assert_eq!(logs(tf).len(), 1);
        for file in files(tf) {
            assert_eq!(mode(&file), 0o600);
            let text = fs::read_to_string(file).unwrap();
            for value in ["first-", "nimbus-secret", "127.0.0.1", "size", "main"] {
                assert!(!text.contains(value), "{value} in {text}");
            }
        }
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn a_moved_journal_survives_a_clean_checkout() {
    each_cli(|tf| {
        tf.env
            .insert("CRUDLINE_JOURNAL_DIR", "kept by ci/journal".into());
        tf.write(&volume(1, ""));
        kill_at_first_poll(tf);
        assert!(!tf.path(".terraform").exists());
        recover(tf);
        assert_eq!(ids(tf), ["volume-1"]);
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn turned_off_it_writes_nothing_and_promises_nothing() {
    each_cli(|tf| {
        tf.env.insert("CRUDLINE_JOURNAL", "off".into());
        tf.cloud.inject(Fault::LoseReply.on(Route::CreateVolume));
        tf.cloud
            .inject(crate::harness::forbidden().on(Route::ListVolumes));
        tf.write(&volume(1, ""));
        tf.apply().failed().reports("could make a second");
        assert!(!tf.path(FOLDER).exists());
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn a_damaged_journal_fails_creates_and_nothing_else() {
    each_cli(|tf| {
        tf.write(&volume(1, ""));
        kill_at_first_poll(tf);
        let log = logs(tf).remove(0);
        fs::write(&log, "{\"version\":2}\n{\"ent\n").unwrap();
        tf.plan().found_changes();
        tf.apply()
            .failed()
            .reports_of(log.file_name().unwrap().to_str().unwrap(), "damaged");
        assert_eq!(ids(tf), ["volume-1"]);
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn a_folder_that_can_not_be_made_fails_the_create() {
    each_cli(|tf| {
        fs::write(tf.path("occupied"), "").unwrap();
        tf.env.insert("CRUDLINE_JOURNAL_DIR", "occupied".into());
        tf.write(&volume(1, ""));
        tf.apply().failed().reports("occupied");
        assert!(ids(tf).is_empty());
        fs::remove_file(tf.path("occupied")).unwrap();
        tf.apply().succeeded();
        tf.assert_settled();
    });
}
