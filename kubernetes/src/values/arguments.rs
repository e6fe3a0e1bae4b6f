//! Reads what a user wrote in `forProvider`, or in a provider config's spec.

use std::collections::{BTreeMap, BTreeSet};

use crudline_schema::Value;
use crudline_schema::host::agreement::Difference;
use crudline_schema::host::{Field, Kind, Path, PathSegment, Type, change, json, layout, marks};
use ring::digest::{Context, SHA256};
use ring::hmac;
use serde_json::Value as Json;

use super::{argument_name, camel, is_secret, is_text, refuse_clashes, written};
use crate::problem::{Problem, Reason};
use crate::util::hex;

/// A Secret that an argument refers to.
pub(crate) struct Source {
    /// Random, so that one who can read only the status can't test guesses against a hash.
    pub hash_key: String,
    pub data: BTreeMap<String, Vec<u8>>,
}

/// Those that exist, by name.
pub(crate) type Sources = BTreeMap<String, Source>;

pub(crate) struct Arguments {
    pub value: Value,
    /// Changes whenever an update must send an argument, and gives no secret away. Unlike a generation, it
    /// survives a restore, and an edit of a timeout or a policy leaves it alone.
    pub revision: String,
    /// The same, except that an argument with its default counts as left out.
    pub revision_without_defaults: String,
    /// The first Secret that is missing or unusable. Its argument is null in `value`.
    pub missing: Option<Problem>,
}

/// The type of what users write. The error tells the operator's author what to change.
pub(crate) fn describe(arguments: Vec<Field>, reported: Vec<Field>) -> Result<Type, String> {
    let mut ty = Type::object(layout::merge(arguments, reported)?);
    adapt(&mut ty);
    refuse_clashes(&ty).map(|()| ty)
}

fn adapt(ty: &mut Type) {
    for field in ty.fields_mut() {
        // The environment is the operator's, and the values are any namespace's.
        field.env = &[];
        // Only the state has the old value that `replace_if` needs.
        field.replace |= field.replace_if.is_some() && !field.reported;
        adapt(&mut field.ty);
    }
}

/// The author's advice for each deprecated field that is set.
pub(crate) fn deprecations(ty: &Type, value: &Value) -> Vec<String> {
    let found = ty
        .deprecations(value)
        .into_iter()
        .filter(|found| !found.path.steps().is_empty());
    found
        .map(|found| {
            format!(
                "spec.forProvider{} is deprecated: {}",
                place(ty, &found.path),
                found.reason
            )
        })
        .collect()
}

/// The names of the Secrets that `json` refers to.
pub(crate) fn references(ty: &Type, json: &Json) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    read(ty, json, &mut |_, reference| {
        names.extend(reference["name"].as_str().map(str::to_owned));
        Value::Null
    });
    names
}

pub(crate) fn resolve(ty: &Type, json: &Json, sources: &Sources) -> Arguments {
    let (mut missing, mut tags) = (None, Vec::new());
    let value = read(
        ty,
        json,
        &mut |field, reference| match secret(field, reference, sources) {
            Ok((value, source)) => {
                // No update can apply a change to a `replace` argument.
                if !field.replace && !field.needs_no_update() {
                    tags.push(tag(source, &value));
                }
                value
            }
            Err(problem) => {
                missing.get_or_insert(problem);
                Value::Null
            }
        },
    );
    let revision = |public: &Value| {
        let mut digest = Context::new(&SHA256);
        digest.update(in_order(super::shown(ty, public)).to_string().as_bytes());
        tags.iter().for_each(|tag| digest.update(tag.as_ref()));
        hex(&digest.finish().as_ref()[..12])
    };
    let public = marks::for_update(ty, &ty.conform(value.clone()).unwrap_or_default());
    Arguments {
        value,
        revision: revision(&public),
        revision_without_defaults: revision(&change::without_defaults(ty, &public)),
        missing,
    }
}

/// Another crate may make `serde_json` keep the order of insertion, which must change no revision.
pub(crate) fn in_order(mut json: Json) -> Json {
    json.sort_all_objects();
    json
}

pub(super) fn tag(source: &Source, value: &Value) -> hmac::Tag {
    let key = hmac::Key::new(hmac::HMAC_SHA256, source.hash_key.as_bytes());
    hmac::sign(&key, json::to_json(value).to_string().as_bytes())
}

/// What is wrong with `value`, which is written at `root`, such as `spec.forProvider`.
pub(crate) fn check(ty: &Type, value: &Value, root: &str) -> Result<(), String> {
    let problems = ty.validate(value);
    let sentences = problems
        .iter()
        .take(5)
        .map(|problem| format!("{root}{}: {}", place(ty, &problem.path), problem.reason));
    match problems.is_empty() {
        true => Ok(()),
        false => Err(sentences.collect::<Vec<_>>().join(" ")),
    }
}

pub(crate) fn word_difference(ty: &Type, difference: &Difference) -> String {
    let place = place(ty, &difference.path);
    format!("{} {}", place.trim_start_matches('.'), difference.mismatch)
}

fn place(ty: &Type, path: &Path) -> String {
    let (mut fields, mut text) = (ty.fields(), String::new());
    for step in path.steps() {
        match step {
            PathSegment::Name(name) => {
                let field = fields.iter().find(|field| field.name == *name);
                text += &format!(".{}", field.map_or_else(|| camel(name), argument_name));
                fields = field.map_or(&[], |field| field.ty.fields());
            }
            PathSegment::Key(key) => text += &format!("[{key:?}]"),
            PathSegment::Index(index) => text += &format!("[{index}]"),
            PathSegment::Member => text += "[*]",
        }
    }
    text
}

fn read(ty: &Type, json: &Json, secret: &mut dyn FnMut(&Field, &Json) -> Value) -> Value {
    match (&ty.kind, json) {
        (Kind::Object(fields), Json::Object(_)) => Value::Map(
            written(fields)
                .map(|field| {
                    let value = match &json[argument_name(field)] {
                        Json::Null => Value::Null,
                        reference if is_secret(field) => secret(field, reference),
                        json => read(&field.ty, json, secret),
                    };
                    (field.name.to_owned(), value)
                })
                .collect(),
        ),
        (Kind::List(element) | Kind::Set(element), Json::Array(items)) => Value::List(
            items
                .iter()
                .map(|item| read(element, item, secret))
                .collect(),
        ),
        (Kind::Map(element), Json::Object(entries)) => Value::Map(
            (entries.iter())
                .map(|(key, item)| (key.clone(), read(element, item, secret)))
                .collect(),
        ),
        _ => json::from_json(json).unwrap_or_default(),
    }
}

pub(super) fn secret<'a>(
    field: &Field,
    reference: &Json,
    sources: &'a Sources,
) -> Result<(Value, &'a Source), Problem> {
    let [name, key] = ["name", "key"].map(|part| reference[part].as_str().unwrap_or_default());
    let fail = |reason: Reason, what: &str| {
        reason.because(format!(
            "{}: the Secret {name:?} {what}.",
            argument_name(field)
        ))
    };
    let source = (sources.get(name))
        .ok_or_else(|| fail(Reason::SecretMissing, "does not exist in this namespace"))?;
    let bytes = (source.data.get(key))
        .ok_or_else(|| fail(Reason::SecretMissing, &format!("has no key {key:?}")))?;
    let (value, wanted) = match is_text(&field.ty) {
        true => (
            str::from_utf8(bytes)
                .ok()
                .map(|text| without_line_end(text).into()),
            "UTF-8 text",
        ),
        false => (
            json::decode(bytes)
                .ok()
                .and_then(|value| field.ty.conform(value).ok()),
            "JSON of the argument's type",
        ),
    };
    let value = value.ok_or_else(|| {
        fail(
            Reason::InvalidSpec,
            &format!("must hold {wanted} under {key:?}"),
        )
    })?;
    Ok((value, source))
}

/// `echo` and editors end a token with a newline. A key of many lines needs its last one.
fn without_line_end(text: &str) -> &str {
    let line = text.trim_end_matches(['\r', '\n']);
    if line.contains('\n') { text } else { line }
}
