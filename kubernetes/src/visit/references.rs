//! `spec.valuesFrom`: arguments that take their values from other resources.

use crudline_schema::host::{Field, Kind as Shape, Primitive, Role, Type, json};
use serde_json::Value as Json;

use crate::api::Lane;
use crate::catalog::{Catalog, Kind, Name};
use crate::host::Host;
use crate::leader::Source;
use crate::object::{Object, ValueFrom};
use crate::problem::{Problem, Reason, VisitError};
use crate::values::{argument_name, camel, has_secrets, is_secret, shown, versions};

/// An entry of `valuesFrom` that could be met.
pub(super) struct Reference<'a> {
    written: &'a ValueFrom,
    kind: &'a Kind,
    name: Name,
    /// None for a name that this release doesn't have, which may be an old one.
    argument: Option<&'a Field>,
}

impl<'a> Reference<'a> {
    /// Checks what needs no other resource.
    pub fn new(
        catalog: &'a Catalog,
        owner_kind: &'a Kind,
        owner: &Object,
        written: &'a ValueFrom,
    ) -> Result<Self, Problem> {
        let invalid = |why: String| blame(written, Reason::ReferenceInvalid, &why);
        let kind = (catalog.kinds.iter().find(|kind| kind.name == written.kind))
            .ok_or_else(|| invalid(format!("this operator has no kind {:?}.", written.kind)))?;
        let name = owner
            .metadata
            .full_name()
            .beside(&written.name)
            .map_err(invalid)?;
        if written.field != "id" {
            check_field(&kind.state, &written.field).map_err(|why| {
                invalid(format!(
                    "the field {:?} of a {} {why}",
                    written.field, kind.name
                ))
            })?;
        }
        let argument = owner_kind.arguments.fields().iter().find(|field| {
            field.role != Role::Computed
                && [camel(field.name), argument_name(field)].contains(&written.argument)
        });
        match argument {
            Some(field) if is_secret(field) => Err(invalid(format!(
                "it is sensitive, so it takes only a Secret: set {}.",
                argument_name(field)
            ))),
            // The API server fills in defaults, so only a value other than the default shows that
            // the user has set the argument.
            Some(field)
                if is_set_to_other_than_default(
                    field,
                    &owner.spec.for_provider[&written.argument],
                ) =>
            {
                Err(invalid(
                    "it is set in spec.forProvider too. Remove one of the two.".into(),
                ))
            }
            None if !owner_kind.versions.has_earlier() => Err(invalid(format!(
                "a {} has no such argument.",
                owner_kind.name
            ))),
            _ => Ok(Self {
                written,
                kind,
                name,
                argument,
            }),
        }
    }

    pub fn source(&self) -> Source {
        Source::Object(self.kind.index, self.name.clone())
    }

    pub fn argument(&self) -> &str {
        &self.written.argument
    }

    pub fn circle(&self) -> Problem {
        self.problem(
            Reason::ReferenceCircular,
            "depends on this resource in turn. Remove one reference of the circle",
        )
    }

    /// Reads the other resource live. A delete takes its value even if it is no longer ready.
    /// Gives nothing if the field is unset, and the argument may be too.
    pub async fn value(
        &self,
        host: &Host,
        must_be_ready: bool,
    ) -> Result<Option<Json>, VisitError> {
        let path = host.catalog.path(&self.kind.plural, &self.name);
        let object: Object = (host.api.get(Lane::Background, &path).await?).ok_or_else(|| {
            self.problem(Reason::ReferenceMissing, "does not exist in this namespace")
        })?;
        if must_be_ready && !object.is_ready() {
            return Err(self
                .problem(Reason::ReferenceNotReady, "is not ready")
                .into());
        }
        let is_optional = self.argument.is_some_and(|field| !field.is_required());
        let value = match self.field_of(&host.catalog, &object) {
            Some(Json::Null) if is_optional => return Ok(None),
            Some(Json::Null) | None => {
                let what = format!("has no value for {}", self.written.field);
                return Err(self.problem(Reason::ReferenceNotReady, &what).into());
            }
            Some(value) => value,
        };
        // An ID is text, whatever the type of the argument that takes it.
        let scalar = self
            .argument
            .map(|field| &field.ty)
            .filter(|ty| ty.is_scalar());
        let converted = scalar.and_then(|ty| ty.conform(json::from_json(&value).ok()?).ok());
        Ok(Some(converted.map_or(value, |value| json::to_json(&value))))
    }

    /// What to say if the [value](Self::value) is not of the argument's type.
    pub fn mismatch(&self, value: &Json) -> Option<Problem> {
        let argument = (self.argument).filter(|field| !versions::fits(&field.ty, value))?;
        let what = format!(
            "has {value} for {}, which is not of the argument's type ({}). Name a field of that type",
            self.written.field,
            type_name(&argument.ty)
        );
        Some(self.problem(Reason::ReferenceInvalid, &what))
    }

    /// Null if the field is unset, and nothing if that isn't known, as when no state is stored.
    /// It comes from the record, since the API server rounds a wide number in `atProvider`.
    fn field_of(&self, catalog: &Catalog, object: &Object) -> Option<Json> {
        let entry = object.entry(catalog, self.kind).ok()??;
        let record = entry.open().ok()?;
        if self.written.field == "id" {
            return record.id().cloned().map(Json::from);
        }
        let state = record
            .state()
            .filter(|_| entry.schema_version == self.kind.versions.current)?;
        let state = shown(&self.kind.state, &json::from_json(state).ok()?);
        let path = self.written.field.split('.');
        Some(path.fold(&state, |outer, name| &outer[name]).clone())
    }

    fn problem(&self, reason: Reason, what: &str) -> Problem {
        blame(
            self.written,
            reason,
            &format!("the {} {:?} {what}.", self.kind.name, self.name.name),
        )
    }
}

fn blame(written: &ValueFrom, reason: Reason, why: &str) -> Problem {
    reason.because(format!(
        "spec.valuesFrom, for {:?}: {why}",
        written.argument
    ))
}

fn type_name(ty: &Type) -> &'static str {
    match &ty.kind {
        Shape::Scalar(Primitive::String, _) => "text",
        Shape::Scalar(Primitive::Bool, _) => "true or false",
        Shape::Scalar(Primitive::Number, _) => "a number",
        Shape::List(_) | Shape::Set(_) => "a list",
        Shape::Map(_) => "a map",
        Shape::Object(_) => "an object",
    }
}

fn is_set_to_other_than_default(field: &Field, written: &Json) -> bool {
    let default = field
        .default
        .as_ref()
        .map(|default| shown(&field.ty, default));
    !written.is_null() && default.as_ref() != Some(written)
}

/// `path` leads through nested objects, as in `tls.caCert`.
fn check_field(state: &Type, path: &str) -> Result<(), &'static str> {
    const SENSITIVE: &str = "is sensitive. Refer to the output Secret from a sensitive argument.";
    let mut ty = state;
    for name in path.split('.') {
        let field = ty
            .fields()
            .iter()
            .find(|field| ty.element().is_none() && camel(field.name) == name);
        let field = field.ok_or("does not exist. Name id, or a field of status.atProvider.")?;
        if is_secret(field) {
            return Err(SENSITIVE);
        }
        ty = &field.ty;
    }
    if has_secrets(ty) {
        Err(SENSITIVE)
    } else {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::samples::catalog;

    fn check(argument: &str, kind: &str, field: &str) -> Result<(), String> {
        let written = json!({ "argument": argument, "kind": kind, "name": "db", "field": field });
        let spec =
            json!({ "forProvider": { "diskGb": 10, "tier": "standard" }, "valuesFrom": [written] });
        let (owner, catalog): (Object, _) = (
            serde_json::from_value(json!({ "spec": spec })).unwrap(),
            catalog(),
        );
        let reference = Reference::new(
            &catalog,
            &catalog.kinds[0],
            &owner,
            &owner.spec.values_from[0],
        );
        reference.map(drop).map_err(|problem| problem.message)
    }

    #[test]
    fn an_id_or_a_public_field_may_be_taken_even_for_an_argument_with_a_default() {
        for (argument, field) in [("name", "id"), ("name", "tls.caCert"), ("diskGb", "state")] {
            assert_eq!(check(argument, "Database", field), Ok(()));
        }
    }

    #[test]
    fn a_reference_that_can_never_be_met_says_why() {
        for (argument, kind, field, cause) in [
            ("name", "Queue", "id", "no kind"),
            ("name", "Database", "size", "does not exist"),
            ("name", "Database", "users.loginName", "does not exist"),
            ("name", "Database", "tls.privateKey", "is sensitive"),
            ("name", "Database", "tls", "is sensitive"),
            ("adminPassword", "Database", "id", "adminPasswordSecretRef"),
            ("state", "Database", "id", "no such argument"),
            ("tier", "Database", "state", "forProvider too"),
        ] {
            let error = check(argument, kind, field).unwrap_err();
            assert!(error.contains(cause), "{error}");
        }
    }
}
