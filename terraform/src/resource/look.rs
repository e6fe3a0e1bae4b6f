//! Asks the API what became of an earlier create, with reads alone.

use crudline::Condition;

use super::Live;
use super::driver::{Observed, Work};
use crate::diagnostic::Diagnostic;
use crate::journal::{Earlier, Trace};
use crate::timeouts::Limits;

pub(crate) enum Sight {
    /// Its object, with the entry as it is now. If there is a `find`, that led to it.
    Object(Box<(Earlier, Observed)>),
    /// There is only a key, and no `find` to look it up.
    Blind(Box<Earlier>),
    /// Its ID belongs to an object that its key doesn't lead to.
    Stranger(Box<Earlier>),
    /// It left no object, or state or another process has that.
    Nothing,
}

impl Live<'_> {
    /// The entry gains its ID, or ends if there is no object.
    pub async fn look(&self, earlier: Earlier, limits: &Limits) -> Result<Sight, Diagnostic> {
        let (trace, has_find) = (earlier.trace(), self.schema.capabilities.has_find());
        if trace.id.is_none() && !has_find {
            return Ok(Sight::Blind(Box::new(earlier)));
        }
        let Some(mut object) = self.read(&earlier, trace, limits).await? else {
            self.journal.absent(&earlier).await;
            return Ok(Sight::Nothing);
        };
        if trace.id.is_some() && has_find {
            let key_alone = Trace {
                id: None,
                progress: None,
                ..trace.clone()
            };
            let Some(found) = self.read(&earlier, &key_alone, limits).await? else {
                self.journal.absent(&earlier).await;
                return Ok(Sight::Stranger(Box::new(earlier)));
            };
            object = found;
        }
        if trace.id.as_ref() == Some(&object.id) {
            return Ok(Sight::Object(Box::new((earlier, object))));
        }
        let found = Trace {
            id: Some(object.id.clone()),
            progress: Some(object.progress.clone()),
            ..trace.clone()
        };
        let earlier = self.journal.identify(&earlier, found).await?;
        Ok(earlier.map_or(Sight::Nothing, |now| Sight::Object(Box::new((now, object)))))
    }

    /// `None` once absence is established.
    async fn read(
        &self,
        earlier: &Earlier,
        trace: &Trace,
        limits: &Limits,
    ) -> Result<Option<Observed>, Diagnostic> {
        let outcome = self.lifecycle.run(Work::Look { trace }, limits).await;
        let outcome = outcome.map_err(|error| earlier.unchecked(&error.detail))?;
        match outcome.failure {
            Some(failure) => {
                let facts = format!("The {} ({}).", failure.summary(), failure.details());
                Err(earlier.unchecked(&facts))
            }
            None => Ok(outcome
                .object
                .filter(|seen| seen.condition != Some(Condition::Gone))),
        }
    }
}
