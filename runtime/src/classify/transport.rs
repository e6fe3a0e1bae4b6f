//! What the clients that are built on hyper have in common.

use std::error::Error as StdError;

use super::connect::{causes, meaning_of_connect_failure};
use super::{Class, Meaning};

/// The meaning of an error that left a request without a reply. The server may have acted, unless
/// the client never connected or HTTP/2 says otherwise.
pub(super) fn meaning_of_no_reply(error: &(dyn StdError + 'static)) -> Meaning {
    if find(error).is_some_and(hyper_util::client::legacy::Error::is_connect) {
        meaning_of_connect_failure(error)
    } else if find(error).is_some_and(was_not_processed) {
        Class::Transient.into()
    } else {
        Class::Ambiguous.into()
    }
}

/// HTTP/2's two promises that a request was not processed (RFC 9113, section 8.7). h2 gives a
/// server's `GOAWAY` only to the requests after the last one that it may have acted on.
fn was_not_processed(error: &h2::Error) -> bool {
    let refused = error.reason() == Some(h2::Reason::REFUSED_STREAM);
    error.is_remote() && (error.is_go_away() || refused)
}

/// The first `E` among the error and its causes.
pub(super) fn find<'a, E: StdError + 'static>(
    error: &'a (dyn StdError + 'static),
) -> Option<&'a E> {
    causes(error).find_map(|cause| cause.downcast_ref())
}
