use crate::harness::{block, each_cli};

const GRANT: &str = "pg_grant.it";

fn grant(database: &str, role: &str, privileges: &str) -> String {
    let target = format!("database = {database:?}\nschema = \"sales\"\nrole = {role:?}");
    block("grant", &[&target, &format!("privileges = {privileges}")])
}

#[test]
#[ignore = "needs tofu, terraform and postgres"]
fn privileges_may_be_in_any_letter_case_or_none_at_all() {
    each_cli(|project| {
        project.sql("CREATE SCHEMA sales");
        let role = block("role", &[r#"name = "app""#]);
        let with = |privileges| grant("postgres", "${pg_role.it.name}", privileges) + &role;
        project.converge(&with("[]"));
        project.reimport(GRANT, "postgres/sales/app");

        project.converge_saying(&with(r#"["usage", "Create"]"#), "0 added, 1 changed");
        let log = project.server.log();
        project.converge(&with(r#"["USAGE", "CREATE"]"#));
        assert!(!project.server.log()[log.len()..].contains("ON SCHEMA"));
        project.reimport(GRANT, "postgres/sales/app");

        project.converge(&with(r#"["usage"]"#));
        project.sql("GRANT CREATE ON SCHEMA sales TO app");
        project.converge_saying(&with(r#"["usage"]"#), "0 added, 1 changed");

        project.write(&with(r#"["select"]"#));
        project.plan().failed().reports("CREATE and USAGE");

        // The role stays, so the grant never reads as gone.
        project.converge_saying(&role, "1 destroyed");
        project.tear_down();
    });
}

#[test]
#[ignore = "needs tofu, terraform and postgres"]
fn a_grant_to_public_reaches_every_role_and_goes_with_its_database() {
    each_cli(|project| {
        project.sql("CREATE DATABASE shop");
        project.server.sql("shop", "CREATE SCHEMA sales");
        project.write(&grant("shop", "public", r#"["USAGE"]"#));
        project.apply().succeeded();
        project.plan().succeeded();
        let allowed = "SELECT has_schema_privilege('pg_monitor', 'sales', 'USAGE')";
        assert_eq!(project.server.sql("shop", allowed), "t");

        project.sql("DROP DATABASE shop");
        project.tear_down();
    });
}

#[test]
#[ignore = "needs tofu, terraform and postgres"]
fn a_grant_that_the_server_skips_is_an_error() {
    each_cli(|project| {
        project.sql(
            "CREATE SCHEMA sales; CREATE ROLE clerk LOGIN PASSWORD 'clerk-password';
             GRANT USAGE ON SCHEMA sales TO clerk",
        );
        let blocks = grant("postgres", "public", r#"["USAGE"]"#);
        project.write_as("clerk", "clerk-password", &blocks);
        project.apply().failed().reports("lacks the grant option");
        project.sql("DROP OWNED BY clerk; DROP ROLE clerk");
        project.assert_no_leaks();
    });
}

#[test]
#[ignore = "needs tofu, terraform and postgres"]
fn a_grant_outlives_the_delete_of_an_earlier_one_with_its_id() {
    each_cli(|project| {
        project.sql("CREATE SCHEMA sales");
        let with = |more: &str| {
            let privileges = format!("[\"USAGE\"]\n{more}");
            grant("postgres", "${pg_role.it.name}", &privileges)
                + &block("role", &[r#"name = "app""#])
        };
        project.write(&with(
            "count = 1\nlifecycle {\ncreate_before_destroy = true\n}",
        ));
        project.apply().succeeded();
        let replace = ["apply", "-auto-approve", "-replace=pg_grant.it[0]"];
        project
            .run(&replace)
            .succeeded()
            .says("1 added, 0 changed, 1 destroyed");
        project.assert_no_leaks();

        project.write(&with("count = 1"));
        project.apply().succeeded();
        project.converge_saying(
            &with(r#"for_each = toset(["a"])"#),
            "1 added, 0 changed, 1 destroyed",
        );
        project.tear_down();
    });
}
