//! The things that live in the cloud.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// The three kinds of object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// Made with an idempotency key, by a long-running operation.
    Cluster,
    /// Made with no idempotency, but searchable by label.
    Volume,
    /// Made with neither, and holding a secret that is shown once.
    Token,
}

impl Kind {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Cluster => "cluster",
            Self::Volume => "volume",
            Self::Token => "token",
        }
    }
}

/// Where an object is in its life. Clusters and volumes each have their own words for these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    /// `CREATING`, `creating`
    Creating,
    /// `RUNNING`, `available`
    Ready,
    /// `UPDATING`, `resizing`
    Updating,
    /// `FAILED`, `error`
    Failed,
    /// `DELETING`, `deleting`
    Deleting,
    /// A cluster's `DELETED` tombstone. Other objects just vanish.
    Deleted,
}

/// An object as it really is, with what the API hides. Fields of other kinds are left empty.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Object {
    /// Its ID, such as `cluster-1`.
    pub id: String,
    /// Its kind.
    pub kind: Kind,
    /// Where it is in its life.
    pub phase: Phase,
    /// Why it failed.
    pub reason: Option<String>,
    /// A cluster's or volume's name, or a token's description.
    pub name: String,
    /// A cluster's or volume's size.
    pub size: i64,
    /// A cluster's group.
    pub group: Option<String>,
    /// A cluster's password.
    pub password: Option<String>,
    /// A cluster's certificate.
    pub ca_cert: Option<String>,
    /// A volume's labels.
    pub labels: BTreeMap<String, String>,
    /// A token's secret.
    pub secret: Option<String>,
}

impl Object {
    pub(crate) fn new(kind: Kind, serial: u64, name: String, size: i64) -> Self {
        let id = format!("{}-{serial}", kind.name());
        Self {
            ca_cert: (kind == Kind::Cluster).then(|| format!("certificate of {id}")),
            secret: (kind == Kind::Token).then(|| format!("nimbus-secret-{serial:08}")),
            id,
            kind,
            phase: Phase::Ready,
            reason: None,
            name,
            size,
            group: None,
            password: None,
            labels: BTreeMap::new(),
        }
    }

    pub(crate) fn apply(&mut self, change: Change) {
        match change {
            Change::Resize(size) => self.size = size,
            Change::Regroup(group) => self.group = group,
            Change::Fail(reason) => (self.phase, self.reason) = (Phase::Failed, Some(reason)),
            Change::Recover => (self.phase, self.reason) = (Phase::Ready, None),
            Change::Delete => self.phase = Phase::Deleted,
        }
    }
}

/// A change made behind the client's back, as in the cloud's console.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Change {
    /// Sets the size.
    Resize(i64),
    /// Sets or clears the group.
    Regroup(Option<String>),
    /// Fails the object, for this reason.
    Fail(String),
    /// Makes the object ready.
    Recover,
    /// Deletes the object at once.
    Delete,
}
