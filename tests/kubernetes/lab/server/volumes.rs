//! One struct as both spec and state, with an ID from a template and a flag that protects it.

use std::future::ready;
use std::sync::{Arc, Mutex};

use crudline::{Done, Error, Status, resource};
use crudline_kube::{Operator, Schema};
use serde_json::{Value, json};

use crate::lab::{Lab, until};

const VOLUMES: &str = "/apis/disks.example.com/v1/namespaces/default/volumes";

#[derive(Clone, Default, Schema)]
#[schema(id = "{zone}/{number}")]
struct Volume {
    zone: String,
    size: u32,
    #[schema(create_only)]
    image: Option<String>,
    #[schema(never_sent, deletion_protection, default)]
    protected: bool,
    #[schema(result)]
    number: u64,
}

/// The one volume's size, and each write.
#[derive(Clone, Default)]
struct Volumes(Arc<Mutex<(Option<u32>, Vec<&'static str>)>>);

#[resource(consistency = "1ms")]
impl Volumes {
    async fn create(&self, spec: &Volume) -> Result<VolumeId, Error> {
        Ok(spec.id().fill(self.write("create", Some(spec.size))).id())
    }

    async fn read(&self, id: &VolumeId) -> Result<Status<Volume>, Error> {
        let size = self.0.lock().unwrap().0;
        Ok(size.map_or(Status::Gone, |size| Status::Ready(id.fill(shown(size)))))
    }

    async fn update(&self, id: &VolumeId, spec: &Volume) -> Result<Done<Volume>, Error> {
        Ok(Done(id.fill(self.write("update", Some(spec.size)))))
    }

    async fn delete(&self, _: &VolumeId) -> Result<(), Error> {
        self.write("delete", None);
        Ok(())
    }

    fn write(&self, call: &'static str, size: Option<u32>) -> Volume {
        let mut cloud = self.0.lock().unwrap();
        cloud.0 = size;
        cloud.1.push(call);
        shown(size.unwrap_or_default())
    }
}

fn shown(size: u32) -> Volume {
    Volume {
        size,
        number: 7,
        ..Volume::default()
    }
}

#[tokio::test]
#[ignore = "needs kube-apiserver and etcd"]
async fn marked_fields_make_no_call_and_protection_holds_a_delete() {
    let lab = Lab::start().await;
    let volumes = Volumes::default();
    let (cloud, path) = (volumes.0.clone(), format!("{VOLUMES}/data"));
    let operator = Operator::new("disks.example.com", move |()| ready(Ok(volumes.clone())))
        .version("v1")
        .manage("Volume", |volumes| volumes);
    lab.apply_crds(&operator).await;
    let volume = json!({
        "apiVersion": "disks.example.com/v1",
        "kind": "Volume",
        "metadata": { "name": "data" },
        "spec": { "forProvider": { "zone": "eu/1", "size": 1, "image": "debian" } },
    });
    until(async || lab.send("POST", VOLUMES, volume.clone()).await.ok()).await;
    let edit = async |arguments: Value| {
        let patch = json!({ "spec": { "forProvider": arguments } });
        lab.send("PATCH", &path, patch).await
    };
    lab.with_running(operator, async {
        let status = &lab.synced_in(VOLUMES, "data", "Synced").await["status"];
        assert_eq!(status["id"], "eu%2F1/7");
        assert_eq!(
            status["atProvider"],
            json!({ "zone": "eu/1", "size": 1, "number": 7 })
        );
        assert!(
            edit(json!({ "zone": "us" }))
                .await
                .unwrap_err()
                .contains("can't be changed")
        );

        edit(json!({ "image": "alpine", "protected": true }))
            .await
            .unwrap();
        lab.synced_in(VOLUMES, "data", "Synced").await;
        lab.send("DELETE", &path, Value::Null).await.unwrap();
        lab.synced_in(VOLUMES, "data", "Protected").await;
        assert_eq!(cloud.lock().unwrap().1, ["create"]);

        edit(json!({ "protected": false })).await.unwrap();
        until(async || lab.get(VOLUMES, "data").await.is_none().then_some(())).await;
        assert_eq!(cloud.lock().unwrap().1, ["create", "delete"]);
    })
    .await;
}
