use std::io::{Error, ErrorKind};

use super::{Class, Classify};
use crate::BoxError;

/// Only errors of `connect` and `bind`, and a busy resource, prove that nothing was sent. An
/// unreachable host does not: an established connection reports that too.
impl Classify for Error {
    fn class(&self) -> Class {
        match self.kind() {
            ErrorKind::ConnectionRefused
            | ErrorKind::AddrInUse
            | ErrorKind::AddrNotAvailable
            | ErrorKind::ResourceBusy
            | ErrorKind::ExecutableFileBusy => Class::Transient,
            ErrorKind::ConnectionReset
            | ErrorKind::ConnectionAborted
            | ErrorKind::NotConnected
            | ErrorKind::HostUnreachable
            | ErrorKind::NetworkUnreachable
            | ErrorKind::NetworkDown
            | ErrorKind::BrokenPipe
            | ErrorKind::TimedOut
            | ErrorKind::WouldBlock
            | ErrorKind::Interrupted
            | ErrorKind::UnexpectedEof
            | ErrorKind::WriteZero
            | ErrorKind::InvalidData => Class::Ambiguous,
            // What is missing may be a socket, a program or a credentials file.
            ErrorKind::NotFound => Class::UnprovenNotFound,
            ErrorKind::AlreadyExists | ErrorKind::DirectoryNotEmpty => Class::Conflict,
            ErrorKind::PermissionDenied
            | ErrorKind::InvalidInput
            | ErrorKind::InvalidFilename
            | ErrorKind::NotADirectory
            | ErrorKind::IsADirectory
            | ErrorKind::ReadOnlyFilesystem
            | ErrorKind::Unsupported => Class::Fatal,
            _ => Class::Unclassified,
        }
    }
}

impl crate::Error {
    /// For a client's failure to connect, when nothing was sent. That is transient, unless TLS
    /// rejected the server, which is fatal.
    ///
    /// ```
    /// use crudline::{Class, Error};
    ///
    /// assert_eq!(Error::from_connect("no such host").class(), Class::Transient);
    /// ```
    pub fn from_connect(cause: impl Into<BoxError>) -> Self {
        let cause = cause.into();
        Self::new(class_of_connect_failure(&*cause), cause)
    }
}

pub(super) fn class_of_connect_failure(error: &(dyn std::error::Error + 'static)) -> Class {
    match is_rejected_handshake(error) {
        true => Class::Fatal,
        false => Class::Transient,
    }
}

/// rustls reports a bad certificate, or a peer that doesn't speak TLS, as invalid data.
fn is_rejected_handshake(error: &(dyn std::error::Error + 'static)) -> bool {
    match error.downcast_ref::<Error>() {
        Some(io) if io.kind() == ErrorKind::InvalidData => true,
        // `io::Error::source` would skip the error that it wraps.
        Some(io) => io
            .get_ref()
            .is_some_and(|inner| is_rejected_handshake(inner)),
        None => error.source().is_some_and(is_rejected_handshake),
    }
}
