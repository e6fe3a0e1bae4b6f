//! What an error says about the call that it ended.

#[cfg(feature = "aws")]
mod aws;
mod connect;
#[cfg(feature = "http")]
mod http;
mod io;
#[cfg(feature = "kube")]
mod kube;
mod meaning;
#[cfg(feature = "reqwest")]
mod reqwest;
#[cfg(any(feature = "aws", feature = "kube"))]
mod send_once;
#[cfg(feature = "tonic")]
mod tonic;
#[cfg(feature = "_hyper")]
mod transport;

use std::time::Duration;

pub(crate) use self::meaning::Meaning;
#[cfg(feature = "reqwest")]
pub use self::reqwest::{check_response, check_response_body};
#[cfg(any(feature = "aws", feature = "kube"))]
pub use self::send_once::{ClientError, SendOnce};

/// What an error says about the call that it ended.
///
/// When unsure whether a request reached the server, choose [`Ambiguous`](Self::Ambiguous):
/// a create that is wrongly called transient can make a duplicate.
///
/// ```
/// use crudline::{Class, Classify};
///
/// let reset = std::io::Error::from(std::io::ErrorKind::ConnectionReset);
/// assert_eq!(reset.class(), Class::Ambiguous);
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Class {
    /// It had no effect and may work later: connection refused, 429, "busy". Always retried.
    Transient,
    /// It may have taken effect: a reset after sending, 408, 5xx, an unreadable reply. Retried,
    /// but a create only where that cannot make a duplicate.
    Ambiguous,
    /// The API's own 404 or 410. From `read` it means [`Status::Gone`](crate::Status::Gone); from
    /// `delete` and `operation` it sends the runtime to `read`; elsewhere it is a failure.
    NotFound,
    /// A 404 or missing file that may be about something else: a gateway, a wrong path, or a part
    /// of the object. Like [`NotFound`](Self::NotFound), except that `read` fails and keeps the record.
    UnprovenNotFound,
    /// Something is in the way: 409. Retried, but a first create fails with an import hint.
    Conflict,
    /// It had no effect, as the credentials were not accepted: 401. Retrying with the same ones is
    /// of no use.
    Unauthenticated,
    /// It had no effect and would be refused again: other 4xx. Never retried.
    Fatal,
    /// Nothing is known. Never retried; a create is looked for with `find`.
    Unclassified,
}

impl Class {
    /// Whether a call that is safe to repeat is repeated after such an error.
    pub(crate) fn is_retried(self) -> bool {
        matches!(self, Self::Transient | Self::Ambiguous | Self::Conflict)
    }

    pub(crate) fn is_not_found(self) -> bool {
        matches!(self, Self::NotFound | Self::UnprovenNotFound)
    }
}

/// Lets handlers return an error type of your own, or use `?` on it.
///
/// ```
/// use crudline::{Class, Classify};
/// use std::time::Duration;
///
/// #[derive(Debug, thiserror::Error)]
/// enum ApiError {
///     #[error("the cluster is busy")]
///     Busy { retry_after: Option<Duration> },
///     #[error("the token {0} is not valid yet")]
///     NewToken(String),
///     #[error(transparent)]
///     Io(#[from] std::io::Error),
/// }
///
/// impl Classify for ApiError {
///     fn class(&self) -> Class {
///         match self {
///             Self::Busy { .. } => Class::Transient,
///             Self::NewToken(_) => Class::Fatal,
///             Self::Io(error) => error.class(),
///         }
///     }
///
///     // The rest is optional.
///     fn retry_after(&self) -> Option<Duration> {
///         if let Self::Busy { retry_after } = self { *retry_after } else { None }
///     }
///
///     fn retry_window(&self) -> Option<Duration> {
///         matches!(self, Self::NewToken(_)).then_some(Duration::from_secs(60))
///     }
///
///     fn redacted(self) -> Self {
///         if let Self::NewToken(_) = self { Self::NewToken("***".into()) } else { self }
///     }
/// }
///
/// let error = crudline::Error::from(ApiError::NewToken("hunter2".into()));
/// assert_eq!(error.class(), Class::Fatal);
/// assert_eq!(error.to_string(), "the token *** is not valid yet");
/// ```
#[diagnostic::on_unimplemented(
    message = "crudline cannot tell whether `{Self}` is safe to retry",
    // After a `?`, the compiler shows only the label.
    label = "give it a class: `.map_err(Error::ambiguous)` if the call may have taken effect, or `.map_err(Error::fatal)` if nothing was sent",
    note = "for an error type of your own, implement `crudline::Classify`"
)]
#[cfg_attr(
    any(feature = "aws", feature = "kube"),
    diagnostic::on_unimplemented(
        note = "the AWS SDK and kube resend by default, so make their calls through `crudline::SendOnce`"
    )
)]
pub trait Classify: std::error::Error + Send + Sync + 'static {
    /// What this error says about the call.
    fn class(&self) -> Class;

    /// The wait that the server asked for. See [`Error::retry_after`](crate::Error::retry_after).
    fn retry_after(&self) -> Option<Duration> {
        None
    }

    /// A retry window of this error's own. See [`Error::retry_for`](crate::Error::retry_for).
    fn retry_window(&self) -> Option<Duration> {
        None
    }

    /// Whether a rate limit refused the call. See [`Error::throttled`](crate::Error::throttled).
    fn is_throttled(&self) -> bool {
        false
    }

    /// Whether a wrong URL, proxy or struct would cause this error too. See
    /// [`Error::maybe_misconfigured`](crate::Error::maybe_misconfigured).
    fn may_be_misconfigured(&self) -> bool {
        false
    }

    /// Removes what must not reach logs, on the way into an [`Error`](crate::Error).
    #[must_use]
    fn redacted(self) -> Self
    where
        Self: Sized,
    {
        self
    }
}

impl Classify for std::convert::Infallible {
    fn class(&self) -> Class {
        match *self {}
    }
}
