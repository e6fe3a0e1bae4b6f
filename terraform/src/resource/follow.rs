//! Journals updates that change an ID, and follows those that a killed run left out of state.

use crudline::Condition;

use super::lifecycle::Work;
use super::metadata::{self, Metadata};
use super::outcome::Outcome;
use super::{ID, Instance};
use crate::diagnostic::Diagnostic;
use crate::explain::{self, Kept};
use crate::journal::{Change, Earlier, EntryHandle, JournalError, Subject};
use crate::value::Value;

impl<'a> Instance<'a> {
    /// `None` if no update of this resource changes an ID.
    pub(super) async fn handle_for_rename(
        &self,
        stored: &Value,
    ) -> Result<Option<EntryHandle<'a>>, Diagnostic> {
        if !self.schema.can_rename() {
            return Ok(None);
        }
        let subject = Subject::Rename(self.schema.holding(stored));
        let handle = EntryHandle::new(self.journal, subject, None);
        if !self.schema.capabilities.has_id() {
            let record = metadata::record_of(stored)?;
            let recorded = handle.expect_rename(&record, &self.schema.ty).await;
            recorded.map_err(|trouble| {
                let detail = format!("Nothing was changed, since {trouble}.");
                Diagnostic::error("The journal can't record this update", detail)
            })?;
        }
        Ok(Some(handle))
    }

    /// `stored`, with the ID that its object has now. It makes no call unless the journal has a
    /// rename from the stored ID.
    pub(super) async fn follow_renames(
        &self,
        stored: &Value,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<Value, Diagnostic> {
        let Some(old) = metadata::id_of(stored).filter(|_| self.schema.can_rename()) else {
            return Ok(stored.clone());
        };
        let holding = self.schema.holding(stored);
        let renames = match self
            .journal
            .ask(move |view| view.renames_of(&holding))
            .await
        {
            Ok(renames) => renames,
            // A journal that fails matters only if the object is not where state has it.
            Err(_) if self.read_if_present(stored).await?.is_some() => return Ok(stored.clone()),
            Err(trouble) => return Err(self.maybe_renamed(&old, &trouble)),
        };
        for rename in &renames {
            let Some(outcome) = self.read_if_present(&as_recorded(stored, rename)?).await? else {
                continue;
            };
            let state = self.absorb_outcome(stored, &outcome)?;
            let new = metadata::id_of(&state).unwrap_or_default();
            if new == old {
                return self.stay(stored, state, rename).await;
            }
            let is_certain = rename.trace().uid().is_some() || rename.is_vouched_for;
            if !is_certain && self.read_if_present(stored).await?.is_some() {
                return Err(rename.both_ids_exist(&old, &new));
            }
            for rename in &renames {
                let marked = self.journal.change(rename, Change::Follow).await;
                marked.map_err(|trouble| self.maybe_renamed(&old, &trouble))?;
            }
            warnings.push(Diagnostic::warning(
                format!("Followed {} {old:?} to {new:?}", self.schema.name),
                "An earlier run renamed it, and state had yet to show that.",
            ));
            return Ok(state);
        }
        // The object is gone from every ID that the journal knows.
        let is_chosen_by_api = !self.schema.capabilities.has_id();
        if let Some(rename) = renames
            .iter()
            .find(|it| is_chosen_by_api && !it.has_moved())
        {
            return Err(rename.new_id_unknown());
        }
        for rename in &renames {
            self.end_rename(rename).await;
        }
        Ok(stored.clone())
    }

    /// The object is still under its old ID. `state` has what the journal knows of the rename.
    async fn stay(
        &self,
        stored: &Value,
        state: Value,
        rename: &Earlier,
    ) -> Result<Value, Diagnostic> {
        let metadata = Metadata::of(&state)?;
        let is_running = metadata.progress.is_some_and(|it| it.operation().is_some());
        if is_running || metadata.tentative_id.is_some() {
            return Ok(state);
        }
        // Nothing says how long the API may take over an update whose caller has died.
        if !rename.is_recent() {
            self.end_rename(rename).await;
        }
        Ok(stored.clone())
    }

    /// An error is ignored: an entry that stays behind only costs a later run one more read.
    async fn end_rename(&self, rename: &Earlier) {
        let rename = rename.clone();
        let _ = self.journal.ask(move |view| view.end_rename(&rename)).await;
    }

    async fn read_if_present(&self, stored: &Value) -> Result<Option<Outcome>, Diagnostic> {
        let limits = self.limits.for_object(stored);
        let outcome = self.lifecycle.run(Work::Read { stored }, &limits).await?;
        if let Some(failure) = &outcome.failure {
            return Err(explain::failure(
                &self.schema.name,
                failure,
                &limits,
                Kept::Unchanged,
            ));
        }
        let is_present = (outcome.object.iter()).any(|it| it.condition != Some(Condition::Gone));
        Ok(is_present.then_some(outcome))
    }

    fn maybe_renamed(&self, id: &str, trouble: &JournalError) -> Diagnostic {
        let name = &self.schema.name;
        Diagnostic::error(
            format!("The journal can't tell whether an earlier run renamed {name} {id:?}"),
            format!("State keeps it as it was, since {trouble}."),
        )
    }
}

/// `stored`, with the IDs and the progress that the rename last recorded.
fn as_recorded(stored: &Value, rename: &Earlier) -> Result<Value, Diagnostic> {
    let (trace, mut recorded) = (rename.trace(), stored.clone());
    let metadata = Metadata {
        progress: trace.progress.clone(),
        exact_id: trace.id.clone(),
        tentative_id: trace.tentative_id.clone(),
        ..Metadata::of(stored)?
    };
    recorded.set(ID, trace.id.as_deref().unwrap_or_default().into());
    recorded.set(metadata::ATTRIBUTE, metadata.to_value());
    Ok(recorded)
}
