//! The comparison for a host that calls `converge`, and so has no plan to tell it what was edited.

use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crudline::{Capabilities, Condition, Op, Record};

use super::{Difference, Memory, Write, arguments, needs_new_object};
use crate::host::{Field, Role, Type, compare, secrets};
use crate::value::Value;

/// A record with its IDs as text and its state as a value, as from `crudline::host::erase`.
type Erased = Record<String, Value>;

/// One call of `converge` for one object.
///
/// Give the runner the resource in a [`Compared`](super::Compared), call [`begin`](Self::begin) from
/// the veto of `converge_with_veto`, and store [`memory`](Self::memory) with each record.
pub struct Convergence {
    pub(super) ty: Type,
    configured: Value,
    revision: String,
    has_update: bool,
    pub(super) wording: fn(&Type, &Difference) -> String,
    work: Mutex<Work>,
    /// The secrets that any state has had. The host keeps them, though later reads may not.
    issued: Mutex<BTreeSet<String>>,
}

struct Work {
    memory: Memory,
    /// The create or update that has begun, and the arguments that it sends.
    write: Option<(Write, Value)>,
    /// The arguments that the update leaves to the API again. No read shows that change.
    cleared: Vec<&'static str>,
}

impl Convergence {
    /// `configured` and `revision` are what `converge` is given, and `memory` is as last stored.
    pub fn new(
        ty: &Type,
        capabilities: Capabilities,
        configured: &Value,
        revision: &str,
        memory: Memory,
    ) -> Self {
        let (mut ty, has_update) = (ty.clone(), capabilities.has_update());
        for field in ty.fields_mut() {
            field.replace |=
                !has_update && field.role != Role::Computed && !field.needs_no_update();
        }
        let (write, cleared) = (None, Vec::new());
        Self {
            configured: (ty.conform(configured.clone())).unwrap_or_else(|_| configured.clone()),
            ty,
            revision: revision.to_owned(),
            has_update,
            wording: |_, difference| difference.to_string(),
            issued: Mutex::default(),
            work: Mutex::new(Work {
                memory,
                write,
                cleared,
            }),
        }
    }

    /// For a host whose users know the arguments by other names.
    pub fn with_wording(self, wording: fn(&Type, &Difference) -> String) -> Self {
        Self { wording, ..self }
    }

    /// Notes that an operation is about to begin, or to be carried on.
    ///
    /// # Errors
    ///
    /// The argument that has been edited so that only a new object could have it.
    pub fn begin(&self, op: Op, record: Option<&Erased>) -> Result<(), &Field> {
        let (ty, configured) = (&self.ty, &self.configured);
        let mut memory = record
            .map(|record| self.remembered(record))
            .unwrap_or_default();
        let may_exist = |record: &&Erased| {
            record.id().is_some() || record.operation().is_some() || record.progress().is_in_doubt()
        };
        let before = record.and_then(Record::state).unwrap_or(&Value::Null);
        self.note_secrets(|| before.clone());
        let write = match (op, record.filter(may_exist)) {
            (Op::Create, None) => (Write::create(ty, configured), configured.clone()),
            (Op::Create, Some(record)) => {
                // A create that is carried on may pass an edit to `configure`.
                if !self.is_unedited(record) {
                    self.to_send(&mut memory, before)?;
                }
                let write = Write::resume_create(ty, memory.clone(), configured);
                (write, configured.clone())
            }
            (Op::Update, _) => {
                let sent = self.to_send(&mut memory, before)?;
                let write = Write::update(ty, memory.clone(), [configured, &sent], [before; 2]);
                (write, sent)
            }
            _ => return Ok(()),
        };
        let cleared = arguments(ty).filter(|it| memory.is_cleared(it, configured.get(it.name)));
        let (write, cleared) = (Some(write), cleared.map(|field| field.name).collect());
        *self.work() = Work {
            memory,
            write,
            cleared,
        };
        Ok(())
    }

    /// What to store with this record. It depends on no secret.
    pub fn memory(&self, record: &Erased) -> Memory {
        self.remembered(record).for_anyone_to_read(&self.ty)
    }

    fn remembered(&self, record: &Erased) -> Memory {
        let (work, seen) = (self.work(), record.state().unwrap_or(&Value::Null));
        let is_as_sent =
            record.unfinished().is_none() && !seen.is_null() && self.is_unedited(record);
        match &work.write {
            Some((write, _)) if is_as_sent && write.differences(seen).is_empty() => {
                write.succeeded(seen)
            }
            Some((write, _)) => write.unfinished(seen),
            None if is_as_sent && record.condition() == Some(&Condition::Ready) => {
                self.after_read(work.memory.clone(), seen)
            }
            None => work.memory.clone(),
        }
    }

    /// The arguments that the object has other values for, which nobody has edited and no update
    /// can mend. Tell the user.
    pub fn held(&self, record: &Erased) -> Vec<&'static str> {
        let memory = self.remembered(record);
        let current = self.current(&memory, record.state().unwrap_or(&Value::Null));
        memory.hold(&self.ty, &self.configured, &current).names
    }

    /// The first argument in which an object that is being imported can never match the spec.
    pub fn mismatch(&self, state: &Value) -> Option<&Field> {
        let memory = Memory::default();
        let current = self.current(&memory, state);
        arguments(&self.ty).find(|field| is_refused(field, &memory, &self.configured, &current))
    }

    /// What a write has yet to show or, outside one, the drift that an update can mend.
    pub(super) fn differences(&self, seen: &Value) -> Vec<Difference> {
        let work = self.work();
        if let Some((write, _)) = &work.write {
            return write.differences(seen);
        }
        let memory = self.after_read(work.memory.clone(), seen);
        let held = memory.hold(&self.ty, &self.configured, &self.current(&memory, seen));
        memory.differences(&self.ty, &held.arguments, seen)
    }

    /// With no earlier spec to go by, only what a read shows can be known to stay as it is.
    pub(super) fn unchanged_arguments(&self, before: &Value) -> Vec<&'static str> {
        let work = self.work();
        let agreeing = work
            .write
            .iter()
            .flat_map(|(write, _)| write.agreeing_with(before));
        let is_known = |field: &&Field| {
            field.needs_no_update()
                || (field.is_always_shown() && !work.cleared.contains(&field.name))
        };
        agreeing.filter(is_known).map(|field| field.name).collect()
    }

    /// The `create` handler has returned. Whatever an earlier one was given, this one had the spec.
    pub(super) fn note_reply(&self) {
        let write = Write::create(&self.ty, &self.configured);
        write.note_reply();
        self.work().write = Some((write, self.configured.clone()));
    }

    pub(super) fn note_secrets(&self, state: impl FnOnce() -> Value) {
        if self
            .ty
            .any_field(|field| field.sensitive && field.role != Role::Argument)
        {
            let names = secrets::issued(&self.ty, &state());
            self.issued().extend(names);
        }
    }

    pub(super) fn missing_secret(&self, state: &Value) -> Option<String> {
        let missing = secrets::missing(&self.ty, Some(&self.configured), state);
        missing.difference(&self.issued()).next().cloned()
    }

    fn issued(&self) -> MutexGuard<'_, BTreeSet<String>> {
        self.issued.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The arguments for an update, if they aren't the configured ones.
    pub(super) fn held_arguments(&self) -> Option<Value> {
        let work = self.work();
        let (_, sent) = work.write.as_ref()?;
        (*sent != self.configured).then(|| sent.clone())
    }

    /// The configured arguments, with the API's value for those that are held.
    fn to_send(&self, memory: &mut Memory, before: &Value) -> Result<Value, &Field> {
        for field in arguments(&self.ty).filter(|_| !before.is_null()) {
            let (configured, seen) = (self.configured.get(field.name), before.get(field.name));
            (memory.argument_mut(field)).learn_on_trust(field, configured, seen);
        }
        // A host that calls `converge` refuses edits of these arguments, so they can be taken as
        // unedited.
        memory.assume_unedited(&self.ty, &self.configured, |field| field.replace);
        let current = self.current(memory, before);
        let sent = memory.hold(&self.ty, &self.configured, &current).arguments;
        let refused = arguments(&self.ty).find(|field| is_refused(field, memory, &sent, &current));
        refused.map_or(Ok(sent), Err)
    }

    fn after_read(&self, mut memory: Memory, seen: &Value) -> Memory {
        memory.vouch_for(&self.ty, &self.configured, seen);
        memory.read(&self.ty, &self.configured, seen);
        memory
    }

    /// The object in the configured spelling, with the configured values for what no read reports.
    fn current(&self, memory: &Memory, seen: &Value) -> Value {
        match memory.as_written(&self.ty, &self.configured, seen) {
            Value::Null => self.configured.clone(),
            seen => compare::refresh(&self.ty, &self.configured, &seen),
        }
    }

    fn is_unedited(&self, record: &Erased) -> bool {
        let sent = record.progress().revision();
        sent.map_or(!self.has_update, |sent| sent == self.revision)
    }

    fn work(&self) -> MutexGuard<'_, Work> {
        self.work.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn is_refused(field: &Field, memory: &Memory, wanted: &Value, current: &Value) -> bool {
    let (wanted, current) = (wanted.get(field.name), current.get(field.name));
    needs_new_object(
        field,
        wanted,
        &memory.respelt_on_trust(field, wanted, current),
    )
}
