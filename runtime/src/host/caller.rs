//! A call that is bounded and retried like a read, but is about no object.

use std::pin::pin;
use std::sync::Arc;

use crate::calls::{self, Calls, Limit, NoRenewal};
use crate::failure::{Cause, Facts};
use crate::options::Options;
use crate::traffic::Lane;
use crate::{
    CancellationToken, Cx, Error, Event, EventKind, Failure, Handler, Op, Phase, RequestKey,
    Settings, Traffic,
};

/// A question to an API that is safe to repeat, such as a data source's. [`Caller`] has an example.
pub trait Query: Sync {
    /// What the API replies.
    type Answer: Send + Sync;

    /// Makes one attempt.
    fn ask(
        &self,
        cx: &Cx<Self::Answer>,
    ) -> impl Future<Output = Result<Self::Answer, Error>> + Send;

    /// Renews the credentials after an [unauthenticated](crate::Class::Unauthenticated) error, or
    /// fails with [`no_renewal`].
    fn reauthenticate(&self) -> impl Future<Output = Result<(), Error>> + Send;
}

/// The error of a [`Query::reauthenticate`] that has nothing to try. The rejection is then final.
pub fn no_renewal() -> Error {
    Error::fatal(NoRenewal)
}

/// Asks a [`Query`] under the read timeout, with a runner's retries, cut-offs and events.
///
/// ```
/// use crudline::host::{Caller, Query, no_renewal};
/// use crudline::{Cx, Error, Settings};
///
/// struct Regions;
///
/// impl Query for Regions {
///     type Answer = Vec<&'static str>;
///
///     async fn ask(&self, cx: &Cx<Self::Answer>) -> Result<Self::Answer, Error> {
///         if cx.attempt() == 1 { Err(Error::transient("503")) } else { Ok(vec!["eu"]) }
///     }
///
///     async fn reauthenticate(&self) -> Result<(), Error> {
///         Err(no_renewal())
///     }
/// }
///
/// # #[tokio::main(flavor = "current_thread", start_paused = true)] async fn main() {
/// let caller = Caller::new("regions", Settings::new());
/// assert_eq!(caller.call("", &Regions).await.unwrap(), ["eu"]);
/// # }
/// ```
#[derive(Clone)]
#[must_use]
pub struct Caller(Options);

impl Caller {
    /// Failures and events give this name.
    pub fn new(name: &'static str, settings: Settings) -> Self {
        Self(Options::new(name, settings))
    }

    /// See [`Runner::with_traffic`](crate::Runner::with_traffic).
    pub fn with_traffic(mut self, traffic: Traffic) -> Self {
        self.0.traffic = traffic;
        self
    }

    /// See [`Runner::with_cancellation`](crate::Runner::with_cancellation).
    pub fn with_cancellation(mut self, token: CancellationToken) -> Self {
        self.0.cancellation = Some(token);
        self
    }

    /// See [`Runner::with_observer`](crate::Runner::with_observer).
    pub fn with_observer(mut self, observer: impl Fn(&Event<'_>) + Send + Sync + 'static) -> Self {
        self.0.observer = Some(Arc::new(observer));
        self
    }

    /// Asks until there is an answer. Failures and events quote `subject` where they would an ID,
    /// unless it is empty.
    ///
    /// # Errors
    ///
    /// At an error that is not retried, a not-found among them, and at the timeout or a cancel.
    pub async fn call<Q: Query>(&self, subject: &str, query: &Q) -> Result<Q::Answer, Failure> {
        let (key, subject) = (
            RequestKey::random(),
            Some(&subject).filter(|it| !it.is_empty()),
        );
        let span = calls::span(&self.0, Op::Read, key, subject);
        let _presence = self.0.traffic.enter();
        let mut calls = Calls::new(&self.0, &span, Op::Read, key, subject);
        calls.phase = Phase::Reading;
        calls.budget.start(crate::duration::Nanos::ZERO);
        match retry(&mut calls, query).await {
            Ok(answer) => {
                calls.emit(EventKind::Succeeded);
                Ok(answer)
            }
            Err(cause) => {
                let (id, of_calls) = (subject.map(ToString::to_string), calls.facts(cause));
                Err(calls.fail(Facts { id, ..of_calls }))
            }
        }
    }
}

impl std::fmt::Debug for Caller {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Caller").field(&self.0.name).finish()
    }
}

async fn retry<Q: Query>(calls: &mut Calls<'_>, query: &Q) -> Result<Q::Answer, Cause> {
    let (mut due, limit) = (calls.now(), Limit::Deadline);
    loop {
        calls.pause(due, limit).await?;
        if calls.needs_renewal() {
            due = calls
                .renew(limit, async { query.reauthenticate().await })
                .await?;
            continue;
        }
        let turn = calls.turn(Lane::Read, limit).await?;
        let attempt = calls.begin(Handler::Read, limit);
        let cx = calls.cx(&attempt);
        let answer = {
            let asking = pin!(Some(async { Ok(query.ask(&cx).await?) }));
            calls.finish(&attempt, Some(turn), asking).await
        };
        calls.hear(cx.into_remarks());
        match answer {
            Ok(answer) => return Ok(answer),
            Err(attempt_error) => due = calls.retry_due(attempt_error)?,
        }
    }
}
