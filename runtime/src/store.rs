//! Where a host keeps records.

use std::sync::Arc;

use crate::{BoxError, Record};

/// Keeps records where they survive a dropped future or a crash.
///
/// File each record under its [`key`](Record::key), which never changes. The runtime saves
///
/// - before each time that a create is sent, when the record has a key and no ID;
/// - as soon as the ID is known, before the first poll;
/// - before an update or delete begins, and whenever the record has changed.
///
/// Pass what you find in the store at start-up to [`Runner::converge`](crate::Runner::converge). That
/// needs the spec too, so give each of your objects a clone of the runner, with a store that knows
/// which object it is for.
///
/// A write is awaited for at most `grace`, or the `attempt` limit if a create is waiting to be
/// sent, and then dropped, so make writes atomic. If one of the first two fails, the create stops
/// there. A later write that fails is reported as an event and tried again, and fails the operation
/// only if the store is still behind at the end. [`TakenOver`] ends any operation at once.
///
/// ```
/// use crudline::{BoxError, Record, RequestKey, Store};
/// use std::collections::HashMap;
/// use tokio::sync::Mutex;
///
/// struct Memory(Mutex<HashMap<RequestKey, Record<String, u32>>>);
///
/// impl Store<String, u32> for Memory {
///     async fn save(&self, record: &Record<String, u32>) -> Result<(), BoxError> {
///         self.0.lock().await.insert(record.key(), record.clone());
///         Ok(())
///     }
///
///     async fn remove(&self, record: &Record<String, u32>) -> Result<(), BoxError> {
///         self.0.lock().await.remove(&record.key());
///         Ok(())
///     }
/// }
/// ```
pub trait Store<Id, State>: Send + Sync {
    /// Durably adds the record, or replaces the one with its key.
    fn save(&self, record: &Record<Id, State>)
    -> impl Future<Output = Result<(), BoxError>> + Send;

    /// The method that the runtime calls. By default it calls [`save`](Self::save). If writes are
    /// expensive, override it to skip those that [can wait](Need::CanWait).
    fn write(
        &self,
        record: &Record<Id, State>,
        need: Need,
    ) -> impl Future<Output = Result<(), BoxError>> + Send {
        let _ = need;
        self.save(record)
    }

    /// Removes the record with this key, if there is one: its object is gone, was never made, or
    /// is retained and to be forgotten.
    fn remove(
        &self,
        record: &Record<Id, State>,
    ) -> impl Future<Output = Result<(), BoxError>> + Send;
}

/// Whether a [write](Store::write) must land before its operation goes on.
///
/// ```
/// use crudline::host::Need;
///
/// fn is_worth_a_request(need: Need) -> bool {
///     need == Need::MustLand
/// }
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Need {
    /// It has something that no read could give again: a request key, an ID, a state from a
    /// handler's reply or [`Cx::save`](crate::Cx::save), or how far the work has got.
    MustLand,
    /// A restart without it would only read again. A host that leaves it out must itself store
    /// the record that the operation ends with.
    CanWait,
}

/// The error by which a [`Store`] says that someone else now runs this record, such as a newer
/// leader. The operation ends, and nothing more is sent or written.
///
/// ```
/// use crudline::{BoxError, TakenOver};
///
/// fn check_owner(stored_epoch: u64, my_epoch: u64) -> Result<(), BoxError> {
///     if stored_epoch > my_epoch { Err(TakenOver.into()) } else { Ok(()) }
/// }
/// # assert!(check_owner(2, 1).is_err());
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("the record has been taken over")]
pub struct TakenOver;

impl<Id, State, S: Store<Id, State>> Store<Id, State> for Arc<S> {
    fn save(
        &self,
        record: &Record<Id, State>,
    ) -> impl Future<Output = Result<(), BoxError>> + Send {
        S::save(self, record)
    }

    fn write(
        &self,
        record: &Record<Id, State>,
        need: Need,
    ) -> impl Future<Output = Result<(), BoxError>> + Send {
        S::write(self, record, need)
    }

    fn remove(
        &self,
        record: &Record<Id, State>,
    ) -> impl Future<Output = Result<(), BoxError>> + Send {
        S::remove(self, record)
    }
}

/// The store type of a [`Runner`](crate::Runner) that has none. It has no values.
///
/// ```
/// # use crudline::{NoStore, Resource, Runner};
/// fn runner<R: Resource>(resource: R) -> Runner<R, NoStore> {
///     Runner::new(resource)
/// }
/// ```
#[derive(Debug, Clone, Copy)]
pub enum NoStore {}

impl<Id, State> Store<Id, State> for NoStore {
    fn save(&self, _: &Record<Id, State>) -> impl Future<Output = Result<(), BoxError>> + Send {
        std::future::pending()
    }

    fn remove(&self, _: &Record<Id, State>) -> impl Future<Output = Result<(), BoxError>> + Send {
        std::future::pending()
    }
}
