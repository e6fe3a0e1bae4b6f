//! What the journal knows of one create, and its stored form.

use std::collections::BTreeSet;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use crudline::{Op, Progress, RequestKey};
use serde::{Deserialize, Serialize};

use super::Fingerprint;

pub(super) const VERSION: u32 = 1;

/// APIs commonly forget an idempotency key after a day, and then a resend makes a second object.
pub(super) const RECENT: Duration = Duration::from_secs(24 * 60 * 60);
/// How long an entry is kept that there is no reason to report.
pub(super) const RETENTION: Duration = Duration::from_secs(7 * 24 * 60 * 60);
/// How far the clock may have been set back.
const CLOCK_SLACK: Duration = Duration::from_secs(5 * 60);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Entry {
    pub version: u32,
    pub key: RequestKey,
    /// The process that began the create, or last picked it up.
    pub owner: RequestKey,
    pub began: UnixMillis,
    pub resource: String,
    pub workspace: String,
    pub salt: String,
    pub endpoint: String,
    /// See [`Endpoint::credentials`](super::Endpoint::credentials).
    pub credentials: Option<String>,
    /// The last [run](super::scope::Scope::run) in which a provider had those credentials.
    pub credentials_used_by: Option<u32>,
    pub config: String,
    /// Whether the key leads to the object, by `find` or by a resend.
    pub traceable: bool,
    pub stage: Stage,
    pub object: Option<Object>,
    /// Objects that a state holds and that the key might lead to.
    pub held: BTreeSet<String>,
    /// The same for objects that were read for an import, which may or may not have been stored.
    pub imported: BTreeSet<String>,
    /// The user has imported an object for this very configuration, so needs no more telling.
    pub answered: bool,
    /// When a plan last promised to deal with the entry, which its apply then needn't report.
    pub expected: Option<UnixMillis>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Stage {
    /// No result has reached core. Only such an entry can be adopted.
    Open,
    /// The ID went to core at this time, and no state has been seen to hold it yet.
    Returned(UnixMillis),
    /// The ID went to core, yet core later asked for the same create again.
    Unwritten,
    /// The object is no use without a secret that died with its process.
    SecretLost,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Object {
    pub id: String,
    /// A damaged ID could be another object's.
    checksum: String,
    pub progress: Progress,
    /// The names of the sensitive attributes that the create's reply had values for.
    pub secrets: BTreeSet<String>,
}

impl Object {
    pub fn new(id: String, progress: Progress, secrets: BTreeSet<String>) -> Self {
        Self {
            checksum: Fingerprint::of(&id.as_str().into()).salted(&progress.key().to_string()),
            id,
            progress,
            secrets,
        }
    }

    fn is_intact(&self, key: RequestKey) -> bool {
        *self == Self::new(self.id.clone(), self.progress.clone(), self.secrets.clone())
            && self.progress.key() == key
            && self.progress.unfinished() == Some(Op::Create)
    }
}

#[derive(Debug, PartialEq)]
pub(super) enum Unreadable {
    Newer,
    Damaged,
}

impl Entry {
    pub fn decode(key: RequestKey, bytes: &[u8]) -> Result<Self, Unreadable> {
        #[derive(Deserialize)]
        struct Header {
            version: u32,
        }
        if serde_json::from_slice(bytes).is_ok_and(|header: Header| header.version > VERSION) {
            return Err(Unreadable::Newer);
        }
        let intact = |entry: &Self| {
            entry.key == key && entry.object.iter().all(|object| object.is_intact(key))
        };
        let entry = serde_json::from_slice(bytes).ok();
        entry.filter(intact).ok_or(Unreadable::Damaged)
    }

    pub fn id(&self) -> Option<&str> {
        self.object.as_ref().map(|object| object.id.as_str())
    }

    pub fn is_returned(&self) -> bool {
        matches!(self.stage, Stage::Returned(_))
    }

    pub fn is_recent(&self) -> bool {
        let now = UnixMillis::now();
        self.began <= now.plus(CLOCK_SLACK) && now <= self.began.plus(RECENT)
    }

    /// Whether it can be dropped. An entry that is being reported is kept until the user acts.
    pub fn is_spent(&self) -> bool {
        let quiet_since = match self.stage {
            Stage::Returned(at) => Some(at),
            _ => self.answered.then_some(self.began),
        };
        quiet_since.is_some_and(|at| at.plus(RETENTION) < UnixMillis::now())
    }

    /// Whether the key, if it is all that is known, might lead to this object.
    pub fn may_be(&self, id: &str) -> bool {
        self.id().is_none_or(|own| own == id)
    }

    pub fn is_held(&self) -> bool {
        self.id().is_some_and(|id| self.held.contains(id))
    }

    pub fn is_imported(&self) -> bool {
        self.id().is_some_and(|id| self.imported.contains(id))
    }

    /// Whether a matching create may pick this one up, once its owner is dead.
    pub fn is_adoptable(&self) -> bool {
        self.stage == Stage::Open
            && self.is_recent()
            && (self.object.is_some() || self.traceable)
            && !self.is_held()
            && !self.is_imported()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, PartialOrd, Serialize, Deserialize)]
pub(super) struct UnixMillis(pub u64);

impl UnixMillis {
    pub fn now() -> Self {
        Self(0).plus(
            SystemTime::now()
                .duration_since(UNIX_EPOCH)
                .unwrap_or_default(),
        )
    }

    pub fn plus(self, time: Duration) -> Self {
        let millis = u64::try_from(time.as_millis()).unwrap_or(u64::MAX);
        Self(self.0.saturating_add(millis))
    }
}
