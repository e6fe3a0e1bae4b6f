//! Asks the API what became of an earlier create, with reads alone.

use crudline::Condition;

use super::Live;
use super::driver::{Observed, Work};
use crate::diagnostic::Diagnostic;
use crate::journal::{Change, Earlier, Trace};
use crate::timeouts::Limits;

pub(crate) enum Sight {
    /// Its object. If there is a `find`, that led to it.
    Object(Box<Observed>),
    /// There is only a key, and no `find` to look it up.
    Blind,
    /// Its ID belongs to an object that its key doesn't lead to.
    Stranger,
    /// It left no object, or state or another process has that.
    Nothing,
}

impl Live<'_> {
    /// The entry gains its ID, or ends if it has no object.
    pub async fn look(&self, earlier: &mut Earlier, limits: &Limits) -> Result<Sight, Diagnostic> {
        let (mut trace, has_find) = (earlier.trace().clone(), self.schema.capabilities.has_find());
        if trace.id.is_none() && !has_find {
            return Ok(Sight::Blind);
        }
        let mut object = self.read(earlier, &trace, limits).await?;
        let mut otherwise = Sight::Nothing;
        if object.is_some() && has_find && trace.id.is_some() {
            otherwise = Sight::Stranger;
            (trace.id, trace.progress) = (None, None);
            object = self.read(earlier, &trace, limits).await?;
        }
        let Some(object) = object else {
            self.absent(earlier).await?;
            return Ok(otherwise);
        };
        if earlier.trace().id.as_ref() != Some(&object.id) {
            (trace.id, trace.progress) = (Some(object.id.clone()), Some(object.progress.clone()));
            let learnt = self.journal.change(earlier, Change::Learn(Box::new(trace)));
            let Some(now) = learnt.await? else {
                return Ok(Sight::Nothing);
            };
            *earlier = now;
        }
        Ok(Sight::Object(Box::new(object)))
    }

    /// Other credentials may be another account's, to which the object would look absent anyway.
    pub(super) async fn absent(&self, earlier: &Earlier) -> Result<(), Diagnostic> {
        if earlier.same_credentials {
            self.journal.change(earlier, Change::End).await?;
        }
        Ok(())
    }

    /// `None` once absence is established.
    async fn read(
        &self,
        earlier: &Earlier,
        trace: &Trace,
        limits: &Limits,
    ) -> Result<Option<Observed>, Diagnostic> {
        let unseen = |reason| earlier.stop(&format!("Looking for the object failed. {reason}"));
        let outcome = self.lifecycle.run(Work::Look { trace }, limits).await;
        let outcome = outcome.map_err(|error| unseen(error.detail))?;
        if let Some(failure) = outcome.failure {
            let (summary, details) = (failure.summary(), failure.details());
            return Err(unseen(format!("The {summary} ({details}).")));
        }
        let exists = |seen: &Observed| seen.condition != Some(Condition::Gone);
        Ok(outcome.object.filter(exists))
    }
}
