//! Converts each handler's reply, in the function of the handler's name. The traits accept the
//! several types that it may return, and word the error for any other.

use std::fmt::Display;

pub use super::write_reply::{configure, create, delete, update};
use crate::{Error, OperationStatus, Status};

#[diagnostic::on_unimplemented(
    message = "`{Self}` doesn't say whether a failed call may be retried",
    label = "unclassified error type",
    note = "implement `crudline::Classify` for it, or return `crudline::Error` and choose a class",
    note = "`.map_err(Error::ambiguous)` is for a call that may have taken effect, and `.map_err(Error::unclassified)` for one that you know nothing about"
)]
pub trait Classified: Into<Error> {}

#[diagnostic::do_not_recommend]
impl<E: Into<Error>> Classified for E {}

pub fn classify<E: Classified>(error: E) -> Error {
    error.into()
}

#[diagnostic::on_unimplemented(
    message = "`read` must return a `Status`, which says whether the object is ready",
    label = "expected `Status<{State}>`",
    note = "return `Status::Ready(state)`, `Pending(state)`, `Failed(state, reason)` or `Gone`"
)]
pub trait ReadReply<State> {
    fn convert(self) -> Status<State>;
}

#[diagnostic::do_not_recommend]
impl<State> ReadReply<State> for Status<State> {
    fn convert(self) -> Self {
        self
    }
}

pub fn read<State, T: ReadReply<State>>(reply: T) -> Status<State> {
    reply.convert()
}

#[diagnostic::on_unimplemented(
    message = "`read_many` must return each object's ID with its `Status`",
    label = "expected `Vec<({Id}, Status<{State}>)>`, or another collection of such pairs"
)]
pub trait ReadManyReply<Id, State> {
    fn convert(self) -> Vec<(Id, Status<State>)>;
}

#[diagnostic::do_not_recommend]
impl<Id, State, T: IntoIterator<Item: Sighting<Id, State>>> ReadManyReply<Id, State> for T {
    fn convert(self) -> Vec<(Id, Status<State>)> {
        self.into_iter().map(Into::into).collect()
    }
}

/// As a bound, this gives the message above where `Item = …` would give a type mismatch.
pub trait Sighting<Id, State>: Into<(Id, Status<State>)> {}

impl<Id, State> Sighting<Id, State> for (Id, Status<State>) {}

pub fn read_many<Id, State, T: ReadManyReply<Id, State>>(reply: T) -> Vec<(Id, Status<State>)> {
    reply.convert()
}

#[diagnostic::on_unimplemented(
    message = "`operation` must return an `OperationStatus`",
    label = "expected `OperationStatus` or `(OperationStatus, Option<{Id}>)`",
    note = "if this function is only a helper, give it another name"
)]
pub trait OperationReply<Id> {
    fn convert(self) -> (OperationStatus, Option<Id>);
}

#[diagnostic::do_not_recommend]
impl<Id> OperationReply<Id> for OperationStatus {
    fn convert(self) -> (Self, Option<Id>) {
        (self, None)
    }
}

#[diagnostic::do_not_recommend]
impl<Id> OperationReply<Id> for (OperationStatus, Option<Id>) {
    fn convert(self) -> Self {
        self
    }
}

pub fn operation<Id, T: OperationReply<Id>>(reply: T) -> (OperationStatus, Option<Id>) {
    reply.convert()
}

#[diagnostic::on_unimplemented(
    message = "`find` must return the IDs that it found",
    label = "expected `Vec<{Id}>` or `Option<{Id}>`"
)]
pub trait FindReply<Id> {
    fn convert(self) -> Vec<Id>;
}

#[diagnostic::do_not_recommend]
impl<Id> FindReply<Id> for Vec<Id> {
    fn convert(self) -> Self {
        self
    }
}

#[diagnostic::do_not_recommend]
impl<Id> FindReply<Id> for Option<Id> {
    fn convert(self) -> Vec<Id> {
        self.into_iter().collect()
    }
}

pub fn find<Id, T: FindReply<Id>>(reply: T) -> Vec<Id> {
    reply.convert()
}

#[diagnostic::on_unimplemented(
    message = "`finish` must return the state",
    label = "expected `{State}`"
)]
pub trait FinishReply<State> {
    fn convert(self) -> State;
}

#[diagnostic::do_not_recommend]
impl<State> FinishReply<State> for State {
    fn convert(self) -> Self {
        self
    }
}

pub fn finish<State, T: FinishReply<State>>(reply: T) -> State {
    reply.convert()
}

#[diagnostic::on_unimplemented(
    message = "this handler must return the ID, which is `{Id}` in the others",
    label = "expected `{Id}`",
    note = "if this function is only a helper, give it another name"
)]
pub trait IdReply<Id>: Into<Id> {}

#[diagnostic::do_not_recommend]
impl<Id> IdReply<Id> for Id {}

pub fn id<Id, T: IdReply<Id>>(reply: T) -> Option<Id> {
    Some(reply.into())
}

pub fn import<Id, T: IdReply<Id>>(reply: T) -> Id {
    reply.into()
}

/// `Form` keeps the impls apart, since `Option` might one day implement `Display`.
#[diagnostic::on_unimplemented(
    message = "this handler's value is compared and stored as text, but `{Self}` can't be printed",
    label = "expected a type that implements `Display`, or an `Option` of one",
    note = "if this function is only a helper, give it another name"
)]
pub trait TextReply<Form> {
    fn convert(self) -> Option<String>;
}

pub struct Always;
pub struct Sometimes;

#[diagnostic::on_unimplemented(
    message = "`current_id` must return the ID, which is `{Id}` in the other handlers",
    label = "expected `{Id}` or `Option<{Id}>`",
    note = "if this function is only a helper, give it another name"
)]
pub trait CurrentIdReply<Id, Form>: Into<Option<Id>> {}

#[diagnostic::do_not_recommend]
impl<Id> CurrentIdReply<Id, Always> for Id {}

#[diagnostic::do_not_recommend]
impl<Id> CurrentIdReply<Id, Sometimes> for Option<Id> {}

pub fn current_id<Id, T: CurrentIdReply<Id, Form>, Form>(reply: T) -> Option<Id> {
    reply.into()
}

#[diagnostic::do_not_recommend]
impl<T: Display> TextReply<Always> for T {
    fn convert(self) -> Option<String> {
        Some(self.to_string())
    }
}

#[diagnostic::do_not_recommend]
impl<T: Display> TextReply<Sometimes> for Option<T> {
    fn convert(self) -> Option<String> {
        self.map(|value| value.to_string())
    }
}

pub fn uid<T: TextReply<Form>, Form>(reply: T) -> Option<String> {
    reply.convert()
}

pub fn unique_name<T: TextReply<Form>, Form>(reply: T) -> Option<String> {
    reply.convert()
}

pub fn lock<T: TextReply<Form>, Form>(reply: T) -> Option<String> {
    reply.convert()
}

#[diagnostic::on_unimplemented(
    message = "nothing would use the `{Self}` that `reauthenticate` returns",
    label = "expected `()`",
    note = "keep the new credentials in `self`, behind a lock, where the other handlers read them"
)]
pub trait ReauthenticateReply {}

#[diagnostic::do_not_recommend]
impl ReauthenticateReply for () {}

pub fn reauthenticate<T: ReauthenticateReply>(_: T) {}
