//! A resource with no `settled`, on an API that lower-cases, truncates, adds a label and grows.

use std::collections::BTreeMap;
use std::future::ready;
use std::marker::PhantomData;
use std::sync::{Arc, Mutex};

use crudline::{Done, Error, Status, resource};
use crudline_kube::{Attribute, Operator, Schema};
use serde_json::{Value, json};

use crate::lab::{Lab, condition, until};

const ROLES: &str = "/apis/db.example.com/v1alpha1/namespaces/default/roles";

#[derive(Clone, Schema)]
struct Role {
    comment: String,
    labels: Option<BTreeMap<String, String>>,
    #[schema(replace_if = |old, new| new < old)]
    quota_gb: u32,
}

/// The same in a later release.
#[derive(Clone, Schema)]
struct LaterRole {
    comment: String,
    labels: Option<BTreeMap<String, String>>,
    #[schema(replace_if = |old, new| new < old)]
    quota_gb: u32,
    #[schema(default = true)]
    login: bool,
}

#[derive(Default)]
struct Cloud {
    role: Option<Role>,
    reads: usize,
    updates: usize,
}

struct Roles<Release>(Arc<Mutex<Cloud>>, PhantomData<fn(Release)>);

#[resource(timeouts(create = "1m", update = "1m"), consistency = "100ms", retain)]
impl<Release: Schema + Clone + Send + Sync> Roles<Release> {
    async fn create(&self, spec: &Release) -> Result<String, Error> {
        self.put(spec);
        Ok("app".to_owned())
    }

    async fn read(&self, _: &str) -> Result<Status<Release>, Error> {
        self.0.lock().unwrap().reads += 1;
        Ok(Status::Ready(self.get()))
    }

    async fn update(&self, _: &str, spec: &Release) -> Result<Done<Release>, Error> {
        self.0.lock().unwrap().updates += 1;
        self.put(spec);
        Ok(Done(self.get()))
    }
}

impl<Release: Schema> Roles<Release> {
    fn put(&self, spec: &Release) {
        let mut role = Role::from_value(&spec.to_value()).unwrap();
        role.comment = role.comment.to_lowercase();
        role.comment.truncate(10);
        (role.labels.get_or_insert_default()).insert("owner".into(), "api".into());
        self.0.lock().unwrap().role = Some(role);
    }

    fn get(&self) -> Release {
        Release::from_value(&self.0.lock().unwrap().role.to_value()).unwrap()
    }
}

fn operator<Release>(cloud: &Arc<Mutex<Cloud>>) -> Operator<Arc<Mutex<Cloud>>>
where
    Release: Schema + Clone + Send + Sync + 'static,
{
    let cloud = cloud.clone();
    Operator::new("db.example.com", move |()| ready(Ok(cloud.clone())))
        .manage("Role", |cloud| Roles::<Release>(cloud, PhantomData))
}

#[tokio::test]
#[ignore = "needs kube-apiserver and etcd"]
async fn an_operator_goes_by_what_the_api_shows() {
    let (lab, cloud) = (Lab::start().await, Arc::<Mutex<Cloud>>::default());
    let by_hand = |edit: fn(&mut Role)| edit(cloud.lock().unwrap().role.as_mut().unwrap());
    let role = || cloud.lock().unwrap().role.clone().unwrap();
    let synced = async |reason| lab.synced_in(ROLES, "app", reason).await;
    let edit = async |arguments: Value| {
        let (path, patch) = (
            format!("{ROLES}/app"),
            json!({ "spec": { "forProvider": arguments } }),
        );
        lab.send("PATCH", &path, patch).await.unwrap()
    };
    let updates_after_some_visits = async || {
        let reads = cloud.lock().unwrap().reads;
        until(async || (cloud.lock().unwrap().reads >= reads + 3).then_some(())).await;
        std::mem::take(&mut cloud.lock().unwrap().updates)
    };

    lab.apply_crds(&operator::<Role>(&cloud)).await;
    let manifest = json!({
        "apiVersion": "db.example.com/v1alpha1",
        "kind": "Role",
        "metadata": { "name": "app" },
        "spec": { "forProvider": { "comment": "Web", "quotaGb": 20 } },
    });
    until(async || lab.send("POST", ROLES, manifest.clone()).await.ok()).await;
    lab.with_running(operator::<Role>(&cloud), async {
        synced("Synced").await;
        assert_eq!(updates_after_some_visits().await, 0, "habits are no drift");

        by_hand(|role| role.comment = "by hand".into());
        until(async || (role().comment == "web").then_some(())).await;
        assert_eq!(updates_after_some_visits().await, 1);
    })
    .await;

    lab.apply_crds(&operator::<LaterRole>(&cloud)).await;
    let login = async || lab.get(ROLES, "app").await?["spec"]["forProvider"]["login"].as_bool();
    until(login).await;
    lab.with_running(operator::<LaterRole>(&cloud), async {
        assert_eq!(
            updates_after_some_visits().await,
            0,
            "a new default is no edit"
        );

        by_hand(|role| role.quota_gb = 35);
        assert_eq!(
            condition(&synced("Diverged").await, "Ready")["status"],
            "True"
        );
        edit(json!({ "comment": "Shop" })).await;
        until(async || (role().comment == "shop").then_some(())).await;
        assert_eq!(role().quota_gb, 35);

        edit(json!({ "quotaGb": 25 })).await;
        synced("Immutable").await;
        edit(json!({ "quotaGb": 40, "comment": "far too long" })).await;
        let status = synced("NotApplied").await["status"].take();
        let conditions = status["conditions"].to_string();
        assert!(conditions.contains("comment is cut short"), "{conditions}");
        assert!(conditions.contains("give the spec the one in status.atProvider"));
        edit(json!({ "comment": status["atProvider"]["comment"] })).await;
        synced("Synced").await;
    })
    .await;
}
