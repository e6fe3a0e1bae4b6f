//! Decides which entries the user is told about.
//!
//! Core plans resources in any order and never says that it is done, so a plan can't be sure that
//! nothing will yet account for an entry. It therefore reports only what a kill or an unknown
//! outcome left. What an ordinary run leaves is judged by the apply, after the whole plan.

use crudline::RequestKey;

use super::Create;
use super::book::{Book, Otherwise};
use super::entry::{Stage, UnixMillis};
use super::folder::Owner;
use super::leftover::Leftover;

/// What a plan does about one resource.
pub(crate) enum Planned {
    Create(Create),
    /// A create whose arguments are not all known yet.
    SomeCreate {
        resource: String,
    },
    /// It keeps the object with this ID, which `create` would otherwise have made.
    Keep {
        id: String,
        create: Create,
    },
    Other,
}

impl Book {
    /// Takes note of a plan, and returns the entries that nothing accounts for so far. No entry is
    /// returned twice.
    pub fn survey(&mut self, planned: &Planned) -> Vec<RequestKey> {
        self.account_for(planned);
        let candidates = self.select(|scope, entry| {
            !self.dealt_with.contains(&entry.key)
                && (!entry.is_returned()
                    || matches!(planned, Planned::Create(create) if scope.matches(entry, create)))
        });
        self.dealt_with.extend(&candidates);

        let opened = self.opened;
        let mut unexplained = Vec::new();
        for key in candidates {
            self.edit(key, Otherwise::Leave, |entry, owner| {
                let abandoned = match entry.is_returned() {
                    true => owner == Owner::Killed,
                    false => owner.is_dead(),
                };
                if abandoned && !entry.answered && entry.expected.is_none() {
                    unexplained.push(key);
                }
                // An earlier plan's promise holds for one more process, which is usually its apply.
                entry.expected.take_if(|at| *at < opened);
            });
        }
        unexplained
    }

    fn account_for(&mut self, planned: &Planned) {
        if self.applying {
            return;
        }
        let opened = self.opened;
        let keys = self.select(|scope, entry| match planned {
            Planned::Create(_) | Planned::SomeCreate { .. }
                if !entry.is_adoptable() || entry.expected.is_some_and(|at| at >= opened) =>
            {
                false
            }
            Planned::Create(create) if scope.endpoint.is_none() => {
                scope.has_arguments_of(entry, create)
            }
            Planned::Create(create) => scope.matches(entry, create),
            Planned::SomeCreate { resource } => {
                entry.resource == *resource && entry.workspace == scope.workspace
            }
            Planned::Keep { id, create } => {
                entry.object.is_none()
                    && entry.imported.contains(id)
                    && scope.matches(entry, create)
            }
            Planned::Other => false,
        });
        for key in keys {
            self.edit(key, Otherwise::Leave, |entry, _| match planned {
                Planned::Keep { id, .. } if entry.held.contains(id) => entry.answered = true,
                _ => entry.expected = Some(UnixMillis::now()),
            });
        }
    }

    /// Those of the surveyed entries that still nothing accounts for.
    pub fn leftovers(&mut self, keys: &[RequestKey]) -> Vec<Leftover> {
        let mut leftovers = Vec::new();
        for &key in keys {
            // A concurrent apply may have claimed it since.
            let mut abandoned = false;
            if let Some(entry) = self.edit(key, Otherwise::Leave, |_, owner| {
                abandoned = owner.is_dead()
            }) && abandoned
                && !entry.answered
                && entry.expected.is_none()
            {
                leftovers.push(Leftover::new(entry, self));
            }
        }
        leftovers
    }

    /// Earlier results of this very create, which the plan that asks for it again didn't see in
    /// state. From now on every plan reports them.
    pub fn unwritten(&mut self, create: &Create) -> Vec<Leftover> {
        // One that returned later is from this same run, through another alias of the provider.
        let opened = self.opened;
        let keys = self.select(|scope, entry| {
            matches!(entry.stage, Stage::Returned(at) if at < opened)
                && scope.matches(entry, create)
        });
        let mut leftovers = Vec::new();
        for key in keys {
            let edited = self.edit(key, Otherwise::Leave, |entry, owner| {
                if owner.is_dead() && !entry.is_imported() {
                    entry.stage = Stage::Unwritten;
                }
            });
            if let Some(entry) = edited.filter(|entry| entry.stage == Stage::Unwritten) {
                self.dealt_with.insert(key);
                leftovers.push(Leftover::new(entry, self));
            }
        }
        leftovers
    }
}
