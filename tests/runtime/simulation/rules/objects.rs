//! Rules that compare a host's record with the cloud, after each run.

use crudline::{Condition, Op, RequestKey};

use crate::api::{Record, Spec};
use crate::cloud::{Object, Origin};
use crate::runners::Action;
use crate::world::World;

pub fn check_success(world: &mut World, action: Action, spec: Spec, record: Option<&Record>) {
    let whole_spec = match action {
        Action::Start(Op::Update) | Action::Resume(Op::Update) | Action::ConvergeToPresent => true,
        // The object may come from an earlier attempt, with an earlier spec.
        Action::Start(Op::Create) | Action::Resume(Op::Create) => false,
        Action::Start(Op::Delete) | Action::Resume(Op::Delete) | Action::ConvergeToAbsent => {
            let gone = record.is_none_or(|record| record.condition() == Some(&Condition::Gone));
            return world.check(gone, "a deleted record says gone");
        }
        _ => return,
    };
    let Some((record, state)) = record.and_then(|record| Some((record, *record.state()?))) else {
        return world.check(false, "success leaves a state");
    };
    let (object, capabilities) = (&world.cloud.objects[state.uid], world.api.capabilities);
    let adopted = matches!(object.origin, Origin::Adopted { .. });
    let complete =
        object.finished && (object.configured || adopted || !capabilities.has_configure());
    let ready = object.was_ready(state.size, world.now());
    let named =
        !capabilities.has_id() || (record.id(), object.id()) == (Some(&spec.name), spec.name);
    let matches = named && (state.size, object.password) == (spec.size, spec.password);
    // Reads may lag behind a delete, and a write to an object that is going proves nothing.
    let is_going = !object.is_live();
    world.check(
        record.unfinished().is_none(),
        "success leaves nothing unfinished",
    );
    world.check_if_consistent(ready, "success means that the object was ready");
    let is_settled = state.size == spec.size || adopted || record.progress().revision().is_some();
    world.check(
        is_settled,
        "a create succeeds only once its object is settled",
    );
    world.check_if_consistent(
        complete || is_going,
        "success means that `configure` and `finish` have run",
    );
    world.check_if_consistent(
        matches || !whole_spec || is_going,
        "success means that the object has the whole spec",
    );
}

/// `abandoned` has the keys of creates that were reported as outcome unknown, and left at that.
pub fn check_accounts(
    world: &mut World,
    host: usize,
    record: Option<&Record>,
    abandoned: &[RequestKey],
) {
    let objects = &world.cloud.objects;
    let live = || {
        objects
            .iter()
            .enumerate()
            .filter(|(_, object)| object.host() == Some(host) && object.is_live())
    };
    let duplicated = live().any(|(uid, object)| {
        object.key().is_some()
            && live().any(|(other, twin)| other != uid && twin.key() == object.key())
    });
    let accounted_for = live().all(|(uid, object)| {
        record.is_some_and(|record| holds(record, uid, object))
            || object.key().is_some_and(|key| abandoned.contains(&key))
    });
    let state = record.and_then(Record::state);
    let is_ours = state.is_none_or(|state| objects[state.uid].origin != Origin::Stranger);
    world.check_if_consistent(is_ours, "a stranger's object is never adopted");
    world.check_if_consistent(!duplicated, "no logical create makes two objects");
    world.check_if_consistent(
        accounted_for,
        "every live object is in a record, or was abandoned",
    );
}

fn holds(record: &Record, uid: usize, object: &Object) -> bool {
    let same_uid = record
        .progress()
        .uid()
        .is_none_or(|known| known == uid.to_string());
    match record.id() {
        Some(id) => same_uid && [Some(id), record.tentative_id()].contains(&Some(&object.id())),
        None => object.key() == Some(record.key()),
    }
}
