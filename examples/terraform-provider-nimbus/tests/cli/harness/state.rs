//! The state file, and its comparison with the cloud.

use std::collections::BTreeMap;
use std::ops::Index;
use std::path::Path;
use std::{fs, io};

use nimbus_sim::{Kind, Object, Phase};
use serde_json::{Value, json};

/// Indexing by an address, such as `nimbus_volume.it[0]`, gives that instance's attributes.
#[derive(Debug, Default)]
pub struct State {
    instances: BTreeMap<String, Value>,
}

impl State {
    pub(super) fn load(path: &Path) -> Self {
        let bytes = match fs::read(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
            other => other.unwrap(),
        };
        if bytes.is_empty() {
            return Self::default();
        }
        let file: Value = serde_json::from_slice(&bytes).unwrap();
        let mut instances = BTreeMap::new();
        for resource in file["resources"].as_array().into_iter().flatten() {
            let text = |key| resource[key].as_str().unwrap();
            let mode = if text("mode") == "data" { "data." } else { "" };
            for instance in resource["instances"].as_array().unwrap() {
                let mut address = format!("{mode}{}.{}", text("type"), text("name"));
                address.extend(instance.get("index_key").map(|key| format!("[{key}]")));
                address.extend(instance.get("deposed").map(|key| format!(" deposed {key}")));
                instances.insert(address, instance.clone());
            }
        }
        Self { instances }
    }

    pub fn is_empty(&self) -> bool {
        self.instances.is_empty()
    }

    #[track_caller]
    pub fn id(&self, address: &str) -> &str {
        self[address]["id"].as_str().expect("an ID")
    }

    #[track_caller]
    pub fn is_tainted(&self, address: &str) -> bool {
        self.instance(address)["status"] == "tainted"
    }

    /// Asserts that these objects, all ready, are the ones in state, with the same values.
    #[track_caller]
    pub(super) fn assert_matches(&self, objects: &[Object]) {
        let managed = self
            .instances
            .keys()
            .filter(|address| address.starts_with("nimbus_"));
        let mut held: Vec<_> = managed.map(|address| (self.id(address), address)).collect();
        held.sort();
        let ids: Vec<_> = held.iter().map(|(id, _)| *id).collect();
        let real: Vec<_> = objects.iter().map(|object| object.id.as_str()).collect();
        assert_eq!(ids, real, "state (left) and the cloud (right) differ");

        for ((_, address), object) in held.into_iter().zip(objects) {
            assert!(!self.is_tainted(address), "{address} is tainted");
            assert_eq!(object.phase, Phase::Ready, "{address}");
            let Object { name, size, .. } = object;
            let expected = match object.kind {
                Kind::Cluster => json!({
                    "name": name, "size": size, "state": "RUNNING", "group": object.group,
                    "password": object.password, "ca_cert": object.ca_cert,
                }),
                Kind::Volume => json!({ "name": name, "size": size, "state": "available" }),
                // An imported token has no secret.
                Kind::Token if self[address]["secret"].is_null() => json!({ "description": name }),
                Kind::Token => json!({ "description": name, "secret": object.secret }),
            };
            for (attribute, value) in expected.as_object().unwrap() {
                assert_eq!(&self[address][attribute], value, "{address}.{attribute}");
            }
        }
    }

    #[track_caller]
    fn instance(&self, address: &str) -> &Value {
        match self.instances.get(address) {
            Some(instance) => instance,
            None => panic!("{address} is not in state: {:?}", self.instances.keys()),
        }
    }
}

impl Index<&str> for State {
    type Output = Value;

    #[track_caller]
    fn index(&self, address: &str) -> &Value {
        &self.instance(address)["attributes"]
    }
}
