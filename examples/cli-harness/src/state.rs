//! The state file.

use std::collections::BTreeMap;
use std::ops::Index;
use std::path::Path;
use std::{fs, io};

use serde_json::Value;

/// Indexing by an address, such as `nimbus_volume.it[0]`, gives that instance's attributes.
#[derive(Debug, Default)]
pub struct State {
    instances: BTreeMap<String, Value>,
}

impl State {
    pub(crate) fn load(path: &Path) -> Self {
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

    /// The addresses of all instances, in order.
    pub fn addresses(&self) -> impl Iterator<Item = &str> {
        self.instances.keys().map(String::as_str)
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
