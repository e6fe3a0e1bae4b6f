//! Goes through an argument beside what the API shows of it, and finds each difference.

use std::collections::BTreeSet;

use super::difference::{Difference, Kind as How, Mismatch};
use super::digest::{Digest, Place, key_type};
use super::habit::Habit;
use super::lessons::Lesson;
use super::partners::{self, Distance};
use crate::host::compare::View;
use crate::host::{self, Field, Kind, Path, Type, object, pairing};
use crate::value::{Attributes, Value};

/// One level of the way to a part of what was written.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Level {
    Name(&'static str),
    /// The nth element of a list, or entry of a map.
    Nth(usize),
    /// The nth member of a set.
    Member(usize),
}

/// A part of an argument that the API doesn't show as it was written.
pub(super) struct Finding {
    pub position: Vec<Level>,
    pub how: How,
    /// What a write must have shown for this to agree. With none, it never does.
    pub lessons: Vec<Lesson>,
    /// What the API shows, in its place.
    pub shown: Digest,
    /// Whether it is in a `replace` or `replace_if` field.
    pub fixed: bool,
}

impl Finding {
    pub fn is_explicable(&self) -> bool {
        !self.lessons.is_empty()
    }

    pub fn is_addition(&self) -> bool {
        matches!(self.lessons[..], [Lesson::Addition(_)])
    }

    /// Whether the API's text is longer by a part that may make it another name.
    pub fn is_longer_name(&self) -> bool {
        (self.lessons.iter())
            .any(|it| matches!(it, Lesson::Habit(_, Habit::Prefix(_) | Habit::Suffix(_))))
    }
}

/// One for each field and kind of difference, however many elements have it.
pub(super) fn differences<'a>(
    argument: &Field,
    findings: impl IntoIterator<Item = &'a Finding>,
) -> Vec<Difference> {
    let mut differences = Vec::new();
    for finding in findings {
        // It is the collection that lacks an element.
        let length = finding.position.len() - usize::from(finding.how == How::Lacking);
        let path =
            (finding.position[..length].iter()).fold(Path::root(), |path, step| match step {
                Level::Name(name) => path.join(host::PathSegment::Name(name)),
                Level::Nth(_) | Level::Member(_) => path.join(host::PathSegment::Member),
            });
        let mismatch = Mismatch(match finding.how {
            How::Spelling(habit) => How::Spelling(habit.without_text()),
            how => how,
        });
        let difference = Difference {
            argument: argument.name,
            path,
            mismatch,
        };
        if !differences.contains(&difference) {
            differences.push(difference);
        }
    }
    differences
}

/// `wanted` and `seen` are this argument's values.
pub(super) fn findings(argument: &Field, wanted: &Value, seen: &Value) -> Vec<Finding> {
    let mut walk = Walk::new(&|_| false);
    walk.field(argument, wanted, seen, Place::of(argument));
    walk.findings
}

/// `seen`, with the written spelling and without the addition wherever a finding is accepted.
pub(super) fn as_written(
    argument: &Field,
    wanted: &Value,
    seen: &Value,
    accepts: &dyn Fn(&Finding) -> bool,
) -> Value {
    Walk::new(accepts).field(argument, wanted, seen, Place::of(argument))
}

struct Walk<'a> {
    accepts: &'a dyn Fn(&Finding) -> bool,
    position: Vec<Level>,
    findings: Vec<Finding>,
}

impl<'a> Walk<'a> {
    fn new(accepts: &'a dyn Fn(&Finding) -> bool) -> Self {
        Self {
            accepts,
            position: Vec::new(),
            findings: Vec::new(),
        }
    }

    fn field(&mut self, field: &Field, wanted: &Value, seen: &Value, place: Place) -> Value {
        if View::Reported.field_agrees(field, wanted, seen) {
            return seen.clone();
        }
        let (wanted, seen) = (field.or_default(wanted), field.or_default(seen));
        self.at(Level::Name(field.name), |walk| {
            walk.value(&field.ty, wanted, seen, place)
        })
    }

    fn value(&mut self, ty: &Type, wanted: &Value, seen: &Value, place: Place) -> Value {
        if View::Reported.agrees(ty, wanted, seen) {
            return seen.clone();
        }
        let is_unset = (ty.nullable && wanted.is_null()) || wanted.as_str() == Some("");
        let (how, lessons) = match (&ty.kind, wanted, seen) {
            (Kind::Map(element), ..) => return self.entries(element, wanted, seen, place),
            (Kind::List(element) | Kind::Set(element), ..) if !is_unset || takes_additions(ty) => {
                return self.elements(ty, element, wanted.elements(), seen, place);
            }
            (Kind::Object(fields), Value::Map(_), Value::Map(_)) => {
                return object(fields, |field| {
                    let [wanted, seen] = [wanted, seen].map(|whole| whole.get(field.name));
                    self.field(field, wanted, seen, place.field(field))
                });
            }
            _ if is_unset => (How::Filled, vec![Lesson::addition(place, ty, seen)]),
            _ => match &Habit::explaining(ty, wanted, seen)[..] {
                [] => (How::between(wanted, seen), Vec::new()),
                habits @ [first, ..] => {
                    let lessons = habits.iter().map(|habit| Lesson::habit(place, *habit));
                    (How::Spelling(*first), lessons.collect())
                }
            },
        };
        match self.find(how, lessons, place.holding(ty, seen), place) {
            true => wanted.clone(),
            false => seen.clone(),
        }
    }

    fn elements(
        &mut self,
        ty: &Type,
        element: &Type,
        wanted: &[Value],
        whole: &Value,
        place: Place,
    ) -> Value {
        let (seen, inner) = (whole.elements(), place.element());
        let is_list = matches!(ty.kind, Kind::List(_));
        let step = if is_list { Level::Nth } else { Level::Member };
        let partners = partners_in(ty, element, wanted, seen, inner);

        let mut kept = Vec::new();
        for (index, (wanted, partner)) in wanted.iter().zip(&partners).enumerate() {
            self.at(step(index), |walk| match *partner {
                Some(at) => kept.push((at, walk.value(element, wanted, &seen[at], inner))),
                None => walk.find_lacking(inner),
            });
        }
        let mut has_written_order = true;
        if is_list && !kept.is_sorted_by_key(|(at, _)| *at) {
            let habit = Habit::of_order(seen);
            let (lessons, shown) = (vec![Lesson::habit(place, habit)], place.holding(ty, whole));
            has_written_order = self.find(How::Spelling(habit), lessons, shown, place);
        }
        let is_as_seen = !has_written_order || kept.is_sorted_by_key(|(at, _)| *at);

        let taken = BTreeSet::from_iter(partners.into_iter().flatten());
        // A state may report a set as a list, with a member twice.
        let members = taken.iter().filter(|_| !is_list && element.is_scalar());
        let members = BTreeSet::from_iter(members.map(|&at| &seen[at]));
        for (at, extra) in seen.iter().enumerate() {
            if taken.contains(&at) || members.contains(extra) {
                continue;
            }
            let lesson = takes_additions(ty).then(|| Lesson::addition(inner, element, extra));
            let shown = inner.holding(element, extra);
            if !self.find(How::Extra, Vec::from_iter(lesson), shown, inner) {
                kept.push((at, extra.clone()));
            }
        }
        if is_as_seen {
            kept.sort_by_key(|(at, _)| *at);
        }
        Value::List(kept.into_iter().map(|(_, value)| value).collect())
    }

    fn entries(&mut self, element: &Type, wanted: &Value, seen: &Value, place: Place) -> Value {
        // An API may leave out an entry whose value is null.
        let [wanted, seen] = [wanted, seen]
            .map(|map| Vec::from_iter(map.entries().filter(|(_, value)| !value.is_null())));
        let [wanted_keys, seen_keys] = [&wanted, &seen]
            .map(|entries| Vec::from_iter(entries.iter().map(|(key, _)| key.as_str().into())));
        let (key_type, inner) = (key_type(), place.element());
        let partners = partners::of_scalars(&key_type, &wanted_keys, &seen_keys, false);

        let mut kept = Attributes::new();
        for (index, partner) in partners.iter().enumerate() {
            self.at(Level::Nth(index), |walk| match *partner {
                Some(at) => {
                    let key =
                        walk.value(&key_type, &wanted_keys[index], &seen_keys[at], place.key());
                    let value = walk.value(element, wanted[index].1, seen[at].1, inner);
                    kept.insert(key.as_str().unwrap_or_default().to_owned(), value);
                }
                None => walk.find_lacking(inner),
            });
        }
        let taken = BTreeSet::from_iter(partners.into_iter().flatten());
        for (at, &(key, value)) in seen
            .iter()
            .enumerate()
            .filter(|(at, _)| !taken.contains(at))
        {
            // The key is the API's, and so is its value, which may be a time that moves on. Keys are
            // told apart even in a sensitive map, where the values are the secrets.
            let keys = Place {
                sensitive: false,
                ..place.key()
            };
            let lessons = vec![Lesson::addition(keys, &key_type, &seen_keys[at])];
            if !self.find(
                How::ExtraKey,
                lessons,
                place.holding_entry(element, key, value),
                inner,
            ) {
                kept.insert(key.clone(), value.clone());
            }
        }
        Value::Map(kept)
    }

    fn at<T>(&mut self, step: Level, visit: impl FnOnce(&mut Self) -> T) -> T {
        self.position.push(step);
        let result = visit(self);
        self.position.pop();
        result
    }

    /// Notes a finding, and says whether it is accepted.
    fn find(&mut self, how: How, lessons: Vec<Lesson>, shown: Digest, place: Place) -> bool {
        let finding = Finding {
            position: self.position.clone(),
            how,
            lessons,
            shown,
            fixed: place.fixed,
        };
        let is_accepted = finding.is_explicable() && (self.accepts)(&finding);
        self.findings.push(finding);
        is_accepted
    }

    fn find_lacking(&mut self, place: Place) {
        self.find(How::Lacking, Vec::new(), Digest::default(), place);
    }
}

/// Another element in a list of scalars makes it another value, such as another command line.
fn takes_additions(collection: &Type) -> bool {
    !matches!(&collection.kind, Kind::List(element) if element.is_scalar())
}

/// For each of `wanted`, its place in `seen`. In a list that is its own place, unless another order
/// leaves less unexplained.
fn partners_in(
    collection: &Type,
    element: &Type,
    wanted: &[Value],
    seen: &[Value],
    place: Place,
) -> Vec<Option<usize>> {
    let is_list = matches!(collection.kind, Kind::List(_));
    let distance = |ours: usize, theirs: Option<usize>| {
        let mut walk = Walk::new(&|_| false);
        walk.value(
            element,
            &wanted[ours],
            theirs.map_or(&Value::Null, |at| &seen[at]),
            place,
        );
        let mut distance = Distance::default();
        distance.unexplained += usize::from(theirs.is_none());
        for finding in walk.findings {
            *match finding.lessons.first() {
                None => &mut distance.unexplained,
                Some(Lesson::Habit(..)) => &mut distance.spellings,
                Some(_) => &mut distance.additions,
            } += 1;
        }
        distance
    };
    let in_any_order = || {
        if element.is_scalar() {
            return partners::of_scalars(element, wanted, seen, !is_list);
        }
        let set = Type::new(Kind::Set(Box::new(element.clone())));
        let mut partners = pairing::closest_places(&set, View::Reported, wanted, seen);
        if wanted.len().max(seen.len()) > 1 {
            partners::improve(&mut partners, seen.len(), distance);
        }
        partners
    };
    if !is_list || wanted.len() != seen.len() {
        return in_any_order();
    }
    let unexplained = |partners: &[Option<usize>]| -> usize {
        let pairs = partners.iter().enumerate();
        pairs
            .map(|(ours, theirs)| distance(ours, *theirs).unexplained)
            .sum()
    };
    let in_place = Vec::from_iter((0..wanted.len()).map(Some));
    match unexplained(&in_place) {
        0 => in_place,
        most => Some(in_any_order())
            .filter(|moved| unexplained(moved) < most)
            .unwrap_or(in_place),
    }
}
