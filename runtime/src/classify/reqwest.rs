use super::http::class_of;
use super::io::class_of_connect_failure;
use super::{Class, Classify};
use crate::{BoxError, Error};

/// An error body is read no further than this.
const MAX_ERROR_BODY_BYTES: usize = 64 * 1024;

/// Only a failure to build the request or to connect proves that nothing was sent. A timeout does
/// not, unless it struck while connecting.
///
/// Build the client with `redirect(Policy::none())`. reqwest reports a failure to reach a
/// redirect's target like a failure to reach the first server, which may by then have acted.
///
/// `error_for_status` drops the headers and the body, so `Retry-After` is lost and a 404 is
/// [unproven](Class::UnprovenNotFound). Prefer [`check_response`].
impl Classify for reqwest::Error {
    fn class(&self) -> Class {
        if let Some(status) = self.status() {
            class_of(status, Class::UnprovenNotFound)
        } else if self.is_builder() {
            Class::Fatal
        } else if self.is_connect() {
            class_of_connect_failure(self)
        } else if self.is_redirect() {
            Class::Unclassified
        } else {
            Class::Ambiguous
        }
    }

    /// Query strings carry API keys and signatures.
    fn redacted(mut self) -> Self {
        if let Some(url) = self.url_mut() {
            url.set_query(None);
            // These fail only for URLs that cannot have credentials.
            let _ = url.set_password(None);
            let _ = url.set_username("");
        }
        self
    }
}

/// Passes a 2xx response through, and turns any other into a classified error.
///
/// `api_error` gets the body, up to 64 KiB of it, and returns the message if that is the API's own
/// error format. That tells [the API's 404](Error::from_api), which means that the object is
/// gone, from [a gateway's](Error::from_gateway), which doesn't.
///
/// # Errors
///
/// For any status outside 2xx.
///
/// # Examples
///
/// ```
/// async fn send(request: reqwest::RequestBuilder) -> Result<reqwest::Response, crudline::Error> {
///     crudline::check_response(request.send().await?, |body| {
///         let body: serde_json::Value = serde_json::from_slice(body).ok()?;
///         Some(body["error"].as_str()?.to_owned())
///     })
///     .await
/// }
/// ```
pub async fn check_response<M: Into<BoxError>>(
    mut response: reqwest::Response,
    api_error: impl FnOnce(&[u8]) -> Option<M>,
) -> Result<reqwest::Response, Error> {
    if response.status().is_success() {
        return Ok(response);
    }
    // The status is worth more than an error in reading the body, so such an error only ends it.
    let mut body = Vec::new();
    while body.len() < MAX_ERROR_BODY_BYTES
        && let Ok(Some(chunk)) = response.chunk().await
    {
        body.extend_from_slice(&chunk);
    }
    body.truncate(MAX_ERROR_BODY_BYTES);
    Err(match api_error(&body) {
        Some(message) => Error::from_api(response.status(), response.headers(), message),
        None => Error::from_gateway(response.status(), response.headers()),
    })
}
