//! What an apply will do. Planning makes no API call.

use crudline::Op;

use super::metadata::{self, Metadata};
use super::{ResourceType, hold};
use crate::diagnostic::{Diagnostic, Path};
use crate::schema::agreement::Memory;
use crate::schema::change::Replaces;
use crate::schema::compare::View;
use crate::schema::{Field, Kind, Type, change, object, pairing, write_only};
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

/// A configuration beside the state that it is to change.
struct Request<'a> {
    prior: &'a Value,
    config: &'a Value,
    memory: &'a Memory,
    /// The configuration as it would be stored if it changed nothing.
    proposed: Value,
}

impl Request<'_> {
    /// Whether an argument differs from its stored value, in more than a spelling that the API ignores.
    fn changes(&self, field: &Field, differs: impl Fn(&Value, &Value) -> bool) -> bool {
        let (before, after) = (self.prior.get(field.name), self.proposed.get(field.name));
        differs(before, after) && differs(&self.memory.respelt(field, after, before), after)
    }

    /// Whether an update has something to send for this argument.
    fn edits(&self, field: &Field) -> bool {
        !field.replace
            && (self.changes(field, |before, after| change::differs(field, before, after))
                || self.memory.is_cleared(field, self.config.get(field.name))
                || self.sets_or_unsets(field))
    }

    /// Whether the user has gone from no value to an empty one, or back. To most APIs the two are
    /// the same, but a firewall may take no list for "anyone" and `[]` for "nobody".
    fn sets_or_unsets(&self, field: &Field) -> bool {
        let (before, after) = (self.prior.get(field.name), self.config.get(field.name));
        // After an import, state has the API's spelling and not the user's.
        let is_as_written = self.memory.has_written(field);
        is_as_written
            && !field.is_computed()
            && !field.needs_no_update()
            && after.is_known()
            && before.is_null() != after.is_null()
    }

    /// Whether a change that needs a new object may be only another spelling, as after an import.
    fn may_be_spelling(&self, field: &Field, imported: bool) -> bool {
        let (before, after) = (self.prior.get(field.name), self.proposed.get(field.name));
        let before = self.memory.respelt_on_trust(field, after, before);
        !change::forces_replacement(field, &before, after, imported)
    }
}

impl ResourceType {
    pub fn plan(
        &self,
        prior: &Value,
        config: &Value,
        memory: &Memory,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<Plan, Diagnostic> {
        let config = &write_only::without(&self.ty, config);
        if prior.is_null() || config.is_null() {
            return Ok(Plan {
                planned: for_create(&self.ty, config),
                replace: Vec::new(),
            });
        }
        let metadata = Metadata::of(prior)?;
        let resuming = metadata.is_creating();
        let (held, held_names) = self.hold(config, prior, memory);
        let request = self.request(prior, &held, memory);

        let mut replace = Vec::new();
        for field in self.arguments() {
            let forces_replacement = |imported| {
                request.changes(field, |before, after| {
                    change::forces_replacement(field, before, after, imported)
                })
            };
            if !forces_replacement(false) {
                continue;
            }
            if metadata.imported && !forces_replacement(true) {
                warnings.push(taken_on_trust(field, "doesn't report all of"));
            } else if metadata.may_have_other_spellings()
                && request.may_be_spelling(field, metadata.imported)
            {
                warnings.push(taken_on_trust(field, "shows another spelling of"));
            } else {
                let is_open = |before: &Value, after: &Value| {
                    change::replace_if(field, before, after, metadata.imported) == Replaces::Perhaps
                };
                warnings.extend(
                    request
                        .changes(field, is_open)
                        .then(|| replaced_in_case(field)),
                );
                replace.push(Path::name(field.name));
            }
        }
        let replacing_failed = metadata.failed && (resuming || self.replace_failed);
        if replacing_failed {
            replace.push(Path::name(metadata::ATTRIBUTE));
        }

        // An unfinished create has yet to show its arguments, and still waits for the configured ones.
        let config = &match replace.is_empty() && !resuming {
            true => {
                let id = metadata::id_of(prior).unwrap_or_default();
                warnings.extend(held_names.iter().map(|name| self.held_warning(name, &id)));
                hold::plannable(&self.ty, config, &held, prior)
            }
            false => config.clone(),
        };

        let unfinished = metadata.unfinished().is_some();
        let updating = self.calls_update(&request, &metadata);
        let trust = match (resuming || updating, unfinished) {
            (true, true) => Trust::StableIfSeen,
            (true, false) => Trust::Stable,
            (false, _) => Trust::All,
        };
        let mut planned = self.tidy(propose(&self.ty, config, prior, trust));
        let changed = self.ty.fields().iter().any(|field| {
            field.name != timeouts::BLOCK && planned.get(field.name) != prior.get(field.name)
        });
        // A finished update leaves the metadata as it found it, unless there was something to clear.
        if resuming
            || replacing_failed
            || (updating && unfinished)
            || (changed && metadata.imported)
        {
            planned.set(metadata::ATTRIBUTE, Value::Unknown);
        }
        Ok(Plan { planned, replace })
    }

    /// Whether the `update` handler has anything to do.
    pub(super) fn needs_update(
        &self,
        prior: &Value,
        wanted: &Value,
        memory: &Memory,
    ) -> Result<bool, Diagnostic> {
        let (held, _) = self.hold(wanted, prior, memory);
        Ok(self.calls_update(&self.request(prior, &held, memory), &Metadata::of(prior)?))
    }

    /// The arguments that an update from `prior` to `sent` changes.
    pub(super) fn edited(&self, prior: &Value, sent: &Value, memory: &Memory) -> Vec<&Field> {
        let public = write_only::without(&self.ty, sent);
        let request = self.request(prior, &public, memory);
        let sends_secret = |field: &Field| sent.get(field.name) != public.get(field.name);
        let arguments = self.arguments();
        arguments
            .filter(|field| request.edits(field) || sends_secret(field))
            .collect()
    }

    fn calls_update(&self, request: &Request<'_>, metadata: &Metadata) -> bool {
        // An object may show an update's values and yet not have finished it.
        let is_unfinished = metadata.unfinished() == Some(Op::Update);
        (self.arguments()).any(|field| (is_unfinished && !field.replace) || request.edits(field))
    }

    fn request<'a>(&self, prior: &'a Value, config: &'a Value, memory: &'a Memory) -> Request<'a> {
        let proposed = propose(&self.ty, config, prior, Trust::All);
        Request {
            prior,
            config,
            memory,
            proposed: change::spelt_as_before(&self.ty, &proposed, prior),
        }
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

/// `config` with its defaults, and with what the API decides as it is in `prior`.
pub(super) fn if_unchanged(ty: &Type, config: &Value, prior: &Value) -> Value {
    propose(ty, config, prior, Trust::All)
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
            let priors = match trust {
                Trust::All => change::predecessors(ty, configs, prior),
                // An edited element may be a new one to the API, so nothing in it is stable.
                Trust::Stable | Trust::StableIfSeen => {
                    unedited(ty, element, configs, prior.elements())
                }
            };
            let pairs = configs.iter().zip(priors);
            Value::List(
                pairs
                    .map(|(config, prior)| propose(element, config, prior, trust))
                    .collect(),
            )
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

/// For each of `configs`, the stored element that it leaves as it is, or null.
fn unedited<'a>(
    collection: &Type,
    element: &Type,
    configs: &[Value],
    priors: &'a [Value],
) -> Vec<&'a Value> {
    let partners = if configs.iter().all(Value::is_known) {
        pairing::agreeing(collection, View::Arguments, configs, priors)
    } else {
        // An unknown element may turn out to match any stored one, and the plan must still hold at
        // apply. So only an element that keeps its place in a list is paired.
        let ordered = matches!(collection.kind, Kind::List(_));
        let in_place = |(place, config): (usize, &Value)| {
            let stays = |prior: &&Value| {
                config.is_known() && View::Arguments.agrees(element, config, prior)
            };
            priors.get(place).filter(|prior| ordered && stays(prior))
        };
        configs.iter().enumerate().map(in_place).collect()
    };
    partners
        .into_iter()
        .map(|prior| prior.unwrap_or(&Value::Null))
        .collect()
}

fn propose_field(field: &Field, config: &Value, prior_object: &Value, trust: Trust) -> Value {
    let prior = prior_object.get(field.name);
    if !config.is_null() || !field.is_computed() {
        return propose(&field.ty, config, prior, trust);
    }
    if let Some(default) = &field.default {
        return default.clone();
    }
    let stable = field.is_pinned();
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

/// Core won't let an apply turn a planned update into a replacement.
fn replaced_in_case(field: &Field) -> Diagnostic {
    let name = field.name;
    Diagnostic::warning(
        format!("The new {name} may not need a new object"),
        format!(
            "Only some changes to {name} do, but its new value is not known yet, so the plan replaces the object. \
             To keep the object if that is possible, first apply what {name} depends on, with -target."
        ),
    )
}

fn taken_on_trust(field: &Field, what_the_api_does: &str) -> Diagnostic {
    let name = field.name;
    Diagnostic::warning(
        format!("The imported object's {name} can't be checked"),
        format!(
            "The API {what_the_api_does} {name}, and only a new object can be given another. The \
             configured value will be stored as if the object had it. If it doesn't, apply with -replace."
        ),
    )
    .at(Path::name(name))
}
