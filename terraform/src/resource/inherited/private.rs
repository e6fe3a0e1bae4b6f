//! Keeps a Go provider's private state beside ours, for a user who goes back to it.

use serde_json::{Map, Value};

/// What each of our own keys starts with.
const OURS: &str = "crudline";

/// `ours`, with whatever else `before` holds. Go's SDK keeps an object's timeouts there.
pub(crate) fn beside_gos_private_state(before: &[u8], ours: Vec<u8>) -> Vec<u8> {
    let entries = |json| serde_json::from_slice::<Map<_, _>>(json).unwrap_or_default();
    let mut all = entries(before);
    all.retain(|key: &String, _| !key.starts_with(OURS));
    if all.is_empty() {
        return ours;
    }
    all.extend(entries(&ours));
    Value::Object(all).to_string().into_bytes()
}
