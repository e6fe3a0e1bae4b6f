//! Index builds that don't end well. Each leaves an index on the server.

use crate::harness::server::Transaction;
use crate::harness::{APPLY, Project, Running, Signal, Target, each_cli, wait_until};
use crate::indexes::{INDEX, TABLE, index};

const EMAIL: &str = r#"["email"]"#;
const BUILD_IS_BLOCKED: &str =
    "EXISTS (SELECT FROM pg_stat_progress_create_index WHERE phase LIKE 'waiting for writers%')";
const BUILD_HAS_ENDED: &str = "NOT EXISTS (SELECT FROM pg_stat_progress_create_index)";

/// Starts an apply whose build can't end while the transaction is open.
fn blocked_build(project: &Project, more: &str) -> (Running, Transaction) {
    project.sql(TABLE);
    let writer = project
        .server
        .begin("postgres", "INSERT INTO people VALUES (1, 'a')");
    project.write(&index(EMAIL, more));
    let apply = project.start(APPLY);
    project.server.wait_until(BUILD_IS_BLOCKED);
    (apply, writer)
}

#[track_caller]
fn assert_invalid_and_tainted(project: &Project) {
    let valid = "SELECT indisvalid FROM pg_index WHERE indexrelid = 'lookup'::regclass";
    assert_eq!(project.sql(valid), "f");
    assert!(project.state().is_tainted(INDEX));
    assert_eq!(project.state().id(INDEX), "postgres/public/lookup");
}

fn builds_sent(project: &Project) -> usize {
    project
        .server
        .log()
        .matches("statement: CREATE INDEX")
        .count()
}

#[test]
#[ignore = "needs tofu, terraform and postgres"]
fn a_failed_build_is_kept_in_state_and_then_replaced() {
    each_cli(|project| {
        project.sql(TABLE);
        project.write(&index(r#"["no_such_column"]"#, ""));
        project.apply().failed().reports("does not exist");
        project.assert_no_leaks();

        project.sql("INSERT INTO people VALUES (1, 'a'), (2, 'a')");
        let unique = index(EMAIL, "unique = true");
        project.write(&unique);
        project.apply().failed().reports("is duplicated");
        assert_invalid_and_tainted(project);

        project.sql("DELETE FROM people WHERE team = 2");
        project.converge_saying(&unique, "1 added, 0 changed, 1 destroyed");
    });
}

#[test]
#[ignore = "needs tofu, terraform and postgres"]
fn a_build_that_times_out_is_kept_in_state_and_can_be_kept_for_good() {
    each_cli(|project| {
        let (mut apply, writer) = blocked_build(project, "timeouts {\ncreate = \"6s\"\n}");
        apply
            .wait()
            .failed()
            .reports_of("timed out", "waiting for writers");
        assert_invalid_and_tainted(project);

        writer.commit();
        project.server.wait_until(BUILD_HAS_ENDED);
        project.run(&["untaint", INDEX]).succeeded();
        project.converge(&index(EMAIL, ""));
        assert_eq!(builds_sent(project), 1);
    });
}

#[test]
#[ignore = "needs tofu, terraform and postgres"]
fn an_interrupted_build_is_kept_in_state_and_destroyed_while_it_still_runs() {
    each_cli(|project| {
        let (mut apply, writer) = blocked_build(project, "");
        apply.signal(Target::Group, Signal::Interrupt);
        apply.wait().failed();
        assert_invalid_and_tainted(project);

        let mut destroy = project.start(&["destroy", "-auto-approve"]);
        wait_until("the drop is sent", || {
            project.server.log().contains("DROP INDEX")
        });
        project.server.wait_until(BUILD_IS_BLOCKED);
        writer.commit();
        destroy.wait().succeeded();
        assert!(project.state().is_empty());
        project.assert_no_leaks();
    });
}

#[test]
#[ignore = "needs tofu, terraform and postgres"]
fn a_killed_build_stops_the_next_apply_until_it_is_recovered() {
    each_cli(|project| {
        let (mut apply, writer) = blocked_build(project, "");
        apply.signal(Target::Group, Signal::Kill);
        apply.wait().was_killed();
        wait_until("the provider is dead", || !apply.provider_is_running());
        writer.commit();
        project.server.wait_until(BUILD_HAS_ENDED);

        // The name is all that links the index to the killed run, and that is no proof.
        let stopped = project.apply();
        stopped.failed().reports("may have made this already");
        assert!(project.state().is_empty());

        let (_, offer) = stopped.text.rsplit_once("CRUDLINE_RECOVER=").unwrap();
        let word = offer.split_whitespace().next().unwrap();
        project.env.insert("CRUDLINE_RECOVER", word.to_owned());
        project.apply().succeeded().says("Picked up");
        project.env.clear();
        project.assert_settled();
        assert_eq!(builds_sent(project), 1);
    });
}

#[test]
#[ignore = "needs tofu, terraform and postgres"]
fn a_build_that_a_restart_ends_is_kept_in_state_and_then_replaced() {
    each_cli(|project| {
        let (mut apply, _writer) = blocked_build(project, "");
        project.server.crash_and_restart();
        apply.wait().failed().reports("invalid");
        assert_invalid_and_tainted(project);
        assert_eq!(builds_sent(project), 1);

        project.converge_saying(&index(EMAIL, ""), "1 added, 0 changed, 1 destroyed");
    });
}
