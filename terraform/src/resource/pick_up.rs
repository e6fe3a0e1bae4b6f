//! Decides what a create does about the earlier ones that it repeats: it picks one up if that is
//! certain to be right, and otherwise stops. `docs/journal.md` has the rule as a table.

use std::sync::Arc;
use std::time::Duration;

use crudline::{Failure, FailureKind, Progress};
use tokio::time::{Instant, sleep};

use super::look::LookResult;
use super::outcome::{Observed, Outcome};
use super::{Live, Settling};
use crate::diagnostic::Diagnostic;
use crate::journal::{
    Change, Create, Earlier, EntryHandle, JournalError, Offer, PickUpRisk, Subject, Trace,
};
use crate::schema::agreement::Write;
use crate::schema::{self, compare, write_only};
use crate::timeouts::Limits;
use crate::value::Value;

/// How often, and for how long, a create checks whether an orphaned provider has exited.
const OWNER_CHECK: Duration = Duration::from_millis(100);
const OWNER_WAIT: Duration = Duration::from_secs(60);

const UNTRACEABLE: &str = "The API offers no way to tell whether that made an object, so a new \
                           one is made. Look for the first, and import or delete it.";
const STRANGER: &str = "The object that has that ID now was not made by it.";
const IN_STATE: &str = "Its object is in state already.";

/// What ties an object to an earlier create, apart from its arguments.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Evidence {
    /// The create's key, its operation, or the uid that it saw.
    Proof,
    /// The ID that the API gave it.
    Id,
    /// Only an ID that anyone may have taken since.
    Name,
}

impl<'a> Live<'a> {
    /// `None` if a new object is to be made. `limits` then has what is left of the timeout.
    pub(super) async fn pick_up(
        &self,
        create: &Create,
        planned: &Value,
        settling: &Arc<Settling>,
        limits: &mut Limits,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<Option<(EntryHandle<'a>, Outcome)>, Diagnostic> {
        let (began, capabilities) = (Instant::now(), self.schema.capabilities);
        let can_resend = capabilities.is_create_idempotent();
        // In whole seconds, since a failure shows what was left as its limit.
        let spent = || Duration::from_secs(began.elapsed().as_secs());
        let earlier = loop {
            limits.spent = spent();
            let Some(mut earlier) = self.next_match(create).await? else {
                return Ok(None);
            };
            let risk = match self.look(&mut earlier, Some(planned), limits).await? {
                LookResult::Object(object) => {
                    let evidence = self.evidence(earlier.trace());
                    // IDs repeat between accounts.
                    let may_be_namesake = evidence != Evidence::Proof && !earlier.same_credentials;
                    let risk = self.unproved(planned, &object, evidence);
                    risk.or(may_be_namesake.then_some(PickUpRisk::OtherCredentials))
                }
                LookResult::Running => None,
                LookResult::Blind if !can_resend => break earlier,
                LookResult::Blind => {
                    (!earlier.same_credentials).then_some(PickUpRisk::OtherCredentials)
                }
                LookResult::Stranger => {
                    warnings.push(earlier.passed_over(STRANGER));
                    continue;
                }
                LookResult::Nothing => continue,
            };
            earlier.be_certain(risk)?;
            let Some(mut earlier) = self.journal.change(&earlier, Change::Claim).await? else {
                continue;
            };

            let handle = EntryHandle::new(
                self.journal,
                Subject::Create(create.clone()),
                Some(&earlier),
            );
            let outcome = self.run_create(planned, settling, &handle, limits).await?;
            let ending = outcome.failure.as_ref().map(Failure::kind);
            let Some(object) = &outcome.object else {
                return Ok(Some((handle, outcome)));
            };
            if ending == Some(FailureKind::Gone) {
                self.absent(&earlier).await?;
                continue;
            }
            // The earlier create had no ID, so its object was unknown until the resend or the
            // operation named it just now. Check it here, or we could take over an object that is
            // already in state or is someone else's.
            if earlier.trace().id.is_none() {
                let Some(now) = self.journal.change(&earlier, Change::Claim).await? else {
                    warnings.push(earlier.passed_over(IN_STATE));
                    continue;
                };
                now.be_certain(self.unproved(planned, object, Evidence::Proof))?;
                earlier = now;
            }
            warnings.extend(ending.is_none().then(|| earlier.picked_up()));
            return Ok(Some((handle, outcome)));
        };
        self.journal.change(&earlier, Change::Abandon).await?;
        warnings.push(earlier.passed_over(UNTRACEABLE));
        limits.spent = spent();
        Ok(None)
    }

    async fn next_match(&self, create: &Create) -> Result<Option<Earlier>, JournalError> {
        let patience = Instant::now() + OWNER_WAIT;
        while Instant::now() < patience {
            let create = create.clone();
            match self.journal.ask(move |view| view.offer(&create)).await? {
                Offer::Of(earlier) => return Ok(Some(*earlier)),
                Offer::Soon => sleep(OWNER_CHECK).await,
                Offer::Nothing => return Ok(None),
            }
        }
        Err(JournalError::Busy)
    }

    fn evidence(&self, trace: &Trace) -> Evidence {
        let (capabilities, progress) = (self.schema.capabilities, trace.progress.as_ref());
        // `look` has compared the uid, if there is one.
        if capabilities.has_find() || trace.uid().is_some() {
            Evidence::Proof
        } else if capabilities.has_uid() || progress.is_some_and(Progress::is_in_doubt) {
            Evidence::Name
        } else {
            Evidence::Id
        }
    }

    /// Why `object` may not be what a create of `planned` made.
    fn unproved(
        &self,
        planned: &Value,
        object: &Observed,
        evidence: Evidence,
    ) -> Option<PickUpRisk> {
        let seen = self.seen(object).unwrap_or_default();
        // A handler may carry an argument over from the last state, and here it had none.
        let shown = schema::object(self.schema.ty.fields(), |field| {
            match seen.get(field.name) {
                Value::Null => planned.get(field.name).clone(),
                value => value.clone(),
            }
        });
        let sent = write_only::without(
            &self.schema.ty,
            &compare::resolve(&self.schema.ty, planned, &Value::Null),
        );
        let differences = Write::create(&self.schema.ty, &sent).differences(&shown);
        if !differences.is_empty() {
            return Some(PickUpRisk::Differs);
        }
        // Matching arguments are evidence that the object is ours. One that is part of the ID
        // doesn't count, since any object with that ID would match.
        let arguments_tell = self.schema.arguments().any(|field| {
            let (sent, shown) = (planned.get(field.name), seen.get(field.name));
            let in_id = [sent, shown]
                .into_iter()
                .filter_map(Value::as_str)
                .any(|text| object.id.contains(text));
            field.reported && sent.is_known() && !sent.is_vacant() && !shown.is_vacant() && !in_id
        });
        let is_proved = evidence == Evidence::Proof || (evidence == Evidence::Id && arguments_tell);
        (!is_proved).then_some(PickUpRisk::OnlyItsId)
    }
}
