//! Plans an update that may change the object's ID.

use super::driver::Lifecycle;
use super::notes::{self, Notes, id_of};
use super::{ID, ResourceType};
use crate::diagnostic::Diagnostic;
use crate::schema::compare;
use crate::schema::echo::Echoes;
use crate::value::Value;

impl ResourceType {
    /// Makes `id` unknown in `planned` if its update may rename the object. Only then, because
    /// whatever depends on an unknown ID may be replaced. `lifecycle` is absent while the provider
    /// is not configured.
    pub fn plan_id(
        &self,
        prior: &Value,
        planned: &mut Value,
        echoes: &Echoes,
        lifecycle: Option<&dyn Lifecycle>,
    ) -> Result<(), Diagnostic> {
        let can_rename = self.capabilities.has_id() || self.capabilities.renames();
        let Some(id) = id_of(prior).filter(|_| can_rename && !planned.is_null()) else {
            return Ok(());
        };
        let arguments = compare::resolve(&self.ty, planned, &Value::Null);
        let are_known = self
            .arguments()
            .all(|field| planned.get(field.name).is_known());
        if are_known && !self.needs_update(prior, &arguments, echoes)? {
            return Ok(());
        }
        let chosen = |object| lifecycle?.chosen_id(object);
        let may_change = match chosen(&arguments).filter(|_| are_known) {
            _ if !self.capabilities.has_id() || Notes::of(prior)?.tentative_id.is_some() => true,
            // The API may have spelt the old one its own way.
            Some(new) => new != id && chosen(prior) != Some(new),
            None => self.changes_part_of(&id, prior, planned),
        };
        if may_change {
            planned.set(ID, Value::Unknown);
            planned.set(notes::ATTRIBUTE, Value::Unknown);
        }
        Ok(())
    }

    /// Where `id` can't be asked yet: whether an argument changes whose old value is in the ID.
    fn changes_part_of(&self, id: &str, prior: &Value, planned: &Value) -> bool {
        let id = id.to_lowercase();
        self.arguments().any(|field| {
            let old = match prior.get(field.name) {
                Value::String(text) if !text.is_empty() => text.to_lowercase(),
                Value::Number(number) => number.to_string(),
                _ => return false,
            };
            planned.get(field.name) != prior.get(field.name) && id.contains(&old)
        })
    }
}
