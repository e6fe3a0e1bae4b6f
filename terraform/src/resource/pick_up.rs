//! Decides what a create does about the earlier ones that it repeats: it picks one up if that is
//! certain to be right, and otherwise stops. `docs/journal.md` has the rule as a table.

use std::collections::BTreeSet;

use crudline::{Condition, Failure, FailureKind};

use super::Live;
use super::driver::{Observed, Outcome};
use super::look::Sight;
use crate::diagnostic::Diagnostic;
use crate::explain;
use crate::journal::wording::Doubt;
use crate::journal::{Earlier, Ticket};
use crate::schema::{Role, compare};
use crate::secrets;
use crate::timeouts::Limits;
use crate::value::Value;

const UNTRACEABLE: &str = "The API offers no way to tell whether that made an object: look for one, and import or delete it.";
const SECRET_LOST: &str = "A secret that the API shows only once was lost with that run: unless a state holds the object, delete it.";
const STRANGER: &str = "The object that has that ID now was not made by it.";
const IN_STATE: &str = "Its object has been imported since.";

pub(super) enum PickUp<'a> {
    Done(Box<(Ticket<'a>, Outcome)>),
    /// Its object is left to the user, and this create makes another.
    Abandoned,
    /// It has no object to offer, but another earlier create may.
    Nothing,
}

impl<'a> Live<'a> {
    pub(super) async fn pick_up(
        &self,
        earlier: Earlier,
        planned: &Value,
        limits: &Limits,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<PickUp<'a>, Diagnostic> {
        let capabilities = self.schema.capabilities;
        let (earlier, doubt) = match self.look(earlier, limits).await? {
            Sight::Nothing => return Ok(PickUp::Nothing),
            Sight::Stranger(earlier) => {
                warnings.push(earlier.left_behind(STRANGER));
                return Ok(PickUp::Nothing);
            }
            Sight::Blind(earlier) if !capabilities.is_create_idempotent() => {
                return Ok(self.abandon(&earlier, UNTRACEABLE, warnings).await);
            }
            Sight::Blind(earlier) => {
                let doubt = (!earlier.same_credentials).then_some(Doubt::OtherCredentials);
                (*earlier, doubt)
            }
            Sight::Object(found) => {
                let (earlier, object) = *found;
                let is_whole =
                    object.condition == Some(Condition::Ready) && !capabilities.has_finish();
                if is_whole && !self.lost_secrets(&earlier, planned, &object).is_empty() {
                    return Ok(self.abandon(&earlier, SECRET_LOST, warnings).await);
                }
                let doubt = self.unproved(planned, &object, capabilities.has_find());
                (earlier, doubt)
            }
        };
        be_certain(&earlier, doubt)?;
        match self.journal.claim(&earlier).await? {
            Some(ticket) => {
                self.resume(earlier, ticket, planned, limits, warnings)
                    .await
            }
            None => Ok(PickUp::Nothing),
        }
    }

    async fn resume(
        &self,
        mut earlier: Earlier,
        ticket: Ticket<'a>,
        planned: &Value,
        limits: &Limits,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<PickUp<'a>, Diagnostic> {
        let outcome = self.run_create(planned, &ticket, limits).await?;
        let ending = outcome.failure.as_ref().map(Failure::kind);
        let Some(object) = &outcome.object else {
            return Ok(PickUp::Done(Box::new((ticket, outcome))));
        };
        if ending == Some(FailureKind::Gone) {
            self.journal.absent(&earlier).await;
            return Ok(PickUp::Nothing);
        }
        // Only the resend could say which object the key leads to, so its proof comes late.
        if earlier.trace().id.is_none() {
            let Some(now) = self.journal.current(vec![earlier.trace().key]).await?.pop() else {
                warnings.push(earlier.left_behind(IN_STATE));
                return Ok(PickUp::Nothing);
            };
            be_certain(&now, self.unproved(planned, object, true))?;
            earlier = now;
        }

        let mut missing = self.lost_secrets(&earlier, planned, object);
        if ending.is_none() && !missing.is_empty() {
            return Ok(self.abandon(&earlier, SECRET_LOST, warnings).await);
        }
        // If the create's reply was never seen, there is no telling what it held.
        if ending.is_none() && earlier.trace().secrets.is_empty() {
            let fields = self.schema.ty.fields().iter();
            let secret = fields.filter(|field| field.sensitive && field.role == Role::Computed);
            missing = secret.map(|field| field.name.to_owned()).collect();
            missing = &missing - &self.secrets_of(planned, object);
        }
        warnings.push(match missing.is_empty() {
            true => earlier.picked_up(),
            false => explain::without_secrets(&self.schema.name, &object.id, &missing),
        });
        Ok(PickUp::Done(Box::new((ticket, outcome))))
    }

    async fn abandon(
        &self,
        earlier: &Earlier,
        reason: &str,
        warnings: &mut Vec<Diagnostic>,
    ) -> PickUp<'a> {
        self.journal.abandon(earlier).await;
        warnings.push(earlier.left_behind(reason));
        PickUp::Abandoned
    }

    /// Why `object` may not be what a create of `planned` made. `by_key` says that the create's
    /// key led to it.
    fn unproved(&self, planned: &Value, object: &Observed, by_key: bool) -> Option<Doubt> {
        let seen = self.seen(object).unwrap_or_default();
        if !seen.is_null() && !compare::agrees(&self.schema.ty, planned, &seen) {
            return Some(Doubt::Differs);
        }
        // A name that the ID is made of says no more than the ID does.
        let has_evidence = self.schema.arguments().any(|field| {
            let (sent, shown) = (planned.get(field.name), seen.get(field.name));
            let in_id = sent.as_str().is_some_and(|text| object.id.contains(text));
            field.reported && sent.is_known() && !sent.is_vacant() && !shown.is_vacant() && !in_id
        });
        (!by_key && !has_evidence).then_some(Doubt::OnlyItsId)
    }

    fn lost_secrets(
        &self,
        earlier: &Earlier,
        planned: &Value,
        object: &Observed,
    ) -> BTreeSet<String> {
        &earlier.trace().secrets - &self.secrets_of(planned, object)
    }

    fn secrets_of(&self, planned: &Value, object: &Observed) -> BTreeSet<String> {
        let ty = &self.schema.ty;
        secrets::issued(ty, &compare::resolve(ty, planned, &object.state))
    }
}

/// Stops at a doubt about the object or about the entry, unless the user has settled it.
fn be_certain(earlier: &Earlier, about_object: Option<Doubt>) -> Result<(), Diagnostic> {
    match about_object.or(earlier.doubt()) {
        Some(doubt) if !earlier.is_vouched_for => Err(earlier.stopped(doubt)),
        _ => Ok(()),
    }
}
