//! What is remembered about one object between runs.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::digest::{Digest, Place};
use super::fixed::{Fixed, Held, hold_all, needs_new_object};
use super::lessons::Lessons;
use super::walk::{self, Finding};
use super::{Difference, arguments, shown};
use crate::host::compare::View;
use crate::host::{Field, Role, Type, compare};
use crate::value::Value;

/// What an object's writes have shown about its arguments. It holds no value, only habits and
/// digests, and at most about a thousand digests for each argument.
///
/// Each method takes whole objects of `ty`, which is a spec and its state
/// [laid out as one](crate::host::layout::merge). Every release reads what an earlier one serialized.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Memory(BTreeMap<String, Argument>);

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Argument {
    /// The fields that it had in the release that wrote this, if it had any.
    #[serde(skip_serializing_if = "Option::is_none")]
    layout: Option<Digest>,
    /// No write of ours has been seen to land, as after an import, so the API may have any habit.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub untried: bool,
    /// What is stored may be the API's value and not ours, and so can't disprove a habit.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub drifted: bool,
    #[serde(skip_serializing_if = "Lessons::is_empty")]
    pub lessons: Lessons,
    /// Additions that came with a write that left this argument alone. They are drift, unless they
    /// outlast a write that was to remove them.
    #[serde(skip_serializing_if = "Lessons::is_empty")]
    pub appeared: Lessons,
    /// The API's own spelling at the last read, if what is stored has another.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shown: Option<Digest>,
    #[serde(skip_serializing_if = "Fixed::is_empty")]
    pub fixed: Fixed,
    /// How many values the last write gave, in each place where the API would otherwise choose.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub given: BTreeMap<Digest, usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unfinished: Option<Unfinished>,
}

/// A write that has not succeeded. It may yet land, and a repeat must then see that it has.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Unfinished {
    /// What was configured, unless that is a secret.
    pub configured: Option<Digest>,
    /// The values that an update was to remove. A create has none.
    pub outgoing: Option<BTreeSet<Digest>>,
}

impl Memory {
    /// Whether nothing is remembered, as for an object that has just been imported.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether a write of this argument has landed, so that what is stored has the user's spelling.
    pub fn has_written(&self, field: &Field) -> bool {
        !self.argument(field).untried
    }

    /// `stored`, brought up to date with `seen`. An argument that agrees keeps its stored spelling,
    /// and any other has the API's value.
    pub fn read(&mut self, ty: &Type, stored: &Value, seen: &Value) -> Value {
        self.meet(ty, stored, seen);
        self.assume_unedited(ty, stored, Field::may_replace);
        for field in arguments(ty) {
            (self.argument_mut(field)).read(field, stored.get(field.name), seen.get(field.name));
        }
        let current = compare::refresh(ty, stored, &self.as_written(ty, stored, seen));
        for field in arguments(ty) {
            let [stored, seen, current] = [stored, seen, &current].map(|it| it.get(field.name));
            let argument = self.argument_mut(field);
            argument.fixed.note_change(field, stored, current);
            argument.note_shown(field, current, seen);
        }
        current
    }

    /// Where `seen` doesn't agree with `wanted`.
    pub fn differences(&self, ty: &Type, wanted: &Value, seen: &Value) -> Vec<Difference> {
        let of = |field: &Field| {
            let findings = walk::findings(field, wanted.get(field.name), seen.get(field.name));
            let lessons = self.argument(field).lessons.for_read(&findings);
            walk::differences(field, findings.iter().filter(|it| !lessons.explains(it)))
        };
        arguments(ty).flat_map(of).collect()
    }

    /// `seen`, with each part that agrees with `wanted` as it is there, and without additions.
    pub fn as_written(&self, ty: &Type, wanted: &Value, seen: &Value) -> Value {
        let mut respelt = seen.clone();
        for field in arguments(ty) {
            let (wanted, seen) = (wanted.get(field.name), seen.get(field.name));
            let lessons = self.argument(field).lessons;
            if !lessons.is_empty() {
                let lessons = lessons.for_read(&walk::findings(field, wanted, seen));
                let accepts = |finding: &Finding| lessons.explains(finding);
                respelt.set(field.name, walk::as_written(field, wanted, seen, &accepts));
            }
        }
        respelt
    }

    /// One argument's `stored` value, as it would be if it had been written with the spelling that
    /// is `wanted` now. An edit from `Web` to `web` tells an API that lower-cases nothing new.
    pub fn respelt(&self, field: &Field, wanted: &Value, stored: &Value) -> Value {
        let Argument { lessons, shown, .. } = self.argument(field);
        if shown.is_some_and(|shown| shown == Digest::of_argument(field, wanted)) {
            return wanted.clone();
        }
        let accepts = |finding: &Finding| match shown {
            Some(_) => lessons.explains_as_spelling(finding),
            // What is stored is exactly what the API shows.
            None => lessons.explains_as_spelling(finding) && lessons.explains(finding),
        };
        walk::as_written(field, wanted, stored, &accepts)
    }

    /// The same for an object that was made elsewhere, whose `replace` arguments get the benefit of
    /// the doubt: no write will ever show how the API spells them.
    pub fn respelt_on_trust(&self, field: &Field, wanted: &Value, stored: &Value) -> Value {
        if !self.argument(field).untried {
            return stored.clone();
        }
        let respelt = walk::as_written(field, wanted, stored, &|finding| finding.fixed);
        let agrees = wanted.is_known() && View::Reported.field_agrees(field, wanted, &respelt);
        match field.is_always_shown() && agrees {
            true => wanted.clone(),
            false => respelt,
        }
    }

    /// Whether the API shows this argument otherwise than as it is stored.
    pub fn has_other_spelling(&self, field: &Field) -> bool {
        self.argument(field).shown.is_some()
    }

    /// Spares the object a replacement that nobody asked for. `current` is as [`read`](Self::read)
    /// gives it.
    pub fn hold(&self, ty: &Type, wanted: &Value, current: &Value) -> Held {
        let mut held = Held {
            arguments: wanted.clone(),
            names: Vec::new(),
        };
        for field in arguments(ty) {
            let (wanted, current) = (wanted.get(field.name), current.get(field.name));
            if let Some(value) = self.argument(field).fixed.hold(field, wanted, current) {
                held.arguments.set(field.name, value);
                held.names.push(field.name);
            }
        }
        held
    }

    /// As [`hold`](Self::hold), for an imported object under a host that can't tell whether
    /// `wanted` has been edited since. If the API shows `db.prod`, a wanted `db` may be the same
    /// name or another. So it causes no replacement, but isn't accepted as a spelling either.
    pub fn hold_adopted(&self, ty: &Type, wanted: &Value, current: &Value) -> Held {
        let mut held = self.hold(ty, wanted, current);
        for field in arguments(ty) {
            let (wanted, current) = (wanted.get(field.name), current.get(field.name));
            let is_in_doubt = !held.names.contains(&field.name)
                && needs_new_object(field, wanted, current)
                && !needs_new_object(
                    field,
                    wanted,
                    &self.respelt_on_trust(field, wanted, current),
                )
                && (walk::findings(field, wanted, current).iter())
                    .any(|it| it.fixed && it.is_longer_name());
            if is_in_doubt {
                held.arguments
                    .set(field.name, hold_all(field, wanted, current));
                held.names.push(field.name);
            }
        }
        held
    }

    /// Whether `configured` leaves to the API a value of this argument that the last write gave.
    /// What is stored can't tell, since it looks the same whoever chose the value.
    pub fn is_cleared(&self, field: &Field, configured: &Value) -> bool {
        let now = given(field, configured);
        let before = self.argument(field).given;
        (before.iter()).any(|(place, count)| now.get(place) < Some(count))
    }

    /// Takes `configured` as written, where the API needn't hear of the change from `stored`.
    pub fn accept(&mut self, ty: &Type, configured: &Value, stored: &Value) {
        for field in arguments(ty) {
            let (configured, stored) = (configured.get(field.name), stored.get(field.name));
            let argument = self.argument_mut(field);
            argument.learn_on_trust(field, configured, stored);
            argument.note_configured(field, configured, stored);
            argument.untried = false;
        }
    }

    /// Starts to remember an object that an earlier release wrote `configured` to, as far as it
    /// shows that. Without this, each argument counts as made elsewhere until its first write.
    pub fn vouch_for(&mut self, ty: &Type, configured: &Value, seen: &Value) {
        if self.is_empty() {
            self.meet(ty, configured, seen);
            for field in arguments(ty) {
                let (configured, seen) = (configured.get(field.name), seen.get(field.name));
                let agrees = walk::findings(field, configured, seen).is_empty();
                self.argument_mut(field).untried = !agrees && !field.replace;
            }
        }
    }

    /// For a host whose records anyone may read: without the digests that guesses at a secret could
    /// be tested against.
    pub(super) fn for_anyone_to_read(mut self, ty: &Type) -> Self {
        // Only a plan needs this, and it would cost a write whenever the API's own values move.
        (self.0.values_mut()).for_each(|argument| argument.shown = None);
        let has_secret =
            |field: &&Field| field.sensitive || field.ty.any_field(|inner| inner.sensitive);
        for field in arguments(ty).filter(has_secret) {
            if let Some(argument) = self.0.get_mut(field.name) {
                argument.fixed = Fixed::default();
                argument
                    .unfinished
                    .take_if(|write| write.outgoing.is_some());
                (argument.unfinished.iter_mut()).for_each(|write| write.configured = None);
            }
        }
        self
    }

    /// Takes `configured` for what was written to these arguments, where nothing else is known.
    pub(super) fn assume_unedited(
        &mut self,
        ty: &Type,
        configured: &Value,
        which: fn(&Field) -> bool,
    ) {
        for field in arguments(ty).filter(|field| which(field)) {
            let fixed = &mut self.argument_mut(field).fixed;
            if fixed.is_empty() {
                *fixed = Fixed::of(field, configured.get(field.name));
            }
        }
    }

    /// Makes an entry for each argument that has none in this release's layout. Nobody can be
    /// asked what was written to those, so what is stored stands in for it.
    fn meet(&mut self, ty: &Type, stored: &Value, seen: &Value) {
        let is_new_release = !self.is_empty();
        let is_current = |name: &str| arguments(ty).any(|field| field.name == name);
        let (current, renamed): (BTreeMap<_, _>, _) =
            (std::mem::take(&mut self.0).into_iter()).partition(|(name, _)| is_current(name));
        self.0 = current;
        for field in arguments(ty) {
            let known = self.0.get(field.name);
            if known.is_some_and(|known| known.layout == layout(field)) {
                continue;
            }
            let (stored, seen) = (stored.get(field.name), seen.get(field.name));
            let argument = self.argument_mut(field);
            argument.layout = layout(field);
            if argument.fixed.is_empty() && field.may_replace() {
                argument.fixed = Fixed::of(field, stored);
                (renamed.values()).for_each(|old| argument.fixed.inherit(&old.fixed));
            }
            // A release may report what the last one didn't, which is no change to the object.
            let findings = walk::findings(field, stored, seen);
            argument.learn(findings.iter().filter(|it| it.fixed || is_new_release));
        }
    }

    pub(super) fn argument(&self, field: &Field) -> Argument {
        let known = self.0.get(field.name).cloned();
        known.unwrap_or_else(|| Argument::unknown(field))
    }

    pub(super) fn argument_mut(&mut self, field: &Field) -> &mut Argument {
        let entry = self.0.entry(field.name.to_owned());
        entry.or_insert_with(|| Argument::unknown(field))
    }
}

impl Argument {
    fn unknown(field: &Field) -> Self {
        Self {
            layout: layout(field),
            untried: true,
            ..Self::default()
        }
    }

    fn read(&mut self, field: &Field, stored: &Value, seen: &Value) {
        let findings = walk::findings(field, stored, seen);
        let mut lessons = self.lessons.for_read(&findings);
        if !findings.iter().any(|it| self.appeared.explains(it)) {
            self.appeared = Lessons::default();
        }
        let is_being_created = (self.unfinished.as_ref()).is_some_and(|it| it.outgoing.is_none());
        if is_being_created && !self.drifted && findings.iter().all(Finding::is_explicable) {
            lessons.learn(&findings);
        }
        self.drifted |= !findings.iter().all(|finding| lessons.explains(finding));
        if !self.drifted && !field.is_omitted(seen) {
            lessons.forget_disproved(field, stored, &findings);
            self.lessons = lessons.within_limit();
        }
    }

    fn learn<'a>(&mut self, findings: impl IntoIterator<Item = &'a Finding>) {
        self.lessons.learn(findings);
        self.lessons = std::mem::take(&mut self.lessons).within_limit();
    }

    /// No write will ever show how the API spells the `replace` parts of an object that was made
    /// elsewhere, so they get the benefit of the doubt.
    pub fn learn_on_trust(&mut self, field: &Field, configured: &Value, seen: &Value) {
        if self.untried {
            let findings = walk::findings(field, configured, seen);
            self.learn(findings.iter().filter(|finding| finding.fixed));
        }
    }

    pub fn note_shown(&mut self, field: &Field, stored: &Value, seen: &Value) {
        let shown = shown::overlay_field(field, stored, seen);
        let shown = (shown != *stored).then(|| Digest::of_argument(field, &shown));
        self.shown = shown.filter(|shown| *shown != Digest::of_argument(field, stored));
    }

    /// `sent` may lack values that are configured, where the user has their changes ignored.
    pub fn note_configured(&mut self, field: &Field, configured: &Value, sent: &Value) {
        self.fixed = Fixed::of(field, configured);
        self.drifted = !View::Arguments.field_agrees(field, configured, sent);
        let sent = given(field, sent);
        self.given = (given(field, configured).into_iter())
            .filter_map(|(place, count)| Some((place, count.min(*sent.get(&place)?))))
            .collect();
    }
}

fn layout(field: &Field) -> Option<Digest> {
    (!field.ty.fields().is_empty()).then(|| Digest::of_layout(&field.ty))
}

/// Counts the values that an update could hand back to the API, by leaving them out.
fn given(argument: &Field, value: &Value) -> BTreeMap<Digest, usize> {
    fn count(field: &Field, value: &Value, place: Place, counts: &mut BTreeMap<Digest, usize>) {
        if place.fixed || value.is_null() {
            return;
        }
        if field.role == Role::Either && !field.is_pinned() {
            *counts.entry(place.digest).or_default() += 1;
        }
        let objects = match field.ty.element() {
            Some(_) => Vec::from_iter(value.entries().map(|(_, it)| it).chain(value.elements())),
            None => vec![value],
        };
        for inner in arguments(&field.ty) {
            for object in &objects {
                count(inner, object.get(inner.name), place.field(inner), counts);
            }
        }
    }
    let mut counts = BTreeMap::new();
    count(argument, value, Place::of(argument), &mut counts);
    counts
}
