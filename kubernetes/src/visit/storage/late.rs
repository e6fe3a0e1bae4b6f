//! What a writer may still do once it has been overtaken.

use crudline::Condition;
use crudline::host::ProgressExt;

use super::Storage;
use super::draft::Draft;
use crate::api::{ApiError, Lane};
use crate::driver::FullRecord;
use crate::problem::VisitError;
use crate::visit::events::Events;
use crate::visit::fence::{self, LateAnswer};
use crate::visit::writer::TRIES;

impl Storage {
    /// Passes on what a create has answered, now that someone else has the object.
    pub async fn hand_in(
        &mut self,
        record: &FullRecord,
        events: &Events,
    ) -> Result<(), VisitError> {
        let is_answer = record.id().is_some() || record.operation().is_some();
        let is_gone = record.condition() == Some(&Condition::Gone);
        if !is_answer
            || is_gone
            || record.progress().is_adopted()
            || self.identified == Some(record.key())
        {
            return Ok(());
        }
        let mut draft = self.draft(record);
        for _ in 0..TRIES {
            match self.fill_in(&mut draft, events).await {
                Err(VisitError::Api(ApiError::Conflict | ApiError::NotFound)) => {}
                outcome => return outcome,
            }
        }
        Err(ApiError::Conflict.into())
    }

    async fn fill_in(&mut self, draft: &mut Draft, events: &Events) -> Result<(), VisitError> {
        if let Some(output) = &mut self.output {
            output.reread().await?;
        }
        self.writer.reread().await?;
        let stored = self.writer.record().filter(|_| !self.writer.is_deleted());
        let answer = fence::late_answer(stored.as_ref(), &draft.record);
        if answer == LateAnswer::Stray {
            let (id, key) = (
                draft.record.id().map_or("an object", |id| id),
                draft.record.key(),
            );
            let message = match self.writer.is_deleted() {
                true => format!(
                    "The resource was removed while its create was making {id}, with the request key {key}. \
         Unless a Deleted event follows, nothing manages that object."
                ),
                false => format!(
                    "A create that had been given up has made {id}, with the request key {key}. \
         Nothing manages that object. Delete it, or import it into another resource."
                ),
            };
            events.warn("Duplicate", &message);
            return Ok(());
        }
        // An object that the new leader found by a search came without its one-time secret.
        if self
            .output
            .as_ref()
            .is_some_and(|output| output.name_for(&draft.record).is_none())
        {
            self.write_outputs(draft, false).await?;
        }
        if answer == LateAnswer::FillIn {
            let mut status = self.writer.object.status.clone();
            Draft::apply(Some(draft), &mut status);
            self.writer.put_status(Lane::Urgent, status).await?;
            self.writer.protect(Lane::Urgent).await?;
        }
        Ok(())
    }
}
