//! The error that a handler returns.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use crate::classify::{Class, Classify, Meaning};

/// Any error. Strings convert into it too.
///
/// ```
/// let error: crudline::BoxError = "the disk is full".into();
/// ```
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// A handler's error, with the [`Class`] that tells the runtime what it may do next.
///
/// `?` makes one from any error that implements [`Classify`]. Clones share their cause.
///
/// ```
/// use crudline::{Class, Error};
/// use std::time::Duration;
///
/// let throttled = Error::throttled("slow down").retry_after(Duration::from_secs(30));
/// assert_eq!(throttled.class(), Class::Transient);
///
/// let refused = Error::from(std::io::Error::from(std::io::ErrorKind::ConnectionRefused));
/// assert_eq!(refused.class(), Class::Transient);
///
/// fn classify(code: &str, message: String) -> Error {
///     match code {
///         "Busy" => Error::transient(message),
///         "TokenExpired" => Error::unauthenticated(message),
///         "NoSuchImage" => Error::transient(message).maybe_misconfigured(),
///         "Internal" => Error::ambiguous(message),
///         "NoSuchCluster" => Error::not_found(message),
///         "NoSuchRoute" => Error::new(Class::UnprovenNotFound, message),
///         "NameTaken" => Error::conflict(message),
///         "BadSize" => Error::fatal(message),
///         _ => Error::unclassified(message),
///     }
/// }
/// ```
#[derive(Clone, thiserror::Error)]
#[error(transparent)]
pub struct Error(Box<Classified>);

#[derive(Debug, Clone)]
struct Classified {
    meaning: Meaning,
    cause: SharedError,
    is_lookup: bool,
}

pub(crate) type SharedError = Arc<dyn std::error::Error + Send + Sync>;

impl Error {
    /// An error of the given class.
    pub fn new(class: Class, cause: impl Into<BoxError>) -> Self {
        Self::with_meaning(class.into(), cause)
    }

    pub(crate) fn with_meaning(meaning: Meaning, cause: impl Into<BoxError>) -> Self {
        let cause = Arc::from(cause.into());
        Self(Box::new(Classified {
            meaning,
            cause,
            is_lookup: false,
        }))
    }

    #[cfg(feature = "http")]
    pub(crate) fn into_parts(self) -> (Meaning, SharedError) {
        (self.0.meaning, self.0.cause)
    }

    /// The call had no effect and may work later. See [`Class::Transient`].
    pub fn transient(cause: impl Into<BoxError>) -> Self {
        Self::new(Class::Transient, cause)
    }

    /// A rate limit refused the call. It is [transient](Class::Transient), and also says that the
    /// client's other calls should slow down.
    pub fn throttled(cause: impl Into<BoxError>) -> Self {
        Self::with_meaning(Meaning::THROTTLED, cause)
    }

    /// The call may have taken effect. See [`Class::Ambiguous`].
    pub fn ambiguous(cause: impl Into<BoxError>) -> Self {
        Self::new(Class::Ambiguous, cause)
    }

    /// The API itself says that the object is not there. See [`Class::NotFound`].
    pub fn not_found(cause: impl Into<BoxError>) -> Self {
        Self::new(Class::NotFound, cause)
    }

    /// Something else is in the way. See [`Class::Conflict`].
    pub fn conflict(cause: impl Into<BoxError>) -> Self {
        Self::new(Class::Conflict, cause)
    }

    /// The credentials were not accepted. See [`Class::Unauthenticated`].
    pub fn unauthenticated(cause: impl Into<BoxError>) -> Self {
        Self::new(Class::Unauthenticated, cause)
    }

    /// The call had no effect and would be refused again. See [`Class::Fatal`].
    pub fn fatal(cause: impl Into<BoxError>) -> Self {
        Self::new(Class::Fatal, cause)
    }

    /// Nothing is known about the call. See [`Class::Unclassified`].
    pub fn unclassified(cause: impl Into<BoxError>) -> Self {
        Self::new(Class::Unclassified, cause)
    }

    /// Sets the wait before the next call, as `Retry-After` does. The class stays as it is. If the
    /// wait would pass the deadline, the operation fails at once.
    #[must_use]
    pub fn retry_after(mut self, wait: Duration) -> Self {
        self.0.meaning.retry_after = Some(wait);
        self
    }

    /// Gives the error a retry window of its own. Whatever its class, it is retried for that long
    /// from its first occurrence, and not afterwards. The deadline still holds, and a create that
    /// may have taken effect is still not resent blindly.
    ///
    /// ```
    /// # use std::time::Duration;
    /// // A new grant takes a while to propagate.
    /// let error = crudline::Error::fatal("403 Forbidden").retry_for(Duration::from_secs(120));
    /// ```
    #[must_use]
    pub fn retry_for(mut self, window: Duration) -> Self {
        self.0.meaning.retry_window = Some(window);
        self
    }

    /// Marks an error that a wrong URL, proxy or struct would cause as readily as a passing fault:
    /// an unknown host, say. Until a call of the operation has worked, it is retried for at most a
    /// minute. The class stays as it is.
    #[must_use]
    pub fn maybe_misconfigured(mut self) -> Self {
        self.0.meaning.may_be_misconfigured = true;
        self
    }

    /// What the error says about the call.
    pub fn class(&self) -> Class {
        self.0.meaning.class
    }

    /// Whether a rate limit refused the call. See [`throttled`](Self::throttled).
    pub fn is_throttled(&self) -> bool {
        self.0.meaning.throttled
    }

    /// The first `E` among the error that this one was made from and its sources.
    ///
    /// ```
    /// use std::num::ParseIntError;
    ///
    /// let error = crudline::Error::ambiguous("three".parse::<u32>().unwrap_err());
    /// assert!(error.downcast_ref::<ParseIntError>().is_some());
    /// ```
    pub fn downcast_ref<E: std::error::Error + 'static>(&self) -> Option<&E> {
        let cause: &(dyn std::error::Error + 'static) = &*self.0.cause;
        std::iter::successors(Some(cause), |error| error.source())
            .find_map(|error| error.downcast_ref())
    }

    /// Whether it comes from a [lookup](crate::Cx::lookup), and so says nothing about the object.
    pub fn is_lookup(&self) -> bool {
        self.0.is_lookup
    }

    pub(crate) fn of_lookup(mut self) -> Self {
        self.0.is_lookup = true;
        self
    }

    /// A wait of zero counts as none, so that it cannot defeat the back-off.
    pub(crate) fn requested_wait(&self) -> Option<Duration> {
        self.0.meaning.retry_after.filter(|wait| !wait.is_zero())
    }

    pub(crate) fn retry_window(&self) -> Option<Duration> {
        self.0.meaning.retry_window
    }

    pub(crate) fn may_be_misconfigured(&self) -> bool {
        self.0.meaning.may_be_misconfigured
    }
}

impl<E: Classify> From<E> for Error {
    fn from(cause: E) -> Self {
        Self::with_meaning(Meaning::of(&cause), cause.redacted())
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // A cause's own `Debug` often holds the whole request or reply.
        write!(f, "{:?}({:?})", self.class(), WithSources(self).to_string())
    }
}

impl fmt::Display for Classified {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.cause.fmt(f)
    }
}

impl std::error::Error for Classified {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.cause.source()
    }
}

/// Shows an error with its sources, since HTTP clients keep the real cause several levels down.
pub(crate) struct WithSources<'a>(pub(crate) &'a dyn std::error::Error);

impl fmt::Display for WithSources<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = self.0.to_string();
        for source in std::iter::successors(self.0.source(), |error| error.source()) {
            let source = source.to_string();
            // Many errors already quote their source.
            if !text.contains(&source) {
                text = format!("{text}: {source}");
            }
        }
        f.write_str(&text)
    }
}
