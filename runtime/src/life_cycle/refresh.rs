//! Reading an object: to bring its record up to date, or to adopt it.

use super::create::Identity;
use super::primitives::call::Import;
use super::primitives::{Look, Purpose, Reading};
use super::{Found, Run, Start};
use crate::failure::Cause;
use crate::{Condition, Phase, Resource};

impl<R: Resource> Run<'_, R> {
    /// A refresh never waits for a server's operation. Only under `converge` does it wait for the
    /// object to be ready.
    pub(super) async fn refresh(&mut self) -> Result<Found, Cause> {
        let mut is_being_made = matches!(self.identify().await?, Identity::OperationRunning);
        while !is_being_made {
            let reading = match self.look(Purpose::Poll).await? {
                Look::Present(reading) => reading,
                Look::Absent => return Err(Cause::Gone),
                Look::TooEarly => {
                    is_being_made = Box::pin(self.outwait_lag()).await?;
                    continue;
                }
            };
            if reading == Reading::Unclear {
                if matches!(self.job.start, Start::Converge { .. }) {
                    return Ok(Found::Outdated);
                }
                self.warn_of_failed_lookup();
                return Ok(Found::AsWanted);
            }
            self.drop_rename_that_never_landed();
            let Start::Converge { revision } = self.job.start else {
                return Ok(Found::AsWanted);
            };
            match reading {
                _ if self.is_edited(revision, reading) => return Ok(Found::Outdated),
                Reading::Unsettled => return Ok(Found::Outdated),
                Reading::Ready => return Ok(Found::AsWanted),
                Reading::Failed => return Err(self.object_failure()),
                _ => self.pause().await?,
            }
        }
        self.record.condition = Some(Condition::Pending);
        Ok(Found::AsWanted)
    }

    pub(super) async fn adopt(&mut self) -> Result<(), Cause> {
        if self.record.id.is_none() {
            self.calls.phase = Phase::Finding;
            let id = self.retry(Import).await?;
            self.set_id(id);
        }
        match self.await_sight(Purpose::Poll).await? {
            Reading::Ready => self.complete().await,
            // `finish` is left for a resume.
            _ => Ok(()),
        }
    }

    fn warn_of_failed_lookup(&mut self) {
        if let Some(call) = &self.calls.budget.last_error {
            let summary = "The object could not be refreshed, and is kept as it was last seen";
            let hint = match call.error.class().is_not_found() {
                true => ". If that proves the object to be gone, `read` must return `Status::Gone`",
                false => "",
            };
            self.calls
                .warn(format!("{summary}\nThe error is from {call}{hint}").into());
        }
    }

    fn drop_rename_that_never_landed(&mut self) {
        let is_over = !self.record.progress.is_accepted()
            && self.calls.last_began >= self.absence_credible_at();
        if is_over && self.record.tentative_id.take().is_some() {
            self.mark_changed();
        }
    }

    /// Whether the object has yet to be sent this revision of the spec.
    fn is_edited(&mut self, revision: Option<&str>, reading: Reading) -> bool {
        let (progress, has_update) = (&mut self.record.progress, R::CAPABILITIES.has_update());
        if progress.revision.is_none() && !has_update && reading == Reading::Ready {
            // Nothing says which spec made this object, and none could be sent to it.
            progress.revision = revision.map(Into::into);
        }
        progress
            .revision()
            .map_or(has_update, |sent| Some(sent) != revision)
    }
}
