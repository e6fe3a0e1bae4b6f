//! Ordinary use.

use nimbus_sim::{Fault, Kind, Rejection, Route};

use crate::harness::config::*;
use crate::harness::{Import, each_cli};

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn all_three_resources_are_created_imported_updated_replaced_and_destroyed() {
    each_cli(|tf| {
        tf.steps(|steps| {
            let first = cluster(3, "group = \"blue\"\npassword = \"first-password\"");
            let created = steps.apply(first + &volume(1, "") + &token(""));
            created.has(CLUSTER, "password", "first-password");
            let secret = created.state[TOKEN]["secret"].as_str().unwrap();
            tf.assert_no_leaks();
            steps.import(Import::of(CLUSTER).ignoring("password"));

            let updated =
                cluster(5, "password = \"second-password\"") + &volume(2, "") + &token("");
            steps
                .apply(&updated)
                .says("0 added, 2 changed, 0 destroyed")
                .has(TOKEN, "secret", secret)
                .has(CLUSTER, "password", "second-password")
                .has(CLUSTER, "group", ());
            tf.assert_no_leaks();

            let renamed = updated.replace("main", "other").replace("data", "logs");
            let replaced = steps.apply(renamed.replace("ci", "cd"));
            replaced.says("3 added, 0 changed, 3 destroyed");
            assert_ne!(replaced.state[TOKEN]["secret"], secret);
            tf.assert_no_leaks();
        });
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn an_update_leaves_what_depends_on_the_id_alone() {
    each_cli(|tf| {
        let dependant = token("").replace("\"ci\"", "nimbus_cluster.it.id");
        tf.given(&(cluster(3, "") + &dependant));
        tf.write(&(cluster(4, "") + &dependant));
        tf.apply()
            .succeeded()
            .says("0 added, 1 changed, 0 destroyed");
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn a_password_can_be_changed_alone_and_removed() {
    each_cli(|tf| {
        tf.given(&cluster(3, "password = \"first-password\""));
        for (line, password) in [
            ("password = \"second-password\"", Some("second-password")),
            ("", None),
        ] {
            tf.given(&cluster(3, line));
            assert_eq!(tf.cloud.objects()[0].password.as_deref(), password);
        }
        tf.assert_settled();
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn the_data_source_reads_a_cluster_and_refuses_a_missing_one() {
    each_cli(|tf| {
        tf.given(&cluster_data(&tf.cloud.add(Kind::Cluster, "theirs", 7)));
        let seen = &tf.state()["data.nimbus_cluster.it"];
        assert_eq!(seen["name"], "theirs");
        assert_eq!(seen["size"], 7);
        assert_eq!(seen["state"], "RUNNING");
        assert!(seen["group"].is_null());

        tf.write(&cluster_data("cluster-404"));
        tf.plan().failed().reports("cluster-404");
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn the_provider_may_be_configured_by_values_unknown_at_plan_time() {
    each_cli(|tf| {
        tf.cloud.require_token("open-sesame");
        let endpoint = tf.cloud.endpoint();
        let provider = format!(
            r#"
            resource "terraform_data" "cloud" {{
              input = {{ endpoint = "{endpoint}", token = "open-sesame" }}
            }}
            provider "nimbus" {{
              endpoint = terraform_data.cloud.output.endpoint
              token    = terraform_data.cloud.output.token
            }}
            "#
        );
        tf.configure(&(provider + &all_three(1)));
        tf.apply().succeeded();
        tf.assert_settled();
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn a_bad_value_is_refused_before_any_call() {
    each_cli(|tf| {
        for size in ["1.5", "1e30"] {
            tf.write(&volume(1, "").replace("size = 1", &format!("size = {size}")));
            tf.apply().failed().reports(&format!("size = {size}"));
        }
        tf.configure(&format!(
            "provider \"nimbus\" {{ endpoint = \"nimbus\" }}\n{}",
            token("")
        ));
        tf.apply().failed().reports("http or https URL");
        assert!(tf.cloud.calls().is_empty());
    });
}

#[test]
#[ignore = "needs tofu and terraform on PATH"]
fn two_hundred_resources_at_once_with_lost_replies_make_two_hundred_objects() {
    each_cli(|tf| {
        let clusters = cluster(1, "count = 60").replace("main", "main-${count.index}");
        tf.write(&(clusters + &volume(1, "count = 80") + &token("count = 60")));
        for route in [Route::CreateCluster, Route::CreateVolume] {
            tf.cloud
                .inject(Fault::LoseReply.on(route).after(10).times(20));
        }
        // Unlike a real limit, this doesn't lift with time, so many more would slow the calls to a crawl.
        tf.cloud.inject(
            Fault::Reject(Rejection::gateway(429))
                .everywhere()
                .after(100)
                .times(10),
        );

        tf.run(&["apply", "-auto-approve", "-parallelism=50"])
            .succeeded();
        assert_eq!(tf.cloud.objects().len(), 200);
        tf.assert_settled();
        tf.run(&["destroy", "-auto-approve", "-parallelism=50"])
            .succeeded();
        assert_eq!(tf.cloud.objects(), []);
    });
}
