use std::error::Error as _;
use std::time::Duration;

use http::StatusCode;
use tonic::{Code, ConnectError, Status};

use super::connect::meaning_of_connect_failure;
use super::http::meaning_of_gateway_reply;
use super::meaning::classify_by;
use super::transport::{find, meaning_of_no_reply};
use super::{Class, Classify, Meaning};

/// A status from the server is classified by its code:
///
/// | Code | Class |
/// | --- | --- |
/// | `ResourceExhausted` | transient, and throttled |
/// | `Aborted` | transient |
/// | `Unimplemented` | transient, and maybe misconfigured: a gateway with no route says so too |
/// | `NotFound` | not found |
/// | `AlreadyExists` | conflict |
/// | `Unauthenticated` | unauthenticated |
/// | `FailedPrecondition` | fatal, after retries for 30 seconds |
/// | `InvalidArgument`, `PermissionDenied`, `OutOfRange` | fatal |
/// | `Unavailable`, `DeadlineExceeded`, `Cancelled`, `Internal`, `Unknown`, `DataLoss` | ambiguous |
///
/// tonic also gives these codes to a broken connection and to a gateway's reply. Those are
/// classified by what happened. `grpc-retry-pushback-ms` is honoured.
impl Classify for Status {
    classify_by!(meaning);
}

fn meaning(status: &Status) -> Meaning {
    // Only a status that the client made of its own error has a source.
    if let Some(source) = status.source() {
        return match find::<ConnectError>(source) {
            Some(failure) => meaning_of_connect_failure(failure),
            None => meaning_of_no_reply(source),
        };
    }
    if let Some(code) = http_status(status) {
        return meaning_of_gateway_reply(code, status.metadata().as_ref());
    }
    let pushback = metadata(status, "grpc-retry-pushback-ms").and_then(|text| text.parse().ok());
    meaning_of_code(status).or_retry_after(pushback.map(Duration::from_millis))
}

fn meaning_of_code(status: &Status) -> Meaning {
    match status.code() {
        // It may have been the reply that was too large, after the work was done.
        Code::ResourceExhausted | Code::OutOfRange if is_about_size(status.message()) => {
            Class::Unclassified.into()
        }
        Code::ResourceExhausted => Meaning::THROTTLED,
        Code::Aborted => Class::Transient.into(),
        Code::Unimplemented => Meaning::NO_ROUTE,
        Code::NotFound => Class::NotFound.into(),
        Code::AlreadyExists => Class::Conflict.into(),
        Code::Unauthenticated => Class::Unauthenticated.into(),
        Code::FailedPrecondition => Meaning::WRONG_STATE,
        Code::InvalidArgument | Code::PermissionDenied | Code::OutOfRange => Class::Fatal.into(),
        Code::Internal if status.message().starts_with("failed to decode Protobuf") => {
            Meaning::plain(Class::Ambiguous).maybe_misconfigured()
        }
        Code::Unavailable
        | Code::DeadlineExceeded
        | Code::Cancelled
        | Code::Internal
        | Code::Unknown
        | Code::DataLoss => Class::Ambiguous.into(),
        Code::Ok => Class::Unclassified.into(),
    }
}

/// In the words of tonic, and of gRPC for Go and for Java.
fn is_about_size(message: &str) -> bool {
    [
        "message length too large",
        "while decompressing message",
        "larger than max",
        "exceeds maximum size",
    ]
    .iter()
    .any(|phrase| message.contains(phrase))
}

/// The HTTP status of a reply that was not gRPC at all, which tonic keeps only in its message.
fn http_status(status: &Status) -> Option<StatusCode> {
    // A server may pass on such a message from a call of its own, made half-way through ours.
    if metadata(status, "content-type").is_some_and(|kind| kind.starts_with("application/grpc")) {
        return None;
    }
    let (_, rest) = ["from HTTP status code ", "response with status: "]
        .iter()
        .find_map(|phrase| status.message().split_once(phrase))?;
    rest.get(..3)?.parse().ok()
}

fn metadata<'a>(status: &'a Status, key: &str) -> Option<&'a str> {
    status.metadata().get(key)?.to_str().ok()
}
