//! What writes have shown about one argument.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::digest::{Digest, Place, Secrets};
use super::habit::Habit;
use super::walk::Finding;
use crate::host::{Field, Type};
use crate::value::Value;

/// No list that is remembered for an argument has more digests than this.
pub(super) const LIMIT: usize = 256;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Lesson {
    /// The API has this habit in this place.
    Habit(Digest, Habit),
    /// The API adds this key, member, block or value in its place.
    Addition(Digest),
    /// Stands for more than [`LIMIT`] lessons, which hold only if a read shows exactly them.
    Together(Digest),
}

impl Lesson {
    pub fn habit(place: Place, habit: Habit) -> Self {
        match place.sensitive {
            true => Self::Habit(place.digest, habit.without_text()),
            false => Self::Habit(place.digest, habit),
        }
    }

    pub fn addition(place: Place, ty: &Type, value: &Value) -> Self {
        Self::Addition(match place.sensitive {
            true => place.digest,
            false => (place.digest).then(Digest::of_reported(ty, value, Secrets::Omit)),
        })
    }

    pub fn widened(self) -> Self {
        match self {
            Self::Habit(place, habit) => Self::Habit(place, habit.widened()),
            lesson => lesson,
        }
    }

    /// Its digest, if it is about one value. There may be as many of those as there are elements.
    fn particular(self) -> Option<Digest> {
        match self {
            Self::Habit(place, Habit::Prefix(text)) => Some(place.then(text).and("before")),
            Self::Habit(place, Habit::Suffix(text)) => Some(place.then(text).and("after")),
            Self::Habit(..) => None,
            Self::Addition(digest) | Self::Together(digest) => Some(digest),
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Lessons(BTreeSet<Lesson>);

impl Lessons {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether there were too many to tell apart.
    pub fn has_overflowed(&self) -> bool {
        (self.0.iter()).any(|lesson| matches!(lesson, Lesson::Together(_)))
    }

    /// The lessons that hold for a read with these findings, each spelt out.
    pub fn for_read(&self, findings: &[Finding]) -> Self {
        let needed = Self::needed_by(findings);
        let mut lessons = self.clone();
        if self.0.contains(&needed.together()) {
            let needed = needed.0.into_iter();
            (lessons.0).extend(needed.filter(|lesson| lesson.particular().is_some()));
        }
        lessons
    }

    pub fn explains(&self, finding: &Finding) -> bool {
        let is_known =
            |lesson: &Lesson| self.0.contains(lesson) || self.0.contains(&lesson.widened());
        finding.is_explicable() && finding.lessons.iter().all(is_known)
    }

    /// Whether the same habits, in either direction, explain it. If the API shows `Web` as `web`,
    /// it takes `WEB` for the same.
    pub fn explains_as_spelling(&self, finding: &Finding) -> bool {
        let is_known = |lesson: &Lesson| {
            let habits = self
                .0
                .iter()
                .take_while(|it| matches!(it, Lesson::Habit(..)));
            habits
                .map(|it| it.widened())
                .any(|it| it == lesson.widened())
        };
        finding.is_explicable() && finding.lessons.iter().all(is_known)
    }

    pub fn learn<'a>(&mut self, findings: impl IntoIterator<Item = &'a Finding>) {
        self.0.extend(Self::needed_by(findings).0);
    }

    /// After a read that agrees with `written`, forgets what that read has disproved. Otherwise a
    /// value that the API showed only in passing would be accepted for good.
    pub fn forget_disproved(&mut self, argument: &Field, written: &Value, findings: &[Finding]) {
        let needed = Self::needed_by(findings).0;
        let widened = BTreeSet::from_iter(needed.iter().map(|lesson| lesson.widened()));
        let is_needed = |lesson: &Lesson| needed.contains(lesson) || widened.contains(lesson);
        (self.0).retain(|lesson| is_needed(lesson) || lesson.particular().is_none());

        let idle = Vec::from_iter(self.0.iter().copied().filter(|lesson| !is_needed(lesson)));
        if idle.is_empty() {
            return;
        }
        let mut disprove = |here: Place, _: &Type, written: &Value| {
            for lesson in &idle {
                if let Lesson::Habit(place, habit) = lesson
                    && *place == here.digest
                    && habit.is_disproved_by(written)
                {
                    self.0.remove(lesson);
                }
            }
        };
        Place::of(argument).each_part(&argument.ty, written, &mut disprove);
    }

    /// The form to store.
    pub fn within_limit(mut self) -> Self {
        if self.0.len() > LIMIT {
            let together = self.together();
            self.0.retain(|lesson| lesson.particular().is_none());
            self.0.insert(together);
        }
        self
    }

    fn needed_by<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> Self {
        let lessons = findings.into_iter().flat_map(|finding| &finding.lessons);
        Self(lessons.copied().collect())
    }

    fn together(&self) -> Lesson {
        let particular = self.0.iter().filter_map(|lesson| lesson.particular());
        Lesson::Together(Digest::of_all(particular))
    }
}
