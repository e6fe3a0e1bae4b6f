//! One read of a data source, as the question that a [`Caller`](host::Caller) asks and retries.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, OnceLock};

use crudline::host::{self, Query};
use crudline::{Class, Cx, Error, FailureKind, Status};

use super::source::Source;
use super::{Found, Reader};
use crate::diagnostic::Diagnostic;
use crate::latest_state::LatestState;
use crate::schema::Attribute;
use crate::timeouts::Limits;
use crate::value::Value;
use crate::{BoxFuture, explain, isolate};

/// Stands for a handler's `None` or `Gone`, which has no message to show.
#[derive(Debug, thiserror::Error)]
#[error("nothing was found")]
struct NoMatch;

struct Search<S: Source> {
    source: Arc<S>,
    arguments: Arc<S::Arguments>,
    latest_state: Arc<LatestState>,
    absences: AtomicU32,
    /// Why the API calls the object that was found failed.
    failure: OnceLock<String>,
}

impl<S: Source> Reader for S {
    fn read<'a>(
        self: Arc<Self>,
        name: &'static str,
        config: &'a Value,
        limits: &'a Limits,
    ) -> BoxFuture<'a, Result<Found, Diagnostic>> {
        Box::pin(async move {
            let search = Search {
                source: self,
                arguments: Arc::new(S::arguments(config)?),
                latest_state: LatestState::new(&Arc::new(S::state_type())),
                absences: AtomicU32::new(0),
                failure: OnceLock::new(),
            };
            let (caller, subject) = (
                limits.caller(name, S::SETTINGS),
                S::subject(&search.arguments),
            );
            let failure = match caller.call(&subject, &search).await {
                Ok(state) => {
                    let (output, failure) =
                        (search.source.output(state), search.failure.into_inner());
                    return Ok(Found::Object { output, failure });
                }
                Err(failure) => failure,
            };
            match (failure.kind(), failure.last_error()) {
                (FailureKind::Refused, Some(error)) if error.class() == Class::NotFound => {
                    let has_message = error.downcast_ref::<NoMatch>().is_none();
                    let reason = has_message.then(|| host::with_sources(error));
                    Ok(Found::Nothing { reason })
                }
                _ => Err(explain::failure(
                    name,
                    &failure,
                    limits,
                    explain::Kept::Nothing,
                )),
            }
        })
    }
}

impl<S: Source> Query for Search<S> {
    type Answer = S::State;

    async fn ask(&self, cx: &Cx<S::State>) -> Result<S::State, Error> {
        let (source, arguments) = (self.source.clone(), self.arguments.clone());
        let _until_the_call_ends = self.latest_state.follow(cx);
        let read = isolate::with_cx(
            cx,
            |cx| async move { source.attempt(&arguments, &cx).await },
        );
        let (state, failure) = match read.await {
            Ok(Status::Ready(state) | Status::Pending(state)) => (state, None),
            Ok(Status::Failed(state, reason)) => (state, Some(reason)),
            Ok(Status::Gone) => return Err(self.absent(Error::not_found(NoMatch))),
            Err(error) if error.class() == Class::NotFound => return Err(self.absent(error)),
            Err(error) => return Err(error),
        };
        self.latest_state.mask(&state.to_value());
        if let Some(reason) = failure {
            self.failure.get_or_init(|| reason);
        }
        Ok(state)
    }

    async fn reauthenticate(&self) -> Result<(), Error> {
        let source = self.source.clone();
        isolate::as_own_task(async move { source.reauthenticate().await }).await
    }
}

impl<S: Source> Search<S> {
    /// As for a resource, absence takes at least two reads, since one stray 404 would fail a plan.
    fn absent(&self, not_found: Error) -> Error {
        let absences = self.absences.fetch_add(1, Ordering::Relaxed) + 1;
        match absences < S::SETTINGS.confirm().max(2) {
            true => Error::transient("nothing was found, which another read must confirm"),
            false => not_found,
        }
    }
}
