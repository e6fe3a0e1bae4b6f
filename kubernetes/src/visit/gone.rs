//! An object that is gone, though its resource still wants it.
//!
//! Nobody reviews an operator's plan. An API may miss an object for a moment, and a new one would
//! be empty and look healthy. So the record and the output Secret are kept, and reads go on.

use crudline::host::ProgressExt;
use crudline::{Condition, FailureKind, Record};

use super::inputs::Inputs;
use crate::catalog::Kind;
use crate::driver::FullRecord;
use crate::problem::{Problem, Reason};

pub(super) fn is_gone(record: &FullRecord) -> bool {
    record.condition() == Some(&Condition::Gone)
}

/// The record without its verdict, since the runtime looks no further for an object that is gone.
pub(super) fn reopened(record: &FullRecord) -> Option<FullRecord> {
    let reopened = Record::new(record.id()?.clone()).with_progress(record.progress().clone());
    Some(match record.state() {
        Some(state) => reopened.with_state(state.clone()),
        None => reopened,
    })
}

/// Whether an object that turns up under this record's ID could be someone else's. An ID that was
/// chosen, or imported, is often a name, which anyone may take once it is free.
pub(super) fn may_be_replaced_by_a_stranger(kind: &Kind, record: &FullRecord) -> bool {
    let progress = record.progress();
    (kind.capabilities.has_id() || progress.is_adopted()) && progress.uid().is_none()
}

pub(super) fn absence(record: &FullRecord, inputs: &Inputs) -> Problem {
    let advice = match inputs.import_id {
        Some(_) => "remove spec.importId and set spec.whenGone to Recreate",
        None => "set spec.whenGone to Recreate",
    };
    problem(
        record,
        &format!("no longer exists. It is still looked for. To make a new one, {advice}."),
    )
}

pub(super) fn namesake(record: &FullRecord) -> Problem {
    problem(
        record,
        "was gone, and the object that now has its ID may be someone else's. If it is yours, set spec.managementPolicy to Observe, wait for Ready, and set it back to Manage.",
    )
}

fn problem(record: &FullRecord, what: &str) -> Problem {
    let id = record.id().map_or("The object", |id| id);
    Reason::Failure(FailureKind::Gone).because(format!("{id} {what}"))
}
