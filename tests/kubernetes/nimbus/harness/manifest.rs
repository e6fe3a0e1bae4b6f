//! What a user would write in a YAML file.

use serde_json::{Value, json};

#[derive(Clone, Debug)]
pub struct Manifest(pub Value);

pub fn cluster(name: &str) -> Manifest {
    let password = json!({ "name": "db", "key": "value" });
    let arguments = json!({ "name": name, "size": 3, "passwordSecretRef": password });
    custom("Cluster", name, json!({ "forProvider": arguments }))
}

pub fn volume(name: &str) -> Manifest {
    let arguments = json!({ "name": name, "size": 3 });
    custom("Volume", name, json!({ "forProvider": arguments }))
}

pub fn token(name: &str) -> Manifest {
    let arguments = json!({ "description": name });
    custom("Token", name, json!({ "forProvider": arguments }))
}

pub fn provider_config(name: &str, endpoint: &str) -> Manifest {
    let token = json!({ "name": "cloud", "key": "value" });
    let spec = json!({ "endpoint": endpoint, "tokenSecretRef": token });
    custom("ProviderConfig", name, spec)
}

pub fn secret(name: &str, value: &str) -> Manifest {
    Manifest(json!({
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": { "name": name },
        "stringData": { "value": value },
    }))
}

fn custom(kind: &str, name: &str, spec: Value) -> Manifest {
    Manifest(json!({
        "apiVersion": "nimbus.example.com/v1alpha1",
        "kind": kind,
        "metadata": { "name": name },
        "spec": spec,
    }))
}

impl Manifest {
    /// Sets a field of the spec, such as `timeouts.create`.
    pub fn with(mut self, field: &str, value: impl Into<Value>) -> Self {
        let place = (field.split('.')).fold(&mut self.0["spec"], |outer, name| &mut outer[name]);
        *place = value.into();
        self
    }

    pub fn named(mut self, name: &str) -> Self {
        self.0["metadata"]["name"] = name.into();
        self
    }
}
