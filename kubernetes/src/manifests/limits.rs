//! A schema's rules, as far as the API server can check them. The operator checks all of them again.

use std::ops::Bound;

use crudline_schema::host::{Field, Kind, Relation, Rule, Type, json};
use crudline_schema::{Number, Value};
use serde_json::{Value as Json, json};

use super::cel::selected;
use crate::values::{argument_name, written};

/// Adds the keywords for what a value of this type must be.
pub(super) fn add(ty: &Type, schema: &mut Json) {
    if let Some((least, greatest)) = &ty.integer {
        // The API server compares limits as floats, and holds no integer wider than 64 bits anyway.
        for (keyword, limit) in [("minimum", least), ("maximum", greatest)] {
            if limit.as_str().len() < 16 {
                schema[keyword] = number(limit);
            }
        }
    }
    if !ty.choices.is_empty() {
        schema["enum"] = json!(ty.choices);
    }
    for rule in &ty.rules {
        match rule {
            Rule::Range { min, max } => {
                bound(schema, "minimum", "exclusiveMinimum", min);
                bound(schema, "maximum", "exclusiveMaximum", max);
            }
            Rule::Length { min, max } => {
                let unit = match ty.kind {
                    Kind::List(_) | Kind::Set(_) => "Items",
                    Kind::Map(_) => "Properties",
                    _ => "Length",
                };
                schema[format!("min{unit}")] = json!(min);
                if let Some(max) = max.and_then(|max| i64::try_from(max).ok()) {
                    schema[format!("max{unit}")] = json!(max);
                }
            }
            Rule::Pattern(pattern) if is_portable(pattern.as_str()) => {
                schema["pattern"] = json!(pattern.as_str())
            }
            Rule::OneOf(choices) => schema["enum"] = choices.iter().map(json::to_json).collect(),
            _ => {}
        }
    }
}

fn number(number: &Number) -> Json {
    json::to_json(&Value::Number(number.clone()))
}

fn bound(schema: &mut Json, keyword: &str, exclusive: &str, bound: &Bound<Number>) {
    if let Bound::Included(limit) | Bound::Excluded(limit) = bound
        && limit.as_str().len() < 16
    {
        schema[keyword] = number(limit);
        if matches!(bound, Bound::Excluded(_)) {
            schema[exclusive] = true.into();
        }
    }
}

/// Whether Go's regular expressions read it the same way. One that they refuse fails the whole CRD.
fn is_portable(pattern: &str) -> bool {
    let plain = pattern.replace("(?:", "(");
    let counts = plain.split('{').skip(1).filter_map(|rest| {
        let (bounds, _) = rest.split_once('}')?;
        bounds
            .split(',')
            .filter_map(|bound| bound.trim().parse::<u64>().ok())
            .max()
    });
    // Go's limit is on the product of nested counts.
    let has_large_count = 1000
        < match plain.contains("){") {
            true => counts.fold(1, |product: u64, count| {
                product.saturating_mul(count.max(1))
            }),
            false => counts.max().unwrap_or(0),
        };
    !has_large_count
        && !["(?", r"\<", r"\>", r"\b{", r"\u", r"\U"]
            .iter()
            .any(|syntax| plain.contains(syntax))
}

/// Whether it matters to a relation that the user, and not a default, has set this field.
pub(super) fn is_related(field: &Field, siblings: &[Field]) -> bool {
    let names_it = |relation: &Relation| match relation {
        Relation::Requires(other) | Relation::ConflictsWith(other) => *other == field.name,
        _ => false,
    };
    !field.relations.is_empty()
        || siblings
            .iter()
            .flat_map(|sibling| &sibling.relations)
            .any(names_it)
}

/// CEL rules for which fields go together, in the object that the expression `object` gives.
pub(super) fn relations(fields: &[Field], object: &str) -> Vec<Json> {
    let rule = |field: &Field, relation: &Relation| {
        let names = match relation {
            Relation::Requires(other) | Relation::ConflictsWith(other) => vec![field.name, other],
            Relation::ExactlyOneOf(names) | Relation::AtLeastOneOf(names)
                if names.first() == Some(&field.name) =>
            {
                names.to_vec()
            }
            _ => return None,
        };
        // An empty list of blocks is there, and yet not set.
        let spelt = |name: &&str| {
            written(fields)
                .find(|field| field.name == *name && !field.block)
                .map(argument_name)
        };
        let names: Vec<String> = names.iter().map(spelt).collect::<Option<_>>()?;
        let tests: Vec<_> = names
            .iter()
            .map(|name| format!("has({})", selected(object, &[name])))
            .collect();
        let (rule, message) = match relation {
            Relation::Requires(_) => (
                format!("!{}", tests.join(" || ")),
                format!("{} to be set too.", names.join(" needs ")),
            ),
            Relation::ConflictsWith(_) => (
                format!("!({})", tests.join(" && ")),
                format!("{} can't both be set.", names.join(" and ")),
            ),
            Relation::AtLeastOneOf(_) => (
                tests.join(" || "),
                format!("Set at least one of {}.", names.join(", ")),
            ),
            _ => (
                format!("[{}].exists_one(set, set)", tests.join(", ")),
                format!("Set exactly one of {}.", names.join(", ")),
            ),
        };
        Some(json!({ "rule": rule, "message": message }))
    };
    written(fields)
        .flat_map(|field| {
            field
                .relations
                .iter()
                .filter_map(move |relation| rule(field, relation))
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::is_portable;

    #[test]
    fn a_pattern_that_go_would_refuse_is_left_to_the_operator() {
        assert!(is_portable(r"^(?:[a-z]{1,63}-){1,3}\d$") && is_portable("^a{900}b{900}$"));
        for pattern in [
            r"^([a-z0-9-]{1,63}\.){1,127}[a-z]{2,63}$",
            "a{1,1001}",
            "(?x) a",
        ] {
            assert!(!is_portable(pattern), "{pattern}");
        }
    }
}
