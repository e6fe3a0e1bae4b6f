//! Compares two states if their type allows it, without demanding that it does.

use std::ops::Deref;

/// Two states. Without `PartialEq`, a call to `equal` falls through `Deref` to `Incomparable`'s.
pub struct Pair<'a, State>(pub &'a State, pub &'a State);

impl<State: PartialEq> Pair<'_, State> {
    pub fn equal(&self) -> Option<bool> {
        Some(self.0 == self.1)
    }
}

pub struct Incomparable;

impl Incomparable {
    pub fn equal(&self) -> Option<bool> {
        None
    }
}

impl<State> Deref for Pair<'_, State> {
    type Target = Incomparable;

    fn deref(&self) -> &Incomparable {
        &Incomparable
    }
}
