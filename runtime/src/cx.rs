//! What a handler may ask of the operation that called it.

use std::fmt;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::time::Instant;

use crate::RequestKey;
use crate::duration::Nanos;

/// The context of one operation. Any handler may take it as a last parameter, `cx: &Cx<State>`.
///
/// ```
/// use crudline::{Cx, Error, Status};
///
/// #[derive(Clone)]
/// struct Token { description: String, secret: Option<String> }
///
/// async fn read(id: &str, cx: &Cx<Token>) -> Result<Status<Token>, Error> {
///     let description = String::from("from the API");
///     // The API shows the secret only once, so carry it forward.
///     let secret = cx.last_state().and_then(|last| last.secret);
///     Ok(Status::Ready(Token { description, secret }))
/// }
/// ```
pub struct Cx<State> {
    key: RequestKey,
    began: Instant,
    timeout: Nanos,
    slot: Mutex<Slot<State>>,
}

pub(crate) struct Slot<State> {
    pub(crate) state: Option<State>,
    /// Whether a handler has called `save` since the runtime last looked.
    pub(crate) saved: bool,
    pub(crate) attempt: u32,
}

impl<State> Cx<State> {
    pub(crate) fn new(key: RequestKey, began: Instant, timeout: Nanos) -> Self {
        let slot = Mutex::new(Slot {
            state: None,
            saved: false,
            attempt: 1,
        });
        Self {
            key,
            began,
            timeout,
            slot,
        }
    }

    /// The key of the logical create that makes, or made, this object.
    pub fn request_key(&self) -> RequestKey {
        self.key
    }

    /// When this operation times out. The runtime enforces it; pass it on if the API takes one.
    pub fn deadline(&self) -> Instant {
        self.began + self.timeout.duration()
    }

    /// The time left until the [deadline](Self::deadline).
    pub fn remaining(&self) -> Duration {
        self.deadline().saturating_duration_since(Instant::now())
    }

    /// Which attempt at this call this is, from 1. In `find`, it counts the creates sent.
    pub fn attempt(&self) -> u32 {
        self.slot().attempt
    }

    /// Records a state now, so that it is kept even if the handler then fails or is cut off.
    /// Call it between the steps of an `update` or `finish` that makes several calls.
    /// A [store](crate::Store) gets it when the handler ends.
    ///
    /// ```
    /// # use crudline::{Cx, Error};
    /// # async fn resize(_: u32) -> Result<u32, Error> { todo!() }
    /// # async fn restart() -> Result<(), Error> { todo!() }
    /// async fn update(size: u32, cx: &Cx<u32>) -> Result<(), Error> {
    ///     cx.save(resize(size).await?);
    ///     restart().await
    /// }
    /// ```
    pub fn save(&self, state: State) {
        let mut slot = self.slot();
        slot.state = Some(state);
        slot.saved = true;
    }

    /// The state last read, accepted or saved, in this operation or an earlier one.
    pub fn last_state(&self) -> Option<State>
    where
        State: Clone,
    {
        self.slot().state.clone()
    }

    /// An owned copy, for a host that runs each handler on another thread.
    /// [`join`](Self::join) it afterwards, however the handler ended.
    ///
    /// ```
    /// # use crudline::Cx;
    /// # use std::sync::Arc;
    /// async fn on_a_thread(handler: fn(&Cx<u32>), cx: &Cx<u32>) {
    ///     let fork = Arc::new(cx.fork());
    ///     let lent = Arc::clone(&fork);
    ///     let ending = tokio::task::spawn_blocking(move || handler(&lent)).await;
    ///     cx.join(&fork);
    /// }
    /// ```
    #[must_use]
    pub fn fork(&self) -> Self
    where
        State: Clone,
    {
        let mut fork = Self::new(self.key, self.began, self.timeout);
        let slot = fork.slot_mut();
        slot.state = self.last_state();
        slot.attempt = self.attempt();
        fork
    }

    /// Takes over whatever was [saved](Self::save) on a [`fork`](Self::fork).
    pub fn join(&self, fork: &Self)
    where
        State: Clone,
    {
        let saved = std::mem::take(&mut fork.slot().saved);
        if saved && let Some(state) = fork.last_state() {
            self.save(state);
        }
    }

    // A panic under the lock, in `State::clone`, leaves the slot whole.
    pub(crate) fn slot(&self) -> MutexGuard<'_, Slot<State>> {
        self.slot.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn slot_mut(&mut self) -> &mut Slot<State> {
        self.slot.get_mut().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<State> fmt::Debug for Cx<State> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cx")
            .field("request_key", &self.key)
            .field("deadline", &self.deadline())
            .field("attempt", &self.attempt())
            .finish_non_exhaustive()
    }
}
