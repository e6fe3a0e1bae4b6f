//! A [`Progress`] in few bytes, since state has one for every object.
//!
//! The fields that nearly every object has are a list, without their names. An object with any
//! others follows them. Formats 1 and 2 of the metadata have only that object.

use crudline::Progress;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};
use serde_json::{Map, Value as Json};

/// Part of the metadata's format.
const USUAL: [&str; 7] = [
    "version",
    "key",
    "place",
    "sighted",
    "created_unix_ms",
    "appeared_unix_ms",
    "written_unix_ms",
];

pub(super) fn serialize<S: Serializer>(
    progress: &Option<Progress>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    let Json::Object(mut fields) = serde_json::to_value(progress).map_err(ser::Error::custom)?
    else {
        return serializer.serialize_none();
    };
    let mut packed = Vec::from(USUAL.map(|name| fields.remove(name).unwrap_or_default()));
    packed.extend((!fields.is_empty()).then_some(Json::Object(fields)));
    packed.serialize(serializer)
}

pub(super) fn deserialize<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<Progress>, D::Error> {
    let fields = match Json::deserialize(deserializer)? {
        Json::Array(packed) => {
            let (usual, others) = match packed.split_at_checked(USUAL.len()) {
                Some((usual, [])) => (usual, Map::new()),
                Some((usual, [Json::Object(others)])) => (usual, others.clone()),
                _ => {
                    return Err(de::Error::custom(
                        "its progress has the wrong number of parts",
                    ));
                }
            };
            let usual = USUAL
                .map(str::to_owned)
                .into_iter()
                .zip(usual.iter().cloned());
            Json::Object(
                usual
                    .filter(|(_, value)| !value.is_null())
                    .chain(others)
                    .collect(),
            )
        }
        fields => fields,
    };
    serde_json::from_value(fields).map_err(de::Error::custom)
}
