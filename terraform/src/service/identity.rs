//! The calls about resource identity, and the identity in every other reply.

use super::objects::no_such_type;
use super::{Service, decode, encode, report};
use crate::diagnostic::Diagnostic;
use crate::identity::IdentityType;
use crate::plugin::messages::{
    IdentityData, IdentitySchemasReply, Import, UpgradeIdentity, UpgradeIdentityReply,
};
use crate::schema::wire;
use crate::value::Value;

impl Service {
    pub fn identity_schemas(&self) -> IdentitySchemasReply {
        let identities = self.catalog.identities.iter();
        let schemas = identities.map(|(name, identity)| (name.clone(), wire::identity(identity)));
        IdentitySchemasReply {
            schemas: schemas.collect(),
            diagnostics: Vec::new(),
        }
    }

    pub fn upgrade_identity(&self, call: UpgradeIdentity) -> UpgradeIdentityReply {
        let stored = call.identity.unwrap_or_default().json;
        let schema = self.catalog.identities.get(&call.type_name);
        let upgraded = (schema.ok_or_else(|| no_such_type(&call.type_name)))
            .and_then(|schema| schema.upgrade(call.version, &stored));
        UpgradeIdentityReply {
            identity: upgraded.as_ref().ok().and_then(data),
            diagnostics: report(upgraded.err()),
        }
    }

    /// The identity for a reply with this object, which is `None` after an error. Core erases an
    /// identity that a reply lacks, so the `earlier` one stays unless there is a better one.
    pub(super) fn identify(
        &self,
        type_name: &str,
        object: Option<&Value>,
        earlier: Option<IdentityData>,
    ) -> Option<IdentityData> {
        let schema = self.catalog.identities.get(type_name);
        let (Some(schema), Some(object)) = (schema, object.filter(|it| !it.is_null())) else {
            return earlier;
        };
        let known = read(schema, earlier.clone()).unwrap_or_default();
        let defaults = self.identity_defaults(type_name);
        data(&schema.of_object(object, [&known, &defaults])).or(earlier)
    }

    /// The ID that an import gives, or that its identity makes.
    pub(super) fn import_id(&self, call: &Import) -> Result<String, Diagnostic> {
        match self.asked_identity(call)? {
            Some((schema, asked)) => {
                schema.import_id(&asked, &self.identity_defaults(&call.type_name))
            }
            None => Ok(call.id.clone()),
        }
    }

    /// Refuses an imported object that has another identity than the import gave.
    pub(super) fn check_imported(&self, call: &Import, object: &Value) -> Result<(), Diagnostic> {
        let Some((schema, asked)) = self.asked_identity(call)? else {
            return Ok(());
        };
        schema.check_imported(&asked, object, self.identity_defaults(&call.type_name))
    }

    fn asked_identity(&self, call: &Import) -> Result<Option<(&IdentityType, Value)>, Diagnostic> {
        let Some(schema) = self.catalog.identities.get(&call.type_name) else {
            return Ok(None);
        };
        let asked = read(schema, call.identity.clone())?;
        Ok((!asked.is_null()).then_some((schema, asked)))
    }

    /// Null while the provider is not configured.
    fn identity_defaults(&self, type_name: &str) -> Value {
        let session = self.session();
        let defaults = session.and_then(|it| it.handlers.identity_defaults.get(type_name).cloned());
        defaults.unwrap_or_default()
    }
}

fn read(schema: &IdentityType, identity: Option<IdentityData>) -> Result<Value, Diagnostic> {
    decode(&schema.ty, identity.and_then(|identity| identity.value))
}

fn data(identity: &Value) -> Option<IdentityData> {
    let value = encode(identity);
    (!identity.is_null()).then_some(IdentityData { value })
}
