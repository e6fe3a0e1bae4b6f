//! Calls that only read something else, so that their errors say nothing about the object.

use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::Cx;
use crate::Error;

/// Tracks a handler's lookups. They come before a `create`'s write, so a `create` that is cut off
/// during one has sent nothing.
#[derive(Default)]
pub(crate) struct Lookups(Mutex<State>);

#[derive(Default)]
struct State {
    under_way: u32,
    is_abandoned: bool,
    interceptor: Option<Arc<dyn Fn() -> Verdict + Send + Sync>>,
}

/// Whether a lookup may make its call.
type Verdict = Pin<Box<dyn Future<Output = Result<(), Error>> + Send>>;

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
        let verdict = match self.lookups().intercept() {
            Some(verdict) => verdict.await,
            None => Ok(()),
        };
        let outcome = match verdict {
            Ok(()) => call.await.map_err(Into::into),
            Err(error) => Err(error),
        };
        drop(under_way);
        if self.lookups().is_abandoned() {
            // The runner has given this call up as unsent. A handler on another thread may not have
            // been dropped yet, and must not go on to send its write.
            std::future::pending::<()>().await;
        }
        outcome.map_err(Error::of_lookup)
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

/// Has each [lookup](Cx::lookup) through this context or its forks await `interceptor` before its
/// call, so that a test can inject a fault there. An error takes the place of the call.
///
/// ```
/// use crudline::{Cx, Error, Op, host};
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() {
/// let cx = Cx::<()>::for_test(Op::Read, std::time::Duration::from_secs(60));
/// host::intercept_lookups(&cx, || async { Err(Error::throttled("too many calls")) });
/// let error = cx.lookup(async { Ok::<_, Error>("a certificate") }).await.unwrap_err();
/// assert!(error.is_lookup() && error.is_throttled());
/// # }
/// ```
pub fn intercept_lookups<State, F>(
    cx: &Cx<State>,
    interceptor: impl Fn() -> F + Send + Sync + 'static,
) where
    F: Future<Output = Result<(), Error>> + Send + 'static,
{
    cx.lookups().state().interceptor = Some(Arc::new(move || Box::pin(interceptor())));
}

impl Lookups {
    fn intercept(&self) -> Option<Verdict> {
        let interceptor = self.state().interceptor.clone()?;
        Some(interceptor())
    }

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
