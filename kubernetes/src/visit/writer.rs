//! Writes to one custom resource. Each carries the `resourceVersion` that it was decided on.

use std::sync::Arc;

use http::Method;
use serde_json::{Value as Json, json};

use super::fence;
use super::interruption::Interruption;
use crate::api::{ApiError, Lane};
use crate::catalog::{Catalog, Kind};
use crate::leader::Leader;
use crate::object::{Intent, Object, Status};
use crate::problem::{Problem, Reason, VisitError};
use crate::stored::{ANNOTATION_LIMIT, Entry, FORMAT, PublicRecord};

/// How many conflicts in a row one write rides out.
pub(super) const TRIES: usize = 8;

pub(super) struct Writer {
    leader: Arc<Leader>,
    kind: Arc<Kind>,
    epoch: u64,
    /// As last read or written.
    pub object: Object,
    intent: Intent,
    /// Asked for as soon as a read shows that the visit's work is no longer wanted.
    interruption: Arc<Interruption>,
    /// The texts that the stored record can have, unless someone else has written it.
    known: Vec<Option<String>>,
    /// The next write of the status is made even if it has nothing new: an earlier one may still
    /// land, or the object is to be claimed.
    pub must_write: bool,
    ownership: Ownership,
    /// Why the backup can't be written. It isn't tried again in this visit.
    pub refusal: Option<Problem>,
}

#[derive(Clone, Copy, PartialEq)]
enum Ownership {
    Own,
    Overtaken,
    Deleted,
}

impl Writer {
    pub fn new(
        leader: Arc<Leader>,
        kind: Arc<Kind>,
        object: Object,
        interruption: Arc<Interruption>,
    ) -> Self {
        let mut writer = Self {
            epoch: leader.term.epoch(),
            intent: object.intent(&leader.host.catalog),
            leader,
            kind,
            object,
            interruption,
            known: Vec::new(),
            must_write: false,
            ownership: Ownership::Own,
            refusal: None,
        };
        writer.known.push(writer.entry().map(|entry| entry.record));
        writer
    }

    fn catalog(&self) -> &Catalog {
        &self.leader.host.catalog
    }

    fn path(&self) -> String {
        self.catalog()
            .path(&self.kind.plural, &self.object.metadata.full_name())
    }

    pub fn entry(&self) -> Option<Entry> {
        self.object.entry(self.catalog(), &self.kind).ok().flatten()
    }

    pub fn record(&self) -> Option<PublicRecord> {
        self.entry()?.open().ok()
    }

    pub fn is_claimed(&self) -> bool {
        self.object.epoch() == self.epoch
    }

    pub fn is_deleted(&self) -> bool {
        self.ownership == Ownership::Deleted
    }

    pub fn has_new_intent(&self) -> bool {
        self.object.intent(self.catalog()) != self.intent
    }

    pub fn check_ownership(&self) -> Result<(), VisitError> {
        match self.ownership {
            Ownership::Own => Ok(()),
            _ => Err(VisitError::Overtaken),
        }
    }

    pub async fn reread(&mut self) -> Result<(), ApiError> {
        match self
            .leader
            .host
            .api
            .get::<Object>(Lane::Urgent, &self.path())
            .await?
        {
            Some(object) if object.metadata.uid == self.intent.uid => {
                self.object = object;
                let stored = self.entry().map(|entry| entry.record);
                if !fence::is_still_own(
                    self.object.epoch(),
                    self.epoch,
                    stored.as_deref(),
                    &self.known,
                ) {
                    self.ownership = Ownership::Overtaken;
                }
            }
            _ => self.ownership = Ownership::Deleted,
        }
        if self.ownership != Ownership::Own || self.has_new_intent() {
            self.interruption.ask();
        }
        Ok(())
    }

    /// Writes the status, if `change` changes it and the object is still this writer's.
    pub async fn change_status(
        &mut self,
        lane: Lane,
        change: &(dyn Fn(&mut Status) + Sync),
    ) -> Result<(), VisitError> {
        for _ in 0..TRIES {
            self.check_ownership()?;
            let mut status = self.object.status.clone();
            change(&mut status);
            if status == self.object.status && !self.must_write {
                return Ok(());
            }
            match self.put_status(lane, status).await {
                Err(ApiError::Conflict | ApiError::NotFound) => self.reread().await?,
                outcome => return Ok(outcome?),
            }
        }
        Err(ApiError::Conflict.into())
    }

    /// One try, whoever has the object. It never lowers the epoch.
    pub async fn put_status(&mut self, lane: Lane, mut status: Status) -> Result<(), ApiError> {
        if let Some(stored) = status
            .crudline
            .as_mut()
            .filter(|stored| stored.format <= FORMAT)
        {
            stored.epoch = stored.epoch.max(self.epoch);
            stored.sequence = stored.sequence.saturating_add(1);
            self.known
                .push(stored.entry.as_ref().map(|entry| entry.record.clone()));
        }
        let metadata = &self.object.metadata;
        let body = json!({
            "apiVersion": self.catalog().api_version(),
            "kind": self.kind.name,
            "metadata": metadata.unchanged(),
            "status": status,
        });
        drop(status);
        // Set beforehand, since the runtime drops a write that takes too long.
        let was_due = std::mem::replace(&mut self.must_write, true);
        match self
            .leader
            .host
            .api
            .send(lane, Method::PUT, &(self.path() + "/status"), body)
            .await
        {
            Ok(object) => {
                self.object = object;
                self.known = vec![self.entry().map(|entry| entry.record)];
                self.must_write = false;
                Ok(())
            }
            Err(error) => {
                // The client itself sends again after a 504, so a conflict may be with this very write.
                self.must_write = was_due || !matches!(error, ApiError::Refused(_));
                Err(error)
            }
        }
    }

    /// Gives the stored record its finalizer and its backup, which `kubectl replace` erases.
    pub async fn protect(&mut self, lane: Lane) -> Result<(), VisitError> {
        match self.patch_metadata(lane, Self::protection).await {
            // The finalizer may still fit, and a delete must not be held up.
            Err(VisitError::Api(ApiError::Refused(why))) if self.refusal.is_none() => {
                self.refusal = Some(Reason::MetadataRefused.because(format!(
            "The finalizer and the backup annotation can't be written, and no object is made without them: {why}"
        )));
                self.patch_metadata(lane, Self::protection).await
            }
            outcome => outcome,
        }
    }

    pub fn is_protected(&self) -> bool {
        self.protection().is_none()
    }

    /// Lets the custom resource go.
    pub async fn release(&mut self) -> Result<(), VisitError> {
        self.check_ownership()?;
        let removal = |writer: &Self| {
            let (metadata, finalizer) = (&writer.object.metadata, writer.catalog().finalizer());
            // An edit, say of the deletion policy, is for the next visit to judge.
            let is_due = writer.ownership == Ownership::Own && !writer.has_new_intent();
            (is_due && metadata.finalizers.contains(&finalizer))
                .then(|| metadata.finalizer_patch(&finalizer, false))
        };
        match self.patch_metadata(Lane::Background, removal).await {
            Err(VisitError::Overtaken) if self.is_deleted() => Ok(()),
            outcome => outcome,
        }
    }

    async fn patch_metadata(
        &mut self,
        lane: Lane,
        patch: fn(&Self) -> Option<Json>,
    ) -> Result<(), VisitError> {
        for _ in 0..TRIES {
            if self.is_deleted() {
                return Err(VisitError::Overtaken);
            }
            let Some(patch) = patch(self) else {
                return Ok(());
            };
            match self
                .leader
                .host
                .api
                .send(lane, Method::PATCH, &self.path(), patch)
                .await
            {
                Err(ApiError::Conflict | ApiError::NotFound) => self.reread().await?,
                outcome => {
                    self.object = outcome?;
                    return Ok(());
                }
            }
        }
        Err(ApiError::Conflict.into())
    }

    /// It follows from the object alone, so any writer may apply it.
    fn protection(&self) -> Option<Json> {
        let (catalog, metadata) = (self.catalog(), &self.object.metadata);
        let entry = self.object.entry(catalog, &self.kind).ok()?;
        let backup = self.object.backup(catalog, &self.kind).ok().flatten();
        let is_behind = match (&backup, &entry) {
            _ if self.refusal.is_some() => false,
            (Some(backup), Some(entry)) => {
                let (record, configures) =
                    (entry.open().ok()?, self.kind.capabilities.has_configure());
                backup.observed != entry.observed
                    || (record.unfinished().is_none() && entry.has_learnt_since(backup))
                    || backup.open().map_or(true, |backup| {
                        fence::is_backup_behind(&backup, &record, configures)
                    })
            }
            (None, None) => false,
            _ => true,
        };
        let finalizer = catalog.finalizer();
        let lacks_finalizer =
            entry.is_some() && !metadata.is_deleting() && !metadata.finalizers.contains(&finalizer);
        if !lacks_finalizer && !is_behind {
            return None;
        }
        let mut patch = match lacks_finalizer {
            true => metadata.finalizer_patch(&finalizer, true),
            false => json!({ "metadata": { "resourceVersion": metadata.resource_version } }),
        };
        if is_behind {
            let own = catalog.backup_annotation();
            let others = metadata.annotations.iter().filter(|(key, _)| **key != own);
            let taken: usize = others.map(|(key, value)| key.len() + value.len()).sum();
            let room = ANNOTATION_LIMIT.saturating_sub(taken + own.len());
            let backup =
                entry.map(|entry| entry.backup_within(room, self.kind.name, &metadata.full_name()));
            patch["metadata"]["annotations"] = json!({ own: backup });
        }
        Some(patch)
    }
}
