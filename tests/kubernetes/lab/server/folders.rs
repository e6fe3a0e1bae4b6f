//! An operator whose author names no account, on an API where objects move and names are reused.

use std::collections::BTreeMap;
use std::future::ready;
use std::sync::{Arc, Mutex, MutexGuard};

use crudline::{Done, Error, Status, resource};
use crudline_kube::{Operator, Schema};
use serde_json::{Value, json};

use crate::lab::{Lab, SECRETS, until};

const CONFIGS: &str = "/apis/files.example.com/v1alpha1/namespaces/default/providerconfigs";
const FOLDERS: &str = "/apis/files.example.com/v1alpha1/namespaces/default/folders";
const GRANTS: &str = "/apis/files.example.com/v1alpha1/namespaces/default/grants";

#[derive(Schema)]
struct Config {
    region: String,
    /// A setting that moves nothing.
    retries: Option<u32>,
    #[schema(sensitive)]
    token: String,
}

#[derive(Default)]
struct Cloud {
    /// By region and ID.
    folders: BTreeMap<(String, String), Folder>,
    has_grant: bool,
    serial: u32,
    writes: Vec<String>,
    last_token: String,
}

#[derive(Clone)]
struct Client {
    cloud: Arc<Mutex<Cloud>>,
    region: String,
    token: String,
}

impl Client {
    fn call(&self) -> MutexGuard<'_, Cloud> {
        let mut cloud = self.cloud.lock().unwrap();
        cloud.last_token.clone_from(&self.token);
        cloud
    }

    fn write(&self, what: &str) -> MutexGuard<'_, Cloud> {
        let mut cloud = self.call();
        cloud.writes.push(format!("{what} in {}", self.region));
        cloud
    }

    fn key(&self, id: &str) -> (String, String) {
        (self.region.clone(), id.to_owned())
    }
}

#[derive(Schema)]
struct FolderSpec {
    path: String,
    /// The API rounds it up to a power of two.
    #[schema(replace, default = 8)]
    blocks: u32,
}

#[derive(Clone, PartialEq, Schema)]
struct Folder {
    path: String,
    blocks: u32,
    serial: u32,
}

struct Folders(Client);

#[resource(
    timeouts(create = "1m", update = "1m", delete = "1m"),
    consistency = "100ms"
)]
impl Folders {
    fn id(spec: &FolderSpec) -> String {
        spec.path.clone()
    }

    fn uid(seen: &Folder) -> String {
        seen.serial.to_string()
    }

    async fn create(&self, spec: &FolderSpec) -> Result<String, Error> {
        let mut cloud = self.0.write("create");
        cloud.serial += 1;
        let folder = Folder {
            path: spec.path.clone(),
            blocks: spec.blocks.next_power_of_two(),
            serial: cloud.serial,
        };
        cloud.folders.insert(self.0.key(&spec.path), folder);
        Ok(spec.path.clone())
    }

    async fn read(&self, id: &str) -> Result<Status<Folder>, Error> {
        let found = self.0.call().folders.get(&self.0.key(id)).cloned();
        Ok(found.map_or(Status::Gone, Status::Ready))
    }

    async fn update(&self, id: &str, _: &FolderSpec) -> Result<Done<Folder>, Error> {
        let found = self.0.write("update").folders.get(&self.0.key(id)).cloned();
        found.map(Done).ok_or(Error::not_found("no such folder"))
    }

    async fn delete(&self, id: &str) -> Result<(), Error> {
        self.0.write("delete").folders.remove(&self.0.key(id));
        Ok(())
    }
}

/// Nothing tells one region's from another's.
#[derive(Clone, PartialEq, Schema)]
struct Grant {
    user: String,
}

struct Grants(Client);

#[resource(
    timeouts(create = "1m"),
    consistency = "100ms",
    idempotent_create(keyless),
    retain
)]
impl Grants {
    async fn create(&self, spec: &Grant) -> Result<String, Error> {
        self.0.write("grant").has_grant = true;
        Ok(spec.user.clone())
    }

    async fn read(&self, id: &str) -> Result<Status<Grant>, Error> {
        Ok(match self.0.call().has_grant {
            true => Status::Ready(Grant { user: id.into() }),
            false => Status::Gone,
        })
    }
}

struct Files {
    lab: Lab,
    cloud: Arc<Mutex<Cloud>>,
}

impl Files {
    fn operator(&self) -> Operator<Client> {
        let cloud = self.cloud.clone();
        let connect = move |Config { region, token, .. }| {
            let cloud = cloud.clone();
            ready(Ok(Client {
                cloud,
                region,
                token,
            }))
        };
        Operator::new("files.example.com", connect)
            .manage("Folder", Folders)
            .manage("Grant", Grants)
    }

    fn cloud(&self) -> MutexGuard<'_, Cloud> {
        self.cloud.lock().unwrap()
    }

    fn writes(&self) -> Vec<String> {
        std::mem::take(&mut self.cloud().writes)
    }

    async fn create(&self, collection: &str, kind: &str, name: &str, spec: Value) {
        let manifest = json!({
            "apiVersion": "files.example.com/v1alpha1",
            "kind": kind,
            "metadata": { "name": name },
            "spec": spec,
        });
        // The API server takes a moment to serve a CRD that has just been applied.
        until(async || {
            self.lab
                .send("POST", collection, manifest.clone())
                .await
                .ok()
        })
        .await;
    }

    async fn create_folder(&self, name: &str, arguments: Value) {
        let spec = json!({ "forProvider": arguments });
        self.create(FOLDERS, "Folder", name, spec).await;
    }

    async fn edit(&self, collection: &str, name: &str, spec: Value) -> Result<Value, String> {
        let path = format!("{collection}/{name}");
        self.lab.send("PATCH", &path, json!({ "spec": spec })).await
    }

    async fn configure(&self, settings: Value) {
        self.edit(CONFIGS, "default", settings).await.unwrap();
    }

    async fn folder(&self, name: &str, reason: &str) -> Value {
        self.lab.synced_in(FOLDERS, name, reason).await
    }

    async fn grant(&self, reason: &str) -> Value {
        self.lab.synced_in(GRANTS, "ada", reason).await
    }
}

fn token(value: &str) -> Value {
    json!({ "metadata": { "name": "token" }, "stringData": { "value": value } })
}

#[tokio::test]
#[ignore = "needs kube-apiserver, etcd and kubectl"]
async fn an_object_is_never_mistaken_for_gone_or_for_another() {
    let files = Files {
        lab: Lab::start().await,
        cloud: Arc::default(),
    };
    files.lab.apply_crds(&files.operator()).await;
    files.lab.send("POST", SECRETS, token("one")).await.unwrap();
    let config = json!({ "region": "eu", "tokenSecretRef": { "name": "token", "key": "value" } });
    files
        .create(CONFIGS, "ProviderConfig", "default", config)
        .await;
    files
        .create_folder("docs", json!({ "path": "a/docs" }))
        .await;
    let grant = json!({ "forProvider": { "user": "ada" } });
    files.create(GRANTS, "Grant", "ada", grant).await;

    let checks = async {
        files.folder("docs", "Synced").await;
        files.grant("Synced").await;
        assert_eq!(files.writes().len(), 2);
        a_new_token_is_no_move(&files).await;
        another_setting_stops_only_what_no_read_can_prove(&files).await;
        a_namesake_in_another_region_is_neither_taken_nor_deleted(&files).await;
        an_object_that_has_moved_with_its_parent_is_followed(&files).await;
        only_a_keyless_object_is_made_again_by_default(&files).await;
        a_fixed_argument_that_the_api_changes_takes_a_new_object(&files).await;
    };
    files.lab.with_running(files.operator(), checks).await;
}

async fn a_new_token_is_no_move(files: &Files) {
    let before = files.grant("Synced").await;
    let path = format!("{SECRETS}/token");
    files.lab.send("PATCH", &path, token("two")).await.unwrap();
    until(async || (files.cloud().last_token == "two").then_some(())).await;
    let timeouts = json!({ "timeouts": { "read": "2m" } });
    files.edit(GRANTS, "ada", timeouts).await.unwrap();
    let after = files.grant("Synced").await;
    assert_eq!(
        after["status"]["crudline"]["entry"],
        before["status"]["crudline"]["entry"]
    );
    assert_eq!(files.writes(), [""; 0]);
}

async fn another_setting_stops_only_what_no_read_can_prove(files: &Files) {
    let before = files.folder("docs", "Synced").await["status"].take();
    files.configure(json!({ "retries": 5 })).await;
    let has_new_place = async || {
        let status = files.lab.get(FOLDERS, "docs").await?["status"].take();
        (place(&status) != place(&before)).then_some(status)
    };
    assert_eq!(
        until(has_new_place).await["conditions"],
        before["conditions"]
    );

    files.lab.follow(&files.grant("Elsewhere").await).await;
    files.grant("Synced").await;
    assert_eq!(files.writes(), [""; 0]);
}

fn place(status: &Value) -> Value {
    let record = status["crudline"]["entry"]["record"].as_str().unwrap();
    serde_json::from_str::<Value>(record).unwrap()["progress"]["place"].take()
}

async fn a_namesake_in_another_region_is_neither_taken_nor_deleted(files: &Files) {
    files.create_folder("old", json!({ "path": "old" })).await;
    files.folder("old", "Synced").await;
    let namesake = Folder {
        path: "old".into(),
        blocks: 8,
        serial: 900,
    };
    (files.cloud().folders).insert(("us".into(), "old".into()), namesake);

    files.configure(json!({ "region": "us" })).await;
    files.folder("docs", "Elsewhere").await;
    files.grant("Elsewhere").await;
    let path = format!("{FOLDERS}/old");
    files.lab.send("DELETE", &path, Value::Null).await.unwrap();
    files.folder("old", "Elsewhere").await;

    files.configure(json!({ "region": "eu" })).await;
    files.folder("docs", "Synced").await;
    files.grant("Synced").await;
    files.lab.gone(FOLDERS, "old").await;
    assert_eq!(files.writes(), ["create in eu", "delete in eu"]);
}

/// The operator's read comes between the parent's rename and the edit of the child's manifest.
async fn an_object_that_has_moved_with_its_parent_is_followed(files: &Files) {
    {
        let folders = &mut files.cloud().folders;
        let mut folder = folders.remove(&("eu".into(), "a/docs".into())).unwrap();
        folder.path = "b/docs".into();
        folders.insert(("eu".into(), "b/docs".into()), folder);
    }
    files.folder("docs", "Gone").await;
    assert_eq!(files.writes(), [""; 0]);

    let moved = json!({ "forProvider": { "path": "b/docs" } });
    files.edit(FOLDERS, "docs", moved).await.unwrap();
    assert_eq!(
        files.folder("docs", "Synced").await["status"]["id"],
        "b/docs"
    );
    assert!(files.writes().iter().all(|write| write == "update in eu"));
}

async fn only_a_keyless_object_is_made_again_by_default(files: &Files) {
    files.cloud().has_grant = false;
    files.cloud().folders.clear();
    until(async || files.cloud().has_grant.then_some(())).await;
    files.grant("Synced").await;
    files.folder("docs", "Gone").await;
    assert_eq!(files.writes(), ["grant in eu"]);
}

async fn a_fixed_argument_that_the_api_changes_takes_a_new_object(files: &Files) {
    let arguments = |blocks: &Value| json!({ "path": "odd", "blocks": blocks });
    files.create_folder("odd", arguments(&json!(50))).await;
    let status = files.folder("odd", "NotApplied").await["status"].take();
    for text in [
        "blocks",
        "delete this resource and apply it again with that value",
    ] {
        assert!(status["conditions"].to_string().contains(text), "{status}");
    }
    let corrected = arguments(&status["atProvider"]["blocks"]);
    let edit = files.edit(FOLDERS, "odd", json!({ "forProvider": corrected }));
    assert!(edit.await.unwrap_err().contains("can't be changed"));

    files.lab.delete_in(FOLDERS, "odd").await;
    files.create_folder("odd", corrected).await;
    files.folder("odd", "Synced").await;
    let blocks = Vec::from_iter(files.cloud().folders.values().map(|it| it.blocks));
    assert_eq!(blocks, [64]);
}
