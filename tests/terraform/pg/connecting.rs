use crate::harness::server::{HOST, USER};
use crate::harness::{APPLY, block, each_cli, wait_until};

fn role(name: &str) -> String {
    block("role", &[&format!("name = {name:?}")])
}

#[test]
#[ignore = "needs tofu, terraform and postgres"]
fn the_environment_stands_in_for_the_block_and_a_wrong_one_loses_nothing() {
    each_cli(|project| {
        let (port, password) = (project.server.port, project.server.password.clone());
        project.env.extend([
            ("PGHOST", HOST.to_owned()),
            ("PGPORT", port.to_string()),
            ("PGUSER", USER.to_owned()),
            ("PGPASSWORD", password),
        ]);
        project.configure(&role("app"));
        project.apply().succeeded();

        let right = project.env.clone();
        for (variable, value, cause) in [
            ("PGPORT", "many", "comes from PGPORT"),
            ("PGPASSWORD", "wrong-word", "authentication failed"),
            ("PGPASSWORD", "", "password missing"),
            ("PGDATABASE", "nowhere", "does not exist"),
        ] {
            project.env.insert(variable, value.to_owned());
            project.refresh().failed().reports(cause);
            project.env = right.clone();
        }
        project.assert_settled();
    });
}

#[test]
#[ignore = "needs tofu, terraform and postgres"]
fn an_apply_waits_for_a_server_that_is_restarting() {
    each_cli(|project| {
        let _session = project.server.begin("postgres", "SELECT 1");
        project.server.begin_shutdown();
        project.write(&role("app"));
        let mut apply = project.start(APPLY);
        wait_until("the provider is turned away", || {
            project
                .server
                .log()
                .contains("FATAL:  the database system is shutting down")
        });
        project.server.crash_and_restart();
        apply.wait().succeeded();
        project.assert_settled();
    });
}

#[test]
#[ignore = "needs tofu, terraform and postgres"]
fn a_rename_that_a_restart_cuts_off_is_sent_again() {
    each_cli(|project| {
        project.converge(&role("old"));
        let _blocker = project
            .server
            .begin("postgres", "LOCK pg_authid IN SHARE MODE");
        project.write(&role("new"));
        let mut apply = project.start(APPLY);
        let renames_sent = |log: String| log.matches("statement: ALTER ROLE").count();
        wait_until("the rename is sent", || {
            renames_sent(project.server.log()) > 0
        });
        project.server.crash_and_restart();
        apply.wait().succeeded().says("0 added, 1 changed");
        assert!(renames_sent(project.server.log()) > 1);
        project.assert_settled();
    });
}
