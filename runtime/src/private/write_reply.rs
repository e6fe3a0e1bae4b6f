//! Converts the replies of the handlers that write, each of which may rely on another handler.

use crate::{Accepted, Deleted, Done, Operation, Updated};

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
    message = "`create` returns only an `Operation`, and nothing gives the object's ID",
    label = "have `operation` return `(OperationStatus, Option<Id>)`, or add `id` or `find`"
)]
pub trait IdSource<const EXISTS: bool> {}

#[diagnostic::do_not_recommend]
impl IdSource<true> for Needed {}

#[diagnostic::do_not_recommend]
impl<const EXISTS: bool> IdSource<EXISTS> for Unneeded {}

/// The `Form` of a reply that is the bare ID. Any type may be an ID, so without a form its impl
/// would overlap the others.
pub struct AsId;

/// The `Form` of every other reply.
pub struct AsOther;

#[diagnostic::on_unimplemented(
    message = "`create` returns `{Self}`, but the other handlers' ID type is `{Id}`",
    label = "expected `{Id}`, `Done<({Id}, {State})>`, `Accepted<{Id}, {State}>` or `Operation`"
)]
pub trait CreateReply<Id, State, Form> {
    /// Whether the ID always comes later, by way of an operation.
    type Waiting;
    fn convert(self) -> Accepted<Id, State>;
}

#[diagnostic::do_not_recommend]
impl<Id, State> CreateReply<Id, State, AsId> for Id {
    type Waiting = Unneeded;
    fn convert(self) -> Accepted<Id, State> {
        Accepted::new(self)
    }
}

#[diagnostic::do_not_recommend]
impl<Id, State> CreateReply<Id, State, AsOther> for Accepted<Id, State> {
    type Waiting = Unneeded;
    fn convert(self) -> Self {
        self
    }
}

#[diagnostic::do_not_recommend]
impl<Id, State> CreateReply<Id, State, AsOther> for Done<(Id, State)> {
    type Waiting = Unneeded;
    fn convert(self) -> Accepted<Id, State> {
        let Done((id, state)) = self;
        Accepted::done(id, state)
    }
}

#[diagnostic::do_not_recommend]
impl<Id, State> CreateReply<Id, State, AsOther> for Operation {
    type Waiting = Needed;
    fn convert(self) -> Accepted<Id, State> {
        Accepted::without_id(self)
    }
}

pub fn create<Id, State, T, Form, const POLLS: bool, const LEARNS_ID: bool>(
    reply: T,
) -> Accepted<Id, State>
where
    T: CreateReply<Id, State, Form>,
    T::Waiting: OperationHandler<POLLS> + IdSource<LEARNS_ID>,
{
    reply.convert()
}

/// A reply that says only that a write has begun. Its message is for `configure`, which has no
/// other replies.
#[diagnostic::on_unimplemented(
    message = "`configure` can't return `{Self}`",
    label = "expected `()`, `Operation` or `Option<Operation>`",
    note = "the object is read again afterwards; to add to its state, use `finish`"
)]
pub trait Begun {
    type Polling;
    fn operation(self) -> Option<Operation>;
}

#[diagnostic::do_not_recommend]
impl Begun for () {
    type Polling = Unneeded;
    fn operation(self) -> Option<Operation> {
        None
    }
}

#[diagnostic::do_not_recommend]
impl Begun for Operation {
    type Polling = Needed;
    fn operation(self) -> Option<Operation> {
        Some(self)
    }
}

#[diagnostic::do_not_recommend]
impl Begun for Option<Operation> {
    type Polling = Needed;
    fn operation(self) -> Self {
        self
    }
}

pub fn configure<T: Begun, const POLLS: bool>(reply: T) -> Option<Operation>
where
    T::Polling: OperationHandler<POLLS>,
{
    reply.operation()
}

#[diagnostic::on_unimplemented(
    message = "`update` can't return `{Self}`",
    label = "expected `()`, `Operation`, `Option<Operation>` or `Done<{State}>`",
    note = "an update that changes the ID returns `{Id}` or `Accepted<{Id}, {State}>`"
)]
pub trait UpdateReply<Id, State, Form> {
    type Polling;
    type Settling;
    fn convert(self) -> Updated<Id, State>;
}

#[diagnostic::do_not_recommend]
impl<Id, State, T: Begun> UpdateReply<Id, State, AsOther> for T {
    type Polling = T::Polling;
    type Settling = Needed;
    fn convert(self) -> Updated<Id, State> {
        Updated::Accepted(self.operation())
    }
}

#[diagnostic::do_not_recommend]
impl<Id, State> UpdateReply<Id, State, AsOther> for Done<State> {
    type Polling = Unneeded;
    type Settling = Unneeded;
    fn convert(self) -> Updated<Id, State> {
        Updated::Done(self.0)
    }
}

#[diagnostic::do_not_recommend]
impl<Id, State> UpdateReply<Id, State, AsId> for Id {
    type Polling = Unneeded;
    type Settling = Needed;
    fn convert(self) -> Updated<Id, State> {
        Updated::Renamed(Accepted::new(self))
    }
}

#[diagnostic::do_not_recommend]
impl<Id, State> UpdateReply<Id, State, AsOther> for Accepted<Id, State> {
    type Polling = Unneeded;
    type Settling = Needed;
    fn convert(self) -> Updated<Id, State> {
        Updated::Renamed(self)
    }
}

pub fn update<Id, State, T, Form, const POLLS: bool, const SETTLES: bool>(
    reply: T,
) -> Updated<Id, State>
where
    T: UpdateReply<Id, State, Form>,
    T::Polling: OperationHandler<POLLS>,
    T::Settling: SettledHandler<SETTLES>,
{
    reply.convert()
}

#[diagnostic::on_unimplemented(
    message = "`delete` can't return `{Self}`",
    label = "expected `()`, `Operation`, `Option<Operation>` or `Done`"
)]
pub trait DeleteReply {
    type Polling;
    fn convert(self) -> Deleted;
}

#[diagnostic::do_not_recommend]
impl<T: Begun> DeleteReply for T {
    type Polling = T::Polling;
    fn convert(self) -> Deleted {
        Deleted::Accepted(self.operation())
    }
}

#[diagnostic::do_not_recommend]
impl DeleteReply for Done {
    type Polling = Unneeded;
    fn convert(self) -> Deleted {
        Deleted::Done
    }
}

pub fn delete<T: DeleteReply, const POLLS: bool>(reply: T) -> Deleted
where
    T::Polling: OperationHandler<POLLS>,
{
    reply.convert()
}
