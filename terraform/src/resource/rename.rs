//! Plans an update that may change the object's ID.

use super::lifecycle::Lifecycle;
use super::metadata::{self, Metadata, id_of};
use super::{ID, ResourceType};
use crate::diagnostic::Diagnostic;
use crate::schema::agreement::Memory;
use crate::schema::{Field, compare};
use crate::value::Value;

impl ResourceType {
    /// Whether no update gives the object another ID, but a read may report one.
    pub(super) fn moves_only_with_parent(&self) -> bool {
        let capabilities = self.capabilities;
        capabilities.has_current_id() && !capabilities.has_id() && !capabilities.renames()
    }

    pub(super) fn can_rename(&self) -> bool {
        self.capabilities.has_id() || self.capabilities.renames()
    }

    /// Makes `id` unknown in `planned` if its update may rename the object. Only then, because
    /// whatever depends on an unknown ID may be replaced. `lifecycle` is absent while the provider
    /// is not configured.
    pub fn plan_id(
        &self,
        prior: &Value,
        planned: &mut Value,
        memory: &Memory,
        lifecycle: Option<&dyn Lifecycle>,
    ) -> Result<(), Diagnostic> {
        let can_move = self.can_rename() || self.moves_only_with_parent();
        let Some(id) = id_of(prior).filter(|_| can_move && !planned.is_null()) else {
            return Ok(());
        };
        let arguments = compare::resolve(&self.ty, planned, &Value::Null);
        let are_known = self
            .arguments()
            .all(|field| planned.get(field.name).is_known());
        if are_known && !self.needs_update(prior, &arguments, memory)? {
            return Ok(());
        }
        let chosen = |object: &Value| lifecycle?.chosen_id(object);
        // Arguments that are not known yet stand at their old values here.
        let may_change = match chosen(&compare::resolve(&self.ty, planned, prior)) {
            _ if self.moves_only_with_parent() => {
                self.changes_part_of(&id, prior, planned) == Some(true)
            }
            _ if !self.capabilities.has_id() || Metadata::of(prior)?.tentative_id.is_some() => true,
            // The API may have spelt the old one its own way.
            Some(new) if new != id && chosen(prior).as_ref() != Some(&new) => true,
            Some(_) if are_known => false,
            // If no argument is in the ID, as with a hash, any may be behind it.
            _ => self.changes_part_of(&id, prior, planned).unwrap_or(true),
        };
        if may_change {
            planned.set(ID, Value::Unknown);
            planned.set(metadata::ATTRIBUTE, Value::Unknown);
        }
        Ok(())
    }

    /// Where `id` can't be asked: whether an argument changes whose old value is in the ID. `None` if
    /// no argument is in it.
    fn changes_part_of(&self, id: &str, prior: &Value, planned: &Value) -> Option<bool> {
        let id = letters_and_digits(id);
        let is_in_id = |field: &&Field| {
            let old = match prior.get(field.name) {
                Value::String(text) => letters_and_digits(text),
                Value::Number(number) => letters_and_digits(&number.to_string()),
                _ => return false,
            };
            !old.is_empty() && id.contains(&old)
        };
        let mut parts = self.arguments().filter(is_in_id).peekable();
        parts.peek()?;
        Some(parts.any(|field| planned.get(field.name) != prior.get(field.name)))
    }
}

/// What "My Role" and its slug `my-role` have in common.
fn letters_and_digits(text: &str) -> String {
    text.to_lowercase()
        .replace(|c: char| !c.is_alphanumeric(), "")
}
