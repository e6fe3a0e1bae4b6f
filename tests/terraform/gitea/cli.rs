//! The provider through real `tofu` and `terraform`, judged by what the server holds and hears.

use std::time::Duration;

use crudline::rest::Auth;
use crudline_test::acceptance::{Module, Provider};
use serde_json::{Value, json};

use crate::gitea::{ADMIN, Gitea};

const PROVIDER: Provider = Provider::new("gitea", env!("CARGO_BIN_EXE_terraform-provider-gitea"))
    // Handshakes are much of a command's work, and every test of the lab provider makes them.
    .env(&[("TF_DISABLE_PLUGIN_TLS", "1")])
    // Only a broken test reaches this. It is well below the provider's timeouts.
    .limit(Duration::from_secs(240));

struct Project {
    gitea: Gitea,
    module: Module,
    blocks: String,
}

impl Project {
    /// Replaces each text in the configuration with another.
    fn edit(&mut self, edits: &[(&str, &str)]) {
        for (old, new) in edits {
            assert!(self.blocks.contains(old), "{old}");
            self.blocks = self.blocks.replace(old, new);
        }
        self.module.configure(&self.blocks);
    }

    /// Applies the configuration, and returns the server's requests, sorted. A refresh is left out.
    #[track_caller]
    fn apply(&self, summary: &str) -> Vec<String> {
        let mut requests = self.gitea.requests_during(|| {
            let applied = self
                .module
                .run(&["apply", "-auto-approve", "-refresh=false"]);
            applied.succeeded().says(summary);
        });
        requests.sort();
        requests
    }

    #[track_caller]
    fn assert_settled(&self) {
        self.module.plan().succeeded().says("No changes");
    }
}

/// A server is slow to start, so the parts share one, and each goes on from the last.
#[test]
#[ignore = "needs gitea, tofu and terraform on PATH"]
fn every_type_lives_its_life() {
    PROVIDER.with_each_cli(|mut module| {
        let gitea = Gitea::start();
        module.env.insert("GITEA_URL", format!("{}/", gitea.url));
        module.env.insert("GITEA_USERNAME", ADMIN.to_owned());
        module.env.insert("GITEA_PASSWORD", gitea.password.clone());
        let blocks = include_str!("everything.tf").to_owned();
        let project = &mut Project {
            gitea,
            module,
            blocks,
        };
        a_create_is_one_write_after_at_most_one_read(project);
        an_edit_sends_what_it_changes_and_keeps_what_the_web_ui_set(project);
        what_the_api_need_not_hear_of_makes_no_call(project);
        protection_fails_the_plan_before_a_dependant_is_destroyed(project);
        an_import_gets_the_arguments_that_are_in_its_id(project);
        a_repository_follows_its_organizations_rename(project);
        a_taken_name_and_a_lasting_500_fail_at_once(project);
        a_destroy_leaves_nothing(project);
    });
}

fn a_create_is_one_write_after_at_most_one_read(project: &mut Project) {
    project.edit(&[]);
    let expected = [
        "GET orgs/acme",
        "GET orgs/acme/teams",
        "GET repos/acme/site",
        "GET repos/acme/site/actions/secrets",
        "GET repos/acme/site/branch_protections/main",
        "GET users/clerk",
        "GET users/clerk/tokens",
        "PATCH repos/acme/site",
        "POST admin/users",
        "POST admin/users/acme/repos",
        "POST orgs",
        "POST orgs/acme/teams",
        "POST repos/acme/site/branch_protections",
        "POST repos/acme/site/hooks",
        "POST repos/acme/site/labels",
        "POST users/clerk/tokens",
        "PUT repos/acme/site/actions/secrets/deploy_key",
        "PUT teams/2/members/clerk",
    ];
    assert_eq!(project.apply("10 added"), expected);
    project.assert_settled();

    let (gitea, state) = (&project.gitea, project.module.state());
    let repo = gitea.get("repos/acme/site");
    assert_eq!(
        json!([repo["empty"], repo["has_wiki"], repo["default_merge_style"]]),
        json!([false, false, "squash"])
    );
    assert_eq!(gitea.get("repos/acme/site/labels/1")["color"], "ff0000");
    assert_eq!(
        gitea.get("teams/2/members/clerk")["email"],
        "clerk@example.com"
    );
    assert_eq!(
        gitea.list("repos/acme/site/actions/secrets")[0]["name"],
        "DEPLOY_KEY"
    );
    let token = state["gitea_token.it"]["token"].as_str().unwrap();
    assert!(gitea.accepts(Auth::bearer(token).unwrap()));
    assert!(
        !project
            .module
            .read("terraform.tfstate")
            .contains("first-value")
    );
}

fn an_edit_sends_what_it_changes_and_keeps_what_the_web_ui_set(project: &mut Project) {
    let gitea = &project.gitea;
    let org = json!({ "description": "Makes things", "full_name": "Acme", "location": "Leeds" });
    gitea.send("PATCH", "orgs/acme", org);
    gitea.send("PATCH", "teams/2", json!({ "description": "By hand" }));
    let hook = json!({ "events": ["issues"], "branch_filter": "main" });
    gitea.send("PATCH", "repos/acme/site/hooks/1", hook);
    project.edit(&[
        ("Makes things", "Sells things"),
        ("The site", "Our site"),
        ("first-password", "second-password"),
        (r#""repo.code" = "write""#, r#""repo.wiki" = "read""#),
        (r#"description = "Broken""#, ""),
        ("127.0.0.1/hook", "127.0.0.1/other"),
        ("value_wo_version = 1", "value_wo_version = 2"),
    ]);
    // The protection, which uses the repository's default branch, is left alone.
    let expected = [
        "PATCH admin/users/clerk",
        "PATCH orgs/acme",
        "PATCH repos/acme/site",
        "PATCH repos/acme/site/hooks/1",
        "PATCH repos/acme/site/labels/1",
        "PATCH teams/2",
        "PUT repos/acme/site/actions/secrets/deploy_key",
    ];
    let requests = project.apply("0 added, 7 changed, 0 destroyed");
    let (reads, writes): (Vec<_>, Vec<_>) = requests.iter().partition(|it| it.starts_with("GET "));
    assert_eq!(writes, expected);
    // Some are read first, to check their identity or to be sent whole. None is polled.
    assert!(reads.len() < writes.len(), "{reads:?}");
    project.assert_settled();

    let gitea = &project.gitea;
    let (org, team) = (gitea.get("orgs/acme"), gitea.get("teams/2"));
    assert_eq!(
        json!([org["description"], org["full_name"], org["location"]]),
        json!(["Sells things", "Acme", "Leeds"])
    );
    assert_eq!(
        json!([team["description"], team["units_map"]]),
        json!(["By hand", { "repo.wiki": "read" }])
    );
    let hook = gitea.get("repos/acme/site/hooks/1");
    assert_eq!(
        json!([hook["config"]["url"], hook["branch_filter"]]),
        json!(["http://127.0.0.1/other", "main"])
    );
    assert_eq!(gitea.get("repos/acme/site/labels/1")["description"], "");
    assert!(gitea.accepts(Auth::basic("clerk", "second-password")));
}

fn what_the_api_need_not_hear_of_makes_no_call(project: &mut Project) {
    project.edit(&[
        ("purge    = false", "purge = true"),
        ("auto_init           = true", "auto_init = false"),
        ("deletion_protection = false", "deletion_protection = true"),
    ]);
    assert_eq!(project.apply("0 added, 2 changed, 0 destroyed"), [""; 0]);
}

fn protection_fails_the_plan_before_a_dependant_is_destroyed(project: &mut Project) {
    let module = &project.module;
    let requests = project.gitea.requests_during(|| {
        module
            .destroy()
            .failed()
            .reports("A protected gitea_repo can't be destroyed");
        let replaced = module.run(&["apply", "-auto-approve", "-replace=gitea_repo.it"]);
        replaced
            .failed()
            .reports("A protected gitea_repo can't be replaced");
    });
    assert!(
        requests.iter().all(|it| it.starts_with("GET ")),
        "{requests:?}"
    );
    project.edit(&[("deletion_protection = true", "deletion_protection = false")]);
    assert_eq!(project.apply("1 changed"), [""; 0]);
}

fn an_import_gets_the_arguments_that_are_in_its_id(project: &mut Project) {
    let (gitea, module) = (&project.gitea, &project.module);
    gitea.send(
        "POST",
        "repos/acme/site/labels",
        json!({ "name": "idea", "color": "00ff00" }),
    );
    gitea.send(
        "POST",
        "repos/acme/site/branch_protections",
        json!({ "rule_name": "release/*" }),
    );
    gitea.send("PUT", "teams/1/members/clerk", Value::Null);
    let import = |to: &str, id: &str| format!("import {{\nto = gitea_{to}\nid = {id:?}\n}}\n");
    let generated = [
        import("label.new", "acme/site/2"),
        import("protection.new", "acme/site/release/*"),
        import("membership.new", "1/clerk"),
    ];
    module.write("imports.tf", &generated.concat());
    module
        .run(&["plan", "-generate-config-out=generated.tf"])
        .succeeded();
    let text = module.read("generated.tf").replace(' ', "");
    for line in [
        r#"owner="acme""#,
        r#"rule_name="release/*""#,
        "team_id=1",
        r#"username="clerk""#,
    ] {
        assert!(text.contains(line), "{text}");
    }

    module
        .run(&["state", "rm", "gitea_user.it", "gitea_team.it"])
        .succeeded();
    let known = [import("user.it", "clerk"), import("team.it", "acme/dev")];
    module.write("imports.tf", &(generated.concat() + &known.concat()));
    // No read shows the password, so it is sent.
    let mut writes = project.apply("5 imported, 0 added, 1 changed, 0 destroyed");
    writes.retain(|request| !request.starts_with("GET "));
    assert_eq!(writes, ["PATCH admin/users/clerk"]);
    module.write("imports.tf", "");
    module.write("generated.tf", "");
}

fn a_repository_follows_its_organizations_rename(project: &mut Project) {
    let number = project.gitea.get("repos/acme/site")["id"].clone();
    project.edit(&[(r#""acme""#, r#""beta""#), (r#""site""#, r#""web""#)]);
    project.apply("2 changed");
    assert_eq!(project.gitea.get("repos/beta/web")["id"], number);
    assert_eq!(project.module.state().id("gitea_repo.it"), "beta/web");
    assert_eq!(project.gitea.list("repos/beta/web/labels").len(), 1);
    project.assert_settled();
}

fn a_taken_name_and_a_lasting_500_fail_at_once(project: &mut Project) {
    let (gitea, module) = (&project.gitea, &project.module);
    for name in ["a", "b"] {
        gitea.send("POST", "orgs/beta/repos", json!({ "name": name }));
    }
    let blocks = r#"
        resource "gitea_team" "owners" {
          org       = "beta"
          name      = "owners"
          units_map = { "repo.code" = "read" }
        }
        # The name that the first has left, and that still redirects to it.
        resource "gitea_org" "again" { name = "acme" }
        data "gitea_repos" "all" { org = "beta" }
        output "names" { value = sort(data.gitea_repos.all.repos[*].name) }"#;
    module.write("more.tf", blocks);
    module.apply().failed().reports("import");
    let state = module.state();
    assert!(state.addresses().all(|it| it != "gitea_team.owners"));
    assert_eq!(*state.output("names"), json!(["a", "b", "web"]));
    assert_eq!(gitea.get("orgs/acme")["username"], "acme");

    module.write("more.tf", "");
    module
        .destroy()
        .failed()
        .reports("still has ownership of repositories");
}

fn a_destroy_leaves_nothing(project: &mut Project) {
    for name in ["a", "b"] {
        project
            .gitea
            .send("DELETE", &format!("repos/beta/{name}"), Value::Null);
    }
    project.module.destroy().succeeded();
    assert!(project.module.state().is_empty());
    assert_eq!(project.gitea.list("orgs"), [(); 0].map(Value::from));
    assert_eq!(project.gitea.list("admin/users").len(), 1);
}
