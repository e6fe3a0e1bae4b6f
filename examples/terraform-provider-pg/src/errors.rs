//! What PostgreSQL's errors say about a call. The codes are in appendix A of its manual.

use std::error::Error as _;
use std::io;
use std::time::Duration;

use crudline::{Class, Error};
use tokio_postgres::error::{DbError, Severity, SqlState};

/// How long a database's other sessions get to leave. They may just as well stay for days.
const SESSIONS_LEAVE_WITHIN: Duration = Duration::from_secs(10);

/// No statement has been sent, so nothing is in doubt.
pub fn from_connect(error: tokio_postgres::Error) -> Error {
    let io = error.source().and_then(|cause| cause.downcast_ref());
    match (error.code(), io.map(io::Error::kind)) {
        (Some(code), _) => Error::new(class_of_rejection(code), error),
        // A host or a password exchange that makes no sense.
        (None, Some(io::ErrorKind::InvalidInput)) => Error::fatal(error),
        (None, Some(_)) => Error::from_connect(error),
        (None, None) if error.is_closed() => Error::transient(error),
        // The client's own objection, such as a missing password.
        (None, None) => Error::fatal(error),
    }
}

fn class_of_rejection(code: &SqlState) -> Class {
    match code.code().get(..2) {
        Some("28") => Class::Unauthenticated,
        // A broken connection, no free connection, or a server that is starting or stopping.
        Some("08" | "53" | "57") => Class::Transient,
        _ => Class::Fatal,
    }
}

/// A statement may have been sent. Only the server's refusal shows that it was rolled back.
pub fn from_request(error: tokio_postgres::Error) -> Error {
    match error.as_db_error() {
        None => Error::ambiguous(error),
        Some(refusal) if refusal.code() == &SqlState::OBJECT_IN_USE => {
            Error::transient(refusal.clone()).retry_for(SESSIONS_LEAVE_WITHIN)
        }
        Some(refusal) => Error::new(class_of_refusal(refusal), refusal.clone()),
    }
}

fn class_of_refusal(refusal: &DbError) -> Class {
    // The session has ended, as in a shutdown, and perhaps just after the commit.
    if refusal.parsed_severity() != Some(Severity::Error) {
        return Class::Ambiguous;
    }
    match *refusal.code() {
        SqlState::DUPLICATE_OBJECT | SqlState::DUPLICATE_DATABASE | SqlState::DUPLICATE_TABLE => {
            Class::Conflict
        }
        // The loser of a race for a name. In any other schema, it is the user's rows that clash.
        SqlState::UNIQUE_VIOLATION if refusal.schema() == Some("pg_catalog") => Class::Conflict,
        SqlState::UNDEFINED_OBJECT
        | SqlState::INVALID_CATALOG_NAME
        | SqlState::INVALID_SCHEMA_NAME => Class::NotFound,
        SqlState::T_R_SERIALIZATION_FAILURE
        | SqlState::T_R_DEADLOCK_DETECTED
        | SqlState::LOCK_NOT_AVAILABLE => Class::Transient,
        // Another client changed the same row of the catalog. This has no code of its own.
        SqlState::INTERNAL_ERROR if refusal.message().starts_with("tuple concurrently") => {
            Class::Transient
        }
        SqlState::T_R_STATEMENT_COMPLETION_UNKNOWN => Class::Ambiguous,
        ref code if code.code().starts_with("08") => Class::Ambiguous,
        _ => Class::Fatal,
    }
}
