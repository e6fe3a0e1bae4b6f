use crudline::{Cx, Error, Operation, OperationStatus, Status, resource};
use serde_json::{Value as Json, json};
use tokio_util::sync::CancellationToken;

use super::MovedState;
use crate::plugin::messages::{Apply, Move, Plan, PlanReply, Refresh, StoredState};
use crate::service::Service;
use crate::service::testing::{configured, decoded, encoded, said};
use crate::{Attributes, BoxError, Provider, Schema};

const OWN: &str = "registry.terraform.io/acme/t";
const OTHER: &str = "registry.opentofu.org/Community/old";

#[derive(Schema)]
#[terraform(version = 1, upgrade = upgrade)]
struct DiskSpec {
    #[terraform(replace)]
    label: String,
}

fn upgrade(_: u32, state: &mut Attributes) -> Result<(), BoxError> {
    let title = state.remove("title").ok_or("it has no title")?;
    state.insert("label".to_owned(), title);
    Ok(())
}

#[derive(Clone, Schema)]
struct Disk {
    label: String,
    #[terraform(sensitive, keep)]
    key: Option<String>,
}

/// The API lower-cases a label. A disk labelled "slow" is never finished.
struct Disks;

#[resource(timeouts(create = "1m"), retain)]
impl Disks {
    async fn create(&self, spec: &DiskSpec) -> Result<crudline::Accepted<String, Disk>, Error> {
        let label = spec.label.to_lowercase();
        let key = Some("shown-only-once".to_owned());
        Ok(crudline::Accepted::new(label.clone())
            .with_operation(Operation::new(format!("making-{label}")))
            .with_state(Disk { label, key }))
    }

    async fn operation(&self, operation: &Operation) -> Result<OperationStatus, Error> {
        Ok(match operation.as_str() {
            "making-slow" => OperationStatus::Running,
            _ => OperationStatus::Done,
        })
    }

    async fn read(&self, id: &str, _: &Cx<Disk>) -> Result<Status<Disk>, Error> {
        let label = id.to_owned();
        Ok(Status::Ready(Disk { label, key: None }))
    }

    fn uid(disk: &Disk) -> &str {
        &disk.label
    }
}

#[derive(Schema)]
struct VolumeSpec {
    name: String,
    /// Never reported.
    seed: Option<String>,
    #[terraform(write_only)]
    password: Option<String>,
}

#[derive(Clone, Schema)]
struct Volume {
    name: String,
    #[terraform(sensitive, keep)]
    key: Option<String>,
}

struct Volumes;

#[resource(timeouts(create = "1m"), retain)]
impl Volumes {
    async fn create(&self, _: &VolumeSpec) -> Result<String, Error> {
        Err(Error::fatal("no volume is made in these tests"))
    }

    async fn read(&self, id: &str) -> Result<Status<Volume>, Error> {
        let name = id.trim_start_matches("volumes/").to_owned();
        Ok(Status::Ready(Volume { name, key: None }))
    }
}

fn from_disk(disk: &mut MovedState) -> Result<(), BoxError> {
    assert_eq!((disk.version, disk.private.len()), (1, 0));
    let id = disk.attributes.get("id").and_then(|id| id.as_str());
    let id = format!("volumes/{}", id.ok_or("it has no ID")?);
    disk.attributes.insert("id".to_owned(), id.into());
    disk.rename("label", "name");
    Ok(())
}

fn from_drive(drive: &mut MovedState) -> Result<(), BoxError> {
    if !drive.private.is_empty() {
        let key = String::from_utf8(drive.private.clone())?;
        drive.attributes.insert("key".to_owned(), key.into());
    }
    drive.remove("console_url");
    Ok(())
}

fn provider() -> Provider<()> {
    Provider::new("t", async |()| Ok(()))
        .resource("disk", |()| Disks)
        .resource("big_disk", |()| Disks)
        .resource("volume", |()| Volumes)
        .renamed("platter", "disk")
        .moved("disk", "big_disk", |_| Ok(()))
        .moved("disk", "volume", from_disk)
        .moved("community/old/old_drive", "volume", from_drive)
}

#[derive(Debug, PartialEq)]
struct Object {
    state: Json,
    private: Vec<u8>,
}

impl Object {
    fn bare(state: Json) -> Self {
        let private = Vec::new();
        Self { state, private }
    }

    fn metadata(&self) -> Json {
        serde_json::from_str(self.state["crudline_progress"].as_str().unwrap()).unwrap()
    }
}

struct Core(Service);

impl Core {
    async fn new() -> Self {
        Self(configured(provider()).await)
    }

    async fn plan(&self, type_name: &str, prior: &Object, config: &Json) -> PlanReply {
        let call = Plan {
            type_name: type_name.to_owned(),
            prior: Some(encoded(&prior.state)),
            config: Some(encoded(config)),
            private: prior.private.clone(),
            identity: None,
        };
        self.0.plan(call).await
    }

    async fn refresh(&self, type_name: &str, object: Object) -> Object {
        let call = Refresh {
            type_name: type_name.to_owned(),
            state: Some(encoded(&object.state)),
            private: object.private,
            ..Refresh::default()
        };
        let reply = self.0.refresh(call).await;
        Object {
            state: decoded(reply.state.as_ref()),
            private: reply.private,
        }
    }

    async fn create_disk(&self, label: &str) -> Object {
        let config = json!({"label": label});
        let plan = self
            .plan("t_disk", &Object::bare(Json::Null), &config)
            .await;
        let call = Apply {
            type_name: "t_disk".to_owned(),
            planned: plan.planned,
            config: Some(encoded(&config)),
            ..Apply::default()
        };
        let reply = self.0.apply(call, CancellationToken::new()).await;
        Object {
            state: decoded(reply.state.as_ref()),
            private: reply.private,
        }
    }

    async fn moved(
        &self,
        (provider, from, version): (&str, &str, i64),
        to: &str,
        object: &Object,
    ) -> Result<Object, String> {
        let json = object.state.to_string().into_bytes();
        let call = Move {
            source_provider: provider.to_owned(),
            source_type_name: from.to_owned(),
            source_version: version,
            state: Some(StoredState { json }),
            type_name: to.to_owned(),
            private: object.private.clone(),
        };
        let reply = self.0.take_over(call).await;
        let state = reply.state.ok_or_else(|| said(&reply.diagnostics))?;
        Ok(Object {
            state: decoded(Some(&state)),
            private: reply.private,
        })
    }

    async fn drive_to_volume(&self, drive: Json) -> Result<Object, String> {
        let drive = Object::bare(drive);
        self.moved((OTHER, "old_drive", 3), "t_volume", &drive)
            .await
    }
}

#[tokio::test(start_paused = true)]
async fn a_renamed_type_or_a_new_address_changes_nothing() {
    let core = Core::new().await;
    for label in ["Data", "slow"] {
        let disk = core.create_disk(label).await;
        assert!(!disk.private.is_empty());
        for source in [(OWN, "t_platter", 1), ("example.com/fork/t2", "t_disk", 1)] {
            assert_eq!(
                core.moved(source, "t_disk", &disk).await.as_ref(),
                Ok(&disk)
            );
        }
    }
}

#[tokio::test]
async fn a_source_of_an_earlier_version_is_upgraded_first() {
    let core = Core::new().await;
    let old = Object::bare(json!({"id": "a", "title": "a"}));
    let disk = core.moved((OWN, "t_platter", 0), "t_disk", &old).await;
    assert_eq!(disk.unwrap().state["label"], "a");
    let volume = core.moved((OWN, "t_disk", 0), "t_volume", &old).await;
    assert_eq!(volume.unwrap().state["name"], "a");
    let newer = core.moved((OWN, "t_disk", 2), "t_volume", &old).await;
    assert!(newer.unwrap_err().contains("this release reads up to 1"));
}

#[tokio::test(start_paused = true)]
async fn a_conversion_keeps_the_secret_the_progress_and_the_habits() {
    let core = Core::new().await;
    let disk = core.create_disk("Data").await;
    let volume = core.moved((OWN, "t_disk", 1), "t_volume", &disk).await;
    let volume = volume.unwrap();
    assert_eq!(volume.state["id"], "volumes/data");
    assert_eq!(volume.state["key"], "shown-only-once");
    assert_eq!(volume.metadata()["progress"], disk.metadata()["progress"]);
    let volume = core.refresh("t_volume", volume).await;
    assert_eq!(volume.state["name"], "Data");
    let plan = core
        .plan("t_volume", &volume, &json!({"name": "data"}))
        .await;
    assert_eq!((plan.replace.len(), said(&plan.diagnostics).len()), (0, 0));
}

#[tokio::test(start_paused = true)]
async fn a_conversion_keeps_an_unfinished_create() {
    let core = Core::new().await;
    let disk = core.create_disk("slow").await;
    let volume = core.moved((OWN, "t_disk", 1), "t_volume", &disk).await;
    let progress = &volume.unwrap().metadata()["progress"];
    assert!(progress.to_string().contains("making-slow"));
    assert_eq!(*progress, disk.metadata()["progress"]);
}

#[tokio::test(start_paused = true)]
async fn a_uid_that_the_target_might_not_recognise_is_not_carried_over() {
    let core = Core::new().await;
    let disk = core.create_disk("data").await;
    assert_eq!(disk.metadata()["progress"][7]["uid"], "data");
    let moved = core.moved((OWN, "t_disk", 1), "t_big_disk", &disk).await;
    assert_eq!(moved.unwrap().metadata()["progress"], Json::Null);

    let slow = core.create_disk("slow").await;
    let moved = core.moved((OWN, "t_disk", 1), "t_big_disk", &slow).await;
    assert!(moved.unwrap_err().contains("Apply without the move first"));
}

#[tokio::test]
async fn another_providers_object_is_not_replaced_over_what_it_never_stored() {
    let core = Core::new().await;
    let drive = Object {
        state: json!({
            "id": 7, "name": "data", "password": "stored-by-the-source",
            "console_url": "https://example.com/7",
            "tags": {}, "note": "", "legacy": false, "timeouts": {"create": "1h", "delete": "1h"},
        }),
        private: b"kept-in-private".to_vec(),
    };
    let volume = core
        .moved((OTHER, "old_drive", 3), "t_volume", &drive)
        .await;
    let volume = volume.unwrap();
    assert_eq!(volume.state["id"], "7");
    assert_eq!(volume.state["password"], Json::Null);
    assert_eq!(volume.state["key"], "kept-in-private");
    let config = json!({"name": "data", "seed": "abc"});
    assert!(
        core.plan("t_volume", &volume, &config)
            .await
            .replace
            .is_empty()
    );
}

#[tokio::test]
async fn a_move_that_would_lose_text_or_the_id_is_refused() {
    let core = Core::new().await;
    let drive = json!({"id": "7", "name": "data", "login": [{"password": "hunter2"}]});
    let error = core.drive_to_volume(drive).await.unwrap_err();
    assert!(error.contains("has no place for its login"), "{error}");
    assert!(!error.contains("hunter2"));
    let error = core.drive_to_volume(json!({"name": "data"})).await;
    assert!(error.unwrap_err().contains("no `id`"));
    let error = core.drive_to_volume(json!({"id": "7", "name": []})).await;
    assert!(
        error
            .unwrap_err()
            .contains("Its name doesn't have the type")
    );
}

#[tokio::test]
async fn an_unsupported_move_lists_those_that_are_supported() {
    let core = Core::new().await;
    let object = Object::bare(json!({"id": "7"}));
    for source in [
        (OTHER, "old_tape", 0),
        ("registry.opentofu.org/stranger/old", "old_drive", 0),
        (OTHER, "t_disk", 0),
        (OTHER, "t_volume", 0),
    ] {
        let error = core.moved(source, "t_volume", &object).await.unwrap_err();
        assert!(
            error.contains("only these: t_disk; old_drive of community/old."),
            "{error}"
        );
        assert!(error.contains("`import` block"));
    }
}

#[test]
fn a_move_that_is_declared_wrongly_is_the_authors_mistake() {
    for (from, to, mistake) in [
        ("tape", "reel", "it is not served"),
        ("old/old_drive", "disk", "is not a type to move from"),
        ("", "disk", "is not a type to move from"),
        ("t_platter", "disk", "in two ways"),
    ] {
        let schema = provider().renamed(from, to).into_service().schema();
        assert!(said(&schema.diagnostics).contains(mistake), "{from}");
    }
}
