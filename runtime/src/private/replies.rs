//! Converts each handler's reply, in the function of the handler's name. The traits accept the
//! several types that it may return, and word the error for any other.

use crate::{Accepted, Deleted, Done, Error, Operation, OperationStatus, Status, Updated};

#[diagnostic::on_unimplemented(
    message = "`{Self}` doesn't say whether a failed call may be retried",
    label = "unclassified error type",
    note = "implement `crudline::Classify` for it, or return `crudline::Error` and choose a class with `.map_err(Error::transient)` or the like"
)]
pub trait Classified: Into<Error> {}

#[diagnostic::do_not_recommend]
impl<E: Into<Error>> Classified for E {}

pub fn classify<E: Classified>(error: E) -> Error {
    error.into()
}

#[diagnostic::on_unimplemented(
    message = "`create` returns `{Self}`, but the other handlers' ID type is `{Id}`",
    label = "expected `{Id}` or `Accepted<{Id}, {State}>`"
)]
pub trait CreateReply<Id, State> {
    fn convert(self) -> Accepted<Id, State>;
}

#[diagnostic::do_not_recommend]
impl<Id, State> CreateReply<Id, State> for Id {
    fn convert(self) -> Accepted<Id, State> {
        Accepted::new(self)
    }
}

#[diagnostic::do_not_recommend]
impl<Id, State> CreateReply<Id, State> for Accepted<Id, State> {
    fn convert(self) -> Self {
        self
    }
}

pub fn create<Id, State, T: CreateReply<Id, State>>(reply: T) -> Accepted<Id, State> {
    reply.convert()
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

/// The reply relies on another handler.
pub struct Needed;

/// The reply does without that handler.
pub struct Unneeded;

#[diagnostic::on_unimplemented(
    message = "this handler returns an `Operation`, but no `operation` handler polls it",
    label = "add `async fn operation(&self, operation: &Operation) -> Result<OperationStatus, Error>`"
)]
pub trait OperationHandler<const EXISTS: bool> {}

#[diagnostic::do_not_recommend]
impl OperationHandler<true> for Needed {}

#[diagnostic::do_not_recommend]
impl<const EXISTS: bool> OperationHandler<EXISTS> for Unneeded {}

#[diagnostic::on_unimplemented(
    message = "`update` needs `settled`, to tell when the change has taken effect",
    label = "add `fn settled(spec: &Spec, seen: &State) -> bool`, or return `Done(state)`"
)]
pub trait SettledHandler<const EXISTS: bool> {}

#[diagnostic::do_not_recommend]
impl SettledHandler<true> for Needed {}

#[diagnostic::do_not_recommend]
impl<const EXISTS: bool> SettledHandler<EXISTS> for Unneeded {}

#[diagnostic::on_unimplemented(
    message = "`update` can't return `{Self}`",
    label = "expected `()`, `Operation`, `Option<Operation>` or `Done<{State}>`"
)]
pub trait UpdateReply<State> {
    type Polling;
    type Settling;
    fn convert<Id>(self) -> Updated<Id, State>;
}

#[diagnostic::do_not_recommend]
impl<State, T: DeleteReply> UpdateReply<State> for T {
    type Polling = T::Polling;
    type Settling = Needed;
    fn convert<Id>(self) -> Updated<Id, State> {
        Updated::Accepted(DeleteReply::convert(self))
    }
}

#[diagnostic::do_not_recommend]
impl<State> UpdateReply<State> for Done<State> {
    type Polling = Unneeded;
    type Settling = Unneeded;
    fn convert<Id>(self) -> Updated<Id, State> {
        Updated::Done(self.0)
    }
}

pub fn update<Id, State, T, const POLLS: bool, const SETTLES: bool>(reply: T) -> Updated<Id, State>
where
    T: UpdateReply<State>,
    T::Polling: OperationHandler<POLLS>,
    T::Settling: SettledHandler<SETTLES>,
{
    reply.convert()
}

#[diagnostic::on_unimplemented(
    message = "`delete` can't return `{Self}`",
    label = "expected `()`, `Operation` or `Option<Operation>`"
)]
pub trait DeleteReply {
    type Polling;
    fn convert(self) -> Option<Operation>;
}

#[diagnostic::do_not_recommend]
impl DeleteReply for () {
    type Polling = Unneeded;
    fn convert(self) -> Option<Operation> {
        None
    }
}

#[diagnostic::do_not_recommend]
impl DeleteReply for Operation {
    type Polling = Needed;
    fn convert(self) -> Option<Operation> {
        Some(self)
    }
}

#[diagnostic::do_not_recommend]
impl DeleteReply for Option<Operation> {
    type Polling = Needed;
    fn convert(self) -> Self {
        self
    }
}

pub fn delete<T: DeleteReply, const POLLS: bool>(reply: T) -> Deleted
where
    T::Polling: OperationHandler<POLLS>,
{
    Deleted::Accepted(reply.convert())
}

#[diagnostic::on_unimplemented(
    message = "`operation` must return an `OperationStatus`",
    label = "expected `OperationStatus`"
)]
pub trait OperationReply {
    fn convert(self) -> OperationStatus;
}

#[diagnostic::do_not_recommend]
impl OperationReply for OperationStatus {
    fn convert(self) -> Self {
        self
    }
}

pub fn operation<Id, T: OperationReply>(reply: T) -> (OperationStatus, Option<Id>) {
    (reply.convert(), None)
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
