//! What a visit is to do, by the policies and the record.

use crudline::Op;

use super::fence;
use crate::api::ApiError;
use crate::catalog::{Catalog, Kind};
use crate::discovery::{self, Crd};
use crate::host::Host;
use crate::object::{DeletionPolicy, ManagementPolicy, Object};
use crate::problem::{Problem, Reason, VisitError};
use crate::stored::Entry;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Action {
    /// The resource is being deleted, and someone has removed the finalizer.
    Leave,
    /// Let the resource go, since nothing was made for it.
    Release,
    /// Let the resource go, and leave its object.
    Orphan,
    /// Forget a create in doubt.
    Abandon,
    Pause,
    Observe,
    Manage,
    Delete,
}

impl Action {
    pub async fn for_object(host: &Host, kind: &Kind, object: &Object) -> Result<Self, VisitError> {
        let entry = object.entry(&host.catalog, kind).and_then(|entry| match entry {
        Some(entry) if entry.schema_version > kind.versions.current => Err(Reason::UnreadableRecord.because(format!(
            "This resource was stored under version {} of its schema, and this release has version {}. Run the release that wrote it, or a later one.",
            entry.schema_version, kind.versions.current
        ))),
        entry => Ok(entry),
    });
        let action = Self::choose(object, &host.catalog, &entry);
        let record = entry.ok().flatten().and_then(|entry| entry.open().ok());
        let has_begun = record.is_some_and(|record| record.unfinished() == Some(Op::Delete));
        let would_delete =
            matches!(action, Ok(Self::Delete) | Err(_)) && object.metadata.is_deleting();
        if !would_delete || has_begun {
            return Ok(action?);
        }
        match discovery::crd(host, &kind.plural).await? {
            Crd::Served => Ok(action?),
            // Whoever removes a CRD, as by uninstalling a chart, has not asked for every object to go.
            Crd::BeingDeleted => Ok(Self::Orphan),
            // The list lags behind a CRD that has just been applied.
            Crd::Missing => {
                Err(ApiError::Unavailable(format!("it doesn't list {}", kind.plural)).into())
            }
        }
    }

    /// A record that can't be read allows only what needs none.
    fn choose(
        object: &Object,
        catalog: &Catalog,
        entry: &Result<Option<Entry>, Problem>,
    ) -> Result<Self, Problem> {
        let (metadata, policy) = (&object.metadata, object.spec.management_policy);
        let record = entry
            .clone()
            .and_then(|entry| entry.as_ref().map(Entry::open).transpose());
        if metadata.is_deleting() && !metadata.finalizers.contains(&catalog.finalizer()) {
            return Ok(Self::Leave);
        }
        if metadata.is_deleting()
            && record
                .as_ref()
                .is_ok_and(|record| record.as_ref().is_none_or(fence::has_made_nothing))
        {
            return Ok(Self::Release);
        }
        if policy == ManagementPolicy::Paused {
            return Ok(Self::Pause);
        }
        let only_observed = policy == ManagementPolicy::Observe
            || matches!(entry, Ok(Some(entry)) if entry.observed);
        if metadata.is_deleting()
            && (only_observed || object.spec.deletion_policy == DeletionPolicy::Orphan)
        {
            return Ok(Self::Orphan);
        }
        // The annotation names one request key. If it is left in a manifest, it can't abandon a
        // later create.
        let doubt = record?
            .filter(|record| record.id().is_none())
            .map(|record| record.key().to_string());
        Ok(match policy {
            _ if doubt.is_some() && doubt == object.intent(catalog).abandon => Self::Abandon,
            _ if metadata.is_deleting() => Self::Delete,
            ManagementPolicy::Observe => Self::Observe,
            _ => Self::Manage,
        })
    }

    pub fn needs_provider(self) -> bool {
        matches!(self, Self::Observe | Self::Manage | Self::Delete)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value as Json, json};

    use super::*;
    use crate::problem::Reason;
    use crate::samples::{KEY, catalog, creating, entry, ready};

    fn action(
        metadata: &Json,
        spec: Json,
        entry: Result<Option<Entry>, Problem>,
    ) -> Option<Action> {
        let object = serde_json::from_value(json!({ "metadata": metadata, "spec": spec })).unwrap();
        Action::choose(&object, &catalog(), &entry).ok()
    }

    #[test]
    fn only_a_managed_object_is_deleted_with_its_resource() {
        let deleting = json!({ "deletionTimestamp": "2027-01-01T00:00:00Z", "finalizers": ["acme.example.com/delete"] });
        let managed = || Ok(Some(entry(&ready("c-1"))));
        for (spec, expected) in [
            (json!({}), Action::Delete),
            (json!({ "deletionPolicy": "Orphan" }), Action::Orphan),
            (json!({ "deletionPolicy": "Snapshot" }), Action::Orphan),
            (json!({ "managementPolicy": "Observe" }), Action::Orphan),
            (json!({ "managementPolicy": "Paused" }), Action::Pause),
        ] {
            assert_eq!(action(&deleting, spec, managed()), Some(expected));
        }
        let observed = Entry {
            observed: true,
            ..entry(&ready("c-1"))
        };
        assert_eq!(
            action(&deleting, json!({}), Ok(Some(observed))),
            Some(Action::Orphan)
        );
        assert_eq!(
            action(&deleting, json!({}), Ok(None)),
            Some(Action::Release)
        );
        assert_eq!(
            action(&deleting, json!({}), Ok(Some(entry(&creating(None))))),
            Some(Action::Delete)
        );
        assert_eq!(
            action(
                &deleting,
                json!({}),
                Err(Reason::UnreadableRecord.because(""))
            ),
            None
        );
    }

    #[test]
    fn the_annotation_abandons_only_the_doubt_that_it_names() {
        let naming = |key: &str| json!({ "annotations": { "acme.example.com/abandon": key } });
        let doubt = || Ok(Some(entry(&creating(None))));
        assert_eq!(
            action(&naming(&format!(" {KEY}\n")), json!({}), doubt()),
            Some(Action::Abandon)
        );
        assert_eq!(
            action(&naming("true"), json!({}), doubt()),
            Some(Action::Manage)
        );
        assert_eq!(
            action(&naming(KEY), json!({}), Ok(Some(entry(&ready("c-1"))))),
            Some(Action::Manage)
        );
    }
}
