//! Calls that block their thread. Nothing can cut one off, so it may outlive its handler.

use std::panic::resume_unwind;
use std::sync::OnceLock;

use super::Cx;
use crate::traffic::{Held, Locks};
use crate::{Error, RequestKey};

/// A lock for each record with a blocking call. Such a call can also outlive its runner, and
/// request keys are unique, so the whole process has one set.
static RUNNING: OnceLock<Locks> = OnceLock::new();

impl<State> Cx<State> {
    /// Makes a write with a client that blocks, on one of tokio's blocking threads.
    ///
    /// The handler is still cut off in time, but the thread runs on. Until it has ended, this
    /// process sends no other write for the object, which the late one could otherwise undo.
    ///
    /// ```
    /// # use crudline::{Cx, Error};
    /// # fn resize(_: &str, _: u32) -> std::io::Result<()> { todo!() }
    /// async fn update(id: &str, size: &u32, cx: &Cx<u32>) -> Result<(), Error> {
    ///     let (id, size) = (id.to_owned(), *size);
    ///     cx.blocking(move || resize(&id, size)).await
    /// }
    /// ```
    ///
    /// # Errors
    ///
    /// The call's error.
    ///
    /// # Panics
    ///
    /// If the call does. The runner catches that like any handler's panic.
    pub async fn blocking<T, E>(
        &self,
        call: impl FnOnce() -> Result<T, E> + Send + 'static,
    ) -> Result<T, Error>
    where
        T: Send + 'static,
        E: Into<Error>,
    {
        let (running, span) = (
            end_of_blocking_call(self.key).await,
            tracing::Span::current(),
        );
        let thread = tokio::task::spawn_blocking(move || {
            let _running = running;
            span.in_scope(call).map_err(Into::into)
        });
        thread
            .await
            .unwrap_or_else(|error| match error.try_into_panic() {
                Ok(panic) => resume_unwind(panic),
                Err(error) => Err(Error::unclassified(error)),
            })
    }
}

pub(crate) fn has_blocking_call(key: RequestKey) -> bool {
    RUNNING
        .get()
        .is_some_and(|running| running.is_taken(&key.to_string()))
}

pub(crate) async fn end_of_blocking_call(key: RequestKey) -> Held {
    RUNNING
        .get_or_init(Locks::default)
        .take(key.to_string())
        .await
}
