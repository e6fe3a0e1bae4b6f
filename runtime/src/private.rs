//! What `#[resource]` expands to. Not public API: it changes along with the macro.
//!
//! Each handler's reply is converted by the function of the handler's name. Their traits exist to
//! accept several return types, and to word the error for any other.

use std::borrow::Borrow;
use std::marker::PhantomData;
use std::pin::Pin;
use std::task::{Context, Poll};

pub use std::borrow::ToOwned;
pub use std::string::String;
pub use std::vec::Vec;

pub use crudline_macros::resume_resource;
use pin_project_lite::pin_project;

use crate::{Accepted, Done, Error, Operation, OperationStatus, Status, Updated};

/// Converts a handler's result. An `async` block would hold the handler's future twice.
///
/// Function pointers keep the conversions' bounds out of the returned type, where the compiler
/// would report an unmet one again.
#[inline]
pub fn adapt<F, T, E, U>(
    future: F,
    reply: fn(T) -> U,
    classify: fn(E) -> Error,
) -> Adapt<F, T, E, U>
where
    F: Future<Output = Result<T, E>>,
{
    Adapt {
        future,
        reply,
        classify,
    }
}

pin_project! {
    pub struct Adapt<F, T, E, U> {
        #[pin]
        future: F,
        reply: fn(T) -> U,
        classify: fn(E) -> Error,
    }
}

impl<F: Future<Output = Result<T, E>>, T, E, U> Future for Adapt<F, T, E, U> {
    type Output = Result<U, Error>;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let this = self.project();
        this.future
            .poll(cx)
            .map_ok(this.reply)
            .map_err(this.classify)
    }
}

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

/// `POLLS` and `SETTLES` say whether there are `operation` and `settled` handlers.
#[diagnostic::on_unimplemented(
    message = "`update` can't return `{Self}` in this resource",
    label = "expected `()`, `Operation`, `Option<Operation>` or `Done<{State}>`",
    note = "all but `Done` need a `settled` handler, and an `Operation` needs an `operation` handler too"
)]
pub trait UpdateReply<State, const POLLS: bool, const SETTLES: bool> {
    fn convert(self) -> Updated<State>;
}

#[diagnostic::do_not_recommend]
impl<State, const POLLS: bool> UpdateReply<State, POLLS, true> for () {
    fn convert(self) -> Updated<State> {
        Updated::Accepted(None)
    }
}

#[diagnostic::do_not_recommend]
impl<State> UpdateReply<State, true, true> for Operation {
    fn convert(self) -> Updated<State> {
        Updated::Accepted(Some(self))
    }
}

#[diagnostic::do_not_recommend]
impl<State> UpdateReply<State, true, true> for Option<Operation> {
    fn convert(self) -> Updated<State> {
        Updated::Accepted(self)
    }
}

#[diagnostic::do_not_recommend]
impl<State, const POLLS: bool, const SETTLES: bool> UpdateReply<State, POLLS, SETTLES>
    for Done<State>
{
    fn convert(self) -> Updated<State> {
        Updated::Done(self.0)
    }
}

pub fn update<State, T, const POLLS: bool, const SETTLES: bool>(reply: T) -> Updated<State>
where
    T: UpdateReply<State, POLLS, SETTLES>,
{
    reply.convert()
}

#[diagnostic::on_unimplemented(
    message = "`delete` can't return `{Self}` in this resource",
    label = "expected `()`, `Operation` or `Option<Operation>`",
    note = "an `Operation` needs an `operation` handler"
)]
pub trait DeleteReply<const POLLS: bool> {
    fn convert(self) -> Option<Operation>;
}

#[diagnostic::do_not_recommend]
impl<const POLLS: bool> DeleteReply<POLLS> for () {
    fn convert(self) -> Option<Operation> {
        None
    }
}

#[diagnostic::do_not_recommend]
impl DeleteReply<true> for Operation {
    fn convert(self) -> Option<Operation> {
        Some(self)
    }
}

#[diagnostic::do_not_recommend]
impl DeleteReply<true> for Option<Operation> {
    fn convert(self) -> Self {
        self
    }
}

pub fn delete<T: DeleteReply<POLLS>, const POLLS: bool>(reply: T) -> Option<Operation> {
    reply.convert()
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

pub fn operation<T: OperationReply>(reply: T) -> OperationStatus {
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
    message = "the handlers disagree on the ID type: this one takes `{T}`, others `{Self}`",
    label = "expected `&{Self}`"
)]
pub trait SameId<T: ?Sized>: Borrow<T> {}

#[diagnostic::do_not_recommend]
impl<Id: Borrow<T>, T: ?Sized> SameId<T> for Id {}

pub fn id<Id: SameId<T>, T: ?Sized>(id: &Id) -> &T {
    id.borrow()
}

#[diagnostic::on_unimplemented(
    message = "the handlers disagree on the spec type: this one takes `{T}`, others `{Self}`",
    label = "expected `&{Self}`"
)]
pub trait SameSpec<T: ?Sized>: Borrow<T> {}

#[diagnostic::do_not_recommend]
impl<Spec: Borrow<T> + ?Sized, T: ?Sized> SameSpec<T> for Spec {}

pub fn spec<Spec: SameSpec<T> + ?Sized, T: ?Sized>(spec: &Spec) -> &T {
    spec.borrow()
}

/// Finds the state type in `read`'s return type. If that holds no `Status`, the best guess is that
/// it holds the bare state.
#[diagnostic::on_unimplemented(message = "`read` must return `Result<Status<State>, Error>`")]
pub trait StateOf<const IS_STATUS: bool> {
    type State;
}

#[diagnostic::do_not_recommend]
impl<State, E> StateOf<true> for Result<Status<State>, E> {
    type State = State;
}

#[diagnostic::do_not_recommend]
impl<State, E> StateOf<false> for Result<State, E> {
    type State = State;
}

/// `Probe::<T>::IS_STATUS` is the inherent constant where that applies, and otherwise the trait's.
pub struct Probe<T>(PhantomData<T>);

impl<State, E> Probe<Result<Status<State>, E>> {
    pub const IS_STATUS: bool = true;
}

pub trait NotStatus {
    const IS_STATUS: bool = false;
}

impl<T> NotStatus for Probe<T> {}

#[diagnostic::on_unimplemented(
    message = "`{Self}` must be `Send + Sync`, since operations may run on any thread",
    label = "add `Send + Sync` to the bounds of the type parameters"
)]
pub trait Shareable: Send + Sync {}

#[diagnostic::do_not_recommend]
impl<T: Send + Sync + ?Sized> Shareable for T {}

pub fn shareable<T: Shareable>() {}

#[diagnostic::on_unimplemented(
    message = "the settings on `{Self}` are never used: it has no handlers",
    label = "no `impl` block of this struct has `#[resource]`",
    note = "put a bare `#[resource]` on the `impl` block that holds `create` and `read`"
)]
pub trait HasHandlers {
    /// Never called. A place for checks that need the block's generic parameters.
    fn check() {}
}

pub const fn has_handlers<T: HasHandlers>() {}

/// The type of the constant that the attribute leaves on a struct.
pub struct OnStruct;

/// Supplies that constant for every other type.
pub trait PlainStruct {
    const __CRUDLINE_SETTINGS: () = ();
}

impl<T: ?Sized> PlainStruct for T {}

#[diagnostic::on_unimplemented(
    message = "this resource has settings on both its struct and its `impl` block",
    label = "move these to the struct's attribute, and leave a bare `#[resource]` here"
)]
pub trait OnlyOnImpl {}

#[diagnostic::do_not_recommend]
impl OnlyOnImpl for () {}

pub const fn only_on_impl<T: OnlyOnImpl>(_: &T) {}
