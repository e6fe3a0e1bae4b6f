use crate::harness::server::HOST;
use crate::harness::{Project, block, each_cli};

/// A second provider block, whose data source can be read only if the role can sign in.
fn signed_in_as(project: &Project, user: &str, password: &str) -> String {
    let port = project.server.port;
    format!(
        r#"
        provider "pg" {{
          alias    = "user"
          host     = {HOST:?}
          port     = {port}
          user     = {user}
          password = {password}
        }}
        data "pg_schemas" "all" {{
          provider = pg.user
          database = "postgres"
        }}
        output "schemas" {{
          value = [for name in data.pg_schemas.all.names : provider::pg::quote_ident(name)]
        }}
        "#
    )
}

#[test]
#[ignore = "needs tofu, terraform and postgres"]
fn a_password_is_set_when_its_version_changes_and_is_stored_nowhere() {
    each_cli(|project| {
        let role = |password: &str, more: &str| {
            let password = format!("password_wo = {password:?}");
            block(
                "role",
                &[r#"name = "app""#, "login = true", &password, more],
            )
        };
        let apply = |blocks: String| {
            project.write(&blocks);
            project.apply().succeeded().never_says("s3cret");
            project.sql("SELECT rolpassword FROM pg_authid WHERE rolname = 'app'")
        };
        project.write(&role("s3cret-1", "connection_limit = -2"));
        let invalid = project.run(&["validate"]);
        invalid
            .failed()
            .reports("at least -1")
            .reports("password_wo_version");

        let first = apply(role("s3cret-1", "password_wo_version = 1"));
        assert_eq!(
            apply(role(
                "s3cret-2",
                "password_wo_version = 1\nconnection_limit = 9"
            )),
            first
        );
        let last = role("s3cret-'3", "password_wo_version = 2");
        assert_ne!(apply(last.clone()), first);
        apply(last + &signed_in_as(project, r#""app""#, r#""s3cret-'3""#));

        assert!(!project.read("terraform.tfstate").contains("s3cret"));
        assert!(!project.server.log().contains("s3cret"));
        project.assert_no_leaks();
    });
}

#[test]
#[ignore = "needs tofu, terraform and postgres"]
fn a_login_lasts_for_the_run_and_a_namesake_is_left_alone() {
    each_cli(|project| {
        project.sql(r#"CREATE SCHEMA "a""b""#);
        let login = "ephemeral \"pg_login\" \"it\" {\n name = \"visitor\"\n}\n";
        let user = signed_in_as(project, r#""visitor""#, "ephemeral.pg_login.it.password");
        project.write(&format!("{login}{user}"));
        project.apply().succeeded();
        let schemas = serde_json::json!([r#""a""b""#, r#""public""#]);
        assert_eq!(*project.state().output("schemas"), schemas);
        project.assert_no_leaks();

        project.sql("CREATE ROLE visitor");
        project.apply().failed().reports("already exists");
        project.sql("DROP ROLE visitor");
    });
}
