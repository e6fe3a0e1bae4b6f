//! The `timeouts` blocks and environment variables.

use nimbus_sim::{Fault, Kind, Route};
use serde_json::Value;

use crate::harness::config::*;
use crate::harness::each_cli;

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn the_block_offers_each_resources_operations_with_their_defaults() {
    each_cli(|tf| {
        tf.write("");
        let outcome = tf.run(&["providers", "schema", "-json"]);
        let json = outcome
            .succeeded()
            .text
            .lines()
            .find(|line| line.starts_with('{'));
        let schemas: Value = serde_json::from_str(json.unwrap()).unwrap();
        let resources = &schemas["provider_schemas"][SOURCE]["resource_schemas"];
        for (resource, defaults) in [
            (
                "nimbus_cluster",
                &[
                    ("create", "20m"),
                    ("read", "5m"),
                    ("update", "20m"),
                    ("delete", "10m"),
                    ("default", "each operation"),
                    ("fail_on_timeout", "true"),
                ][..],
            ),
            (
                "nimbus_token",
                &[
                    ("create", "1m"),
                    ("read", "5m"),
                    ("delete", "1m"),
                    ("default", "each operation"),
                    ("fail_on_timeout", "true"),
                ],
            ),
        ] {
            let offered =
                &resources[resource]["block"]["block_types"]["timeouts"]["block"]["attributes"];
            assert_eq!(
                offered.as_object().unwrap().len(),
                defaults.len(),
                "{offered}"
            );
            for (operation, default) in defaults {
                let description = offered[operation]["description"].as_str().unwrap();
                assert!(
                    description.contains(default),
                    "{resource} {operation}: {description}"
                );
            }
        }
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn bad_durations_are_refused_at_validation_on_their_line() {
    each_cli(|tf| {
        tf.provider = timeout("read", "soon");
        let blocks = [
            cluster(1, &timeout("create", "1d")),
            volume(1, &timeout("update", "0s")),
            token(&timeout("delete", "-5m")),
        ];
        tf.write(&blocks.concat());
        tf.run(&["validate"]).failed().reports("read = \"soon\"");

        tf.provider.clear();
        tf.write(&blocks.concat());
        let outcome = tf.run(&["validate"]);
        outcome.failed().reports("create = \"1d\"").reports("24h");
        outcome
            .reports("update = \"0s\"")
            .reports("delete = \"-5m\"");
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn a_bad_environment_variable_is_refused_by_name() {
    each_cli(|tf| {
        tf.env.insert("CRUDLINE_TIMEOUT_CREATE", "20M".into());
        tf.write(&token(""));
        tf.apply().failed().reports("CRUDLINE_TIMEOUT_CREATE");
        assert!(tf.cloud.calls().is_empty());
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn changing_only_the_block_makes_no_write_call() {
    each_cli(|tf| {
        tf.given(&all_three(1));
        let (before, calls) = (tf.state(), tf.cloud.calls().len());
        for block in [&timeout("create", "60m"), "timeouts {}", ""] {
            tf.write(&(cluster(1, block) + &volume(1, block) + &token(block)));
            tf.apply()
                .succeeded()
                .says("0 added, 3 changed, 0 destroyed");
            tf.assert_settled();
        }
        assert!(
            !tf.cloud.calls()[calls..]
                .iter()
                .any(|call| call.route.is_write())
        );
        assert_eq!(tf.state()[TOKEN]["secret"], before[TOKEN]["secret"]);
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn a_value_that_is_unknown_at_plan_time_still_bounds_the_create() {
    each_cli(|tf| {
        tf.cloud.inject(Fault::StayPending.on(Route::CreateVolume));
        let limit = "resource \"terraform_data\" \"limit\" { input = \"1250ms\" }\n";
        tf.write(&(volume(1, "timeouts { create = terraform_data.limit.output }") + limit));
        tf.apply().failed().reports("1.25s");
        assert_eq!(tf.state()[VOLUME]["timeouts"]["create"], "1250ms");
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn the_environment_beats_the_resource_which_beats_the_provider() {
    each_cli(|tf| {
        tf.cloud.inject(Fault::StayPending.on(Route::CreateVolume));
        tf.provider = timeout("create", "1111ms");
        tf.write(&volume(1, &timeout("update", "1h")));
        tf.apply()
            .failed()
            .reports("1.111s")
            .reports("provider's timeouts block, which set this limit");

        tf.write(&volume(1, &timeout("create", "1222ms")));
        tf.apply()
            .failed()
            .reports("1.222s")
            .reports("timeouts block of this nimbus_volume");

        tf.env.insert("CRUDLINE_TIMEOUT_CREATE", "1333ms".into());
        tf.apply()
            .failed()
            .reports("1.333s")
            .reports("CRUDLINE_TIMEOUT_CREATE");
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn a_destroy_is_not_stuck_with_the_stored_timeout() {
    each_cli(|tf| {
        tf.given(&volume(1, &timeout("delete", "1ns")));
        tf.provider = timeout("delete", "1h");
        tf.write(&volume(1, &timeout("delete", "1h")));
        tf.destroy()
            .failed()
            .reports("set CRUDLINE_TIMEOUT_DELETE. The timeouts block in state set this limit");

        tf.env.insert("CRUDLINE_TIMEOUT_DELETE", "1h".into());
        tf.destroy().succeeded();
        assert_eq!(tf.cloud.objects(), []);
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn read_and_update_take_their_own_values_from_the_block() {
    each_cli(|tf| {
        let block = "timeouts {\nread = \"2111ms\"\nupdate = \"1222ms\"\n}";
        tf.given(&volume(1, block));
        tf.cloud.inject(Fault::StayPending.on(Route::PatchVolume));
        tf.write(&volume(2, block));
        tf.apply().failed().reports("1.222s");
        tf.cloud.inject(Fault::HangBefore.on(Route::GetVolume));
        tf.plan().failed().reports("2.111s");
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn a_data_source_is_bounded_like_any_read() {
    each_cli(|tf| {
        tf.cloud.inject(Fault::HangBefore.on(Route::GetCluster));
        tf.provider = timeout("read", "1250ms");
        tf.write(&cluster_data(&tf.cloud.add(Kind::Cluster, "theirs", 1)));
        tf.plan().failed().reports("timed out").reports("1.25s");
    });
}
