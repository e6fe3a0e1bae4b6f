//! Fails a plan that would destroy a protected object, so that its dependants are not destroyed first.

use serde_json::{Map, Value as Json};

use super::ResourceType;
use super::metadata::{Metadata, id_of};
use super::plan::Plan;
use crate::diagnostic::Diagnostic;
use crate::schema::protection;
use crate::value::Value;

/// For `-replace` and `replace_triggered_by`, core plans as usual, and then again with no prior
/// state. Only the first plan's private state reaches the second, so this key in it tells of the
/// protection. An apply writes private state anew, without it.
const MARK: &str = "crudline_protected";
/// `true` in base64, as Go's framework wants each value.
const MARK_VALUE: &str = "dHJ1ZQ==";

impl ResourceType {
    /// Returns the private state for the plan's reply.
    pub fn guard_plan(
        &self,
        prior: &Value,
        plan: &Plan,
        private: Vec<u8>,
    ) -> Result<Vec<u8>, Diagnostic> {
        let Some(flag) = self.ty.fields().iter().find(|field| field.protects) else {
            return Ok(private);
        };
        let keys = match private.is_empty() {
            true => Some(Map::new()),
            false => serde_json::from_slice::<Map<String, Json>>(&private).ok(),
        };
        if prior.is_null() && keys.as_ref().is_some_and(|keys| keys.contains_key(MARK)) {
            return Err(self.protected("The object", flag.name, "replaced"));
        }
        if plan.planned.is_null() {
            self.guard(prior, "destroyed")?;
        } else if !plan.replace.is_empty() {
            self.guard(prior, "replaced")?;
        }
        match keys.filter(|_| self.guard(prior, "").is_err()) {
            Some(mut keys) => {
                keys.insert(MARK.to_owned(), MARK_VALUE.into());
                Ok(Json::Object(keys).to_string().into_bytes())
            }
            None => Ok(private),
        }
    }

    /// No plan is told of a tainted object, so the apply asks too.
    pub(super) fn guard(&self, stored: &Value, fate: &str) -> Result<(), Diagnostic> {
        let Some(id) = id_of(stored) else {
            return Ok(());
        };
        let progress = Metadata::of(stored)?.progress;
        match protection::forbidding(&self.ty, stored, progress.as_ref()) {
            Some(flag) => Err(self.protected(&id, flag.name, fate)),
            None => Ok(()),
        }
    }

    fn protected(&self, object: &str, flag: &str, fate: &str) -> Diagnostic {
        Diagnostic::error(
            format!("A protected {} can't be {fate}", self.name),
            format!(
                "{object} has {flag} = true. To go ahead, first apply {flag} = false, with no change \
                 that replaces the object. If it is tainted, untaint it for that."
            ),
        )
    }
}
