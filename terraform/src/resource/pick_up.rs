//! Decides what a create does about the earlier ones that it repeats: it picks one up if that is
//! certain to be right, and otherwise stops. `docs/journal.md` has the rule as a table.

use std::collections::BTreeSet;

use crudline::{Condition, Failure, FailureKind};

use super::Live;
use super::driver::{Observed, Outcome};
use super::look::Sight;
use crate::diagnostic::Diagnostic;
use crate::journal::{Change, Doubt, Earlier, Ticket};
use crate::schema::{self, Role, compare};
use crate::timeouts::Limits;
use crate::value::Value;
use crate::{explain, secrets};

const UNTRACEABLE: &str = "The API offers no way to tell whether that made an object, so a new \
                           one is made. Look for the first, and import or delete it.";
const SECRET_LOST: &str = "A secret that the API shows only once was lost with that run, so a new \
                           object is made. If the first is yours and in no state, delete it.";
const STRANGER: &str = "The object that has that ID now was not made by it.";
const IN_STATE: &str = "Its object is in state already.";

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
        mut earlier: Earlier,
        planned: &Value,
        limits: &Limits,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<PickUp<'a>, Diagnostic> {
        let (journal, can) = (self.journal, self.schema.capabilities);
        let mut pass_over = async |earlier: &Earlier, reason, next| {
            if matches!(next, PickUp::Abandoned) {
                journal.change(earlier, Change::Abandon).await?;
            }
            warnings.push(earlier.passed_over(reason));
            Ok(next)
        };
        let doubt = match self.look(&mut earlier, limits).await? {
            Sight::Object(object) => {
                let is_whole = object.condition == Some(Condition::Ready) && !can.has_finish();
                if is_whole && self.recovered(&earlier, planned, &object).is_none() {
                    return pass_over(&earlier, SECRET_LOST, PickUp::Abandoned).await;
                }
                self.unproved(planned, &object, can.has_find())
            }
            Sight::Blind if can.is_create_idempotent() => {
                (!earlier.same_credentials).then_some(Doubt::OtherCredentials)
            }
            Sight::Blind => return pass_over(&earlier, UNTRACEABLE, PickUp::Abandoned).await,
            Sight::Stranger => return pass_over(&earlier, STRANGER, PickUp::Nothing).await,
            Sight::Nothing => return Ok(PickUp::Nothing),
        };
        earlier.be_certain(doubt)?;
        let Some(mut earlier) = journal.change(&earlier, Change::Claim).await? else {
            return Ok(PickUp::Nothing);
        };

        let ticket = Ticket::claimed(journal, &earlier);
        let outcome = self.run_create(planned, &ticket, limits).await?;
        let ending = outcome.failure.as_ref().map(Failure::kind);
        if ending == Some(FailureKind::Gone) {
            return self.absent(&earlier).await.map(|()| PickUp::Nothing);
        }
        // Only the resend could say which object the key leads to, so its proof comes late.
        if let (None, Some(object)) = (&earlier.trace().id, &outcome.object) {
            let Some(now) = journal.change(&earlier, Change::Claim).await? else {
                return pass_over(&earlier, IN_STATE, PickUp::Nothing).await;
            };
            now.be_certain(self.unproved(planned, object, true))?;
            earlier = now;
        }
        if let (None, Some(object)) = (ending, &outcome.object) {
            let Some(warning) = self.recovered(&earlier, planned, object) else {
                return pass_over(&earlier, SECRET_LOST, PickUp::Abandoned).await;
            };
            warnings.push(warning);
        }
        Ok(PickUp::Done(Box::new((ticket, outcome))))
    }

    /// Why `object` may not be what a create of `planned` made. `by_key` says that its key led to it.
    fn unproved(&self, planned: &Value, object: &Observed, by_key: bool) -> Option<Doubt> {
        let seen = self.seen(object).unwrap_or_default();
        // A handler may carry an argument over from the last state, and here it had none.
        let shown = schema::object(self.schema.ty.fields(), |field| {
            match seen.get(field.name) {
                Value::Null => planned.get(field.name).clone(),
                value => value.clone(),
            }
        });
        if !compare::agrees(&self.schema.ty, planned, &shown) {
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

    /// What to say of an object that was picked up. `None` if it is no use without a lost secret.
    fn recovered(
        &self,
        earlier: &Earlier,
        planned: &Value,
        object: &Observed,
    ) -> Option<Diagnostic> {
        let (ty, issued) = (&self.schema.ty, &earlier.trace().secrets);
        let present = secrets::issued(ty, &compare::resolve(ty, planned, &object.state));
        // If the create's reply was never seen, there is no telling what it held.
        let fields = ty.fields().iter().filter(|_| issued.is_empty());
        let possible = fields.filter(|field| field.sensitive && field.role == Role::Computed);
        let missing = &BTreeSet::from_iter(possible.map(|field| field.name.to_owned())) - &present;
        let warning = match missing.is_empty() {
            true => earlier.picked_up(),
            false => explain::without_secrets(&self.schema.name, &object.id, &missing),
        };
        issued.is_subset(&present).then_some(warning)
    }
}
