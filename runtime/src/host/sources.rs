//! Errors as a host shows them.

use crate::error::WithSources;

/// An error's message, and those of its sources that it doesn't already quote.
///
/// ```
/// #[derive(Debug, thiserror::Error)]
/// #[error("the request failed")]
/// struct Request(#[source] std::io::Error);
///
/// let error = Request(std::io::Error::other("no route"));
/// assert_eq!(crudline::host::with_sources(&error), "the request failed: no route");
/// ```
pub fn with_sources(error: &dyn std::error::Error) -> String {
    WithSources(error).to_string()
}
