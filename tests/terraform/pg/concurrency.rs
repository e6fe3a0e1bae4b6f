//! Writes that the locks keep apart, although the CLI starts them all at once.

use crate::harness::{Project, each_cli};

/// Holds each grant's row of the catalog long enough for an unlocked one to run into it.
const SLOW_GRANTS: &str = "
    CREATE FUNCTION linger() RETURNS event_trigger LANGUAGE plpgsql
        AS 'BEGIN PERFORM pg_sleep(0.02); END';
    CREATE EVENT TRIGGER linger ON ddl_command_end WHEN TAG IN ('GRANT', 'REVOKE')
        EXECUTE FUNCTION linger()";

fn all_at_once(project: &Project, command: &str) {
    project
        .run(&[command, "-auto-approve", "-parallelism=20"])
        .succeeded();
    project.assert_no_leaks();
}

/// Asserts that the server ran `count` statements with this text, one at a time, and refused none.
#[track_caller]
fn assert_took_turns(project: &Project, text: &str, count: usize) {
    let log = project.server.log();
    assert!(!log.contains("ERROR:"), "the server refused a statement");
    let (mut running, mut began) = (None, 0);
    for (process, line) in log.lines().filter_map(|line| line.split_once(' ')) {
        if line.contains("statement:") && line.contains(text) {
            assert_eq!(running.replace(process), None, "{line} overlaps another");
            began += 1;
        } else if line.contains("duration:") && running == Some(process) {
            running = None;
        }
    }
    assert_eq!(began, count);
}

#[test]
#[ignore = "needs tofu, terraform and postgres"]
fn twenty_grants_on_one_schema_never_clash() {
    each_cli(|project| {
        project.sql(SLOW_GRANTS);
        for privilege in ["CREATE", "USAGE"] {
            project.write(&format!(
                r#"resource "pg_role" "it" {{
                  count = 20
                  name  = "role_${{count.index}}"
                }}
                resource "pg_grant" "it" {{
                  count      = 20
                  database   = "postgres"
                  schema     = "public"
                  role       = pg_role.it[count.index].name
                  privileges = ["{privilege}"]
                }}"#
            ));
            all_at_once(project, "apply");
            project.plan().succeeded();
        }
        all_at_once(project, "destroy");
        assert_took_turns(project, "ON SCHEMA", 60);
    });
}

#[test]
#[ignore = "needs tofu, terraform and postgres"]
fn databases_and_one_tables_indexes_are_made_one_at_a_time() {
    each_cli(|project| {
        project.sql("CREATE TABLE numbers AS SELECT generate_series(1, 20000) AS n");
        project.write(
            r#"resource "pg_database" "it" {
              count = 6
              name  = "database_${count.index}"
            }
            resource "pg_index" "it" {
              count    = 4
              database = "postgres"
              table    = "numbers"
              name     = "index_${count.index}"
              columns  = ["n"]
            }"#,
        );
        all_at_once(project, "apply");
        project.plan().succeeded();
        all_at_once(project, "destroy");
        assert_took_turns(project, " DATABASE ", 12);
        assert_took_turns(project, " INDEX CONCURRENTLY ", 8);
    });
}
