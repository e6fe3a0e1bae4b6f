//! Rejected credentials are renewed. If the same handler is rejected again straight afterwards,
//! that is final.

use std::pin::pin;

use super::{Attempt, AttemptError, Calls, Limit};
use crate::duration::Nanos;
use crate::failure::{CallError, Cause};
use crate::traffic::{Rejection, RenewedBy};
use crate::{Class, Error, Handler};

#[derive(Clone, Copy)]
pub(super) enum Credentials {
    /// The resource has no `reauthenticate`.
    Fixed,
    Trusted,
    /// This handler's call was rejected, so a renewal comes before any other call.
    Rejected(Handler, Rejection),
    /// That renewal has run, and the handler has yet to be called again.
    Renewed(Handler, RenewedBy),
}

/// The error of a `reauthenticate` that has nothing to try.
#[derive(Debug, thiserror::Error)]
#[error("there is no way to renew the credentials")]
pub(crate) struct NoRenewal;

impl Calls<'_> {
    /// Makes every rejection final.
    pub(crate) fn forgo_renewals(&mut self) {
        self.credentials = Credentials::Fixed;
    }

    pub(crate) fn needs_renewal(&self) -> bool {
        matches!(self.credentials, Credentials::Rejected(..))
    }

    /// Returns the class that the rejection amounts to.
    pub(super) fn note_rejected_credentials(&mut self, attempt: &Attempt) -> Class {
        let needs_own_renewal = match self.credentials {
            Credentials::Fixed => return Class::Fatal,
            _ if attempt.handler == Handler::Reauthenticate => return Class::Fatal,
            Credentials::Renewed(handler, by) if handler == attempt.handler => match by {
                RenewedBy::SameRunner => return Class::Fatal,
                RenewedBy::AnotherRunner => true,
            },
            _ => false,
        };
        let rejection = Rejection {
            began_after: attempt.renewals,
            needs_own_renewal,
        };
        self.credentials = Credentials::Rejected(attempt.handler, rejection);
        Class::Transient
    }

    pub(super) fn note_accepted_credentials(&mut self, by: Handler) {
        if matches!(self.credentials, Credentials::Renewed(handler, _) if handler == by) {
            self.credentials = Credentials::Trusted;
        }
    }

    /// Makes one attempt at a renewal that is [needed](Self::needs_renewal), and returns when the
    /// next call is due.
    pub(crate) async fn renew(
        &mut self,
        limit: Limit,
        reauthenticate: impl Future<Output = Result<(), Error>>,
    ) -> Result<Nanos, Cause> {
        let Credentials::Rejected(handler, rejection) = self.credentials else {
            return Ok(self.now());
        };
        let (attempt, options) = (self.begin(Handler::Reauthenticate, limit), self.options);
        let renewal =
            options
                .traffic
                .renew(options.name, options.family, rejection, reauthenticate);
        let renewal = pin!(Some(async { Ok(renewal.await?) }));
        let by = match self.finish(&attempt, None, renewal).await {
            Ok(by) => by,
            Err(AttemptError::Error(_, call))
                if call.error.downcast_ref::<NoRenewal>().is_some() =>
            {
                let rejected: Option<CallError> = self.budget.last_error.take();
                return Err(Cause::Error(rejected.unwrap_or(call)));
            }
            Err(attempt_error) => match self.retry_due(attempt_error) {
                Ok(due) => return Ok(due),
                // The rejected call is made once more, so that its own error ends the operation.
                Err(cause) => {
                    self.set_aside(cause);
                    RenewedBy::SameRunner
                }
            },
        };
        self.credentials = Credentials::Renewed(handler, by);
        Ok(self.now())
    }
}
