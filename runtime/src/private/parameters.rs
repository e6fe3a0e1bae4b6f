//! Passes each argument to a handler. The traits word the error for a parameter of the wrong type.

use std::borrow::Borrow;

use crate::{Cx, Error, Operation, RequestKey};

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

#[diagnostic::on_unimplemented(
    message = "`Cx` takes the state that `read` returns, which is `{Self}`, not `{T}`",
    label = "write `cx: &Cx<{Self}>`"
)]
pub trait CxState<T>: Sized {
    fn lend(cx: &Cx<Self>) -> &Cx<T>;
}

#[diagnostic::do_not_recommend]
impl<State> CxState<State> for State {
    fn lend(cx: &Cx<State>) -> &Cx<State> {
        cx
    }
}

pub fn cx<State: CxState<T>, T>(cx: &Cx<State>) -> &Cx<T> {
    State::lend(cx)
}

#[diagnostic::on_unimplemented(
    message = "this handler has a parameter too many",
    label = "only `cx: &Cx<{State}>` may come here",
    note = "`cx.last_state()` gives the state last seen; anything else belongs in the spec or in `self`"
)]
pub trait CxParameter<'a, State>: From<&'a Cx<State>>
where
    State: 'a,
{
}

#[diagnostic::do_not_recommend]
impl<'a, State> CxParameter<'a, State> for &'a Cx<State> {}

pub fn cx_parameter<'a, State, T: CxParameter<'a, State>>(cx: &'a Cx<State>) -> T {
    cx.into()
}

#[diagnostic::on_unimplemented(
    message = "`find` is the handler that looks for a create by its request key",
    label = "expected `&RequestKey`",
    note = "if this function is only a helper, give it another name"
)]
pub trait KeyParameter<'a>: From<&'a RequestKey> {}

#[diagnostic::do_not_recommend]
impl<'a> KeyParameter<'a> for &'a RequestKey {}

pub fn key_parameter<'a, T: KeyParameter<'a>>(key: &'a RequestKey) -> T {
    key.into()
}

#[diagnostic::on_unimplemented(
    message = "`operation` is the handler that polls an `Operation`",
    label = "expected `&Operation`",
    note = "if this function is only a helper, give it another name"
)]
pub trait OperationParameter<'a>: From<&'a Operation> {}

#[diagnostic::do_not_recommend]
impl<'a> OperationParameter<'a> for &'a Operation {}

pub fn operation_parameter<'a, T: OperationParameter<'a>>(operation: &'a Operation) -> T {
    operation.into()
}

#[diagnostic::on_unimplemented(
    message = "`import` is the handler that turns what a user typed into an ID",
    label = "expected `&str`",
    note = "if this function is only a helper, give it another name"
)]
pub trait TextParameter<'a>: From<&'a str> {}

#[diagnostic::do_not_recommend]
impl<'a> TextParameter<'a> for &'a str {}

pub fn text_parameter<'a, T: TextParameter<'a>>(text: &'a str) -> T {
    text.into()
}

#[diagnostic::on_unimplemented(
    message = "`read_many` takes a slice of IDs",
    label = "expected `&[{Id}]`"
)]
pub trait IdsParameter<'a, Id: 'a>: From<&'a [Id]> {}

#[diagnostic::do_not_recommend]
impl<'a, Id> IdsParameter<'a, Id> for &'a [Id] {}

pub fn ids_parameter<'a, Id, T: IdsParameter<'a, Id>>(ids: &'a [Id]) -> T {
    ids.into()
}

#[diagnostic::on_unimplemented(
    message = "`configure` takes the state that `read` returned, not `{Self}`",
    label = "expected `&{State}` or `{State}`",
    note = "if this function is only a helper, give it another name"
)]
pub trait StateParameter<State>: From<State> {}

#[diagnostic::do_not_recommend]
impl<State> StateParameter<State> for State {}

pub fn state_parameter<State, T: StateParameter<State>>(state: State) -> T {
    state.into()
}

/// The parameter after the ID in `delete`, or after the key in `find`. `Form` keeps the impls apart.
#[diagnostic::on_unimplemented(
    message = "this parameter is neither the spec nor the context",
    label = "expected `&{Spec}`, `Option<&{Spec}>` or `&Cx<{State}>`",
    note = "`cx.last_state()` gives the state last seen; anything else belongs in the spec or in `self`"
)]
pub trait SpecOrCx<'a, Spec: ?Sized, State, Form>: Sized {
    fn choose(spec: Option<&'a Spec>, cx: &'a Cx<State>) -> Option<Self>;
}

pub struct AsSpec;
pub struct AsCx;

#[diagnostic::do_not_recommend]
impl<'a, Spec: Borrow<T> + ?Sized, State, T: ?Sized> SpecOrCx<'a, Spec, State, AsSpec> for &'a T {
    fn choose(spec: Option<&'a Spec>, _: &'a Cx<State>) -> Option<Self> {
        spec.map(Borrow::borrow)
    }
}

#[diagnostic::do_not_recommend]
impl<'a, Spec: Borrow<T> + ?Sized, State, T: ?Sized> SpecOrCx<'a, Spec, State, AsSpec>
    for Option<&'a T>
{
    fn choose(spec: Option<&'a Spec>, _: &'a Cx<State>) -> Option<Self> {
        Some(spec.map(Borrow::borrow))
    }
}

#[diagnostic::do_not_recommend]
impl<'a, Spec: ?Sized, State> SpecOrCx<'a, Spec, State, AsCx> for &'a Cx<State> {
    fn choose(_: Option<&'a Spec>, cx: &'a Cx<State>) -> Option<Self> {
        Some(cx)
    }
}

pub fn spec_or_cx<'a, Spec: ?Sized, State, Form, T: SpecOrCx<'a, Spec, State, Form>>(
    spec: Option<&'a Spec>,
    cx: &'a Cx<State>,
    handler: &str,
) -> Result<T, Error> {
    T::choose(spec, cx).ok_or_else(|| {
        Error::fatal(format!(
            "the `{handler}` handler needs the spec, but was given none: pass it with \
             `Runner::delete_with`, `Runner::read_with` or `Wanted::Absent {{ spec }}`"
        ))
    })
}
