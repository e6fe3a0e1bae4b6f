//! How an operation ended, without the author's types.

use crudline::{Condition, Failure, Progress, Record};

use super::ID;
use crate::schema::{Field, Type};
use crate::value::Value;

/// A record with its IDs as text, and its state as Terraform's value.
pub(crate) type Erased = Record<String, Value>;

/// A failure may still have an object, which state must keep.
pub(crate) struct Outcome {
    pub object: Option<Observed>,
    /// The record, if it has no ID.
    pub unidentified: Option<Erased>,
    pub failure: Option<Failure>,
}

/// A record with an ID.
pub(crate) struct Observed {
    pub id: String,
    /// Null if none has been seen.
    pub state: Value,
    /// The state from before an unfinished update, once the object has moved on from it.
    pub state_before: Option<Value>,
    /// The state's own `id` field, unless that is the ID or a secret.
    pub state_id: Option<String>,
    pub tentative_id: Option<String>,
    pub condition: Option<Condition>,
    pub progress: Progress,
}

impl Outcome {
    pub fn new(record: Option<Erased>, failure: Option<Failure>, state_type: &Type) -> Self {
        Self {
            object: (record.as_ref()).and_then(|record| Observed::of(record, state_type)),
            unidentified: record.filter(|record| record.id().is_none()),
            failure,
        }
    }

    /// Whether a create that never gave an ID is known to have made nothing.
    pub fn made_nothing(&self) -> bool {
        self.unidentified.as_ref().and_then(Record::condition) == Some(&Condition::Gone)
    }
}

impl Observed {
    fn of(record: &Erased, state_type: &Type) -> Option<Self> {
        let id = record.id()?.clone();
        let mut state = record.state().cloned().unwrap_or_default();
        let is_secret = |field: &Field| field.name == ID && field.sensitive;
        let state_id = match state.get(ID) {
            _ if state_type.fields().iter().any(is_secret) => None,
            Value::String(text) => Some(text.clone()),
            Value::Number(number) => Some(number.to_string()),
            _ => None,
        };
        state.set(ID, Value::Null);
        Some(Self {
            state_id: state_id.filter(|state_id| *state_id != id),
            id,
            state,
            state_before: record.state_before().cloned(),
            tentative_id: record.tentative_id().cloned(),
            condition: record.condition().cloned(),
            progress: record.progress().clone(),
        })
    }
}
