//! Failures to connect, which prove that nothing was sent.
//!
//! hyper-util keeps its error types private, and rustls is no dependency of ours, so their errors
//! are recognised by their text. Other wording leaves an error plainly transient, or fatal for TLS.

use std::error::Error as StdError;
use std::io;

use super::{Class, Meaning};
use crate::{BoxError, Error};

/// A name that doesn't resolve, or a proxy that won't open a tunnel.
const NO_ROUTE: [&str; 5] = [
    // hyper-util
    "dns error",
    "tunnel error: proxy authorization required",
    "tunnel error: unsuccessful",
    // std, on Unix and on Windows
    "failed to lookup address information",
    "(os error 11001)",
];

/// TLS alerts that report the peer's own trouble, and no objection to us (RFC 8446, section 6).
const PASSING_ALERTS: [&str; 2] = ["alert: InternalError", "alert: UserCanceled"];

impl Error {
    /// For a client's failure to connect, when nothing was sent. That is transient, unless either
    /// side of a TLS handshake rejected the other, which is fatal. An unknown host or a proxy's
    /// refusal is also [maybe misconfigured](Self::maybe_misconfigured).
    ///
    /// ```
    /// use crudline::{Class, Error};
    ///
    /// assert_eq!(Error::from_connect("no route to host").class(), Class::Transient);
    /// ```
    pub fn from_connect(cause: impl Into<BoxError>) -> Self {
        let cause = cause.into();
        Self::with_meaning(meaning_of_connect_failure(&*cause), cause)
    }
}

pub(super) fn meaning_of_connect_failure(error: &(dyn StdError + 'static)) -> Meaning {
    if causes(error).any(is_rejected_handshake) {
        Class::Fatal.into()
    } else if causes(error).any(|cause| mentions(cause, &NO_ROUTE)) {
        Meaning::NO_ROUTE
    } else {
        Class::Transient.into()
    }
}

/// rustls reports an alert, a bad certificate or a peer that doesn't speak TLS as invalid data.
fn is_rejected_handshake(error: &(dyn StdError + 'static)) -> bool {
    let kind = error.downcast_ref().map(io::Error::kind);
    kind == Some(io::ErrorKind::InvalidData) && !mentions(error, &PASSING_ALERTS)
}

fn mentions(error: &dyn StdError, phrases: &[&str]) -> bool {
    let text = error.to_string();
    phrases.iter().any(|phrase| text.contains(phrase))
}

/// The error and all below it, with those that `io::Error` wraps and its `source` skips.
pub(super) fn causes<'a>(
    error: &'a (dyn StdError + 'static),
) -> impl Iterator<Item = &'a (dyn StdError + 'static)> {
    std::iter::successors(Some(error), |&error| {
        match error.downcast_ref::<io::Error>() {
            Some(io) => io.get_ref().map(|wrapped| wrapped as _),
            None => error.source(),
        }
    })
}
