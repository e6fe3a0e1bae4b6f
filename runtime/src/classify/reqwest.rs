use std::error::Error as _;
use std::mem::take;
use std::time::Duration;

use http::HeaderMap;
use reqwest::{Response, ResponseBuilderExt};

use super::http::meaning_of_reply;
use super::meaning::classify_by;
use super::transport::meaning_of_no_reply;
use super::{Class, Classify, Meaning};
use crate::{BoxError, Error};

/// An error body is read no further than this.
const MAX_ERROR_BODY_BYTES: usize = 64 * 1024;

/// An error body comes with its headers or just after, so one that takes longer has stalled.
const MAX_ERROR_BODY_WAIT: Duration = Duration::from_secs(2);

/// The server may have acted, unless the request could not be built, the client could not connect,
/// or HTTP/2 says that it was not processed. A timeout proves nothing, unless it struck while
/// connecting.
///
/// Build the client with `redirect(Policy::none())`. reqwest reports a failure to reach a
/// redirect's target like a failure to reach the first server, which may by then have acted.
///
/// `error_for_status` drops the headers and the body, so `Retry-After` is lost and a 404 is
/// [unproven](Class::UnprovenNotFound). Prefer [`check_response`].
impl Classify for reqwest::Error {
    classify_by!(meaning);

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

fn meaning(error: &reqwest::Error) -> Meaning {
    if let Some(status) = error.status() {
        meaning_of_reply(status, &HeaderMap::new(), Class::UnprovenNotFound.into())
    } else if error.is_builder() {
        Class::Fatal.into()
    } else if error.is_redirect() {
        Class::Unclassified.into()
    } else if error.is_request() {
        meaning_of_no_reply(error)
    } else if (error.source()).is_some_and(|source| source.is::<serde_json::Error>()) {
        // The whole reply came, and doesn't fit the struct.
        Meaning::plain(Class::Ambiguous).maybe_misconfigured()
    } else {
        Class::Ambiguous.into()
    }
}

/// Passes a 2xx response through, and turns any other into a classified error.
///
/// `api_error` gets as much of the body as comes within 64 KiB and two seconds, and returns the
/// message if that is the API's own error format. That tells [the API's 404](Error::from_api),
/// which means that the object is gone, from [a gateway's](Error::from_gateway), which doesn't.
///
/// The status decides the class, unless `api_error` returns an [`Error`], which keeps its own.
///
/// # Errors
///
/// For any status outside 2xx.
///
/// # Examples
///
/// ```
/// use crudline::{BoxError, Error, check_response};
///
/// async fn send(request: reqwest::RequestBuilder) -> Result<reqwest::Response, Error> {
///     check_response(request.send().await?, |body| {
///         let body: serde_json::Value = serde_json::from_slice(body).ok()?;
///         let message = body["error"].as_str()?;
///         Some(match body["code"].as_str() {
///             Some("busy") => BoxError::from(Error::transient(message)),
///             _ => message.into(),
///         })
///     })
///     .await
/// }
/// ```
pub async fn check_response<M: Into<BoxError>>(
    mut response: Response,
    api_error: impl FnOnce(&[u8]) -> Option<M>,
) -> Result<Response, Error> {
    if response.status().is_success() {
        return Ok(response);
    }
    let body = error_body(&mut response).await;
    Err(match api_error(&body) {
        Some(message) => Error::from_api(response.status(), response.headers(), message),
        None => Error::from_gateway(response.status(), response.headers()),
    })
}

/// As [`check_response`], for an API that also reports errors with a 2xx status.
///
/// A 2xx body is read whole and shown to `api_error` too. If that finds no error, the response is
/// returned with its body still to be read. Such a status says nothing of the class, so have
/// `api_error` return an [`Error`]; a plain message is [unclassified](Class::Unclassified).
///
/// # Errors
///
/// For any status outside 2xx, a body that holds an error, and a body that can't be read.
///
/// # Examples
///
/// ```
/// use crudline::{Error, check_response_body};
///
/// async fn send(request: reqwest::RequestBuilder) -> Result<reqwest::Response, Error> {
///     check_response_body(request.send().await?, |body| {
///         let body: serde_json::Value = serde_json::from_slice(body).ok()?;
///         Some(match body["error"].as_str()? {
///             code @ "rate_limited" => Error::throttled(code),
///             code @ "no_such_channel" => Error::not_found(code),
///             code => Error::unclassified(code),
///         })
///     })
///     .await
/// }
/// ```
pub async fn check_response_body<M: Into<BoxError>>(
    mut response: Response,
    api_error: impl FnOnce(&[u8]) -> Option<M>,
) -> Result<Response, Error> {
    if !response.status().is_success() {
        return check_response(response, api_error).await;
    }
    // Reading the body consumes the response, so the rest of it moves to a new one.
    let mut head = http::Response::builder()
        .status(response.status())
        .version(response.version())
        .url(response.url().clone())
        .body(())?;
    *head.headers_mut() = take(response.headers_mut());
    head.extensions_mut()
        .extend(take(response.extensions_mut()));
    let body = response.bytes().await?;
    match api_error(&body) {
        Some(message) => Err(Error::from_api(head.status(), head.headers(), message)),
        None => Ok(head.map(|()| body).into()),
    }
}

/// Gives as much of the body as arrives. If it breaks off or stalls, the reply must still be
/// classified by its status.
async fn error_body(response: &mut Response) -> Vec<u8> {
    let mut body = Vec::new();
    let read = async {
        while body.len() < MAX_ERROR_BODY_BYTES
            && let Ok(Some(chunk)) = response.chunk().await
        {
            body.extend_from_slice(&chunk);
        }
    };
    let _ = tokio::time::timeout(MAX_ERROR_BODY_WAIT, read).await;
    body.truncate(MAX_ERROR_BODY_BYTES);
    body
}
