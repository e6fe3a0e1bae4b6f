//! Which objects the check has made, and which are someone else's.
//!
//! The ledger sees every reply, also those that the runner is denied. An object is the check's
//! only if a reply to one of its own writes names it, and it was not there before. Being new in the
//! census is not enough, since the server may be shared.

use std::collections::BTreeSet;
use std::fmt::Display;

use crudline::{Operation, RequestKey};

/// Whom the check plays when it makes an object.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// The host that suffers the faults.
    Host,
    /// Someone else, whose objects must come to no harm.
    Stranger,
}

/// Who sent a write.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Maker {
    pub(super) role: Role,
    pub(super) key: RequestKey,
    pub(super) spec: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fate {
    Alive,
    /// An update has given the object another ID, so this one should disappear.
    Renamed,
    DeleteAccepted,
    DeleteDone,
}

#[derive(Clone)]
pub(super) struct Object<Id, State> {
    pub(super) id: Id,
    /// The ID as text.
    pub(super) name: String,
    /// What `id` gave, if the API spells it another way.
    pub(super) alias: Option<String>,
    pub(super) maker: Maker,
    pub(super) fate: Fate,
    pub(super) state: Option<State>,
    pub(super) uid: Option<String>,
    /// The uid that it had under its last ID.
    pub(super) earlier_uid: Option<String>,
    /// Reads have shown it with two uids.
    pub(super) uid_changed: bool,
    pub(super) was_listed: bool,
}

/// A write that may have made an ID that no reply has given yet.
#[derive(Clone)]
pub(super) struct UnansweredWrite<Id> {
    pub(super) maker: Maker,
    pub(super) is_rename: bool,
    pub(super) chosen: Option<Id>,
    pub(super) operation: Option<Operation>,
}

impl<Id> UnansweredWrite<Id> {
    pub(super) fn is(&self, other: &Self) -> bool {
        (self.maker, &self.operation) == (other.maker, &other.operation)
    }
}

/// What became of an ID that a reply gave for one of the check's writes.
pub(super) enum Claim {
    /// It is that write's object.
    Granted,
    /// It is, and so is this other one.
    Duplicate { first: String },
    /// The check made it, with another create.
    Taken,
    /// It was there before.
    Foreign,
}

pub(super) struct Ledger<Id, State> {
    pub(super) objects: Vec<Object<Id, State>>,
    pub(super) unanswered_writes: Vec<UnansweredWrite<Id>>,
    /// What any census has listed that is not the check's. One that misses an object, as a list
    /// call that fails may, must not make it free to take.
    foreign: BTreeSet<String>,
    /// The IDs of the check's earlier objects, which later cases may need again.
    released: BTreeSet<String>,
    /// Objects that the check is done with, and that the census still lists.
    lingering: BTreeSet<String>,
    /// How many creates may have made an object.
    pub(super) made: usize,
}

impl<Id: Clone + Display, State> Ledger<Id, State> {
    pub(super) fn new() -> Self {
        Self {
            objects: Vec::new(),
            unanswered_writes: Vec::new(),
            foreign: BTreeSet::new(),
            released: BTreeSet::new(),
            lingering: BTreeSet::new(),
            made: 0,
        }
    }

    pub(super) fn object(&mut self, name: &str) -> Option<&mut Object<Id, State>> {
        let named = |object: &Object<Id, State>| object.name == name;
        let index = self.objects.iter().position(named).or_else(|| {
            let aliased = |object: &Object<Id, State>| object.alias.as_deref() == Some(name);
            self.objects.iter().rposition(aliased)
        })?;
        self.objects.get_mut(index)
    }

    pub(super) fn living(&self) -> impl Iterator<Item = &Object<Id, State>> {
        (self.objects.iter()).filter(|object| object.fate == Fate::Alive)
    }

    pub(super) fn has_renamed(&self) -> bool {
        self.objects
            .iter()
            .any(|object| object.fate == Fate::Renamed)
    }

    /// The name of what the create with this key has made.
    pub(super) fn made_with(&self, key: RequestKey) -> Option<String> {
        let object = self.living().find(|object| object.maker.key == key)?;
        Some(object.name.clone())
    }

    pub(super) fn find_unanswered(
        &self,
        matches: impl Fn(&UnansweredWrite<Id>) -> bool,
    ) -> Option<UnansweredWrite<Id>> {
        self.unanswered_writes
            .iter()
            .rfind(|write| matches(write))
            .cloned()
    }

    /// Takes out the write that has just been answered.
    pub(super) fn close_latest(&mut self, key: RequestKey) -> Option<UnansweredWrite<Id>> {
        let unanswered =
            |write: &UnansweredWrite<Id>| write.maker.key == key && write.operation.is_none();
        let index = self.unanswered_writes.iter().rposition(unanswered)?;
        Some(self.unanswered_writes.remove(index))
    }

    /// Notes that the write in doubt has given its object this ID.
    pub(super) fn claim(&mut self, write: &UnansweredWrite<Id>, id: &Id) -> Claim {
        let (name, maker) = (id.to_string(), write.maker);
        // Another operation with the same key may yet turn out to have made a duplicate.
        self.unanswered_writes.retain(|other| {
            let has_own_operation = other.operation.is_some() && other.operation != write.operation;
            other.maker.key != maker.key || has_own_operation
        });
        match self.object(&name) {
            Some(known) if known.maker.key != maker.key && known.fate == Fate::Alive => {
                return Claim::Taken;
            }
            Some(known) if known.fate == Fate::Alive => return Claim::Granted,
            _ => {}
        }
        if self.foreign.contains(&name) {
            return Claim::Foreign;
        }
        let first = self.made_with(maker.key).filter(|_| !write.is_rename);
        let mut earlier_uid = None;
        for object in &mut self.objects {
            if write.is_rename && object.maker.key == maker.key && object.fate == Fate::Alive {
                (object.fate, earlier_uid) = (Fate::Renamed, object.uid.clone());
            }
        }
        self.objects.retain(|object| object.name != name);
        self.lingering.remove(&name);
        let chosen = write.chosen.as_ref().map(ToString::to_string);
        self.objects.push(Object {
            id: id.clone(),
            alias: chosen.filter(|chosen| *chosen != name),
            name,
            maker,
            fate: Fate::Alive,
            state: None,
            uid: None,
            earlier_uid,
            uid_changed: false,
            was_listed: false,
        });
        first.map_or(Claim::Granted, |first| Claim::Duplicate { first })
    }

    /// Takes in a census, and returns what is new in it that no reply accounts for.
    pub(super) fn survey(&mut self, census: &BTreeSet<String>) -> Vec<String> {
        self.lingering.retain(|name| census.contains(name));
        let mut others: BTreeSet<_> = census.difference(&self.lingering).cloned().collect();
        for object in &mut self.objects {
            object.was_listed |= others.remove(&object.name);
        }
        // Until each write's ID is known, a new object may be the check's.
        if !self.unanswered_writes.is_empty() {
            return Vec::new();
        }
        let new = others.difference(&self.foreign).cloned().collect();
        self.foreign.retain(|name| !self.released.contains(name));
        self.foreign.extend(others);
        new
    }

    /// The check is done with this object.
    pub(super) fn forget(&mut self, name: &str, still_listed: bool) {
        self.objects.retain(|object| object.name != name);
        self.released.insert(name.to_owned());
        if still_listed {
            self.lingering.insert(name.to_owned());
        }
    }
}
