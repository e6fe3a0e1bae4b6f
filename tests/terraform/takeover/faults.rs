//! Runs that end badly while both halves are at work.

use std::fs;

use crudline_test::acceptance::{APPLY, Running, Signal, Target, wait_until};

use crate::project::{GO, Project, each_cli};
use crate::server::Transaction;

/// A ported role with this limit, and a forwarded schema with this name.
fn configure(project: &Project, limit: u32, schema: &str) {
    project.configure(&format!(
        r#"
        resource "postgresql_role" "it" {{
          name             = "it"
          connection_limit = {limit}
        }}
        resource "postgresql_schema" "it" {{ name = "{schema}" }}"#
    ));
}

/// Starts an update of both objects, and holds each half up in the middle of its statement.
fn start_blocked(project: &Project, limit: u32, schema: &str) -> (Running, Transaction) {
    configure(project, limit, schema);
    let statements = format!("ALTER ROLE it CONNECTION LIMIT 99; CREATE SCHEMA {schema}");
    let blocker = project.server.begin("postgres", &statements);
    let running = project.start(APPLY);
    let waiting = "(SELECT count(*) FROM pg_stat_activity WHERE wait_event_type = 'Lock') = 2";
    project.server.wait_until(waiting);
    (running, blocker)
}

fn stored(project: &Project) -> (u64, String) {
    let state = project.state();
    let limit = state["postgresql_role.it"]["connection_limit"].as_u64();
    (limit.unwrap(), state.id("postgresql_schema.it").to_owned())
}

#[test]
#[ignore = "needs tofu, terraform, postgres and the Go provider on PATH"]
fn no_state_is_lost_to_ctrl_c_or_a_killed_or_missing_go_provider() {
    each_cli(|project| {
        configure(project, 1, "first");
        project.apply().succeeded().says("2 added");
        project.use_ours();
        project.assert_empty_plan();

        // Go's update ignores Stop, as it always has, and its result is stored when it comes.
        let (mut running, blocker) = start_blocked(project, 2, "second");
        running.signal(Target::Group, Signal::Interrupt);
        running.wait_for_output("Stopping operation");
        drop(blocker);
        running.wait().failed().never_says("The Go provider");
        assert_eq!(stored(project).1, "postgres.second");

        let (mut running, blocker) = start_blocked(project, 3, "third");
        project.kill_go();
        drop(blocker);
        let outcome = running.wait();
        outcome
            .failed()
            .reports_of("The Go provider stopped answering", "SIGKILL");
        assert_eq!(stored(project), (3, "postgres.second".to_owned()));

        // Left to itself, a Go provider outlives a parent that is killed.
        project.module.may_crash = true;
        let (mut running, blocker) = start_blocked(project, 4, "fourth");
        assert!(project.go_is_running());
        running.signal(Target::Provider, Signal::Kill);
        wait_until("the Go provider has ended", || !project.go_is_running());
        running.wait().failed();
        drop(blocker);
        project.module.may_crash = false;
        assert_eq!(stored(project), (3, "postgres.second".to_owned()));

        configure(project, 5, "fifth");
        let before = project.read("terraform.tfstate");
        fs::rename(project.path(GO), project.path("away")).unwrap();
        let outcome = project.apply();
        outcome
            .failed()
            .says("The Go provider did not start")
            .says(GO);
        assert_eq!(project.read("terraform.tfstate"), before);
        fs::rename(project.path("away"), project.path(GO)).unwrap();

        project
            .apply()
            .succeeded()
            .says("0 added, 2 changed, 0 destroyed");
        project.use_go();
        project.assert_empty_plan();
    });
}
