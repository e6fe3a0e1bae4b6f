//! What each option of the derives does, as a host sees it.

mod environment;
mod ids;
mod marks;
#[cfg(all(feature = "json", feature = "timestamp"))]
mod meanings;
mod relations;
mod replacement;
mod rules;

use crudline_schema::host::{Problem, json};
use crudline_schema::{Attribute, Value};

/// JSON in which `"?"` is a value that is not known yet.
fn value(text: &str) -> Value {
    fn with_unknowns(value: Value) -> Value {
        match value {
            Value::String(text) if text == "?" => Value::Unknown,
            Value::List(elements) => Value::List(elements.into_iter().map(with_unknowns).collect()),
            Value::Map(entries) => Value::Map(
                entries
                    .into_iter()
                    .map(|(key, value)| (key, with_unknowns(value)))
                    .collect(),
            ),
            value => value,
        }
    }
    with_unknowns(json::decode(text.as_bytes()).unwrap())
}

fn lines(problems: Vec<Problem>) -> String {
    let lines = problems
        .iter()
        .map(|problem| format!("{}: {}", problem.path, problem.reason));
    Vec::from_iter(lines).join("\n")
}

/// What is wrong with `text` as a `T`, one line each.
fn problems<T: Attribute>(text: &str) -> String {
    lines(T::ty().validate(&T::ty().conform(value(text)).unwrap()))
}
