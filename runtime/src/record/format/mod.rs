//! The serialized form of records. Whatever a release wrote, every later release must read.
//!
//! A version only adds fields, at the end, and they default to what an older record means. A format
//! that people read, such as JSON, leaves out the progress's fields that have their default.

mod version;

use serde::ser::SerializeStruct;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use self::version::{Version, Versioned};
use super::{Change, Creation, Moment, Progress, Record, Running, Stored};
use crate::{Condition, RequestKey};

#[derive(Serialize, Deserialize)]
#[serde(rename = "Record")]
struct StoredRecord<Id, State, C, P> {
    version: Version,
    id: Option<Id>,
    state: Option<StoredState<State>>,
    condition: Option<C>,
    progress: P,
    #[serde(default = "none")]
    tentative_id: Option<Id>,
    #[serde(default = "none")]
    state_before: Option<StoredState<State>>,
}

/// Unlike `Default::default`, it doesn't make serde ask for `Id: Default`.
fn none<T>() -> Option<T> {
    None
}

impl<Id, State, C, P> Versioned for StoredRecord<Id, State, C, P> {
    const NAME: &'static str = "Record";
    const FIELDS: &'static [&'static str] = &[
        "version",
        "id",
        "state",
        "condition",
        "progress",
        "tentative_id",
        "state_before",
    ];
    const FIELDS_IN_OLDER_VERSIONS: &[usize] = &[5, 6];
}

/// Keeps a state that serializes as null, such as `()`, apart from no state.
#[derive(Serialize, Deserialize)]
struct StoredState<State> {
    value: State,
}

/// Declares the stored form of a [`Progress`], from one list of its optional fields.
macro_rules! stored_progress {
    ($($field:ident: $type:ty,)*) => {
        #[derive(Deserialize)]
        #[serde(rename = "Progress")]
        struct StoredProgress {
            version: Version,
            key: RequestKey,
            $(#[serde(default)] $field: $type,)*
        }

        impl Versioned for StoredProgress {
            const NAME: &'static str = "Progress";
            const FIELDS: &'static [&'static str] = &["version", "key", $(stringify!($field)),*];
            const FIELDS_IN_OLDER_VERSIONS: &[usize] = &[8, 19];
        }

        impl Serialize for StoredProgress {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                // Other formats may have no field names, and so can't leave one out.
                let has_all = !serializer.is_human_readable();
                $(let $field = has_all || self.$field != <$type>::default();)*
                let length = 2 $(+ usize::from($field))*;
                let mut fields = serializer.serialize_struct(Self::NAME, length)?;
                fields.serialize_field("version", &self.version)?;
                fields.serialize_field("key", &self.key)?;
                $(match $field {
                    true => fields.serialize_field(stringify!($field), &self.$field)?,
                    false => fields.skip_field(stringify!($field))?,
                })*
                fields.end()
            }
        }
    };
}

stored_progress! {
    created_unix_ms: Option<Moment>,
    appeared_unix_ms: Option<Moment>,
    sighted: bool,
    creating: bool,
    change: Option<Change>,
    operation: Option<Box<Running>>,
    creation: Option<Creation>,
    resent: bool,
    provable: bool,
    began_unix_ms: Option<Moment>,
    quiet_until_unix_ms: Option<Moment>,
    written_unix_ms: Option<Moment>,
    revision: Option<Box<str>>,
    uid: Option<Box<str>>,
    lock: Option<Box<str>>,
    changed_unix_ms: Option<Moment>,
    state_may_lag: bool,
    call_again: bool,
    reply_lost: bool,
    place: Option<Box<str>>,
    unique_name: Option<Box<str>>,
}

impl StoredProgress {
    /// Version 1 says only that a create is unfinished, and not how far it has got.
    fn creation(&self) -> Option<Creation> {
        let implied = match (self.created_unix_ms, self.sighted) {
            (Some(_), _) => Creation::Accepted,
            // Seen, but never created: it was adopted.
            (None, true) => Creation::Configured,
            (None, false) => Creation::SENT_AT_SOME_TIME,
        };
        self.creating.then(|| self.creation.unwrap_or(implied))
    }
}

impl<Id: Serialize, State: Serialize> Serialize for Record<Id, State> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        StoredRecord {
            version: Version::CURRENT,
            id: self.id.as_ref(),
            state: self.state.as_ref().map(|value| StoredState { value }),
            condition: self.condition.as_ref(),
            progress: &self.progress,
            tentative_id: self.tentative_id.as_ref(),
            state_before: self
                .state_before
                .as_ref()
                .map(|value| StoredState { value }),
        }
        .serialize(serializer)
    }
}

impl<'de, Id: Deserialize<'de>, State: Deserialize<'de>> Deserialize<'de> for Record<Id, State> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let stored: StoredRecord<Id, State, Condition, Progress> = version::open(deserializer)?;
        Ok(Self {
            id: stored.id,
            state: stored.state.map(|state| state.value),
            condition: stored.condition,
            progress: stored.progress,
            tentative_id: stored.tentative_id,
            state_before: stored.state_before.map(|state| state.value),
            stored: Stored::Current,
        })
    }
}

impl Serialize for Progress {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        StoredProgress {
            version: Version::CURRENT,
            key: self.key,
            created_unix_ms: self.created,
            appeared_unix_ms: self.appeared,
            sighted: self.sighted,
            creating: self.is_creating(),
            change: self.change,
            operation: self.running.clone(),
            creation: self.creation,
            resent: self.resent,
            provable: self.provable,
            began_unix_ms: self.began,
            quiet_until_unix_ms: self.quiet_until,
            written_unix_ms: self.written,
            revision: self.revision.clone(),
            uid: self.uid.clone(),
            lock: self.lock.clone(),
            changed_unix_ms: self.changed,
            state_may_lag: self.state_may_lag,
            call_again: self.call_again,
            reply_lost: self.is_reply_lost,
            place: self.place.clone(),
            unique_name: self.unique_name.clone(),
        }
        .serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Progress {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let stored: StoredProgress = version::open(deserializer)?;
        Ok(Self {
            creation: stored.creation(),
            key: stored.key,
            created: stored.created_unix_ms,
            appeared: stored.appeared_unix_ms,
            sighted: stored.sighted,
            resent: stored.resent,
            change: stored.change,
            provable: stored.provable,
            running: stored.operation,
            began: stored.began_unix_ms,
            quiet_until: stored.quiet_until_unix_ms,
            written: stored.written_unix_ms,
            revision: stored.revision,
            uid: stored.uid,
            lock: stored.lock,
            changed: stored.changed_unix_ms,
            state_may_lag: stored.state_may_lag,
            call_again: stored.call_again,
            is_reply_lost: stored.reply_lost,
            place: stored.place,
            unique_name: stored.unique_name,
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
