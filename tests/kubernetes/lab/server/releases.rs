//! Two releases of one small operator. The second renames both arguments and a setting, and moves
//! on to `v1`.

use std::collections::BTreeMap;
use std::future::ready;
use std::sync::{Arc, Mutex};

use crudline_kube::{Attributes, BoxError, Operator, Schema};
use serde_json::{Value, json};

use crate::lab::{Lab, until};

const OLD: &str = "/apis/logs.example.com/v1alpha1/namespaces/default/archives";
const CONFIGS: &str = "/apis/logs.example.com/v1alpha1/namespaces/default/providerconfigs";
const NEW: &str = "/apis/logs.example.com/v1/namespaces/default/archives";

#[derive(Clone, Default)]
pub struct Cloud {
    retentions: Arc<Mutex<BTreeMap<String, u32>>>,
    /// Every retention that was ever sent.
    sent: Arc<Mutex<Vec<u32>>>,
}

impl Cloud {
    fn connect(&self, region: &str) -> Result<Self, BoxError> {
        (region == "eu")
            .then(|| self.clone())
            .ok_or("no such region".into())
    }

    fn put(&self, name: &str, retention: u32) {
        self.retentions
            .lock()
            .unwrap()
            .insert(name.into(), retention);
        self.sent.lock().unwrap().push(retention);
    }

    fn retention(&self, name: &str) -> Option<u32> {
        self.retentions.lock().unwrap().get(name).copied()
    }

    fn sent(&self) -> Vec<u32> {
        self.sent.lock().unwrap().clone()
    }
}

mod first {
    use crudline::{Done, Error, Status, resource};

    use super::*;

    #[derive(Schema)]
    struct Config {
        #[schema(replace, default = "default")]
        zone: String,
    }

    pub fn operator(cloud: Cloud) -> Operator<Cloud> {
        let connect = move |config: Config| ready(cloud.connect(&config.zone));
        Operator::new("logs.example.com", connect).manage("Archive", Archives)
    }

    #[derive(Clone, Schema)]
    pub struct Archive {
        #[schema(replace)]
        name: String,
        #[schema(default = 7)]
        retention: u32,
    }

    pub struct Archives(pub Cloud);

    #[resource(timeouts(create = "1m", update = "1m"), retain, settled = crudline_kube::settled)]
    impl Archives {
        async fn create(&self, spec: &Archive) -> Result<String, Error> {
            self.0.put(&spec.name, spec.retention);
            Ok(spec.name.clone())
        }

        async fn read(&self, id: &str) -> Result<Status<Archive>, Error> {
            let (name, found) = (id.to_owned(), self.0.retention(id));
            Ok(found.map_or(Status::Gone, |retention| {
                Status::Ready(Archive { name, retention })
            }))
        }

        async fn update(&self, id: &str, spec: &Archive) -> Result<Done<Archive>, Error> {
            self.0.put(id, spec.retention);
            Ok(Done(spec.clone()))
        }
    }
}

mod second {
    use crudline::{Done, Error, Status, resource};

    use super::*;

    #[derive(Schema)]
    #[schema(version = 1, upgrade = upgrade_config)]
    struct Config {
        #[schema(replace, default = "default")]
        region: String,
    }

    fn upgrade_config(_: u32, config: &mut Attributes) -> Result<(), BoxError> {
        let zone = config.remove("zone").ok_or("`zone` is missing")?;
        config.insert("region".to_owned(), zone);
        Ok(())
    }

    pub fn operator(cloud: Cloud) -> Operator<Cloud> {
        let connect = move |config: Config| ready(cloud.connect(&config.region));
        Operator::new("logs.example.com", connect).manage("Archive", Archives)
    }

    #[derive(Clone, Schema)]
    #[schema(version = 1, upgrade = upgrade)]
    pub struct Archive {
        #[schema(replace)]
        title: String,
        #[schema(default = 7)]
        retention_days: u32,
    }

    fn upgrade(_: u32, state: &mut Attributes) -> Result<(), BoxError> {
        for (old, new) in [("name", "title"), ("retention", "retention_days")] {
            let value = state.remove(old).ok_or("an attribute is missing")?;
            state.insert(new.to_owned(), value);
        }
        Ok(())
    }

    pub struct Archives(pub Cloud);

    #[resource(timeouts(create = "1m", update = "1m"), retain, settled = crudline_kube::settled)]
    impl Archives {
        async fn create(&self, spec: &Archive) -> Result<String, Error> {
            self.0.put(&spec.title, spec.retention_days);
            Ok(spec.title.clone())
        }

        async fn read(&self, id: &str) -> Result<Status<Archive>, Error> {
            let (title, found) = (id.to_owned(), self.0.retention(id));
            Ok(found.map_or(Status::Gone, |retention_days| {
                Status::Ready(Archive {
                    title,
                    retention_days,
                })
            }))
        }

        async fn update(&self, id: &str, spec: &Archive) -> Result<Done<Archive>, Error> {
            self.0.put(id, spec.retention_days);
            Ok(Done(spec.clone()))
        }
    }
}

async fn create(lab: &Lab, name: &str, arguments: Value) {
    let archive = json!({
        "apiVersion": "logs.example.com/v1alpha1",
        "kind": "Archive",
        "metadata": { "name": name },
        "spec": { "forProvider": arguments },
    });
    // The API server takes a moment to serve a CRD that has just been applied.
    let path = format!("{OLD}?fieldValidation=Strict");
    until(async || lab.send("POST", &path, archive.clone()).await.ok()).await;
}

async fn edit(lab: &Lab, arguments: Value) {
    let patch = json!({ "spec": { "forProvider": arguments } });
    lab.send("PATCH", &format!("{OLD}/audit"), patch)
        .await
        .unwrap();
}

pub async fn an_upgrade_and_a_rollback_send_nothing_that_was_not_asked_for(lab: &Lab) {
    let cloud = Cloud::default();
    let first = || first::operator(cloud.clone());
    let second = || second::operator(cloud.clone());
    let reports = async |name, reason| lab.synced_in(OLD, name, reason).await;
    lab.apply_crds(&first()).await;
    create(lab, "audit", json!({ "name": "audit", "retention": 3650 })).await;
    let config = json!({
        "apiVersion": "logs.example.com/v1alpha1",
        "kind": "ProviderConfig",
        "metadata": { "name": "default" },
        "spec": { "zone": "eu" },
    });
    until(async || lab.send("POST", CONFIGS, config.clone()).await.ok()).await;
    let (path, moved) = (
        format!("{CONFIGS}/default"),
        json!({ "spec": { "zone": "us" } }),
    );
    let refusal = lab.send("PATCH", &path, moved).await.unwrap_err();
    assert!(refusal.contains("zone can't be changed"), "{refusal}");
    lab.with_running(first(), reports("audit", "Synced")).await;

    lab.with_running(second(), async {
        // As helm leaves it: the new program, with the old CRD.
        reports("audit", "OutdatedCrd").await;
        assert_eq!(cloud.sent(), [3650]);
        lab.apply_crds(&second()).await;
        let archive = reports("audit", "Synced").await;
        assert_eq!(archive["status"]["atProvider"]["retentionDays"], 3650);

        edit(lab, json!({ "retention": 3651 })).await;
        reports("audit", "Synced").await;
        assert_eq!(cloud.retention("audit"), Some(3651));
        for (arguments, reason) in [
            (json!({ "name": "other" }), "Immutable"),
            (
                json!({ "name": "audit", "retentionDays": 30 }),
                "InvalidSpec",
            ),
            (
                json!({ "name": null, "retention": null, "title": "audit", "retentionDays": 3652 }),
                "Synced",
            ),
        ] {
            edit(lab, arguments).await;
            reports("audit", reason).await;
        }
    })
    .await;

    // A rollback, first under the new CRD and then under the old, which drops the new names.
    let sent = cloud.sent();
    create(
        lab,
        "newer",
        json!({ "title": "newer", "retentionDays": 90 }),
    )
    .await;
    lab.with_running(first(), async {
        reports("audit", "UnreadableRecord").await;
        reports("newer", "InvalidSpec").await;
    })
    .await;
    lab.send("DELETE", &format!("{OLD}/newer"), Value::Null)
        .await
        .unwrap();
    lab.apply_crds(&first()).await;
    until(async || {
        (lab.get(OLD, "audit").await?["spec"]["forProvider"]["retention"] == 7).then_some(())
    })
    .await;
    create(lab, "older", json!({ "name": "older", "retention": 60 })).await;
    lab.with_running(first(), reports("older", "Synced")).await;
    reports("audit", "UnreadableRecord").await;
    assert_eq!(cloud.sent(), [&sent[..], &[60]].concat());

    // Any write under the old CRD stores the spec as that shows it, with a retention of 7.
    let label = json!({ "metadata": { "labels": { "team": "logs" } } });
    lab.send("PATCH", &format!("{OLD}/audit"), label)
        .await
        .unwrap();
    lab.apply_crds(&second().version("v1")).await;
    until(async || lab.get(NEW, "audit").await).await;
    lab.with_running(second().version("v1"), async {
        let archive = reports("audit", "InvalidSpec").await;
        assert!(
            archive["status"]
                .to_string()
                .contains("Apply the manifest again")
        );
        edit(
            lab,
            json!({ "retention": null, "title": "audit", "retentionDays": 3652 }),
        )
        .await;
        reports("audit", "Synced").await;
    })
    .await;
    assert_eq!(cloud.retention("audit"), Some(3652));
    assert!(
        cloud
            .sent()
            .iter()
            .all(|days| [3650, 3651, 3652, 60].contains(days)),
        "{:?}",
        cloud.sent()
    );
}
