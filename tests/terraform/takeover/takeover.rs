//! From Go to the port, and back.

use serde_json::json;

use crate::project::{Project, each_cli};

fn password_hashes(project: &Project) -> Vec<String> {
    let hashes = project.sql("SELECT rolpassword FROM pg_authid WHERE rolpassword IS NOT NULL AND oid >= 16384 ORDER BY oid");
    hashes.lines().map(str::to_owned).collect()
}

#[test]
#[ignore = "needs tofu, terraform, postgres and the Go provider on PATH"]
fn the_port_takes_over_updates_imports_and_hands_back() {
    each_cli(|project| {
        project.configure(include_str!("before.tf"));
        project.apply().succeeded().says("7 added");
        // The SDK's first refresh stores an empty set for what is left out, and configurations rely on it.
        let output = r#"output "groups" { value = length(postgresql_role.readers.roles) }"#;
        project.write("output.tf", output);
        project.apply().succeeded().says("groups = 0");
        let is_ported =
            |project: &Project, address: &str| project.state()[address].get("timeouts").is_some();
        assert!(!is_ported(project, "postgresql_role.app"));

        project.use_ours();
        project.assert_empty_plan();

        project.sql("CREATE ROLE old CREATEDB PASSWORD 'kept'; CREATE DATABASE old");
        project.server.sql("shop", "CREATE SCHEMA old");
        let hashes = password_hashes(project);
        project.configure(include_str!("after.tf"));
        let applied = project.apply();
        // Each import is also a change, which stores the defaults that no read shows.
        applied
            .succeeded()
            .says("3 imported, 2 added, 8 changed, 0 destroyed");
        applied.never_says("second-password");
        assert!(is_ported(project, "postgresql_role.app"));
        assert!(!is_ported(project, "postgresql_schema.sales"));
        assert_updated(project);
        let pairs = hashes.iter().zip(password_hashes(project));
        let changed = Vec::from_iter(pairs.map(|(old, new)| *old != new));
        assert_eq!(changed, [true, true, false], "the imported role's is kept");
        assert!(!project.read("terraform.tfstate").contains("job-password"));
        project.assert_empty_plan();

        project.use_go();
        project.assert_empty_plan();
        project.configure(&include_str!("after.tf").replace("= 10", "= 11"));
        project
            .apply()
            .succeeded()
            .says("0 added, 1 changed, 0 destroyed");

        project.use_ours();
        project.destroy().succeeded().says("12 destroyed");
        let left = "SELECT rolname FROM pg_roles WHERE oid >= 16384
                    UNION SELECT datname FROM pg_database WHERE oid >= 16384";
        assert_eq!(project.sql(left), "");
    });
}

fn assert_updated(project: &Project) {
    let roles = project.server.rows(
        "shop",
        "SELECT rolname AS name, rolconnlimit AS limit, rolconfig AS settings,
             pg_has_role(oid, 'readers', 'member') AS reads
         FROM pg_roles WHERE rolname IN ('app', 'hourly job', 'new') ORDER BY rolname",
    );
    assert_eq!(
        roles,
        [
            json!({ "name": "app", "limit": 10, "settings": ["search_path=sales"], "reads": false }),
            json!({ "name": "hourly job", "limit": -1, "settings": null, "reads": false }),
            json!({ "name": "new", "limit": -1, "settings": ["role=readers"], "reads": true }),
        ]
    );
    let shop =
        "SELECT datconnlimit, nspowner::regrole, has_schema_privilege('readers', 'sales', 'create')
                FROM pg_database, pg_namespace WHERE datname = 'shop' AND nspname = 'sales'";
    assert_eq!(project.server.sql("shop", shop), "50|app|t");
}
