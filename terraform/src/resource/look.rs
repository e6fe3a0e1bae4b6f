//! Asks the API what became of an earlier create, with reads alone.

use crudline::{Condition, Progress};

use super::Live;
use super::lifecycle::Work;
use super::outcome::Observed;
use crate::diagnostic::Diagnostic;
use crate::journal::{Change, Earlier, Trace};
use crate::timeouts::Limits;
use crate::value::Value;

pub(crate) enum LookResult {
    /// Its object. If there is a `find`, that led to it.
    Object(Box<Observed>),
    /// Its operation is still running, and has yet to give an ID.
    Running,
    /// There is only a key, and no `find` to look it up.
    Blind,
    /// Its ID belongs to an object that its key doesn't lead to.
    Stranger,
    /// It left no object, or state or another process has that.
    Nothing,
}

impl Live<'_> {
    /// The entry gains its ID, or ends if it has no object. `planned` is the create that repeats it.
    pub async fn look(
        &self,
        earlier: &mut Earlier,
        planned: Option<&Value>,
        limits: &Limits,
    ) -> Result<LookResult, Diagnostic> {
        let (trace, has_find) = (earlier.trace(), self.schema.capabilities.has_find());
        let progress = trace.progress.as_ref();
        let by_key =
            has_find || (trace.id.is_none() && progress.and_then(Progress::operation).is_some());
        let is_unsent = progress.is_some_and(|progress| !progress.is_in_doubt());
        let by_name =
            trace.tentative_id.is_some() || progress.and_then(Progress::unique_name).is_some();
        if trace.id.is_none() && !by_name && !by_key && !is_unsent {
            return Ok(LookResult::Blind);
        }
        let mut result = self.read(earlier, trace, planned, limits).await?;
        if matches!(result, LookResult::Object(_)) && has_find && trace.id.is_some() {
            result = match self
                .read(earlier, &trace.unanswered(), planned, limits)
                .await?
            {
                LookResult::Nothing => LookResult::Stranger,
                found => found,
            };
        } else if matches!(result, LookResult::Nothing)
            && has_find
            && trace.id.is_some()
            && trace.before_reply.is_some()
        {
            // The object may have moved to another ID, as with its parent.
            let by_key = trace.unanswered();
            result = match self.read(earlier, &by_key, planned, limits).await {
                // This `find` needs the arguments, which a plan's report doesn't have.
                Err(_) if planned.is_none() => LookResult::Nothing,
                found => found?,
            };
        }
        match &result {
            LookResult::Nothing | LookResult::Stranger => self.absent(earlier).await?,
            LookResult::Object(object) if trace.id.as_ref() != Some(&object.id) => {
                // What only a name has led to may be a stranger's, so its uid must not become proof.
                let is_ours = has_find || (by_key && !self.schema.capabilities.has_name());
                let trace = trace.identified(&object.id, &object.progress, is_ours);
                let learnt = self.journal.change(earlier, Change::Learn(Box::new(trace)));
                let Some(now) = learnt.await? else {
                    return Ok(LookResult::Nothing);
                };
                *earlier = now;
            }
            _ => {}
        }
        Ok(result)
    }

    /// Other credentials may be another account's, to which the object would look absent anyway.
    pub(super) async fn absent(&self, earlier: &Earlier) -> Result<(), Diagnostic> {
        if earlier.same_credentials {
            self.journal.change(earlier, Change::End).await?;
        }
        Ok(())
    }

    async fn read(
        &self,
        earlier: &Earlier,
        trace: &Trace,
        planned: Option<&Value>,
        limits: &Limits,
    ) -> Result<LookResult, Diagnostic> {
        let unseen = |reason| earlier.stop(&format!("Looking for the object failed. {reason}"));
        let outcome = self
            .lifecycle
            .run(Work::Look { trace, planned }, limits)
            .await;
        let outcome = outcome.map_err(|error| unseen(error.detail))?;
        if let Some(failure) = &outcome.failure {
            let (summary, details) = (failure.summary(), failure.details());
            return Err(unseen(format!("The {summary} ({details}).")));
        }
        let is_running = outcome.unidentified.is_some() && !outcome.made_nothing();
        Ok(match outcome.object {
            Some(object) if object.condition != Some(Condition::Gone) => {
                LookResult::Object(Box::new(object))
            }
            None if is_running => LookResult::Running,
            _ => LookResult::Nothing,
        })
    }
}
