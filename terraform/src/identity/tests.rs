use crudline::{Error, Status, resource};
use serde_json::{Value as Json, json};

use super::Identity;
use crate::plugin::messages::{StoredState, UpgradeIdentity};
use crate::service::one_object::{OneObject, TYPE_NAME};
use crate::service::testing::{configured, decoded, said};
use crate::{Provider, Schema};

#[derive(Schema)]
struct QueueSpec {
    region: String,
    name: String,
    #[terraform(sensitive)]
    key: Option<String>,
    tags: Option<Vec<String>>,
    size: Option<u32>,
}

#[derive(Clone, Schema)]
struct Queue {
    region: String,
    name: String,
}

struct Queues;

#[resource(timeouts(default = "5m"), retain, settled = crate::settled)]
impl Queues {
    async fn create(&self, spec: &QueueSpec) -> Result<String, Error> {
        Ok(format!("{}/{}", spec.region, spec.name))
    }

    async fn read(&self, id: &str) -> Result<Status<Queue>, Error> {
        let (region, name) = id
            .split_once('/')
            .ok_or_else(|| Error::fatal("no region"))?;
        let (region, name) = (region.to_owned(), name.to_owned());
        Ok(Status::Ready(Queue { region, name }))
    }

    async fn update(&self, _: &str, spec: &QueueSpec) -> Result<String, Error> {
        Ok(format!("{}/{}", spec.region, spec.name))
    }
}

fn provider() -> Provider<&'static str> {
    Provider::new("t", async |()| Ok("1234")).resource("it", |_| Queues)
}

async fn queue() -> OneObject {
    let identity = Identity::new("{region}/{name}")
        .optional("account", |account: &&str| (*account).to_owned())
        .optional("region", |_| "home".to_owned())
        .version(1);
    OneObject::new(configured(provider().identity("it", identity)).await)
}

fn identity(region: &str, name: &str) -> Json {
    json!({ "account": "1234", "region": region, "name": name })
}

#[tokio::test]
async fn every_reply_has_the_identity_and_a_rename_changes_it() {
    let mut queue = queue().await;
    let unknown = queue.plan(&json!({ "region": "eu", "name": "?" })).await;
    assert!(unknown.identity.is_none());
    assert_eq!(
        queue.apply(&json!({ "region": "eu", "name": "a" })).await,
        ""
    );
    assert_eq!(queue.identity(), identity("eu", "a"));

    queue.identity = None;
    assert_eq!(queue.refresh().await, "");
    assert_eq!(queue.identity(), identity("eu", "a"));
    let unknown = queue.plan(&json!({ "region": "eu", "name": "?" })).await;
    assert!(unknown.identity == queue.identity);

    assert_eq!(
        queue.apply(&json!({ "region": "eu", "name": "b" })).await,
        ""
    );
    assert_eq!(queue.identity(), identity("eu", "b"));

    queue.state["id"] = json!("unreadable");
    assert!(queue.refresh().await.contains("no region"));
    assert_eq!(queue.identity(), identity("eu", "b"));
}

#[tokio::test]
async fn an_import_takes_an_id_or_an_identity() {
    let mut queue = queue().await;
    for (target, region) in [
        (json!("eu/a"), "eu"),
        (identity("eu", "a"), "eu"),
        (json!({ "name": "a" }), "home"),
    ] {
        assert_eq!(queue.import(target).await, "");
        assert_eq!(queue.state["id"], format!("{region}/a"));
        assert_eq!(queue.identity(), identity(region, "a"));
    }
}

#[tokio::test]
async fn an_import_refuses_an_object_with_another_identity() {
    let mut queue = queue().await;
    for (target, words) in [
        (
            json!({ "name": "a", "account": "9" }),
            "has another account",
        ),
        (
            json!({ "name": "a", "region": "eu/b" }),
            "has another region",
        ),
        (json!({ "name": "" }), "for each of these: name"),
    ] {
        let refusal = queue.import(target).await;
        assert!(refusal.contains(words), "{refusal}");
        assert_eq!(queue.state, Json::Null);
    }
}

#[tokio::test]
async fn an_upgrade_keeps_what_fits_and_a_refresh_fills_in_the_rest() {
    let mut queue = queue().await;
    queue.import(json!("eu/a")).await;
    let upgrade = |version, stored: &str| {
        let json = stored.into();
        queue.service.upgrade_identity(UpgradeIdentity {
            type_name: TYPE_NAME.to_owned(),
            version,
            identity: Some(StoredState { json }),
        })
    };
    assert!(said(&upgrade(2, "{}").diagnostics).contains("identity version 2"));
    let absent = upgrade(0, "");
    assert!(absent.identity.is_none() && absent.diagnostics.is_empty());

    let upgraded = upgrade(0, r#"{"account": 99, "queue": "a"}"#).identity;
    let kept = json!({ "account": "99", "region": null, "name": null });
    assert_eq!(decoded(upgraded.as_ref().unwrap().value.as_ref()), kept);
    queue.identity = upgraded;
    queue.refresh().await;
    assert_eq!(
        queue.identity(),
        json!({ "account": "99", "region": "eu", "name": "a" })
    );
}

#[tokio::test]
async fn an_identity_from_an_id_template_escapes_its_parts() {
    #[derive(Clone, Schema)]
    #[terraform(id = "{group}/{number}")]
    struct Member {
        group: String,
        number: u32,
    }
    struct Members;

    #[resource(timeouts(default = "5m"), retain)]
    impl Members {
        async fn create(&self, _: &Member) -> Result<MemberId, Error> {
            Err(Error::fatal("this test only imports"))
        }

        async fn read(&self, id: &MemberId) -> Result<Status<Member>, Error> {
            let (group, number) = (id.group.clone(), id.number);
            Ok(Status::Ready(Member { group, number }))
        }
    }

    let provider = Provider::new("t", async |()| Ok(())).resource("it", |()| Members);
    let mut member = OneObject::new(configured(provider.identity("it", Identity::from_id())).await);
    let identity = json!({ "group": "a/b", "number": 7 });
    for target in [identity.clone(), json!("a%2Fb/7")] {
        assert_eq!(member.import(target).await, "");
        assert_eq!(member.state["id"], "a%2Fb/7");
        assert_eq!(member.identity(), identity);
    }
}

#[test]
fn mistakes_are_explained() {
    let mistake = |provider: Provider<_>| said(&provider.into_service().schema().diagnostics);
    for (template, words) in [
        ("name", "names in braces"),
        ("{name", "names in braces"),
        ("{name}}", "names in braces"),
        ("{nam}", "`nam`, which is none of its attributes"),
        ("{key}", "`key` is a secret"),
        ("{tags}", "a string, number or bool"),
    ] {
        let said = mistake(provider().identity("it", template));
        assert!(said.contains(words), "{said}");
    }
    let number = Identity::new("{id}").optional("size", |_| String::new());
    assert!(mistake(provider().identity("it", number)).contains("must be a string"));
    assert!(mistake(provider().identity("other", "{id}")).contains("is not served"));
    assert!(mistake(provider().identity("it", Identity::from_id())).contains("`id` template"));
    let twice = provider().identity("it", "{id}").identity("it", "{name}");
    assert!(mistake(twice).contains("two identities"));
}
