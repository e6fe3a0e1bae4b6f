//! Finds the schemas of a spec and a state, without demanding that they have any.

use std::marker::PhantomData;

use crate::host::Schemas;

/// `(&Types::NEW).schemas()` takes `HasSchemas` if that applies, and otherwise `HasNone`.
pub struct Types<Spec: ?Sized, State>(PhantomData<fn(&Spec, &State)>);

impl<Spec: ?Sized, State> Types<Spec, State> {
    pub const NEW: Self = Self(PhantomData);
}

/// `crudline-schema` implements this. `By` is a type of its own, which the orphan rule asks for.
pub trait HasSchemas<By, Spec: ?Sized, State> {
    fn schemas(&self) -> Option<Schemas<Spec, State>>;
}

pub trait HasNone<Spec: ?Sized, State> {
    fn schemas(&self) -> Option<Schemas<Spec, State>> {
        None
    }
}

impl<Spec: ?Sized, State> HasNone<Spec, State> for &Types<Spec, State> {}
