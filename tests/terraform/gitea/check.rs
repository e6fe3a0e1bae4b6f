//! Each resource with each fault at each write. These need a server, and no CLI.

use std::time::Duration;

use crudline::Resource;
use crudline::rest::Client;
use crudline_schema::host::json::from_json;
use crudline_schema::{Attribute, Schema};
use crudline_test::Check;
use serde_json::{Value, json};
use terraform_provider_gitea::{
    api, label, org, protection, repo, secret, team, token, user, webhook,
};

use crate::gitea::{ADMIN, Gitea, block_on, verbatim};

/// A server with the organization `acme`, whose team is number 1, and its repository `site`.
fn server() -> Gitea {
    let gitea = Gitea::start();
    gitea.send("POST", "orgs", json!({ "username": "acme" }));
    gitea.send("POST", "orgs/acme/repos", json!({ "name": "site" }));
    gitea
}

fn typed<T: Attribute>(json: &Value) -> T {
    T::from_value(&from_json(json).unwrap()).unwrap()
}

/// What the server lists, and how each item gives an ID.
struct Census(&'static [&'static str], &'static str, &'static str);

/// The last spec is a stranger's. Returns the report's notes.
fn run<R: Resource<Spec: Schema + Sized>>(
    gitea: &Gitea,
    resource: fn(Client) -> R,
    specs: &[Value],
    Census(lists, prefix, key): Census,
) -> String {
    let (stranger, specs) = specs.split_last().unwrap();
    let config = json!({ "url": gitea.url, "username": ADMIN, "password": gitea.password });
    block_on(async {
        let (client, outside) = (api::connect(typed(&config)).await.unwrap(), gitea.client());
        let census = async || {
            let mut ids = Vec::new();
            for list in lists {
                let items: Vec<Value> = outside
                    .get(verbatim(list).query("limit", 50))
                    .await
                    .unwrap();
                let id = |item: &Value| format!("{prefix}{}", item[key]).replace('"', "");
                ids.extend(items.iter().map(id));
            }
            ids
        };
        let before = census().await;
        let moment = Duration::from_millis(1);
        let check = Check::from_fn(|| resource(client.clone()))
            .specs(specs.iter().map(typed::<R::Spec>))
            .strangers([typed::<R::Spec>(stranger)])
            .census(census)
            // This is enough for the faults at writes, and the claims.
            .max_objects(30)
            // With no `consistency`, each lost request would be given the attempt limit to land.
            .settings(|it| {
                it.with_consistency(moment)
                    .with_poll_max(moment)
                    .with_backoff_max(moment)
            });
        let report = check.run().await.unwrap();
        assert_eq!(census().await, before);
        let notes = report.notes().iter();
        notes
            .filter(|note| !note.contains("the limit on objects"))
            .cloned()
            .collect()
    })
}

/// These, with the arguments that name the repository.
fn in_site<const N: usize>(specs: [Value; N]) -> [Value; N] {
    specs.map(|mut spec| {
        (spec["owner"], spec["repo"]) = ("acme".into(), "site".into());
        spec
    })
}

#[test]
#[ignore = "needs gitea on PATH"]
fn what_a_repository_holds_recovers_from_every_fault_that_it_can() {
    let gitea = server();
    let labels = in_site([
        json!({ "name": "bug", "color": "#FF0000", "description": "Broken" }),
        json!({ "name": "fault", "color": "00ff00" }),
        json!({ "name": "idea", "color": "0000ff" }),
    ]);
    let census = Census(&["repos/acme/site/labels"], "acme/site/", "id");
    let notes = run(&gitea, label::Labels, &labels, census);
    assert!(notes.contains("whose reply is lost"), "{notes}");

    let hooks = in_site([
        json!({ "url": "http://127.0.0.1/a", "events": ["issues"], "active": false }),
        json!({ "url": "http://127.0.0.1/b", "events": ["push"], "active": false }),
        json!({ "url": "http://127.0.0.1/c", "events": ["fork"], "active": false }),
    ]);
    let census = Census(&["repos/acme/site/hooks"], "acme/site/", "id");
    let notes = run(&gitea, webhook::Webhooks, &hooks, census);
    assert!(notes.contains("whose reply is lost"), "{notes}");

    let secrets = in_site([
        json!({ "name": "KEY", "value_wo": "a", "value_wo_version": 1 }),
        json!({ "name": "KEY", "value_wo": "b", "value_wo_version": 2 }),
        json!({ "name": "OTHER", "value_wo": "c", "value_wo_version": 1 }),
    ]);
    let census = Census(&["repos/acme/site/actions/secrets"], "acme/site/", "name");
    assert_eq!(run(&gitea, secret::Secrets, &secrets, census), "");

    let rules = in_site([
        json!({ "rule_name": "release/*" }),
        json!({ "rule_name": "release/*", "required_approvals": 2 }),
        json!({ "rule_name": "main" }),
    ]);
    let census = Census(
        &["repos/acme/site/branch_protections"],
        "acme/site/",
        "rule_name",
    );
    assert_eq!(run(&gitea, protection::Protections, &rules, census), "");
}

#[test]
#[ignore = "needs gitea on PATH"]
fn people_and_teams_recover_from_every_fault() {
    let gitea = server();
    let team =
        |name, unit: &str| json!({ "org": "acme", "name": name, "units_map": { unit: "read" } });
    let teams = [
        team("Dev", "repo.code"),
        team("ops", "repo.wiki"),
        team("guests", "repo.code"),
    ];
    let census = Census(&["orgs/acme/teams"], "", "id");
    assert_eq!(run(&gitea, team::Teams, &teams, census), "");

    let user =
        |name, email, password| json!({ "username": name, "email": email, "password": password });
    let users = [
        user("clerk", "a@example.com", "first-password"),
        user("clerk", "b@example.com", "second-password"),
        user("guest", "c@example.com", "third-password"),
    ];
    let census = Census(&["admin/users"], "", "username");
    assert_eq!(run(&gitea, user::Users, &users, census), "");

    for user in &users[1..] {
        gitea.send("POST", "admin/users", user.clone());
    }
    let members = ["clerk", "guest"].map(|name| json!({ "team_id": 1, "username": name }));
    let census = Census(&["teams/1/members"], "1/", "username");
    assert_eq!(run(&gitea, team::Memberships, &members, census), "");

    let scopes = ["read:issue", "write:issue"];
    let tokens =
        ["7", "ci"].map(|name| json!({ "username": "clerk", "name": name, "scopes": scopes }));
    let census = Census(&["users/clerk/tokens"], "clerk/", "name");
    let notes = run(&gitea, token::Tokens, &tokens, census);
    assert!(notes.contains("can't recover a secret"), "{notes}");
}

#[test]
#[ignore = "needs gitea on PATH"]
fn what_is_renamed_recovers_from_every_fault() {
    let gitea = server();
    let orgs = [
        json!({ "name": "shop", "description": "Sells" }),
        json!({ "name": "store", "website": "https://example.com" }),
        json!({ "name": "blog" }),
    ];
    assert_eq!(
        run(&gitea, org::Orgs, &orgs, Census(&["orgs"], "", "username")),
        ""
    );

    let repos = [
        json!({ "owner": "acme", "name": "app", "has_wiki": false }),
        json!({ "owner": ADMIN, "name": "tool", "default_merge_style": "squash" }),
        json!({ "owner": "acme", "name": "other" }),
    ];
    let census = Census(&["orgs/acme/repos", "users/chief/repos"], "", "full_name");
    assert_eq!(
        run(&gitea, repo::Repos, &repos, census),
        "`create` doesn't apply all of spec 1, so `update` follows it. If the API's create takes \
         the rest, send it there."
    );
}
