//! Bounds that turn a mistake in the resource as a whole into one readable error.

use std::marker::PhantomData;

use crate::{CreateFailure, Status};

/// Finds the state type in `read`'s return type, which has `LAYERS` of the two that it should:
/// `Result` and `Status`. With fewer, the best guess is whatever is innermost.
#[diagnostic::on_unimplemented(message = "`read` must return `Result<Status<State>, Error>`")]
pub trait StateOf<const LAYERS: u8> {
    type State;
}

#[diagnostic::do_not_recommend]
impl<State, E> StateOf<2> for Result<Status<State>, E> {
    type State = State;
}

#[diagnostic::do_not_recommend]
impl<State, E> StateOf<1> for Result<State, E> {
    type State = State;
}

#[diagnostic::do_not_recommend]
impl<State> StateOf<0> for State {
    type State = State;
}

/// Counts those layers. Each constant is the inherent one where that applies, else the trait's.
pub struct Probe<T>(PhantomData<T>);

impl<T, E> Probe<Result<T, E>> {
    pub const RESULT: u8 = 1;
}

impl<State, E> Probe<Result<Status<State>, E>> {
    pub const STATUS: u8 = 1;
}

pub trait NoLayer {
    const RESULT: u8 = 0;
    const STATUS: u8 = 0;
}

impl<T> NoLayer for Probe<T> {}

#[diagnostic::on_unimplemented(
    message = "`{Self}` must be `Send + Sync`, since operations may run on any thread",
    label = "add `Send + Sync` to the bounds of the type parameters"
)]
pub trait Shareable<Site> {}

#[diagnostic::do_not_recommend]
impl<T: Send + Sync + ?Sized, Site> Shareable<Site> for T {}

/// `Site` is a closure, whose nameless type stops the compiler suggesting this trait as a bound.
pub fn shareable<T: Shareable<Site> + ?Sized, Site>(_: Site) {}

/// The same, for a resource without type parameters.
#[diagnostic::on_unimplemented(
    message = "`{Self}` must be `Send + Sync`, since operations may run on any thread",
    label = "in its fields, use `Arc` for `Rc`, and `Mutex` for `RefCell` or `Cell`",
    note = "the errors that follow name the field's type, and have the same cause"
)]
pub trait ShareableFields {}

#[diagnostic::do_not_recommend]
impl<T: Send + Sync + ?Sized> ShareableFields for T {}

/// Implemented before `Resource`, so that the error above comes first.
pub trait HasShareableFields: ShareableFields {}

#[diagnostic::on_unimplemented(
    message = "the settings on `{Self}` are never used: it has no handlers",
    label = "no `impl` block of this struct has `#[resource]`",
    note = "put a bare `#[resource]` on the `impl` block that holds `create` and `read`"
)]
pub trait HasHandlers {
    /// Never called. A place for checks that need the block's generic parameters.
    fn check() {}
}

pub const fn has_handlers<T: HasHandlers + ?Sized>() {}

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

#[diagnostic::on_unimplemented(
    message = "this resource has no settings: those in scope are another struct's, of the same name",
    label = "write `#[resource(timeouts(default = \"20m\"))]` on this `impl` block"
)]
pub trait OnThisStruct {}

#[diagnostic::do_not_recommend]
impl OnThisStruct for OnStruct {}

pub const fn on_this_struct<T: OnThisStruct>(_: &T) {}

/// Nothing implements this, so a `CreateFailure` is still no error that `?` could pass on. The impl
/// below only has the compiler show this label when someone tries.
#[diagnostic::on_unimplemented(
    message = "a failed create may hold the only record of its object, so it can't be passed on as an error",
    label = "keep the record first: `.map_err(|failure| failure.keep(&mut records))?`"
)]
pub trait RecordIsKept {}

#[doc(hidden)]
impl<Id, State> std::error::Error for CreateFailure<Id, State> where Self: RecordIsKept {}
