//! Random schemas and configurations, an API that reorders, respells, omits and adds, and the ways
//! in which an object can differ from what was written.
//!
//! Nothing here uses the comparisons that it is there to test.

use std::net::IpAddr;

use fastrand::Rng;

use crate::schema::{Field, Kind, Type};
use crate::{Attribute, Value};

const NAMES: [&str; 4] = ["a", "b", "c", "d"];
/// Few, so that elements often look alike.
const WORDS: [&str; 5] = ["web", "Web", "DB", "cache", "queue"];
const KEYS: [&str; 3] = ["team", "stage", "tier"];
const ADDRESSES: [&str; 3] = ["::1", "0:0::1", "2001:DB8::1"];
const CHOSEN_TEXT: &str = "chosen";
const CHOSEN_NUMBER: i64 = 200;
/// The API's own label, member or default.
const OWN_TEXT: &str = "the-apis";
const OTHER_TEXT: &str = "by-hand";

#[derive(Debug, Clone)]
pub enum Shape {
    Text(Habit),
    Number,
    Address,
    /// The API may sort it.
    List(Box<Shape>, bool),
    /// The API may add a member of its own.
    Set(Box<Shape>, bool),
    /// The API may add a key of its own.
    Map(Box<Shape>, bool),
    /// The API may add a stable `handle` and a `revision`.
    Object(Vec<Argument>, bool),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Habit {
    None,
    LowerCase,
    Prefix,
    Dot,
}

/// An object with one value changed.
pub struct Drift {
    pub object: Value,
    /// Whether that touches a `replace` argument.
    pub replace: bool,
    /// Whether it is no spelling and no addition, so that not even a write may show it.
    pub is_wrong: bool,
}

#[derive(Debug, Clone)]
pub struct Argument {
    name: &'static str,
    shape: Shape,
    presence: Presence,
    reported: bool,
    replace: bool,
    block: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Presence {
    Required,
    Optional,
    /// Unset, it reads back empty.
    Blank,
    /// Unset, it reads back with a value, though the schema doesn't say so.
    Filled,
    /// Zero reads back as absent.
    Sparse,
    /// Unset, the API chooses it.
    Chosen,
    Defaulted,
}

fn pick<T: Copy>(rng: &mut Rng, options: &[T]) -> T {
    options[rng.usize(..options.len())]
}

fn one_in(rng: &mut Rng, odds: u8) -> bool {
    rng.u8(..odds) == 0
}

impl Shape {
    pub fn object(rng: &mut Rng, depth: u8, in_block: bool) -> Self {
        let names = &NAMES[..rng.usize(1..=NAMES.len())];
        let arguments = names
            .iter()
            .map(|name| Argument::new(rng, name, depth, in_block));
        Self::Object(arguments.collect(), rng.bool())
    }

    fn scalar(rng: &mut Rng) -> Self {
        match rng.u8(..6) {
            0 | 1 => Self::Number,
            2 => Self::Address,
            _ => Self::Text(pick(
                rng,
                &[Habit::None, Habit::LowerCase, Habit::Prefix, Habit::Dot],
            )),
        }
    }

    fn element(&self) -> Option<&Self> {
        match self {
            Self::List(element, _) | Self::Set(element, _) | Self::Map(element, _) => Some(element),
            _ => None,
        }
    }

    fn has_replace(&self) -> bool {
        match self {
            Self::Object(arguments, _) => arguments
                .iter()
                .any(|argument| argument.replace || argument.shape.has_replace()),
            _ => self.element().is_some_and(Self::has_replace),
        }
    }

    /// The type in the spec, or in the state.
    pub fn ty(&self, state: bool) -> Type {
        Type::new(match self {
            Self::Text(_) => return String::ty(),
            Self::Number => return u8::ty(),
            Self::Address => return IpAddr::ty(),
            Self::Set(element, _) if !state => Kind::Set(Box::new(element.ty(state))),
            Self::List(element, _) | Self::Set(element, _) => {
                Kind::List(Box::new(element.ty(state)))
            }
            Self::Map(element, _) => Kind::Map(Box::new(element.ty(state))),
            Self::Object(arguments, computed) => {
                let arguments = arguments
                    .iter()
                    .filter(|argument| argument.reported || !state);
                let mut fields: Vec<_> = arguments.map(|argument| argument.field(state)).collect();
                if *computed && state {
                    fields.push(Field::new("handle", "", String::ty()).stable());
                    fields.push(Field::new("revision", "", u64::ty()));
                }
                Kind::Object(fields)
            }
        })
    }

    pub fn value(&self, rng: &mut Rng) -> Value {
        match self {
            Self::Text(_) => pick(rng, &WORDS).into(),
            Self::Number => rng.i64(..).rem_euclid(3).into(),
            Self::Address => pick(rng, &ADDRESSES).into(),
            Self::List(element, _) | Self::Set(element, _) => self.tidy(Value::List(
                (0..rng.u8(..4)).map(|_| element.value(rng)).collect(),
            )),
            Self::Map(element, _) => Value::Map(
                (0..rng.u8(..3))
                    .map(|_| (pick(rng, &KEYS).to_owned(), element.value(rng)))
                    .collect(),
            ),
            Self::Object(arguments, _) => Value::Map(
                arguments
                    .iter()
                    .map(|argument| (argument.name.to_owned(), argument.value(rng)))
                    .collect(),
            ),
        }
    }

    /// Drops the objects of a set that are spellings of another, which no API could tell apart.
    fn tidy(&self, mut value: Value) -> Value {
        if let (Self::Set(element, _), Value::List(members)) = (self, &mut value) {
            let mut meanings = Vec::new();
            members.retain(|member| {
                let meaning = match **element {
                    Self::Object(..) => element.meaning(member, false),
                    _ => member.clone(),
                };
                let is_new = !meanings.contains(&meaning);
                meanings.push(meaning);
                is_new
            });
        }
        value
    }

    /// Rebuilds a collection or object from its changed parts.
    fn each_part(
        &self,
        value: &Value,
        mut change: impl FnMut(&Self, Option<&Argument>, &Value) -> Value,
    ) -> Value {
        match (self, value) {
            (Self::List(element, _) | Self::Set(element, _), Value::List(values)) => Value::List(
                values
                    .iter()
                    .map(|value| change(element, None, value))
                    .collect(),
            ),
            (Self::Map(element, _), Value::Map(entries)) => Value::Map(
                entries
                    .iter()
                    .map(|(key, value)| (key.clone(), change(element, None, value)))
                    .collect(),
            ),
            (Self::Object(arguments, _), Value::Map(entries)) => {
                let mut entries = entries.clone();
                for argument in arguments {
                    let changed = change(&argument.shape, Some(argument), value.get(argument.name));
                    entries.insert(argument.name.to_owned(), changed);
                }
                Value::Map(entries)
            }
            _ => value.clone(),
        }
    }

    /// A configuration with a few edits.
    pub fn edit(&self, rng: &mut Rng, config: &Value) -> Value {
        let mut edited = self.each_part(config, |shape, argument, part| match argument {
            Some(argument) if argument.replace && !one_in(rng, 4) => part.clone(),
            Some(argument) if one_in(rng, 5) => argument.value(rng),
            None if one_in(rng, 8) => shape.value(rng),
            _ => shape.edit(rng, part),
        });
        if let (Some(element), Value::List(values)) = (self.element(), &mut edited) {
            match rng.u8(..10) {
                0 => values.insert(0, element.value(rng)),
                1 => drop(values.pop()),
                2 => values.reverse(),
                _ => {}
            }
        }
        self.tidy(edited)
    }

    /// A configuration with a few parts that are known only at apply.
    pub fn obscure(&self, rng: &mut Rng, config: &Value) -> Value {
        self.each_part(config, |shape, argument, part| {
            if !part.is_null()
                && !matches!(shape, Self::Object(..))
                && argument.is_none_or(|argument| !argument.block)
                && one_in(rng, 6)
            {
                Value::Unknown
            } else {
                shape.obscure(rng, part)
            }
        })
    }

    /// The `replace` arguments of a configuration, exactly as written.
    pub fn fixed_part(&self, config: &Value) -> Value {
        let part = self.each_part(config, |shape, argument, part| match argument {
            Some(argument) if argument.replace => part.clone(),
            _ if shape.has_replace() => shape.fixed_part(part),
            _ => Value::Null,
        });
        self.sorted(part)
    }

    /// What a configuration or a spec asks of the API. With `fixed`, only a new object can be
    /// given another, so leaving a value to the API asks for nothing.
    pub fn meaning(&self, config: &Value, fixed: bool) -> Value {
        let meaning = match (self, config) {
            (Self::Text(Habit::LowerCase), Value::String(text)) => text.to_lowercase().into(),
            (Self::Address, Value::String(_)) => IpAddr::from_value(config).unwrap().to_value(),
            _ => self.each_part(config, |shape, argument, part| {
                let fixed = fixed || argument.is_some_and(|argument| argument.replace);
                match argument.map(|argument| argument.presence) {
                    Some(Presence::Chosen) if fixed => Value::Null,
                    Some(Presence::Defaulted) if part.is_null() => {
                        shape.meaning(&shape.default(), fixed)
                    }
                    _ => shape.meaning(part, fixed),
                }
            }),
        };
        match self.sorted(meaning) {
            Value::List(mut values)
                if matches!(self, Self::List(_, true)) && !values.is_empty() =>
            {
                values.sort();
                Value::List(values)
            }
            Value::List(mut members) if matches!(self, Self::Set(..)) && !members.is_empty() => {
                members.dedup();
                Value::List(members)
            }
            meaning if meaning.is_vacant() => Value::Null,
            meaning => meaning,
        }
    }

    fn sorted(&self, mut value: Value) -> Value {
        if let (Self::Set(..), Value::List(members)) = (self, &mut value) {
            members.sort();
        }
        value
    }

    pub fn with_defaults(&self, config: &Value) -> Value {
        self.each_part(config, |shape, argument, part| match argument {
            Some(it) if it.presence == Presence::Defaulted && part.is_null() => shape.default(),
            _ => shape.with_defaults(part),
        })
    }

    fn default(&self) -> Value {
        match self {
            Self::Number => 1.into(),
            _ => "web".into(),
        }
    }

    /// What the API makes of a spec. A `handle` depends on the element that it is in.
    pub fn store(&self, rng: &mut Rng, spec: &Value, handle: &str, revision: u64) -> Value {
        let mut stored = self.each_part(spec, |shape, argument, part| {
            let Some(argument) = argument else {
                let handle = match self {
                    Self::Map(..) => handle.to_owned(),
                    _ => shape.identity(part),
                };
                return shape.store(rng, part, &handle, revision);
            };
            match (argument.presence, shape, part) {
                _ if !argument.reported => Value::Null,
                (Presence::Chosen, Self::Number, Value::Null) => CHOSEN_NUMBER.into(),
                (Presence::Chosen, _, Value::Null) => CHOSEN_TEXT.into(),
                (Presence::Chosen, _, Value::String(text)) if text == CHOSEN_TEXT => part.clone(),
                (Presence::Filled, _, Value::Null) => OWN_TEXT.into(),
                (_, _, Value::String(text)) if text == OWN_TEXT => part.clone(),
                (Presence::Sparse, ..) if *part == 0.into() => Value::Null,
                (Presence::Blank, Self::Text(_), Value::Null) => "".into(),
                (Presence::Blank, Self::Map(..), Value::Null) => {
                    shape.store(rng, &Value::Map([].into()), handle, revision)
                }
                (Presence::Blank, _, Value::Null) => Value::List(Vec::new()),
                (Presence::Optional, ..) if part.is_vacant() && shape.element().is_some() => {
                    Value::Null
                }
                _ => shape.store(rng, part, handle, revision),
            }
        });
        match (self, &mut stored) {
            (Self::Text(Habit::LowerCase), Value::String(text)) => *text = text.to_lowercase(),
            (Self::Text(Habit::Prefix), Value::String(text)) => {
                *text = format!("projects/7/{text}")
            }
            (Self::Address, Value::String(_)) => stored = self.meaning(spec, false),
            (Self::Text(Habit::Dot), Value::String(text)) => text.push('.'),
            (Self::List(_, true), Value::List(values)) => values.sort(),
            (Self::Set(element, adds), Value::List(members)) => {
                members.extend(adds.then(|| OWN_TEXT.into()));
                if !matches!(**element, Self::Object(..)) {
                    members.sort();
                    members.dedup();
                }
                rng.shuffle(members);
            }
            (Self::Map(_, true), Value::Map(entries)) => {
                drop(entries.insert("owner".to_owned(), OWN_TEXT.into()))
            }
            (Self::Object(_, true), Value::Map(entries)) => {
                entries.insert("handle".to_owned(), handle.into());
                entries.insert("revision".to_owned(), revision.to_value());
            }
            _ => {}
        }
        stored
    }

    fn identity(&self, spec: &Value) -> String {
        let identity = self.each_part(spec, |shape, argument, part| match (argument, shape) {
            (Some(argument), Self::Number | Self::Text(_))
                if argument.reported && argument.presence == Presence::Required =>
            {
                shape.meaning(part, false)
            }
            _ => Value::Null,
        });
        format!(
            "{:?}",
            Vec::from_iter(identity.entries().filter(|(_, part)| !part.is_null()))
        )
    }

    /// What an object shows of the arguments that are not the API's to choose.
    pub fn visible(&self, object: &Value) -> Value {
        let mut visible = self.each_part(object, |shape, argument, part| match argument {
            Some(argument) if argument.presence == Presence::Chosen => Value::Null,
            _ => shape.visible(part),
        });
        if let (Self::Object(..), Value::Map(entries)) = (self, &mut visible) {
            entries.retain(|name, _| NAMES.contains(&name.as_str()));
        }
        match self.sorted(visible) {
            nothing if nothing.is_vacant() || [0.into(), "".into()].contains(&nothing) => {
                Value::Null
            }
            visible => visible,
        }
    }

    /// Every way in which one value of an object could come to differ from what was configured: by
    /// someone's edit, or because the API truncates, falls back, rounds or grows.
    pub fn drifts(&self, object: &Value, replace: bool) -> Vec<Drift> {
        let mut drifts = Vec::new();
        let is_set = !object.is_null() && *object != "".into();
        let mut add = |object, replace, is_wrong| {
            drifts.push(Drift {
                object,
                replace,
                is_wrong,
            })
        };
        match (self, object) {
            _ if [CHOSEN_TEXT.into(), CHOSEN_NUMBER.into(), OWN_TEXT.into()].contains(object) => {}
            (Self::Text(habit), _) => {
                add(OTHER_TEXT.into(), replace, is_set);
                if let Some(text) = object.as_str().filter(|_| is_set) {
                    add(text[..1].into(), replace, true);
                    if *habit == Habit::None {
                        add(format!("{text}/{OTHER_TEXT}").into(), replace, false);
                    }
                }
            }
            (Self::Number, _) => add(99.into(), replace, is_set),
            (Self::Address, _) => add("10.9.9.9".into(), replace, is_set),
            (Self::List(element, _) | Self::Set(element, _), Value::List(values)) => {
                for (index, value) in values.iter().enumerate() {
                    // Of `web` and `Web` in one set, either may be the API's spelling of both.
                    let folded = |it: &Value| it.as_str().map(str::to_lowercase);
                    let is_twin = |it: &Value| {
                        it != value && folded(it).is_some() && folded(it) == folded(value)
                    };
                    let has_twin = values.iter().any(is_twin);
                    for drift in element.drifts(value, replace) {
                        let mut values = values.clone();
                        values[index] = drift.object;
                        add(
                            Value::List(values),
                            drift.replace,
                            drift.is_wrong && !has_twin,
                        );
                    }
                }
                if let Some((_, rest)) = values.split_first().filter(|it| *it.0 != OWN_TEXT.into())
                {
                    add(
                        Value::List(rest.to_vec()),
                        replace || element.has_replace(),
                        !matches!(**element, Self::Text(_)),
                    );
                }
            }
            (_, Value::Map(entries)) => {
                let mut change = |key: &str, shape: &Self, replace| {
                    for drift in shape.drifts(object.get(key), replace) {
                        let mut object = object.clone();
                        object.set(key, drift.object);
                        add(object, drift.replace, drift.is_wrong);
                    }
                };
                match self {
                    Self::Object(arguments, _) => {
                        for argument in arguments.iter().filter(|argument| argument.reported) {
                            let replace = replace || argument.replace;
                            // Such a value stays when it is no longer configured.
                            if !(replace && argument.presence == Presence::Chosen) {
                                change(argument.name, &argument.shape, replace);
                            }
                        }
                    }
                    Self::Map(element, _) => {
                        entries.keys().for_each(|key| change(key, element, replace));
                        if matches!(**element, Self::Text(_)) {
                            change("added", element, replace);
                        }
                    }
                    _ => {}
                }
            }
            _ => {}
        }
        drifts
    }
}

/// Whether a message gives away any value or key.
pub fn quotes_a_value(message: &str) -> bool {
    let mut values = WORDS
        .iter()
        .chain(&KEYS)
        .chain(&ADDRESSES)
        .chain(&[OTHER_TEXT, OWN_TEXT]);
    values.any(|value| message.contains(value))
}

impl Argument {
    fn new(rng: &mut Rng, name: &'static str, depth: u8, in_block: bool) -> Self {
        use Presence::*;

        let nested = depth > 0 && rng.bool();
        let block = nested && in_block && rng.bool();
        let mut shape = if nested {
            Shape::object(rng, depth - 1, block)
        } else {
            Shape::scalar(rng)
        };
        let labels = matches!(shape, Shape::Text(_));
        shape = match rng.u8(..if nested { 5 } else { 10 }) {
            0 => Shape::List(Box::new(shape), !nested && rng.bool()),
            1 | 2 => Shape::Set(Box::new(shape), labels && rng.bool()),
            3 => Shape::Map(Box::new(shape), labels && rng.bool()),
            _ => shape,
        };
        let presences: &[_] = match shape {
            Shape::Text(_) => &[
                Required, Required, Optional, Blank, Filled, Chosen, Defaulted,
            ],
            Shape::Number => &[Required, Required, Optional, Sparse, Chosen, Defaulted],
            Shape::Address | Shape::Object(..) => &[Required, Optional],
            _ if block => &[Required],
            Shape::Map(_, true) => &[Required, Blank],
            Shape::Set(_, true) => &[Required],
            _ => &[Required, Optional, Blank],
        };
        let presence = pick(rng, presences);
        Self {
            name,
            shape,
            presence,
            reported: presence == Chosen || !one_in(rng, 6),
            replace: one_in(rng, 6),
            block,
        }
    }

    fn field(&self, state: bool) -> Field {
        let mut field = Field::new(self.name, "", self.shape.ty(state));
        field.ty.nullable = match self.presence {
            Presence::Required | Presence::Defaulted => false,
            Presence::Optional | Presence::Blank | Presence::Filled => true,
            Presence::Sparse => state,
            Presence::Chosen => !state,
        };
        if !state {
            (field.replace, field.block) = (self.replace, self.block);
            field.default = (self.presence == Presence::Defaulted).then(|| self.shape.default());
        }
        field
    }

    fn value(&self, rng: &mut Rng) -> Value {
        if !matches!(self.presence, Presence::Required | Presence::Sparse) && rng.bool() {
            Value::Null
        } else {
            self.shape.value(rng)
        }
    }
}
