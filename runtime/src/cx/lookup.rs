//! Calls that only read something else, so that their errors say nothing about the object.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::Cx;
use crate::Error;

/// Where a `create` is: a lookup comes before its write, so nothing has been sent during one.
#[derive(Default)]
pub(crate) struct Lookups(Mutex<State>);

#[derive(Default)]
struct State {
    under_way: u32,
    is_abandoned: bool,
}

struct UnderWay<'a>(&'a Lookups);

impl<State> Cx<State> {
    /// Marks a call as a read of something else, such as the object's project or its certificate.
    /// A `create` or `read` must mark every call but the one that is about the object itself.
    ///
    /// A lookup that fails or hangs is retried like any read, by calling the handler again. Its
    /// not-found doesn't mean that the object is gone, and none of its errors puts a create in
    /// doubt. In `create` it must come before the write.
    ///
    /// ```
    /// # use crudline::{Cx, Error};
    /// # async fn get_project(_: &str) -> Result<u64, Error> { todo!() }
    /// # async fn post_cluster(_: u64) -> Result<String, Error> { todo!() }
    /// async fn create(project: &str, cx: &Cx<()>) -> Result<String, Error> {
    ///     let project = cx.lookup(get_project(project)).await?;
    ///     post_cluster(project).await
    /// }
    /// ```
    ///
    /// # Errors
    ///
    /// The call's error. It keeps its [class](Error::class), so you can match on a part that is missing.
    pub async fn lookup<T, E: Into<Error>>(
        &self,
        call: impl IntoFuture<Output = Result<T, E>>,
    ) -> Result<T, Error> {
        let under_way = self.lookups().begin();
        let outcome = call.await.map_err(|error| error.into().of_lookup());
        drop(under_way);
        if self.lookups().is_abandoned() {
            // A handler on another thread is dropped a moment late, and must not get to its write.
            std::future::pending::<()>().await;
        }
        outcome
    }

    pub(super) fn lookups(&self) -> &Arc<Lookups> {
        self.lookups.get_or_init(Arc::default)
    }

    /// If a lookup is under way, makes sure that the handler gets no further, and returns true.
    pub(crate) fn abandon_in_lookup(&self) -> bool {
        self.lookups.get().is_some_and(|lookups| {
            let mut state = lookups.state();
            state.is_abandoned |= state.under_way > 0;
            state.is_abandoned
        })
    }
}

impl Lookups {
    fn begin(&self) -> UnderWay<'_> {
        self.state().under_way += 1;
        UnderWay(self)
    }

    fn is_abandoned(&self) -> bool {
        self.state().is_abandoned
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for UnderWay<'_> {
    fn drop(&mut self) {
        self.0.state().under_way -= 1;
    }
}
