//! The serialized form of records. Whatever a release wrote, every later release must read.

use std::time::{Duration, UNIX_EPOCH};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::moment::WallTime;
use super::{Change, Moment, Progress, Record, Running};
use crate::{Condition, RequestKey};

/// Written first, so that a newer format is refused before its fields are misread.
struct Version;

impl Version {
    const CURRENT: u32 = 1;
}

impl Serialize for Version {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_u32(Self::CURRENT)
    }
}

impl<'de> Deserialize<'de> for Version {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match u32::deserialize(deserializer)? {
            Self::CURRENT => Ok(Self),
            other => Err(de::Error::custom(format_args!(
                "this record has format version {other}, and this release of crudline reads only \
                 version {}; open it with a newer release",
                Self::CURRENT
            ))),
        }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "Record")]
struct StoredRecord<Id, State, C, P> {
    version: Version,
    id: Option<Id>,
    state: Option<StoredState<State>>,
    condition: Option<C>,
    progress: P,
}

/// Keeps a state that serializes as null, such as `()`, apart from no state.
#[derive(Serialize, Deserialize)]
struct StoredState<State> {
    value: State,
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "Progress")]
struct StoredProgress {
    version: Version,
    key: RequestKey,
    created_unix_ms: Option<WallTime>,
    appeared_unix_ms: Option<WallTime>,
    sighted: bool,
    creating: bool,
    change: Option<Change>,
    operation: Option<Box<Running>>,
}

impl<Id: Serialize, State: Serialize> Serialize for Record<Id, State> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        StoredRecord {
            version: Version,
            id: self.id.as_ref(),
            state: self.state.as_ref().map(|value| StoredState { value }),
            condition: self.condition.as_ref(),
            progress: &self.progress,
        }
        .serialize(serializer)
    }
}

impl<'de, Id: Deserialize<'de>, State: Deserialize<'de>> Deserialize<'de> for Record<Id, State> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let stored = StoredRecord::<Id, State, Condition, Progress>::deserialize(deserializer)?;
        Ok(Self {
            id: stored.id,
            state: stored.state.map(|state| state.value),
            condition: stored.condition,
            progress: stored.progress,
        })
    }
}

impl Serialize for Progress {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        StoredProgress {
            version: Version,
            key: self.key,
            created_unix_ms: self.created,
            appeared_unix_ms: self.appeared.map(|moment| moment.wall),
            sighted: self.sighted,
            creating: self.creating,
            change: self.change,
            operation: self.running.clone(),
        }
        .serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Progress {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let stored = StoredProgress::deserialize(deserializer)?;
        Ok(Self {
            key: stored.key,
            created: stored.created_unix_ms,
            appeared: stored.appeared_unix_ms.map(|wall| Moment {
                wall,
                monotonic: None,
            }),
            sighted: stored.sighted,
            creating: stored.creating,
            change: stored.change,
            running: stored.operation,
        })
    }
}

impl Serialize for RequestKey {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for RequestKey {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?
            .parse()
            .map_err(de::Error::custom)
    }
}

impl Serialize for WallTime {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_u64(self.unix_ms())
    }
}

impl<'de> Deserialize<'de> for WallTime {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let time = UNIX_EPOCH.checked_add(Duration::from_millis(u64::deserialize(deserializer)?));
        time.map(Self)
            .ok_or_else(|| de::Error::custom("a time in this record is out of range"))
    }
}
