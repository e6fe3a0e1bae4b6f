//! Opens state that this or an earlier release of the provider stored, which may have been in Go.

use super::{ResourceType, metadata};
use crate::diagnostic::Diagnostic;
use crate::schema::{lists, write_only};
use crate::secrets;
use crate::value::{Attributes, Value, json};

impl ResourceType {
    pub fn upgrade(&self, stored_version: i64, stored: &[u8]) -> Result<Value, Diagnostic> {
        let name = &self.name;
        let unreadable = |reason: String| {
            Diagnostic::error(
                format!("The stored state of a {name} can't be read"),
                reason,
            )
        };

        let attributes = match json::decode(stored) {
            Ok(Value::Map(attributes)) => attributes,
            Ok(_) => return Err(unreadable("It is not an object.".to_owned())),
            Err(error) => {
                return Err(unreadable(format!(
                    "Its attributes are refused because {error}."
                )));
            }
        };
        // Go's libraries drop an attribute that they don't know, so this also holds after going back.
        let is_inherited = !attributes.contains_key(metadata::ATTRIBUTE);
        let stored_version = (u32::try_from(stored_version).ok())
            .filter(|stored| *stored <= self.version)
            .ok_or_else(|| self.too_new(stored_version, is_inherited))?;
        let attributes = self
            .run_hooks(stored_version, attributes)
            .map_err(unreadable)?;
        let mut state = self.ty.conform(Value::Map(attributes)).map_err(|path| {
            unreadable(format!(
                "The stored {path} doesn't have the type that this release gives it. Either the state \
                 was edited, or the provider changed the type without an upgrade from version {stored_version}."
            ))
        })?;
        metadata::migrate(&mut state)?;
        if is_inherited {
            Self::inherit(&mut state);
        }
        Ok(state)
    }

    fn too_new(&self, stored_version: i64, is_inherited: bool) -> Diagnostic {
        let Self { name, version, .. } = self;
        let versions = format!(
            "This {name} has schema version {stored_version}, and this release reads up to {version}."
        );
        match is_inherited {
            false => Diagnostic::error(
                "The state was written by a newer release of this provider",
                format!("{versions} Upgrade the provider."),
            ),
            true => Diagnostic::error(
                format!("This release of the provider can't read the stored {name}"),
                format!(
                    "{versions} It was stored before the type was ported to crudline, and is left \
                     as it is. Use the release that wrote it, and report this to the provider's \
                     author: the spec needs `version = {stored_version}`, like Go's SchemaVersion."
                ),
            ),
        }
    }

    /// Takes attributes from an earlier schema version to this one.
    pub(super) fn run_hooks(
        &self,
        stored_version: u32,
        mut attributes: Attributes,
    ) -> Result<Attributes, String> {
        for from in stored_version..self.version {
            // The hook's error may quote what it was given.
            secrets::learn(&self.ty, &Value::Map(attributes.clone()));
            (self.upgrade)(from, &mut attributes).map_err(|error| {
                format!("Upgrading it from schema version {from} failed: {error}")
            })?;
        }
        let state = lists::unwrap(&self.ty, Value::Map(attributes));
        // An earlier release may have stored an argument that is write-only now.
        match write_only::without(&self.ty, &state) {
            Value::Map(attributes) => Ok(attributes),
            _ => Ok(Attributes::new()),
        }
    }
}
