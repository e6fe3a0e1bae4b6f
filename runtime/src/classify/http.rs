use std::time::{Duration, SystemTime};

use http::header::{DATE, HeaderName, RETRY_AFTER};
use http::{HeaderMap, StatusCode};

use super::{Class, Classify};
use crate::{BoxError, Error};

impl Error {
    /// Classifies an error reply that came from the API itself, honouring `Retry-After`.
    ///
    /// | Status | Class |
    /// | --- | --- |
    /// | 429 | transient |
    /// | 408, 5xx | ambiguous |
    /// | 404, 410 | not found |
    /// | 409 | conflict |
    /// | other 4xx | fatal |
    /// | below 400 | unclassified |
    ///
    /// Call it only once you have recognised the API's error body. Otherwise a proxy's 404 would
    /// make a live object count as gone: use [`from_gateway`](Self::from_gateway) for those.
    ///
    /// ```
    /// use crudline::{Class, Error};
    /// use http::{HeaderMap, StatusCode};
    ///
    /// let error = Error::from_api(StatusCode::NOT_FOUND, &HeaderMap::new(), "no such cluster");
    /// assert_eq!(error.class(), Class::NotFound);
    /// assert_eq!(error.to_string(), "404 Not Found: no such cluster");
    /// ```
    pub fn from_api(status: StatusCode, headers: &HeaderMap, cause: impl Into<BoxError>) -> Self {
        let cause = cause.into();
        let error = Self::new(
            class_of(status, Class::NotFound),
            ApiReply { status, cause },
        );
        with_retry_after(error, headers)
    }

    /// Classifies an error reply whose body is not the API's, honouring `Retry-After`.
    ///
    /// As [`from_api`](Self::from_api), but 404 and 410 are transient: they show only that the
    /// request found no route.
    ///
    /// ```
    /// use crudline::{Class, Error};
    /// use http::{HeaderMap, StatusCode};
    ///
    /// let error = Error::from_gateway(StatusCode::NOT_FOUND, &HeaderMap::new());
    /// assert_eq!(error.class(), Class::Transient);
    /// ```
    pub fn from_gateway(status: StatusCode, headers: &HeaderMap) -> Self {
        let message =
            format!("{status}, without the API's error body (a gateway, or a wrong URL?)");
        with_retry_after(
            Self::new(class_of(status, Class::Transient), message),
            headers,
        )
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{status}: {cause}")]
struct ApiReply {
    status: StatusCode,
    #[source]
    cause: BoxError,
}

/// These arise while a request is being built, so nothing was sent.
impl Classify for http::Error {
    fn class(&self) -> Class {
        Class::Fatal
    }
}

pub(super) fn class_of(status: StatusCode, missing: Class) -> Class {
    match status.as_u16() {
        429 => Class::Transient,
        408 | 500.. => Class::Ambiguous,
        404 | 410 => missing,
        409 => Class::Conflict,
        400.. => Class::Fatal,
        _ => Class::Unclassified,
    }
}

fn with_retry_after(error: Error, headers: &HeaderMap) -> Error {
    match requested_wait(headers) {
        Some(wait) => error.retry_after(wait),
        None => error,
    }
}

fn requested_wait(headers: &HeaderMap) -> Option<Duration> {
    let text = |name: HeaderName| Some(headers.get(name)?.to_str().ok()?.trim());
    let value = text(RETRY_AFTER)?;
    // Some servers send fractions of a second.
    if value.starts_with(|c: char| c.is_ascii_digit()) {
        return Some(Duration::try_from_secs_f64(value.parse().ok()?).unwrap_or(Duration::MAX));
    }
    // The server's own clock, where it gives it, cancels out any skew.
    let now = text(DATE)
        .and_then(|date| httpdate::parse_http_date(date).ok())
        .unwrap_or_else(SystemTime::now);
    httpdate::parse_http_date(value)
        .ok()?
        .duration_since(now)
        .ok()
}
