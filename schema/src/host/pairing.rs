//! Tells which element of one list or set stands for which of another.
//!
//! Each element is reduced to the scalars in it, and only elements that share those are compared.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use super::compare::View;
use super::matching::{Matching, Traits};
use super::{Field, Kind, Role, Type, spelling};
use crate::value::Value;

/// For each of `ours`, the one of `theirs` that agrees with it, for as many as possible.
pub fn agreeing<'a>(
    collection: &Type,
    view: View,
    ours: &[Value],
    theirs: &'a [Value],
) -> Vec<Option<&'a Value>> {
    let places = pair(collection, view, ours, theirs, |_, _| {}).into_iter();
    places.map(|place| Some(&theirs[place?])).collect()
}

/// Like [`agreeing`], but an element that was edited or respelt gets the closest of those left.
/// One that has no counterpart gets null.
pub fn closest<'a>(
    collection: &Type,
    view: View,
    ours: &[Value],
    theirs: &'a [Value],
) -> Vec<&'a Value> {
    let places = closest_places(collection, view, ours, theirs).into_iter();
    places
        .map(|place| place.map_or(&Value::Null, |place| &theirs[place]))
        .collect()
}

/// The [`closest`] pairs from the other side: for each of `theirs`, one of `ours` or null.
pub(super) fn closest_to_theirs<'a>(
    collection: &Type,
    view: View,
    ours: &'a [Value],
    theirs: &[Value],
) -> Vec<&'a Value> {
    let mut partners = vec![&Value::Null; theirs.len()];
    for (our, place) in ours
        .iter()
        .zip(closest_places(collection, view, ours, theirs))
    {
        if let Some(place) = place {
            partners[place] = our;
        }
    }
    partners
}

/// Where in `theirs` the [`closest`] are.
pub fn closest_places(
    collection: &Type,
    view: View,
    ours: &[Value],
    theirs: &[Value],
) -> Vec<Option<usize>> {
    let in_place = matches!(collection.kind, Kind::List(_)) && ours.len() == theirs.len();
    pair(collection, view, ours, theirs, |sides, matching| {
        sides.match_respelt(matching, Reading::Gist);
        if !in_place {
            sides.match_respelt(matching, Reading::Words);
            sides.match_respelt(matching, Reading::LowerCaseWords);
            sides.match_edited(matching);
        }
        matching.join_rest();
    })
}

/// `guess` may pair the elements that agreement leaves over.
fn pair(
    collection: &Type,
    view: View,
    ours: &[Value],
    theirs: &[Value],
    guess: impl FnOnce(&Sides<'_>, &mut Matching),
) -> Vec<Option<usize>> {
    let element = collection.element().unwrap_or(collection);
    let ordered = matches!(collection.kind, Kind::List(_));
    // In a list, an element that agrees with the one in its place looks no further.
    let stays = |place: usize| {
        ordered
            && (theirs.get(place)).is_some_and(|their| view.agrees(element, &ours[place], their))
    };
    let mut partners: Vec<_> = (0..ours.len())
        .map(|place| stays(place).then_some(place))
        .collect();
    let is_open = |place: &usize| partners.get(*place).is_none_or(Option::is_none);
    let our_places: Vec<_> = (0..ours.len()).filter(is_open).collect();
    let their_places: Vec<_> = (0..theirs.len()).filter(is_open).collect();
    if our_places.is_empty() || their_places.is_empty() {
        return partners;
    }

    let sides = Sides {
        element,
        view,
        ours: our_places.iter().map(|&place| &ours[place]).collect(),
        theirs: their_places.iter().map(|&place| &theirs[place]).collect(),
    };
    let mut matching = sides.match_agreeing();
    if !matching.is_complete() {
        guess(&sides, &mut matching);
    }
    for (place, partner) in our_places.into_iter().zip(matching.into_partners()) {
        partners[place] = partner.map(|their| their_places[their]);
    }
    partners
}

struct Sides<'a> {
    element: &'a Type,
    view: View,
    ours: Vec<&'a Value>,
    theirs: Vec<&'a Value>,
}

impl Sides<'_> {
    fn match_agreeing(&self) -> Matching {
        let fits = |our: usize, their: usize| {
            (self.view).agrees(self.element, self.ours[our], self.theirs[their])
        };
        let mut matching = Matching::new(self.ours.len(), self.theirs.len());
        let [ours, theirs] = self.leaves(Reading::Exact);
        // Elements with the same arguments are told apart by what the API gave them.
        for loosest in [Tie::Computed, Tie::Stable, Tie::Loose] {
            let key = |leaves: &[Leaf]| hash(traits(leaves, |leaf| leaf.tie <= loosest));
            if !matching.is_complete() {
                matching.join_equal(&each(&ours, key), &each(&theirs, key), fits);
            }
        }
        if !matching.is_complete() && self.element.any_field(|field| field.same.is_some()) {
            // No hash can stand for the author's function, but it most likely forgives these.
            let key = |leaves: &[Leaf]| hash(traits(leaves, |leaf| leaf.tie <= Tie::Loose));
            let [ours, theirs] = self.leaves(Reading::Gist).map(|side| each(&side, key));
            matching.join_equal(&ours, &theirs, fits);
        }
        if !matching.is_complete() {
            matching.maximize(&each(&ours, needs), &each(&theirs, has), fits);
        }
        matching
    }

    /// Adds the elements that agree when their text is read loosely.
    fn match_respelt(&self, matching: &mut Matching, reading: Reading) {
        if matching.is_complete() {
            return;
        }
        let [ours, theirs] = self.leaves(reading);
        let needed = match reading {
            Reading::Exact | Reading::Gist => each(&ours, needs),
            // An API that qualifies a name adds words.
            _ => each(&ours, |leaves| {
                traits(leaves, |leaf| leaf.tie <= Tie::IfSet)
            }),
        };
        matching.maximize(&needed, &each(&theirs, has), |_, _| true);
    }

    /// Adds the elements that have anything in common. Those with the same `replace` arguments go
    /// first, as a mix-up among them could cost the object.
    fn match_edited(&self, matching: &mut Matching) {
        if matching.is_complete() {
            return;
        }
        let fixed = |leaves: &[Leaf]| traits(leaves, |leaf| leaf.replace && leaf.tie <= Tie::IfSet);
        let [our_fixed, their_fixed] = self.leaves(Reading::Exact).map(|side| each(&side, fixed));
        let [ours, theirs] = self
            .leaves(Reading::LowerCaseWords)
            .map(|side| each(&side, has));
        matching.join_closest(&ours, &theirs, |our, their| {
            let held = |leaf| their_fixed[their].binary_search(leaf).is_ok();
            our_fixed[our].iter().all(held)
        });
        if our_fixed.iter().any(|fixed| !fixed.is_empty()) {
            matching.maximize(&our_fixed, &their_fixed, |_, _| true);
            matching.join_closest(&ours, &theirs, |_, _| true);
        }
    }

    fn leaves(&self, reading: Reading) -> [Vec<Vec<Leaf>>; 2] {
        let of = |value: &&Value| {
            let mut walk = Walk {
                view: self.view,
                reading,
                leaves: Vec::new(),
            };
            walk.visit(self.element, value, Leaf::default());
            walk.leaves
        };
        [&self.ours, &self.theirs].map(|side| side.iter().map(of).collect())
    }
}

/// A scalar, with its place in an element.
#[derive(Clone, Copy, Default)]
struct Leaf {
    hash: u64,
    tie: Tie,
    replace: bool,
}

/// What a leaf says of an element that agrees with its own, from the most to the least.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
enum Tie {
    /// It is in both or in neither.
    #[default]
    Firm,
    /// If ours has it, so has theirs.
    IfSet,
    /// Theirs may omit or respell it.
    Loose,
    /// It is no argument, and lasts.
    Stable,
    /// It is no argument.
    Computed,
}

/// How text is read.
#[derive(Clone, Copy, PartialEq)]
enum Reading {
    Exact,
    Gist,
    /// Each word is a leaf, so that `web` has something in common with `projects/7/web`.
    Words,
    LowerCaseWords,
}

struct Walk {
    view: View,
    reading: Reading,
    leaves: Vec<Leaf>,
}

impl Walk {
    fn visit(&mut self, ty: &Type, value: &Value, place: Leaf) {
        match (&ty.kind, value) {
            (Kind::Object(fields), Value::Map(_)) => {
                for field in fields {
                    let value = field.or_default(value.get(field.name));
                    // An API may show `false` as null.
                    let is_unset =
                        self.view == View::Reported && spelling::is_unset(&field.ty, value);
                    if let Some(tie) = self.tie(field).filter(|_| !is_unset) {
                        let place = Leaf {
                            hash: hash((place.hash, field.name)),
                            tie: if tie > place.tie { tie } else { place.tie },
                            replace: place.replace || field.replace,
                        };
                        self.visit(&field.ty, value, place);
                    }
                }
            }
            (Kind::List(element) | Kind::Set(element), Value::List(values)) => {
                // Objects may have no scalars to compare, so note that the collection has some.
                if !element.is_scalar() && !values.is_empty() {
                    let hash = hash((place.hash, values.len()));
                    self.leaves.push(Leaf { hash, ..place });
                }
                values
                    .iter()
                    .for_each(|value| self.visit(element, value, place));
            }
            (Kind::Map(element), Value::Map(entries)) => {
                for (key, value) in entries {
                    let (key, tie) = match self.reading {
                        Reading::Exact => (spelling::composed(key), place.tie),
                        // The API may have added the key.
                        _ if place.tie == Tie::Firm => (spelling::gist(key), Tie::IfSet),
                        _ => (spelling::gist(key), place.tie),
                    };
                    let hash = hash((place.hash, key));
                    self.visit(element, value, Leaf { hash, tie, ..place });
                }
            }
            (Kind::Scalar(..), _) => self.visit_scalar(&spelling::usual(ty, value), place),
            _ => {}
        }
    }

    fn visit_scalar(&mut self, value: &Value, place: Leaf) {
        let mut add = |text: &str| {
            if !text.is_empty() {
                let hash = hash((place.hash, text));
                self.leaves.push(Leaf { hash, ..place });
            }
        };
        match (value, self.reading) {
            (Value::Bool(value), _) => add(&value.to_string()),
            (Value::Number(number), _) => add(number.as_str()),
            (Value::String(text), Reading::Exact) => add(text),
            (Value::String(text), Reading::Gist) => add(&spelling::gist(text)),
            (Value::String(text), Reading::Words) => words(text).for_each(add),
            (Value::String(text), Reading::LowerCaseWords) => {
                words(&text.to_lowercase()).for_each(add)
            }
            _ => {}
        }
    }

    /// `None` for a field that has no part in the comparison.
    fn tie(&self, field: &Field) -> Option<Tie> {
        Some(match (self.view, field.role) {
            (View::Earlier, _) if field.keep => Tie::IfSet,
            (View::Earlier, _) => Tie::Firm,
            (View::Reported, _) if !field.reported => return None,
            (_, Role::Computed) if field.stable => Tie::Stable,
            (_, Role::Computed) => Tie::Computed,
            (View::Reported, _) if field.keep => Tie::Loose,
            _ if field.same.is_some() => Tie::Loose,
            _ if field.is_computed() => Tie::IfSet,
            _ => Tie::Firm,
        })
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric())
}

/// What an element must have to agree with this one.
fn needs(leaves: &[Leaf]) -> Traits {
    with_firm_leaves_as_one(leaves, Tie::IfSet)
}

fn has(leaves: &[Leaf]) -> Traits {
    with_firm_leaves_as_one(leaves, Tie::Computed)
}

/// Together they are rare even if each is common, as in a rule for every port of every host.
fn with_firm_leaves_as_one(leaves: &[Leaf], loosest: Tie) -> Traits {
    let firm = hash(traits(leaves, |leaf| leaf.tie == Tie::Firm));
    let mut all = traits(leaves, |leaf| leaf.tie <= loosest);
    all.insert(all.partition_point(|&other| other < firm), firm);
    all
}

fn traits(leaves: &[Leaf], counts: impl Fn(&Leaf) -> bool) -> Traits {
    let counted = leaves.iter().filter(|leaf| counts(leaf));
    let mut traits: Traits = counted.map(|leaf| leaf.hash).collect();
    traits.sort_unstable();
    traits.dedup();
    traits
}

fn each<T>(elements: &[Vec<Leaf>], of: impl Fn(&[Leaf]) -> T) -> Vec<T> {
    elements.iter().map(|leaves| of(leaves)).collect()
}

/// The same in every process, since an apply must pair elements as its plan did.
fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}
