//! Arguments that fall back on environment variables.

use std::ffi::OsString;

use super::relation::Siblings;
use super::{Field, Kind, Path, PathSegment, Primitive, Problem, Type};
use crate::{Number, Value};

/// Fills what `config` leaves out from the variables that `lookup` gives, and validates the result.
///
/// A variable is passed over if it is empty, or if `config` sets something that its argument can't
/// go with. Problems say which variable a value came from. [Learn](super::secrets) the secrets in
/// `config` before showing them.
pub fn complete(
    ty: &Type,
    config: &mut Value,
    lookup: impl Fn(&'static str) -> Option<OsString>,
) -> Vec<Problem> {
    let (mut problems, mut sources) = (Vec::new(), Vec::new());
    fill(ty, config, &Path::root(), &mut |field, path| {
        let mut variables = field
            .env
            .iter()
            .filter_map(|&name| Some((name, lookup(name)?)));
        let found = variables.find(|(_, text)| !text.is_empty());
        let reason = match found.map(|(name, text)| (name, text.into_string())) {
            Some((name, Ok(text))) => {
                sources.push((path, name));
                return parse(&field.ty, text);
            }
            Some((name, Err(_))) => format!("It comes from {name}, which is not UTF-8."),
            None if field.ty.nullable || field.default.is_some() => return Value::Null,
            None => format!(
                "It is required. Set it, or {} in the environment.",
                field.env.join(" or ")
            ),
        };
        problems.push(Problem { path, reason });
        Value::Null
    });
    for mut problem in ty.validate(config) {
        if let Some((_, name)) = sources.iter().find(|(path, _)| *path == problem.path) {
            problem.reason = format!("{}\n\nIts value comes from {name}.", problem.reason);
        }
        problems.push(problem);
    }
    problems
}

/// Makes unknown what [`complete`] may fill, for a check that must pass in any environment.
pub fn defer(ty: &Type, config: &mut Value) {
    fill(ty, config, &Path::root(), &mut |_, _| Value::Unknown);
}

fn fill(
    ty: &Type,
    object: &mut Value,
    path: &Path,
    fallback: &mut impl FnMut(&Field, Path) -> Value,
) {
    let (Kind::Object(fields), Value::Map(_)) = (&ty.kind, &*object) else {
        return;
    };
    let written = &object.clone();
    let siblings = Siblings {
        fields,
        object: written,
    };
    for field in fields {
        let (mut value, path) = (
            written.get(field.name).clone(),
            path.join(PathSegment::Name(field.name)),
        );
        if value.is_null() && !field.env.is_empty() && !siblings.exclude(field) {
            value = fallback(field, path);
        } else {
            fill(&field.ty, &mut value, &path, fallback);
        }
        object.set(field.name, value);
    }
}

/// Text that isn't of the type stays text, for validation to refuse in the type's own words.
fn parse(ty: &Type, text: String) -> Value {
    let word = text.trim().to_ascii_lowercase();
    match (&ty.kind, word.as_str()) {
        (Kind::Scalar(Primitive::Bool, _), "true" | "1" | "yes" | "on") => Value::Bool(true),
        (Kind::Scalar(Primitive::Bool, _), "false" | "0" | "no" | "off") => Value::Bool(false),
        (Kind::Scalar(Primitive::Number, _), _) => {
            Number::parse(&word).map_or(text.into(), Value::Number)
        }
        _ => text.into(),
    }
}
