//! What an object's writes have shown, and how it was before an unfinished update, kept in
//! Terraform's private state.
//!
//! Unlike an attribute, private state shows in no plan or output, and it may change in an update
//! whose plan didn't say so.

use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use base64::prelude::{BASE64_STANDARD, Engine};
use crudline::Op;
use serde::{Deserialize, Serialize};

use super::outcome::Observed;
use super::{Instance, Live, ResourceType};
use crate::schema::Attribute;
use crate::schema::agreement::{Memory, Write};
use crate::value::{Attributes, Value, msgpack};

const VERSION: u32 = 2;
/// What version 1 starts with. The rest is MessagePack.
const VERSION_1: &[u8] = b"crudline 1\n";

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct PrivateState {
    version: u32,
    /// When the last write succeeded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    written_unix_ms: Option<u64>,
    #[serde(rename = "arguments")]
    pub memory: Memory,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) before_update: Option<Snapshot>,
    /// The arguments that an unfinished update was changing. Without this, it may have been any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) changed_by_update: Option<BTreeSet<String>>,
}

/// A state, which a later release of the provider may have to upgrade.
#[derive(Serialize, Deserialize)]
pub(super) struct Snapshot {
    schema: u32,
    /// MessagePack in base64, which keeps every digit of a number.
    state: String,
}

/// Go's SDK refuses private state that isn't a JSON object, and its framework one whose values
/// aren't JSON in base64. So this form lets a user go back to a Go provider.
#[derive(Serialize, Deserialize)]
struct Envelope {
    crudline: String,
}

/// Private state as some release of crudline wrote it.
pub(super) enum Stored {
    Current(PrivateState),
    /// The last write's arguments, and the same as the API showed them, in this schema version.
    Version1(u32, [Attributes; 2]),
}

impl Stored {
    /// `None` if it is empty, damaged, newer or another provider's.
    pub fn decode(private: &[u8]) -> Option<Self> {
        let Some(packed) = private.strip_prefix(VERSION_1) else {
            let envelope: Envelope = serde_json::from_slice(private).ok()?;
            let json = BASE64_STANDARD.decode(envelope.crudline).ok()?;
            let stored: PrivateState = serde_json::from_slice(&json).ok()?;
            return (stored.version == VERSION).then_some(Self::Current(stored));
        };
        let stored = msgpack::decode(packed).ok()?;
        let attributes = |name| match stored.get(name) {
            Value::Map(attributes) => Some(attributes.clone()),
            _ => None,
        };
        let written = attributes("written")?;
        let shown = attributes("shown").unwrap_or_else(|| written.clone());
        let version = u32::from_value(stored.get("schema")).ok()?;
        Some(Self::Version1(version, [written, shown]))
    }
}

impl PrivateState {
    pub fn encode(mut self) -> Vec<u8> {
        if self.memory.is_empty() && self.before_update.is_none() {
            return Vec::new();
        }
        self.version = VERSION;
        let json = serde_json::to_vec(&self).expect("JSON can spell every key of a memory");
        let crudline = BASE64_STANDARD.encode(json);
        serde_json::to_vec(&Envelope { crudline }).expect("an envelope is only text")
    }

    /// How much longer reads may show the object as it was before its last write.
    pub fn lag_left(&self, consistency: Duration) -> Duration {
        let Some(written) = self.written_unix_ms else {
            return Duration::ZERO;
        };
        let age = Duration::from_millis(unix_ms().saturating_sub(written));
        consistency.saturating_sub(age)
    }

    pub fn note_write(&mut self) {
        self.written_unix_ms = Some(unix_ms());
    }
}

fn unix_ms() -> u64 {
    let since = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    since.as_millis().try_into().unwrap_or(u64::MAX)
}

impl ResourceType {
    /// Whatever can't be read is forgotten. The next refresh then takes state for what was written.
    pub fn recall(&self, private: &[u8]) -> PrivateState {
        let recalled = match Stored::decode(private) {
            Some(Stored::Current(private)) => Some(private),
            Some(Stored::Version1(version, values)) => self.migrate(values, |it| {
                self.run_hooks(version, it).ok().map(Value::Map)
            }),
            None => None,
        };
        recalled.unwrap_or_default()
    }

    /// Converts version 1, which kept the written values and the API's, by learning from them as
    /// from a create. Version 1 accepted any text as another spelling. Text that is no known
    /// spelling now shows as drift.
    pub(super) fn migrate(
        &self,
        values: [Attributes; 2],
        upgrade: impl Fn(Attributes) -> Option<Value>,
    ) -> Option<PrivateState> {
        let [written, shown] = values.map(|it| self.ty.conform_reported(upgrade(it)?).ok());
        let write = Write::create(&self.ty, &written?);
        Some(PrivateState {
            memory: write.succeeded(&shown?),
            ..PrivateState::default()
        })
    }
}

impl<'a> Live<'a> {
    /// For a call about the object with this private state.
    pub fn instance(self, private: &[u8]) -> Instance<'a> {
        Instance {
            private: Mutex::new(self.schema.recall(private)),
            live: self,
        }
    }
}

impl Instance<'_> {
    pub(super) fn private(&self) -> MutexGuard<'_, PrivateState> {
        self.private.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn memory(&self) -> Memory {
        self.private().memory.clone()
    }

    /// What `cx.state_before` gave an earlier run's update, if that is unfinished.
    pub(super) fn state_before_update(&self) -> Option<Value> {
        let private = self.private();
        let Snapshot { schema, state } = private.before_update.as_ref()?;
        match msgpack::decode(&BASE64_STANDARD.decode(state).ok()?).ok()? {
            Value::Map(state) => self.schema.run_hooks(*schema, state).ok().map(Value::Map),
            _ => None,
        }
    }

    /// A refresh too may be the first to see the object move on, as a machine that stops does.
    pub(super) fn note_state_before_update(&self, object: &Observed) {
        let snapshot = |state| Snapshot {
            schema: self.schema.version,
            state: BASE64_STANDARD.encode(msgpack::encode(state)),
        };
        let mut private = self.private();
        let earliest = private.before_update.take();
        if object.progress.unfinished() == Some(Op::Update) {
            private.before_update = earliest.or_else(|| object.state_before.as_ref().map(snapshot));
        }
    }

    /// The private state to go with the call's reply.
    pub fn into_private_state(self) -> Vec<u8> {
        std::mem::take(&mut *self.private()).encode()
    }
}
