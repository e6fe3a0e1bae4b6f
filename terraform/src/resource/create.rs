//! Creates an object, or picks up a create that an earlier run didn't live to finish.

use std::collections::BTreeSet;
use std::time::Duration;

use crudline::{Failure, FailureKind};
use tokio::time::{Instant, timeout_at};
use tokio_util::sync::CancellationToken;

use super::driver::{Observed, Outcome, Work};
use super::look::{LOOK_LIMIT, is_gone};
use super::notes::{self, Notes};
use super::{ID, Live};
use crate::diagnostic::Diagnostic;
use crate::explain::{self, Kept};
use crate::journal::{Leftover, Ticket};
use crate::schema::{Role, compare};
use crate::secrets;
use crate::timeouts::{self, Limits};
use crate::value::Value;

impl Live<'_> {
    pub(super) async fn create(
        &self,
        state: &mut Value,
        planned: &Value,
        config: &Value,
        hung_up: &CancellationToken,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<(), Diagnostic> {
        let create = self.schema.create_of(config);
        let mut limits = self.limits.for_object(planned);
        let began = Instant::now();
        let (ticket, outcome) = loop {
            let Some(ticket) = self.journal.claim(&create).await else {
                let (ticket, unwritten) = self.journal.begin(&create).await;
                // Another machine may have destroyed them, so that this journal never saw them in state.
                let patience = Instant::now() + LOOK_LIMIT;
                for leftover in &unwritten {
                    let gone = is_gone(leftover, self.lifecycle, self.limits, self.journal);
                    if timeout_at(patience, gone).await != Ok(true) {
                        warnings.push(leftover.warning());
                    }
                }
                let outcome = self.run_create(planned, &ticket, &limits).await?;
                break (ticket, outcome);
            };
            if let Some(outcome) = self.pick_up(planned, &ticket, &limits, warnings).await {
                break (ticket, outcome);
            }
            // In whole milliseconds, since a failure shows what was left as its limit.
            limits.spent = Duration::from_millis(began.elapsed().as_millis() as u64);
        };

        let Some(object) = &outcome.object else {
            return outcome.failure.map_or(Ok(()), |failure| {
                Err(self.failed_without_id(&failure, &ticket, &limits))
            });
        };
        let stored = self.store(state, planned, object);
        ticket.hand_over(hung_up).await;
        stored?;
        let Some(failure) = outcome.failure else {
            return Ok(());
        };
        let name = &self.schema.name;
        if timeouts::is_tolerated(planned, &failure) {
            warnings.push(explain::unfinished(name, &failure));
            return Ok(());
        }
        *state = self.absorb(state, object)?;
        let kept = Kept::Tainted {
            retained: self.schema.retained,
        };
        Err(explain::failure(name, &failure, &limits, kept))
    }

    async fn run_create(
        &self,
        planned: &Value,
        ticket: &Ticket<'_>,
        limits: &Limits,
    ) -> Result<Outcome, Diagnostic> {
        let ty = &self.schema.ty;
        let work = Work::Create {
            planned,
            ty,
            ticket,
        };
        self.lifecycle.run(work, limits).await
    }

    /// Carries on with an earlier create. `None` if its object turns out not to be the one to have.
    async fn pick_up(
        &self,
        planned: &Value,
        ticket: &Ticket<'_>,
        limits: &Limits,
        warnings: &mut Vec<Diagnostic>,
    ) -> Option<Outcome> {
        let (key, earlier) = ticket.earlier()?;
        tracing::info!(resource = self.schema.name, %key, "picking up a create from the journal");
        let outcome = self.run_create(planned, ticket, limits).await.ok()?;
        let Some(object) = &outcome.object else {
            return Some(outcome);
        };
        if ticket.is_taken(&object.id) {
            return None;
        }
        let ending = outcome.failure.as_ref().map(Failure::kind);
        if ending == Some(FailureKind::Gone) {
            ticket.absent().await;
            return None;
        }

        let state = compare::resolve(&self.schema.ty, planned, &object.state);
        let present = secrets::issued(&self.schema.ty, &state);
        let issued = earlier
            .map(|object| object.secrets.clone())
            .unwrap_or_default();
        let mut missing: BTreeSet<_> = issued.difference(&present).cloned().collect();
        if ending.is_none() && !missing.is_empty() {
            warnings.extend(ticket.secret_lost().await.as_ref().map(Leftover::warning));
            return None;
        }
        // If the create's reply was never seen, there is no telling what it held.
        if ending.is_none() && issued.is_empty() {
            let fields = self.schema.ty.fields().iter();
            let secret = fields.filter(|field| field.sensitive && field.role == Role::Computed);
            missing.extend(secret.map(|field| field.name.to_owned()));
            missing.retain(|name| !present.contains(name));
        }
        if !missing.is_empty() {
            warnings.push(explain::without_secrets(
                &self.schema.name,
                &object.id,
                &missing,
            ));
        }
        Some(outcome)
    }

    /// Gives `state` the ID even if what was seen doesn't fit the schema.
    fn store(
        &self,
        state: &mut Value,
        planned: &Value,
        object: &Observed,
    ) -> Result<(), Diagnostic> {
        let seen = self.seen(object);
        *state = compare::resolve(
            &self.schema.ty,
            planned,
            seen.as_ref().unwrap_or(&Value::Null),
        );
        state.set(ID, object.id.as_str().into());
        let notes = Notes::new(&object.id, &object.progress);
        state.set(notes::ATTRIBUTE, notes.to_value());
        seen.map(drop)
    }

    fn failed_without_id(&self, failure: &Failure, ticket: &Ticket, limits: &Limits) -> Diagnostic {
        let entry = ticket.traceable_entry();
        let kept = match (failure.kind(), &entry) {
            (FailureKind::OutcomeUnknown, Some(file)) => Kept::InJournal(file),
            _ => Kept::Nothing,
        };
        explain::failure(&self.schema.name, failure, limits, kept)
    }
}
