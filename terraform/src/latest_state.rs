//! Follows the states that one operation passes through.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, PoisonError};

use crudline::Cx;

use crate::schema::{Attribute, Type, compare};
use crate::secrets;
use crate::value::Value;

/// The latest state, with the `keep` and `stable` values that only earlier ones had. A secret
/// that create returns is thus neither lost to the next read nor echoed by the next log entry.
pub(crate) struct LatestState {
    ty: Arc<Type>,
    latest: Mutex<Value>,
}

impl LatestState {
    /// `ty` is a state's [own type](crudline_schema::host::layout::reported).
    pub fn new(ty: &Arc<Type>) -> Arc<Self> {
        Arc::new(Self {
            ty: ty.clone(),
            latest: Mutex::default(),
        })
    }

    /// Masks the secrets of a state that may be another object's. Call it as soon as a handler
    /// returns one: a warning, or the reason for a failure, may quote it, and is logged at once.
    pub fn mask(&self, state: &Value) {
        secrets::learn(&self.ty, state);
    }

    pub fn add(&self, state: &Value) {
        self.mask(state);
        let mut latest = self.latest.lock().unwrap_or_else(PoisonError::into_inner);
        *latest = compare::refresh(&self.ty, &latest, state);
    }

    /// `state`, with what only earlier ones had.
    pub fn complete(&self, state: &Value) -> Value {
        let latest = self.latest.lock().unwrap_or_else(PoisonError::into_inner);
        compare::refresh(&self.ty, &latest, state)
    }

    /// Like `add`, for where a panic in the author's `Display` would cost the object's ID.
    pub fn try_add(&self, state: &impl Attribute) {
        if let Ok(state) = catch_unwind(AssertUnwindSafe(|| state.to_value())) {
            self.add(&state);
        }
    }

    /// Adds the state that a call begins with and, once the guard is dropped, any that it has saved.
    pub fn follow<'a, State: Attribute + Clone>(
        &'a self,
        cx: &'a Cx<State>,
    ) -> FollowGuard<'a, State> {
        if let Some(state) = cx.last_state() {
            self.add(&state.to_value());
        }
        FollowGuard {
            latest_state: self,
            cx,
        }
    }

    /// Adds the operation's last state, and gives it back complete.
    pub fn end(&self, state: &impl Attribute) -> Value {
        self.try_add(state);
        std::mem::take(&mut self.latest.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

/// A guard, since a handler that has saved a state may then panic or be cut off.
pub(crate) struct FollowGuard<'a, State: Attribute + Clone> {
    latest_state: &'a LatestState,
    cx: &'a Cx<State>,
}

impl<State: Attribute + Clone> Drop for FollowGuard<'_, State> {
    fn drop(&mut self) {
        if let Some(state) = self.cx.last_state() {
            self.latest_state.try_add(&state);
        }
    }
}
