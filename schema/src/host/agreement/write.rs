//! Decides when a create or an update has landed, and what it has shown of the API's habits.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, Ordering};

use super::difference::Kind as How;
use super::digest::{Digest, Place, Tally};
use super::lessons::{LIMIT, Lesson, Lessons};
use super::memory::{Memory, Unfinished};
use super::shown::same_arguments;
use super::walk::{self, Finding, Level};
use super::{Difference, arguments};
use crate::host::{Field, Type, secrets};
use crate::value::Value;

/// One create or update. It waits for the arguments that it changes, and learns only about those.
pub struct Write {
    ty: Type,
    sent: Value,
    memory: Memory,
    changes: BTreeMap<&'static str, Change>,
    /// Whether this is a create whose reply has not been seen.
    lacks_reply: AtomicBool,
}

/// What a write does to one argument.
struct Change {
    awaited: Awaited,
    /// The values that it is to remove. If a read still shows one, that is no habit of the API's
    /// but a write that hasn't landed: `web` after an update from `web` to `Web`.
    outgoing: BTreeSet<Digest>,
    maybe_from_api: MaybeFromApi,
}

/// Which outgoing values may be the API's own after all, since we may never have written them.
#[derive(Clone, Copy)]
enum MaybeFromApi {
    None,
    /// Spellings, a map's keys, and what no update could remove.
    Harmless,
    All,
}

impl MaybeFromApi {
    fn include(self, finding: &Finding) -> bool {
        match self {
            Self::None => false,
            Self::Harmless => finding.fixed || !matches!(finding.how, How::Filled | How::Extra),
            Self::All => true,
        }
    }
}

impl Write {
    /// The create of a new object.
    pub fn create(ty: &Type, configured: &Value) -> Self {
        let mut memory = Memory::default();
        for field in arguments(ty) {
            let (argument, configured) = (memory.argument_mut(field), configured.get(field.name));
            argument.untried = false;
            argument.note_configured(field, configured, configured);
            argument.unfinished = Some(Unfinished {
                configured: Some(Digest::of_argument(field, configured)),
                outgoing: None,
            });
        }
        Self::resume_create(ty, memory, configured)
    }

    /// The rest of an earlier create. An argument that has been edited since is left to an update.
    pub fn resume_create(ty: &Type, mut memory: Memory, configured: &Value) -> Self {
        let mut changes = BTreeMap::new();
        for field in arguments(ty) {
            let earlier = repeated(&memory, field, configured.get(field.name));
            if earlier.is_some_and(|earlier| earlier.outgoing.is_none()) {
                memory.argument_mut(field).drifted = false;
                let change = Change {
                    awaited: Awaited::all_of(field),
                    outgoing: BTreeSet::new(),
                    maybe_from_api: MaybeFromApi::None,
                };
                changes.insert(field.name, change);
            }
        }
        Self {
            changes,
            lacks_reply: true.into(),
            ty: ty.clone(),
            sent: configured.clone(),
            memory,
        }
    }

    /// An update to `sent`, which is what is `configured` but for the values that are
    /// [held](Memory::hold) or whose changes the user ignores.
    ///
    /// `before` is the object as it was, in our spelling or the API's. What differs from it is
    /// awaited. `shown` is the same in the API's spelling.
    pub fn update(
        ty: &Type,
        mut memory: Memory,
        [configured, sent]: [&Value; 2],
        [before, shown]: [&Value; 2],
    ) -> Self {
        let mut changes = BTreeMap::new();
        for field in arguments(ty) {
            let [configured, sent, before, shown] =
                [configured, sent, before, shown].map(|whole| whole.get(field.name));
            let earlier = repeated(&memory, field, configured);
            let argument = memory.argument_mut(field);
            argument.note_configured(field, configured, sent);

            let mut findings = walk::findings(field, sent, before);
            let lessons = argument.lessons.for_read(&findings);
            findings.retain(|finding| !lessons.explains(finding));
            if findings.is_empty() {
                continue;
            }
            let outgoing = match earlier {
                Some(earlier) => earlier.outgoing.unwrap_or_default(),
                None => {
                    let staying = Tally::of_parts(field, sent);
                    let leaving =
                        |value| Vec::from_iter(Tally::of_parts(field, value).beyond(&[&staying]));
                    [before, shown].into_iter().flat_map(leaving).collect()
                }
            };
            argument.unfinished = (outgoing.len() <= LIMIT).then(|| Unfinished {
                configured: Some(Digest::of_argument(field, configured)),
                outgoing: Some(outgoing.clone()),
            });
            let change = Change {
                awaited: Awaited::of(&findings),
                outgoing,
                maybe_from_api: match argument.untried || argument.lessons.has_overflowed() {
                    true => MaybeFromApi::All,
                    false => MaybeFromApi::None,
                },
            };
            changes.insert(field.name, change);
        }
        Self {
            ty: ty.clone(),
            sent: sent.clone(),
            memory,
            changes,
            lacks_reply: false.into(),
        }
    }

    /// For an object that was made elsewhere, under a host that isn't told when the configuration
    /// matches it. A value or member that its first update removes may have been configured until
    /// now, so it must go.
    pub fn insist_on_removals(&mut self) {
        for field in arguments(&self.ty).filter(|field| self.memory.argument(field).untried) {
            if let Some(change) = self.changes.get_mut(field.name) {
                change.maybe_from_api = MaybeFromApi::Harmless;
            }
        }
    }

    /// The `create` handler has returned.
    pub fn note_reply(&self) {
        self.lacks_reply.store(false, Ordering::Relaxed);
    }

    /// Whether the object has made no progress from one state to the next. The first may be a stored
    /// one, which has our spelling.
    pub fn same_arguments(&self, earlier: &Value, later: &Value) -> bool {
        same_arguments(
            &self.ty,
            earlier,
            &self.memory.as_written(&self.ty, earlier, later),
        )
    }

    /// What this write sends, with `earlier`'s value for each argument that it doesn't wait for.
    pub fn without_edits(&self, earlier: &Value) -> Value {
        let mut sent = self.sent.clone();
        for field in arguments(&self.ty).filter(|field| !self.changes.contains_key(field.name)) {
            sent.set(field.name, earlier.get(field.name).clone());
        }
        sent
    }

    /// A secret that the API may have given only in a create's reply, and that `seen` lacks.
    pub fn missing_secret(&self, seen: &Value) -> Option<String> {
        secrets::missing(&self.ty, Some(&self.sent), seen).pop_first()
    }

    /// The arguments in which `before` agrees with this write already, or tells nothing.
    pub fn agreeing_with(&self, before: &Value) -> impl Iterator<Item = &Field> {
        let differences = self.memory.differences(&self.ty, &self.sent, before);
        // Null agrees with an empty value, but this API may tell them apart, so that is sent.
        let may_be_unset = |field: &Field| {
            field.is_always_shown()
                && before.get(field.name).is_null()
                && !self.sent.get(field.name).is_null()
        };
        arguments(&self.ty).filter(move |field| {
            !may_be_unset(field) && differences.iter().all(|it| it.argument != field.name)
        })
    }

    /// What `seen` has yet to show. The write has landed when there is nothing.
    pub fn differences(&self, seen: &Value) -> Vec<Difference> {
        let of = |(field, change): (&Field, &Change)| {
            let (findings, lessons) = self.look(field, change, seen, true);
            let is_awaited = |it: &&Finding| !lessons.explains(it) && change.awaited.includes(it);
            walk::differences(field, findings.iter().filter(is_awaited))
        };
        // `read` may carry a password over from the create's reply, and has none if that was lost.
        // An update can send any other argument again.
        let may_be_lost = |field: &Field| {
            self.lacks_reply.load(Ordering::Relaxed)
                && (field.sensitive || field.replace)
                && seen.get(field.name).is_null()
        };
        let changed = self.changed().filter(|(field, _)| !may_be_lost(field));
        changed.flat_map(of).collect()
    }

    /// What to remember once the write has succeeded, with `seen` as the object's state.
    ///
    /// Nothing is forgotten until the next read, since a handler may have built that state from
    /// the spec, which shows none of the API's habits.
    pub fn succeeded(&self, seen: &Value) -> Memory {
        let mut memory = self.memory.clone();
        for (field, change) in self.changed() {
            let (_, lessons) = self.look(field, change, seen, true);
            memory.argument_mut(field).lessons = lessons.within_limit();
        }
        for field in arguments(&self.ty) {
            let argument = memory.argument_mut(field);
            let (sent, seen) = (self.sent.get(field.name), seen.get(field.name));
            argument.note_shown(field, sent, seen);
            let mut appeared = Lessons::default();
            if !self.changes.contains_key(field.name) {
                let findings = walk::findings(field, sent, seen);
                let known = argument.lessons.for_read(&findings);
                appeared.learn(
                    findings
                        .iter()
                        .filter(|it| it.is_addition() && !known.explains(it)),
                );
            }
            argument.appeared = appeared.within_limit();
            (argument.untried, argument.unfinished) = (false, None);
        }
        memory
    }

    /// What to remember while it has not, with `seen` as the last state or null.
    pub fn unfinished(&self, seen: &Value) -> Memory {
        let mut memory = self.memory.clone();
        for (field, change) in self.changed().filter(|_| !seen.is_null()) {
            // The write may never have been sent, so only a value that has moved shows a habit.
            let (findings, lessons) = self.look(field, change, seen, false);
            let argument = memory.argument_mut(field);
            argument.shown = None;
            match findings.iter().all(|finding| lessons.explains(finding)) {
                true => argument.lessons = lessons.within_limit(),
                false => argument.drifted = true,
            }
        }
        memory
    }

    fn changed(&self) -> impl Iterator<Item = (&Field, &Change)> {
        arguments(&self.ty).filter_map(|field| Some((field, self.changes.get(field.name)?)))
    }

    /// How `seen` differs in one argument, and all that is known once that is learnt from.
    fn look(
        &self,
        field: &Field,
        change: &Change,
        seen: &Value,
        was_sent: bool,
    ) -> (Vec<Finding>, Lessons) {
        let seen = seen.get(field.name);
        let findings = walk::findings(field, self.sent.get(field.name), seen);
        let argument = self.memory.argument(field);
        let mut lessons = argument.lessons.for_read(&findings);
        if findings.is_empty() {
            return (findings, lessons);
        }
        let whole = Place::of(field).holding(&field.ty, field.or_default(seen));
        let has_moved = !change.outgoing.contains(&whole);
        let is_shown = |finding: &Finding, lesson: &Lesson| match lesson {
            Lesson::Habit(_, habit) if habit.keeps_meaning() => true,
            Lesson::Habit(_, habit) if !habit.extends() => has_moved,
            // An API may apply the rest of an argument and leave such a part as it was.
            _ => has_moved && !change.outgoing.contains(&finding.shown),
        };
        let is_the_apis =
            |it: &Finding| change.maybe_from_api.include(it) || argument.appeared.explains(it);
        lessons.learn(findings.iter().filter(|finding| {
            (was_sent && is_the_apis(finding))
                || (finding.lessons.iter()).all(|lesson| is_shown(finding, lesson))
        }));
        (findings, lessons)
    }
}

/// The unfinished write of this same value, if there was one.
fn repeated(memory: &Memory, field: &Field, configured: &Value) -> Option<Unfinished> {
    let is_same = |earlier| earlier == Digest::of_argument(field, configured);
    let earlier = memory.argument(field).unfinished;
    earlier.filter(|earlier| earlier.configured.is_none_or(is_same))
}

/// The parts of an argument that a write changes. Another part of the same block may move
/// meanwhile, as a count does under an autoscaler.
#[derive(Default)]
struct Awaited {
    /// With all that is in them.
    whole: BTreeSet<Vec<Level>>,
    /// What encloses those, and the collections that lose an element.
    enclosing: BTreeSet<Vec<Level>>,
}

impl Awaited {
    fn all_of(field: &Field) -> Self {
        Self {
            whole: BTreeSet::from([vec![Level::Name(field.name)]]),
            ..Self::default()
        }
    }

    fn of(findings: &[Finding]) -> Self {
        let mut awaited = Self::default();
        for Finding { position, how, .. } in findings {
            // A set's member is known only by its values, so an edit makes it another member.
            let whole = match position
                .iter()
                .position(|it| matches!(it, Level::Member(_)))
            {
                Some(member) => Some(&position[..=member]),
                None => (!matches!(how, How::Extra | How::ExtraKey)).then_some(&position[..]),
            };
            awaited.whole.extend(whole.map(<[_]>::to_vec));
            let outer = (1..=position.len()).map(|length| position[..length].to_vec());
            awaited.enclosing.extend(outer);
        }
        awaited
    }

    fn includes(&self, Finding { position, .. }: &Finding) -> bool {
        self.enclosing.contains(position)
            || (1..=position.len()).any(|length| self.whole.contains(&position[..length]))
    }
}
