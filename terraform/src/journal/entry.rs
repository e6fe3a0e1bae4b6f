//! What the journal knows of one create or rename.

use std::collections::BTreeSet;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use crudline::host::{Parts, RecordExt};
use crudline::{Progress, Record, RequestKey};
use serde::{Deserialize, Serialize};

use crate::schema::Type;
use crate::secrets;
use crate::value::Value;

/// After this long, anything may have been done with an object.
const RECENT: Duration = Duration::from_secs(24 * 60 * 60);
/// How far the clock may have been set back.
const CLOCK_SLACK: Duration = Duration::from_secs(5 * 60);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Entry {
    pub trace: Trace,
    pub stage: Stage,
    /// The random name ("word") of the process that began the create, or last picked it up.
    pub owner: String,
    pub began_unix_ms: u64,
    pub resource: String,
    /// Only a rename has this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rename: Option<Rename>,
    pub workspace: String,
    /// For the three [fingerprints](super::Fingerprint::salted) that follow.
    pub salt: String,
    pub endpoint: String,
    pub credentials: Option<String>,
    pub config: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Rename {
    /// The object as state had it beforehand.
    pub from: Holding,
    /// When a run last followed it from there.
    pub followed_unix_ms: Option<u64>,
}

/// An object in state.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Holding {
    pub resource: String,
    /// Absent while its create's operation has yet to give one.
    pub id: Option<String>,
    /// The key of the create that made it, unless it was imported.
    pub key: Option<RequestKey>,
    pub uid: Option<String>,
}

impl Holding {
    /// Whether the two can be one object, whatever their IDs.
    pub fn may_be(&self, other: &Self) -> bool {
        (&self.resource, self.key) == (&other.resource, other.key)
            && !differ(self.uid.as_deref(), other.uid.as_deref())
    }
}

/// Whether two uids are known, and belong to different objects.
pub(super) fn differ(uid: Option<&str>, other: Option<&str>) -> bool {
    uid.zip(other).is_some_and(|(uid, other)| uid != other)
}

/// What leads to an entry's object.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Trace {
    pub key: RequestKey,
    pub id: Option<String>,
    /// The ID that the spec chooses, until the create is known to have made an object.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tentative_id: Option<String>,
    /// Format 1 had none until the ID was known.
    pub progress: Option<Progress>,
    /// The names of the sensitive attributes that the API has shown values for.
    pub secrets: BTreeSet<String>,
    /// The run that sent the create saw it finish, so `secrets` is complete.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_all_secrets: bool,
    /// `progress` stops short of the create's last read, which may be the first to show the uid.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) last_uid: Option<String>,
    /// The uid of what a read has found under the create's name. It may be a stranger's, so it
    /// proves nothing, but it tells that object from one that state has under the same ID.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) uid_at_name: Option<String>,
    /// `progress` as it was before the create's reply. It says from when a search can be believed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub before_reply: Option<Progress>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Stage {
    /// Core has never been given the ID.
    Open,
    /// Core was given the ID, by the create or by an import, and may have written it to state.
    Answered,
    /// The same, and core then shut the provider down in order. State almost always has the object,
    /// so it is never reported. But core may have been killed before it wrote that state.
    Delivered,
    /// Answered, but a plan has begun since without showing it in state, so it is worth reporting.
    Unwritten,
    /// Another object was made in its place. It is only reported.
    Abandoned,
    /// State has its object, and also an older one with the same ID.
    Shared,
}

impl Stage {
    /// Whether the create is over, and nobody need hear of it.
    pub fn is_silent(self) -> bool {
        matches!(self, Self::Delivered | Self::Shared)
    }
}

impl Trace {
    /// `ty` is the resource's schema. Of the state, only the names of its secrets are kept.
    pub(super) fn of(record: &Record<String, Value>, ty: &Type) -> Self {
        let Parts {
            key,
            id,
            tentative_id,
            state,
            // Only creates are recorded here.
            state_before: _,
            progress,
        } = Parts::of(record);
        Self {
            key,
            id,
            tentative_id,
            progress,
            secrets: secrets::issued(ty, &state.unwrap_or_default()),
            has_all_secrets: false,
            last_uid: None,
            uid_at_name: None,
            before_reply: None,
        }
    }

    /// Takes a later trace of the same work, and keeps what only this one knows.
    pub(super) fn learn(&mut self, mut later: Self) {
        later.secrets.append(&mut self.secrets);
        later.has_all_secrets = self.has_all_secrets;
        later.last_uid = self.last_uid.take();
        let in_doubt = self.progress.take().filter(Progress::is_in_doubt);
        later.before_reply = in_doubt.or(self.before_reply.take());
        *self = later;
    }

    pub fn uid(&self) -> Option<&str> {
        let in_progress = self.progress.as_ref().and_then(Progress::uid);
        in_progress.or(self.last_uid.as_deref())
    }

    pub fn record(&self) -> Record<String, Value> {
        let parts = Parts {
            key: self.key,
            id: self.id.clone(),
            tentative_id: self.tentative_id.clone(),
            state: None,
            state_before: None,
            progress: self.progress.clone(),
        };
        parts.into_record().with_uid(self.uid())
    }

    /// As if the create's reply had never come, so that a read must search by its key.
    pub fn unanswered(&self) -> Self {
        Self {
            id: None,
            progress: self.before_reply.clone(),
            ..self.clone()
        }
    }

    /// With the ID of the object that a read has found. That read's progress is kept only if the
    /// object is proved to be the create's.
    pub fn identified(&self, id: &str, progress: &Progress, is_ours: bool) -> Self {
        let uid_at_name = progress.uid().filter(|_| !is_ours).map(str::to_owned);
        let progress = Some(progress).filter(|_| is_ours);
        Self {
            id: Some(id.to_owned()),
            tentative_id: None,
            uid_at_name,
            progress: progress.or(self.progress.as_ref()).cloned(),
            ..self.clone()
        }
    }
}

impl Entry {
    /// Every ID that its object has, has had or may have.
    pub fn ids(&self) -> impl Iterator<Item = &String> {
        let others = (self.rename.iter()).flat_map(|it| [&it.from.id, &self.trace.tentative_id]);
        others.chain([&self.trace.id]).flatten()
    }
}

pub(super) fn is_recent(unix_ms: u64) -> bool {
    let (then, now) = (Duration::from_millis(unix_ms), since_1970());
    then <= now + CLOCK_SLACK && now <= then + RECENT
}

pub(super) fn now_unix_ms() -> u64 {
    since_1970().as_millis() as u64
}

fn since_1970() -> Duration {
    let now = SystemTime::now();
    now.duration_since(UNIX_EPOCH).unwrap_or_default()
}
