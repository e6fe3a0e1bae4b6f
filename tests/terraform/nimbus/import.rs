//! Taking over objects that exist.

use nimbus_sim::{Change, Fault, Kind, Rejection, Route};

use crate::harness::config::*;
use crate::harness::each_cli;

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn all_three_resources_import_with_an_empty_plan() {
    each_cli(|tf| {
        tf.write(&all_three(3));
        for (address, kind, name) in [
            (CLUSTER, Kind::Cluster, "main"),
            (VOLUME, Kind::Volume, "data"),
            (TOKEN, Kind::Token, "ci"),
        ] {
            tf.run(&["import", address, &tf.cloud.add(kind, name, 3)])
                .succeeded();
            assert!(tf.state()[address]["timeouts"].is_null());
        }
        tf.assert_settled();
        assert!(!tf.cloud.calls().iter().any(|call| call.route.is_write()));
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn an_import_block_imports_and_updates_in_one_apply() {
    each_cli(|tf| {
        let id = tf.cloud.add(Kind::Cluster, "main", 1);
        let import = format!("import {{\nto = {CLUSTER}\nid = {id:?}\n}}\n");
        tf.write(&(import + &cluster(3, "password = \"first-password\"")));
        tf.apply()
            .succeeded()
            .says("1 imported, 0 added, 1 changed");
        assert_eq!(
            tf.cloud.objects()[0].password.as_deref(),
            Some("first-password")
        );
        tf.assert_settled();
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn an_id_that_names_no_volume_imports_nothing() {
    each_cli(|tf| {
        tf.cloud.add(Kind::Volume, "data", 1);
        tf.write(&volume(1, ""));
        for id in ["volume-404", "../volumes/volume-1", ".."] {
            tf.run(&["import", VOLUME, id]).failed().reports(id);
            assert!(tf.state().is_empty());
        }
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn a_failed_cluster_is_imported_and_left_alone_until_it_recovers() {
    each_cli(|tf| {
        let id = tf.cloud.add(Kind::Cluster, "main", 3);
        tf.cloud
            .change(&id, Change::Fail("disk full".into()))
            .unwrap();
        tf.write(&cluster(3, ""));
        tf.run(&["import", CLUSTER, &id]).succeeded();
        tf.plan().succeeded().says("disk full");
        tf.given(&cluster(3, &timeout("update", "1h")));

        tf.cloud.change(&id, Change::Recover).unwrap();
        tf.converge();
        assert_eq!(tf.state().id(CLUSTER), id);
        assert!(tf.state()[CLUSTER]["ca_cert"].is_string());
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn an_import_that_runs_out_of_time_names_a_timeout_that_it_sees() {
    each_cli(|tf| {
        let id = tf.cloud.add(Kind::Volume, "data", 1);
        let throttled = Rejection::api(429, "slow_down", "later").retry_after(3600);
        tf.cloud
            .inject(Fault::Reject(throttled).on(Route::GetVolume));
        tf.write(&volume(1, ""));
        tf.run(&["import", VOLUME, &id])
            .failed()
            .reports("import of nimbus_volume \"volume-1\" failed")
            .reports("`read` in the provider's timeouts block");
    });
}
