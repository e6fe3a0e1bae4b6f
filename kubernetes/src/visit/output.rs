//! The Secret that holds the sensitive fields of an object's state.
//!
//! It has no owner reference: a restore changes the owner's UID, and the garbage collector would
//! then delete a secret that the API shows only once.

use std::collections::BTreeMap;
use std::sync::Arc;

use crudline::RequestKey;
use crudline::host::ProgressExt;
use http::Method;
use k8s_openapi::ByteString;
use serde::de::IgnoredAny;
use serde_json::{Map, Value as Json, json};

use crate::api::{ApiError, Lane};
use crate::catalog::{Kind, Name};
use crate::host::Host;
use crate::object::Object;
use crate::problem::{Problem, Reason, VisitError};
use crate::secret::Secret;
use crate::stored::{Entry, PublicRecord};
use crate::util::locked;
use crate::values::results::Outputs;

/// Values that are in memory only, as their Secret could not be written.
pub(super) type Unsaved = Option<(RequestKey, Outputs)>;

pub(super) struct Output {
    host: Arc<Host>,
    kind: &'static str,
    owner: Name,
    name: Name,
    /// The resource's, which the Secret gets too, so that a backup by label has both.
    pub labels: BTreeMap<String, String>,
    found: Found,
    /// Held for the visit, so that of two resources that name one Secret, only one makes its object.
    reservation: Option<Reservation>,
    /// The Secret from before an edit of `writeSecretTo`, until its values have been moved.
    former: Option<(Name, Box<Own>)>,
    /// The keys that the state is known to have. A state that couldn't be rebuilt erases nothing.
    pub in_state: Vec<String>,
    pub unsaved: Unsaved,
}

enum Found {
    Nothing,
    /// It was not written for this custom resource, so it is never changed.
    Foreign,
    Own(Box<Own>),
}

struct Own {
    version: String,
    is_deleting: bool,
    data: Outputs,
    /// Those that it has from its resource. Any others are left alone.
    labels: BTreeMap<String, String>,
    /// The entry as it was when the Secret was written.
    entry: Entry,
    record: PublicRecord,
}

struct Reservation(Arc<Host>, Name);

impl Reservation {
    fn take(host: &Arc<Host>, name: &Name) -> Option<Self> {
        let is_free = locked(&host.reserved_secrets).insert(name.clone());
        is_free.then(|| Self(host.clone(), name.clone()))
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        locked(&self.0.reserved_secrets).remove(&self.1);
    }
}

impl Own {
    /// An object that was orphaned and imported again has a new key, and the same secrets.
    fn is_of(&self, record: &PublicRecord) -> bool {
        self.record.key() == record.key()
            || (record.progress().is_adopted() && self.record.id() == record.id())
    }
}

impl Output {
    /// Returns nothing for a kind that has no sensitive results.
    pub async fn read(
        host: &Arc<Host>,
        kind: &Kind,
        object: &Object,
    ) -> Result<Option<Self>, VisitError> {
        if !kind.has_outputs() {
            return Ok(None);
        }
        let (owner, name) = (object.metadata.full_name(), object.output_secret(kind)?);
        let entry = object.entry(&host.catalog, kind)?;
        let former = entry.and_then(|entry| owner.beside(&entry.secret?).ok());
        let reservation = Reservation::take(host, &name);
        let mut output = Self {
            host: host.clone(),
            kind: kind.name,
            owner,
            name,
            labels: object.metadata.labels.clone(),
            reservation,
            found: Found::Nothing,
            former: None,
            in_state: Vec::new(),
            unsaved: None,
        };
        output.found = output.look(Lane::Background, &output.name).await?;
        if let Some(former) = former.filter(|former| *former != output.name)
            && let Found::Own(own) = output.look(Lane::Background, &former).await?
        {
            output.former = Some((former, own));
        }
        Ok(Some(output))
    }

    pub async fn reread(&mut self) -> Result<(), ApiError> {
        self.found = self.look(Lane::Urgent, &self.name).await?;
        Ok(())
    }

    async fn look(&self, lane: Lane, name: &Name) -> Result<Found, ApiError> {
        let secret = self.host.api.get(lane, &name.secret_path()).await?;
        Ok(secret.map_or(Found::Nothing, |secret| self.recognize(&secret)))
    }

    fn recognize(&self, secret: &Secret) -> Found {
        let own = || {
            let backup = secret
                .metadata
                .annotations
                .get(&self.host.catalog.backup_annotation())?;
            let entry = Entry::from_backup(backup, self.kind, &self.owner).ok()??;
            let copied = secret
                .metadata
                .annotations
                .get(&self.host.catalog.labels_annotation());
            let mut labels = secret.metadata.labels.clone();
            labels.retain(|key, _| {
                copied.is_some_and(|keys| keys.split(',').any(|copied| copied == key))
            });
            Some(Box::new(Own {
                labels,
                version: secret.metadata.resource_version.clone(),
                is_deleting: secret.metadata.is_deleting(),
                data: secret.data(),
                record: entry.open().ok()?,
                entry,
            }))
        };
        own().map_or(Found::Foreign, Found::Own)
    }

    fn current(&self) -> Option<&Own> {
        match &self.found {
            Found::Own(own) => Some(own),
            _ => None,
        }
    }

    /// The Secret that has this record's values.
    fn holder(&self, record: &PublicRecord) -> Option<(&Name, &Own)> {
        let former = self.former.iter().map(|(name, own)| (name, &**own));
        let current = self.current().map(|own| (&self.name, own));
        current
            .into_iter()
            .chain(former)
            .find(|(_, own)| own.is_of(record))
    }

    pub fn name_for(&self, record: &PublicRecord) -> Option<String> {
        self.holder(record).map(|(name, _)| name.name.clone())
    }

    /// The entry that was written with this record's values, which is before the status was.
    pub fn entry_for(&self, record: &PublicRecord) -> Option<&Entry> {
        self.holder(record).map(|(_, own)| &own.entry)
    }

    pub fn values_for(&self, record: &PublicRecord) -> Option<&Outputs> {
        match &self.unsaved {
            Some((key, values)) if *key == record.key() => Some(values),
            _ => self.holder(record).map(|(_, own)| &own.data),
        }
    }

    pub fn fingerprint(&self) -> u64 {
        crate::util::hash(&(
            self.obstacle().is_some(),
            self.current().map(|own| (&own.data, &own.labels)),
        ))
    }

    pub fn obstacle_to_create(&self) -> Option<Problem> {
        // The Secret of an object that is gone was deleted with it, so this one's may live on.
        if let Some(id) = self
            .current()
            .filter(|own| !own.is_deleting)
            .and_then(|own| own.record.id())
        {
            let Name { namespace, name } = &self.name;
            return Some(Reason::OutputSecretRefused.because(format!(
                "The output Secret {name:?} holds the secrets of {id}, which an earlier resource of \
                 this name left. If the ProviderConfig still leads to that object, set spec.importId \
                 to manage it again. To make a new object, set spec.writeSecretTo.name to another \
                 name, or copy what you need from the Secret and run: kubectl delete secret -n \
                 {namespace} {name}"
            )));
        }
        let is_contested = matches!(self.found, Found::Nothing) && self.reservation.is_none();
        self.obstacle().or_else(|| {
            is_contested.then(|| {
                self.refusal(
                    "is named by another resource too. Set spec.writeSecretTo.name to another name",
                )
            })
        })
    }

    fn obstacle(&self) -> Option<Problem> {
        match &self.found {
            Found::Foreign => Some(self.refusal("exists, and was not written for this resource. Set spec.writeSecretTo.name to another name")),
            Found::Own(own) if own.is_deleting => Some(self.refusal("is being deleted")),
            _ => None,
        }
    }

    fn refusal(&self, why: &str) -> Problem {
        Reason::OutputSecretRefused
            .because(format!("The output Secret {:?} {why}.", self.name.name))
    }

    /// Makes the Secret hold `outputs`. After a conflict, read it again and repeat this.
    pub async fn write(
        &mut self,
        record: &PublicRecord,
        entry: &Entry,
        outputs: &Outputs,
    ) -> Result<(), VisitError> {
        let mut data = self.values_for(record).cloned().unwrap_or_default();
        data.retain(|key, _| !self.in_state.contains(key));
        data.extend(outputs.clone());
        self.in_state = outputs.keys().cloned().collect();
        let held = self
            .current()
            .filter(|own| own.is_of(record) && !own.is_deleting);
        if held.map_or(data.is_empty(), |own| {
            own.data == data && own.labels == self.wanted_labels()
        }) {
            self.unsaved.take_if(|(key, _)| *key == record.key());
            return Ok(());
        }
        let (method, path, body) = self.request(entry, &data);
        self.unsaved = Some((record.key(), data));
        if let Some(problem) = self.obstacle() {
            return Err(problem.into());
        }
        match self.host.api.send(Lane::Urgent, method, &path, body).await {
            Ok(secret) => (self.found, self.unsaved) = (self.recognize(&secret), None),
            Err(why @ (ApiError::Refused(_) | ApiError::NamespaceClosing)) => {
                return Err(self.refusal(&format!("can't be written: {why}")).into());
            }
            Err(ApiError::NotFound) => return Err(ApiError::Conflict.into()),
            Err(error) => return Err(error.into()),
        }
        Ok(())
    }

    /// With the label of an ApplySet, `kubectl apply --prune` would delete the Secret.
    fn wanted_labels(&self) -> BTreeMap<String, String> {
        let mut labels = self.labels.clone();
        labels.retain(|key, _| !key.starts_with("applyset.kubernetes.io/"));
        labels
    }

    /// Whether the Secret is as a write of this entry would leave it, as far as is known without a read.
    pub fn is_current(&self, entry: &Entry, record: &PublicRecord) -> bool {
        match self
            .current()
            .filter(|own| own.is_of(record) && !own.is_deleting)
        {
            Some(own) => {
                own.labels == self.wanted_labels()
                    && entry.issued.iter().all(|key| own.data.contains_key(key))
            }
            None => entry.secret.is_none() && entry.issued.is_empty(),
        }
    }

    fn request(&self, entry: &Entry, data: &Outputs) -> (Method, String, Json) {
        let (catalog, own, labels) = (&self.host.catalog, self.current(), self.wanted_labels());
        let values = data
            .iter()
            .map(|(key, bytes)| (key.clone(), json!(ByteString(bytes.clone()))));
        let metadata = json!({
            "name": self.name.name,
            "annotations": {
                catalog.backup_annotation(): entry.backup(self.kind, &self.owner),
                catalog.labels_annotation(): Vec::from_iter(labels.keys().cloned()).join(","),
                // Argo CD may take what has an application's label for a leftover of it.
                "argocd.argoproj.io/compare-options": "IgnoreExtraneous",
                "argocd.argoproj.io/sync-options": "Prune=false,Delete=false",
            },
            "labels": replacing(own.map(|own| &own.labels), labels.into_iter().map(|(key, value)| (key, value.into()))),
        });
        let mut body =
            json!({ "metadata": metadata, "data": replacing(own.map(|own| &own.data), values) });
        match self.current() {
            Some(own) => {
                body["metadata"]["resourceVersion"] = json!(own.version);
                (Method::PATCH, self.name.secret_path(), body)
            }
            None => (
                Method::POST,
                format!("/api/v1/namespaces/{}/secrets", self.name.namespace),
                body,
            ),
        }
    }

    /// Call this once the status names the new Secret.
    pub async fn delete_former(&mut self, record: &PublicRecord) -> Result<(), ApiError> {
        if let Some((name, own)) = &self.former
            && self.current().is_some_and(|own| own.is_of(record))
        {
            self.delete_version(name, own).await?;
            self.former = None;
        }
        Ok(())
    }

    /// The record's object is gone.
    pub async fn delete(&mut self, record: &PublicRecord) -> Result<(), ApiError> {
        (self.unsaved, self.in_state) = (None, Vec::new());
        if let Some((name, own)) = &self.former {
            self.delete_version(name, own).await?;
            self.former = None;
        }
        if let Some(own) = self.current().filter(|own| own.is_of(record)) {
            self.delete_version(&self.name, own).await?;
            self.found = Found::Nothing;
        }
        Ok(())
    }

    async fn delete_version(&self, name: &Name, own: &Own) -> Result<(), ApiError> {
        let options = json!({ "preconditions": { "resourceVersion": own.version } });
        match self
            .host
            .api
            .send(Lane::Urgent, Method::DELETE, &name.secret_path(), options)
            .await
        {
            Ok(IgnoredAny) | Err(ApiError::NotFound) => Ok(()),
            Err(error) => Err(error),
        }
    }
}

/// A merge patch that takes a map from the `old` entries to the `new`.
fn replacing<T>(
    old: Option<&BTreeMap<String, T>>,
    new: impl Iterator<Item = (String, Json)>,
) -> Map<String, Json> {
    let erased = old.into_iter().flat_map(BTreeMap::keys);
    erased
        .map(|key| (key.clone(), Json::Null))
        .chain(new)
        .collect()
}
