//! Bounds that turn a type mistake into one readable error.

use std::borrow::Borrow;
use std::marker::PhantomData;

use crate::Status;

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

#[diagnostic::on_unimplemented(
    message = "the handlers disagree on the state type: this one takes `{T}`, but `read` returns `{Self}`",
    label = "expected `&{Self}`"
)]
pub trait SameState<T: ?Sized>: Borrow<T> {}

#[diagnostic::do_not_recommend]
impl<State: Borrow<T>, T: ?Sized> SameState<T> for State {}

pub fn seen<State: SameState<T>, T: ?Sized>(seen: &State) -> &T {
    seen.borrow()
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
pub trait Shareable<Site> {}

#[diagnostic::do_not_recommend]
impl<T: Send + Sync, Site> Shareable<Site> for T {}

/// `Site` is a closure, whose nameless type stops the compiler suggesting this trait as a bound.
pub fn shareable<T: Shareable<Site>, Site>(_: Site) {}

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
