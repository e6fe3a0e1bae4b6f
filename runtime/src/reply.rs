//! What handlers return.

use std::fmt;

/// What `read` saw.
///
/// ```
/// use crudline::Status;
///
/// struct Cluster { phase: String, reason: String }
///
/// fn status(cluster: Cluster) -> Status<Cluster> {
///     match cluster.phase.as_str() {
///         "RUNNING" => Status::Ready(cluster),
///         "DELETED" => Status::Gone,
///         "FAILED" => {
///             let reason = cluster.reason.clone();
///             Status::Failed(cluster, reason)
///         }
///         // APIs gain states. One that you don't know is best waited out.
///         _ => Status::Pending(cluster),
///     }
/// }
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Status<State> {
    /// The object is usable.
    Ready(State),
    /// The object exists and is still changing.
    Pending(State),
    /// The object exists and is broken, for this reason.
    Failed(State, String),
    /// The object does not exist, or is only a tombstone.
    Gone,
}

impl<State> Status<State> {
    /// Converts the state, keeping the status.
    ///
    /// ```
    /// use crudline::Status;
    ///
    /// assert_eq!(Status::Pending("four").map(str::len), Status::Pending(4));
    /// ```
    pub fn map<T>(self, convert: impl FnOnce(State) -> T) -> Status<T> {
        match self {
            Self::Ready(state) => Status::Ready(convert(state)),
            Self::Pending(state) => Status::Pending(convert(state)),
            Self::Failed(state, reason) => Status::Failed(convert(state), reason),
            Self::Gone => Status::Gone,
        }
    }

    /// `None` for `Gone`.
    pub(crate) fn split(self) -> Option<(Condition, State)> {
        match self {
            Self::Ready(state) => Some((Condition::Ready, state)),
            Self::Pending(state) => Some((Condition::Pending, state)),
            Self::Failed(state, reason) => Some((Condition::Failed(reason), state)),
            Self::Gone => None,
        }
    }
}

/// A [`Status`] without its state, and so fit to print.
///
/// ```
/// use crudline::Condition;
///
/// assert_eq!(Condition::Failed("no capacity".into()).to_string(), "failed: no capacity");
/// ```
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "lowercase"))]
pub enum Condition {
    /// The object is usable.
    Ready,
    /// The object is still changing.
    Pending,
    /// The object exists and is broken, for this reason.
    Failed(String),
    /// The object does not exist.
    Gone,
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ready => f.write_str("ready"),
            Self::Pending => f.write_str("pending"),
            Self::Failed(reason) => write!(f, "failed: {reason}"),
            Self::Gone => f.write_str("gone"),
        }
    }
}

/// What `create` returns when the reply is not just the ID, and what `update` returns when it
/// changes the ID.
///
/// ```
/// use crudline::{Accepted, Operation};
///
/// struct Token { secret: String }
///
/// let accepted = Accepted::new("token-1")
///     .with_operation(Operation::new("op-9"))
///     .with_state(Token { secret: "shown only once".into() });
/// assert_eq!(accepted.id(), Some(&"token-1"));
/// ```
#[derive(Clone, PartialEq, Eq)]
#[must_use]
pub struct Accepted<Id, State> {
    pub(crate) id: Option<Id>,
    pub(crate) operation: Option<Operation>,
    pub(crate) state: Option<State>,
    pub(crate) is_done: bool,
}

impl<Id, State> Accepted<Id, State> {
    /// The API accepted the request, and the object has this ID.
    pub fn new(id: Id) -> Self {
        Self {
            id: Some(id),
            operation: None,
            state: None,
            is_done: false,
        }
    }

    /// The API has made the object, which is ready and has this state. It is what a `create` that
    /// returns [`Done`] amounts to, for a resource that is implemented by hand.
    pub fn done(id: Id, state: State) -> Self {
        Self {
            is_done: true,
            ..Self::new(id).with_state(state)
        }
    }

    /// The API gave only an operation. The `operation` handler gives the ID later.
    ///
    /// ```
    /// let accepted = crudline::Accepted::<String, ()>::without_id("op-9".into());
    /// assert_eq!(accepted.id(), None);
    /// ```
    pub fn without_id(operation: Operation) -> Self {
        Self {
            id: None,
            operation: Some(operation),
            state: None,
            is_done: false,
        }
    }

    /// Adds the operation to poll, through the `operation` handler, before the object is read.
    pub fn with_operation(mut self, operation: impl Into<Option<Operation>>) -> Self {
        self.operation = operation.into();
        self
    }

    /// Adds the first state. It is recorded with the ID, so a one-time secret survives whatever
    /// follows; `read` carries it forward from [`Cx::last_state`](crate::Cx::last_state).
    pub fn with_state(mut self, state: State) -> Self {
        self.state = Some(state);
        self
    }

    /// The object's ID, unless an operation is to give it.
    pub fn id(&self) -> Option<&Id> {
        self.id.as_ref()
    }

    /// The operation to poll, if there is one.
    pub fn operation(&self) -> Option<&Operation> {
        self.operation.as_ref()
    }

    /// The first state, if one was added.
    pub fn state(&self) -> Option<&State> {
        self.state.as_ref()
    }
}

impl<Id: fmt::Debug, State> fmt::Debug for Accepted<Id, State> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Accepted")
            .field("id", &self.id)
            .field("operation", &self.operation)
            .finish_non_exhaustive()
    }
}

/// The handle of a long-running operation on the server, which the `operation` handler polls.
///
/// ```
/// let operation = crudline::Operation::new("op-9");
/// assert_eq!(format!("/operations/{operation}"), "/operations/op-9");
/// assert_eq!(operation, "op-9".into());
/// ```
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(transparent))]
pub struct Operation(Box<str>);

impl Operation {
    /// Wraps the API's handle.
    pub fn new(handle: impl Into<String>) -> Self {
        Self(handle.into().into_boxed_str())
    }

    /// The API's handle.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl From<String> for Operation {
    fn from(handle: String) -> Self {
        Self::new(handle)
    }
}

impl From<&str> for Operation {
    fn from(handle: &str) -> Self {
        Self::new(handle)
    }
}

impl AsRef<str> for Operation {
    fn as_ref(&self) -> &str {
        self.as_str()
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// What the `operation` handler saw. A poll that itself fails is an `Err` instead.
///
/// ```
/// use crudline::OperationStatus;
///
/// fn status(done: bool, error: Option<String>) -> OperationStatus {
///     match (done, error) {
///         (false, _) => OperationStatus::Running,
///         (true, None) => OperationStatus::Done,
///         (true, Some(reason)) => OperationStatus::Failed(reason),
///     }
/// }
/// ```
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum OperationStatus {
    /// It has not ended.
    Running,
    /// It ended well.
    Done,
    /// It ended badly, for this reason.
    Failed(String),
    /// It ended with no effect, for a reason that may pass, such as "try again later". What started
    /// it is sent again, within the deadline. A create is never sent again, so for one it is a failure.
    Retry(String),
}

/// Says that the API has finished a write before it replied, so that nothing is polled. `create`
/// returns `Done((id, state))`, `update` returns `Done(state)`, and `delete` returns `Done(())`.
///
/// ```
/// use crudline::{Done, Error};
///
/// struct Quota { limit: u32 }
///
/// async fn update(limit: u32) -> Result<Done<Quota>, Error> {
///     Ok(Done(Quota { limit }))
/// }
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Done<State = ()>(pub State);

/// What [`Resource::update`](crate::Resource::update) returns when implemented by hand.
///
/// ```
/// use crudline::{Operation, Updated};
///
/// let reply: Updated<String, ()> = Updated::Accepted(Some(Operation::new("op-9")));
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Updated<Id, State> {
    /// The change is under way. The runtime polls the operation, if any, and then the object.
    Accepted(Option<Operation>),
    /// The change is complete, and this is the new state.
    Done(State),
    /// As `Accepted`, and the object now has this ID, or its operation will give one.
    Renamed(Accepted<Id, State>),
}

/// What [`Resource::delete`](crate::Resource::delete) returns when implemented by hand.
///
/// ```
/// let reply = crudline::Deleted::Accepted(None);
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Deleted {
    /// The delete is under way. The runtime polls the operation, if any, and then the object,
    /// until it is gone.
    Accepted(Option<Operation>),
    /// The delete is complete, whatever `read` goes on showing.
    Done,
}
