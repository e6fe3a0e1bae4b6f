use std::io::{Error, ErrorKind};

use super::{Class, Classify};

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
