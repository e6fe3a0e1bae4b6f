//! Plans no replacement over a change that nobody configured.

use super::ResourceType;
use super::metadata::Metadata;
use crate::diagnostic::Diagnostic;
use crate::schema::agreement::Memory;
use crate::schema::{Field, Kind, Type, object};
use crate::value::Value;

impl ResourceType {
    /// Avoids a replacement that nobody asked for. Where the API has changed an argument that can't
    /// be updated, and the user hasn't edited it, `wanted` gets the API's value. Also returns the
    /// names of those arguments.
    pub(super) fn hold(
        &self,
        wanted: &Value,
        prior: &Value,
        memory: &Memory,
    ) -> (Value, Vec<&'static str>) {
        if self.disposable {
            return (wanted.clone(), Vec::new());
        }
        let held = match Metadata::of(prior).is_ok_and(|it| it.may_have_other_spellings()) {
            true => memory.hold_adopted(&self.ty, wanted, prior),
            false => memory.hold(&self.ty, wanted, prior),
        };
        (held.arguments, held.names)
    }

    pub(super) fn held_warning(&self, argument: &str, id: &str) -> Diagnostic {
        let name = &self.name;
        Diagnostic::warning(
            format!("The {argument} of {name} {id:?} is not as configured"),
            format!(
                "The API shows another {argument}, and only a new object could have the configured \
                 one. That may be the API's doing, so the object is kept, and updates send the API's \
                 value.\n\nTo end this warning, configure the value that the API shows, or list \
                 {argument} in ignore_changes. To get a new object, apply with -replace={name}.<name>."
            ),
        )
    }
}

/// As much of `held` as core accepts in a plan. In place of a configured value it accepts only the
/// prior one, and never null or another number of blocks. The plan shows what is left as a change,
/// which the API doesn't hear of.
pub(super) fn plannable(ty: &Type, config: &Value, held: &Value, prior: &Value) -> Value {
    match (&ty.kind, config, held) {
        _ if held == config => config.clone(),
        _ if !ty.is_nested() && held == prior && !held.is_null() && !config.is_null() => {
            held.clone()
        }
        _ if !ty.is_nested() => config.clone(),
        (Kind::Object(fields), Value::Map(_), Value::Map(_)) => object(fields, |field: &Field| {
            let [config, held, prior] = [config, held, prior].map(|whole| whole.get(field.name));
            match config.is_null() && field.is_computed() {
                true => held.clone(),
                false => plannable(&field.ty, config, held, prior),
            }
        }),
        (Kind::List(element), Value::List(configs), Value::List(held))
            if configs.len() == held.len() =>
        {
            let priors = prior
                .elements()
                .iter()
                .chain(std::iter::repeat(&Value::Null));
            let planned = (configs.iter().zip(held).zip(priors))
                .map(|((config, held), prior)| plannable(element, config, held, prior));
            Value::List(planned.collect())
        }
        // Core can't tell which member is which, and only counts them.
        (Kind::Set(_), Value::List(configs), Value::List(members))
            if configs.len() == members.len() =>
        {
            held.clone()
        }
        (Kind::Map(element), Value::Map(configs), _) => {
            let planned = |(key, config): (&String, &Value)| {
                (
                    key.clone(),
                    plannable(element, config, held.get(key), prior.get(key)),
                )
            };
            Value::Map(configs.iter().map(planned).collect())
        }
        _ => config.clone(),
    }
}
