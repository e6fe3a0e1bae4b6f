//! A scripted API, resources over it, and a store.

mod api;
mod must_happen;
mod resources;
mod store;

use std::time::Duration;

pub use api::*;
pub use crudline::Handler::{Create, Delete, Find, Finish, Read, Update};
pub use crudline::{
    Accepted, CancellationToken, Condition, Error, Failure, FailureKind, Op, Operation,
    OperationStatus, Phase, Resource, Runner, Status, Wanted,
};
pub use must_happen::MustHappen;
pub use resources::*;
pub use store::*;

pub type Record = crudline::Record<String, Thing>;
pub type Created = Result<Record, crudline::CreateFailure<String, Thing>>;

pub fn span(text: &str) -> Duration {
    crudline::parse_timeout(text).unwrap()
}

/// The record of an object created long ago.
pub fn old_record() -> Record {
    Record::new(ID.to_owned()).with_state(Thing::at(1))
}

/// A create that failed and left a record.
#[track_caller]
pub fn kept(created: Created) -> (Record, Failure) {
    let (record, failure) = created.unwrap_err().into_parts();
    (
        record.unwrap_or_else(|| panic!("no record: {failure}")),
        failure,
    )
}

/// A create that failed and made nothing.
#[track_caller]
pub fn nothing_made(created: Created) -> Failure {
    let (record, failure) = created.unwrap_err().into_parts();
    assert_eq!(record, None, "{failure}");
    failure
}

#[track_caller]
pub fn assert_holds(record: &Record, state: Option<Thing>) {
    assert_eq!(
        (record.id().map(String::as_str), record.state()),
        (Some(ID), state.as_ref())
    );
    assert_ne!(record.condition(), Some(&Condition::Gone));
}

#[track_caller]
pub fn assert_says(text: &impl ToString, parts: &[&str]) {
    let text = text.to_string();
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in {text:?}");
    }
}

/// Drops the operation after this long, as a kill would.
pub async fn kill_after(wait: &str, operation: impl Future) {
    let outcome = tokio::time::timeout(span(wait), operation).await;
    assert!(outcome.is_err(), "it ended before the kill");
}

pub fn present<'a>(spec: &'a u32, revision: &'a str) -> Wanted<'a, u32> {
    Wanted::Present { spec, revision }
}

pub const ABSENT: Wanted<'static, u32> = Wanted::Absent { spec: None };

pub fn cancel_after(wait: &str) -> CancellationToken {
    let (token, wait) = (CancellationToken::new(), span(wait));
    let trigger = token.clone();
    tokio::spawn(async move {
        tokio::time::sleep(wait).await;
        trigger.cancel();
    });
    token
}
