//! Compares state with the cloud.

use crudline_test::acceptance::State;
use nimbus_sim::{Kind, Object, Phase};
use serde_json::json;

/// Asserts that these objects, all ready, are the ones in state, with the same values.
#[track_caller]
pub fn assert_matches(state: &State, objects: &[Object]) {
    let managed = state
        .addresses()
        .filter(|address| address.starts_with("nimbus_"));
    let mut held: Vec<_> = managed
        .map(|address| (state.id(address), address))
        .collect();
    held.sort();
    let ids: Vec<_> = held.iter().map(|(id, _)| *id).collect();
    let real: Vec<_> = objects.iter().map(|object| object.id.as_str()).collect();
    assert_eq!(ids, real, "state (left) and the cloud (right) differ");

    for ((_, address), object) in held.into_iter().zip(objects) {
        assert!(!state.is_tainted(address), "{address} is tainted");
        assert_eq!(object.phase, Phase::Ready, "{address}");
        let Object { name, size, .. } = object;
        let expected = match object.kind {
            Kind::Cluster => json!({
                "name": name, "size": size, "state": "RUNNING", "group": object.group,
                "password": object.password, "ca_cert": object.ca_cert,
            }),
            Kind::Volume => json!({ "name": name, "size": size, "state": "available" }),
            // An imported token has no secret.
            Kind::Token if state[address]["secret"].is_null() => json!({ "description": name }),
            Kind::Token => json!({ "description": name, "secret": object.secret }),
        };
        for (attribute, value) in expected.as_object().unwrap() {
            assert_eq!(&state[address][attribute], value, "{address}.{attribute}");
        }
    }
}
