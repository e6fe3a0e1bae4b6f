use crate::harness::{block, each_cli};

pub const INDEX: &str = "pg_index.it";
pub const TABLE: &str = "CREATE TABLE people (team int, email text)";

pub fn index(columns: &str, more: &str) -> String {
    let target = "database = \"postgres\"\ntable = \"people\"\nname = \"lookup\"";
    block("index", &[target, &format!("columns = {columns}"), more])
}

#[test]
#[ignore = "needs tofu, terraform and postgres"]
fn an_index_is_created_imported_reindexed_replaced_and_destroyed() {
    each_cli(|project| {
        project.sql(TABLE);
        project.steps(|steps| {
            steps
                .apply(index(r#"["email", "team"]"#, ""))
                .never_says("differently")
                .has(INDEX, "id", "postgres/public/lookup");
            steps.import(INDEX);

            project.sql("REINDEX INDEX CONCURRENTLY lookup");
            project.assert_settled();

            steps
                .apply(index(r#"["team", "email"]"#, "unique = true"))
                .never_says("differently")
                .says("1 added, 0 changed, 1 destroyed");
            project.assert_no_leaks();
            assert_eq!(
                project.sql("SELECT pg_get_indexdef('lookup'::regclass)"),
                "CREATE UNIQUE INDEX lookup ON public.people USING btree (team, email)"
            );
        });
    });
}

#[test]
#[ignore = "needs tofu, terraform and postgres"]
fn a_namesake_on_another_table_is_left_alone_and_so_is_a_table_of_that_name() {
    each_cli(|project| {
        project.sql(TABLE);
        project.converge(&index(r#"["email"]"#, ""));
        project
            .sql("DROP INDEX lookup; CREATE TABLE pets (a int); CREATE INDEX lookup ON pets (a)");
        project
            .run(&["destroy", "-auto-approve", "-refresh=false"])
            .succeeded();
        project.apply().failed().reports_of("lookup", "import");

        project.sql("DROP INDEX lookup; ALTER TABLE pets RENAME TO lookup");
        project.apply().failed().reports("already exists");
        project.sql("DROP TABLE lookup");
        project.assert_no_leaks();
    });
}
