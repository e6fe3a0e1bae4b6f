//! The custom resources, as the API server gives them.

use std::collections::BTreeMap;
use std::time::Duration;

use crudline::{Op, parse_timeout};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::catalog::{Catalog, Kind, Name};
use crate::conditions::{self, Condition, Verdict};
use crate::problem::{Problem, Reason};
use crate::stored::{Entry, PublicRecord, SpecDigest, Stored};
use crate::util::digest;
use crate::values::arguments::in_order;

/// Every part has a default, so that one odd object can't make a whole list unreadable.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Object {
    pub metadata: Metadata,
    pub spec: Spec,
    pub status: Status,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Metadata {
    pub namespace: String,
    pub name: String,
    pub uid: String,
    pub resource_version: String,
    pub generation: i64,
    pub deletion_timestamp: Option<String>,
    pub finalizers: Vec<String>,
    pub annotations: BTreeMap<String, String>,
    pub labels: BTreeMap<String, String>,
    pub owner_references: Vec<Json>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Spec {
    pub for_provider: Json,
    pub provider_config_ref: Reference,
    pub timeouts: BTreeMap<String, String>,
    pub deletion_policy: DeletionPolicy,
    pub management_policy: ManagementPolicy,
    pub import_id: Option<String>,
    pub write_secret_to: Reference,
    pub values_from: Vec<ValueFrom>,
    pub when_gone: Option<WhenGone>,
    /// What a later release has added to the CRD.
    #[serde(flatten)]
    unknown: BTreeMap<String, IgnoredAny>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub(crate) struct ValueFrom {
    pub argument: String,
    pub kind: String,
    pub name: String,
    /// `id`, or a field of `atProvider`.
    pub field: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
pub(crate) enum WhenGone {
    Recreate,
    #[serde(other)]
    Report,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Reference {
    pub name: Option<String>,
}

/// A policy from a later release counts as the one that destroys nothing.
#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
pub(crate) enum DeletionPolicy {
    #[default]
    Delete,
    #[serde(other)]
    Orphan,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
pub(crate) enum ManagementPolicy {
    #[default]
    Manage,
    Observe,
    #[serde(other)]
    Paused,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Status {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request_key: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at_provider: Option<Json>,
    pub conditions: Vec<Condition>,
    /// The CRD gives it a default. Under an earlier release's, which would drop it, it stays absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    /// The CRD's defaults, which tell which release printed it.
    #[serde(skip_serializing)]
    pub definition: BTreeMap<String, Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub crudline: Option<Stored>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct ProviderConfig {
    pub metadata: Metadata,
    pub spec: Json,
}

/// What the user has asked for. A change to it ends the operation under way.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Intent {
    pub uid: String,
    pub generation: i64,
    pub is_deleting: bool,
    /// The request key of a doubt that is to be given up.
    pub abandon: Option<String>,
    /// The move that the user has confirmed.
    pub moved: Option<String>,
}

impl Metadata {
    pub fn full_name(&self) -> Name {
        Name {
            namespace: self.namespace.clone(),
            name: self.name.clone(),
        }
    }

    pub fn is_deleting(&self) -> bool {
        self.deletion_timestamp.is_some()
    }

    /// For a write of the status. Before Kubernetes 1.36, one that leaves out a label takes it from
    /// whoever applied it, and their next apply can no longer remove it.
    pub fn unchanged(&self) -> Json {
        serde_json::json!({
            "name": self.name,
            "uid": self.uid,
            "resourceVersion": self.resource_version,
            "labels": self.labels,
            "annotations": self.annotations,
            "finalizers": self.finalizers,
            "ownerReferences": self.owner_references,
        })
    }

    /// A merge patch that adds or removes a finalizer, and fails if the object has changed.
    pub fn finalizer_patch(&self, finalizer: &str, is_wanted: bool) -> Json {
        let others = self
            .finalizers
            .iter()
            .map(String::as_str)
            .filter(|other| *other != finalizer);
        let finalizers: Vec<_> = others.chain(is_wanted.then_some(finalizer)).collect();
        serde_json::json!({
            "metadata": { "resourceVersion": self.resource_version, "finalizers": finalizers },
        })
    }
}

impl ProviderConfig {
    /// The spec, in this release's names.
    pub fn understood(&self, catalog: &Catalog) -> Result<Json, String> {
        catalog
            .config_versions
            .understood(&catalog.config, &self.spec, "spec")
    }
}

impl Spec {
    pub fn config_name(&self) -> &str {
        self.provider_config_ref
            .name
            .as_deref()
            .unwrap_or("default")
    }

    pub fn import_id(&self) -> Option<&str> {
        self.import_id
            .as_deref()
            .map(str::trim)
            .filter(|id| !id.is_empty())
    }

    pub fn timeouts(&self, ops: &[Op]) -> Result<Vec<(Op, Duration)>, Problem> {
        ops.iter()
            .filter_map(|&op| Some((op, self.timeouts.get(op.as_str())?)))
            .map(|(op, text)| match parse_timeout(text) {
                Ok(timeout) => Ok((op, timeout)),
                Err(error) => {
                    Err(Reason::InvalidSpec.because(format!("spec.timeouts.{op}: {error}")))
                }
            })
            .collect()
    }
}

impl Status {
    /// Brings the conditions up to date with a visit to this `generation`.
    pub fn report(&mut self, generation: i64, record: Option<&PublicRecord>, verdict: &Verdict) {
        conditions::report(&mut self.conditions, generation, record, verdict);
        // helm and Flux believe `Ready` once this has reached the spec's generation.
        if let Some(observed) = &mut self.observed_generation {
            *observed = conditions::ready_generation(&self.conditions).unwrap_or(*observed);
        }
    }
}

impl Object {
    /// Whether the object is usable, and as the present spec says.
    pub fn is_ready(&self) -> bool {
        let conditions = &self.status.conditions;
        conditions::is_ready(conditions)
            && conditions::ready_generation(conditions) == Some(self.metadata.generation)
            && !self.metadata.is_deleting()
    }

    /// None for a kind that has only one version, whose CRD may add defaults to a stored spec.
    pub fn spec_digest(&self, kind: &Kind) -> Option<SpecDigest> {
        kind.versions.has_earlier().then(|| SpecDigest {
            generation: self.metadata.generation,
            digest: digest(&in_order(self.spec.for_provider.clone()).to_string(), 8),
        })
    }

    /// Refuses a resource that has come through another release's CRD, as far as that could change
    /// what it asks for.
    pub fn check_understood(&self, kind: &Kind) -> Result<(), Problem> {
        if kind
            .crd_marker()
            .is_some_and(|marker| !self.status.definition.contains_key(&marker))
        {
            return Err(Reason::OutdatedCrd.because(format!(
            "The CRD of {} is another release's, which may drop arguments or settings of this one. Apply what this release's `crds` command prints.",
            kind.name
        )));
        }
        let entry = self
            .status
            .crudline
            .as_ref()
            .and_then(|stored| stored.entry.as_ref());
        if let Some((before, now)) = entry
            .and_then(|entry| entry.spec.as_ref())
            .zip(self.spec_digest(kind))
            && before.generation == now.generation
            && before.digest != now.digest
        {
            return Err(Reason::InvalidSpec.because(
        "spec.forProvider has been changed by another release's CRD, and not by an edit. Apply the manifest again.",
    ));
        }
        match self.spec.unknown.keys().next() {
        Some(name) => Err(Reason::InvalidSpec.because(format!(
            "spec.{name} is not understood by this release of the operator. Remove it, or run the release that it was written for."
        ))),
        None => Ok(()),
    }
    }

    pub fn intent(&self, catalog: &Catalog) -> Intent {
        let annotation = |key| Some(self.metadata.annotations.get(&key)?.trim().to_lowercase());
        Intent {
            uid: self.metadata.uid.clone(),
            generation: self.metadata.generation,
            is_deleting: self.metadata.is_deleting(),
            abandon: annotation(catalog.abandon_annotation()),
            moved: annotation(catalog.moved_annotation()),
        }
    }

    /// The stored entry. The backup is believed only where a restore has dropped the status.
    pub fn entry(&self, catalog: &Catalog, kind: &Kind) -> Result<Option<Entry>, Problem> {
        match &self.status.crudline {
            Some(stored) => Ok(stored.entry()?.cloned()),
            None => self.backup(catalog, kind),
        }
    }

    pub fn backup(&self, catalog: &Catalog, kind: &Kind) -> Result<Option<Entry>, Problem> {
        match self.metadata.annotations.get(&catalog.backup_annotation()) {
            Some(text) => Entry::from_backup(text, kind.name, &self.metadata.full_name()),
            None => Ok(None),
        }
    }

    pub fn epoch(&self) -> u64 {
        self.status
            .crudline
            .as_ref()
            .map_or(0, |stored| stored.epoch)
    }

    pub fn output_secret(&self, kind: &Kind) -> Result<Name, Problem> {
        let default = || format!("{}-{}", kind.name.to_lowercase(), self.metadata.name);
        let name = self
            .spec
            .write_secret_to
            .name
            .clone()
            .unwrap_or_else(default);
        (self.metadata.full_name().beside(&name)).map_err(|why| {
            Reason::InvalidSpec.because(format!("Set spec.writeSecretTo.name. {why}"))
        })
    }
}
