//! Finds what is wrong with the values that a user wrote.

use super::relation::Siblings;
use super::{Field, Kind, Path, PathSegment, Rule, Type};
use crate::Value;

/// One thing to tell a user about a value.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Problem {
    /// Where it is. This has no key of a sensitive map.
    pub path: Path,
    /// What to do, as a sentence. An author's may quote the value, so [mask](super::secrets) it.
    pub reason: String,
}

impl Type {
    /// A problem for each part of `written` that its Rust type can't hold, or that breaks a
    /// [rule](Rule) or a [relation](super::Relation).
    ///
    /// An unknown value puts off only the checks whose result it could change.
    pub fn validate(&self, written: &Value) -> Vec<Problem> {
        let mut found = Vec::new();
        self.find_problems(written, &Place::root(), &mut found);
        found
    }

    /// The author's advice for each deprecated field that `written` sets, and for this type itself.
    pub fn deprecations(&self, written: &Value) -> Vec<Problem> {
        let mut found = Vec::from_iter(self.deprecated.map(|advice| Place::root().problem(advice)));
        if self.any_field(|field| field.deprecated.is_some()) {
            self.find_deprecated(written, &Place::root(), &mut found);
        }
        found
    }

    fn find_problems(&self, value: &Value, place: &Place, found: &mut Vec<Problem>) {
        let before = found.len();
        match (&self.kind, value) {
            (_, Value::Unknown) => return,
            (_, Value::Null) if self.nullable => return,
            (_, Value::Null) => {
                return found.push(place.problem("It is required, and must not be null."));
            }
            (Kind::Scalar(_, round_trip), _) => {
                if let Err(reason) = round_trip(value) {
                    return found.push(place.problem(reason));
                }
            }
            (Kind::List(element) | Kind::Set(element), Value::List(_))
            | (Kind::Map(element), Value::Map(_)) => {
                for (place, value) in place.elements(self, value) {
                    element.find_problems(value, &place, found);
                }
            }
            (Kind::Object(fields), Value::Map(_)) => {
                find_in_object(
                    Siblings {
                        fields,
                        object: value,
                    },
                    place,
                    found,
                );
            }
            (Kind::List(_) | Kind::Set(_), _) => {
                return found.push(place.problem("It must be a list."));
            }
            (Kind::Map(_), _) => return found.push(place.problem("It must be a map.")),
            (Kind::Object(_), _) => return found.push(place.problem("It must be an object.")),
        }
        for rule in &self.rules {
            // An author's function comes last, and may rely on everything else.
            if found.len() == before || !matches!(rule, Rule::Function(_)) {
                found.extend(
                    rule.broken_by(self, value)
                        .map(|reason| place.problem(reason)),
                );
            }
        }
    }

    fn find_deprecated(&self, value: &Value, place: &Place, found: &mut Vec<Problem>) {
        if let Some(element) = self.element() {
            for (place, value) in place.elements(self, value) {
                element.find_deprecated(value, &place, found);
            }
            return;
        }
        for field in self.fields() {
            let value = value.get(field.name);
            if field.is_set(value) == Some(true) {
                let place = place.field(field);
                found.extend(field.deprecated.map(|advice| place.problem(advice)));
                field.ty.find_deprecated(value, &place, found);
            }
        }
    }
}

fn find_in_object(siblings: Siblings<'_>, place: &Place, found: &mut Vec<Problem>) {
    let mut faulty = Vec::new();
    for field in siblings.fields {
        let (value, before) = (siblings.object.get(field.name), found.len());
        if field.is_required() || !value.is_null() {
            field.ty.find_problems(value, &place.field(field), found);
        }
        if found.len() > before {
            faulty.push(field.name);
        }
    }
    for field in siblings.fields {
        for relation in &field.relations {
            let reason = relation.broken_by(field.name, siblings, &faulty);
            found.extend(reason.map(|reason| place.field(field).problem(reason)));
        }
    }
}

struct Place {
    path: Path,
    sensitive: bool,
}

impl Place {
    fn root() -> Self {
        Self {
            path: Path::root(),
            sensitive: false,
        }
    }

    fn field(&self, field: &Field) -> Self {
        Self {
            path: self.path.join(PathSegment::Name(field.name)),
            sensitive: self.sensitive || field.sensitive,
        }
    }

    /// Each element of the collection that is here, with its own place.
    fn elements<'a>(
        &'a self,
        collection: &'a Type,
        value: &'a Value,
    ) -> impl Iterator<Item = (Self, &'a Value)> {
        let is_list = matches!(collection.kind, Kind::List(_));
        let elements = (value.elements().iter().enumerate())
            .map(move |(index, value)| (is_list.then_some(PathSegment::Index(index)), value));
        let entries = (value.entries()).map(|(key, value)| {
            (
                (!self.sensitive).then(|| PathSegment::Key(key.clone())),
                value,
            )
        });
        elements.chain(entries).map(|(step, value)| {
            let path = self.path.join(step.unwrap_or(PathSegment::Member));
            (Self { path, ..*self }, value)
        })
    }

    fn problem(&self, reason: impl Into<String>) -> Problem {
        Problem {
            path: self.path.clone(),
            reason: reason.into(),
        }
    }
}
