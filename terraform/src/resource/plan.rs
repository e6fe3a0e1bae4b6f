//! What an apply will do. Planning makes no API call.

use crudline::Op;

use super::ResourceType;
use super::notes::{self, Notes};
use crate::diagnostic::{Diagnostic, Path};
use crate::schema::{Field, Kind, Role, Type, compare, object};
use crate::timeouts;
use crate::value::Value;

pub(crate) struct Plan {
    pub planned: Value,
    /// The attributes that force a replacement.
    pub replace: Vec<Path>,
}

/// Which stored computed values an apply is sure to leave alone.
#[derive(Clone, Copy)]
enum Trust {
    /// No call will be made.
    All,
    /// An update will run.
    Stable,
    /// A create will be finished, which may fill in what is still null.
    StableIfSeen,
}

impl ResourceType {
    pub fn plan(
        &self,
        prior: &Value,
        config: &Value,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<Plan, Diagnostic> {
        if prior.is_null() || config.is_null() {
            return Ok(Plan {
                planned: for_create(&self.ty, config),
                replace: Vec::new(),
            });
        }
        let notes = Notes::of(prior)?;
        let resuming = notes.is_creating();
        let wanted = self.tidy(propose(&self.ty, config, prior, Trust::All));

        let mut replace = Vec::new();
        for field in self.arguments() {
            let (before, after) = (prior.get(field.name), wanted.get(field.name));
            if !forces_replacement(field, before, after, false) {
                continue;
            }
            if notes.imported && !forces_replacement(field, before, after, true) {
                warnings.push(taken_on_trust(field));
            } else {
                replace.push(Path::name(field.name));
            }
        }
        if resuming && notes.failed {
            replace.push(Path::name(notes::ATTRIBUTE));
        }

        let changed = self.ty.fields().iter().any(|field| {
            field.name != timeouts::BLOCK && wanted.get(field.name) != prior.get(field.name)
        });
        let updating = self.needs_update(prior, &wanted);
        let mut planned = match (resuming || updating, notes.unfinished()) {
            (true, Some(Op::Create)) => propose(&self.ty, config, prior, Trust::StableIfSeen),
            (true, _) => propose(&self.ty, config, prior, Trust::Stable),
            (false, _) => wanted,
        };
        // A finished update leaves the notes as it found them, unless there was something to clear.
        if resuming || (updating && notes.unfinished().is_some()) || (changed && notes.imported) {
            planned.set(notes::ATTRIBUTE, Value::Unknown);
        }
        Ok(Plan { planned, replace })
    }

    /// Whether an argument differs that the `update` handler could change.
    pub(super) fn needs_update(&self, prior: &Value, wanted: &Value) -> bool {
        self.arguments()
            .any(|field| !field.replace && wanted.get(field.name) != prior.get(field.name))
    }

    /// Sorts the sets in a value that was put together from well-typed parts.
    pub(super) fn tidy(&self, value: Value) -> Value {
        self.ty.conform(value.clone()).unwrap_or(value)
    }
}

/// `config` with its defaults, and with everything that the API decides unknown.
pub(crate) fn for_create(ty: &Type, config: &Value) -> Value {
    propose(ty, config, &Value::Null, Trust::All)
}

fn propose(ty: &Type, config: &Value, prior: &Value, trust: Trust) -> Value {
    if !ty.any_field(Field::is_computed) {
        return config.clone();
    }
    match (&ty.kind, config) {
        (Kind::Object(fields), Value::Map(_)) => object(fields, |field| {
            propose_field(field, config.get(field.name), prior, trust)
        }),
        (Kind::List(element) | Kind::Set(element), Value::List(configs)) => {
            let same = |config: &Value, prior: &Value| {
                element
                    .conform(propose(element, config, prior, Trust::All))
                    .is_ok_and(|unchanged| unchanged == *prior)
            };
            let priors = compare::counterparts(ty, configs, prior.elements(), same);
            let planned = configs
                .iter()
                .zip(priors)
                .map(|(config, prior)| match trust {
                    // An edited element may be a new one to the API, so nothing in it is stable.
                    Trust::Stable | Trust::StableIfSeen if !same(config, prior) => {
                        for_create(element, config)
                    }
                    _ => propose(element, config, prior, trust),
                });
            Value::List(planned.collect())
        }
        (Kind::Map(element), Value::Map(configs)) => Value::Map(
            configs
                .iter()
                .map(|(key, config)| (key.clone(), propose(element, config, prior.get(key), trust)))
                .collect(),
        ),
        _ => config.clone(),
    }
}

fn propose_field(field: &Field, config: &Value, prior_object: &Value, trust: Trust) -> Value {
    let prior = prior_object.get(field.name);
    if !config.is_null() || !field.is_computed() {
        return propose(&field.ty, config, prior, trust);
    }
    if let Some(default) = &field.default {
        return default.clone();
    }
    let stable = field.stable || field.replace;
    let trusted = match trust {
        Trust::All => true,
        Trust::Stable => stable,
        Trust::StableIfSeen => stable && !prior.is_null(),
    };
    if trusted && !prior_object.is_null() {
        prior.clone()
    } else {
        Value::Unknown
    }
}

/// With `imported`, what the API omits is left out of the comparison.
fn forces_replacement(field: &Field, before: &Value, after: &Value, imported: bool) -> bool {
    let unread = imported && field.may_be_omitted() && before.is_vacant();
    let essence = |value| essence(field, value, false, imported);
    !unread && essence(before) != essence(after)
}

/// The part of a field's value that only a replacement can change, in its usual spelling.
fn essence(field: &Field, value: &Value, whole: bool, imported: bool) -> Value {
    let whole = whole || field.replace;
    if field.role == Role::Computed || !(whole || field.ty.any_field(|inner| inner.replace)) {
        return Value::Null;
    }
    // State from before an argument existed has null where the plan has the default.
    essence_within(&field.ty, field.or_default(value), whole, imported)
}

fn essence_within(ty: &Type, value: &Value, whole: bool, imported: bool) -> Value {
    let counts = |part: &Value| whole || !part.is_null();
    let essence = match (&ty.kind, value) {
        (Kind::Scalar(_, round_trip), Value::String(_) | Value::Number(_)) => {
            round_trip(value).unwrap_or_else(|_| value.clone())
        }
        (Kind::Object(fields), Value::Map(_)) => Value::Map(
            fields
                .iter()
                .filter(|field| !(imported && field.may_be_omitted()))
                .map(|field| {
                    (
                        field.name.to_owned(),
                        essence(field, value.get(field.name), whole, imported),
                    )
                })
                .filter(|(_, part)| counts(part))
                .collect(),
        ),
        (Kind::List(element) | Kind::Set(element), Value::List(elements)) => {
            let parts = elements
                .iter()
                .map(|value| essence_within(element, value, whole, imported));
            let mut parts: Vec<_> = parts.filter(counts).collect();
            if matches!(ty.kind, Kind::Set(_)) {
                parts.sort();
            }
            Value::List(parts)
        }
        (Kind::Map(element), Value::Map(entries)) => Value::Map(
            entries
                .iter()
                .map(|(key, value)| (key.clone(), essence_within(element, value, whole, imported)))
                .filter(|(_, part)| counts(part))
                .collect(),
        ),
        _ => value.clone(),
    };
    let empty_block = whole && matches!(ty.kind, Kind::Object(_));
    if essence.is_vacant() && !empty_block {
        Value::Null
    } else {
        essence
    }
}

fn taken_on_trust(field: &Field) -> Diagnostic {
    let name = field.name;
    Diagnostic::warning(
        format!("The imported object's {name} can't be checked"),
        format!(
            "The API doesn't report all of {name}, and only a new object can be given another. The \
             configured value will be stored as if the object had it. If it doesn't, apply with -replace."
        ),
    )
    .at(Path::name(name))
}
