use crate::harness::{APPLY, block, each_cli};

const ROLE: &str = "pg_role.it";

fn role(name: &str, more: &str) -> String {
    block("role", &[&format!("name = {name:?}"), more])
}

#[test]
#[ignore = "needs tofu, terraform and postgres"]
fn a_role_is_created_imported_updated_repaired_and_destroyed() {
    each_cli(|project| {
        project.steps(|steps| {
            steps
                .apply(role("app", ""))
                .has(ROLE, "id", "app")
                .has(ROLE, "login", false)
                .has(ROLE, "connection_limit", -1);
            project.assert_no_leaks();
            steps.import(ROLE);

            let changed = role("app", "login = true\nconnection_limit = 3");
            steps.apply(&changed).says("0 added, 1 changed");
            project.assert_no_leaks();

            project.sql("ALTER ROLE app CONNECTION LIMIT 9");
            steps
                .apply(&changed)
                .says("0 added, 1 changed")
                .never_says("differently")
                .has(ROLE, "connection_limit", 3);
            project.assert_no_leaks();
        });
    });
}

#[test]
#[ignore = "needs tofu, terraform and postgres"]
fn a_rename_keeps_the_role_and_its_dependants_follow() {
    each_cli(|project| {
        let database = block("database", &[r#"name = "shop""#, "owner = pg_role.it.id"]);
        let grant = block(
            "grant",
            &[
                "database = pg_database.it.name",
                r#"schema = "public""#,
                "role = pg_role.it.name",
                r#"privileges = ["CREATE"]"#,
            ],
        );
        project.converge(&(role("old", "") + &database + &grant));
        let oid = project.state()[ROLE]["oid"].clone();

        project.converge(&(role("new", "login = true") + &database + &grant));
        let state = project.state();
        assert_eq!((state.id(ROLE), &state[ROLE]["oid"]), ("new", &oid));
        assert_eq!(state.id("pg_grant.it"), "shop/public/new");
        project.tear_down();
    });
}

#[test]
#[ignore = "needs tofu, terraform and postgres"]
fn a_taken_name_fails_a_create_or_a_rename_and_its_holder_is_left_alone() {
    each_cli(|project| {
        project.sql("CREATE ROLE taken CONNECTION LIMIT 7");
        project.write(&role("taken", ""));
        project.apply().failed().reports_of("taken", "import");
        assert!(project.state().is_empty());

        project.write(&role("ours", ""));
        project.apply().succeeded();
        project.write(&role("taken", ""));
        project.apply().failed().reports("taken");
        assert_eq!(project.state().id(ROLE), "ours");

        let limit = project.sql("SELECT rolconnlimit FROM pg_roles WHERE rolname = 'taken'");
        assert_eq!(limit, "7");
        project.sql("DROP ROLE taken");
        project.converge_saying(&role("taken", ""), "0 added, 1 changed");
    });
}

#[test]
#[ignore = "needs tofu, terraform and postgres"]
fn a_create_that_loses_a_race_for_its_name_does_not_take_the_winner() {
    each_cli(|project| {
        let rival = project.server.begin("postgres", "CREATE ROLE app");
        project.write(&role("app", ""));
        let mut apply = project.start(APPLY);
        let blocked = "EXISTS (SELECT FROM pg_locks WHERE NOT granted)";
        project.server.wait_until(blocked);
        rival.commit();
        apply.wait().failed().reports_of("already exists", "import");
        assert!(project.state().is_empty());

        project.run(&["import", ROLE, "app"]).succeeded();
        project.assert_settled();
    });
}

#[test]
#[ignore = "needs tofu, terraform and postgres"]
fn a_namesake_is_neither_changed_nor_destroyed() {
    each_cli(|project| {
        project.converge(&role("app", ""));
        project.sql("DROP ROLE app; CREATE ROLE app CONNECTION LIMIT 7");

        // Without a refresh, only the check before the write can notice.
        project.write(&role("app", "connection_limit = 1"));
        let unrefreshed = |command| project.run(&[command, "-auto-approve", "-refresh=false"]);
        unrefreshed("apply").failed();
        project
            .plan()
            .found_changes()
            .says("1 to add, 0 to change, 0 to destroy");
        unrefreshed("destroy").succeeded();

        let limit = project.sql("SELECT rolconnlimit FROM pg_roles WHERE rolname = 'app'");
        assert_eq!(limit, "7");
        project.sql("DROP ROLE app");
        project.assert_no_leaks();
    });
}
