use crate::harness::{block, each_cli};

/// As written in HCL. Pasted into SQL, it would end a string, a name and a statement.
const ODD: &str = r#""O'Neil \"x\"; a/b.é%2F\\""#;
const IN_SQL: &str = r#""O'Neil ""x""; a/b.é%2F\""#;
const PLAIN: &str = r#"O'Neil "x"; a/b.é%2F\"#;
const IN_ID: &str = r#"O'Neil "x"; a%2Fb.é%252F\"#;

#[test]
#[ignore = "needs tofu, terraform and postgres"]
fn names_with_quotes_and_slashes_stay_names() {
    each_cli(|project| {
        let name = format!("name = {ODD}");
        let owners =
            block("role", &[&name]) + &block("database", &[&name, "owner = pg_role.it.name"]);
        project.converge(&owners);
        project.server.sql(
            PLAIN,
            &format!(r#"CREATE SCHEMA {IN_SQL}; CREATE TABLE {IN_SQL}."""T" ({IN_SQL} int)"#),
        );

        let place = format!("database = pg_database.it.name\nschema = {ODD}");
        let columns = format!("columns = [{ODD}]");
        let index = block("index", &[&place, r#"table = "\"T""#, &name, &columns]);
        let grant = block(
            "grant",
            &[
                &place,
                "role = pg_role.it.name",
                r#"privileges = ["USAGE"]"#,
            ],
        );
        project.converge(&(owners + &index + &grant));

        let path = [IN_ID; 3].join("/");
        project.reimport("pg_role.it", PLAIN);
        project.reimport("pg_index.it", &path);
        project.reimport("pg_grant.it", &path);
        project.tear_down();
    });
}

#[test]
#[ignore = "needs tofu, terraform and postgres"]
fn a_name_that_the_server_would_cut_short_is_refused() {
    each_cli(|project| {
        project.write(&block("role", &[&format!("name = {:?}", "a".repeat(64))]));
        project.apply().failed().reports("may have 63 bytes");
        project.assert_no_leaks();
    });
}
