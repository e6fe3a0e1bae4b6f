use crate::harness::{block, each_cli};

const DATABASE: &str = "pg_database.it";

fn database(name: &str, more: &str) -> String {
    block("database", &[&format!("name = {name:?}"), more])
}

#[test]
#[ignore = "needs tofu, terraform and postgres"]
fn a_database_is_created_imported_renamed_with_its_data_and_destroyed() {
    each_cli(|project| {
        let role = block("role", &[r#"name = "app""#]);
        project.converge(&(database("shop", "") + &role));
        assert_eq!(project.state()[DATABASE]["owner"], "admin");

        // The server can't report `force`, so the first apply after an import is an update. That
        // leaves an owner alone whom the configuration doesn't name.
        project.sql("ALTER DATABASE shop OWNER TO app");
        project.run(&["state", "rm", DATABASE]).succeeded();
        project.run(&["import", DATABASE, "shop"]).succeeded();
        project.converge_saying(&(database("shop", "") + &role), "0 added, 1 changed");
        assert_eq!(project.state()[DATABASE]["owner"], "app");
        project
            .server
            .sql("shop", "CREATE TABLE answer AS SELECT 42");

        project.converge(&(database("store", r#"owner = "admin""#) + &role));
        assert_eq!(project.state()[DATABASE]["owner"], "admin");
        assert_eq!(project.server.sql("store", "TABLE answer"), "42");
        project.tear_down();
    });
}

#[test]
#[ignore = "needs tofu, terraform and postgres"]
fn a_database_in_use_is_destroyed_only_with_force() {
    each_cli(|project| {
        project.converge(&database("shop", ""));
        let _session = project.server.begin("shop", "SELECT 1");
        project
            .destroy()
            .failed()
            .reports("being accessed by other users");
        project.assert_no_leaks();

        project.converge(&database("shop", "force = true"));
        project.tear_down();
        assert!(project.server.log().contains("terminating connection"));
    });
}

#[test]
#[ignore = "needs tofu, terraform and postgres"]
fn a_namesake_database_is_neither_destroyed_nor_taken_over() {
    each_cli(|project| {
        project.converge(&database("shop", "force = true"));
        project.sql("DROP DATABASE shop; CREATE DATABASE shop");
        project
            .server
            .sql("shop", "CREATE TABLE answer AS SELECT 42");

        project
            .run(&["destroy", "-auto-approve", "-refresh=false"])
            .succeeded();
        project.apply().failed().reports_of("shop", "import");
        assert!(project.state().is_empty());
        assert_eq!(project.server.sql("shop", "TABLE answer"), "42");
        project.sql("DROP DATABASE shop");
        project.assert_no_leaks();
    });
}
