//! What the journal knows of one create.

use std::collections::BTreeSet;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use crudline::host::Parts;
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
    /// The word of the process that began the create, or last picked it up.
    pub owner: String,
    pub began_unix_ms: u64,
    pub resource: String,
    /// What the user calls the object.
    pub name: Option<String>,
    pub workspace: String,
    /// For the three [fingerprints](super::Fingerprint::salted) that follow.
    pub salt: String,
    pub endpoint: String,
    pub credentials: Option<String>,
    pub config: String,
}

/// What leads to a create's object.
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
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Stage {
    /// Core has never been given the ID.
    Open,
    /// Core was given the ID, by the create or by an import, and may have written it to state.
    Answered,
    /// The same, but a plan has begun since without showing it in state, so it is worth reporting.
    Unwritten,
    /// Another object was made in its place. It is only reported.
    Abandoned,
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
        }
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
        parts.into_record()
    }

    /// As if the create's reply had never come, so that a read must search by its key.
    pub fn unanswered(&self) -> Self {
        Self {
            id: None,
            progress: None,
            ..self.clone()
        }
    }

    /// With the ID of the object that a read has found, and that read's progress if it is to be kept.
    pub fn identified(&self, id: &str, progress: Option<&Progress>) -> Self {
        Self {
            id: Some(id.to_owned()),
            tentative_id: None,
            progress: progress.or(self.progress.as_ref()).cloned(),
            ..self.clone()
        }
    }
}

impl Entry {
    pub fn is_recent(&self) -> bool {
        let (began, now) = (Duration::from_millis(self.began_unix_ms), since_1970());
        began <= now + CLOCK_SLACK && now <= began + RECENT
    }
}

pub(super) fn since_1970() -> Duration {
    let now = SystemTime::now();
    now.duration_since(UNIX_EPOCH).unwrap_or_default()
}
